"""The description of one evaluation record."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd


class Evaluation(NamedTuple):
    """What a record depends on, and how it is computed.

    Attributes:
        name: The start of its file name, unique within its kind.
        compute: Returns its rows.
        labels: Constant columns, by which `Records.load` selects it.
        models: The names of the trained models that it needs.
        data: The keys of `data_digests` that it depends on. By default, all.
        settings: Any further settings that it depends on.
        skip_reason: Why it cannot be computed here. A stored record is still used.
    """

    name: str
    compute: Callable[[], pd.DataFrame]
    labels: Mapping[str, Any] = {}
    models: Sequence[str] = ()
    data: Sequence[str] = ()
    settings: object = None
    skip_reason: str | None = None
