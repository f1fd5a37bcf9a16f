import json
import subprocess
import sys
from pathlib import Path

SCRIPT = Path(__file__).parents[1] / "benchmarks/gpu.py"


def test_gpu_benchmark_saves_results_and_continues_after_a_failure(tmp_path, monkeypatch):
    monkeypatch.setenv("KERAS_BACKEND", "jax")
    monkeypatch.setenv("JAX_DISABLE_MOST_OPTIMIZATIONS", "1")
    options = ["--cases", "train-mixed", "beam-12", "--pytorch-python", tmp_path / "missing"]
    command = [sys.executable, SCRIPT, "--tiny", "--unroll", "2", "--out", tmp_path / "gpu.json"]
    assert subprocess.run([*command, *options], capture_output=True).returncode == 1
    training, failure, search, _ = json.loads((tmp_path / "gpu.json").read_bytes())
    assert "No such file" in failure["error"]
    assert training["dtype"] == "bfloat16"
    assert training["check_values"][-1] < training["check_values"][0]
    assert len(set(search["check_values"])) == 1
    assert min(training["words_per_second"], search["words_per_second"]) > 0
