"""With an exposure, a stress on the outcome or the prediction is of the mean that is reported."""

import numpy as np
import pytest

import ethik_widget as ew

RNG = np.random.default_rng(0)
YEARS, AGE = RNG.uniform(0.01, 1, 5000), RNG.uniform(20, 70, 5000)
RATE = 0.5 - AGE / 400 - YEARS / 5
CLAIMS = RNG.poisson(RATE * YEARS)
TABLE = {"age": AGE, "years": YEARS}
AUDIT = ew.Audit(TABLE, RATE, y_true=CLAIMS / YEARS, exposure="years")


@pytest.mark.parametrize(("key", "values"), [(ew.OUTCOME, CLAIMS / YEARS), (ew.PREDICTION, RATE)])
def test_the_mean_that_is_asked_for_is_by_exposure(key, values):
    before = np.average(values, weights=YEARS)
    asks = {
        ew.Times(1.1): 1.1 * before,
        ew.Plus(0.02): before + 0.02,
        ew.Mean(0.3): 0.3,
        0.0: before,
    }
    for ask, expected in asks.items():
        scenario = AUDIT.stress({key: ask, "age": 0.1})
        assert np.average(values, weights=scenario.weights * YEARS) == pytest.approx(expected)
        assert f"{before:.3f} → {expected:.3f}" in repr(scenario)


def test_so_are_a_spread_a_quantile_and_the_shares_of_classes():
    assert AUDIT.stress({ew.PREDICTION: ew.Sd(0.05)}).value("variance") == pytest.approx(0.05**2)
    quantile = AUDIT.stress({ew.PREDICTION: ew.Quantile(0.9, 0.3)})
    assert quantile.value(ew.VaR(0.9)) == pytest.approx(0.3, abs=1e-3)
    book = ew.Audit(TABLE, RATE, y_true=CLAIMS > 0, exposure=1000 * YEARS)
    shares = book.stress({ew.OUTCOME: ew.Shares({True: 0.3})})
    assert shares.value("observed") == pytest.approx(0.3)


def test_rows_with_no_exposure_cannot_meet_a_target_alone():
    years = np.where(np.arange(5000) < 100, 0.0, YEARS)
    audit = ew.Audit(TABLE, RATE, exposure=years)
    scenario = audit.stress({ew.PREDICTION: ew.Times(1.1)})
    assert scenario.value("mean") == pytest.approx(1.1 * np.average(RATE, weights=years))
    with pytest.raises(ew.InfeasibleStress, match="cannot go so high"):
        audit.stress({ew.PREDICTION: ew.Mean(0.9)})


def test_a_match_counts_rows_and_says_so():
    scenario = AUDIT.match(TABLE, y_pred=RATE)
    np.testing.assert_allclose(scenario.weights, 1, atol=1e-6)
    assert "share, by rows" in repr(AUDIT.stress({ew.PREDICTION: ew.Shares({(None, 0.3): 0.5})}))


def test_counts_beside_a_fractional_exposure_get_the_fix():
    def is_noted(truth, exposure):
        notes = ew.Audit(TABLE, RATE, y_true=truth, exposure=exposure).notes
        return any("probably counts" in note and "y_true / exposure" in note for note in notes)

    assert is_noted(CLAIMS, YEARS)
    assert is_noted(CLAIMS > 0, YEARS)
    assert not is_noted(CLAIMS / YEARS, YEARS)
    assert not is_noted(CLAIMS > 0, 10_000 * YEARS)


@pytest.mark.parametrize("exposure", ["years", None])
def test_a_limit_on_the_mean_that_a_stress_sets_is_judged(exposure):
    audit = ew.Audit(TABLE, RATE, y_true=CLAIMS / YEARS, exposure=exposure)
    before = audit.stress({}).value("observed")
    suite = ew.Suite({"up": {ew.OUTCOME: ew.Times(1.6)}}, limits={"observed": (None, 1.3 * before)})
    assert audit.report(suite).table["verdict"].tolist() == ["pass", "fail"]
