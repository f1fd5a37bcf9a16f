import os
import subprocess
import sys

import pytest

import seqstudy
from seqstudy.data import grammar
from seqstudy.utils.tensorflow_import import SKIP_INTEGRATIONS_VARIABLE
from support import TINY, format_overrides, run_command, write_file_pair


@pytest.fixture
def model_path(study):
    return study.train_model("reversed-1").path


def test_translate_keeps_lines_in_order(model_path, translator):
    exit_code, stdout, stderr = run_command(
        "translate", model_path, stdin=b"good night\n\n   \nthanks\n"
    )
    first, last = translator.translate(["good night", "thanks"])
    assert (exit_code, stdout) == (0, f"{first}\n\n\n{last}\n")
    assert "WARNING" not in stderr


def test_translate_nbest_writes_moses_format_with_scores_that_match_score(model_path, tmp_path):
    sources = ["The bird sleeps .", "A man follows the bee ."]
    text = "\n".join(sources).encode("utf-16")
    _, stdout, _ = run_command(
        "translate", model_path, model_path, "--nbest", 3, "--encoding", "utf-16", stdin=text
    )
    ids, hypotheses, _, scores = zip(*(line.split(" ||| ") for line in stdout.splitlines()))
    assert "".join(ids) == "000111"
    files = write_file_pair(
        tmp_path, "\n".join(sources[int(n)] for n in ids), "\n".join(hypotheses)
    )
    _, stdout, _ = run_command(
        "score", model_path, "--source", files["source"], "--target", files["target"], "--tokenized"
    )
    assert list(map(float, stdout.split())) == pytest.approx(list(map(float, scores)), abs=2e-4)


def test_translate_refuses_overlong_line_with_its_number(model_path):
    exit_code, stdout, stderr = run_command(
        "translate", model_path, stdin=b"fine\n" + b"word " * 100_000
    )
    assert (exit_code, stdout) == (1, "")
    assert stderr.startswith("seqstudy: Standard input, line 2: longer than the limit of 1,000")


def test_trained_model_loads_after_training_files_are_deleted(tmp_path):
    texts = ("\n".join(pair[side] for pair in grammar.generate(100, 0)) for side in ("en", "fr"))
    files = write_file_pair(tmp_path, *(text.encode("latin-1") for text in texts))
    overrides = {key: value for key, value in TINY.items() if not key.startswith("corpus")}
    exit_code, stdout, stderr = run_command(
        *("train", "--source", "train.en", "--target", "train.fr", "--out", "model"),
        *("--encoding", "latin-1", *format_overrides(overrides)),
        cwd=tmp_path,
    )
    assert (exit_code, stdout) == (0, "model\n")
    assert "95 training pairs" in stderr
    for path in files.values():
        path.unlink()
    assert "▁chèvre" in seqstudy.load(tmp_path / "model").target.vocabulary.words


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run --set search.beam_sise=12", "Did you mean search.beam?"),
        ("run --only 01,42", "no notebook 42"),
        ("train --out m --source a", "both --source and --target"),
        ("figures .", "no result tables"),
    ],
)
def test_invalid_argument_gives_one_line_error_and_writes_nothing(tmp_path, arguments, message):
    exit_code, _, stderr = run_command(*arguments.split(), cwd=tmp_path)
    assert (exit_code, stderr.count("\n"), list(tmp_path.iterdir())) == (1, 1, [])
    assert message in stderr


def test_cli_runner_and_figures_do_not_import_tensorflow():
    modules = "seqstudy.cli, seqstudy.study.runner, seqstudy.figures, seqstudy.study.examples"
    modules += ", seqstudy.study.model_configs, seqstudy.study.comparison"
    script = f"import sys, {modules}; sys.exit('tensorflow' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


@pytest.mark.parametrize("is_command", [True, False])
def test_only_the_command_imports_tensorflow_without_integrations(is_command):
    start = "seqstudy.cli.main()" if is_command else "seqstudy.load('tatoeba-en-fr')"
    script = f"""
import sys, seqstudy.cli
try:
    {start}
finally:
    print(*(name in sys.modules for name in ("keras", "pandas", "sklearn")))
"""
    environment = {k: v for k, v in os.environ.items() if k != SKIP_INTEGRATIONS_VARIABLE}
    command = [sys.executable, "-c", script, "translate", "tatoeba-en-fr"]
    output = subprocess.check_output(command, input="", text=True, env=environment)
    assert output == f"True {not is_command} {not is_command}\n"
