"""Search with random models, which misspell words and end sentences early."""

import pytest

from seqstudy.config.schema import TextSettings
from seqstudy.data.text_encoding import get_tokenizers, get_vocabulary_class
from seqstudy.data.token_ids import END
from seqstudy.inference.translator import Translator
from support import build_random_model

SOURCES = ["Tom", "to Tom", "mot", "Tom mot to", "o", "tot mom"]
SETTINGS = {
    "words": TextSettings(),
    "wordpiece": TextSettings(subwords=True),
    "bpe": TextSettings(tokenizer="lossless"),
}


def build_translator(name, end_bias):
    text = SETTINGS[name]
    words = [word for words in get_tokenizers(text)[0].tokenize(SOURCES) for word in words]
    vocabulary = get_vocabulary_class(text).from_counts(dict.fromkeys(words, 9), 30)
    model = build_random_model(len(vocabulary), seed=4)
    bias = model.output_biases[0].numpy()
    bias[END] += end_bias
    bias[vocabulary.unknown_ids] -= 3
    if name == "wordpiece":  # so that it spells words by their letters
        bias[[ids[0] for ids in vocabulary.encode_words(words) if len(ids) == 1]] -= 5
    model.output_biases[0].assign(bias)
    return Translator([model], text, [vocabulary] * 2)


@pytest.mark.parametrize("name", ["wordpiece", "bpe"])
def test_subword_search_agrees_with_score(name):
    translator = build_translator(name, end_bias=0)
    vocabulary, sources = translator.target.vocabulary, translator.source.encode(SOURCES)
    raw_ids = [
        list(entry.ids) for row in translator.ensemble.search(sources, 8, 8) for entry in row
    ]
    assert vocabulary.encode(list(map(vocabulary.decode, raw_ids))) != raw_ids
    lists = translator.nbest(SOURCES, 5, beam=8)
    assert [entries[0].text for entries in lists] == translator.translate(SOURCES, beam=8)
    for source, entries in zip(SOURCES, lists):
        texts, scores = [entry.text for entry in entries], [entry.score for entry in entries]
        assert scores == pytest.approx(translator.score([source] * len(texts), texts), abs=1e-3)
        assert (len(set(texts)), scores) == (len(texts), sorted(scores, reverse=True))
    assert sum(map(len, lists)) > 3 * len(SOURCES)


@pytest.mark.parametrize("name", SETTINGS)
def test_translation_of_a_sentence_is_never_empty(name):
    translator = build_translator(name, end_bias=20)
    assert translator.score(["Tom"], [""])[0] > -0.01  # the model prefers the empty string
    for beam in (1, 12):
        *translations, blank = translator.translate([*SOURCES, ""], beam)
        assert (all(map(str.strip, translations)), blank) == (True, "")


@pytest.mark.parametrize("name", SETTINGS)
def test_mostly_unknown_sources_are_counted(name, capsys):
    translator = build_translator(name, end_bias=20)
    translator.translate(SOURCES)
    assert "unknown" not in capsys.readouterr().err
    translator.translate(["Tom", "Где вокзал"])
    assert "unknown to the model, and most of those in 1 of 2" in capsys.readouterr().err
