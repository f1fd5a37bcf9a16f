import keras
import numpy as np
import pytest

import seqstudy
from notebook_support import execute_notebooks, read_result
from seqstudy import Study
from seqstudy.models.sizes import count_character_parameters
from seqstudy.study.record_kinds import CharacterRecords
from support import TINY, interrupt_training

SINGLE_PROCESS = TINY | {"devices.processes": 1, "characters.lstm_layers": 2}


@pytest.fixture(scope="module")
def characters(tmp_path_factory):
    return Study("demo", tmp_path_factory.mktemp("characters"), SINGLE_PROCESS).characters


def decode_split(corpus, split):
    return list(map(corpus.alphabet.decode, corpus.load_split(split)))


@pytest.mark.parametrize("name", ["char-lstm", "char-paper-6"])
def test_windowed_scoring_and_incremental_prediction_match_call(characters, name):
    model, lines = (
        seqstudy.load_rnn(characters.train_model(name).path),
        ["The cat. " * 15, "El", ""],
    )
    ids = np.array([[0, *model.alphabet.encode(lines)[0]]], np.int32)
    log_probs = np.array(keras.ops.log_softmax(model.network(ids)))[0]
    expected = log_probs[np.arange(len(lines[0])), ids[0, 1:] - 1]
    scores = model.score_items(model.alphabet.encode(lines))
    assert scores == pytest.approx([*expected, *model.log_probs("El")], abs=1e-4)
    state, _ = model.predict_next(None, ids[0, 1:-1].tolist())
    _, probabilities = model.predict_next(state, ids[0, -1:].tolist())
    assert probabilities == pytest.approx(np.exp(log_probs[-1]), abs=1e-5)
    assert len(model.sample("El ", 20)) == 20


def test_interrupted_rnn_resumes_with_its_recurrent_state(characters, tmp_path):
    resumed = Study("demo", tmp_path, SINGLE_PROCESS | {"checkpoint_minutes": 0}).characters
    with interrupt_training(3):
        resumed.train_model("char-lstm")
    weights = (study.rnn("char-lstm").network.get_weights() for study in (resumed, characters))
    assert all(map(np.array_equal, *weights))


def test_deep_lstm_is_labelled_sized_and_probed_at_its_top_layer(characters):
    row = CharacterRecords(characters).load("losses", model="char-lstm").iloc[0]
    model = characters.rnn("char-lstm")
    assert (row.system, repr(model)) == ("lstm 2 x 5", "RNNModel of 2 x 5 lstm units")
    assert row["size"] == count_character_parameters("lstm", len(model.alphabet), 5, 2)
    items = model.alphabet.encode(["The cat."])
    inputs = np.eye(len(model.alphabet) + 1, dtype="float32")[None, [0, *items[0]], 1:]
    expected = model.network.upper_layers[0](model.network.hidden(inputs)[0])[0].numpy()
    hidden_states = model.compute_hidden_states(items, [1, 8])
    np.testing.assert_allclose(hidden_states, expected[:, [1, 8]], atol=1e-5)


def test_table_3_scores_ngrams_on_all_characters_and_rnns_on_31_to_50(characters):
    execute_notebooks("08a", "demo", characters.directory, SINGLE_PROCESS)
    table = read_result(characters.directory, "char_table_3").set_index(["model", "language"]).nats
    corpus = characters.load_corpus("paper")
    train_items, test_items = decode_split(corpus, "train"), decode_split(corpus, "test")
    spanish = np.compress(corpus.get_language_indices("test"), test_items).tolist()
    trigram = seqstudy.NGramModel(3, "add-one", corpus.alphabet.symbols).fit(train_items)
    assert table["3-gram", "es"] == pytest.approx(trigram.cross_entropy(spanish), abs=1e-5)
    rnn = characters.rnn("char-paper-6", epoch=1)
    expected = -np.mean([rnn.log_probs(item)[30:50] for item in spanish])
    assert table["rnn6_1", "es"] == pytest.approx(expected, abs=1e-4)
    assert table["rnn6_1", "mix"] == pytest.approx(table["rnn6_1"][["en", "es"]].mean())
    assert "rnn6_2" in read_result(characters.directory, "claims/B8").measured.item()
