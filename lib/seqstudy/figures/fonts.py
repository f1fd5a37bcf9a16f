"""Font fallback for text that matplotlib's configured fonts cannot draw."""

import contextlib
import functools
import re
import warnings
from collections.abc import Iterator

import matplotlib
from matplotlib import font_manager
from matplotlib.ft2font import FT2Font

from seqstudy.utils.logging import logger

_PLACEHOLDER_FONT = re.compile("last ?resort", re.IGNORECASE)  # maps every character to a box
_MISSING_GLYPH_WARNING = "Glyph .* missing from|Matplotlib currently does not support"
_reported: set[str] = set()  # the characters and font families that a message has covered


@contextlib.contextmanager
def use_fonts(text: str) -> Iterator[None]:
    """Draw with `select_font_families(text)`, whose message replaces matplotlib's warnings."""
    families = select_font_families(text)
    with matplotlib.rc_context({"font.family": families}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", _MISSING_GLYPH_WARNING)
        yield


def select_font_families(text: str) -> list[str]:
    """Return matplotlib's `font.family`, followed by installed fonts for what it lacks of `text`.

    A family that is not installed, or a character that no font has, is logged once per process.
    """
    requested = matplotlib.rcParams["font.family"]
    if not all(map(_find_font, requested)):
        _register_new_fonts()
    for family in requested:
        if not _find_font(family) and family not in _reported:
            _reported.add(family)
            logger.warning(f"matplotlib's font.family names {family!r}, which is not installed.")
    families = list(filter(_find_font, requested)) or ["DejaVu Sans"]
    if missing := _find_missing_characters(text, families):
        families += _find_fallback_families(missing)
        missing = _find_missing_characters(text, families)
    if missing - _reported:
        _reported.update(missing)
        examples = ", ".join(f"{char} (U+{ord(char):04X})" for char in sorted(missing)[:3])
        logger.warning(
            f"No installed font has {len(missing)} of the figures' characters, such as {examples}, "
            "so they are drawn as boxes. Install a font that has them, such as Noto Sans for "
            "that script. To choose a font, set font.family in matplotlibrc or matplotlib.rcParams."
        )
    return families


def is_default_font_sufficient(text: str) -> bool:
    """Return whether a new process would draw `text` as this one does, and log nothing."""
    families = select_font_families(text)
    settings = matplotlib.rcParams.find_all(r"^font\.")
    return (
        settings == matplotlib.rcParamsOrig.find_all(r"^font\.")
        and families == settings["font.family"]
        and not _find_missing_characters(text, families)
    )


def _find_font(family: str) -> str | None:
    """Return the path of the regular font of `family`, or None if it is not installed."""
    try:
        properties = font_manager.FontProperties(family=[family])
        return font_manager.findfont(properties, fallback_to_default=False)
    except ValueError:
        return None


def _find_missing_characters(text: str, families: list[str]) -> frozenset[str]:
    missing = frozenset(filter(str.isprintable, set(text)))
    for path in filter(None, map(_find_font, families)):
        charmap = font_manager.get_font(path).get_charmap()
        missing = frozenset(char for char in missing if ord(char) not in charmap)
    return missing


def _find_fallback_families(characters: frozenset[str]) -> list[str]:
    """Cover `characters` greedily, preferring regular sans-serif fonts."""
    _register_new_fonts()
    entries = sorted(
        font_manager.fontManager.ttflist,
        key=lambda font: (font.weight not in (400, "normal"), "Sans" not in font.name, font.name),
    )
    coverage: dict[str, frozenset[str]] = {}
    for entry in entries:
        if entry.name not in coverage and not _PLACEHOLDER_FONT.search(entry.name):
            coverage[entry.name] = _find_supported_characters(entry.fname, characters)
    families = []
    while any(coverage.values()):
        families.append(family := max(coverage, key=lambda name: len(coverage[name])))
        coverage = {name: supported - coverage[family] for name, supported in coverage.items()}
    return families


@functools.cache
def _find_supported_characters(path: str, characters: frozenset[str]) -> frozenset[str]:
    try:
        font = FT2Font(path)
    except (OSError, RuntimeError):  # uninstalled since matplotlib cached it, or corrupt
        return frozenset()
    return frozenset(char for char in characters if font.get_char_index(ord(char)))


def _register_new_fonts() -> None:
    """Add fonts installed after matplotlib built its font cache, which it never refreshes."""
    known_paths = {font.fname for font in font_manager.fontManager.ttflist}
    for path in sorted(set(font_manager.findSystemFonts()) - known_paths):
        with contextlib.suppress(OSError, RuntimeError):  # such as a bitmap font
            font_manager.fontManager.addfont(path)
