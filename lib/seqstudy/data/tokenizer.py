"""Normalisation and Moses tokenisation, the same for training, decoding and tokenised BLEU."""

import functools
import hashlib
import itertools
import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cached_property

import sacremoses

WORD_CACHE_SIZE = 500_000

# Zero-width joiners and non-joiners are kept: Persian and Indic orthography needs them.
_INVISIBLE = "\u00ad\u200b\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2060\ufeff"
_REPLACEMENTS = (
    dict.fromkeys(_INVISIBLE, "")
    | dict.fromkeys(map(chr, [*range(0x20), *range(0x7F, 0xA0)]), " ")
    | dict.fromkeys("\u2018\u2019\u02bc", "'")
    | dict.fromkeys("\u201c\u201d\u201e", '"')
    | dict.fromkeys("\u2010\u2011", "-")
    | {"\u2026": "..."}
)
_REPLACEMENT_PATTERN = re.compile(f"[{''.join(_REPLACEMENTS)}]")
# Most distinct words have this form, in which Moses splits off only the punctuation mark.
_PLAIN_WORD = re.compile(r"([0-9A-Za-zÀ-ÖØ-öø-ÿŒœ]+)((?<![0-9])[,;?!])?")


def normalize(lines: Iterable[str]) -> list[str]:
    """Return `lines` in NFC, with ASCII quotes, single spaces and no invisible characters."""
    lines = (
        _REPLACEMENT_PATTERN.sub(lambda match: _REPLACEMENTS[match[0]], line) for line in lines
    )
    return [" ".join(unicodedata.normalize("NFC", line).split()) for line in lines]


class MosesTokenizer:
    """The Moses tokeniser and detokeniser of `language`. Tokens are never XML-escaped."""

    def __init__(self, language: str) -> None:
        self.language = language
        self._tokenize_cached = functools.lru_cache(WORD_CACHE_SIZE)(self._tokenize_word)

    @cached_property
    def _moses_tokenizer(self) -> sacremoses.MosesTokenizer:
        return sacremoses.MosesTokenizer(self.language)

    @cached_property
    def _moses_detokenizer(self) -> sacremoses.MosesDetokenizer:
        return sacremoses.MosesDetokenizer(self.language)

    def tokenize(self, lines: Sequence[str], tokenized: bool = False) -> list[list[str]]:
        """Normalise each line and return its tokens.

        Args:
            lines: One sentence each.
            tokenized: Whether `lines` are already Moses output, XML-escaped or not.
        """
        if not tokenized:
            return list(map(self._tokenize_line, normalize(lines)))
        # Once per distinct word, since an n-best list repeats a few words thousands of times.
        sentences = [line.split() for line in lines]
        raw_words = list(set().union(*sentences))
        unescaped = (self.unescape(word).split() for word in normalize(raw_words))
        tokens = dict(zip(raw_words, unescaped))
        return [[token for word in words for token in tokens[word]] for words in sentences]

    def _tokenize_line(self, line: str) -> list[str]:
        """Return the same tokens as Moses, faster, by caching the tokens of each word.

        Moses rules look behind a space only from `'` and `,`, and ahead only from `.`.
        """
        if not line or " '" in line or " ," in line:
            return self._moses_tokenizer.tokenize(line, escape=False)
        words, tokens = line.split(), []
        for word, next_word in itertools.pairwise(words):
            tokens += self._tokenize_cached(word, next_word[0] if word[-1] == "." else "A")
        return tokens + self._tokenize_cached(words[-1], "")

    def _tokenize_word(self, word: str, next_character: str) -> list[str]:
        if (match := _PLAIN_WORD.fullmatch(word)) and "DOTMULTI" not in word:
            return list(filter(None, match.groups()))
        tokens = self._moses_tokenizer.tokenize(f"{word} {next_character}", escape=False)
        return tokens[:-1] if next_character else tokens

    def detokenize(self, words: Sequence[str], tokenized: bool = False) -> str:
        """Join `words` into a line: by the Moses rules, or with spaces if `tokenized`."""
        return (
            " ".join(words)
            if tokenized
            else self._moses_detokenizer.detokenize(words, unescape=False)
        )

    def escape(self, words: Sequence[str]) -> str:
        """Join and XML-escape `words` as Moses does, which keeps `|||` out of n-best entries."""
        return self._moses_tokenizer.escape_xml(" ".join(words))

    def unescape(self, text: str) -> str:
        """Undo the XML escapes in `text` once."""
        return self._moses_detokenizer.unescape_xml(text)


def hash_text(text: str) -> int:
    """Return a 64-bit hash of `text`, which is the same in every process."""
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest())
