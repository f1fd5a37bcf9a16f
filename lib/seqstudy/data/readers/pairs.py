"""The entry point for sentence pairs in any format."""

from collections.abc import Callable, Iterator
from pathlib import Path

from seqstudy.config.corpus import FilePair, Table
from seqstudy.data.readers import tables, xml_pairs
from seqstudy.data.readers.lines import check_length, read_pairs
from seqstudy.data.readers.streams import (
    NamedStream,
    get_uncompressed_suffix,
    open_stream,
    open_streams,
    report_read_errors,
)
from seqstudy.data.readers.table_file import NumberedPair, TableFile
from seqstudy.utils.errors import StudyError

# To add a format, add its reader here. A tabular one passes its rows to `columns.select_pairs`.
# A file with any other suffix is delimited text.
READERS: dict[str, Callable[[TableFile], Iterator[NumberedPair]]] = {
    ".json": tables.read_json_lines,
    ".jsonl": tables.read_json_lines,
    ".ndjson": tables.read_json_lines,
    ".parquet": tables.read_parquet,
    ".tmx": xml_pairs.read_xml,
    ".xlsx": tables.read_xlsx,
    ".xml": xml_pairs.read_xml,
}


def read_sentence_pairs(
    part: FilePair | Table,
    paths: list[Path],
    languages: tuple[str, str],
    encoding: str = "utf-8",
    check_lengths: bool = True,
) -> Iterator[tuple[str, str]]:
    """Yield the (source, target) sentences of one part of a corpus.

    Args:
        part: Two line-aligned files, or one file with both languages.
        paths: The local paths of `part.files`. That of a table may hold `*`, for a sharded one.
        languages: The codes of the source and target language.
        encoding: The encoding of text files.
        check_lengths: Whether a sentence that fails `check_length` is an error.
    """
    if isinstance(part, FilePair):
        for path in paths:
            if READERS.get(get_uncompressed_suffix(path.name)) not in (None, xml_pairs.read_xml):
                raise StudyError(f"{path} is not plain text. Give it as {{table: FILE}}.")
        yield from read_pairs(paths[0], paths[1], encoding, check_lengths)
        return
    for name, stream in _open_shards(paths[0]):
        read = READERS.get(get_uncompressed_suffix(name), tables.read_delimited)
        with report_read_errors(name):
            for number, source, target in read(TableFile(name, stream, part, languages, encoding)):
                if check_lengths:
                    check_length(source, f"{name}, line {number}")
                    check_length(target, f"{name}, line {number}")
                yield source, target


def _open_shards(path: Path) -> Iterator[NamedStream]:
    """Only a pattern may name several files, since a directory or archive also holds others."""
    if "*" in path.name:
        yield from open_streams(path)
    else:
        with open_stream(path) as named_stream:
            yield named_stream
