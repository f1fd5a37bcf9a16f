"""The published runs, whose records the profile `recorded` analyses."""

from pathlib import Path

import yaml

from seqstudy.config.loading import Overrides
from seqstudy.config.schema import Settings
from seqstudy.utils.code_digest import PACKAGE_DIRECTORY
from seqstudy.utils.errors import StudyError, format_suggestion

RECORDED_PROFILE = "recorded"
MAIN_TOPIC, CHARACTER_TOPIC = "main", "characters"


def find_recordings() -> dict[str, Path]:
    """Return, for each topic, the directory of the run that decides its claims."""
    if not (directory := PACKAGE_DIRECTORY / "records").exists():  # it exists in a wheel
        directory = PACKAGE_DIRECTORY.parents[1] / "data/records"
    names = yaml.safe_load((directory / "topics.yaml").read_bytes())
    return {topic: directory / name for topic, name in names.items()}


def locate_recording(topic: str = MAIN_TOPIC) -> Path:
    """Return the directory of the published run for `topic`."""
    if topic not in (recordings := find_recordings()):
        raise StudyError(f"There is no topic {topic}. {format_suggestion(topic, recordings)}")
    return recordings[topic]


def load_recorded_settings(recording: Path, overrides: Overrides) -> Settings:
    """Return the settings of a published run, which are stored in full, since profiles change."""
    if overrides:
        raise StudyError(
            f"The profile {RECORDED_PROFILE} analyses finished runs, so it takes no overrides. "
            "Name another profile, such as demo."
        )
    return Settings.model_validate_json((recording / "settings.json").read_bytes())
