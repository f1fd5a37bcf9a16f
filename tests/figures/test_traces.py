import numpy as np
import pandas as pd
import pytest
from figure_support import TOKENS, load_table

from seqstudy import figures


def get_texts(labels):
    return [label.get_text() for label in labels]


def get_highlighted_tokens(table):
    (axes,) = figures.plot_beam_tree(table).axes
    return [text.get_text().split()[0] for text in axes.texts if text.get_weight() == "bold"]


def test_beam_tree_highlights_best_finished_path():
    table = load_table("beam_tree")
    assert get_highlighted_tokens(table) == ["Un", "chat", "<eos>"]
    assert get_highlighted_tokens(table.replace({"": None})) == ["Un", "chat", "<eos>"]
    assert get_highlighted_tokens(table[table.step > 1]) == ["chat", "<eos>"]
    assert get_highlighted_tokens(table[~table.is_finished]) == []


def test_beam_tree_connects_each_node_to_its_prefix():
    table = load_table("beam_tree").sample(frac=1, random_state=0)
    (axes,) = figures.plot_beam_tree(table).axes
    rows = dict(zip((text.get_position() for text in axes.texts), table.itertuples()))
    assert len(rows) == len(table)
    assert len(axes.lines) == (table.step > 1).sum()
    for line in axes.lines:
        parent, child = (rows[tuple(point)] for point in line.get_xydata())
        assert child.prefix == f"{parent.prefix} {parent.token}".strip()


def test_states_have_heat_map_for_each_column_with_values():
    table = load_table("states").assign(update_gate=np.nan)
    panels = figures.plot_states(table.sample(frac=1, random_state=0)).axes
    for axes, column in zip(panels, ["forget_gate", "c"], strict=True):
        expected = table[column].to_numpy().reshape(len(TOKENS), -1).T
        np.testing.assert_array_equal(axes.images[0].get_array(), expected)
    assert get_texts(panels[-1].get_xticklabels()) == TOKENS


def test_states_keep_characters_upright():
    text = "The cat sleeps in the garden. El gato duerme en el jardín por la tarde."
    table = pd.DataFrame({"step": range(len(text)), "token": list(text), "unit": 0, "h": 0.5})
    (axes,) = figures.plot_states(table).axes
    assert "".join(get_texts(axes.get_xticklabels())) == text
    assert {label.get_rotation() for label in axes.get_xticklabels()} == {0}


def test_states_reject_several_layers_and_missing_columns():
    table = load_table("states")
    with pytest.raises(ValueError, match="single layer"):
        figures.plot_states(pd.concat([table, table]))
    with pytest.raises(ValueError, match="forget_gate"):
        figures.plot_states(table[["step", "token", "unit"]])


def test_attention_keeps_repeated_tokens():
    table = load_table("attention")
    (axes,) = figures.plot_attention(table).axes
    np.testing.assert_array_equal(axes.images[0].get_array(), table)
    assert get_texts(axes.get_xticklabels()) == list(table.columns)
    assert get_texts(axes.get_yticklabels()) == list(table.index)


def test_attention_accepts_tokens_that_name_table_columns():
    tokens = ["model", "language", "model", r"$\x$"]
    (axes,) = (figure := figures.plot_attention(pd.DataFrame(np.eye(4), tokens, tokens))).axes
    figure.draw_without_rendering()
    np.testing.assert_array_equal(axes.images[0].get_array(), np.eye(4))
