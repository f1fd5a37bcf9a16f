"""The raw sentence pairs of a corpus, as training, validation and test splits."""

import functools
import itertools
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from seqstudy.config.corpus import CorpusSettings, FilePair, Table
from seqstudy.config.schema import TextSettings
from seqstudy.data import grammar
from seqstudy.data.download import compute_content_digest, fetch
from seqstudy.data.readers.lines import SGML_SUFFIXES, is_markup, read_pairs
from seqstudy.data.readers.pairs import read_sentence_pairs
from seqstudy.data.readers.streams import get_uncompressed_suffix
from seqstudy.data.tokenizer import hash_text, normalize
from seqstudy.utils.files import compute_digest
from seqstudy.utils.logging import create_progress_bar
from seqstudy.utils.parallel import iter_chunks, map_chunks

HELD_OUT_FRACTION = 0.05
MAX_HELD_OUT_PAIRS = 1000
CHUNK_SIZE = 20_000
DROPPED_KEY = 2**64 - 1  # the sort key of a pair that is filtered out

Pair = tuple[str, str]


@dataclass(frozen=True)
class LengthFilter:
    """The limits on a training pair: on the length of each side, and on their ratio."""

    max_words: int
    max_ratio: float | None

    def get_drop_reason(self, source: Sequence[str], target: Sequence[str]) -> str | None:
        """Return "blank", "too_long" or "unequal", or None if the tokenised pair passes."""
        shorter, longer = sorted([len(source), len(target)])
        if not shorter:
            return "blank"
        if longer > self.max_words:
            return "too_long"
        # Add-one smoothing, so that a single word may translate to two or three.
        return "unequal" if self.max_ratio and longer + 1 > self.max_ratio * (shorter + 1) else None


