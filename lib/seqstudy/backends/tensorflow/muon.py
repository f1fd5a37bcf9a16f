"""Keras's Muon optimizer, with the same update for half the arithmetic."""

from typing import Any

import keras
import tensorflow as tf

from seqstudy.backends.tensorflow.matmul import is_gpu_visible, matmul_padded

# Rounding to bfloat16, or to a GPU's default TensorFloat-32, gives a Gram matrix negative
# eigenvalues, which every step magnifies. It is therefore recomputed after this many steps.
REDUCED_PRECISION_STEPS = 2


class Muon(keras.optimizers.Muon):
    """Muon that iterates on the Gram matrix of a wide gradient.

    Args:
        matmul_dtype: The precision of training's matrix products.
        **options: As for `keras.optimizers.Muon`.
    """

    def __init__(self, matmul_dtype: str = "float32", **options: Any) -> None:
        super().__init__(weight_decay=None, **options)  # `TrainStep` applies the decay
        self.matmul_dtype = matmul_dtype

    def zeropower_via_newtonschulz5(self, x: tf.Tensor, steps: int) -> tf.Tensor:
        if x.shape[1] < 2 * x.shape[0]:
            return super().zeropower_via_newtonschulz5(x, steps)
        x = x / (tf.norm(x) + 1e-7)
        if self.matmul_dtype == "float32" and not is_gpu_visible():
            return matmul_padded(self._compute_factor(x, steps), x, transpose_left=True)
        x = tf.cast(x, tf.bfloat16) if self.matmul_dtype == "bfloat16" else x
        for step in range(0, steps, REDUCED_PRECISION_STEPS):
            x = tf.matmul(self._compute_factor(x, min(REDUCED_PRECISION_STEPS, steps - step)), x)
        return tf.cast(x, tf.float32)

    def _compute_factor(self, x: tf.Tensor, steps: int) -> tf.Tensor:
        """Return the matrix that `steps` Newton-Schulz steps multiply `x` by.

        Each step multiplies by a polynomial in the Gram matrix. An LSTM's matrices are four times
        as wide as tall, so updating the square Gram matrix is cheaper than updating `x`.
        """
        gram, identity = _matmul_transposed(x, x), tf.eye(x.shape[0], dtype=x.dtype)
        product = None
        for _ in range(steps):
            squared = _matmul_transposed(gram, gram)
            factor = self.muon_a * identity + self.muon_b * gram + self.muon_c * squared
            product = factor if product is None else _matmul_transposed(product, factor)
            gram = _matmul_transposed(_matmul_transposed(factor, gram), factor)
        return product


def _matmul_transposed(left: tf.Tensor, right: tf.Tensor) -> tf.Tensor:
    """The faster form for small matrices. It equals `left @ right` where `right` is symmetric."""
    return tf.matmul(left, right, transpose_b=True)
