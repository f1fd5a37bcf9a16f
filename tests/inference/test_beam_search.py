import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seqstudy.data.token_ids import END, PAD, ParallelDataset, RaggedTokenIds
from seqstudy.inference.beam_search import TopKCandidates, run_beam_search, run_bounded_search
from seqstudy.inference.ensemble import Ensemble
from seqstudy.models.attention import AttentionSeq2Seq
from support import build_random_model

TOKEN_IDS = [1, 3, 4]
SEEDS = st.integers(0, 10_000)


def predict_next_token(seed, prefix):
    """A random language model, in which every prefix has its own log-probabilities."""
    probabilities = np.random.default_rng([seed, len(prefix), *prefix]).dirichlet([1, 0.5, 1, 1])
    return dict(zip([1, END, 3, 4], np.log(probabilities)))


def create_random_decoder(seeds):
    rows = [(seed, ()) for seed in seeds]

    def decode_step(parent_rows, token_ids, k):
        rows[:] = [
            (rows[parent][0], rows[parent][1] + (() if token_id == END else (token_id,)))
            for parent, token_id in zip(parent_rows, token_ids)
        ]
        tables = [predict_next_token(*row) for row in rows]
        top_ids = [sorted(table, key=table.get, reverse=True)[:k] for table in tables]
        log_probs = [list(map(table.get, ids)) for table, ids in zip(tables, top_ids)]
        end_log_probs = [table[END] for table in tables]
        return TopKCandidates(*map(np.array, (top_ids, log_probs, end_log_probs)))

    return decode_step


def search_ids(seed, max_length, *options):
    (hypotheses,) = run_beam_search(create_random_decoder([seed]), np.array([max_length]), *options)
    return [hypothesis.ids for hypothesis in hypotheses]


def compute_log_prob(seed, ids):
    steps = enumerate((*ids, END))
    return sum(predict_next_token(seed, ids[:index])[token_id] for index, token_id in steps)


def enumerate_sentences(max_length):
    lengths = range(max_length + 1)
    return [ids for length in lengths for ids in itertools.product(TOKEN_IDS, repeat=length)]


def run_reference_search(seed, max_length, beam_size):
    """The paper's description, without batching or early stopping."""
    beam, finished = [(0, ())], []
    while beam:
        candidates = [
            (total + log_prob, (*ids, token_id))
            for total, ids in beam
            for token_id, log_prob in predict_next_token(seed, ids).items()
            if token_id == END or len(ids) < max_length
        ]
        selected = sorted(candidates, reverse=True)[:beam_size]
        finished += [(total, ids[:-1]) for total, ids in selected if ids[-1] == END]
        beam = [(total, ids) for total, ids in selected if ids[-1] != END]
    return finished


@given(SEEDS, st.sampled_from([0, 0.6, 1]))
def test_beam_search_matches_exhaustive_search(seed, penalty):
    expected = sorted(
        enumerate_sentences(4),
        key=lambda ids: -compute_log_prob(seed, ids) / (len(ids) + 1) ** penalty,
    )
    assert search_ids(seed, 4, 200, 200, penalty) == expected


@given(SEEDS)
def test_beam_size_1_matches_greedy_search(seed):
    ids = ()
    while len(ids) < 4:
        log_probs = predict_next_token(seed, ids)
        if (token_id := max(log_probs, key=log_probs.get)) == END:
            break
        ids += (token_id,)
    assert search_ids(seed, 4, 1) == [ids]


@given(
    st.lists(st.tuples(SEEDS, st.integers(0, 7)), min_size=1, max_size=5),
    st.integers(1, 6),
    st.integers(1, 5),
    st.sampled_from([0, 1]),
)
def test_batching_and_early_stopping_change_no_result(sentences, beam_size, nbest, penalty):
    seeds, max_lengths = zip(*sentences)
    decoder = create_random_decoder(seeds)
    results = run_beam_search(decoder, np.array(max_lengths), beam_size, nbest, penalty)
    for (seed, max_length), hypotheses in zip(sentences, results, strict=True):
        expected = sorted(
            run_reference_search(seed, max_length, beam_size),
            key=lambda entry: -entry[0] / (len(entry[1]) + 1) ** penalty,
        )
        assert [(entry.log_prob, entry.ids) for entry in hypotheses] == expected[:nbest]
        assert all(entry.capped == (len(entry.ids) == max_length) for entry in hypotheses)


