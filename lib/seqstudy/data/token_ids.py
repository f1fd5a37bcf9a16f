"""Sequences of token ids, stored as flat arrays."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from seqstudy.utils.files import write_array, write_atomically

PAD, UNKNOWN, END = 0, 1, 2


@dataclass(frozen=True, eq=False)
class RaggedTokenIds:
    """Sequences of different lengths, one per row.

    Attributes:
        ids: The concatenated rows without end tokens, shape [token_count].
        lengths: The length of each row, shape [row_count].
    """

    ids: np.ndarray
    lengths: np.ndarray

    @classmethod
    def from_sequences(cls, sentences: Iterable[Sequence[int]]) -> Self:
        """Concatenate the ids of `sentences`."""
        rows = list(sentences)
        ids = np.fromiter(itertools.chain.from_iterable(rows), np.int32)
        return cls(ids, np.array([len(row) for row in rows], np.int32))

    @classmethod
    def load(cls, stem: Path) -> Self:
        """Load the output of `write`. The ids are memory-mapped, so they may exceed memory."""
        return cls(np.load(f"{stem}.ids.npy", mmap_mode="r"), np.load(f"{stem}.lengths.npy"))

    @staticmethod
    def write(stem: Path, chunks: Iterable["RaggedTokenIds"], max_id: int) -> None:
        """Stream `chunks` to `<stem>.ids.npy` and `<stem>.lengths.npy`.

        The ids are stored in the smallest dtype that holds `max_id`.
        """
        dtype, lengths = np.min_scalar_type(max_id), [np.empty(0, np.int32)]
        header = {"descr": dtype.str, "fortran_order": False}
        with write_atomically(Path(f"{stem}.ids.npy")) as partial, partial.open("wb") as file:
            np.lib.format.write_array_header_1_0(file, header | {"shape": (0,)})
            for chunk in chunks:
                file.write(chunk.ids.astype(dtype).tobytes())
                lengths.append(chunk.lengths.astype(np.int32))
            file.seek(0)  # NumPy pads the header, so a larger shape can overwrite it
            token_count = sum(int(chunk_lengths.sum()) for chunk_lengths in lengths)
            np.lib.format.write_array_header_1_0(file, header | {"shape": (token_count,)})
        write_array(Path(f"{stem}.lengths.npy"), np.concatenate(lengths))

    @cached_property
    def starts(self) -> np.ndarray:
        """The offset of each row in `ids`, shape [row_count]."""
        return np.cumsum(self.lengths, dtype=np.int64) - self.lengths

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, row: int) -> list[int]:
        return self.ids[self.starts[row] : self.starts[row] + self.lengths[row]].tolist()

    def __iter__(self) -> Iterator[list[int]]:
        return map(self.__getitem__, range(len(self)))

    def take(self, rows: np.ndarray | list[int] | slice) -> Self:
        """Gather `rows` into a new instance, like `numpy.take`."""
        lengths = self.lengths[rows]
        shifts = self.starts[rows] - (np.cumsum(lengths, dtype=np.int64) - lengths)
        return type(self)(self.ids[np.arange(lengths.sum()) + np.repeat(shifts, lengths)], lengths)

    def take_concatenated(self, row_lists: "RaggedTokenIds") -> Self:
        """Return one row for each row of `row_lists`: the concatenation of the rows it lists."""
        parts = self.take(row_lists.ids)
        return type(self)(parts.ids, row_lists.sum_by_row(parts.lengths))

    def split_by_size(self, size: int) -> Iterator[Self]:
        """Yield chunks of consecutive complete rows, of about `size` ids each."""
        first_rows = np.flatnonzero(np.diff(self.starts // size, prepend=-1)).tolist()
        for first_row, end_row in itertools.pairwise([*first_rows, len(self)]):
            start, lengths = self.starts[first_row], self.lengths[first_row:end_row]
            yield type(self)(np.asarray(self.ids[start : start + lengths.sum()]), lengths)

    def sum_by_row(self, values: np.ndarray) -> np.ndarray:
        """Sum `values`, shape [token_count], within each row, giving shape [row_count]."""
        cumulative_sums = np.concatenate([[0], np.cumsum(values)])
        return cumulative_sums[self.starts + self.lengths] - cumulative_sums[self.starts]

    def pad_batch(self, rows: np.ndarray) -> np.ndarray:
        """Return `rows` as int32 [batch, max_length + 1]: tokens, then `END`, then `PAD`."""
        lengths = self.lengths[rows, None]
        positions = np.arange(lengths.max() + 1)
        matrix = np.where(positions == lengths, END, PAD).astype(np.int32)
        is_token = positions < lengths
        matrix[is_token] = self.ids[(self.starts[rows, None] + positions)[is_token]]
        return matrix

    def count_tokens(self, size: int, include_end: bool = True) -> np.ndarray:
        """Return each id's frequency, shape [size]. `include_end` counts one `END` per row."""
        counts = np.zeros(size, np.int64)
        for block in np.array_split(self.ids, len(self.ids) // 10_000_000 + 1):
            counts += np.bincount(block, minlength=size)
        counts[END] += len(self) * include_end
        return counts


@dataclass(frozen=True, eq=False)
class ParallelDataset:
    """Sentence pairs as token ids."""

    source: RaggedTokenIds
    target: RaggedTokenIds

    def __len__(self) -> int:
        return len(self.source)

    def pad_batch(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the padded ids of `rows`: [batch, source_time] and [batch, target_time]."""
        return self.source.pad_batch(rows), self.target.pad_batch(rows)
