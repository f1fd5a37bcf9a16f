"""Atomic writes, locks and digests: a crash, a full disk or a second process loses nothing."""

import functools
import hashlib
import io
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import filelock
import numpy as np

from seqstudy.utils.errors import StudyError

LOCK_TIMEOUT_SECONDS = 3  # the workers of a killed run take a moment to exit
MIN_MEMOIZED_BYTES = 1_000_000


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which is renamed to `path` if the block succeeds."""
    # The suffix stays last because Keras, NumPy and matplotlib choose a format by it.
    temporary_path = path.with_name(f".partial-{path.name}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield temporary_path
        with temporary_path.open("rb+") as file:
            os.fsync(file.fileno())
        temporary_path.replace(path)
    except OSError as error:
        raise StudyError(
            f"Cannot write {path}: {error.strerror or error}. Nothing saved earlier was lost; "
            "correct that and run the same command again."
        ) from error
    finally:
        if temporary_path.exists():
            temporary_path.unlink()


def write_text(path: Path, text: str) -> None:
    """Write `text` atomically, as UTF-8."""
    with write_atomically(path) as temporary_path:
        temporary_path.write_text(text, encoding="utf-8", newline="\n")


def write_json(path: Path, content: object, indent: int | None = None) -> None:
    """Write `content` atomically, as JSON."""
    write_text(path, json.dumps(content, ensure_ascii=False, indent=indent) + "\n")


def write_array(path: Path, array: np.ndarray) -> None:
    """Write `array` atomically, as `.npy`."""
    np.save(buffer := io.BytesIO(), array)  # given a path, it would write through C's own buffer
    with write_atomically(path) as temporary_path:
        temporary_path.write_bytes(buffer.getbuffer())


def read_json(path: Path, remedy: str) -> Any:
    """Parse a JSON file. If it is corrupt, the error names `path` and ends with `remedy`."""
    try:
        return json.loads(path.read_bytes())
    except ValueError:
        raise StudyError(f"{path} is corrupt. {remedy}") from None


@contextmanager
def lock_directory(
    directory: Path, inside: bool = False, holder: str = "Another process", wait: bool = False
) -> Iterator[None]:
    """Hold an exclusive lock on `directory`, or raise `StudyError` after a short timeout.

    Args:
        directory: What to lock. It need not exist.
        inside: Put the lock file inside it, which needs no writable parent. A lock file beside
            it allows its holder to move it.
        holder: How the error message refers to the process that holds the lock.
        wait: Block until the lock is free, where its holder computes the same result.
    """
    directory = directory.resolve()
    lock_path = directory / ".lock" if inside else directory.with_name(f".{directory.name}.lock")
    try:
        lock = filelock.FileLock(lock_path).acquire(-1 if wait else LOCK_TIMEOUT_SECONDS)
    except filelock.Timeout:
        raise StudyError(
            f"{holder} is working on {directory}. Wait for it, or choose another directory."
        ) from None
    with lock:
        yield


def compute_digest(*values: object) -> str:
    """Return 16 hexadecimal digits that identify JSON-serialisable `values`."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:16]


def compute_file_digest(path: Path, algorithm: str = "sha256") -> str:
    """Hash a file's bytes. A large file is read once per process, unless it is modified."""
    stat = path.stat()
    hash_file = _hash_file if stat.st_size > MIN_MEMOIZED_BYTES else _hash_file.__wrapped__
    version = stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns
    return hash_file(path, algorithm, version)


@functools.cache
def _hash_file(path: Path, algorithm: str, version: tuple[int, ...]) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, algorithm).hexdigest()
