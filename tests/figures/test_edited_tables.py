"""Every figure accepts a recorded table that a user has filtered or relabelled."""

import matplotlib
import numpy as np
import pandas as pd
import pytest
from figure_support import load_table
from matplotlib.colors import to_hex
from matplotlib.container import Container
from matplotlib.lines import Line2D

from seqstudy.figures import FIGURES, style

LABEL_COLUMNS = [
    *("system", "model", "order", "side", "family", "language", "weights", "source", "recipe"),
    *("encoder", "strategy", "part", "device"),
]
# The figures with a series for each value of a column.
SERIES_COLUMNS = {
    "lengths": "side",
    "coverage": "side",
    "placement": "part",
    "plain_rnn": "source",
    "time_lags": "order",
    "weight_curve": "system",
    "list_sizes": "system",
    "bleu_by_length": "system",
    "bleu_by_rarity": "system",
    "loss_by_length": "system",
    "loss_by_position": "order",
    "char_figure_3": "language",
    "char_fair": "family",
    "char_bytes": "family",
    "language_probe": "weights",
    "language_pca": "language",
}
FIGURE_NAMES = sorted(FIGURES)

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def get_label_columns(table):
    return [name for name in LABEL_COLUMNS if name in table and isinstance(table[name][0], str)]


def get_legend_colors(figure):
    """Return the colour of each labelled series."""
    colors = {}
    for axes in figure.axes:
        for handle, label in zip(*axes.get_legend_handles_labels()):
            artist = handle[0] if isinstance(handle, Container) else handle
            is_line = isinstance(artist, Line2D)
            colors[label] = to_hex(artist.get_color() if is_line else artist.get_facecolor())
    return colors


def get_drawn_data(figure):
    return [
        (axes.get_xlim(), axes.get_ylim(), [line.get_xydata() for line in axes.lines])
        for axes in figure.axes
    ]


@pytest.mark.parametrize("name", FIGURE_NAMES)
def test_figure_of_filtered_rows_ignores_index(name):
    table = load_table(name)
    rows = table.sample(min(len(table), 3), random_state=0).sort_index()
    rows.index = rows.index + 100
    figure, expected = FIGURES[name](rows), FIGURES[name](rows.reset_index(drop=True))
    np.testing.assert_equal(get_drawn_data(figure), get_drawn_data(expected))


@pytest.mark.parametrize("name", FIGURE_NAMES)
def test_figure_accepts_single_row_and_missing_series(name):
    table = load_table(name)
    subsets = [table[table[column] != table[column][0]] for column in get_label_columns(table)]
    for rows in [table[-1:], *subsets]:
        if len(rows):
            assert any(axes.has_data() for axes in FIGURES[name](rows).axes)


@pytest.mark.parametrize("name", FIGURE_NAMES)
def test_renamed_series_are_all_drawn_in_distinct_colors(name):
    table = load_table(name)
    for column in get_label_columns(table):
        table[column] = [f"{column} {chr(65 + code)}" for code in pd.factorize(table[column])[0]]
    colors = get_legend_colors(FIGURES[name](table))
    if column := SERIES_COLUMNS.get(name):
        series_colors = [color for label, color in colors.items() if "chance" not in label]
        assert len(set(series_colors)) == len(series_colors) >= table[column].nunique()


@pytest.mark.parametrize("name", ["table_1", "table_2"])
def test_bleu_comparison_shows_three_selected_rows(name):
    rows = load_table(name).dropna(subset="bleu").iloc[[0, 2, -1]]
    paper_axes, axes = FIGURES[name](rows).axes
    assert axes.lines[0].get_xydata().tolist() == [[bleu, y] for y, bleu in enumerate(rows.bleu)]
    assert [label.get_text() for label in paper_axes.get_yticklabels()] == rows.system.tolist()
    assert axes.get_yticklabels() == []
    assert axes.get_ylim() == (2.5, -0.5)


def test_points_stay_in_their_bin_when_one_system_lacks_it():
    table = load_table("bleu_by_rarity")
    (axes,) = FIGURES["bleu_by_rarity"](table[1:]).axes
    labels = [label.get_text().split("\n")[0] for label in axes.get_xticklabels()]
    assert labels == table.bin.unique().tolist()
    assert np.round(axes.lines[0].get_xdata().astype(float)).tolist() == [1, 2, 3, 4]


def test_beam_grid_shows_every_ensemble_size():
    table = load_table("beam_grid")
    table = pd.concat([table, table[table.members == 1].assign(members=3)])
    assert len(set(get_legend_colors(FIGURES["beam_grid"](table)).values())) == 3


@pytest.mark.parametrize("count", [3, 7, 8, 30])
def test_assigned_colors_are_distinct_and_keep_preferences(count):
    with matplotlib.rc_context(style.STYLE):
        colors = style.assign_colors(range(count), {1: "C0", 2: "C0"})
    assert (len(set(colors.values())), colors[1]) == (count, to_hex(style.PALETTE[0]))
