"""Training a translation model on a parallel corpus."""

import math
import pkgutil
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from seqstudy.backends.active import Devices, compile_teacher_forcing
from seqstudy.data.batching import make_training_batches, score_pairs
from seqstudy.data.token_ids import PAD
from seqstudy.models.layers import Tensor
from seqstudy.training.recipes import TRANSLATION_RECIPES
from seqstudy.training.task import Batch, ForwardResult, Task

if TYPE_CHECKING:  # not imported, so that their code is no part of the model's key
    from seqstudy.data.corpus import Corpus
    from seqstudy.training.specs import TranslationSpec


class TranslationTask(Task):
    """Teacher forcing on batches of (source, target)."""

    speed_unit, learning_rate_setting = "words", "training.learning_rate"

    def __init__(self, spec: "TranslationSpec", corpus: "Corpus", devices: Devices) -> None:
        self.spec, self.corpus, self.devices = spec, corpus, devices
        self.train_set, self.valid_set = corpus.load_split("train"), corpus.load_split("valid")
        self.steps_per_epoch = math.ceil(len(self.train_set) / spec.training.batch_size)
        self.recipe = TRANSLATION_RECIPES[spec.training.recipe](spec.training)
        self.model = pkgutil.resolve_name(spec.model_class)(
            *corpus.vocabulary_sizes,
            **spec.model.constructor_arguments,
            embedding_scale=self.recipe.get_embedding_scale(spec.model.units),
            dropout=spec.training.dropout,
            seed=spec.seed,
            placement=devices.get_placement(spec.model.layers),
            dtype=devices.dtype_policy,
        )
        counts = self.train_set.target.count_tokens(len(corpus.target_vocabulary))
        self.recipe.initialize_weights(self.model, counts, np.random.default_rng(spec.seed))
        self.score_targets = compile_teacher_forcing([self.model])

    def iter_batches(self, epoch: int, first_step: int = 0) -> Iterator[Batch]:
        settings, seed = self.spec.training, self.spec.seed
        batches = make_training_batches(
            self.train_set, settings.batch_size, seed, epoch, settings.batch_by_length
        )
        return map(self.train_set.pad_batch, batches[first_step:])

    def run_forward(self, batch: tuple[Tensor, Tensor], recurrent_state: Tensor) -> ForwardResult:
        source, target = batch
        outputs = self.model.decode(target, self.model.encode(source, training=True), training=True)
        return ForwardResult(outputs, target, target != PAD, recurrent_state)

    def count_tokens(self, batch: Batch) -> tuple[int, int]:
        source_count, target_count = (int(np.count_nonzero(ids != PAD)) for ids in batch)
        return target_count, source_count + target_count - 2 * len(batch[0])  # minus end tokens

    def compute_validation_loss(self) -> float | None:
        if not len(self.valid_set):
            return None
        return -float(np.concatenate(score_pairs(self.score_targets, self.valid_set)).mean())
