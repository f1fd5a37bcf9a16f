"""Ownership of output files, so that no command overwrites a file that it did not write."""

from collections.abc import Iterable
from pathlib import Path

from seqstudy.utils.errors import StudyError

MANIFEST_NAME = ".seqstudy-outputs"
# The other paths in a run directory contain a digest, or are model directories.
RUN_OUTPUT_NAMES = "report.html", "results", "figures"
# These identify a run directory or a figure directory of release 0.1, which have no manifest.
_UNLISTED_OUTPUT_PATTERNS = "results/provenance/*.json", "data/ids-*", "data/items-*"
_LATEX_TABLE_HEADER = rb"% Needs \usepackage[T1]{fontenc}\usepackage{booktabs,"


def claim_outputs(directory: Path, names: Iterable[str]) -> None:
    """Record in the manifest of `directory` that seqstudy owns these files or subdirectories.

    Args:
        directory: The output directory, which is created if necessary.
        names: Paths relative to `directory`.

    Raises:
        StudyError: If one of them exists and is not seqstudy's. Nothing is then changed.
    """
    manifest = directory / MANIFEST_NAME
    has_manifest = manifest.exists()
    owned_names = manifest.read_text("utf-8").splitlines() if has_manifest else []
    if not (new_names := [name for name in names if name not in owned_names]):
        return
    if not has_manifest and _has_unlisted_outputs(directory):
        new_names += [f"notebooks/{path.name}" for path in directory.glob("notebooks/0*.ipynb")]
    elif existing := [name for name in new_names if _has_content(directory / name)]:
        raise StudyError(
            f"{directory / existing[0]} exists and was not written by seqstudy. "
            "Choose another output directory."
        )
    directory.mkdir(parents=True, exist_ok=True)
    with manifest.open("a", encoding="utf-8") as file:
        file.writelines(f"{name}\n" for name in new_names)


def _has_content(path: Path) -> bool:
    return any(path.iterdir()) if path.is_dir() else path.exists()


def _has_unlisted_outputs(directory: Path) -> bool:
    return any(any(directory.glob(pattern)) for pattern in _UNLISTED_OUTPUT_PATTERNS) or any(
        path.read_bytes().startswith(_LATEX_TABLE_HEADER) for path in directory.glob("tables/*.tex")
    )
