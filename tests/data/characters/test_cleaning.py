import os

import pytest

from seqstudy import Study
from seqstudy.data.characters.cleaning import clean_paragraphs
from seqstudy.utils.errors import StudyError
from support import TINY

SINGLE_PROCESS = TINY | {"devices.processes": 1}


def build_character_study(directory, **texts):
    for code, lines in texts.items():
        (directory / code).write_text("\n".join(lines))
    languages = {code: {"format": "lines", "files": directory / code} for code in texts}
    changes = {"characters.languages": languages, "characters.max_items": None}
    return Study("demo", directory / "run", SINGLE_PROCESS | changes).characters


def test_cleaning_strips_markup_and_accents_and_counts_dropped_items():
    kept, counts = clean_paragraphs(
        ["<b>Año</b> " + "más " * 12, "x" * 49, "y" * 31 + " z" * 20, "a < b " * 9]
    )
    assert kept == [("Ano" + " mas" * 12), ("a < b " * 9).strip()]
    assert (counts["items"], counts["too_short"], counts["long_word"]) == (4, 1, 1)


def test_text_without_usable_paragraphs_is_rejected(tmp_path):
    with pytest.raises(StudyError, match=r"languages\.en: of 2 paragraphs, none has 50"):
        build_character_study(tmp_path, en=["hard", "wrapped"], es=["x"]).check_inputs()


@pytest.mark.skipif("SEQSTUDY_MIRROR" not in os.environ, reason="no corpus mirror")
def test_spanish_law_corpus_has_expected_item_count(tmp_path):
    assert Study("laptop", tmp_path).characters.texts[1].load_statistics()["kept_items"] == 92_421
