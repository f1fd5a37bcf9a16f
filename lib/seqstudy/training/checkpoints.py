"""Checkpoints: plain arrays and the training state, written atomically."""

import dataclasses
import json
import zipfile
from dataclasses import dataclass, field
from pathlib import Path

import keras
import numpy as np

from seqstudy.models.sharding import group_shards
from seqstudy.utils.errors import StudyError
from seqstudy.utils.files import write_atomically
from seqstudy.utils.logging import logger

MAX_CHECKPOINTS = 2


@dataclass
class EpochMetrics:
    """Sums over the steps of the current epoch. The field names are part of the file format."""

    loss: float = 0
    tokens: int = 0  # that the loss covers
    units: int = 0  # words or characters, for the speed
    seconds: float = 0


@dataclass
class TrainingState:
    """The progress of training. Batches and learning rates follow from `step` alone."""

    step: int = 0
    totals: EpochMetrics = field(default_factory=EpochMetrics)
    history: list[dict[str, float | None]] = field(default_factory=list)  # one row per epoch


class CheckpointManager:
    """Saves and restores `variables` in `directory`, in a form that is the same on any devices."""

    def __init__(self, directory: Path, variables: list[keras.Variable]) -> None:
        self.directory, self.variables = directory, group_shards(variables)

    def save(self, state: TrainingState) -> None:
        """Write a checkpoint, and delete all but the latest two."""
        record = np.array(json.dumps(dataclasses.asdict(state)))
        new_path = self.directory / f"step-{state.step:09}.npz"
        with write_atomically(new_path) as temporary_path:
            np.savez(temporary_path, record, *(variable.to_numpy() for variable in self.variables))
        # A later one can only be a corrupt one that `restore` skipped.
        paths = self._list_newest_first()
        for path in set(paths) - set(paths[paths.index(new_path) :][:MAX_CHECKPOINTS]):
            path.unlink()

    def restore(self) -> TrainingState:
        """Load the newest valid checkpoint, or return step 0 if none was ever written."""
        paths = self._list_newest_first()
        for path in paths:
            try:
                with path.open("rb") as file, np.load(file) as arrays:
                    record, *values = arrays.values()
            except (zipfile.BadZipFile, EOFError, ValueError):
                logger.info(f"{path} is corrupt, and is skipped.")
                continue
            for variable, value in zip(self.variables, values, strict=True):
                variable.assign(value)
            saved = json.loads(record.item())
            return TrainingState(saved["step"], EpochMetrics(**saved["totals"]), saved["history"])
        if paths:
            raise StudyError(f"Every checkpoint is corrupt. Delete {self.directory} to restart.")
        return TrainingState()

    def _list_newest_first(self) -> list[Path]:
        return sorted(self.directory.glob("step-*.npz"), reverse=True)
