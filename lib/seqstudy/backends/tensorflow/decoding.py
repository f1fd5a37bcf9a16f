"""The graphs for search and rescoring, each traced once for every shape."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import keras
import tensorflow as tf

from seqstudy.backends.decoding import BaseDecodingGraphs
from seqstudy.backends.tensorflow.matmul import is_gpu_visible
from seqstudy.backends.tensorflow.scoring import (
    IDS_SPEC,
    compile_graph,
    compile_teacher_forcing,
)

ROWS_SPEC = tf.TensorSpec((None,), tf.int32)


class DecodingGraphs(BaseDecodingGraphs):
    """See `BaseDecodingGraphs`."""

    def __init__(self, models: Sequence[keras.Model]) -> None:
        super().__init__(models)
        self.is_compute_bound = not is_gpu_visible()
        self.encode = compile_graph(self._encode, IDS_SPEC)
        self.embed = compile_graph(self._embed, IDS_SPEC)
        self.score_targets = compile_teacher_forcing(models)

    @cached_property
    def select_top_k(self) -> Callable[..., Any]:
        return self._compile_step(self._select_top_k, tf.TensorSpec((), tf.int32))

    @cached_property
    def score_edges(self) -> Callable[..., Any]:
        return self._compile_step(self._score_edges, tf.TensorSpec((None, 2), tf.int32))

    def _compile_step(
        self, function: Callable[..., Any], last_spec: tf.TensorSpec
    ) -> Callable[..., Any]:
        states = self.encode.get_concrete_function().structured_outputs
        state_specs = tf.nest.map_structure(lambda x: tf.TensorSpec(x.shape, x.dtype), states)
        graph = compile_graph(function, state_specs, ROWS_SPEC, ROWS_SPEC, last_spec)
        return graph.get_concrete_function()  # which saves a quarter of a small step in dispatch
