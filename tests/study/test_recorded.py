"""The published records, and the notebooks' default profile, which analyses them."""

import os
import subprocess
import sys

import nbformat
import pandas as pd
import pytest

import record
from seqstudy import Study
from seqstudy.study.notebook_files import find_claims, find_notebooks
from seqstudy.utils.code_digest import PACKAGE_DIRECTORY
from seqstudy.utils.errors import StudyError
from seqstudy.utils.tables import read_table

ROOT = PACKAGE_DIRECTORY.parents[1]
RESULTS = ROOT / "data/results/recorded"
TOPICS = dict.fromkeys(["A3", "A10", "A11", "A13"], "long_sentences") | {"A12": "sentence_vectors"}


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A directory in which plain papermill has run every notebook, with no corpus in reach."""
    home = tmp_path_factory.mktemp("recorded")
    environment = os.environ | {"SEQSTUDY_MIRROR": "", "SEQSTUDY_CACHE": str(home / "downloads")}
    for path in find_notebooks():
        command = [sys.executable, "-m", "papermill", path, path.name]
        process = subprocess.run(command, cwd=home, env=environment, capture_output=True, text=True)
        assert process.returncode == 0, process.stderr
    return home


def test_notebooks_download_and_train_nothing(home):
    names = {path.name for path in home.glob("runs/recorded/[!.]*")}
    assert {"report.html", "results"} < names <= {"report.html", "results", "figures", "notebooks"}
    assert not (home / "downloads").exists()
    assert "<mark>" not in (home / "runs/recorded/report.html").read_text()


def test_no_cell_is_skipped_for_lack_of_a_record_model_or_corpus(home):
    for path in home.glob("*.ipynb"):
        outputs = str([cell.get("outputs") for cell in nbformat.read(path, 4).cells])
        assert "not been recorded" not in outputs, path.name
        assert "has no corpus" not in outputs, path.name


def test_published_tables_and_figures_are_regenerated(home):
    run = home / "runs/recorded"
    names = {path.name for path in RESULTS.iterdir()}
    assert names == {path.name for path in run.glob("results/*.csv")}
    for name in names:
        actual = read_table(run / "results" / name).drop(columns="provenance", errors="ignore")
        pd.testing.assert_frame_equal(actual, read_table(RESULTS / name), obj=name)
    published_figures = {path.name for path in ROOT.glob("figures/*.png")}
    assert published_figures == record.list_shown_figures()
    assert published_figures <= {path.name for path in run.glob("figures/*.png")}


@pytest.mark.parametrize("claim_id", [name for name in find_claims() if name.startswith("A")])
def test_claim_is_decided_on_the_corpus_of_its_topic(home, claim_id):
    study = Study("recorded", home / "unused", topic=TOPICS.get(claim_id, "main"))
    claim = read_table(home / f"runs/recorded/results/claims/{claim_id}.csv")
    assert claim.corpus.item() == study.label


def test_overrides_and_models_are_refused_with_a_remedy(tmp_path):
    with pytest.raises(StudyError, match=r"takes no overrides\. Name another profile"):
        Study("recorded", tmp_path, "seed=2")
    with pytest.raises(StudyError, match="no models of its own"):
        Study("recorded", tmp_path).model("reversed-1")
