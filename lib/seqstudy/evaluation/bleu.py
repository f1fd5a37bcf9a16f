"""Vectorised BLEU for n-best lists, where sacreBLEU is too slow. Tests check that they agree."""

from collections.abc import Sequence

import numpy as np

from seqstudy.data.token_ids import RaggedTokenIds
from seqstudy.evaluation.metrics import compute_token_statistics

MAX_ORDER = 4
# Both exceed the special token ids, so padding matches no reference word.
_UNMATCHED_ID, _FIRST_WORD_ID = 9, 10


def compute_bleu_statistics(
    hypotheses: Sequence[Sequence[str]], reference: Sequence[str], *extra_references: Sequence[str]
) -> np.ndarray:
    """Return the sufficient statistics of each tokenised hypothesis of one sentence.

    Returns:
        [hypotheses, 10], in sacreBLEU's order: the hypothesis length, the reference length, the
        clipped n-gram matches of each order, and the n-gram totals of each order.
    """
    if extra_references:  # rare enough to leave to sacreBLEU
        references = [[words] * len(hypotheses) for words in (reference, *extra_references)]
        return compute_token_statistics(hypotheses, references)
    word_ids = {word: word_id for word_id, word in enumerate(reference, _FIRST_WORD_ID)}
    reference_ids = np.array([word_ids[word] for word in reference])
    hypothesis_ids = RaggedTokenIds.from_sequences(
        [word_ids.get(word, _UNMATCHED_ID) for word in words] for words in hypotheses
    )
    lengths = hypothesis_ids.lengths
    padded_ids = hypothesis_ids.pad_batch(np.arange(len(lengths)))
    # [hypotheses, hypothesis position, reference position]: the same n-gram starts at both.
    is_match = is_word_match = padded_ids[:, :, None] == reference_ids
    is_repeat = is_word_repeat = reference_ids[:, None] == reference_ids
    matches = []
    for n in range(1, MAX_ORDER + 1):
        reference_counts = is_repeat.sum(axis=0)
        clipped_counts = np.minimum(is_match.sum(axis=1), reference_counts)
        matches.append((clipped_counts / reference_counts).sum(axis=1))  # each n-gram counts once
        is_match = is_match[:, :-1, :-1] & is_word_match[:, n:, n:]
        is_repeat = is_repeat[:-1, :-1] & is_word_repeat[n:, n:]
    totals = [np.maximum(lengths - n, 0) for n in range(MAX_ORDER)]
    reference_lengths = np.full(len(lengths), len(reference))
    return np.column_stack([lengths, reference_lengths, *matches, *totals]).round()


def compute_bleu(statistics: np.ndarray) -> np.ndarray:
    """Return corpus BLEU, from 0 to 100. A floor on the counts keeps its logarithm finite.

    Args:
        statistics: [..., 10], `compute_bleu_statistics` summed over sentences.
    """
    floored = np.maximum(statistics, 1e-9)
    matches, totals = floored[..., 2 : 2 + MAX_ORDER], statistics[..., 2 + MAX_ORDER :]
    log_precisions = np.log(matches / np.maximum(totals, 1))
    log_brevity_penalty = np.clip(1 - floored[..., 1] / floored[..., 0], -100, 0)
    return 100 * np.exp(log_precisions.mean(axis=-1) + log_brevity_penalty)
