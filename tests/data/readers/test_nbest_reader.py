import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seqstudy.data.readers.nbest import format_entry, read_lists
from seqstudy.data.tokenizer import MosesTokenizer
from seqstudy.utils.errors import StudyError


@pytest.fixture
def path(tmp_path):
    return tmp_path / "lists"


def read_scores(path, text, sentence_count=1):
    path.write_text(text)
    return [dict(zip(*entries)) for _, entries in read_lists(path, range(sentence_count))]


WORDS = st.lists(st.sampled_from(["a", "|||", "l'", "&amp;", "<", "é", "[", '"']), max_size=5)


@pytest.mark.parametrize(
    "line",
    [
        "0||| a b ||| d: 0 lm: -4 ||| -1.5",
        "0 ||| a b  ||| Distortion0= 0 LM0= -4 ||| -1.5\r\n\r\n",
        "\ufeff0 ||| a b ||| LM0= -4 ||| -1.5 ||| 0-0 1-1",
        "0 ||| a b ||| LM0= -4 ||| -1.5 ||| 0=0 1=1 ||| 0-0 1-1",
    ],
)
def test_moses_score_is_the_fourth_field(path, line):
    assert read_scores(path, line) == [{"a b": -1.5}]


def test_gzipped_lists_are_read(tmp_path):
    (tmp_path / "lists.gz").write_bytes(gzip.compress(b"0 ||| a ||| f ||| -1\n"))
    ((source, parsed),) = read_lists(tmp_path / "lists.gz", ["source"])
    assert (source, parsed.hypotheses) == ("source", ["a"])


def test_empty_hypothesis_short_list_and_duplicate_are_accepted(path):
    text = "0 ||| a ||| f ||| -3\n0 |||  ||| f ||| -2\n0 ||| a ||| f ||| -1\n1 ||| b ||| f ||| 0\n"
    assert read_scores(path, text, 2) == [{"a": -1, "": -2}, {"b": 0}]


@pytest.mark.parametrize(
    ("second_line", "sentence_count", "message"),
    [
        ("2 ||| b ||| f ||| -1", 3, "line 2: id 2 where 1 is due"),
        ("1 ||| b ||| f ||| -1", 1, "line 2: id 1 follows"),
        ("1 ||| b ||| f ||| -1", 3, "line 2: the file ends, but sentence 2"),
        ("0 ||| b ||| c ||| lm: -4 ||| -1", 1, "line 2: not `id"),
        ("0 ||| b ||| c ||| -4 ||| -1", 1, "line 2: not `id"),
        ("||| b ||| f ||| -1", 1, "line 2: not `id"),
        ("0 ||| b ||| f ||| nan", 1, "line 2: not `id"),
        ("0 ||| b ||| f", 1, "line 2: not `id"),
    ],
)
def test_malformed_list_error_names_the_line(path, second_line, sentence_count, message):
    with pytest.raises(StudyError, match=message):
        read_scores(path, f"0 ||| a ||| f ||| -1\n{second_line}\n", sentence_count)


@given(st.lists(st.lists(WORDS, min_size=1, max_size=4, unique_by=tuple), max_size=4))
def test_written_lists_round_trip(tmp_path_factory, lists):
    path, tokenizer = tmp_path_factory.getbasetemp() / "written", MosesTokenizer("fr")
    lines = [
        format_entry(sentence, tokenizer.escape(words), "F0= 0", -rank)
        for sentence, hypotheses in enumerate(lists)
        for rank, words in enumerate(hypotheses)
    ]
    parsed = read_scores(path, "\n".join(lines), len(lists))
    assert [tokenizer.tokenize(list(entries), tokenized=True) for entries in parsed] == lists


@pytest.mark.parametrize(
    "fields",
    ["0-0 1-1", "0.9,0.1 1e-05,0.8", "WordScores= -0.5 -1", "0-0 1-1 ||| WordScores= -0.5 -1"],
)
def test_marian_score_is_the_last_field(path, fields):
    assert read_scores(path, f"0 ||| a b ||| {fields} ||| F0= -3 ||| -1.5") == [{"a b": -1.5}]


@pytest.mark.parametrize("name", ["marian-align.nbest", "marian-word-scores.nbest"])
def test_real_marian_lists_are_read(references, name):
    lists = [entries for _, entries in read_lists(references / "formats" / name, range(30))]
    assert sum(len(entries.hypotheses) for entries in lists) == 90
    assert lists[0].scores[1] == -1.80695


@pytest.mark.parametrize("hypothesis", ["Je vois un chat.", "Un chat, non ?", "यह मेरा घर है।"])
def test_detokenized_list_is_rejected(path, hypothesis):
    with pytest.raises(StudyError, match=r"line 1: .* not tokenised"):
        read_scores(path, f"0 ||| {hypothesis} ||| f ||| -1")


@pytest.mark.parametrize("hypothesis", ["M. Dupont", "un chat , etc.", "le Dr. Roy dort ."])
def test_abbreviation_does_not_make_a_list_detokenized(path, hypothesis):
    assert read_scores(path, f"0 ||| {hypothesis} ||| f ||| -1") == [{hypothesis: -1}]
