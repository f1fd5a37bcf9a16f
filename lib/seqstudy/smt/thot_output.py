"""Checked writes for Thot, whose own writers report success after a short write."""

import contextlib
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from seqstudy.utils.errors import StudyError
from seqstudy.utils.files import write_atomically


def write_thot_files(write: Callable[[str], bool], stem: Path, suffixes: Sequence[str]) -> None:
    """Run one of Thot's writers, so that each of its files is either complete or absent.

    Args:
        write: Takes a path stem, writes files that start with it, and returns its success.
        stem: The stem of the files to create.
        suffixes: The files to keep. Any others that `write` creates are discarded.
    """
    with tempfile.TemporaryDirectory() as directory, contextlib.ExitStack() as stack:
        for suffix in suffixes:
            pipe_path = stack.enter_context(_open_checked_pipe(Path(f"{stem}{suffix}")))
            Path(directory, f"output{suffix}").symlink_to(pipe_path)
        if not write(f"{directory}/output"):
            raise StudyError(f"Thot could not write {stem}. Check for a full disk.")


@contextlib.contextmanager
def _open_checked_pipe(path: Path) -> Iterator[str]:
    """Yield the path of a pipe that is copied to `path`.

    A process does the copying, because Thot holds the interpreter lock while it writes.
    """
    with write_atomically(path) as temporary_path, temporary_path.open("wb") as output:
        pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen(["cat"], stdout=output, text=True, **pipes) as process:  # type: ignore[call-overload]
            yield f"/dev/fd/{process.stdin.fileno()}"
            _, message = process.communicate()
        if process.returncode:
            raise OSError(message.rpartition(": ")[2].strip() or "short write")
