"""Character n-gram models."""

import json
import zipfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Self

import numpy as np

from seqstudy.config.characters import MAX_ORDER
from seqstudy.data.characters.alphabet import OTHER, Alphabet
from seqstudy.data.token_ids import RaggedTokenIds
from seqstudy.models.character_model import CharacterModel
from seqstudy.models.ngram import counting
from seqstudy.models.ngram.smoothing import Level, Smoother
from seqstudy.utils.errors import StudyError, check_strings, format_suggestion
from seqstudy.utils.files import write_atomically
from seqstudy.utils.parallel import map_in_threads

FORMAT_VERSION = 1
SMOOTHINGS = ("add-one", "kneser-ney")
SCORING_CHUNK_SIZE = 2_000_000  # characters


class NGramModel(CharacterModel):
    """Predicts a character from the `order - 1` before it.

    Args:
        order: The n-gram length, from 1 to 9.
        smoothing: "add-one" or "kneser-ney".
        alphabet: The symbols, where `#` stands for every other character. By default, `fit` takes
            the characters of its text, and `#`.
    """

    def __init__(
        self, order: int, smoothing: str = "kneser-ney", alphabet: str | None = None
    ) -> None:
        if order not in range(1, MAX_ORDER + 1):
            raise StudyError(f"order must be from 1 to {MAX_ORDER}, not {order!r}.")
        if smoothing not in SMOOTHINGS:
            raise StudyError(
                f"Unknown smoothing {smoothing!r}. {format_suggestion(smoothing, SMOOTHINGS)}"
            )
        self.order, self.smoothing, self._given_alphabet = int(order), smoothing, alphabet
        self._levels: list[Level] = []
        self._set_alphabet(OTHER if alphabet is None else alphabet)

    def __repr__(self) -> str:
        return f"NGramModel({self.order}, {self.smoothing!r}), with {len(self.alphabet)} symbols"

    def _set_alphabet(self, symbols: str) -> None:
        self.alphabet, self._bits = Alphabet("".join(symbols)), len(symbols).bit_length()
        if self._bits * self.order > 64:
            raise StudyError(
                f"An alphabet of {len(symbols):,} symbols overflows the 64-bit keys of order "
                f"{self.order}. Keep at most {2 ** (64 // self.order) - 1:,} characters, or use "
                f"an order up to {64 // self._bits}."
            )

    def fit(self, lines: Iterable[str]) -> Self:
        """Count and smooth the n-grams of `lines`, replacing any earlier counts."""
        if self._given_alphabet is None:
            lines = list(check_strings(lines, "lines"))
            self._set_alphabet("".join(sorted(set(OTHER).union(*lines))))
        return self._build_levels(self._count_ngrams(self._encode_chunks(lines)))

    @classmethod
    def fit_all(
        cls,
        texts: Iterable[RaggedTokenIds],
        alphabet: Alphabet,
        orders: Iterable[int],
        smoothings: Iterable[str] = SMOOTHINGS,
    ) -> Iterator[Self]:
        """Yield a model of each smoothing and order, counting the encoded `texts` only once."""
        orders = list(orders)
        smoother = cls(max(orders), alphabet=alphabet.symbols)._count_ngrams(texts)
        for smoothing in smoothings:
            for order in orders:
                yield cls(order, smoothing, alphabet.symbols)._build_levels(smoother)

    def _count_ngrams(self, texts: Iterable[RaggedTokenIds]) -> Smoother:
        orders = counting.count_ngrams(texts, self.order, self._bits)
        if not len(orders[0].keys):
            raise StudyError("lines contains no text to fit.")
        return Smoother(orders, len(self.alphabet))

    def _build_levels(self, smoother: Smoother) -> Self:
        if self.smoothing == "add-one":
            self._levels = smoother.build_add_one_levels(self.order)
        else:
            self._levels = smoother.build_kneser_ney_levels(self.order)
        return self

    @property
    def levels(self) -> list[Level]:
        """The smoothed tables of orders 1 to `order`."""
        if not self._levels:
            raise StudyError("The model is not fitted. Call fit first.")
        return self._levels

    @property
    def entry_count(self) -> int:
        """The number of distinct n-grams of the highest order in the training lines."""
        min_key = 2 ** (self._bits * (self.order - 1))  # lower keys include a line start
        return int(np.count_nonzero(self.levels[-1].keys >= min_key))

    @property
    def nbytes(self) -> int:
        """The size of the tables in bytes."""
        return sum(array.nbytes for level in self.levels for array in level)

    def score_items(self, items: RaggedTokenIds) -> np.ndarray:
        """Return the log-probability in nats of each of `items.ids`, [characters]."""
        chunks = list(items.split_by_size(SCORING_CHUNK_SIZE))
        map_function: Callable = map_in_threads if len(chunks) > 1 else map
        probabilities = map_function(self._compute_probabilities, chunks)
        return np.log(np.concatenate([np.empty(0), *probabilities]))

    def _compute_probabilities(self, items: RaggedTokenIds) -> np.ndarray:
        """Compute each distinct n-gram's probability once, in the order of its level's table.

        An n-gram is a prefix of a window, and it backs off to a prefix of the next window.
        """
        text, mask = counting.pad_lines(items, self.order)
        windows = counting.pack_windows(text, self.order, self._bits)
        windows, indices = np.unique(windows, return_inverse=True)
        next_indices = np.zeros(len(windows), np.intp)
        next_indices[indices[:-1]] = indices[1:]
        probabilities = np.full(len(windows), 1 / len(self.alphabet))
        for n, level in enumerate(self.levels, 1):
            keys = windows >> self._bits * (self.order - n)
            starts = counting.find_run_starts(keys)
            lower = probabilities.take(next_indices.take(starts))
            distinct = level.interpolate(keys.take(starts), lower, self._bits)
            probabilities = np.repeat(distinct, np.diff(starts, append=len(keys)))
        return probabilities.take(indices[mask[self.order - 1 :]])

    def predict_next(self, state: list[int] | None, ids: list[int]) -> tuple[list[int], np.ndarray]:
        """Advance the context `state` by `ids`, and return it with the next distribution."""
        history = (state or []) + ids
        context = history[max(0, len(history) - self.order + 1) :]
        lines = RaggedTokenIds.from_sequences(
            [*context, symbol + 1] for symbol in range(len(self.alphabet))
        )
        return context, self._compute_probabilities(lines).reshape(len(lines), -1)[:, -1]

    def save(self, path: str | Path) -> None:
        """Write the model to `path` in NumPy's `.npz` format, without pickle."""
        arguments = [self.order, self.smoothing, self.alphabet.symbols]
        header = np.array(json.dumps({"format_version": FORMAT_VERSION, "arguments": arguments}))
        with (
            write_atomically(Path(path).expanduser()) as temporary_path,
            temporary_path.open("wb") as file,
        ):
            np.savez(file, header, *(array for level in self.levels for array in level))

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read a model that `save` wrote."""
        try:
            with Path(path).expanduser().open("rb") as file, np.load(file) as stored:
                header, *arrays = stored.values()
            record = json.loads(header.item())
            if (version := record["format_version"]) > FORMAT_VERSION:
                raise StudyError(f"{path} has n-gram format {version}. Upgrade seqstudy.")
            model, size = cls(*record["arguments"]), len(Level._fields)
            model._levels = [Level(*arrays[n * size :][:size]) for n in range(model.order)]
        except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
            raise StudyError(f"{path} is corrupt, or is not an n-gram model.") from error
        return model
