"""The n best distinct strings in a decoder's word graph.

A decoder's own n-best list holds derivations, most of which yield the same few strings.
"""

import copy
import functools
import heapq
import itertools
from collections.abc import Iterable, Iterator, Mapping, Set
from typing import NamedTuple

ScoredString = tuple[float, str]  # the cost, and words that each end in a space


class Arc(NamedTuple):
    """A transition of the word graph."""

    cost: float
    words: str  # each ends in a space
    next_state: int


def find_best_strings(
    arcs: Mapping[int, list[Arc]], final_states: Set[int], nbest: int
) -> list[ScoredString]:
    """Return up to `nbest` strings from state 0, each with its minimum cost, in ascending order.

    Each state has a lazy stream of its distinct suffixes, merged from those of its successors.
    Duplicates are thus dropped where paths meet, and never multiply along the sentence.

    Args:
        arcs: The outgoing arcs of each state of an acyclic graph.
        final_states: The states at which a string may end.
        nbest: The maximum number of strings.
    """

    @functools.cache
    def get_suffixes(state: int) -> Iterator[ScoredString]:
        streams = [iter_arc_suffixes(arc) for arc in arcs.get(state, [])]
        merged = heapq.merge(*streams, [(0.0, "")] if state in final_states else [])
        return itertools.tee(_deduplicate(merged), 1)[0]  # copies of a tee share its buffer

    def iter_arc_suffixes(arc: Arc) -> Iterator[ScoredString]:
        for cost, words in copy.copy(get_suffixes(arc.next_state)):
            yield arc.cost + cost, arc.words + words

    best_strings = list(itertools.islice(get_suffixes(0), nbest))
    get_suffixes.cache_clear()
    return best_strings


def _deduplicate(strings: Iterable[ScoredString]) -> Iterator[ScoredString]:
    seen = set()
    for cost, words in strings:
        if words not in seen:
            seen.add(words)
            yield cost, words
