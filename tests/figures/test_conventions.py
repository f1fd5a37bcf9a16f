"""What every figure function does with rcParams, a caller's axes, and a table's text."""

import re
import shutil

import matplotlib
import numpy as np
import pandas as pd
import pytest
from figure_support import RESULTS, find_text_defects, load_table
from IPython.core.formatters import DisplayFormatter
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from seqstudy import figures
from seqstudy.figures import export, style
from seqstudy.utils.tables import write_table

NAMES = [name.removeprefix("plot_") for name in figures.__all__ if name.startswith("plot_")]
INVALID_FORMULA = r"$\nosuchcommand$"

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def draw_figure(name, table=None, ax=None):
    return getattr(figures, f"plot_{name}")(load_table(name) if table is None else table, ax=ax)


def create_figure(size, layout=None):
    return FigureCanvasAgg(Figure(size, layout=layout)).figure


def test_every_registered_figure_is_public():
    assert {plot.__name__ for plot in figures.FIGURES.values()} <= set(figures.__all__)


@pytest.mark.parametrize("name", NAMES)
def test_figure_obeys_rc_params(name):
    cycle = ["#110000", "#220000", "#330000", "#440000", "#550000"]
    rc = {
        "axes.prop_cycle": matplotlib.cycler(color=cycle),
        "figure.figsize": (30, 20),
        "font.size": 17,
        "lines.linewidth": 7,
    }
    table = load_table(name)
    with matplotlib.rc_context(rc):
        figure = draw_figure(name, table)
    pd.testing.assert_frame_equal(table, load_table(name))
    assert figure.get_size_inches().tolist() == [30, 20]
    for axes in figure.axes:
        texts = [axes.xaxis.label, *axes.texts, *axes.get_xticklabels(), *axes.get_yticklabels()]
        assert {text.get_fontsize() for text in texts} == {17}
        colors = {to_hex(line.get_color()) for line in axes.lines}
        assert colors <= {*cycle, style.GREY, to_hex(matplotlib.rcParams["text.color"])}
        assert all(line.get_linewidth() >= 3.5 for line in axes.lines if line.get_color() in cycle)


@pytest.mark.parametrize(
    "name",
    [
        *("architecture", "attention", "beam_tree", "bleu_by_rarity", "char_figure_3", "coverage"),
        *("placement", "sentence_vectors", "states", "table_2", "weight_curve"),
    ],
)
def test_text_fits_narrow_column(name):
    table = load_table(name).drop(columns="paper_system", errors="ignore")
    for column in {"system", "sentence", "side", "token"} & set(table):
        table[column] += f" {INVALID_FORMULA}"
    with matplotlib.rc_context(figures.STYLE | {"figure.figsize": (3, 2.8)}):
        figure = draw_figure(name, table)
    assert find_text_defects(figure) == []


@pytest.mark.parametrize("layout", [None, "constrained"])
def test_callers_figure_keeps_size_engine_and_other_axes(layout):
    figure = create_figure((7, 5), layout)
    engine, (first_row, second_row) = figure.get_layout_engine(), figure.subplots(2, 2)
    assert draw_figure("table_2", ax=first_row) is figure
    assert (figure.get_size_inches().tolist(), figure.get_layout_engine()) == ([7, 5], engine)
    assert [axes.has_data() for axes in figure.axes] == [True, True, False, False]
    assert not any(axes.get_legend() for axes in second_row)
    assert first_row[0].get_legend()
    assert not figure.legends


def test_callers_axes_fit_labels_and_still_parse_callers_formulas():
    figure = create_figure((3, 2.8), "constrained")
    table = load_table("bleu_by_length").replace({"forward": INVALID_FORMULA})
    draw_figure("bleu_by_length", table, axes := figure.subplots())
    assert find_text_defects(figure) == []
    axes.set_xlabel(INVALID_FORMULA)
    with pytest.raises(ValueError, match="nosuchcommand"):
        figure.draw_without_rendering()


def test_axes_in_subfigure_return_root_figure():
    figure = create_figure((7, 3))
    assert draw_figure("lengths", ax=figure.subfigures(1, 2)[1].subplots()) is figure


