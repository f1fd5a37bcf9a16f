"""The models that a study trains, each as the study's settings with a few changes."""

from typing import Literal, NamedTuple

from seqstudy.config.characters import CharacterSettings
from seqstudy.config.schema import ModelSettings, Settings, TrainingSettings
from seqstudy.data.characters.corpus import Protocol
from seqstudy.models.sizes import count_parameters
from seqstudy.utils.errors import StudyError

CHARACTER_WEIGHT_DECAY = 0.1


class CharacterConfig(NamedTuple):
    """The settings of one character RNN."""

    protocol: Protocol
    cell: Literal["lstm", "tanh"]
    units: int
    training: TrainingSettings
    layers: int = 1
    seed_offset: int = 0

    @property
    def label(self) -> str:
        """The cell and the shape, such as `lstm 384` or `lstm 2 x 384`."""
        return f"{self.cell} {f'{self.layers} x ' * (self.layers > 1)}{self.units}"


def build_translation_configs(
    settings: Settings, vocabularies: tuple[int, int]
) -> dict[str, dict[str, Settings]]:
    """Return each model's settings, by group and then by a name such as `reversed-1`."""
    experiments, model, training = settings.experiments, settings.model, settings.training
    # The side runs are compared only with one another, so they may be smaller than the rest.
    layers, units = experiments.side_layers or model.layers, experiments.side_units or model.units
    if model.attention and units % 2:
        raise StudyError(f"model.attention needs an even experiments.side_units, not {units}.")
    side = _replace_model(settings, layers=layers, units=units)
    if experiments.side_units:  # a learning rate for the study's width would not suit theirs
        width_specific = {"learning_rate", "dropout", "weight_decay"}
        training = TrainingSettings(**training.model_dump(exclude=width_specific))
    short = side.replace(training=training.replace(epochs=experiments.short_epochs))
    paper = _replace_model(side, tied=False).replace(
        training=TrainingSettings(
            recipe="paper", epochs=experiments.paper_recipe_epochs, batch_size=training.batch_size
        )
    )
    deep = [_replace_model(short, layers=depth) for depth in range(1, experiments.max_depth + 1)]
    wide = [
        _replace_model(short, layers=1, units=_match_units(deepest.resolved_model, vocabularies))
        for deepest in deep[1:][-1:]
    ]
    short_seeds = experiments.short_seeds
    tanh_seeds = short_seeds * experiments.plain_rnn
    groups = {
        "reversed": _expand_seeds(settings, experiments.reversed_seeds, reverse=True),
        "forward": _expand_seeds(settings, experiments.forward_seeds, reverse=False),
        "paper-reversed": _expand_seeds(paper, experiments.paper_recipe_seeds, reverse=True),
        "paper-forward": _expand_seeds(paper, experiments.paper_recipe_seeds, reverse=False),
        "depth": [],
        "wide": [config for first in wide for config in _expand_seeds(first, short_seeds)],
        "tanh-reversed": _expand_seeds(short, tanh_seeds, reverse=True, cell="tanh"),
        "tanh-forward": _expand_seeds(short, tanh_seeds, reverse=False, cell="tanh"),
        "attention": _build_attention_configs(settings),
    }
    named = {
        group: {f"{group}-{number}": config for number, config in enumerate(configs, 1)}
        for group, configs in groups.items()
    }
    named["depth"] = {
        _add_seed_suffix(f"depth-{first.model.layers}", offset): config
        for first in deep
        for offset, config in enumerate(_expand_seeds(first, short_seeds))
    }
    return named


def build_character_configs(settings: CharacterSettings) -> dict[str, CharacterConfig]:
    """Return each RNN's settings by name, slowest first, so that the others train beside it."""
    paper = TrainingSettings(
        recipe="paper",
        epochs=settings.paper_epochs,
        batch_size=settings.paper_batch_size,
        learning_rate=settings.paper_learning_rate,
    )
    tuned = TrainingSettings(
        epochs=settings.epochs,
        batch_size=settings.batch_size,
        learning_rate=settings.learning_rate,
        dropout=0,
        weight_decay=CHARACTER_WEIGHT_DECAY,
    )
    lstm = tuned.replace(
        epochs=settings.lstm_epochs or settings.epochs,
        learning_rate=settings.lstm_learning_rate or settings.learning_rate,
    )
    configs = {
        "char-lstm": CharacterConfig(
            "fair", "lstm", settings.lstm_units, lstm, settings.lstm_layers
        ),
        "char-tanh": CharacterConfig("fair", "tanh", settings.tanh_units, tuned),
    }
    for units in sorted(settings.paper_units, reverse=True):
        for offset in range(settings.paper_seeds):
            config = CharacterConfig("paper", "tanh", units, paper, seed_offset=offset)
            configs[_add_seed_suffix(f"char-paper-{units}", offset)] = config
    return {name: config for name, config in configs.items() if config.units}


def _add_seed_suffix(name: str, seed_offset: int) -> str:
    """For names whose number is a size, and not a seed."""
    return f"{name}-seed{seed_offset + 1}" if seed_offset else name


def _build_attention_configs(settings: Settings) -> list[Settings]:
    if not (seed_count := settings.experiments.attention_seeds):
        return []
    group = settings.attention_group
    config = settings.replace(model=group.model, training=group.training)
    units = group.model.units + group.model.units % 2  # it may inherit an odd model.units
    return _expand_seeds(config, seed_count, attention=True, reverse=False, units=units)


def _replace_model(settings: Settings, **changes: object) -> Settings:
    return settings.replace(model=settings.model.replace(**changes))


def _expand_seeds(settings: Settings, seed_count: int, **model_changes: object) -> list[Settings]:
    config = _replace_model(settings, **model_changes)
    return [config.replace(seed=settings.seed + offset) for offset in range(seed_count)]


def _match_units(deep_model: ModelSettings, vocabularies: tuple[int, int]) -> int:
    """Return the width at which one layer has about as many parameters as `deep_model`."""
    target_count = count_parameters(deep_model, vocabularies)["total"]

    def measure_difference(units: int) -> int:
        wide_model = deep_model.replace(layers=1, units=units)
        return abs(count_parameters(wide_model, vocabularies)["total"] - target_count)

    step = 2 if deep_model.attention else 1  # attention needs an even width
    widths = range(deep_model.units, deep_model.units * deep_model.layers + 1, step)
    return min(widths, key=measure_difference)
