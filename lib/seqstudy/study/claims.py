"""The decision policy: how the parts of a claim, each with its interval, give a verdict."""

import html
import math
import re
from collections.abc import Iterable
from typing import Literal, NamedTuple, Self

import pandas as pd
from IPython.display import display

from seqstudy.evaluation.estimates import MIN_ITEMS, Estimate, format_estimate
from seqstudy.study.records import Records
from seqstudy.utils.errors import UnavailableError
from seqstudy.utils.logging import logger

MIN_SEEDS = 3
EFFECT_FRACTION = 0.75  # of the paper's effect, for a claim that states a size
PART_COLUMNS = ["quantity", "unit", "value", "low", "high", "direction", "threshold"]
PART_COLUMNS += ["paper_value", "seed_count", "outcome"]

Direction = Literal["above", "below", "within"]
Subject = Literal["training", "system", "speed", "data"]
SCOPES: dict[Subject, str] = {
    "training": f"A claim about training, which needs {MIN_SEEDS} seeds on each side. Intervals "
    "cover the variance between seeds and the sampling of the test set.",
    "system": "A claim about the systems that this run trained, and not about other seeds. "
    "Intervals cover the sampling of the test set, and any seeds that are averaged.",
    "speed": "A claim about speed on one machine. Intervals are t-intervals over timed rounds.",
    "data": "A claim about the text and the counts that follow from it. Intervals, if any, cover "
    "the sampling of items.",
}


class Part(NamedTuple):
    """A quantity, and the side of `threshold` that supports the claim. Context has no side."""

    quantity: str
    unit: str
    estimate: Estimate
    direction: Direction | None
    threshold: float
    paper_value: float

    def decide_outcome(self) -> str:
        """Return `holds` or `fails` if the whole interval lies on one side of the threshold."""
        if not self.direction:
            return "context"
        lower, upper = {
            "above": (self.threshold, math.inf),
            "below": (-math.inf, self.threshold),
            "within": (-self.threshold, self.threshold),
        }[self.direction]
        low, high = self.estimate.compute_interval(with_monte_carlo_error=True)
        if self.estimate.item_count < MIN_ITEMS:
            return "inconclusive"
        if lower < low and high < upper:
            return "holds"
        return "fails" if high < lower or low > upper else "inconclusive"


def decide_verdict(outcomes: Iterable[str]) -> str:
    """Return the verdict on a claim whose parts have these outcomes."""
    distinct = set(outcomes) - {"context"}
    if "fails" in distinct:
        return "partly reproduced" if "holds" in distinct else "not reproduced"
    return "reproduced" if distinct == {"holds"} else "inconclusive"


