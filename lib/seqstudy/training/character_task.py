"""Training a character RNN on windows of text."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
from keras import ops

from seqstudy.backends.active import CharacterGraphs, Devices
from seqstudy.data.characters import windows
from seqstudy.models.character_rnn import CharacterRNN
from seqstudy.models.character_scorer import RNNModel
from seqstudy.models.layers import Tensor
from seqstudy.training.recipes import CHARACTER_RECIPES
from seqstudy.training.task import Batch, ForwardResult, Task

if TYPE_CHECKING:  # not imported, so that their code is no part of the model's key
    from seqstudy.data.characters.corpus import CharacterCorpus
    from seqstudy.training.specs import CharacterSpec


class CharacterTask(Task):
    """Truncated backpropagation through time on batches of (previous ids, targets).

    The paper's recipe reads only the first window of each item, and the tuned recipe all of them.
    """

    speed_unit = "characters"

    def __init__(self, spec: "CharacterSpec", corpus: "CharacterCorpus", devices: Devices) -> None:
        self.spec, self.devices = spec, devices
        self.train_set, self.valid_set = corpus.load_split("train"), corpus.load_split("valid")
        self.saves_every_epoch = is_paper_recipe = spec.training.recipe == "paper"
        if is_paper_recipe:
            self.train_set = windows.truncate_to_first_window(self.train_set)
            self.valid_set = windows.truncate_to_first_window(self.valid_set)
        self.recipe = CHARACTER_RECIPES[spec.training.recipe](spec.training)
        prefix = "paper_" if is_paper_recipe else "lstm_" * (spec.cell == "lstm")
        self.learning_rate_setting = f"characters.{prefix}learning_rate"
        window_count = windows.count_windows(self.train_set).sum()
        self.steps_per_epoch = math.ceil(window_count / spec.training.batch_size)
        symbol_count = len(corpus.alphabet)
        self.model = CharacterRNN(
            symbol_count, spec.units, spec.cell, spec.layers, dtype=devices.dtype_policy
        )
        counts = self.train_set.count_tokens(symbol_count + 1, False)[1:]
        self.recipe.initialize_weights(self.model, counts, np.random.default_rng(spec.seed))
        self.state_size = self.model.state_size
        self.scorer = RNNModel(CharacterGraphs(self.model), corpus.alphabet)

    def iter_batches(self, epoch: int, first_step: int = 0) -> Iterator[Batch]:
        batch_size, seed = self.spec.training.batch_size, self.spec.seed
        return windows.iter_training_windows(self.train_set, batch_size, seed, epoch, first_step)

    def run_forward(self, batch: tuple[Tensor, Tensor], recurrent_state: Tensor) -> ForwardResult:
        previous_ids, targets = batch
        state = ops.where(previous_ids[:, :1] > 0, recurrent_state, 0.0)  # reset for a new item
        outputs, state = self.model.decode(previous_ids, targets > 0, state)
        return ForwardResult(outputs, targets - 1, targets > 0, state)

    def count_tokens(self, batch: Batch) -> tuple[int, int]:
        character_count = int(np.count_nonzero(batch[1]))
        return character_count, character_count

    def compute_validation_loss(self) -> float:
        return -float(self.scorer.score_items(self.valid_set).mean())