def test_invalid_arguments_are_named():
    with pytest.raises(ValueError, match=r"ax must hold 2 axes .* holds 1"):
        draw_figure("table_1", ax=Figure().subplots())
    with pytest.raises(TypeError, match="ax must be a matplotlib Axes"):
        draw_figure("lengths", ax=Figure())
    with pytest.raises(ValueError, match="plot_lengths got an empty table"):
        draw_figure("lengths", load_table("lengths")[:0])


def test_notebook_displays_figure_without_pyplot():
    formats, _ = DisplayFormatter().format(draw_figure("lengths"))
    assert "image/png" in formats


def test_length_ratio_has_panel_only_in_new_figure():
    table = load_table("bleu_by_length").assign(length_ratio=0.9)
    _, ratio_axes = draw_figure("bleu_by_length", table).axes
    assert ratio_axes.lines[0].get_ydata()[0] == 0.9
    assert len(draw_figure("bleu_by_length", table, create_figure((4, 3)).subplots()).axes) == 1


def test_character_figure_names_languages_and_smoothing():
    figure = draw_figure("char_fair")
    assert [axes.get_title() for axes in figure.axes] == ["English", "Spanish"]
    assert {"Add-one", "Kneser-Ney"} < {text.get_text() for text in figure.legends[0].texts}


def test_each_sentence_labels_its_point():
    table = load_table("sentence_vectors").assign(unknown=None)
    labels = [text for axes in draw_figure("sentence_vectors", table).axes for text in axes.texts]
    assert [label.get_text() for label in labels] == table.sentence.tolist()
    np.testing.assert_equal([label.xy for label in labels], table[["x", "y"]].to_numpy())


def test_matplotlibrc_and_rc_params_take_precedence_over_style(tmp_path, monkeypatch):
    (tmp_path / "matplotlibrc").write_text(f"font.size: {matplotlib.rcParamsDefault['font.size']}")
    monkeypatch.chdir(tmp_path)
    with matplotlib.rc_context({"lines.linewidth": 3}):
        overridden = figures.STYLE.keys() - style.get_style_defaults().keys()
    assert overridden == {"font.size", "lines.linewidth"}


def test_rc_params_are_not_lost_in_worker_processes(tmp_path, monkeypatch):
    monkeypatch.delattr(export, "map_chunks")
    (tmp_path / "results").mkdir()
    shutil.copy(RESULTS / "laptop/lengths.csv", tmp_path / "results")
    with matplotlib.rc_context({"figure.figsize": (3, 2)}):
        _, path = figures.save_all_figures(tmp_path / "results")
    assert b"/MediaBox [ 0 0 216 144 ]" in path.read_bytes()


@pytest.mark.parametrize("name", ["comparison", "sentence_vectors"])
def test_saved_figure_is_reproducible(tmp_path, name):
    write_table(tmp_path / f"{name}.csv", load_table(name).assign(corpus=INVALID_FORMULA))
    first, second = (
        [path.read_bytes() for path in figures.save_figure(name, tmp_path, tmp_path / directory)]
        for directory in "ab"
    )
    assert len(first) == 2
    assert first == second


def test_documented_example_runs(tmp_path, monkeypatch):
    (code,) = re.findall(
        r"```python\n(.*?)```", (RESULTS / "../../docs/figures.md").read_text(), re.S
    )
    (tmp_path / "data").symlink_to(RESULTS.parent)
    monkeypatch.chdir(tmp_path)
    exec(code, variables := {})
    assert (tmp_path / "figure_3.pdf").exists()
    assert find_text_defects(variables["figure"]) == []


def test_figure_3_follows_a_cycle_of_line_styles():
    cycle = matplotlib.cycler(color=["k"] * 3, linestyle=["-", "--", ":"])
    with matplotlib.rc_context({"axes.prop_cycle": cycle}):
        lines = [bars[0] for bars in draw_figure("bleu_by_length").axes[0].containers]
    assert [{"color": x.get_color(), "linestyle": x.get_linestyle()} for x in lines] == list(cycle)


def test_line_follows_the_bins_in_numeric_order_whatever_the_row_order():
    table = load_table("bleu_by_rarity").sample(frac=1, random_state=0)
    for line, *_ in draw_figure("bleu_by_rarity", table).axes[0].containers:
        assert (np.diff(line.get_xdata()) > 0).all()
