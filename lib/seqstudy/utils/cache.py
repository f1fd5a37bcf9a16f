"""The one cache. An entry is keyed by its inputs and by the code that computes it."""

import json
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from seqstudy.utils.code_digest import compute_code_digests
from seqstudy.utils.files import compute_digest, compute_file_digest, lock_directory, write_json
from seqstudy.utils.logging import logger

MANIFEST_NAME = "manifest.json"


class CacheEntry:
    """One cached result: a JSON value, or a directory of files. A corrupt one is recomputed.

    Args:
        parent: The directory that holds the entry.
        name: The start of its file name, which is followed by a digest.
        key: The settings and data digests that it depends on, serialisable as JSON.
        module_name: The module that computes it, usually `__name__`. Its code and that of all
            that it imports are part of the key.
    """

    def __init__(self, parent: Path, name: str, key: object, module_name: str) -> None:
        self.path = parent / f"{name}-{compute_digest(key, compute_code_digests(module_name))}"

    def load_or_compute(self, compute: Callable[[], Any]) -> Any:
        """Return the stored value, after storing `compute()` if there is none. It must be JSON."""
        path = self.path.with_suffix(".json")
        try:
            return json.loads(path.read_bytes())
        except ValueError:
            logger.info(f"{path} is corrupt, and is recomputed.")
        except FileNotFoundError:
            pass
        write_json(path, compute())
        return json.loads(path.read_bytes())

    def ensure_directory(self, write_files: Callable[[Path], object]) -> Path:
        """Return the entry's directory, after `write_files(directory)` if it is not complete.

        The files of an interrupted call are kept, so `write_files` may resume.
        """
        if self.is_complete():
            return self.path
        with lock_directory(self.path, wait=True):
            if self.is_complete():
                return self.path
            if (self.path / MANIFEST_NAME).exists():
                logger.info(f"{self.path} is corrupt, and is recomputed.")
                shutil.rmtree(self.path)
            self.path.mkdir(parents=True, exist_ok=True)
            write_files(self.path)
            write_json(self.path / MANIFEST_NAME, self._compute_manifest())
        return self.path

    def is_complete(self) -> bool:
        """Return whether the directory has a manifest, and every file in it has its digest."""
        try:
            manifest = json.loads((self.path / MANIFEST_NAME).read_bytes())
            return all(compute_file_digest(self.path / name) == manifest[name] for name in manifest)
        except (FileNotFoundError, ValueError):
            return False

    def _compute_manifest(self) -> dict[str, str]:
        paths = sorted(set(self.path.glob("[!.]*")) - {self.path / MANIFEST_NAME})
        return {path.name: compute_file_digest(path) for path in paths}
