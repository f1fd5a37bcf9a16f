"""Times seqstudy and its peers interleaved, on the same data and cores. See docs/performance.md."""

import contextlib
import json
import os
import subprocess
import sys
import timeit
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
import pandas as pd
import typer

import inputs
from seqstudy import Study
from seqstudy.training import provenance
from seqstudy.utils.files import write_json
from seqstudy.utils.tables import read_table, write_table
from worker import load_lines

BENCHMARK_DIRECTORY = Path(__file__).resolve().parent
PEERS = {"OpenNMT-py": "peer_opennmt", "PyTorch": "peer_pytorch", "KenLM": "peer_kenlm"}
OPENNMT, PYTORCH, KENLM = ([name] for name in PEERS)
TEXT, CHARACTERS = [inputs.write_training], [inputs.write_characters]
MODELS = [*TEXT, inputs.write_models]


class Case(NamedTuple):
    task: str
    arguments: list
    peers: list[str]
    input_writers: list[Callable[[Path, Study], None]]
    target: float  # seqstudy's speedup over the fastest peer
    rounds: int = 3
    core_count: int | None = None  # by default, all


CASES = {
    "25 BLEU from raw text": Case("train_to_bleu", [25], OPENNMT, TEXT, 3, rounds=1),
    "training 2 x 256": Case("train", [2, 256, 10], OPENNMT + PYTORCH, TEXT, 1.2),
    "training 4 x 1,000": Case("train", [4, 1000, 1], OPENNMT + PYTORCH, TEXT, 1.2),
    "training with attention": Case("train", [2, 256, 10, True], OPENNMT, TEXT, 1.3),
    "beam 1": Case("translate", [[0], 1, 1000], OPENNMT, MODELS, 2, rounds=5),
    "beam 12": Case("translate", [[0], 12, 500], OPENNMT, MODELS, 2),
    "beam 12 with attention": Case("translate", [["attention"], 12, 500], OPENNMT, MODELS, 2),
    "ensemble of 5": Case("translate", [[0, 1, 2, 0, 1], 12, 128], OPENNMT, MODELS, 2),
    "rescoring": Case(
        "rescore", [inputs.RESCORED_SENTENCES], PYTORCH, [*MODELS, inputs.write_lists], 4
    ),
    "n-gram building": Case("build_ngrams", ["train"], KENLM, CHARACTERS, 2),
    "n-gram building, 10 times the text": Case(
        "build_ngrams", ["large"], [], [*CHARACTERS, inputs.write_large_characters], 2, rounds=1
    ),
    "n-gram scoring": Case("score_ngrams", [], KENLM, CHARACTERS, 1),
    "n-gram scoring on one core": Case("score_ngrams", [], KENLM, CHARACTERS, 1, core_count=1),
    "character RNN": Case("train_characters", [500, 128, 15], PYTORCH, CHARACTERS, 1.2),
}


def measure_peak_flops(size: int = 3000) -> float:
    """Return the floating-point operations per second of a large float32 matrix product."""
    matrix = np.ones((size, size), np.float32)
    return 2 * size**3 / min(timeit.repeat(lambda: matrix @ matrix, number=1, repeat=5))


def count_flops_per_token(case: Case, directory: Path) -> float | None:
    """Return the operations per token of the forward and backward matrix products."""
    if case.task == "train_characters":
        return 6 * case.arguments[0] * (case.arguments[0] + 86)
    if case.task != "train":
        return None
    layers, units, step_count, *attention = case.arguments
    arrays = list(np.load(directory / "batches.npz").values())
    source, target = (
        sum(map(np.count_nonzero, arrays[side : 2 * step_count : 2])) for side in (0, 1)
    )
    multiplications = (source + target) * layers * 8 * units**2 + target * units * 7000
    if attention:  # two projections, and an encoder whose recurrent products are halved
        multiplications += (3 * target - 2 * layers * source) * units**2
    return 6 * multiplications / (source + target - 2 * 128 * step_count)


@contextlib.contextmanager
def start_worker(
    python: Path, script: str, case: Case, directory: Path
) -> Iterator[Callable[[], dict]]:
    script_path = BENCHMARK_DIRECTORY / f"{script}.py"
    command = [python, script_path, directory, case.task, *map(json.dumps, case.arguments)]
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    cores = sorted(os.sched_getaffinity(0))[: case.core_count]
    with (
        (directory / f"{script}.log").open("w") as log,
        subprocess.Popen(
            command, stderr=log, preexec_fn=lambda: os.sched_setaffinity(0, cores), **pipes
        ) as process,
    ):

        def request_round() -> dict:
            print(file=process.stdin, flush=True)
            return json.loads(
                process.stdout.readline() or sys.exit(f"The worker failed: see {log.name}")
            )

        yield request_round


def run_interleaved_benchmark(case: Case, directory: Path, peers: Path) -> pd.DataFrame:
    """Return a row for each implementation. With several rounds, a warm-up comes first."""
    scripts = {"seqstudy": (Path(sys.executable), "ours")}
    scripts |= {name: (peers / "bin/python", PEERS[name]) for name in case.peers}
    rows = []
    with contextlib.ExitStack() as stack:
        rounds = {}
        for name, script in scripts.items():
            rounds[name] = stack.enter_context(start_worker(*script, case, directory))
            first = {"implementation": name} | rounds[name]()
            rows += [first] * (case.rounds == 1)
        for _ in range(case.rounds if case.rounds > 1 else 0):
            rows += [
                {"implementation": name} | request_round() for name, request_round in rounds.items()
            ]
    trials = pd.DataFrame(rows)
    trials["speed"] = trials.get("token_count", 1) / trials.seconds
    groups = trials.groupby("implementation", sort=False)
    table = groups.median().assign(rounds=case.rounds, peak_megabytes=groups.peak_megabytes.max())
    table["range_percent"] = 100 * (groups.speed.max() - groups.speed.min()) / table.speed
    table["speedup"], table["target"] = table.speed["seqstudy"] / table.speed, case.target
    if flops_per_token := count_flops_per_token(case, directory):
        table["peak_gigaflops"] = (peak_flops := measure_peak_flops()) / 1e9
        table["percent_of_peak"] = 100 * table.speed * flops_per_token / peak_flops
    if case.task in ("translate", "rescore"):
        own_output, peer_output = (
            np.array(load_lines(f"{directory}/{name}.out")) for name in ("ours", "peer")
        )
        table["same_output_percent"] = 100 * np.mean(own_output == peer_output)
    return table.reset_index()


def main(
    only: Annotated[list[str] | None, typer.Argument(help="Names of cases.")] = None,
    run: Annotated[Path, typer.Option(help="The quick study's directory.")] = Path(
        "runs/benchmark/quick"
    ),
    out: Annotated[Path, typer.Option(help="For inputs and results.")] = Path("runs/benchmark"),
    peers: Annotated[Path, typer.Option(help="The peers' environment.")] = Path(".peers"),
) -> None:
    study, directory, results = Study("quick", run), out.resolve(), out / "peers.csv"
    write_json(directory / "environment.json", provenance.describe_environment(), indent=2)
    for name, case in CASES.items():
        if only and name not in only:
            continue
        for write in case.input_writers:
            if not (marker := directory / f".{write.__name__}").exists():
                write(directory, study)
                marker.touch()
        table = run_interleaved_benchmark(case, directory, peers.absolute()).assign(case=name)
        print(table.set_index(["case", "implementation"]).round(2).to_string(), flush=True)
        other_cases = [read_table(results).query("case != @name")] if results.exists() else []
        write_table(results, pd.concat([*other_cases, table]))


if __name__ == "__main__":
    typer.run(main)
