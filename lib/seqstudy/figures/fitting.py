"""Wrapping, rotating and scaling the labels around axes, so that none overlaps or is clipped."""

import functools
import itertools
import textwrap
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.text import Text
from matplotlib.textpath import text_to_path

FONT_SCALES = 1, 0.9, 0.8, 0.7, 0.6, 0.5  # tried in turn, for text that does not fit
MIN_TICK_SCALE = 0.6  # tick labels that need a smaller font are rotated, and their words broken
LINE_HEIGHT = 1.2  # relative to the font size
MAX_LAYOUT_PASSES = 5


class FittingLayoutEngine(ConstrainedLayoutEngine):
    """Constrained layout that also fits labels, at the size the figure has when it is drawn."""

    def execute(self, fig: Figure) -> None:
        fit_labels(fig.axes, functools.partial(super().execute, fig))


def fit_labels(panels: Sequence[Axes], run_layout: Callable[[], object]) -> None:
    """Alternate between `run_layout()` and fitting the labels, since each affects the other."""
    run_layout()
    for _ in range(MAX_LAYOUT_PASSES):
        changes = [change for axes in panels for change in _fit_axes(axes)]
        if not any(changes):
            return
        run_layout()


def get_font_size(rc_key: Any) -> float:
    """Return the size in points of an rcParam that may be relative, such as `small`."""
    return FontProperties(size=matplotlib.rcParams[rc_key]).get_size_in_points()


def get_size(artist: Any) -> tuple[float, float]:
    """Return the width and height in points of an axes or a figure."""
    width, height = artist.bbox.size * 72 / artist.figure.dpi
    return width, height


@functools.lru_cache(4096)
def _measure_line(line: str, font: FontProperties, font_path: str) -> float:
    """`font_path` is part of the cache key, since rcParams define a family such as `serif`."""
    return text_to_path.get_text_width_height_descent(line, font, ismath=False)[0]


def measure_width(text: str, font_size: float) -> float:
    """Return the width in points of the longest line of `text`."""
    font = FontProperties(size=10)  # one size, so that the cache serves every scale
    font_path = findfont(font)
    return max(_measure_line(line, font, font_path) for line in text.split("\n")) * font_size / 10


def wrap_text(text: str, font_size: float, max_width: float, break_words: bool = True) -> str:
    """Break the lines of `text` that are wider than `max_width` points."""
    if measure_width(text, font_size) <= max_width:
        return text
    # A unit or an interval in parentheses reads best on one line.
    if measure_width(two_lines := text.replace(" (", "\n(", 1), font_size) <= max_width:
        return two_lines
    if not break_words:
        max_width = max(max_width, measure_width("\n".join(text.split()), font_size))
    lines = text.split("\n")
    line_length = max(map(len, lines))
    while line_length > 1 and (width := measure_width(text, font_size)) > max_width:
        line_length = max(min(line_length - 1, int(line_length * max_width / width) + 1), 1)
        wrapper = textwrap.TextWrapper(
            line_length, break_long_words=break_words, break_on_hyphens=False
        )
        text = "\n".join(map(wrapper.fill, lines))
    return text


def set_category_ticks(axis: Axis, names: Iterable[object]) -> None:
    """Label the positions 0, 1, ... of `axis` with `names`, wrapped, scaled or rotated to fit."""
    labels = list(map(str, names))
    dimension = 0 if axis is axis.axes.xaxis else 1
    font_size = get_font_size(["xtick.labelsize", "ytick.labelsize"][dimension])
    spacing = get_size(axis.axes)[dimension] / len(labels)  # an estimate, before layout
    if dimension == 1:
        scale, wrapped = _fit_in_box(
            labels, font_size, 0.42 * get_size(axis.figure)[0], 0.9 * spacing
        )
    else:
        max_height = min(0.33 * get_size(axis.figure)[1], get_size(axis.axes)[1])
        scale, wrapped = _fit_in_box(labels, font_size, spacing, max_height)
        are_words = all(len(label.split()) <= 1 for label in labels)  # which read well rotated
        if scale < (0.9 if are_words else MIN_TICK_SCALE) and max(map(len, labels)) > 1:
            axis.set_tick_params(labelrotation=90)
            scale, wrapped = _fit_in_box(labels, font_size, max_height, spacing)
    axis.set_ticks(range(len(labels)), wrapped)
    if scale < 1:
        axis.set_tick_params(labelsize=scale * font_size)


def _fit_in_box(
    labels: list[str], font_size: float, width: float, height: float
) -> tuple[float, list[str]]:
    """Return the largest font scale at which each label fits the box, and the wrapped labels."""
    for scale in FONT_SCALES:
        size = scale * font_size
        wrapped = [
            wrap_text(label, size, width, break_words=scale < MIN_TICK_SCALE) for label in labels
        ]
        line_count = max(label.count("\n") + 1 for label in wrapped)
        is_low_enough = line_count * LINE_HEIGHT * size <= height
        if is_low_enough and measure_width("\n".join(wrapped), size) <= width:
            break
    return scale, wrapped


def _fit_axes(axes: Axes) -> list[bool]:
    """Fit each kind of label, and return whether it changed."""
    if not axes.axison:
        return []
    width, height = get_size(axes)
    return [
        _fit_text(axes.title, width),
        _fit_text(axes.xaxis.label, width),
        _fit_text(axes.yaxis.label, height),
        _fit_ticks(axes.xaxis, dimension=0),
        _fit_ticks(axes.yaxis, dimension=1),
    ]


def _fit_text(text: Text, axes_length: float) -> bool:
    string, font_size = text.get_text(), float(text.get_fontsize())
    max_width = axes_length + 0.3 * font_size  # the padding between axes allows an overhang
    # Breaking a line within a formula that the caller added would make it invalid.
    if "$" in string.replace(r"\$", "") or measure_width(string, font_size) <= max_width:
        return False
    wrapped = wrap_text(string.replace("\n", " "), font_size, max_width, break_words=False)
    text.set_text(wrapped)
    text.set_fontsize(font_size * min(1, 0.98 * max_width / measure_width(wrapped, font_size)))
    return True


def _fit_ticks(axis: Axis, dimension: int) -> bool:
    low, high = sorted(axis.get_view_interval())
    labels = [
        label
        for label in axis.get_majorticklabels()
        if label.get_text().strip() and low <= label.get_position()[dimension] <= high
    ]
    if len(labels) < 2:
        return False
    font_size = float(labels[0].get_fontsize())
    is_rotatable = dimension == 0 and not labels[0].get_rotation()
    gap = (0.3 if is_rotatable else 0.05) * font_size * axis.figure.dpi / 72
    boxes = [label.get_window_extent() for label in labels]
    intervals = sorted((box.min[dimension], box.max[dimension]) for box in boxes)
    scale = min(
        (sum(second) - sum(first)) / (first[1] - first[0] + second[1] - second[0] + 2 * gap)
        for first, second in itertools.pairwise(intervals)
    )
    if scale >= 1:
        return False
    is_wide = max(box.width for box in boxes) > max(box.height for box in boxes)
    if is_rotatable and is_wide and scale < MIN_TICK_SCALE:
        axis.set_tick_params(labelrotation=90)
    else:
        axis.set_tick_params(labelsize=0.97 * scale * font_size)
    return True
