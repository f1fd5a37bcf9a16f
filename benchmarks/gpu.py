"""Times the paper's model on one GPU, under JAX and under PyTorch with cuDNN.

Both sides get the same weights and token ids, so their `check_values` should agree. Each
measurement is a process of its own, and its result or error is saved as soon as it ends.
"""

import argparse
import json
import subprocess
import sys
import time
from pathlib import Path

# The task and the precision. Models always translate in float32.
CASES = {
    "train-mixed": ("train", "mixed"),
    "beam-12": ("search", "float32"),
    "train-float32": ("train", "float32"),
}
SIDES = "ours", "pytorch"


def measure(case: str, side: str, arguments: argparse.Namespace) -> dict:
    """Return the result of one measurement, or its `error`."""
    request = dict(zip(("task", "precision"), CASES[case]), is_tiny=arguments.tiny)
    request |= {"unroll": arguments.unroll} if side == "ours" else {}
    python = sys.executable if side == "ours" else arguments.pytorch_python
    command = [python, Path(__file__).with_name(f"gpu_{side}.py"), json.dumps(request)]
    try:
        process = subprocess.run(command, capture_output=True, text=True, timeout=arguments.timeout)
    except (OSError, subprocess.TimeoutExpired) as error:
        return {"error": str(error)}
    if process.returncode:
        return {"error": f"Exit code {process.returncode}: {process.stderr[-2000:]}"}
    return json.loads(process.stdout.splitlines()[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("runs/gpu.json"))
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--sides", nargs="+", choices=SIDES, default=SIDES)
    parser.add_argument("--pytorch-python", default=sys.executable, help="a Python with PyTorch")
    parser.add_argument("--unroll", type=int, help="time steps per iteration of JAX's loops")
    parser.add_argument("--timeout", type=float, default=120, help="seconds per measurement")
    parser.add_argument("--tiny", action="store_true", help="a size for testing on a CPU")
    arguments = parser.parse_args()
    arguments.out.parent.mkdir(parents=True, exist_ok=True)
    results = []
    for case in arguments.cases:
        speeds = []
        for side in arguments.sides:
            start_time = time.perf_counter()
            result = {"case": case, "side": side} | measure(case, side, arguments)
            results.append(result | {"process_seconds": time.perf_counter() - start_time})
            arguments.out.write_text(json.dumps(results, indent=2) + "\n")
            print(json.dumps(results[-1]), flush=True)
            speeds.append(result.get("words_per_second"))
        if len(speeds) == 2 and all(speeds):
            print(
                f"{case}: {' / '.join(arguments.sides)} = {speeds[0] / speeds[1]:.2f}", flush=True
            )
    sys.exit(any("error" in result for result in results))


if __name__ == "__main__":
    main()
