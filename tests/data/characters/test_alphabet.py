from seqstudy import Study
from support import TINY


def test_alphabet_keeps_most_frequent_training_characters(tmp_path):
    corpus = Study("demo", tmp_path, TINY | {"characters.symbols": 4}).characters.load_corpus(
        "paper"
    )
    assert corpus.alphabet.symbols == " ae#"
