"""The CPU kernels: the reference kernels' results, from the same weights, with less arithmetic."""

from collections.abc import Callable, Sequence

import keras
import tensorflow as tf

from seqstudy.backends.tensorflow.cells import CELLS, get_cell_weights
from seqstudy.backends.tensorflow.matmul import add_bias, is_gpu_visible, matmul_padded
from seqstudy.backends.tensorflow.packed_rnn import find_distinct_inputs, run_packed_rnn
from seqstudy.models.layers import Kernels, LayerState


class CpuKernels(Kernels):
    """Kernels that skip padding and repeated work. `Kernels` documents their arguments.

    Args:
        matmul_dtype: The precision of the matrix products in `run_rnn`.
    """

    def __init__(self, matmul_dtype: str = "float32") -> None:
        self.matmul_dtype = matmul_dtype

    def run_rnn(
        self,
        layer: keras.Layer,
        inputs: tf.Tensor,
        state: LayerState,
        mask: tf.Tensor,
        token_ids: tf.Tensor | None = None,
    ) -> tuple[tf.Tensor, LayerState]:
        if type(layer) not in CELLS:
            return super().run_rnn(layer, inputs, state, mask)
        return run_packed_rnn(layer, inputs, state, mask, token_ids, self.matmul_dtype)

    def step_rnn(
        self,
        layer: keras.Layer,
        inputs: tf.Tensor,
        state: LayerState,
        parent_rows: tf.Tensor,
        token_ids: tf.Tensor | None = None,
    ) -> LayerState:
        """Rows with one parent share its recurrent product, and with one token its projection."""
        if type(layer) not in CELLS:
            return super().step_rnn(layer, inputs, state, parent_rows)
        kernel, recurrent_kernel, bias = get_cell_weights(layer)
        distinct_parents, parent_indices = tf.unique(parent_rows)
        recurrent_projection = matmul_padded(
            tf.gather(state[0], distinct_parents), recurrent_kernel
        )
        pre_activations = tf.gather(add_bias(recurrent_projection, bias), parent_indices)
        if token_ids is None:
            pre_activations += matmul_padded(inputs, kernel)
        else:
            rows, indices = find_distinct_inputs(token_ids, tf.range(tf.size(token_ids)))
            pre_activations += tf.gather(matmul_padded(tf.gather(inputs, rows), kernel), indices)
        parent_state = [tf.gather(part, parent_rows) for part in state]
        return CELLS[type(layer)].forward(pre_activations, parent_state)[0]

    def apply_by_group(
        self,
        function: Callable[..., tf.Tensor],
        rows: tf.Tensor,
        group_indices: tf.Tensor,
        tables: Sequence[tf.Tensor],
    ) -> tf.Tensor:
        """Adjacent rows of a group form tiles, and each tile shares one copy of its entries."""
        is_run_start = group_indices != tf.pad(group_indices, [[1, 0]], constant_values=-1)[:-1]
        row_indices, run_numbers = tf.range(tf.size(group_indices)), _count_up_to(is_run_start)
        # The mean length of a run, at which padding at most doubles the rows.
        tile_size = -(-tf.size(row_indices) // run_numbers[-1])
        offsets = (row_indices - tf.gather(row_indices[is_run_start], run_numbers - 1)) % tile_size
        tile_groups = group_indices[offsets == 0]
        slots = tf.stack([_count_up_to(offsets == 0) - 1, offsets], axis=1)
        tiles = tf.scatter_nd(slots, rows, [tf.size(tile_groups), tile_size, rows.shape[1]])
        return tf.gather_nd(function(tiles, *(tf.gather(x, tile_groups) for x in tables)), slots)

    def project(self, inputs: tf.Tensor, matrix: keras.Variable, bias: keras.Variable) -> tf.Tensor:
        if len(inputs.shape) != 2:
            return super().project(inputs, matrix, bias)
        return add_bias(tf.matmul(inputs, matrix.value, transpose_b=True), bias.value)


def _count_up_to(flags: tf.Tensor) -> tf.Tensor:
    return tf.cumsum(tf.cast(flags, tf.int32))


def select_kernels(matmul_dtype: str = "float32") -> Kernels:
    """Return the reference kernels on a GPU, where they call cuDNN, and else the CPU kernels."""
    return Kernels() if is_gpu_visible() else CpuKernels(matmul_dtype)
