"""Result tables on disk, as CSV that a spreadsheet opens safely."""

from pathlib import Path

import pandas as pd

from seqstudy.utils.errors import StudyError
from seqstudy.utils.files import write_text

# A spreadsheet runs text that starts like a formula, unless an apostrophe comes first.
_FORMULA_START = r"^(?=[=+\-@'\t])"


def write_table(path: Path, table: pd.DataFrame) -> None:
    """Write `table` atomically, without its index."""
    escaped = table.replace(_FORMULA_START, "'", regex=True)
    write_text(path, escaped.to_csv(index=False, float_format="%.10g"))


def read_table(path: Path) -> pd.DataFrame:
    """Read a table that `write_table` wrote."""
    try:
        if not path.read_bytes().endswith(b"\n"):
            raise ValueError("it is truncated. Run its notebook again.")
        table = pd.read_csv(path, keep_default_na=False, na_values=[""], dtype={"provenance": str})
    except ValueError as error:
        raise StudyError(f"{path} is not a result table: {str(error).strip()}") from None
    return table.replace("^'", "", regex=True)
