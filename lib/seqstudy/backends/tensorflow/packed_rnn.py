"""A recurrent layer over packed sequences, with a hand-written backward pass.

Tokens are packed in order of time, longest row first, so padding costs nothing. Only the product
with the recurrent kernel stays inside the loop: the input projection and each weight's gradient
are one large product over all steps. `d_x` is the gradient of the loss with respect to `x`.
"""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from seqstudy.backends.tensorflow.cells import CELLS, Cell, Tensors, get_cell_weights
from seqstudy.backends.tensorflow.matmul import add_bias, matmul, matmul_padded, prepare_matmul

# oneDNN compiles a kernel for each shape of product, so token counts are rounded up to repeat.
TOKEN_MULTIPLE = 32


class _Packing:
    """The indices that convert between padded tensors [batch, time] and packed ones [tokens].

    Within a time step, tokens are ordered by their row's rank, longest first. Filler tokens follow
    the real ones: no step reads them, and their gradient is zero. A state history holds every
    row's initial state, and then the state after each token.
    """

    def __init__(self, mask: tf.Tensor) -> None:
        self.row_count, self.step_count = tf.unstack(tf.shape(mask))
        lengths = tf.reduce_sum(tf.cast(mask, tf.int32), axis=1)
        self.order = tf.argsort(-lengths, stable=True)
        self.ranks = tf.math.invert_permutation(self.order)
        is_active = tf.transpose(tf.gather(mask, self.order))
        coordinates = tf.cast(tf.where(is_active), tf.int32)
        token_count = tf.shape(coordinates)[0]
        self.filler_count = -token_count % TOKEN_MULTIPLE
        steps, ranks = tf.unstack(tf.pad(coordinates, [[0, self.filler_count], [0, 0]]), 2, axis=1)
        self.step_sizes = tf.reduce_sum(tf.cast(is_active, tf.int32), axis=1)
        self.step_starts = tf.cumsum(self.step_sizes, exclusive=True)
        self.padded_indices = tf.gather(self.order, ranks) * self.step_count + steps
        self.packed_indices = tf.where(mask, self.step_starts + self.ranks[:, None], token_count)
        history_starts = tf.concat([[0], self.row_count + self.step_starts], axis=0)
        self.previous_state_indices = tf.gather(history_starts, steps) + ranks
        self.final_state_indices = tf.gather(history_starts, lengths) + self.ranks

    def pack(self, padded: tf.Tensor) -> tf.Tensor:
        return tf.gather(tf.reshape(padded, [-1, *padded.shape[2:]]), self.padded_indices)

    def unpack(self, packed: tf.Tensor) -> tf.Tensor:
        zeros = tf.zeros((1, packed.shape[1]))
        return tf.gather(tf.concat([packed, zeros], 0), self.packed_indices)

    def sort_rows(self, tensors: Sequence[tf.Tensor]) -> Tensors:
        return [tf.gather(tf.convert_to_tensor(tensor), self.order) for tensor in tensors]

    def get_step(self, packed: tf.Tensor, t: tf.Tensor) -> tf.Tensor:
        return packed[self.step_starts[t] : self.step_starts[t] + self.step_sizes[t]]


def run_packed_rnn(
    layer: keras.Layer,
    inputs: tf.Tensor,
    state: Tensors,
    mask: tf.Tensor,
    token_ids: tf.Tensor | None,
    dtype: str,
) -> tuple[tf.Tensor, Tensors]:
    """Compute `Kernels.run_rnn`, with matrix products in `dtype` and zeros at padding."""
    packing, cell = _Packing(mask), CELLS[type(layer)]

    @tf.custom_gradient
    def run(projected: tf.Tensor, recurrent: tf.Tensor, *initial: tf.Tensor) -> tuple[Tensors, Any]:
        initial_state = packing.sort_rows(initial)
        histories, saved = _run_forward(cell, packing, projected, recurrent, initial_state, dtype)

        def compute_gradients(d_outputs: tf.Tensor, *d_final: tf.Tensor) -> Tensors:
            d_packed = packing.pack(tf.convert_to_tensor(d_outputs))
            d_projected, d_initial = _run_backward(
                cell, packing, saved, recurrent, d_packed, packing.sort_rows(d_final), dtype
            )
            previous_h = tf.gather(histories[0], packing.previous_state_indices)
            d_recurrent = matmul_padded(previous_h, d_projected, transpose_left=True, dtype=dtype)
            d_initial = [tf.gather(part, packing.ranks) for part in d_initial]
            return [d_projected, d_recurrent, *d_initial]

        final = [tf.gather(history, packing.final_state_indices) for history in histories]
        return [packing.unpack(histories[0][packing.row_count :]), *final], compute_gradients

    kernel, recurrent, bias = get_cell_weights(layer)
    projected = _project_inputs(packing, inputs, token_ids, kernel, bias, dtype)
    outputs, *final_state = run(projected, recurrent, *state)
    return outputs, final_state


