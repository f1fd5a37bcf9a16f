"""Thot's language model: n-gram counts, interpolated with weights fitted to validation text."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from seqstudy.utils.files import write_text

ORDER = 3
BUCKET_COUNT = 30  # histories share a weight by their count, and the last bucket is open-ended
EM_ITERATIONS = 30
START, END, UNKNOWN = "<s>", "</s>", "<unk>"

NGram = tuple[str, ...]


def write_language_model(
    path: Path, training: Sequence[Sequence[str]], validation: Sequence[Sequence[str]]
) -> None:
    """Write a Jelinek-Mercer model in Thot's format.

    Args:
        path: The file of counts, and the stem of the other files.
        training: The tokenised sentences to count.
        validation: The tokenised sentences to fit the interpolation weights to.
    """
    sentences = _mask_first_occurrences(training)
    counts = Counter(ngram for words in sentences for ngram in _iter_ngrams(words))
    counts[()] = sum(count for ngram, count in counts.items() if len(ngram) == 1)
    lines = (
        f"{' '.join(ngram)} {counts[ngram[:-1]]} {counts[ngram]}\n"
        for ngram in sorted(filter(None, counts), key=len)
    )
    write_text(path, "".join(lines))
    weights = " ".join(f"{weight:.5f}" for weight in _fit_weights(counts, validation).ravel())
    write_text(Path(f"{path}.weights"), f"{ORDER} {BUCKET_COUNT} 1 {weights}\n")
    write_text(Path(f"{path}.wp"), "")  # Thot requires this file of word-completion text


def _mask_first_occurrences(sentences: Iterable[Sequence[str]]) -> Iterator[list[str]]:
    """Replace each word's first occurrence by `UNKNOWN`, to estimate the rate of unseen words."""
    seen: set[str] = set()
    for words in sentences:
        yield [word if word in seen else UNKNOWN for word in words]
        seen.update(words)


def _iter_ngrams(words: Sequence[str]) -> Iterator[NGram]:
    padded = (START, *words, END)
    for n in range(1, ORDER + 1):
        yield from zip(*(padded[shift:] for shift in range(n)))


def _fit_weights(counts: Counter[NGram], validation: Sequence[Sequence[str]]) -> np.ndarray:
    """Return the weight of each order against the lower ones, [ORDER, BUCKET_COUNT], by EM."""
    rows = []  # for each token and order: the counts of the n-gram and of its history
    for words in validation:
        tokens = (word if (word,) in counts else UNKNOWN for word in words)
        padded = (*[START] * (ORDER - 1), *tokens, END)
        for end in range(ORDER, len(padded) + 1):
            # Thot truncates a history at the start of the sentence.
            ngrams = [padded[max(end - n, ORDER - 2) : end] for n in range(1, ORDER + 1)]
            rows.append([(counts[ngram], counts[ngram[:-1]]) for ngram in ngrams])
    ngram_counts, history_counts = np.array(rows).T
    frequencies = ngram_counts / np.maximum(history_counts, 1)
    buckets = np.minimum(history_counts, BUCKET_COUNT - 1)
    uniform = 1 / sum(len(ngram) == 1 for ngram in counts)
    weights = np.full((ORDER, BUCKET_COUNT), 0.5)
    for _ in range(EM_ITERATIONS):
        lambdas = np.take_along_axis(weights, buckets, axis=1)
        mixtures = [np.full(len(rows), uniform)]
        for n in range(ORDER):
            mixtures.append(lambdas[n] * frequencies[n] + (1 - lambdas[n]) * mixtures[-1])
        remaining = np.ones(len(rows))  # the posterior probability of this order or a lower one
        for n in reversed(range(ORDER)):
            posterior = remaining * lambdas[n] * frequencies[n] / mixtures[n + 1]
            numerator = np.bincount(buckets[n], posterior, BUCKET_COUNT)
            denominator = np.bincount(buckets[n], remaining, BUCKET_COUNT)
            weights[n] = (numerator + 0.5) / (denominator + 1)
            remaining = remaining - posterior
    return weights
