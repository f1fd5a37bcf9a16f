import gzip
import io
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seqstudy.data.readers.lines import decode_lines, read_lines, read_pairs
from seqstudy.data.tokenizer import MosesTokenizer, normalize
from seqstudy.utils.errors import StudyError
from support import write_file_pair

FRENCH = MosesTokenizer("fr")
CLEAN = "Déjà l'eau ?\nÇa coûte 12 000 euros.\n"


def tokenize_bytes(content, encoding="utf-8"):
    return FRENCH.tokenize(list(decode_lines(io.BytesIO(content), "the file", encoding)))


@pytest.mark.parametrize("separator", ["\r", "\u2028", "\x85", "\v", "\f"])
def test_only_lf_terminates_a_line(tmp_path, separator):
    files = write_file_pair(
        tmp_path, f"red{separator}door\nblue sky\n", f"porte rouge\nciel{separator}bleu\n"
    )
    pairs = [normalize(pair) for pair in read_pairs(*files.values())]
    assert pairs == [["red door", "porte rouge"], ["blue sky", "ciel bleu"]]


@pytest.mark.parametrize(
    "variant",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.rstrip(),
        "\ufeff" + CLEAN.replace("Ça", "\ufeffÇa"),
        unicodedata.normalize("NFD", CLEAN),
        CLEAN.replace(" ?", "\u202f?").replace("12 ", "12\u00a0"),
        CLEAN.replace("euros", "eu\u00adros").replace("coûte", "coû\u200bte"),
        CLEAN.replace("'", "\u2019"),
        CLEAN.replace(" ", " \t "),
    ],
)
def test_line_ending_and_unicode_variants_give_equal_tokens(variant):
    assert tokenize_bytes(variant.encode()) == tokenize_bytes(CLEAN.encode())


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16", "utf-16-le"])
def test_non_utf8_encoding_is_rejected_unless_specified(encoding):
    with pytest.raises(StudyError, match=r"the file, line 1: .*--encoding"):
        tokenize_bytes(CLEAN.encode(encoding))
    assert tokenize_bytes(CLEAN.encode(encoding), encoding) == tokenize_bytes(CLEAN.encode())


@pytest.mark.parametrize("repeats", [1, 30])
@pytest.mark.parametrize("encoding", ["latin-1", "cp1252", "cp1251"])
def test_utf8_file_is_refused_under_a_single_byte_encoding(encoding, repeats):
    with pytest.raises(StudyError, match=f"the file is UTF-8, not {encoding}"):
        tokenize_bytes(b"plain\n" + CLEAN.encode() * repeats, encoding)
    assert tokenize_bytes(b"plain\n", encoding) == [["plain"]]


def test_invalid_byte_is_reported_with_its_line_number():
    with pytest.raises(StudyError, match="line 5001: not valid utf-8"):
        tokenize_bytes(b"plain text\n" * 5000 + b"caf\xe9\n" + b"more\n" * 10)


def test_cr_only_line_endings_are_rejected():
    with pytest.raises(StudyError, match="CR alone"):
        tokenize_bytes(b"one\rtwo\r")


def test_line_count_mismatch_reports_both_paths_and_counts(tmp_path):
    files = write_file_pair(tmp_path, "a\n" * 1000, "b\n" * 999)
    with pytest.raises(StudyError, match=r"train\.en has 1,000 lines but .*train\.fr has 999"):
        list(read_pairs(*files.values()))


def test_gzip_file_is_read_and_truncation_is_reported(tmp_path):
    path, compressed = tmp_path / "text.gz", gzip.compress(CLEAN.encode())
    path.write_bytes(compressed)
    assert list(read_lines(path)) == CLEAN.splitlines()
    path.write_bytes(compressed[:-12])
    with pytest.raises(StudyError, match=r"Cannot read .*text\.gz"):
        list(read_lines(path))


@given(st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\0\n"))))
def test_line_count_follows_lf_and_normalize_is_idempotent(lines):
    content = "".join(f"{line}\n" for line in lines).encode()
    normalized = normalize(list(decode_lines(io.BytesIO(content), "the file")))
    assert len(normalized) == len(lines)
    assert normalize(normalized) == normalized
    assert all(line == " ".join(line.split()) for line in normalized)
