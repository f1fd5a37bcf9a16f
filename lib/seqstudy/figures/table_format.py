"""Result tables formatted for display, and as escaped Markdown."""

import itertools
import re
from collections.abc import Sequence

import pandas as pd

from seqstudy.figures.labels import replace_codes

_HEADINGS = {"bleu": "BLEU", "sacrebleu": "sacreBLEU", "chrf": "chrF", "paper": "paper's"}
_MARKDOWN_SPECIAL = re.compile(r"[\\`*<>|$&~]|\](?=[(\[:])|(?<!\w)_|_(?!\w)")


def format_table(
    table: pd.DataFrame, columns: Sequence[str] = (), decimals: int = 2
) -> pd.DataFrame:
    """Return `table` as strings under display headings, with each interval beside its value.

    Args:
        table: A result table, where `x_low` and `x_high` are the interval of column `x`.
        columns: The columns to keep, if present. By default, all but corpus and provenance.
        decimals: The precision of non-integer columns.
    """
    table = replace_codes(table)
    cells = {
        name: _format_numbers(column, table[re.sub("_(low|high)$", "", name)], decimals)
        if _is_numeric(column)
        else column.fillna("").astype(str)
        for name, column in table.drop(columns="provenance", errors="ignore").items()
    }
    for name in [name for name in cells if f"{name}_low" in cells]:
        low, high = cells.pop(f"{name}_low"), cells.pop(f"{name}_high")
        cells[name] = cells[name].where(low == high, cells[name] + " [" + low + ", " + high + "]")
    if "interval" in cells:
        cells["measured"] = cells["measured"].combine(cells.pop("interval"), _merge_intervals)
    names = [name for name in columns or cells if name in cells and (columns or name != "corpus")]
    return pd.DataFrame({_format_heading(name): cells[name] for name in names})


def _is_numeric(column: pd.Series) -> bool:
    return pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_bool_dtype(column)


def _format_numbers(column: pd.Series, point_estimates: pd.Series, decimals: int) -> pd.Series:
    """Format `column` at the precision of `point_estimates`, so that bounds match their value."""
    values = point_estimates.dropna()
    if str(column.name).endswith("p_value"):  # the bootstrap's minimum is 0.002
        decimals = 3
    is_integer = (values % 1 == 0).all() or values.abs().min() >= 1000
    return column.map(f"{{:,.{0 if is_integer else decimals}f}}".format).where(column.notna(), "")


def _merge_intervals(measured: str, intervals: str) -> str:
    """Interleave a claim's comparisons with their intervals, both separated by semicolons."""
    pairs = itertools.zip_longest(measured.split("; "), intervals.split("; "), fillvalue="")
    return "; ".join(
        f"{value} {interval}".removesuffix("exact").strip() for value, interval in pairs
    )


def _format_heading(name: str) -> str:
    if name == "paper":
        return "the paper"
    return " ".join(_HEADINGS.get(word, word) for word in name.split("_"))


def is_numeric_text(cells: pd.Series) -> bool:
    """Return whether the formatted `cells` hold only numbers and intervals."""
    return bool(cells.str.fullmatch(r"[-\d,.\[\] ]*").all())


def _escape(text: str) -> str:
    return _MARKDOWN_SPECIAL.sub(r"\\\g<0>", " ".join(text.split()))


def format_markdown(cells: pd.DataFrame, caption: str = "") -> str:
    """Return Markdown for `cells`, a table of strings, followed by any `caption`."""
    alignments = ["---:" if is_numeric_text(column) else "---" for _, column in cells.items()]
    rows = [map(_escape, cells.columns), alignments, *cells.map(_escape).to_numpy()]
    lines = [f"| {' | '.join(row)} |\n" for row in rows]
    return "".join(lines) + f"\n{_escape(caption)}\n" * bool(caption)
