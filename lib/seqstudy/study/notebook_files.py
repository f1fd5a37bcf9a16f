"""Where the notebooks are, and which claims they declare."""

import json
import re
from pathlib import Path

from seqstudy.utils.code_digest import PACKAGE_DIRECTORY
from seqstudy.utils.errors import StudyError

_CLAIM_DECLARATION = re.compile(r'\bClaim\(\s*\w+,\s*"(\w+)"')


def find_notebooks(only: str | None = None) -> list[Path]:
    """Return all notebooks in order, or those whose numbers `only` lists, as in "03,04"."""
    if not (directory := PACKAGE_DIRECTORY / "notebooks").exists():  # it exists in a wheel
        directory = PACKAGE_DIRECTORY.parents[1] / "notebooks"
    paths = {path.name.partition("_")[0]: path for path in sorted(directory.glob("*.ipynb"))}
    if only is None:
        return list(paths.values())
    requested = {re.sub(r"^\d(?!\d)", r"0\g<0>", number.strip()) for number in only.split(",")}
    if unknown := requested - {*paths, *(number[:2] for number in paths)}:
        raise StudyError(f"There is no notebook {min(unknown)}. Choose from {', '.join(paths)}.")
    return [path for number, path in paths.items() if requested & {number, number[:2]}]


def find_claims() -> dict[str, Path]:
    """Return the notebook that declares each claim, by claim id in order."""
    claims = {
        claim_id: path
        for path in find_notebooks()
        for cell in json.loads(path.read_bytes())["cells"]
        for claim_id in _CLAIM_DECLARATION.findall("".join(cell["source"]))
    }
    return {claim_id: claims[claim_id] for claim_id in sorted(claims, key=get_claim_order)}


def get_claim_order(claim_id: str) -> tuple[str, int, str]:
    """Return the sort key under which A2 precedes A10."""
    return claim_id[0], len(claim_id), claim_id
