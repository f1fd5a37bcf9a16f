"""Times the tests, and whole studies from nothing. The other benchmarks use its run of `quick`."""

import subprocess
import tempfile
import timeit
from pathlib import Path

import pandas as pd
import typer

from processes import measure_command
from seqstudy.utils.tables import write_table


def main(out: Path = Path("runs/benchmark")) -> None:
    if (out / "quick").exists():
        raise typer.BadParameter(f"{out} has a run of quick, which would be reused. Delete it.")
    test_seconds = timeit.timeit(lambda: subprocess.run(["make", "test"], check=True), number=1)
    rows = [{"command": "make test", "seconds": test_seconds}]
    with tempfile.TemporaryDirectory() as directory:
        for profile in ("recorded", "demo", "quick"):
            run = out / profile if profile == "quick" else Path(directory, profile)
            measurement = measure_command("run", profile, "--out", run)
            rows.append({"command": f"seqstudy run {profile}"} | measurement)
    write_table(out / "studies.csv", table := pd.DataFrame(rows))
    print(table.round().to_string(index=False))


if __name__ == "__main__":
    typer.run(main)
