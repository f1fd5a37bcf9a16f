"""Records of the translation corpus: sizes, lengths, word frequencies and padding."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd

from seqstudy.data.batching import compute_padding_fraction, make_training_batches
from seqstudy.data.corpus import SIDES, Corpus
from seqstudy.study.evaluations.evaluation import Evaluation
from seqstudy.study.translation_study import Study

BATCH_ORDERS = {"at random": False, "by length": True}


def plan_splits(study: Study) -> Iterator[Evaluation]:
    """A row for each split and side: its sentences, tokens and unknown tokens."""
    return _plan_measurement(study, _count_splits)


def plan_lengths(study: Study) -> Iterator[Evaluation]:
    """A row for each side and length in `words` or pieces: the number of training `sentences`."""
    return _plan_measurement(study, _count_lengths)


def plan_word_counts(study: Study) -> Iterator[Evaluation]:
    """A row for each side and frequency `rank`: that word's `occurrences` in training."""
    return _plan_measurement(study, _count_words)


def plan_batches(study: Study) -> Iterator[Evaluation]:
    """For each batch order, the source lengths in a batch of median width, and the padding."""
    batch_size, seed = study.settings.training.batch_size, study.settings.seed

    def measure(by_length: bool) -> pd.DataFrame:
        train = study.corpus.load_split("train")
        batches = make_training_batches(train, batch_size, seed, 0, by_length)
        by_width = sorted((train.source.lengths[rows] + 1 for rows in batches), key=np.max)
        table = pd.DataFrame({"tokens": by_width[len(by_width) // 2]}).reset_index(names="row")
        return table.assign(epoch_padding_percent=100 * compute_padding_fraction(train, batches))

    for order, by_length in BATCH_ORDERS.items():
        name, compute = order.replace(" ", "-"), partial(measure, by_length)
        settings = {"batch_size": batch_size, "seed": seed}
        yield Evaluation(name, compute, {"order": order}, data=["train"], settings=settings)


def _plan_measurement(
    study: Study, measure: Callable[[Corpus, str], pd.DataFrame]
) -> Iterator[Evaluation]:
    def compute() -> pd.DataFrame:
        return pd.concat(measure(study.corpus, side).assign(side=side) for side in SIDES)

    yield Evaluation("corpus", compute, data=list(study.settings.corpus.parts))


def _count_splits(corpus: Corpus, side: str) -> pd.DataFrame:
    vocabulary, summary, rows = corpus.get_vocabulary(side), corpus.summary, []
    for split in ("train", *corpus.held_out):
        sentences = getattr(corpus.load_split(split), side)
        dropped = {f"dropped_{reason}": count for reason, count in summary["dropped"].items()}
        row = {
            "split": split,
            "pairs": len(sentences),
            "tokens": len(sentences.ids),
            "unknown_tokens": sentences.count_tokens(len(vocabulary))[vocabulary.unknown_ids].sum(),
            "vocabulary": len(vocabulary),
            "also_in_train": summary["overlap"].get(split, len(sentences)),
        }
        rows.append(row | (dropped if split == "train" else dict.fromkeys(dropped, 0)))
    return pd.DataFrame(rows)


def _count_lengths(corpus: Corpus, side: str) -> pd.DataFrame:
    counts = np.bincount(getattr(corpus.load_split("train"), side).lengths)
    return pd.DataFrame({"words": range(len(counts)), "sentences": counts})


def _count_words(corpus: Corpus, side: str) -> pd.DataFrame:
    counts = list(corpus.shards.load_counts(side).values())
    ranks = np.arange(1, len(counts) + 1)
    vocabulary = corpus.get_vocabulary(side)
    is_kept = vocabulary.has_subwords | (ranks <= len(vocabulary.words))  # pieces spell any word
    return pd.DataFrame({"rank": ranks, "occurrences": counts, "is_kept": is_kept})
