"""Strategies and helpers that the readers' tests share."""

import csv
import io
import json
import tempfile
from pathlib import Path

import openpyxl
import pyarrow.parquet
from hypothesis import strategies as st

from seqstudy.config.corpus import Table
from seqstudy.data.readers.pairs import read_sentence_pairs

PAIRS = [('"Go," he said.', "« Va », dit-il."), ("It's 5; fine.", "Il est 5 h ; bien.")]
SENTENCE = st.text("ab é,;\"'<&>%", max_size=12).map(lambda text: f"A{text}.")
SENTENCES = st.lists(SENTENCE, min_size=1, max_size=5)


def read_content(reader, name, content, *arguments):
    """Write `content` to a temporary file called `name`, and return all that `reader` yields."""
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, name)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(reader(path, *arguments))


def read_table(name, content, languages=("en", "fr"), **settings):
    """Return the pairs of a table with the file name `name`."""
    return read_content(read_table_path, name, content, languages, settings)


def read_table_path(path, languages=("en", "fr"), settings=None):
    return list(read_sentence_pairs(Table(table=path, **settings or {}), [path], languages))


def format_csv(rows, **dialect):
    csv.writer(text := io.StringIO(), **dialect).writerows(rows)
    return text.getvalue()


def format_tsv(rows):
    return "".join("\t".join(row) + "\n" for row in rows)


def format_xlsx(rows):
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    workbook.save(stream := io.BytesIO())
    return stream.getvalue()


def format_json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def format_parquet(records):
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), stream := io.BytesIO())
    return stream.getvalue()
