from typing import get_args
from unittest import mock

import keras
import numpy as np
import pytest

import few_steps
from seqstudy.config.registries import RECIPES, RecipeName
from seqstudy.config.schema import TrainingSettings
from seqstudy.models.character_rnn import CharacterRNN
from seqstudy.training.recipes import CHARACTER_RECIPES, TRANSLATION_RECIPES

PAPER_SETTINGS = TrainingSettings(recipe="paper")


def test_paper_recipe_initializes_every_weight_uniformly_within_0_08(tmp_path):
    model = few_steps.build_task(tmp_path, "reversed-1", few_steps.PAPER).model
    for weight in model.trainable_weights:
        assert 0.06 < np.abs(weight.numpy()).max() <= 0.08
    assert few_steps.flatten_weights(model).std() == pytest.approx(0.08 / 3**0.5, rel=0.05)


@pytest.mark.parametrize("steps_per_half_epoch", [1, 227])
def test_paper_learning_rate_halves_every_half_epoch_from_epoch_5(steps_per_half_epoch):
    recipe, step_count = TRANSLATION_RECIPES["paper"](PAPER_SETTINGS), 15 * steps_per_half_epoch
    expected = [0.7] * 10 + [0.35, 0.175, 0.0875, 0.04375, 0.021875]
    learning_rates = [recipe.get_learning_rate(step, step_count) for step in range(step_count)]
    assert learning_rates == np.repeat(expected, steps_per_half_epoch).tolist()


def test_paper_character_recipe_initializes_sparse_recurrent_kernel():
    model, recipe = CharacterRNN(5, 60), CHARACTER_RECIPES["paper"](PAPER_SETTINGS)
    recipe.initialize_weights(model, np.ones(5), np.random.default_rng(0))
    matrix = model.hidden.cell.recurrent_kernel.numpy().astype(np.float64)
    assert set(np.count_nonzero(matrix, axis=0)) == {15}
    assert np.abs(np.linalg.eigvals(matrix)).max() == pytest.approx(0.95)


def list_muon_weights(task):
    optimizer = task.recipe.build_optimizer("float32")
    weights = task.model.trainable_weights
    return [weight for weight in weights if not optimizer._should_use_adamw(weight)]


def is_glorot_uniform(weight):
    limit = (6 / sum(weight.shape)) ** 0.5
    return 0.8 * limit < np.abs(weight.numpy()).max() <= limit


def test_tuned_recipe_gives_attention_matrices_glorot_weights_and_muon(tmp_path):
    task = few_steps.build_task(tmp_path, "attention-1", {})
    weights = [weight for weight in list_muon_weights(task) if "attention" in weight.path]
    assert list(map(is_glorot_uniform, weights)) == [True, True]


def test_max_timescale_makes_each_lstm_unit_a_moving_average(tmp_path):
    task = few_steps.build_task(tmp_path, "reversed-1", {"training.max_timescale": 20})
    input_gate, forget_gate, *_ = np.split(keras.ops.sigmoid(task.model.encoder[0].cell.bias), 4)
    timescales = forget_gate / input_gate
    assert input_gate + forget_gate == pytest.approx(1, abs=1e-6)
    assert 1 <= timescales.min() < 10 < timescales.max() <= 20


def test_adam_rate_ratio_scales_only_the_update_of_embeddings_and_biases(tmp_path):
    updates = []
    for ratio in (1, 3):
        overrides = {"training.adam_rate_ratio": ratio, "training.weight_decay": 0}
        task = few_steps.build_task(tmp_path, "reversed-1", overrides)
        weights = task.model.source_embedding.embeddings, task.model.encoder[0].cell.kernel
        initial_values = [weight.numpy() for weight in weights]
        task.build_train_step()(few_steps.build_batches(task)[0], 0.01)
        updates.append([np.abs(w.numpy() - v).sum() for w, v in zip(weights, initial_values)])
    assert np.divide(*updates[::-1]) == pytest.approx([3, 1], rel=1e-3)


def test_gru_bias_starts_with_open_update_gate_and_gets_neither_muon_nor_decay(tmp_path):
    task = few_steps.build_task(tmp_path, "reversed-1", {"model.cell": "gru"})
    cell, step = task.model.encoder[0].cell, task.build_train_step()
    initial_bias, initial_kernel = cell.bias.numpy(), cell.recurrent_kernel.numpy()
    assert initial_bias.sum(axis=0).tolist() == [1] * 8 + [0] * 16
    np.testing.assert_allclose(initial_kernel @ initial_kernel.T, np.eye(8), atol=1e-5)
    assert {weight.name for weight in list_muon_weights(task)} == {"kernel", "recurrent_kernel"}
    with mock.patch.object(step.optimizer, "update_step"):  # which leaves only the decay
        step(few_steps.build_batches(task)[0], 0.5)
    factor = 1 - 0.5 * task.recipe.settings.weight_decay
    np.testing.assert_allclose(cell.recurrent_kernel.numpy(), factor * initial_kernel, atol=1e-6)
    assert np.array_equal(cell.bias.numpy(), initial_bias)


def test_tuned_character_recipe_treats_only_first_kernel_as_embedding(tmp_path):
    task = few_steps.build_task(tmp_path, "char-lstm", {"characters.lstm_layers": 2})
    first, second = task.model.hidden.cell, task.model.upper_layers[0].cell
    expected = [first.recurrent_kernel, second.kernel, second.recurrent_kernel]
    assert [weight.path for weight in list_muon_weights(task)] == [
        weight.path for weight in expected
    ]
    assert first.kernel.numpy().std() == pytest.approx(0.5, rel=0.1)
    assert is_glorot_uniform(second.kernel)


def test_every_recipe_name_has_properties_and_implementation():
    assert set(get_args(RecipeName)) == RECIPES.keys() == TRANSLATION_RECIPES.keys()


def test_optimizer_option_that_training_would_ignore_is_rejected(tmp_path, monkeypatch):
    task = few_steps.build_task(tmp_path, "reversed-1", few_steps.PAPER)
    monkeypatch.setattr(task.recipe, "build_optimizer", lambda _: keras.optimizers.Lion(clipnorm=1))
    with pytest.raises(ValueError, match="clipnorm"):
        task.build_train_step()
