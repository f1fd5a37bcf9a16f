"""A study's evaluation records, which are all that its analysis reads."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, ClassVar

import pandas as pd
from pandas.api.types import is_list_like

from seqstudy.evaluation.records import read_record, write_record
from seqstudy.study.evaluations.evaluation import Evaluation
from seqstudy.study.run_directory import RunDirectory, compute_settings_key, dump_settings
from seqstudy.training.provenance import describe_environment, find_commit
from seqstudy.utils.code_digest import compute_code_digests
from seqstudy.utils.errors import StudyError, UnavailableError, format_suggestion
from seqstudy.utils.files import compute_digest, lock_directory
from seqstudy.utils.logging import logger

Planner = Callable[[Any], Iterator[Evaluation]]


class Records(ABC):
    """The records of `study`, each in `records/<study>/<kind>/<name>.<digest>.parquet`.

    The digest is of the record's settings and data, so files from several machines combine by
    copying, and never replace or stand in for those of other settings. A stored record is computed
    again only if its models and corpus are present, and their weights or the code have changed.
    """

    planners: ClassVar[Mapping[str, Planner]]  # by kind
    required_settings: ClassVar[Mapping[str, str]]  # by group or kind, for messages

    def __init__(self, study: RunDirectory) -> None:
        self.study = study
        self._plans: dict[str, dict[Path, Evaluation]] = {}
        self._rows: dict[Path, pd.DataFrame] = {}
        self._reported_commits: set[str | None] = set()

    @abstractmethod
    def explain_failed_training(self, group: str) -> str | None:
        """Return the evidence that the models of `group` have learned almost nothing, or None."""

    def load(self, kind: str, **filters: Any) -> pd.DataFrame:
        """Return the rows of one kind of record. Missing records are trained and evaluated first.

        Args:
            kind: A key of `planners`, whose function describes the columns.
            **filters: The value of a column, or a list of values.

        Raises:
            UnavailableError: If the profile has no such rows.
        """
        filters = {name: list(v) if is_list_like(v) else [v] for name, v in filters.items()}
        plan = {
            path: evaluation
            for path, evaluation in self.get_plan(kind).items()
            if all(value in filters.get(name, [value]) for name, value in evaluation.labels.items())
        }
        self._complete_plan(plan)
        tables = [_filter_rows(self._rows[path], filters) for path in plan if path in self._rows]
        if tables := [table for table in tables if not table.empty]:
            return pd.concat(tables, ignore_index=True)
        reasons = [evaluation.skip_reason for evaluation in plan.values()]
        settings = filter(None, map(self.required_settings.get, [*filters.get("group", []), kind]))
        reasons += [f"It needs {setting}." for setting in settings]
        raise UnavailableError(next(filter(None, reasons), f"No {kind} record has {filters}."))

    def get_plan(self, kind: str) -> dict[Path, Evaluation]:
        """Return the evaluations of `kind` that the study's settings call for, by record path."""
        if kind not in self.planners:
            suggestion = format_suggestion(kind, self.planners)
            raise StudyError(f"There is no kind of record {kind}. {suggestion}")
        if kind not in self._plans:
            self._plans[kind] = {}
            for evaluation in self.planners[kind](self.study):
                name = (
                    f"{evaluation.name}.{compute_settings_key(self._describe_inputs(evaluation))}"
                )
                path = self.study.records_directory / kind / f"{name}.parquet"
                if self.study.recording and not evaluation.skip_reason:
                    evaluation = evaluation._replace(skip_reason="It has not been recorded.")
                self._plans[kind][path] = evaluation
        return self._plans[kind]

    def evaluate_models(self, names: Collection[str]) -> None:
        """Train `names`, and write all their records that need no model which is still missing."""
        self._complete_plan(self._select_plan(lambda models: set(models) <= set(names)))
        # Other jobs may have finished an ensemble's remaining members in the meantime.
        study, reuse_models = self.study, self.study.settings.reuse_models
        available = {n for n in study.model_names if study.build_job(n).is_done(reuse_models)}
        self._complete_plan(
            self._select_plan(lambda m: set(m) <= available and not set(m).isdisjoint(names))
        )

    def list_required_models(self) -> list[str]:
        """Return the models that a complete run trains or reuses: all without complete records."""
        return self._list_models(self._select_plan(lambda _: True))

    def require_inputs(self, *names: str) -> None:
        """Raise `UnavailableError` if only records remain of the corpus or of the models `names`.

        A cell that shows text or runs a model calls this, so that it never repeats their training.
        """
        plan = self.get_plan("training")
        self.study.check_not_recorded()
        if self.study.has_only_records:
            raise UnavailableError("It needs the corpus, of which this run has only records.")
        for path, evaluation in plan.items():
            (name,) = evaluation.models
            if name in names and path.exists() and not self.study.has_model(name):
                raise UnavailableError(f"It needs {name}, of which this run has only records.")

    def _select_plan(self, is_selected: Callable[[Iterable[str]], bool]) -> dict[Path, Evaluation]:
        return {
            path: evaluation
            for kind in self.planners
            for path, evaluation in self.get_plan(kind).items()
            if evaluation.models and is_selected(evaluation.models)
        }

    def _describe_inputs(self, evaluation: Evaluation) -> dict[str, Any]:
        study, digests = self.study, self.study.data_digests
        return {
            "models": {name: study.describe_model(name) for name in evaluation.models},
            "data": {name: digests[name] for name in evaluation.data or digests},
            "data_settings": study.data_settings,
            "settings": evaluation.settings,
        }

    def _list_models(self, plan: Mapping[Path, Evaluation]) -> list[str]:
        """Finished models count too, so that a resumed run divides the cores as it did before."""
        plan = {path: evaluation for path, evaluation in plan.items() if not evaluation.skip_reason}
        names = {name for evaluation in plan.values() for name in evaluation.models}
        missing = {name for path in plan if not path.exists() for name in plan[path].models}
        required = missing | set(filter(self.study.has_model, names - missing))
        return [name for name in self.study.model_names if name in required]

    def _complete_plan(self, plan: Mapping[Path, Evaluation]) -> None:
        """Read the records of `plan`, after computing those that are missing or outdated."""
        plan = {
            path: evaluation
            for path, evaluation in plan.items()
            if path not in self._rows and (path.exists() or not evaluation.skip_reason)
        }
        if not plan:
            return
        study, names = self.study, self._list_models(plan)
        for path in plan:
            self._report_other_versions(path, plan[path])
        weights = dict(zip(names, study.train_and_digest(names) if names else []))
        has_inputs = not study.has_only_records
        if has_inputs:
            study.save_data_summary()
        for path, evaluation in plan.items():
            is_computable = not evaluation.skip_reason and set(evaluation.models) <= set(weights)
            if not path.exists() or (has_inputs and is_computable):
                self._update_record(path, evaluation, [weights[name] for name in evaluation.models])
            rows, metadata = read_record(path)
            self._rows[path] = rows.assign(**evaluation.labels)
            self._report_other_code(path, metadata)

    def _compute_code_digest(self, path: Path) -> str:
        return compute_digest(compute_code_digests(self.planners[path.parent.name].__module__))

    def _report_other_code(self, path: Path, metadata: dict[str, Any]) -> None:
        commit = metadata["commit"]
        if self.study.recording or commit in self._reported_commits:
            return
        if metadata["digests"]["code"] != self._compute_code_digest(path):
            self._reported_commits.add(commit)
            logger.info(
                f"Records such as {path.name} are from other code (commit {commit}). They are "
                "used, since what they measured is not here to evaluate again."
            )

    def _update_record(self, path: Path, evaluation: Evaluation, weights: list[object]) -> None:
        digests = {"weights": compute_digest(weights), "code": self._compute_code_digest(path)}
        with lock_directory(self.study.directory / "cache" / path.name, wait=True):
            if path.exists() and read_record(path)[1]["digests"] == digests:
                return
            metadata = dump_settings(
                self._describe_inputs(evaluation) | {"labels": evaluation.labels}
            )
            metadata |= {"digests": digests, "commit": find_commit()} | describe_environment()
            write_record(path, evaluation.compute(), metadata)

    def _report_other_versions(self, path: Path, evaluation: Evaluation) -> None:
        """Say why a missing record is not replaced by a stored one of the same name."""
        pattern = f"{evaluation.name}.{'[0-9a-f]' * 16}.parquet"
        if path.exists() or not (other := next(path.parent.glob(pattern), None)):
            return
        with contextlib.suppress(StudyError):
            records = dump_settings(self._describe_inputs(evaluation)), read_record(other)[1]
            new, old = (pd.json_normalize(record).iloc[0].map(str) for record in records)
            keys = [key.rpartition(".")[2] for key in new.index if new[key] != old.get(key)]
            changes = ", ".join(dict.fromkeys(keys))
            name = f"{path.parent.name}/{evaluation.name}"
            logger.info(f"A stored record {name} is not used, because it differs in {changes}.")


def _filter_rows(rows: pd.DataFrame, filters: Mapping[str, list]) -> pd.DataFrame:
    for name, values in filters.items():
        rows = rows[rows[name].isin(values)] if name in rows else rows.iloc[:0]
    return rows
