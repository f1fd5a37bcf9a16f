"""What a model's weights depend on: its settings, its data and the code that trains it."""

from typing import ClassVar, Literal, NamedTuple, Self

from seqstudy.config.schema import ModelSettings, Settings, TextSettings, TrainingSettings
from seqstudy.config.section import Section
from seqstudy.utils.code_digest import compute_code_digests


class Spec(Section):
    """The content of a model directory's `settings.json`."""

    task_class: ClassVar[str]  # dotted names, because importing these classes imports Keras

    training_data: str  # a digest of the training text
    seed: int
    mixed_precision: bool = False

    @property
    def model_class(self) -> str:
        """The dotted name of the Keras model's class."""
        raise NotImplementedError

    def compute_code_digests(self) -> dict[str, str]:
        """Return a digest of each module that takes part in training this model."""
        names = self.model_class, self.task_class, "seqstudy.training.trainer.Trainer"
        return compute_code_digests(*(name.rpartition(".")[0] for name in names))


class TranslationSpec(Spec):
    """The settings of a translation model."""

    task_class = "seqstudy.training.translation_task.TranslationTask"

    text: TextSettings
    model: ModelSettings
    training: TrainingSettings

    @classmethod
    def from_settings(cls, settings: Settings, training_data: str) -> Self:
        """Take from `settings` what the weights depend on."""
        return cls(
            training_data=training_data,
            seed=settings.seed,
            mixed_precision=settings.devices.mixed_precision,
            text=settings.text,
            model=settings.resolved_model,
            training=settings.training,
        )

    @property
    def model_class(self) -> str:
        return self.model.class_path


class CharacterSpec(Spec):
    """The settings of a character RNN."""

    task_class = "seqstudy.training.character_task.CharacterTask"

    alphabet: str
    cell: Literal["lstm", "tanh"]
    units: int
    layers: int = 1
    training: TrainingSettings

    @property
    def model_class(self) -> str:
        return "seqstudy.models.character_rnn.CharacterRNN"


class ModelKey(NamedTuple):
    """The cache key of a model. None matches anything, and is what release 0.1 stored."""

    spec: Spec
    token_digest: str | None = None  # of the training ids and vocabularies
    code_digests: dict[str, str] | None = None

    def describe_changes(self, stored: "ModelKey", reuse_models: bool) -> str:
        """Name what differs from the `stored` key, or return "" if its model can be used."""
        import pandas as pd  # on use, so that the translate command starts sooner

        old, new = (pd.json_normalize(key.spec.model_dump()).iloc[0] for key in (stored, self))
        changes = [
            "the training data" if name == "training_data" else f"{name} ({old[name]} to {value})"
            for name, value in new.items()
            if value != old[name]
        ]
        if changes:
            return ", ".join(changes)
        if self.token_digest and stored.token_digest not in (None, self.token_digest):
            return "the token ids of the training data"
        if reuse_models or not (stored.code_digests and self.code_digests):
            return ""
        modules = {name for name, _ in stored.code_digests.items() ^ self.code_digests.items()}
        hint = "reuse_models=true keeps a model that other code trained"
        return f"the code in {', '.join(sorted(modules))} ({hint})" if modules else ""
