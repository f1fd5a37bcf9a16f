import numpy as np
import pandas as pd
import pytest
from scipy import stats

from seqstudy.evaluation import statistics
from seqstudy.evaluation.estimates import Estimate, average_seeds, draw_weights


def build_rows(values, sample="test", **columns):
    rows = pd.DataFrame({"value": values, "system": "a", "sample": sample, **columns})
    return rows.reset_index(names="item")


def estimate_mean(values, sample="test", **columns):
    return statistics.estimate_mean(build_rows(values, sample, **columns), "value")


def average_values(group, values):
    return average_seeds({f"{group}-{n}": Estimate(value) for n, value in enumerate(values)})


@pytest.mark.parametrize("item_count", [300, 5000])
def test_bootstrap_interval_matches_scipy(item_count):
    values = np.random.default_rng(0).exponential(size=item_count)
    expected = stats.bootstrap([values], np.mean, n_resamples=2000, method="percentile", rng=0)
    tolerance = 0.25 * expected.standard_error
    interval = estimate_mean(values).compute_interval()
    assert interval == pytest.approx(tuple(expected.confidence_interval), abs=tolerance)


def test_seed_intervals_match_scipy_t_tests():
    first, second = [1.0, 2.5, 1.7], [0.2, 0.5, 0.1, 0.9, 0.4]
    welch = stats.ttest_ind(first, second, equal_var=False).confidence_interval()
    difference = average_values("a", first) - average_values("b", second)
    assert (difference.compute_interval(), difference.seed_count) == (pytest.approx(welch), 3)
    paired = average_values("b", second) - average_values("b", second[::-1])
    expected = stats.ttest_rel(second, second[::-1]).confidence_interval()
    assert paired.compute_interval() == pytest.approx(expected)


def test_speed_interval_is_a_t_interval_over_rounds():
    work = [10.0, 12, 9, 14, 11]
    speed = statistics.estimate_speed(build_rows(work, work=work, seconds=1))
    assert speed.compute_interval() == pytest.approx(
        stats.ttest_1samp(work, 0).confidence_interval()
    )
    doubled = statistics.estimate_speed(build_rows(work, work=work, seconds=0.5))
    assert (doubled / speed).compute_interval() == pytest.approx((2, 2))


def test_pairing_follows_sample_and_item_and_not_row_count():
    values = np.random.default_rng(0).normal(size=400)
    rows, mean = build_rows(values), estimate_mean(values)
    shuffled = statistics.estimate_mean(rows.sample(frac=1, random_state=0), "value")
    assert (mean - shuffled).compute_interval() == pytest.approx((0, 0))
    halves = [statistics.estimate_mean(half, "value") for half in (rows[:200], rows[200:])]
    for difference, expected_error in [
        (mean - estimate_mean(values, "valid"), np.sqrt(2 / 400)),
        (halves[0] - halves[1], np.sqrt(2 / 200)),
        (halves[0] - mean, np.sqrt(1 / 400)),
    ]:
        assert difference.draws.std() == pytest.approx(expected_error, rel=0.1)


@pytest.mark.parametrize("change", [{}, {"system": "b", "item": 9}, {"sample": "b", "item": 9}])
def test_rows_of_several_systems_or_samples_are_refused(change):
    rows = build_rows([1.0])
    with pytest.raises(ValueError, match="one system on one sample"):
        statistics.estimate_mean(pd.concat([rows, rows.assign(**change)]), "value")


def simulate_false_positive_rate(seed_counts, seed_deviations, item_deviation, trial_count=1500):
    """Compare two groups of models with equal true means, on a shared test set of 100 items."""
    rng, weights = np.random.default_rng(0), draw_weights("test")[:, :100]
    weights = weights / weights.sum(axis=1, keepdims=True)

    def simulate_group(group, seed_count, seed_deviation):
        scores = rng.normal(0, seed_deviation, (seed_count, 1))
        scores = scores + rng.normal(0, item_deviation, 100)  # the group's strengths by item
        draws = scores @ weights.T
        names = [f"{group}-{n}" for n in range(seed_count)]
        return average_seeds(dict(zip(names, map(Estimate, scores.mean(axis=1), draws))))

    intervals = [
        np.subtract(*map(simulate_group, "ab", seed_counts, seed_deviations)).compute_interval()
        for _ in range(trial_count)
    ]
    return np.mean([not low <= 0 <= high for low, high in intervals])


@pytest.mark.parametrize("seed_counts", [(3, 3), (3, 5)])
@pytest.mark.parametrize(
    ("seed_deviations", "item_deviation"), [((1, 1), 0), ((1.5, 1), 0), ((1, 1), 5), ((0, 0), 5)]
)
def test_at_most_7_percent_of_intervals_exclude_a_true_zero(
    seed_counts, seed_deviations, item_deviation
):
    assert 0.01 < simulate_false_positive_rate(seed_counts, seed_deviations, item_deviation) <= 0.07


def test_summary_table_expands_to_value_and_interval_columns():
    rows = pd.concat([build_rows([1.0, 3.0] * 50), build_rows([5.0] * 100).assign(system="b")])
    table = statistics.summarize_by(
        rows, "system", x=lambda r: statistics.estimate_mean(r, "value")
    )
    expanded = statistics.expand_estimates(table.reindex(["b", "a", "absent"]))
    assert list(expanded) == ["system", "x", "x_low", "x_high"]
    assert expanded.iloc[0].tolist() == ["b", 5, 5, 5]
    assert expanded.iloc[1, 1:].tolist() == pytest.approx([2, 1.8, 2.2], abs=0.03)
    assert expanded.iloc[2, 1:].isna().all()
