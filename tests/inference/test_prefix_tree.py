import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from seqstudy.data.token_ids import ParallelDataset, RaggedTokenIds
from seqstudy.inference import ensemble as ensemble_module
from seqstudy.inference.ensemble import Ensemble
from seqstudy.inference.prefix_tree import iter_levels
from seqstudy.models.attention import AttentionSeq2Seq
from support import build_random_model

SENTENCE = st.lists(st.sampled_from([1, 3, 4]), max_size=5)
INDEXED_TARGETS = st.lists(st.tuples(st.integers(0, 2), SENTENCE), min_size=1, max_size=30)


@pytest.fixture(scope="module")
def ensemble():
    return Ensemble(
        [
            build_random_model(seed=1),
            build_random_model(seed=2, reverse=False, cell="tanh"),
            build_random_model(seed=3, layers=1, model_class=AttentionSeq2Seq),
        ]
    )


def assert_matches_teacher_forcing(ensemble, sources, source_indices, targets):
    sources, targets = map(RaggedTokenIds.from_sequences, (sources, targets))
    source_indices, min_scores = np.array(source_indices), np.full(len(targets), -np.inf)
    expected = ensemble.score(ParallelDataset(sources.take(source_indices), targets))
    scores = ensemble.score_prefix_tree(sources, source_indices, targets, min_scores)
    assert scores == pytest.approx(expected, abs=1e-4)


@given(st.tuples(SENTENCE, SENTENCE, SENTENCE), INDEXED_TARGETS)
def test_prefix_tree_scores_match_teacher_forcing(ensemble, sources, indexed_targets):
    assert_matches_teacher_forcing(ensemble, sources, *zip(*indexed_targets))
    assert isinstance(ensemble.graphs.score_edges, tf.types.experimental.ConcreteFunction)


def test_prefix_tree_scores_match_teacher_forcing_across_batches(ensemble, monkeypatch):
    monkeypatch.setattr(ensemble_module, "MAX_LOGITS", 1)
    rng = np.random.default_rng(0)
    sources, targets = (
        [rng.integers(3, 9, rng.integers(6)) for _ in range(count)] for count in (300, 2000)
    )
    source_indices = np.sort(rng.integers(300, size=2000))
    assert_matches_teacher_forcing(ensemble, sources, source_indices, targets)


@given(INDEXED_TARGETS)
def test_prefix_tree_has_one_node_per_distinct_prefix(indexed_targets):
    source_indices, targets = zip(*indexed_targets)
    padded_targets = RaggedTokenIds.from_sequences(targets).pad_batch(np.arange(len(targets)))
    levels = iter_levels(np.array(source_indices), padded_targets, lambda: True)
    prefixes = {(index, *ids[:n]) for index, ids in indexed_targets for n in range(len(ids) + 1)}
    assert sum(len(level.token_ids) for level in levels) == len(prefixes)
