import numpy as np
import pandas as pd
import pytest

from notebook_support import execute_notebooks, load_definitions, read_result, read_verdicts
from seqstudy import Study
from seqstudy.config.probe_sets import load_probes
from seqstudy.config.schema import ExperimentSettings
from seqstudy.data.readers.nbest import format_entry
from seqstudy.evaluation.statistics import estimate_over_participants
from seqstudy.models.attention import AttentionSeq2Seq
from seqstudy.study.evaluations import vectors
from seqstudy.study.notebook_files import find_notebooks
from seqstudy.study.record_kinds import TranslationRecords
from seqstudy.utils.errors import StudyError
from support import TINY

OPTIONAL_EXPERIMENTS = [
    "forward_seeds",
    "attention_seeds",
    "paper_recipe_seeds",
    "max_depth",
    "plain_rnn",
    "timed_steps",
]
SINGLE_MODEL = TINY | {f"experiments.{name}": 0 for name in OPTIONAL_EXPERIMENTS}
SINGLE_MODEL |= {"experiments.reversed_seeds": 1}
REVERSED_ONLY = "smt.train=false experiments.forward_seeds=0 experiments.attention_seeds=0"


def test_attention_model_fills_first_row_of_table_1_and_a_curve_of_figure_3(tmp_path):
    overrides = SINGLE_MODEL | {"experiments.attention_seeds": 1, "smt.train": False}
    study = execute_notebooks("04,06", "demo", tmp_path, overrides)["study"]
    row = read_result(tmp_path, "table_1").iloc[0]
    assert (row.paper_bleu, row.system, row.chrf >= 0) == (
        28.45,
        "1 attention model, beam 12",
        True,
    )
    assert set(read_result(tmp_path, "bleu_by_length").system) == {"reversed", "attention"}
    assert isinstance(study.model("attention-1").ensemble.models[0], AttentionSeq2Seq)


def test_disabled_experiments_are_not_run_and_table_1_matches_rows_exactly(tmp_path):
    overrides = SINGLE_MODEL | {"text.source_language": "fr", "text.target_language": "en"}
    overrides |= {"search.beam": 2, "smt.train": False, "characters.languages": {}}
    execute_notebooks("03,04,05,06,07,08", "demo", tmp_path, overrides)
    verdicts = read_verdicts(tmp_path)
    assert verdicts.pop("A11") == "inconclusive"
    assert list(verdicts.values()) == ["not run"] * 23
    assert "smt.train is off" in read_result(tmp_path, "claims/A8").reason.item()
    table = read_result(tmp_path, "table_1")
    assert table.system.is_unique
    assert table.dropna(subset="bleu").system.tolist() == ["1 reversed model, beam 2"]
    assert table.paper_bleu.isna().tolist() == [False] * 8 + [True]
    assert "lead" not in read_result(tmp_path, "length_penalties")


def test_user_nbest_lists_replace_thot_and_are_rescored_when_changed(study, tmp_path):
    references = study.corpus.load_text("test").reference_words
    profile = tmp_path / "custom.yaml"
    profile.write_text("extends: demo\nsmt: {test_lists: custom.nbest}\n")

    def compute_table_2(build_second_hypothesis):
        lines = [
            format_entry(sentence, " ".join(hypothesis), "F0= 0", -rank / 100)
            for sentence, words in enumerate(references)
            for rank, hypothesis in enumerate(
                [words[:1] + words[:0:-1], build_second_hypothesis(words)]
            )
        ]
        (tmp_path / "custom.nbest").write_text("\n".join(lines))
        overrides = "experiments.reversed_seeds=1 experiments.forward_seeds=0"
        execute_notebooks("05", profile, study.directory, overrides)
        table = read_result(study.directory, "table_2")
        return table.set_index("system").bleu, read_verdicts(study.directory)["A9"]

    bleu, verdict = compute_table_2(lambda words: words)
    assert (bleu["Oracle of 2"], verdict) == (pytest.approx(100), "reproduced")
    assert bleu["Phrase-based baseline"] < 10 < 90 < bleu["Rescored by 1 reversed model"]
    assert compute_table_2(lambda words: words[:1] + sorted(words))[0].max() < 30
    assert not (study.directory / "smt").exists()


def test_lower_cased_lists_are_refused_against_cased_references(study, tmp_path):
    references = map(" ".join, study.corpus.load_text("test").reference_words)
    lines = (format_entry(n, line.lower(), "F0= 0", 0) for n, line in enumerate(references))
    (tmp_path / "lists").write_text("\n".join(lines))
    overrides = {"smt.test_lists": tmp_path / "lists"}
    with pytest.raises(StudyError, match="Recase the lists"):
        Study("demo", study.directory, overrides).baseline.load_lists("test")


def test_time_lags_match_figure_1_of_the_paper():
    """A B C <eos> is read, and the step after it is given <eos> and writes the first word."""
    compute_lags = load_definitions(*find_notebooks("05"))["compute_lags"]
    links = compute_lags(pd.DataFrame({"source_length": 3, "source": range(3), "target": range(3)}))
    lags = links.groupby("system").lag.agg(list)
    assert (lags.forward, lags.reversed) == ([4, 4, 4], [2, 4, 6])


