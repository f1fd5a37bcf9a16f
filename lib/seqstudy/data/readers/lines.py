"""Text files with one sentence a line: plain text, and WMT's SGML."""

import codecs
import functools
import html.entities
import io
import itertools
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

from seqstudy.data.readers.streams import get_uncompressed_suffix, open_stream
from seqstudy.utils.errors import StudyError

MAX_WORDS = 1000
MAX_CHARACTERS = 20 * MAX_WORDS
MAX_LINE_CHARACTERS = 10_000_000  # bounds the memory for a line that training drops
UTF8_EVIDENCE_LINES = 20
SGML_SUFFIXES = ".sgm", ".sgml"

_ENCODING_HINT = "Name the file's encoding with --encoding or in the profile, such as"
_SEGMENT = re.compile(r"\s*<seg\b[^>]*>(.*)</seg>\s*", re.IGNORECASE | re.DOTALL)
_MARKUP = re.compile(r"\s*<(\?xml |(src|ref|tst)set\b)", re.IGNORECASE)
_SEGMENT_TAG = re.compile(r"</?seg\b", re.IGNORECASE)
_LANGUAGE_ELEMENT = re.compile(r"<(src|ref|tuv)\s")
_REFERENCE = re.compile(r"&(#\d{1,7}|#[xX][\da-fA-F]{1,6}|\w+);")
_TAG_LINE = re.compile(r"\s*<(/?[A-Za-z][\w:-]*)[^<>]*>(.*</\1>)?\s*")
# IWSLT's elements, whose content may be translated. Others, such as <i>, may wrap a sentence.
_METADATA_TAGS = {
    "url",
    "keywords",
    "speaker",
    "talkid",
    "title",
    "description",
    "reviewer",
    "translator",
}


def read_lines(path: Path, encoding: str = "utf-8") -> Iterator[str]:
    """Yield the lines of a plain, compressed or archived file, or the segments of SGML."""
    with open_stream(path) as (name, stream):
        lines = decode_lines(stream, name, encoding)
        if get_uncompressed_suffix(name) in SGML_SUFFIXES:
            yield from _parse_sgml_segments(lines, name)
            return
        for first_line in itertools.islice(lines, 1):
            if _MARKUP.match(first_line):
                raise StudyError(
                    f"{name}, line 1: markup, not a sentence. Give TMX or WMT's XML, which hold "
                    "both languages, as {table: FILE}. Name a file of one language .sgm if it has "
                    "a <seg> on each line."
                )
            yield first_line
        yield from lines


def decode_lines(stream: IO[bytes], name: str, encoding: str = "utf-8") -> Iterator[str]:
    """Yield the lines of `stream`, without line endings and byte-order marks.

    Only LF ends a line, so that a stray CR or U+2028 never misaligns a corpus.

    Args:
        stream: The encoded text.
        name: The file's name, for error messages.
        encoding: The name of a Python codec.
    """
    try:
        codecs.lookup(encoding)
        text = io.TextIOWrapper(stream, encoding, newline="\n")
    except LookupError:
        raise StudyError(f"There is no encoding {encoding!r}. Try latin-1 or utf-16.") from None
    line_ending_error = StudyError(
        f"{name}, line 1: lines end in CR alone. Save it with LF or CRLF ends."
    )
    lines, line_number = iter(functools.partial(text.readline, MAX_LINE_CHARACTERS), ""), 0
    if not codecs.lookup(encoding).name.startswith("utf"):
        lines = _refuse_utf8(lines, name, encoding)
    try:
        for line_number, line in enumerate(lines, 1):
            if line_number == 1 and line.count("\0") > 1:  # a later NUL corrupts one line
                raise StudyError(
                    f"{name}, line {line_number}: NUL bytes, so this is not {encoding} text. "
                    f"{_ENCODING_HINT} utf-16."
                )
            if line_number == 1 and "\r" in line.rstrip() and not line.endswith("\n"):
                raise line_ending_error
            if len(line) == MAX_LINE_CHARACTERS:
                raise StudyError(
                    f"{name}, line {line_number}: "
                    f"longer than the limit of {MAX_LINE_CHARACTERS:,} characters. "
                    "Put one sentence or paragraph on each line."
                )
            yield line.rstrip("\r\n").lstrip("\ufeff")
        if line_number == 1 and line.rstrip().count("\r") > 1:  # CR endings, and one final LF
            raise line_ending_error
    except UnicodeError as error:
        # The decoder reads ahead, so the invalid byte may be several lines further on.
        prefix = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
        line_number += 1 + prefix.count(b"\n")
        raise StudyError(
            f"{name}, line {line_number}: not valid {encoding}. {_ENCODING_HINT} latin-1 or utf-16."
        ) from None


