"""The files of one model: weights, settings, vocabularies, logs and checkpoints."""

import contextlib
import json
import shutil
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

from seqstudy.backends import load_class
from seqstudy.data.corpus import SIDES
from seqstudy.data.text_encoding import get_vocabulary_class
from seqstudy.data.vocabulary import Vocabulary
from seqstudy.training.specs import CharacterSpec, ModelKey, Spec, TranslationSpec
from seqstudy.utils.errors import StudyError
from seqstudy.utils.files import compute_digest, read_json, write_json
from seqstudy.utils.logging import logger

if TYPE_CHECKING:
    import pandas as pd

FORMAT_VERSION = 1
CORRUPT_FILE_REMEDY = "Restore it, or delete its directory to train the model again."

S = TypeVar("S", bound=Spec)


class ModelDirectory(Generic[S]):
    """Self-contained and free of pickles. `model.keras` is written last, and marks it complete."""

    spec_class: type[S]
    kind: str  # of model, for messages

    def __init__(self, path: Path) -> None:
        self.path = path
        self.settings_path = path / "settings.json"
        self.digests_path = path / "digests.json"
        self.provenance_path = path / "provenance.json"
        self.model_path = path / "model.keras"
        self.log_path = path / "log.csv"
        self.checkpoint_directory = path / "checkpoints"

    @property
    def is_complete(self) -> bool:
        """Whether training has finished."""
        return self.model_path.exists()

    @property
    def has_weights(self) -> bool:
        """Whether it holds a finished model or a checkpoint."""
        return self.is_complete or any(self.checkpoint_directory.glob("step-*"))

    def get_epoch_path(self, epoch: int) -> Path:
        """Return the path of the model after `epoch`, for a task that keeps those."""
        return self.path / f"epoch-{epoch}.keras"

    def read_spec(self) -> S:
        """Read and validate `settings.json`."""
        try:
            record = read_json(self.settings_path, CORRUPT_FILE_REMEDY)
            if (version := record.pop("format_version")) > FORMAT_VERSION:
                raise StudyError(f"{self.path} has model format {version}. Upgrade seqstudy.")
            return self.spec_class.model_validate(record)
        except (FileNotFoundError, NotADirectoryError):
            raise StudyError(f"{self.path} is not a model directory: no settings.json.") from None
        except (ValueError, KeyError, TypeError):
            raise StudyError(f"{self.settings_path} is not that of a {self.kind} model.") from None

    def read_key(self) -> ModelKey:
        """Return the key that the model was trained under."""
        has_digests = self.digests_path.exists()
        digests = read_json(self.digests_path, CORRUPT_FILE_REMEDY) if has_digests else {}
        return ModelKey(self.read_spec(), digests.get("token_ids"), digests.get("code"))

    def write_inputs(self, key: ModelKey, corpus: Any) -> None:
        """Write all that a new model needs apart from its weights."""
        record = {"format_version": FORMAT_VERSION} | key.spec.model_dump()
        write_json(self.settings_path, record, indent=2)
        write_json(self.digests_path, {"token_ids": key.token_digest, "code": key.code_digests}, 2)

    def read_provenance(self) -> list[dict[str, Any]]:
        """Return where it was trained and what validated it: several records, if that changed."""
        exists = self.provenance_path.exists()
        return read_json(self.provenance_path, CORRUPT_FILE_REMEDY) if exists else []

    def append_provenance(self, record: dict[str, Any]) -> None:
        """Add `record`, unless it is already there."""
        records = self.read_provenance() if self.has_weights else []
        write_json(self.provenance_path, records + [record] * (record not in records), indent=2)

    def read_log(self) -> "pd.DataFrame":
        """Return the training log, with one row per epoch."""
        import pandas as pd  # on use, so that the translate command starts sooner

        if not self.log_path.read_bytes().endswith(b"\n"):
            raise StudyError(f"{self.log_path} is corrupt. {CORRUPT_FILE_REMEDY}")
        return pd.read_csv(self.log_path)

    def load_model(self, epoch: int | None = None) -> Any:
        """Return the finished Keras model, or the one that was saved after `epoch`."""
        if not self.is_complete:
            raise StudyError(f"{self.path} is not fully trained. Run its command again to resume.")
        path = self.get_epoch_path(epoch) if epoch else self.model_path
        # Not `keras.saving.load_model`, which would import whichever class the file names.
        model_class = load_class(self.read_spec().model_class)
        try:
            with zipfile.ZipFile(path) as archive:
                config = json.loads(archive.read("config.json"))["config"]
            if not all(isinstance(value, int | float | str) for value in config.values()):
                raise ValueError
            model = model_class(**config)
            model.load_weights(path)
        except (ValueError, KeyError, TypeError, OSError, zipfile.BadZipFile) as error:
            raise StudyError(f"{path} is corrupt, or is not a seqstudy model.") from error
        return model

    def check_is_owned(self) -> None:
        """Refuse a directory that holds anything but a model of this kind."""
        if self.settings_path.exists():
            self.read_spec()
        elif any(self.path.glob("[!.]*")):
            raise StudyError(f"{self.path} holds other files. Give the model a new directory.")

    def describe_changes(self, key: ModelKey, reuse_models: bool) -> str:
        """Name what makes the stored weights unusable under `key`, or return ""."""
        return key.describe_changes(self.read_key(), reuse_models) if self.has_weights else ""

    def list_versions(self) -> list[Self]:
        """Return this directory, and those that were archived under its name."""
        paths = sorted(self.path.parent.glob(f"superseded/{self.path.name}.*"))
        return [self, *map(type(self), paths)]

    def archive_stale_model(self, key: ModelKey, reuse_models: bool) -> None:
        """Archive weights that do not match `key`, and restore the best archived ones that do."""
        self.check_is_owned()
        archive_directory, name = self.path.parent / "superseded", self.path.name
        matches = [
            candidate
            for candidate in self.list_versions()
            if candidate.has_weights and not candidate.describe_changes(key, reuse_models)
        ]
        best = max(matches, key=lambda match: match.is_complete, default=None)
        if self.has_weights and best is not self:
            stored = self.read_key()
            cause = self.describe_changes(key, reuse_models) or "reuse_models"
            archive_name = f"{name}.{compute_digest(stored.spec.model_dump(), *stored[1:])}"
            archive_directory.mkdir(exist_ok=True)
            self.path.rename(archive_directory / archive_name)
            logger.info(f"{name}: changed {cause}. Archived as superseded/{archive_name}.")
        if best and best is not self:
            shutil.rmtree(self.path, ignore_errors=True)  # at most a start without a checkpoint
            best.path.rename(self.path)
            logger.info(f"{name}: restored from superseded/{best.path.name}.")


