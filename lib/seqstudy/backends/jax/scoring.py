"""The graphs that score given text, for validation and for inference."""

from collections.abc import Callable, Sequence

import jax
import keras
import numpy as np

from seqstudy.backends.jax.compilation import compile_graph, pad_array, round_up
from seqstudy.backends.jax.kernels import compute_log_probs
from seqstudy.backends.scoring import BaseCharacterGraphs, build_teacher_forcing
from seqstudy.data.token_ids import PAD


def compile_teacher_forcing(models: Sequence[keras.Model]) -> Callable[..., np.ndarray]:
    """Return a graph from (source, target) to each target token's log-probability, [tokens]."""
    graph = compile_graph(build_teacher_forcing(models, compute_log_probs), models)

    def score_targets(source: np.ndarray, target: np.ndarray) -> np.ndarray:
        shape = round_up(len(source)), round_up(max(source.shape[1], target.shape[1]))
        log_probs = graph(pad_array(source, *shape), pad_array(target, *shape))
        return np.asarray(log_probs)[np.nonzero(target != PAD)]

    return score_targets


class CharacterGraphs(BaseCharacterGraphs):
    """See `BaseCharacterGraphs`."""

    def __init__(self, model: keras.Model) -> None:
        super().__init__(model, compute_log_probs)
        self.decode = compile_graph(self._decode, [model])
        self._score_graph = compile_graph(self._score, [model])

    def score(self, previous_ids: np.ndarray, targets: np.ndarray, state: np.ndarray) -> tuple:
        row_count = round_up(len(targets), is_coarse=True)
        arrays = (pad_array(array, row_count) for array in (previous_ids, targets, state))
        log_probs, state = jax.device_get(self._score_graph(*arrays))
        return log_probs[np.nonzero(targets)], state[: len(targets)]
