"""A reproduction study of deep LSTM translation, and of character RNNs against n-grams."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from seqstudy.evaluation.comparison import evaluate
    from seqstudy.inference.loading import load, load_rnn
    from seqstudy.inference.rescoring import rescore
    from seqstudy.models.ngram.model import NGramModel
    from seqstudy.study.comparison import compare
    from seqstudy.study.translation_study import Study

__all__ = ["NGramModel", "Study", "compare", "evaluate", "load", "load_rnn", "rescore"]

_MODULE_NAMES = {
    "NGramModel": "seqstudy.models.ngram.model",
    "Study": "seqstudy.study.translation_study",
    "compare": "seqstudy.study.comparison",
    "evaluate": "seqstudy.evaluation.comparison",
    "load": "seqstudy.inference.loading",
    "load_rnn": "seqstudy.inference.loading",
    "rescore": "seqstudy.inference.rescoring",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `seqstudy --help` does not wait for pandas."""
    if name not in _MODULE_NAMES:
        raise AttributeError(f"module 'seqstudy' has no attribute {name!r}")
    return getattr(importlib.import_module(_MODULE_NAMES[name]), name)
