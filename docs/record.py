"""Copies a run into the repository: `make record RUN=runs/laptop [SET="KEY=VALUE ..."]`.

The run directory is named after its profile, and `SET` repeats its overrides. From a study, which
may be incomplete, the records are added. From a run of `recorded`, which analyses those, the
tables, the figures that the docs show and the notebooks' outputs are replaced.
"""

import base64
import io
import itertools
import re
import shutil
import sys
from pathlib import Path

import nbformat
from nbformat import NotebookNode
from PIL import Image

from quote_results import PAGES
from seqstudy import Study
from seqstudy.study.notebook_files import find_notebooks
from seqstudy.study.record_kinds import CharacterRecords, TranslationRecords
from seqstudy.study.recordings import RECORDED_PROFILE
from seqstudy.utils.files import write_json
from seqstudy.utils.tables import read_table, write_table

ROOT = Path(__file__).resolve().parents[1]
# By study, the tables whose text is in no record.
EXAMPLE_TABLES = {"translation": ["table_3", "changed_examples"], "characters": ["char_samples"]}


def copy_records(study: Study, directory: Path) -> None:
    """Add the records of `study` to `directory`, and delete those there of other settings."""
    run_records = study.directory / "records"
    planned: dict[Path, Path] = {}  # from the run's path to the published one
    published: set[Path] = set()
    for records in (TranslationRecords(study), CharacterRecords(study.characters)):
        if any((source := records.study.records_directory).glob("*/*.parquet")):
            paths = [path for kind in records.planners for path in records.get_plan(kind)]
            paths.append(records.study.save_data_summary())
            planned |= {path: directory / path.relative_to(run_records) for path in paths}
            published.update((directory / source.name).rglob("*.*"))
    if not any(path.suffix == ".parquet" and path.exists() for path in planned):
        raise ValueError(f"{study.directory} has no records of these settings. Check SET.")
    for path in published.difference(planned.values()):
        path.unlink()
        for name in EXAMPLE_TABLES[path.relative_to(directory).parts[0]]:  # of the same models
            (directory / f"{name}.csv").unlink(missing_ok=True)
    for path in filter(Path.exists, planned):
        planned[path].parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, planned[path])
    write_json(directory / "settings.json", study.settings.model_dump(mode="json"), indent=2)
    for name in itertools.chain(*EXAMPLE_TABLES.values()):
        if (path := study.results / f"{name}.csv").exists():
            copy_table(path, directory)


def copy_table(path: Path, directory: Path) -> None:
    """Copy a result table without its provenance id, since the records hold their own."""
    write_table(directory / path.name, read_table(path).drop(columns="provenance", errors="ignore"))


def list_shown_figures() -> set[str]:
    """Return the file names in `figures` that the README and the docs link to."""
    text = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    return set(re.findall(r"\((?:\.\./)?figures/(\w+\.png)\)", text))


def copy_results(run: Path) -> None:
    """Replace the published tables, figures and notebook outputs with those of `run`."""
    for path in find_notebooks():
        executed = nbformat.read(run / "notebooks" / path.name, 4)
        nbformat.write(copy_outputs(nbformat.read(path, 4), executed), path)
    directory = ROOT / "data/results" / RECORDED_PROFILE
    for path in [*directory.glob("*.csv"), *ROOT.glob("figures/*.png")]:
        path.unlink()
    for path in run.glob("results/*.csv"):
        copy_table(path, directory)
    for name in list_shown_figures():
        shutil.copy(run / "figures" / name, ROOT / "figures")


def copy_outputs(notebook: NotebookNode, executed: NotebookNode) -> NotebookNode:
    """Copy outputs from `executed` into `notebook`, without parameters, timings or stderr."""
    cells, executed_cells = _get_code_cells(notebook), _get_code_cells(executed)
    if [cell.source for cell in cells] != [cell.source for cell in executed_cells]:
        raise ValueError("The notebook's code has changed since this run. Run it again.")
    if executed.metadata.papermill.exception or not executed.metadata.papermill.end_time:
        raise ValueError("The notebook did not finish. Run it again.")
    for count, (cell, executed_cell) in enumerate(zip(cells, executed_cells), 1):
        cell.execution_count = count
        cell.outputs = [
            _quantize_image(output)
            for output in executed_cell.outputs
            if output.get("name") != "stderr"
        ]
        for output in cell.outputs:
            if "execution_count" in output:
                output.execution_count = count
    return notebook


def _get_code_cells(notebook: NotebookNode) -> list[NotebookNode]:
    return [
        cell
        for cell in notebook.cells
        if cell.cell_type == "code" and "injected-parameters" not in cell.metadata.get("tags", [])
    ]


def _quantize_image(output: NotebookNode) -> NotebookNode:
    """Convert any PNG in `output` to a palette image, a third of the size."""
    if png := output.get("data", {}).get("image/png"):
        image = Image.open(io.BytesIO(base64.b64decode(png))).convert("RGB").quantize()
        image.save(buffer := io.BytesIO(), "PNG", optimize=True)
        output.data["image/png"] = base64.b64encode(buffer.getvalue()).decode()
    return output


if __name__ == "__main__":
    run = Path(sys.argv[1]).resolve(strict=True)
    if run.name == RECORDED_PROFILE:
        copy_results(run)
    else:
        copy_records(Study(run.name, run, sys.argv[2:]), ROOT / "data/records" / run.name)
