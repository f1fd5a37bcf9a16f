import csv
import gzip
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reader_support import (
    PAIRS,
    SENTENCE,
    format_csv,
    format_json_lines,
    format_parquet,
    format_tsv,
    format_xlsx,
    read_table,
    read_table_path,
)
from seqstudy.config.corpus import FilePair, Table
from seqstudy.data.readers import tables
from seqstudy.data.readers.pairs import read_sentence_pairs
from seqstudy.utils.errors import StudyError
from support import write_archive

RECORDS = [{"translation": {"en": source, "fr": target}} for source, target in PAIRS]
RECORD_FORMATS = [("t.jsonl", format_json_lines), ("t.parquet", format_parquet)]


@given(st.lists(st.tuples(SENTENCE, SENTENCE), min_size=1, max_size=5), st.sampled_from(",;"))
def test_tsv_and_csv_round_trip(rows, delimiter):
    assert read_table("t.tsv", format_tsv(rows)) == rows
    assert read_table("t.csv", format_csv(rows, delimiter=delimiter), delimiter=delimiter) == rows


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_spreadsheet_quotes_in_tsv_are_not_read_as_text(quoting):
    exported = format_csv([("en", "fr"), *PAIRS], delimiter="\t", quoting=quoting)
    with pytest.raises(StudyError, match="may be a spreadsheet's"):
        read_table("t.tsv", exported)
    assert read_table("t.tsv", exported, quoted=True) == PAIRS
    dialogue = [*PAIRS, ('"Yes.""No."', '"Oui.""Non."')]
    assert read_table("t.tsv", format_tsv(dialogue)) == dialogue
    assert read_table("t.tsv", format_tsv(dialogue[2:]), quoted=False) == dialogue[2:]


@pytest.mark.parametrize("pair", [('"Yes, it runs."', "Il court."), ('"Yes."', '"Oui."')])
def test_quoted_cells_in_a_late_row_are_ambiguous_unless_a_bare_quote_follows(pair):
    rows = [("Go.", "Va !")] * 2000 + [pair]
    with pytest.raises(StudyError, match="line 2001: these quotation marks may be"):
        read_table("t.tsv", format_tsv(rows))
    assert read_table("t.tsv", format_tsv(rows + PAIRS)) == rows + PAIRS


@pytest.mark.parametrize("delimiter", ";\t|")
@pytest.mark.parametrize("first_pair", [("Go.", "Va !"), ("Yes, it runs.", "Oui, il court.")])
def test_csv_delimiter_is_detected(delimiter, first_pair):
    rows = [first_pair, ("Run!", "Cours !")]
    assert read_table("t.csv", format_csv(rows, delimiter=delimiter)) == rows


def test_csv_delimiter_declaration_is_followed():
    assert read_table("t.csv", "sep=;\nYes, go.;Oui, va.\n") == [("Yes, go.", "Oui, va.")]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.tsv", "My corpus\nGo.\tVa !\n", "line 1: no .* Remove any title"),
        ("t.tsv", "Go.\tVa !\nRun.\n", "line 2: 1 columns"),
        ("t.csv", "Go.,Va !\nWell, no.,Non.\n", "line 2: 3 columns"),
        ("t.csv", "Yes, it runs well.;Oui, il court bien.\n", "could be the delimiter"),
        ("t.csv", 'Go.,Va !\n"No,Non.\nYes.,Oui.\n', "line 2: not valid CSV"),
        ("t.json", '[{"en": "Go.", "fr": "Va !"}]', "line 1: not JSON Lines"),
        ("t.jsonl", '{"en": "Go.", "fr": "Va !"}\n{"en": "Ru', "line 2: not JSON Lines"),
        ("t.jsonl", r'{"en": "Go.", "fr": "\ud800"}', "line 1: .*surrogates"),
        ("t.jsonl", '{"en": ["Go", "."], "fr": ["Va", "!"], "id": 1}', "found 0 among"),
        ("t.jsonl", '{"translation": {"de": "Geh.", "en": "Go."}}', "contradict the direction"),
        ("t.parquet", "Go.\tVa !\n", "not valid Parquet"),
        ("t.xlsx", "Go.\tVa !\n", "not a valid, unencrypted .xlsx"),
    ],
)
def test_malformed_table_error_names_the_cause(name, content, message):
    with pytest.raises(StudyError, match=message):
        read_table(name, content)


