"""Probe sentences that separate word order from voice, built from YAML templates."""

import itertools
from pathlib import Path
from typing import Annotated, NamedTuple, Self

import pydantic
from pydantic import AfterValidator, Field

from seqstudy.config.loading import format_validation_error, parse_yaml
from seqstudy.config.schema import ExperimentSettings
from seqstudy.config.section import Language, Section
from seqstudy.utils.errors import StudyError

Sentences = Annotated[list[str], Field(min_length=1)]


def _check_template(template: str) -> str:
    if not all(slot in template for slot in ("AGENT", "VERB", "PATIENT")):
        raise ValueError("a template needs AGENT, VERB and PATIENT")
    return template


Template = Annotated[str, AfterValidator(_check_template)]


class ProbeSet(NamedTuple):
    """An active sentence and its two contrasts."""

    agent: str
    patient: str
    verb: str
    active: str
    passive: str  # the same meaning in another word order
    swapped: str  # another meaning in the same words


class Probes(Section):
    """The content of a probe file: templates, their fillers, and the PCA figure's sentences."""

    language: Language
    active: Template
    passive: Template
    participants: Annotated[list[str], Field(min_length=2)]
    verbs: Annotated[dict[str, str], Field(min_length=1)]  # each with its participle
    # Panels of the PCA figure, each a list of groups of paraphrases.
    figure: Annotated[list[Annotated[list[Sentences], Field(min_length=2)]], Field(min_length=1)]
    capitalize: bool = True

    def to_lowercase(self) -> Self:
        """Return a copy for a lower-cased corpus."""
        return self.replace(
            participants=[name.lower() for name in self.participants],
            figure=[[[text.lower() for text in group] for group in panel] for panel in self.figure],
            capitalize=False,
        )

    def _fill_template(self, template: str, **values: str) -> str:
        for slot, value in values.items():
            template = template.replace(slot.upper(), value)
        return template[:1].upper() + template[1:] if self.capitalize else template

    def build_sets(self) -> list[ProbeSet]:
        """Return one set for each verb and ordered pair of participants."""
        return [
            ProbeSet(
                agent,
                patient,
                verb,
                self._fill_template(self.active, agent=agent, patient=patient, verb=verb),
                self._fill_template(self.passive, agent=agent, patient=patient, verb=participle),
                self._fill_template(self.active, agent=patient, patient=agent, verb=verb),
            )
            for agent, patient in itertools.permutations(self.participants, 2)
            for verb, participle in self.verbs.items()
        ]


def load_probes(settings: ExperimentSettings) -> Probes:
    """Load `settings.probe_file` if set, or else the built-in file `settings.probes`."""
    path = settings.probe_file or Path(__file__).parent / "probes" / f"{settings.probes}.yaml"
    try:
        return Probes.model_validate(parse_yaml(path.read_bytes(), path))
    except pydantic.ValidationError as error:
        raise StudyError(f"{path}: {format_validation_error(error, Probes)}") from None
