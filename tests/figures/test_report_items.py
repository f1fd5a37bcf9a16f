import pandas as pd
from figure_support import RESULTS

from seqstudy.figures import FIGURES, export_tables, report_items


def test_every_figure_has_caption():
    captioned = {item.figure for items in report_items.load_sections().values() for item in items}
    assert captioned - {""} == FIGURES.keys()


def test_system_columns_merge_and_keep_differing_names():
    table = pd.DataFrame(
        {
            "paper_system": ["Cho", "1 model", "5 models"],
            "system": ["not run", "1 model", "3 models"],
        }
    )
    cells = report_items.get_table_items()["table_1"].format_cells(table)
    assert cells.to_dict("list") == {"system": ["Cho", "1 model", "3 models (paper: 5 models)"]}


def test_exported_latex_tables_have_labels(tmp_path):
    paths = [
        path for path in export_tables(RESULTS / "europarl", tmp_path) if path.suffix == ".tex"
    ]
    assert paths
    for path in paths:
        assert path.read_text().count(rf"\label{{tab:{path.stem}}}") == 1
