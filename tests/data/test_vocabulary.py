import pytest

from seqstudy.data.token_ids import UNKNOWN
from seqstudy.data.tokenizer import MosesTokenizer
from seqstudy.data.vocabulary import RESERVED_TOKENS, Vocabulary


@pytest.mark.parametrize("tokenized", [False, True])
def test_vocabulary_never_encodes_text_as_a_reserved_id(tokenized, tmp_path):
    (words,) = MosesTokenizer("en").tokenize(["type <pad> then <eos> or <unk> UNK here"], tokenized)
    Vocabulary.from_counts(dict.fromkeys(words, 1), size=100).save(tmp_path / "words")
    vocabulary = Vocabulary.load(tmp_path / "words")
    (ids,) = vocabulary.encode([words])
    assert (min(ids), vocabulary.decode(ids)) == (len(RESERVED_TOKENS), words)
    assert set(*Vocabulary(()).encode([words])) == {UNKNOWN}


def test_vocabulary_size_includes_reserved_ids():
    vocabulary = Vocabulary.from_counts({"rare": 1, "b": 5, "a": 5, "top": 9}, size=6)
    assert (len(vocabulary), vocabulary.words) == (6, ("top", "a", "b"))
