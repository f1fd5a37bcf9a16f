"""A run's findings as one HTML page that needs no other file and no network."""

import base64
import re
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from seqstudy import figures
from seqstudy.figures import report_items, table_format
from seqstudy.figures.report_items import ReportItem
from seqstudy.study.claims import format_parts
from seqstudy.study.deviations import summarize_deviations
from seqstudy.study.notebook_files import find_claims
from seqstudy.study.recordings import find_recordings
from seqstudy.study.summaries import summarize_claims
from seqstudy.study.translation_study import Study
from seqstudy.training.provenance import describe_environment
from seqstudy.utils.files import read_json, write_json, write_text
from seqstudy.utils.tables import read_table

_TEMPLATES = jinja2.Environment(loader=jinja2.PackageLoader("seqstudy", "study"), autoescape=True)
_OUTPUT_FILES = "{}.png", "{}.pdf", "tables/{}.md", "tables/{}.tex"
# The keys of a provenance record that a table depends on.
_COMMON_KEYS = r"data_digests|code_digest|settings\.(seed|devices\.mixed_precision)"
_CHARACTER_KEYS = rf"{_COMMON_KEYS}|settings\.characters"
_TRANSLATION_KEYS = rf"{_COMMON_KEYS}|settings\.(?!characters|checkpoint|devices|reuse_models)"


def write_report(study: Study) -> Path:
    """Write `report.html` from the tables so far, and export those as Markdown and LaTeX."""
    claims = summarize_claims(study)
    summarize_deviations(study)
    changes = find_outdated_results(study)
    write_json(study.results / report_items.OUTDATED_NAME, changes, indent=2)
    figures.export_tables(study.results, study.figures)
    sections = {
        title: list(filter(None, (_render_item(study, item, changes) for item in items)))
        for title, items in report_items.load_sections().items()
    }
    claim_rows = table_format.format_table(claims).to_dict("records")
    page = _TEMPLATES.get_template("report.html").render(
        study=study,
        claims=[
            row | {"changes": changes.get(provenance_id), "parts": _read_parts(study, row["id"])}
            for row, provenance_id in zip(claim_rows, claims.get("provenance", []))
        ],
        corpora=dict(zip(claims.id, claims.get("corpus", []))),
        is_synthetic="(synthetic)" in study.label,
        missing_claims=[claim_id for claim_id in find_claims() if claim_id not in set(claims.id)],
        sections={title: items for title, items in sections.items() if items},
        is_numeric_text=table_format.is_numeric_text,
        **describe_environment(),
    )
    write_text(path := study.directory / "report.html", page)
    return path


def _read_parts(study: Study, claim_id: str) -> pd.DataFrame:
    """Return a claim's formatted parts. Release 0.1 stored only the text in `measured`."""
    table = read_table(study.results / "comparisons" / f"{claim_id}.csv")
    return format_parts(table) if "quantity" in table else pd.DataFrame()


def _render_item(study: Study, item: ReportItem, changes: dict[str, str]) -> dict[str, Any] | None:
    table_path = figures.get_table_path(item.figure or item.table, study.results)
    if not table_path.exists() or (table := read_table(table_path)).empty:
        return None
    values = {"changes": changes.get(table.provenance[0]) if "provenance" in table else None}
    if item.table:
        return values | {"caption": item.format_caption(table), "cells": item.format_cells(table)}
    image_path = study.figures / f"{item.figure}.png"
    if not image_path.exists() or image_path.stat().st_mtime < table_path.stat().st_mtime:
        figures.save_figure(item.figure, study.results, study.figures)
    image = base64.b64encode(image_path.read_bytes()).decode()
    return values | {"caption": item.caption, "png": image}


def find_outdated_results(study: Study) -> dict[str, str]:
    """Return what has changed since each table was written, by the table's provenance id."""
    tables = map(read_table, study.results.rglob("*.csv"))
    used_ids = {value for table in tables for value in table.get("provenance", [])}
    changes = {used_id: _describe_changes(study, used_id) for used_id in sorted(used_ids)}
    return {used_id: description for used_id, description in changes.items() if description}


def delete_outdated_results(study: Study) -> None:
    """Delete the report's tables and figures that are from other settings, data or code."""
    changes = find_outdated_results(study)
    items = [item for section in report_items.load_sections().values() for item in section]
    names = [item.figure or item.table for item in items]
    paths = {name: figures.get_table_path(name, study.results) for name in names}
    outdated = [
        name
        for name, path in paths.items()
        if path.exists() and set(read_table(path).get("provenance", [])) & set(changes)
    ]
    for name in outdated:
        for path in [paths[name], *(study.figures / file.format(name) for file in _OUTPUT_FILES)]:
            path.unlink(missing_ok=True)


def _describe_changes(study: Study, provenance_id: str) -> str:
    path = study.results / "provenance" / f"{provenance_id}.json"
    stored = read_json(path, "Run all the notebooks again, which rewrites it.")
    if "train" not in stored["data_digests"]:
        return _compare_provenance(stored, study.characters.provenance, _CHARACTER_KEYS)
    studies = [study]
    if study.recording:  # whose tables come from several runs
        studies = [Study(study.profile, study.directory, topic=t) for t in find_recordings()]
    return min(
        (_compare_provenance(stored, s.provenance, _TRANSLATION_KEYS) for s in studies), key=len
    )


def _compare_provenance(stored: dict[str, Any], current: dict[str, Any], pattern: str) -> str:
    old, new = (pd.json_normalize(record).iloc[0].map(str) for record in (stored, current))
    keys = [key for key in old.index if re.match(pattern, key) and old[key] != new.get(key)]
    return ", ".join(dict.fromkeys(map(_describe_key, keys)))


def _describe_key(key: str) -> str:
    section, _, name = key.partition(".")
    if section == "code_digest":
        return "the code"
    return name if section == "settings" or "." in name else "the data"
