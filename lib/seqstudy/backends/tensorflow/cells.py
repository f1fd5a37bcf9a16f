"""The elementwise part of each recurrent cell, with its gradient, for the CPU kernels."""

from collections.abc import Callable
from typing import NamedTuple

import keras
import tensorflow as tf

Tensors = list[tf.Tensor]


class Cell(NamedTuple):
    """What a cell computes from its pre-activations `x @ kernel + h @ recurrent_kernel + bias`."""

    # (pre-activations, state) -> (new state, tensors saved for the backward pass)
    forward: Callable[[tf.Tensor, Tensors], tuple[Tensors, Tensors]]
    # (new state's gradient, saved tensors) -> (pre-activations' gradient, that of the old state).
    # The latter is None for an h that `forward` does not read.
    backward: Callable[[Tensors, Tensors], tuple[tf.Tensor, list[tf.Tensor | None]]]
    saved_count: int
    # The layer's weights -> the kernel, recurrent kernel and bias of the pre-activations
    convert_weights: Callable[[Tensors], Tensors] = list


def get_cell_weights(layer: keras.Layer) -> Tensors:
    """Return the kernel, recurrent kernel and bias that give the pre-activations of `layer`."""
    weights = [tf.convert_to_tensor(weight.value) for weight in layer.weights]
    return CELLS[type(layer)].convert_weights(weights)


def _run_lstm_forward(gates: tf.Tensor, state: Tensors) -> tuple[Tensors, Tensors]:
    i, f, g, o = tf.split(gates, 4, axis=1)
    i, f, g, o = tf.sigmoid(i), tf.sigmoid(f), tf.tanh(g), tf.sigmoid(o)
    c = f * state[1] + i * g
    cell_activation = tf.tanh(c)
    return [o * cell_activation, c], [i, f, g, o, state[1], cell_activation]


def _run_lstm_backward(d_state: Tensors, saved: Tensors) -> tuple[tf.Tensor, Tensors]:
    (d_h, d_c), (i, f, g, o, previous_c, cell_activation) = d_state, saved
    d_sigmoid, d_tanh = tf.raw_ops.SigmoidGrad, tf.raw_ops.TanhGrad
    d_c += d_tanh(y=cell_activation, dy=d_h * o)
    d_gates = [
        d_sigmoid(y=i, dy=d_c * g),
        d_sigmoid(y=f, dy=d_c * previous_c),
        d_tanh(y=g, dy=d_c * i),
        d_sigmoid(y=o, dy=d_h * cell_activation),
    ]
    return tf.concat(d_gates, axis=1), [None, d_c * f]


def _convert_gru_weights(weights: Tensors) -> Tensors:
    """Give the candidate's input and recurrent terms a block each, since only one is reset."""
    kernel, recurrent_kernel, bias = weights
    units = recurrent_kernel.shape[0]

    def insert_zero_block(matrix: tf.Tensor, index: int) -> tf.Tensor:
        zeros = tf.zeros((matrix.shape[0], units))
        return tf.concat([matrix[:, : index * units], zeros, matrix[:, index * units :]], axis=1)

    bias = insert_zero_block(bias[:1], 3) + insert_zero_block(bias[1:], 2)
    return [insert_zero_block(kernel, 3), insert_zero_block(recurrent_kernel, 2), bias[0]]


def _run_gru_forward(gates: tf.Tensor, state: Tensors) -> tuple[Tensors, Tensors]:
    z, r, input_term, recurrent_term = tf.split(gates, 4, axis=1)
    z, r = tf.sigmoid(z), tf.sigmoid(r)
    candidate = tf.tanh(input_term + r * recurrent_term)
    difference = state[0] - candidate
    return [candidate + z * difference], [z, r, recurrent_term, candidate, difference]


def _run_gru_backward(d_state: Tensors, saved: Tensors) -> tuple[tf.Tensor, Tensors]:
    (d_h,), (z, r, recurrent_term, candidate, difference) = d_state, saved
    d_sigmoid, d_previous_h = tf.raw_ops.SigmoidGrad, d_h * z
    d_input_term = tf.raw_ops.TanhGrad(y=candidate, dy=d_h - d_previous_h)
    d_gates = [
        d_sigmoid(y=z, dy=d_h * difference),
        d_sigmoid(y=r, dy=d_input_term * recurrent_term),
        d_input_term,
        d_input_term * r,
    ]
    return tf.concat(d_gates, axis=1), [d_previous_h]


def _run_tanh_forward(pre_activations: tf.Tensor, state: Tensors) -> tuple[Tensors, Tensors]:
    h = tf.tanh(pre_activations)
    return [h], [h]


def _run_tanh_backward(d_state: Tensors, saved: Tensors) -> tuple[tf.Tensor, Tensors]:
    return tf.raw_ops.TanhGrad(y=saved[0], dy=d_state[0]), [None]


# A type of layer that is not listed runs on the reference kernels.
CELLS = {
    keras.layers.LSTM: Cell(_run_lstm_forward, _run_lstm_backward, 6),
    keras.layers.GRU: Cell(_run_gru_forward, _run_gru_backward, 5, _convert_gru_weights),
    keras.layers.SimpleRNN: Cell(_run_tanh_forward, _run_tanh_backward, 1),
}
