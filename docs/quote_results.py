"""Fills the result tables in the README and the docs from `data/results`: `make docs`.

A table lies between `<!-- results FILES COLUMNS [where QUERY] [decimals N] -->` and `<!-- end -->`.
Commas separate the files and the columns. A column may be renamed, as in `bleu=our_BLEU`.
"""

import re
from pathlib import Path

import pandas as pd

from seqstudy.figures import table_format
from seqstudy.utils.tables import read_table

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(
    r"(?P<start><!-- results (?P<files>\S+) (?P<columns>\S+)(?: where (?P<query>[^\n]+?))?"
    r"(?: decimals (?P<decimals>\d))? -->\n).*?<!-- end -->",
    re.DOTALL,
)


def _render_block(block: re.Match[str]) -> str:
    paths = [ROOT / "data/results" / f"{name}.csv" for name in block["files"].split(",")]
    table = pd.concat(map(read_table, paths), ignore_index=True)
    table = table.query(block["query"]) if block["query"] else table
    names, headings = zip(*(column.partition("=")[::2] for column in block["columns"].split(",")))
    cells = table_format.format_table(table, names, int(block["decimals"] or 2))
    cells.columns = [
        new.replace("_", " ") or old for new, old in zip(headings, cells.columns, strict=True)
    ]
    return f"{block['start']}{table_format.format_markdown(cells)}<!-- end -->"


def refresh_tables(text: str) -> str:
    """Return `text` with each results block regenerated from the recorded tables."""
    return BLOCK.sub(_render_block, text)


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(refresh_tables(page.read_text(encoding="utf-8")), encoding="utf-8")
