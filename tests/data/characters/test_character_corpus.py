import numpy as np

from seqstudy import Study
from seqstudy.data import grammar
from seqstudy.study.record_kinds import CharacterRecords
from support import TINY

SINGLE_PROCESS = TINY | {"devices.processes": 1}


def build_character_study(directory, **texts):
    for code, lines in texts.items():
        (directory / code).write_text("\n".join(lines))
    languages = {code: {"format": "lines", "files": directory / code} for code in texts}
    changes = {"characters.languages": languages, "characters.max_items": None}
    return Study("demo", directory / "run", SINGLE_PROCESS | changes).characters


def decode_items(corpus, split):
    return list(map(corpus.alphabet.decode, corpus.load_split(split)))


def test_languages_are_balanced_and_only_fair_protocol_deduplicates(tmp_path):
    texts = {code: grammar.generate_paragraphs(code, 150, 0) for code in ("en", "es", "fr")}
    texts["es"] += ["Visto el Tratado constitutivo de la Comunidad Europea, y más"] * 100
    study = build_character_study(tmp_path, **texts)
    paper, fair = study.load_corpus("paper"), study.load_corpus("fair")
    for corpus in (paper, fair):
        sizes = [
            np.bincount(corpus.get_language_indices(split)) for split in ("train", "valid", "test")
        ]
        assert np.ptp(sizes, axis=1).tolist() == [0, 0, 0]
        assert sizes[2][0] == int(0.2 * sum(sizes)[0])
    is_in_training = [item in decode_items(paper, "train") for item in decode_items(paper, "test")]
    assert CharacterRecords(study).load("texts").test_items_also_in_train.tolist() == [
        0,
        sum(is_in_training),
        0,
    ]
    assert sum(is_in_training) > 5
    fair_items = (
        decode_items(fair, "train") + decode_items(fair, "valid") + decode_items(fair, "test")
    )
    assert len(set(fair_items)) == len(fair_items)
    (tmp_path / "other").mkdir()
    reordered = build_character_study(
        tmp_path / "other", **{code: lines[::-1] for code, lines in texts.items()}
    )
    assert sorted(decode_items(reordered.load_corpus("paper"), "test")) == sorted(
        decode_items(paper, "test")
    )
