"""The character study's part of a run directory: its text, its RNNs and its n-grams."""

from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from seqstudy.backends import load_backend
from seqstudy.config.corpus import Download
from seqstudy.config.schema import DeviceSettings, Settings
from seqstudy.data.characters.cleaning import CleanedText
from seqstudy.data.characters.corpus import CharacterCorpus, Protocol, prepare_character_corpus
from seqstudy.data.download import DownloadError
from seqstudy.inference.loading import load_rnn
from seqstudy.models.character_scorer import RNNModel
from seqstudy.models.ngram.model import NGramModel
from seqstudy.study.model_configs import CharacterConfig, build_character_configs
from seqstudy.study.run_directory import RunDirectory
from seqstudy.training.jobs import TrainingJob, run_chief_first
from seqstudy.training.model_directory import CharacterDirectory
from seqstudy.training.specs import CharacterSpec
from seqstudy.utils.errors import StudyError


class CharacterStudy(RunDirectory):
    """The study of character RNNs and n-grams, from `Study.characters`."""

    name = "characters"

    def __init__(self, settings: Settings, directory: Path, recording: Path | None = None) -> None:
        super().__init__(settings, directory, recording)
        self.orders = range(1, settings.characters.max_order + 1)
        self.load_corpus = cache(self._load_corpus)

    def __repr__(self) -> str:
        return f"Character study: {self.label}. {self.skip_reason or ''}".strip()

    @property
    def label(self) -> str:
        return self.settings.characters.label

    @property
    def data_settings(self) -> object:
        settings = self.settings.characters
        values = settings.model_dump(include={"max_items", "seed", "symbols"})
        return values | {"languages": list(settings.languages)}  # whose order is that of the items

    @property
    def model_names(self) -> list[str]:
        return list(self.model_configs)

    @cached_property
    def skip_reason(self) -> str | None:
        """Why the study cannot run, or None. First use downloads the missing files."""
        if self.settings.characters.skip_reason or self.has_only_records:
            return self.settings.characters.skip_reason
        try:
            for text in self._unprepared_texts:
                text.download()
        except DownloadError as error:
            return str(error)
        return None

    @cached_property
    def model_configs(self) -> dict[str, CharacterConfig]:
        """The settings of every RNN in the study, by name."""
        return {} if self.skip_reason else build_character_configs(self.settings.characters)

    @cached_property
    def texts(self) -> list[CleanedText]:
        """The cleaned paragraphs of each language."""
        self.check_not_recorded()
        if self.skip_reason:
            raise StudyError(f"The character study cannot run. {self.skip_reason}")
        self.claim_outputs()
        return [text.prepare() for text in self._unprepared_texts]

    def check_inputs(self) -> None:
        self.load_corpus("paper")
        self.load_corpus("fair")

    def get_model_names(self, protocol: Protocol) -> list[str]:
        """Return the RNNs that train under `protocol`."""
        return [name for name, config in self.model_configs.items() if config.protocol == protocol]

    def rnn(self, name: str, epoch: int | None = None) -> RNNModel:
        """Return the named RNN, which is trained if it is missing. See `seqstudy.load_rnn`."""
        return load_rnn(self.train_model(name).path, epoch)

    def build_untrained_model(self, name: str) -> RNNModel:
        """Return the named RNN as it was before its first step."""
        model = self.build_job(name).build_task(DeviceSettings(strategy="single")).model
        alphabet = self.load_corpus(self.model_configs[name].protocol).alphabet
        return RNNModel(load_backend().CharacterGraphs(model), alphabet)

    def fit_ngram(self, order: int, smoothing: str, protocol: Protocol = "fair") -> NGramModel:
        """Count the training set, which takes seconds, and return the model."""
        return next(self.fit_ngrams(protocol, [order], [smoothing]))

    def fit_ngrams(
        self, protocol: Protocol, orders: Iterable[int], smoothings: Iterable[str]
    ) -> Iterator[NGramModel]:
        """Count the training set once, and yield a model for each smoothing and order."""
        corpus = self.load_corpus(protocol)
        return NGramModel.fit_all([corpus.load_split("train")], corpus.alphabet, orders, smoothings)

    def describe_model(self, name: str) -> object:
        config, settings = self.model_configs[name], self.settings
        return config._asdict() | {
            "seed": settings.seed + config.seed_offset,
            "mixed_precision": settings.devices.mixed_precision,
        }

    @property
    def _input_settings(self) -> object:
        languages = self.settings.characters.languages
        return [(code, text.replace(title="")) for code, text in languages.items()]

    @property
    def _input_files(self) -> list[Path | Download]:
        return [file for text in self.settings.characters.languages.values() for file in text.files]

    def _is_prepared(self) -> bool:
        return all(text.is_prepared() for text in self._unprepared_texts)

    def _summarize_data(self) -> dict[str, Any]:
        texts = [] if self.skip_reason else self.texts
        return {"digests": {text.language: text.digest for text in texts}}

    @cached_property
    def _unprepared_texts(self) -> list[CleanedText]:
        settings = self.settings.characters
        return [CleanedText(settings, code, self.directory / "data") for code in settings.languages]

    def _load_corpus(self, protocol: Protocol) -> CharacterCorpus:
        with run_chief_first(self.settings.devices):
            settings, parent = self.settings.characters, self.directory / "data"
            return prepare_character_corpus(self.texts, settings, protocol, parent)

    def _build_job(self, name: str, path: Path) -> TrainingJob:
        config = self.model_configs[name]
        corpus = self.load_corpus(config.protocol)
        spec = CharacterSpec(
            training_data=corpus.digest,
            seed=self.settings.seed + config.seed_offset,
            mixed_precision=self.settings.devices.mixed_precision,
            alphabet=corpus.alphabet.symbols,
            cell=config.cell,
            units=config.units,
            layers=config.layers,
            training=config.training,
        )
        return TrainingJob(spec, corpus, CharacterDirectory(path))
