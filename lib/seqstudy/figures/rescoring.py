"""Figures of the phrase-based system and its rescoring."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from seqstudy.figures.decoding import draw_bleu_comparison
from seqstudy.figures.panels import (
    AxesArgument,
    add_legend,
    get_panels,
    wrap_plot,
)
from seqstudy.figures.style import (
    GREY,
    ORDER_COLORS,
    assign_colors,
    compute_error_bars,
    get_color,
    plot_with_interval,
)


@wrap_plot
def plot_table_2(table: pd.DataFrame, ax: AxesArgument = None) -> Figure:
    """Plot the BLEU of each rescoring system, beside the paper's Table 2."""
    figure, panels = draw_bleu_comparison(table, ax, label="even average")
    if "tuned_bleu" in table:
        study_axes, error_bars = panels[1], compute_error_bars(table, "tuned_bleu")
        study_axes.errorbar(
            table.tuned_bleu,
            np.arange(len(table)) + 0.25,
            xerr=error_bars,
            fmt="s",
            color=get_color(2),
            label="tuned weight",
        )
        add_legend(panels)
    return figure


@wrap_plot
def plot_weight_curve(table: pd.DataFrame, ax: AxesArgument = None) -> Figure:
    """Plot validation BLEU against the LSTM's interpolation weight."""
    figure, (axes,) = get_panels(ax, height=2.7)
    preferred = {
        system: "C1" if "forward" in system else "C0" if system.startswith("1 ") else "C2"
        for system in table.system.unique()
    }
    colors = assign_colors(table.system, preferred)
    for system, rows in table.groupby("system", sort=False):
        axes.plot(rows.weight, rows.bleu, ".-", color=colors[system], label=system)
    axes.axvline(0.5, linestyle="--", color=GREY, label="the paper's even average")
    axes.set(xlabel="Weight of the LSTM's score", ylabel="Validation BLEU")
    add_legend([axes])
    return figure


@wrap_plot
def plot_list_sizes(table: pd.DataFrame, ax: AxesArgument = None) -> Figure:
    """Plot oracle and rescored BLEU against n-best list size."""
    figure, (axes,) = get_panels(ax, height=2.7)
    colors = assign_colors(table.system, dict.fromkeys(table.system, "C2") | {"oracle": GREY})
    for system, rows in table.groupby("system", sort=False):
        plot_with_interval(axes, rows["size"], rows, "bleu", colors[system], system)
    axes.set(
        xscale="log", xlabel="Hypotheses in a list, at most", ylabel="Test BLEU (95% interval)"
    )
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.xaxis.set_minor_locator(NullLocator())
    add_legend([axes])
    return figure


@wrap_plot
def plot_time_lags(table: pd.DataFrame, ax: AxesArgument = None) -> Figure:
    """Plot the cumulative distribution of time lags for each source order."""
    figure, (axes,) = get_panels(ax, height=2.7)
    colors = assign_colors(table.order, ORDER_COLORS)
    for order, rows in table.groupby("order"):
        label = (
            f"{order}: shortest {rows.shortest_lag.iloc[0]:.1f}, mean {rows.mean_lag.iloc[0]:.1f}"
        )
        axes.plot(rows.lag, rows.percent.cumsum(), color=colors[order], label=label)
    axes.set(xlabel="Steps from a word to its translation", ylabel="Word pairs within that lag (%)")
    axes.set(xlim=(0, None), ylim=(0, None))
    add_legend([axes])
    return figure
