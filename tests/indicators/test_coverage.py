"""A small run of the coverage study: 95% bands hold the truth about as often as they claim."""

import pytest

from benchmarks.bands import CASES, simulate, true_values


@pytest.mark.parametrize(
    ("case", "population", "tau"),
    [
        ("mean", "weighted", -0.25),
        ("mean", "missing", -0.25),
        ("mean", "exponential", 0.5),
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
