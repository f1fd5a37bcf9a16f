"""Loading of profiles and overrides into validated settings."""

import functools
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pydantic
import yaml

from seqstudy.config.inheritance import (
    FILE_KEYS,
    NBEST_KEYS,
    Tree,
    complete_attention_group,
    extend_tree,
    merge_trees,
    update_input,
)
from seqstudy.config.languages import normalize_language_code
from seqstudy.config.schema import Settings
from seqstudy.config.section import Section
from seqstudy.utils.errors import StudyError, format_suggestion

BUILT_IN_PROFILES = {
    path.stem: path for path in sorted(Path(__file__).parent.glob("profiles/*.yaml"))
}
BUILT_IN_CORPORA = {
    path.stem: path for path in sorted(Path(__file__).parent.glob("profiles/corpora/*.yaml"))
}
PATH_KEYS = {"probe_file", *FILE_KEYS, *NBEST_KEYS}

Overrides = str | Sequence[str] | Mapping[str, Any]


class _StringLoader(yaml.SafeLoader):
    """Loads every scalar except null as a string, for its setting's type to parse.

    YAML's implicit typing would read the language `no` as False, and `1e-3` as a string.
    """

    yaml_implicit_resolvers: dict[Any, Any] = {}  # noqa: RUF012

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        """Reject duplicate keys, of which PyYAML would silently keep the last."""
        names = [key.value for key, _ in node.value]
        for index, (key, _) in enumerate(node.value):
            if key.value != "<<" and key.value in names[:index]:
                raise yaml.MarkedYAMLError(None, None, f"{key.value} is repeated", key.start_mark)
        return super().construct_mapping(node, deep)


_StringLoader.add_implicit_resolver(
    "tag:yaml.org,2002:null", re.compile(r"^(~|null|)$"), ["~", "n", ""]
)
_StringLoader.add_implicit_resolver("tag:yaml.org,2002:merge", re.compile(r"^<<$"), ["<"])


def load_settings(
    profile: str | Path, overrides: Overrides = (), has_legacy_models: bool = False
) -> Settings:
    """Load a profile and apply `overrides`.

    Args:
        profile: The name of a built-in profile, or the path of a YAML file.
        overrides: `KEY=VALUE` strings, in a sequence or separated by spaces, or a mapping.
            Keys are dotted, such as `search.beam`.
        has_legacy_models: Whether the output directory holds models of release 0.1. They keep
            that release's tokenisation: Moses words, and three-letter language codes as given.

    Raises:
        StudyError: If the profile is missing or malformed, or a setting is invalid.
    """
    base, changes = _read_profile(locate_profile(profile)), Tree()
    for key, value in parse_overrides(overrides).items():
        if not update_input(base, key, value):
            names = reversed(key.split("."))
            change = functools.reduce(lambda subtree, name: {name: subtree}, names, value)
            changes = merge_trees(changes, _expand_corpus_name(change))
    tree = complete_attention_group(extend_tree(base, changes))
    try:
        settings = Settings.model_validate(_normalize_languages(tree, has_legacy_models))
        return settings if has_legacy_models else _apply_text_defaults(settings)
    except pydantic.ValidationError as error:
        raise StudyError(f"Profile {profile}: {format_validation_error(error, Settings)}") from None


def _normalize_languages(tree: Tree, keep_three_letters: bool) -> Tree:
    """Replace codes such as `fra` and `pt-BR`. Validation reports any that are malformed."""

    def normalize_code(code: Any) -> Any:
        if keep_three_letters and re.fullmatch("[a-z]{3}", str(code)):
            return code
        try:
            return normalize_language_code(code)
        except (ValueError, TypeError):
            return code

    if isinstance(text := tree.get("text"), dict):
        keys = text.keys() & {"source_language", "target_language"}
        tree = tree | {"text": text | {key: normalize_code(text[key]) for key in keys}}
    if isinstance(characters := tree.get("characters"), dict) and isinstance(
        texts := characters.get("languages"), dict
    ):
        languages = {normalize_code(code): value for code, value in texts.items()}
        if len(languages) < len(texts):
            raise StudyError(f"characters.languages names one language twice, in {list(texts)}.")
        tree = tree | {"characters": characters | {"languages": languages}}
    return tree


def _apply_text_defaults(settings: Settings) -> Settings:
    """Give a user's own corpus subwords, and the lossless tokenizer unless it is tokenised."""
    corpus, text = settings.corpus, settings.text
    if corpus.paper_tokenization or corpus.generated_pairs:
        return settings
    given = text.model_dump(include=text.model_fields_set)
    is_lossless = given.get("subwords", True) and not corpus.tokenized
    defaults = {"subwords": True, "tokenizer": "lossless" if is_lossless else "moses"}
    return settings.replace(text=text.replace(**defaults | given))


