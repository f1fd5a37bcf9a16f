"""Records of the character study: its text, and each model's loss on each item."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from seqstudy.data.characters import windows
from seqstudy.data.characters.corpus import SPLITS, CharacterCorpus, Protocol
from seqstudy.data.token_ids import RaggedTokenIds
from seqstudy.models.character_model import CharacterModel
from seqstudy.models.ngram.model import SMOOTHINGS
from seqstudy.study.character_study import CharacterStudy
from seqstudy.study.evaluations.evaluation import Evaluation
from seqstudy.study.evaluations.training import read_training_log
from seqstudy.utils.logging import logger

CHUNK_CHARACTERS = 5_000_000
SMOOTHINGS_BY_PROTOCOL: dict[Protocol, tuple[str, ...]] = {
    "paper": SMOOTHINGS[:1],
    "fair": SMOOTHINGS,
}


def build_labels(study: CharacterStudy, name: str, epoch: int | None = None) -> dict[str, Any]:
    """Return the labels of an RNN. Those of the paper are named like its `rnn500_3`."""
    config = study.model_configs[name]
    is_paper = config.protocol == "paper"
    epoch = epoch or int(config.training.epochs) if is_paper else None
    return {
        "system": f"rnn{config.units}_{epoch}" if is_paper else config.label,
        "model": name,
        "group": config.training.recipe,
        "protocol": config.protocol,
        "family": f"{config.training.recipe} {config.cell}",
        "replicate": config.seed_offset + 1,
        "units": config.units,
        "order": np.nan,
    }


def plan_texts(study: CharacterStudy) -> Iterator[Evaluation]:
    """A row for each language: its counts before and after cleaning, and its repeats."""

    def count_texts() -> pd.DataFrame:
        corpus, rows = study.load_corpus("paper"), []
        overlaps = np.split(corpus.load_training_overlap(), len(study.texts))
        names = "items", "words", "kept_items", "kept_words", "too_short", "long_word"
        for text, overlap in zip(study.texts, overlaps):
            keys, counts = text.load_keys(), text.load_statistics()
            row = {"language": text.language} | {name: counts[name] for name in names}
            row["repeats_in_corpus"] = len(keys) - len(np.unique(keys))
            row["test_items_also_in_train"] = overlap.sum()
            rows.append(row | corpus.summary["duplicates"][text.language])
        return pd.DataFrame(rows).drop(columns="most_repeated")

    yield Evaluation("paper", count_texts)


def plan_splits(study: CharacterStudy) -> Iterator[Evaluation]:
    """A row for each split and language under the paper's protocol, with its sizes."""

    def count_splits() -> pd.DataFrame:
        corpus, rows = study.load_corpus("paper"), []
        for split in SPLITS:
            for index, language in enumerate(corpus.languages):
                is_selected = corpus.get_language_indices(split) == index
                items = corpus.load_split(split).take(np.flatnonzero(is_selected))
                replaced = items.count_tokens(len(corpus.alphabet) + 1, include_end=False)[-1]
                rows.append((split, language, len(items), len(items.ids), replaced))
        table = pd.DataFrame(rows, columns=["split", "language", "items", "characters", "replaced"])
        return table.assign(symbols=len(corpus.alphabet))

    yield Evaluation("paper", count_splits)


def plan_training(study: CharacterStudy) -> Iterator[Evaluation]:
    """A row for each RNN and epoch, from its log."""

    def read_log(name: str) -> pd.DataFrame:
        corpus = study.load_corpus(study.model_configs[name].protocol)
        return read_training_log(study.train_model(name), corpus.validation_digest)

    for name in study.model_names:
        yield Evaluation(name, partial(read_log, name), build_labels(study, name), [name])


def plan_losses(study: CharacterStudy) -> Iterator[Evaluation]:
    """A row for each model and held-out item: its `loss` in nats on `tokens` characters.

    `window_loss` is that on characters 31 to 50, the only ones on which the paper scores its RNNs.
    `size` counts a table's entries or a network's parameters.
    """
    for protocol in SMOOTHINGS_BY_PROTOCOL:
        compute = partial(_score_ngrams, study, protocol)
        labels = {"group": "ngram", "protocol": protocol, "model": None, "replicate": 1}
        yield Evaluation(f"ngrams.{protocol}", compute, labels, settings=len(study.orders))
    by_width = sorted(study.get_model_names("paper"), key=lambda n: study.model_configs[n].units)
    for epoch in range(1, study.settings.characters.paper_epochs + 1):
        for name in by_width:
            labels = build_labels(study, name, epoch) | {"epoch": epoch}
            compute = partial(_score_rnn, study, name, epoch)
            yield Evaluation(f"{name}.epoch{epoch}", compute, labels, [name])
    for name in study.get_model_names("fair")[::-1]:
        yield Evaluation(name, partial(_score_rnn, study, name), build_labels(study, name), [name])


def _score_ngrams(study: CharacterStudy, protocol: Protocol) -> pd.DataFrame:
    logger.info(f"Counting and scoring n-grams under the {protocol} protocol")
    return pd.concat(
        _score_splits(study.load_corpus(protocol), protocol, model).assign(
            system=f"{model.order}-gram",
            family=model.smoothing,
            order=model.order,
            size=model.entry_count,
        )
        for model in study.fit_ngrams(protocol, study.orders, SMOOTHINGS_BY_PROTOCOL[protocol])
    )


def _score_rnn(study: CharacterStudy, name: str, epoch: int | None = None) -> pd.DataFrame:
    logger.info(f"Scoring {name}" + (f" after epoch {epoch}" if epoch else ""))
    model, protocol = study.rnn(name, epoch), study.model_configs[name].protocol
    rows = _score_splits(study.load_corpus(protocol), protocol, model, protocol == "paper")
    return rows.assign(size=model.network.count_params())


def _score_splits(
    corpus: CharacterCorpus, protocol: Protocol, model: CharacterModel, window_only: bool = False
) -> pd.DataFrame:
    tables = []
    for split in ("valid", "test"):
        items = corpus.load_split(split)
        items = windows.truncate_to_first_window(items) if window_only else items
        chunks = items.split_by_size(CHUNK_CHARACTERS)
        losses, window_losses = np.hstack([_sum_losses(model, chunk) for chunk in chunks])
        columns = {
            "split": split,
            "sample": f"{protocol} {split}",
            "language": np.take(corpus.languages, corpus.get_language_indices(split)),
            "is_in_training": split == "test" and corpus.load_training_overlap(),
            "tokens": windows.STEPS - windows.CONTEXT if window_only else items.lengths,
            "loss": window_losses if window_only else losses,
            "window_loss": window_losses,
        }
        tables.append(pd.DataFrame(columns).reset_index(names="item"))
    return pd.concat(tables).assign(bytes=model.nbytes)


def _sum_losses(model: CharacterModel, items: RaggedTokenIds) -> np.ndarray:
    """Return each item's loss, and that within the paper's window: [2, items]."""
    losses, positions = -model.score_items(items), windows.compute_positions(items)
    is_in_window = (positions >= windows.CONTEXT) & (positions < windows.STEPS)
    return np.array([items.sum_by_row(losses), items.sum_by_row(losses * is_in_window)], np.float32)
