"""Display names for the codes in result tables."""

import functools
import re

import pandas as pd

MIXED = "Mixed"
_MODEL_COLUMNS = ["family", "model", "over", "rnn", "smoothing"]
_TERMS = {"add-one": "Add-one", "kneser-ney": "Kneser-Ney", "lstm": "LSTM", "gru": "GRU"}
_TERM = re.compile(rf"(?<!\S)({'|'.join(_TERMS)})(?![^\s,])")  # not within a name like my-lstm
_LANGUAGE_CODE = re.compile(r"[a-z]{2,3}([-_][A-Za-z0-9]{2,4})*")


def replace_codes(table: pd.DataFrame) -> pd.DataFrame:
    """Return `table` with display names in its language and model columns."""
    formatters = dict.fromkeys(_MODEL_COLUMNS, _format_model) | {"language": _format_language}
    table = table.copy()
    for name in formatters.keys() & set(table.select_dtypes(exclude="number")):
        table[name] = table[name].map(formatters[name], na_action="ignore")
    return table


def merge_system_columns(table: pd.DataFrame) -> pd.DataFrame:
    """Merge the `paper_system` column of a release 0.1 table into `system`."""
    if "paper_system" not in table:
        return table
    labels = list(map(_format_system, table.system, table.paper_system))
    return table.assign(system=labels).drop(columns="paper_system")


def _format_system(system: str, paper_system: str) -> str:
    if system == "not run":
        return paper_system
    # A small run substitutes a smaller ensemble, so neither name alone describes both scores.
    is_same = system == paper_system.removesuffix(" (about)")
    return system if is_same else f"{system} (paper: {paper_system})"


def _format_model(name: object) -> str:
    return _TERM.sub(lambda match: _TERMS[match[0]], str(name))


@functools.cache
def _format_language(code: object) -> str:
    """Return the English name of the language `code`, or `code` itself if it names none."""
    import langcodes  # its import takes 0.1 s, which the translation tables do not need

    if (code := str(code)) == "mix":  # also the ISO code of Mixtepec Mixtec
        return MIXED
    is_code = _LANGUAGE_CODE.fullmatch(code) and langcodes.tag_is_valid(code)
    return langcodes.Language.get(code, normalize=False).display_name() if is_code else code
