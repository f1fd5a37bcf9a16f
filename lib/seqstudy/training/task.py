"""What the trainer needs to know about a model and its data."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

import keras
import numpy as np

from seqstudy.backends.active import Devices, TrainStep
from seqstudy.models.layers import Tensor
from seqstudy.training.recipes import Recipe

Batch = tuple[np.ndarray, np.ndarray]  # two id matrices [batch, time], with 0 as padding


class ForwardResult(NamedTuple):
    """What the backend computes the softmax loss from."""

    outputs: Tensor  # [batch, time, units]
    targets: Tensor  # [batch, time], indices into the softmax
    mask: Tensor  # [batch, time]
    recurrent_state: Tensor  # [batch, state_size], for the same rows of the next batch


class Task(ABC):
    """A newly initialised model with its data. Construct it in `devices.enter_scope()`."""

    model: keras.Model
    recipe: Recipe
    devices: Devices
    steps_per_epoch: int
    speed_unit: str
    learning_rate_setting: str  # the one to lower if training diverges
    state_size = 0
    saves_every_epoch = False

    @abstractmethod
    def iter_batches(self, epoch: int, first_step: int = 0) -> Iterator[Batch]:
        """Yield an epoch's batches from `first_step`. They depend only on `epoch` and the seed."""

    @abstractmethod
    def run_forward(self, batch: tuple[Tensor, Tensor], recurrent_state: Tensor) -> ForwardResult:
        """Run the model in training mode, up to the softmax."""

    @abstractmethod
    def count_tokens(self, batch: Batch) -> tuple[int, int]:
        """Return the number of tokens that the loss covers, and the number of `speed_unit`."""

    @abstractmethod
    def compute_validation_loss(self) -> float | None:
        """Return nats per token, or None if there is no validation set."""

    def build_train_step(self) -> TrainStep:
        """Return the compiled step, with a new optimizer."""
        settings = self.recipe.settings
        with self.devices.enter_scope():
            optimizer = self.recipe.build_optimizer(self.devices.matmul_dtype)
            optimizer.build(self.model.trainable_weights)
        return TrainStep(
            self.model,
            self.run_forward,
            optimizer,
            self.devices,
            state_shape=(settings.batch_size, self.state_size),
            weight_decay=settings.weight_decay,
            max_gradient_norm=self.recipe.max_gradient_norm,
        )
