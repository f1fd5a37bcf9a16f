"""From the rows of evaluation records to estimates, and from estimates to tables."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from seqstudy.evaluation import metrics
from seqstudy.evaluation.bleu import compute_bleu
from seqstudy.evaluation.estimates import (
    MAX_RESAMPLED_UNITS,
    Estimate,
    average_seeds,
    combine_estimates,
    draw_weights,
)

MIX = "mix"  # the plain mean of the languages, as in the character paper
Statistic = Callable[[np.ndarray], Any]  # from column sums [..., columns] to values [...]


def estimate_statistic(
    rows: pd.DataFrame, columns: Sequence[str], statistic: Statistic
) -> Estimate:
    """Estimate a statistic of column sums, over the items and the seeds of one system.

    Args:
        rows: Records with the columns `system`, `sample` and `item`, and for a trained system
            `model`. The last three pair the result with other estimates.
        columns: The additive columns that `statistic` takes.
        statistic: For example, `lambda sums: sums[..., 0] / sums[..., 1]`.
    """
    if rows.empty:
        return Estimate(math.nan, item_count=0)
    is_trained = "model" in rows and rows.model.notna().all()
    has_repeats = rows.duplicated(["item", "model"] if is_trained else "item").any()
    if has_repeats or rows.system.nunique() > 1 or rows["sample"].nunique() > 1:
        raise ValueError("rows must hold one system on one sample, with each item once per model.")
    if not is_trained:
        return _bootstrap(rows, columns, statistic)
    by_model = rows.groupby("model")
    return average_seeds({name: _bootstrap(group, columns, statistic) for name, group in by_model})


def _bootstrap(rows: pd.DataFrame, columns: Sequence[str], statistic: Statistic) -> Estimate:
    units = rows.item.to_numpy() % MAX_RESAMPLED_UNITS
    sums = np.column_stack([np.bincount(units, rows[column]) for column in columns])
    weights = draw_weights(rows["sample"].iloc[0])[:, : len(sums)]
    is_empty = weights @ np.bincount(units) == 0
    with np.errstate(divide="ignore", invalid="ignore"):
        draws = np.where(is_empty, np.nan, statistic(weights @ sums))
        return Estimate(float(statistic(sums.sum(axis=0))), draws, item_count=len(rows))


def estimate_ratio(rows: pd.DataFrame, numerator: str, denominator: str) -> Estimate:
    """Estimate the ratio of two column sums."""
    return estimate_statistic(
        rows, [numerator, denominator], lambda sums: sums[..., 0] / sums[..., 1]
    )


def estimate_mean(rows: pd.DataFrame, column: str) -> Estimate:
    """Estimate the mean of `column`."""
    return estimate_ratio(rows.assign(row_count=1), column, "row_count")


def estimate_loss(rows: pd.DataFrame) -> Estimate:
    """Estimate the cross-entropy, in nats per token or character."""
    return estimate_ratio(rows, "loss", "tokens")


def estimate_perplexity(rows: pd.DataFrame) -> Estimate:
    """Estimate the perplexity per token, end token included."""
    return estimate_statistic(
        rows, ["loss", "tokens"], lambda sums: np.exp(sums[..., 0] / sums[..., 1])
    )


def estimate_bleu(rows: pd.DataFrame) -> Estimate:
    """Estimate cased, tokenised BLEU: the paper's measure."""
    return estimate_statistic(rows, metrics.BLEU_COLUMNS, compute_bleu)


def estimate_length_ratio(rows: pd.DataFrame) -> Estimate:
    """Estimate the ratio of lengths that the brevity penalty of tokenised BLEU uses."""
    return estimate_ratio(rows, *metrics.BLEU_COLUMNS[:2])


def estimate_sacrebleu(rows: pd.DataFrame) -> Estimate:
    """Estimate sacreBLEU's BLEU of detokenised output."""
    return estimate_statistic(rows, metrics.SACREBLEU_COLUMNS, metrics.compute_sacrebleu)