def locate_profile(profile: str | Path, directory: Path = Path()) -> Path:
    """Return the path of `profile`: a built-in name, or a path relative to `directory`."""
    path = BUILT_IN_PROFILES.get(str(profile), directory / Path(profile).expanduser())
    if not path.is_file():
        raise StudyError(
            f"{profile} is neither a built-in profile nor a file. "
            + format_suggestion(str(profile), BUILT_IN_PROFILES)
        )
    return path.resolve()


def parse_yaml(text: str | bytes, location: object) -> Any:
    """Parse `text`, leaving scalars as strings. `location` names it in error messages."""
    try:
        return yaml.load(text, _StringLoader)
    except yaml.YAMLError as error:
        raise StudyError(f"{location} is not valid YAML: {' '.join(str(error).split())}") from None


def _read_profile(path: Path, descendants: tuple[Path, ...] = ()) -> Tree:
    if path in descendants:
        raise StudyError(f"Profile {path} extends itself.")
    tree = parse_yaml(path.read_bytes(), path)
    if not isinstance(tree, dict):
        raise StudyError(f"Profile {path} must be a YAML mapping of `key: value` lines.")
    tree = _expand_corpus_name(_resolve_paths(tree, path.parent))
    if parent := tree.pop("extends", None):
        parent_path = locate_profile(str(parent), path.parent)
        return extend_tree(_read_profile(parent_path, (*descendants, path)), tree)
    return tree


def _expand_corpus_name(tree: Tree) -> Tree:
    if not isinstance(name := tree.get("corpus"), str):
        return tree
    if name not in BUILT_IN_CORPORA:
        raise StudyError(
            f"There is no built-in corpus {name}; set corpus.train to use your own files. "
            + format_suggestion(name, BUILT_IN_CORPORA)
        )
    return tree | {"corpus": parse_yaml(BUILT_IN_CORPORA[name].read_bytes(), name)}


def _resolve_paths(value: Any, directory: Path, is_path: bool = False, key: str = "") -> Any:
    """Resolve the relative paths in `value` against `directory`, that of their profile."""
    match value:
        case str() if is_path:
            return directory / Path(value).expanduser()
        case list():
            return [_resolve_paths(item, directory, is_path) for item in value]
        case dict():
            return {
                name: _resolve_paths(item, directory, _is_path_key(key, name), name)
                for name, item in value.items()
            }
    return value


def _is_path_key(section: str, key: str) -> bool:
    is_split = section == "other_tests" or (
        section == "corpus" and key in ("train", "valid", "test")
    )
    return is_split or key in PATH_KEYS


def parse_overrides(overrides: Overrides) -> Tree:
    """Return the values in `overrides` by dotted key."""
    if isinstance(overrides, Mapping):
        return dict(overrides)
    try:
        texts = shlex.split(overrides) if isinstance(overrides, str) else overrides
    except ValueError as error:
        raise StudyError(f"Cannot parse the overrides {overrides!r}: {error}.") from None
    values = {}
    for text in texts:
        key, separator, value = text.partition("=")
        if not separator:
            raise StudyError(f"Write the override {text!r} as KEY=VALUE, such as search.beam=4.")
        values[key.strip()] = parse_yaml(value, f"The value of {key}")
    return values


def _iter_keys(section: type[Section], prefix: str = "") -> Iterator[str]:
    for name, field in section.model_fields.items():
        yield prefix + name
        if isinstance(field.annotation, type) and issubclass(field.annotation, Section):
            yield from _iter_keys(field.annotation, f"{prefix}{name}.")


def format_validation_error(error: pydantic.ValidationError, root: type[Section]) -> str:
    """Describe one failure in `error`. For an unknown key, suggest a similar key of `root`."""
    # An unknown key takes precedence, since a typo often also causes a missing key.
    detail = min(error.errors(), key=lambda detail: detail["type"] != "extra_forbidden")
    key = ".".join(map(str, detail["loc"]))
    if detail["type"] == "extra_forbidden":
        return f"there is no setting {key}. {format_suggestion(key, _iter_keys(root))}"
    message = detail["msg"].removeprefix("Value error, ")
    actual = f", not {detail['input']!r}" if isinstance(detail["input"], str | int | float) else ""
    return f"{key or 'settings'}: {message}{actual}."
