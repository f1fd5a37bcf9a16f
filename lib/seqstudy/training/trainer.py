"""The training loop: steps, validation, logs and checkpoints."""

import itertools
import math
import shutil
import time
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, SupportsFloat

import h5py
import numpy as np
import pandas as pd

from seqstudy.backends.active import report_device_errors
from seqstudy.training.checkpoints import CheckpointManager, EpochMetrics
from seqstudy.training.summaries import write_summaries
from seqstudy.training.task import Batch, Task
from seqstudy.utils.errors import StudyError
from seqstudy.utils.files import write_atomically, write_text
from seqstudy.utils.logging import create_progress_bar, logger

if TYPE_CHECKING:
    from seqstudy.training.model_directory import ModelDirectory


class Trainer:
    """Trains to the end, from the newest checkpoint if there is one. Only the chief writes.

    Args:
        task: The model and its data.
        directory: Where the checkpoints, the log and the finished model go.
        checkpoint_minutes: The time between checkpoints within an epoch.
    """

    def __init__(self, task: Task, directory: "ModelDirectory", checkpoint_minutes: float) -> None:
        self.task, self.directory, self.name = task, directory, directory.path.name
        self.train_step, self.is_chief = task.build_train_step(), task.devices.is_chief
        self.speed_column = f"{task.speed_unit}_per_second"
        self.step_count = math.ceil(task.recipe.settings.epochs * task.steps_per_epoch)
        variables = self.train_step.variables
        self.checkpoints = CheckpointManager(directory.checkpoint_directory, variables)
        self.state = self.checkpoints.restore()
        if not task.devices.synchronize_workers(self.state.step):
            raise StudyError(f"Workers see different checkpoints. All must share {directory.path}.")
        self.checkpoint_seconds = 60 * checkpoint_minutes
        self.last_checkpoint_time = time.monotonic()
        # The (step, loss, gradient norm) of a step that the device may still be running.
        self.pending_result: tuple[int, SupportsFloat, SupportsFloat] | None = None

    def train(self) -> None:
        """Run the remaining steps, and write `model.keras`."""
        state = self.state
        action = f"resuming at step {state.step:,} of" if state.step else "training for"
        logger.info(f"{self.name}: {action} {self.step_count:,} steps")
        self.train_step.trace()
        progress = create_progress_bar(self.name, self.step_count, "step", state.step)
        with report_device_errors(), progress:
            for batch in self._iter_remaining_batches():
                self._train_batch(batch)
                speed = state.totals.units / state.totals.seconds
                progress.set_postfix_str(self._format_status(speed), refresh=False)
                progress.update()
                if state.step % self.task.steps_per_epoch == 0 or state.step == self.step_count:
                    self._finish_epoch()
                elif time.monotonic() - self.last_checkpoint_time >= self.checkpoint_seconds:
                    self._save_checkpoint()
        if self.is_chief:
            self._save_model(self.directory.model_path)
            shutil.rmtree(self.directory.checkpoint_directory)
        self.task.devices.synchronize_workers()  # a worker that exits early is taken for dead
        status = self._format_status(state.history[-1][self.speed_column] or 0)
        logger.info(f"{self.name}: done, {status}")

    def _iter_remaining_batches(self) -> Iterator[Batch]:
        """Not through `tf.data`, whose iterator can take most of a minute to close."""
        while (step := self.state.step) < self.step_count:
            batches = self.task.iter_batches(*divmod(step, self.task.steps_per_epoch))
            yield from itertools.islice(batches, self.step_count - step)

    def _train_batch(self, batch: Batch) -> None:
        start_time = time.perf_counter()
        learning_rate = self.task.recipe.get_learning_rate(self.state.step, self.step_count)
        loss, gradient_norm = self.train_step(batch, learning_rate)
        self.state.step += 1
        token_count, unit_count = self.task.count_tokens(batch)
        totals = self.state.totals
        totals.tokens += token_count
        totals.units += unit_count
        totals.seconds += time.perf_counter() - start_time
        self._collect_result()  # of the previous step, so that the device always has one to run
        self.pending_result = self.state.step, loss, gradient_norm

    def _collect_result(self) -> None:
        if self.pending_result:
            (step, loss, gradient_norm), self.pending_result = self.pending_result, None
            start_time = time.perf_counter()
            self._check_finite(float(loss) + float(gradient_norm), step)
            self.state.totals.loss += float(loss)
            self.state.totals.seconds += time.perf_counter() - start_time

    def _finish_epoch(self) -> None:
        self._collect_result()
        state, totals = self.state, self.state.totals
        valid_loss = self.task.compute_validation_loss()
        row = {
            "epoch": state.step / self.task.steps_per_epoch,
            "step": state.step,
            "learning_rate": self.task.recipe.get_learning_rate(state.step - 1, self.step_count),
            "train_perplexity": self._to_perplexity(totals.loss / totals.tokens),
            "valid_perplexity": None if valid_loss is None else self._to_perplexity(valid_loss),
            self.speed_column: totals.units / totals.seconds,
            "seconds": totals.seconds,
        }
        state.history.append(row)
        state.totals = EpochMetrics()
        # The checkpoint comes last, so that a crash repeats work and never loses any.
        if self.is_chief:
            write_text(self.directory.log_path, pd.DataFrame(state.history).to_csv(index=False))
            scalars = {key: x for key, x in row.items() if key != "step" and x is not None}
            write_summaries(self.directory.path / "tensorboard", state.step, scalars)
            if self.task.saves_every_epoch:
                self._save_model(self.directory.get_epoch_path(len(state.history)))
        self._save_checkpoint()

    def _save_checkpoint(self) -> None:
        self._collect_result()
        # A step's loss precedes its update, so a finite loss does not imply finite weights.
        self._check_finite(self.train_step.compute_weight_norm())
        if self.is_chief:
            self.checkpoints.save(self.state)
        self.last_checkpoint_time = time.monotonic()

    def _save_model(self, path: Path) -> None:
        with write_atomically(path) as temporary_path:
            self.task.model.save(temporary_path)
            try:  # HDF5 may hide a short write, but detects the truncated file on opening it
                with zipfile.ZipFile(temporary_path) as archive:
                    h5py.File(archive.open("model.weights.h5")).close()
            except (KeyError, zipfile.BadZipFile) as error:
                raise OSError("the saved model cannot be read back") from error

    def _check_finite(self, value: float, step: int | None = None) -> None:
        if not math.isfinite(value):
            raise StudyError(
                f"{self.name}: training diverged at step {step or self.state.step:,}, where the "
                f"loss is no longer finite. Try a lower {self.task.learning_rate_setting}. "
                "Earlier checkpoints are kept."
            )

    def _to_perplexity(self, loss: float) -> float:
        with np.errstate(over="ignore"):
            perplexity = float(np.exp(loss))
        self._check_finite(perplexity)
        return perplexity

    def _format_status(self, speed: float) -> str:
        history = self.state.history
        perplexity = history[-1]["valid_perplexity"] if history else None
        note = f", validation perplexity {perplexity:.2f}" if perplexity else ""
        return f"{speed:,.0f} {self.task.speed_unit}/s{note}"
