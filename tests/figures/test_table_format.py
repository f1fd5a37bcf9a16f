import mistune
import pandas as pd
from bs4 import BeautifulSoup
from hypothesis import given
from hypothesis import strategies as st

from seqstudy.figures import table_format

SPECIAL_STRINGS = [*"ab_*`|\\<>&$~[]()!# ", "<script>", "&amp;", "[a](b)", "**"]


def test_format_table_merges_intervals_and_blanks_missing_values():
    table = pd.DataFrame(
        {"bleu": [1.234, None], "bleu_low": [1, None], "bleu_high": [2.5, None], "n": [12000, 3]}
    )
    assert table_format.format_table(table).to_dict("list") == {
        "BLEU": ["1.23 [1.00, 2.50]", ""],
        "n": ["12,000", "3"],
    }


def test_format_table_pairs_comparisons_with_intervals():
    claim = pd.DataFrame({"measured": ["a: 1; b: 2; too few"], "interval": ["[0, 2]; exact"]})
    assert table_format.format_table(claim).measured.item() == "a: 1 [0, 2]; b: 2; too few"


@given(st.lists(st.sampled_from(SPECIAL_STRINGS), min_size=1, max_size=8).map("".join))
def test_markdown_text_round_trips_through_renderer(text):
    page = mistune.html(table_format.format_markdown(pd.DataFrame({"a": [text], "b": ["x"]})))
    cells = [cell.text for cell in BeautifulSoup(page, "html.parser").find_all("td")]
    assert cells == [" ".join(text.split()), "x"]


def test_format_table_replaces_codes_only_in_language_and_model_columns():
    table = pd.DataFrame(
        {
            "language": ["en", "mix", "Klingon", None],
            "model": ["kneser-ney 9-gram", "add-one", "lstm 384", "my-lstm"],
            "prompt": ["en", "mix", "lstm", "add-one"],
        }
    )
    original = table.copy()
    assert table_format.format_table(table).to_dict("list") == {
        "language": ["English", "Mixed", "Klingon", ""],
        "model": ["Kneser-Ney 9-gram", "Add-one", "LSTM 384", "my-lstm"],
        "prompt": table.prompt.tolist(),
    }
    pd.testing.assert_frame_equal(table, original)
