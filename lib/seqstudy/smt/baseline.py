"""A study's n-best lists: the user's own files, or those of a system trained on its corpus."""

import importlib.util
import itertools
import json
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from seqstudy.config.schema import Settings, SmtSettings
from seqstudy.data.corpus import SIDES, Corpus
from seqstudy.data.download import compute_content_digest, fetch
from seqstudy.data.lossless import SPACE
from seqstudy.data.readers.nbest import NBestList, read_lists
from seqstudy.utils.cache import CacheEntry
from seqstudy.utils.errors import StudyError
from seqstudy.utils.files import compute_digest


def get_skip_reason(smt: SmtSettings, split: str, pair_count: int, word_count: int) -> str | None:
    """Return why `split` has no lists, or None. The counts are those of the training sources."""
    if smt.test_lists:
        return None if getattr(smt, f"{split}_lists") else f"smt.{split}_lists names no file."
    remedy = "Name Moses n-best files in smt.valid_lists and smt.test_lists."
    if not smt.train:
        return f"smt.train is off. {remedy}"
    word_count = word_count * min(smt.sample_pairs or pair_count, pair_count) // pair_count
    if word_count > smt.max_words:
        return f"{word_count:,} source words are more than smt.max_words lets Thot take. {remedy}"
    if not importlib.util.find_spec("thot"):
        return f"sil-thot is not installed, and has no build for Linux on Arm. {remedy}"
    return None


class Baseline:
    """The phrase-based baseline of `corpus`. Each stage is a cache entry in `directory`."""

    def __init__(self, settings: Settings, corpus: Corpus, directory: Path) -> None:
        self.settings, self.corpus, self.directory = settings, corpus, directory
        self._system_key = [corpus.digest, corpus.validation_digest, settings.smt.sample_pairs]
        self._weights_key = [self._system_key, settings.smt.tuning_rounds]
        self._lists: dict[tuple[str, str], list[NBestList]] = {}

    def get_lists_path(self, split: str) -> Path:
        """Return the n-best file of `split`, after training and decoding if necessary."""
        smt = self.settings.smt
        if smt.test_lists:
            return fetch(getattr(smt, f"{split}_lists"))

        def write_lists(directory: Path) -> None:
            _import_system().write_lists(
                directory / "lists.nbest",
                self._train(),
                self._tune(),
                self.corpus.load_text(split).source_words,
                smt.nbest,
                self.corpus.target_tokenizer,
            )

        key = [self._weights_key, self.corpus.summary["digests"][split], smt.nbest]
        entry = CacheEntry(self.directory, split, key, __name__)
        return entry.ensure_directory(write_lists) / "lists.nbest"

    def compute_lists_digest(self, split: str) -> str:
        """Return a digest of the content of the n-best file of `split`."""
        return compute_digest(compute_content_digest(self.get_lists_path(split)))

    def load_lists(self, split: str) -> list[NBestList]:
        """Return the list of each sentence in `split`."""
        # By content, since the user may replace a file while a notebook is open.
        if (key := (split, self.compute_lists_digest(split))) not in self._lists:
            path, text = self.get_lists_path(split), self.corpus.load_text(split)
            encoding = self.settings.corpus.encoding if self.settings.smt.test_lists else "utf-8"
            lists = [entries for _, entries in read_lists(path, text.sources, encoding)]
            _check_case(path, [entries.hypotheses[0] for entries in lists], text.references)
            self._lists[key] = lists
        return self._lists[key]

    def get_words(self, split: str, choices: list[int] | None = None) -> list[list[str]]:
        """Return the words of hypothesis `choices[i]` of each list, by default the first."""
        lists = self.load_lists(split)
        indices = choices or [0] * len(lists)
        lines = [entries.hypotheses[index] for entries, index in zip(lists, indices)]
        return self.corpus.target_tokenizer.tokenize(lines, tokenized=True)

    def load_alignments(self) -> list[dict[str, Any]]:
        """Return, for sampled training pairs, the source's `words` and (source, target) `links`."""
        return json.loads((self._train() / "alignments.json").read_bytes())

    def _train(self) -> Path:
        def write_system(directory: Path) -> None:
            pair_count = len(self.corpus.load_split("train"))
            ranks = np.random.default_rng(0).permutation(pair_count)
            is_sampled = ranks < (self.settings.smt.sample_pairs or pair_count)
            sources, targets = (  # with no vocabulary limit
                list(itertools.compress(self.corpus.iter_training_words(side), is_sampled))
                for side in SIDES
            )
            references = self.corpus.load_text("valid").reference_words
            _import_system().train(directory, sources, targets, references)

        entry = CacheEntry(self.directory, "system", self._system_key, __name__)
        return entry.ensure_directory(write_system)

    def _tune(self) -> np.ndarray:
        def tune_weights() -> list[float]:
            valid, rounds = self.corpus.load_text("valid"), self.settings.smt.tuning_rounds
            texts = valid.source_words, valid.reference_words
            return _import_system().tune(self._train(), *texts, rounds).tolist()

        entry = CacheEntry(self.directory, "weights", self._weights_key, __name__)
        return np.array(entry.load_or_compute(tune_weights))


def _import_system() -> ModuleType:
    """Import on first use, because Thot is not installed on every platform."""
    return importlib.import_module("seqstudy.smt.phrase_based")


def _check_case(path: Path, hypotheses: list[str], references: list[str]) -> None:
    """Moses pipelines often write lower case, which cased BLEU would count against them."""
    hypothesis_fraction, reference_fraction = (
        np.mean([line.lstrip(SPACE)[:1].isupper() for line in lines])
        for lines in (hypotheses, references)
    )
    if reference_fraction > 0.5 and hypothesis_fraction < 0.1:
        raise StudyError(
            f"The hypotheses in {path} start in lower case and the references do not, but BLEU "
            "is cased. Recase the lists, or lower-case the whole corpus."
        )
