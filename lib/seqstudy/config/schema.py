"""Every setting of a study, with its type, range and default."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    FilePath,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from seqstudy.config.characters import CharacterSettings
from seqstudy.config.corpus import FILE_NAME_SERIALIZER, CorpusSettings, File
from seqstudy.config.registries import RECIPES, CellName, RecipeName
from seqstudy.config.section import Language, Section, Seed

MAX_BEAM = 1000
MAX_LENGTH_PENALTY = 5
MAX_NBEST = 10_000

Strategy = Literal["single", "mirrored", "layers", "multi-worker"]


class TextSettings(Section):
    """The `text` section: languages, vocabularies and the length limit."""

    source_language: Language = "en"
    target_language: Language = "fr"
    source_vocabulary: Annotated[int, Field(ge=4)] = 6500
    target_vocabulary: Annotated[int, Field(ge=4)] = 7000
    # `load_settings` replaces these two defaults for a user's own corpus.
    subwords: bool | Literal["bpe"] = False  # under Moses, true is WordPiece
    tokenizer: Literal["moses", "lossless"] = "moses"
    max_training_words: PositiveInt = 200

    @model_validator(mode="before")
    @classmethod
    def _default_to_subwords(cls, values: Any) -> Any:
        is_lossless = isinstance(values, dict) and values.get("tokenizer") == "lossless"
        return {"subwords": True} | values if is_lossless else values

    @model_validator(mode="after")
    def _check_tokenizer(self) -> Self:
        if self.is_lossless and not self.subwords:
            raise ValueError("tokenizer=lossless needs subwords=true")
        return self

    @property
    def is_lossless(self) -> bool:
        """Whether detokenising restores the normalised line in any script."""
        return self.tokenizer == "lossless"

    @property
    def languages(self) -> tuple[str, str]:
        """The source and target language codes."""
        return self.source_language, self.target_language

    @property
    def vocabularies(self) -> tuple[int, int]:
        """The maximum source and target vocabulary sizes."""
        return self.source_vocabulary, self.target_vocabulary


class ModelSettings(Section):
    """The `model` section: the architecture of the translation model."""

    layers: PositiveInt = 3
    units: PositiveInt = 384
    cell: CellName = "lstm"
    reverse: bool = True
    tied: bool | None = None  # None follows the recipe
    attention: bool = False

    @model_validator(mode="after")
    def _check_units(self) -> Self:
        if self.attention and self.units % 2:
            raise ValueError(
                "attention gives half of units to each direction of the encoder, so units must be "
                f"even, not {self.units}"
            )
        return self

    @property
    def class_path(self) -> str:
        """The dotted name of the model's class. A new architecture's field selects it here."""
        if self.attention:
            return "seqstudy.models.attention.AttentionSeq2Seq"
        return "seqstudy.models.seq2seq.Seq2Seq"

    @property
    def constructor_arguments(self) -> dict[str, Any]:
        """The settings that the model's class takes."""
        return self.model_dump(include={"layers", "units", "cell", "reverse", "tied"})


def _make_default_factory(name: str) -> Callable[[dict[str, Any]], float]:
    return lambda training: getattr(RECIPES[training.get("recipe", "tuned")], name)


class TrainingSettings(Section):
    """The `training` section. The last three defaults depend on `recipe`."""

    recipe: RecipeName = "tuned"
    epochs: PositiveFloat = 9
    batch_size: PositiveInt = 128
    batch_by_length: bool = True
    adam_rate_ratio: PositiveFloat = 2 / 3  # of the embeddings and biases, under `tuned`
    max_timescale: Annotated[float, Field(ge=1)] | None = None  # of the initial LSTM gates
    learning_rate: PositiveFloat = Field(default_factory=_make_default_factory("learning_rate"))
    dropout: float = Field(default_factory=_make_default_factory("dropout"), ge=0, lt=1)
    weight_decay: NonNegativeFloat = Field(default_factory=_make_default_factory("weight_decay"))


def _resolve_tied(model: ModelSettings, training: TrainingSettings) -> ModelSettings:
    return model.replace(tied=RECIPES[training.recipe].tied) if model.tied is None else model


class AttentionGroupSettings(Section):
    """The `attention_group` section. `load_settings` fills it in from `model` and `training`."""

    model: ModelSettings = ModelSettings()
    training: TrainingSettings = TrainingSettings()


class SearchSettings(Section):
    """The `search` section: beam search."""

    beam: Annotated[int, Field(ge=1, le=MAX_BEAM)] = 12
    length_penalty: Annotated[float, Field(ge=0, le=MAX_LENGTH_PENALTY)] = 0


