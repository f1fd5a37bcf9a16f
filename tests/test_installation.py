"""The lock files and the Makefile. `.ci/run` also installs the lock on the newest Python."""

import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import Version

ROOT = Path(__file__).parents[1]


def read_locked_versions(lock_name, package):
    requirements = map(Requirement, (ROOT / lock_name).read_text().splitlines())
    return [Version(str(entry.specifier)[2:]) for entry in requirements if entry.name == package]


@pytest.mark.parametrize("lock_name", ["requirements.lock", "requirements-gpu.lock"])
def test_locked_numpy_can_import_tensorflow(lock_name):
    assert max(read_locked_versions(lock_name, "numpy")) < Version("2.6")


def test_locked_cudnn_supports_v100():
    assert max(read_locked_versions("requirements-gpu.lock", "nvidia-cudnn-cu12")) < Version("9.11")


@pytest.mark.parametrize("minor", [10, 14])
def test_unsupported_python_is_refused_by_name(tmp_path, minor):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert f"3.{minor}" not in SpecifierSet(project["requires-python"])
    (python := tmp_path / "python").write_text(
        f"#!{sys.executable}\nimport sys\nsys.version_info = (3, {minor}, 0)\nexec(sys.argv[2])\n"
    )
    python.chmod(0o755)
    arguments = ["make", "demo", f"PYTHON={python}", f"VENV={tmp_path}/venv"]
    process = subprocess.run(arguments, cwd=ROOT, capture_output=True, text=True)
    assert f"needs Python 3.11, 3.12 or 3.13, not 3.{minor}" in process.stderr
    assert not (tmp_path / "venv").exists()
