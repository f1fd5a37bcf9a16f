"""Grouping sentences into batches."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

import numpy as np
from tqdm import tqdm

from seqstudy.data.token_ids import ParallelDataset
from seqstudy.utils.parallel import map_in_threads

T = TypeVar("T")

POOL_BATCHES = 100
MAX_ROWS, MAX_TOKENS = 256, 8192
CONCURRENT_BATCHES = 2  # one keeps the cores busy while the other is between matrix products


def make_training_batches(
    dataset: ParallelDataset, batch_size: int, seed: int, epoch: int, by_length: bool = True
) -> list[np.ndarray]:
    """Return the row indices of each batch of an epoch, grouped by length unless that is off.

    Sorting within shuffled pools, and not over the corpus, gives new batches in every epoch.
    """
    rng = np.random.default_rng([seed, epoch])
    rows = rng.permutation(len(dataset))
    if by_length:
        source, target = dataset.source.lengths[rows], dataset.target.lengths[rows]
        pools = np.arange(len(rows)) // (POOL_BATCHES * batch_size)
        rows = rows[np.lexsort((source - target, np.maximum(source, target), pools))]
    batches = np.split(rows, range(batch_size, len(rows), batch_size))
    return [batches[index] for index in rng.permutation(len(batches))]


def make_inference_batches(
    lengths: np.ndarray, max_rows: int = MAX_ROWS, max_tokens: int = MAX_TOKENS
) -> Iterator[np.ndarray]:
    """Yield every row index once, shortest first. `max_tokens` per batch includes the padding."""
    order = np.argsort(lengths, kind="stable")
    while len(order):
        widths = lengths[order[:max_rows]] + 1
        row_count = max(1, np.count_nonzero(widths * np.arange(1, len(widths) + 1) <= max_tokens))
        yield order[:row_count]
        order = order[row_count:]


def map_batches(
    function: Callable[[np.ndarray], Iterable[T]],
    batches: list[np.ndarray],
    progress: tqdm | None = None,
) -> list[T]:
    """Apply `function` to `batches` of row indices, and return its result for each row in order."""
    results: list[Any] = [None] * sum(map(len, batches))
    for rows, values in zip(batches, map_in_threads(function, batches, CONCURRENT_BATCHES)):
        for row, value in zip(rows, values):
            results[row] = value
        if progress is not None:
            progress.update(len(rows))
    return results


def map_by_length(
    function: Callable[[np.ndarray], Iterable[T]],
    lengths: np.ndarray,
    max_rows: int = MAX_ROWS,
    progress: tqdm | None = None,
) -> list[T]:
    """Compute `map_batches` over the inference batches of sentences with these `lengths`."""
    return map_batches(function, list(make_inference_batches(lengths, max_rows)), progress)


def score_pairs(score_batch: Callable[..., Any], pairs: ParallelDataset) -> list[np.ndarray]:
    """Return each pair's token scores, given `score_batch(source, target)` -> [target tokens]."""

    def score_rows(rows: np.ndarray) -> list[np.ndarray]:
        scores = np.asarray(score_batch(*pairs.pad_batch(rows)), np.float64)
        return np.split(scores, np.cumsum(pairs.target.lengths[rows] + 1)[:-1])

    return map_by_length(score_rows, np.maximum(pairs.source.lengths, pairs.target.lengths))


def compute_padding_fraction(dataset: ParallelDataset, batches: list[np.ndarray]) -> float:
    """Return the fraction of the source and target matrices of `batches` that is padding."""
    sides = dataset.source, dataset.target
    lengths = [side.lengths[rows] + 1 for rows in batches for side in sides]
    return 1 - sum(batch.sum() for batch in lengths) / sum(x.max() * len(x) for x in lengths)
