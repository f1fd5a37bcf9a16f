import numpy as np
import pandas as pd
import pytest
import sacrebleu

from seqstudy import Study
from seqstudy.data.readers.lines import read_lines
from seqstudy.data.tokenizer import MosesTokenizer
from seqstudy.data.vocabulary import Vocabulary
from seqstudy.evaluation import metrics, statistics
from seqstudy.utils.errors import StudyError
from support import compute_tokenized_bleu


@pytest.mark.parametrize(
    ("system", "published", "multi_bleu"),
    [
        ("LT22", 28.3484, 24.09),
        ("Online-A", 41.3285, 36.55),
        ("Online-B", 58.3778, 54.74),
        ("Online-G", 38.9674, 33.71),
    ],
)
def test_bleu_matches_published_wmt22_scores(references, system, published, multi_bleu):
    output, reference = (
        list(read_lines(references / f"bleu/{name}.fr")) for name in (system, "reference")
    )
    sums = metrics.compute_statistics(metrics.build_bleu("fr"), output, [reference]).sum(axis=0)
    assert round(float(metrics.compute_sacrebleu(sums)), 4) == published
    words = ([line.split() for line in lines] for lines in (output, reference))
    assert round(compute_tokenized_bleu(*words), 2) == multi_bleu


def test_bleu_matches_closed_form():
    score = compute_tokenized_bleu([list("abcdx")], [list("abcdef")])
    assert score == pytest.approx(100 * np.exp(1 - 6 / 5) * (4 / 5 * 3 / 4 * 2 / 3 * 1 / 2) ** 0.25)


def test_chrf_and_signature_match_sacrebleu():
    output, reference = ["le chat dort", "un chien"], ["le chat dort ici", "une chienne"]
    metric = sacrebleu.CHRF()
    assert (
        metrics.compute_chrf(metrics.compute_statistics(metric, output, [reference]).sum(axis=0))
        == metric.corpus_score(output, [reference]).score
    )
    assert metrics.get_signatures()["chrf_signature"] == str(metric.get_signature())


def test_tokenized_bleu_ignores_typography():
    typographic, plain = MosesTokenizer("fr").tokenize(
        ["Déjà de l\u2019eau ici\u202f?", "Déjà de l'eau ici ?"]
    )
    assert compute_tokenized_bleu([plain], [typographic]) == pytest.approx(100)


def test_unknown_token_matches_no_reference_word():
    reference, vocabulary = ["le", "wombat", "dort", "ici"], Vocabulary(("le", "dort", "ici"))
    output = vocabulary.decode(*vocabulary.encode([reference]))
    assert compute_tokenized_bleu([output], [reference]) < 50


def test_references_keep_out_of_vocabulary_words(tmp_path):
    corpus = Study("demo", tmp_path, "corpus.generated_pairs=200 text.target_vocabulary=30").corpus
    words = {word for sentence in corpus.load_text("test").reference_words for word in sentence}
    assert words - set(corpus.target_vocabulary.words)
    assert "UNK" not in words


def test_unequal_sentence_counts_are_refused():
    with pytest.raises(StudyError, match="3 hypotheses against 1 references"):
        metrics.compute_token_statistics([["a"]] * 3, [[["a"]]])


def build_rows(values, columns):
    rows = pd.DataFrame(values, columns=columns).assign(system="a", sample="test")
    return rows.reset_index(names="item")


def test_paired_bootstrap_detects_only_real_difference():
    rng = np.random.default_rng(0)
    reference = rng.integers(50, size=(200, 12)).astype(str)
    noisy = np.where(rng.random(reference.shape) < rng.random((200, 1)) / 2, "x", reference)
    worse = np.where(rng.random(reference.shape) < 0.01, "x", noisy)
    score, same_score, worse_score = (
        statistics.estimate_bleu(
            build_rows(
                metrics.compute_token_statistics(words.tolist(), [reference.tolist()]),
                metrics.BLEU_COLUMNS,
            )
        )
        for words in (noisy, noisy, worse)
    )
    assert ((score - same_score).compute_p_value(), (score - same_score).compute_interval()) == (
        1,
        (0, 0),
    )
    assert score.compute_interval()[0] < worse_score.compute_interval()[1], (
        "the separate intervals overlap"
    )
    assert (score - worse_score).compute_p_value() < 0.01


def test_perplexity_is_per_token():
    rows = build_rows([(np.log(8), 3), (np.log(32), 1)], ["loss", "tokens"])
    assert statistics.estimate_perplexity(rows).value == pytest.approx(4)
