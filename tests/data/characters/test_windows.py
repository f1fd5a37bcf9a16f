import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from seqstudy.data.characters import windows
from seqstudy.data.token_ids import RaggedTokenIds


@given(st.lists(st.integers(1, 170), min_size=1, max_size=9), st.integers(1, 5))
def test_training_windows_cover_each_character_once_and_are_contiguous(lengths, batch_size):
    text = RaggedTokenIds(np.arange(1, sum(lengths) + 1), np.array(lengths))
    batches = list(windows.iter_training_windows(text, batch_size, seed=1, epoch=0))
    targets = np.concatenate([targets[targets > 0] for _, targets in batches])
    assert sorted(targets) == text.ids.tolist()
    for step, (inputs, targets) in enumerate(batches):
        starts_an_item = np.isin(targets, text.starts + 1)
        assert np.array_equal(inputs[targets > 0], ((targets - 1) * ~starts_an_item)[targets > 0])
        is_continuation = inputs[:, 0] > 0
        if step:
            assert np.array_equal(
                inputs[is_continuation, 0],
                batches[step - 1][1][: len(is_continuation)][is_continuation, -1],
            )
    resumed = list(windows.iter_training_windows(text, batch_size, seed=1, epoch=0, first_step=1))
    assert all(map(np.array_equal, resumed, batches[1:]))
