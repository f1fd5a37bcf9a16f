"""The one rule that selects the two sentence columns of a table, in any tabular format.

1. The `columns` setting decides, if there is one.
2. Otherwise only columns of text qualify, judged on the first rows: no numbers, identifiers,
   language codes or categories.
3. Among those, headings that name the languages or roles decide.
4. Otherwise they are the only two, or else columns 1 and 2. Two columns of language codes give
   the direction of each row.

A selection that is ambiguous, or that contradicts the headings, is an error.
"""

import functools
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence

from seqstudy.config.languages import find_language_code, is_same_language, normalize_language_code
from seqstudy.data.readers.table_file import NumberedPair, TableFile, log_once
from seqstudy.utils.errors import StudyError

SAMPLE_ROWS = 1000
MIN_CATEGORY_ROWS = 20  # a column is categorical if it has this many rows for each distinct value
MAX_TITLE_ROWS = 10

Row = tuple[int, Sequence[str]]  # a line or record number, and its cells

_ROLES = {"source", "src", "original", "input"}, {"target", "tgt", "trg", "translation", "output"}
_GENERIC_WORDS = {"text", "sentence", "sentences", "words", "language", "lang"}.union(*_ROLES)
_WORD = re.compile(r"[^\s\ufeff_()\[\]/:.-]+")
_TAG = re.compile(r"[a-z]{2,3}([-_]([A-Za-z]{2}|[A-Za-z]{4}|\d{3}))*")
# A number, identifier, URL or timestamp. A final `.` or a space marks text, as in `1984.`
_METADATA = re.compile(r"(?=\S*([\d_]|://))[!-~]*[\w/=%]|[\d./-]{8,} \d+:\d\d.*", re.ASCII)
_SENTENCE = re.compile(r"^(\S+\s+){4}|[.?!\u3002\uff1f\uff01]$")  # over 4 words, or a final stop
_LABEL = re.compile(r"\w+( \w+)?")


def select_pairs(
    file: TableFile, rows: Iterator[Row], has_known_header: bool = False
) -> Iterator[NumberedPair]:
    """Yield the source and target of each row, and log which columns they are.

    Args:
        file: The table.
        rows: Its non-blank rows.
        has_known_header: Whether the first row is certainly a header, as with JSON's keys.
    """
    sample = list(itertools.islice(rows, SAMPLE_ROWS))
    if not sample:
        return
    first_row = sample[0][1]
    columns, code_columns, has_header = _select_columns(file, sample, has_known_header)
    log_once(
        f"{file.name}: the source is {_describe_columns(columns[:1], first_row)}, and the target "
        f"{_describe_columns(columns[1:], first_row)}."
    )
    width, min_width = len(first_row), max(*columns, *code_columns) + 1
    source_column, target_column = columns
    pair_count = skipped_count = 0
    for number, cells in itertools.chain(sample, rows):
        if len(cells) != width and (len(cells) < min_width or any(map(str.strip, cells[width:]))):
            raise StudyError(
                f"{file.name}, line {number}: {len(cells)} columns, where the first row has "
                f"{width}. Look for a missing or stray delimiter. A line break or delimiter "
                "in a quoted cell needs {table: FILE, quoted: true}."
            )
        if has_header and cells == first_row:  # concatenated files repeat their header
            continue
        source, target = cells[source_column], cells[target_column]
        if code_columns:
            tags = cells[code_columns[0]].strip(), cells[code_columns[1]].strip()
            if not _is_language_pair(tags, file.languages):
                if not _is_language_pair(tags[::-1], file.languages):
                    skipped_count += 1
                    continue
                source, target = target, source
        pair_count += 1
        yield number, source, target
    report_skipped(file, pair_count, skipped_count, "rows", _get_tags(sample, code_columns))


def report_skipped(
    file: TableFile, pair_count: int, skipped_count: int, unit: str, tags: Iterable[str]
) -> None:
    """Log how many `unit` lack a language. If all do, raise an error that lists `tags`."""
    if not skipped_count:
        return
    languages = " and ".join(file.languages)
    if not pair_count:
        raise StudyError(
            f"{file.name} has no {unit} with both {languages}. Its languages are "
            f"{', '.join(sorted(tags)[:20])}: check text.source_language and text.target_language."
        )
    log_once(f"{file.name}: skipped {skipped_count:,} {unit} without both {languages}.")


