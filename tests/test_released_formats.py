"""Files written by commit 6598a93 still open through the documented calls, with the same results.

The archive holds synthetic text only. Never regenerate it: add another for each release.
"""

import json
import shutil
from pathlib import Path

import pytest

import seqstudy
from support import run_command

ARCHIVE = Path(__file__).parent / "fixtures/6598a93.tar.xz"


@pytest.fixture
def expected(tmp_path, monkeypatch):
    """The stored results. The archive is unpacked into the working directory."""
    shutil.unpack_archive(ARCHIVE, tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    return json.loads(Path("expected.json").read_bytes())


def assert_translation_results(model, expected, name, tolerance=1e-4):
    sources, results = expected["sources"], expected[name]
    assert model.translate(sources) == results["translations"]
    scores, vectors = model.score(sources, expected["targets"]), model.encode(sources)
    assert scores == pytest.approx(results["scores"], abs=tolerance)
    assert vectors.sum(axis=1) == pytest.approx(results["vector_sums"], abs=tolerance)


def assert_character_results(model, expected, name):
    results = expected[name]
    assert model.cross_entropy(expected["lines"]) == pytest.approx(results["cross_entropy"], 1e-5)
    assert model.next_probabilities("The do") == pytest.approx(results["next_probabilities"], 1e-4)


@pytest.mark.parametrize("name", ["word-model", "subword-model"])
def test_translation_model_gives_stored_results(expected, name):
    assert_translation_results(seqstudy.load(name), expected, name)


def test_character_rnn_gives_stored_results(expected):
    assert_character_results(seqstudy.load_rnn("run/models/char-lstm"), expected, "char-lstm")


def test_ngram_file_gives_stored_results(expected):
    assert_character_results(seqstudy.NGramModel.load("ngram.npz"), expected, "ngram")


def test_interrupted_training_resumes_to_uninterrupted_result(expected):
    exit_code, _, messages = run_command("train", "tiny.yaml", "--out", "interrupted-model")
    assert (exit_code, "resuming at step 139" in messages) == (0, True)
    assert_translation_results(seqstudy.load("interrupted-model"), expected, "word-model", 5e-3)


def test_run_directory_is_reused_without_training(expected):
    stored_table = Path("run/results/table_3.csv").read_text()
    same_models = "--set", "experiments.attention_seeds=0"  # a group that `demo` has since gained
    exit_code, _, messages = run_command(
        "run", "tiny.yaml", "--only", "06", "--out", "run", *same_models
    )
    assert (exit_code, "training for" in messages) == (0, False), messages
    tables = stored_table, Path("run/results/table_3.csv").read_text()
    before, after = ([row.rpartition(",")[0] for row in table.splitlines()] for table in tables)
    assert after == before  # apart from the last column, the provenance
    study = seqstudy.Study("tiny.yaml", "run")
    assert_translation_results(study.model("reversed-1"), expected, "run")
    assert_character_results(study.characters.rnn("char-lstm"), expected, "char-lstm")
    assert not Path("run/models/superseded").exists()


def test_model_with_own_validation_set_keeps_its_test_set(expected):
    shutil.copytree("own-validation-model", "own/models/reversed-1")
    study = seqstudy.Study("own-validation.yaml", "own")
    study.model("reversed-1")
    assert study.corpus.load_text("test").sources == expected["own-validation"]["test_sources"]
    assert not Path("own/models/superseded").exists()
    assert run_command("train", "own-validation.yaml", "--out", "own-validation-model")[0] == 0
