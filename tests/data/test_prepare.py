import os

import pytest

from seqstudy.config.loading import load_settings
from seqstudy.data import grammar
from seqstudy.utils.errors import StudyError
from support import (
    decode_sources,
    load_tiny_settings,
    prepare_settings,
    write_archive,
    write_file_pair,
    write_own_corpus,
)


def test_corpus_combines_files_tables_and_archives_relative_to_profile(tmp_path):
    write_archive(
        tmp_path / "data.zip", {"a.en": b"One.", "a.fr": b"Un.", "b.csv": b"fr,en\nDeux.,Two."}
    )
    (tmp_path / "c.tsv").write_text("Three.\tTrois.\n")
    (tmp_path / "custom.yaml").write_text(
        "corpus:\n"
        "  train: [{source: data.zip/a.en, target: data.zip/a.fr}, data.zip/b.csv, c.tsv]\n"
        "  test: {table: c.tsv}\n  other_tests: {more: data.zip/b.csv}\n"
    )
    corpus = prepare_settings(load_settings(tmp_path / "custom.yaml"), tmp_path)
    assert decode_sources(corpus) == ["One.", "Two.", "Three."]
    assert [corpus.load_text(name).references for name in ("test", "test-more")] == [
        ["Trois."],
        ["Deux."],
    ]


def test_swapped_test_files_are_rejected(tmp_path):
    english, french = (
        "\n".join(s[side] for s in grammar.generate(200, 0)) for side in ("en", "fr")
    )
    swapped = write_file_pair(tmp_path, french, english, "test")
    with pytest.raises(StudyError, match=r"test source are unknown.*swapped"):
        prepare_settings(
            write_own_corpus(tmp_path, english, french, **{"corpus.test": swapped}), tmp_path
        )


def test_changed_file_content_rebuilds_vocabulary(tmp_path):
    for word in ("old", "new"):
        corpus = prepare_settings(write_own_corpus(tmp_path, word, "mot"), tmp_path)
        assert f"▁{word}" in corpus.source_vocabulary.words


@pytest.mark.skipif("SEQSTUDY_MIRROR" not in os.environ, reason="no corpus mirror")
def test_multi30k_has_published_split_sizes(tmp_path):
    corpus = prepare_settings(load_settings("quick"), tmp_path)
    assert [len(corpus.load_split(name)) for name in ("train", "valid", "test")] == [
        29_000,
        1014,
        1000,
    ]


@pytest.mark.parametrize(
    "name", ["source.vocab", "summary.json", "manifest.json", "train.target.ids.npy"]
)
def test_truncated_corpus_file_is_recomputed(tmp_path, name):
    directory = prepare_settings(load_tiny_settings(), tmp_path).directory
    expected = {path.name: path.read_bytes() for path in directory.glob("[!.]*")}
    (directory / name).write_bytes(expected[name][: len(expected[name]) // 2])
    assert prepare_settings(load_tiny_settings(), tmp_path).directory == directory
    assert {path.name: path.read_bytes() for path in directory.glob("[!.]*")} == expected
