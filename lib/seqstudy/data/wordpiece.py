"""WordPiece subword vocabularies."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, Self

from seqstudy.data.token_ids import UNKNOWN
from seqstudy.data.vocabulary import RESERVED_TOKENS, Vocabulary
from seqstudy.utils.errors import StudyError
from seqstudy.utils.tensorflow_import import import_tensorflow

# Marks a piece that continues a word. It contains a space, so it cannot collide with a word.
CONTINUATION_PREFIX = "## "
MAX_LEARNER_WORDS = 200_000  # the most frequent; the learner's run time grows with this count
MAX_WORD_BYTES = 1000


class WordPieceVocabulary(Vocabulary):
    """A vocabulary of WordPiece pieces, which encodes any word of known characters."""

    has_subwords = True

    @classmethod
    def from_counts(cls, counts: Mapping[str, int], size: int) -> Self:
        """Learn pieces from the word `counts`. `size` includes the reserved tokens.

        Raises:
            StudyError: If `size` is too small to hold every character as a piece.
        """
        import_tensorflow()
        from tensorflow_text.tools.wordpiece_vocab import wordpiece_tokenizer_learner_lib as learner

        characters = sorted(set().union(*counts))
        character_pieces = characters + [CONTINUATION_PREFIX + char for char in characters]
        if size < (min_size := len(character_pieces) + len(RESERVED_TOKENS)):
            raise StudyError(
                f"text.subwords needs a vocabulary size of at least {min_size:,} to cover every "
                f"character, not {size:,}. Raise text.source_vocabulary or text.target_vocabulary."
            )
        max_pieces = size - len(RESERVED_TOKENS)
        learned_pieces = learner.learn(
            sorted(counts.items()),
            max_pieces,
            reserved_tokens=[],
            lower_thresh=2,
            max_input_tokens=MAX_LEARNER_WORDS,
            max_unique_chars=len(characters),
            joiner=CONTINUATION_PREFIX,
        )
        return cls(tuple(dict.fromkeys(character_pieces + learned_pieces))[:max_pieces])

    @cached_property
    def _wordpiece_tokenizer(self) -> Any:
        import_tensorflow()
        import tensorflow_text

        # These contain a space, so no input word matches them.
        reserved_tokens = [f"reserved {token}" for token in RESERVED_TOKENS]
        return tensorflow_text.FastWordpieceTokenizer(
            [*reserved_tokens, *self.words],
            CONTINUATION_PREFIX,
            MAX_WORD_BYTES,
            unknown_token=reserved_tokens[UNKNOWN],
            no_pretokenization=True,
        )

    def encode_words(self, words: Sequence[str]) -> list[list[int]]:
        """Return the piece ids of each word."""
        return self._wordpiece_tokenizer.tokenize(list(words)).to_list() if words else []

    def decode(self, ids: Iterable[int]) -> list[str]:
        """Return the words that `ids` encode, with their pieces merged."""
        words: list[str] = []
        for piece in self.lookup_tokens(ids):
            if piece.startswith(CONTINUATION_PREFIX) and words:
                words[-1] += piece.removeprefix(CONTINUATION_PREFIX)
            else:
                words.append(piece.removeprefix(CONTINUATION_PREFIX))
        return words