@pytest.mark.parametrize(("name", "format_records"), RECORD_FORMATS)
@pytest.mark.parametrize(
    ("records", "settings"),
    [
        (RECORDS, {}),
        (RECORDS, {"columns": ["en", "fr"]}),
        ([{"id": "1", "translation": {"de": "Ja.", "fr": b, "en": a}} for a, b in PAIRS], {}),
        ([{"score": 0.5, "fra": b, "eng": a, "tokens": ["a"]} for a, b in PAIRS], {}),
        (
            [
                {"source": b, "target": a, "source_lang": "fr", "target_lang": "en"}
                for a, b in PAIRS
            ],
            {},
        ),
        ([{"second": b, "first": a} for a, b in PAIRS], {"columns": ["first", "second"]}),
    ],
)
def test_nested_and_flat_records_are_read_by_language(name, format_records, records, settings):
    assert read_table(name, format_records(records), **settings) == PAIRS


@pytest.mark.parametrize(("name", "format_records"), RECORD_FORMATS)
def test_null_cells_are_blank(name, format_records):
    records = [*RECORDS, {"translation": {"en": "Go.", "fr": None}}]
    assert read_table(name, format_records(records)) == [*PAIRS, ("Go.", "")]


def test_xlsx_cells_are_read_as_text():
    rows = [("en", "fr"), *PAIRS, (1984, "#N/A"), ("Go._x000D_",)]
    assert read_table("t.xlsx", format_xlsx(rows)) == [*PAIRS, ("1984", ""), ("Go.\r", "")]


@pytest.mark.parametrize(("limit", "value"), [("MAX_XLSX_BYTES", 10_000), ("MAX_XLSX_ROWS", 1)])
def test_xlsx_size_is_limited(monkeypatch, limit, value):
    monkeypatch.setattr(tables, limit, value)
    with pytest.raises(StudyError, match="exceeds the limit"):
        read_table("t.xlsx", format_xlsx(PAIRS))


@pytest.mark.parametrize(
    ("name", "content"),
    [("t.jsonl", format_json_lines(RECORDS)), ("t.xlsx", format_xlsx(PAIRS))],
    ids=["jsonl", "xlsx"],
)
def test_compressed_and_archived_tables_are_read(tmp_path, name, content):
    assert read_table(f"{name}.gz", gzip.compress(content)) == PAIRS
    assert read_table_path(write_archive(tmp_path / "a.tgz", {name: content}) / name) == PAIRS


def test_compressed_parquet_is_rejected():
    with pytest.raises(StudyError, match="Extract or decompress it"):
        read_table("t.parquet.gz", gzip.compress(format_parquet(RECORDS)))


def test_pattern_reads_shards_in_order(tmp_path):
    for index, record in enumerate(RECORDS):
        (tmp_path / f"train-{index}.parquet").write_bytes(format_parquet([record]))
    assert read_table_path(tmp_path / "train-*.parquet") == PAIRS


@pytest.mark.parametrize(("name", "format_records"), RECORD_FORMATS)
def test_records_are_streamed(tmp_path, monkeypatch, name, format_records):
    monkeypatch.setattr(tables, "PARQUET_BATCH_ROWS", 100)
    records = [{"en": f"{'word ' * 100}{index}.", "fr": "Mot."} for index in range(10_000)]
    (path := tmp_path / name).write_bytes(format_records(records))
    read_table(name, format_records(RECORDS))  # imports are not measured
    tracemalloc.start()
    pair_count = sum(1 for _ in read_sentence_pairs(Table(table=path), [path], ("en", "fr")))
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert pair_count == 10_000
    assert peak_bytes < 3_000_000  # the text has 5 MB


def test_table_given_as_a_file_pair_is_rejected(tmp_path):
    (path := tmp_path / "t.jsonl").write_bytes(format_json_lines(RECORDS))
    with pytest.raises(StudyError, match="not plain text"):
        list(read_sentence_pairs(FilePair(source=path, target=path), [path, path], ("en", "fr")))
