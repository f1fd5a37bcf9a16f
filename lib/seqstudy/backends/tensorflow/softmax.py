"""The sharded softmax and its loss, computed for one block of tokens at a time.

No device ever holds all of a batch's logits, and shards exchange only maxima and sums.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import tensorflow as tf

from seqstudy.backends.tensorflow.matmul import add_bias, matmul, prepare_matmul
from seqstudy.models.placement import Device, SoftmaxShard, use_device

BLOCK_LOGITS = 2_000_000  # few enough to stay in a CPU's cache
MIN_BLOCK_TOKENS = 256  # enough to repay a pass over the output matrix


class _PreparedShard(NamedTuple):
    device: Device
    matrix: tf.Tensor  # [shard size, units]
    project: Callable[[tf.Tensor], tf.Tensor]  # from outputs to logits, without the bias
    bias: tf.Tensor
    first_id: int


class _ShardScores(NamedTuple):
    """One shard's intermediate results for a block of tokens."""

    exp_logits: tf.Tensor  # [tokens, shard size]: exp(logit - max_logit)
    max_logit: tf.Tensor  # [tokens]
    target_indices: tf.Tensor  # [tokens, 2] into `exp_logits`; arbitrary without `has_target`
    has_target: tf.Tensor  # [tokens]: 1 where the target is in this shard, and else 0


def compute_log_probs(
    shards: Sequence[SoftmaxShard], outputs: tf.Tensor, targets: tf.Tensor, mask: tf.Tensor
) -> tf.Tensor:
    """Return the log-probability of each target that `mask` selects, in row order: [tokens].

    Args:
        shards: The output projection.
        outputs: [batch, time, units], the inputs of the softmax.
        targets: [batch, time], indices into the concatenated shards.
        mask: [batch, time].
    """
    outputs, targets = tf.boolean_mask(outputs, mask), tf.boolean_mask(targets, mask)
    prepared_shards = _prepare_shards(shards, outputs.dtype.name)
    block_size, block_count = _choose_blocks(prepared_shards, targets)

    def score_block(index: tf.Tensor, log_probs: tf.TensorArray) -> tuple:
        rows = slice(index * block_size, (index + 1) * block_size)
        block_log_probs, _, _ = _normalize(prepared_shards, outputs[rows], targets[rows])
        return index + 1, log_probs.write(index, block_log_probs)

    log_probs = tf.TensorArray(tf.float32, block_count, infer_shape=False, element_shape=(None,))
    _, log_probs = tf.while_loop(
        lambda index, _: index < block_count, score_block, (0, log_probs), parallel_iterations=1
    )
    return log_probs.concat()


def compute_loss(
    shards: Sequence[SoftmaxShard],
    outputs: tf.Tensor,
    targets: tf.Tensor,
    mask: tf.Tensor,
    row_weights: tf.Tensor,
    dtype: str = "float32",
) -> tf.Tensor:
    """Return the sum of `-compute_log_probs`, weighted by `row_weights` [batch].

    Each block's gradient is computed while its logits are in the cache, with products in `dtype`.
    """
    prepared_shards = _prepare_shards(shards, dtype)
    inputs = tf.boolean_mask(tf.stop_gradient(outputs), mask)
    targets, weights = tf.boolean_mask(targets, mask), tf.gather(row_weights, tf.where(mask)[:, 0])
    block_size, block_count = _choose_blocks(prepared_shards, targets)

    def run_block(index: tf.Tensor, loss: tf.Tensor, d_inputs: Any, d_shards: list) -> tuple:
        rows = slice(index * block_size, (index + 1) * block_size)
        log_probs, normalizer, all_scores = _normalize(prepared_shards, inputs[rows], targets[rows])
        d_block, new_d_shards = [], []
        for shard, scores, (d_matrix, d_bias) in zip(prepared_shards, all_scores, d_shards):
            with use_device(shard.device):
                d_logits = _compute_logit_gradient(scores, normalizer, weights[rows])
                d_bias += tf.raw_ops.BiasAddGrad(out_backprop=d_logits)
                d_logits = tf.cast(d_logits, dtype)
                d_block.append(matmul(d_logits, shard.matrix, dtype=dtype))
                d_matrix += matmul(d_logits, inputs[rows], transpose_left=True, dtype=dtype)
                new_d_shards.append([d_matrix, d_bias])
        loss -= tf.reduce_sum(log_probs * weights[rows])
        return index + 1, loss, d_inputs.write(index + 1, tf.add_n(d_block)), new_d_shards

    d_shards = []
    for shard in prepared_shards:
        with use_device(shard.device):
            d_shards.append([tf.zeros_like(x, tf.float32) for x in (shard.matrix, shard.bias)])
    units = outputs.shape[2]
    d_inputs = tf.TensorArray(
        tf.float32, block_count + 1, infer_shape=False, element_shape=(None, units)
    )
    start = 0, 0.0, d_inputs.write(0, tf.zeros((1, units))), d_shards  # row 0 is for padding
    _, loss, d_inputs, d_shards = tf.while_loop(
        lambda index, *_: index < block_count, run_block, start, parallel_iterations=1
    )
    is_token = tf.cast(mask, tf.int32)
    indices = is_token * tf.reshape(tf.cumsum(tf.reshape(is_token, [-1])), tf.shape(is_token))
    d_outputs = tf.gather(d_inputs.concat(), indices)
    terms = [tf.stop_gradient(loss), _attach_gradient(outputs, d_outputs)]
    for (device, *variables), gradients in zip(shards, d_shards):
        with use_device(device):
            tensors = [tf.convert_to_tensor(variable.value) for variable in variables]
            terms += map(_attach_gradient, tensors, gradients)
    return tf.add_n(terms)