class SmtSettings(Section):
    """The `smt` section. N-best lists are read from `test_lists` if set, or else from Thot."""

    train: bool = True
    nbest: Annotated[int, Field(ge=1, le=MAX_NBEST)] = 1000
    tuning_rounds: PositiveInt = 4
    max_words: PositiveInt = 2_000_000
    sample_pairs: PositiveInt | None = None  # train on a seeded sample, as a control only
    valid_lists: File | None = None
    test_lists: File | None = None

    @model_validator(mode="after")
    def _check_lists(self) -> Self:
        if self.valid_lists and not self.test_lists:
            raise ValueError("valid_lists needs test_lists from the same system")
        return self


class DeviceSettings(Section):
    """The `devices` section: the distribution strategy and the precision."""

    strategy: Strategy | None = None  # None selects by the GPUs and the model size
    count: PositiveInt | None = None
    processes: PositiveInt | None = None
    mixed_precision: bool = False
    needs_gpu: bool = False  # unless `count` requests logical CPUs

    @model_validator(mode="after")
    def _check_strategy(self) -> Self:
        is_multi_device = (self.count or 1) > 1
        if is_multi_device and self.strategy in ("single", "multi-worker"):
            raise ValueError(
                f"count is for the strategies mirrored and layers, not {self.strategy}"
            )
        if (self.processes or 1) > 1 and (is_multi_device or self.strategy not in (None, "single")):
            raise ValueError(
                "processes above 1 gives each model one device, so set strategy to single"
            )
        return self


class ExperimentSettings(Section):
    """The `experiments` section: which models a study trains. Zero disables an experiment."""

    reversed_seeds: PositiveInt = 1
    forward_seeds: NonNegativeInt = 1
    attention_seeds: NonNegativeInt = 0
    paper_recipe_seeds: NonNegativeInt = 0
    paper_recipe_epochs: PositiveFloat = 15
    max_depth: NonNegativeInt = 0
    plain_rnn: bool = False
    short_epochs: PositiveFloat = 4
    short_seeds: PositiveInt = 1  # of the depth and tanh runs
    side_layers: PositiveInt | None = None  # of the paper-recipe, depth and tanh runs
    side_units: PositiveInt | None = None
    timed_steps: NonNegativeInt = 10
    probes: Literal["captions", "grammar", "people"] = "captions"
    probe_file: Annotated[FilePath | None, FILE_NAME_SERIALIZER] = None  # overrides `probes`


class Settings(Section):
    """All settings of a study. `docs/settings.md` describes each one."""

    seed: Seed = 1
    checkpoint_minutes: NonNegativeFloat = 3
    reuse_models: bool = False  # keep models that another version of the code trained
    corpus: CorpusSettings
    text: TextSettings = TextSettings()
    model: ModelSettings = ModelSettings()
    training: TrainingSettings = TrainingSettings()
    attention_group: AttentionGroupSettings = AttentionGroupSettings()
    search: SearchSettings = SearchSettings()
    smt: SmtSettings = SmtSettings()
    devices: DeviceSettings = DeviceSettings()
    experiments: ExperimentSettings = ExperimentSettings()
    characters: CharacterSettings = CharacterSettings()

    @property
    def resolved_model(self) -> ModelSettings:
        """`model`, with `tied` set by the recipe if it is None."""
        return _resolve_tied(self.model, self.training)

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        if self.corpus.generated_pairs and not set(self.text.languages) <= {"en", "es", "fr"}:
            raise ValueError("corpus.generated_pairs supports only the languages en, es and fr")
        if self.devices.strategy == "layers" and self.resolved_model.tied:
            raise ValueError(
                "devices.strategy=layers splits the softmax from the embedding, "
                "so it needs model.tied=false"
            )
        if self.smt.test_lists and self.corpus.train and not self.corpus.test:
            raise ValueError("smt.test_lists needs the sentences that it translates in corpus.test")
        if self.smt.valid_lists and self.corpus.train and not self.corpus.valid:
            raise ValueError(
                "smt.valid_lists needs the sentences that it translates in corpus.valid"
            )
        return self

    @model_validator(mode="after")
    def _check_attention_group(self) -> Self:
        model = _resolve_tied(self.attention_group.model, self.attention_group.training)
        if self.experiments.attention_seeds and self.devices.strategy == "layers" and model.tied:
            raise ValueError("devices.strategy=layers needs attention_group.model.tied=false")
        return self
