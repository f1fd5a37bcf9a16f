import numpy as np
from figure_support import load_table

from seqstudy import figures


def test_numeric_setting_is_x_axis():
    table = load_table("comparison")
    panels = figures.plot_comparison(table).axes
    for axes, column in zip(panels, ["bleu", "perplexity"], strict=True):
        expected = table.sort_values("value")[["value", column]]
        np.testing.assert_array_equal(axes.lines[0].get_xydata(), expected)
        assert axes.get_xlabel() == "model.units"


def test_other_settings_are_categories_with_distinct_labels():
    table = load_table("comparison").assign(value=np.nan, setting=["cell=gru", "cell=gru", "x=1"])
    axes, _ = figures.plot_comparison(table).axes
    labels = [label.get_text() for label in axes.get_yticklabels()]
    assert labels == ["a\ncell=gru", "b\ncell=gru", "x=1"]
    assert list(axes.lines[0].get_xdata()) == table.bleu.tolist()
