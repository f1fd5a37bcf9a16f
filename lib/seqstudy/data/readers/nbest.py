"""Moses and Marian n-best files: `id ||| hypothesis ||| features ||| score`, grouped by id."""

import itertools
import math
import re
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from seqstudy.data.readers.lines import check_length, read_lines
from seqstudy.utils.errors import StudyError

MAX_ENTRIES = 100_000
SAMPLE_ENTRIES = 2000

# What Marian may write before the features: word scores, or hard or soft alignments.
_MARIAN_FIELD = re.compile(r"\s*(WordScores=.*|\d[\d.e]*[,-]\d[\d\s.e,-]*)?")
_PUNCTUATION = tuple(".,?!\u061f\u0964\u3002")

T = TypeVar("T")


class NBestList(NamedTuple):
    """A sentence's distinct hypotheses as the file spells them, best first, and their scores."""

    hypotheses: list[str]
    scores: np.ndarray


class _Entry(NamedTuple):
    line_number: int
    sentence_id: int
    hypothesis: str
    score: float


def format_entry(sentence_id: int, hypothesis: str, features: str, score: float) -> str:
    """Return one line of an n-best file. `hypothesis` must be escaped already."""
    return f"{sentence_id} ||| {hypothesis} ||| {features} ||| {score:.4f}"


def read_lists(
    path: Path, sources: Iterable[T], encoding: str = "utf-8"
) -> Iterator[tuple[T, NBestList]]:
    """Yield each item of `sources` with its n-best list. One list is in memory at a time.

    Raises:
        StudyError: If a line is malformed, the hypotheses are not tokenised, or the ids do not
            count `sources` from 0.
    """
    all_entries = _parse_entries(path, encoding)
    sample = list(itertools.islice(all_entries, SAMPLE_ENTRIES))
    _check_tokenized(path, sample)
    groups = itertools.groupby(itertools.chain(sample, all_entries), lambda e: e.sentence_id)
    count = last_line_number = 0
    for source in sources:
        entries = list(itertools.islice(next(groups, (None, ()))[1], MAX_ENTRIES + 1))
        if not entries:
            raise StudyError(
                f"{path}, line {last_line_number}: the file ends, but sentence {count} of the "
                "source has no list. Ids count source lines from 0."
            )
        if entries[0].sentence_id != count:
            raise StudyError(
                f"{path}, line {entries[0].line_number}: id {entries[0].sentence_id} where {count} "
                "is due. Every source line needs a list, in order, counting from 0."
            )
        if len(entries) > MAX_ENTRIES:
            raise StudyError(
                f"{path}, line {entries[-1].line_number}: the list of sentence {count} is longer "
                f"than the limit of {MAX_ENTRIES:,} lines. Truncate it."
            )
        count, last_line_number = count + 1, entries[-1].line_number
        best_scores: dict[str, float] = {}
        for entry in sorted(entries, key=lambda entry: -entry.score):
            best_scores.setdefault(entry.hypothesis, entry.score)
        yield source, NBestList(list(best_scores), np.array(list(best_scores.values())))
    for sentence_id, extra_entries in groups:
        raise StudyError(
            f"{path}, line {next(extra_entries).line_number}: id {sentence_id} follows the list "
            f"for the last of the source's {count:,} lines."
        )


def _parse_entries(path: Path, encoding: str) -> Iterator[_Entry]:
    for line_number, line in enumerate(read_lines(path, encoding), 1):
        if not line.strip():
            continue
        try:
            sentence_id, hypothesis, *fields = line.split("|||")
            # The score is the last field that is one number. Moses may write alignments after it.
            while len(fields) > 2 and not _is_number(fields[-1]):
                fields.pop()
            *marian_fields, _, score = fields
            entry = _Entry(line_number, int(sentence_id), hypothesis.strip(), float(score))
            # Any other field before the features is part of a hypothesis with a stray `|||`.
            if not math.isfinite(entry.score) or not all(
                map(_MARIAN_FIELD.fullmatch, marian_fields)
            ):
                raise ValueError
        except ValueError:
            raise StudyError(
                f"{path}, line {line_number}: not `id ||| hypothesis ||| features ||| score`. "
                "In a hypothesis, write | as &#124;."
            ) from None
        check_length(entry.hypothesis, f"{path}, line {line_number}")
        yield entry


def _check_tokenized(path: Path, entries: list[_Entry]) -> None:
    """Scoring and BLEU split hypotheses at spaces, so `chat.` would be an unknown word."""
    attached_entries, detached_count = [], 0
    for entry in entries:
        for word in entry.hypothesis.split():
            if not word.endswith(_PUNCTUATION):
                continue
            if len(word) == 1:
                detached_count += word not in "?!"  # French sets a space before these
            elif len(word) > 2 and all(unicodedata.category(c)[0] in "LM" for c in word[-3:-1]):
                attached_entries.append(entry)
    # Tokenised text has attached full stops too, in abbreviations, but fewer.
    if len(attached_entries) > detached_count:
        raise StudyError(
            f"{path}, line {attached_entries[0].line_number}: punctuation is attached to words, so "
            "the hypotheses are not tokenised. Tokenise that field of each line as Moses does, "
            "for example with sacremoses."
        )


def _is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True
