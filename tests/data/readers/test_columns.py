import logging

import pytest

from reader_support import PAIRS, format_csv, format_tsv, format_xlsx, read_table, read_table_path
from seqstudy.utils.errors import StudyError
from seqstudy.utils.logging import logger

REVERSED_PAIRS = [pair[::-1] for pair in PAIRS]
FORMATTERS = {"t.txt": format_tsv, "t.csv": format_csv, "t.xlsx": format_xlsx}


@pytest.fixture(params=FORMATTERS)
def read_rows(request):
    def read(rows, *arguments, **settings):
        return read_table(request.param, FORMATTERS[request.param](rows), *arguments, **settings)

    return read


@pytest.fixture
def log(caplog):
    logger.addHandler(caplog.handler)
    with caplog.at_level(logging.INFO, logger.name):
        yield caplog
    logger.removeHandler(caplog.handler)


@pytest.mark.parametrize(
    ("rows", "settings"),
    [
        ([(*pair, "CC-BY 2.0 (France)") for pair in PAIRS], {}),
        ([("English", "French"), *PAIRS], {}),
        ([("\ufeffsource_text", "target_text"), PAIRS[0], ("", ""), PAIRS[1]], {}),
        ([("en", "fr"), PAIRS[0], ("en", "fr"), PAIRS[1]], {}),
        ([("id", "FR", "EN"), *(("1", b, a) for a, b in PAIRS)], {}),
        ([("Anglais", "Français"), *PAIRS], {"header": True}),
        ([("b", "A"), *REVERSED_PAIRS], {"columns": ["a", "b"]}),
        ([("7", b, a) for a, b in PAIRS], {"columns": [3, 2]}),
        ([("en", "source", "fr"), *((a, "A book", b) for a, b in PAIRS)], {}),
        ([("", "first", "second"), *(("0", *pair) for pair in PAIRS)], {"header": True}),
        ([(*pair, "dev", "ted") for pair in PAIRS], {}),
    ],
)
def test_headers_and_extra_columns_are_skipped(read_rows, rows, settings):
    assert read_rows(rows, **settings) == PAIRS


@pytest.mark.parametrize(
    "template",
    [
        "1\t{}\t{}",
        "1.2491\t{}\t{}",
        "doc1-s20\t{}\t{}",
        "17\t{}\t42\t{}",
        "eng\tfra\t{}\t{}",
        "fra\teng\t{1}\t{0}",
        "17\teng\t{}\t42\tfra\t{}",
        "https://example.org/a\t2020-01-31 12:00\t{}\t{}\t0,95",
    ],
)
@pytest.mark.parametrize("pairs", [PAIRS, [("Hello.", "Salut.")]])
def test_sentence_columns_are_selected_among_metadata(read_rows, template, pairs):
    assert read_rows([template.format(*pair).split("\t") for pair in pairs]) == pairs


def test_selected_columns_are_logged_once(tmp_path, log):
    (path := tmp_path / "t.tsv").write_text("17\tHello.\t42\tSalut.\n")
    assert read_table_path(path) == read_table_path(path)
    assert log.messages == [
        f"{path}: the source is column 2 ('Hello.'), and the target column 4 ('Salut.')."
    ]


def test_category_column_is_skipped_or_with_few_rows_rejected(read_rows):
    pairs = [(f"Page {index}.", f"La page {index}.") for index in range(40)]
    rows = [("news", *pair) for pair in pairs]
    assert read_rows(rows) == pairs
    with pytest.raises(StudyError, match=r"found 3 among column 1 \('news'\), column 2"):
        read_rows(rows[:3])


def test_language_codes_orient_and_select_each_row(read_rows, log):
    rows = [
        ("eng", "fra", *PAIRS[0]),
        ("eng", "deu", "No.", "Nein."),
        ("fra", "eng", *PAIRS[1][::-1]),
    ]
    assert read_rows(rows) == PAIRS
    assert "skipped 1 rows without both en and fr" in log.text
    with pytest.raises(StudyError, match=r"both es and it\. Its languages are deu, eng, fra"):
        read_rows(rows, ("es", "it"))


@pytest.mark.parametrize(
    "header",
    [
        ("Texte en français", "Texte en anglais"),
        ("fr-FR", "en-US"),
        ("French (human)", "English (original)"),
        ("sentence_fra_Latn", "sentence_eng_Latn"),
        ("Französisch", "Englisch"),
    ],
)
@pytest.mark.parametrize("settings", [{}, {"header": True}])
def test_header_that_names_the_languages_sets_the_direction(read_rows, header, settings):
    assert read_rows([header, *REVERSED_PAIRS], **settings) == PAIRS
    with pytest.raises(StudyError, match="contradict the direction en to fr"):
        read_rows([header, *REVERSED_PAIRS], columns=[1, 2], **settings)


@pytest.mark.parametrize("header", [("de", "en"), ("French", "Text")])
def test_header_with_another_language_is_rejected(read_rows, header):
    with pytest.raises(StudyError, match="may be headings"):
        read_rows([header, *PAIRS])
    with pytest.raises(StudyError, match="contradict the direction"):
        read_rows([header, *PAIRS], header=True)


@pytest.mark.parametrize(
    "pair", [("Go.", "Va !"), ("Speak English!", "Parle français !"), ("On the way", "En route")]
)
def test_short_first_pair_is_not_a_header(read_rows, pair):
    assert read_rows([pair]) == [pair]


def test_header_setting_resolves_an_ambiguous_first_row(read_rows):
    with pytest.raises(StudyError, match=r"line 1: .* may be headings or a pair"):
        read_rows([("Hello", "Bonjour")])
    assert read_rows([("a", "b")], header=False) == [("a", "b")]
    assert read_rows([("Hello", "Bonjour"), *PAIRS], header=True) == PAIRS


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([("My corpus, 2020", ""), *PAIRS], "line 1: half a pair"),
        ([("1", "eng", "Hello."), ("2", "fra", "Salut.")], "found 1 among"),
        ([("1", "Hello."), ("2", "Bye.")], "found 1 among"),
        ([("1", "A title", *pair) for pair in PAIRS], "found 3 among"),
    ],
)
def test_table_without_two_evident_sentence_columns_is_rejected(read_rows, rows, message):
    with pytest.raises(StudyError, match=message):
        read_rows(rows)


@pytest.mark.parametrize("title", [("My corpus, 2020", ""), ("Exported by", "Tom")])
@pytest.mark.parametrize("settings", [{}, {"header": True}])
def test_title_above_the_header_is_rejected(read_rows, title, settings):
    with pytest.raises(StudyError, match=r"line 2: .* looks like the header"):
        read_rows([title, ("fr", "en"), *REVERSED_PAIRS], **settings)


def test_tatoeba_challenge_file_is_read_in_either_direction(references):
    path = references / "formats/tatoeba-challenge-cat-eng.txt"
    expected = [tuple(line.split("\t")[2:]) for line in path.read_text("utf-8").splitlines()]
    assert len(expected) == 1631
    assert read_table_path(path, ("ca", "en")) == expected
    assert read_table_path(path, ("en", "ca")) == [pair[::-1] for pair in expected]
