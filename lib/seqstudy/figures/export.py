"""Writing figures and formatted tables to files."""

import functools
import itertools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import matplotlib

from seqstudy.figures import fonts, report_items, style
from seqstudy.figures.comparison import plot_comparison
from seqstudy.figures.fitting import get_font_size, get_size, wrap_text
from seqstudy.figures.panels import escape_math
from seqstudy.figures.registry import FIGURES, get_table_path
from seqstudy.utils.errors import StudyError
from seqstudy.utils.files import write_atomically
from seqstudy.utils.outputs import RUN_OUTPUT_NAMES, claim_outputs
from seqstudy.utils.parallel import map_chunks
from seqstudy.utils.tables import read_table

if TYPE_CHECKING:
    from IPython.display import DisplayObject

_SAVED_FIGURES = FIGURES | {"comparison": plot_comparison}  # which no single run has


class _RunPaths(Protocol):
    results: Path
    figures: Path


def show(study: _RunPaths, name: str) -> "DisplayObject":
    """Save the figure `name` in the run directory, and return it for a notebook to display."""
    from IPython.display import Image, Markdown

    paths = save_figure(name, study.results, study.figures)
    if not paths:
        return Markdown("*Not run under this profile.*")
    return Image(paths[0].read_bytes(), retina=True)


def save_figure(name: str, results_directory: Path, output_directory: Path) -> list[Path]:
    """Write the figure `name`, or delete its files if its table is empty.

    Returns:
        The paths of the PNG and the PDF, if they were written.
    """
    table_path = get_table_path(name, results_directory)
    table = read_table(table_path)
    paths = [output_directory / f"{name}.png", output_directory / f"{name}.pdf"]
    if table.empty:
        for path in paths:
            path.unlink(missing_ok=True)
        return []
    with matplotlib.rc_context(style.get_style_defaults()), fonts.use_fonts(_read_text(table_path)):
        with _report_malformed_table(table_path):
            figure = _SAVED_FIGURES[name](table)
            title = escape_math(table.corpus.iloc[0])
            max_width = 0.97 * get_size(figure)[0]
            title = wrap_text(str(title), get_font_size("figure.titlesize"), max_width)
            figure.suptitle(title, x=0.99, ha="right", color=style.GREY)
        # Without a creation date, a PDF is reproducible.
        for path, metadata in zip(paths, [None, {"CreationDate": None}]):
            with write_atomically(path) as temporary_path:
                figure.savefig(temporary_path, metadata=metadata)
            figure.set_layout_engine(None)  # the PDF keeps the PNG's layout
    return paths


def export_tables(results_directory: Path, output_directory: Path) -> list[Path]:
    """Write the report's tables as Markdown and LaTeX, and return the paths written."""
    paths, outdated = [], report_items.read_outdated(results_directory)
    for name, item in report_items.get_table_items().items():
        if (table_path := get_table_path(name, results_directory)).exists():
            with _report_malformed_table(table_path):
                paths += item.export(read_table(table_path), output_directory, outdated)
    return paths


def save_all_figures(results_directory: Path, output_directory: Path | None = None) -> list[Path]:
    """Write every figure and formatted table that has results, and return the paths written.

    Args:
        results_directory: A run's `results`, or a copy of it under another name.
        output_directory: By default the run's `figures`, or for a copy `figures/<its name>`.
    """
    names = [name for name in FIGURES if get_table_path(name, results_directory).exists()]
    if not names:
        raise StudyError(
            f"{results_directory} holds no result tables. Name a run's results directory."
        )
    resolved = results_directory.resolve()
    run_figures = resolved.parent / "figures"
    default = run_figures if resolved.name == "results" else Path("figures", resolved.name)
    output_directory = output_directory or default
    if output_directory.resolve() == run_figures and (resolved / "provenance").exists():
        claim_outputs(resolved.parent, RUN_OUTPUT_NAMES)
    else:
        table_names = report_items.get_table_items()
        files = [f"{name}.{suffix}" for name in FIGURES for suffix in ("png", "pdf")]
        files += [f"tables/{name}.{suffix}" for name in table_names for suffix in ("md", "tex")]
        claim_outputs(output_directory, files)
    save = functools.partial(
        save_figure, results_directory=results_directory, output_directory=output_directory
    )
    # A worker process would not inherit changed rcParams, and would repeat any font message.
    text = "".join(_read_text(get_table_path(name, results_directory)) for name in names)
    is_parallel = fonts.is_default_font_sufficient(text) and not _has_changed_rc_params()
    map_function: Callable = map_chunks if is_parallel else map
    figure_paths = itertools.chain.from_iterable(map_function(save, iter(names)))
    return [*figure_paths, *export_tables(results_directory, output_directory)]


def _has_changed_rc_params() -> bool:
    """Return whether this process changed a setting that affects drawing, since matplotlibrc."""
    keys = matplotlib.rcParams.keys() - {"backend", "backend_fallback", "interactive"}
    return any(matplotlib.rcParams[key] != matplotlib.rcParamsOrig[key] for key in keys)


def _read_text(table_path: Path) -> str:
    """Return the text that a figure may take from its table. `read_table` reports bad bytes."""
    return table_path.read_text("utf-8", errors="ignore")


@contextmanager
def _report_malformed_table(path: Path) -> Iterator[None]:
    try:
        yield
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise StudyError(f"{path} is not as seqstudy wrote it: {error}") from error
