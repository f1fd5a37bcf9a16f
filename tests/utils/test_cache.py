from unittest import mock

import pytest

from seqstudy.utils.cache import MANIFEST_NAME, CacheEntry
from support import truncate_file

MODULE_NAME = "seqstudy.inference.beam_search"


def create_entry(parent, key="key"):
    return CacheEntry(parent, "example", key, MODULE_NAME)


def write_files(directory):
    (directory / "words.txt").write_text("first\nsecond\n")


def test_value_is_computed_once_per_key_and_imported_code(tmp_path, edit_module):
    compute = mock.Mock(side_effect=[1, 2, 3])
    assert [create_entry(tmp_path, key).load_or_compute(compute) for key in "aab"] == [1, 1, 2]
    edit_module("seqstudy.models.seq2seq")
    assert create_entry(tmp_path, "a").load_or_compute(compute) == 1
    edit_module("seqstudy.data.token_ids")  # which beam search imports
    assert create_entry(tmp_path, "a").load_or_compute(compute) == 3


@pytest.mark.parametrize("value", [[[1.5, 2.5], [3.5]], {"words": ["été"]}])
def test_truncated_json_is_recomputed(tmp_path, value, capsys):
    entry, compute = create_entry(tmp_path), mock.Mock(return_value=value)
    entry.load_or_compute(compute)
    (path,) = tmp_path.iterdir()
    content = path.read_bytes()
    sizes = range(len(content.rstrip()))
    for size in sizes:
        path.write_bytes(content[:size])
        assert entry.load_or_compute(compute) == value
    assert compute.call_count == 1 + len(sizes)
    assert f"{path} is corrupt" in capsys.readouterr().err


@pytest.mark.parametrize(("name", "byte_count"), [("words.txt", 7), (MANIFEST_NAME, 3)])
def test_directory_with_truncated_file_is_recomputed(tmp_path, name, byte_count):
    entry, write = create_entry(tmp_path), mock.Mock(side_effect=write_files)
    for _ in range(2):
        directory = entry.ensure_directory(write)
    assert write.call_count == 1
    truncate_file(directory / name, byte_count)
    assert (entry.ensure_directory(write) / "words.txt").read_text() == "first\nsecond\n"
    assert (write.call_count, entry.is_complete()) == (2, True)


def test_interrupted_directory_is_incomplete_and_keeps_its_files(tmp_path):
    def write_and_interrupt(directory):
        write_files(directory)
        raise KeyboardInterrupt

    entry = create_entry(tmp_path)
    with pytest.raises(KeyboardInterrupt):
        entry.ensure_directory(write_and_interrupt)
    assert not entry.is_complete()
    assert (entry.ensure_directory(lambda _: None) / "words.txt").exists()
