import pytest

from seqstudy.data import shards
from support import (
    decode_sources,
    load_tiny_settings,
    prepare_settings,
    write_file_pair,
    write_own_corpus,
)


def test_blank_pairs_are_dropped_from_training_but_not_from_test_set(tmp_path, capsys):
    source, target = "one\n\nthree\nfour\nfive\n", "un\ndeux\ntrois\n \ncinq\n"
    test = write_file_pair(tmp_path, source, target, "test")
    corpus = prepare_settings(
        write_own_corpus(tmp_path, source, target, **{"corpus.test": test}), tmp_path
    )
    assert decode_sources(corpus) == ["one", "three", "five"]
    assert "dropped 2 with a blank side" in capsys.readouterr().err
    assert len(corpus.load_split("test")) == 5
    assert corpus.summary["overlap"] == {"valid": 0, "test": 3}


def test_overlong_pairs_are_dropped_and_counted(tmp_path):
    source = "short\n" + "word " * 300 + "\n" + "word " * 100_000 + "\n"
    corpus = prepare_settings(write_own_corpus(tmp_path, source, "a\nb\nc\n"), tmp_path)
    assert (decode_sources(corpus), corpus.summary["dropped"]["too_long"]) == (["short"], 2)


def test_shards_resume_after_interruption_and_are_reused_by_another_vocabulary(
    tmp_path, monkeypatch
):
    words = prepare_settings(load_tiny_settings(), tmp_path / "uninterrupted")
    expected = decode_sources(words)
    monkeypatch.setattr(shards, "CHUNK_SIZE", 20)
    with monkeypatch.context() as patch:
        patch.setattr(
            shards, "map_chunks", lambda write, tasks: (write(next(tasks)) // n for n in (1, 0))
        )
        with pytest.raises(ZeroDivisionError):
            prepare_settings(load_tiny_settings(), tmp_path)
    mtimes = {path: path.stat().st_mtime_ns for path in tmp_path.glob("data/words-*/*.npz")}
    assert (len(mtimes), decode_sources(prepare_settings(load_tiny_settings(), tmp_path))) == (
        2,
        expected,
    )
    assert {path: path.stat().st_mtime_ns for path in mtimes} == mtimes
    monkeypatch.setattr(shards, "map_chunks", None)
    subwords = prepare_settings(
        load_tiny_settings({"text.subwords": True, "text.source_vocabulary": 90}), tmp_path
    )
    assert decode_sources(subwords) == expected
    assert len(subwords.load_split("train").source.ids) > len(words.load_split("train").source.ids)


def test_pair_with_nul_is_dropped_and_counted(tmp_path, capsys):
    source = "".join(f"word {index}\n" for index in range(50_000)) + "bro\0ken\n"
    corpus = prepare_settings(write_own_corpus(tmp_path, source, "mot\n" * 50_001), tmp_path)
    assert sum(len(corpus.load_split(name)) for name in ("train", "valid", "test")) == 50_000
    assert corpus.summary["dropped"]["corrupt"] == 1
    assert "1 with a NUL character" in capsys.readouterr().err


def test_markup_is_dropped_from_training_but_not_from_test_set(tmp_path, capsys):
    markup = "<url>http://example.org</url>\n<talkid>1</talkid>\n<SPEAKER ID=1>\n<P>\n"
    source, target = markup + "one\n", markup + "un\n"
    test = write_file_pair(tmp_path, source, target, "test")
    corpus = prepare_settings(
        write_own_corpus(tmp_path, source, target, **{"corpus.test": test}), tmp_path
    )
    assert (decode_sources(corpus), corpus.summary["dropped"]["markup"]) == (["one"], 4)
    assert "4 of markup" in capsys.readouterr().err
    assert len(corpus.load_split("test")) == 5
