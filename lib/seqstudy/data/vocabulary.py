"""The mapping between words and token ids."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from seqstudy.data.readers.lines import read_lines
from seqstudy.data.token_ids import UNKNOWN
from seqstudy.utils.errors import StudyError
from seqstudy.utils.files import write_text

# For display only. The paper's "UNK" is one token to Moses and sacreBLEU; "<unk>" is three.
RESERVED_TOKENS = ("<pad>", "UNK", "<eos>")


@dataclass(frozen=True)
class Vocabulary:
    """A word-level vocabulary. `words` are most frequent first, with ids after the reserved ids."""

    words: tuple[str, ...]

    has_subwords = False

    @classmethod
    def from_counts(cls, counts: Mapping[str, int], size: int) -> Self:
        """Keep the most frequent words in `counts`. `size` includes the reserved tokens."""
        ranked_words = sorted(counts, key=lambda word: (-counts[word], word))
        return cls(tuple(ranked_words[: size - len(RESERVED_TOKENS)]))

    @classmethod
    def load(cls, path: Path) -> Self:
        """Load a file that `save` wrote."""
        if path.is_file() and path.read_bytes()[-1:] not in (b"", b"\n"):
            raise StudyError(f"{path} is truncated. Restore it, or train its model again.")
        return cls(tuple(read_lines(path)))

    def save(self, path: Path) -> None:
        """Write one word per line, without the reserved tokens."""
        write_text(path, "".join(f"{word}\n" for word in self.words))

    def __len__(self) -> int:
        return len(RESERVED_TOKENS) + len(self.words)

    @cached_property
    def _ids_by_word(self) -> dict[str, int]:
        return {word: token_id for token_id, word in enumerate(self.words, len(RESERVED_TOKENS))}

    @cached_property
    def _tokens(self) -> tuple[str, ...]:
        return RESERVED_TOKENS + self.words

    def encode_words(self, words: Sequence[str]) -> list[list[int]]:
        """Return the ids of each word, which are `[UNKNOWN]` if it is out of vocabulary."""
        return [[self._ids_by_word.get(word, UNKNOWN)] for word in words]

    def encode(self, sentences: Sequence[Sequence[str]]) -> list[list[int]]:
        """Return the ids of each tokenised sentence, without an end token."""
        distinct_words = list(set().union(*sentences))
        ids = dict(zip(distinct_words, self.encode_words(distinct_words)))
        return [[token_id for word in words for token_id in ids[word]] for words in sentences]

    @property
    def unknown_ids(self) -> range:
        """The ids that stand for text that training did not contain."""
        return range(UNKNOWN, UNKNOWN + 1)

    def is_known(self, word: str) -> bool:
        """Return whether `word` is encoded without `unknown_ids`."""
        return not any(token_id in self.unknown_ids for token_id in self.encode_words([word])[0])

    def lookup_tokens(self, ids: Iterable[int]) -> list[str]:
        """Return the token of each id, without merging subwords."""
        return [self._tokens[token_id] for token_id in ids]

    def decode(self, ids: Iterable[int]) -> list[str]:
        """Return the words that `ids` encode."""
        return self.lookup_tokens(ids)
