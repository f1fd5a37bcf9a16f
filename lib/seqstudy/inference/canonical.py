"""Making search over subwords agree with `score`.

Search may spell a word with other pieces than the vocabulary would, as in `T o m` for `Tom`. It
then reports the probability of ids that no text encodes to, and may list one text twice.
"""

from seqstudy.data.token_ids import UNKNOWN, ParallelDataset, RaggedTokenIds
from seqstudy.data.vocabulary import Vocabulary
from seqstudy.inference.beam_search import Hypothesis
from seqstudy.inference.ensemble import Ensemble


def search_canonical(
    ensemble: Ensemble,
    vocabulary: Vocabulary,
    sources: RaggedTokenIds,
    beam_size: int,
    nbest: int,
    length_penalty: float,
) -> list[list[Hypothesis]]:
    """Compute `Ensemble.search`, with each hypothesis spelled and scored as its text would be.

    The best hypothesis stays independent of `nbest`. If search misspelled it, the whole beam is
    rescored to choose again. Otherwise it stays first.
    """

    def respell(lists: list[list[Hypothesis]]) -> list[list[tuple[int, ...]]]:
        words = [vocabulary.decode(entry.ids) for entries in lists for entry in entries]
        ids = iter(vocabulary.encode(words))
        return [[tuple(next(ids)) for _ in entries] for entries in lists]

    lists = ensemble.search(sources, beam_size, nbest, length_penalty)
    best_ids = respell([entries[:1] for entries in lists])
    retry_rows = [row for row, (ids,) in enumerate(best_ids) if ids != lists[row][0].ids]
    max_scores = [entries[0].score for entries in lists]
    retried_lists = ensemble.search(sources.take(retry_rows), beam_size, beam_size, length_penalty)
    for row, entries in zip(retry_rows, retried_lists):
        lists[row], max_scores[row] = entries, 0

    spellings = list(map(_group_by_spelling, respell(lists), lists))
    stale = [(row, ids) for row, x in enumerate(spellings) for ids in x if ids != x[ids].ids]
    targets = RaggedTokenIds.from_sequences(ids for _, ids in stale)
    log_probs = ensemble.score(ParallelDataset(sources.take([row for row, _ in stale]), targets))
    for (row, ids), log_prob in zip(stale, log_probs.tolist()):
        score = log_prob / (len(ids) + 1) ** length_penalty
        spellings[row][ids] = Hypothesis(ids, log_prob, score, spellings[row][ids].capped)
    return [
        sorted((x for x in entries.values() if x.score <= limit), key=lambda x: -x.score)[:nbest]
        for entries, limit in zip(spellings, max_scores)
    ]


def _group_by_spelling(
    spellings: list[tuple[int, ...]], hypotheses: list[Hypothesis]
) -> dict[tuple[int, ...], Hypothesis]:
    """Return a hypothesis for each distinct spelling, preferring one that is spelled that way."""
    groups: dict[tuple[int, ...], Hypothesis] = {}
    for ids, hypothesis in zip(spellings, hypotheses):
        if ids and (ids not in groups or ids == hypothesis.ids):  # white space has no ids
            groups[ids] = hypothesis
    return groups or {(UNKNOWN,): hypotheses[0]}
