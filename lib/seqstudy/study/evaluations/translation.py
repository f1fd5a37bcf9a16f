"""Records of the translation models: training logs, losses and translations."""

import functools
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from seqstudy.data.corpus import Corpus
from seqstudy.models.sizes import count_parameters
from seqstudy.study.evaluations.evaluation import Evaluation
from seqstudy.study.evaluations.training import read_training_log
from seqstudy.study.translation_study import Study

BASELINE_GROUP, BASELINE_SYSTEM = "phrase-based", "Phrase-based baseline"
MAX_ENSEMBLE_SIZE = 5  # the paper's
LENGTH_PENALTIES = 0, 0.5, 1
MAIN_GROUPS = "attention", "forward", "reversed"


def get_ensemble(study: Study) -> list[str]:
    """Return the members of the study's largest ensemble."""
    return study.get_model_names("reversed")[:MAX_ENSEMBLE_SIZE]


def build_labels(study: Study, names: Sequence[str]) -> dict[str, Any]:
    """Return the labels of a model, or of an ensemble. `replicate` counts seeds from 1."""
    group = next(group for group, configs in study.model_configs.items() if names[0] in configs)
    config = study.get_config(names[0])
    kind = f"{config.model.layers}-layer" if group == "depth" else group
    return {
        "system": f"{len(names)} {kind} model{'s' * (len(names) > 1)}",
        "model": "+".join(names),
        "group": group,
        "members": len(names),
        "replicate": config.seed - study.settings.seed + 1,
        "recipe": config.training.recipe,
        "order": "reversed" if config.model.reverse else "forward",
        "layers": config.model.layers,
        "units": config.model.units,
        "parameters": count_parameters(config.resolved_model, study.vocabulary_sizes)["total"],
    }


def get_baseline_data(study: Study, split: str) -> list[str]:
    """Return the keys of the data digests that the phrase-based lists of `split` depend on."""
    lists = f"smt.{split}_lists"
    return ["train", split, lists if lists in study.data_digests else "valid"]


def plan_training(study: Study) -> Iterator[Evaluation]:
    """A row for each model and epoch, from its log."""

    def read_log(name: str) -> pd.DataFrame:
        return read_training_log(study.train_model(name), study.data_digests["valid"])

    for name in study.model_names:
        labels = build_labels(study, [name])
        yield Evaluation(name, partial(read_log, name), labels, [name], ["train", "valid"])


def plan_losses(study: Study) -> Iterator[Evaluation]:
    """A row for each model and sentence: the reference's `loss` in nats, and its `tokens`.

    `shuffled_loss` is that given another sentence's source. On the test set, the forward and
    reversed models also have `token_losses`.
    """
    for name in study.model_names:
        labels = build_labels(study, [name])
        for split in ("valid", "test"):
            by_position = split == "test" and labels["group"] in ("forward", "reversed")
            compute = partial(_compute_losses, study, name, split, by_position)
            split_labels = labels | {"split": split, "sample": split}
            yield Evaluation(f"{name}.{split}", compute, split_labels, [name], ["train", split])


def plan_translations(study: Study) -> Iterator[Evaluation]:
    """A row for each system and sentence, with the statistics of BLEU and chrF.

    `is_default` marks the study's own `search` settings, and the phrase-based system.
    """
    search = study.settings.search
    for names, split, beam, penalty in dict.fromkeys(_list_decodings(study)):
        labels = build_labels(study, names)
        labels["system"] += f", beam {beam}"
        labels |= {"split": split, "sample": split, "beam": beam, "penalty": penalty}
        labels["is_default"] = (beam, penalty) == (search.beam, search.length_penalty)
        compute = partial(_score_translations, study, names, split, beam, penalty)
        name = f"{format_names(names)}.{split}.beam{beam}.penalty{penalty:g}"
        yield Evaluation(name, compute, labels, names, ["train", split])
    for split in ("valid", "test"):
        labels = dict.fromkeys(["model", "members", "beam", "penalty"])
        labels |= {"system": BASELINE_SYSTEM, "group": BASELINE_GROUP, "replicate": 1}
        yield Evaluation(
            f"{BASELINE_GROUP}.{split}",
            partial(_score_baseline, study, split),
            labels | {"split": split, "sample": split, "is_default": True},
            data=get_baseline_data(study, split),
            settings=study.settings.smt,
            skip_reason=study.explain_missing_baseline(split),
        )


