"""The gates and states of a model's recurrent layers, which Keras does not expose."""

from typing import TYPE_CHECKING, NamedTuple

import keras
import numpy as np
import pandas as pd
from scipy.special import expit

from seqstudy.models.layers import Kernels, LayerState, Tensor, use_kernels

if TYPE_CHECKING:
    from seqstudy.data.vocabulary import Vocabulary
    from seqstudy.models.seq2seq import Seq2Seq

Values = dict[str, np.ndarray]  # a step's gates and states, each [units]


class StateTrace(NamedTuple):
    """What a model computes as it reads a sentence and writes a translation.

    Attributes:
        states: A row for each `layer`, `step` and `unit`, with the `token` that the step reads,
            the cell's gates, `h`, and in an LSTM `c`. Steps are in the layer's own reading order.
        attention: The weights of each target token on the source tokens, or None.
    """

    states: pd.DataFrame
    attention: pd.DataFrame | None


def trace_model(
    model: "Seq2Seq", source: np.ndarray, target: np.ndarray, vocabularies: list["Vocabulary"]
) -> StateTrace:
    """Trace one pair. `source` and `target` are [1, time], and end in the end token."""
    with use_kernels(kernels := _TracingKernels(*vocabularies)):
        model((source, target))
    attention = None
    if hasattr(model, "compute_attention_weights"):
        weights = keras.ops.convert_to_numpy(model.compute_attention_weights(source, target))
        columns, index = (v.lookup_tokens(ids[0]) for v, ids in zip(vocabularies, [source, target]))
        attention = pd.DataFrame(weights[0], index, columns)
    return StateTrace(pd.concat(kernels.tables, ignore_index=True), attention)


class _TracingKernels(Kernels):
    """Repeats each layer's computation in NumPy, and keeps every intermediate value."""

    def __init__(self, source_vocabulary: "Vocabulary", target_vocabulary: "Vocabulary") -> None:
        self.source_vocabulary, self.target_vocabulary = source_vocabulary, target_vocabulary
        self.tables: list[pd.DataFrame] = []
        self.tokens_by_stack: dict[str, list[str]] = {}

    def run_rnn(
        self,
        layer: keras.Layer,
        inputs: Tensor,
        state: LayerState,
        mask: Tensor,
        token_ids: Tensor | None = None,
    ) -> tuple[Tensor, LayerState]:
        to_numpy, stack = keras.ops.convert_to_numpy, layer.name.rpartition("_")[0]
        if token_ids is not None:  # only a stack's first layer is given them
            vocabulary = self.target_vocabulary if stack == "decoder" else self.source_vocabulary
            self.tokens_by_stack[stack] = vocabulary.lookup_tokens(to_numpy(token_ids)[0])
        values = {name: to_numpy(part)[0] for name, part in zip("hc", state)}
        weights, compute_step = layer.get_weights(), _STEP_FUNCTIONS[type(layer)]
        for step, (token, x) in enumerate(zip(self.tokens_by_stack[stack], to_numpy(inputs)[0]), 1):
            values = compute_step(x, values, *weights)
            columns = {"layer": layer.name, "step": step, "token": token}
            self.tables.append(pd.DataFrame(columns | {"unit": range(layer.units)} | values))
        return super().run_rnn(layer, inputs, state, mask, token_ids)


def _step_lstm(x: np.ndarray, previous: Values, *weights: np.ndarray) -> Values:
    kernel, recurrent_kernel, bias = weights
    i, f, g, o = np.split(x @ kernel + previous["h"] @ recurrent_kernel + bias, 4)
    c = expit(f) * previous["c"] + expit(i) * np.tanh(g)
    gates = {"input_gate": expit(i), "forget_gate": expit(f), "output_gate": expit(o)}
    return gates | {"candidate": np.tanh(g), "c": c, "h": expit(o) * np.tanh(c)}


def _step_gru(x: np.ndarray, previous: Values, *weights: np.ndarray) -> Values:
    kernel, recurrent_kernel, bias = weights
    x_z, x_r, x_g = np.split(x @ kernel + bias[0], 3)
    h_z, h_r, h_g = np.split(previous["h"] @ recurrent_kernel + bias[1], 3)
    update, reset = expit(x_z + h_z), expit(x_r + h_r)
    candidate = np.tanh(x_g + reset * h_g)
    h = update * previous["h"] + (1 - update) * candidate
    return {"update_gate": update, "reset_gate": reset, "candidate": candidate, "h": h}


def _step_tanh(x: np.ndarray, previous: Values, *weights: np.ndarray) -> Values:
    kernel, recurrent_kernel, bias = weights
    return {"h": np.tanh(x @ kernel + previous["h"] @ recurrent_kernel + bias)}


_STEP_FUNCTIONS = {
    keras.layers.LSTM: _step_lstm,
    keras.layers.GRU: _step_gru,
    keras.layers.SimpleRNN: _step_tanh,
}
