"""Fixed-length windows of items, for truncated backpropagation through time."""

from collections.abc import Iterator

import numpy as np

from seqstudy.data.token_ids import RaggedTokenIds

STEPS = 50  # time steps per window
CONTEXT = 30  # the paper's RNN is scored from this position to the end of an item's first window


def extract_windows(
    items: RaggedTokenIds, rows: np.ndarray, offsets: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Extract one window from each of `rows`.

    Args:
        items: Character ids.
        rows: Indices into `items`, shape [batch].
        offsets: The position in its item at which each window starts, shape [batch].

    Returns:
        The inputs and the targets, each [batch, STEPS]. An input is the character that precedes
        its target. Positions outside the item are 0.
    """
    positions = offsets[:, None] + np.arange(-1, STEPS)
    is_in_item = (positions >= 0) & (positions < items.lengths[rows, None])
    ids = np.zeros(positions.shape, np.int32)
    ids[is_in_item] = items.ids[(items.starts[rows, None] + positions)[is_in_item]]
    return ids[:, :-1], ids[:, 1:]


def truncate_to_first_window(items: RaggedTokenIds) -> RaggedTokenIds:
    """Return the first `STEPS` characters of each item, the only input of the paper's RNN."""
    ids = [chunk.ids[compute_positions(chunk) < STEPS] for chunk in items.split_by_size(10_000_000)]
    return RaggedTokenIds(np.concatenate(ids), np.minimum(items.lengths, STEPS))


def compute_positions(items: RaggedTokenIds) -> np.ndarray:
    """Return the position of each character within its item, shape [token_count]."""
    return np.arange(len(items.ids)) - np.repeat(items.starts, items.lengths)


def count_windows(items: RaggedTokenIds) -> np.ndarray:
    """Return the number of windows that cover each item, shape [item_count]."""
    return -(-items.lengths.astype(np.int64) // STEPS)


def iter_training_windows(
    items: RaggedTokenIds, batch_size: int, seed: int, epoch: int, first_step: int = 0
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the batches of one epoch from `first_step` on, as `extract_windows` returns them.

    The windows of the shuffled items are divided into `batch_size` contiguous streams, one per
    row. A row's window thus continues its previous one, whose final recurrent state it can reuse.
    The last batch may have fewer rows.
    """
    order = np.random.default_rng([seed, epoch]).permutation(len(items))
    window_counts = count_windows(items)[order]
    item_ends, total = np.cumsum(window_counts), int(window_counts.sum())
    stream_lengths = total // batch_size + (np.arange(batch_size) < total % batch_size)
    stream_starts = np.cumsum(stream_lengths) - stream_lengths
    for step in range(first_step, stream_lengths[0]):
        window_indices = (stream_starts + step)[step < stream_lengths]
        item_indices = np.searchsorted(item_ends, window_indices, side="right")
        item_starts = item_ends[item_indices] - window_counts[item_indices]
        yield extract_windows(items, order[item_indices], STEPS * (window_indices - item_starts))
