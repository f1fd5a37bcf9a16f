import shutil
from typing import NamedTuple

import pytest

from seqstudy import Study, figures
from seqstudy.study.record_kinds import TranslationRecords
from seqstudy.training.jobs import train_model
from support import (
    TINY,
    interrupt_training,
    load_tiny_settings,
    truncate_file,
    write_file_pair,
)


class RunResult(NamedTuple):
    has_trained: bool
    has_translated: bool
    model_bytes: bytes  # with a timestamp, so they differ between any two trainings
    stderr: str


@pytest.fixture(scope="module")
def finished_run(tmp_path_factory):
    """A run directory with one model and its cached translations."""
    study = Study("demo", tmp_path_factory.mktemp("finished"), TINY)
    study.translate_split(["reversed-1"])
    return study.directory


@pytest.fixture
def directory(finished_run, tmp_path):
    return shutil.copytree(finished_run, tmp_path / "run")


@pytest.fixture
def translate(capsys):
    """A function that translates the test set in a new `Study`, and reports what it computed."""

    def run(directory, overrides=None):
        capsys.readouterr()
        Study("demo", directory, TINY | (overrides or {})).translate_split(["reversed-1"])
        stderr = capsys.readouterr().err
        model_bytes = (directory / "models/reversed-1/model.keras").read_bytes()
        return RunResult("training for" in stderr, "Translating" in stderr, model_bytes, stderr)

    return run


def test_changed_setting_recomputes_dependents_and_deletes_nothing(tmp_path, translate):
    has_trained, has_translated, first, _ = translate(tmp_path)
    assert (has_trained, has_translated) == (True, True)
    assert translate(tmp_path)[:3] == (False, False, first)
    assert translate(tmp_path, {"search.beam": 3})[:3] == (False, True, first)
    has_trained, has_translated, second, _ = translate(tmp_path, {"model.units": 9})
    assert (has_trained, has_translated, second != first) == (True, True, True)
    assert translate(tmp_path)[:3] == (False, False, first)
    assert translate(tmp_path, {"model.units": 9})[:3] == (False, False, second)


@pytest.mark.parametrize("module", ["inference.beam_search", "backends.tensorflow.decoding"])
def test_edited_search_code_recomputes_translations_without_training(
    directory, translate, edit_module, module
):
    original = translate(directory).model_bytes
    edit_module(f"seqstudy.{module}")
    assert translate(directory)[:3] == (False, True, original)
    assert translate(directory)[:3] == (False, False, original)


def test_edited_comment_recomputes_nothing(directory, translate, edit_module):
    for module in ("seqstudy.models.seq2seq", "seqstudy.inference.beam_search"):
        edit_module(module, "\n# A comment.\n")
    assert translate(directory)[:2] == (False, False)


def test_edited_model_code_archives_and_retrains(directory, translate, edit_module, monkeypatch):
    original = translate(directory).model_bytes
    edit_module("seqstudy.models.seq2seq")
    result = translate(directory)
    assert (result.has_trained, result.has_translated) == (True, True)
    assert "the code in seqstudy.models.seq2seq (reuse_models=true" in result.stderr
    (archived,) = directory.glob("models/superseded/reversed-1.*/model.keras")
    assert archived.read_bytes() == original
    monkeypatch.undo()  # which reverts the edit
    assert translate(directory)[:3] == (False, False, original)


def test_reuse_models_keeps_model_of_other_code(directory, translate, edit_module):
    original = translate(directory).model_bytes
    edit_module("seqstudy.models.seq2seq")
    assert translate(directory, {"reuse_models": True})[:3] == (False, True, original)
    assert not (directory / "models/superseded").exists()


@pytest.mark.parametrize("step_count", [0, 1], ids=["no-checkpoint", "checkpoint"])
def test_reuse_models_restores_model_after_interrupted_retraining(
    directory, translate, edit_module, step_count
):
    original = translate(directory).model_bytes
    edit_module("seqstudy.models.seq2seq")
    with interrupt_training(step_count):
        translate(directory, {"checkpoint_minutes": 0})
    result = translate(directory, {"reuse_models": True})
    assert (result.has_trained, result.model_bytes) == (False, original)
    assert "restored from superseded/" in result.stderr


@pytest.mark.parametrize(
    "pattern", ["cache/translations-*.json", "data/ids-*/summary.json", "data/ids-*/source.vocab"]
)
def test_truncated_cache_file_is_recomputed_without_training(directory, translate, pattern):
    (path,) = directory.glob(pattern)
    content = path.read_bytes()
    truncate_file(path)
    result = translate(directory)
    assert (result.has_trained, "is corrupt, and is recomputed" in result.stderr) == (False, True)
    assert path.read_bytes() == content


def test_length_penalty_setting_and_argument_share_cache_entries(directory):
    for overrides in ({}, {"search.length_penalty": 1}):
        study = Study("demo", directory, TINY | overrides)
        for penalty in (None, 0, 1):
            study.translate_split(["reversed-1"], length_penalty=penalty)
    assert len(list(directory.glob("cache/translations-*"))) == 2


def test_standalone_training_excludes_test_set_of_study(tmp_path):
    spec = train_model(load_tiny_settings(), tmp_path / "model").read_spec()
    assert spec == Study("demo", tmp_path, TINY).build_job("reversed-1").spec


def test_new_validation_set_retrains_nothing_and_hides_old_perplexity(tmp_path):
    def compute_curves(valid_target):
        valid_files = write_file_pair(tmp_path, "a\n", valid_target, "valid")
        train_files = write_file_pair(tmp_path, "a b\n" * 50, "c d\n" * 50)
        overrides = {
            "corpus": {"train": train_files, "valid": valid_files, "test": valid_files},
            "corpus.generated_pairs": None,
            "experiments": {"reversed_seeds": 1, "forward_seeds": 0},
            "experiments.paper_recipe_seeds": 0,
        }
        study = Study("demo", tmp_path, TINY | overrides)
        table = study.save_table(
            "curves", TranslationRecords(study).load("training", group="reversed")
        )
        assert figures.save_figure("curves", study.results, study.figures)
        return table

    first, second = compute_curves("c\n"), compute_curves("d c\n")
    assert first.seconds.equals(second.seconds)
    assert first.valid_perplexity.notna().all()
    assert second.valid_perplexity.isna().all()
