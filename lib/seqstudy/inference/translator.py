"""Trained translation models applied to text."""

import itertools
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from seqstudy.backends import load_class
from seqstudy.config.schema import MAX_BEAM, MAX_LENGTH_PENALTY, TextSettings
from seqstudy.data.text_encoding import TextEncoder, get_tokenizers
from seqstudy.data.token_ids import END, ParallelDataset, RaggedTokenIds
from seqstudy.data.vocabulary import Vocabulary
from seqstudy.inference.beam_search import Beam, Hypothesis
from seqstudy.inference.canonical import search_canonical
from seqstudy.inference.ensemble import Ensemble
from seqstudy.utils.errors import StudyError
from seqstudy.utils.logging import logger

if TYPE_CHECKING:
    import pandas as pd

    from seqstudy.inference.tracing import StateTrace
    from seqstudy.models.seq2seq import Seq2Seq


class Translation(NamedTuple):
    """One entry of an n-best list."""

    text: str
    words: list[str]
    log_prob: float  # in nats, end token included
    score: float  # what it is ranked by: `log_prob`, unless there is a length penalty
    capped: bool  # whether the maximum length ended it, and not the model


class Translator:
    """A model or an ensemble, from `seqstudy.load`. `tokenized=True` means Moses-tokenised text.

    Args:
        models: The members of the ensemble.
        text: The settings that they were trained with.
        vocabularies: Their source and target vocabularies.
    """

    def __init__(
        self, models: Sequence["Seq2Seq"], text: TextSettings, vocabularies: Iterable[Vocabulary]
    ) -> None:
        self.ensemble = Ensemble(models)
        self.source, self.target = map(TextEncoder, get_tokenizers(text), vocabularies)

    def translate(
        self,
        sentences: Iterable[str],
        beam: int = 12,
        *,
        length_penalty: float = 0,
        tokenized: bool = False,
    ) -> list[str]:
        """Return the best translation of each sentence. A blank one stays blank.

        Args:
            sentences: The source sentences.
            beam: The beam size. 1 is greedy search.
            length_penalty: Rank by the log-probability divided by the length to this power.
            tokenized: Whether the input is tokenised already. The output then is too.
        """
        lists = self.nbest(sentences, 1, beam, length_penalty=length_penalty, tokenized=tokenized)
        return [best.text for (best,) in lists]

    def nbest(
        self,
        sentences: Iterable[str],
        n: int,
        beam: int = 12,
        *,
        length_penalty: float = 0,
        tokenized: bool = False,
    ) -> list[list[Translation]]:
        """Return up to `n` distinct translations of each sentence, best first. See `translate`."""
        sources = self.source.encode(sentences, tokenized)
        self._report_unknown_sources(sources)
        return self.search(sources, n, beam, length_penalty, tokenized)

    def score(
        self, sources: Iterable[str], targets: Iterable[str], *, tokenized: bool = False
    ) -> np.ndarray:
        """Return each target's log-probability given its source, in nats, end token included."""
        pairs = ParallelDataset(
            self.source.encode(sources, tokenized, "sources"),
            self.target.encode(targets, tokenized, "targets"),
        )
        if len(pairs.source) != len(pairs.target):
            raise StudyError(f"{len(pairs.source):,} sources but {len(pairs.target):,} targets.")
        return self.ensemble.score(pairs)

    def encode(self, sentences: Iterable[str], *, tokenized: bool = False) -> np.ndarray:
        """Return [sentences, size]: h and then c of each encoder layer, member after member."""
        return self.ensemble.embed(self.source.encode(sentences, tokenized))

    def score_tokens(self, source: str, target: str, alternatives: int = 3) -> "pd.DataFrame":
        """Return each `token` of `target` with its `log_prob` in nats, end token included.

        The column `alternatives` has that many of the most probable other tokens at each position,
        as a dictionary of their log-probabilities.
        """
        import pandas as pd  # on use, so that the translate command starts sooner

        pair = self._encode_pair(source, target)
        source_ids, target_ids = pair.pad_batch(np.array([0]))
        decode_step, rows = self.ensemble.create_decoder(source_ids), []
        lookup_tokens = self.target.vocabulary.lookup_tokens
        for previous_id, token_id in itertools.pairwise([END, *target_ids[0]]):
            best = decode_step(np.array([0]), np.array([previous_id]), alternatives + 1)
            order = np.argsort(-best.log_probs[0])
            order = order[best.token_ids[0, order] != token_id][:alternatives]
            log_probs = best.log_probs[0, order].astype(float).round(2).tolist()
            rows.append(dict(zip(lookup_tokens(best.token_ids[0, order]), log_probs)))
        columns = {"token": lookup_tokens(target_ids[0])}
        return pd.DataFrame(columns).assign(
            log_prob=self.ensemble.score_tokens(pair)[0], alternatives=rows
        )

    def trace_states(self, sentence: str, target: str | None = None) -> "StateTrace":
        """Return the gates and states on `sentence` and `target`, by default its translation."""
        if len(self.ensemble.models) > 1:
            raise StudyError("trace_states takes one model. Load the members one at a time.")
        target = self.translate([sentence])[0] if target is None else target
        ids = self._encode_pair(sentence, target).pad_batch(np.array([0]))
        trace_model = load_class("seqstudy.inference.tracing.trace_model")
        vocabularies = [self.source.vocabulary, self.target.vocabulary]
        return trace_model(self.ensemble.models[0], *ids, vocabularies)

    def trace_beam(self, sentence: str, beam: int = 3) -> "pd.DataFrame":
        """Return the hypotheses that each `step` of a search keeps: a `prefix` and a `token`."""
        import pandas as pd  # on use, so that the translate command starts sooner

        _check_search_arguments(1, beam, 0)
        beams: list[Beam] = []
        self.ensemble.search(self.source.encode([sentence]), beam, callback=beams.append)
        rows = [
            (step, " ".join(prefix), token, log_prob, ids[-1] == END)
            for step, kept in enumerate(beams, 1)
            for ids, log_prob in zip(kept.ids, kept.log_probs)
            for *prefix, token in [self.target.vocabulary.lookup_tokens(ids)]
        ]
        return pd.DataFrame(rows, columns=["step", "prefix", "token", "log_prob", "is_finished"])

    def search(
        self,
        sources: RaggedTokenIds,
        n: int,
        beam: int,
        length_penalty: float,
        tokenized: bool = False,
    ) -> list[list[Translation]]:
        """Compute `nbest` for sources that are token ids already."""
        _check_search_arguments(n, beam, length_penalty)
        rows = np.flatnonzero(sources.lengths)
        arguments = sources.take(rows), beam, n, length_penalty
        if (vocabulary := self.target.vocabulary).has_subwords:
            lists = search_canonical(self.ensemble, vocabulary, *arguments)
        else:
            lists = self.ensemble.search(*arguments)
        if capped_count := sum(best.capped for best, *_ in lists):
            logger.info(
                f"{capped_count:,} of {len(sources):,} translations were cut at the maximum length."
            )
        lists_by_row = dict(zip(rows.tolist(), lists))
        return [
            [self._decode(entry, tokenized) for entry in lists_by_row.get(row) or [self._blank]]
            for row in range(len(sources))
        ]

    def _encode_pair(self, source: str, target: str) -> ParallelDataset:
        return ParallelDataset(
            self.source.encode([source], parameter="source"),
            self.target.encode([target], parameter="target"),
        )

    def _report_unknown_sources(self, sources: RaggedTokenIds) -> None:
        is_unknown = np.isin(sources.ids, self.source.vocabulary.unknown_ids)
        if row_count := np.count_nonzero(2 * sources.sum_by_row(is_unknown) > sources.lengths):
            logger.info(
                f"{is_unknown.sum():,} of {len(sources.ids):,} source tokens are unknown to the "
                f"model, and most of those in {row_count:,} of {len(sources):,} sentences. "
                f"Its source language is {self.source.tokenizer.language}."
            )

    @cached_property
    def _blank(self) -> Hypothesis:
        log_prob = float(self.score([""], [""])[0])
        return Hypothesis((), log_prob, log_prob, capped=False)

    def _decode(self, hypothesis: Hypothesis, tokenized: bool) -> Translation:
        words = self.target.vocabulary.decode(hypothesis.ids)
        text = self.target.tokenizer.detokenize(words, tokenized)
        return Translation(text, words, *hypothesis[1:])


def _check_search_arguments(n: int, beam: int, length_penalty: float) -> None:
    if not 1 <= beam <= MAX_BEAM:
        raise StudyError(f"The beam must be from 1 to {MAX_BEAM:,}, not {beam}.")
    if not 1 <= n <= beam:
        raise StudyError(f"The n-best size must be from 1 to the beam size ({beam}), not {n}.")
    if not 0 <= length_penalty <= MAX_LENGTH_PENALTY:
        raise StudyError(
            f"The length penalty must be from 0 to {MAX_LENGTH_PENALTY}, not {length_penalty}."
        )