def _get_tags(sample: list[Row], code_columns: list[int]) -> set[str]:
    return {cells[c].strip() for _, cells in sample for c in code_columns if c < len(cells)}


@functools.lru_cache(1000)
def _is_language_pair(tags: tuple[str, str], languages: tuple[str, str]) -> bool:
    return all(map(is_same_language, tags, languages))


def _select_columns(
    file: TableFile, sample: list[Row], has_known_header: bool
) -> tuple[list[int], list[int], bool]:
    """Return the source and target column, any columns of their codes, and if there is a header."""
    (number, first_row), settings = sample[0], file.settings
    location, header = f"{file.name}, line {number}", has_known_header or settings.header
    rows = [cells for _, cells in sample]
    _, code_columns = _classify_columns(rows, len(first_row))
    headings = _get_headings(first_row, header, code_columns)
    languages = [_parse_heading_language(heading, file.languages) for heading in headings]
    if _is_header(headings, file.languages):
        header = True
    elif header is not False and not has_known_header and not settings.columns:
        for header_number, cells in sample[1:MAX_TITLE_ROWS]:
            if _is_header(_get_headings(cells, None, code_columns), file.languages):
                raise StudyError(
                    f"{file.name}, line {header_number}: {list(cells)} looks like the header. "
                    "Remove the rows above it, such as a title."
                )

    if settings.columns:
        columns, code_columns = _parse_columns_setting(settings.columns, first_row, location), []
        header = header if all(map(str.isdecimal, settings.columns)) else True
    elif not (rows := [cells for cells in rows if not header or cells != first_row]):
        return [0, 0], [], True
    else:
        text_columns, code_columns = _classify_columns(rows, len(first_row))
        labeled = _find_labeled_columns(headings, languages, file.languages, text_columns)
        columns = [indices[0] for indices in labeled if len(indices) == 1]
        if len(set(columns)) != 2:
            columns = _select_unlabeled_columns(rows, text_columns, location)

    source, target = (languages[column] for column in columns)
    is_reversed = (target, source) == file.languages != (source, target)
    is_other = source not in (None, file.languages[0]) or target not in (None, file.languages[1])
    if is_reversed or (is_other and header and not settings.columns):
        raise StudyError(
            f"{location}: the headings of {_describe_columns(columns, first_row)} contradict the "
            f"direction {' to '.join(file.languages)}. Correct text.source_language and "
            "text.target_language, or set `columns`, with the source first."
        )
    if header is None:
        _check_is_pair(first_row, columns, bool(source and target and source != target), location)
    # Other short labels, such as `dev`, look like codes too.
    tags = _get_tags(sample, code_columns)
    has_codes = any(is_same_language(tag, code) for tag in tags for code in file.languages)
    if len(code_columns) != 2 or (source and target) or not (has_codes or code_columns == [0, 1]):
        code_columns = []
    return columns, code_columns, bool(header)


def _parse_columns_setting(names: Sequence[str], row: Sequence[str], location: str) -> list[int]:
    if all(map(str.isdecimal, names)):
        columns = [int(name) - 1 for name in names]
    else:
        headings = [cell.strip().casefold() for cell in row]
        # `en` also names the nested `translation.en`.
        indices = {heading.rpartition(".")[2]: index for index, heading in enumerate(headings)}
        indices |= {heading: headings.index(heading) for heading in headings}
        if missing := [name for name in names if name.casefold() not in indices]:
            raise StudyError(f"{location}: no column is headed {missing[0]}, among {list(row)}.")
        columns = [indices[name.casefold()] for name in names]
    if min(columns) < 0 or max(columns) >= len(row) or columns[0] == columns[1]:
        raise StudyError(f"{location}: `columns` must be two different numbers, 1 to {len(row)}.")
    return columns


def _get_cells(rows: list[Sequence[str]], column: int) -> list[str]:
    return [cell for row in rows if column < len(row) and (cell := row[column].strip())]


def _classify_columns(rows: list[Sequence[str]], width: int) -> tuple[list[int], list[int]]:
    """Return the indices of the columns of text, and of those of language codes."""
    text_columns, varied_columns, code_columns = [], [], []
    for column in range(width):
        cells = _get_cells(rows, column)
        if width > 2 and not cells:
            continue
        if width > 2 and all(map(_TAG.fullmatch, cells)):
            code_columns.append(column)
        elif 2 * sum(1 for cell in cells if _METADATA.fullmatch(cell)) <= len(cells):
            text_columns.append(column)
            if len(set(cells)) * MIN_CATEGORY_ROWS > len(cells):
                varied_columns.append(column)
    return varied_columns if len(varied_columns) >= 2 else text_columns, code_columns


