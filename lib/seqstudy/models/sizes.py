"""Parameter counts and memory estimates from settings alone, without importing Keras."""

from seqstudy.config.registries import CELLS, RECIPES
from seqstudy.config.schema import ModelSettings, Settings

ACTIVATIONS_PER_UNIT = 16  # the floats that training keeps for each unit and token


def count_parameters(model: ModelSettings, vocabularies: tuple[int, int]) -> dict[str, int]:
    """Return the parameters in each part of a translation model, and under "total" their sum."""
    source_size, target_size = vocabularies

    def count_stack(output_size: int) -> int:
        return model.layers * _count_layer_parameters(model.cell, model.units, output_size)

    counts = {
        "source embedding": source_size * model.units,
        "encoder": 2 * count_stack(model.units // 2)
        if model.attention
        else count_stack(model.units),
        "target embedding": target_size * model.units,
        "decoder": count_stack(model.units),
        **({"attention": 3 * model.units**2} if model.attention else {}),
        "softmax": target_size * (1 if model.tied else model.units + 1),
    }
    return counts | {"total": sum(counts.values())}


def count_character_parameters(cell: str, symbol_count: int, units: int, layers: int = 1) -> int:
    """Return the parameters in a character RNN."""
    input_sizes = [symbol_count] + [units] * (layers - 1)
    stack = sum(_count_layer_parameters(cell, size, units) for size in input_sizes)
    return stack + symbol_count * (units + 1)


def estimate_checkpoint_bytes(settings: Settings, vocabularies: tuple[int, int]) -> int:
    """Return the size of a translation model's weights and optimizer state."""
    copies = 1 + RECIPES[settings.training.recipe].optimizer_slot_count
    return 4 * copies * count_parameters(settings.resolved_model, vocabularies)["total"]


def estimate_training_bytes(settings: Settings, vocabularies: tuple[int, int]) -> int:
    """Return an upper estimate of the memory to train a translation model on its longest batch."""
    model, length = settings.resolved_model, settings.text.max_training_words
    # Attention adds one layer's vectors, and a score for each source token.
    width = 2 * model.layers * model.units + model.attention * (model.units + length)
    activations = ACTIVATIONS_PER_UNIT * settings.training.batch_size * length * width
    gradients = 2 * count_parameters(model, vocabularies)["total"]
    return estimate_checkpoint_bytes(settings, vocabularies) + 4 * (gradients + activations)


def _count_layer_parameters(cell: str, input_size: int, units: int) -> int:
    return CELLS[cell].gate_count * units * (input_size + units + CELLS[cell].bias_count)
