"""The training text, tokenised once into shards that are independent of the vocabulary.

Shards are written in parallel and atomically, so an interrupted run keeps the complete ones.
"""

import functools
import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

import numpy as np

from seqstudy.config.schema import TextSettings
from seqstudy.data.readers.lines import MAX_CHARACTERS, is_markup
from seqstudy.data.splits import CHUNK_SIZE, LengthFilter, Pair, Splits, is_corrupt
from seqstudy.data.text_encoding import get_tokenizers
from seqstudy.data.token_ids import RaggedTokenIds
from seqstudy.data.tokenizer import hash_text
from seqstudy.utils.cache import CacheEntry
from seqstudy.utils.errors import StudyError
from seqstudy.utils.files import write_array, write_atomically, write_json
from seqstudy.utils.logging import create_progress_bar, logger
from seqstudy.utils.parallel import iter_chunks, map_chunks

SIDES = ("source", "target")
DROP_REASONS = ("blank", "too_long", "unequal", "corrupt", "markup")


class Shards:
    """The shards in `directory`, their word counts, and the held-out pairs drawn from training."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory

    @classmethod
    def prepare(cls, splits: Splits, parent: Path) -> Self:
        """Return the shards from the cache in `parent`, after writing any that are missing."""
        entry = CacheEntry(parent, "words", splits.digests["train"], __name__)
        return cls(entry.ensure_directory(lambda directory: cls(directory)._write_files(splits)))

    def load_summary(self) -> dict[str, Any]:
        """Return the count of `shards`, and of `dropped` pairs by reason."""
        return json.loads((self.directory / "summary.json").read_bytes())

    def load_counts(self, side: str) -> dict[str, int]:
        """Return the frequency of every word of `side`, most frequent first."""
        return json.loads((self.directory / f"{side}.counts.json").read_bytes())

    def load_drawn_pairs(self) -> dict[str, list[Pair]]:
        """Return the stored result of `Splits.read_drawn_pairs`."""
        return json.loads((self.directory / "drawn.json").read_bytes())

    def read(self, side: str) -> Iterator[tuple[list[str], RaggedTokenIds]]:
        """Yield each shard's distinct words on `side`, and its sentences as indices into them."""
        return (_read_shard(path, side) for path in self._list_paths())

    def count_overlap(self, sources: list[list[str]]) -> int:
        """Return how many of the tokenised `sources` occur in the training set."""
        keys, is_in_training = _hash_sentences(sources), np.zeros(len(sources), bool)
        for path in self._list_paths():
            with np.load(path) as shard:
                is_in_training |= np.isin(keys, shard["keys"])
        return int(is_in_training.sum())

    def _get_path(self, index: int) -> Path:
        return self.directory / f"{index:06}.npz"

    def _list_paths(self) -> list[Path]:
        return list(map(self._get_path, range(self.load_summary()["shards"])))

    def _write_files(self, splits: Splits) -> None:
        if not (path := self.directory / "assignments.npy").exists():
            assignments = splits.assign_pairs()
            write_json(self.directory / "drawn.json", splits.read_drawn_pairs(assignments))
            write_array(path, assignments)
        assignments = np.load(path)
        pair_count = int(np.count_nonzero(assignments == splits.train_index))
        unsampled_count = int(np.count_nonzero(assignments > splits.train_index))
        self._write_missing_shards(splits, assignments, pair_count)
        self._write_statistics(splits, -(-pair_count // CHUNK_SIZE), unsampled_count)

    def _write_missing_shards(
        self, splits: Splits, assignments: np.ndarray, pair_count: int
    ) -> None:
        write_shard = functools.partial(
            _write_shard, splits.text, splits.corpus.tokenized, splits.length_filter
        )
        chunks = iter_chunks(splits.read_training_pairs(assignments), CHUNK_SIZE)
        tasks = ((self._get_path(index), pairs) for index, pairs in enumerate(chunks))
        pending_tasks = ((path, pairs) for path, pairs in tasks if not path.exists())
        done_count = min(pair_count, CHUNK_SIZE * len(list(self.directory.glob("[0-9]*.npz"))))
        with create_progress_bar("Tokenising", pair_count, "pair", done_count) as progress:
            for count in map_chunks(write_shard, pending_tasks):
                progress.update(count)

    def _write_statistics(self, splits: Splits, shard_count: int, unsampled: int) -> None:
        paths = list(map(self._get_path, range(shard_count)))
        drop_counts, pair_count = np.zeros(len(DROP_REASONS), int), 0
        for path in paths:
            with np.load(path) as shard:
                drop_counts += shard["dropped"]
                pair_count += len(shard["keys"])
        blank, too_long, unequal, corrupt, markup = drop_counts.tolist()
        report = (
            f"{pair_count:,} training pairs; dropped {blank:,} with a blank side and {too_long:,} "
            f"over {splits.length_filter.max_words} words (text.max_training_words)"
            + f", and {unequal:,} of unequal length (corpus.max_length_ratio)" * bool(unequal)
            + f", and {corrupt:,} with a NUL character" * bool(corrupt)
            + f", and {markup:,} of markup, such as <P>" * bool(markup)
            + f"; {unsampled:,} not sampled (corpus.max_pairs)" * bool(unsampled)
        )
        if not pair_count:
            raise StudyError(f"The training set is empty: {report}.")
        logger.info(report)
        for side in SIDES:
            counts: Counter[str] = Counter()
            for words, sentences in (_read_shard(path, side) for path in paths):
                counts.update(dict(zip(words, np.bincount(sentences.ids).tolist())))
            ranked_counts = sorted(counts.items(), key=lambda item: (-item[1], item[0]))
            write_json(self.directory / f"{side}.counts.json", dict(ranked_counts))
        dropped = {"blank": blank, "too_long": too_long, "unequal": unequal, "unsampled": unsampled}
        dropped |= {"corrupt": corrupt} if corrupt else {}
        dropped |= {"markup": markup} if markup else {}
        write_json(self.directory / "summary.json", {"shards": shard_count, "dropped": dropped})


def _write_shard(
    text: TextSettings,
    tokenized: bool,
    length_filter: LengthFilter,
    task: tuple[Path, list[Pair]],
) -> int:
    """Tokenise, filter and write the pairs of `task`, and return their count before filtering."""
    path, pairs = task
    intact_pairs = [pair for pair in pairs if not is_corrupt(pair)]
    text_pairs = [pair for pair in intact_pairs if not is_markup(pair)]
    short_pairs = [pair for pair in text_pairs if max(map(len, pair)) <= MAX_CHARACTERS]
    sides = [
        tokenizer.tokenize([pair[side] for pair in short_pairs], tokenized)
        for side, tokenizer in enumerate(get_tokenizers(text))
    ]
    drop_reasons = list(map(length_filter.get_drop_reason, *sides))
    drop_counts = Counter(drop_reasons)
    drop_counts["too_long"] += len(text_pairs) - len(short_pairs)
    drop_counts["markup"] += len(intact_pairs) - len(text_pairs)
    drop_counts["corrupt"] += len(pairs) - len(intact_pairs)
    kept = [[words for words, reason in zip(side, drop_reasons) if not reason] for side in sides]
    arrays = {
        "keys": _hash_sentences(kept[0]),
        "dropped": np.array([drop_counts[reason] for reason in DROP_REASONS]),
    }
    for side, sentences in zip(SIDES, kept):
        tokens = [word for words in sentences for word in words]
        indices = {word: index for index, word in enumerate(dict.fromkeys(tokens))}
        arrays |= {
            f"{side}_words": np.frombuffer(" ".join(indices).encode(), np.uint8),
            f"{side}_ids": np.fromiter(map(indices.get, tokens), np.min_scalar_type(len(indices))),
            f"{side}_lengths": np.fromiter(map(len, sentences), np.int32),
        }
    with write_atomically(path) as partial:
        np.savez(partial, allow_pickle=False, **arrays)
    return len(pairs)


def _read_shard(path: Path, side: str) -> tuple[list[str], RaggedTokenIds]:
    with np.load(path) as shard:
        words = shard[f"{side}_words"].tobytes().decode().split()
        return words, RaggedTokenIds(shard[f"{side}_ids"], shard[f"{side}_lengths"])


def _hash_sentences(sentences: list[list[str]]) -> np.ndarray:
    return np.fromiter((hash_text(" ".join(words)) for words in sentences), np.uint64)
