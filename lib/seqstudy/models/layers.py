"""Recurrent layers, and the replaceable kernels that run them.

Models call `get_kernels()`. That gives the stock Keras computation, unless a backend has selected
a faster one with the same results through `use_kernels`.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import keras
from keras import ops

Tensor = Any  # of whichever backend Keras runs on
LayerState = list[Tensor]  # h, and in an LSTM c, each [batch, units]

RNN_CLASSES = {"lstm": keras.layers.LSTM, "gru": keras.layers.GRU, "tanh": keras.layers.SimpleRNN}


def build_rnn_layer(cell: str, input_size: int, units: int, **options: Any) -> keras.Layer:
    """Return a built Keras layer of the type `cell`, which returns its outputs and final state."""
    # A recipe or a saved file sets every weight, so the default's slow QR would be wasted.
    layer = RNN_CLASSES[cell](
        units, return_sequences=True, return_state=True, recurrent_initializer="uniform", **options
    )
    layer.supports_masking = True  # Keras applies the mask either way, but warns without this
    layer.build((None, None, input_size))
    return layer


def is_matrix(weight: keras.Variable) -> bool:
    """Return whether weight decay applies to `weight`. A GRU's bias has two rows, but is exempt."""
    return len(weight.shape) > 1 and weight.name != "bias"


class Kernels:
    """The reference kernels: stock Keras layers, called within cuDNN's constraints."""

    def run_rnn(
        self,
        layer: keras.Layer,
        inputs: Tensor,
        state: LayerState,
        mask: Tensor,
        token_ids: Tensor | None = None,
    ) -> tuple[Tensor, LayerState]:
        """Run `layer` over a batch of sequences.

        Args:
            layer: From `build_rnn_layer`.
            inputs: Vectors [batch, time, size], or one-hot indices [batch, time] that count from
                1, where 0 is the zero vector.
            state: The initial state.
            mask: [batch, time], true at the tokens, which precede the padding.
            token_ids: [batch, time], if equal ids have equal `inputs`. A kernel may then project
                each distinct input once.

        Returns:
            The outputs [batch, time, units], which are undefined at padding, and the state after
            each row's last token.
        """
        if len(inputs.shape) == 2:
            inputs = ops.one_hot(inputs, layer.cell.kernel.shape[0] + 1)[..., 1:]
        # cuDNN refuses an empty row, so that row takes one step, which is discarded.
        has_tokens = mask[:, :1]
        nonempty_mask = ops.concatenate([ops.ones_like(has_tokens), mask[:, 1:]], axis=1)
        outputs, *final_state = layer(inputs, initial_state=state, mask=nonempty_mask)
        return outputs, [ops.where(has_tokens, new, old) for new, old in zip(final_state, state)]

    def step_rnn(
        self,
        layer: keras.Layer,
        inputs: Tensor,
        state: LayerState,
        parent_rows: Tensor,
        token_ids: Tensor | None = None,
    ) -> LayerState:
        """Advance the rows `parent_rows` [rows] of `state` by one step of `inputs` [rows, size].

        `token_ids` [rows] is as in `run_rnn`. The first part of the new state is the output.
        """
        return list(layer.cell(inputs, [ops.take(part, parent_rows, axis=0) for part in state])[1])

    def apply_by_group(
        self,
        function: Callable[..., Tensor],
        rows: Tensor,
        group_indices: Tensor,
        tables: Sequence[Tensor],
    ) -> Tensor:
        """Apply `function` to each row, together with its group's entry in each table.

        Args:
            function: From rows [batch, count, size] and the tables' entries [batch, ...] to
                results [batch, count, size]. Each result must depend on its own row only.
            rows: [rows, size].
            group_indices: [rows], indices into each of `tables`.
            tables: Tensors [groups, ...].
        """
        entries = [ops.take(table, group_indices, axis=0) for table in tables]
        return function(rows[:, None], *entries)[:, 0]

    def project(self, inputs: Tensor, matrix: Tensor, bias: Tensor) -> Tensor:
        """Return logits [..., classes] from `inputs` [..., units] and `matrix` [classes, units]."""
        return ops.matmul(inputs, ops.transpose(matrix)) + bias


_ACTIVE_KERNELS = ContextVar("kernels", default=Kernels())  # noqa: B039


def get_kernels() -> Kernels:
    """Return the kernels that the innermost `use_kernels` selected."""
    return _ACTIVE_KERNELS.get()


@contextmanager
def use_kernels(kernels: Kernels) -> Iterator[None]:
    """Make models use `kernels` within the block."""
    token = _ACTIVE_KERNELS.set(kernels)
    try:
        yield
    finally:
        _ACTIVE_KERNELS.reset(token)
