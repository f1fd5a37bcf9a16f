"""Records combine by copying, never mix silently, and suffice for the analysis."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest

from notebook_support import execute_notebooks, read_verdicts
from record import copy_records
from seqstudy import Study
from seqstudy.config.schema import ModelSettings, SmtSettings, TextSettings, TrainingSettings
from seqstudy.data import grammar
from seqstudy.evaluation.records import read_record, write_record
from seqstudy.study.record_kinds import CharacterRecords, TranslationRecords
from seqstudy.study.runner import run_models
from seqstudy.utils.errors import StudyError, UnavailableError
from seqstudy.utils.tables import read_table
from support import run_command, truncate_file

PROFILE = """
extends: demo
corpus: {train: text/pairs.tsv, paper_tokenization: true}
model: {units: 8}
training: {epochs: 1}
search: {beam: 3}
smt: {nbest: 5, tuning_rounds: 1}
devices: {processes: 1}
experiments:
  {reversed_seeds: 2, forward_seeds: 2, attention_seeds: 0, paper_recipe_seeds: 0, max_depth: 0,
   plain_rnn: false, timed_steps: 0}
characters:
  languages: {en: {format: lines, files: text/en.txt}, es: {format: lines, files: text/es.txt}}
  paper_units: [4]
  paper_epochs: 1
  tanh_units: 0
  lstm_units: 0
  max_order: 4
