import numpy as np
import pytest
import tensorflow as tf

from seqstudy.backends.tensorflow.matmul import (
    ALIASING_WIDTHS,
    add_bias,
    matmul,
    matmul_padded,
    prepare_matmul,
)


@pytest.mark.parametrize("width", [7, *ALIASING_WIDTHS])
@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_every_matmul_variant_matches_numpy(dtype, width):
    rng = np.random.default_rng(width)
    shapes = [(5, 5), (5, width), width]
    left, right, bias = (rng.integers(-5, 6, shape).astype("float32") for shape in shapes)
    for actual, expected in [  # bfloat16 represents such small integers exactly
        (add_bias(matmul(left, right, dtype=dtype), bias), left @ right + bias),
        (matmul_padded(left, right, dtype=dtype), left @ right),
        (matmul_padded(left, right, True, dtype), left.T @ right),
        (prepare_matmul(right, dtype)(left), left @ right),
        (prepare_matmul(right.T, dtype, transpose=True)(left), left @ right),
    ]:
        assert actual.dtype == tf.float32
        np.testing.assert_array_equal(actual, expected)
