import keras
import numpy as np
import pytest

from seqstudy.backends.tensorflow.kernels import CpuKernels
from seqstudy.data.token_ids import END, PAD, RaggedTokenIds
from seqstudy.inference.ensemble import Ensemble
from seqstudy.models.attention import AttentionSeq2Seq
from seqstudy.models.layers import use_kernels
from support import build_random_model

SOURCE = np.array([[5, 6, 7, END, 0, 0], [END, 0, 0, 0, 0, 0], [3, 4, 5, 6, 7, END]], np.int32)
TARGET = np.array([[4, 8, END], [3, END, 0], [8, 8, END]], np.int32)


def compute_reference(model, source, target):
    """Return the logits, attention weights and sentence vector of one unpadded pair."""
    memory, states = model.source_embedding(source[None]).numpy(), []
    for forward_layer, backward_layer in zip(model.encoder, model.backward_encoder):
        forward, *forward_state = forward_layer(memory)
        backward, *backward_state = backward_layer(memory[:, ::-1])
        memory = np.concatenate([forward, backward[:, ::-1]], axis=2)
        states.append([keras.ops.hstack(parts) for parts in zip(forward_state, backward_state)])
    h = model.target_embedding(np.roll(target, 1)[None])
    for layer, state in zip(model.decoder, states):
        h = layer(h, initial_state=state)[0]
    h, memory = h.numpy()[0], memory[0] + model.source_embedding(source).numpy()
    weights = np.exp(h @ model.attention_query.kernel.numpy() @ memory.T / np.sqrt(8))
    weights /= weights.sum(axis=1, keepdims=True)
    outputs = np.tanh(np.hstack([h, weights @ memory]) @ model.attention_output.kernel.numpy())
    logits = outputs @ model.output_matrices[0].numpy().T + model.output_biases[0].numpy()
    return logits, weights, np.hstack(keras.tree.flatten(states))[0]


def test_padded_batch_matches_equations_on_each_pair():
    model = build_random_model(model_class=AttentionSeq2Seq, reverse=False)
    with use_kernels(CpuKernels()):
        logits = model((SOURCE, TARGET)).numpy()
        weights = model.compute_attention_weights(SOURCE, TARGET).numpy()
        vectors = model.compute_sentence_vectors(SOURCE).numpy()
    for row, (source, target) in enumerate(zip(SOURCE, TARGET)):
        source, target = source[source != PAD], target[target != PAD]
        actual = (
            logits[row, : len(target)],
            weights[row, : len(target), : len(source)],
            vectors[row],
        )
        for values, expected in zip(actual, compute_reference(model, source, target), strict=True):
            np.testing.assert_allclose(values, expected, atol=1e-4)
        assert not weights[row, :, len(source) :].any()


def test_reversed_model_gives_attention_weights_in_natural_order():
    backward, forward = (
        build_random_model(layers=1, model_class=AttentionSeq2Seq, reverse=reverse)
        for reverse in (True, False)
    )
    order = [2, 1, 0, 3, 4, 5]
    weights = backward.compute_attention_weights(SOURCE[:1], TARGET[:1]).numpy()
    expected = forward.compute_attention_weights(SOURCE[:1, order], TARGET[:1]).numpy()
    np.testing.assert_allclose(weights, expected[..., order], atol=1e-5)


def test_ensemble_concatenates_sentence_vectors_of_both_architectures():
    models = [
        build_random_model(layers=1, model_class=AttentionSeq2Seq),
        build_random_model(layers=1),
    ]
    vectors = Ensemble(models).embed(RaggedTokenIds.from_sequences([[5, 6, 7], [3] * 9]))
    expected = np.hstack([model.compute_sentence_vectors(SOURCE[:1]) for model in models])
    assert vectors.shape == (2, 2 * 2 * 8)
    assert vectors[0] == pytest.approx(expected[0], abs=1e-4)
