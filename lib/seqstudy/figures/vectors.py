"""Figures of sentence vectors."""

import pandas as pd
from matplotlib.figure import Figure

from seqstudy.figures.annotations import label_points
from seqstudy.figures.fitting import set_category_ticks
from seqstudy.figures.panels import (
    AxesArgument,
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
def plot_sentence_vectors(table: pd.DataFrame, ax: AxesArgument = None) -> Figure:
    """Plot PCA projections of sentence vectors, each labelled with its sentence."""
    table = table.assign(unknown=table.unknown.astype("string").fillna(""))
    panel_tables = table.groupby("panel")
    figure, panels = get_panels(ax, len(panel_tables), height=3.2)
    group_colors = assign_colors(sorted(table.group), {1: "C0", 2: "C1"})
    for axes, (_, rows) in zip(panels, panel_tables):
        colors = [group_colors[group] for group in rows.group]
        axes.scatter(rows.x, rows.y, c=colors)
        axes.margins(0.25)
        names = [
            row.sentence + (row.unknown and f" [unknown: {row.unknown}]")
            for row in rows.itertuples()
        ]
        label_points(axes, rows[["x", "y"]].to_numpy(), names, colors)
        axes.set_xlabel(f"First component ({rows.x_variance.iloc[0]:.0f}% of variance)")
        axes.set_ylabel(f"Second component ({rows.y_variance.iloc[0]:.0f}%)")
    return figure


@wrap_plot
def plot_voice_or_order(table: pd.DataFrame, ax: AxesArgument = None) -> Figure:
    """Plot each encoder's probe accuracy in both voices, and its raw distances."""
    titles = {
        "same_voice": "Roles found in active sentences",
        "other_voice": "Roles found in passive sentences",
        "percent": "Nearer the passive than the swap",
    }
    columns = [column for column in titles if column in table]
    figure, panels = get_panels(ax, len(columns), height=2.1, sharey=True)
    for axes, column in zip(panels, columns):
        error_bars = compute_error_bars(table, column)
        axes.errorbar(
            table[column], range(len(table)), xerr=error_bars, fmt="o", color=get_color(0)
        )
        set_category_ticks(axes.yaxis, table.encoder)
        axes.axvline(50, linestyle="--", color=GREY)
        axes.set(title=titles[column], xlim=(-4, 104), ylim=(len(table) - 0.5, -0.5))
        axes.set_xlabel(f"% of {table.sets.iloc[0]} sets (95% interval)")
        axes.grid(axis="y")
    return figure
