"""The character corpus: equal numbers of items per language, split and stored as ids."""

import itertools
import json
import sys
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np

from seqstudy.config.characters import CharacterSettings
from seqstudy.data.characters.alphabet import Alphabet, to_code_points
from seqstudy.data.characters.cleaning import CleanedText
from seqstudy.data.token_ids import RaggedTokenIds
from seqstudy.utils.cache import CacheEntry
from seqstudy.utils.errors import StudyError
from seqstudy.utils.files import compute_digest, compute_file_digest, write_array, write_json
from seqstudy.utils.parallel import iter_chunks

SPLITS = ("train", "valid", "test")
TEST_FRACTION, VALID_FRACTION = 0.2, 0.04
MIN_ITEMS = 50
CHUNK_SIZE = 20_000

# `fair` removes duplicates before it splits, and `paper` does not.
Protocol = Literal["paper", "fair"]


class CharacterCorpus:
    """The splits that `prepare_character_corpus` wrote to `directory`.

    Within a split, items are grouped by language in the order of `languages`.

    Attributes:
        digest: A digest of the texts and of the settings that determine the splits.
        summary: The `alphabet`, and under `duplicates` each language's most repeated item.
    """

    def __init__(self, directory: Path, digest: str) -> None:
        self.directory, self.digest, self.validation_digest = directory, digest, digest
        self.summary: dict[str, Any] = json.loads((directory / "summary.json").read_bytes())
        self.alphabet = Alphabet(self.summary["alphabet"])
        self.languages: list[str] = list(self.summary["duplicates"])

    @cached_property
    def token_digest(self) -> str:
        """A digest of a model's actual input: the training ids."""
        return compute_digest(*map(compute_file_digest, sorted(self.directory.glob("train.*"))))

    def load_split(self, name: str) -> RaggedTokenIds:
        """Return the character ids of the split `name`, one row per item."""
        return RaggedTokenIds.load(self.directory / name)

    def get_language_indices(self, split: str) -> np.ndarray:
        """Return each item's index into `languages`, shape [item_count]."""
        item_count = len(self.load_split(split))
        return np.arange(item_count) // (item_count // len(self.languages))

    def load_training_overlap(self) -> np.ndarray:
        """Return whether each test item occurs in the training set, shape [item_count]."""
        return np.load(self.directory / "overlap.npy")


def prepare_character_corpus(
    texts: Sequence[CleanedText], settings: CharacterSettings, protocol: Protocol, parent: Path
) -> CharacterCorpus:
    """Return the corpus from the cache in `parent`, after preparing it if necessary.

    Args:
        texts: The prepared text of each language.
        settings: The item limit, the seed of the splits and the alphabet size.
        protocol: Whether duplicates are removed ("fair") or kept ("paper").
        parent: The cache directory.
    """
    text_digests = [(text.language, text.digest) for text in texts]
    digest = compute_digest(
        text_digests, protocol, settings.max_items, settings.seed, settings.symbols
    )

    def write_files(directory: Path) -> None:
        _write_corpus(directory, texts, _split_rows(texts, settings, protocol), settings.symbols)

    entry = CacheEntry(parent, "characters", digest, __name__)
    return CharacterCorpus(entry.ensure_directory(write_files), digest)


def _split_rows(
    texts: Sequence[CleanedText], settings: CharacterSettings, protocol: Protocol
) -> dict[str, list[np.ndarray]]:
    """Return the item indices by split and language. Input order does not affect membership."""
    candidates, seen_keys = [], np.empty(0, np.uint64)
    for text in texts:
        keys = text.load_keys()
        if protocol == "fair":
            distinct_keys, rows = np.unique(keys, return_index=True)
            rows = rows[~np.isin(distinct_keys, seen_keys)]
            seen_keys = np.append(seen_keys, distinct_keys)
        else:
            rows = np.argsort(keys, kind="stable")
        if len(rows) < MIN_ITEMS:
            raise StudyError(
                f"characters.languages.{text.language} has {len(rows)} usable paragraphs, "
                f"and needs at least {MIN_ITEMS}."
            )
        candidates.append(np.random.default_rng(settings.seed).permutation(rows))
    count = min(*map(len, candidates), settings.max_items or sys.maxsize)
    test_end = int(TEST_FRACTION * count)
    valid_end = test_end + int(VALID_FRACTION * count)
    bounds = {"train": (valid_end, count), "valid": (test_end, valid_end), "test": (0, test_end)}
    return {
        split: [np.sort(rows[slice(*bounds[split])]) for rows in candidates] for split in SPLITS
    }


def _iter_item_chunks(texts: Sequence[CleanedText], rows: list[np.ndarray]) -> Iterator[list[str]]:
    for text, text_rows in zip(texts, rows):
        yield from iter_chunks(
            itertools.compress(text.read_items(), np.bincount(text_rows).tolist()), CHUNK_SIZE
        )


def _write_corpus(
    directory: Path,
    texts: Sequence[CleanedText],
    rows: dict[str, list[np.ndarray]],
    alphabet_size: int,
) -> None:
    counts = np.zeros(sys.maxunicode + 1, np.int64)
    for chunk in _iter_item_chunks(texts, rows["train"]):
        counts += np.bincount(to_code_points("".join(chunk)), minlength=len(counts))
    character_counts = {chr(code): counts[code] for code in np.flatnonzero(counts)}
    alphabet = Alphabet.from_counts(character_counts, alphabet_size)
    for split in SPLITS:
        chunks = map(alphabet.encode, _iter_item_chunks(texts, rows[split]))
        RaggedTokenIds.write(directory / split, chunks, len(alphabet))
    train_keys, test_keys = (
        [text.load_keys()[text_rows] for text, text_rows in zip(texts, rows[split])]
        for split in ("train", "test")
    )
    write_array(
        directory / "overlap.npy", np.isin(np.concatenate(test_keys), np.concatenate(train_keys))
    )
    duplicates = {
        text.language: _describe_most_repeated(text, *keys)
        for text, *keys in zip(texts, train_keys, test_keys)
    }
    write_json(directory / "summary.json", {"alphabet": alphabet.symbols, "duplicates": duplicates})


def _describe_most_repeated(
    text: CleanedText, train_keys: np.ndarray, test_keys: np.ndarray
) -> dict[str, Any]:
    keys, counts = np.unique(train_keys, return_counts=True)
    key = keys[counts.argmax()]
    return {
        "most_repeated": next(itertools.compress(text.read_items(), text.load_keys() == key)),
        "times_in_train": int(counts.max()),
        "times_in_test": int(np.sum(test_keys == key)),
    }
