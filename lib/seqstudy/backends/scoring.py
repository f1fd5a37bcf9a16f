"""Scoring given text, in `keras.ops`. Each backend compiles it with its own softmax."""

import math
from collections.abc import Callable, Sequence

import keras
from keras import ops

from seqstudy.data.token_ids import PAD
from seqstudy.models.layers import Tensor

# (softmax shards, outputs, targets, mask) -> the log-probabilities of the targets
Softmax = Callable[..., Tensor]


def average_probabilities(log_probs: list[Tensor]) -> Tensor:
    """Return the log of the mean probability over an ensemble's members."""
    if len(log_probs) == 1:
        return log_probs[0]
    return ops.logsumexp(ops.stack(log_probs), axis=0) - math.log(len(log_probs))


def build_teacher_forcing(models: Sequence[keras.Model], softmax: Softmax) -> Callable[..., Tensor]:
    """Return a function from (source, target) to the ensemble's log-probabilities of `target`."""

    def score_targets(source: Tensor, target: Tensor) -> Tensor:
        log_probs = []
        for model in models:
            outputs = model.decode(target, model.encode(source))
            log_probs.append(softmax(model.get_softmax_shards(), outputs, target, target != PAD))
        return average_probabilities(log_probs)

    return score_targets


class BaseCharacterGraphs:
    """The graphs of a `CharacterRNN`. Ids are [batch, time], and states [batch, state_size].

    A backend's subclass compiles these:
        score: (previous ids, targets, state) -> (log-probabilities [characters], state).
        decode: (previous ids, state) -> (hidden units, state, the next symbol's probabilities).
    """

    def __init__(self, model: keras.Model, softmax: Softmax) -> None:
        self.model, self.softmax = model, softmax

    def _score(self, previous_ids: Tensor, targets: Tensor, state: Tensor) -> tuple:
        outputs, state = self.model.decode(previous_ids, targets > 0, state)
        shards = self.model.get_softmax_shards()
        return self.softmax(shards, outputs, targets - 1, targets > 0), state

    def _decode(self, previous_ids: Tensor, state: Tensor) -> tuple:
        outputs, state = self.model.decode(previous_ids, previous_ids >= 0, state)
        return outputs, state, ops.softmax(self.model.compute_logits(outputs[:, -1]))
