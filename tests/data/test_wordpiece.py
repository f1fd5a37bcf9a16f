import pytest

from seqstudy.data.vocabulary import RESERVED_TOKENS
from seqstudy.data.wordpiece import WordPieceVocabulary
from seqstudy.utils.errors import StudyError


def test_subwords_encode_unseen_words_without_reserved_ids():
    counts = {"playing": 9, "played": 9, "singing": 9, "UNK": 5, "<pad>": 5, "##ing": 5, "é": 1}
    vocabulary = WordPieceVocabulary.from_counts(counts, size=70)
    words = ["singed", "laying", "UNK", "<pad>", "##ing", "éé"]
    (ids,) = vocabulary.encode([words])
    assert (vocabulary.decode(ids), min(ids) >= len(RESERVED_TOKENS)) == (words, True)
    assert len(vocabulary) <= 70
    assert len(*vocabulary.encode_words(["playing"])) < 3
    assert not vocabulary.is_known("Ω")
    with pytest.raises(StudyError, match="at least 37"):
        WordPieceVocabulary.from_counts(counts, size=20)
