"""Paragraphs of running text, from the formats that the character study reads."""

import html
import itertools
import json
import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from seqstudy.data.readers.lines import decode_lines
from seqstudy.data.readers.streams import open_streams, report_read_errors
from seqstudy.utils.errors import StudyError

_DOCUMENT_TAG = re.compile(r"\s*(<doc\b.*>|</doc>)\s*")
_TEI_HINT = "Name only the documents, as in jrc-es.tgz/es/*/*.xml."
_JRC_ENTITY = re.compile(r"%([A-Za-z]+|#\d+)%")


def read_paragraphs(path: Path, format: str, encoding: str = "utf-8") -> Iterator[str]:
    """Yield the non-blank paragraphs of every file that `path` names.

    Args:
        path: A file, directory, glob pattern or archive.
        format: `lines`, `blocks`, `wikiextractor` or `tei`.
        encoding: The encoding of the files.
    """
    for name, stream in open_streams(path):
        with report_read_errors(name):
            lines = decode_lines(stream, name, encoding)
            yield from filter(str.strip, _PARSERS[format](lines, name))


def _parse_lines(lines: Iterator[str], name: str) -> Iterator[str]:
    return lines


def _parse_blocks(lines: Iterator[str], name: str) -> Iterator[str]:
    """Join hard-wrapped paragraphs, which blank lines separate."""
    for has_text, block in itertools.groupby(lines, lambda line: bool(line.strip())):
        if has_text:
            yield " ".join(block)


def _parse_wikiextractor(lines: Iterator[str], name: str) -> Iterator[str]:
    """Parse one paragraph a line inside <doc>, or one article a line as `--json` writes."""
    is_in_document = False
    for line_number, line in enumerate(lines, 1):
        if _DOCUMENT_TAG.fullmatch(line):
            is_in_document = "<doc" in line
        elif is_in_document:
            yield html.unescape(line)
        elif line.strip():
            try:
                yield from html.unescape(json.loads(line)["text"]).split("\n")
            except (ValueError, KeyError, TypeError):
                raise StudyError(
                    f"{name}, line {line_number}: text outside <doc>, so this is not "
                    "WikiExtractor's output. For plain text, the format is lines or blocks."
                ) from None


def _parse_tei(lines: Iterator[str], name: str) -> Iterator[str]:
    """Parse the <p> elements under <body>. JRC-Acquis writes some entities as `%quot%`."""
    try:
        bodies = ElementTree.fromstring("\n".join(lines).lstrip()).findall(".//{*}body")
    except ElementTree.ParseError as error:
        raise StudyError(f"{name} is not XML ({error}). {_TEI_HINT}") from None
    if not bodies:
        raise StudyError(f"{name} has no <body>, so it is not a TEI document. {_TEI_HINT}")
    for body in bodies:
        for paragraph in body.iterfind(".//{*}p"):
            yield _JRC_ENTITY.sub(_decode_jrc_entity, "".join(paragraph.itertext()))


def _decode_jrc_entity(match: re.Match[str]) -> str:
    character = html.unescape(f"&{match[1]};")
    return character if len(character) == 1 else match[0]


_PARSERS = {
    "lines": _parse_lines,
    "blocks": _parse_blocks,
    "wikiextractor": _parse_wikiextractor,
    "tei": _parse_tei,
}
