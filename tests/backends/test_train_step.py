import numpy as np
import pytest
import tensorflow as tf

import few_steps
from seqstudy import Study
from seqstudy.backends.tensorflow.strategies import Devices
from seqstudy.models.layers import Kernels
from seqstudy.training.translation_task import TranslationTask
from support import TINY


@pytest.fixture
def paper_step(tmp_path):
    return few_steps.build_task(tmp_path, "reversed-1", few_steps.PAPER).build_train_step()


def flatten_tensors(tensors):
    return np.concatenate([tensor.numpy().ravel() for tensor in tensors])


@pytest.mark.parametrize("model_name", ["reversed-1", "attention-1", "char-lstm"])
def test_bfloat16_gradient_differs_from_float32_by_rounding_only(model_name, tmp_path):
    gradients = []
    for is_mixed in (False, True):
        task = few_steps.build_task(tmp_path, model_name, {"devices.mixed_precision": is_mixed})
        step = task.build_train_step()
        step(few_steps.build_batches(task)[0], 0.01)
        gradients.append(flatten_tensors(step.optimizer.momentums))  # which hold this one only
    full, half = gradients
    assert 1e-4 < np.linalg.norm(half - full) / np.linalg.norm(full) < 0.02


@pytest.mark.parametrize("model_name", ["reversed-1", "attention-1"])
def test_float16_step_matches_float32_and_is_skipped_on_overflow(model_name, tmp_path):
    paper_step = few_steps.build_task(tmp_path, model_name, few_steps.PAPER).build_train_step()
    job = Study("demo", tmp_path, TINY | few_steps.PAPER).build_job(model_name)
    task = TranslationTask(job.spec, job.corpus, Devices("float16"))
    mixed_step = task.build_train_step()
    mixed_step.kernels = Kernels()
    assert task.model.encoder[0].compute_dtype == "float16"
    batch = few_steps.build_batches(task)[0]
    for step in (mixed_step, paper_step):
        step(batch, 0.7)
    weights = flatten_tensors(mixed_step.weights)
    assert weights == pytest.approx(flatten_tensors(paper_step.weights), abs=5e-3)
    mixed_step.loss_scale.assign(2.0**40)
    assert np.isfinite(mixed_step(batch, 0.7)).all()
    assert np.array_equal(flatten_tensors(mixed_step.weights), weights)
    assert float(mixed_step.loss_scale) == 2.0**39


def test_step_is_sgd_on_per_sentence_loss_clipped_by_dense_norm(paper_step):
    """Large weights and a token that repeats give the embeddings a large part of the norm."""
    for weight in paper_step.weights:
        weight.assign(weight * 10)
    ids = np.array([[5] * 100 + [2], [6, 2] + [0] * 99], np.int32)
    with tf.GradientTape() as tape:
        losses = tf.nn.sparse_softmax_cross_entropy_with_logits(ids, paper_step.model((ids, ids)))
        loss = tf.reduce_sum(losses * (ids > 0)) / 2
    gradient = flatten_tensors(map(tf.convert_to_tensor, tape.gradient(loss, paper_step.weights)))
    initial_weights = flatten_tensors(paper_step.weights)
    loss_sum, norm = paper_step((ids, ids), 0.7)
    assert (loss_sum / 2, norm) == pytest.approx((float(loss), np.linalg.norm(gradient)), rel=1e-4)
    update = flatten_tensors(paper_step.weights) - initial_weights
    assert update == pytest.approx(-0.7 * 5 * gradient / norm, abs=1e-4)


def test_step_is_traced_once_for_all_batch_shapes(paper_step):
    for length in range(60):
        ids = np.array([[5] * length + [2]] * (1 + length % 3), np.int32)
        paper_step((ids, ids), 0.1)
    assert paper_step.graph.experimental_get_tracing_count() == 1
