import os

import pytest

from seqstudy.config.loading import load_settings
from seqstudy.data.splits import Splits
from support import (
    prepare_settings,
    write_file_pair,
    write_own_corpus,
)


def test_drawn_splits_share_no_source_and_ignore_model_seed(tmp_path):
    source = "".join(f"sentence{' ' * (1 + n % 2)}{n % 301}\n" for n in range(1000))
    target = "".join(f"phrase {n}\n" for n in range(1000))

    def read_source_numbers(seed):
        settings = write_own_corpus(tmp_path, source, target, seed=seed)
        splits = Splits(settings.corpus, settings.text)
        assignments = splits.assign_pairs()
        all_pairs = [
            splits.read_training_pairs(assignments),
            *splits.read_drawn_pairs(assignments).values(),
        ]
        return [[line.split()[1] for line, _ in pairs] for pairs in all_pairs]

    train, valid, test = read_source_numbers(1)
    assert len(train + valid + test) == 1000
    assert 45 <= len(valid) <= 50
    assert 45 <= len(test) <= 50
    assert len(set(train)) + len(set(valid)) + len(set(test)) == 301
    assert read_source_numbers(2) == [train, valid, test]


def test_training_sample_is_seeded_filtered_and_disjoint_from_drawn_splits(tmp_path):
    source = "".join(f"word {n}\n" for n in range(400)) + "one\n" * 9
    target = "".join(f"mot {n}\n" for n in range(400)) + "far too many words for one\n" * 9

    def load_sample(seed):
        changes = {"corpus.max_pairs": 100, "corpus.max_length_ratio": 2, "corpus.seed": seed}
        corpus = prepare_settings(write_own_corpus(tmp_path, source, target, **changes), tmp_path)
        assert corpus.summary["dropped"] == {
            "blank": 0,
            "too_long": 0,
            "unequal": 9,
            "unsampled": 260,
        }
        assert corpus.summary["overlap"] == {"valid": 0, "test": 0}
        return list(corpus.iter_training_words("source"))

    assert len(load_sample(0)) == 100
    assert load_sample(0) != load_sample(1)


@pytest.mark.skipif("SEQSTUDY_MIRROR" not in os.environ, reason="no corpus mirror")
def test_newstest2014_has_3003_segments():
    settings = load_settings("europarl", "corpus=europarl-2007-2010")
    assert (
        len(Splits(settings.corpus, settings.text).read_held_out_files()["test-newstest2014"])
        == 3003
    )


def test_demo_sources_have_3_to_50_words_and_test_set_is_disjoint(study):
    splits = Splits(study.settings.corpus, study.settings.text)
    train = {source for source, _ in splits.read_training_pairs(splits.assign_pairs())}
    test = set(study.corpus.load_text("test").sources)
    lengths = [len(source.split()) for source in train]
    assert (min(lengths), max(lengths)) == (3, 50)
    assert test
    assert not train & test


def test_adding_validation_files_changes_neither_test_set_nor_training_set(tmp_path):
    source, target = ("".join(f"{word} {n}\n" for n in range(200)) for word in ("word", "mot"))
    validation_files = {"corpus.valid": write_file_pair(tmp_path, "word 1\n", "mot 1\n", "valid")}
    before, after = (
        prepare_settings(write_own_corpus(tmp_path, source, target, **overrides), tmp_path)
        for overrides in ({}, validation_files)
    )
    assert (after.load_text("test"), after.digest) == (before.load_text("test"), before.digest)
    assert after.load_text("valid").sources == ["word 1"]
    assert after.summary["digests"]["valid"] != before.summary["digests"]["valid"]


def test_markup_is_never_drawn_into_a_held_out_split(tmp_path):
    text = "".join(f"<SPEAKER ID={n}>\nsentence {n}\n" for n in range(200))
    settings = write_own_corpus(tmp_path, text, text)
    splits = Splits(settings.corpus, settings.text)
    valid, test = splits.read_drawn_pairs(splits.assign_pairs()).values()
    assert [source.split()[0] for source, _ in valid + test] == ["sentence"] * 40
