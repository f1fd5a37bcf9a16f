"""Kills the demo at 20 random times, and compares its tables with an uninterrupted run's.

python tests/kill_demo.py UNINTERRUPTED_RUN NEW_DIRECTORY

It takes several minutes.
"""

import os
import random
import re
import signal
import subprocess
import sys
from pathlib import Path

from seqstudy.utils.tables import read_table

KILL_COUNT, TIMEOUT_RANGE_SECONDS = 20, (5, 30)
KILL_METHODS = [(os.killpg, signal.SIGKILL), (os.kill, signal.SIGKILL), (os.killpg, signal.SIGINT)]
TIMED_CLAIMS = {"A7", "A13", "B8"}


def read_untimed_tables(run):
    tables = {}
    for path in sorted((run / "results").rglob("*.csv")):
        if path.stem not in TIMED_CLAIMS:
            table = read_table(path)
            table = table[~table.id.isin(TIMED_CLAIMS)] if "id" in table else table
            table = table.drop(columns=table.filter(regex="second|minutes"))
            tables[path.relative_to(run)] = table.to_csv()
    return tables


def main(uninterrupted_run, interrupted_run):
    rng = random.Random(0)
    command = [sys.executable, "-m", "seqstudy", "run", "--out", interrupted_run]
    notebooks = sorted(
        path.name.partition("_")[0] for path in (uninterrupted_run / "notebooks").iterdir()
    )
    remaining, kill_count = notebooks, 0
    while kill_count < KILL_COUNT:
        # Finished notebooks are skipped, or the signals would all fall in the first ones.
        arguments = [*command, "--only", ",".join(remaining)]
        options = {"stderr": subprocess.PIPE, "text": True, "start_new_session": True}
        process = subprocess.Popen(arguments, **options)
        try:
            stderr = process.communicate(timeout=rng.uniform(*TIMEOUT_RANGE_SECONDS))[1]
            assert process.returncode == 0, stderr
        except subprocess.TimeoutExpired:
            send_signal, signal_number = rng.choice(KILL_METHODS)
            send_signal(process.pid, signal_number)
            stderr, kill_count = process.communicate()[1], kill_count + 1
            last_line = stderr.strip().splitlines()[-1:]
            print(kill_count, send_signal.__name__, signal_number.name, last_line, flush=True)
        finished = re.findall(r"== (\w+?)_\w+ finished", stderr)
        remaining = [number for number in remaining if number not in finished] or notebooks
    subprocess.run(command, check=True)
    expected, actual = map(read_untimed_tables, (uninterrupted_run, interrupted_run))
    different = [name for name in expected | actual if expected.get(name) != actual.get(name)]
    assert not different, different
    print(f"All {len(expected)} tables are the same.")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
