"""Selection from n-best lists by corpus BLEU: the oracle, and weight tuning."""

from collections.abc import Sequence

import numpy as np
import scipy.optimize

from seqstudy.evaluation.bleu import compute_bleu

L2_PENALTY = 0.002


def find_oracle(statistics: Sequence[np.ndarray]) -> list[int]:
    """Maximise corpus BLEU by coordinate ascent, starting from the first hypotheses.

    Args:
        statistics: For each sentence, its BLEU statistics, [hypotheses, 10].

    Returns:
        The index of the selected hypothesis of each sentence.
    """
    choices = [0] * len(statistics)
    total = np.sum([rows[0] for rows in statistics], axis=0)
    has_improved = True
    while has_improved:
        has_improved = False
        for sentence, rows in enumerate(statistics):
            totals = total - rows[choices[sentence]] + rows
            scores = compute_bleu(totals)
            if scores.max() > scores[choices[sentence]]:
                choices[sentence], has_improved = int(scores.argmax()), True
                total = totals[choices[sentence]]
    return choices


def tune_weights(
    features: Sequence[np.ndarray], statistics: Sequence[np.ndarray], initial_weights: np.ndarray
) -> np.ndarray:
    """Return the log-linear weights that maximise expected BLEU, which unlike 1-best is smooth.

    Args:
        features: For each sentence, its feature scores, [hypotheses, features].
        statistics: For each sentence, its BLEU statistics, [hypotheses, 10].
        initial_weights: [features], the weights that decoded the lists. An L2 penalty keeps the
            result near them, where the lists are representative.
    """
    list_sizes = np.array([len(rows) for rows in features])
    offsets = np.cumsum(list_sizes) - list_sizes
    all_features, all_statistics = np.vstack(features), np.vstack(statistics)

    def compute_loss(weights: np.ndarray) -> float:
        scores = all_features @ weights
        exp_scores = np.exp(scores - np.repeat(np.maximum.reduceat(scores, offsets), list_sizes))
        probabilities = exp_scores / np.repeat(np.add.reduceat(exp_scores, offsets), list_sizes)
        penalty = L2_PENALTY * np.sum((weights - initial_weights) ** 2)
        return float(penalty - np.log(compute_bleu(probabilities @ all_statistics)))

    return scipy.optimize.minimize(compute_loss, initial_weights, method="L-BFGS-B").x
