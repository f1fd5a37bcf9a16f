import numpy as np
import pytest

from seqstudy.evaluation.bleu import compute_bleu, compute_bleu_statistics
from seqstudy.smt import selection


def build_noisy_lists(rng):
    references = rng.integers(99, size=(40, 10)).astype(str)
    errors = rng.random((40, 8, 10)) < 0.3
    lists = np.where(errors, "x", references[:, None])
    return errors.sum(axis=2), list(
        map(compute_bleu_statistics, lists.tolist(), references.tolist())
    )


def test_oracle_selects_reference_when_list_contains_it():
    _, statistics = build_noisy_lists(np.random.default_rng(0))
    perfect = [10, 10, 10, 9, 8, 7, 10, 9, 8, 7]
    statistics = [np.vstack([rows, perfect]) for rows in statistics]
    chosen = [rows[n] for rows, n in zip(statistics, selection.find_oracle(statistics))]
    assert compute_bleu(np.sum(chosen, axis=0)) == pytest.approx(100)


def test_tuning_shifts_weight_to_predictive_feature():
    rng = np.random.default_rng(0)
    errors, statistics = build_noisy_lists(rng)
    features = np.stack([-errors, rng.normal(size=errors.shape)], axis=2)
    useful, noise = selection.tune_weights(list(features), statistics, np.array([0.0, 1.0]))
    assert useful > 2 * abs(noise)