def _select_unlabeled_columns(
    rows: list[Sequence[str]], text_columns: list[int], location: str
) -> list[int]:
    if len(text_columns) == 2:
        return text_columns
    # Single words beside sentences may be a category, of which the sample has too few rows.
    is_word_column = [all(map(str.isalpha, _get_cells(rows, column))) for column in (0, 1)]
    if text_columns[:2] == [0, 1] and is_word_column[0] == is_word_column[1]:
        return [0, 1]
    raise StudyError(
        f"{location}: expected 2 columns of sentences, but found {len(text_columns)} among "
        f"{_describe_columns(range(len(rows[0])), rows[0])}. Look for a title, or a "
        "delimiter or line break in a cell. If two columns are a pair, give their numbers in "
        "{table: FILE, columns: [SOURCE, TARGET]}."
    )


def _check_is_pair(
    row: Sequence[str], columns: list[int], names_two_languages: bool, location: str
) -> None:
    """Raise an error if the first row may be a title, or a header that is not recognised."""
    source, target = (row[column].strip() for column in columns)
    if not source or not target:
        raise StudyError(
            f"{location}: half a pair, which may be a title. Remove it, or if it is data, set "
            "{table: FILE, header: false}."
        )
    has_id_heading = columns[0] > 0 and re.fullmatch(r"(?i)|id|index|no\.?|#|score", row[0].strip())
    are_labels = _LABEL.fullmatch(source) and _LABEL.fullmatch(target)
    if names_two_languages or has_id_heading or are_labels:
        raise StudyError(
            f"{location}: {source!r} and {target!r} may be headings or a pair. Set "
            "{table: FILE, header: true} for headings, or header: false for a pair."
        )


def _describe_columns(columns: Iterable[int], cells: Sequence[str]) -> str:
    return ", ".join(f"column {column + 1} ({cells[column][:40]!r})" for column in columns)


def _get_headings(row: Sequence[str], header: bool | None, code_columns: list[int]) -> list[str]:
    """Return the case-folded cells, with an empty string for each that cannot be a heading."""
    headings = [cell.strip().casefold() for cell in row]
    if header is not None:
        return headings if header else [""] * len(row)
    return [
        "" if column in code_columns or _SENTENCE.search(heading) else heading
        for column, heading in enumerate(headings)
    ]


def _is_header(headings: list[str], expected_codes: tuple[str, str]) -> bool:
    languages = [_parse_heading_language(heading, expected_codes) for heading in headings]
    source, target = _find_labeled_columns(
        headings, languages, expected_codes, range(len(headings))
    )
    return bool(source and target and source != target)


def _parse_heading_language(heading: str, expected_codes: tuple[str, str]) -> str | None:
    """Return the code of the language in a heading such as `text_fr` or `Texte en français`."""
    words = [word for word in _WORD.findall(heading) if word not in _GENERIC_WORDS]
    # A code counts only where it stands alone, since `en` is also a French word.
    if _TAG.fullmatch(tag := "-".join(words)) and tag in heading.replace("_", "-"):
        codes = {normalize_language_code(tag), find_language_code(tag) if tag.isalpha() else None}
    else:
        codes = set(map(find_language_code, words))
    known_codes = set(filter(None, codes))
    matches = [
        expected
        for expected in dict.fromkeys(expected_codes)
        if any(is_same_language(code, expected) for code in known_codes)
    ]
    # Languages without a two-letter code are too many: most short words name one of them.
    matches = matches or [code for code in known_codes if len(code) == 2]
    return matches[0] if len(matches) == 1 else None


def _find_labeled_columns(
    headings: list[str],
    languages: list[str | None],
    expected_codes: tuple[str, str],
    columns: Sequence[int],
) -> list[list[int]]:
    """Return, for source and target, the `columns` headed by its language, or else its role."""
    words = [set(_WORD.findall(heading)) for heading in headings]
    unnamed = [column for column in columns if words[column] <= _GENERIC_WORDS]
    return [
        [column for column in columns if languages[column] == code]
        or [column for column in unnamed if roles & words[column]]
        for code, roles in zip(expected_codes, _ROLES)
    ]
