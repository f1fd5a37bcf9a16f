"""The settings of the character study."""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from seqstudy.config.corpus import Files
from seqstudy.config.section import Language, Section, Seed

MAX_ORDER = 9

Format = Literal["lines", "blocks", "wikiextractor", "tei", "generated"]


class LanguageText(Section):
    """The input files of one language, and their format."""

    format: Format
    files: Files = ()
    title: str = "own text"
    encoding: str = "utf-8"


class CharacterSettings(Section):
    """The `characters` section: the text, n-gram orders and RNNs of the character study."""

    languages: dict[Language, LanguageText] = Field(default={})
    max_items: Annotated[int, Field(ge=100)] | None = None  # per language
    seed: Seed = 0  # of the splits
    symbols: Annotated[int, Field(ge=2, le=65_535)] = 86
    max_order: Annotated[int, Field(ge=3, le=MAX_ORDER)] = MAX_ORDER
    paper_units: tuple[PositiveInt, ...] = (300, 500)
    paper_seeds: PositiveInt = 1
    paper_epochs: PositiveInt = 3
    paper_batch_size: PositiveInt = 16
    paper_learning_rate: PositiveFloat = 0.001
    tanh_units: NonNegativeInt = 500
    lstm_units: NonNegativeInt = 384
    lstm_layers: PositiveInt = 1
    lstm_epochs: PositiveFloat | None = None  # None follows `epochs`
    lstm_learning_rate: PositiveFloat | None = None  # None follows `learning_rate`
    epochs: PositiveFloat = 1
    batch_size: PositiveInt = 128
    learning_rate: PositiveFloat = 0.004

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        if len(self.languages) == 1:
            raise ValueError("languages must have two or more entries, or none")
        if self.symbols.bit_length() * self.max_order > 64:
            raise ValueError(
                f"{self.symbols} symbols fit in a 64-bit key only up to a max_order of "
                f"{64 // self.symbols.bit_length()}"
            )
        for code, text in self.languages.items():
            if text.format == "generated" and (code not in ("en", "es", "fr") or text.files):
                raise ValueError("format generated supports only en, es and fr, and takes no files")
            if text.format == "generated" and not self.max_items:
                raise ValueError("format generated needs max_items")
        return self

    @property
    def label(self) -> str:
        """The titles of the texts, for tables and figures."""
        languages = self.languages.items()
        titles = ", ".join(f"{text.title} ({code})" for code, text in languages) or "No text"
        return titles + " (synthetic)" * any(text.format == "generated" for _, text in languages)

    @property
    def skip_reason(self) -> str | None:
        """Why the character study cannot run, or None if it can."""
        if not self.languages:
            return "It needs text in characters.languages."
        for code, text in self.languages.items():
            if not text.files and text.format != "generated":
                key = f"characters.languages.{code}.files"
                return f"It needs {text.title}, in the format {text.format}, in {key}."
        return None
