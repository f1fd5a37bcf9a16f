"""Weights as one array each, however many devices they are sharded over."""

from collections import defaultdict
from collections.abc import Iterable

import keras
import numpy as np


class ShardedVariable:
    """Variables that share a path, and hold consecutive rows of one array. Usually there is one."""

    def __init__(self, shards: list[keras.Variable]) -> None:
        self.shards, self.name, self.path = shards, shards[0].name, shards[0].path
        self.shape = tuple(shards[0].shape)
        if len(shards) > 1:
            self.shape = (sum(shard.shape[0] for shard in shards), *self.shape[1:])

    def to_numpy(self) -> np.ndarray:
        """Return the complete array."""
        arrays = [shard.numpy() for shard in self.shards]
        return np.concatenate(arrays) if len(arrays) > 1 else arrays[0]

    def assign(self, value: np.ndarray) -> None:
        """Set each shard to its rows of `value`."""
        offsets = np.cumsum([shard.shape[0] for shard in self.shards[:-1]])
        for shard, rows in zip(self.shards, np.split(value, offsets) if len(offsets) else [value]):
            shard.assign(rows)


def group_shards(variables: Iterable[keras.Variable]) -> list[ShardedVariable]:
    """Group `variables` by path, in order of first occurrence."""
    shards_by_path = defaultdict(list)
    for variable in variables:
        shards_by_path[variable.path].append(variable)
    return list(map(ShardedVariable, shards_by_path.values()))
