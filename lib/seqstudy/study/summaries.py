"""Tables that several notebooks or the report share: the verdicts, compute and times."""

import contextlib
from collections.abc import Sequence

import pandas as pd

from seqstudy.evaluation.statistics import estimate_speed, summarize_by
from seqstudy.study.notebook_files import get_claim_order
from seqstudy.study.records import Records
from seqstudy.study.run_directory import RunDirectory
from seqstudy.utils.errors import UnavailableError
from seqstudy.utils.tables import read_table


def summarize_claims(study: RunDirectory) -> pd.DataFrame:
    """Write `claims.csv` from the claims that have a verdict, each with its own provenance."""
    paths = sorted(study.results.glob("claims/[!.]*.csv"), key=lambda p: get_claim_order(p.stem))
    rows = list(map(read_table, paths))
    table = pd.concat(rows, ignore_index=True) if rows else pd.DataFrame(columns=["id"])
    return study.save_summary("claims", table)


def summarize_compute(all_records: Sequence[Records]) -> pd.DataFrame:
    """Write `compute.csv`: the training time, speed and hardware of each model of the studies."""
    logs = []
    for records in all_records:
        with contextlib.suppress(UnavailableError):
            logs.append(records.load("training"))
    models = (log := pd.concat(logs)).groupby("model", sort=False)
    table = models.agg(epochs=("epoch", "last"), steps=("step", "last"))
    table["minutes"] = models.seconds.sum() / 60
    table = table.join(models[list(log.filter(like="_per_second"))].mean())
    table["trained_on"] = models.trained_on.first()
    return all_records[0].study.save_summary("compute", table.reset_index())


def summarize_times(rounds: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each character model in a record of `timings`."""
    speeds = summarize_by(rounds, ["system", "task"], speed=estimate_speed).speed.unstack()
    columns = {
        "training_seconds": 1 / speeds["training"],
        "first_item_seconds": 1 / speeds["first item"],
        "characters_per_second": speeds["prediction"],
    }
    return pd.DataFrame(columns).loc[rounds.system.unique()].rename_axis("model")
