import math
from collections import Counter, defaultdict
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seqstudy import NGramModel
from seqstudy.data import grammar
from seqstudy.data.characters.alphabet import Alphabet
from seqstudy.models.ngram import counting
from seqstudy.models.ngram import model as ngram_module
from seqstudy.utils.errors import StudyError

ALPHABET = "ab #"
ORDERS = st.integers(1, 9)
LINE = st.text("aab ", max_size=14)
TEXT = st.lists(LINE, min_size=1, max_size=8).filter(any)


def list_ngrams(line, order):
    """Return each character with its context. ^ is the start of the line."""
    return [("^" + line)[max(0, end - order) : end] for end in range(2, len(line) + 2)]


def compute_reference_add_one(lines, order, line, symbols):
    seen = Counter(ngram for training_line in lines for ngram in list_ngrams(training_line, order))
    contexts = Counter(ngram[:-1] for ngram in seen.elements())
    return [
        (seen[ngram] + 1) / (contexts[ngram[:-1]] + symbols) for ngram in list_ngrams(line, order)
    ]


def compute_reference_kneser_ney(lines, order, line, symbols):
    raw = Counter(
        ngram
        for training_line in lines
        for longest in list_ngrams(training_line, order)
        for ngram in (longest[start:] for start in range(len(longest)))
    )
    predecessor_counts = Counter(ngram[1:] for ngram in raw)
    following, histogram = defaultdict(dict), Counter()
    for ngram, raw_count in raw.items():
        count = raw_count if len(ngram) == order or ngram[0] == "^" else predecessor_counts[ngram]
        following[ngram[:-1]][ngram[-1]] = count
        histogram[len(ngram), count] += 1

    def get_discount(length, count):
        n, discounts = [histogram[length, k] for k in range(5)], [0]
        if all(n[1:]):
            discounts = [
                k - (k + 1) * n[1] / (n[1] + 2 * n[2]) * n[k + 1] / n[k] for k in (1, 2, 3)
            ]
        return [0, *(discounts if min(discounts) > 0 else [0.5, 1, 1.5])][min(count, 3)]

    def compute_probability(ngram):
        lower = compute_probability(ngram[1:]) if ngram[1:] else 1 / symbols
        if not (successors := following.get(ngram[:-1])):
            return lower
        count, total = successors.get(ngram[-1], 0), sum(successors.values())
        reserved = sum(get_discount(len(ngram), c) for c in successors.values())
        return (count - get_discount(len(ngram), count) + reserved * lower) / total

    return list(map(compute_probability, list_ngrams(line, order)))


REFERENCE_IMPLEMENTATIONS = {
    "add-one": compute_reference_add_one,
    "kneser-ney": compute_reference_kneser_ney,
}
parametrize_smoothing = pytest.mark.parametrize("smoothing", REFERENCE_IMPLEMENTATIONS)


def test_add_one_bigram_matches_closed_form():
    model = NGramModel(2, "add-one", alphabet="abc").fit(["abab"])
    assert np.exp(model.log_probs("abca")[[1, 3]]) == pytest.approx([3 / 5, 1 / 3], abs=1e-15)
    assert model.entry_count == 2


@parametrize_smoothing
@given(TEXT, ORDERS, st.text(ALPHABET, max_size=14))
def test_probabilities_match_reference_and_sum_to_1(smoothing, lines, order, test_line):
    model = NGramModel(order, smoothing, ALPHABET).fit(lines)
    for line in (test_line, lines[0]):
        expected = REFERENCE_IMPLEMENTATIONS[smoothing](lines, order, line, len(ALPHABET))
        assert np.exp(model.log_probs(line)) == pytest.approx(expected, rel=1e-12)
        for end in range(len(line)):
            successors = model.next_probabilities(line[:end])
            assert sum(successors.values()) == pytest.approx(1, abs=1e-12)
            assert successors[line[end]] == pytest.approx(expected[end], rel=1e-12)


def test_fit_all_in_small_chunks_matches_reference(monkeypatch):
    """The text is long enough to estimate discounts, and has the paper's 7-bit symbols."""
    *lines, line = grammar.generate_paragraphs("es", 60, seed=0)
    alphabet = Alphabet("".join(sorted(set().union(*lines, line, map(chr, range(35, 90))))))
    monkeypatch.setattr(counting, "CHUNK_SIZE", 100)
    monkeypatch.setattr(counting, "BLOCK_SIZE", 7)
    models = list(NGramModel.fit_all([alphabet.encode(lines)], alphabet, range(1, 10)))
    assert (len(models), len(alphabet).bit_length()) == (18, 7)
    assert models[-1].levels[4].discounts[1] != 0.5
    for model in models:
        expected = REFERENCE_IMPLEMENTATIONS[model.smoothing](
            lines, model.order, line, len(alphabet)
        )
        assert np.exp(model.log_probs(line)) == pytest.approx(expected, rel=1e-12)


@given(TEXT, ORDERS)
def test_lines_are_scored_independently_across_chunks(lines, order):
    model = NGramModel(order, alphabet=ALPHABET).fit(iter(lines))
    separate_log_probs = np.concatenate(list(map(model.log_probs, lines)))
    with mock.patch.object(ngram_module, "SCORING_CHUNK_SIZE", 20):
        assert model.cross_entropy(iter(lines)) == pytest.approx(-separate_log_probs.mean())


@parametrize_smoothing
def test_load_needs_no_pickle_and_rejects_corrupt_file(smoothing, tmp_path):
    model, path = NGramModel(3, smoothing).fit(["déjà vu", "vu"]), tmp_path / "model"
    model.save(path)
    with np.load(path, allow_pickle=False) as arrays:
        assert all(array.dtype != object for array in arrays.values())
    assert NGramModel.load(path).log_probs("déjà x").tolist() == model.log_probs("déjà #").tolist()
    path.write_bytes(path.read_bytes()[:-300])
    with pytest.raises(StudyError, match="corrupt"):
        NGramModel.load(path)


def test_samples_follow_seed_and_distribution():
    model = NGramModel(1, "add-one", "ab").fit(["a" * 8])
    assert model.sample("", 30, seed=1) == model.sample("", 30, seed=1) != model.sample("", 30)
    assert model.sample("", 500).count("a") == pytest.approx(450, abs=3 * math.sqrt(45))
    assert NGramModel(3).fit(["abc" * 9]).sample("ab", 5, temperature=0.01) == "cabca"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: NGramModel(9, alphabet="".join(map(chr, range(128)))), "at most 127 characters"),
        (lambda: NGramModel(9).fit(["".join(map(chr, range(300)))]), "an order up to 7"),
        (lambda: NGramModel(10), "from 1 to 9"),
        (lambda: NGramModel(2, "kneser_ney"), "Did you mean kneser-ney"),
        (lambda: NGramModel(2, alphabet="ab").fit(["abc"]), "'c' is not in the alphabet"),
        (lambda: NGramModel(2, alphabet="aa"), "none twice"),
        (lambda: NGramModel(2).fit([""]), "no text"),
        (lambda: NGramModel(2).log_probs("a"), "Call fit first"),
    ],
)
def test_invalid_arguments_raise_study_error(call, message):
    with pytest.raises(StudyError, match=message):
        call()
