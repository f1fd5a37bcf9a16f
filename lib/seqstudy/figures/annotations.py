"""Text inside axes, scaled and positioned when the figure is drawn and the axes' size is final."""

import functools
from collections.abc import Callable, Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.text import Annotation, Text

from seqstudy.figures.fitting import FONT_SCALES, get_font_size, get_size, wrap_text

GRID_SIZE = 48  # candidate label positions along each axis
MIN_SCALE_FOR_ADJACENCY = 0.6  # below it, a label far from its point is better than a smaller one


class _DrawHook(Artist):
    """Calls `callback(renderer)` before the other artists of its axes are drawn."""

    def __init__(self, callback: Callable[[RendererBase], None]) -> None:
        super().__init__()
        self.set(zorder=-np.inf, in_layout=False)
        self._callback = callback

    def draw(self, renderer: RendererBase) -> None:
        self._callback(renderer)


def limit_text_size(axes: Axes, texts: Sequence[Text], width: float, height: float) -> None:
    """Scale `texts` down by one factor, until each fits `width` by `height` in data units."""
    for text in texts:
        text.set_in_layout(False)
    font_size = float(texts[0].get_fontsize())
    axes.add_artist(_DrawHook(functools.partial(_scale, axes, texts, (width, height), font_size)))


def label_points(
    axes: Axes, points: np.ndarray, names: Sequence[str], colors: Sequence[str]
) -> None:
    """Write each name in the free area nearest to its point. `points` has shape [count, 2]."""
    font_size = get_font_size("legend.fontsize")
    line = {"arrowstyle": "-", "alpha": 0.6, "linewidth": 0.05 * font_size, "shrinkA": 0}
    labels = [
        axes.annotate(
            name,
            tuple(point),
            (0.5, 0.5),
            textcoords="axes fraction",
            arrowprops=line | {"color": color},
            color=color,
            ha="center",
            va="center",
            in_layout=False,
        )
        for point, name, color in zip(points, names, colors)
    ]
    axes.add_artist(_DrawHook(functools.partial(_arrange, axes, labels, names, font_size)))


def _scale(
    axes: Axes,
    texts: Sequence[Text],
    max_size: tuple[float, float],
    font_size: float,
    renderer: RendererBase,
) -> None:
    max_pixels = abs(axes.transData.transform(max_size) - axes.transData.transform((0, 0)))
    for text in texts:
        text.set_fontsize(font_size)
    pixels = np.max([text.get_window_extent(renderer).size for text in texts], axis=0)
    for text in texts:
        text.set_fontsize(font_size * min(1, *(max_pixels / pixels)))


def _arrange(
    axes: Axes,
    labels: Sequence[Annotation],
    names: Sequence[str],
    font_size: float,
    renderer: RendererBase,
) -> None:
    """Position `labels` at the largest font size at which none overlaps."""
    points = axes.transData.transform([label.xy for label in labels]) - axes.bbox.min
    area = np.array(axes.bbox.size)
    for scale in FONT_SCALES:
        size = scale * font_size
        for label, name in zip(labels, names):
            max_width = min(13 * size, 0.5 * get_size(axes)[0])
            label.set(fontsize=size, text=wrap_text(name, size, max_width, break_words=False))
        sizes = np.array([Text.get_window_extent(label, renderer).size for label in labels])
        padding = 0.4 * size * axes.figure.dpi / 72
        centers, has_overlap = _find_positions(points, sizes + padding, area, padding)
        is_adjacent = (abs(centers - points) - sizes / 2).max() <= 4 * padding
        if not has_overlap and (is_adjacent or scale <= MIN_SCALE_FOR_ADJACENCY):
            break
    for label, center in zip(labels, centers / area):
        label.set_position(tuple(center))


def _find_positions(
    points: np.ndarray, sizes: np.ndarray, area: np.ndarray, point_radius: float
) -> tuple[np.ndarray, bool]:
    """Choose the centres of boxes of `sizes` greedily, and return them and whether any overlap."""
    fractions = np.stack(np.meshgrid(*[np.linspace(0, 1, GRID_SIZE)] * 2), axis=-1).reshape(-1, 2)
    centers, radii = list(points), [np.full(2, point_radius)] * len(points)  # of occupied boxes
    has_overlap = False
    for point, size in zip(points, sizes):
        candidates = size / 2 + fractions * (area - size)
        depths = size / 2 + np.array(radii) - abs(candidates[:, None] - np.array(centers))
        overlaps = depths.clip(0).prod(axis=2).sum(axis=1)
        # The distance from the box's edge, without its corners: a centred label is less ambiguous.
        offsets = abs(candidates - point)
        gaps = np.hypot(*(offsets - size / 2).clip(0).T) + 0.2 * np.hypot(*offsets.T)
        best = np.lexsort((gaps, overlaps))[0]
        has_overlap |= overlaps[best] > 0
        centers.append(candidates[best])
        radii.append(size / 2)
    return np.array(centers[len(points) :]), has_overlap
