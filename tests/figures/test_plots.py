from pathlib import Path

import matplotlib
import pytest

from seqstudy import figures
from seqstudy.utils.tables import read_table

RESULTS = Path(__file__).parents[2] / "data/results/europarl"


def draw_figure(name):
    with matplotlib.rc_context(figures.STYLE):
        figure = figures.FIGURES[name](read_table(figures.get_table_path(name, RESULTS)))
        figure.draw_without_rendering()
    return figure


@pytest.mark.parametrize("name", ["sentence_vectors", "curves", "bleu_by_length", "table_1"])
def test_labels_lie_within_figure(name):
    figure = draw_figure(name)
    content, page = figure.get_tightbbox(), figure.bbox_inches
    assert page.contains(*content.min)
    assert page.contains(*content.max)


def test_curves_mark_points_of_single_epoch():
    lines = draw_figure("curves").axes[0].lines
    assert [len(line.get_xdata()) for line in lines] == [1] * 4
    assert "None" not in {line.get_marker() for line in lines}
