"""Each claim's cell in its notebook, on records with a planted effect of either sign."""

import functools
import zlib

import numpy as np
import pandas as pd
import pytest

from notebook_support import load_definitions, read_code_cells
from seqstudy import Study
from seqstudy.evaluation.metrics import BLEU_COLUMNS
from seqstudy.study.notebook_files import find_claims
from seqstudy.study.record_kinds import CharacterRecords, TranslationRecords
from support import TINY

SEED_SETTINGS = ["forward_seeds", "attention_seeds", "paper_recipe_seeds", "short_seeds"]
SEED_KEYS = [*(f"experiments.{name}" for name in SEED_SETTINGS), "characters.paper_seeds"]
ITEMS = np.arange(600)
SENTENCES = pd.DataFrame({"item": ITEMS, "source_length": 5 + ITEMS % 45, "rarity": ITEMS / 600})
ITEM_NOISE = np.random.default_rng(0).normal(size=len(ITEMS))


def draw_noise(labels, deviation):
    """Return a small offset for the seed, plus noise for each item."""
    rng = np.random.default_rng(zlib.crc32(repr(labels).encode()))
    return rng.normal(0, deviation / 10) + rng.normal(0, deviation, len(ITEMS))


def build_bleu_rows(precision):
    statistics = np.full((len(ITEMS), 10), 20.0)
    statistics[:, 2:6] *= np.asarray(precision)[:, None]
    return SENTENCES.join(pd.DataFrame(statistics, columns=BLEU_COLUMNS))


def plant_translations(labels, sign):
    effect = -0.1 * SENTENCES.rarity
    if labels["model"]:
        effect += 0.05 * (labels["order"] == "reversed") + 0.02 * np.log2(labels["members"])
        effect += {1: 0, 2: 0.04, 12: 0.05}[labels["beam"]]
    is_halved = (sign < 0 and labels["group"] == "reversed") & (SENTENCES.source_length >= 20)
    return build_bleu_rows((0.5 + sign * effect + draw_noise(labels, 0.01)) / (1 + is_halved))


def plant_rescoring(labels, sign):
    return build_bleu_rows(0.5 + 0.2 * sign + 0 * ITEMS).assign(weight=0.5, is_full_list=True)


def plant_losses(labels, sign):
    effect = 0.2 * (labels["order"] == "reversed") + 0.2 * labels["layers"]
    nats = 2 - sign * effect + draw_noise(labels, 0.02)
    uses_source = sign > 0 or labels["split"] == "valid"
    return SENTENCES.assign(
        tokens=10,
        loss=10 * nats,
        shuffled_loss=nats * (15 if uses_source else 9),
        token_losses=list(np.repeat(nats[:, None], 10, axis=1)),
    )


def plant_alignments(labels, sign):
    links = pd.DataFrame({"item": ITEMS}).merge(pd.DataFrame({"target": range(5)}), "cross")
    return links.assign(source_length=5, source=links.target if sign > 0 else 4 - links.target)


def plant_role_probe(labels, sign):
    is_correct = {"positive control": 1, "untrained": 0}.get(labels["system"], int(sign > 0))
    columns = dict.fromkeys(["same_voice", "other_voice", "nearer_passive"], is_correct)
    return pd.DataFrame({"item": ITEMS, "agent": ITEMS % 6, "patient": (ITEMS + 1) % 6, **columns})


def build_rounds(speeds, **columns):
    rows = [(name, n, speed + n / 1000, 1) for name, speed in speeds.items() for n in range(7)]
    return pd.DataFrame(rows, columns=["system", "item", "work", "seconds"]).assign(
        hardware="CPU", **columns
    )


def plant_timings(labels, sign):
    slow, fast = {
        "batching": ("at random", "by length"),
        "strategies": ("single", "layers"),
        "decoding": ("1 reversed model, beam 12", "5 reversed models, beam 2"),
    }[labels["sample"]]
    return build_rounds({slow: 1, fast: 4.0**sign}, device_type="GPU", device_count=8)


def build_character_rows(labels, nats, spread, sign, **columns):
    """Spanish is easier only on its repeated items, or for a negative `sign` harder on all."""
    is_spanish, is_repeated = ITEMS % 2 == 1, ITEMS % 4 == 1
    nats = nats + (-0.6 * is_repeated if sign > 0 else 0.3 * is_spanish) + spread * ITEM_NOISE
    loss = 20 * (nats + draw_noise(labels, 0.002))
    rows = pd.DataFrame({"item": ITEMS, "loss": loss, "window_loss": loss, "tokens": 20, **columns})
    rows = rows.assign(language=np.where(is_spanish, "es", "en"), is_in_training=is_repeated)
    return pd.concat(rows.assign(split=name, sample=name, bytes=1) for name in ("valid", "test"))


