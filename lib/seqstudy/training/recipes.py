"""Training recipes: the initial weights, the optimizer and the learning rate schedule."""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Callable

import keras
import numpy as np
from numpy.random import Generator

from seqstudy.backends.active import Muon
from seqstudy.config.schema import TrainingSettings
from seqstudy.models.sharding import ShardedVariable, group_shards


class Recipe(ABC):
    """One way to train. `TrainStep` clips the gradient and applies the weight decay."""

    max_gradient_norm = 5.0

    def __init__(self, settings: TrainingSettings) -> None:
        self.settings = settings

    def get_embedding_scale(self, units: int) -> float:
        """Return the factor on embeddings of width `units`."""
        return 1.0

    def initialize_weights(
        self, model: keras.Model, token_counts: np.ndarray, rng: Generator
    ) -> None:
        """Set every weight. `token_counts` [classes] counts each output in the training set."""
        for weight in group_shards(model.trainable_weights):
            weight.assign(
                np.asarray(self.sample_initial_weight(weight, token_counts, rng), np.float32)
            )

    @abstractmethod
    def sample_initial_weight(
        self, weight: ShardedVariable, token_counts: np.ndarray, rng: Generator
    ) -> np.ndarray:
        """Return the initial value of `weight`."""

    @abstractmethod
    def build_optimizer(self, matmul_dtype: str) -> keras.Optimizer:
        """Return a Keras optimizer with no clipping or weight decay of its own.

        Args:
            matmul_dtype: The precision for an optimizer that multiplies matrices, as Muon does.
        """

    @abstractmethod
    def get_learning_rate(self, step: int, step_count: int) -> float:
        """Return the learning rate of `step`, counted from 0, in a run of `step_count` steps."""


class PaperRecipe(Recipe):
    """Section 3.4 of Sutskever et al. A longer run keeps the proportions of their 7.5 epochs."""

    def sample_initial_weight(
        self, weight: ShardedVariable, token_counts: np.ndarray, rng: Generator
    ) -> np.ndarray:
        return (rng.random(weight.shape, np.float32) * 2 - 1) * 0.08

    def build_optimizer(self, matmul_dtype: str) -> keras.Optimizer:
        return keras.optimizers.SGD()

    def get_learning_rate(self, step: int, step_count: int) -> float:
        half_epoch = 15 * step // step_count
        return self.settings.learning_rate / 2 ** max(0, half_epoch - 9)


class TunedRecipe(Recipe):
    """Muon on the recurrent layers' matrices and AdamW on the rest, with warm-up and decay."""

    warmup_steps = 50

    def get_embedding_scale(self, units: int) -> float:
        # The table stays small enough to be the output matrix, while inputs deviate by 0.5.
        return math.sqrt(units)

    def sample_initial_weight(
        self, weight: ShardedVariable, token_counts: np.ndarray, rng: Generator
    ) -> np.ndarray:
        seed = int(rng.integers(2**31))
        match weight.name:
            case "kernel":
                return keras.initializers.GlorotUniform(seed)(weight.shape)
            case "recurrent_kernel":
                return keras.initializers.Orthogonal(seed=seed)(weight.shape)
            case "bias" if "lstm_cell" in weight.path:
                return self._sample_lstm_bias(weight.shape[0] // 4, rng)
            case "bias" if "gru_cell" in weight.path:  # the update gate is its forget gate
                return np.repeat([[1.0, 0.0, 0.0], [0.0, 0.0, 0.0]], weight.shape[1] // 3, axis=1)
            case "bias":
                return np.zeros(weight.shape)
            case "output_bias":
                return np.log((token_counts + 1) / (token_counts + 1).sum())
            case _ if len(weight.shape) == 1:  # such as a normalization layer's scale
                return weight.to_numpy()
            case _:
                standard_deviation = 0.5 / math.sqrt(weight.shape[1])
                return keras.initializers.RandomNormal(0, standard_deviation, seed)(weight.shape)

    def build_optimizer(self, matmul_dtype: str) -> keras.Optimizer:
        adam_patterns, ratio = ["output_matrix", "/bias"], self.settings.adam_rate_ratio
        return Muon(matmul_dtype, exclude_layers=adam_patterns, adam_lr_ratio=ratio)

    def get_learning_rate(self, step: int, step_count: int) -> float:
        warmup = (step + 1) / min(self.warmup_steps, step_count / 10)
        decay = 2 * (1 - step / step_count)
        return self.settings.learning_rate * min(warmup, 1, decay)

    def _sample_lstm_bias(self, units: int, rng: Generator) -> np.ndarray:
        """Open the forget gates. With `max_timescale`, as Tallec and Ollivier (2018) do.

        Each unit then starts as a moving average over its own number of steps, so that the final
        state depends on the whole sentence from the first update.
        """
        if not self.settings.max_timescale:
            return np.repeat([0.0, 1.0, 0.0, 0.0], units)
        forget_bias = np.log(rng.uniform(1, self.settings.max_timescale, units))
        return np.concatenate([-forget_bias, forget_bias, np.zeros(2 * units)])


class PaperCharacterRecipe(Recipe):
    """Section 4.2 of Perelló Nieto et al., on the loss summed over steps and averaged over items.

    The paper gives no reduction. A sum over even four items diverges at its learning rate.
    """

    max_gradient_norm = math.inf
    connection_count, spectral_radius = 15, 0.95

    def sample_initial_weight(
        self, weight: ShardedVariable, token_counts: np.ndarray, rng: Generator
    ) -> np.ndarray:
        if weight.name != "recurrent_kernel":
            return rng.uniform(-0.1, 0.1, weight.shape) * (len(weight.shape) == 2)
        is_connected = rng.random(weight.shape).argsort(axis=0) < self.connection_count
        matrix = rng.normal(size=weight.shape) * is_connected  # a column is a unit's inputs
        return matrix * self.spectral_radius / np.abs(np.linalg.eigvals(matrix)).max()

    def build_optimizer(self, matmul_dtype: str) -> keras.Optimizer:
        return keras.optimizers.SGD(momentum=0.5)

    def get_learning_rate(self, step: int, step_count: int) -> float:
        return self.settings.learning_rate


class TunedCharacterRecipe(TunedRecipe):
    """The tuned recipe for one-hot inputs, whose input matrix is treated as an embedding."""

    embedding_pattern = r"hidden/\w+/kernel"  # the first layer's, and not `hidden_2/...`

    def sample_initial_weight(
        self, weight: ShardedVariable, token_counts: np.ndarray, rng: Generator
    ) -> np.ndarray:
        if re.search(self.embedding_pattern, weight.path):
            return rng.normal(0, 0.5, weight.shape)
        return super().sample_initial_weight(weight, token_counts, rng)

    def build_optimizer(self, matmul_dtype: str) -> keras.Optimizer:
        adam_patterns = ["output_matrix", self.embedding_pattern]
        return Muon(matmul_dtype, exclude_layers=adam_patterns, adam_lr_ratio=2)


# By the value of `training.recipe`.
RecipeClasses = dict[str, Callable[[TrainingSettings], Recipe]]
TRANSLATION_RECIPES: RecipeClasses = {"paper": PaperRecipe, "tuned": TunedRecipe}
CHARACTER_RECIPES: RecipeClasses = {"paper": PaperCharacterRecipe, "tuned": TunedCharacterRecipe}
