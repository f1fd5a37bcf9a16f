"""Example tables, and a check of a drawn figure's text."""

import functools
import itertools
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.text import Text

from seqstudy import figures
from seqstudy.utils.tables import read_table

RESULTS = Path(__file__).parents[2] / "data/results"
TOKENS = ["the", "cat", "sees", "the", "neighbour's", "dog", ".", "<eos>"]
BEAM = [
    (1, "", "Le", -0.4, False),
    (1, "", "Un", -1.3, False),
    (2, "Un", "chat", -1.4, False),
    (2, "Le", "chat", -0.9, False),
    (2, "Le", "<eos>", -3.0, True),
    (3, "Le chat", "dort", -1.0, False),
    (3, "Un chat", "<eos>", -1.5, True),
    (4, "Le chat dort", "<eos>", -2.0, True),
]


def load_table(name):
    """Return a new example table for `plot_<name>`."""
    return _build_table(name).copy()


@functools.cache
def _build_table(name):
    rng = np.random.default_rng(0)
    if name == "beam_tree":
        return pd.DataFrame(BEAM, columns=["step", "prefix", "token", "log_prob", "is_finished"])
    if name == "states":
        rows = [(step, token, unit) for step, token in enumerate(TOKENS) for unit in range(16)]
        table = pd.DataFrame(rows, columns=["step", "token", "unit"])
        return table.assign(forget_gate=rng.random(len(rows)), c=rng.normal(size=len(rows)))
    if name == "attention":
        return pd.DataFrame(rng.dirichlet([0.2] * len(TOKENS), 4), ["le", "a", "le", "."], TOKENS)
    if name == "comparison":
        table = pd.DataFrame({"run": ["a", "b", "c"], "value": [256, 64, 128]})
        table["setting"] = "model.units=" + table.value.astype(str)
        for column, values in {"bleu": [30, 10, 20], "perplexity": [5, 9, 7]}.items():
            for suffix, offset in {"": 0, "_low": -1, "_high": 1}.items():
                table[column + suffix] = np.add(values, offset)
        return table
    if name == "strategies":  # no recorded run had several devices
        table = load_table("batching").rename(columns={"order": "strategy"})
        return table.assign(devices="2 GPUs", paper_words_per_second=6300)
    is_recorded = name.startswith(("batching", "char_", "language_"))
    directory = RESULTS / ("recorded" if is_recorded else "laptop")
    return read_table(figures.get_table_path(name, directory))


def find_text_defects(figure):
    """Draw `figure`, and return its clipped texts and its pairs of overlapping texts."""
    boxes, draw_text = {}, Text.draw

    def record_box(text, renderer):
        draw_text(text, renderer)
        if text.get_visible() and text.get_text().strip():
            boxes[text] = Text.get_window_extent(text, renderer).padded(-0.5)

    Text.draw = record_box
    try:
        figure.draw_without_rendering()
    finally:
        Text.draw = draw_text
    clipped = [
        text.get_text()
        for text, box in boxes.items()
        if not (figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max))
    ]
    pairs = itertools.combinations(boxes, 2)
    return clipped + [(a.get_text(), b.get_text()) for a, b in pairs if boxes[a].overlaps(boxes[b])]
