"""Running a study: its notebooks in order with papermill, or some of its models."""

import fnmatch
import functools
import shlex
import time
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from seqstudy.backends import hardware
from seqstudy.config.loading import BUILT_IN_PROFILES, Overrides, locate_profile
from seqstudy.study.kernel import Kernel, start_kernel
from seqstudy.study.model_configs import build_character_configs, build_translation_configs
from seqstudy.study.notebook_files import find_claims, find_notebooks
from seqstudy.study.plan import list_skipped_claims
from seqstudy.study.record_kinds import CharacterRecords, TranslationRecords
from seqstudy.study.recordings import RECORDED_PROFILE
from seqstudy.study.records import Records
from seqstudy.study.report import delete_outdated_results, find_outdated_results, write_report
from seqstudy.study.run_directory import (
    get_default_run_directory,
    load_run_settings,
    reserve_directory,
)
from seqstudy.study.summaries import summarize_claims
from seqstudy.study.translation_study import Study
from seqstudy.training.jobs import run_chief_first
from seqstudy.utils.errors import StudyError, format_suggestion
from seqstudy.utils.logging import logger
from seqstudy.utils.outputs import RUN_OUTPUT_NAMES, claim_outputs
from seqstudy.utils.parallel import run_in_subprocess

_TRANSLATOR_NOTEBOOKS = {"03", "04", "05", "06", "07", "09"}
_CORPUS_NOTEBOOKS = {"01", "02", *_TRANSLATOR_NOTEBOOKS}
_CHARACTER_NOTEBOOKS = {"08", "09"}


def run_notebooks(
    profile: str, out: Path | None, only: str | None, overrides: Sequence[str]
) -> Path:
    """Execute the notebooks, which reuse cached work, and return the run directory.

    `only` is as for `find_notebooks`, and the other arguments are as for `Study`.
    """
    directory = (out or get_default_run_directory(profile)).expanduser().resolve()
    settings, notebooks = load_run_settings(profile, overrides, directory), find_notebooks(only)
    if profile not in (*BUILT_IN_PROFILES, RECORDED_PROFILE):
        profile = str(locate_profile(profile))
    numbers = {path.name[:2] for path in notebooks}
    prepare = functools.partial(_prepare_run, profile, directory, overrides, numbers)
    if not hardware.is_chief(settings.devices):
        prepare()
        return directory
    if settings.devices.strategy == "multi-worker":  # after training, the chief continues alone
        overrides = [*overrides, "devices.strategy=null"]
    parameters = {"profile": profile, "out": str(directory), "overrides": shlex.join(overrides)}
    _claim_outputs(directory, notebooks)
    is_cpu_only = hardware.is_cpu_only(settings.devices)
    with reserve_directory(directory, settings), start_kernel(is_cpu_only) as kernel:
        for message in list_skipped_claims(settings):
            logger.info(message)
        # With devices, in a process that exits, so that the notebooks find them free.
        prepare() if is_cpu_only else run_in_subprocess(prepare)
        _execute_notebooks(kernel, notebooks[:-1], directory, parameters)
        if only is None:  # what is still outdated is from an experiment that no longer runs
            delete_outdated_results(Study(profile, directory, overrides))
        _execute_notebooks(kernel, notebooks[-1:], directory, parameters)
        if "09" not in numbers:  # which writes the report itself
            write_report(Study(profile, directory, overrides))
    return directory


def run_models(profile: str, out: Path | None, patterns: str, overrides: Sequence[str]) -> Path:
    """Train and evaluate only some models, and return the run directory. Jobs may share it.

    `patterns` holds names such as `forward-1` or `reversed-*`, separated by commas.
    """
    study = Study(profile, out, overrides)
    settings = study.settings
    groups = build_translation_configs(settings, settings.text.vocabularies).values()
    known_names = [name for group in groups for name in group]
    known_names += build_character_configs(settings.characters)
    selected = set()
    for pattern in map(str.strip, patterns.split(",")):
        if not (matches := fnmatch.filter(known_names, pattern)):
            suggestion = format_suggestion(pattern, known_names)
            raise StudyError(f"This study has no model {pattern}. {suggestion}")
        selected.update(matches)
    names = sorted(selected, key=known_names.index)
    for records, own_names in _assign_models(study, names):
        with run_chief_first(settings.devices):
            records.study.check_inputs()
        records.study.train(name for name in records.list_required_models() if name in own_names)
    if settings.devices.strategy != "multi-worker":
        _evaluate_models(profile, study.directory, overrides, names)
    elif hardware.is_chief(settings.devices):  # which continues alone
        overrides = [*overrides, "devices.strategy=null"]
        run_in_subprocess(
            functools.partial(_evaluate_models, profile, study.directory, overrides, names)
        )
    return study.directory


