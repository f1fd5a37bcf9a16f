"""The software and hardware behind a result. Results are shared, so no host or path is recorded."""

import contextlib
import functools
import importlib.metadata
import platform
import re
import subprocess
from pathlib import Path
from typing import Any

from seqstudy.backends import hardware
from seqstudy.utils.code_digest import PACKAGE_DIRECTORY
from seqstudy.utils.keras_backend import get_backend_name
from seqstudy.utils.parallel import count_cores

PACKAGES = {"seqstudy", "keras", "numpy", "sacrebleu", "sacremoses", "scikit-learn", "sil-thot"}
PACKAGES |= {"pandas", "tensorflow", "tensorflow-text"}


def describe_environment() -> dict[str, Any]:
    """Return the `versions` of the main packages, and the `hardware`."""
    versions = {"python": platform.python_version()}
    for package in sorted(PACKAGES | {get_backend_name()}):
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):  # Thot, on Arm
            versions[package] = importlib.metadata.version(package)
    cpu_info = Path("/proc/cpuinfo")
    match = re.search(r"model name\s*: (.*)", cpu_info.read_text()) if cpu_info.exists() else None
    machine = {
        "system": f"{platform.system()} {platform.machine()}",
        "processor": match[1] if match else platform.processor(),
        "cores": count_cores(),
        "gpus": list(hardware.list_gpus().values()),
    }
    return {"versions": versions, "hardware": machine}


@functools.cache
def find_commit() -> str | None:
    """Return the library's commit, with `-dirty` after edits, or None if it is unknown."""
    if (path := PACKAGE_DIRECTORY / "COMMIT").exists():  # which building a wheel writes
        return path.read_text().strip()
    if not ((checkout := PACKAGE_DIRECTORY.parents[1]) / ".git").exists():
        return None
    arguments = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    with contextlib.suppress(OSError, subprocess.CalledProcessError):
        return subprocess.check_output(arguments, cwd=checkout, text=True).strip()
    return None
