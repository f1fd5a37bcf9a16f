import pandas as pd
import pytest

from seqstudy import Study
from seqstudy.data.readers.nbest import format_entry
from seqstudy.study.claims import Claim
from seqstudy.study.record_kinds import TranslationRecords
from seqstudy.study.report import delete_outdated_results, write_report
from seqstudy.utils.code_digest import PACKAGE_DIRECTORY
from seqstudy.utils.errors import StudyError
from support import TINY, truncate_file

NOTE = "From an earlier run, before a change to "


def write_file(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    return path


def save_table(study, name):
    study.save_table(name, pd.DataFrame({"split": ["test"]}))


def find_notes(study, table_name):
    """Write the report, and return what follows `NOTE` in it and in each exported table."""
    exported = [study.figures / f"tables/{table_name}.{suffix}" for suffix in ("md", "tex")]
    texts = [path.read_text().replace("\\_", "_") for path in (write_report(study), *exported)]
    return [text.partition(NOTE)[2] for text in texts]


def test_report_needs_no_model_or_data(tmp_path):
    page = write_report(Study("demo", tmp_path)).read_text()
    assert "have not been run" in page
    assert not (tmp_path / "data").exists()


@pytest.mark.parametrize("new_directory", ["original", "other"], ids=["in-place", "same-name"])
def test_results_of_changed_nbest_lists_are_marked(tmp_path, new_directory):
    text = Study("demo", tmp_path / "run", TINY).corpus.load_text("test")
    references = list(map(" ".join, text.reference_words))

    def create_study(directory_name, score):
        entries = [format_entry(n, line, "F0= 0", score) for n, line in enumerate(references)]
        path = write_file(tmp_path / directory_name / "test.nbest", "\n".join(entries))
        return Study("demo", tmp_path / "run", TINY | {"smt.test_lists": path})

    save_table(create_study("original", -1), "lists")
    assert find_notes(create_study(new_directory, -1), "lists") == [""] * 3
    study = create_study(new_directory, -2)
    assert all(note.startswith("smt.test_lists.") for note in find_notes(study, "lists"))
    save_table(study, "lists")
    assert find_notes(study, "lists") == [""] * 3


@pytest.mark.parametrize("new_directory", ["original", "other"], ids=["in-place", "same-name"])
def test_results_of_changed_probe_file_are_marked(tmp_path, new_directory):
    template = (PACKAGE_DIRECTORY / "config/probes/grammar.yaml").read_text()

    def create_study(directory_name, language):
        text = template.replace("language: en", f"language: {language}")
        path = write_file(tmp_path / directory_name / "probes.yaml", text)
        return Study("demo", tmp_path / "run", TINY | {"experiments.probe_file": path})

    with Claim(
        records := TranslationRecords(create_study("original", "de")),
        "A12",
        "",
        paper="",
        about="data",
    ):
        records.load("role_probe")  # another language needs no model
    assert find_notes(create_study(new_directory, "de"), "claims") == [""] * 3
    notes = find_notes(create_study(new_directory, "en"), "claims")
    assert all(note.startswith("experiments.probe_file.") for note in notes)


def test_only_outdated_results_are_deleted(tmp_path):
    save_table(earlier := Study("demo", tmp_path, TINY | {"seed": 2}), "lists")
    write_report(earlier)
    save_table(study := Study("demo", tmp_path, TINY), "sizes")
    delete_outdated_results(study)
    assert not list(tmp_path.rglob("lists.*"))
    assert (study.results / "sizes.csv").exists()


def test_results_of_edited_code_are_marked(tmp_path, edit_module):
    save_table(Study("demo", tmp_path, TINY), "sizes")
    edit_module("seqstudy.inference.beam_search")
    notes = find_notes(Study("demo", tmp_path, TINY), "sizes")
    assert all(note.startswith("the code.") for note in notes)


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("sizes.csv", r"sizes\.csv .*truncated\. Run its notebook again"),
        ("provenance/*.json", r"provenance/\w+\.json is corrupt\. Run all the notebooks again"),
    ],
)
def test_truncated_result_is_named_with_remedy_that_works(tmp_path, pattern, message):
    save_table(study := Study("demo", tmp_path, TINY), "sizes")
    (path,) = study.results.glob(pattern)
    truncate_file(path)
    with pytest.raises(StudyError, match=message):
        write_report(study)
    save_table(study, "sizes")
    assert find_notes(study, "sizes") == [""] * 3
