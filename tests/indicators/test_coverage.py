"""A small run of the coverage study: 95% bands hold the truth about as often as they claim."""

import numpy as np
import pytest
from scipy import stats

import ethik_widget as ew
from benchmarks.bands import CASES, simulate, true_values


@pytest.mark.parametrize(
    ("case", "population", "tau"),
    [
        ("mean", "weighted", -0.25),
        ("mean", "missing", -0.25),
        ("mean", "exponential", 0.5),
        ("convex", "exponential", 0.25),
        ("linear-change", "counts", 0.25),
        ("models", "normal", 0.25),
        ("rarest", "normal", 0.0),
        ("no-gap", "normal", -0.25),
    ],
)
def test_a_band_holds_the_true_value_about_95_times_in_100(case, population, tau):
    task = CASES[case].task
    found = simulate(
        task, population, 1000, 120, true_values(task, population, [case], [tau], 400_000)
    )
    # At a true rate of 0.95, 120 draws fall under this about once in 200 seeds.
    assert found["covered"].mean() >= 0.89
    assert (found["high"] - found["low"]).median() < 8 * found["value"].std() + 1e-12


@pytest.mark.parametrize("target", [2.7, 3.0, 3.3])
@pytest.mark.parametrize("n", [300, 2000])
def test_a_band_allows_for_a_tail_that_the_test_set_happens_to_lack(n, target):
    # One test set in 12 has no row where 2.5 are due. It must not mislead.
    x = stats.gamma(2).ppf((np.arange(n) + 0.5) / (n + 2))
    # A tilted gamma is a gamma of the same shape.
    stressed = stats.gamma(2, scale=target / 2)
    for name, y_pred, truth in (
        ("variance", x, stressed.var()),
        ("mean", x**2, stressed.moment(2)),
    ):
        scenario = ew.Audit({"x": x}, y_pred).stress({"x": ew.Mean(target)})
        row = scenario.indicators(0.95, names=name).iloc[0]
        assert row["value"] < truth < row["high"] or row["status"] == "long tail"
        assert row["high"] < row["value"] + 8 * (truth - row["value"])
