"""What the two papers' studies share: a directory of models, cached results and tables."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import pandas as pd
from pydantic import TypeAdapter

from seqstudy.config.corpus import Download
from seqstudy.config.loading import Overrides, load_settings
from seqstudy.config.schema import Settings
from seqstudy.data.download import is_local
from seqstudy.study.recordings import RECORDED_PROFILE, load_recorded_settings, locate_recording
from seqstudy.training.jobs import TrainingJob, run_jobs
from seqstudy.training.model_directory import ModelDirectory, has_legacy_models
from seqstudy.training.provenance import describe_environment, find_commit
from seqstudy.utils.cache import CacheEntry
from seqstudy.utils.code_digest import compute_code_digests
from seqstudy.utils.errors import StudyError, UnavailableError, format_suggestion
from seqstudy.utils.files import (
    compute_digest,
    compute_file_digest,
    lock_directory,
    read_json,
    write_json,
    write_text,
)
from seqstudy.utils.logging import logger
from seqstudy.utils.outputs import RUN_OUTPUT_NAMES, claim_outputs
from seqstudy.utils.tables import write_table

RUN_MARKER_NAME = ".running"  # holds a digest of the settings, while a run holds the directory
# Not written in full, because a module's digest covers every module whose name it contains.
_ANALYSIS_MODULES = f"{__package__}.claims", f"{__package__}.record_kinds"


def get_default_run_directory(profile: str | Path) -> Path:
    """Return `runs/<profile>`. Jupyter starts in `notebooks/`, and shares its parent's runs."""
    current = Path.cwd()
    parent = current.parent if current.name == "notebooks" else current
    return parent / "runs" / Path(profile).stem


def load_run_settings(profile: str | Path, overrides: Overrides, directory: Path) -> Settings:
    """Call `load_settings` for the run in `directory`, whose stored models keep their tokenizer."""
    if profile == RECORDED_PROFILE:
        return load_recorded_settings(locate_recording(), overrides)
    return load_settings(profile, overrides, has_legacy_models(list_model_paths(directory)))


def dump_settings(values: object, exclude_defaults: bool = False) -> Any:
    """Return `values`, which may contain settings sections, as JSON types."""
    return TypeAdapter(Any).dump_python(values, mode="json", exclude_defaults=exclude_defaults)


def compute_settings_key(values: object) -> str:
    """Hash `values` without their defaults, so that a new setting leaves stored records valid."""
    return compute_digest(dump_settings(values, exclude_defaults=True))


def list_model_paths(directory: Path) -> list[Path]:
    """Return the model directories of the run in `directory`, archived ones included."""
    return [*directory.glob("models/*"), *directory.glob("models/superseded/*")]


@contextmanager
def reserve_directory(directory: Path, settings: Settings) -> Iterator[None]:
    """Lock `directory` for one run. Meanwhile only studies with its `settings` may change it."""
    with lock_directory(directory, inside=True):
        write_text(directory / RUN_MARKER_NAME, _compute_settings_digest(settings))
        try:
            yield
        finally:
            (directory / RUN_MARKER_NAME).unlink()


def _compute_settings_digest(settings: Settings) -> str:
    """Hash the settings that affect results."""
    values = settings.model_dump(mode="json", exclude={"checkpoint_minutes", "devices"})
    return compute_digest(values, settings.devices.mixed_precision)


