import pytest

from seqstudy.config.languages import normalize_language_code


@pytest.mark.parametrize(
    ("expected", "codes"),
    [
        ("fr", ["fr", "FR", "fra", "fre", "fr-CA"]),
        ("pt", ["pt-BR", "por"]),
        ("zh", ["zh", "zh_CN", "zh-Hant-TW", "cmn_Hans"]),
        ("tl", ["tl", "tgl"]),
        ("no", ["no", "nor"]),
        ("hsb", ["hsb"]),
    ],
)
def test_language_tags_normalize_to_the_shortest_code(expected, codes):
    assert set(map(normalize_language_code, codes)) == {expected}


@pytest.mark.parametrize("text", ["French", "", "f", "fr ", "fr-", "12"])
def test_text_that_is_no_language_tag_is_rejected(text):
    with pytest.raises(ValueError, match="not a language code"):
        normalize_language_code(text)