def format_names(names: Sequence[str]) -> str:
    """Return the part of a file name that identifies a model or an ensemble."""
    return names[0] if len(names) == 1 else f"ensemble-of-{len(names)}"


def _list_decodings(study: Study) -> Iterator[tuple[tuple[str, ...], str, int, float]]:
    """Yield the members, split, beam and length penalty of each decoding, perhaps repeatedly."""
    beam, penalty = study.settings.search.beam, study.settings.search.length_penalty
    test_splits = list(study.settings.corpus.parts)[2:]
    ensemble = tuple(get_ensemble(study))
    for group in (*MAIN_GROUPS, "paper-forward", "paper-reversed"):
        for name in study.get_model_names(group):
            for split in test_splits if group in MAIN_GROUPS else ["test"]:
                yield (name,), split, beam, penalty
    for group in ("reversed", "paper-reversed", "depth"):  # to check that they learned anything
        for name, config in study.model_configs[group].items():
            if config.seed == study.settings.seed:
                yield (name,), "valid", 1, 0
    yield from (((name,), "valid", beam, penalty) for name in study.get_model_names("reversed"))
    yield ensemble[:2], "test", beam, penalty
    yield from ((ensemble, split, beam, penalty) for split in test_splits)
    yield from ((names, "test", b, penalty) for names in (ensemble[:1], ensemble) for b in (1, 2))
    yield from ((ensemble, split, beam, p) for split in ("valid", "test") for p in LENGTH_PENALTIES)


@functools.lru_cache(maxsize=4)
def _describe_sentences(corpus: Corpus, split: str) -> pd.DataFrame:
    """Return each source's length in words, and its `rarity`: its words' mean frequency rank."""
    ranks = {word: rank for rank, word in enumerate(corpus.shards.load_counts("source"), 1)}
    sources = corpus.load_text(split).source_words
    rarity = [np.mean([ranks.get(w, len(ranks) + 1) for w in words] or [1]) for words in sources]
    columns = {"source_length": list(map(len, sources)), "rarity": np.array(rarity, np.float32)}
    return pd.DataFrame(columns).reset_index(names="item")


def _compute_losses(study: Study, name: str, split: str, by_position: bool) -> pd.DataFrame:
    losses, shuffled_losses = (
        [-np.array(log_probs, np.float32) for log_probs in study.score_split(name, split, shuffled)]
        for shuffled in (False, True)
    )
    rows = _describe_sentences(study.corpus, split).assign(
        tokens=list(map(len, losses)),
        loss=list(map(np.sum, losses)),
        shuffled_loss=list(map(np.sum, shuffled_losses)),
    )
    return rows.assign(token_losses=[row.round(3) for row in losses]) if by_position else rows


def _score_words(study: Study, split: str, words: list[list[str]]) -> pd.DataFrame:
    scores = study.get_references(split).score_sentences(words)
    return _describe_sentences(study.corpus, split).join(scores)


def _score_translations(
    study: Study, names: Sequence[str], split: str, beam: int, penalty: float
) -> pd.DataFrame:
    return _score_words(study, split, study.translate_split(names, beam, split, penalty))


def _score_baseline(study: Study, split: str) -> pd.DataFrame:
    list_sizes = [len(entries.hypotheses) for entries in study.baseline.load_lists(split)]
    return _score_words(study, split, study.baseline.get_words(split)).assign(hypotheses=list_sizes)