def find_distinct_inputs(token_ids: tf.Tensor, rows: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Return the least of `rows` [tokens] for each distinct id, and each token's index in those."""
    distinct_ids, indices = tf.unique(token_ids)
    return tf.math.unsorted_segment_min(rows, indices, tf.size(distinct_ids)), indices


def _project_inputs(
    packing: _Packing,
    inputs: tf.Tensor,
    token_ids: tf.Tensor | None,
    kernel: tf.Tensor,
    bias: tf.Tensor,
    dtype: str,
) -> tf.Tensor:
    """Return the packed `inputs @ kernel + bias`, multiplying once for each distinct token."""
    if len(inputs.shape) == 2:
        return _gather_rows(tf.pad(kernel, [[1, 0], [0, 0]]) + bias, packing.pack(inputs))
    vectors = tf.reshape(inputs, [-1, inputs.shape[2]])
    if token_ids is None:
        return _apply_affine(_gather_rows(vectors, packing.padded_indices), kernel, bias, dtype)
    rows, indices = find_distinct_inputs(packing.pack(token_ids), packing.padded_indices)
    rows = tf.pad(rows, [[0, -tf.size(rows) % TOKEN_MULTIPLE]])
    return _gather_rows(_apply_affine(_gather_rows(vectors, rows), kernel, bias, dtype), indices)


def _apply_affine(vectors: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor, dtype: str) -> tf.Tensor:
    @tf.custom_gradient
    def run(vectors: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor) -> tuple[tf.Tensor, Any]:
        def compute_gradients(d_outputs: tf.Tensor) -> Tensors:
            d_vectors = prepare_matmul(kernel, dtype, transpose=True)(d_outputs)
            d_kernel = matmul_padded(vectors, d_outputs, transpose_left=True, dtype=dtype)
            return [d_vectors, d_kernel, tf.raw_ops.BiasAddGrad(out_backprop=d_outputs)]

        return add_bias(matmul(vectors, kernel, dtype=dtype), bias), compute_gradients

    return run(vectors, kernel, bias)


@tf.custom_gradient
def _gather_rows(matrix: tf.Tensor, indices: tf.Tensor) -> tuple[tf.Tensor, Any]:
    """`tf.gather`, with a dense gradient."""

    def compute_gradients(d_rows: tf.Tensor) -> tuple[tf.Tensor, None]:
        return tf.math.unsorted_segment_sum(d_rows, indices, tf.shape(matrix)[0]), None

    return tf.gather(matrix, indices), compute_gradients


def _run_forward(
    cell: Cell,
    packing: _Packing,
    projected: tf.Tensor,
    recurrent: tf.Tensor,
    initial_state: Tensors,
    dtype: str,
) -> tuple[Tensors, list[tf.TensorArray]]:
    """Return the history of each part of the state, and what the cell saved at each step."""
    units, multiply_recurrent = recurrent.shape[0], prepare_matmul(recurrent, dtype)

    def run_step(t: tf.Tensor, states: list, saved: list) -> tuple:
        state = [array.read(t)[: packing.step_sizes[t]] for array in states]
        pre_activations = multiply_recurrent(state[0]) + packing.get_step(projected, t)
        state, step_saved = cell.forward(pre_activations, state)
        return t + 1, _write_arrays(states, t + 1, state), _write_arrays(saved, t, step_saved)

    states = [_create_array(packing.step_count + 1, units) for _ in initial_state]
    saved = [_create_array(packing.step_count, units) for _ in range(cell.saved_count)]
    start = 0, _write_arrays(states, 0, initial_state), saved
    _, states, saved = tf.while_loop(lambda t, *_: t < packing.step_count, run_step, start)
    return [tf.ensure_shape(array.concat(), (None, units)) for array in states], saved


def _run_backward(
    cell: Cell,
    packing: _Packing,
    saved: list[tf.TensorArray],
    recurrent: tf.Tensor,
    d_outputs: tf.Tensor,
    d_final: Tensors,
    dtype: str,
) -> tuple[tf.Tensor, Tensors]:
    """Return the gradients of each token's pre-activations, and of the initial state."""
    units, width = recurrent.shape
    multiply_transposed = prepare_matmul(recurrent, dtype, transpose=True)

    def append_ending_rows(d_next: Tensors, row_count: tf.Tensor) -> Tensors:
        """At a row's last step, its gradient starts from that of its final state."""
        start = tf.shape(d_next[0])[0]
        return [tf.concat([d, final[start:row_count]], 0) for d, final in zip(d_next, d_final)]

    def run_step(t: tf.Tensor, d_next: Tensors, d_projected: tf.TensorArray) -> tuple:
        d_state = append_ending_rows(d_next, packing.step_sizes[t])
        d_state[0] += packing.get_step(d_outputs, t)
        d_step, (d_direct, *d_rest) = cell.backward(d_state, [array.read(t) for array in saved])
        d_h = multiply_transposed(d_step)
        d_previous = [d_h if d_direct is None else d_h + d_direct, *d_rest]
        return t - 1, d_previous, d_projected.write(t, d_step)

    d_projected = _create_array(packing.step_count + 1, width)
    d_projected = d_projected.write(packing.step_count, tf.zeros((packing.filler_count, width)))
    start = packing.step_count - 1, [tf.zeros((0, units)) for _ in d_final], d_projected
    shapes = tf.TensorShape(()), [tf.TensorShape((None, units))] * len(d_final), tf.TensorShape(())
    _, d_initial, d_projected = tf.while_loop(lambda t, *_: t >= 0, run_step, start, shapes)
    d_initial = append_ending_rows(d_initial, packing.row_count)
    return tf.ensure_shape(d_projected.concat(), (None, width)), d_initial


def _create_array(step_count: tf.Tensor, width: int) -> tf.TensorArray:
    # In eager mode, a read would otherwise clear a state that the history still needs.
    options = {"clear_after_read": False, "infer_shape": False, "element_shape": (None, width)}
    return tf.TensorArray(tf.float32, step_count, **options)


def _write_arrays(arrays: list[tf.TensorArray], t: Any, values: Tensors) -> list[tf.TensorArray]:
    return [array.write(t, value) for array, value in zip(arrays, values)]
