"""Figures of the corpus and its batches."""

import pandas as pd
from matplotlib.figure import Figure

from seqstudy.figures.panels import (
    AxesArgument,
    add_legend,
    get_panels,
    set_shared_ylabel,
    wrap_plot,
)
from seqstudy.figures.style import (
    LIGHT_GREY,
    PAGE_INCHES,
    SIDE_COLORS,
    assign_colors,
    get_color,
)


@wrap_plot
def plot_lengths(table: pd.DataFrame, ax: AxesArgument = None) -> Figure:
    """Plot the histogram of training sentence lengths on each side."""
    figure, (axes,) = get_panels(ax)
    colors = assign_colors(table.side, SIDE_COLORS)
    for side, rows in table.groupby("side"):
        axes.step(rows.words, rows.sentences, where="mid", color=colors[side], label=side)
    axes.set(xlabel="Length (tokens)", ylabel="Training sentences", xlim=(0, None), ylim=(0, None))
    add_legend([axes])
    return figure


@wrap_plot
def plot_coverage(table: pd.DataFrame, ax: AxesArgument = None) -> Figure:
    """Plot the percentage of training tokens covered against vocabulary size."""
    figure, (axes,) = get_panels(ax)
    colors = assign_colors(table.side, SIDE_COLORS)
    for side, rows in table.groupby("side"):
        (line,) = axes.plot(rows.words, rows.percent, color=colors[side], label=side)
        for chosen in rows[rows.chosen].itertuples():
            line.set_label(f"{side}: {chosen.words:,} words cover {chosen.percent:.1f}%")
            axes.plot(chosen.words, chosen.percent, "o", color=colors[side])
    axes.set(xscale="log", xlabel="Commonest words kept", ylabel="Training tokens covered (%)")
    axes.set_ylim(0, 104)
    axes.xaxis.set_major_formatter("{x:,.0f}")
    add_legend([axes])
    return figure


@wrap_plot
def plot_batch_shapes(table: pd.DataFrame, ax: AxesArgument = None) -> Figure:
    """Plot the tokens and padding of a typical batch under each batching order."""
    batches = table.groupby("order")
    figure, panels = get_panels(ax, len(batches), width=PAGE_INCHES, sharex=True, sharey=True)
    for axes, (order, rows) in zip(panels, batches):
        edges = range(len(rows) + 1)
        for tokens, color, label in [
            ([rows.tokens.max()] * len(rows), LIGHT_GREY, "padding"),
            (rows.tokens, get_color(0), "tokens"),
        ]:
            axes.stairs(
                tokens, edges, orientation="horizontal", fill=True, color=color, label=label
            )
        padding = rows.epoch_padding_percent.iloc[0]
        axes.set(
            title=f"Batched {order}: {padding:.0f}% of an epoch is padding",
            xlabel="Time step",
            xlim=(0, 1.05 * table.tokens.max()),
        )
    panels[0].set_ylim(batches.size().max(), 0)
    set_shared_ylabel(panels, "Sentence in a typical batch")
    add_legend(panels)
    return figure
