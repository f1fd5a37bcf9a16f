"""Figures of one sentence in a model: its beam, its recurrent states and its attention."""

from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from seqstudy.figures.annotations import limit_text_size
from seqstudy.figures.fitting import set_category_ticks
from seqstudy.figures.panels import AxesArgument, escape_math, get_panels, wrap_plot
from seqstudy.figures.style import COLUMN_INCHES, GREY, LIGHT_GREY, PAGE_INCHES, get_color

STATE_TITLES = {
    "input_gate": "Input gate",
    "forget_gate": "Forget gate",
    "output_gate": "Output gate",
    "update_gate": "Update gate",
    "reset_gate": "Reset gate",
    "candidate": "Candidate",
    "c": "Cell state c",
    "h": "Hidden state h",
}


@wrap_plot
def plot_beam_tree(table: pd.DataFrame, ax: AxesArgument = None) -> Figure:
    """Plot a beam search as a tree, and highlight the finished path of highest `log_prob`.

    `table` has a row for each hypothesis and `step` (from 1), with its earlier tokens in `prefix`
    (joined by spaces), its last `token`, its cumulative `log_prob`, and `is_finished`.
    """
    nodes = _lay_out_tree(table)
    best_path = _find_best_path(nodes)
    step_count, row_count = nodes.step.max() - nodes.step.min() + 1, nodes.y.max() + 1
    width = max(COLUMN_INCHES, 0.68 * step_count)
    figure, (axes,) = get_panels(ax, height=0.7 + 0.42 * row_count, width=width)
    texts, line_width = [], matplotlib.rcParams["lines.linewidth"]
    for node in nodes.itertuples():
        is_best = node.Index in best_path
        color = get_color(0) if is_best else GREY
        line = {"color": color, "linewidth": line_width * (1.2 if is_best else 0.5)}
        if node.parent >= 0:
            axes.plot([node.step - 1, node.step], [nodes.y[node.parent], node.y], **line)
        box = {
            "boxstyle": "square,pad=0.2" if node.is_finished else "round,pad=0.2,rounding_size=0.5",
            "facecolor": LIGHT_GREY if node.is_finished else axes.get_facecolor(),
            "edgecolor": color,
            "linewidth": line["linewidth"],
        }
        label = f"{node.token}\n{node.log_prob:.2f}"
        options = {"weight": "bold", "color": color} if is_best else {}
        texts.append(
            axes.text(node.step, node.y, label, options, ha="center", va="center", bbox=box)
        )
    limit_text_size(axes, texts, 0.76, 0.7)
    axes.set(xlim=(nodes.step.min() - 0.5, nodes.step.max() + 0.5), ylim=(row_count - 0.5, -0.5))
    axes.set(xticks=nodes.step.unique(), yticks=[])
    axes.set_xlabel("Step (shaded: finished hypothesis)")
    axes.spines[["left", "right", "top"]].set_visible(False)
    return figure


def _lay_out_tree(table: pd.DataFrame) -> pd.DataFrame:
    """Add each node's `parent` index (-1 if absent from `table`) and its row `y`."""
    nodes = table.reset_index(drop=True).assign(parent=-1, y=0)
    indices: dict[tuple[int, str], int] = {}  # by step and the tokens up to that step
    for step, rows in nodes.groupby("step"):
        prefixes = ["" if pd.isna(prefix) else str(prefix) for prefix in rows.prefix]
        parents = [indices.get((step - 1, prefix), -1) for prefix in prefixes]
        nodes.loc[rows.index, "parent"] = parents
        # Edges do not cross if the children are in the order of their parents.
        order = np.lexsort((-rows.log_prob, nodes.y.reindex(parents)))
        nodes.loc[rows.index[order], "y"] = np.arange(len(rows))
        for index, prefix, token in zip(rows.index, prefixes, rows.token):
            indices[step, f"{prefix} {token}" if step > 1 else str(token)] = index
    return nodes


def _find_best_path(nodes: pd.DataFrame) -> list[int]:
    finished = nodes.log_prob[nodes.is_finished.astype(bool)]
    path = [finished.idxmax()] if len(finished) else []
    while path and (parent := nodes.parent[path[-1]]) >= 0:
        path.append(parent)
    return path


@wrap_plot
def plot_states(table: pd.DataFrame, ax: AxesArgument = None) -> Figure:
    """Plot a heat map of each gate and state of one recurrent layer over a sentence.

    `table` has a row for each `step` and `unit`, with the step's `token` and any columns of
    `STATE_TITLES`. `ax` holds one axes for each of those columns that has values.
    """
    columns = [name for name in STATE_TITLES if name in table and table[name].notna().any()]
    if not columns:
        raise ValueError(f"table needs one of the columns {', '.join(STATE_TITLES)}.")
    if table.duplicated(["step", "unit"]).any():
        raise ValueError("table has several rows for one step and unit. Select a single layer.")
    tokens = table.drop_duplicates("step").sort_values("step").token
    height, width = 0.6 + 1.05 * len(columns), max(PAGE_INCHES, 0.14 * len(tokens))
    figure, panels = get_panels(ax, len(columns), height, width, is_stacked=True, sharex=True)
    for axes, column in zip(panels, columns):
        values = table.pivot(index="unit", columns="step", values=column)
        if column.endswith("_gate"):
            _draw_heat_map(axes, values, vmin=0, vmax=1)
        else:
            limit = table[column].abs().max() or 1
            _draw_heat_map(axes, values, vmin=-limit, vmax=limit, cmap="RdBu_r")
        set_category_ticks(axes.xaxis, tokens)
        rows = range(0, len(values), -(-len(values) // 4))
        axes.set_yticks(rows, map(str, values.index[rows]))
        axes.set(title=STATE_TITLES[column], ylabel="Unit")
    return figure


@wrap_plot
def plot_attention(table: pd.DataFrame, ax: AxesArgument = None) -> Figure:
    """Plot attention weights, with target tokens as the index and source tokens as the columns."""
    height, width = 1.1 + 0.18 * np.array(table.shape)
    figure, (axes,) = get_panels(ax, height=max(height, 2.4), width=max(width + 0.5, COLUMN_INCHES))
    _draw_heat_map(axes, table, "Attention weight", vmin=0, vmax=1)
    set_category_ticks(axes.xaxis, map(escape_math, table.columns))
    set_category_ticks(axes.yaxis, map(escape_math, table.index))
    axes.set(xlabel="Source", ylabel="Target")
    return figure


def _draw_heat_map(axes: Axes, values: pd.DataFrame, label: str = "", **options: Any) -> None:
    image = axes.imshow(
        values.to_numpy(float), aspect="auto", interpolation="nearest", origin="upper", **options
    )
    # An inset adds no axes to the caller's grid.
    bar_axes = axes.inset_axes((1.02, 0, 0.025, 1))
    axes.figure.colorbar(image, cax=bar_axes, label=label, ticks=MaxNLocator(2))
    axes.grid(False)
