"""Language codes and names."""

import re

_LANGUAGE_TAG = re.compile(r"([a-z]{2,3})([-_][a-z0-9]{2,8})*", re.IGNORECASE | re.ASCII)
_SYNONYMS = {"fil": "tl", "in": "id", "iw": "he", "nb": "no"}


def normalize_language_code(code: str) -> str:
    """Return the two-letter code of a language tag, or its three-letter code if it has none.

    `fra`, `pt-BR`, `zh_CN` and `cmn_Hans` give `fr`, `pt`, `zh` and `zh`. A two-letter code is
    only lower-cased.

    Raises:
        ValueError: If `code` does not have the form of a language tag.
    """
    if not (match := _LANGUAGE_TAG.fullmatch(code)):
        raise ValueError(f"{code!r} is not a language code, such as fr, fra or pt-BR")
    if len(primary := match[1].lower()) == 2:
        return primary
    if primary == "tgl":  # langcodes replaces Tagalog with Filipino, which has no two-letter code
        return "tl"
    import langcodes  # its import takes 0.1 s, which two-letter codes do not need

    language = langcodes.Language.get(primary)
    candidates = language.language, language.prefer_macrolanguage().language
    return next((short for short in candidates if short and len(short) == 2), primary)


def is_same_language(tag: str, code: str) -> bool:
    """Return whether `tag`, as a file spells it, means the language `code`."""
    if not (_LANGUAGE_TAG.fullmatch(tag) and _LANGUAGE_TAG.fullmatch(code)):
        return False
    first, second = (_SYNONYMS.get(c, c) for c in map(normalize_language_code, (tag, code)))
    return first == second


def find_language_code(name: str) -> str | None:
    """Return the code of the language called `name` in any language, as `French` or `français`."""
    from language_data import names  # only table headings need it

    code = names.name_to_code("language", name, "und") or ""
    # name_to_code also matches prefixes, which makes a language of words such as `first`.
    is_exact = names.normalize_name(name) in names.TRIES["und/name_to_language"]
    return normalize_language_code(code) if is_exact and _LANGUAGE_TAG.fullmatch(code) else None
