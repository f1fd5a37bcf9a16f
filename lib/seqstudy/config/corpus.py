"""The settings that locate a corpus's files."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    BeforeValidator,
    Field,
    PlainSerializer,
    PlainValidator,
    PositiveInt,
    model_validator,
)

from seqstudy.config.section import Section, Seed

Sha256 = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]


class Download(Section):
    """A public file. `name` is its path in the mirror and the cache: `<corpus>/<file>`."""

    name: Annotated[str, Field(pattern=r"^\w[\w.+-]*/\w[\w.+-]*$")]
    url: Annotated[str, Field(pattern=r"^https?://")] | None = None  # None: in a mirror only
    member: Annotated[str, Field(pattern=r"^[^/]")] | None = None
    sha256: Sha256 | None = None
    md5: Annotated[str, Field(pattern=r"^[0-9a-f]{32}$")] | None = None
    members_sha256: Sha256 | None = None  # for an archive whose own bytes vary
    megabytes: PositiveInt | None = None

    @property
    def resolved_url(self) -> str | None:
        """`url`, with the file name appended if it ends in a slash."""
        return self.url and self.url + Path(self.name).name * self.url.endswith("/")


def _parse_file(file: Any) -> Path | Download:
    return (
        Path(file).expanduser() if isinstance(file, str | Path) else Download.model_validate(file)
    )


def _ensure_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


# Run records are shared, so they hold a file's name and not the user's directories.
FILE_NAME_SERIALIZER = PlainSerializer(lambda file: file and file.name)
File = Annotated[Path | Download, PlainValidator(_parse_file), FILE_NAME_SERIALIZER]
Files = Annotated[tuple[File, ...], BeforeValidator(_ensure_list)]


class FilePair(Section):
    """Line-aligned text files. A list as `target` gives a held-out split several references."""

    source: File
    target: File
    extra_targets: Files = Field((), exclude_if=lambda files: not files)

    @model_validator(mode="before")
    @classmethod
    def _split_targets(cls, values: Any) -> Any:
        if (
            isinstance(values, dict)
            and isinstance(targets := values.get("target"), list)
            and targets
        ):
            return values | {"target": targets[0], "extra_targets": targets[1:]}
        return values

    @property
    def files(self) -> list[Path | Download]:
        """The source file and the target files."""
        return [self.source, self.target, *self.extra_targets]


class Table(Section):
    """A file with both languages. Unset options are inferred from its name and first rows."""

    table: File
    columns: tuple[str, str] | None = None  # source and target: 1-based indices, or headings
    header: bool | None = None
    quoted: bool | None = None  # whether cells follow CSV's rules for quotation marks
    delimiter: Annotated[str, Field(min_length=1, max_length=1)] | None = None

    @model_validator(mode="before")
    @classmethod
    def _convert_columns_to_strings(cls, values: Any) -> Any:
        if isinstance(values, dict) and isinstance(values.get("columns"), list | tuple):
            return values | {"columns": list(map(str, values["columns"]))}
        return values

    @property
    def files(self) -> list[Path | Download]:
        """The table's file, in a list like `FilePair.files`."""
        return [self.table]


def _parse_part(part: Any) -> FilePair | Table:
    if isinstance(part, str | Path):
        return Table(table=Path(part))
    is_table = isinstance(part, Table) or (isinstance(part, dict) and "table" in part)
    return (Table if is_table else FilePair).model_validate(part)


Part = Annotated[
    FilePair | Table, PlainValidator(_parse_part), PlainSerializer(lambda part: part.model_dump())
]
Parts = Annotated[tuple[Part, ...], BeforeValidator(_ensure_list)]


class CorpusSettings(Section):
    """The `corpus` section: the files of each split, and how they are read and sampled."""

    title: str = "Own corpus"
    train: Parts = ()
    valid: Parts = ()
    test: Parts = ()
    other_tests: dict[Annotated[str, Field(pattern=r"^\w[\w-]*$")], Parts] = Field(default={})
    generated_pairs: Annotated[int, Field(ge=100, le=1_000_000)] | None = None
    max_pairs: PositiveInt | None = None
    max_length_ratio: Annotated[float, Field(ge=1)] | None = None
    encoding: str = "utf-8"
    tokenized: bool = False
    paper_tokenization: bool = False  # default to Moses words, as the built-in corpora do
    # Independent of the models' seed, so that ensemble members share one split and vocabulary.
    seed: Seed = 0

    @model_validator(mode="after")
    def _check_inputs(self) -> Self:
        if bool(self.train) == bool(self.generated_pairs):
            raise ValueError("set exactly one of train and generated_pairs")
        if self.generated_pairs and (self.valid or self.test):
            raise ValueError("generated_pairs cannot be combined with valid or test files")
        for split, parts in self.parts.items():
            counts = {len(getattr(part, "extra_targets", ())) for part in parts}
            if split == "train" and any(counts):
                raise ValueError("train takes one target file for each source file")
            if len(counts) > 1:
                raise ValueError(f"every part of {split} needs the same number of target files")
        return self

    @property
    def label(self) -> str:
        """The title for tables and figures, which marks a generated corpus as synthetic."""
        return f"{self.title} (synthetic)" if self.generated_pairs else self.title

    @property
    def parts(self) -> dict[str, tuple[FilePair | Table, ...]]:
        """The inputs by split. An entry of `other_tests` is the split `test-<name>`."""
        other_tests = {f"test-{name}": parts for name, parts in self.other_tests.items()}
        return {"train": self.train, "valid": self.valid, "test": self.test} | other_tests
