import pandas as pd

from seqstudy.utils.tables import read_table, write_table


def test_text_that_resembles_formula_or_missing_value_round_trips(tmp_path):
    table = pd.DataFrame(
        {"text": ["=1+1", "'quoted", "- dash", "NA", "50% & more_"], "n": range(-2, 3)}
    )
    write_table(tmp_path / "table.csv", table)
    assert "\n'=1+1,-2\n" in (tmp_path / "table.csv").read_text()
    pd.testing.assert_frame_equal(read_table(tmp_path / "table.csv"), table)
