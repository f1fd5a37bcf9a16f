"""The mapping between characters and ids."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from seqstudy.data.token_ids import RaggedTokenIds
from seqstudy.utils.errors import StudyError

OTHER = "#"  # replaces every character that is not in the alphabet


@dataclass(frozen=True)
class Alphabet:
    """A character vocabulary. `symbols[i]` has id `i + 1`; 0 is padding or the start of a line."""

    symbols: str

    def __post_init__(self) -> None:
        if not self.symbols or len(set(self.symbols)) < len(self.symbols):
            raise StudyError("An alphabet needs at least one character, and none twice.")

    @classmethod
    def from_counts(cls, counts: Mapping[str, int], size: int) -> Self:
        """Keep the `size - 1` most frequent characters in `counts`, and `OTHER`."""
        ranked_symbols = sorted(
            counts.keys() - {OTHER}, key=lambda symbol: (-counts[symbol], symbol)
        )
        return cls("".join(sorted(ranked_symbols[: size - 1])) + OTHER)

    def __len__(self) -> int:
        return len(self.symbols)

    @cached_property
    def _ids_by_code_point(self) -> np.ndarray:
        ids = np.full(
            sys.maxunicode + 1, self.symbols.find(OTHER) + 1, np.min_scalar_type(len(self))
        )
        ids[to_code_points(self.symbols)] = np.arange(1, len(self) + 1)
        return ids

    def encode(self, lines: Sequence[str]) -> RaggedTokenIds:
        """Return the ids of `lines`, one row each.

        Raises:
            StudyError: If a character is not in the alphabet, and neither is `OTHER`.
        """
        ids = self._ids_by_code_point[to_code_points(text := "".join(lines))]
        if not ids.all():
            raise StudyError(
                f"{text[ids.argmin()]!r} is not in the alphabet. Add it, or add {OTHER!r} to "
                "represent all other characters."
            )
        return RaggedTokenIds(ids, np.fromiter(map(len, lines), np.int32))

    def decode(self, ids: Iterable[int]) -> str:
        """Return the text that `ids` encode."""
        return "".join(self.symbols[symbol_id - 1] for symbol_id in ids)


def to_code_points(text: str) -> np.ndarray:
    """Return the code points of `text`, as uint32 of shape [len(text)]."""
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)
