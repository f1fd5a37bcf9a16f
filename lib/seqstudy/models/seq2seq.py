"""The deep encoder-decoder of Sutskever, Vinyals and Le (2014), as an ordinary Keras model.

Sentences are id matrices [batch, time] in natural order: tokens, the end token, then padding.
"""

import itertools
from typing import Any

import keras
import numpy as np
from keras import ops

from seqstudy.data.token_ids import END, PAD
from seqstudy.models.layers import LayerState, Tensor, build_rnn_layer, get_kernels
from seqstudy.models.placement import Placement, SoftmaxShard, use_device
from seqstudy.models.sharding import group_shards

# Nested lists of tensors. Only the model looks inside: search selects rows by `parent_rows`.
DecoderState = Any


@keras.saving.register_keras_serializable(package="seqstudy")
class Seq2Seq(keras.Model):
    """One recurrent stack reads the source, and its final state initialises another.

    Another architecture is a subclass that overrides `encode`, `decode` and `decode_step`:

    - `decode_step` returns a state with the structure, dtypes and static shapes of `encode`'s.
    - Training fuses the softmax with the loss, so it calls `decode` and `get_softmax_shards`,
      not `call` or `compute_logits`.
    - If the state holds more than the layers' vectors, override `compute_sentence_vectors`.
    - `get_config` returns any new constructor argument, as a number, a boolean or a string.

    Args:
        source_vocabulary: The number of source ids.
        target_vocabulary: The number of target ids.
        layers: The depth of the encoder, and of the decoder.
        units: The width of each layer and embedding.
        cell: "lstm", "gru" or "tanh".
        reverse: Whether the encoder reads the source tokens in reverse order.
        tied: Whether the softmax uses the target embedding as its matrix.
        embedding_scale: The factor on both embeddings.
        dropout: The rate on the input of each layer and of the softmax.
        seed: The seed of the dropout masks.
        placement: The devices of the weights. Like the precision, it is not saved.
    """

    def __init__(
        self,
        source_vocabulary: int,
        target_vocabulary: int,
        layers: int,
        units: int,
        cell: str = "lstm",
        reverse: bool = True,
        tied: bool = False,
        embedding_scale: float = 1.0,
        dropout: float = 0.0,
        seed: int = 0,
        placement: Placement = Placement(),  # noqa: B008
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.cell, self.reverse, self.embedding_scale = cell, reverse, embedding_scale
        self.units, self.layer_count, self.placement = units, layers, placement
        # Attribute names are paths in a saved file, and their order is that of a checkpoint.
        with use_device(placement.get_layer_device(0, layers)):
            self.source_embedding = _build_embedding(source_vocabulary, units, "source_embedding")
            self.target_embedding = _build_embedding(target_vocabulary, units, "target_embedding")
            # Between layers only: dropout inside the recurrence would rule out cuDNN.
            self.dropout = keras.layers.Dropout(dropout, seed=seed, dtype=self.dtype_policy)
        self.encoder = self.build_encoder("encoder")
        self.decoder = self.build_stack("decoder", units)
        self.output_matrices, self.output_biases = [], []
        shards = np.array_split(np.arange(target_vocabulary), len(placement.softmax_devices))
        for device, size in zip(placement.softmax_devices, filter(None, map(len, shards))):
            with use_device(device):
                if not tied:
                    matrix = self.add_weight((size, units), name="output_matrix")
                    self.output_matrices.append(matrix)
                self.output_biases.append(self.add_weight((size,), "zeros", name="output_bias"))
        self.built = True

    def call(self, inputs: tuple[Tensor, Tensor], training: bool = False) -> Tensor:
        """Return each target token's logits [batch, time, vocabulary], from (source, target)."""
        source, target = inputs
        return self.compute_logits(self.decode(target, self.encode(source, training), training))

    def encode(self, source: Tensor, training: bool = False) -> DecoderState:
        """Read `source` [batch, time], and return the state of each layer after the end token."""
        token_ids = reverse_tokens(source) if self.reverse else source
        state = [layer.get_initial_state(ops.shape(source)[0]) for layer in self.encoder]
        stack = self.source_embedding, self.encoder
        return self.run_stack(*stack, token_ids, source != PAD, state, training)[1]

    def decode(self, target: Tensor, state: DecoderState, training: bool = False) -> Tensor:
        """Decode all steps at once, with teacher forcing.

        Args:
            target: [batch, time]. Each step is given the token before its own.
            state: From `encode`.
            training: Whether to apply dropout.

        Returns:
            The inputs of the softmax, [batch, time, units].
        """
        return self.dropout(self.run_decoder(target, state, training), training=training)

    def decode_step(
        self, token_ids: Tensor, state: DecoderState, parent_rows: Tensor
    ) -> tuple[Tensor, DecoderState]:
        """Decode one step, for search and rescoring.

        Args:
            token_ids: [rows], the last token of each hypothesis. At first it is the end token.
            state: From `encode` or the previous step.
            parent_rows: [rows], the row of `state` that each hypothesis continues.

        Returns:
            The logits of the next token, [rows, vocabulary], and the state of each new row.
        """
        outputs, state = self.step_stack(token_ids, state, parent_rows)
        return self.compute_logits(outputs), state

    def compute_logits(self, outputs: Tensor) -> Tensor:
        """Project `outputs` [..., units] onto the target vocabulary."""
        project = get_kernels().project
        logits = [project(outputs, matrix, bias) for _, matrix, bias in self.get_softmax_shards()]
        return ops.concatenate(logits, axis=-1) if len(logits) > 1 else logits[0]

    def compute_sentence_vectors(self, source: Tensor) -> Tensor:
        """Return h, and in an LSTM c, of each encoder layer, concatenated: [batch, size]."""
        return ops.concatenate(keras.tree.flatten(self.encode(source)), axis=1)

    def get_softmax_shards(self) -> list[SoftmaxShard]:
        """Return the output projection, so that a backend can fuse it with the loss."""
        matrices = self.output_matrices or [self.target_embedding.embeddings]
        return list(map(SoftmaxShard, self.placement.softmax_devices, matrices, self.output_biases))

    def build_encoder(self, name: str) -> list[keras.Layer]:
        """Return the encoder's recurrent layers."""
        return self.build_stack(name, self.units)

    def build_stack(self, name: str, output_size: int) -> list[keras.Layer]:
        """Return the recurrent layers `<name>_1` and so on, each on its device."""
        stack = []
        for index in range(self.layer_count):
            with use_device(self.placement.get_layer_device(index, self.layer_count)):
                options = {"name": f"{name}_{index + 1}", "dtype": self.dtype_policy}
                stack.append(build_rnn_layer(self.cell, self.units, output_size, **options))
        return stack

    def run_decoder(
        self, target: Tensor, state: list[LayerState], training: bool = False
    ) -> Tensor:
        """Return the decoder's top outputs [batch, time, units], with teacher forcing."""
        previous_ids = ops.concatenate([ops.full_like(target[:, :1], END), target[:, :-1]], axis=1)
        stack = self.target_embedding, self.decoder
        return self.run_stack(*stack, previous_ids, target != PAD, state, training)[0]

    def run_stack(
        self,
        embedding: keras.Layer,
        stack: list[keras.Layer],
        token_ids: Tensor,
        mask: Tensor,
        state: list[LayerState],
        training: bool,
    ) -> tuple[Tensor, list[LayerState]]:
        """Return the top outputs [batch, time, units] and the final state of `stack`."""
        state, outputs = list(state), []
        for chunk_ids, chunk_mask in _split_time(token_ids, mask, self.placement.chunk_count):
            with use_device(self.placement.get_layer_device(0, len(stack))):
                hidden_states = embedding(chunk_ids) * self.embedding_scale
            for index, layer in enumerate(stack):
                with use_device(self.placement.get_layer_device(index, len(stack))):
                    hidden_states = self.dropout(hidden_states, training=training)
                    input_ids = None if index or (training and self.dropout.rate) else chunk_ids
                    hidden_states, state[index] = get_kernels().run_rnn(
                        layer, hidden_states, state[index], chunk_mask, input_ids
                    )
            outputs.append(hidden_states)
        if len(outputs) > 1:
            hidden_states = ops.concatenate(outputs, axis=1)[:, : ops.shape(token_ids)[1]]
        return hidden_states, state

    def step_stack(
        self, token_ids: Tensor, state: list[LayerState], parent_rows: Tensor
    ) -> tuple[Tensor, list[LayerState]]:
        """Return the top outputs [rows, units] and the state of the decoder after one step."""
        state, hidden_states = list(state), self.target_embedding(token_ids) * self.embedding_scale
        for index, layer in enumerate(self.decoder):
            state[index] = get_kernels().step_rnn(
                layer, hidden_states, state[index], parent_rows, None if index else token_ids
            )
            hidden_states = state[index][0]
        return hidden_states, state

    def save_own_variables(self, store: Any) -> None:
        """Save the softmax unsharded, so that the file loads on any devices."""
        for index, weight in enumerate(group_shards([*self.output_matrices, *self.output_biases])):
            store[str(index)] = weight.to_numpy()

    def get_config(self) -> dict[str, Any]:
        """Return the constructor's arguments, whose names are part of the saved format."""
        return {
            "source_vocabulary": self.source_embedding.input_dim,
            "target_vocabulary": self.target_embedding.input_dim,
            "layers": self.layer_count,
            "units": self.units,
            "cell": self.cell,
            "reverse": self.reverse,
            "tied": not self.output_matrices,
            "embedding_scale": self.embedding_scale,
            "dropout": self.dropout.rate,
            "seed": self.dropout.seed,
        }


def reverse_tokens(token_ids: Tensor) -> Tensor:
    """Reverse each row of `token_ids` [batch, time]. The end token and padding do not move."""
    return reverse_prefixes(token_ids, count_tokens(token_ids != PAD) - 1)


def reverse_prefixes(sequences: Tensor, lengths: Tensor) -> Tensor:
    """Reverse the first `lengths` [batch, 1] steps of `sequences` [batch, time, ...]."""
    row_count, step_count = ops.shape(sequences)[:2]
    positions = ops.arange(step_count, dtype="int32")[None]
    indices = ops.where(positions < lengths, lengths - 1 - positions, positions)
    row_starts = ops.arange(row_count, dtype="int32")[:, None] * step_count
    # `take_along_axis` would copy one number at a time, and this copies whole vectors.
    steps = ops.reshape(sequences, (-1, *sequences.shape[2:]))
    return ops.take(steps, row_starts + indices, axis=0)


def count_tokens(mask: Tensor) -> Tensor:
    """Return the length of each row of `mask` [batch, time], as [batch, 1]."""
    return ops.sum(ops.cast(mask, "int32"), axis=1, keepdims=True)


def _build_embedding(vocabulary_size: int, units: int, name: str) -> keras.Layer:
    layer = keras.layers.Embedding(vocabulary_size, units, name=name)
    layer.build()
    return layer


def _split_time(token_ids: Tensor, mask: Tensor, count: int) -> list[tuple[Tensor, Tensor]]:
    """Split along time into `count` chunks. A short batch is padded, so that none is empty."""
    if count == 1:
        return [(token_ids, mask)]
    width = ops.maximum(ops.shape(token_ids)[1], count)
    token_ids, mask = (ops.pad(tensor, [[0, 0], [0, count]]) for tensor in (token_ids, mask))
    bounds = itertools.pairwise(width * index // count for index in range(count + 1))
    return [(token_ids[:, start:end], mask[:, start:end]) for start, end in bounds]
