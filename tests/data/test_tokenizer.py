import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seqstudy.data.readers.lines import decode_lines
from seqstudy.data.token_ids import UNKNOWN
from seqstudy.data.tokenizer import MosesTokenizer
from seqstudy.data.vocabulary import RESERVED_TOKENS

FRENCH = MosesTokenizer("fr")
CLEAN = "Déjà l'eau ?\nÇa coûte 12 000 euros.\n"
PIECES = ["a", "é", "B", "No", "Mr", "U.S", "s", "5", "½", *".,'", *".,'", *"    ", *'"(-`', "..."]


def tokenize_bytes(content, encoding="utf-8"):
    return FRENCH.tokenize(list(decode_lines(io.BytesIO(content), "the file", encoding)))


def test_tokenizer_gives_moses_tokens():
    assert tokenize_bytes(CLEAN.encode()) == [
        ["Déjà", "l'", "eau", "?"],
        ["Ça", "coûte", "12", "000", "euros", "."],
    ]


@pytest.mark.parametrize("language", ["en", "fr", "de"])
@settings(max_examples=500)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_cached_tokenization_matches_moses(language, line):
    tokenizer = MosesTokenizer(language)
    assert tokenizer.tokenize([line]) == [tokenizer._moses_tokenizer.tokenize(line, escape=False)]


@pytest.mark.parametrize("language", ["en", "fr", "fi"])
def test_latin_letters_before_punctuation_match_moses(language):
    characters = filter(str.isalnum, map(chr, range(0x160)))
    line = " ".join(f"a{character}{mark}" for character in characters for mark in ",;?! ").strip()
    tokenizer = MosesTokenizer(language)
    assert tokenizer.tokenize([line]) == [tokenizer._moses_tokenizer.tokenize(line, escape=False)]


def test_unknown_token_round_trips_as_one_token():
    words = ["l'", RESERVED_TOKENS[UNKNOWN], "dort", "."]
    assert FRENCH.tokenize([FRENCH.detokenize(words)]) == [words]


def test_pretokenized_text_is_unescaped_once_and_not_split_again():
    assert FRENCH.tokenize(["l&apos; eau &amp;lt; a,b"], tokenized=True) == [
        ["l'", "eau", "&lt;", "a,b"]
    ]