class RunDirectory(ABC):
    """A study in `directory`. It imports TensorFlow only when it must compute something.

    With a `recording`, it reads that published run's records, and has neither corpus nor models.
    """

    name: ClassVar[str]

    def __init__(self, settings: Settings, directory: Path, recording: Path | None = None) -> None:
        self.settings, self.directory, self.recording = settings, directory, recording
        self.results, self.figures = directory / "results", directory / "figures"
        self.records_directory = (recording or directory / "records") / self.name

    @property
    @abstractmethod
    def label(self) -> str:
        """The corpus, as tables and figures name it."""

    @property
    @abstractmethod
    def data_settings(self) -> object:
        """The settings that turn the input files into token ids, apart from those in digests."""

    @property
    @abstractmethod
    def model_names(self) -> list[str]:
        """All the models that the study trains."""

    @abstractmethod
    def check_inputs(self) -> None:
        """Read every input, so that a fault in one is reported before any training."""

    @abstractmethod
    def describe_model(self, name: str) -> object:
        """Return the settings that the weights of `name` depend on. It needs no corpus."""

    @abstractmethod
    def _build_job(self, name: str, path: Path) -> TrainingJob: ...

    @property
    @abstractmethod
    def _input_settings(self) -> object:
        """The settings that name the input files, and say how they are split."""

    @property
    @abstractmethod
    def _input_files(self) -> list[Path | Download]: ...

    @abstractmethod
    def _is_prepared(self) -> bool: ...

    @abstractmethod
    def _summarize_data(self) -> dict[str, Any]: ...

    @property
    def has_inputs(self) -> bool:
        """Whether the corpus can be read without a download."""
        if self.recording:
            return False
        missing = [file for file in self._input_files if not is_local(file)]
        has_hashes = all(
            isinstance(file, Download) and (file.sha256 or file.members_sha256) for file in missing
        )
        return not missing or (has_hashes and self._is_prepared())

    @property
    def has_only_records(self) -> bool:
        """Whether every file of the corpus is absent, and stored records stand in for it."""
        has_summary = any(self.records_directory.glob(self._summary_pattern))
        is_absent = bool(self.recording) or not any(map(is_local, self._input_files))
        return has_summary and is_absent and not self.has_inputs

    @cached_property
    def data_summary(self) -> dict[str, Any]:
        """What analysis must know about the corpus: its `digests` and sizes."""
        if not self.has_only_records:
            return self._summarize_data()
        path, *others = sorted(self.records_directory.glob(self._summary_pattern))
        if others:
            raise StudyError(
                f"{path} and {others[0].name} are from different text under the same file names. "
                "Restore the corpus, or delete the one that is not to be analysed."
            )
        if not self.recording:
            name = file.name if isinstance(file := self._input_files[0], Download) else file
            logger.info(f"There is no file {name}, so the records of {self.label} are analysed.")
        return read_json(path, "Copy it again, or restore the corpus.")

    @property
    def data_digests(self) -> dict[str, str]:
        """A digest of each input file or split."""
        return self.data_summary["digests"]

    def save_data_summary(self) -> Path:
        """Store `data_summary`, so that the records open without the corpus. Return its path."""
        name = self._summary_pattern.replace("*", compute_digest(self.data_digests))
        with lock_directory(self.directory / "cache" / "data", wait=True):
            write_json(path := self.records_directory / name, self.data_summary, indent=2)
        return path

    @property
    def _summary_pattern(self) -> str:
        if self.recording:  # which has only one
            return "data/*.json"
        return f"data/{compute_settings_key([self._input_settings, self.data_settings])}.*.json"

    @cached_property
    def provenance(self) -> dict[str, Any]:
        """All that a table depends on, with the commit, the versions and the hardware."""
        return {
            "settings": self.settings.model_dump(mode="json"),
            "data_digests": self.data_digests,
            "code_digest": compute_digest(compute_code_digests(*_ANALYSIS_MODULES)),
            "commit": find_commit(),
        } | describe_environment()

    def build_job(self, name: str) -> TrainingJob:
        """Return the training job of the model `name`."""
        if name not in self.model_names:
            suggestion = format_suggestion(name, self.model_names)
            raise StudyError(f"This study has no model {name}. {suggestion}")
        return self._build_job(name, self.directory / "models" / name)

    def has_model(self, name: str) -> bool:
        """Return whether the run holds the finished weights of `name`, perhaps archived."""
        if not any(self.directory.glob(f"models/**/{name}*/model.keras")) or not self.has_inputs:
            return False
        job = self.build_job(name)
        versions = job.directory.list_versions()
        return any(version.is_complete and version.read_spec() == job.spec for version in versions)

    def train(self, names: Iterable[str] | None = None) -> list[ModelDirectory]:
        """Train the named models, by default all, unless they exist. Return their directories."""
        self._check_no_other_run()
        unique_names = dict.fromkeys(self.model_names if names is None else names)
        jobs = list(map(self.build_job, unique_names))
        run_jobs(jobs, self.settings)
        return [job.directory for job in jobs]

    def train_model(self, name: str) -> ModelDirectory:
        """Call `train` for one model."""
        return self.train([name])[0]

    def train_and_digest(self, names: Iterable[str]) -> list[object]:
        """Call `train`, and return the models' part of a cache key: their weights and code."""
        return [
            [compute_file_digest(model.model_path), model.read_spec().compute_code_digests()]
            for model in self.train(names)
        ]

    def load_or_compute(self, name: str, key: object, compute: Callable[[], Any]) -> Any:
        """Return `compute()`, as JSON, from `cache/`. Its module's code is added to `key`."""
        is_library_code = compute.__module__.startswith("seqstudy.")
        module_name = compute.__module__ if is_library_code else type(self).__module__
        return CacheEntry(self.directory / "cache", name, key, module_name).load_or_compute(compute)

    def save_table(self, name: str, table: pd.DataFrame) -> pd.DataFrame:
        """Write `results/<name>.csv` with columns for the corpus and provenance. Return `table`."""
        provenance_id = compute_digest(self.provenance)
        self.claim_outputs()
        write_json(self.results / "provenance" / f"{provenance_id}.json", self.provenance, indent=2)
        self.save_summary(name, table.assign(corpus=self.label, provenance=provenance_id))
        return table

    def save_summary(self, name: str, table: pd.DataFrame) -> pd.DataFrame:
        """Write a table that measures nothing itself, and so has no provenance. Return it."""
        self.claim_outputs()
        self._check_no_other_run()
        write_table(self.results / f"{name}.csv", table)
        return table

    def claim_outputs(self) -> None:
        """Refuse a directory in which the study would overwrite the user's files."""
        claim_outputs(self.directory, RUN_OUTPUT_NAMES)

    def check_not_recorded(self) -> None:
        """Raise `UnavailableError` for a published run, which has neither corpus nor models."""
        if self.recording:
            raise UnavailableError(
                f"The profile {RECORDED_PROFILE} has no corpus and no models of its own. "
                "Choose another, such as demo or quick."
            )

    def _check_no_other_run(self) -> None:
        """Other settings would archive the running study's models, and replace its tables."""
        if not (marker := self.directory / RUN_MARKER_NAME).exists():
            return
        # Every topic of the recorded profile belongs to the run of its main one.
        settings = (
            load_recorded_settings(locate_recording(), ()) if self.recording else self.settings
        )
        if marker.read_text() != _compute_settings_digest(settings):
            with lock_directory(self.directory, inside=True, holder="A run with other settings"):
                marker.unlink(missing_ok=True)  # its run was killed
