"""A run's deviations from the papers, derived from its settings."""

import pandas as pd

from seqstudy.config.characters import CharacterSettings
from seqstudy.config.registries import CELLS, RECIPES
from seqstudy.config.schema import Settings
from seqstudy.study.model_configs import build_translation_configs
from seqstudy.study.translation_study import Study

Row = tuple[str, str, str]  # the subject, the paper's value, and the run's


def _describe_translation(settings: Settings) -> list[Row]:
    model, training, smt = settings.resolved_model, settings.training, settings.smt
    sizes = "{:,} and {:,}".format(*settings.text.vocabularies)
    thot = "Thot, with trigrams and no reordering of phrases" if smt.train else "none"
    if smt.train and smt.sample_pairs:
        thot += f", on at most {smt.sample_pairs:,} pairs"
    return [
        ("Corpus", "WMT'14, the paper's selection", settings.corpus.label),
        ("Languages", "en to fr", " to ".join(settings.text.languages)),
        (
            "Vocabularies",
            "160,000 and 80,000 words",
            f"{sizes} {'subwords' if settings.text.subwords else 'words'}",
        ),
        ("Architecture", "Seq2Seq", model.class_path.rpartition(".")[2]),
        ("Layers and units", "4 x 1,000", f"{model.layers} x {model.units:,}"),
        ("Cell", "LSTM with peepholes", CELLS[model.cell].description),
        ("Output matrix", "its own", "the target embedding" if model.tied else "its own"),
        ("Optimiser", "SGD", RECIPES[training.recipe].optimizer_label),
        ("Learning rate", "0.7", f"{training.learning_rate:g}"),
        ("Dropout", "0", f"{training.dropout:g}"),
        ("Epochs", "7.5", f"{training.epochs:g}"),
        ("Batch size", "128", str(training.batch_size)),
        ("Batches", "by length", "by length" if training.batch_by_length else "random"),
        ("Mixed precision", "no", "yes" if settings.devices.mixed_precision else "no"),
        ("Ensemble", "5", str(settings.experiments.reversed_seeds)),
        ("Full beam", "12", str(settings.search.beam)),
        ("Length penalty", "0", f"{settings.search.length_penalty:g}"),
        ("Empty translations", "not ruled out", "never, for a non-empty source"),
        ("Baseline", "Schwenk's phrase-based system", "given lists" if smt.test_lists else thot),
    ]


def _describe_ablations(settings: Settings) -> list[Row]:
    """Describe the models whose shape and training differ from the study's main ones."""
    groups, rows = build_translation_configs(settings, settings.text.vocabularies), []
    for group, subject, paper in [
        ("paper-reversed", "Runs under the paper's recipe", "4 x 1,000 for 7.5 epochs"),
        ("depth", "Deepest of the depth runs", "4 x 1,000 for 7.5 epochs"),
        ("tanh-reversed", "Plain RNN runs", "none"),
    ]:
        for config in list(groups[group].values())[-1:]:
            rows.append((subject, paper, _describe_run(config)))
    for config in list(groups["attention"].values())[:1]:
        rows.append(
            (
                "Attention model",
                "Bahdanau et al.'s, quoted",
                f"Luong's global attention, {_describe_run(config)}",
            )
        )
    return rows


def _describe_run(config: Settings) -> str:
    return f"{config.model.layers} x {config.model.units:,} for {config.training.epochs:g} epochs"


def _describe_characters(characters: CharacterSettings) -> list[Row]:
    return [
        ("Character text", "Wikipedia (en), JRC-Acquis (es)", characters.label),
        ("Character symbols", "86", str(characters.symbols)),
        ("Character validation set", "none", "4% of the items"),
        ("Character RNN units", "300, 500", ", ".join(map(str, characters.paper_units)) or "none"),
        ("Character RNN epochs", "3", str(characters.paper_epochs)),
        ("Character RNN rate", "0.001", f"{characters.paper_learning_rate:g}"),
        (
            "Character RNN batch",
            "not given",
            f"{characters.paper_batch_size} items, with the loss averaged over them",
        ),
    ]


def summarize_deviations(study: Study) -> pd.DataFrame:
    """Save and return the table of settings in which `study` differs from the papers."""
    settings, characters = study.settings, study.characters.settings.characters
    rows = _describe_translation(settings) + _describe_ablations(settings)
    rows += [] if characters.skip_reason else _describe_characters(characters)
    table = pd.DataFrame(rows, columns=["subject", "paper", "this_run"])
    table = table[table.paper != table.this_run].reset_index(drop=True)
    return study.save_summary("departures", table)
