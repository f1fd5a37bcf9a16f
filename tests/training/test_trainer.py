import errno
import itertools
import json
import shutil
import subprocess
import sys
import time

import keras
import numpy as np
import pytest
import tensorflow as tf

from seqstudy.backends.tensorflow.train_step import TrainStep
from seqstudy.training.jobs import train_model
from seqstudy.training.model_directory import TranslationDirectory
from seqstudy.utils.errors import StudyError
from seqstudy.utils.files import lock_directory
from support import (
    TINY,
    format_overrides,
    interrupt_training,
    load_tiny_settings,
    read_files,
    run_command,
    write_own_corpus,
)

# 12 steps per epoch, and a checkpoint after each of them.
RESUMABLE = {"training.batch_size": 16, "training.dropout": 0.2, "checkpoint_minutes": 0}


@pytest.fixture(scope="module")
def uninterrupted(tmp_path_factory):
    return train_model(load_tiny_settings(RESUMABLE), tmp_path_factory.mktemp("uninterrupted"))


@pytest.fixture
def directory(tmp_path):
    return TranslationDirectory(tmp_path / "model")


def read_weights_and_log(directory):
    weights = keras.saving.load_model(directory.model_path).get_weights()
    log = directory.read_log().drop(columns=["words_per_second", "seconds"])
    return [weight.tolist() for weight in weights], log.to_dict()


def train_until(directory, step):
    with interrupt_training(step):
        train_model(load_tiny_settings(RESUMABLE), directory.path)


def test_training_killed_during_learning_rate_decay_resumes_exactly(tmp_path, directory):
    overrides = TINY | RESUMABLE | {"training.recipe": "paper", "training.epochs": 15}
    arguments = ["train", "demo", "--out", directory.path, *format_overrides(overrides)]
    checkpoints = directory.checkpoint_directory
    with subprocess.Popen([sys.executable, "-m", "seqstudy", *arguments]) as process:
        while process.poll() is None and not any(checkpoints.glob("step-*12[3-9].npz")):
            time.sleep(0.001)
        process.kill()
    assert not directory.is_complete
    exit_code, _, stderr = run_command(*arguments)
    assert (exit_code, "resuming at step 1" in stderr) == (0, True)
    expected = train_model(load_tiny_settings(overrides), tmp_path / "uninterrupted")
    assert read_weights_and_log(directory) == read_weights_and_log(expected)


def test_truncated_checkpoint_falls_back_to_previous_checkpoint(directory, uninterrupted, capsys):
    train_until(directory, step=17)
    newest = max(directory.checkpoint_directory.glob("step-*"))
    newest.write_bytes(newest.read_bytes()[:5000])
    train_model(load_tiny_settings(RESUMABLE), directory.path)
    assert "resuming at step 16 " in capsys.readouterr().err
    assert read_weights_and_log(directory) == read_weights_and_log(uninterrupted)


def test_attention_model_with_random_batches_resumes_exactly(tmp_path, directory):
    overrides = {"model.attention": True, "training.batch_by_length": False, "training.epochs": 1}
    settings = load_tiny_settings(RESUMABLE | overrides)
    with interrupt_training(5):
        train_model(settings, directory.path)
    train_model(settings, directory.path)
    expected = train_model(settings, tmp_path / "uninterrupted")
    assert read_weights_and_log(directory) == read_weights_and_log(expected)


def test_full_disk_is_reported_and_training_resumes(monkeypatch, directory, uninterrupted):
    savez = np.savez

    def save_or_fail(path, *arrays, **named_arrays):
        if str(path).endswith("012.npz"):
            path.write_bytes(b"partial")
            raise OSError(errno.ENOSPC, "No space left on device")
        savez(path, *arrays, **named_arrays)

    with monkeypatch.context() as patch:
        patch.setattr(np, "savez", save_or_fail)
        with pytest.raises(StudyError, match=r"Cannot write .*12\.npz: No space left"):
            train_model(load_tiny_settings(RESUMABLE), directory.path)
    checkpoints = directory.checkpoint_directory.glob("*.npz")
    assert sorted(path.stem[-2:] for path in checkpoints) == ["10", "11"]
    train_model(load_tiny_settings(RESUMABLE), directory.path)
    assert read_weights_and_log(directory) == read_weights_and_log(uninterrupted)


def test_truncated_model_file_is_not_marked_complete(monkeypatch, directory):
    save = keras.Model.save

    def save_truncated(model, path):
        save(model, path)
        path.write_bytes(path.read_bytes()[:5000])

    monkeypatch.setattr(keras.Model, "save", save_truncated)
    with pytest.raises(StudyError, match=r"Cannot write .*model\.keras"):
        train_model(load_tiny_settings(), directory.path)
    assert (directory.is_complete, directory.has_weights) == (False, True)


