import keras
import numpy as np
import scipy.special
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from seqstudy.backends.decoding import StepLogits, select_top_columns


@given(st.integers(0, 99), st.sampled_from([1, 31, 32, 33, 700]), st.integers(1, 40))
def test_select_top_columns_matches_full_sort(seed, column_count, k):
    scores = np.random.default_rng(seed).normal(size=(3, column_count)).astype(np.float32)
    k = min(k, column_count)
    indices = select_top_columns(tf.constant(scores), k)
    assert np.array_equal(indices, np.argsort(-scores, axis=1, kind="stable")[:, :k])


def test_log_probs_are_exact_where_probabilities_underflow():
    logits = np.array([[500, 0, 499], [-900, -1000, -700]], "float32")
    step, rows = StepLogits(logits, keras.ops.softmax(logits)), np.arange(2, dtype="int32")[:, None]
    for best_ids in (None, np.array([[0], [2]], "int32")):
        log_probs = step.gather_log_probs(rows, np.arange(3, dtype="int32"), best_ids)
        np.testing.assert_allclose(log_probs, scipy.special.log_softmax(logits, 1), atol=1e-4)
