"""The paper's cleaning (section 3.1). An item is a paragraph that passes its filters."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Self

import numpy as np

from seqstudy.config.characters import CharacterSettings
from seqstudy.data import grammar
from seqstudy.data.download import compute_content_digest, download_missing, fetch
from seqstudy.data.readers.lines import read_lines
from seqstudy.data.readers.paragraphs import read_paragraphs
from seqstudy.data.tokenizer import hash_text, normalize
from seqstudy.utils.cache import CacheEntry
from seqstudy.utils.errors import StudyError
from seqstudy.utils.files import compute_digest, write_array, write_atomically, write_json
from seqstudy.utils.logging import create_progress_bar
from seqstudy.utils.parallel import iter_chunks, map_chunks

DIGEST_PREFIX = 1  # part of the digest that stored models carry, so it must not change
MIN_ITEM_LENGTH, MAX_WORD_LENGTH = 50, 30  # in characters
CHUNK_SIZE = 50_000

_TAG = re.compile(r"</?[A-Za-z][^<>]*>")
_ACCENT = re.compile("[\u0300-\u036f]")


def normalize_paragraphs(paragraphs: list[str]) -> list[str]:
    """Return `paragraphs` without markup or accents, and with normalised whitespace."""
    return [
        unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFD", paragraph)))
        for paragraph in normalize(_TAG.sub("", paragraph) for paragraph in paragraphs)
    ]


def clean_paragraphs(paragraphs: list[str]) -> tuple[list[str], Counter[str]]:
    """Normalise `paragraphs`, and drop those that are short or contain a long word.

    Returns:
        The remaining items, and the counts of the input (`items`, `words`), of the dropped
        paragraphs (`too_short`, `long_word`) and of the output (`kept_items`, `kept_words`).
    """
    items, counts = [], Counter[str]()
    for item in normalize_paragraphs(paragraphs):
        words = item.split()
        counts["items"] += 1
        counts["words"] += len(words)
        if len(item) < MIN_ITEM_LENGTH:
            counts["too_short"] += 1
        elif max(map(len, words)) > MAX_WORD_LENGTH:
            counts["long_word"] += 1
        else:
            items.append(item)
            counts["kept_items"] += 1
            counts["kept_words"] += len(words)
    return items, counts


class CleanedText:
    """The items of one language, as a cache entry in `parent`. Call `prepare` before reading.

    Attributes:
        digest: A digest of the input's content, format and encoding.
    """

    def __init__(self, settings: CharacterSettings, language: str, parent: Path) -> None:
        self.language, self.config = language, settings.languages[language]
        self._generator_arguments = self.config.format == "generated" and (
            settings.max_items,
            settings.seed,
        )
        generated_text = self._generator_arguments and list(self._read_paragraphs())
        file_digests = list(map(compute_content_digest, self.config.files))
        self.digest = compute_digest(
            DIGEST_PREFIX, generated_text, file_digests, self.config.format, self.config.encoding
        )
        self._cache_entry = CacheEntry(parent, "items", self.digest, __name__)
        self.directory = self._cache_entry.path

    def is_prepared(self) -> bool:
        """Return whether the cleaned items are in the cache."""
        return self._cache_entry.is_complete()

    def download(self) -> None:
        """Download the missing input files, unless the items are cached."""
        if not self.is_prepared():
            download_missing(self.config.files)

    def prepare(self) -> Self:
        """Clean the input unless the items are cached, and return `self`."""
        self._cache_entry.ensure_directory(lambda _: self._write_files())
        return self

    def read_items(self) -> Iterator[str]:
        """Yield the items in input order."""
        return read_lines(self.directory / "items.txt")

    def load_keys(self) -> np.ndarray:
        """Return the hash of each item, as uint64 of shape [item_count]."""
        return np.load(self.directory / "keys.npy")

    def load_statistics(self) -> Counter[str]:
        """Return the counts of `clean_paragraphs`, summed over the input."""
        return Counter(json.loads((self.directory / "statistics.json").read_bytes()))

    def _read_paragraphs(self) -> Iterator[str]:
        if self._generator_arguments:
            count, seed = self._generator_arguments
            yield from grammar.generate_paragraphs(self.language, count or 0, seed)
        for file in self.config.files:
            yield from read_paragraphs(fetch(file), self.config.format, self.config.encoding)

    def _write_files(self) -> None:
        keys, counts = [], Counter[str]()
        with (
            write_atomically(self.directory / "items.txt") as partial,
            partial.open("w", encoding="utf-8", newline="\n") as file,
            create_progress_bar(f"Cleaning {self.language}", None, "paragraph") as progress,
        ):
            chunks = iter_chunks(self._read_paragraphs(), CHUNK_SIZE)
            for items, chunk_counts in map_chunks(clean_paragraphs, chunks):
                file.writelines(f"{item}\n" for item in items)
                keys.append(np.fromiter(map(hash_text, items), np.uint64))
                counts += chunk_counts
                progress.update(chunk_counts["items"])
        if not counts["kept_items"]:
            raise StudyError(
                f"characters.languages.{self.language}: of {counts['items']:,} paragraphs, "
                f"none has {MIN_ITEM_LENGTH} or more characters and no word longer than "
                f"{MAX_WORD_LENGTH}. Check its format setting."
            )
        write_array(self.directory / "keys.npy", np.concatenate(keys))
        write_json(self.directory / "statistics.json", counts)
