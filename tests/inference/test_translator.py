import gc
import random

import numpy as np
import psutil
import pytest
import tensorflow as tf

import seqstudy
from seqstudy.data.token_ids import END, ParallelDataset, RaggedTokenIds
from seqstudy.utils.errors import StudyError


def test_shuffled_sources_increase_perplexity(study):
    aligned, shuffled = (
        np.exp(-np.concatenate(study.score_split("reversed-1", "valid", is_shuffled)).mean())
        for is_shuffled in (False, True)
    )
    assert shuffled > 3 * aligned


def test_translate_preserves_blank_lines(translator):
    first, blank, spaces, last = translator.translate(["The dog runs.", "", "   ", "A cat sings."])
    assert (blank, spaces) == ("", "")
    assert [first, last] == translator.translate(["The dog runs.", "A cat sings."])
    assert first
    assert translator.translate([]) == []


def test_batch_size_and_order_change_no_translation(translator, sentences):
    def translate(lines, batch_size):
        sources = translator.source.encode(lines)
        results = translator.ensemble.search(sources, 12, batch_size=batch_size)
        return {line: best.ids for line, (best,) in zip(lines, results)}

    shuffled = random.Random(0).sample(sentences, len(sentences))
    assert translate(sentences, 1) == translate(sentences, 7) == translate(shuffled, 20)


def test_score_matches_nbest_log_probs(translator, sentences):
    lists = translator.nbest(sentences, 5, tokenized=False)
    assert [best.text for best, *_ in lists] == translator.translate(sentences)
    for source, entries in zip(sentences, lists):
        scores = translator.score([source] * len(entries), [entry.text for entry in entries])
        assert scores == pytest.approx([entry.log_prob for entry in entries], abs=1e-3)


def test_translations_without_end_token_are_capped_and_counted(study, capsys):
    translator = seqstudy.load(study.train_model("reversed-1").path)
    translator.ensemble.models[0].output_biases[0].value[END].assign(-1000)
    lists = translator.nbest(["The dog runs.", "The small dog runs."], 1)
    assert [(len(best.words), best.capped) for (best,) in lists] == [(18, True), (20, True)]
    assert "2 of 2 translations were cut" in capsys.readouterr().err


def test_translator_refuses_invalid_arguments(translator):
    with pytest.raises(StudyError, match="Sentence 2: longer than the limit of 1,000 words"):
        translator.translate(["short", "word " * 100_000])
    with pytest.raises(StudyError, match="2 sources but 1 targets"):
        translator.score(["a", "b"], ["c"])
    with pytest.raises(StudyError, match="beam must be from 1"):
        translator.translate(["a"], beam=0)
    with pytest.raises(TypeError, match="not one string"):
        translator.translate("The dog runs.")


def test_many_input_shapes_cause_no_retracing_or_memory_growth(translator):
    ensemble, rng = translator.ensemble, np.random.default_rng(0)

    def measure_memory_after(sentence_count):
        sources = RaggedTokenIds.from_sequences(
            rng.integers(3, 40, 1 + row % 60) for row in range(sentence_count)
        )
        ensemble.search(sources, beam_size=2, batch_size=33)
        ensemble.score(ParallelDataset(sources, sources))
        gc.collect()
        return psutil.Process().memory_info().rss

    initial_bytes = measure_memory_after(2000)
    assert measure_memory_after(2000) - initial_bytes < 30e6
    graphs = ensemble.graphs.encode, ensemble.graphs.score_targets
    assert [graph.experimental_get_tracing_count() for graph in graphs] == [1, 1]
    assert isinstance(ensemble.graphs.select_top_k, tf.types.experimental.ConcreteFunction)
