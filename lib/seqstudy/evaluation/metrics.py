"""The sufficient statistics of BLEU and chrF for each sentence, from sacreBLEU.

Each of `references` is one complete reference translation, with an entry for every hypothesis.
"""

import functools
from collections.abc import Sequence

import numpy as np
from sacrebleu.metrics import BLEU, CHRF
from sacrebleu.metrics.base import Metric

from seqstudy.utils.errors import StudyError, check_strings

TokenizedText = Sequence[Sequence[str]]

# Scripts without spaces between words, for which sacreBLEU has no tokenizer of its own installed.
CHARACTER_LANGUAGES = {"bo", "dz", "ja", "km", "lo", "my", "th", "wuu", "yue"}

TOKENIZED_BLEU = BLEU(tokenize="none", smooth_method="none", force=True)

# The columns of a record that hold each metric's statistics, in sacreBLEU's order.
BLEU_COLUMNS = ["output_length", "reference_length"]
BLEU_COLUMNS += [f"{name}_{order}" for name in ("matches", "ngrams") for order in range(1, 5)]
SACREBLEU_COLUMNS = [f"sacrebleu_{name}" for name in BLEU_COLUMNS]
CHRF_COLUMNS = [
    f"chrf_{name}_{order}" for order in range(1, 7) for name in ("output", "reference", "matches")
]


@functools.cache
def build_bleu(language: str, reference_count: int = 1) -> BLEU:
    """Return sacreBLEU's BLEU for `language`. Japanese and Korean use MeCab if it is installed."""
    references = [[""]] * reference_count  # which the signature counts
    if language in ("ja", "ko", "zh"):
        try:
            return BLEU(trg_lang=language, references=references)
        except RuntimeError:
            pass
    return BLEU(
        tokenize="char" if language in CHARACTER_LANGUAGES else "13a", references=references
    )


def compute_sacrebleu(statistics: np.ndarray) -> np.ndarray:
    """Return sacreBLEU's BLEU from sums of `SACREBLEU_COLUMNS`, [..., 10]."""
    return _compute_scores(BLEU(), statistics)


def compute_chrf(statistics: np.ndarray) -> np.ndarray:
    """Return chrF from sums of `CHRF_COLUMNS`, [..., 18]."""
    return _compute_scores(CHRF(), statistics)


def get_signatures(language: str = "en", reference_count: int = 1) -> dict[str, str]:
    """Return sacreBLEU's signatures of `compute_sacrebleu` and `compute_chrf`, by column name."""
    metrics = {
        "sacrebleu": build_bleu(language, reference_count),
        "chrf": CHRF(references=[[""]] * reference_count),
    }
    return {f"{name}_signature": str(metric.get_signature()) for name, metric in metrics.items()}


def compute_token_statistics(
    hypotheses: TokenizedText, references: Sequence[TokenizedText]
) -> np.ndarray:
    """Return the sufficient statistics of tokenised BLEU, [sentences, 10]."""
    reference_lines = [_join_tokens(text, "references") for text in references]
    lines = _join_tokens(hypotheses, "hypotheses")
    return compute_statistics(TOKENIZED_BLEU, lines, reference_lines)


def _join_tokens(sentences: TokenizedText, parameter: str) -> list[str]:
    for index, tokens in enumerate(sentences):
        if isinstance(tokens, str):
            raise TypeError(f"{parameter}[{index}] must be a list of tokens, not a string.")
    return list(map(" ".join, sentences))


# sacreBLEU's own significance tests use the private methods called below, but call identical
# systems different and give no interval for a difference.
def compute_statistics(
    metric: Metric, hypotheses: Sequence[str], references: Sequence[Sequence[str]]
) -> np.ndarray:
    """Return the sufficient statistics of `metric`, [sentences, statistics]."""
    hypotheses = list(check_strings(hypotheses, "hypotheses"))
    references = [list(check_strings(lines, "references")) for lines in references]
    for lines in references:
        if len(hypotheses) != len(lines) or not lines:
            raise StudyError(
                f"Cannot score {len(hypotheses):,} hypotheses against {len(lines):,} references."
            )
    return np.array(metric._extract_corpus_statistics(hypotheses, references))


def _compute_scores(metric: Metric, statistics: np.ndarray) -> np.ndarray:
    return np.apply_along_axis(
        lambda sums: metric._compute_score_from_stats(sums.tolist()).score, -1, statistics
    )