def _assign_models(study: Study, names: Sequence[str]) -> list[tuple[Records, list[str]]]:
    """Return the records of each study that has models among `names`, with those models."""
    rnns = build_character_configs(study.settings.characters)
    pairs = [
        (TranslationRecords(study), [name for name in names if name not in rnns]),
        (CharacterRecords(study.characters), [name for name in names if name in rnns]),
    ]
    return [(records, own_names) for records, own_names in pairs if own_names]


def _evaluate_models(
    profile: str, directory: Path, overrides: Sequence[str], names: Sequence[str]
) -> None:
    for records, own_names in _assign_models(Study(profile, directory, overrides), names):
        records.evaluate_models(own_names)


def update_claims(profile: str, out: str | Path | None, overrides: Overrides) -> pd.DataFrame:
    """Run the notebooks whose claims are missing, outdated or edited. Return the claims."""
    study = Study(profile, out, overrides)
    changes = find_outdated_results(study)
    rows = summarize_claims(study).itertuples()
    current = {row.id for row in rows if row.provenance not in changes}
    notebooks = sorted(
        {
            path
            for claim_id, path in find_claims().items()
            if claim_id not in current
            or path.stat().st_mtime > (study.results / f"claims/{claim_id}.csv").stat().st_mtime
        }
    )
    _claim_outputs(study.directory, notebooks)
    parameters = {"profile": profile, "out": str(study.directory), "overrides": overrides}
    if notebooks:
        with start_kernel(hardware.is_cpu_only(study.settings.devices)) as kernel:
            _execute_notebooks(kernel, notebooks, study.directory, parameters)
    return summarize_claims(study)


def _claim_outputs(directory: Path, notebooks: Sequence[Path]) -> None:
    claim_outputs(directory, [*RUN_OUTPUT_NAMES, *(f"notebooks/{path.name}" for path in notebooks)])


def _prepare_run(
    profile: str, directory: Path, overrides: Sequence[str], numbers: set[str]
) -> None:
    """Download and then read every input. Under `multi-worker`, all workers then train."""
    study = Study(profile, directory, overrides)
    characters = study.characters
    uses_corpus = numbers & _CORPUS_NOTEBOOKS and not study.has_only_records
    uses_characters = numbers & _CHARACTER_NOTEBOOKS and not characters.has_only_records
    with run_chief_first(study.settings.devices):
        if uses_corpus:
            study.download_inputs()
        skip_reason = uses_characters and characters.skip_reason
    if skip_reason and not study.settings.characters.skip_reason:
        logger.info(f"The character study will not run. {skip_reason}")
    if uses_characters and not skip_reason:
        characters.check_inputs()
    if uses_corpus:
        study.check_inputs()
    if study.settings.devices.strategy == "multi-worker":
        if uses_characters and not skip_reason:
            characters.train(CharacterRecords(characters).list_required_models())
        if uses_corpus and numbers & _TRANSLATOR_NOTEBOOKS:
            study.train(TranslationRecords(study).list_required_models())


def _execute_notebooks(
    kernel: Kernel, notebooks: Sequence[Path], directory: Path, parameters: dict
) -> None:
    (directory / "notebooks").mkdir(exist_ok=True)
    for path in notebooks:
        logger.info(f"== {path.stem}")
        start_time = time.monotonic()
        kernel.execute_notebook(path, directory / "notebooks" / path.name, parameters)
        logger.info(f"== {path.stem} finished in {time.monotonic() - start_time:,.0f} s")
