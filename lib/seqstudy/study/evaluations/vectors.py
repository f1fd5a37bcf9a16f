"""Records of sentence vectors: those of Figure 2, and the probe for who acts on whom."""

import functools
import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from seqstudy.config.loading import load_settings
from seqstudy.config.probe_sets import Probes, ProbeSet, load_probes
from seqstudy.data.text_encoding import TextEncoder
from seqstudy.inference.loading import load
from seqstudy.inference.translator import Translator
from seqstudy.study.evaluations.evaluation import Evaluation
from seqstudy.study.translation_study import Study
from seqstudy.training.jobs import train_model

CONTROL_PAIR_COUNT = 6400  # in each epoch of the positive control

Encoder = Callable[[Sequence[str]], np.ndarray]


def plan_sentence_vectors(study: Study) -> Iterator[Evaluation]:
    """A row for each sentence of the probe file's figure, with its `vector`."""
    probes = load_probes(study.settings.experiments)
    yield Evaluation(
        "reversed-1",
        lambda: encode_panels(study.model("reversed-1"), _match_case(study, probes).figure),
        models=["reversed-1"],
        data=["train"],
        settings=probes,
        skip_reason=_get_skip_reason(study, probes),
    )


def plan_role_probe(study: Study) -> Iterator[Evaluation]:
    """A row for each encoder (`system`) and probe set, as `probe_roles` returns."""
    probes = load_probes(study.settings.experiments)

    def build_encoder(name: str, sets: list[ProbeSet]) -> Encoder:
        match name:
            case "untrained":
                return study.build_untrained_model("reversed-1").encode
            case "bag of words":
                return partial(_count_words, study)
            case "positive control":
                return train_positive_control(sets, probes.language)
        return study.model(name).encode

    def compute(name: str) -> pd.DataFrame:
        sets = select_probe_sets(study, probes)
        return probe_roles(build_encoder(name, sets), sets) if sets else pd.DataFrame()

    systems = {n: order for order in ("reversed", "forward") for n in study.get_model_names(order)}
    for name in [*systems, "untrained", "bag of words", "positive control"]:
        model = name if name in systems else None
        yield Evaluation(
            name.replace(" ", "-"),
            partial(compute, name),
            {"system": systems.get(name, name), "model": model, "sample": "probes"},
            [name] if model else [],
            ["train"],
            [probes, name == "untrained" and study.describe_model("reversed-1")],
            _get_skip_reason(study, probes),
        )


def plan_attention_weights(study: Study) -> Iterator[Evaluation]:
    """A row for each `source` and `target` token of a probe sentence, with its `weight`."""
    probes = load_probes(study.settings.experiments)

    def compute(name: str) -> pd.DataFrame:
        sentence = _match_case(study, probes).figure[-1][0][0]
        attention: pd.DataFrame = study.model(name).trace_states(sentence).attention
        steps, positions = np.indices(attention.shape).reshape(2, -1)
        columns = {"step": steps, "target": attention.index[steps], "position": positions}
        columns |= {"source": attention.columns[positions], "weight": attention.to_numpy().ravel()}
        return pd.DataFrame(columns)

    skip_reason = _get_skip_reason(study, probes)
    for name in study.get_model_names("attention")[:1]:
        yield Evaluation(name, partial(compute, name), {}, [name], ["train"], probes, skip_reason)


def encode_panels(model: Translator, panels: Sequence[Sequence[Sequence[str]]]) -> pd.DataFrame:
    """Return the `vector` and `unknown` words of each sentence, by `panel` and `group`."""
    rows = [
        (panel, group, sentence)
        for panel, groups in enumerate(panels, 1)
        for group, sentences in enumerate(groups, 1)
        for sentence in sentences
    ]
    table = pd.DataFrame(rows, columns=["panel", "group", "sentence"])
    unknown = map(", ".join, _find_unknown_words(model.source, list(table.sentence)))
    vectors = model.encode(table.sentence)
    return table.assign(unknown=list(unknown), vector=list(vectors))


