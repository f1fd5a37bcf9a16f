"""The graphs for search and rescoring.

`states` is (padded row count, the members' states). That count never decreases within a batch,
because each change of it is another shape to compile.
"""

from collections.abc import Sequence

import jax
import keras
import numpy as np

from seqstudy.backends.decoding import BaseDecodingGraphs
from seqstudy.backends.jax.compilation import compile_graph, pad_array, round_up
from seqstudy.backends.jax.scoring import compile_teacher_forcing


class DecodingGraphs(BaseDecodingGraphs):
    """See `BaseDecodingGraphs`."""

    def __init__(self, models: Sequence[keras.Model]) -> None:
        super().__init__(models)
        self.score_targets = compile_teacher_forcing(models)
        self._encode_graph = compile_graph(self._encode, models)
        self._embed_graph = compile_graph(self._embed, models)
        self._top_k_graph = compile_graph(self._select_top_k, models, "k")
        self._edges_graph = compile_graph(self._score_edges, models)

    def encode(self, source: np.ndarray) -> tuple:
        return round_up(len(source)), self._encode_graph(_pad_source(source))

    def embed(self, source: np.ndarray) -> np.ndarray:
        return np.asarray(self._embed_graph(_pad_source(source)))[: len(source)]

    def select_top_k(self, states: tuple, rows: np.ndarray, ids: np.ndarray, k: int) -> tuple:
        row_count = max(states[0], round_up(len(rows)))
        arrays = (pad_array(array, row_count) for array in (rows, ids))
        new_states, fields = self._top_k_graph(states[1], *arrays, k=k)
        return (row_count, new_states), [field[: len(rows)] for field in jax.device_get(fields)]

    def score_edges(
        self, states: tuple, rows: np.ndarray, ids: np.ndarray, edges: np.ndarray
    ) -> tuple:
        row_count = max(states[0], round_up(len(edges), is_coarse=True))  # each row has an edge
        arrays = (pad_array(array, row_count) for array in (rows, ids, edges))
        new_states, log_probs = self._edges_graph(states[1], *arrays)
        return (row_count, new_states), np.asarray(log_probs)[: len(edges)]


def _pad_source(source: np.ndarray) -> np.ndarray:
    return pad_array(source, round_up(len(source)), round_up(source.shape[1], is_coarse=True))
