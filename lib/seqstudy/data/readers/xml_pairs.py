"""XML with both languages: TMX translation memories, and WMT's test sets since 2021."""

import functools
from collections.abc import Iterator
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import iterparse

from seqstudy.config.languages import is_same_language
from seqstudy.data.readers.columns import report_skipped
from seqstudy.data.readers.table_file import NumberedPair, TableFile
from seqstudy.utils.errors import StudyError

_XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
_TMX_CODE_TAGS = {"bpt", "ept", "it", "ph", "ut"}  # they hold the original document's markup

_Unit = dict[str, str]  # one segment's text by language tag


def read_xml(file: TableFile) -> Iterator[NumberedPair]:
    """Stream the segments that have both languages, or both tags of the `columns` setting."""
    all_tags: set[str] = set()
    pair_count = number = 0
    for number, unit in enumerate(_parse_units(file), 1):
        all_tags.update(unit)
        source_tags, target_tags = _match_tags(tuple(unit), file.settings.columns, file.languages)
        if len(source_tags) > 1 or len(target_tags) > 1:
            raise StudyError(
                f"{file.name}, segment {number}: several variants of one language among "
                f"{list(unit)}. Give two tags in {{table: FILE, columns: [SOURCE, TARGET]}}."
            )
        if source_tags and target_tags and source_tags != target_tags:
            pair_count += 1
            yield number, unit[source_tags[0]], unit[target_tags[0]]
    if not number:
        raise StudyError(
            f"{file.name} has neither TMX's <tu> nor WMT's <src> and <ref>. If it has one "
            "language and a <seg> on each line, name it .sgm and give it as `source` or `target`."
        )
    report_skipped(file, pair_count, number - pair_count, "segments", all_tags)


@functools.lru_cache(1000)
def _match_tags(
    tags: tuple[str, ...], columns: tuple[str, str] | None, languages: tuple[str, str]
) -> list[list[str]]:
    """Return the `tags` of the source and of the target. An exact match excludes regional ones."""
    return [
        [tag for tag in tags if tag.casefold() == name.casefold()]
        or [tag for tag in tags if name.isalpha() and is_same_language(tag, name)]
        for name in columns or languages
    ]


def _parse_units(file: TableFile) -> Iterator[_Unit]:
    ancestors: list[Element] = []
    try:
        for event, element in iterparse(file.stream, ("start", "end")):
            if event == "start":
                element.tag = element.tag.rpartition("}")[2]  # without any namespace
                ancestors.append(element)
                continue
            ancestors.pop()
            if element.tag == "tu":
                yield _parse_tmx_unit(element)
            elif element.tag == "doc":
                yield from _parse_wmt_document(element, file.name)
            else:
                continue
            if ancestors:
                ancestors[-1].clear()  # keeps memory constant
    except DefusedXmlException:
        raise StudyError(
            f"{file.name} declares XML entities, which are not expanded. Replace them with text."
        ) from None
    except (ParseError, LookupError, ValueError) as error:  # the last two are about encodings
        raise StudyError(f"{file.name} is not valid XML: {error}.") from None


def _parse_tmx_unit(element: Element) -> _Unit:
    for code in [child for child in element.iter() if child.tag in _TMX_CODE_TAGS]:
        code.text, code[:] = None, []
    unit: _Unit = {}
    for variant in element.findall("tuv"):
        if (segment := variant.find("seg")) is not None:
            tag = variant.get(_XML_LANG) or variant.get("lang", "")  # the latter is TMX 1.1
            unit.setdefault(tag, "".join(segment.itertext()).strip())
    return unit


def _parse_wmt_document(element: Element, name: str) -> Iterator[_Unit]:
    """Join segments by id. Of several references in one language, the first is read."""
    units: dict[str | None, _Unit] = {}
    for version in [*element.findall("src"), *element.findall("ref")]:
        segments = list(version.iter("seg"))
        if len({segment.get("id") for segment in segments}) < len(segments):
            raise StudyError(f"{name}, document {element.get('id')}: <seg> ids are not unique.")
        for segment in segments:
            text = "".join(segment.itertext()).strip()
            units.setdefault(segment.get("id"), {}).setdefault(version.get("lang", ""), text)
    return iter(units.values())
