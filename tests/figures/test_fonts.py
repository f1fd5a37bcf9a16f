import logging
from pathlib import Path

import matplotlib
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib import font_manager

from seqstudy import figures
from seqstudy.figures import export, fonts
from seqstudy.utils.logging import logger
from seqstudy.utils.tables import read_table, write_table

RECORDED = Path(__file__).parents[2] / "data/results/laptop"
LABELS = ["हिन्दी", "中文语料"]

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.fixture(autouse=True)
def system_fonts(monkeypatch, caplog):
    """The paths of the system's fonts: none, so that only matplotlib's own are available."""
    manager, paths = font_manager.fontManager, []
    bundled = [font for font in manager.ttflist if matplotlib.get_data_path() in font.fname]
    monkeypatch.setattr(manager, "ttflist", bundled)
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: paths)
    monkeypatch.setattr(fonts, "_reported", set())
    monkeypatch.setattr(logger, "propagate", True)
    caplog.set_level(logging.WARNING)
    manager._findfont_cached.cache_clear()
    yield paths
    manager._findfont_cached.cache_clear()


def write_font(directory, family, characters):
    pen = TTGlyphPen(None)
    pen.moveTo((0, 0))
    pen.lineTo((300, 700))
    pen.lineTo((600, 0))
    pen.closePath()
    glyph, names = pen.glyph(), [".notdef", *(f"uni{ord(char):04X}" for char in characters)]
    builder = FontBuilder(1000)
    builder.setupGlyphOrder(names)
    builder.setupCharacterMap(dict(zip(map(ord, characters), names[1:])))
    builder.setupGlyf(dict.fromkeys(names, glyph))
    builder.setupHorizontalMetrics(dict.fromkeys(names, (600, 0)))
    builder.setupHorizontalHeader(ascent=800, descent=-200)
    builder.setupNameTable({"familyName": family, "styleName": "Regular", "psName": family})
    builder.setupOS2(sTypoAscender=800, sTypoDescender=-200)
    builder.setupPost()
    builder.save(path := directory / f"{family}.ttf")
    return str(path)


def write_results(directory, corpus, names=("beam_grid",)):
    for name in names:
        table = read_table(RECORDED / f"{name}.csv").assign(corpus=corpus)
        write_table(directory / "results" / f"{name}.csv", table)
    return directory / "results"


def draw_pdf(directory, corpus):
    _, path = figures.save_figure("beam_grid", write_results(directory, corpus), directory)
    return path.read_bytes()


def test_latin_text_needs_no_font_search(monkeypatch, caplog):
    monkeypatch.delattr(font_manager, "findSystemFonts")
    assert fonts.select_font_families("Déjà vu,\n«año»") == matplotlib.rcParams["font.family"]
    assert fonts.is_default_font_sufficient("Déjà vu")
    assert not caplog.messages


def test_each_script_falls_back_to_newly_installed_font(tmp_path, system_fonts, caplog):
    system_fonts += [write_font(tmp_path, f"Script{n}", label) for n, label in enumerate(LABELS)]
    (tmp_path / "corrupt.ttf").write_bytes(b"not a font")
    system_fonts.append(str(tmp_path / "corrupt.ttf"))
    pdf = draw_pdf(tmp_path, " ".join(LABELS))
    assert all(name in pdf for name in (b"Script0", b"Script1", b"DejaVuSans"))
    assert b"LastResort" not in pdf
    assert not caplog.messages


@pytest.mark.parametrize("label", LABELS)
def test_missing_glyphs_log_one_message_for_all_figures(tmp_path, caplog, label):
    figures.save_all_figures(write_results(tmp_path, label, ["beam_grid", "lengths"]))
    (message,) = caplog.messages
    assert "font.family" in message
    assert min(label) in message


def test_font_family_setting_overrides_fallback(tmp_path, system_fonts, caplog):
    system_fonts += [write_font(tmp_path, family, LABELS[1]) for family in ("Automatic", "Chosen")]
    with matplotlib.rc_context({"font.family": ["DejaVu Sans", "Chosen"]}):
        pdf = draw_pdf(tmp_path, LABELS[1])
    assert (b"+Chosen" in pdf, b"+Automatic" in pdf) == (True, False)
    assert not caplog.messages


def test_font_family_setting_is_not_lost_in_worker_processes(tmp_path, monkeypatch):
    monkeypatch.delattr(export, "map_chunks")
    with matplotlib.rc_context({"font.family": "DejaVu Serif"}):
        _, path, *_ = figures.save_all_figures(write_results(tmp_path, "Multi30k"))
    assert b"DejaVuSerif" in path.read_bytes()


def test_unknown_font_family_logs_one_message(tmp_path, caplog):
    with matplotlib.rc_context({"font.family": "No Such Font"}):
        assert b"DejaVuSans" in draw_pdf(tmp_path, "Multi30k")
    (message,) = caplog.messages
    assert "font.family names 'No Such Font'" in message