class Claim:
    """A `with` block that collects a claim's parts, and then saves and displays its verdict.

    If the block needs records that the profile omits, the verdict is `not run`.

    Args:
        records: The study's records.
        claim_id: Such as `A1`.
        statement: The claim, in a few words.
        paper: The paper's result, in words.
        about: What the claim generalises over, which selects a text of `SCOPES`.
    """

    def __init__(
        self, records: Records, claim_id: str, statement: str, *, paper: str, about: Subject
    ) -> None:
        self.records, self.id, self.statement = records, claim_id, statement
        self.paper, self.about, self.scope = paper, about, SCOPES[about]
        self.parts: list[Part] = []
        self.verdict, self.reasons = "not run", list[str]()
        self.table = pd.DataFrame(columns=PART_COLUMNS)

    def add_part(
        self,
        quantity: str,
        unit: str,
        estimate: Estimate | float,
        *,
        above: float | None = None,
        below: float | None = None,
        within: float | None = None,
        paper: float = math.nan,
    ) -> None:
        """Add a quantity that must lie `above`, `below`, or `within` plus or minus a threshold.

        Without a threshold, it is shown as context, and does not affect the verdict.
        """
        sides: dict[Direction, float | None] = {"above": above, "below": below, "within": within}
        direction = next((side for side in sides if sides[side] is not None), None)
        threshold = next((value for value in sides.values() if value is not None), math.nan)
        estimate = estimate if isinstance(estimate, Estimate) else Estimate(estimate)
        self.parts.append(Part(quantity, unit, estimate, direction, threshold, paper))

    def add_effect(
        self, quantity: str, unit: str, estimate: Estimate | float, *, null: float, paper: float
    ) -> None:
        """Add two parts: the effect exceeds `null`, and reaches three quarters of the paper's."""
        size = null + EFFECT_FRACTION * (paper - null)
        self.add_part(f"{quantity} (direction)", unit, estimate, above=null, paper=paper)
        self.add_part(f"{quantity} (size)", unit, estimate, above=size, paper=paper)

    def describe_hardware(self, rounds: pd.DataFrame) -> None:
        """Name the machine that timed `rounds`, which need not be the one that analyses them."""
        self.scope += f" Timed on {rounds.hardware.iloc[0]}."

    def mark_inconclusive_unless(self, condition: bool, reason: str) -> None:
        """Make the verdict `inconclusive`, for `reason`, unless `condition` is true."""
        if not condition:
            self.reasons.append(reason)

    def check_learning(self, group: str) -> None:
        """Make the verdict `inconclusive` if the models of `group` have learned almost nothing."""
        if reason := self.records.explain_failed_training(group):
            logger.info(f"{self.id} is inconclusive. {reason}")
            self.reasons.append(reason)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _type: object, error: BaseException | None, _traceback: object) -> bool:
        if isinstance(error, UnavailableError):
            self.reasons = [str(error)]
        elif error:
            return False
        else:
            self._decide()
        self._save()
        display(self)
        return True

    def _decide(self) -> None:
        estimates = [part.estimate for part in self.parts if part.direction]
        seed_count = min(estimate.seed_count for estimate in estimates)
        self.mark_inconclusive_unless(
            self.about != "training" or seed_count >= MIN_SEEDS,
            f"It needs {MIN_SEEDS} seeds on each side, and one side has {seed_count:g}.",
        )
        rows = [
            (
                part.quantity,
                part.unit,
                part.estimate.value,
                *part.estimate.compute_interval(),
                part.direction,
                part.threshold,
                part.paper_value,
                part.estimate.seed_count if math.isfinite(part.estimate.seed_count) else math.nan,
                "inconclusive" if self.reasons and part.direction else part.decide_outcome(),
            )
            for part in self.parts
        ]
        self.table = pd.DataFrame(rows, columns=PART_COLUMNS)
        self.verdict = decide_verdict(self.table.outcome)
        if (item_count := min(estimate.item_count for estimate in estimates)) < MIN_ITEMS:
            self.reasons.append(f"A part has {item_count:g} items, and needs {MIN_ITEMS}.")

    def _save(self) -> None:
        parts = self.table[self.table.outcome != "context"]
        values = [
            f"{re.sub(r' [(](direction|size)[)]$', '', part.quantity)}: "
            f"{format_estimate(part.value, part.low, part.high)} {part.unit}"
            for part in parts.itertuples()
        ]
        row = {
            "id": self.id,
            "claim": self.statement,
            "paper": self.paper,
            "measured": " ".join(
                ["; ".join(dict.fromkeys(values)) + "." * bool(values), *self.reasons]
            ).strip(),
            "verdict": self.verdict,
            "reason": " ".join(self.reasons),
            "rule": self.scope,
        }
        self.records.study.save_table(f"comparisons/{self.id}", self.table)
        self.records.study.save_table(f"claims/{self.id}", pd.DataFrame([row]))

    def __repr__(self) -> str:
        verdict = f"{self.id} on {self.records.study.label}: {self.verdict}."
        return " ".join([verdict, *self.reasons])

    def _repr_html_(self) -> str:
        title = f"{self.id}. {self.statement}: {self.verdict} on {self.records.study.label}"
        lines = [f"The paper: {self.paper}.", *self.reasons]
        evidence = format_parts(self.table).to_html(index=False, border=0)
        evidence += f"<p><small>{self.scope}</small></p>"
        text = "<br>".join([f"<b>{html.escape(title)}</b>", *map(html.escape, lines)])
        return f"<p>{text}</p>{evidence if len(self.table) else ''}"


def format_parts(table: pd.DataFrame) -> pd.DataFrame:
    """Return a table of `comparisons/` as strings, under display headings."""

    def format_numbers(values: pd.Series) -> pd.Series:
        return values.map(lambda value: "" if math.isnan(value) else f"{value:.4g}").astype(str)

    directions = table.direction.map({"above": "> ", "below": "< ", "within": "within ±"})
    return pd.DataFrame(
        {
            "quantity": table.quantity,
            "value [95% interval]": list(map(format_estimate, table.value, table.low, table.high)),
            "unit": table.unit,
            "threshold": directions.fillna("").astype(str) + format_numbers(table.threshold),
            "paper's value": format_numbers(table.paper_value),
            "seeds": format_numbers(table.seed_count),
            "outcome": table.outcome,
        }
    )
