"""Thot's phrase-based decoder, with one process per core."""

import functools
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar
from urllib.parse import quote, unquote

import numpy as np
from thot import alignment, translation

from seqstudy.smt.phrase_table import MAX_PHRASE_WORDS, check_read_status
from seqstudy.smt.word_graph import Arc, find_best_strings
from seqstudy.utils.parallel import map_in_processes

T = TypeVar("T")
Words = Sequence[str]

MAX_WORDS = 100  # Thot fails on much longer sentences
MAX_PROCESSES = 8  # each holds the complete phrase table
STACK_SIZE = 10
OPTIONS_PER_PHRASE = 10
TUNING_DERIVATIONS = 100


def escape_tokens(words: Words) -> list[str]:
    """Prefix and percent-encode `words`, since Thot reserves `|||`, `NULL` and `<s>`."""
    return [f"_{quote(word, safe='')}" for word in words]


def unescape_tokens(words: Words) -> list[str]:
    """Invert `escape_tokens`."""
    return [unquote(word[1:]) for word in words]


def decode_all(
    directory: Path,
    weights: np.ndarray,
    sources: Sequence[Words],
    decode: Callable[[translation.SmtDecoder, Words], T],
) -> Iterator[T]:
    """Yield `decode(decoder, source)` for each source, with the system in `directory`."""
    call = functools.partial(_decode_sentence, directory, tuple(weights), decode)
    return map_in_processes(call, sources, MAX_PROCESSES)


def find_derivations(
    decoder: translation.SmtDecoder, source: Words
) -> list[tuple[list[str], list[float]]]:
    """Return the best derivations, each as its words and its unweighted feature scores."""
    results = decoder.translate_n(" ".join(escape_tokens(source)), TUNING_DERIVATIONS)
    return [(unescape_tokens(result.target), list(result.score_components)) for result in results]


def find_translations(
    decoder: translation.SmtDecoder, source: Words, nbest: int
) -> list[tuple[list[str], float]]:
    """Return up to `nbest` distinct translations with their scores, best first."""
    if len(source) > MAX_WORDS:
        ((head, score),) = find_translations(decoder, source[:MAX_WORDS], 1)
        tails = find_translations(decoder, source[MAX_WORDS:], nbest)
        return [(head + tail, score + tail_score) for tail, tail_score in tails]
    if not source or (graph := decoder.get_word_graph(" ".join(escape_tokens(source)))).empty:
        return [(list(source), 0.0)]  # copied, as Thot copies an unknown word
    arcs = defaultdict(list)
    for arc in map(graph.get_arc, range(graph.num_arcs)):
        arcs[arc.in_state].append(Arc(-arc.score, " ".join([*arc.words, ""]), arc.out_state))
    paths, offset = find_best_strings(arcs, graph.final_states, nbest), graph.initial_state_score
    # `unescape_tokens`, with one call to `unquote` for the whole string.
    return [(unquote(f" {text}".replace(" _", " ")).split(), offset - cost) for cost, text in paths]


def _decode_sentence(
    directory: Path,
    weights: tuple[float, ...],
    decode: Callable[[translation.SmtDecoder, Words], T],
    source: Words,
) -> T:
    return decode(_load_decoder(directory, weights), source)


@functools.lru_cache(maxsize=1)
def _load_decoder(directory: Path, weights: tuple[float, ...]) -> translation.SmtDecoder:
    model = _load_model(directory)
    model.weights = weights
    decoder = translation.SmtDecoder(model)
    decoder.s, decoder.is_breadth_first = STACK_SIZE, True
    return decoder


@functools.lru_cache(maxsize=1)
def _load_model(directory: Path) -> translation.SmtModel:
    model = translation.SmtModel(alignment.AlignmentModelType.INCR_HMM)
    check_read_status(model.load_translation_model(str(directory / "phrases")), directory)
    check_read_status(model.load_language_model(str(directory / "ngrams")), directory)
    model.non_monotonicity = 0  # words are reordered only inside a phrase
    model.w = OPTIONS_PER_PHRASE
    model.a, model.e = MAX_PHRASE_WORDS, 2  # maximum length, and length difference, of phrases
    model.heuristic = 6  # estimate the future cost from phrase and distortion scores
    return model
