import pandas as pd
import pytest

from seqstudy import Study
from seqstudy.study.deviations import summarize_deviations
from seqstudy.study.report import write_report
from seqstudy.study.run_directory import RUN_MARKER_NAME, reserve_directory
from seqstudy.utils import files
from seqstudy.utils.errors import StudyError
from support import TINY, load_tiny_settings


def test_other_settings_cannot_modify_directory_during_run(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "LOCK_TIMEOUT_SECONDS", 0)
    table = pd.DataFrame({"a": [1]})
    same = Study("demo", tmp_path, TINY | {"devices.processes": 1})
    other = Study("demo", tmp_path, TINY | {"model.units": 9})
    with reserve_directory(tmp_path, load_tiny_settings()):
        same.save_table("same", table)
        for modify in (
            other.train,
            lambda: other.characters.save_table("other", table),
            lambda: summarize_deviations(other),
            lambda: write_report(other),
        ):
            with pytest.raises(StudyError, match="A run with other settings"):
                modify()
        marker = (tmp_path / RUN_MARKER_NAME).read_text()
    assert [path.stem for path in same.results.glob("*.csv")] == ["same"]
    assert not (tmp_path / "report.html").exists()
    (tmp_path / RUN_MARKER_NAME).write_text(marker)  # as a killed run leaves it
    other.save_table("other", table)
    assert (other.results / "other.csv").exists()


def test_unknown_model_name_is_refused_with_suggestion(study):
    with pytest.raises(StudyError, match="Did you mean reversed-1"):
        study.model("reverse-1")
