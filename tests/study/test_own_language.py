"""A study of a synthetic language without spaces, under default settings."""

import pytest

from notebook_support import execute_notebooks, read_result
from seqstudy import Study
from seqstudy.data import grammar
from seqstudy.study.claims import Claim
from seqstudy.study.record_kinds import CharacterRecords, TranslationRecords
from support import TINY


def decide_true_claim(records, group):
    with Claim(records, "A5", "", paper="", about="system") as claim:
        claim.add_part("Difference", "", 1, above=0)
        claim.check_learning(group)
    return claim


@pytest.fixture(scope="module")
def overrides(tmp_path_factory):
    """English to a cipher of it, in which each word is one Chinese character."""
    sources = [pair["en"] for pair in grammar.generate(2400, 0)]
    words = sorted({word for line in sources for word in line.lower()[:-1].split()})
    cipher = {word: chr(0x4E00 + index) for index, word in enumerate(words)}
    targets = ["".join(map(cipher.get, line.lower()[:-1].split())) + "。" for line in sources]
    path = tmp_path_factory.mktemp("cipher") / "pairs.tsv"
    path.write_text("".join(map("{}\t{}\n".format, sources, targets)))
    return {
        "corpus.train": path,
        "text.target_language": "zh_CN",
        "text.source_vocabulary": 600,
        "experiments.reversed_seeds": 1,
        "experiments.forward_seeds": 0,
        "experiments.attention_seeds": 0,
        "smt.nbest": 5,
        "smt.tuning_rounds": 1,
        "training.batch_size": 32,
        "training.epochs": 4,
    }


def test_chinese_target_is_translated_and_scored_without_spaces(overrides, tmp_path):
    study = execute_notebooks("04,05", "demo", tmp_path, overrides)["study"]
    table = read_result(tmp_path, "table_1").set_index("system")
    assert table.bleu["Phrase-based baseline"] > 80
    assert table.bleu["1 reversed model, beam 12"].min() > 10
    assert table.sacrebleu_signature.dropna().str.contains("tok:zh").all()
    assert read_result(tmp_path, "table_2").bleu.max() > 80
    (translation,) = study.model("reversed-1").translate(["The dog sees a cat."])
    assert (translation[-1], " " in translation) == ("。", False)
    assert decide_true_claim(TranslationRecords(study), "reversed").verdict == "reproduced"


def test_models_that_learned_nothing_give_no_verdict(overrides, tmp_path, capsys):
    untrained = {"training.epochs": 0.02, "characters.paper_learning_rate": 1e-9}
    small = {key: value for key, value in TINY.items() if key.startswith("characters")}
    study = Study("demo", tmp_path, overrides | small | untrained | {"characters.max_items": 300})
    for records, group in [
        (TranslationRecords(study), "reversed"),
        (CharacterRecords(study.characters), "paper"),
    ]:
        claim = decide_true_claim(records, group)
        assert (claim.verdict, "learned almost nothing" in claim.reasons[0]) == (
            "inconclusive",
            True,
        )
        assert "learned almost nothing" in capsys.readouterr().err
