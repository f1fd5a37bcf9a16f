import html

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reader_support import SENTENCES, read_content
from seqstudy.data.readers.lines import is_markup, read_lines
from seqstudy.utils.errors import StudyError


@given(SENTENCES, st.sampled_from([str, html.escape]))
def test_sgml_segments_are_read_escaped_or_not(lines, escape):
    segments = "".join(
        f'<seg id="1">{escape(line).replace("&#x27;", "&apos;")}</seg>\r\n' for line in lines
    )
    content = f'<srcset>\n<doc docid="a&b">\n<p>\n{segments}</p>\n</doc>\n</srcset>\n'
    assert read_content(read_lines, "test.en.sgm", content) == lines


@pytest.mark.parametrize("content", ["<seg>a\nb</seg>\n", "<seg>a</seg><seg>b</seg>\n", "plain\n"])
def test_sgml_without_one_segment_per_line_is_rejected(content):
    with pytest.raises(StudyError, match="<seg>"):
        read_content(read_lines, "test.sgm", content)


@pytest.mark.parametrize(
    ("content", "cause"), [("<srcset>\n<seg>a</seg>\n", "markup"), ("a\rb\rc\r\n", "CR alone")]
)
def test_markup_and_cr_line_endings_are_rejected(content, cause):
    with pytest.raises(StudyError, match=cause):
        read_content(read_lines, "text.xml", content)


def test_sgml_character_references_are_decoded_once():
    content = "<seg>caf&#233; caf&#xE9; caf&eacute; &amp;#233; &notice; R&D</seg>\n"
    assert read_content(read_lines, "a.sgm", content) == ["café café café &#233; &notice; R&D"]


@pytest.mark.parametrize(
    ("source", "target", "expected"),
    [
        ("<url>http://example.org</url>", "<url>http://example.org</url>", True),
        ("<title>On ants</title>", "<title>Des fourmis</title>", True),
        ("<SPEAKER ID=1>", '<SPEAKER ID=1 LANGUAGE="EN">', True),
        ("<P>", "<P> ", True),
        ("</doc>", "</doc>", True),
        ("<P>", "Une phrase.", False),
        ("<i>Go.</i>", "<i>Va !</i>", False),
        ("<Enter>", "<Retour>", False),
        ("<b>Go</b> now.", "<b>Go</b> maintenant.", False),
    ],
)
def test_markup_needs_the_same_tag_and_no_sentence_on_both_sides(source, target, expected):
    assert is_markup((source, target)) == expected
