"""Tabular formats. Each reader parses rows, and `select_pairs` selects their two columns."""

import csv
import io
import itertools
import json
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Iterator
from typing import Any

from seqstudy.data.readers.columns import SAMPLE_ROWS, Row, select_pairs
from seqstudy.data.readers.lines import decode_lines
from seqstudy.data.readers.streams import get_uncompressed_suffix
from seqstudy.data.readers.table_file import NumberedPair, TableFile, log_once
from seqstudy.utils.errors import StudyError

MAX_XLSX_BYTES = 500_000_000  # decompressed; openpyxl holds all of a workbook's strings in memory
MAX_XLSX_ROWS = 2**20  # Excel's own limit
PARQUET_BATCH_ROWS = 10_000
MIN_REGULAR_FRACTION = 0.9  # of the lines that a delimiter must split into equally many cells

_CSV_DELIMITERS = ",;\t|"
_QUOTED = re.compile(r'"(?:[^"]|"")*"')


def read_delimited(file: TableFile) -> Iterator[NumberedPair]:
    """Read tab-separated text, in which a quotation mark is text, or CSV."""
    lines, quoted = decode_lines(file.stream, file.name, file.encoding), file.settings.quoted
    delimiter = file.settings.delimiter or "\t"
    if not file.settings.delimiter and get_uncompressed_suffix(file.name) == ".csv":
        sample = list(itertools.islice(lines, SAMPLE_ROWS))
        if sample and (declaration := re.fullmatch(r"sep=(.)", sample[0])):  # Excel's convention
            delimiter, sample[0] = declaration[1], ""
        else:
            delimiter = _detect_delimiter(sample, file.name)
        lines = itertools.chain(sample, lines)
    if quoted or (quoted is None and delimiter != "\t"):
        rows = _parse_csv(lines, file.name, delimiter)
    else:
        rows = _split_lines(lines, file.name, delimiter, is_unquoted=quoted is False)
    first_rows = list(itertools.islice(rows, 1))
    if first_rows and len(first_rows[0][1]) < 2:
        raise StudyError(
            f"{file.name}, line {first_rows[0][0]}: no {delimiter!r} separates a source from its "
            "target. Remove any title, set `delimiter`, or give the file the suffix of its format."
        )
    return select_pairs(file, itertools.chain(first_rows, rows))


def _detect_delimiter(lines: list[str], name: str) -> str:
    """Return the delimiter of a `.csv` file, which depends on the locale that exported it."""
    unquoted_lines = re.sub(r'"[^"]*"', "_", "\n".join(lines)).split("\n")
    delimiters = []
    for delimiter in _CSV_DELIMITERS:
        rows = filter(str.strip, lines if delimiter == "\t" else unquoted_lines)
        frequencies = Counter(row.count(delimiter) for row in rows)
        for count, frequency in frequencies.most_common(1):
            if count and frequency >= MIN_REGULAR_FRACTION * frequencies.total():
                delimiters.append(delimiter)
    if len(delimiters) > 1:
        raise StudyError(
            f"{name}: each of {delimiters} could be the delimiter. Set the one that separates the "
            "columns in {table: FILE, delimiter: CHARACTER}."
        )
    return delimiters[0] if delimiters else ","


def _split_lines(
    lines: Iterator[str], name: str, delimiter: str, is_unquoted: bool
) -> Iterator[Row]:
    """Split unquoted rows. Raise an error if all quotation marks could be a spreadsheet's."""
    ambiguous_line_number = None
    for line_number, line in enumerate(lines, 1):
        cells = line.split(delimiter)
        if not is_unquoted and '"' in line:
            quoted_cells = list(filter(_QUOTED.fullmatch, cells))
            # CSV quotes every cell that has a quotation mark, so any other one settles it.
            is_unquoted = sum('"' in cell for cell in cells) > len(quoted_cells)
            content = "".join(cell[1:-1] for cell in quoted_cells)
            if not is_unquoted and (len(quoted_cells) > 1 or set(content) & set(',;"')):
                ambiguous_line_number = ambiguous_line_number or line_number
                if '"' in content or (line_number, quoted_cells) == (1, cells):
                    break
        if line.strip():
            yield line_number, cells
    if ambiguous_line_number and not is_unquoted:
        raise StudyError(
            f"{name}, line {ambiguous_line_number}: these quotation marks may be a spreadsheet's "
            "or part of the text. Set {table: FILE, quoted: true} for a spreadsheet's export, or "
            "else quoted: false."
        )


def _parse_csv(lines: Iterator[str], name: str, delimiter: str) -> Iterator[Row]:
    terminated_lines = (line.replace("\r", " ") + "\n" for line in lines)
    reader = csv.reader(terminated_lines, delimiter=delimiter, strict=True, skipinitialspace=True)
    line_number = 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield line_number, cells
            line_number = reader.line_num + 1
    except csv.Error as error:
        raise StudyError(
            f"{name}, line {line_number}: not valid CSV with the delimiter {delimiter!r} "
            f'({error}). Quote each cell that has a ", and double that mark.'
        ) from None


