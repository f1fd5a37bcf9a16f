import json
import re
import shutil
import zipfile

import pytest

import seqstudy
from seqstudy.training.model_directory import TranslationDirectory
from seqstudy.utils.errors import StudyError
from support import truncate_file


@pytest.fixture
def model_path(study, tmp_path):
    """A copy of a model directory."""
    return shutil.copytree(study.train_model("reversed-1").path, tmp_path / "moved modèle")


def test_moved_model_and_its_ensemble_with_itself_match_original(translator, sentences, model_path):
    expected = translator.translate(sentences)
    assert seqstudy.load(model_path).translate(sentences) == expected
    ensemble = seqstudy.load(model_path, model_path)
    assert ensemble.translate(sentences) == expected
    assert ensemble.score(sentences, expected) == pytest.approx(
        translator.score(sentences, expected), abs=1e-4
    )


def test_model_directory_contains_no_pickle(model_path):
    assert {path.name for path in model_path.iterdir()} == {
        "model.keras",
        "source.vocab",
        "target.vocab",
        "settings.json",
        "digests.json",
        "provenance.json",
        "log.csv",
        "tensorboard",
    }
    members = zipfile.ZipFile(model_path / "model.keras").namelist()
    assert sorted(members) == ["config.json", "metadata.json", "model.weights.h5"]


def test_load_refuses_ensemble_with_different_vocabulary_order(study, model_path):
    first, second, *rest = (model_path / "target.vocab").read_text().splitlines(keepends=True)
    (model_path / "target.vocab").write_text("".join([second, first, *rest]))
    with pytest.raises(StudyError, match=r"reversed-1 and .*moved modèle have different vocab"):
        seqstudy.load(study.train_model("reversed-1").path, model_path)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("settings.json", None, "not a model directory"),
        ("settings.json", json.dumps({"format_version": 99}), "Upgrade seqstudy"),
        ("model.keras", None, "not fully trained"),
        ("model.keras", "truncated", "is corrupt"),
        ("source.vocab", "word\n", "does not belong to its model. Restore it"),
    ],
)
def test_load_explains_missing_or_invalid_file(model_path, name, content, message):
    (model_path / name).unlink()
    if content:
        (model_path / name).write_text(content)
    with pytest.raises(StudyError, match=message):
        seqstudy.load(model_path)


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("source.vocab", lambda directory: seqstudy.load(directory.path)),
        ("settings.json", lambda directory: seqstudy.load(directory.path)),
        ("log.csv", TranslationDirectory.read_log),
        ("digests.json", TranslationDirectory.read_key),
        ("provenance.json", TranslationDirectory.read_provenance),
    ],
)
def test_truncated_model_file_is_named_with_remedy(model_path, name, read):
    truncate_file(model_path / name)
    with pytest.raises(StudyError, match=rf"{re.escape(name)} is .*Restore it, or .* again"):
        read(TranslationDirectory(model_path))
