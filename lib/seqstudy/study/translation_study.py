"""`Study`, which gives a notebook its data, models and translations, computing what is missing."""

import itertools
from collections.abc import Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from seqstudy.backends import hardware, load_backend
from seqstudy.config.corpus import Download
from seqstudy.config.loading import Overrides
from seqstudy.config.probe_sets import load_probes
from seqstudy.config.schema import DeviceSettings, Settings
from seqstudy.data.corpus import SIDES, Corpus
from seqstudy.data.download import compute_content_digest, download_missing, fetch
from seqstudy.data.prepare import get_corpus_entry, prepare_corpus
from seqstudy.data.splits import Splits
from seqstudy.data.token_ids import ParallelDataset
from seqstudy.evaluation.references import References
from seqstudy.inference.loading import load
from seqstudy.inference.rescoring import score_lists
from seqstudy.inference.translator import Translator
from seqstudy.smt.baseline import Baseline, get_skip_reason
from seqstudy.study.character_study import CharacterStudy
from seqstudy.study.model_configs import build_translation_configs
from seqstudy.study.recordings import (
    CHARACTER_TOPIC,
    MAIN_TOPIC,
    RECORDED_PROFILE,
    load_recorded_settings,
    locate_recording,
)
from seqstudy.study.run_directory import (
    RunDirectory,
    get_default_run_directory,
    list_model_paths,
    load_run_settings,
)
from seqstudy.training.jobs import TrainingJob, run_chief_first
from seqstudy.training.model_directory import read_training_digests
from seqstudy.training.specs import TranslationSpec
from seqstudy.utils.errors import StudyError
from seqstudy.utils.files import compute_digest, compute_file_digest
from seqstudy.utils.logging import logger

MAX_SMALL_MODEL_BYTES = 20e6


def _load_translator(paths_and_digests: tuple[tuple[Path, str], ...]) -> Translator:
    return load([path for path, _ in paths_and_digests])


# These save loading a model and tracing its graphs again. Several large ones could fill a GPU.
_load_small_translator = lru_cache(maxsize=24)(_load_translator)
_load_large_translator = lru_cache(maxsize=1)(_load_translator)