def read_json_lines(file: TableFile) -> Iterator[NumberedPair]:
    """Read one JSON object a line. A nested key is a column such as `translation.en`."""
    records = _parse_json_lines(file)
    sample = list(itertools.islice(records, SAMPLE_ROWS))
    keys = list(dict.fromkeys(key for _, record in sample for key in record))
    rows = (
        (line_number, [record.get(key, "") for key in keys])
        for line_number, record in itertools.chain(sample, records)
    )
    return select_pairs(
        file, itertools.chain([(1, keys)] if keys else [], rows), has_known_header=True
    )


def _parse_json_lines(file: TableFile) -> Iterator[tuple[int, dict[str, str]]]:
    for line_number, line in enumerate(decode_lines(file.stream, file.name, file.encoding), 1):
        if not line.strip():
            continue
        try:
            if not isinstance(record := json.loads(line), dict):
                raise ValueError("not an object")
            cells = dict(_flatten_record(record))
            "".join(cells.values()).encode()  # an escape may give half a surrogate pair
        except (ValueError, RecursionError) as error:
            raise StudyError(
                f"{file.name}, line {line_number}: not JSON Lines, which has one complete object "
                f"on each line ({getattr(error, 'msg', error)})."
            ) from None
        yield line_number, cells


def _flatten_record(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flatten_record(value, f"{prefix}{key}.")
        else:
            yield prefix + key, _format_cell(value)


def read_parquet(file: TableFile) -> Iterator[NumberedPair]:
    """Read Parquet by batches. A field of a struct is a column such as `translation.en`."""
    if not file.stream.seekable():
        raise StudyError(f"{file.name}: Parquet needs random access. Extract or decompress it.")
    return select_pairs(file, _parse_parquet(file), has_known_header=True)


def _parse_parquet(file: TableFile) -> Iterator[Row]:
    import pyarrow.parquet  # imported on use, like openpyxl, to keep other commands' start fast

    try:
        # With a buffer size, a row group is streamed and not loaded at once.
        parquet = pyarrow.parquet.ParquetFile(file.stream, buffer_size=2**20, pre_buffer=False)
        yield 1, parquet.schema_arrow.empty_table().flatten().column_names
        numbers = itertools.count(1)
        for batch in parquet.iter_batches(PARQUET_BATCH_ROWS, use_threads=False):
            arrays = pyarrow.Table.from_batches([batch]).flatten().columns
            columns = [map(_format_cell, array.to_pylist()) for array in arrays]
            for cells, number in zip(zip(*columns), numbers):
                yield number, list(cells)
    except (pyarrow.ArrowException, UnicodeError) as error:
        raise StudyError(f"{file.name} is not valid Parquet: {error}") from None


def read_xlsx(file: TableFile) -> Iterator[NumberedPair]:
    """Read the first visible sheet of an Excel workbook, with the stored values of formulas."""
    rows = _parse_xlsx(file)
    sample = list(itertools.islice(rows, SAMPLE_ROWS))
    width = max((len(cells) for _, cells in sample), default=0)  # empty cells are not stored
    padded_rows = (
        (number, [*cells, *[""] * width][:width]) for number, cells in itertools.chain(sample, rows)
    )
    return select_pairs(file, padded_rows)


def _parse_xlsx(file: TableFile) -> Iterator[Row]:
    import openpyxl
    from openpyxl.cell.cell import ERROR_CODES
    from openpyxl.utils.escape import unescape

    size_error = StudyError(
        f"{file.name} exceeds the limit of {MAX_XLSX_BYTES // 10**6} MB decompressed or "
        f"{MAX_XLSX_ROWS:,} rows. Export it as CSV, which has no limit."
    )
    content = file.stream.read(MAX_XLSX_BYTES + 1)
    try:
        if len(content) > MAX_XLSX_BYTES or _count_decompressed_bytes(content) > MAX_XLSX_BYTES:
            raise size_error
        with warnings.catch_warnings(action="ignore"):  # about styles, which are not read
            workbook = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        sheet, *other_sheets = (s for s in workbook.worksheets if s.sheet_state == "visible")
        if other_sheets:
            log_once(f"{file.name}: reading only the first sheet, {sheet.title!r}.")
        sheet.reset_dimensions()  # some programs store wrong ones, which would truncate the sheet
        for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
            if number > MAX_XLSX_ROWS:
                raise size_error
            cells = ["" if v in ERROR_CODES else unescape(_format_cell(v)) for v in values]
            if any(map(str.strip, cells)):
                yield number, cells
    except (zipfile.BadZipFile, LookupError, SyntaxError, TypeError, ValueError) as error:
        raise StudyError(
            f"{file.name} is not a valid, unencrypted .xlsx workbook: {error}"
        ) from None


def _count_decompressed_bytes(content: bytes) -> int:
    return sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(content)).infolist())


def _format_cell(value: object) -> str:
    """Return a scalar as text. Nulls, NaN, lists and bytes give the empty string."""
    if isinstance(value, str):
        return value
    is_blank = value is None or value != value or isinstance(value, list | dict | bytes)
    return "" if is_blank else str(value)
