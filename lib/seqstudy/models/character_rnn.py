"""The character RNN of Perelló Nieto et al. (Equations 3 and 4), as an ordinary Keras model."""

from typing import Any

import keras
from keras import ops

from seqstudy.models.layers import Tensor, build_rnn_layer, get_kernels
from seqstudy.models.placement import SoftmaxShard


@keras.saving.register_keras_serializable(package="seqstudy", name="CharacterNetwork")
class CharacterRNN(keras.Model):
    """Recurrent layers between one-hot characters and a softmax.

    Ids count from 1. The input before a line's first character is 0, which is the zero vector.

    Args:
        symbols: The size of the alphabet.
        units: The width of each recurrent layer.
        cell: "tanh" or "lstm".
        layers: The number of recurrent layers. The paper has one.
    """

    def __init__(
        self, symbols: int, units: int, cell: str = "tanh", layers: int = 1, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.cell = cell
        # Attribute names are paths in a saved file, so the first layer keeps one of its own.
        self.hidden = build_rnn_layer(cell, symbols, units, name="hidden", dtype=self.dtype_policy)
        self.upper_layers = [
            build_rnn_layer(cell, units, units, name=f"hidden_{number}", dtype=self.dtype_policy)
            for number in range(2, layers + 1)
        ]
        self.output_matrix = self.add_weight((symbols, units), name="output_matrix")
        self.output_bias = self.add_weight((symbols,), "zeros", name="output_bias")
        self.built = True

    @property
    def layer_count(self) -> int:
        """The number of recurrent layers."""
        return 1 + len(self.upper_layers)

    @property
    def state_size(self) -> int:
        """The total width of each layer's h, and in an LSTM c."""
        return self.layer_count * sum(self.hidden.state_size)

    def call(self, previous_ids: Tensor) -> Tensor:
        """Return the logits [batch, time, symbols] after each of `previous_ids` [batch, time]."""
        state = ops.zeros((ops.shape(previous_ids)[0], self.state_size))
        outputs, _ = self.decode(previous_ids, ops.ones_like(previous_ids, "bool"), state)
        return self.compute_logits(outputs)

    def decode(self, previous_ids: Tensor, mask: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """Read a window of characters.

        Args:
            previous_ids: [batch, time], the character before each position.
            mask: [batch, time], false at padding.
            state: [batch, state_size], zeros at the start of a line.

        Returns:
            The top layer's outputs [batch, time, units], and the state after the window.
        """
        layer_states = ops.split(ops.cast(state, self.compute_dtype), self.layer_count, axis=1)
        outputs, final_parts = previous_ids, []
        for layer, layer_state in zip([self.hidden, *self.upper_layers], layer_states):
            parts = ops.split(layer_state, len(layer.state_size), axis=1)
            outputs, parts = get_kernels().run_rnn(layer, outputs, parts, mask)
            final_parts += parts
        return outputs, ops.cast(ops.concatenate(final_parts, axis=1), "float32")

    def compute_logits(self, outputs: Tensor) -> Tensor:
        """Project `outputs` [..., units] onto the alphabet. Column `n` is that of id `n + 1`."""
        return get_kernels().project(outputs, self.output_matrix, self.output_bias)

    def get_softmax_shards(self) -> list[SoftmaxShard]:
        """Return the output projection, so that a backend can fuse it with the loss."""
        return [SoftmaxShard(None, self.output_matrix, self.output_bias)]

    def get_config(self) -> dict[str, Any]:
        return {
            "symbols": self.output_bias.shape[0],
            "units": self.hidden.units,
            "cell": self.cell,
            "layers": self.layer_count,
        }
