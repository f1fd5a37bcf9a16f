import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seqstudy.config.loading import load_settings
from seqstudy.data.bpe import BpeVocabulary
from seqstudy.data.corpus import HeldOutText
from seqstudy.data.lossless import split_lines
from seqstudy.data.text_encoding import get_tokenizers
from seqstudy.data.token_ids import UNKNOWN
from seqstudy.data.tokenizer import normalize
from seqstudy.data.vocabulary import RESERVED_TOKENS
from seqstudy.evaluation.references import References
from seqstudy.evaluation.statistics import summarize_scores
from seqstudy.utils.errors import StudyError

LINES = {
    "tr": "Deniz'in evi İzmir'de.",
    "ca": "L'escola té una col·lecció.",
    "sw": "Ng'ombe wanakula.",
    "hi": "यह मेरा घर है।",
    "fa": "من می\u200cخواهم به خانه بروم.",  # noqa: RUF001
    "yo": "Mo fẹ́ràn rẹ.",
    "th": "ฉันไม่ได้กินข้าว",
    "zh": "学生卖小的狗。",
    "ja": "私は毎朝コーヒーを飲みます。",
    "de": "Sie rief »Komm her« und ging.",
    "fr": "À 10:45, à 90 km/h, voir https://example.org/aide.",
}
SPECIAL_TEXT = st.sampled_from(["▁", "\u2060", " ", "学", "\u0301", "&amp;", "|||", "UNK", "</s>"])
UNICODE_TEXT = st.lists(st.text(st.characters(codec="utf-8"), max_size=4) | SPECIAL_TEXT).map(
    "".join
)


def get_default_tokenizer(language):
    overrides = {"corpus.train": "pairs.tsv", "text.target_language": language}
    return get_tokenizers(load_settings("general", overrides).text)[1]


@pytest.fixture(scope="module")
def vocabulary():
    words = [word for words in split_lines(list(LINES.values())) for word in words]
    return BpeVocabulary.from_counts(dict.fromkeys(words, 3), size=500)


def compute_scores(references, hypotheses):
    rows = references.score_sentences(hypotheses).assign(system="a", sample="test")
    return summarize_scores(rows.reset_index(names="item"), "system").iloc[0]


@pytest.mark.parametrize("language", LINES)
def test_default_settings_restore_the_line_and_score_it_100(language, vocabulary):
    tokenizer, lines = get_default_tokenizer(language), [LINES[language], f"{LINES[language]} " * 2]
    words = tokenizer.tokenize(lines)
    output = list(map(vocabulary.decode, vocabulary.encode(words)))
    assert tokenizer.detokenize(output[0]) == LINES[language]
    references = References(HeldOutText(lines, lines, words, words, [], []), tokenizer)
    scores = compute_scores(references, output)
    assert [scores[name].value for name in ("bleu", "sacrebleu", "chrf")] == pytest.approx(
        [100] * 3
    )


@pytest.mark.parametrize(("language", "name"), [("zh", "zh"), ("th", "char"), ("de", "13a")])
def test_bleu_uses_the_tokenizer_of_the_language(language, name):
    tokenizer, line = get_default_tokenizer(language), LINES[language]
    words = tokenizer.tokenize([line])
    references = References(HeldOutText([line], [line], words, words, [], []), tokenizer)
    scores = compute_scores(references, tokenizer.tokenize([line[:-1]]))
    assert f"tok:{name}|" in scores["sacrebleu_signature"]
    assert 60 < scores.bleu.value == pytest.approx(scores.sacrebleu.value)
    assert scores.bleu.value < 99


@settings(max_examples=500)
@given(UNICODE_TEXT)
def test_any_unicode_round_trips_through_ids_and_nbest_entries(vocabulary, line):
    tokenizer = get_default_tokenizer("fr")
    (words,) = tokenizer.tokenize([line])
    (ids,) = vocabulary.encode([words])
    assert tokenizer.detokenize(vocabulary.decode(ids)) == normalize([line])[0]
    assert min(ids, default=len(RESERVED_TOKENS)) >= len(RESERVED_TOKENS)
    assert "|" not in tokenizer.escape(words)
    assert tokenizer.tokenize([tokenizer.escape(words)], tokenized=True) == [words]


def test_decoded_bytes_never_break_a_line(vocabulary):
    newline_id, invalid_id = (len(RESERVED_TOKENS) + byte for byte in (10, 255))
    assert vocabulary.decode([invalid_id, newline_id, UNKNOWN]) == ["▁\ufffd", "▁UNK"]


def test_moses_tokenized_text_is_converted_both_ways():
    tokenizer = get_default_tokenizer("fr")
    (words,) = tokenizer.tokenize(["l&apos; eau , un chat ."], tokenized=True)
    assert words == tokenizer.tokenize(["l'eau, un chat."])[0]
    assert tokenizer.detokenize(words, tokenized=True) == "l' eau , un chat ."


@pytest.mark.parametrize("suffix", [".vocab", ".spm"])
def test_every_truncation_of_a_vocabulary_file_is_refused(tmp_path, suffix):
    vocabulary, path = BpeVocabulary.from_counts({"▁ab": 2}, 4), tmp_path / "target.vocab"
    vocabulary.save(path)
    assert BpeVocabulary.load(path) == vocabulary
    content = path.with_suffix(suffix).read_bytes()
    for size in range(len(content) - 200, len(content)):
        path.with_suffix(suffix).write_bytes(content[:size])
        with pytest.raises(StudyError, match="Restore it"):
            BpeVocabulary.load(path)


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        ("", ("moses", False)),
        ("corpus=europarl-2007-2010", ("moses", False)),
        ("text.tokenizer=lossless", ("lossless", True)),
        ("corpus.train=pairs.tsv", ("lossless", True)),
        ("corpus.train=pairs.tsv corpus.tokenized=true", ("moses", True)),
        ("corpus.train=pairs.tsv text.subwords=false", ("moses", False)),
    ],
)
def test_only_own_corpora_default_to_subwords(overrides, expected):
    text = load_settings("general", overrides).text
    assert (text.tokenizer, text.subwords) == expected


@pytest.mark.parametrize("profile", ["demo", "quick", "general", "paper"])
def test_built_in_profiles_keep_moses_words(profile):
    text = load_settings(profile).text
    assert (text.tokenizer, text.subwords) == ("moses", False)


@pytest.mark.parametrize("profile", ["laptop", "europarl", "tatoeba"])
def test_built_in_subword_profiles_split_moses_words(profile):
    text = load_settings(profile).text
    assert (text.tokenizer, text.subwords) == ("moses", "bpe")


@pytest.mark.parametrize(
    ("code", "expected"), [("fra", "fr"), ("eng", "en"), ("pt-BR", "pt"), ("zh_CN", "zh")]
)
def test_language_codes_are_normalized(code, expected):
    texts = {language: {"format": "lines"} for language in (code, "fi")}
    loaded = load_settings("laptop", {"text.target_language": code, "characters.languages": texts})
    assert loaded.text.target_language == expected
    assert expected in loaded.characters.languages
