"""One training step, the same on one device, under MirroredStrategy and under manual placement."""

import contextlib
from collections.abc import Iterator
from typing import TypeAlias

import keras
import numpy as np
import tensorflow as tf

from seqstudy.backends.tensorflow import softmax
from seqstudy.backends.tensorflow.kernels import select_kernels
from seqstudy.backends.tensorflow.scoring import IDS_SPEC
from seqstudy.backends.tensorflow.strategies import Devices
from seqstudy.backends.train_step import BaseTrainStep
from seqstudy.models.layers import is_matrix, use_kernels

Gradient: TypeAlias = tf.Tensor | tf.IndexedSlices

SUM = tf.distribute.ReduceOp.SUM
REPLICA_SEED_STRIDE = 1_000_003  # far larger than the difference between ensemble seeds
LOSS_SCALE_GROWTH = 2 ** (1 / 1000)


class TrainStep(BaseTrainStep):
    """See `BaseTrainStep`. It sums the gradient over replicas, and then clips it once."""

    devices: Devices

    def __call__(self, batch: tuple[np.ndarray, ...], learning_rate: float) -> tuple[float, float]:
        loss, norm = self.graph(batch, learning_rate)
        return float(loss), float(norm)

    def trace(self) -> None:
        self.graph.get_concrete_function()

    def compute_weight_norm(self) -> float:
        return float(tf.linalg.global_norm(self.weights))

    def _build_graph(self) -> None:
        self.strategy = self.devices.strategy
        self.kernels = select_kernels(self.devices.matmul_dtype)
        self.weights = [weight.value for weight in self.model.trainable_weights]
        signature = [(IDS_SPEC, IDS_SPEC), tf.TensorSpec(())]
        self.graph = tf.function(self._run_step, signature, autograph=False)

    def _run_step(self, batch: tuple, learning_rate: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        # Small gradients would underflow in float16, so there the loss is scaled up.
        is_scaled = self.devices.dtype_policy != "float32"
        scale = tf.identity(self.loss_scale) if is_scaled else 1.0
        loss, state, gradients = self.strategy.run(
            self._run_replica, args=(batch, tf.identity(self.recurrent_state), scale)
        )
        if self.is_stateful:
            self.recurrent_state.value.assign(self.strategy.reduce(SUM, state, axis=None))
        gradients = self.strategy.extended.batch_reduce_to(SUM, list(zip(gradients, self.weights)))
        squared_norms = list(map(self._compute_squared_norm, gradients, self.weights))
        norm = tf.sqrt(tf.add_n(squared_norms)) / scale
        factor = tf.minimum(1.0, self.max_gradient_norm / norm) / scale

        def update_weights() -> tf.Tensor:
            for weight, gradient in zip(self.model.trainable_weights, gradients):
                self._update_weight(weight, gradient, factor, learning_rate)
            self.optimizer.iterations.assign_add(1)
            return norm

        if is_scaled:  # an overflow skips the batch, and halves the scale
            is_usable = tf.math.is_finite(norm) | (scale < 1)
            self.loss_scale.value.assign(scale * tf.where(is_usable, LOSS_SCALE_GROWTH, 0.5))
        result = tf.cond(is_usable, update_weights, lambda: 0.0) if is_scaled else update_weights()
        return self.strategy.reduce(SUM, loss, axis=None), result

    def _run_replica(
        self, batch: tuple, state: tf.Tensor, scale: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor, list[Gradient]]:
        """Return the loss, next state and gradients of this replica's rows of the global batch."""
        replica_id = tf.distribute.get_replica_context().replica_id_in_sync_group
        replica_count, row_count = self.strategy.num_replicas_in_sync, tf.shape(batch[0])[0]
        # cuDNN refuses an empty batch, so a replica without a row takes the last one at weight 0.
        rows = tf.range(replica_id, tf.maximum(row_count, replica_count), replica_count)
        rows, row_weights = tf.minimum(rows, row_count - 1), tf.cast(rows < row_count, tf.float32)
        local_batch = tuple(tf.gather(ids, rows) for ids in batch)
        local_state = tf.gather(state, rows) if self.is_stateful else state
        with use_kernels(self.kernels), self._offset_seeds(replica_id):
            outputs, targets, mask, local_state = self.forward(local_batch, local_state)
        shards, dtype = self.model.get_softmax_shards(), self.devices.matmul_dtype
        loss = softmax.compute_loss(shards, outputs, targets, mask, row_weights, dtype)
        if self.is_stateful:
            state = tf.scatter_nd(rows[:, None], local_state * row_weights[:, None], state.shape)
        # Unlike a tape, this keeps each part of the backward pass on its forward part's device.
        gradients = tf.gradients(loss * scale / tf.cast(row_count, tf.float32), self.weights)
        return loss, state, gradients

    @contextlib.contextmanager
    def _offset_seeds(self, replica_id: tf.Tensor) -> Iterator[None]:
        """Give each replica its own dropout masks. Checkpoints hold the seeds without offsets."""
        seeds = [seed for seed in self.model.variables if seed.name == "seed_generator_state"]
        with tf.name_scope("seed_offset"):
            offset = tf.cast(replica_id, tf.int64) * [REPLICA_SEED_STRIDE, 0]
        for seed in seeds:
            seed.value.assign_add(offset)
        yield
        for seed in seeds:
            seed.value.assign_sub(offset)

    def _compute_squared_norm(self, gradient: Gradient, weight: tf.Variable) -> tf.Tensor:
        with tf.device(weight.device):
            merged = _merge_rows(self.strategy.experimental_local_results(gradient)[0])
            return 2 * tf.nn.l2_loss(getattr(merged, "values", merged))

    def _update_weight(
        self,
        weight: keras.Variable,
        gradient: Gradient,
        factor: tf.Tensor,
        learning_rate: tf.Tensor,
    ) -> None:
        is_plain_sgd = type(self.optimizer) is keras.optimizers.SGD and not self.optimizer.momentum

        def update_copy(copy: tf.Variable, gradient: Gradient) -> None:
            with tf.device(copy.device):
                gradient = tf.math.scalar_mul(factor, _merge_rows(gradient))
                if not is_plain_sgd:  # an optimizer's moments change in every row
                    gradient = tf.convert_to_tensor(gradient)
                if self.weight_decay and is_matrix(weight):
                    copy.assign(copy * (1 - learning_rate * self.weight_decay))
                self.optimizer.update_step(gradient, copy, learning_rate)

        self.strategy.extended.update(weight.value, update_copy, args=(gradient,), group=False)


def _merge_rows(gradient: Gradient) -> Gradient:
    """Sum the embedding rows of a repeated token, without which the norm would be too small."""
    if not isinstance(gradient, tf.IndexedSlices):
        return gradient
    rows, indices = tf.unique(gradient.indices)
    merged = tf.math.unsorted_segment_sum(gradient.values, indices, tf.size(rows))
    return tf.IndexedSlices(merged, rows, gradient.dense_shape)
