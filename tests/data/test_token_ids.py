import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from seqstudy.data.token_ids import END, PAD, RaggedTokenIds


@given(st.lists(st.lists(st.integers(3, 70_000), max_size=9), min_size=1))
def test_pad_batch_appends_end_token_and_padding(rows):
    matrix = RaggedTokenIds.from_sequences(rows).pad_batch(np.arange(len(rows))[::-1])
    width = max(map(len, rows)) + 1
    assert matrix.tolist() == [[*row, END] + [PAD] * (width - len(row) - 1) for row in rows[::-1]]
