"""Evaluation records on disk: one Parquet file each, with its metadata in the same file."""

import json
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from seqstudy.utils.errors import StudyError
from seqstudy.utils.files import write_atomically

FORMAT_VERSION = 1
_METADATA_KEY = b"seqstudy"


def write_record(path: Path, rows: pd.DataFrame, metadata: dict[str, Any]) -> None:
    """Write `rows` and the JSON-serialisable `metadata` atomically."""
    text = json.dumps({"format_version": FORMAT_VERSION} | metadata)
    table = pa.Table.from_pandas(rows, preserve_index=False)
    table = table.replace_schema_metadata({_METADATA_KEY: text})
    # Losses and item indices seldom repeat, so a dictionary would nearly double a file's size.
    encodings = dict.fromkeys(rows.select_dtypes("float32"), "BYTE_STREAM_SPLIT")
    if "item" in rows.select_dtypes("integer"):
        encodings["item"] = "DELTA_BINARY_PACKED"
    with write_atomically(path) as temporary_path, temporary_path.open("wb") as file:
        parquet.write_table(
            table,
            file,
            column_encoding=encodings,
            use_dictionary=[name for name in table.column_names if name not in encodings],
            compression="zstd",
            compression_level=15,
            write_statistics=False,
            write_page_checksum=True,
        )


def read_record(path: Path) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Return the rows and the metadata that `write_record` wrote."""
    content = pa.BufferReader(path.read_bytes())
    try:
        table = parquet.ParquetFile(content, page_checksum_verification=True).read()
        metadata = json.loads(table.schema.metadata[_METADATA_KEY])
    except (OSError, ValueError, KeyError, TypeError):
        raise StudyError(
            f"{path} is corrupt. Copy it again, or delete it to evaluate again."
        ) from None
    if (version := metadata["format_version"]) > FORMAT_VERSION:
        raise StudyError(f"{path} has record format {version}. Upgrade seqstudy.")
    return table.to_pandas(), metadata
