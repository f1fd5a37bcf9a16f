"""Records of the character RNNs' hidden states and of the character models' speed."""

import tempfile
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from seqstudy.data.characters.corpus import Protocol
from seqstudy.models.ngram.model import NGramModel
from seqstudy.study.character_study import CharacterStudy
from seqstudy.study.evaluations.characters import SMOOTHINGS_BY_PROTOCOL, build_labels
from seqstudy.study.evaluations.evaluation import Evaluation
from seqstudy.study.evaluations.timing import Variant, run_interleaved_benchmark

POSITIONS = [1, 2, 3, 5, 7, 10, 15, 20, 30, 40, 50]
PROBE_ITEMS, TIMED_ITEMS = 3000, 256
SWITCHING_TEXT = [  # from no corpus, and without accents, like the training text
    ("en", "The river was named after the town. "),
    ("es", "La presente ley regira en todo el pais. "),
    ("en", "It was the first of them."),
]


def select_rnns(study: CharacterStudy) -> list[str]:
    """Return the paper's widest RNN, and then the tuned ones. The first decides B7 to B9."""
    return study.get_model_names("paper")[:1] + study.get_model_names("fair")[::-1]


def plan_language_probe(study: CharacterStudy) -> Iterator[Evaluation]:
    """A row for each RNN, test item and `characters_read`: whether the probe `is_correct`.

    `x` and `y` are the first two principal components of the item's last probed state.
    """
    for name in select_rnns(study):
        for weights in ("trained", "untrained"):
            labels = build_labels(study, name) | {"weights": weights}
            labels["sample"] = f"{labels['protocol']} test"
            compute = partial(_probe_language, study, name, weights == "trained")
            yield Evaluation(f"{name}.{weights}", compute, labels, [name])


def plan_language_unit(study: CharacterStudy) -> Iterator[Evaluation]:
    """A row for each character of `SWITCHING_TEXT`: the `activation` of one `unit` of an RNN.

    It is the unit that correlates best with the language of validation items.
    """
    has_languages = {"en", "es"} <= set(study.settings.characters.languages)
    for name in select_rnns(study)[-1:]:
        yield Evaluation(
            name,
            partial(_trace_language_unit, study, name),
            build_labels(study, name),
            [name],
            skip_reason=None if has_languages else "It needs the languages en and es.",
        )


def plan_timings(study: CharacterStudy) -> Iterator[Evaluation]:
    """A row for each model, `task` and round. An RNN's training is one row, from its log.

    The tasks are `training`, `first item` from a file on disk, and `prediction` in memory. The
    n-gram order of each smoothing is the best on validation text.
    """
    for protocol in SMOOTHINGS_BY_PROTOCOL:
        names = [n for n in select_rnns(study) if study.model_configs[n].protocol == protocol]
        if names:
            compute = partial(_time_models, study, protocol, names)
            labels = {"protocol": protocol, "sample": f"{protocol} rounds"}
            yield Evaluation(protocol, compute, labels, names, settings=len(study.orders))


def _probe_language(study: CharacterStudy, name: str, is_trained: bool) -> pd.DataFrame:
    """The probes are fitted to validation items, whose labels the RNN never saw either."""
    from sklearn.decomposition import PCA  # which takes a second, and analysis does not need
    from sklearn.linear_model import RidgeClassifierCV

    corpus = study.load_corpus(study.model_configs[name].protocol)
    model = study.rnn(name) if is_trained else study.build_untrained_model(name)
    items, states, labels = {}, {}, {}
    for split in ("valid", "test"):
        dataset = corpus.load_split(split)
        items[split] = np.random.default_rng(0).permutation(len(dataset))[:PROBE_ITEMS]
        hidden_states = model.compute_hidden_states(dataset.take(items[split]), POSITIONS)
        states[split] = hidden_states.astype(float).swapaxes(0, 1)
        labels[split] = np.take(corpus.languages, corpus.get_language_indices(split)[items[split]])
    rows = pd.DataFrame({"item": items["test"], "language": labels["test"]})
    rows[["x", "y"]] = PCA(2, svd_solver="full").fit_transform(states["test"][-1]).round(3)
    tables = []
    for position, valid_states, test_states in zip(POSITIONS, *states.values()):
        probe = RidgeClassifierCV(np.geomspace(1e-3, 1e3, 7)).fit(valid_states, labels["valid"])
        is_correct = probe.predict(test_states) == labels["test"]
        tables.append(rows.assign(characters_read=position, is_correct=is_correct))
    return pd.concat(tables)


def _trace_language_unit(study: CharacterStudy, name: str) -> pd.DataFrame:
    corpus, model = study.load_corpus(study.model_configs[name].protocol), study.rnn(name)
    valid = corpus.load_split("valid")
    items = np.random.default_rng(0).permutation(len(valid))[:PROBE_ITEMS]
    states = model.compute_hidden_states(valid.take(items), POSITIONS[-1:])[:, 0]
    is_spanish = corpus.get_language_indices("valid")[items] == corpus.languages.index("es")
    unit = pd.DataFrame(states).corrwith(pd.Series(is_spanish)).abs().idxmax()
    characters = [(language, char) for language, text in SWITCHING_TEXT for char in text]
    rows = pd.DataFrame(characters, columns=["language", "character"]).reset_index(names="position")
    return rows.assign(unit=unit, activation=model.trace_states("".join(rows.character))[:, unit])


def _time_models(study: CharacterStudy, protocol: Protocol, names: Sequence[str]) -> pd.DataFrame:
    valid = study.load_corpus(protocol).load_split("valid")
    items = valid.take(np.random.default_rng(0).permutation(len(valid))[:TIMED_ITEMS])
    variants: dict[str, Variant] = {}

    def add_variants(system: str, load: partial, fit: partial | None = None) -> None:
        model, first_item = load(), items.take(slice(1))
        if fit:
            variants[f"{system}/training"] = lambda _: bool(fit())
        variants[f"{system}/first item"] = lambda _: len(load().score_items(first_item)) > 0
        variants[f"{system}/prediction"] = lambda _: len(model.score_items(items))

    log_rows = []
    with tempfile.TemporaryDirectory() as directory:
        for smoothing in SMOOTHINGS_BY_PROTOCOL[protocol]:
            models = study.fit_ngrams(protocol, study.orders, [smoothing])
            best = max(models, key=lambda model: model.score_items(valid).sum())
            best.save(path := Path(directory, smoothing))
            fit = partial(study.fit_ngram, best.order, smoothing, protocol)
            add_variants(f"{smoothing} {best.order}-gram", partial(NGramModel.load, path), fit)
        for name in names:
            add_variants(system := build_labels(study, name)["system"], partial(study.rnn, name))
            seconds = study.train_model(name).read_log().seconds.sum()
            log_rows.append((f"{system}/training", 0, 1, seconds))
        rows = run_interleaved_benchmark(variants)
    rows = pd.concat([rows, pd.DataFrame(log_rows, columns=rows.columns[:4])]).astype({"work": int})
    rows[["system", "task"]] = rows.system.str.split("/", expand=True)
    return rows
