import itertools

import numpy as np
import pytest

import seqstudy
from seqstudy.data.readers.lines import read_lines
from seqstudy.data.readers.nbest import NBestList
from seqstudy.inference.rescoring import interpolate_scores, score_lists
from seqstudy.utils.errors import StudyError
from support import compute_tokenized_bleu, run_command

LISTS = """\
0 ||| Le dort oiseau . ||| f ||| -1
0 ||| L&apos; oiseau dort . ||| f ||| -2
0 |||  ||| f ||| -2
1 ||| Le wombat &amp;lt; court . ||| f ||| -1
"""
SOURCES = ["The bird sleeps.", "The wombat runs."]


@pytest.fixture
def nbest_path(tmp_path):
    (path := tmp_path / "lists").write_text(LISTS)
    return path


def test_rescore_command_prints_best_hypotheses_verbatim(study, nbest_path, tmp_path):
    (tmp_path / "source").write_text("\n".join(SOURCES))
    model_path = study.train_model("reversed-1").path
    exit_code, stdout, _ = run_command(
        "rescore", model_path, "--source", tmp_path / "source", "--nbest", nbest_path
    )
    assert (exit_code, stdout) == (0, "L&apos; oiseau dort .\nLe wombat &amp;lt; court .\n")


def test_best_hypothesis_changes_at_weight_where_scores_cross(translator, nbest_path):
    wrong, right = translator.score(SOURCES[:1] * 2, ["Le dort oiseau.", "L'oiseau dort."])
    threshold = 1 / (1 + right - wrong)
    selected = [
        next(seqstudy.rescore(translator, SOURCES, nbest_path, weight))
        for weight in (0, 0.99 * threshold, 1.01 * threshold, 1)
    ]
    assert selected == ["Le dort oiseau ."] * 2 + ["L&apos; oiseau dort ."] * 2
    with pytest.raises(StudyError, match="from 0 to 1"):
        seqstudy.rescore(translator, SOURCES, nbest_path, 50)


@pytest.mark.parametrize("weight", [0.3, 1])
def test_pruning_changes_no_best_hypothesis(study, translator, weight):
    text, rng = study.corpus.load_text("valid"), np.random.default_rng(0)
    candidates = sorted(set(map(" ".join, text.reference_words)))
    lists = [
        NBestList(list(rng.permutation(candidates)[:size]), -np.sort(rng.random(size)) * 30)
        for size in (1, 9, 40, 90, 90, 90)
    ]
    results = score_lists(translator, zip(study.corpus.load_split("valid").source, lists), weight)
    pruned_count = 0
    for source, (entries, log_probs) in zip(text.source_words, results):
        sources = [" ".join(source)] * len(log_probs)
        exact_log_probs = translator.score(sources, entries.hypotheses, tokenized=True)
        pruned_count += np.count_nonzero(log_probs > exact_log_probs + 0.01)
        for lower_weight, size in itertools.product(np.linspace(0, weight, 5), (5, 20, 90)):
            actual, expected = (
                interpolate_scores(entries.scores, values, lower_weight)[:size]
                for values in (log_probs, exact_log_probs)
            )
            assert actual.argmax() == expected.argmax()
    assert pruned_count > 100


def test_rescore_yields_before_reading_entire_file(translator, nbest_path):
    lines = (f"{n // 100} ||| Le {n % 100} ||| f ||| 0\n" for n in range(50_000))
    nbest_path.write_text("".join(lines) + "invalid")
    sources = itertools.repeat("The dog runs.")
    assert next(seqstudy.rescore(translator, sources, nbest_path)) == "Le 0"


def test_weight_0_reproduces_bleu_of_real_moses_lists(references, translator):
    sources, path = read_lines(references / "nbest/en-sw.en"), references / "nbest/en-sw.100best.gz"
    hypotheses = [line.split() for line in seqstudy.rescore(translator, sources, path, weight=0)]
    reference_words = [line.split() for line in read_lines(references / "nbest/en-sw.sw")]
    assert round(compute_tokenized_bleu(hypotheses, reference_words), 2) == 33.07
