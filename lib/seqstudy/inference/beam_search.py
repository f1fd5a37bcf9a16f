"""Left-to-right beam search over any model of the next token, in NumPy."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from seqstudy.data.token_ids import END

MIN_USEFUL_BOUND = -13.0  # in nats. A lower one prunes fewer rows than the greedy pass costs.
BOUND_MARGIN = 1e-3  # for rounding, which depends on the shape of a batch


class TopKCandidates(NamedTuple):
    """For each partial hypothesis, its most probable next tokens and the end token, in nats."""

    token_ids: np.ndarray  # [rows, k]
    log_probs: np.ndarray  # [rows, k]
    end_log_probs: np.ndarray  # [rows]


class Decoder(Protocol):
    """A model of the next token, which keeps its state between calls."""

    def __call__(self, parent_rows: np.ndarray, token_ids: np.ndarray, k: int) -> TopKCandidates:
        """Extend `parent_rows` of the last call by `token_ids`. At first, rows are sentences."""


class Hypothesis(NamedTuple):
    """A finished translation."""

    ids: tuple[int, ...]  # without the end token
    log_prob: float  # with the end token
    score: float  # what it is ranked by: `log_prob`, unless there is a length penalty
    capped: bool  # whether the maximum length ended it, and not the model


# `run_beam_search` on one batch, with a new decoder for each call.
# From a beam size and `min_scores`, with the other arguments of `run_beam_search` fixed.
Search = Callable[[int, np.ndarray | float], list[list[Hypothesis]]]


class Beam(NamedTuple):
    """The partial hypotheses of a batch, one per row, ordered by sentence and then best first."""

    sentence_indices: np.ndarray  # [rows]
    ids: np.ndarray  # [rows, step]
    log_probs: np.ndarray  # [rows]


def run_beam_search(
    decoder: Decoder,
    max_lengths: np.ndarray,
    beam_size: int,
    nbest: int = 1,
    length_penalty: float = 0,
    callback: Callable[[Beam], None] | None = None,
    min_length: int = 0,
    min_scores: np.ndarray | float = -np.inf,
) -> list[list[Hypothesis]]:
    """Search a batch of sentences. A hypothesis that ends leaves the beam.

    Args:
        decoder: The model, which has encoded the sources.
        max_lengths: [sentences], the maximum number of tokens before the end token.
        beam_size: The number of candidates that each step keeps for each sentence.
        nbest: The number of hypotheses to return for each sentence.
        length_penalty: Rank by the log-probability divided by the length to this power.
        callback: Called with the beam after each step.
        min_length: The minimum number of tokens before the end token.
        min_scores: [sentences]. Only hypotheses that score more are returned. They are the same
            as without it, since a hypothesis never displaces a more probable one from the beam.

    Returns:
        Each sentence's hypotheses, best first.
    """
    count = len(max_lengths)
    finished: list[list[Hypothesis]] = [[] for _ in range(count)]
    min_finished_scores = np.full(count, min_scores)
    beam = Beam(np.arange(count), np.empty((count, 0), np.int32), np.zeros(count))
    parent_rows, token_ids = np.arange(count), np.full(count, END)
    while len(parent_rows):
        length = beam.ids.shape[1]
        candidates = decoder(parent_rows, token_ids, beam_size + (length < min_length))
        if length < min_length:
            log_probs = np.where(candidates.token_ids == END, -np.inf, candidates.log_probs)
            candidates = candidates._replace(log_probs=log_probs)
        is_at_max_length = max_lengths[beam.sentence_indices] == length
        parent_rows, beam = _select_top_candidates(beam, candidates, is_at_max_length, beam_size)
        if callback:
            callback(beam)
        token_ids = beam.ids[:, -1]
        for row in np.flatnonzero(token_ids == END):
            sentence, log_prob = beam.sentence_indices[row], float(beam.log_probs[row])
            ids, is_capped = beam.ids[row, :-1].tolist(), bool(length == max_lengths[sentence])
            score, best = log_prob / (length + 1) ** length_penalty, finished[sentence]
            if score <= min_finished_scores[sentence]:
                continue
            best.append(Hypothesis(tuple(ids), log_prob, score, is_capped))
            best.sort(key=lambda hypothesis: -hypothesis.score)
            del best[nbest:]
            if len(best) == nbest:
                min_finished_scores[sentence] = best[-1].score
        # A log-probability only decreases, so pruning by this upper bound changes no result.
        bounds = beam.log_probs / (max_lengths[beam.sentence_indices] + 1.0) ** length_penalty
        is_active = (token_ids != END) & (bounds > min_finished_scores[beam.sentence_indices])
        parent_rows, token_ids = parent_rows[is_active], token_ids[is_active]
        beam = Beam(*(array[is_active] for array in beam))
    return finished


def run_bounded_search(search: Search, beam_size: int) -> list[list[Hypothesis]]:
    """Return the one best hypothesis of an unbounded `search`, in fewer rows of the decoder.

    The result is seldom worse than that of greedy search, so a greedy pass gives a lower bound, by
    which a confident model's beam is mostly pruned. Where the bound was wrong, search is repeated.
    """
    greedy = search(1, MIN_USEFUL_BOUND)
    bounds = [entries[0].score - BOUND_MARGIN if entries else -np.inf for entries in greedy]
    lists = search(beam_size, np.array(bounds))
    if all(lists):
        return lists
    bounds = [np.inf if entries else -np.inf for entries in lists]
    retried_lists = search(beam_size, np.array(bounds))
    return [entries or retried for entries, retried in zip(lists, retried_lists)]


def _select_top_candidates(
    beam: Beam, candidates: TopKCandidates, is_at_max_length: np.ndarray, beam_size: int
) -> tuple[np.ndarray, Beam]:
    """Keep the `beam_size` most probable candidates of each sentence.

    Returns:
        Parent row indices, shape [rows], and the new beam.
    """
    token_ids, log_probs = candidates.token_ids.copy(), candidates.log_probs.astype(np.float64)
    log_probs[is_at_max_length] = -np.inf
    log_probs[is_at_max_length, 0] = candidates.end_log_probs[is_at_max_length]
    token_ids[is_at_max_length, 0] = END
    totals = np.where(np.isfinite(log_probs), beam.log_probs[:, None] + log_probs, -np.inf)
    thresholds = _find_thresholds(totals, beam.sentence_indices, beam_size)
    rows, columns = np.nonzero(np.isfinite(log_probs) & (totals >= thresholds))
    totals, sentences = totals[rows, columns], beam.sentence_indices[rows]
    order = np.lexsort((-totals, sentences))
    selected = order[np.arange(len(order)) - np.searchsorted(sentences, sentences) < beam_size]
    rows = rows[selected]
    ids = np.column_stack([beam.ids[rows], token_ids[rows, columns[selected]]])
    return rows, Beam(sentences[selected], ids, totals[selected])


def _find_thresholds(totals: np.ndarray, sentences: np.ndarray, beam_size: int) -> np.ndarray:
    """Return, as [rows, 1], the `beam_size`-th highest of `totals` [rows, k] in each sentence.

    Sorting the candidates below it as well would take longer than the model's step on a GPU.
    """
    table = np.full((sentences[-1] + 1, beam_size, totals.shape[1]), -np.inf)
    table[sentences, np.arange(len(sentences)) - np.searchsorted(sentences, sentences)] = totals
    return np.partition(table.reshape(len(table), -1), -beam_size)[sentences, -beam_size, None]
