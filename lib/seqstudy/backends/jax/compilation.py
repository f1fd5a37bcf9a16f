"""Compiling functions of Keras models. JAX compiles once per shape, so inputs are padded."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import keras
import numpy as np

from seqstudy.backends.jax.kernels import ScanKernels
from seqstudy.models.layers import use_kernels


def compile_graph(
    function: Callable[..., Any], models: Sequence[keras.Model], *static_names: str
) -> Callable[..., Any]:
    """Compile `function`. Each call reads the current variables of `models`."""
    variables = [variable for model in models for variable in model.variables]

    def run(values: list, *arguments: Any, **options: Any) -> Any:
        with keras.StatelessScope(list(zip(variables, values))), use_kernels(ScanKernels()):
            return function(*arguments, **options)

    graph = jax.jit(run, static_argnames=static_names)
    return lambda *arguments, **options: graph([x.value for x in variables], *arguments, **options)


def round_up(size: int, is_coarse: bool = False) -> int:
    """Round up to 8, 16, 24, 32, 48, 64, 96 and so on, or if `is_coarse` to 32, 64, 128."""
    power = 2 ** (size - 1).bit_length()
    return max(32, power) if is_coarse else size + -size % max(8, power // 4)


def pad_array(array: np.ndarray, row_count: int, width: int = 0) -> np.ndarray:
    """Repeat the last row, since an empty one could give NaN, and pad to any `width` with zeros."""
    array = array[np.minimum(np.arange(row_count), len(array) - 1)]
    return np.pad(array, [(0, 0), (0, width - array.shape[1])]) if width else array
