import html
import json

import pytest
from hypothesis import given

from reader_support import SENTENCES, read_content
from seqstudy.data.readers.paragraphs import read_paragraphs
from seqstudy.utils.errors import StudyError
from support import write_archive


@given(SENTENCES.map(lambda lines: [" ".join(line.split()) for line in lines]))
def test_paragraph_formats_round_trip(paragraphs):
    escaped = list(map(html.escape, paragraphs))
    body = "".join(f'<p n="1"><hi>{text[:1]}</hi>{text[1:]}</p>\n' for text in escaped)
    files = [
        ("lines", "\n\n".join(paragraphs)),
        ("blocks", "\r\n \r\n".join(text.replace(" ", "\r\n") for text in paragraphs)),
        ("wikiextractor", "".join(f'<doc id="1">\n{text}\n\n</doc>\n' for text in escaped)),
        ("wikiextractor", json.dumps({"id": "1", "text": "\n".join(escaped)})),
        ("tei", f'<TEI xmlns="urn:tei"><p>no</p><text><body><div>{body}</div></body></text></TEI>'),
    ]
    for format, content in files:
        assert read_content(read_paragraphs, "text", content, format) == paragraphs


def test_jrc_documents_are_read_from_a_directory_or_an_archive(references, tmp_path):
    members = {f"en/{path.name}": path.read_bytes() for path in sorted(references.glob("jrc/*"))}
    extracted = list(read_paragraphs(references / "jrc", "tei"))
    archive = write_archive(tmp_path / "jrc.tgz", members | {"README": b"no XML"})
    assert extracted == list(read_paragraphs(archive / "*.xml", "tei"))
    assert len(extracted) == sum(
        text.partition(b"<body>")[2].count(b"<p ") for text in members.values()
    )
    assert extracted[1] == "THE COUNCIL OF THE EUROPEAN ECONOMIC COMMUNITY,"
    with pytest.raises(StudyError, match="README is not XML"):
        list(read_paragraphs(archive, "tei"))


def test_jrc_entities_are_decoded_and_the_wrong_format_is_rejected():
    content = "<TEI.2><body><p>%quot%5%de% 3%quot%</p></body></TEI.2>"
    assert read_content(read_paragraphs, "a.xml", content, "tei") == ['"5%de% 3"']
    with pytest.raises(StudyError, match="line 1: text outside <doc>"):
        read_content(read_paragraphs, "text", "plain", "wikiextractor")


def test_tei_entity_expansion_is_limited():
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(7))
    content = f'<!DOCTYPE TEI [<!ENTITY e0 "text">{entities}]><TEI><body><p>&e7;</p></body></TEI>'
    with pytest.raises(StudyError, match="amplification"):
        read_content(read_paragraphs, "a.xml", content, "tei")
