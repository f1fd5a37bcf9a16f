"""Counting n-grams of every order with one sort.

An n-gram is a 64-bit key, with its first character in the highest bits. Sorted keys thus keep
each context together, and shifting them gives the order below, still sorted. A line starts with
one zero, which is context but is never predicted.
"""

import functools
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from seqstudy.data.token_ids import RaggedTokenIds
from seqstudy.utils.parallel import map_in_threads

CHUNK_SIZE = 4_000_000  # characters that are sorted at once
BLOCK_SIZE = 32_768  # keys that are packed at once, which fit in the CPU cache


class NGramCounts(NamedTuple):
    """A table of n-grams of one order."""

    keys: np.ndarray  # distinct, ascending
    counts: np.ndarray


def pad_lines(items: RaggedTokenIds, order: int) -> tuple[np.ndarray, np.ndarray]:
    """Concatenate the lines, with enough zeros around each that no window spans two.

    Returns:
        The padded ids, and a mask that is False at the padding.
    """
    gap = max(order - 1, 1)
    run_lengths = np.column_stack([np.full(len(items), gap), items.lengths]).ravel()
    mask = np.repeat([False, True] * len(items) + [False], [*run_lengths.tolist(), order])
    text = np.zeros(len(mask), items.ids.dtype)
    text[mask] = items.ids
    return text, mask


def pack_windows(text: np.ndarray, order: int, bits: int) -> np.ndarray:
    """Return the key of each window of `order` symbols in `text`, at `bits` bits per symbol."""
    keys = np.empty(len(text) - order + 1, np.uint64)
    for start in range(0, len(keys), BLOCK_SIZE):
        block = keys[start : start + BLOCK_SIZE]
        symbols = text[start : start + len(block) + order].astype(np.uint64)
        block[:] = symbols[: len(block)]
        for shift in range(1, order):
            block <<= bits
            block |= symbols[shift : shift + len(block)]
    return keys


def find_run_starts(sorted_keys: np.ndarray) -> np.ndarray:
    """Return the index of the first occurrence of each distinct key."""
    is_first = np.ones(len(sorted_keys), bool)
    np.not_equal(sorted_keys[1:], sorted_keys[:-1], out=is_first[1:])
    return np.flatnonzero(is_first)


def _sum_duplicates(keys: np.ndarray, counts: np.ndarray) -> NGramCounts:
    """Sum the counts of equal `keys`, which are sorted."""
    starts, dtype = find_run_starts(keys), np.min_scalar_type(int(counts.sum(dtype=np.uint64)))
    return NGramCounts(keys[starts], np.add.reduceat(counts, starts, dtype=dtype))


def count_keys(keys: np.ndarray) -> NGramCounts:
    """Count the occurrences of each key. This sorts `keys` in place."""
    keys.sort()
    starts = find_run_starts(keys)
    counts = np.diff(starts, append=len(keys))
    return NGramCounts(keys[starts], counts.astype(np.min_scalar_type(len(keys))))


def count_ngrams(texts: Iterable[RaggedTokenIds], order: int, bits: int) -> list[NGramCounts]:
    """Count orders 1 to `order`, in memory proportional to the number of distinct n-grams."""
    chunks = (chunk for text in texts for chunk in text.split_by_size(CHUNK_SIZE))
    runs = [count_keys(np.empty(0, np.uint64))]
    for run in map_in_threads(functools.partial(_count_windows, order, bits), chunks):
        runs.append(run)
        # Merging only when the table may double keeps the work linear.
        if sum(len(pending.keys) for pending in runs[1:]) >= max(len(runs[0].keys), 4 * CHUNK_SIZE):
            runs = [_merge_runs(runs)]
    table, orders = _merge_runs(runs), []
    for _ in range(order):
        # A window that runs past the end of its line still counts towards the orders below.
        is_complete = table.keys & np.uint64(2**bits - 1) != 0
        orders.append(NGramCounts(table.keys[is_complete], table.counts[is_complete]))
        table = _sum_duplicates(table.keys >> bits, table.counts)
    return orders[::-1]


def _count_windows(order: int, bits: int, items: RaggedTokenIds) -> NGramCounts:
    keys, counts = count_keys(pack_windows(pad_lines(items, order)[0], order, bits))
    # Windows that start with two zeros start in the padding.
    first = np.searchsorted(keys, np.uint64(2 ** (bits * max(order - 2, 0))))
    return NGramCounts(keys[first:], counts[first:])


def _merge_runs(runs: list[NGramCounts]) -> NGramCounts:
    """Merge sorted tables. This empties `runs`, to free their memory for the result."""
    keys, counts = map(np.concatenate, zip(*runs))
    runs.clear()
    permutation = np.argsort(keys, kind="stable")  # Timsort merges the sorted runs
    keys, counts = keys[permutation], counts[permutation]
    del permutation
    return _sum_duplicates(keys, counts)
