"""Read access to a prepared parallel corpus."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from seqstudy.config.schema import TextSettings
from seqstudy.data.shards import SIDES, Shards
from seqstudy.data.text_encoding import TextEncoder, get_tokenizers, get_vocabulary_class
from seqstudy.data.token_ids import ParallelDataset, RaggedTokenIds
from seqstudy.data.vocabulary import Vocabulary
from seqstudy.utils.files import compute_digest, compute_file_digest


@dataclass(frozen=True)
class HeldOutText:
    """A validation or test split, as lines and as words, with no vocabulary applied."""

    sources: list[str]
    references: list[str]
    source_words: list[list[str]]
    reference_words: list[list[str]]
    extra_references: list[list[str]]  # one list of lines for each further reference
    extra_reference_words: list[list[list[str]]]

    def get_words(self, side: str) -> list[list[str]]:
        """Return the tokenised sentences of `side`, "source" or "target"."""
        return self.source_words if side == "source" else self.reference_words


class Corpus:
    """The vocabularies, token ids and held-out text that `prepare_corpus` wrote to `directory`.

    Attributes:
        summary: `digests` by split, the `text` settings, the count of `dropped` training pairs
            by reason, and by held-out split the `overlap`: the count of sources also in training.
        shards: The tokenised training text in `shard_directory`.
    """

    def __init__(self, directory: Path, shard_directory: Path) -> None:
        self.directory = directory
        self.summary: dict[str, Any] = json.loads((directory / "summary.json").read_bytes())
        self.shards = Shards(shard_directory)
        text = TextSettings(**self.summary["text"])
        self.source_tokenizer, self.target_tokenizer = get_tokenizers(text)
        vocabulary_class = get_vocabulary_class(text)
        self.source_vocabulary = vocabulary_class.load(directory / "source.vocab")
        self.target_vocabulary = vocabulary_class.load(directory / "target.vocab")

    def __reduce__(self) -> tuple[type, tuple[Path, Path]]:
        return type(self), (self.directory, self.shards.directory)  # pickle the paths only

    @property
    def held_out(self) -> list[str]:
        """The names of the validation and test splits."""
        return list(self.summary["overlap"])

    @property
    def digest(self) -> str:
        """The digest of the training split, the only one that a model's weights depend on."""
        return self.summary["digests"]["train"]

    @property
    def validation_digest(self) -> str:
        """The digest of the validation split."""
        return self.summary["digests"]["valid"]

    @cached_property
    def token_digest(self) -> str:
        """A digest of a model's actual input: the training ids and the vocabularies."""
        paths = sorted([*self.directory.glob("train.*"), *self.directory.glob("*.vocab")])
        return compute_digest(*map(compute_file_digest, paths))

    @property
    def vocabulary_sizes(self) -> tuple[int, int]:
        """The source and target vocabulary sizes, including the reserved tokens."""
        return len(self.source_vocabulary), len(self.target_vocabulary)

    def get_vocabulary(self, side: str) -> Vocabulary:
        """Return the vocabulary of `side`, "source" or "target"."""
        return self.source_vocabulary if side == "source" else self.target_vocabulary

    def get_encoder(self, side: str) -> TextEncoder:
        """Return the tokenizer and the vocabulary of `side`."""
        tokenizer = self.source_tokenizer if side == "source" else self.target_tokenizer
        return TextEncoder(tokenizer, self.get_vocabulary(side))

    def load_split(self, name: str) -> ParallelDataset:
        """Return the token ids of the split `name`: "train" or one of `held_out`."""
        return ParallelDataset(
            *(RaggedTokenIds.load(self.directory / f"{name}.{side}") for side in SIDES)
        )

    def load_text(self, name: str) -> HeldOutText:
        """Return the text of the split `name`, one of `held_out`."""
        return HeldOutText(**json.loads((self.directory / f"{name}.json").read_bytes()))

    def iter_training_words(self, side: str) -> Iterator[list[str]]:
        """Yield the training sentences of `side`, with no vocabulary applied."""
        for words, sentences in self.shards.read(side):
            for sentence in sentences:
                yield [words[index] for index in sentence]
