from hypothesis import given
from hypothesis import strategies as st

from seqstudy.data.bpe import MosesBpeVocabulary
from seqstudy.data.token_ids import UNKNOWN
from seqstudy.data.tokenizer import normalize

LINE = "L'enfant mange, puis les enfants mangeaient 你好 ."
MOSES_VOCABULARY = MosesBpeVocabulary.from_counts(dict.fromkeys(LINE.split(), 3), 400)


@given(st.text() | st.text(" ▁enfant"))
def test_moses_tokens_round_trip_without_unknown_token(line):
    words = normalize([line])[0].split()
    (ids,) = MOSES_VOCABULARY.encode([words])
    assert MOSES_VOCABULARY.decode(ids) == words
    assert UNKNOWN not in ids
