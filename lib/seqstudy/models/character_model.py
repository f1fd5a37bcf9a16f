"""The interface that character n-gram models and RNNs share."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from seqstudy.data.characters.alphabet import Alphabet
from seqstudy.data.token_ids import RaggedTokenIds
from seqstudy.utils.errors import StudyError, check_strings
from seqstudy.utils.parallel import iter_chunks

CHUNK_LINES = 20_000


class CharacterModel(ABC):
    """A character language model. Lines are independent and have no end symbol."""

    alphabet: Alphabet

    @abstractmethod
    def score_items(self, items: RaggedTokenIds) -> np.ndarray:
        """Return the log-probability in nats of each of `items.ids`, [characters]."""

    @abstractmethod
    def predict_next(self, state: Any, ids: list[int]) -> tuple[Any, np.ndarray]:
        """Advance `state`, which is None at the start of a line, by the symbols `ids`.

        Returns:
            The new state, and the distribution of the next symbol, [symbols].
        """

    @property
    @abstractmethod
    def nbytes(self) -> int:
        """The size of the parameters in bytes."""

    def log_probs(self, line: str) -> np.ndarray:
        """Return the log-probability in nats of each character of `line`."""
        return self.score_items(self.alphabet.encode([line]))

    def cross_entropy(self, lines: Iterable[str]) -> float:
        """Return the cross-entropy of `lines` in nats per character."""
        total, count = 0.0, 0
        for items in self._encode_chunks(lines):
            total, count = total - self.score_items(items).sum(), count + len(items.ids)
        if not count:
            raise StudyError("lines contains no text to score.")
        return float(total / count)

    def next_probabilities(self, prompt: str) -> dict[str, float]:
        """Return each symbol's probability of following `prompt`."""
        _, probabilities = self.predict_next(None, self.alphabet.encode([prompt])[0])
        return dict(zip(self.alphabet.symbols, probabilities.tolist()))

    def sample(self, prompt: str, length: int, seed: int = 0, temperature: float = 1) -> str:
        """Sample `length` characters after `prompt`, with logits divided by `temperature`."""
        if not temperature > 0:
            raise StudyError(f"temperature must be above 0, not {temperature}.")
        rng, state, ids = np.random.default_rng(seed), None, self.alphabet.encode([prompt])[0]
        sampled_ids: list[int] = []
        for _ in range(length):
            state, probabilities = self.predict_next(state, ids)
            weights = (probabilities.astype(np.float64) / probabilities.max()) ** (1 / temperature)
            ids = [int(rng.choice(len(weights), p=weights / weights.sum())) + 1]
            sampled_ids += ids
        return self.alphabet.decode(sampled_ids)

    def _encode_chunks(self, lines: Iterable[str]) -> Iterator[RaggedTokenIds]:
        return map(self.alphabet.encode, iter_chunks(check_strings(lines, "lines"), CHUNK_LINES))
