import pandas as pd
import pytest

import seqstudy
from seqstudy.utils.errors import StudyError
from seqstudy.utils.tables import read_table
from support import TINY, run_command


def write_run(directory, overrides, bleu=1.0):
    scores = {
        f"{name}{end}": [bleu] for name in ("bleu", "perplexity") for end in ("", "_low", "_high")
    }
    study = seqstudy.Study("demo", directory, TINY | overrides)
    study.save_table("validation", pd.DataFrame({"seeds": [1]} | scores))
    return directory


def test_sweep_is_sorted_by_the_one_setting_that_differs(tmp_path):
    runs = [write_run(tmp_path / f"run{n}", {"model.units": n}, n / 4) for n in (32, 8)]
    exit_code, output, stderr = run_command("compare", *runs, "--out", tmp_path / "sweep")
    assert (exit_code, "model.units=32" in output) == (0, True), stderr
    table = read_table(tmp_path / "sweep/comparison.csv")
    expected = [["run8", "model.units=8", 8, 2], ["run32", "model.units=32", 32, 8]]
    assert table[["run", "setting", "value", "bleu"]].to_numpy().tolist() == expected
    assert (tmp_path / "sweep/comparison.pdf").exists()


def test_several_differing_settings_are_named_without_a_value(tmp_path):
    changes = {"model.cell": "gru", "search.beam": 3, "smt.nbest": 7}
    table = seqstudy.compare([write_run(tmp_path / "a", {}), write_run(tmp_path / "b", changes)])
    assert table.setting[1] == "model.cell=gru search.beam=3"
    assert table.value.isna().all()


@pytest.mark.parametrize("setting", ["model.reverse", "smt.train"])
def test_sweep_of_a_setting_that_the_compared_models_ignore_is_refused(tmp_path, setting):
    runs = [write_run(tmp_path / str(value), {setting: value}) for value in (True, False)]
    with pytest.raises(StudyError, match=f"differ in {setting},.* which does not affect"):
        seqstudy.compare(runs)


def test_other_validation_set_or_missing_table_is_refused(tmp_path):
    runs = [write_run(tmp_path / str(seed), {"corpus.seed": seed}) for seed in (1, 2)]
    with pytest.raises(StudyError, match="different validation sets"):
        seqstudy.compare(runs)
    with pytest.raises(StudyError, match="Run its notebook 03"):
        seqstudy.compare([tmp_path])
