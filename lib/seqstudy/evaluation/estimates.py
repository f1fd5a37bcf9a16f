"""Estimates with 95% intervals over test items, training seeds and timed rounds."""

import functools
import math
import operator
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import special

RESAMPLE_COUNT = 2000
MAX_RESAMPLED_UNITS = 2048  # more items share weights, so that a million cost no more
MIN_ITEMS = 100  # below which a bootstrap interval is not relied on
TAIL_PROBABILITY = 0.025


@functools.lru_cache(maxsize=4)
def draw_weights(sample: str) -> np.ndarray:
    """Return the Poisson bootstrap's weights for the items of `sample`, [resamples, units].

    A weight depends only on the sample's name and the item's index. Estimates are therefore paired
    wherever they share items, subsets included, and are otherwise independent.
    """
    rng = np.random.default_rng(zlib.crc32(sample.encode()))
    return rng.poisson(size=(RESAMPLE_COUNT, MAX_RESAMPLED_UNITS)).astype(float)


def _define_operator(function: Callable, is_reflected: bool = False) -> Callable:
    def apply(self: "Estimate", other: Any) -> "Estimate":
        if not isinstance(other, Estimate | int | float | np.number):
            return NotImplemented  # so that pandas applies it to each element
        return combine_estimates(function, *((other, self) if is_reflected else (self, other)))

    return apply


@dataclass(frozen=True, eq=False)
class Estimate:
    """A statistic with its replicates. Arithmetic applies to each replicate, and keeps pairing.

    Attributes:
        draws: The value on each bootstrap resample of the items, or None if none is sampled.
        jackknife: By the names of a group of seeds or rounds, the value without each of them.
        item_count: The number of items in the smallest set that it depends on.
        seed_count: The number of seeds in the smallest group of models that it depends on.
    """

    value: float
    draws: np.ndarray | None = None
    jackknife: Mapping[tuple[str, ...], np.ndarray] = field(default_factory=dict)
    item_count: float = math.inf
    seed_count: float = math.inf

    __add__, __radd__ = _define_operator(operator.add), _define_operator(operator.add, True)
    __sub__, __rsub__ = _define_operator(operator.sub), _define_operator(operator.sub, True)
    __mul__, __rmul__ = _define_operator(operator.mul), _define_operator(operator.mul, True)
    __truediv__, __rtruediv__ = _define_operator(np.divide), _define_operator(np.divide, True)

    def __abs__(self) -> "Estimate":
        return combine_estimates(np.abs, self)

    def __float__(self) -> float:
        return self.value

    def __repr__(self) -> str:
        return format_estimate(self.value, *self.compute_interval())

    def compute_interval(self, with_monte_carlo_error: bool = False) -> tuple[float, float]:
        """Return the 95% interval.

        The percentile interval over items and the t-interval over seeds or rounds are combined by
        adding their squared half-widths (Zou and Donner, 2008).

        Args:
            with_monte_carlo_error: Move each bootstrap percentile outward by 1.96 standard errors.
        """
        tail = TAIL_PROBABILITY
        tail -= with_monte_carlo_error * 1.96 * math.sqrt(tail * (1 - tail) / RESAMPLE_COUNT)
        draws = self._get_finite_draws()
        distances = (np.quantile(draws, [tail, 1 - tail]) - self.value) * [-1, 1]
        below, above = np.hypot(distances.clip(0), self._compute_t_half_width())
        return float(self.value - below), float(self.value + above)

    def compute_p_value(self) -> float:
        """Return the two-sided p-value against zero, over items only. Equal systems give 1."""
        draws = self._get_finite_draws()
        tail_count = min(np.sum(draws <= 0), np.sum(draws >= 0))
        return min(1.0, 2 * (int(tail_count) + 1) / (len(draws) + 1))

    def _get_finite_draws(self) -> np.ndarray:
        """A resample of a few items may be empty, and then has no value."""
        draws = np.array([]) if self.draws is None else self.draws[np.isfinite(self.draws)]
        return draws if len(draws) else np.array([self.value])

    def _compute_t_half_width(self) -> float:
        """Several groups take the degrees of freedom of Welch and Satterthwaite."""
        degrees = np.array([len(values) - 1 for values in self.jackknife.values()])
        variances = degrees * [np.var(values) for values in self.jackknife.values()]
        if not (variance := variances.sum()):
            return 0
        pooled_degrees = 1 / np.sum((variances / variance) ** 2 / degrees)
        return special.stdtrit(pooled_degrees, 1 - TAIL_PROBABILITY) * math.sqrt(variance)


def combine_estimates(function: Callable[..., Any], *operands: Estimate | float) -> Estimate:
    """Apply the elementwise `function` to the values of `operands`, and to all their replicates."""
    estimates = [x if isinstance(x, Estimate) else Estimate(x) for x in operands]

    def apply(replicates: Sequence[np.ndarray | None]) -> np.ndarray:
        arguments = (x.value if r is None else r for x, r in zip(estimates, replicates))
        with np.errstate(divide="ignore", invalid="ignore"):
            return function(*np.broadcast_arrays(*arguments))

    draws = [estimate.draws for estimate in estimates]
    groups = dict.fromkeys(group for estimate in estimates for group in estimate.jackknife)
    return Estimate(
        float(apply([None] * len(estimates))),
        None if all(replicates is None for replicates in draws) else apply(draws),
        {group: apply([x.jackknife.get(group) for x in estimates]) for group in groups},
        min(estimate.item_count for estimate in estimates),
        min(estimate.seed_count for estimate in estimates),
    )


def average_seeds(estimates: Mapping[str, Estimate]) -> Estimate:
    """Return the mean of `estimates`, by model name. Means over the same models are paired."""
    names = tuple(sorted(estimates))
    mean = combine_estimates(lambda *values: np.mean(values, axis=0), *estimates.values())
    values, count = np.array([estimates[name].value for name in names]), len(names)
    jackknife = {names: (values.sum() - values) / (count - 1)} if count > 1 else {}
    return Estimate(mean.value, mean.draws, jackknife, mean.item_count, count)


def format_estimate(value: float, low: float, high: float) -> str:
    """Return `value [low, high]` to about three significant digits, or an exact `value` alone."""
    magnitude = max(abs(low), abs(high))
    decimals = 0 if magnitude >= 1000 else 2 if magnitude >= 2 else 3
    if math.isnan(value):
        return "no data"
    return f"{value:,.{decimals}f}" + f" [{low:,.{decimals}f}, {high:,.{decimals}f}]" * (low < high)
