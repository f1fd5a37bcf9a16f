"""Figures of the training experiments."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from seqstudy.figures.fitting import set_category_ticks
from seqstudy.figures.panels import (
    AxesArgument,
    add_legend,
    get_panels,
    set_shared_ylabel,
    wrap_plot,
)
from seqstudy.figures.style import (
    GREY,
    LIGHT_GREY,
    ORDER_COLORS,
    assign_colors,
    compute_error_bars,
    get_color,
)


@wrap_plot
def plot_curves(table: pd.DataFrame, ax: AxesArgument = None) -> Figure:
    """Plot training and validation perplexity by epoch, with one panel per recipe."""
    recipes = table.groupby("recipe", sort=False)
    figure, panels = get_panels(ax, len(recipes), sharey=True)
    colors = assign_colors(table.order, ORDER_COLORS)
    for axes, (recipe, runs) in zip(panels, recipes):
        for (order, _), log in runs.groupby(["order", "model"]):
            for values, style, split in [
                (log.valid_perplexity, ".-", "validation"),
                (log.train_perplexity, "x:", "training"),
            ]:
                axes.plot(log.epoch, values, style, color=colors[order], label=f"{order}, {split}")
        axes.set(
            title=f"{recipe[:1].upper()}{recipe[1:]} recipe, a line for each seed",
            xlabel="Epoch",
            yscale="log",
        )
        axes.set_xlim(0, 1.05 * max(1, runs.epoch.max()))
        axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 3, 5)))
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_formatter(NullFormatter())
    set_shared_ylabel(panels, "Perplexity")
    add_legend(panels)
    return figure


@wrap_plot
def plot_depth(table: pd.DataFrame, ax: AxesArgument = None) -> Figure:
    """Plot test perplexity against layer count, with the paper's trend."""
    figure, (axes,) = get_panels(ax)
    is_wide = table.model.str.startswith("wide") | (table.units > table.units.min())
    deep = table[~is_wide]
    for rows, style, color in [(deep, "o-", get_color(0)), (table[is_wide], "s", get_color(1))]:
        if len(rows):
            note = "" if rows is deep else ", as large as the deepest"
            axes.errorbar(
                rows.layers,
                rows.perplexity,
                compute_error_bars(rows, "perplexity"),
                fmt=style,
                color=color,
                label=f"{rows.units.iloc[0]:,} units{note}",
            )
    if len(deep):
        expected = deep.perplexity.iloc[0] * 0.9 ** (deep.layers - deep.layers.iloc[0])
        axes.plot(deep.layers, expected, "--", color=GREY, label="the paper's 10% a layer")
    axes.set(
        xlabel="Layers", ylabel="Test perplexity (95% interval)", xticks=sorted(set(table.layers))
    )
    add_legend([axes])
    return figure


@wrap_plot
def plot_batching(table: pd.DataFrame, ax: AxesArgument = None) -> Figure:
    """Plot training throughput under each batching order."""
    figure, (axes,) = get_panels(ax)
    labels = [f"{row.order}\n{row.padding_percent:.0f}% padding" for row in table.itertuples()]
    set_category_ticks(axes.xaxis, labels)
    axes.bar(
        range(len(table)),
        table.words_per_second,
        0.6,
        yerr=compute_error_bars(table, "words_per_second"),
        color=get_color(0),
    )
    for words_per_second in table.words_per_second[table.order == "at random"]:
        axes.axhline(2 * words_per_second, linestyle="--", color=GREY, label="the paper's doubling")
    axes.set_ylabel("Training words/s (95% interval)")
    axes.yaxis.set_major_formatter("{x:,.0f}")
    add_legend([axes])
    return figure


@wrap_plot
def plot_plain_rnn(table: pd.DataFrame, ax: AxesArgument = None) -> Figure:
    """Plot the tanh RNN's test perplexity with its own and with shuffled sources."""
    figure, (axes,) = get_panels(ax)
    orders = pd.Index(table.order.unique())
    colors = assign_colors(sorted(table.source), {"own": "C0", "shuffled": LIGHT_GREY})
    width = 0.8 / max(len(colors), 2)
    for index, (source, rows) in enumerate(table.groupby("source")):
        positions = orders.get_indexer(rows.order) + width * (index - (len(colors) - 1) / 2)
        error_bars, label = compute_error_bars(rows, "perplexity"), f"{source} source"
        axes.bar(
            positions, rows.perplexity, width, yerr=error_bars, color=colors[source], label=label
        )
    set_category_ticks(axes.xaxis, [f"tanh, {order}" for order in orders])
    axes.set_ylabel("Test perplexity (95% interval)")
    add_legend([axes])
    return figure
