"""Figures of training on several devices."""

import pandas as pd
from matplotlib.figure import Figure

from seqstudy.figures.fitting import set_category_ticks
from seqstudy.figures.panels import (
    AxesArgument,
    add_legend,
    get_panels,
    wrap_plot,
)
from seqstudy.figures.style import (
    GREY,
    PAGE_INCHES,
    assign_colors,
    compute_error_bars,
    get_color,
    sort_by_number,
)

PART_COLORS = {
    "embedding": GREY,
    "encoder": "C0",
    "decoder": "C1",
    "attention": "C3",
    "softmax": "C2",
}


@wrap_plot
def plot_placement(table: pd.DataFrame, ax: AxesArgument = None) -> Figure:
    """Plot the parameter count on each device, stacked by model part."""
    figure, (axes,) = get_panels(ax, height=2.8, width=PAGE_INCHES)
    part_types = table.part.str.extract(f"({'|'.join(PART_COLORS)})")[0].fillna(table.part)
    millions = table.groupby(["device", part_types]).parameters.sum().unstack(fill_value=0) / 1e6
    millions = millions.loc[sort_by_number(table.device)]
    layers = (
        table.part.str.extract(r"^encoder (\d+)")[0].dropna().groupby(table.device).agg(", ".join)
    )
    labels = [
        f"{name}\nlayer {layers[name]}" if name in layers else name for name in millions.index
    ]
    bottom = 0
    stack_order = [name for name in [*PART_COLORS, *millions] if name in millions]
    for part_type, color in assign_colors(stack_order, PART_COLORS).items():
        heights = millions[part_type]
        axes.bar(range(len(labels)), heights, 0.6, bottom=bottom, color=color, label=part_type)
        bottom += heights
    set_category_ticks(axes.xaxis, labels)
    is_logical = table.device.str.startswith("CPU").all()
    axes.set(xlabel="Logical device" if is_logical else "Device", ylabel="Parameters (millions)")
    add_legend([axes])
    return figure


@wrap_plot
def plot_strategies(table: pd.DataFrame, ax: AxesArgument = None) -> Figure:
    """Plot training throughput under each device strategy."""
    figure, (axes,) = get_panels(ax)
    x = range(len(table))
    set_category_ticks(axes.xaxis, table.strategy + "\n" + table.devices)
    error_bars = compute_error_bars(table, "words_per_second")
    axes.bar(
        x, table.words_per_second, 0.6, yerr=error_bars, color=get_color(0), label="this study"
    )
    axes.plot(x, table.paper_words_per_second, "D", color=GREY, label="the paper, on its GPUs")
    axes.set_ylabel("Training words/s (95% interval)")
    axes.yaxis.set_major_formatter("{x:,.0f}")
    add_legend([axes])
    return figure