def _attach_gradient(tensor: tf.Tensor, gradient: tf.Tensor) -> tf.Tensor:
    """Return a scalar zero whose gradient with respect to `tensor` is `gradient`."""

    @tf.custom_gradient
    def run(tensor: tf.Tensor) -> tuple[tf.Tensor, Any]:
        return tf.zeros(()), lambda factor: tf.cast(gradient * factor, tensor.dtype)

    return run(tensor)


def _prepare_shards(shards: Sequence[SoftmaxShard], dtype: str) -> list[_PreparedShard]:
    prepared_shards, first_id = [], 0
    for device, *variables in shards:
        with use_device(device):
            matrix, bias = (tf.stop_gradient(variable.value) for variable in variables)
            matrix = tf.cast(matrix, dtype)
            project = prepare_matmul(matrix, dtype, transpose=True)
        prepared_shards.append(_PreparedShard(device, matrix, project, bias, first_id))
        first_id += bias.shape[0]
    return prepared_shards


def _choose_blocks(shards: list[_PreparedShard], targets: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Return the size and the number of equal blocks of tokens."""
    max_size = max(MIN_BLOCK_TOKENS, BLOCK_LOGITS // shards[0].bias.shape[0])
    block_count = -(-tf.size(targets) // max_size)
    return -(-tf.size(targets) // block_count), block_count


def _normalize(
    shards: list[_PreparedShard], outputs: tf.Tensor, targets: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor, list[_ShardScores]]:
    """Return the targets' log-probabilities, the log-normalizer, and each shard's scores."""
    scores, log_sums, target_logits = [], [], []
    for shard in shards:
        with use_device(shard.device):
            logits = add_bias(shard.project(outputs), shard.bias)
            columns = tf.clip_by_value(targets - shard.first_id, 0, shard.bias.shape[0] - 1)
            target_indices = tf.stack([tf.range(tf.size(columns)), columns], axis=1)
            has_target = tf.cast(columns == targets - shard.first_id, tf.float32)
            target_logits.append(tf.gather_nd(logits, target_indices) * has_target)
            max_logit = tf.reduce_max(logits, axis=1)
            exp_logits = tf.exp(logits - max_logit[:, None])
            log_sums.append(max_logit + tf.math.log(tf.reduce_sum(exp_logits, axis=1)))
            scores.append(_ShardScores(exp_logits, max_logit, target_indices, has_target))
    normalizer = tf.reduce_logsumexp(log_sums, axis=0)
    return tf.add_n(target_logits) - normalizer, normalizer, scores


def _compute_logit_gradient(
    scores: _ShardScores, normalizer: tf.Tensor, weights: tf.Tensor
) -> tf.Tensor:
    """Return each class's probability, minus one for the target, times the token's weight."""
    probabilities = scores.exp_logits * (weights * tf.exp(scores.max_logit - normalizer))[:, None]
    target_weights = weights * scores.has_target
    return tf.tensor_scatter_nd_sub(probabilities, scores.target_indices, target_weights)
