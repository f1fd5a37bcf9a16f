from pathlib import Path

import pandas as pd
import pytest

from seqstudy import Study
from seqstudy.utils.errors import StudyError
from support import TINY, format_overrides, read_files, run_command

RESULTS = Path(__file__).parents[2] / "data/results/recorded"


def write_user_file(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("the user's work")


@pytest.mark.parametrize(
    ("arguments", "name"),
    [
        (["run", "--only", "01", *format_overrides(TINY)], "notebooks/01_data.ipynb"),
        (["run", "--only", "01", *format_overrides(TINY)], "report.html"),
        (["run", "--only", "01", *format_overrides(TINY)], "results/sizes.csv"),
        (["figures", RESULTS], "curves.png"),
        (["figures", RESULTS], "tables/table_1.tex"),
    ],
)
def test_command_refuses_to_overwrite_user_file(tmp_path, arguments, name):
    write_user_file(tmp_path / name)
    files_before = read_files(tmp_path)
    exit_code, _, stderr = run_command(*arguments, "--out", ".", cwd=tmp_path)
    assert (exit_code, "not written by seqstudy" in stderr) == (1, True)
    assert read_files(tmp_path) == files_before


def test_study_refuses_to_overwrite_user_table(tmp_path):
    write_user_file(tmp_path / "results/sizes.csv")
    with pytest.raises(StudyError, match="not written by seqstudy"):
        Study("demo", tmp_path, TINY).save_table("sizes", pd.DataFrame())


def test_study_refuses_to_train_into_user_directory(tmp_path):
    write_user_file(tmp_path / "models/reversed-1/log.csv")
    with pytest.raises(StudyError, match="other files"):
        Study("demo", tmp_path, TINY).train(["reversed-1"])


def test_unrelated_user_files_do_not_block_a_study(tmp_path):
    for name in ("custom.yaml", "data/train.en", "notebooks/custom.ipynb"):
        write_user_file(tmp_path / name)
    for _ in range(2):
        Study("demo", tmp_path, TINY).save_table("sizes", pd.DataFrame({"pairs": [1]}))
    assert (tmp_path / "results/sizes.csv").exists()
