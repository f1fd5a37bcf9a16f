"""Compiled graphs that score given text, for validation and for inference."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import keras
import tensorflow as tf

from seqstudy.backends.scoring import BaseCharacterGraphs, build_teacher_forcing
from seqstudy.backends.tensorflow import softmax
from seqstudy.backends.tensorflow.kernels import select_kernels
from seqstudy.models.layers import use_kernels

Graph: TypeAlias = tf.types.experimental.PolymorphicFunction

IDS_SPEC = tf.TensorSpec((None, None), tf.int32)


def compile_graph(function: Callable[..., Any], *signature: Any) -> Graph:
    """Compile `function` with this device's kernels. It is traced once, for every shape."""

    @functools.wraps(function)
    def run(*arguments: Any) -> Any:
        with use_kernels(select_kernels()):
            return function(*arguments)

    # With this name, `import_tensorflow`'s log filter recognises false warnings of retracing.
    run.__qualname__ = f"{function.__module__}.{function.__qualname__}"
    return tf.function(run, signature, autograph=False)


def compile_teacher_forcing(models: Sequence[keras.Model]) -> Graph:
    """Return a graph from (source, target) to each target token's log-probability, [tokens]."""
    score_targets = build_teacher_forcing(models, softmax.compute_log_probs)
    return compile_graph(score_targets, IDS_SPEC, IDS_SPEC)


class CharacterGraphs(BaseCharacterGraphs):
    """See `BaseCharacterGraphs`."""

    def __init__(self, model: keras.Model) -> None:
        super().__init__(model, softmax.compute_log_probs)
        state_spec = tf.TensorSpec((None, model.state_size))
        self.score = compile_graph(self._score, IDS_SPEC, IDS_SPEC, state_spec)
        self.decode = compile_graph(self._decode, IDS_SPEC, state_spec)
