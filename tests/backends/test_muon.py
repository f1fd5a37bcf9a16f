import keras
import numpy as np
import pytest
import tensorflow as tf

import few_steps
from seqstudy.backends.tensorflow.muon import Muon


@pytest.mark.parametrize("rank", [3, 96])
def test_muon_update_matches_keras(rank):
    rng = np.random.default_rng(0)
    gradient = tf.constant(rng.normal(size=(96, rank)) @ rng.normal(size=(rank, 384)), tf.float32)
    update = Muon().zeropower_via_newtonschulz5(gradient, 5)
    expected = keras.optimizers.Muon().zeropower_via_newtonschulz5(gradient, 5)
    assert tf.norm(update - expected) < 0.01 * tf.norm(expected)


@pytest.mark.parametrize("exponent", [0, 1, 2, 4, 50])
def test_muon_update_in_bfloat16_is_bounded_for_any_singular_value_decay(exponent):
    left, _, right = np.linalg.svd(np.random.default_rng(0).normal(size=(96, 384)), False)
    gradient = tf.constant(left * np.arange(1.0, 97) ** -exponent @ right, tf.float32)
    update = Muon("bfloat16").zeropower_via_newtonschulz5(gradient, 5).numpy()
    # Each significant singular value ends between 0.68 and 1.21, apart from rounding errors.
    assert np.linalg.norm(update, 2) < 1.3
    assert np.sum(update * gradient) > 0.65 * np.linalg.norm(gradient, "nuc")


def round_to_tf32(tensor):
    """Keep 10 mantissa bits, as an A100 does with the inputs of a float32 matmul."""
    bits = np.asarray(tensor, np.float32).view(np.uint32)
    return ((bits + 0x1000) & 0xFFFFE000).view(np.float32)


@pytest.mark.parametrize("matmul_dtype", ["float32", "float16"])
def test_muon_update_under_tf32_matches_float32(monkeypatch, tmp_path, matmul_dtype):
    task = few_steps.build_task(tmp_path, "reversed-1", {"model.units": 128})
    step = task.build_train_step()
    step(few_steps.build_batches(task)[0], 0.01)
    gradients = [moment.value for moment in step.optimizer.momentums if moment.shape == (128, 512)]
    expected = [keras.optimizers.Muon().zeropower_via_newtonschulz5(x, 5) for x in gradients]
    matmul = tf.matmul

    def multiply_in_tf32(left, right, *arguments, **options):
        return matmul(round_to_tf32(left), round_to_tf32(right), *arguments, **options)

    monkeypatch.setattr(tf, "matmul", multiply_in_tf32)
    monkeypatch.setattr(tf.config, "get_visible_devices", lambda _: ["GPU:0"])
    updates = [Muon(matmul_dtype).zeropower_via_newtonschulz5(x, 5) for x in gradients]
    errors = [float(tf.norm(a - b) / tf.norm(b)) for a, b in zip(updates, expected)]
    assert len(errors) == 4
    assert 1e-4 < max(errors) < 0.01, errors