class Splits:
    """Streams each split. A validation or test set without files is drawn from the training files.

    Args:
        corpus: The input files and sampling settings.
        text: The languages and the length limit.
        include_tests: Whether the test splits exist, or only "train" and "valid".
        stored_digests: The training digests of existing models, to keep the splits of a model
            from release 0.1.

    Attributes:
        held_out: The names of the validation and test splits.
        drawn_splits: The names of the splits that are drawn from the training files.
        files: Every input file.
    """

    def __init__(
        self,
        corpus: CorpusSettings,
        text: TextSettings,
        include_tests: bool = True,
        stored_digests: Collection[str] = (),
    ) -> None:
        self.corpus, self.text = corpus, text
        self.length_filter = LengthFilter(text.max_training_words, corpus.max_length_ratio)
        self.parts = dict(itertools.islice(corpus.parts.items(), None if include_tests else 2))
        self.held_out = list(self.parts)[1:]
        self.files = [file for part in itertools.chain(*self.parts.values()) for file in part.files]
        self.drawn_splits = [split for split in self.held_out if not self.parts[split]]
        self._is_sampled = bool(self.drawn_splits or corpus.max_pairs)
        # Validation pairs are drawn first even if files replace them, so that adding those files
        # changes neither the test set nor the training set. Models of release 0.1 drew none.
        if self.drawn_splits == ["test"] and not (
            stored_digests and self._compute_digests()["train"] in stored_digests
        ):
            self.drawn_splits = ["valid", "test"]

    @cached_property
    def digests(self) -> dict[str, str]:
        """By split, a digest of its files' content and its settings, but not of file names."""
        return self._compute_digests()

    @property
    def train_index(self) -> int:
        """The value of a training pair in the result of `assign_pairs`."""
        return len(self.drawn_splits)

    def assign_pairs(self) -> np.ndarray:
        """Assign each pair in the training files to a split.

        Pairs are ranked by a seeded hash of their source, so equal sources share a split. This
        reads all of the text, so malformed input fails before the slower tokenisation.

        Returns:
            Shape [pair_count]: an index into `drawn_splits`, or `train_index`, or
            `train_index + 1` for a pair outside the sample of `corpus.max_pairs`.
        """
        keys = np.concatenate([np.empty(0, np.uint64), *self._iter_sort_keys()])
        held_out_size = min(MAX_HELD_OUT_PAIRS, int(HELD_OUT_FRACTION * len(keys)))
        sizes = [held_out_size] * len(self.drawn_splits) + [self.corpus.max_pairs or len(keys)]
        sorted_keys, assigned_count = np.append(np.sort(keys), np.uint64(DROPPED_KEY)), 0
        assignments = np.zeros(len(keys), np.uint8)
        for size in sizes:
            bound = sorted_keys[min(assigned_count + size, len(keys))]
            assignments += keys >= bound
            assigned_count = int(np.searchsorted(sorted_keys, bound))
        assignments[keys == DROPPED_KEY] = self.train_index  # `Shards` drops and counts them
        return assignments

    def read_training_pairs(self, assignments: np.ndarray) -> Iterator[Pair]:
        """Yield the unfiltered training pairs, given the result of `assign_pairs`."""
        return itertools.compress(self._read_pairs("train"), assignments == self.train_index)

    def read_drawn_pairs(self, assignments: np.ndarray) -> dict[str, list[Pair]]:
        """Return the pairs of each of `drawn_splits`, given the result of `assign_pairs`."""
        pairs_by_split: dict[str, list[Pair]] = {split: [] for split in self.drawn_splits}
        is_drawn = assignments < self.train_index
        drawn_pairs = itertools.compress(self._read_pairs("train"), is_drawn)
        for split_index, pair in zip(assignments[is_drawn], drawn_pairs):
            pairs_by_split[self.drawn_splits[split_index]].append(pair)
        return pairs_by_split

    def read_held_out_files(self) -> dict[str, list[Pair]]:
        """Return the pairs of each held-out split that has its own files."""
        splits = [split for split in self.held_out if self.parts[split]]
        return {split: list(self._read_pairs(split)) for split in splits}

    def read_extra_references(self, split: str) -> list[list[str]]:
        """Return the lines of each reference of `split` after the first."""
        parts = [part for part in self.parts[split] if isinstance(part, FilePair)]
        return [
            [
                target
                for part, file in zip(parts, files)
                for _, target in read_pairs(fetch(part.source), fetch(file), self.corpus.encoding)
            ]
            for files in zip(*(part.extra_targets for part in parts))
        ]

    def _compute_digests(self) -> dict[str, str]:
        """Stored models carry these digests, so the hashed structure must not change."""
        corpus = self.corpus
        keys: dict[str, object] = {
            split: list(map(_compute_part_key, parts)) for split, parts in self.parts.items()
        }
        sampling_key = [
            self._generated_pairs if corpus.generated_pairs else keys["train"],
            [self.length_filter.max_words, self.length_filter.max_ratio],
            self._is_sampled and [self.drawn_splits, corpus.seed],
        ]
        for split in self.drawn_splits:
            if not self.parts[split]:
                keys[split] = [split, sampling_key]
        keys["train"] = [sampling_key, corpus.max_pairs]
        reader_key = [corpus.encoding, corpus.tokenized, self.text.languages]
        reader_key += ["lossless"] if self.text.is_lossless else []
        return {split: compute_digest(key, reader_key) for split, key in keys.items()}

    def _iter_sort_keys(self) -> Iterator[np.ndarray]:
        chunks = iter_chunks(self._read_pairs("train"), CHUNK_SIZE)
        compute_keys = functools.partial(_compute_sort_keys, self.length_filter, self.corpus.seed)
        with create_progress_bar("Reading", None, "pair") as progress:
            for keys in (
                map_chunks(compute_keys, chunks)
                if self._is_sampled
                else (np.zeros(len(chunk), np.uint64) for chunk in chunks)
            ):
                progress.update(len(keys))
                yield keys

    def _read_pairs(self, split: str) -> Iterator[Pair]:
        if split == "train" and self.corpus.generated_pairs:
            yield from self._generated_pairs
        # A long training line is dropped later. A held-out set is never filtered, so it raises.
        limit_length, encoding = split != "train", self.corpus.encoding
        for part in self.parts[split]:
            paths = list(map(fetch, part.files))
            yield from read_sentence_pairs(part, paths, self.text.languages, encoding, limit_length)

    @cached_property
    def _generated_pairs(self) -> list[Pair]:
        source, target = self.text.languages
        sentences = grammar.generate(self.corpus.generated_pairs or 0, self.corpus.seed)
        return [(sentence[source], sentence[target]) for sentence in sentences]


def is_corrupt(pair: Pair) -> bool:
    """Return whether either side of `pair` contains a NUL character."""
    return "\0" in pair[0] or "\0" in pair[1]


def _compute_part_key(part: FilePair | Table) -> list[object]:
    options = part.model_dump(exclude={"source", "target", "extra_targets", "table"})
    # The suffix selects the reader, so it is the only part of a file name in the key.
    names = [
        str(file) if isinstance(file, Path) else file.member or file.name for file in part.files
    ]
    is_csv_or_sgml = [get_uncompressed_suffix(name) in (".csv", *SGML_SUFFIXES) for name in names]
    return [*map(compute_content_digest, part.files), options, is_csv_or_sgml]


def _compute_sort_keys(length_filter: LengthFilter, seed: int, pairs: list[Pair]) -> np.ndarray:
    sources, targets = (map(str.split, normalize(side)) for side in zip(*pairs))
    keys = (
        DROPPED_KEY
        if length_filter.get_drop_reason(source, target) or is_corrupt(pair) or is_markup(pair)
        else hash_text(f"{seed} {''.join(source)}")
        for source, target, pair in zip(sources, targets, pairs)
    )
    return np.fromiter(keys, np.uint64)
