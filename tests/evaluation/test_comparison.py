import pytest
import sacrebleu

import seqstudy
from seqstudy.utils.errors import StudyError
from support import run_command


@pytest.fixture(scope="module")
def text(study):
    return study.corpus.load_text("valid")


def test_scores_match_sacrebleu_on_untouched_baseline(translator, text):
    baseline = [line.replace("'", "\u2019") for line in text.references]
    table = seqstudy.evaluate(translator, text.sources, text.references, baseline=baseline, beam=2)
    outputs = translator.translate(text.sources, beam=2), baseline
    expected = [sacrebleu.corpus_bleu(lines, [text.references]).score for lines in outputs]
    assert table.sacrebleu.tolist() == pytest.approx([*expected, expected[0] - expected[1]])
    assert table.sacrebleu[1] < table.bleu[1] == pytest.approx(100)
    assert table.p_value[2] < 0.01


def test_small_test_set_gets_no_interval_or_p_value(translator, text):
    lines = text.references[:2]
    table = seqstudy.evaluate(translator, text.sources[:2], lines, baseline=lines)
    assert (table.bleu[1], table.filter(regex="_low|p_value").size) == (pytest.approx(100), 0)


def test_unequal_line_counts_are_refused(translator):
    with pytest.raises(StudyError, match="2 sources but 1 in baseline"):
        seqstudy.evaluate(translator, ["a", "b"], ["c", "d"], baseline=["e"])


def test_command_finds_no_difference_from_the_models_own_output(study, translator, text, tmp_path):
    sources = text.sources[:100]
    files = {"source": sources, "reference": text.references[:100]}
    files["baseline"] = translator.translate(sources)
    for name, lines in files.items():
        (tmp_path / name).write_text("\r\n".join(lines), "utf-8-sig")
    options = [f"--{name}={tmp_path / name}" for name in files]
    exit_code, output, stderr = run_command(
        "evaluate", study.train_model("reversed-1").path, *options
    )
    assert exit_code == 0, stderr
    (row,) = [line for line in output.splitlines() if "minus" in line]
    assert {float(cell) for cell in row.split("|")[2:] if cell.strip()} == {0, 1}
    assert "nrefs:1|case:mixed" in output
