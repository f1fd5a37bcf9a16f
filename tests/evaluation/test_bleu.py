import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st

from seqstudy.evaluation.bleu import compute_bleu, compute_bleu_statistics

WORDS = st.lists(st.sampled_from("abc"), max_size=9)


@given(st.lists(WORDS, min_size=1, max_size=4), WORDS)
def test_bleu_statistics_and_score_match_sacrebleu(hypotheses, reference):
    metric = sacrebleu.BLEU(tokenize="none", smooth_method="none")
    for words, row in zip(hypotheses, compute_bleu_statistics(hypotheses, reference)):
        score = metric.corpus_score([" ".join(words)], [[" ".join(reference)]])
        assert row.tolist() == [score.sys_len, score.ref_len, *score.counts, *score.totals]
        if all(score.counts):
            assert compute_bleu(row) == pytest.approx(score.score)
