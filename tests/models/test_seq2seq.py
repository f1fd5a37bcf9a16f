import os
import subprocess
import sys

import keras
import numpy as np
import pytest
from keras.src.backend.tensorflow import rnn

from seqstudy.backends.tensorflow.kernels import CpuKernels
from seqstudy.data.token_ids import END, ParallelDataset, RaggedTokenIds
from seqstudy.inference.ensemble import Ensemble
from seqstudy.models.attention import AttentionSeq2Seq
from seqstudy.models.layers import Kernels, use_kernels
from seqstudy.models.seq2seq import Seq2Seq, reverse_tokens
from support import build_random_model

SOURCE = np.array([[5, 6, 7, END, 0, 0], [END, 0, 0, 0, 0, 0], [3, 4, 5, 6, 7, END]], np.int32)


def test_reverse_tokens_keeps_end_token_and_padding_last():
    assert np.array(reverse_tokens(SOURCE)).tolist() == [
        [7, 6, 5, END, 0, 0],
        [END, 0, 0, 0, 0, 0],
        [7, 6, 5, 4, 3, END],
    ]


def test_saved_source_order_applies_to_vectors_scores_and_search(tmp_path):
    def save_and_load(reverse):
        build_random_model(reverse=reverse).save(tmp_path / "model.keras")
        return Ensemble([keras.saving.load_model(tmp_path / "model.keras")])

    def compute_results(ensemble, token_ids):
        source = RaggedTokenIds.from_sequences([token_ids])
        score = ensemble.score(ParallelDataset(source, RaggedTokenIds.from_sequences([[4, 8]])))
        return [*ensemble.embed(source)[0], *score, ensemble.search(source, 2)[0][0].log_prob]

    backward, forward = save_and_load(True), save_and_load(False)
    results = compute_results(backward, [5, 6, 7])
    assert results == pytest.approx(compute_results(forward, [7, 6, 5]), abs=1e-5)
    assert results != pytest.approx(compute_results(forward, [5, 6, 7]), abs=1e-2)


@pytest.mark.parametrize("cell", ["lstm", "tanh"])
def test_padding_changes_no_vector_or_score(cell):
    ensemble = Ensemble([build_random_model(cell=cell)])
    unpadded = RaggedTokenIds.from_sequences([[5, 6, 7]])
    padded = RaggedTokenIds.from_sequences([[5, 6, 7], [3, 4] * 20])
    assert ensemble.embed(unpadded).shape == (1, 2 * 8 * (2 if cell == "lstm" else 1))
    assert ensemble.embed(padded)[0] == pytest.approx(ensemble.embed(unpadded)[0], abs=1e-4)
    first, second = (ensemble.score(ParallelDataset(rows, rows))[0] for rows in (unpadded, padded))
    assert first == pytest.approx(second, abs=1e-4)


@pytest.mark.parametrize("model_class", [Seq2Seq, AttentionSeq2Seq])
def test_teacher_forcing_score_matches_call(model_class):
    model = build_random_model(model_class=model_class)
    sequences = RaggedTokenIds.from_sequences([[5, 6, 7], [3]])
    ids = sequences.pad_batch(np.arange(2))
    log_probs = np.array(keras.ops.log_softmax(model((ids, ids))))
    expected = (np.take_along_axis(log_probs, ids[..., None], 2)[..., 0] * (ids > 0)).sum(axis=1)
    scores = Ensemble([model]).score(ParallelDataset(sequences, sequences))
    assert scores == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("kernels_class", [Kernels, CpuKernels])
