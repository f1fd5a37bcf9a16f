"""Figures of quality by length, rarity and position."""

from collections.abc import Sequence
from typing import Any

import matplotlib
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from seqstudy.figures.fitting import set_category_ticks
from seqstudy.figures.panels import (
    AxesArgument,
    add_legend,
    get_panels,
    wrap_plot,
)
from seqstudy.figures.style import (
    COLUMN_INCHES,
    GREY,
    ORDER_COLORS,
    PAGE_INCHES,
    assign_colors,
    compute_error_bars,
    plot_with_interval,
    sort_by_number,
)

MIN_SENTENCES = 5  # a smaller bin has no reliable bootstrap interval
LABELS = {
    "bleu": "Test BLEU (95% interval)",
    "loss": "Nats per token (95% interval)",
    "length_ratio": "Length ratio",
}


def _plot_by_bin(
    table: pd.DataFrame, ax: AxesArgument, xlabel: str, columns: Sequence[str] = ("bleu",)
) -> Figure:
    """Plot the first of `columns` by bin, and any second one in a small panel below it."""
    bins = pd.Index(sort_by_number(table.bin))
    figure, panels = get_panels(
        ax,
        len(columns),
        height=2.1 + 0.8 * len(columns),
        width=PAGE_INCHES if len(bins) > 6 else COLUMN_INCHES,
        is_stacked=True,
        sharex=True,
        height_ratios=[5, 2][: len(columns)],
    )
    colors = assign_colors(table.system, ORDER_COLORS | {"attention": "C2", "phrase-based": GREY})
    cycle = list(matplotlib.rcParams["axes.prop_cycle"])
    for index, (system, rows) in enumerate(table.groupby("system", sort=False)):
        style: dict[str, Any] = {"marker": "o", "color": colors[system]}
        if set(cycle[0]) != {"color"}:  # such as line styles, for a figure in black and white
            style |= cycle[index % len(cycle)]
        shift = 0.3 / max(len(colors), 3) * (index - (len(colors) - 1) / 2)
        rows = rows.sort_values("bin", key=bins.get_indexer)
        x = bins.get_indexer(rows.bin) + shift
        for axes, column in zip(panels, columns):
            values = rows[column].where(rows.sentences >= MIN_SENTENCES)
            error_bars = compute_error_bars(rows, column) if f"{column}_low" in rows else None
            axes.errorbar(x, values, error_bars, label=system, **style)
            axes.set_ylabel(LABELS[column])
    for axes in panels[1:]:  # the references' length
        axes.axhline(1, color=GREY, linewidth=matplotlib.rcParams["axes.linewidth"], zorder=0)
    sentence_counts = dict(zip(table.bin, table.sentences))
    set_category_ticks(panels[-1].xaxis, [f"{name}\nn={sentence_counts[name]:,}" for name in bins])
    panels[-1].set(xlabel=xlabel, xlim=(-0.5, len(bins) - 0.5))
    panels[0].set_ylim(0, None)
    add_legend(panels[:1])
    return figure


@wrap_plot
def plot_bleu_by_length(table: pd.DataFrame, ax: AxesArgument = None) -> Figure:
    """Plot each system's BLEU by source length, and in a new figure any `length_ratio` too."""
    has_ratio = ax is None and "length_ratio" in table
    columns = ["bleu", "length_ratio"] if has_ratio else ["bleu"]
    return _plot_by_bin(table, ax, "Source length (words)", columns)


@wrap_plot
def plot_bleu_by_rarity(table: pd.DataFrame, ax: AxesArgument = None) -> Figure:
    """Plot each system's BLEU by the mean frequency rank of the source words."""
    return _plot_by_bin(table, ax, "Mean frequency rank of the source's words")


@wrap_plot
def plot_loss_by_length(table: pd.DataFrame, ax: AxesArgument = None) -> Figure:
    """Plot each system's loss per token by source length."""
    return _plot_by_bin(table, ax, "Source length (words)", ["loss"])


@wrap_plot
def plot_loss_by_position(table: pd.DataFrame, ax: AxesArgument = None) -> Figure:
    """Plot the loss at each target position, for each source order."""
    figure, (axes,) = get_panels(ax, height=2.6)
    colors = assign_colors(table.order, ORDER_COLORS)
    for order, rows in table.groupby("order"):
        plot_with_interval(axes, rows.position, rows, "loss", colors[order], order)
    axes.set(xlabel="Position in the target", ylabel=LABELS["loss"], ylim=(0, None))
    axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
    add_legend([axes])
    return figure
