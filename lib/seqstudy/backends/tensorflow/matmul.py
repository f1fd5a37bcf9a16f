"""Matrix products that avoid the slow paths of oneDNN, which computes them on CPUs.

Each returns float32. `dtype` is the precision in which it is computed.
"""

from collections.abc import Callable

import tensorflow as tf

# Rows of these widths map to the same few cache sets, which halves the speed of small products.
ALIASING_WIDTHS = 512, 1024
CACHE_LINE_FLOATS = 16


def is_gpu_visible() -> bool:
    """Return whether TensorFlow computes on a GPU, where the CPU's fast paths do not apply."""
    return bool(tf.config.get_visible_devices("GPU"))


def matmul(
    left: tf.Tensor, right: tf.Tensor, transpose_left: bool = False, dtype: str = "float32"
) -> tf.Tensor:
    """Return `left @ right`, or `left.T @ right`."""
    left, right = tf.cast(left, dtype), tf.cast(right, dtype)
    if dtype == "bfloat16" and transpose_left and left.shape[1] <= right.shape[1]:
        # An explicit transpose is faster. The shape check prevents its fusion into the product.
        left, transpose_left = tf.ensure_shape(tf.transpose(left), (None, None)), False
    return tf.cast(tf.matmul(left, right, transpose_left), tf.float32)


def matmul_padded(
    left: tf.Tensor, right: tf.Tensor, transpose_left: bool = False, dtype: str = "float32"
) -> tf.Tensor:
    """`matmul` for a result with few rows, which pads `right` if its width aliases in the cache."""
    if dtype != "float32" or (width := right.shape[1]) not in ALIASING_WIDTHS:
        return matmul(left, right, transpose_left, dtype)
    return matmul(left, tf.pad(right, [[0, 0], [0, CACHE_LINE_FLOATS]]), transpose_left)[:, :width]


def prepare_matmul(
    matrix: tf.Tensor, dtype: str = "float32", transpose: bool = False
) -> Callable[[tf.Tensor], tf.Tensor]:
    """Lay out `matrix` once, and return a function that multiplies rows by it or its transpose.

    A product is up to twice as fast against a transposed matrix in float32, and against an
    untransposed one in bfloat16.
    """
    is_transposed, matrix = dtype != "bfloat16", tf.cast(matrix, dtype)
    operand = matrix if is_transposed == transpose else tf.transpose(matrix)
    return lambda rows: tf.cast(
        tf.matmul(tf.cast(rows, dtype), operand, transpose_b=is_transposed), tf.float32
    )


def add_bias(rows: tf.Tensor, bias: tf.Tensor) -> tf.Tensor:
    """Return `rows + bias`. The shape check prevents fusion into a product, which costs 25%."""
    return tf.nn.bias_add(tf.ensure_shape(rows, (None, bias.shape[0])), bias)
