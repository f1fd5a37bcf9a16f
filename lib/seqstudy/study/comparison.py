"""Comparing several runs: their validation scores against the settings that differ."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from seqstudy import figures
from seqstudy.utils.errors import StudyError
from seqstudy.utils.files import read_json
from seqstudy.utils.outputs import claim_outputs
from seqstudy.utils.tables import read_table, write_table

# These change no validation score of the reversed models.
_IGNORED_SETTINGS = (
    r"characters|smt|attention_group|experiments|checkpoint_minutes|reuse_models|corpus\.title"
    r"|model\.reverse"
    r"|devices\.(?!mixed_precision)"
)


def compare(directories: Sequence[str | Path]) -> pd.DataFrame:
    """Return a row for each run directory, with its reversed models' validation scores.

    `setting` names the settings that differ between the runs, and `value` is the number if only one
    does. The test set is not shown, since a comparison is for choosing settings.
    """
    paths = [Path(directory).expanduser() for directory in directories]
    if not paths:
        raise StudyError("Name at least one run directory.")
    tables, provenance = zip(*map(_read_run, paths))
    if len({record["data_digests"]["valid"] for record in provenance}) > 1:
        raise StudyError("The runs have different validation sets, so their scores do not compare.")
    settings = pd.json_normalize([record["settings"] for record in provenance])
    differing = settings.loc[:, settings.map(str).nunique() > 1]
    ignored = differing.columns[differing.columns.str.match(_IGNORED_SETTINGS)]
    if "model.reverse" in ignored or 0 < len(ignored) == len(differing.columns):
        raise StudyError(
            f"The runs differ in {', '.join(ignored)}, which does not affect the reversed models "
            "that are compared. For the source order, see each run's results/reversal.csv."
        )
    differing = differing.drop(columns=ignored)
    table = pd.concat(tables, ignore_index=True).drop(columns="provenance")
    table.insert(0, "run", [path.resolve().name for path in paths])
    names = [" ".join(f"{key}={differing[key][row]}" for key in differing) for row in table.index]
    table.insert(1, "setting", [name or run for name, run in zip(names, table.run)])
    numbers = differing.select_dtypes("number")
    is_scalar = len(differing.columns) == len(numbers.columns) == 1
    table.insert(2, "value", numbers.iloc[:, 0] if is_scalar else float("nan"))
    return table.sort_values("value", kind="stable", ignore_index=True)


def _read_run(directory: Path) -> tuple[pd.DataFrame, dict[str, Any]]:
    if not directory.is_dir():
        raise StudyError(f"There is no directory {directory}.")
    if not (path := directory / "results/validation.csv").exists():
        raise StudyError(f"{directory} has no results/validation.csv. Run its notebook 03.")
    table = read_table(path)
    provenance_path = directory / "results/provenance" / f"{table.provenance[0]}.json"
    return table, read_json(provenance_path, "Run its notebook 03 again.")


def save_comparison(table: pd.DataFrame, output_directory: Path) -> None:
    """Write the result of `compare` as `comparison.csv`, and its figure as PNG and PDF."""
    claim_outputs(output_directory, [f"comparison.{suffix}" for suffix in ("csv", "png", "pdf")])
    write_table(output_directory / "comparison.csv", table)
    figures.save_figure("comparison", output_directory, output_directory)
