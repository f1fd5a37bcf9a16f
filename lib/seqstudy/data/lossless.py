"""A tokenizer for any script, whose tokens join back into exactly the normalised line."""

from collections.abc import Sequence

import regex

from seqstudy.data.tokenizer import MosesTokenizer, normalize

SPACE = "\N{LOWER ONE EIGHTH BLOCK}"  # starts a token that follows a space, as in SentencePiece
ESCAPED_SPACE = "\N{WORD JOINER}"  # stands for that character in text; `normalize` removes it

# A run of letters, marks and digits; or one Chinese character or symbol, with its marks.
_TOKEN_PATTERN = regex.compile(
    rf"{SPACE}?(?:[[\p{{L}}\p{{M}}\p{{N}}\u200c\u200d]--\p{{Han}}]+|[^{SPACE}]\p{{M}}*)", regex.V1
)


def split_lines(lines: Sequence[str]) -> list[list[str]]:
    """Normalise each line and return its tokens. The first token starts with `SPACE` too."""
    return [
        _TOKEN_PATTERN.findall(f" {line}".replace(SPACE, ESCAPED_SPACE).replace(" ", SPACE))
        for line in normalize(lines)
    ]


def join_tokens(tokens: Sequence[str]) -> str:
    """Return the line that `tokens`, or subwords of them, spell."""
    return "".join(tokens).replace(SPACE, " ").replace(ESCAPED_SPACE, SPACE).strip()


class LosslessTokenizer:
    """Has the methods of `MosesTokenizer`, and uses Moses only to convert `tokenized` text."""

    def __init__(self, moses: MosesTokenizer) -> None:
        self.moses, self.language = moses, moses.language

    def tokenize(self, lines: Sequence[str], tokenized: bool = False) -> list[list[str]]:
        """Return each line's tokens. `tokenized` lines come from Moses, or from `escape`."""
        return split_lines(list(map(self._restore_line, lines)) if tokenized else lines)

    def detokenize(self, words: Sequence[str], tokenized: bool = False) -> str:
        """Return the line that `words` spell, or its Moses tokens if `tokenized`."""
        line = join_tokens(words)
        return " ".join(self.moses.tokenize([line])[0]) if tokenized else line

    def escape(self, words: Sequence[str]) -> str:
        """Return `words` as the hypothesis of an n-best entry, with their marks for spaces."""
        return self.moses.escape(split_lines([join_tokens(words)])[0])

    def _restore_line(self, line: str) -> str:
        if line.lstrip().startswith(SPACE):
            return join_tokens((self.moses.unescape(line) if "&" in line else line).split())
        return self.moses.detokenize(self.moses.tokenize([line], tokenized=True)[0])
