"""Records of the phrase-based system's lists and word alignments."""

import itertools
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd

from seqstudy.evaluation.metrics import BLEU_COLUMNS
from seqstudy.inference.rescoring import interpolate_scores
from seqstudy.smt.selection import find_oracle
from seqstudy.study.evaluations.evaluation import Evaluation
from seqstudy.study.evaluations.translation import (
    build_labels,
    format_names,
    get_baseline_data,
    get_ensemble,
)
from seqstudy.study.translation_study import Study

WEIGHTS = [0, 0.01, 0.02, 0.03, 0.05, 0.07, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1]
LIST_SIZES = [1, 2, 5, 10, 20, 50, 100, 200, 500]


def plan_rescoring(study: Study) -> Iterator[Evaluation]:
    """A row for each rescorer, `weight`, list `size` and sentence: the winner's BLEU statistics.

    Only the largest ensemble on the test set has shortened lists, where `is_full_list` is false.
    """
    ensemble = tuple(get_ensemble(study))
    rescorers = [tuple(study.get_model_names("forward")[:1]), ensemble[:1], ensemble]
    for names in filter(None, dict.fromkeys(rescorers)):
        for split in ("valid", "test"):
            by_size = (names, split) == (ensemble, "test")
            yield Evaluation(
                f"{format_names(names)}.{split}{'.sizes' * by_size}",
                partial(_rescore, study, names, split, by_size),
                build_labels(study, names) | {"split": split, "sample": split},
                names,
                get_baseline_data(study, split),
                study.settings.smt,
                study.explain_missing_baseline(split),
            )


def plan_oracle(study: Study) -> Iterator[Evaluation]:
    """A row for each list `size` and test sentence: the hypothesis nearest to the references."""
    yield Evaluation(
        "test",
        partial(_select_oracle, study),
        {"system": "oracle", "sample": "test"},
        data=get_baseline_data(study, "test"),
        settings=study.settings.smt,
        skip_reason=study.explain_missing_baseline(),
    )


def plan_alignments(study: Study) -> Iterator[Evaluation]:
    """A row for each link in a sample of training pairs: its source and target position."""

    def list_links() -> pd.DataFrame:
        rows = [
            (item, pair["words"], *link)
            for item, pair in enumerate(study.baseline.load_alignments())
            for link in pair["links"]
        ]
        return pd.DataFrame(rows, columns=["item", "source_length", "source", "target"])

    reason = "It needs the word alignments of a system that the study trains itself."
    yield Evaluation(
        "train",
        list_links,
        {"sample": "train"},
        data=["train"],
        settings=study.settings.smt,
        skip_reason=reason if study.settings.smt.test_lists else study.explain_missing_baseline(),
    )


def _list_sizes(study: Study, split: str) -> list[int]:
    longest = max(len(entries.hypotheses) for entries in study.baseline.load_lists(split))
    return [*(size for size in LIST_SIZES if size < longest), longest]


def _compute_statistics(study: Study, split: str, ranks: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Return the BLEU statistics of the hypotheses `ranks[i]` of each sentence i."""
    references, tokenize = study.get_references(split), study.corpus.target_tokenizer.tokenize
    statistics = []
    for item, entries in enumerate(study.baseline.load_lists(split)):
        distinct_ranks, inverse = np.unique(ranks[item], return_inverse=True)
        words = tokenize([entries.hypotheses[rank] for rank in distinct_ranks], tokenized=True)
        statistics.append(references.compute_statistics(item, words)[inverse])
    return statistics


def _build_rows(
    conditions: pd.DataFrame, ranks: np.ndarray, statistics: Sequence[np.ndarray]
) -> pd.DataFrame:
    """Return a row for each element of `ranks` [sentences, conditions]."""
    rows = pd.DataFrame({"item": range(len(ranks))}).merge(conditions, "cross")
    rows[BLEU_COLUMNS] = np.vstack(statistics).astype(int)
    return rows.assign(rank=ranks.ravel(), is_full_list=rows["size"] == rows["size"].max())


def _rescore(study: Study, names: Sequence[str], split: str, by_size: bool) -> pd.DataFrame:
    lists, sizes = study.baseline.load_lists(split), _list_sizes(study, split)
    conditions = list(itertools.product(WEIGHTS, sizes if by_size else sizes[-1:]))
    ranks = np.array(
        [
            [interpolate_scores(entries.scores, log_probs, w)[:n].argmax() for w, n in conditions]
            for entries, log_probs in zip(lists, study.score_nbest_lists(names, split))
        ]
    )
    statistics = _compute_statistics(study, split, list(ranks))
    return _build_rows(pd.DataFrame(conditions, columns=["weight", "size"]), ranks, statistics)


def _select_oracle(study: Study) -> pd.DataFrame:
    lists, sizes = study.baseline.load_lists("test"), _list_sizes(study, "test")
    all_ranks = [np.arange(len(entries.hypotheses)) for entries in lists]
    statistics = _compute_statistics(study, "test", all_ranks)
    ranks = np.transpose([find_oracle([rows[:size] for rows in statistics]) for size in sizes])
    selected = [rows[sentence_ranks] for rows, sentence_ranks in zip(statistics, ranks)]
    return _build_rows(pd.DataFrame({"size": sizes}), ranks, selected)