@pytest.mark.parametrize(
    ("model_class", "cell"),
    [(Seq2Seq, "lstm"), (Seq2Seq, "tanh"), (AttentionSeq2Seq, "lstm"), (AttentionSeq2Seq, "gru")],
)
def test_decode_step_matches_call(model_class, cell, kernels_class):
    model = build_random_model(model_class=model_class, cell=cell, embedding_scale=1.5)
    # Parent rows and token ids. Rows repeat, change order and drop out, and tokens repeat.
    steps = [
        ([2, 0, 1, 2], [END] * 4),
        ([3, 1, 1, 2, 1], [4, 4, 7, 3, 4]),
        ([4, 2, 0, 0, 3, 2], [8, 5, 5, 1, 8, 5]),
        ([5, 2], [6, 6]),
    ]
    source_rows, inputs = np.arange(len(SOURCE)), np.empty((len(SOURCE), 0), np.int32)
    with use_kernels(kernels_class()):
        state = model.encode(keras.ops.convert_to_tensor(SOURCE))
    for parent_rows, token_ids in (np.array(step, np.int32) for step in steps):
        with use_kernels(kernels_class()):
            logits, state = model.decode_step(token_ids, state, parent_rows)
        source_rows = source_rows[parent_rows]
        inputs = np.column_stack([inputs[parent_rows], token_ids])
        target = np.roll(inputs, -1, axis=1)  # which moves the initial end token to the end
        expected = model((SOURCE[source_rows], target))[:, -1]
        np.testing.assert_allclose(logits, expected, atol=1e-4)


@pytest.mark.parametrize(("model_class", "layer_count"), [(Seq2Seq, 4), (AttentionSeq2Seq, 6)])
def test_lstm_layers_satisfy_cudnn_constraints(model_class, layer_count, monkeypatch):
    """The CPU path checks nothing, so this runs the checks that Keras makes on a GPU."""
    results = []

    def check_arguments(inputs, h, c, mask, activation, recurrent_activation, unroll, bias, **_):
        if mask is not None:
            rnn._assert_valid_mask(mask)
        use_bias = bias is not None
        results.append(
            rnn._do_lstm_arguments_support_cudnn(activation, recurrent_activation, unroll, use_bias)
        )
        raise NotImplementedError

    monkeypatch.setattr(rnn, "lstm", check_arguments)
    build_random_model(model_class=model_class, dropout=0.3)((SOURCE, SOURCE), training=True)
    assert results == [True] * layer_count


def test_gru_layers_satisfy_cudnn_constraints():
    cell = build_random_model(layers=1, cell="gru").encoder[0].cell
    assert not cell.recurrent_dropout
    assert rnn._do_gru_arguments_support_cudnn(
        cell.activation, cell.recurrent_activation, False, cell.use_bias, cell.reset_after
    )


SCORE_AND_FIT = """
import sys
sys.modules["tensorflow"] = None  # as if it were not installed
import keras, numpy as np
import seqstudy.models.seq2seq

model, (source, target) = keras.saving.load_model(sys.argv[1]), np.load(sys.argv[2]).values()
log_probs = np.array(keras.ops.log_softmax(model((source, target))))
before = np.take_along_axis(log_probs, target[..., None], 2)
model.compile("sgd", keras.losses.SparseCategoricalCrossentropy(from_logits=True, ignore_class=0))
losses = model.fit((source, target), target, epochs=2, shuffle=False, verbose=0).history["loss"]
print(keras.backend.backend(), losses[1] < losses[0], *(before[..., 0] * (target > 0)).sum(axis=1))
"""
IMPORT_ALL_MODELS = """
import importlib, pkgutil, sys
import seqstudy.models

for module in pkgutil.walk_packages(seqstudy.models.__path__, "seqstudy.models."):
    importlib.import_module(module.name)
print(*sys.modules)
"""


def run_on_jax(script, *arguments):
    command, environment = [sys.executable, "-c", script, *arguments], {"KERAS_BACKEND": "jax"}
    return subprocess.check_output(command, env=os.environ | environment, text=True).split()


def test_model_loads_scores_and_fits_on_jax_without_tensorflow(study, translator, tmp_path):
    pairs, rows = study.corpus.load_split("valid"), np.arange(6)
    np.savez(tmp_path / "ids", *pairs.pad_batch(rows))
    arguments = study.train_model("reversed-1").model_path, tmp_path / "ids.npz"
    backend, has_loss_decreased, *log_probs = run_on_jax(SCORE_AND_FIT, *arguments)
    assert (backend, has_loss_decreased) == ("jax", "True")
    expected = translator.ensemble.score(pairs)[rows]
    assert list(map(float, log_probs)) == pytest.approx(expected, abs=1e-3)


def test_importing_every_model_module_on_jax_loads_no_tensorflow():
    modules = set(run_on_jax(IMPORT_ALL_MODELS))
    assert {"jax", "seqstudy.models.character_rnn", "seqstudy.models.ngram.model"} <= modules
    assert not {"tensorflow", "seqstudy.backends"} & modules
