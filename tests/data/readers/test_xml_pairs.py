import gzip
import html
import tracemalloc
from xml.etree import ElementTree

import pytest

from reader_support import PAIRS, read_content, read_table, read_table_path
from seqstudy.config.corpus import Table
from seqstudy.data.readers.lines import read_lines
from seqstudy.data.readers.pairs import read_sentence_pairs
from seqstudy.utils.errors import StudyError

WMT_XML = """<?xml version='1.0' encoding='utf-8'?>
<dataset><collection><doc id="a">
<src lang="en"><p>
<seg id="1">One.</seg>
<seg id="2">Two.</seg>
</p></src>
<hyp lang="fr"><p><seg id="1">Faux.</seg></p></hyp>
<ref lang="fr" translator="A"><p><seg id="2">Deux.</seg><seg id="1">Un.</seg></p></ref>
<ref lang="fr" translator="B"><p><seg id="1">Une.</seg></p></ref>
</doc>
<doc id="b"><src lang="en"><p><seg id="1">No reference.</seg></p></src></doc>
</collection></dataset>
"""


def format_tmx(units, encoding="utf-8"):
    body = "\n".join(
        "<tu>"
        + "".join(f'<tuv xml:lang="{tag}"><seg>{text}</seg></tuv>' for tag, text in unit.items())
        + "</tu>"
        for unit in units
    )
    prolog = f'<?xml version="1.0" encoding="{encoding}"?>\n<!DOCTYPE tmx SYSTEM "tmx14.dtd">\n'
    return f'{prolog}<tmx version="1.4"><header/><body>\n{body}</body></tmx>'.encode(encoding)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "iso-8859-1"])
def test_tmx_is_read_by_language(encoding):
    first, second = ([html.escape(text) for text in pair] for pair in PAIRS)
    units = [
        {"EN-US": first[0], "de": "Geh.", "fr_FR": first[1]},
        {"en": "No French.", "de": "Kein Französisch."},
        {"fra": second[1], "en-GB": second[0]},
    ]
    assert read_table("t.tmx", format_tmx(units, encoding)) == PAIRS
    assert read_table("t.tmx.gz", gzip.compress(format_tmx(units, encoding))) == PAIRS


def test_tmx_inline_codes_are_omitted():
    source = "<bpt i='1'>&lt;b&gt;</bpt>Go<ept i='1'>&lt;/b&gt;</ept> <hi>now</hi>."
    target = "Va<ph>&lt;img alt='<sub>image</sub>'&gt;</ph> !"
    assert read_table("t.tmx", format_tmx([{"en": source, "fr": target}])) == [("Go now.", "Va !")]


def test_tmx_with_two_regional_variants_needs_columns():
    content = format_tmx([{"en-US": "A car.", "fr-FR": "Une voiture.", "fr-CA": "Un char."}])
    with pytest.raises(StudyError, match="several variants"):
        read_table("t.tmx", content)
    assert read_table("t.tmx", content, columns=["en", "fr-ca"]) == [("A car.", "Un char.")]


def test_tmx_is_streamed(tmp_path):
    (path := tmp_path / "t.tmx").write_bytes(format_tmx([{"en": "a " * 500, "fr": "b"}] * 3000))
    tracemalloc.start()
    pair_count = sum(1 for _ in read_sentence_pairs(Table(table=path), [path], ("en", "fr")))
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert pair_count == 3000
    assert peak_bytes < 1_000_000  # the text has 3 MB


def test_wmt_segments_are_joined_by_id_in_either_direction():
    assert read_table("t.xml", WMT_XML) == [("One.", "Un."), ("Two.", "Deux.")]
    assert read_table("t.xml", WMT_XML, ("fr", "en")) == [("Un.", "One."), ("Deux.", "Two.")]


@pytest.mark.parametrize("name", ["t.xml", "t.sgm"])
def test_wmt_xml_is_never_read_as_lines_of_one_language(name):
    content = WMT_XML.replace("><", ">\n<")
    with pytest.raises(StudyError, match=r"both languages.*\{table: FILE\}"):
        read_content(read_lines, name, content)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (format_tmx([{"de": "Ja.", "en": "Yes."}]), "Its languages are de, en"),
        (format_tmx([{"en": "Yes.", "fr": "Oui."}])[:-9], "not valid XML: .*line"),
        ('<!DOCTYPE tmx [<!ENTITY a "text">]><tmx>&a;</tmx>', "declares XML entities"),
        ("<mteval><srcset><doc><seg>Go.</seg></doc></srcset></mteval>", "has neither"),
        (WMT_XML.replace('id="2"', 'id="1"'), "document a: <seg> ids are not unique"),
    ],
)
def test_malformed_xml_error_names_the_cause(content, message):
    with pytest.raises(StudyError, match=message):
        read_table("t.xml", content)


def test_wmt21_sample_pairs_each_source_segment_with_its_reference(references):
    path = references / "formats/wmt21-sample-src-ref.xml"
    documents = ElementTree.parse(path).findall("doc[ref]")
    sides = [
        [segment.text.strip() for doc in documents for segment in doc.find(tag).iter("seg")]
        for tag in ("src", "ref")
    ]
    assert len(documents) == 71
    assert read_table_path(path, ("en", "ha")) == list(zip(*sides, strict=True))
