"""The exception that users are meant to see."""

import difflib
import itertools
from collections.abc import Iterable, Iterator, Mapping


class StudyError(Exception):
    """An error that the user can correct. The message names its location and the remedy."""


class UnavailableError(StudyError):
    """An experiment that the profile omits, or a model or corpus of which only records remain."""


def format_suggestion(name: str, known_names: Iterable[str]) -> str:
    """Return the last sentence of a message about the mistyped `name`."""
    known_names = list(known_names)
    matches = difflib.get_close_matches(name, known_names, n=1)
    return f"Did you mean {matches[0]}?" if matches else f"Choose from {', '.join(known_names)}."


def check_strings(values: Iterable[str], parameter: str) -> Iterator[str]:
    """Iterate over `values`, and raise a `TypeError` that names `parameter` for a non-string."""
    # Iterating over these would yield characters, column names or keys.
    if isinstance(values, str | bytes | Mapping) or getattr(values, "ndim", 1) != 1:
        kind = "one string" if isinstance(values, str) else f"a {type(values).__name__}"
        raise TypeError(f"{parameter} must be a list or a single column of strings, not {kind}.")

    def check_string(index: int, value: object) -> str:
        if not isinstance(value, str):
            raise TypeError(f"{parameter}[{index}] must be a string, not {value!r:.50}.")
        return value

    return itertools.starmap(check_string, enumerate(values))
