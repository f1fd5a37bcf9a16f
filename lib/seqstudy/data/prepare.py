"""Corpus preparation: from raw splits to a cached directory of vocabularies and token ids."""

import dataclasses
from collections.abc import Iterator
from pathlib import Path

from seqstudy.data.corpus import Corpus, HeldOutText
from seqstudy.data.download import download_missing
from seqstudy.data.shards import SIDES, Shards
from seqstudy.data.splits import Pair, Splits
from seqstudy.data.text_encoding import get_tokenizers, get_vocabulary_class
from seqstudy.data.token_ids import RaggedTokenIds
from seqstudy.data.vocabulary import Vocabulary
from seqstudy.utils.cache import CacheEntry
from seqstudy.utils.errors import StudyError
from seqstudy.utils.files import write_json

# The unknown-word rate of out-of-domain text exceeds the expected rate by up to 0.33.
MAX_UNKNOWN_RATE_EXCESS = 0.45
# Swapped text has a much lower unknown-word rate under the other side's vocabulary.
SWAP_DETECTION_MARGIN = 0.15
SWAP_DETECTION_MIN_WORDS = 100


def get_corpus_entry(splits: Splits, parent: Path) -> CacheEntry:
    """Return the cache entry in `parent` that holds the vocabularies and token ids."""
    return CacheEntry(parent, "ids", [splits.digests, splits.text.model_dump()], __name__)


def prepare_corpus(splits: Splits, parent: Path) -> Corpus:
    """Return the corpus from the cache in `parent`, after preparing it if necessary."""
    entry = get_corpus_entry(splits, parent)
    file_pairs = {}
    if not entry.is_complete():
        download_missing(splits.files)
        file_pairs = splits.read_held_out_files()  # fail before the slow tokenisation
    shards = Shards.prepare(splits, parent)

    def write_files(directory: Path) -> None:
        pairs = shards.load_drawn_pairs() | file_pairs
        held_out = {
            split: _tokenize_split(splits, split, pairs[split]) for split in splits.held_out
        }
        _write_corpus(directory, splits, shards, held_out)

    return Corpus(entry.ensure_directory(write_files), shards.directory)


def _write_corpus(
    directory: Path, splits: Splits, shards: Shards, held_out: dict[str, HeldOutText]
) -> None:
    counts_by_side, sizes = [shards.load_counts(side) for side in SIDES], splits.text.vocabularies
    _check_unknown_rates(held_out, counts_by_side, sizes)
    for side, counts, size in zip(SIDES, counts_by_side, sizes):
        vocabulary = get_vocabulary_class(splits.text).from_counts(counts, size)
        vocabulary.save(directory / f"{side}.vocab")
        chunks = _encode_shards(shards, side, vocabulary)
        RaggedTokenIds.write(directory / f"train.{side}", chunks, len(vocabulary))
        for split, text in held_out.items():
            sentences = RaggedTokenIds.from_sequences(vocabulary.encode(text.get_words(side)))
            RaggedTokenIds.write(directory / f"{split}.{side}", [sentences], len(vocabulary))
    for split, text in held_out.items():
        write_json(directory / f"{split}.json", dataclasses.asdict(text))
    summary = {
        "digests": splits.digests,
        "text": splits.text.model_dump(),
        "dropped": shards.load_summary()["dropped"],
        "overlap": {
            split: shards.count_overlap(held_out[split].source_words) for split in held_out
        },
    }
    write_json(directory / "summary.json", summary)


def _tokenize_split(splits: Splits, split: str, pairs: list[Pair]) -> HeldOutText:
    source_tokenizer, target_tokenizer = get_tokenizers(splits.text)
    texts = [[pair[side] for pair in pairs] for side in (0, 1)] + splits.read_extra_references(
        split
    )
    lines, words = [], []
    for index, text in enumerate(texts):
        tokenizer = target_tokenizer if index else source_tokenizer
        words.append(tokenizer.tokenize(text, splits.corpus.tokenized))
        lines.append(
            list(map(tokenizer.detokenize, words[-1])) if splits.corpus.tokenized else text
        )
    return HeldOutText(lines[0], lines[1], words[0], words[1], lines[2:], words[2:])


def _encode_shards(shards: Shards, side: str, vocabulary: Vocabulary) -> Iterator[RaggedTokenIds]:
    for words, sentences in shards.read(side):
        pieces = RaggedTokenIds.from_sequences(vocabulary.encode_words(words))
        yield pieces.take_concatenated(sentences)


def _check_unknown_rates(
    held_out: dict[str, HeldOutText], counts_by_side: list[dict[str, int]], sizes: tuple[int, int]
) -> None:
    """Reject held-out text that is in the wrong language, as when its files are swapped."""
    word_sets = [set(Vocabulary.from_counts(*side).words) for side in zip(counts_by_side, sizes)]
    for side, counts, known, other_known in zip(SIDES, counts_by_side, word_sets, word_sets[::-1]):
        # The Good-Turing estimate for in-domain text.
        repeated_count = sum(counts[word] for word in known if counts[word] > 1)
        expected_rate = 1 - repeated_count / sum(counts.values())
        for split, text in held_out.items():
            words = [word for sentence in text.get_words(side) for word in sentence]
            rate, swapped_rate = (
                sum(word not in vocabulary for word in words) / max(len(words), 1)
                for vocabulary in (known, other_known)
            )
            is_swapped = (
                len(words) >= SWAP_DETECTION_MIN_WORDS
                and rate > swapped_rate + SWAP_DETECTION_MARGIN
            )
            if is_swapped or rate > expected_rate + MAX_UNKNOWN_RATE_EXCESS:
                raise StudyError(
                    f"{rate:.0%} of the words in the {split} {side} are unknown; expected about "
                    f"{expected_rate:.0%}. Check that source and target are not swapped."
                )
