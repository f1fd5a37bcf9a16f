import keras
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from seqstudy.backends.tensorflow import softmax
from seqstudy.models.placement import SoftmaxShard
from support import compile_with_gradients


@pytest.mark.parametrize("shard_sizes", [[7], [3, 3, 1]])
def test_blocked_sharded_softmax_matches_dense_softmax(shard_sizes, monkeypatch):
    monkeypatch.setattr(softmax, "BLOCK_LOGITS", 1)
    monkeypatch.setattr(softmax, "MIN_BLOCK_TOKENS", 4)
    rng = np.random.default_rng(0)
    matrices, biases = (
        [keras.Variable(rng.normal(size=(size, *shape)), dtype="float32") for size in shard_sizes]
        for shape in [(3,), ()]
    )
    shards = [SoftmaxShard(None, matrix, bias) for matrix, bias in zip(matrices, biases)]

    def run_sharded(outputs, targets, weights):
        log_probs = softmax.compute_log_probs(shards, outputs, targets, targets > 0)
        weights = tf.cast(weights, tf.float32)
        loss = softmax.compute_loss(shards, outputs, targets, targets > 0, weights)
        return tf.stop_gradient(log_probs), loss

    def run_dense(outputs, targets, weights):
        matrix, bias = (tf.concat([x.value for x in group], 0) for group in (matrices, biases))
        logits = outputs @ tf.transpose(matrix) + bias
        losses = tf.nn.sparse_softmax_cross_entropy_with_logits(targets, logits)
        loss = tf.reduce_sum((losses * tf.cast(weights, tf.float32)[:, None])[targets > 0])
        return tf.stop_gradient(-losses[targets > 0]), loss

    integer_specs = [tf.TensorSpec(shape, tf.int32) for shape in [(None, 5), (None,)]]
    signature = [tf.TensorSpec((None, 5, 3)), *integer_specs]
    graphs = [
        compile_with_gradients(function, signature, matrices + biases)
        for function in (run_sharded, run_dense)
    ]

    @settings(max_examples=20)
    @given(st.integers(1, 9))
    def check(row_count):
        rng = np.random.default_rng(row_count)
        outputs = rng.normal(size=(row_count, 5, 3)).astype("float32")
        arguments = outputs, rng.integers(7, size=(row_count, 5)), rng.integers(2, size=row_count)
        for actual, expected in zip(*(graph(*arguments) for graph in graphs), strict=True):
            np.testing.assert_allclose(actual, expected, atol=1e-3)

    check()