def select_probe_sets(study: Study, probes: Probes) -> list[ProbeSet]:
    """Return the sets with no unknown word, since the model cannot distinguish those."""
    sets = _match_case(study, probes).build_sets()
    texts = [f"{probe.active} {probe.passive} {probe.swapped}" for probe in sets]
    encoder = study.corpus.get_encoder("source")
    return [probe for probe, words in zip(sets, _find_unknown_words(encoder, texts)) if not words]


def probe_roles(encode: Encoder, sets: Sequence[ProbeSet]) -> pd.DataFrame:
    """Test whether `encode` represents who acts on whom in the same way in both voices.

    A participant's probe is a direction: the mean difference between active sentences with it as
    agent and as patient. A set is tested with its agent's probe, fitted without its patient.

    Returns:
        For each set, its `agent` and `patient`. `same_voice` and `other_voice` are 1 if the probe
        ranks the active or the passive sentence above its role swap, 0 if below, and 0.5 for a tie.
        `nearer_passive` is whether the active sentence lies nearer its passive than its role swap.
    """
    table = pd.DataFrame(sets)
    keys = pd.MultiIndex.from_frame(table[["agent", "patient", "verb"]])
    swapped_rows = keys.get_indexer(keys.swaplevel(0, 1))
    active, passive = np.split(np.asarray(encode([*table.active, *table.passive]), float), 2)
    differences = {"same_voice": active - active[swapped_rows]}
    differences["other_voice"] = passive - passive[swapped_rows]
    agents, patients = table.agent.to_numpy(), table.patient.to_numpy()
    is_training_set = (agents[:, None] == agents) & (patients[:, None] != patients)
    directions = is_training_set @ differences["same_voice"]
    rows = {
        name: (np.sign(np.sum(directions * difference, axis=1)) + 1) / 2
        for name, difference in differences.items()
    }
    distances = [np.linalg.norm(active - x, axis=1) for x in (passive, active[swapped_rows])]
    rows["nearer_passive"] = distances[0] < distances[1]
    return table[["agent", "patient"]].assign(**rows).reset_index(names="item")


def train_positive_control(sets: Sequence[ProbeSet], language: str, seed: int = 1) -> Encoder:
    """Return a small LSTM encoder that is trained to rewrite both voices as the active one."""
    pairs = [(source, probe.active) for probe in sets for source in (probe.active, probe.passive)]
    pairs *= -(-CONTROL_PAIR_COUNT // len(pairs))
    with tempfile.TemporaryDirectory() as directory:
        files = {side: Path(directory, f"{side}.txt") for side in ("source", "target")}
        for path, lines in zip(files.values(), zip(*pairs)):
            path.write_text("\n".join(lines), "utf-8")
        overrides = {"corpus.train": files, "corpus.valid": files, "text.subwords": False}
        overrides |= {f"text.{side}_language": language for side in files}
        overrides |= {"seed": seed, "training.epochs": 3, "devices.strategy": "single"}
        path = Path(directory, "positive-control")
        train_model(load_settings("demo", overrides), path, exclude_test=False)
        return load(path).encode


def _get_skip_reason(study: Study, probes: Probes) -> str | None:
    if probes.language == study.settings.text.source_language:
        return None
    return "It needs probe sentences in the source language. See experiments.probes."


def _match_case(study: Study, probes: Probes) -> Probes:
    is_cased = any(map(str.istitle, study.corpus.source_vocabulary.words))
    return probes if is_cased else probes.to_lowercase()


def _find_unknown_words(encoder: TextEncoder, sentences: Sequence[str]) -> list[list[str]]:
    is_known = functools.cache(encoder.vocabulary.is_known)
    tokenized = encoder.tokenizer.tokenize(sentences)
    return [[word for word in words if not is_known(word)] for words in tokenized]


def _count_words(study: Study, sentences: Sequence[str]) -> np.ndarray:
    """Lower-cased, so that a capital does not reveal which word comes first."""
    words = pd.Series(study.corpus.source_tokenizer.tokenize([s.lower() for s in sentences]))
    exploded = words.explode()
    return pd.crosstab(exploded.index, exploded.to_numpy()).to_numpy()