def estimate_chrf(rows: pd.DataFrame) -> Estimate:
    """Estimate sacreBLEU's chrF of detokenised output."""
    return estimate_statistic(rows, metrics.CHRF_COLUMNS, metrics.compute_chrf)


def estimate_speed(rows: pd.DataFrame) -> Estimate:
    """Estimate `work` per second, with a t-interval over the rounds (`item`) of a `sample`."""
    rows = rows.sort_values("item")
    work, seconds = rows.work.to_numpy(), rows.seconds.to_numpy()
    rounds = tuple(rows["sample"] + " " + rows.item.astype(str))
    speed = float(work.sum() / seconds.sum())
    if len(rounds) == 1:
        return Estimate(speed)
    return Estimate(speed, jackknife={rounds: (work.sum() - work) / (seconds.sum() - seconds)})


def estimate_over_participants(rows: pd.DataFrame, column: str) -> Estimate:
    """Estimate the mean of `column` in a role probe, with a t-interval over its participants.

    Sentences that share a participant share a probe, so a bootstrap over them would be too narrow.
    """
    names, mean = tuple(sorted(set(rows.agent))), rows[column].mean()
    replicates = [rows[column][(rows.agent != n) & (rows.patient != n)].mean() for n in names]
    result = Estimate(mean, None, {names: np.array(replicates)}, rows.item.nunique())
    if "model" not in rows or rows.model.isna().any():
        return result
    return (
        result - mean + average_seeds(rows.groupby("model")[column].mean().map(Estimate).to_dict())
    )


def compute_share(part: Estimate, total: Estimate) -> Estimate:
    """Return `part` as a percentage of `total`, or 0 where there is no positive total to share."""
    return combine_estimates(
        lambda part, total: np.where(total > 0, 100 * part / total, 0), part, total
    )


def average_languages(
    rows: pd.DataFrame, estimator: Callable[[pd.DataFrame], Estimate] = estimate_loss
) -> Estimate:
    """Return the plain mean of `estimator` over the languages in `rows`."""
    estimates = [estimator(group) for _, group in rows.groupby("language")]
    return sum(estimates, Estimate(0)) / len(estimates)


def select_best(rows: pd.DataFrame) -> str:
    """Return the `system` with the lowest mean cross-entropy over the languages in `rows`."""
    return summarize_by(rows, "system", loss=average_languages).loss.map(float).idxmin()


def summarize_by(
    rows: pd.DataFrame, by: str | list[str], **estimators: Callable[[pd.DataFrame], Any]
) -> pd.DataFrame:
    """Return a table indexed by `by`, in order of appearance, with a column for each estimator."""
    groups = rows.groupby(by, sort=False, dropna=False, observed=True)
    values = [[estimator(group) for estimator in estimators.values()] for _, group in groups]
    return pd.DataFrame(values, groups.size().index, list(estimators))


def summarize_scores(rows: pd.DataFrame, by: str | list[str]) -> pd.DataFrame:
    """Call `summarize_by` with every score of a translation, and add sacreBLEU's signatures."""
    return summarize_by(
        rows,
        by,
        bleu=estimate_bleu,
        length_ratio=lambda rows: estimate_length_ratio(rows).value,
        sacrebleu=estimate_sacrebleu,
        chrf=estimate_chrf,
    ).assign(**rows.filter(like="_signature").iloc[0])


def expand_estimates(table: pd.DataFrame) -> pd.DataFrame:
    """Return `table` with a named index as columns, and estimates `x` as `x, x_low, x_high`."""
    columns = {}
    for name, column in table.reset_index(drop=not any(table.index.names)).items():
        estimates = column[[isinstance(value, Estimate) for value in column]]
        if estimates.empty:
            columns[name] = column
            continue
        intervals = estimates.map(Estimate.compute_interval)
        columns[name] = estimates.map(float).reindex(column.index)
        columns[f"{name}_low"], columns[f"{name}_high"] = intervals.str[0], intervals.str[1]
    return pd.DataFrame(columns)
