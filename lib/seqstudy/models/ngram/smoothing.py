"""From counts to probabilities: add-one, and interpolated Kneser-Ney with three discounts.

Both take one form, in which `lower` is the level below, or at the bottom 1 / V:

    p = (count - discount + reserved * lower) / total
"""

from typing import NamedTuple

import numpy as np

from seqstudy.models.ngram.counting import NGramCounts, count_keys, find_run_starts
from seqstudy.utils.parallel import map_in_threads

# For counts of 0, 1, 2 and more, when the counts of counts give no estimate. As in KenLM.
FALLBACK_DISCOUNTS = np.array([0, 0.5, 1, 1.5])
BLOCK_SIZE = 4096  # keys that are searched at once, so that their part of a table stays in cache


class Level(NamedTuple):
    """The smoothed n-grams of one order. The field order is part of the file format."""

    keys: np.ndarray
    counts: np.ndarray
    discounts: np.ndarray  # for counts of 0, 1, 2 and more
    contexts: np.ndarray
    totals: np.ndarray  # of each context
    reserved: np.ndarray  # of each context, or one for all

    def interpolate(self, keys: np.ndarray, lower: np.ndarray, bits: int) -> np.ndarray:
        """Return the probabilities of the ascending `keys`, given those of their suffixes."""
        if not len(self.keys):
            return lower
        probabilities = lower.copy()  # which an unseen context leaves unchanged
        for start in range(0, len(keys), BLOCK_SIZE):
            block = slice(start, start + BLOCK_SIZE)
            rows, has_context = _search_keys(self.contexts, keys[block] >> bits)
            indices, has_ngram = _search_keys(self.keys, keys[block])
            count = self.counts.take(indices) * has_ngram
            discounted = count - self.discounts[np.minimum(count, 3)]
            mass = discounted + self.reserved.take(rows, mode="clip") * lower[block]
            np.divide(mass, self.totals.take(rows), probabilities[block], where=has_context)
        return probabilities


class Smoother:
    """Builds the levels of a model of any order. Kneser-Ney models share their lower levels.

    Args:
        orders: The counts of each order, from 1.
        symbol_count: The size of the alphabet.
    """

    def __init__(self, orders: list[NGramCounts], symbol_count: int) -> None:
        self.orders, self.symbol_count = orders, symbol_count
        self.bits = symbol_count.bit_length()
        self._lower_levels: dict[int, Level] = {}

    def build_add_one_levels(self, order: int) -> list[Level]:
        """Return add-one levels (equation 2). The lower ones hold only the starts of lines."""
        tables = [self._get_line_starts(n) for n in range(1, order)] + [self.orders[order - 1]]
        levels = []
        for keys, counts in tables:
            contexts, _, totals = self._group_by_context(keys, counts)
            totals = _downcast(totals + self.symbol_count)
            reserved = np.array([float(self.symbol_count)])
            levels.append(Level(keys, _downcast(counts), np.zeros(4), contexts, totals, reserved))
        return levels

    def build_kneser_ney_levels(self, order: int) -> list[Level]:
        """Return the interpolated modified Kneser-Ney levels of orders 1 to `order`."""
        missing = [n for n in range(order - 1, 0, -1) if n not in self._lower_levels]
        top, *lower = map_in_threads(
            lambda n: self._build_discounted_level(n, n == order), [order, *missing]
        )
        self._lower_levels.update(zip(missing, lower))
        return [*(self._lower_levels[n] for n in range(1, order)), top]

    def _get_line_starts(self, n: int) -> NGramCounts:
        keys, counts = self.orders[n - 1]
        end = np.searchsorted(keys, np.uint64(2 ** (self.bits * (n - 1)))) if n > 1 else 0
        return NGramCounts(keys[:end].copy(), counts[:end].copy())

    def _compute_continuation_counts(self, n: int) -> np.ndarray:
        """Return each n-gram's distinct predecessor count, or raw count at a line's start."""
        suffix_mask = np.uint64(2 ** (self.bits * n) - 1)
        _, predecessor_counts = count_keys(self.orders[n].keys & suffix_mask)
        return np.concatenate([self._get_line_starts(n).counts, predecessor_counts])

    def _build_discounted_level(self, n: int, is_top_order: bool) -> Level:
        table = self.orders[n - 1]
        counts = table.counts if is_top_order else self._compute_continuation_counts(n)
        clipped_counts = np.minimum(counts, 5).astype(np.uint8)
        discounts = _estimate_discounts(np.bincount(clipped_counts, minlength=6))
        contexts, starts, totals = self._group_by_context(table.keys, counts)
        reserved = np.add.reduceat(discounts.take(clipped_counts, mode="clip"), starts)
        return Level(
            table.keys, _downcast(counts), discounts, contexts, _downcast(totals), reserved
        )

    def _group_by_context(
        self, keys: np.ndarray, counts: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the distinct contexts, the first row of each, and their total counts."""
        contexts = keys >> self.bits
        starts = find_run_starts(contexts)
        return contexts[starts], starts, np.add.reduceat(counts, starts, dtype=np.int64)


def _search_keys(table: np.ndarray, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a valid index into `table` for each of `keys`, and whether it matches. Both ascend."""
    first, last = np.minimum(table.searchsorted(keys[[0, -1]]), len(table) - 1)
    indices = first + table[first:last].searchsorted(keys)
    return indices, table.take(indices) == keys


def _estimate_discounts(histogram: np.ndarray) -> np.ndarray:
    """Return Chen and Goodman's discounts. `histogram[k]` n-grams have a count of k."""
    if not histogram[1:5].all():
        return FALLBACK_DISCOUNTS
    ratio = histogram[1] / (histogram[1] + 2 * histogram[2])
    discounts = np.array([k - (k + 1) * ratio * histogram[k + 1] / histogram[k] for k in (1, 2, 3)])
    return np.array([0, *discounts]) if (discounts > 0).all() else FALLBACK_DISCOUNTS


def _downcast(counts: np.ndarray) -> np.ndarray:
    return counts.astype(np.min_scalar_type(int(counts.max(initial=0))), copy=False)
