"""Build hook that records the commit in a wheel, for `seqstudy.training.provenance`."""

import subprocess
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class CommitHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable" or not Path(self.root, ".git").exists():
            return
        arguments = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
        self.directory_handle = tempfile.TemporaryDirectory()  # deleted when the build exits
        path = Path(self.directory_handle.name, "COMMIT")
        path.write_bytes(subprocess.check_output(arguments, cwd=self.root))
        build_data["force_include"][str(path)] = "seqstudy/COMMIT"
