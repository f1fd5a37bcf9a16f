"""An encoder-decoder with attention: the control for the fixed vector of Sutskever et al."""

from typing import Any, NamedTuple

import keras
from keras import ops

from seqstudy.data.token_ids import PAD
from seqstudy.models.layers import LayerState, Tensor, get_kernels
from seqstudy.models.placement import use_device
from seqstudy.models.seq2seq import Seq2Seq, count_tokens, reverse_prefixes, reverse_tokens

MASKED_SCORE = -1e9


class AttentionState(NamedTuple):
    """The decoder's state. A step passes on `memory` and `source_mask` unchanged."""

    layer_states: list[LayerState]
    memory: Tensor  # [sentences, source time, units], in the source's natural order
    source_mask: Tensor  # [sentences, source time]
    sentence_indices: Tensor  # [rows], the sentence that each row translates


@keras.saving.register_keras_serializable(package="seqstudy")
class AttentionSeq2Seq(Seq2Seq):
    """A bidirectional encoder, with the global attention of Luong, Pham and Manning (2015).

    Bahdanau, Cho and Bengio (2015) score the source with an additive network, from the decoder's
    previous state, and feed the context into the recurrence. Here the score is bilinear, the query
    is the top layer's current output, and the context reaches only the softmax. The recurrence
    therefore does not depend on attention, and cuDNN and the CPU kernels run whole sequences.

    The arguments are those of `Seq2Seq`. `units` must be even, since each direction has half of
    them. `reverse` only exchanges the two directions' roles, apart from the end token's position.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.backward_encoder = self.build_encoder("backward_encoder")
        with use_device(self.placement.layer_devices[-1]):
            self.attention_query = self._build_projection(self.units, "attention_query")
            self.attention_output = self._build_projection(2 * self.units, "attention_output")

    def encode(self, source: Tensor, training: bool = False) -> AttentionState:
        """Read `source` [batch, time] in both directions, and keep a memory of each token."""
        token_ids, mask = reverse_tokens(source) if self.reverse else source, source != PAD
        with use_device(self.placement.layer_devices[0]):
            embeddings = self.source_embedding(token_ids) * self.embedding_scale
        hidden_states, layer_states = embeddings, []
        for index in range(self.layer_count):
            with use_device(self.placement.get_layer_device(index, self.layer_count)):
                hidden_states = self.dropout(hidden_states, training=training)
                input_ids = None if index or (training and self.dropout.rate) else token_ids
                hidden_states, state = self._run_bidirectional(
                    index, hidden_states, mask, input_ids
                )
            layer_states.append(state)
        # The embeddings give the decoder a short path to each word. Padding was undefined.
        memory = hidden_states + ops.cast(embeddings, hidden_states.dtype)
        memory = ops.where(mask[..., None], memory, 0)
        if self.reverse:
            memory = reverse_prefixes(memory, count_tokens(mask) - 1)
        sentence_indices = ops.arange(ops.shape(source)[0], dtype="int32")
        return AttentionState(layer_states, memory, mask, sentence_indices)

    def decode(self, target: Tensor, state: AttentionState, training: bool = False) -> Tensor:
        hidden_states = self.run_decoder(target, state.layer_states, training)
        with use_device(self.placement.layer_devices[-1]):
            queries = self._compute_queries(hidden_states)
            context = compute_context(queries, state.memory, state.source_mask)
            return self.dropout(self._combine(hidden_states, context), training=training)

    def decode_step(
        self, token_ids: Tensor, state: AttentionState, parent_rows: Tensor
    ) -> tuple[Tensor, AttentionState]:
        hidden_states, layer_states = self.step_stack(token_ids, state.layer_states, parent_rows)
        indices = ops.take(state.sentence_indices, parent_rows, axis=0)
        queries, tables = self._compute_queries(hidden_states), [state.memory, state.source_mask]
        context = get_kernels().apply_by_group(compute_context, queries, indices, tables)
        state = state._replace(layer_states=layer_states, sentence_indices=indices)
        return self.compute_logits(self._combine(hidden_states, context)), state

    def compute_attention_weights(self, source: Tensor, target: Tensor) -> Tensor:
        """Return each target token's weights on the source, [batch, target time, source time]."""
        state = self.encode(source)
        queries = self._compute_queries(self.run_decoder(target, state.layer_states))
        return compute_weights(queries, state.memory, state.source_mask)

    def compute_sentence_vectors(self, source: Tensor) -> Tensor:
        """Return the decoder's initial state, without the memory: [batch, size]."""
        return ops.concatenate(keras.tree.flatten(self.encode(source).layer_states), axis=1)

    def build_encoder(self, name: str) -> list[keras.Layer]:
        """Return the layers of one direction. Each reads both directions' outputs."""
        return self.build_stack(name, self.units // 2)

    def _compute_queries(self, hidden_states: Tensor) -> Tensor:
        return self.attention_query(hidden_states) * self.units**-0.5

    def _combine(self, hidden_states: Tensor, context: Tensor) -> Tensor:
        """Return the inputs of the softmax, from the top layer's outputs and their context."""
        return ops.tanh(self.attention_output(ops.concatenate([hidden_states, context], axis=-1)))

    def _build_projection(self, input_size: int, name: str) -> keras.Layer:
        layer = keras.layers.Dense(self.units, use_bias=False, name=name, dtype=self.dtype_policy)
        layer.build((None, input_size))
        return layer

    def _run_bidirectional(
        self, index: int, inputs: Tensor, mask: Tensor, token_ids: Tensor | None
    ) -> tuple[Tensor, LayerState]:
        """Return the outputs and final states of encoder layer `index`, directions concatenated."""

        def run_rnn(layer: keras.Layer, inputs: Tensor, ids: Tensor | None) -> tuple:
            state = layer.get_initial_state(ops.shape(inputs)[0])
            return get_kernels().run_rnn(layer, inputs, state, mask, ids)

        def reverse(sequences: Tensor | None) -> Tensor | None:
            """Keep the padding on the right, as cuDNN requires."""
            return None if sequences is None else reverse_prefixes(sequences, count_tokens(mask))

        forward, forward_state = run_rnn(self.encoder[index], inputs, token_ids)
        backward, backward_state = run_rnn(
            self.backward_encoder[index], reverse(inputs), reverse(token_ids)
        )
        state = [ops.concatenate(parts, axis=1) for parts in zip(forward_state, backward_state)]
        return ops.concatenate([forward, reverse(backward)], axis=2), state


def compute_weights(queries: Tensor, memory: Tensor, mask: Tensor) -> Tensor:
    """Return the attention weights, [batch, time, source time].

    Args:
        queries: [batch, time, units].
        memory: [batch, source time, units].
        mask: [batch, source time], false at padding.
    """
    scores = ops.cast(ops.einsum("btu,bsu->bts", queries, memory), "float32")
    return ops.softmax(ops.where(mask[:, None], scores, MASKED_SCORE))


def compute_context(queries: Tensor, memory: Tensor, mask: Tensor) -> Tensor:
    """Return the mean of `memory` under `compute_weights`, [batch, time, units]."""
    return ops.matmul(ops.cast(compute_weights(queries, memory, mask), memory.dtype), memory)
