"""Kernels that leave one matrix product in each step of a recurrence, forward and backward.

JAX's cuDNN LSTM is not used: it takes only float32.
"""

import functools
from collections.abc import Callable

import jax
import keras
from jax import Array
from jax import numpy as jnp
from jax.nn import sigmoid

from seqstudy.models.layers import Kernels, LayerState
from seqstudy.models.placement import SoftmaxShard

GPU_UNROLL = 4  # steps per loop iteration: more launch fewer kernels, but compile for longer


def _step_lstm(projection: Array, recurrent_projection: Array, state: LayerState) -> LayerState:
    i, f, g, o = jnp.split(projection + recurrent_projection, 4, axis=1)
    c = sigmoid(f) * state[1] + sigmoid(i) * jnp.tanh(g)
    return [sigmoid(o) * jnp.tanh(c), c]


def _step_gru(projection: Array, recurrent_projection: Array, state: LayerState) -> LayerState:
    z, r, _ = jnp.split(sigmoid(projection + recurrent_projection), 3, axis=1)
    x, h = (jnp.split(part, 3, axis=1)[2] for part in (projection, recurrent_projection))
    return [z * state[0] + (1 - z) * jnp.tanh(x + r * h)]


def _step_tanh(projection: Array, recurrent_projection: Array, state: LayerState) -> LayerState:
    return [jnp.tanh(projection + recurrent_projection)]


CELLS = {
    keras.layers.LSTM: _step_lstm,
    keras.layers.GRU: _step_gru,
    keras.layers.SimpleRNN: _step_tanh,
}


class ScanKernels(Kernels):
    """See `Kernels`. Matrix products are in `matmul_dtype`, and all else in float32."""

    def __init__(self, matmul_dtype: str = "float32") -> None:
        self.dtype, self.unroll = matmul_dtype, GPU_UNROLL if jax.default_backend() == "gpu" else 1

    def run_rnn(
        self,
        layer: keras.Layer,
        inputs: Array,
        state: LayerState,
        mask: Array,
        token_ids: Array | None = None,
    ) -> tuple[Array, LayerState]:
        if type(layer) not in CELLS:
            return super().run_rnn(layer, inputs, state, mask)
        kernel, matrix, bias = (weight.value for weight in layer.weights)
        if inputs.ndim == 2:
            inputs = jax.nn.one_hot(inputs - 1, len(kernel))
        projections = inputs.swapaxes(0, 1).astype(self.dtype) @ kernel.astype(self.dtype)
        # A GRU has a second bias, for the recurrent product.
        biases = bias if bias.ndim == 2 else jnp.stack([bias, jnp.zeros_like(bias)])
        operands = matrix.astype(self.dtype), biases, projections, mask.T[..., None], list(state)
        outputs, state = _scan(CELLS[type(layer)], self.unroll, *operands)
        return outputs.swapaxes(0, 1), state


def compute_log_probs(
    shards: list[SoftmaxShard], outputs: Array, targets: Array, mask: Array, dtype: str = "float32"
) -> Array:
    """Return the log-probabilities of `targets` [batch, time], and zero outside `mask`."""
    ((_, matrix, bias),) = shards
    logits = outputs.astype(dtype) @ matrix.value.astype(dtype).T + bias.value
    # Unlike that of a gather, this gradient fuses with the softmax's.
    target_logits = jnp.where(targets[..., None] == jnp.arange(bias.shape[0]), logits, 0).sum(-1)
    return jnp.where(mask, target_logits - jax.nn.logsumexp(logits, -1), 0)


def _step(cell: Callable, biases: Array, mask: Array, products: tuple, state: list) -> LayerState:
    new_state = cell(products[0] + biases[0], products[1] + biases[1], state)
    return [jnp.where(mask, new, old) for new, old in zip(new_state, state)]


def _scan_forward(cell: Callable, unroll: int, *operands: Array) -> tuple[tuple, tuple]:
    matrix, biases, projections, mask, initial_state = operands

    def run_step(state: LayerState, inputs: tuple) -> tuple:
        product = state[0].astype(matrix.dtype) @ matrix
        state = _step(cell, biases, inputs[0], (inputs[1], product), state)
        return state, (product, state)

    inputs = mask, projections
    state, (products, states) = jax.lax.scan(run_step, initial_state, inputs, unroll=unroll)
    previous = [jnp.concatenate([x[None], later[:-1]]) for x, later in zip(initial_state, states)]
    return (states[0], state), (matrix, biases, mask, (projections, products), previous)


def _scan_backward(cell: Callable, unroll: int, saved: tuple, gradients: tuple) -> tuple:
    """Automatic differentiation would add to the recurrent matrix's gradient at every step."""
    (matrix, biases, mask, products, previous), (d_outputs, d_state) = saved, gradients

    def run_step(d_state: LayerState, inputs: tuple) -> tuple:
        d_output, mask, products, state = inputs
        _, pull_back = jax.vjp(functools.partial(_step, cell, biases, mask), products, state)
        d_products, d_state = pull_back([d_state[0] + d_output, *d_state[1:]])
        return [d_state[0] + d_products[1] @ matrix.T, *d_state[1:]], d_products

    inputs = d_outputs, mask, products, previous
    d_state, d_products = jax.lax.scan(run_step, d_state, inputs, reverse=True, unroll=unroll)
    d_matrix = jnp.einsum("tbi,tbj->ij", previous[0].astype(matrix.dtype), d_products[1])
    d_biases = jnp.stack([part.sum((0, 1), jnp.float32) for part in d_products])
    return d_matrix, d_biases, d_products[0], None, d_state


_scan = jax.custom_vjp(lambda *arguments: _scan_forward(*arguments)[0], nondiff_argnums=(0, 1))
_scan.defvjp(_scan_forward, _scan_backward)
