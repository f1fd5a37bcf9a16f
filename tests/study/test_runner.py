import json
import os
import re
import shutil
import subprocess
import sys

import nbformat
import pandas as pd
import pytest

import record
from seqstudy import Study
from seqstudy.figures import FIGURES
from seqstudy.study import recordings
from seqstudy.study.notebook_files import find_notebooks
from seqstudy.study.record_kinds import TranslationRecords
from seqstudy.study.report import write_report
from seqstudy.utils.files import lock_directory
from seqstudy.utils.tables import read_table
from support import TINY, format_overrides, run_command

SMALL = TINY | {
    "corpus.title": "pay $5 or $6 <script>",
    "experiments.max_depth": 2,
    "experiments.paper_recipe_epochs": 2,
    "experiments.timed_steps": 1,
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """A complete run from another directory, with a broken kernel under the default name."""
    home = tmp_path_factory.mktemp("elsewhere")
    kernel = home / "kernels/python3/kernel.json"
    kernel.parent.mkdir(parents=True)
    kernel.write_text(json.dumps({"argv": ["false"], "display_name": "x", "language": "python"}))
    environment = os.environ | {"JUPYTER_PATH": str(home), "PATH": os.defpath}
    exit_code, _, stderr = run_command(
        "run", "--out", "mon étude {1}", *format_overrides(SMALL), cwd=home, env=environment
    )
    assert exit_code == 0, stderr
    return home / "mon étude {1}"


@pytest.mark.parametrize("path", find_notebooks(), ids=lambda path: path.stem)
def test_notebook_has_standard_parameters_with_recorded_as_default(path):
    (cell,) = [
        c for c in nbformat.read(path, 4).cells if "parameters" in c.metadata.get("tags", [])
    ]
    values = {}
    exec(cell.source, {}, values)
    assert values == {"profile": "recorded", "out": None, "overrides": ""}


@pytest.mark.parametrize("path", find_notebooks(), ids=lambda path: path.stem)
def test_committed_notebook_is_small_and_has_outputs(path):
    cells = nbformat.read(path, 4).cells
    assert any(cell.get("outputs") for cell in cells)
    assert path.stat().st_size < 500_000


def test_recording_copies_notebook_outputs_without_local_paths(run):
    (path,) = find_notebooks("01")
    executed = nbformat.read(run / "notebooks" / path.name, 4)
    recorded = record.copy_outputs(nbformat.read(path, 4), executed)
    nbformat.validate(recorded)
    text = nbformat.writes(recorded)
    assert ("pay $5" in text, run.parent.name in text) == (True, False)
    recorded.cells[-1].source += "\n1"
    with pytest.raises(ValueError, match="has changed"):
        record.copy_outputs(recorded, executed)


def test_recording_copies_only_records_of_the_given_settings(run, tmp_path, monkeypatch):
    copy, directory = shutil.copytree(run, tmp_path / "copy"), tmp_path / "published"
    study = Study("demo", copy, SMALL | {"experiments.reversed_seeds": 1})
    record.copy_records(study, directory)
    monkeypatch.setattr(recordings, "find_recordings", lambda: {"main": directory})
    published = TranslationRecords(Study("recorded", tmp_path / "out"))
    expected = TranslationRecords(study).load("losses", group="reversed")
    pd.testing.assert_frame_equal(published.load("losses", group="reversed"), expected)
    counts = [len(list(path.rglob("reversed-2.*.parquet"))) for path in (copy, directory)]
    assert counts[0] > counts[1] == 0
    assert (directory / "table_3.csv").exists()


def test_recording_deletes_example_tables_together_with_outdated_records(run, tmp_path):
    copy, directory = shutil.copytree(run, tmp_path / "copy"), tmp_path / "published"
    record.copy_records(Study("demo", copy, SMALL), directory)
    shutil.rmtree(copy / "results")
    record.copy_records(Study("demo", copy, SMALL), directory)
    assert len(list(directory.glob("*.csv"))) == 3
    record.copy_records(Study("demo", copy, SMALL | {"training.epochs": 3}), directory)
    assert [path.stem for path in directory.glob("*.csv")] == ["char_samples"]


def test_run_evaluates_every_claim_and_labels_every_table_synthetic(run):
    claims = read_table(run / "results/claims.csv")
    assert list(claims.id) == [f"A{n}" for n in range(1, 16)] + [f"B{n}" for n in range(1, 10)]
    assert claims.id[claims.verdict == "not run"].tolist() == ["A14"]
    paths = (run / "results").rglob("*.csv")
    measured = [path for path in paths if path.stem not in ("compute", "departures")]
    labels = pd.concat(read_table(path).corpus for path in measured)
    assert "pay $5 or $6 <script> (synthetic)" in set(labels)
    assert labels.str.endswith("(synthetic)").all()


def test_result_provenance_records_settings_data_and_hardware(run):
    provenance_id = read_table(run / "results/table_1.csv").provenance[0]
    text = (run / f"results/provenance/{provenance_id}.json").read_text()
    provenance = json.loads(text)
    assert (provenance["settings"]["model"]["units"], provenance["settings"]["seed"]) == (8, 1)
    assert set(provenance["data_digests"]) == {"train", "valid", "test"}
    assert provenance["versions"]["pandas"] == pd.__version__
    assert provenance["hardware"]["cores"] > 0
    assert run.parent.name not in text


def test_table_1_has_the_rows_of_the_paper(run):
    table = read_table(run / "results/table_1.csv")
    assert table.paper_bleu.tolist() == [28.45, 33.30, 26.17, 30.59, 33.00, 33.27, 34.50, 34.81]
    assert table.system[0] == "1 attention model, beam 12"
    assert table.chrf.notna().all()


def test_only_best_validation_length_penalty_is_evaluated_on_test_set(run):
    table_1 = read_table(run / "results/table_1.csv")
    table = read_table(run / "results/length_penalties.csv").set_index(["split", "penalty"])
    valid, test = table.loc["valid"], table.loc["test"]
    assert set(test.index) == {0, valid.bleu.idxmax()}
    assert valid.length_ratio.is_monotonic_increasing
    assert test.bleu[0] == table_1.bleu.iloc[-1]
    assert test.lead.to_numpy() == pytest.approx(test.bleu.to_numpy() - table_1.bleu[1])


def test_table_2_has_the_rows_of_the_paper_and_the_baseline_of_table_1(run):
    first, second = (read_table(run / f"results/table_{n}.csv") for n in (1, 2))
    assert second.paper_bleu.dropna().tolist() == [33.30, 34.54, 37.0, 35.61, 35.85, 36.5, 45]
    assert second.bleu[0] == first.bleu[1]
    assert second.bleu.iloc[-1] == second.bleu.max()


def test_figures_are_redrawn_from_the_tables_alone(run, tmp_path):
    assert run_command("figures", run / "results", "--out", tmp_path)[0] == 0
    for name in FIGURES.keys() - {"strategies"}:
        for file in (f"{name}.png", f"{name}.pdf"):
            assert (tmp_path / file).read_bytes() == (run / "figures" / file).read_bytes()


def test_report_is_self_contained_and_shows_every_figure(run):
    page = (run / "report.html").read_text()
    assert page.index("test only the machinery") < page.index("<nav>") < page.index('id="claims"')
    assert page.index('id="claims"') < page.index("<figure>")
    assert set(re.findall(r'href="#([^"]+)', page)) <= set(re.findall(r'id="([^"]+)', page))
    assert page.count("<img") == len(FIGURES.keys() - {"strategies"})
    assert not re.search(r'<script|<link|<mark|(src|srcset|href)="(?!data:|#)', page)
    assert "&lt;script&gt;" in page


def test_report_marks_results_of_other_settings(run, tmp_path):
    copy = shutil.copytree(run, tmp_path / "copy")
    page = write_report(Study("demo", copy, SMALL | {"search.beam": 3})).read_text()
    marked = re.findall(r"<th>(\w)\d+</th>(?:(?!</tr>).)*a change to search.beam", page, re.DOTALL)
    assert marked == ["A"] * 15


def test_repeated_run_reuses_all_results(run):
    before = {path: path.read_bytes() for path in (run / "results").rglob("*.csv")}
    exit_code, _, stderr = run_command("run", "--out", run, "--only", "3", *format_overrides(SMALL))
    messages = [line for line in stderr.splitlines() if "is inconclusive" not in line]
    assert (exit_code, len(messages)) == (0, 3), stderr
    assert {path: path.read_bytes() for path in before} == before


def test_concurrent_run_in_same_directory_is_refused(tmp_path):
    with lock_directory(tmp_path / "run", inside=True):
        exit_code, _, stderr = run_command("run", "--out", tmp_path / "run")
    assert (exit_code, "Another process" in stderr) == (1, True)


@pytest.mark.parametrize(
    ("profile", "message"),
    [
        ("corpus: {train: {source: lost.en, target: lost.fr}}", "lost.en"),
        ("smt: {test_lists: custom.yaml}", "custom.yaml, line 1: not `id"),
        ("characters: {languages: {es: {format: lines, files: lost}}}", "There is no file"),
    ],
)
def test_invalid_input_stops_run_before_any_notebook(tmp_path, profile, message):
    (tmp_path / "custom.yaml").write_text(f"extends: demo\n{profile}\n")
    exit_code, _, stderr = run_command("run", "custom.yaml", cwd=tmp_path)
    assert (exit_code, message in stderr.splitlines()[-1], "==" in stderr) == (1, True, False)


def test_notebook_error_names_notebook_and_cell(tmp_path):
    overrides = TINY | {"training.learning_rate": 1e30, "devices.processes": 1}
    exit_code, _, stderr = run_command(
        "run", "--only", "7", *format_overrides(overrides), cwd=tmp_path
    )
    cause, location = stderr.splitlines()[-2:]
    assert (exit_code, cause.startswith("seqstudy: reversed-1: training diverged")) == (1, True)
    assert re.fullmatch(r"That was in cell \[\d\] of .*/07_sentence_vectors\.ipynb\.", location)


def run_papermill(directory, notebook, *arguments):
    command = [sys.executable, "-m", "papermill", notebook, "out.ipynb", *arguments]
    return subprocess.run(command, cwd=directory, capture_output=True, text=True)


def test_notebook_runs_standalone_under_papermill(tmp_path):
    process = run_papermill(
        tmp_path,
        find_notebooks("02")[0],
        "-p",
        "profile",
        "demo",
        "-p",
        "overrides",
        "model.reverse=false",
    )
    assert process.returncode == 0, process.stderr
    assert not read_table(tmp_path / "runs/demo/results/architecture.csv").reverse.item()


def test_mistyped_papermill_parameter_is_refused(tmp_path):
    process = run_papermill(tmp_path, find_notebooks("01")[0], "-p", "profil", "quick")
    assert "no parameter profil. Did you mean profile?" in process.stderr
    assert (process.returncode, (tmp_path / "runs").exists()) == (1, False)
