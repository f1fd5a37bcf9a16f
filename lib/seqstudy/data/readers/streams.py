"""Binary streams of plain files, compressed files and archive members.

An archive is addressed like a directory, as in `corpus.zip/train.en`. Nothing is extracted to disk.
"""

import bz2
import fnmatch
import glob
import gzip
import io
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any

from seqstudy.utils.errors import StudyError, format_suggestion

MAX_COMPRESSION_RATIO = 300  # text compresses about 4 to 1, and n-best lists up to 100 to 1
UNCHECKED_BYTES = 20_000_000  # the ratio is not enforced up to this decompressed size

_DECOMPRESSORS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".tgz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
_ARCHIVE_SUFFIXES = ".zip", ".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz"
_READ_ERRORS = OSError, EOFError, zlib.error, lzma.LZMAError, tarfile.TarError, zipfile.BadZipFile

NamedStream = tuple[str, IO[bytes]]  # a name for messages, and the decompressed bytes


def resolve_files(path: Path) -> list[tuple[Path, str]]:
    """Return the files on disk that a path, directory or glob pattern names.

    Returns:
        Each file with the rest of `path`, which selects archive members and is otherwise empty.
    """
    base = next(parent for parent in [path, *path.parents] if parent.exists())
    pattern = "/".join(path.parts[len(base.parts) :])
    if base.is_dir():
        matches = [base / name for name in glob.glob(pattern or "*", root_dir=base, recursive=True)]
        descendants = {file for match in matches for file in (match, *match.rglob("*"))}
        files = [
            (file, "")
            for file in sorted(descendants)
            if file.is_file() and not _is_hidden(file.relative_to(base).as_posix())
        ]
    else:
        files = [(base, pattern)] if _is_archive(base) or not pattern else []
    if not files:
        raise StudyError(f"There is no file {path}.")
    return files


def open_streams(path: Path) -> Iterator[NamedStream]:
    """Yield every file or member that `path` names. Each stream closes when the next is opened."""
    for file, pattern in resolve_files(path):
        with report_read_errors(str(file)), file.open("rb") as raw:
            if not _is_archive(file):
                yield str(file), _open_decompressed(file.name, raw, raw)
                continue
            names, has_match = [], False
            for name, open_member in _iter_members(file, raw):
                names.append(name)
                if _is_match(name, pattern):
                    has_match = True
                    yield f"{file}/{name}", _open_decompressed(name, open_member(), raw)
            if not has_match:
                hint = format_suggestion(pattern, names[:1000]) if names else "It is empty."
                raise StudyError(f"{file} has no member {pattern}. {hint}"[:1000])


@contextmanager
def open_stream(path: Path) -> Iterator[NamedStream]:
    """Open the one file or member that `path` names. It is an error if there are several."""
    (file, pattern), *other_files = resolve_files(path)
    if other_files or (_is_archive(file) and (not pattern or set(pattern) & set("*?["))):
        _check_single_file(path)
    with closing(open_streams(path)) as streams:  # type: ignore[type-var]
        name, stream = next(streams)
        if pattern and name.startswith(f"{file}/{pattern}/"):
            _check_single_file(path)
        with report_read_errors(name):
            yield name, stream


def get_uncompressed_suffix(name: str) -> str:
    """Return the lower-case suffix after decompression, such as `.tsv` for `a.tsv.gz`."""
    path = Path(name.lower())
    return Path(path.stem).suffix if path.suffix in _DECOMPRESSORS else path.suffix


@contextmanager
def report_read_errors(name: str) -> Iterator[None]:
    """Convert I/O and decompression errors into a `StudyError` about the file `name`."""
    try:
        yield
    except _READ_ERRORS as error:
        cause = getattr(error, "strerror", None) or error
        raise StudyError(f"Cannot read {name}: {cause}.") from error


def _check_single_file(path: Path) -> None:
    names = [name for name, _ in open_streams(path)]
    if len(names) > 1:
        raise StudyError(f"{path} holds {len(names):,} files. Name one, such as {names[-1]}.")


def _is_archive(file: Path) -> bool:
    return file.name.lower().endswith(_ARCHIVE_SUFFIXES)


def _is_hidden(name: str) -> bool:
    return any(part.startswith((".", "__MACOSX")) and part != ".." for part in name.split("/"))


def _is_match(name: str, pattern: str) -> bool:
    is_in_directory = not pattern or name.startswith(f"{pattern}/")
    return name == pattern or is_in_directory or fnmatch.fnmatchcase(name, pattern)


def _iter_members(file: Path, raw: IO[bytes]) -> Iterator[tuple[str, Callable[[], Any]]]:
    """Yield the name of each regular file in an archive, and a function that opens it."""
    if file.suffix.lower() == ".zip":
        with zipfile.ZipFile(raw) as archive:
            for info in archive.infolist():
                if not info.is_dir() and not _is_hidden(info.filename):
                    yield info.filename, partial(_open_zip_member, archive, info)
        return
    with tarfile.open(fileobj=_open_decompressed(file.name, raw, raw), mode="r|") as tar:
        for member in tar:
            if member.isfile() and not _is_hidden(name := member.name.removeprefix("./")):
                yield name, partial(tar.extractfile, member)


def _open_zip_member(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> IO[bytes]:
    try:
        return archive.open(info)
    except RuntimeError:  # includes NotImplementedError
        raise OSError("it is encrypted or its compression is unsupported. Extract it") from None


def _open_decompressed(name: str, stream: IO[bytes], raw: IO[bytes]) -> IO[bytes]:
    if open_compressed := _DECOMPRESSORS.get(Path(name).suffix.lower()):
        stream = open_compressed(stream)
    return stream if stream is raw else io.BufferedReader(_RatioLimitedStream(stream, raw), 2**16)


class _RatioLimitedStream(io.RawIOBase):
    """Fails once `stream` exceeds `MAX_COMPRESSION_RATIO` times the bytes consumed from `raw`."""

    def __init__(self, stream: Any, raw: IO[bytes]) -> None:
        self.stream, self.raw, self.byte_count = stream, raw, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = self.stream.readinto(buffer)
        self.byte_count += count
        if (
            self.byte_count > UNCHECKED_BYTES
            and self.byte_count > MAX_COMPRESSION_RATIO * self.raw.tell()
        ):
            raise OSError(
                f"it decompresses to over {MAX_COMPRESSION_RATIO} times its size, which is the "
                "limit. If it is valid text, decompress it first"
            )
        return count
