"""JAX, in one process in which TensorFlow is blocked, against TensorFlow in this one."""

import os
import pickle
import subprocess
import sys

import numpy as np
import pytest

import backend_cases
import seqstudy
from backend_cases import RESUMABLE, STEP_CASES, WORDPIECE
from seqstudy.config.loading import load_settings
from seqstudy.training.jobs import train_model
from seqstudy.training.model_directory import TranslationDirectory
from support import run_command


@pytest.fixture(scope="module")
def directory(tmp_path_factory, study):
    """The inputs of both backends."""
    directory, text = tmp_path_factory.mktemp("backends"), study.corpus.load_text("valid")
    (directory / "model").symlink_to(study.train_model("reversed-1").path)
    (directory / "attention-model").symlink_to(study.train_model("attention-1").path)
    (directory / "rnn").symlink_to(study.characters.train_model("char-lstm").path)
    (directory / "source").write_text("\n".join(text.sources[:5]))
    (directory / "target").write_text("\n".join(text.references[:5]))
    entries = [
        f"{index} ||| {' '.join(words)} ||| f= 0 ||| 0\n"
        for index in range(5)
        for words in text.reference_words[:7]
    ]
    (directory / "nbest").write_text("".join(entries))
    backend_cases.train_until(directory / "resumed-by-jax", RESUMABLE, 2)
    assert seqstudy.Study(
        "demo", directory / "study", WORDPIECE
    ).corpus.target_vocabulary.has_subwords
    return directory


@pytest.fixture(scope="module")
def expected(directory):
    steps = {case: backend_cases.run_steps(directory, case) for case in STEP_CASES}
    return steps | backend_cases.apply_models(directory)


@pytest.fixture(scope="module")
def actual(directory, expected):
    environment = {
        "KERAS_BACKEND": "jax",
        # Compilation takes most of the time.
        "JAX_DISABLE_MOST_OPTIMIZATIONS": "1",
        "JAX_COMPILATION_CACHE_DIR": str(directory / "compiled"),
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0.2",
    }
    command = [sys.executable, backend_cases.__file__, directory]
    subprocess.run(command, env=os.environ | environment, check=True)
    return pickle.loads((directory / "results.pickle").read_bytes())


def read_weights_and_log(directory):
    weights = np.concatenate([weight.ravel() for weight in directory.load_model().get_weights()])
    return weights, directory.read_log().drop(columns=["seconds", "words_per_second"])


@pytest.mark.parametrize("case", STEP_CASES)
def test_clipped_steps_reach_the_same_weights(actual, expected, case):
    (weights, results), (expected_weights, expected_results) = actual[case], expected[case]
    assert max(norm for _, norm in results) > 5
    np.testing.assert_allclose(results, expected_results, rtol=1e-4)
    np.testing.assert_allclose(weights, expected_weights, rtol=0, atol=1e-4)


def test_bfloat16_steps_differ_from_float32_by_rounding_only(actual):
    mixed, full = actual["mixed"][0], actual["paper"][0]
    assert 1e-5 < np.linalg.norm(mixed - full) / np.linalg.norm(full) < 0.02


def test_search_and_rescoring_give_the_same_text(actual, expected):
    assert len(set(expected["rescored"])) > 1
    for name in "translations", "rescored":
        assert actual[name] == expected[name]
    assert actual["nbest"] == [(text, pytest.approx(x, abs=1e-4)) for text, x in expected["nbest"]]


@pytest.mark.parametrize("name", ["scores", "vectors", "cross_entropy", "next_probabilities"])
def test_models_give_the_same_numbers(actual, expected, name):
    assert actual[name] == pytest.approx(expected[name], abs=1e-4)


def test_dropout_masks_change_between_steps(actual):
    first, second = actual["dropout_losses"]
    assert 0 < abs(first - second) < 0.01 * first


def test_backends_resume_each_other(actual, directory, capsys):
    """TensorFlow took steps 1 and 2, and JAX steps 3 and 4."""
    settings = load_settings("demo", RESUMABLE)
    uninterrupted = train_model(settings, directory / "uninterrupted")
    by_both = train_model(settings, directory / "resumed-by-both")
    by_jax = TranslationDirectory(directory / "resumed-by-jax")
    assert "resuming at step 4 " in capsys.readouterr().err
    assert ["jax" in record["versions"] for record in by_jax.read_provenance()] == [False, True]
    expected_weights, expected_log = read_weights_and_log(uninterrupted)
    for weights, log in map(read_weights_and_log, [by_jax, by_both]):
        np.testing.assert_allclose(weights, expected_weights, rtol=0, atol=1e-4)
        np.testing.assert_allclose(log, expected_log, rtol=1e-4)


def test_jax_trains_from_prepared_wordpiece_ids(actual, directory, capsys):
    study = seqstudy.Study("demo", directory / "study", WORDPIECE)
    scores = study.model("reversed-1").ensemble.score(study.corpus.load_split("valid"))
    assert scores == pytest.approx(actual["subword_scores"], abs=1e-4)
    assert "training for" not in capsys.readouterr().err


def test_work_that_needs_tensorflow_is_refused(actual):
    assert "TensorFlow is not installed" in actual["subword_error"]
    assert "devices.strategy=single" in actual["strategy_error"]


def test_unsupported_backend_is_refused(tmp_path):
    environment = os.environ | {"KERAS_BACKEND": "torch"}
    exit_code, _, stderr = run_command("train", "demo", "--out", tmp_path, env=environment)
    assert (exit_code, stderr) == (
        1,
        "seqstudy: KERAS_BACKEND must be tensorflow or jax, not torch.\n",
    )
