"""The contract of a training step, and the variables that it keeps under either backend."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import SupportsFloat

import keras
import numpy as np

from seqstudy.backends.devices import SingleDevice

IGNORED_OPTIMIZER_OPTIONS = "clipnorm", "clipvalue", "global_clipnorm", "use_ema", "weight_decay"
INITIAL_LOSS_SCALE = 2.0**10


class BaseTrainStep(ABC):
    """Clips the gradient by its global norm, decays the matrices, and updates the weights.

    The loss is summed over tokens and averaged over rows. Keras's `optimizer.apply` would clip
    each replica separately and then sum again, so only the optimizer's `update_step` is used.

    Args:
        model: Built in the scope of `devices`, with `get_softmax_shards`.
        forward: `Task.run_forward`, the model's forward pass up to the softmax.
        optimizer: Built in the scope of `devices`, for the model's trainable weights.
        devices: The strategy and the precision.
        state_shape: [batch size, size] of the recurrent state that passes from batch to batch.
        weight_decay: The decoupled decay of matrices.
        max_gradient_norm: The limit on the global L2 norm of the gradient.

    Attributes:
        variables: All that a step changes, in the order of a checkpoint.
    """

    def __init__(
        self,
        model: keras.Model,
        forward: Callable[..., tuple],
        optimizer: keras.Optimizer,
        devices: SingleDevice,
        state_shape: tuple[int, int],
        weight_decay: float,
        max_gradient_norm: float,
    ) -> None:
        for option in IGNORED_OPTIMIZER_OPTIONS:
            if getattr(optimizer, option):
                raise ValueError(f"The optimizer sets {option}, which TrainStep would not apply.")
        self.model, self.forward, self.optimizer, self.devices = model, forward, optimizer, devices
        self.weight_decay, self.max_gradient_norm = weight_decay, max_gradient_norm
        self.is_stateful = state_shape[1] > 0
        self.recurrent_state = keras.Variable("zeros", state_shape, trainable=False, name="state")
        # Only float16 needs it, but every checkpoint holds it.
        self.loss_scale = keras.Variable(INITIAL_LOSS_SCALE, trainable=False, name="loss_scale")
        own_variables = self.recurrent_state, self.loss_scale
        self.variables = [*model.variables, *optimizer.variables, *own_variables]
        self._build_graph()

    @abstractmethod
    def __call__(
        self, batch: tuple[np.ndarray, ...], learning_rate: float
    ) -> tuple[SupportsFloat, SupportsFloat]:
        """Train on `batch`, and return its summed loss and the gradient's norm before clipping.

        The step may still be running. Converting either result to `float` waits for it.
        """

    @abstractmethod
    def compute_weight_norm(self) -> float:
        """Return the global L2 norm of the weights."""

    def trace(self) -> None:  # noqa: B027
        """Do what can be done before the first batch, so that no step is timed with it."""

    @abstractmethod
    def _build_graph(self) -> None:
        """Select the `kernels`, and set the graphs, which are traced on first use."""
