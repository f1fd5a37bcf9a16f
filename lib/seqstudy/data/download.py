"""Public files, from the mirror, the cache or the network, verified by their hashes."""

import hashlib
import os
from collections.abc import Iterable
from http import HTTPStatus
from pathlib import Path

import platformdirs
import requests
import tenacity

from seqstudy.config.corpus import Download
from seqstudy.data.readers.streams import open_streams, report_read_errors, resolve_files
from seqstudy.utils.errors import StudyError
from seqstudy.utils.files import compute_file_digest, lock_directory, write_atomically
from seqstudy.utils.logging import create_progress_bar, logger

MAX_ATTEMPTS = 6
FIRST_BACKOFF_SECONDS = 1.0  # doubles with each attempt
TIMEOUT_SECONDS = 30
CHUNK_BYTES = 2**16
TRANSIENT_STATUS_CODES = {408, 429, 500, 502, 503, 504}


class DownloadError(StudyError):
    """A public file is neither on disk nor available at its URL."""


def get_cache_path(file: Download) -> Path:
    """Return the path that `file` is downloaded to."""
    directory = os.environ.get("SEQSTUDY_CACHE") or platformdirs.user_cache_dir("seqstudy")
    return Path(directory).expanduser() / file.name


def find_local_copy(file: Download) -> Path | None:
    """Return the path of `file` in the mirror or else in the cache, or None."""
    mirror = os.environ.get("SEQSTUDY_MIRROR")
    if mirror and (mirror_path := Path(mirror).expanduser() / file.name).is_file():
        return mirror_path
    return cache_path if (cache_path := get_cache_path(file)).is_file() else None


def is_local(file: Path | Download) -> bool:
    """Return whether `file` can be read without a download."""
    try:
        return bool(find_local_copy(file) if isinstance(file, Download) else resolve_files(file))
    except StudyError:
        return False


def download_missing(files: Iterable[Path | Download]) -> None:
    """Download those of `files` that are public and have no local copy."""
    for file in files:
        if isinstance(file, Download) and not find_local_copy(file):
            _download(file)


def fetch(file: Path | Download) -> Path:
    """Return the verified path of `file`, after downloading it if necessary.

    For an archive member the path continues into the archive, as the readers expect.
    """
    if isinstance(file, Path):
        if not all(path.is_file() for path, _ in resolve_files(file)):
            raise StudyError(f"{file} is read more than once, so it must be a file, not a pipe.")
        return file
    if not (path := find_local_copy(file)):
        path = _download(file)
    elif not _has_expected_hash(path, file):
        raise StudyError(f"{path} has the wrong hash. Delete it, or replace it with a valid copy.")
    return path / (file.member or "")


def compute_content_digest(file: Path | Download) -> list[str]:
    """Return digests that depend on the content of `file`, and not on its path."""
    if isinstance(file, Download) and file.members_sha256:
        return [file.members_sha256]
    if isinstance(file, Download) and file.sha256:  # so that prepared data needs no archive
        return [file.sha256 + (file.member or "")]
    return [compute_file_digest(path) + member for path, member in resolve_files(fetch(file))]


def _compute_members_digest(path: Path) -> str:
    """Hash the bytes of an archive's members, regardless of their names and order."""
    digests = []
    for name, stream in open_streams(path):
        with report_read_errors(name):
            digests.append(hashlib.file_digest(stream, "sha256").digest())  # type: ignore[call-overload]
    return hashlib.sha256(b"".join(sorted(digests))).hexdigest()


def _has_expected_hash(path: Path, file: Download) -> bool:
    if file.members_sha256:
        return _compute_members_digest(path / (file.member or "")) == file.members_sha256
    hashes = {"sha256": file.sha256, "md5": file.md5}
    return all(
        compute_file_digest(path, name) == expected for name, expected in hashes.items() if expected
    )


def _download(file: Download) -> Path:
    with lock_directory(get_cache_path(file), wait=True):  # another job may be downloading it
        return find_local_copy(file) or _transfer(file)


def _transfer(file: Download) -> Path:
    cache_path, url = get_cache_path(file), file.resolved_url
    remedy = f"save it as {cache_path}, or as {file.name} in the directory SEQSTUDY_MIRROR."
    if not url:
        raise DownloadError(f"{file.name} has no public URL. If you have it, {remedy}")
    retry = tenacity.Retrying(
        retry=tenacity.retry_if_exception(_is_transient),
        wait=tenacity.wait_exponential(FIRST_BACKOFF_SECONDS),
        stop=tenacity.stop_after_attempt(MAX_ATTEMPTS),
        reraise=True,
    )
    logger.info(f"Downloading {url}")
    with write_atomically(cache_path) as temporary_path:
        temporary_path.write_bytes(b"")
        try:
            retry(_resume_transfer, url, temporary_path)
            cause = None if _has_expected_hash(temporary_path, file) else "wrong hash"
        except requests.HTTPError as error:
            cause = f"HTTP status {error.response.status_code}"
        except (requests.RequestException, StudyError) as error:
            cause = type(error).__name__
        if cause:
            raise DownloadError(
                f"Cannot download {url} ({cause}). Fetch it another way and {remedy}"
            )
    return cache_path


def _resume_transfer(url: str, path: Path) -> None:
    """Append the remaining bytes to `path`, or start again if the server ignores ranges."""
    offset = path.stat().st_size
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={offset}-"} if offset else {})
    with requests.get(url, headers=headers, stream=True, timeout=TIMEOUT_SECONDS) as response:
        response.raise_for_status()
        mode = "ab" if response.status_code == HTTPStatus.PARTIAL_CONTENT else "wb"
        byte_count = int(response.headers.get("Content-Length", 0))
        with (
            path.open(mode) as output,
            create_progress_bar("Downloading", byte_count, "byte") as progress,
        ):
            for chunk in response.iter_content(CHUNK_BYTES):
                progress.update(output.write(chunk))


def _is_transient(error: BaseException) -> bool:
    if isinstance(error, requests.HTTPError):
        return error.response.status_code in TRANSIENT_STATUS_CODES
    return isinstance(error, requests.RequestException)
