import os

import numpy as np
import pytest

import seqstudy
from bundle_model import bundle_model
from seqstudy.utils.code_digest import PACKAGE_DIRECTORY
from support import compute_tokenized_bleu, run_command

DIRECTORY = PACKAGE_DIRECTORY / "pretrained/tatoeba-en-fr"


def test_command_translates_by_name_from_any_directory(tmp_path):
    stdin = b"Where is the station?\n"
    exit_code, output, stderr = run_command("translate", "tatoeba-en-fr", stdin=stdin, cwd=tmp_path)
    assert (exit_code, output.startswith("Où "), "gare" in output) == (0, True, True), stderr
    assert sum(path.stat().st_size for path in DIRECTORY.iterdir()) < 15e6


def test_directory_of_the_same_name_takes_precedence(study, translator, tmp_path, monkeypatch):
    bundle_model(study.train_model("reversed-1").path, tmp_path / "tatoeba-en-fr")
    monkeypatch.chdir(tmp_path)
    (rounded,), (original,) = (
        seqstudy.load("tatoeba-en-fr").ensemble.models,
        translator.ensemble.models,
    )
    for actual, weight in zip(rounded.get_weights(), original.get_weights(), strict=True):
        assert actual.dtype == np.float32
        np.testing.assert_array_equal(actual, weight.astype(np.float16))


@pytest.mark.skipif(not os.environ.get("SEQSTUDY_MIRROR"), reason="needs the Tatoeba corpus")
def test_model_card_states_the_measured_test_bleu(tmp_path):
    study, model = seqstudy.Study("tatoeba", tmp_path), seqstudy.load("tatoeba-en-fr")
    text = study.corpus.load_text("test")
    words = [best.words for (best,) in model.nbest(text.sources, 1)]
    (row,) = [
        line for line in (DIRECTORY / "README.md").read_text().split("\n") if "| test" in line
    ]
    stated = float(row.split("|")[2].split()[0])
    assert compute_tokenized_bleu(words, text.reference_words) == pytest.approx(stated, abs=0.2)
