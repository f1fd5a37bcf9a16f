"""One training step on one device, which updates the variables in place."""

from typing import Any

import jax
import keras
import numpy as np
from jax import Array
from jax import numpy as jnp

from seqstudy.backends.jax.compilation import pad_array, round_up
from seqstudy.backends.jax.kernels import ScanKernels, compute_log_probs
from seqstudy.backends.train_step import BaseTrainStep
from seqstudy.models.layers import is_matrix, use_kernels


class Muon(keras.optimizers.Muon):
    """Keras's Muon, with its matrix products in `matmul_dtype`."""

    def __init__(self, matmul_dtype: str = "float32", **options: Any) -> None:
        super().__init__(weight_decay=None, **options)  # `TrainStep` applies the decay
        self.matmul_dtype = matmul_dtype

    def zeropower_via_newtonschulz5(self, x: Array, steps: int) -> Array:
        update = super().zeropower_via_newtonschulz5(x.astype(self.matmul_dtype), steps)
        return update.astype(x.dtype)


class TrainStep(BaseTrainStep):
    """See `BaseTrainStep`. It invalidates the arrays that the variables held before."""

    def __call__(self, batch: tuple[np.ndarray, ...], learning_rate: float) -> tuple[Array, Array]:
        row_count, batch_size = len(batch[0]), self.recurrent_state.shape[0]
        padded_count = batch_size if row_count <= batch_size else round_up(row_count)
        # The windows of a stateful task all have one width already.
        width = 0 if self.is_stateful else round_up(max(ids.shape[1] for ids in batch))
        batch = tuple(pad_array(ids, padded_count, width) for ids in batch)
        weights, values = _get_values(self.weights), _get_values(self.forward_variables)
        gradients, (loss, values) = self.graph(weights, values, batch, row_count)
        _set_values(self.forward_variables, values)
        values = _get_values(self.update_variables)
        values, norm = self.update_graph(values, gradients, float(learning_rate))
        _set_values(self.update_variables, values)
        return loss, norm

    def compute_weight_norm(self) -> float:
        return float(_compute_norm(_get_values(self.weights)))

    def _build_graph(self) -> None:
        """The update is a graph of its own, so that it is compiled once for all batch shapes."""
        self.kernels = ScanKernels(self.devices.matmul_dtype)
        self.weights = self.model.trainable_weights
        self.forward_variables = [*self.model.non_trainable_variables, self.recurrent_state]
        self.update_variables = [*self.weights, *self.optimizer.variables]
        self.graph = jax.jit(jax.grad(self._compute_loss, has_aux=True))
        self.update_graph = jax.jit(self._update_weights, donate_argnums=0)

    def _compute_loss(self, weights: list, values: list, batch: tuple, row_count: Array) -> tuple:
        """Return the loss per row, and (the summed loss, the new `forward_variables`)."""
        mapping = [*zip(self.weights, weights), *zip(self.forward_variables, values)]
        with keras.StatelessScope(mapping), use_kernels(self.kernels):
            outputs, targets, mask, state = self.forward(batch, self.recurrent_state.value)
            is_row = jnp.arange(len(mask))[:, None] < row_count
            shards, dtype = self.model.get_softmax_shards(), self.devices.matmul_dtype
            loss = -compute_log_probs(shards, outputs, targets, mask & is_row, dtype).sum()
            if self.is_stateful:
                self.recurrent_state.assign(state * is_row)
            return loss / row_count, (loss, _get_values(self.forward_variables))

    def _update_weights(self, values: list, gradients: list, learning_rate: Array) -> tuple:
        norm = _compute_norm(gradients)
        factor = jnp.minimum(1.0, self.max_gradient_norm / norm)
        with keras.StatelessScope(list(zip(self.update_variables, values))):
            for weight, gradient in zip(self.weights, gradients):
                if self.weight_decay and is_matrix(weight):
                    weight.assign(weight * (1 - learning_rate * self.weight_decay))
                self.optimizer.update_step(gradient * factor, weight, learning_rate)
            self.optimizer.iterations.assign_add(1)
            return _get_values(self.update_variables), norm


def _get_values(variables: list[keras.Variable]) -> list[Array]:
    return [variable.value for variable in variables]


def _set_values(variables: list[keras.Variable], values: list[Array]) -> None:
    for variable, value in zip(variables, values):
        variable.assign(value)


@jax.jit
def _compute_norm(arrays: list[Array]) -> Array:
    return jnp.sqrt(sum(jnp.square(array).sum() for array in arrays))
