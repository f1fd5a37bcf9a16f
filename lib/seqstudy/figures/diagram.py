"""The encoder-decoder, unrolled over a toy sentence."""

import matplotlib
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch
from matplotlib.text import Text

from seqstudy.config.registries import CELLS
from seqstudy.figures.annotations import limit_text_size
from seqstudy.figures.fitting import get_size
from seqstudy.figures.panels import (
    AxesArgument,
    get_panels,
    wrap_plot,
)
from seqstudy.figures.style import (
    GREY,
    PAGE_INCHES,
    get_color,
)

SOURCE, TARGET = ["A", "B", "C"], ["W", "X", "Y", "Z"]
HALF_WIDTH, HALF_HEIGHT = 0.33, 0.24


@wrap_plot
def plot_architecture(table: pd.DataFrame, ax: AxesArgument = None) -> Figure:
    """Plot the unrolled encoder-decoder that the table's single row describes."""
    (model,) = table.itertuples()
    has_attention = getattr(model, "attention", False)  # a table of release 0.1 has no such column
    encoder_inputs = [*(SOURCE[::-1] if model.reverse else SOURCE), "<eos>"]
    decoder_inputs, outputs = ["<eos>", *TARGET], [*TARGET, "<eos>"]
    # The decoder is offset, to leave space for the arrows that pass it the encoder's state.
    columns = [
        *range(len(encoder_inputs)),
        *(len(encoder_inputs) + 0.6 + step for step in range(len(decoder_inputs))),
    ]
    top = model.layers + has_attention + 1
    figure, (axes,) = get_panels(ax, height=1.4 + 0.42 * (top - 1), width=PAGE_INCHES)
    words, box_labels = [], []
    for step, (x, word) in enumerate(zip(columns, encoder_inputs + decoder_inputs)):
        is_decoder = step >= len(encoder_inputs)
        words.append(axes.text(x, 0, word, ha="center", va="center"))
        for y in range(1, model.layers + 1):
            color = get_color(1 if is_decoder else 0)
            box_labels.append(_draw_box(axes, x, y, CELLS[model.cell].label, color))
            _draw_arrow(axes, (x, y - 1 + HALF_HEIGHT), (x, y - HALF_HEIGHT))
            if step:
                color = get_color(2) if step == len(encoder_inputs) else GREY
                style = "<|-|>" if has_attention and not is_decoder else "-|>"
                start = columns[step - 1] + HALF_WIDTH, y
                _draw_arrow(axes, start, (x - HALF_WIDTH, y), color, style)
        if has_attention:
            label = "attend" if is_decoder else "memory"
            box_labels.append(_draw_box(axes, x, top - 1, label, get_color(3)))
            _draw_arrow(axes, (x, top - 2 + HALF_HEIGHT), (x, top - 1 - HALF_HEIGHT))
            if step:
                axes.plot([columns[step - 1], x], [top - 1] * 2, color=get_color(3), zorder=0)
        if is_decoder:
            _draw_arrow(axes, (x, top - 1 + HALF_HEIGHT), (x, top - HALF_HEIGHT))
            output = outputs[step - len(encoder_inputs)]
            words.append(axes.text(x, top, output, ha="center", va="center"))
    state_size = model.layers * model.units * CELLS[model.cell].state_count
    order = "reversed" if model.reverse else "in order"
    captions = [
        (
            columns[1] + 0.5,
            -0.7,
            f"Encoder: {model.layers} x {model.units:,}\nsource {order}",
            get_color(0),
        ),
        (
            columns[-3],
            -0.7,
            f"Decoder: {model.layers} x {model.units:,}\nsoftmax on top",
            get_color(1),
        ),
        (columns[2] + 0.5, top - 0.1, f"Sentence vector:\n{state_size:,} numbers", get_color(2)),
    ]
    texts = [
        axes.text(x, y, text, ha="center", va="center", color=color)
        for x, y, text, color in captions
    ]
    limit_text_size(axes, texts, 3.4, 0.9)
    limit_text_size(axes, words, 0.95, 2 * HALF_HEIGHT)
    limit_text_size(axes, box_labels, 1.8 * HALF_WIDTH, 1.8 * HALF_HEIGHT)
    axes.set(xlim=(-0.5, columns[-1] + 0.5), ylim=(-1.2, top + 0.4))
    axes.set_axis_off()
    return figure


def _draw_box(axes: Axes, x: float, y: float, label: str, color: str) -> Text:
    corner = x - HALF_WIDTH, y - HALF_HEIGHT
    style = "round,pad=0,rounding_size=0.06"
    axes.add_patch(FancyBboxPatch(corner, 2 * HALF_WIDTH, 2 * HALF_HEIGHT, style, color=color))
    return axes.text(x, y, label, ha="center", va="center", color="white")


def _draw_arrow(
    axes: Axes,
    start: tuple[float, float],
    end: tuple[float, float],
    color: str = GREY,
    style: str = "-|>",
) -> None:
    arrow = {"arrowstyle": style, "color": color, "shrinkA": 0, "shrinkB": 0}
    # The head scales with the font size, and must stay shorter than the gap between two boxes.
    head_size = min(matplotlib.rcParams["font.size"], get_size(axes)[0] / 45)
    axes.annotate("", end, start, arrowprops=arrow | {"mutation_scale": head_size})
