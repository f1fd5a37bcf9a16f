"""The references of a held-out split, and every score against them."""

import functools

import numpy as np
import pandas as pd
from sacrebleu.metrics import CHRF

from seqstudy.data.corpus import HeldOutText
from seqstudy.data.lossless import LosslessTokenizer
from seqstudy.data.text_encoding import Tokenizer
from seqstudy.evaluation import metrics
from seqstudy.evaluation.bleu import compute_bleu_statistics
from seqstudy.evaluation.metrics import TokenizedText


class References:
    """Scores translations, given as the words of `tokenizer`, against one or more references.

    Tokenised BLEU compares Moses tokens as they are. Under the lossless tokenizer, it compares
    the tokens of sacreBLEU's tokenizer for the language. Both sides are normalised alike.
    """

    def __init__(self, text: HeldOutText, tokenizer: Tokenizer) -> None:
        self.tokenizer, self.language = tokenizer, tokenizer.language
        self.lines = [text.references, *text.extra_references]
        self._words = [text.reference_words, *text.extra_reference_words]

    def score_sentences(
        self, hypotheses: TokenizedText, lines: list[str] | None = None
    ) -> pd.DataFrame:
        """Return each sentence's statistics for BLEU, sacreBLEU and chrF, with the signatures.

        The last two score `lines`, by default the detokenised `hypotheses`.
        """
        lines = lines or list(map(self.tokenizer.detokenize, hypotheses))
        statistics = [
            metrics.compute_token_statistics(self._to_bleu_tokens(hypotheses), self._tokens),
            metrics.compute_statistics(metrics.build_bleu(self.language), lines, self.lines),
            metrics.compute_statistics(CHRF(), lines, self.lines),
        ]
        columns = metrics.BLEU_COLUMNS + metrics.SACREBLEU_COLUMNS + metrics.CHRF_COLUMNS
        signatures = metrics.get_signatures(self.language, len(self.lines))
        return pd.DataFrame(np.hstack(statistics), columns=columns).assign(**signatures)

    def compute_statistics(self, index: int, hypotheses: TokenizedText) -> np.ndarray:
        """Return `compute_bleu_statistics` of several hypotheses of sentence `index`."""
        references = [tokens[index] for tokens in self._tokens]
        return compute_bleu_statistics(self._to_bleu_tokens(hypotheses), *references)

    def compute_sentence_chrf(self, hypotheses: TokenizedText) -> np.ndarray:
        """Return the chrF of each translation, [sentences]."""
        return metrics.compute_chrf(self.score_sentences(hypotheses)[metrics.CHRF_COLUMNS].values)

    @functools.cached_property
    def _tokens(self) -> list[TokenizedText]:
        return list(map(self._to_bleu_tokens, self._words))

    def _to_bleu_tokens(self, sentences: TokenizedText) -> TokenizedText:
        if not isinstance(self.tokenizer, LosslessTokenizer):
            return sentences
        tokenize = metrics.build_bleu(self.language).tokenizer
        return [tokenize(self.tokenizer.detokenize(words)).split() for words in sentences]
