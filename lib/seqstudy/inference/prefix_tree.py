"""Many translations of a few sources as a prefix tree, so that a shared prefix is decoded once."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from seqstudy.data.token_ids import END, PAD


class Level(NamedTuple):
    """The distinct prefixes of one length, and the next token of each translation."""

    parent_rows: np.ndarray  # [nodes], in the previous level; at the first level, source indices
    token_ids: np.ndarray  # [nodes], the last token of each prefix
    target_rows: np.ndarray  # [active translations]
    edges: np.ndarray  # [active translations, 2]: its node, and its next token


def iter_levels(
    source_indices: np.ndarray, targets: np.ndarray, is_needed: Callable[[], np.ndarray]
) -> Iterator[Level]:
    """Yield the levels of the tree, shortest prefixes first.

    Args:
        source_indices: [translations], the source of each.
        targets: [translations, time], padded.
        is_needed: Called before each level. Its mask [translations] prunes the tree.
    """
    base = int(targets.max()) + 1
    rows, nodes, last_ids = np.arange(len(targets)), source_indices, np.full(len(targets), END)
    for column in targets.T:
        is_active = ((column != PAD) & is_needed())[rows]
        if not len(rows := rows[is_active]):
            return
        keys = nodes[is_active].astype(np.int64) * base + last_ids[is_active]
        keys, nodes = np.unique(keys, return_inverse=True)
        last_ids = column[rows]
        fields = keys // base, keys % base, rows, np.column_stack([nodes, last_ids])
        yield Level(*(field.astype(np.int32) for field in fields))
