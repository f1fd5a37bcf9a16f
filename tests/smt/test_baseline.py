import platform
import resource
import sys

import numpy as np
import psutil
import pytest

from seqstudy import Study
from seqstudy.data import grammar
from seqstudy.utils.errors import StudyError
from seqstudy.utils.tables import read_table
from support import TINY, compute_tokenized_bleu, format_overrides, run_command, write_file_pair


@pytest.fixture(scope="module")
def baseline(tmp_path_factory):
    if (sys.platform, platform.machine()) == ("linux", "aarch64"):
        pytest.skip("sil-thot has no build for Linux on Arm")
    directory, pairs = tmp_path_factory.mktemp("phrases à {deux}"), grammar.generate(1200, 0)
    edge_cases = [
        "",
        "The dog sees ||| NULL <s> % _ wombat.",
        "The dog runs and " * 60 + "the cat sleeps.",
    ]
    train = ("".join(f"{pair[side]}\n" for pair in pairs[100:]) for side in ("en", "fr"))
    test = (
        "\n".join([*edge_cases, *(pair[side] for pair in pairs[:100])]) for side in ("en", "fr")
    )
    files = {
        "corpus.train": write_file_pair(directory, *train),
        "corpus.test": write_file_pair(directory, *test, "test"),
    }
    overrides = {"text.subwords": False, "text.target_vocabulary": 60, "smt.nbest": 20}
    return Study("demo", directory, files | overrides).baseline


def test_baseline_translates_words_outside_lstm_vocabulary(baseline):
    references = baseline.corpus.load_text("test").reference_words
    output = baseline.get_words("test")
    assert compute_tokenized_bleu(output[3:], references[3:]) > 70
    assert {word for words in output[3:] for word in words} - {
        *baseline.corpus.target_vocabulary.words
    }


def test_nbest_lists_are_full_distinct_and_in_file_order(baseline):
    lines = [
        line.split(" ||| ") for line in baseline.get_lists_path("test").read_text().splitlines()
    ]
    lists = baseline.load_lists("test")
    assert [line[1] for line in lines] == [
        hypothesis for entries in lists for hypothesis in entries.hypotheses
    ]
    assert np.median([len(entries.hypotheses) for entries in lists]) == 20


def test_empty_reserved_and_long_sources_get_lists(baseline):
    blank, reserved, long, *_ = baseline.get_words("test")
    assert blank == []
    assert {"|", "NULL", "%", "_", "wombat", "chien"} <= set(reserved)
    assert long.count("chien") == 60


def test_alignments_link_most_words_near_diagonal(baseline):
    links = np.vstack([pair["links"] for pair in baseline.load_alignments()])
    assert np.mean(np.abs(links[:, 0] - links[:, 1]) <= 2) > 0.9
    assert len(links) > 0.9 * sum(pair["words"] for pair in baseline.load_alignments())


@pytest.mark.parametrize(
    ("change", "reason"),
    [({"smt.train": False}, "smt.train is off"), ({"smt.max_words": 9}, "smt.max_words")],
)
def test_skip_reason_names_setting(tmp_path, change, reason):
    assert reason in Study("demo", tmp_path, TINY | change).explain_missing_baseline()


@pytest.mark.skipif(sys.platform != "linux", reason="sets limits of other processes")
@pytest.mark.parametrize("writer", ["PhraseModel.print_phrase_table", "HmmAlignmentModel.print"])
def test_rerun_after_short_write_equals_uninterrupted_run(tmp_path, monkeypatch, writer):
    thot = pytest.importorskip("thot")
    class_name, method_name = writer.split(".")
    thot_class = getattr(thot.translation if "Phrase" in writer else thot.alignment, class_name)
    write, limits = getattr(thot_class, method_name), resource.getrlimit(resource.RLIMIT_FSIZE)

    def write_to_full_disk(*arguments, **options):
        processes = [psutil.Process(), *psutil.Process().children()]
        for process in processes:
            process.rlimit(resource.RLIMIT_FSIZE, (20_000, limits[1]))
        try:
            return write(*arguments, **options)
        finally:
            for process in processes:
                process.rlimit(resource.RLIMIT_FSIZE, limits)

    def read_lists(name):
        study = Study("demo", tmp_path / name, TINY | {"smt.tuning_rounds": 1})
        return study.baseline.get_lists_path("test").read_text()

    with monkeypatch.context() as patch:
        patch.setattr(thot_class, method_name, write_to_full_disk)
        with pytest.raises(StudyError, match="Cannot write"):
            read_lists("interrupted")
    assert read_lists("interrupted") == read_lists("uninterrupted")


def test_twenty_pairs_give_inconclusive_verdicts_in_notebook_05(tmp_path):
    pairs = [f"{pair['en']}\t{pair['fr']}\n" for pair in grammar.generate(20, 0)]
    (tmp_path / "pairs.tsv").write_text("".join(pairs))
    overrides = {key: value for key, value in TINY.items() if not key.startswith("corpus")}
    overrides |= {"corpus.train": "pairs.tsv", "experiments.reversed_seeds": 2}
    overrides |= {"experiments.forward_seeds": 0, "devices.processes": 1}
    exit_code, _, messages = run_command(
        "run", "--only", "05", *format_overrides(overrides), cwd=tmp_path
    )
    assert exit_code == 0, messages
    claims = read_table(tmp_path / "runs/demo/results/claims.csv")
    assert claims.verdict.tolist() == ["inconclusive"] * 3


def test_sample_pairs_limits_the_training_set_and_lifts_the_word_limit(tmp_path):
    study = Study("demo", tmp_path, TINY | {"smt.max_words": 1000, "smt.sample_pairs": 40})
    assert study.data_summary["source_tokens"] > 1000
    assert (study.explain_missing_baseline(), len(study.baseline.load_alignments())) == (None, 40)
