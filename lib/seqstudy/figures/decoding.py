"""Figures of beam search and ensembles."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from seqstudy.figures.fitting import set_category_ticks
from seqstudy.figures.labels import merge_system_columns
from seqstudy.figures.panels import (
    AxesArgument,
    add_legend,
    get_panels,
    wrap_plot,
)
from seqstudy.figures.style import (
    GREY,
    assign_colors,
    compute_error_bars,
    get_color,
)


@wrap_plot
def plot_table_1(table: pd.DataFrame, ax: AxesArgument = None) -> Figure:
    """Plot the BLEU of each directly translating system, beside the paper's Table 1."""
    return draw_bleu_comparison(table, ax)[0]


def draw_bleu_comparison(
    table: pd.DataFrame, ax: AxesArgument, label: str = ""
) -> tuple[Figure, list[Axes]]:
    """Draw the paper's BLEU and the study's, labelled `label`, on separate axes: corpora differ."""
    positions = np.arange(len(table))
    figure, panels = get_panels(ax, 2, height=2.9, sharey=True)
    paper_axes, study_axes = panels
    paper_axes.plot(table.paper_bleu, positions, "D", color=GREY)
    study_axes.errorbar(
        table.bleu,
        positions,
        xerr=compute_error_bars(table, "bleu"),
        fmt="o",
        color=get_color(0),
        label=label,
    )
    paper_axes.set(title="The paper, on WMT'14", xlabel="Tokenised BLEU")
    study_axes.set(title="This study", xlabel="Tokenised BLEU (95% interval)")
    for axes in panels:
        set_category_ticks(axes.yaxis, merge_system_columns(table).system)
        axes.set_ylim(len(table) - 0.5, -0.5)
        axes.grid(axis="y")
    return figure, panels


@wrap_plot
def plot_beam_grid(table: pd.DataFrame, ax: AxesArgument = None) -> Figure:
    """Plot BLEU against beam size, for each ensemble size."""
    figure, (axes,) = get_panels(ax)
    colors = assign_colors(sorted(table.members), {1: "C1"})
    shifts = np.linspace(0.98, 1.02, len(colors))  # so that error bars do not overlap
    for (members, rows), color, shift in zip(table.groupby("members"), colors.values(), shifts):
        label = f"{members} models" if members > 1 else "1 model"
        error_bars = compute_error_bars(rows, "bleu")
        axes.errorbar(rows.beam * shift, rows.bleu, error_bars, fmt="o-", color=color, label=label)
    beams = table.beam.unique()
    axes.set(xscale="log", xlabel="Beam width", ylabel="Tokenised BLEU (95% interval)")
    axes.set_xticks(beams, map(str, beams))
    axes.xaxis.set_minor_locator(NullLocator())
    add_legend([axes])
    return figure
