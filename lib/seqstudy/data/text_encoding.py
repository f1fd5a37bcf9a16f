"""The tokenizer and the type of vocabulary that the `text` settings select."""

import functools
from collections.abc import Iterable
from typing import NamedTuple

from seqstudy.config.schema import TextSettings
from seqstudy.data.bpe import BpeVocabulary, MosesBpeVocabulary
from seqstudy.data.lossless import LosslessTokenizer
from seqstudy.data.readers.lines import check_length
from seqstudy.data.token_ids import RaggedTokenIds
from seqstudy.data.tokenizer import MosesTokenizer
from seqstudy.data.vocabulary import Vocabulary
from seqstudy.data.wordpiece import WordPieceVocabulary
from seqstudy.utils.errors import check_strings

Tokenizer = MosesTokenizer | LosslessTokenizer


class TextEncoder(NamedTuple):
    """The tokenizer and the vocabulary of one language."""

    tokenizer: Tokenizer
    vocabulary: Vocabulary

    def encode(
        self, lines: Iterable[str], tokenized: bool = False, parameter: str = "sentences"
    ) -> RaggedTokenIds:
        """Return the ids of `lines`, which error messages call `parameter`."""
        numbered_lines = enumerate(check_strings(lines, parameter), 1)
        lines = [check_length(line, f"Sentence {number}") for number, line in numbered_lines]
        sentences = self.tokenizer.tokenize(lines, tokenized)
        return RaggedTokenIds.from_sequences(self.vocabulary.encode(sentences))


@functools.cache
def get_tokenizers(text: TextSettings) -> tuple[Tokenizer, ...]:
    """Return the source and target tokenizers. A process shares them, with their word caches."""
    tokenizers = map(MosesTokenizer, text.languages)
    return tuple(map(LosslessTokenizer, tokenizers) if text.is_lossless else tokenizers)


def get_vocabulary_class(text: TextSettings) -> type[Vocabulary]:
    """Return the class of both vocabularies."""
    if text.is_lossless:
        return BpeVocabulary
    if text.subwords == "bpe":
        return MosesBpeVocabulary
    return WordPieceVocabulary if text.subwords else Vocabulary
