"""Byte-pair subword vocabularies, by SentencePiece."""

import io
import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import sentencepiece

from seqstudy.data.lossless import ESCAPED_SPACE, SPACE, join_tokens, split_lines
from seqstudy.data.token_ids import END, PAD, UNKNOWN
from seqstudy.data.vocabulary import RESERVED_TOKENS, Vocabulary
from seqstudy.utils.errors import StudyError
from seqstudy.utils.files import write_atomically

BYTE_IDS = range(len(RESERVED_TOKENS), len(RESERVED_TOKENS) + 256)
MIN_MERGES = 100
MAX_LEARNER_WORDS = 500_000  # the most frequent


@dataclass(frozen=True)
class BpeVocabulary(Vocabulary):
    """Pieces of the lossless tokenizer's tokens. An unseen character is spelled by its bytes."""

    serialized_model: bytes

    has_subwords = True

    @classmethod
    def from_counts(cls, counts: Mapping[str, int], size: int) -> Self:
        """Learn up to `size` pieces, or more if the bytes and the characters alone need more."""
        rows = list(itertools.islice(counts.items(), MAX_LEARNER_WORDS))
        character_count = len(set().union(*(word for word, _ in rows)))
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=(f"{word}\t{count}" for word, count in rows),
            input_format="tsv",
            model_writer=(buffer := io.BytesIO()),
            model_type="bpe",
            vocab_size=max(size, BYTE_IDS.stop + character_count + MIN_MERGES),
            hard_vocab_limit=False,
            byte_fallback=True,
            character_coverage=1.0,
            max_sentence_length=100_000,
            # The tokenizer has already normalised the text, split it and marked its spaces.
            normalization_rule_name="identity",
            add_dummy_prefix=False,
            remove_extra_whitespaces=False,
            split_by_unicode_script=False,
            pad_id=PAD,
            unk_id=UNKNOWN,
            eos_id=END,
            bos_id=-1,
            minloglevel=2,
        )
        return cls._parse(buffer.getvalue())

    @classmethod
    def load(cls, path: Path) -> Self:
        """Load the list of pieces in `path`, and the SentencePiece model beside it."""
        model_path = path.with_suffix(".spm")
        try:
            vocabulary = cls._parse(model_path.read_bytes())
            # A model that is cut between two fields still parses, but loses pieces or options.
            if vocabulary.words == Vocabulary.load(path).words and vocabulary._is_verbatim():
                return vocabulary
        except (OSError, RuntimeError):
            pass
        raise StudyError(
            f"{path} or {model_path} is corrupt. Restore it, or train its model again."
        )

    def save(self, path: Path) -> None:
        """Write the list of pieces to `path`, and the SentencePiece model beside it."""
        super().save(path)
        with write_atomically(path.with_suffix(".spm")) as temporary_path:
            temporary_path.write_bytes(self.serialized_model)

    @property
    def unknown_ids(self) -> range:
        return BYTE_IDS

    def encode_words(self, words: Sequence[str]) -> list[list[int]]:
        """Return the piece ids of each word."""
        return self._processor.encode(list(words), num_threads=1)

    def decode(self, ids: Iterable[int]) -> list[str]:
        """Return the tokens of the text that `ids` spell."""
        return split_lines([self._decode_text(ids)])[0]

    def _decode_text(self, ids: Iterable[int]) -> str:
        runs = itertools.groupby(ids, BYTE_IDS.__contains__)
        pieces = [
            bytes(map(BYTE_IDS.index, run)).decode(errors="replace")
            if is_bytes
            else "".join(self.lookup_tokens(run))
            for is_bytes, run in runs
        ]
        return join_tokens(pieces)

    @classmethod
    def _parse(cls, serialized_model: bytes) -> Self:
        processor = sentencepiece.SentencePieceProcessor(model_proto=serialized_model)
        ids = range(len(RESERVED_TOKENS), processor.get_piece_size())
        return cls(tuple(map(processor.id_to_piece, ids)), serialized_model)

    @cached_property
    def _processor(self) -> sentencepiece.SentencePieceProcessor:
        return sentencepiece.SentencePieceProcessor(model_proto=self.serialized_model)

    def _is_verbatim(self) -> bool:
        return self._processor.normalize("a") == "a"


class MosesBpeVocabulary(BpeVocabulary):
    """Pieces of Moses tokens, each of which is marked as following a space."""

    @classmethod
    def from_counts(cls, counts: Mapping[str, int], size: int) -> Self:
        return super().from_counts({_mark(word): count for word, count in counts.items()}, size)

    def encode_words(self, words: Sequence[str]) -> list[list[int]]:
        return super().encode_words(list(map(_mark, words)))

    def decode(self, ids: Iterable[int]) -> list[str]:
        return self._decode_text(ids).split()


def _mark(word: str) -> str:
    return SPACE + word.replace(SPACE, ESCAPED_SPACE)