class Study(RunDirectory):
    """The translation study. Methods that take model names train those that are missing.

    Args:
        profile: The name of a built-in profile, or the path of a YAML file.
        out: The run directory, by default `runs/<profile>`.
        overrides: `KEY=VALUE` settings, in a list or separated by spaces, or a mapping.
        topic: Under the profile `recorded`, which published run to read. Others have only one.
    """

    name = "translation"

    def __init__(
        self,
        profile: str | Path = "demo",
        out: str | Path | None = None,
        overrides: Overrides = (),
        *,
        topic: str = MAIN_TOPIC,
    ) -> None:
        directory = Path(str(out)).expanduser() if out else get_default_run_directory(profile)
        if recording := locate_recording(topic) if profile == RECORDED_PROFILE else None:
            settings = load_recorded_settings(recording, overrides)
        else:
            settings = load_run_settings(profile, overrides or (), directory)
        super().__init__(settings, directory.resolve(), recording)
        self.profile = Path(profile).stem
        # Refuse missing devices before any work.
        if not hardware.is_cpu_only(self.settings.devices) and not self.has_only_records:
            load_backend().configure_devices(self.settings.devices)

    def __repr__(self) -> str:
        return f"Study {self.profile}: {self.label}, {' to '.join(self.settings.text.languages)}"

    @property
    def label(self) -> str:
        return self.settings.corpus.label

    @property
    def data_settings(self) -> object:
        return self.settings.text

    @property
    def model_names(self) -> list[str]:
        return [name for group in self.model_configs.values() for name in group]

    @property
    def vocabulary_sizes(self) -> tuple[int, int]:
        """The source and target vocabulary sizes, also where only records remain."""
        return tuple(self.data_summary["vocabulary_sizes"])

    @cached_property
    def characters(self) -> CharacterStudy:
        """The other paper's study, in the same directory."""
        if not self.recording:
            return CharacterStudy(self.settings, self.directory)
        recording = locate_recording(CHARACTER_TOPIC)
        return CharacterStudy(load_recorded_settings(recording, ()), self.directory, recording)

    @cached_property
    def corpus(self) -> Corpus:
        """The prepared corpus. First use downloads and tokenises it, unless it is cached."""
        self.check_not_recorded()
        with run_chief_first(self.settings.devices):
            self.claim_outputs()
            corpus = prepare_corpus(self._splits, self.directory / "data")
        for split in corpus.held_out:
            if not len(corpus.load_split(split)):
                raise StudyError(f"The {split} set is empty. Name its files in corpus.{split}.")
        return corpus

    @cached_property
    def baseline(self) -> Baseline:
        """The phrase-based system, or the user's n-best lists."""
        return Baseline(self.settings, self.corpus, self.directory / "smt")

    @cached_property
    def model_configs(self) -> dict[str, dict[str, Settings]]:
        """The settings of every model in the study, by group and name."""
        return build_translation_configs(self.settings, self.vocabulary_sizes)

    def get_model_names(self, group: str) -> list[str]:
        """Return the models of a group such as `reversed`, which the profile may leave empty."""
        return list(self.model_configs[group])

    def get_config(self, name: str) -> Settings:
        """Return the settings of the model `name`."""
        return next(group[name] for group in self.model_configs.values() if name in group)

    def describe_model(self, name: str) -> object:
        return TranslationSpec.from_settings(self.get_config(name), self.data_digests["train"])

    def explain_missing_baseline(self, split: str = "test") -> str | None:
        """Return why `split` has no phrase-based translations, or None if it has."""
        counts = self.data_summary["pairs"], self.data_summary["source_tokens"]
        return get_skip_reason(self.settings.smt, split, *counts)

    def download_inputs(self) -> None:
        """Download the n-best lists, and the corpus unless it is already prepared."""
        download_missing(self._auxiliary_files.values())
        if not self._is_prepared():
            download_missing(self._splits.files)

    def check_inputs(self) -> None:
        self.check_not_recorded()
        load_probes(self.settings.experiments)
        for file in self._auxiliary_files.values():
            fetch(file)
        pair_count = len(self.corpus.load_split("train"))
        logger.info(f"{self.label}: {pair_count:,} training pairs are ready.")
        for split in ("valid", "test"):
            if f"smt.{split}_lists" in self._auxiliary_files:
                self.baseline.load_lists(split)

    def model(self, *names: str) -> Translator:
        """Return the named model, or an ensemble of several."""
        models = self.train(names)
        files = tuple((model.path, compute_file_digest(model.model_path)) for model in models)
        is_small = sum(model.model_path.stat().st_size for model in models) <= MAX_SMALL_MODEL_BYTES
        translator = _load_small_translator(files) if is_small else _load_large_translator(files)
        vocabularies = [translator.source.vocabulary, translator.target.vocabulary]
        if vocabularies != list(map(self.corpus.get_vocabulary, SIDES)):  # only from release 0.1
            raise StudyError(
                f"{models[0].path} has other vocabularies than the corpus now gives. "
                "Move it out of the run directory to train it again."
            )
        return translator

    def build_untrained_model(self, name: str) -> Translator:
        """Return the named model as it was before its first step."""
        model = self.build_job(name).build_task(DeviceSettings(strategy="single")).model
        return Translator([model], self.settings.text, map(self.corpus.get_vocabulary, SIDES))

    def translate_split(
        self,
        names: Sequence[str],
        beam: int | None = None,
        split: str = "test",
        length_penalty: float | None = None,
    ) -> list[list[str]]:
        """Return the words of each translation by the ensemble `names`, through the cache.

        `beam` and `length_penalty` default to the study's `search` settings.
        """
        arguments = {"beam": beam, "length_penalty": length_penalty}
        search = self.settings.search.replace(
            **{name: value for name, value in arguments.items() if value is not None}
        )

        def translate() -> list[list[str]]:
            members = ", ".join(names)
            logger.info(f"Translating the {split} set with {members} at beam {search.beam}")
            sources = self.corpus.load_split(split).source
            lists = self.model(*names).search(sources, 1, search.beam, search.length_penalty)
            return [best.words for (best,) in lists]

        key = [self._train_and_get_key(names, split), search.model_dump()]
        return self.load_or_compute("translations", key, translate)

    def score_split(
        self, name: str, split: str = "test", shuffled: bool = False
    ) -> list[list[float]]:
        """Return each reference token's log-probability. `shuffled` permutes the sources."""

        def score() -> list[list[float]]:
            pairs = self.corpus.load_split(split)
            if shuffled:
                order = np.random.default_rng(0).permutation(len(pairs))
                pairs = ParallelDataset(pairs.source.take(order), pairs.target)
            return [scores.tolist() for scores in self.model(name).ensemble.score_tokens(pairs)]

        key = [self._train_and_get_key([name], split), shuffled]
        return self.load_or_compute("log-probs", key, score)

    def score_nbest_lists(self, names: Sequence[str], split: str) -> list[np.ndarray]:
        """Return an ensemble's scores of the baseline's lists, exact for any that can win."""

        def score() -> list[list[float]]:
            sources, lists = self.corpus.load_split(split).source, self.baseline.load_lists(split)
            logger.info(f"Rescoring the {split} lists with {', '.join(names)}")
            results = score_lists(self.model(*names), zip(sources, lists), total=len(lists))
            return [log_probs.round(5).tolist() for _, log_probs in results]

        key = [self._train_and_get_key(names, split), self.baseline.compute_lists_digest(split)]
        return list(map(np.array, self.load_or_compute("list-log-probs", key, score)))

    def get_references(self, split: str = "test") -> References:
        """Return the references of a held-out split, which score its translations."""
        return References(self.corpus.load_text(split), self.corpus.target_tokenizer)

    @property
    def _input_settings(self) -> object:
        return [self.settings.corpus.replace(title=""), list(self._auxiliary_files)]

    @property
    def _input_files(self) -> list[Path | Download]:
        parts = itertools.chain(*self.settings.corpus.parts.values())
        return [file for part in parts for file in part.files]

    def _is_prepared(self) -> bool:
        return get_corpus_entry(self._splits, self.directory / "data").is_complete()

    def _summarize_data(self) -> dict[str, Any]:
        sources = self.corpus.load_split("train").source
        file_digests = {
            name: compute_digest(compute_content_digest(file))
            for name, file in self._auxiliary_files.items()
        }
        return {
            "digests": self.corpus.summary["digests"] | file_digests,
            "vocabulary_sizes": self.corpus.vocabulary_sizes,
            "pairs": len(sources),
            "source_tokens": len(sources.ids),
        }

    @cached_property
    def _splits(self) -> Splits:
        digests = read_training_digests(list_model_paths(self.directory))
        return Splits(self.settings.corpus, self.settings.text, stored_digests=digests)

    @property
    def _auxiliary_files(self) -> dict:
        files = {
            "smt.valid_lists": self.settings.smt.valid_lists,
            "smt.test_lists": self.settings.smt.test_lists,
            "experiments.probe_file": self.settings.experiments.probe_file,
        }
        return {setting: file for setting, file in files.items() if file}

    def _build_job(self, name: str, path: Path) -> TrainingJob:
        return TrainingJob.from_settings(self.get_config(name), self.corpus, path)

    def _train_and_get_key(self, names: Sequence[str], split: str) -> list[object]:
        return [self.train_and_digest(names), self.corpus.summary["digests"][split]]