@given(SEEDS, st.integers(1, 4), st.integers(1, 3), st.floats(-6, 0))
def test_min_scores_remove_only_hypotheses_below_them(seed, beam_size, nbest, min_score):
    def search(**options):
        decoder = create_random_decoder([seed])
        return run_beam_search(decoder, np.array([6]), beam_size, nbest, **options)[0]

    assert search(min_scores=min_score) == [entry for entry in search() if entry.score > min_score]


def test_bounded_search_matches_beam_search_even_where_greedy_search_is_better():
    def search(beam_size, min_scores=-np.inf):
        decoder = create_random_decoder(range(300))
        return run_beam_search(
            decoder, np.full(300, 8), beam_size, min_length=4, min_scores=min_scores
        )

    greedy, expected = search(beam_size=1), search(beam_size=2)
    assert any(narrow.score > wide.score + 0.01 for (narrow,), (wide,) in zip(greedy, expected))
    assert run_bounded_search(search, 2) == expected


@pytest.fixture(scope="module")
def ensemble():
    return Ensemble(
        [
            build_random_model(5, seed=1),
            build_random_model(5, seed=2, reverse=False, layers=1),
            build_random_model(5, seed=3, layers=1, model_class=AttentionSeq2Seq),
        ]
    )


def test_ensemble_beam_search_matches_exhaustive_scoring(ensemble):
    targets = enumerate_sentences(4)
    sources = RaggedTokenIds.from_sequences([[3, 4, 4]] * len(targets))
    scores = ensemble.score(ParallelDataset(sources, RaggedTokenIds.from_sequences(targets)))
    decoder = ensemble.create_decoder(sources.pad_batch(np.arange(1)))
    (hypotheses,) = run_beam_search(decoder, np.array([4]), 200, 200)
    assert [entry.ids for entry in hypotheses] == [targets[row] for row in np.argsort(-scores)]
    log_probs = [entry.log_prob for entry in hypotheses]
    assert log_probs == pytest.approx(sorted(scores, reverse=True), abs=1e-4)


def test_ensemble_search_of_padded_batch_matches_scoring(ensemble):
    sources = RaggedTokenIds.from_sequences([[3, 4, 4], [3], [4, 1, 1, 3, 4]])
    best = [hypotheses[0] for hypotheses in ensemble.search(sources, 3)]
    targets = RaggedTokenIds.from_sequences([hypothesis.ids for hypothesis in best])
    scores = ensemble.score(ParallelDataset(sources, targets))
    assert scores == pytest.approx([hypothesis.log_prob for hypothesis in best], abs=1e-4)


def test_bounds_change_no_translation_of_a_large_batch(ensemble):
    rng = np.random.default_rng(0)
    sources = RaggedTokenIds.from_sequences(rng.choice(TOKEN_IDS, 1 + n % 5) for n in range(40))
    bounded, expected = ensemble.search(sources, 8), ensemble.search(sources, 8, use_bounds=False)
    assert [best.ids for (best,) in bounded] == [best.ids for (best,) in expected]


def test_beam_larger_than_vocabulary_gives_distinct_valid_hypotheses(ensemble):
    (hypotheses,) = ensemble.search(RaggedTokenIds.from_sequences([[3, 4]]), beam_size=50, nbest=50)
    assert len({entry.ids for entry in hypotheses}) == 50
    assert all(np.isfinite(entry.log_prob) for entry in hypotheses)
    assert not any({PAD, END} & set(entry.ids) for entry in hypotheses)


def test_ensemble_averages_probabilities_of_members_with_different_source_orders(ensemble):
    pairs = ParallelDataset(
        RaggedTokenIds.from_sequences([[3, 4, 4, 1]]), RaggedTokenIds.from_sequences([[4, 3]])
    )
    member_log_probs = [Ensemble([model]).score_tokens(pairs)[0] for model in ensemble.models]
    expected = np.log(np.mean(np.exp(member_log_probs), axis=0))
    assert ensemble.score_tokens(pairs)[0] == pytest.approx(expected, abs=1e-5)
