"""Profiles seqstudy's time by operation in the benchmark's cases, on one core.

Run it after run.py.
"""

import os
import tempfile
import time
from pathlib import Path

import pandas as pd
import typer

import ours
from run import CASES
from seqstudy.utils.tables import write_table
from seqstudy.utils.tensorflow_import import import_tensorflow
from worker import Round

PROFILED_TASKS = "train", "train_characters", "translate", "rescore"
CATEGORIES = {
    "matmul": ["MatMul"],
    "softmax": ["BiasAdd", "Max", "Sub", "Exp", "Sum"],
    "top_k": ["TopK"],
    "other_operations": [""],
}


def classify_operation(name: str) -> str:
    return next(key for key, parts in CATEGORIES.items() if any(part in name for part in parts))


def profile_operations(run_round: Round) -> dict[str, float]:
    """Return the percentage of time in each category of TensorFlow operation, and in none."""
    profiler = import_tensorflow().profiler.experimental
    from tensorflow.tsl.profiler.protobuf.xplane_pb2 import XSpace

    run_round()
    with tempfile.TemporaryDirectory() as directory:
        with profiler.Profile(directory):
            start_time = time.perf_counter()
            run_round()
            seconds = time.perf_counter() - start_time
        trace = XSpace.FromString(next(Path(directory).rglob("*.xplane.pb")).read_bytes())
    percent = dict.fromkeys(CATEGORIES, 0.0)
    for plane in trace.planes:
        for event in (event for line in plane.lines for event in line.events):
            _, _, operation = plane.event_metadata[event.metadata_id].name.partition(":")
            if operation.isidentifier():
                percent[classify_operation(operation)] += 100 * event.duration_ps / 1e12 / seconds
    return {**percent, "python_and_dispatch": 100 - sum(percent.values())}


def main(out: Path = Path("runs/benchmark")) -> None:
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    os.chdir(out)
    rows = [
        {"case": name} | profile_operations(getattr(ours, case.task)(*case.arguments))
        for name, case in CASES.items()
        if case.task in PROFILED_TASKS
    ]
    write_table(Path("breakdown.csv"), table := pd.DataFrame(rows))
    print(table.round(1).to_string(index=False))


if __name__ == "__main__":
    typer.run(main)
