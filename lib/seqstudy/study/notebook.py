"""What the notebooks share: their parameters, and saving and displaying their results."""

import ast
import html
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import pandas as pd
from IPython.display import HTML, display

from seqstudy import figures
from seqstudy.evaluation.statistics import expand_estimates
from seqstudy.figures.report_items import get_table_items
from seqstudy.study.run_directory import RunDirectory
from seqstudy.utils.errors import StudyError, UnavailableError, format_suggestion
from seqstudy.utils.tables import read_table

PARAMETERS = ("profile", "out", "overrides")


def check_parameters(cells: Iterable[str]) -> None:
    """Refuse a mistyped papermill parameter. papermill only warns, and runs the wrong study.

    Args:
        cells: The source of the cells that have run, which IPython calls `In`.
    """
    for cell in cells:
        nodes = ast.walk(ast.parse(cell)) if cell.startswith("# Parameters\n") else []
        for node in nodes:
            match node:
                case ast.Name(name, ast.Store()) if name not in PARAMETERS:
                    suggestion = format_suggestion(name, PARAMETERS)
                    raise StudyError(f"There is no parameter {name}. {suggestion}")


def skip_unless(condition: object, reason: str) -> None:
    """Skip the rest of a `Claim` or `skip_if_unavailable` block, unless `condition` is true."""
    if not condition:
        raise UnavailableError(reason)


@contextmanager
def skip_if_unavailable(is_silent: bool = False) -> Iterator[None]:
    """Skip the rest of the block, and display why, if it needs something that the run lacks."""
    try:
        yield
    except UnavailableError as error:
        if not is_silent:
            display(HTML(f"<i>Not run. {html.escape(str(error))}</i>"))


@contextmanager
def use_recorded_table(study: RunDirectory, name: str) -> Iterator[None]:
    """`skip_if_unavailable` for a table of example text, of which a published run has a copy."""
    with skip_if_unavailable():
        try:
            yield
        except UnavailableError:
            if not study.recording or not (path := study.recording / f"{name}.csv").exists():
                raise
            show_table(study, name, read_table(path))


def show_table(study: RunDirectory, name: str, table: pd.DataFrame) -> None:
    """Save `table` as `results/<name>.csv`, and display it as the report does."""
    table = study.save_table(name, expand_estimates(table))
    cells = get_table_items()[name].format_cells(table)
    display(HTML(cells.to_html(index=False, border=0)))


def show_figure(study: RunDirectory, name: str, table: pd.DataFrame | None = None) -> None:
    """Save and display the figure `name`, from `table` or else from its saved table."""
    if table is not None:
        study.save_table(figures.get_table_path(name, study.results).stem, expand_estimates(table))
    display(figures.show(study, name))


def select_examples(table: pd.DataFrame, column: str) -> pd.DataFrame:
    """Return the best, the median and the worst row by `column`, so that none is chosen by eye."""
    ranked = table.sort_values(column, ascending=False, kind="stable").reset_index(drop=True)
    indices = {0: "best", len(ranked) - 1: "worst", len(ranked) // 2: "median"} | {0: "best"}
    selected = ranked[ranked.index.isin(indices)]
    return selected.rename(index=indices).reset_index(names="example")