def _refuse_utf8(lines: Iterator[str], name: str, encoding: str) -> Iterator[str]:
    """Yield `lines`. An encoding such as latin-1 accepts UTF-8 too, and garbles every accent."""
    utf8_line_count = 0
    for line in lines:
        yield line
        if not line.isascii():
            content = line.encode(encoding)
            if content.decode(errors="ignore").encode() != content:
                yield from lines
                return
            if (utf8_line_count := utf8_line_count + 1) == UTF8_EVIDENCE_LINES:
                break
    if utf8_line_count:
        raise StudyError(
            f"{name} is UTF-8, not {encoding}. An encoding applies to every input file, so save "
            "them all in the same one."
        )


def _parse_sgml_segments(lines: Iterable[str], name: str) -> Iterator[str]:
    """WMT's SGML is not valid XML: a bare & or < in a segment is text."""
    has_segments, language_elements = False, set()
    for line_number, line in enumerate(lines, 1):
        language_elements.update(_LANGUAGE_ELEMENT.findall(line))
        if "tuv" in language_elements or len(language_elements) > 1:
            raise StudyError(
                f"{name}, line {line_number}: this file holds both languages. Name it .xml, and "
                "give it as {table: FILE}."
            )
        if (segment := _SEGMENT.fullmatch(line)) and not _SEGMENT_TAG.search(segment[1]):
            has_segments = True
            yield _REFERENCE.sub(_decode_reference, segment[1].strip())
        elif _SEGMENT_TAG.search(line):
            raise StudyError(f"{name}, line {line_number}: each <seg>...</seg> needs its own line.")
    if not has_segments:
        raise StudyError(f"{name} has no <seg> lines. If it is plain text, rename it.")


def _decode_reference(match: re.Match[str]) -> str:
    # html.unescape alone would also replace the `&not` in `&notice;`.
    is_reference = match[1].startswith("#") or f"{match[1]};" in html.entities.html5
    return html.unescape(match[0]) if is_reference else match[0]


def is_markup(pair: tuple[str, str]) -> bool:
    """Return whether both lines are a corpus's markup, such as `<P>` or `<url>...</url>`."""
    if not (source := _TAG_LINE.fullmatch(pair[0])) or not (target := _TAG_LINE.fullmatch(pair[1])):
        return False
    is_metadata = source[1].lower() in _METADATA_TAGS
    return source[1] == target[1] and (source[2] == target[2] or is_metadata)


def check_length(line: str, location: str) -> str:
    """Return `line`, or raise an error that starts with `location` if it exceeds the limits."""
    if len(line) > MAX_CHARACTERS or (len(line) > MAX_WORDS and len(line.split()) > MAX_WORDS):
        raise StudyError(
            f"{location}: longer than the limit of {MAX_WORDS:,} words or {MAX_CHARACTERS:,} "
            "characters. Put one sentence on each line."
        )
    return line


def read_pairs(
    source: Path, target: Path, encoding: str = "utf-8", check_lengths: bool = True
) -> Iterator[tuple[str, str]]:
    """Yield the aligned lines of two files, which must have the same line count.

    Args:
        source: The file of source sentences.
        target: The file of their translations.
        encoding: The encoding of both.
        check_lengths: Whether a line that fails `check_length` is an error.
    """
    pairs = itertools.zip_longest(read_lines(source, encoding), read_lines(target, encoding))
    for index, (source_line, target_line) in enumerate(pairs):
        if source_line is None or target_line is None:
            total = index + 1 + sum(1 for _ in pairs)
            source_count, target_count = (index, total) if source_line is None else (total, index)
            raise StudyError(
                f"{source} has {source_count:,} lines but {target} has {target_count:,}. "
                "Each line must translate the same line of the other file."
            )
        if check_lengths:
            check_length(source_line, f"{source}, line {index + 1}")
            check_length(target_line, f"{target}, line {index + 1}")
        yield source_line, target_line
