"""The CPU kernels against the reference kernels."""

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from seqstudy.backends.tensorflow.kernels import CpuKernels
from seqstudy.data.token_ids import RaggedTokenIds
from seqstudy.models.attention import AttentionSeq2Seq
from seqstudy.models.layers import Kernels, build_rnn_layer, use_kernels
from seqstudy.models.seq2seq import Seq2Seq
from support import build_random_model, compile_with_gradients

IDS_SPEC = tf.TensorSpec((None, None), tf.int32)


@pytest.mark.parametrize(
    ("cell", "one_hot"), [("lstm", False), ("gru", False), ("tanh", False), ("lstm", True)]
)
def test_packed_rnn_matches_keras_layer_in_values_and_gradients(cell, one_hot):
    layer, rng = build_rnn_layer(cell, 5, 3), np.random.default_rng(0)
    layer.set_weights([rng.normal(size=weight.shape) for weight in layer.weights])
    input_spec = IDS_SPEC if one_hot else tf.TensorSpec((None, None, 5))
    state_specs = [tf.TensorSpec((None, 3))] * len(layer.state_size)
    signature = [input_spec, tf.TensorSpec((None, None), tf.bool), *state_specs]

    def build_graph(kernels):
        def run(inputs, mask, *state):
            outputs, final_state = kernels.run_rnn(layer, inputs, list(state), mask)
            return tf.where(mask[..., None], outputs, 0.0), final_state

        return compile_with_gradients(run, signature, layer.weights)

    cpu_graph, reference_graph = build_graph(CpuKernels()), build_graph(Kernels())

    @given(st.lists(st.integers(0, 6), min_size=1, max_size=5))
    def check(lengths):
        mask, rng = np.arange(6) < np.array(lengths)[:, None], np.random.default_rng(lengths)
        inputs = rng.integers(6, size=mask.shape) if one_hot else rng.normal(size=(*mask.shape, 5))
        state = rng.normal(size=(len(state_specs), len(mask), 3)).astype("float32")
        batch = inputs.astype(input_spec.dtype.name), mask, *state
        for actual, expected in zip(cpu_graph(*batch), reference_graph(*batch), strict=True):
            np.testing.assert_allclose(actual, expected, atol=1e-4)

    check()


@pytest.mark.parametrize(("model_class", "layers"), [(Seq2Seq, 2), (AttentionSeq2Seq, 1)])
def test_projecting_distinct_tokens_once_changes_no_value_or_gradient(model_class, layers):
    model = build_random_model(seed=3, layers=layers, model_class=model_class)

    def build_graph(kernels):
        def run(source, target):
            with use_kernels(kernels):
                state = model.encode(source, training=True)
                return model.decode(target, state, training=True)[target > 0]

        weights = [weight for weight in model.trainable_weights if "output" not in weight.name]
        return compile_with_gradients(run, [IDS_SPEC, IDS_SPEC], weights)

    cpu_graph, reference_graph = build_graph(CpuKernels()), build_graph(Kernels())
    sentence = st.lists(st.integers(3, 5), max_size=6)

    @given(st.lists(st.tuples(sentence, sentence), min_size=1, max_size=5))
    def check(pairs):
        rows = np.arange(len(pairs))
        batch = [RaggedTokenIds.from_sequences(side).pad_batch(rows) for side in zip(*pairs)]
        for actual, expected in zip(cpu_graph(*batch), reference_graph(*batch), strict=True):
            np.testing.assert_allclose(actual, expected, atol=1e-3)

    check()


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(1, 9)), min_size=1, max_size=6))
def test_grouped_rows_match_reference_in_any_order(runs):
    group_indices, rng = np.repeat(*np.array(runs, "int32").T), np.random.default_rng(0)
    rows = rng.normal(size=(len(group_indices), 3)).astype("float32")
    matrices = rng.normal(size=(4, 3, 2)).astype("float32")
    actual = CpuKernels().apply_by_group(tf.matmul, rows, tf.constant(group_indices), [matrices])
    expected = np.einsum("ru,ruv->rv", rows, matrices[group_indices])
    np.testing.assert_allclose(actual, expected, atol=1e-5)
