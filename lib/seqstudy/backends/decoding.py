"""One step of an ensemble for search and rescoring, in `keras.ops`. Each backend compiles it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import keras
from keras import ops

from seqstudy.backends.scoring import average_probabilities
from seqstudy.data.token_ids import END, PAD
from seqstudy.models.layers import Tensor

TOP_K_BLOCK_SIZES = 32, 40, 24


class StepLogits(NamedTuple):
    """One member's prediction. A fused softmax is cheaper than the passes of a log-softmax."""

    logits: Tensor  # [rows, vocabulary]
    probabilities: Tensor  # [rows, vocabulary], which may underflow

    def gather_log_probs(
        self, rows: Tensor, token_ids: Tensor, best_ids: Tensor | None = None
    ) -> Tensor:
        """Return the log-probabilities at `rows` and `token_ids`, which broadcast together.

        The normalizer is recovered from each row's most probable token, which cannot underflow.
        `best_ids` [rows, 1] saves the search for that token.
        """
        if best_ids is None:
            logit, probability = (ops.amax(scores, axis=1) for scores in self)
        else:
            all_rows = _get_row_indices(best_ids)
            logit, probability = (_gather(scores, all_rows, best_ids)[:, 0] for scores in self)
        shifted_logits = _gather(self.logits, rows, token_ids) - ops.take(logit, rows, axis=0)
        return shifted_logits + ops.take(ops.log(probability), rows, axis=0)


class BaseDecodingGraphs:
    """The graphs of an ensemble of translation models. `states` is opaque to the caller.

    A backend's subclass compiles these:
        encode: source -> states.
        embed: source -> sentence vectors [batch, size].
        score_targets: (source, target) -> log-probabilities [tokens], by teacher forcing.
        select_top_k: (states, parent rows, token ids, k) -> (states, `TopKCandidates`'s fields).
        score_edges: (states, parent rows, token ids, edges) -> (states, log-probabilities [edges]).
    """

    is_compute_bound = False  # whether a step's time is proportional to its rows

    def __init__(self, models: Sequence[keras.Model]) -> None:
        self.models = models

    def _encode(self, source: Tensor) -> list:
        return [model.encode(source) for model in self.models]

    def _embed(self, source: Tensor) -> Tensor:
        vectors = [model.compute_sentence_vectors(source) for model in self.models]
        return ops.concatenate(vectors, axis=1)

    def _decode_step(
        self, states: list, parent_rows: Tensor, token_ids: Tensor
    ) -> tuple[list, list[StepLogits]]:
        new_states, members = [], []
        for model, state in zip(self.models, states):
            logits, state = model.decode_step(token_ids, state, parent_rows)
            new_states.append(state)
            members.append(StepLogits(logits, ops.softmax(logits)))
        return new_states, members

    def _select_top_k(
        self, states: list, parent_rows: Tensor, token_ids: Tensor, k: Tensor | int
    ) -> tuple[list, tuple[Tensor, ...]]:
        states, members = self._decode_step(states, parent_rows, token_ids)
        scores = members[0].logits
        if len(members) > 1:
            scores = sum((member.probabilities for member in members[1:]), members[0].probabilities)
        top_ids = select_top_columns(scores, k + 1)  # one of them may be padding
        ids = ops.pad(top_ids, [[0, 0], [0, 1]], constant_values=END)
        best_ids = top_ids[:, :1] if len(members) == 1 else None
        log_probs = average_probabilities(
            [member.gather_log_probs(_get_row_indices(ids), ids, best_ids) for member in members]
        )
        # Padding is excluded without renormalising, so that search and scoring agree.
        top_log_probs = ops.where(top_ids == PAD, -math.inf, log_probs[:, :-1])
        return states, (top_ids, top_log_probs, log_probs[:, -1])

    def _score_edges(
        self, states: list, parent_rows: Tensor, token_ids: Tensor, edges: Tensor
    ) -> tuple[list, Tensor]:
        states, members = self._decode_step(states, parent_rows, token_ids)
        log_probs = [member.gather_log_probs(edges[:, 0], edges[:, 1]) for member in members]
        return states, average_probabilities(log_probs)


def select_top_columns(scores: Tensor, k: Tensor | int) -> Tensor:
    """Return the indices [rows, k] of the highest `scores` [rows, columns], highest first.

    They lie in the `k` blocks with the highest maxima, which takes a third of the work of `top_k`.
    """
    column_count, rows = scores.shape[1], _get_row_indices(scores)
    size = min(TOP_K_BLOCK_SIZES, key=lambda size: -column_count % size)  # a divisor saves a copy
    block_count = math.ceil(column_count / size)
    scores = ops.pad(scores, [[0, 0], [0, -column_count % size]], constant_values=-math.inf)
    scores = ops.reshape(scores, [-1, block_count, size])
    minimum = min if isinstance(k, int) else ops.minimum  # JAX needs a static `k`
    blocks = ops.top_k(ops.amax(scores, axis=2), minimum(k, block_count))[1]
    candidates = ops.reshape(_gather(scores, rows, blocks), [ops.shape(scores)[0], -1])
    indices = ops.top_k(candidates, k)[1]
    return _gather(blocks, rows, indices // size) * size + indices % size


def _get_row_indices(matrix: Tensor) -> Tensor:
    return ops.arange(ops.shape(matrix)[0], dtype="int32")[:, None]


def _gather(tensor: Tensor, rows: Tensor, columns: Tensor) -> Tensor:
    """Return `tensor[rows, columns]`, an indexing that TensorFlow lacks."""
    flattened = ops.reshape(tensor, [-1, *tensor.shape[2:]])
    return ops.take(flattened, rows * ops.shape(tensor)[1] + columns, axis=0)