def test_nan_stops_training_and_keeps_last_finite_checkpoint(monkeypatch, directory):
    run_step, step_numbers = TrainStep.__call__, itertools.count(1)

    def run_with_nan_at_step_5(step, batch, learning_rate):
        return run_step(step, batch, np.nan if next(step_numbers) == 5 else learning_rate)

    monkeypatch.setattr(TrainStep, "__call__", run_with_nan_at_step_5)
    with pytest.raises(StudyError, match=r"diverged at step 5.*lower training\.learning_rate"):
        train_model(load_tiny_settings(RESUMABLE), directory.path)
    newest = max(directory.checkpoint_directory.glob("step-*"))
    assert newest.stem.endswith("004")
    assert all(np.isfinite(array).all() for array in list(np.load(newest).values())[1:])


def test_train_refuses_locked_directory(directory):
    with lock_directory(directory.path):
        exit_code, _, stderr = run_command("train", "demo", "--out", directory.path)
    assert (exit_code, stderr.count("\n")) == (1, 1)
    assert "Another process" in stderr


@pytest.mark.parametrize(
    ("overrides", "message"),
    [({"model.units": 9}, r"model\.units \(8 to 9\)"), ({"corpus.seed": 1}, "the training data")],
)
def test_train_refuses_model_of_other_settings_or_data(
    directory, uninterrupted, overrides, message
):
    train_until(directory, step=2)
    for path in (directory.path, uninterrupted.path):
        files_before = read_files(path)
        with pytest.raises(StudyError, match=message):
            train_model(load_tiny_settings(RESUMABLE | overrides), path)
        assert {file: file.read_bytes() for file in files_before} == files_before


def test_train_refuses_model_of_other_code_unless_reuse_models(
    directory, uninterrupted, edit_module, capsys
):
    train_until(directory, step=2)
    edit_module("seqstudy.models.seq2seq")
    for path in (directory.path, uninterrupted.path):
        files_before = read_files(path)
        with pytest.raises(StudyError, match=r"seqstudy\.models\.seq2seq .*reuse_models=true"):
            train_model(load_tiny_settings(RESUMABLE), path)
        assert read_files(path) == files_before
        train_model(load_tiny_settings(RESUMABLE | {"reuse_models": True}), path)
    stderr = capsys.readouterr().err
    assert (stderr.count("training for"), stderr.count("resuming at step 2 ")) == (1, 1)
    assert read_weights_and_log(directory) == read_weights_and_log(uninterrupted)


def test_train_command_refuses_model_of_other_code_unless_reuse_models(directory, uninterrupted):
    shutil.copytree(uninterrupted.path, directory.path)
    digests = json.loads(directory.digests_path.read_bytes())
    digests["code"]["seqstudy.training.recipes"] = "another digest"
    directory.digests_path.write_text(json.dumps(digests))
    files_before = read_files(directory.path)
    arguments = ["train", "demo", "--out", directory.path, *format_overrides(TINY | RESUMABLE)]
    exit_code, _, stderr = run_command(*arguments)
    assert (exit_code, "seqstudy.training.recipes (reuse_models=true" in stderr) == (1, True)
    assert run_command(*arguments, "--set", "reuse_models=true")[0] == 0
    assert read_files(directory.path) == files_before


def test_train_refuses_directory_of_other_files(directory):
    directory.checkpoint_directory.mkdir(parents=True)
    (directory.checkpoint_directory / "notes.txt").write_text("the user's work")
    with pytest.raises(StudyError, match="holds other files"):
        train_model(load_tiny_settings(), directory.path)


def test_corrected_two_pair_corpus_trains_without_validation(tmp_path, directory):
    with pytest.raises(StudyError, match="has 2 lines"):
        train_model(write_own_corpus(tmp_path, "a\nb\n", "c\n"), directory.path)
    settings = write_own_corpus(tmp_path, "a\nb\n", "c\nd\n", **{"training.epochs": 2.5})
    train_model(settings, directory.path)
    assert directory.is_complete
    assert directory.read_log().valid_perplexity.isna().all()


def test_csv_and_tensorboard_logs_agree(uninterrupted):
    perplexities = {
        event.step: float(tf.make_ndarray(value.tensor))
        for path in (uninterrupted.path / "tensorboard").iterdir()
        for event in tf.compat.v1.train.summary_iterator(str(path))
        for value in event.summary.value
        if value.tag == "valid_perplexity"
    }
    log = uninterrupted.read_log()
    assert log.step.tolist() == [12, 24]
    assert perplexities == pytest.approx(dict(zip(log.step, log.valid_perplexity)))
