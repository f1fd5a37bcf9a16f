import numpy as np
import pytest

from seqstudy import Study
from seqstudy.evaluation.estimates import RESAMPLE_COUNT, Estimate, average_seeds
from seqstudy.study.claims import Claim, decide_verdict
from seqstudy.study.record_kinds import TranslationRecords
from seqstudy.utils.tables import read_table
from support import TINY


@pytest.fixture(scope="module")
def records(tmp_path_factory):
    return TranslationRecords(Study("demo", tmp_path_factory.mktemp("claims"), TINY))


def decide_part(records, estimate, about="system", **threshold):
    with Claim(records, "A1", "<b>", paper="", about=about) as claim:
        claim.add_part("Gain", "BLEU", estimate, **threshold)
    return claim


def build_uniform(low, high, item_count=100):
    return Estimate((low + high) / 2, np.linspace(low, high, RESAMPLE_COUNT), item_count=item_count)


@pytest.mark.parametrize(
    ("outcomes", "verdict"),
    [
        ("holds holds context", "reproduced"),
        ("holds fails inconclusive", "partly reproduced"),
        ("fails inconclusive", "not reproduced"),
        ("holds inconclusive", "inconclusive"),
        ("context", "inconclusive"),
    ],
)
def test_verdict_follows_outcomes(outcomes, verdict):
    assert decide_verdict(outcomes.split()) == verdict


@pytest.mark.parametrize(
    ("estimate", "threshold", "outcome"),
    [
        (build_uniform(1, 2), {"above": 0}, "holds"),
        (build_uniform(1, 2), {"below": 0}, "fails"),
        (build_uniform(1, 2), {"above": 1.5}, "inconclusive"),
        (build_uniform(-1, 2), {"within": 3}, "holds"),
        (build_uniform(-1, 2), {"within": 1}, "inconclusive"),
        (build_uniform(-3, -2), {"within": 1}, "fails"),
        (build_uniform(1, 2, item_count=99), {"above": 0}, "inconclusive"),
        (Estimate(0), {"above": 0}, "inconclusive"),
        (Estimate(np.nan), {"above": 0}, "inconclusive"),
    ],
)
def test_part_outcome_follows_interval_and_threshold(records, estimate, threshold, outcome):
    assert decide_part(records, estimate, **threshold).table.outcome.item() == outcome


def test_endpoint_within_monte_carlo_error_is_inconclusive(records):
    close, clear = (decide_part(records, build_uniform(0, 100), above=x) for x in (2.2, 1.5))
    assert close.table.low.item() > 2.2
    assert (close.verdict, clear.verdict) == ("inconclusive", "reproduced")


@pytest.mark.parametrize(
    ("seed_count", "verdict"), [(1, "inconclusive"), (2, "inconclusive"), (3, "reproduced")]
)
def test_claim_about_training_needs_three_seeds_on_each_side(records, seed_count, verdict):
    better = average_seeds({f"a-{n}": Estimate(100 + n) for n in range(5)})
    worse = average_seeds({f"b-{n}": Estimate(n) for n in range(seed_count)})
    assert decide_part(records, better - worse, "training", above=0).verdict == verdict


def test_size_part_needs_three_quarters_of_the_papers_effect(records):
    with Claim(records, "A13", "", paper="", about="speed") as claim:
        claim.add_effect("Speed-up", "times", 1.56, null=1, paper=2)
    saved = read_table(records.study.results / "comparisons/A13.csv")
    columns = ["value", "threshold", "paper_value", "outcome"]
    assert saved[columns].to_numpy().tolist() == [[1.56, 1, 2, "holds"], [1.56, 1.75, 2, "fails"]]
    assert claim.verdict == "partly reproduced"


def test_missing_records_give_not_run_and_other_errors_propagate(records):
    with Claim(records, "A14", "", paper="", about="speed") as claim:
        records.load("timings", sample="strategies")
    assert (claim.verdict, claim.reasons) == ("not run", ["It needs two or more GPUs."])
    with pytest.raises(KeyError), Claim(records, "A7", "", paper="", about="speed"):
        raise KeyError
    assert not (records.study.results / "claims/A7.csv").exists()


def test_displayed_claim_escapes_its_text(records):
    assert "&lt;b&gt;" in decide_part(records, 1.0, above=0)._repr_html_()
