"""The conventions of every figure function: its table, its axes and its legend."""

import functools
import io
from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeAlias

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.transforms import offset_copy

from seqstudy.figures import fitting
from seqstudy.figures.labels import replace_codes
from seqstudy.figures.style import COLUMN_INCHES, PAGE_INCHES, STYLE

AxesArgument: TypeAlias = Axes | Sequence[Axes] | np.ndarray | None
NOTEBOOK_DPI = 200


class PlotFunction(Protocol):
    __name__: str

    def __call__(self, table: pd.DataFrame, ax: AxesArgument = None) -> Figure: ...


class _NotebookFigure(Figure):
    """A figure that IPython displays even if pyplot has not activated the inline backend."""

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        self.savefig(buffer := io.BytesIO(), format="png", dpi=NOTEBOOK_DPI)
        return buffer.getvalue(), {"width": round(self.get_figwidth() * NOTEBOOK_DPI / 2)}


def wrap_plot(plot: Callable[[pd.DataFrame, AxesArgument], Figure]) -> PlotFunction:
    """Give `plot` a copy of its table with display text, and fit the labels of a caller's axes."""

    @functools.wraps(plot)
    def run_plot(table: pd.DataFrame, ax: AxesArgument = None) -> Figure:
        if table is None or table.empty:
            raise ValueError(f"{plot.__name__} got an empty table, or None.")
        figure = plot(_prepare_table(table), ax)
        if ax is not None:  # the library's own figures have a layout engine that does this
            engine = figure.get_layout_engine()
            fitting.fit_labels(_list_axes(ax), lambda: engine.execute(figure) if engine else None)
        return figure

    return run_plot


def escape_math(value: Any) -> Any:
    """Escape the dollar signs of a string, which matplotlib would parse as a formula."""
    is_parsed = isinstance(value, str) and matplotlib.rcParams["text.parse_math"]
    return value.replace("$", r"\$") if is_parsed else value


def get_panels(
    ax: AxesArgument,
    count: int = 1,
    height: float = 2.4,
    width: float | None = None,
    is_stacked: bool = False,
    **subplot_options: Any,
) -> tuple[Figure, list[Axes]]:
    """Return the caller's axes and their figure, or a new figure if `ax` is None.

    Args:
        ax: One axes, or a sequence of `count`.
        count: The number of panels.
        height: In inches at the font size of `STYLE`, unless the caller changed `figure.figsize`.
        width: Likewise. By default a column for one panel, and a page for several.
        is_stacked: Arrange the panels vertically, as a portrait `figure.figsize` also does.
        **subplot_options: Passed to `Figure.subplots`. `sharey` also links the caller's axes.
    """
    if ax is None:
        size = matplotlib.rcParams["figure.figsize"]
        if list(size) == list(matplotlib.rcParamsDefault["figure.figsize"]):
            width = width or (PAGE_INCHES if count > 1 else COLUMN_INCHES)
            size = np.array([width, height]) * matplotlib.rcParams["font.size"] / STYLE["font.size"]
        else:
            is_stacked |= size[1] > size[0]
        figure = _NotebookFigure(tuple(size), layout=fitting.FittingLayoutEngine())
        FigureCanvasAgg(figure)  # caches the renderer that measures text
        shape = (count, 1) if is_stacked else (1, count)
        return figure, list(figure.subplots(*shape, squeeze=False, **subplot_options).flat)
    panels = _list_axes(ax)
    if len(panels) != count:
        raise ValueError(f"ax must hold {count} axes for this table, but it holds {len(panels)}.")
    if subplot_options.get("sharey"):
        _share_y_axis(panels)
    return panels[0].figure.figure, panels  # the root of a subfigure


def set_shared_ylabel(panels: Sequence[Axes], label: str) -> None:
    """Label the y axis of the first panel in each row."""
    for axes in _get_row_starts(panels):
        axes.set_ylabel(label)


def add_legend(panels: Sequence[Axes], **legend_options: Any) -> None:
    """Add one legend for the distinct labels of `panels`, where it covers no data.

    It goes below several panels that fill a figure with constrained layout. Otherwise it goes
    above the first panel, so that it takes no space from the caller's other axes.
    """
    entries: dict[str, Any] = {}
    for axes in panels:
        for handle, label in zip(*axes.get_legend_handles_labels()):
            entries.setdefault(label, handle)
    if not entries:
        return
    first, figure = panels[0], panels[0].figure.figure
    is_constrained = isinstance(figure.get_layout_engine(), ConstrainedLayoutEngine)
    if len(panels) > 1 and is_constrained and set(panels) == set(figure.axes):
        labels, options = _fit_legend(list(entries), 0.97 * fitting.get_size(figure)[0])
        options |= legend_options
        figure.legend(entries.values(), labels, loc="outside lower center", **options)
        return
    width = fitting.get_size(first)[0]
    labels, options = _fit_legend(list(entries), width)
    title_size = fitting.get_font_size("axes.titlesize")
    title_lines = fitting.wrap_text(first.get_title(), title_size, 0.8 * width).splitlines()
    offset = 1.3 * title_size * len(title_lines)
    anchor = offset_copy(first.transAxes, figure, y=offset, units="points")
    options |= {"bbox_to_anchor": (0.5, 1), "bbox_transform": anchor} | legend_options
    first.legend(entries.values(), labels, loc="lower center", **options)


def _fit_legend(labels: list[str], max_width: float) -> tuple[list[str], dict[str, Any]]:
    """Return wrapped `labels`, and legend options with as many columns as fit `max_width`."""
    rc, font_size = matplotlib.rcParams, fitting.get_font_size("legend.fontsize")
    handle_width = font_size * (rc["legend.handlelength"] + rc["legend.handletextpad"])
    labels = [fitting.wrap_text(label, font_size, max_width - handle_width) for label in labels]
    widths = [handle_width + fitting.measure_width(label, font_size) for label in labels]
    for row_count in range(1, len(labels) + 1):
        columns = np.array_split(widths, -(-len(labels) // row_count))
        spacing = font_size * rc["legend.columnspacing"] * (len(columns) - 1)
        if sum(map(max, columns)) + spacing <= max_width:
            break
    return labels, {"ncols": len(columns)}


def _prepare_table(table: pd.DataFrame) -> pd.DataFrame:
    text_columns = table.select_dtypes(exclude=["number", "bool"]).columns
    # As objects, since a categorical column keeps the categories of rows that were filtered out.
    table = replace_codes(table.astype(dict.fromkeys(text_columns, object)))
    for name in text_columns:
        table[name] = table[name].map(escape_math)
    return table


def _list_axes(ax: AxesArgument) -> list[Axes]:
    panels = list(np.ravel(np.array(ax, dtype=object)))
    if not all(isinstance(axes, Axes) for axes in panels):
        raise TypeError(f"ax must be a matplotlib Axes or a sequence of them, not {ax!r}.")
    return panels


def _get_row_starts(panels: Sequence[Axes]) -> list[Axes]:
    return list({round(axes.bbox.y0): axes for axes in reversed(panels)}.values())


def _share_y_axis(panels: Sequence[Axes]) -> None:
    row_starts = _get_row_starts(panels)
    for axes in panels[1:]:
        if len(axes.get_shared_y_axes().get_siblings(axes)) == 1:
            axes.sharey(panels[0])
            axes.tick_params(labelleft=axes in row_starts)