def plant_character_losses(labels, sign):
    if labels["group"] != "ngram":
        progress = labels.get("epoch", 0) + labels["units"] / 2
        nats, spread = (1.48, 0.1) if sign > 0 else (0.5, 0.02 * progress)
        size = 100 if sign > 0 else 10**9
        return build_character_rows(labels, nats - sign * 0.02 * progress, spread, sign, size=size)
    return pd.concat(
        build_character_rows(
            labels,
            1.3 + 0.02 * (n - 6) ** 2 if sign > 0 else 2.4 - 0.02 * (n - 5) ** 2,
            0.03 * n if sign > 0 else 0.3 / n,
            sign,
            system=f"{n}-gram",
            family="add-one",
            order=n,
            size=10_000 * n if sign > 0 else min(86**n, 10**6),
        )
        for n in range(1, 10)
    )


def plant_character_splits(labels, sign):
    return pd.DataFrame({"split": ["train"], "characters": 10**6, "symbols": 86})


def plant_language_probe(labels, sign):
    accuracy = 0.5 + 0.4 * sign * (labels["weights"] == "trained")
    return pd.DataFrame({"item": ITEMS, "is_correct": accuracy * 100 > ITEMS % 100})


def plant_character_timings(labels, sign):
    speeds = {"add-one 5-gram": 4.0**sign, "rnn6_2": 1}
    tasks = "training", "first item", "prediction"
    return pd.concat(build_rounds(speeds, task=task) for task in tasks)


PLANTERS = {
    TranslationRecords: {
        "translations": plant_translations,
        "rescoring": plant_rescoring,
        "losses": plant_losses,
        "alignments": plant_alignments,
        "role_probe": plant_role_probe,
        "timings": plant_timings,
    },
    CharacterRecords: {
        "losses": plant_character_losses,
        "splits": plant_character_splits,
        "language_probe": plant_language_probe,
        "timings": plant_character_timings,
    },
}


@pytest.fixture(scope="module")
def decide_claim(tmp_path_factory):
    """A function that runs a claim's cell. The study plans the records, and none is computed."""
    directory = tmp_path_factory.mktemp("planted")

    @functools.cache
    def build_records(is_translation, sign, seed_count):
        overrides = dict.fromkeys(SEED_KEYS, seed_count)
        overrides["experiments.reversed_seeds"] = 5 if seed_count == 3 else seed_count
        study = Study("demo", directory, TINY | overrides)
        records = (
            TranslationRecords(study) if is_translation else CharacterRecords(study.characters)
        )

        def plant(plan):
            for path in plan.keys() - records._rows.keys():
                planter, labels = PLANTERS[type(records)][path.parent.name], plan[path].labels
                records._rows[path] = planter(labels, sign).assign(**labels)

        records._complete_plan = plant
        return records

    def decide(claim_id, sign, seed_count=3):
        path, records = find_claims()[claim_id], build_records(claim_id < "B", sign, seed_count)
        namespace = load_definitions(
            path, study=records.study, records=records, long_records=records
        )
        (source,) = [cell for cell in read_code_cells(path) if f'"{claim_id}",' in cell]
        exec(source, namespace)
        return namespace["claim"]

    return decide


def test_notebooks_declare_the_papers_claims():
    expected = [f"A{n}" for n in range(1, 16)] + [f"B{n}" for n in range(1, 10)]
    assert list(find_claims()) == expected


@pytest.mark.parametrize("claim_id", find_claims())
def test_every_part_holds_and_fails_on_planted_records(decide_claim, claim_id):
    for sign, outcome in [(1, "holds"), (-1, "fails")]:
        claim = decide_claim(claim_id, sign)
        assert set(claim.table.outcome) - {"context"} == {outcome}, (claim, claim.table)


@pytest.mark.parametrize("claim_id", ["A1", "A3", "A4", "A10", "A15", "B2", "B3", "B5"])
def test_claim_about_training_is_inconclusive_with_two_seeds(decide_claim, claim_id):
    claim = decide_claim(claim_id, 1, seed_count=2)
    assert (claim.verdict, "one side has 2" in claim.reasons[0]) == ("inconclusive", True)
