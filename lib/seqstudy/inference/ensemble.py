"""One or more models applied to token ids: scoring, search and sentence vectors, in batches."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from seqstudy.backends import load_backend
from seqstudy.data.batching import make_inference_batches, map_batches, map_by_length, score_pairs
from seqstudy.data.token_ids import END, ParallelDataset, RaggedTokenIds
from seqstudy.inference.beam_search import (
    Beam,
    Decoder,
    Hypothesis,
    TopKCandidates,
    run_beam_search,
    run_bounded_search,
)
from seqstudy.inference.prefix_tree import iter_levels
from seqstudy.utils.logging import create_progress_bar

if TYPE_CHECKING:
    from seqstudy.models.seq2seq import Seq2Seq

MAX_LOGITS = 8_000_000  # a batch's logits stay small enough to reuse memory and cache
MIN_ROWS = 512
# With a narrower beam or a smaller batch, a greedy pass costs more than its bounds save.
MIN_BOUNDED_BEAM, MIN_BOUNDED_SENTENCES = 8, 16


class Ensemble:
    """Averages the probabilities of `models`, which share their vocabularies. There may be one."""

    def __init__(self, models: Sequence["Seq2Seq"]) -> None:
        self.models = list(models)
        self.vocabulary_size = self.models[0].target_embedding.input_dim
        self.graphs = load_backend().DecodingGraphs(self.models)

    def score_tokens(self, pairs: ParallelDataset) -> list[np.ndarray]:
        """Return, for each pair, the log-probability of each target token and the end token."""
        return score_pairs(self.graphs.score_targets, pairs)

    def score(self, pairs: ParallelDataset) -> np.ndarray:
        """Return the log-probability of each target, end token included: [pairs]."""
        return np.array([log_probs.sum() for log_probs in self.score_tokens(pairs)])

    def score_prefix_tree(
        self,
        sources: RaggedTokenIds,
        source_indices: np.ndarray,
        targets: RaggedTokenIds,
        min_scores: np.ndarray,
    ) -> np.ndarray:
        """Compute `score` for many targets of few sources, decoding a shared prefix once.

        Args:
            sources: The distinct sources.
            source_indices: [targets], the source of each.
            targets: Adjacent ones are scored together.
            min_scores: [targets]. A target is pruned once its prefix scores less than this.

        Returns:
            Log-probabilities [targets]. A pruned target has that of its prefix.
        """

        def score_batch(rows: np.ndarray) -> np.ndarray:
            distinct_sources, indices = np.unique(source_indices[rows], return_inverse=True)
            states = self.graphs.encode(sources.pad_batch(distinct_sources))
            totals, ids = np.zeros(len(rows)), targets.pad_batch(rows)
            for level in iter_levels(indices, ids, lambda: totals >= min_scores[rows]):
                states, log_probs = self.graphs.score_edges(
                    states, level.parent_rows, level.token_ids, level.edges
                )
                totals[level.target_rows] += np.asarray(log_probs)
            return totals

        batch_size = max(MIN_ROWS, 2 * MAX_LOGITS // self.vocabulary_size)
        batches = [
            rows[start : start + batch_size]
            for source_batch in make_inference_batches(sources.lengths)
            for rows in [np.flatnonzero(np.isin(source_indices, source_batch))]
            for start in range(0, len(rows), batch_size)
        ]
        return np.array(map_batches(score_batch, batches))

    def embed(self, sources: RaggedTokenIds) -> np.ndarray:
        """Return the members' sentence vectors, concatenated: [sentences, size]."""
        if not len(sources):
            return np.asarray(self.graphs.embed(np.array([[END]], np.int32)))[:0]

        def embed_batch(rows: np.ndarray) -> np.ndarray:
            return np.asarray(self.graphs.embed(sources.pad_batch(rows)))

        return np.array(map_by_length(embed_batch, sources.lengths), np.float32)

    def search(
        self,
        sources: RaggedTokenIds,
        beam_size: int,
        nbest: int = 1,
        length_penalty: float = 0,
        batch_size: int | None = None,
        callback: Callable[[Beam], None] | None = None,
        use_bounds: bool = True,
    ) -> list[list[Hypothesis]]:
        """Return each source's best hypotheses, of from one token to twice its tokens plus ten.

        `batch_size` counts sentences, and by default follows from the size of the vocabulary.
        `use_bounds` allows `run_bounded_search` where that is faster.
        `run_beam_search` documents the other arguments.
        """

        select_top_k = self.graphs.select_top_k  # traced here, and not by each thread

        def search_batch(rows: np.ndarray) -> list[list[Hypothesis]]:
            states = self.graphs.encode(sources.pad_batch(rows))
            max_lengths = 2 * sources.lengths[rows] + 10

            def search(size: int, min_scores: np.ndarray | float) -> list[list[Hypothesis]]:
                decoder = self._start_decoder(select_top_k, states)
                arguments = decoder, max_lengths, size, nbest, length_penalty, callback
                return run_beam_search(*arguments, min_length=1, min_scores=min_scores)

            if use_bounds and len(rows) >= MIN_BOUNDED_SENTENCES:
                return run_bounded_search(search, beam_size)
            return search(beam_size, -np.inf)

        use_bounds &= nbest == 1 and not length_penalty and not callback
        use_bounds &= beam_size >= MIN_BOUNDED_BEAM and self.graphs.is_compute_bound
        max_rows = max(MIN_ROWS, MAX_LOGITS // self.vocabulary_size // len(self.models))
        batch_size = batch_size or max(max_rows // beam_size, 1)
        with create_progress_bar("Translating", len(sources), "sentence") as progress:
            return map_by_length(search_batch, sources.lengths, batch_size, progress)

    def create_decoder(self, source: np.ndarray) -> Decoder:
        """Encode `source` [batch, time], and return the function that beam search calls."""
        return self._start_decoder(self.graphs.select_top_k, self.graphs.encode(source))

    def _start_decoder(self, select_top_k: Callable[..., Any], states: Any) -> Decoder:
        def decode_step(parent_rows: np.ndarray, token_ids: np.ndarray, k: int) -> TopKCandidates:
            nonlocal states
            indices = parent_rows.astype(np.int32), token_ids.astype(np.int32)
            states, candidates = select_top_k(states, *indices, min(k, self.vocabulary_size - 1))
            return TopKCandidates(*map(np.asarray, candidates))

        return decode_step