def test_bins_cover_test_set_and_too_few_long_sentences_are_inconclusive(study):
    execute_notebooks(
        "06", "demo", study.directory, f"{REVERSED_ONLY} experiments.reversed_seeds=1"
    )
    for name in ("bleu_by_length", "bleu_by_rarity", "loss_by_length"):
        sentence_count = read_result(study.directory, name).sentences.sum()
        assert sentence_count == len(study.corpus.load_split("test"))
    assert "60 items, and needs 100" in read_result(study.directory, "claims/A11").reason.item()
    best, median, worst = read_result(study.directory, "table_3").chrf
    assert best > median > worst
    log_probs = study.score_split("reversed-1")
    expected = -np.mean([sentence[2] for sentence in log_probs])
    by_position = read_result(study.directory, "loss_by_position").set_index("position")
    assert by_position.loss[3] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("name", ["captions", "grammar", "people"])
def test_built_in_probes_have_100_sets_whose_swap_permutes_the_words(name):
    sets = load_probes(ExperimentSettings(probes=name)).build_sets()
    assert len(set(sets)) >= 100
    for probe_set in sets:
        active, swapped = (
            text.lower().rstrip(".").split() for text in (probe_set.active, probe_set.swapped)
        )
        assert (active != swapped, sorted(active)) == (True, sorted(swapped))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("langage: en", "Did you mean language"),
        ("{language: en, active: AGENT runs}", "needs AGENT"),
    ],
)
def test_invalid_probe_file_is_named_with_its_error(tmp_path, text, message):
    (tmp_path / "probes.yaml").write_text(text)
    with pytest.raises(StudyError, match=rf"probes\.yaml: .*{message}"):
        load_probes(ExperimentSettings(probe_file=tmp_path / "probes.yaml"))


@pytest.mark.parametrize(
    ("slots", "expected"),
    [("roles", [1, 1, 1]), ("positions", [1, 0, 0]), ("bag", [0.5, 0.5, 0])],
)
def test_role_probe_distinguishes_roles_from_positions(slots, expected):
    probes = load_probes(ExperimentSettings(probes="people"))
    sets, vectors_by_sentence = probes.build_sets(), {}
    for probe in sets:
        agent, patient = (np.equal(probes.participants, x) for x in (probe.agent, probe.patient))
        active = [agent | patient] if slots == "bag" else [agent, patient]
        vectors_by_sentence[probe.active] = np.concatenate(active)
        passive = active[::-1] if slots == "positions" else active
        vectors_by_sentence[probe.passive] = np.concatenate(passive)
    rows = vectors.probe_roles(lambda texts: list(map(vectors_by_sentence.get, texts)), sets)
    assert rows[["same_voice", "other_voice", "nearer_passive"]].mean().tolist() == expected


def test_role_probe_interval_rarely_excludes_chance_when_voices_are_unrelated():
    probes, rng = load_probes(ExperimentSettings(probes="people")), np.random.default_rng(0)
    sets = probes.build_sets()
    agents, patients = (
        [probes.participants.index(probe[slot]) for probe in sets] for slot in (0, 1)
    )

    def encode(_):
        by_voice = rng.normal(size=(2, 2, len(probes.participants), 64))
        return np.vstack([agent[agents] + patient[patients] for agent, patient in by_voice])

    rows = (vectors.probe_roles(encode, sets) for _ in range(300))
    intervals = [estimate_over_participants(r, "other_voice").compute_interval() for r in rows]
    assert np.mean([not low <= 0.5 <= high for low, high in intervals]) <= 0.07


def test_positive_control_passes_the_voice_probe_and_untrained_encoder_fails(study):
    rows = TranslationRecords(study).load("role_probe", system=["positive control", "untrained"])
    accuracy = rows.groupby("system").other_voice.mean()
    assert accuracy["untrained"] < 0.1 < 0.9 < accuracy["positive control"]


def test_unknown_words_are_marked_in_projection_and_excluded_from_probe_sets(study):
    table = vectors.encode_panels(
        study.model("reversed-1"), [[["The dog runs.", "The wombat runs."], ["A cat sings."]]]
    )
    assert table.unknown.tolist() == ["", "wombat", ""]
    counts = [
        len(vectors.select_probe_sets(study, load_probes(ExperimentSettings(probes=name))))
        for name in ("grammar", "captions")
    ]
    assert counts == [180, 20 * 2]  # no child, and only follows and helps


@pytest.mark.parametrize("subwords", ["bpe", False])
def test_coverage_of_chosen_vocabulary_matches_unknown_rate(tmp_path, subwords):
    size = 400 if subwords else 20
    overrides = TINY | {"text.subwords": subwords, "text.source_vocabulary": size}
    overrides |= {"text.target_vocabulary": size}
    execute_notebooks("01", "demo", tmp_path, overrides)
    coverage = read_result(tmp_path, "coverage").query("chosen")
    unknown = read_result(tmp_path, "unknown_rates").query("split == 'train'")
    assert coverage.percent.tolist() == pytest.approx((100 - unknown.unknown_percent).tolist())
