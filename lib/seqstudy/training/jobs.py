"""Scheduling training: in this process, in parallel processes, or together with other workers."""

import contextlib
import functools
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

from seqstudy.backends import hardware, load_backend, load_class
from seqstudy.config.schema import DeviceSettings, Settings
from seqstudy.data.characters.corpus import CharacterCorpus
from seqstudy.data.corpus import Corpus
from seqstudy.data.prepare import prepare_corpus
from seqstudy.data.splits import Splits
from seqstudy.models.sizes import estimate_training_bytes
from seqstudy.training.model_directory import (
    ModelDirectory,
    TranslationDirectory,
    read_training_digests,
)
from seqstudy.training.provenance import describe_environment, find_commit
from seqstudy.training.specs import ModelKey, Spec, TranslationSpec
from seqstudy.utils.errors import StudyError
from seqstudy.utils.files import lock_directory
from seqstudy.utils.parallel import run_in_environments

if TYPE_CHECKING:
    from seqstudy.training.task import Task


@dataclass(frozen=True)
class TrainingJob:
    """A request for one model in one directory. It is small enough to send to another process."""

    spec: Spec
    corpus: Corpus | CharacterCorpus
    directory: ModelDirectory
    memory_bytes: int = 0  # what training needs, where that may exceed a GPU

    @classmethod
    def from_settings(cls, settings: Settings, corpus: Corpus, path: Path) -> Self:
        """Return the job for the translation model that `settings` describe."""
        spec = TranslationSpec.from_settings(settings, corpus.digest)
        memory_bytes = estimate_training_bytes(settings, corpus.vocabulary_sizes)
        return cls(spec, corpus, TranslationDirectory(path), memory_bytes)

    @property
    def key(self) -> ModelKey:
        """All that the weights depend on."""
        return ModelKey(self.spec, self.corpus.token_digest, self.spec.compute_code_digests())

    def is_done(self, reuse_models: bool) -> bool:
        """Return whether the directory holds the finished model."""
        directory = self.directory
        return directory.is_complete and not directory.describe_changes(self.key, reuse_models)

    def build_task(self, settings: DeviceSettings) -> "Task":
        """Return the newly initialised model with its data, on the devices of `settings`."""
        settings = hardware.resolve_strategy(settings, self.memory_bytes)
        devices = load_backend().configure_devices(settings)
        with devices.enter_scope():
            return load_class(self.spec.task_class)(self.spec, self.corpus, devices)


def run_chief_first(settings: DeviceSettings) -> contextlib.AbstractContextManager:
    """Return a context for preparing files, which any other workers wait for and then read."""
    if settings.strategy != "multi-worker":
        return contextlib.nullcontext()
    return load_backend().configure_devices(settings).run_chief_first()


def run_jobs(jobs: Sequence[TrainingJob], settings: Settings) -> None:
    """Train the models that are missing. Stale ones are archived first."""
    memory_bytes = max((job.memory_bytes for job in jobs), default=0)
    settings = settings.replace(devices=hardware.resolve_strategy(settings.devices, memory_bytes))
    is_collective = settings.devices.strategy == "multi-worker"  # all workers visit every job
    calls = [
        functools.partial(_archive_and_train, job, settings)
        for job in jobs
        if is_collective or not job.is_done(settings.reuse_models)
    ]
    # By the number requested, not missing, so that a resumed run rounds as an uninterrupted one.
    environments = hardware.build_worker_environments(settings.devices, len(jobs)) if calls else []
    if len(environments) > 1:
        run_in_environments(calls, environments)
    else:
        for call in calls:
            call()


def train_model(settings: Settings, path: Path, exclude_test: bool = True) -> TranslationDirectory:
    """Train or resume one translation model outside a study. A stale model is an error.

    Args:
        settings: The corpus, the model and the recipe.
        path: The model directory. It holds the token ids until training finishes.
        exclude_test: Whether to hold out the test set that a study would draw from the corpus.
    """
    directory, token_directory = TranslationDirectory(path), path / ".token-ids"
    memory_bytes = estimate_training_bytes(settings, settings.text.vocabularies)
    settings = settings.replace(devices=hardware.resolve_strategy(settings.devices, memory_bytes))
    is_chief = load_backend().configure_devices(settings.devices).is_chief
    with lock_directory(path) if is_chief else contextlib.nullcontext():
        with run_chief_first(settings.devices):
            directory.check_is_owned()
            stored_digests = read_training_digests([path])
            splits = Splits(settings.corpus, settings.text, exclude_test, stored_digests)
            spec = TranslationSpec.from_settings(settings, splits.digests["train"])
            _check_matches(directory, ModelKey(spec, None, spec.compute_code_digests()), settings)
            corpus = None if directory.is_complete else prepare_corpus(splits, token_directory)
        if corpus:
            job = TrainingJob(spec, corpus, directory)
            _check_matches(directory, job.key, settings)
            _train(job, settings)
        if is_chief:
            shutil.rmtree(token_directory, ignore_errors=True)
    return directory


def _check_matches(directory: ModelDirectory, key: ModelKey, settings: Settings) -> None:
    if changes := directory.describe_changes(key, settings.reuse_models):
        raise StudyError(
            f"{directory.path} holds a model, and this would change {changes}. "
            "Choose another directory, or delete that one to train again."
        )


def _archive_and_train(job: TrainingJob, settings: Settings) -> None:
    is_chief = hardware.is_chief(settings.devices)
    with lock_directory(job.directory.path) if is_chief else contextlib.nullcontext():
        if is_chief:
            job.directory.archive_stale_model(job.key, settings.reuse_models)
        _train(job, settings)


def _train(job: TrainingJob, settings: Settings) -> None:
    """Train or resume in a directory that the chief has locked and checked."""
    directory = job.directory
    with run_chief_first(settings.devices):
        if hardware.is_chief(settings.devices) and not directory.is_complete:
            if not directory.has_weights:
                directory.write_inputs(job.key, job.corpus)
            record = {
                "commit": find_commit(),
                "devices": settings.devices.model_dump(),
                "validation_data": job.corpus.validation_digest,
            }
            directory.append_provenance(describe_environment() | record)
    if not directory.is_complete:
        task = job.build_task(settings.devices)
        trainer_class = load_class("seqstudy.training.trainer.Trainer")
        trainer_class(task, directory, settings.checkpoint_minutes).train()
