"""The base class and field types of all settings."""

import re
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field


def _check_language(code: str) -> str:
    # Moses would silently treat `French` or `FR` as a language without rules.
    if not re.fullmatch(r"[a-z]{2,3}", code):
        raise ValueError("use a lower-case code such as fr")
    return code


Language = Annotated[str, AfterValidator(_check_language)]
Seed = Annotated[int, Field(ge=0, lt=2**31)]


class Section(BaseModel):
    """An immutable, validated group of settings that rejects unknown keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    def replace(self, **changes: Any) -> Self:
        """Return a validated copy with `changes` applied."""
        return self.model_validate(dict(self) | changes)
