import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from seqstudy.data.batching import (
    compute_padding_fraction,
    make_inference_batches,
    make_training_batches,
)
from seqstudy.data.token_ids import ParallelDataset, RaggedTokenIds

LENGTHS = st.lists(st.integers(1, 60), min_size=1, max_size=400)


def build_dataset(lengths):
    sentences = RaggedTokenIds.from_sequences([3] * length for length in lengths)
    return ParallelDataset(sentences, sentences)


@given(LENGTHS, st.integers(1, 40), st.integers(0, 99), st.booleans())
def test_training_batches_cover_each_pair_once_and_are_deterministic(
    lengths, size, seed, by_length
):
    first, second = (
        make_training_batches(build_dataset(lengths), size, seed, 3, by_length) for _ in range(2)
    )
    assert sorted(np.concatenate(first)) == list(range(len(lengths)))
    assert sum(len(batch) != size for batch in first) == (len(lengths) % size > 0)
    assert all(map(np.array_equal, first, second))


def test_training_batches_differ_by_epoch_and_seed(study):
    def make_batch_set(seed, epoch):
        return {
            frozenset(rows)
            for rows in make_training_batches(study.corpus.load_split("train"), 64, seed, epoch)
        }

    # The few longest sentences always share a batch.
    assert len(make_batch_set(1, 0) & make_batch_set(1, 1)) < len(make_batch_set(1, 0)) / 10
    assert len(make_batch_set(1, 0) & make_batch_set(2, 0)) < len(make_batch_set(1, 0)) / 10


def test_batching_by_length_removes_most_padding(study):
    train = study.corpus.load_split("train")
    random, by_length = (
        compute_padding_fraction(train, make_training_batches(train, 64, 1, 0, flag))
        for flag in (False, True)
    )
    assert by_length < random / 4


def test_padding_fraction_matches_padded_matrix():
    dataset = build_dataset([1, 4, 2])
    assert compute_padding_fraction(dataset, [np.arange(3)]) == 1 - np.mean(
        dataset.source.pad_batch(np.arange(3)) > 0
    )


@given(LENGTHS, st.integers(1, 50), st.integers(1, 500))
def test_inference_batches_cover_all_rows_within_limits(lengths, max_rows, max_tokens):
    lengths = np.array(lengths)
    batches = list(make_inference_batches(lengths, max_rows, max_tokens))
    assert sorted(np.concatenate(batches)) == list(range(len(lengths)))
    for rows in batches:
        assert len(rows) <= max_rows
        assert len(rows) == 1 or len(rows) * (lengths[rows].max() + 1) <= max_tokens
