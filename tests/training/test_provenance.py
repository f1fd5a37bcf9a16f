import json
import shutil
import subprocess

import pandas as pd
import pytest

from seqstudy import Study
from seqstudy.training import provenance
from seqstudy.utils.tables import read_table
from support import TINY

COMMIT = "0123456789" * 4


@pytest.fixture
def package_directory(tmp_path, monkeypatch):
    """An empty directory that `find_commit` takes for the library's."""
    (path := tmp_path / "checkout/lib/seqstudy").mkdir(parents=True)
    monkeypatch.setattr(provenance, "PACKAGE_DIRECTORY", path)
    provenance.find_commit.cache_clear()
    yield path
    provenance.find_commit.cache_clear()


@pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
def test_find_commit_reads_checkout_and_marks_uncommitted_edits(package_directory):
    def run_git(*arguments):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        checkout = package_directory.parents[1]
        return subprocess.check_output(["git", *identity, *arguments], cwd=checkout, text=True)

    find_commit = provenance.find_commit.__wrapped__
    assert find_commit() is None
    (package_directory / "module.py").write_text("VALUE = 1\n")
    run_git("init")
    run_git("add", ".")
    run_git("commit", "--no-gpg-sign", "--message", "Add a module")
    commit = run_git("rev-parse", "HEAD").strip()
    assert find_commit() == commit
    (package_directory / "module.py").write_text("VALUE = 22\n")
    assert find_commit() == f"{commit}-dirty"


def test_model_and_table_provenance_record_commit(package_directory, tmp_path):
    (package_directory / "COMMIT").write_text(f"{COMMIT}\n")  # as in a wheel
    study = Study("demo", tmp_path / "run", TINY)
    (record,) = study.train_model("reversed-1").read_provenance()
    assert record["commit"] == COMMIT
    study.save_table("example", pd.DataFrame({"value": [1]}))
    provenance_id = read_table(study.results / "example.csv").provenance[0]
    path = study.results / f"provenance/{provenance_id}.json"
    assert json.loads(path.read_bytes())["commit"] == COMMIT
