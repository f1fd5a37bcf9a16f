import bz2
import gzip
import lzma
import tarfile
import tempfile
import zipfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reader_support import SENTENCES, read_content
from seqstudy.data.readers.lines import read_lines
from seqstudy.data.readers.paragraphs import read_paragraphs
from seqstudy.utils.errors import StudyError
from support import write_archive

COMPRESSORS = {"": bytes, ".gz": gzip.compress, ".bz2": bz2.compress, ".xz": lzma.compress}


@given(
    SENTENCES,
    st.sampled_from(["a.zip", "a.tar", "a.tgz", "a.tar.xz"]),
    st.sampled_from(list(COMPRESSORS)),
)
def test_archive_member_reads_like_the_plain_file(lines, name, suffix):
    members = {
        "data/other": b"no\n",
        f"data/text{suffix}": COMPRESSORS[suffix]("\n".join(lines).encode()),
    }
    with tempfile.TemporaryDirectory() as directory:
        path = write_archive(Path(directory, name), members)
        assert list(read_lines(path / f"data/text{suffix}")) == lines


@pytest.mark.parametrize("name", ["a.zip", "a.tar.gz"])
def test_archive_needs_a_member_name_only_if_it_has_several(tmp_path, name):
    single = write_archive(
        tmp_path / name, {"__MACOSX/._text": b"\0", "d/.DS_Store": b"\0", "d/text": b"a"}
    )
    assert list(read_lines(single)) == ["a"]
    multiple = write_archive(tmp_path / name, {"d/train.en": b"a", "d/train.fr": b"b"})
    for path in (multiple, multiple / "d", multiple / "d/*"):
        with pytest.raises(StudyError, match=r"holds 2 files\. Name one, such as .*d/train\.fr"):
            list(read_lines(path))
    with pytest.raises(StudyError, match=r"no member train\.en\. Did you mean d/train\.en"):
        list(read_lines(multiple / "train.en"))
    multiple.write_bytes(multiple.read_bytes()[:60])
    with pytest.raises(StudyError, match="Cannot read"):
        list(read_lines(multiple / "d/train.fr"))


def test_archive_is_not_extracted_and_symlinks_are_not_followed(tmp_path):
    (tmp_path / "outside").write_text("private")
    (directory := tmp_path / "in").mkdir()
    with tarfile.open(write_archive(directory / "a.tar", {"../new": b"text"}), "a") as tar:
        link = tarfile.TarInfo("link")
        link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path / "outside")
        tar.addfile(link)
    assert list(read_paragraphs(directory / "a.tar", "lines")) == ["text"]
    assert {path.name for path in tmp_path.rglob("*")} == {"outside", "in", "a.tar"}


def test_compression_ratio_and_line_length_are_limited(tmp_path):
    lines = (b"a" * 9999 + b"\n") * 4000
    (tmp_path / "big.gz").write_bytes(gzip.compress(lines))
    with zipfile.ZipFile(tmp_path / "big.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("text", lines)
    for name in ("big.gz", "big.zip/text"):
        with pytest.raises(StudyError, match="over 300 times its size"):
            list(read_lines(tmp_path / name))
    with pytest.raises(StudyError, match="line 1: longer than the limit of 10,000,000"):
        read_content(read_lines, "text", "a" * 10**7)


def test_glob_pattern_includes_matching_directories(tmp_path):
    for name in ("AA/one", "AB/deep/two", "B"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(name)
    assert list(read_paragraphs(tmp_path / "A*", "lines")) == ["AA/one", "AB/deep/two"]
    assert len(list(read_paragraphs(tmp_path / "**", "lines"))) == 3
