"""A command's time, and the peak memory of all its processes together."""

import contextlib
import os
import subprocess
import sys
import time
from pathlib import Path

import psutil


def measure_command(
    *arguments: object, stdin: Path = Path(os.devnull), stdout: Path = Path(os.devnull)
) -> dict[str, float]:
    """Run `seqstudy` with `arguments`, and return `seconds` and `peak_megabytes`."""
    command, peak_bytes = [sys.executable, "-m", "seqstudy", *map(str, arguments)], 0
    with stdin.open() as input_file, stdout.open("w") as output_file:
        start_time = time.perf_counter()
        process = psutil.Popen(command, stdin=input_file, stdout=output_file)
        while process.poll() is None:
            with contextlib.suppress(psutil.Error):
                process_tree = [process, *process.children(recursive=True)]
                total_bytes = sum(member.memory_info().rss for member in process_tree)
                peak_bytes = max(peak_bytes, total_bytes)
            time.sleep(0.05)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return {"seconds": time.perf_counter() - start_time, "peak_megabytes": peak_bytes / 1e6}