"""
PROBE_KINDS = "sentence_vectors", "role_probe"  # whose sentences the grammar can also generate
PAIRS = grammar.generate(200, 0)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """A directory with a profile, its files in `text`, and its complete run in `run`."""
    home = tmp_path_factory.mktemp("finished")
    (home / "text").mkdir()
    (home / "own.yaml").write_text(PROFILE)
    (home / "text/pairs.tsv").write_text("".join(f"{p['en']}\t{p['fr']}\n" for p in PAIRS))
    for code in ("en", "es"):
        (home / f"text/{code}.txt").write_text("\n".join(grammar.generate_paragraphs(code, 99, 0)))
    execute_notebooks(None, str(home / "own.yaml"), home / "run", "")
    return home


@pytest.fixture
def home(finished, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(finished, tmp_path / "home"))
    return Path.cwd()


def read_results(directory):
    paths = sorted(Path(directory, "results").rglob("*.csv"))
    return {f"{p.parent.name}/{p.stem}": p.read_text() for p in paths}


def delete(*paths):
    for path in paths:
        shutil.rmtree(path)


def load_losses(overrides=(), **filters):
    return TranslationRecords(Study("own.yaml", "run", overrides)).load("losses", **filters)


def test_runs_of_different_seeds_combine_into_the_tables_of_one_run(home, capsys):
    run_models("own.yaml", Path("first"), "*-1", [])
    run_models("own.yaml", Path("second"), "reversed-2, forward-2", [])
    assert {path.name for path in home.glob("first/models/[!.]*")} == {"reversed-1", "forward-1"}
    for name in ("records", "models/reversed-2"):  # only an ensemble's members need their weights
        shutil.copytree(home / "second" / name, home / "first" / name, dirs_exist_ok=True)
    capsys.readouterr()
    execute_notebooks("03,04,05,06", "own.yaml", "first", "")
    assert "training for" not in capsys.readouterr().err
    combined, expected = read_results("first"), read_results("run")
    names = combined.keys() - {"results/decoding_cost"}
    assert {"results/reversal", "results/table_1", "results/table_2", "comparisons/A3"} < names
    assert {name: combined[name] for name in names} == {name: expected[name] for name in names}


def list_published_names():
    return {path.name for path in Path("published").rglob("*.*")}


def test_publishing_a_partial_run_keeps_the_other_records(home):
    copy_records(Study("own.yaml", "run"), Path("published"))
    expected = list_published_names()
    assert expected > {path.name for path in home.glob("run/records/*/*/*")}
    delete("run/records/characters", "run/records/translation/losses")
    copy_records(Study("own.yaml", "run"), Path("published"))
    assert list_published_names() == expected


def test_publishing_deletes_only_the_records_of_other_settings(home):
    copy_records(Study("own.yaml", "run"), Path("published"))
    original = list_published_names()
    copy_records(Study("own.yaml", "run", "experiments.forward_seeds=1"), Path("published"))
    expected = {name for name in original if not name.startswith("forward-2.")}
    assert list_published_names() == expected != original


def test_analysis_needs_no_weights_corpus_or_tensorflow(home):
    expected = read_results("run")
    delete("text", "run/models", "run/data", "run/cache", "run/smt", "run/results")
    Path("blocked").mkdir()
    for name in ("tensorflow", "keras"):
        Path(f"blocked/{name}.py").write_text("raise SystemExit('imported')")
    paths = os.pathsep.join(map(str, [home / "blocked", Path(__file__).parents[1]]))
    environment = os.environ | {"PYTHONPATH": paths}
    exit_code, _, stderr = run_command("run", "own.yaml", "--out=run", "--only=2", env=environment)
    assert exit_code == 0, stderr
    script = "import notebook_support as n; n.execute_notebooks(None, 'own.yaml', 'run', '')"
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)
    with_text = {f"results/{name}" for name in ("table_3", "changed_examples", "char_samples")}
    assert read_results("run") == {n: text for n, text in expected.items() if n not in with_text}
    assert not Path("run/models").exists()


def test_records_hold_no_corpus_text(finished):
    lines = {pair[code] for pair in PAIRS for code in ("en", "fr")}
    lines |= set((finished / "text/es.txt").read_text().splitlines())
    paths = [
        p for p in finished.glob("run/records/*/*/*.parquet") if p.parent.name not in PROBE_KINDS
    ]
    assert len(paths) > 40
    for rows, metadata in map(read_record, paths):
        text = repr([metadata, *map(set, rows.select_dtypes(exclude="number").map(str).values.T)])
        assert not any(line[:40] in text for line in lines)
        assert finished.name not in text


def test_record_describes_its_model_data_code_and_hardware(finished):
    (path,) = finished.glob("run/records/translation/losses/forward-2.test.*")
    rows, metadata = read_record(path)
    config = metadata["models"]["forward-2"]
    assert (config["seed"], config["model"]["reverse"], len(rows)) == (2, False, 10)
    assert (set(metadata["data"]), set(metadata["digests"])) == (
        {"train", "test"},
        {"weights", "code"},
    )
    assert {"commit", "hardware", "versions"} < set(metadata)


def test_records_of_other_settings_are_kept_but_not_used(home, capsys):
    delete("run/models")
    original = load_losses(model="forward-1")
    assert not Path("run/models").exists()
    changed = load_losses("training.epochs=2", model="forward-1")
    assert "is not used, because it differs in epochs" in capsys.readouterr().err
    assert changed.loss.sum() < original.loss.sum()
    pd.testing.assert_frame_equal(load_losses(model="forward-1"), original)


def test_records_of_other_text_are_not_used_and_are_ambiguous_without_it(home):
    original = load_losses(model="forward-1")
    with Path("text/pairs.tsv").open("a") as file:
        file.write("The cat sings.\tLe chat chante.\n" * 30)
    assert not load_losses(model="forward-1").loss.equals(original.loss)
    delete("text")
    with pytest.raises(StudyError, match="from different text under the same file names"):
        load_losses(model="forward-1")


def test_one_missing_file_among_present_ones_is_an_error(home):
    Path("text/es.txt").unlink()
    with pytest.raises(StudyError, match=r"There is no file .*es\.txt"):
        CharacterRecords(Study("own.yaml", "run").characters).load("losses")


def test_edited_code_updates_a_record_only_where_its_model_remains(home, edit_module, capsys):
    delete("run/models/forward-2")
    paths = sorted(home.glob("run/records/translation/losses/forward-?.test.*"))
    before = [path.read_bytes() for path in paths]
    edit_module("seqstudy.inference.ensemble")
    load_losses(group="forward")
    assert [path.read_bytes() == content for path, content in zip(paths, before)] == [False, True]
    assert "are from other code" in capsys.readouterr().err
    with pytest.raises(UnavailableError, match="forward-2, of which this run has only records"):
        TranslationRecords(Study("own.yaml", "run")).require_inputs("forward-1", "forward-2")


def test_concurrent_jobs_share_a_run_directory(home):
    def run_job(name):
        arguments = "--out", "shared", "--models", name, "--set", "smt.train=false"
        return run_command("run", "own.yaml", *arguments)

    with ThreadPoolExecutor() as pool:
        for exit_code, _, stderr in pool.map(run_job, ["reversed-1", "reversed-2"]):
            assert exit_code == 0, stderr
    assert list(home.glob("shared/records/translation/translations/ensemble-of-2.test.*"))


def test_last_notebook_runs_those_whose_claims_are_missing(home, capsys):
    expected = read_verdicts(home / "run")
    Path("run/results/claims/A12.csv").unlink()
    execute_notebooks("09", "own.yaml", "run", "")
    assert read_verdicts(home / "run") == expected
    assert [path.name[:2] for path in home.glob("run/notebooks/*")] == ["07"]
    assert len(read_table(home / "run/results/claims.csv")) == 24


def test_unknown_model_is_refused_before_any_work(tmp_path):
    with pytest.raises(StudyError, match=r"no model reverse-1\. Did you mean reversed-1"):
        run_models("demo", tmp_path / "run", "forward-1,reverse-1", [])
    assert not (tmp_path / "run").exists()


def test_corrupt_or_newer_record_is_named(tmp_path):
    write_record(path := tmp_path / "a.parquet", pd.DataFrame({"a": [1]}), {"format_version": 2})
    with pytest.raises(StudyError, match="record format 2"):
        read_record(path)
    truncate_file(path)
    with pytest.raises(StudyError, match=r"a\.parquet is corrupt"):
        read_record(path)


def test_defaults_that_record_names_omit_are_unchanged():
    """A changed default would make stored records stand in for those of other settings."""
    text = {"source_language": "en", "target_language": "fr", "tokenizer": "moses"}
    text |= {"source_vocabulary": 6500, "target_vocabulary": 7000, "subwords": False}
    assert TextSettings(**text, max_training_words=200) == TextSettings()
    assert ModelSettings(layers=3, units=384, cell="lstm", reverse=True) == ModelSettings()
    assert TrainingSettings(recipe="tuned", epochs=9, batch_size=128) == TrainingSettings()
    assert (
        TrainingSettings(learning_rate=0.006, dropout=0.2, weight_decay=0.15) == TrainingSettings()
    )
    assert SmtSettings(nbest=1000, tuning_rounds=4) == SmtSettings()
