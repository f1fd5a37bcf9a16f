"""The worker process of an implementation: prepare one task, then run a round on each request.

    python IMPLEMENTATION.py DIRECTORY TASK [ARGUMENT...]

This runs in the peers' environment too, so it imports nothing from seqstudy.
"""

import json
import os
import resource
import sys
import time
from collections.abc import Callable
from pathlib import Path

# Runs the task once. It may return its own metrics, which can replace `seconds`.
Round = Callable[[], dict[str, float] | None]


def load_lines(path: str) -> list[str]:
    return Path(path).read_text(encoding="utf-8").split("\n")[:-1]


def write_lines(path: str, lines: list[str]) -> None:
    Path(path).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


def serve(*tasks: Callable[..., Round]) -> None:
    directory, name, *arguments = sys.argv[1:]
    responses = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # the libraries' output goes to the log
    os.chdir(directory)
    run_round = {task.__name__: task for task in tasks}[name](*map(json.loads, arguments))
    for _ in sys.stdin:
        start_time = time.perf_counter()
        task_metrics = run_round() or {}
        seconds = time.perf_counter() - start_time
        metrics = {"seconds": seconds, "peak_megabytes": _read_peak_megabytes()} | task_metrics
        print(json.dumps(metrics), file=responses)


def _read_peak_megabytes() -> float:
    """Return the peak memory of this process or its largest child."""
    # This process's `ru_maxrss` would include its parent's peak.
    own_kibibytes = int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])
    return max(own_kibibytes, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss) * 1024 / 1e6
