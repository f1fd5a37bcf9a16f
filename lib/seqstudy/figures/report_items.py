"""The report's figures and tables, with their captions."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import yaml

from seqstudy.figures import table_format
from seqstudy.figures.labels import merge_system_columns
from seqstudy.figures.latex import format_latex
from seqstudy.utils.files import read_json, write_text

OUTDATED_NAME = "outdated.json"  # by provenance id, what has changed since


class ReportItem(NamedTuple):
    """An entry of `captions.yaml`, which names either a figure or a table."""

    caption: str
    figure: str = ""
    table: str = ""
    columns: tuple[str, ...] = ()  # by default, all
    decimals: int = 2

    def format_cells(self, table: pd.DataFrame) -> pd.DataFrame:
        """Return the item's columns of `table` as strings."""
        return table_format.format_table(merge_system_columns(table), self.columns, self.decimals)

    def format_caption(self, table: pd.DataFrame) -> str:
        """Return the caption, followed by the corpus and metric signatures of `table`."""
        if "corpus" not in table:
            return self.caption
        signatures = table.filter(like="_signature").dropna().iloc[:1].to_numpy().ravel()
        notes = [f"Corpus: {'; '.join(table.corpus.astype(str).unique())}", *signatures]
        return f"{self.caption} {'. '.join(notes)}."

    def export(
        self, table: pd.DataFrame, output_directory: Path, outdated: dict[str, str]
    ) -> list[Path]:
        """Write `table` as Markdown and LaTeX, or delete those files if it is empty.

        Args:
            table: The item's result table.
            output_directory: The parent of the `tables` directory.
            outdated: From `read_outdated`. The caption names the changes that affect `table`.

        Returns:
            The paths written.
        """
        changes = dict.fromkeys(filter(None, map(outdated.get, table.get("provenance", []))))
        note = f" From an earlier run, before a change to {', '.join(changes)}." if changes else ""
        writers: dict[str, Callable[[pd.DataFrame, str], str]] = {
            "md": table_format.format_markdown,
            "tex": functools.partial(format_latex, name=self.table),
        }
        paths = [output_directory / "tables" / f"{self.table}.{suffix}" for suffix in writers]
        for path, write in zip(paths, writers.values()):
            if table.empty:
                path.unlink(missing_ok=True)
            else:
                write_text(path, write(self.format_cells(table), self.format_caption(table) + note))
        return [] if table.empty else paths


CLAIMS = ReportItem(
    "Each claim of the two papers, with 95% intervals, and the verdict that its rule gives.",
    table="claims",
    columns=("id", "claim", "paper", "measured", "verdict"),
)


@functools.cache
def load_sections() -> dict[str, list[ReportItem]]:
    """Return the items of `captions.yaml` by section title."""
    sections = yaml.safe_load(Path(__file__).with_name("captions.yaml").read_bytes())
    return {title: [ReportItem(**item) for item in items] for title, items in sections.items()}


def read_outdated(results_directory: Path) -> dict[str, str]:
    """Return, by provenance id, the changes that the last report found since a table's run."""
    path = results_directory / OUTDATED_NAME
    return read_json(path, "Delete it, and run the study again.") if path.exists() else {}


def get_table_items() -> dict[str, ReportItem]:
    """Return the items that are tables, by table name."""
    sections = [[CLAIMS], *load_sections().values()]
    return {item.table: item for items in sections for item in items if item.table}
