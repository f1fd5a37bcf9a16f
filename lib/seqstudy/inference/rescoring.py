"""Choosing from another system's n-best lists with the help of a neural model."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from seqstudy.data.readers.lines import check_length
from seqstudy.data.readers.nbest import NBestList, read_lists
from seqstudy.data.token_ids import RaggedTokenIds
from seqstudy.inference.translator import Translator
from seqstudy.utils.errors import StudyError, check_strings
from seqstudy.utils.logging import create_progress_bar
from seqstudy.utils.parallel import iter_chunks

CHUNK_HYPOTHESES = 40_000
STAGE_RANKS = 8, 64
PRUNING_MARGIN = 1e-3  # nats, for rounding errors

SourceAndList = tuple[list[int], NBestList]


def rescore(
    model: Translator,
    sources: Iterable[str],
    nbest: str | Path,
    weight: float = 0.5,
    *,
    tokenized: bool = False,
    encoding: str = "utf-8",
) -> Iterator[str]:
    """Yield the best hypothesis of each n-best list, exactly as the file spells it.

    Args:
        model: From `seqstudy.load`.
        sources: One sentence for each list.
        nbest: The path of the lists, in Moses's format.
        weight: The model's share of the interpolated score, from 0 to 1.
        tokenized: Whether `sources` are tokenised already. Hypotheses always are.
        encoding: The encoding of the file.
    """
    sources = check_strings(sources, "sources")
    if not 0 <= weight <= 1:
        raise StudyError(f"The weight must be from 0 to 1, not {weight}.")
    lines = (check_length(line, f"Source line {number}") for number, line in enumerate(sources, 1))
    chunks = (model.source.encode(chunk, tokenized) for chunk in iter_chunks(lines, 1000))
    lists = read_lists(Path(nbest).expanduser(), (ids for c in chunks for ids in c), encoding)
    if not weight:
        return (entries.hypotheses[0] for _, entries in lists)
    return (
        entries.hypotheses[np.argmax(interpolate_scores(entries.scores, log_probs, weight))]
        for entries, log_probs in score_lists(model, lists, weight)
    )


def interpolate_scores(
    list_scores: np.ndarray, log_probs: np.ndarray | float, weight: float
) -> np.ndarray:
    """Return the weighted mean of a list's own scores and the model's `log_probs`."""
    return (1 - weight) * list_scores + weight * log_probs


def score_lists(
    model: Translator, lists: Iterable[SourceAndList], weight: float = 1, total: int | None = None
) -> Iterator[tuple[NBestList, np.ndarray]]:
    """Yield each list with the model's log-probability of every hypothesis that could win.

    A hypothesis is pruned once its prefix alone loses to an earlier one at `weight`, and so at any
    lower weight too. It keeps the prefix's score, which changes no winner. `total` is the number
    of lists, for the progress bar.
    """
    with create_progress_bar("Rescoring", total, "sentence") as progress:
        for chunk in _iter_list_chunks(lists):
            sources, chunk_lists = zip(*chunk)
            source_ids = RaggedTokenIds.from_sequences(sources)
            yield from zip(chunk_lists, _score_chunk(model, source_ids, chunk_lists, weight))
            progress.update(len(chunk))


def _score_chunk(
    model: Translator, sources: RaggedTokenIds, lists: Sequence[NBestList], weight: float
) -> list[np.ndarray]:
    """Score in stages by rank, so that the best of each list set the threshold for the rest."""
    sizes = [len(entries.hypotheses) for entries in lists]
    targets = model.target.encode((line for entries in lists for line in entries.hypotheses), True)
    list_indices = np.repeat(np.arange(len(lists)), sizes)
    list_scores = np.concatenate([entries.scores for entries in lists])
    stages = np.digitize(np.concatenate(list(map(np.arange, sizes))), STAGE_RANKS)
    log_probs, best_scores = np.zeros(len(list_scores)), np.full(len(lists), -np.inf)
    for stage in np.unique(stages):
        rows = np.flatnonzero(stages == stage)
        indices, scores = list_indices[rows], list_scores[rows]
        min_log_probs = (best_scores[indices] - interpolate_scores(scores, 0, weight)) / weight
        log_probs[rows] = model.ensemble.score_prefix_tree(
            sources, indices, targets.take(rows), min_log_probs - PRUNING_MARGIN
        )
        np.maximum.at(best_scores, indices, interpolate_scores(scores, log_probs[rows], weight))
    return np.split(log_probs, np.cumsum(sizes)[:-1])


def _iter_list_chunks(lists: Iterable[SourceAndList]) -> Iterator[list[SourceAndList]]:
    chunk, hypothesis_count = [], 0
    for source, entries in lists:
        chunk.append((source, entries))
        hypothesis_count += len(entries.hypotheses)
        if hypothesis_count >= CHUNK_HYPOTHESES:
            yield chunk
            chunk, hypothesis_count = [], 0
    if chunk:
        yield chunk