class TranslationDirectory(ModelDirectory[TranslationSpec]):
    """The directory of a translation model, which also holds its vocabularies."""

    spec_class, kind = TranslationSpec, "translation"

    def load_vocabularies(self) -> list[Vocabulary]:
        """Return the source and target vocabularies."""
        vocabulary_class = get_vocabulary_class(self.read_spec().text)
        return [vocabulary_class.load(self.path / f"{side}.vocab") for side in SIDES]

    def write_inputs(self, key: ModelKey, corpus: Any) -> None:
        super().write_inputs(key, corpus)
        for side in SIDES:
            corpus.get_vocabulary(side).save(self.path / f"{side}.vocab")


class CharacterDirectory(ModelDirectory[CharacterSpec]):
    """The directory of a character RNN."""

    spec_class, kind = CharacterSpec, "character"


def read_training_digests(paths: Iterable[Path]) -> set[str]:
    """Return the digests of the training data of the models in `paths`."""
    return {record.get("training_data", "") for record in _read_settings_files(paths)}


def has_legacy_models(paths: Iterable[Path]) -> bool:
    """Return whether any of `paths` is a model of release 0.1, which names no tokenizer."""
    texts = [record["text"] for record in _read_settings_files(paths) if "text" in record]
    return any("tokenizer" not in text for text in texts)


def _read_settings_files(paths: Iterable[Path]) -> Iterator[dict[str, Any]]:
    for path in paths:
        with contextlib.suppress(OSError, ValueError, TypeError):  # reported when it is used
            yield dict(json.loads((path / "settings.json").read_bytes()))
