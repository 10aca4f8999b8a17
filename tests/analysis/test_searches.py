"""`worst_shift` and `breaking_point`, against closed forms and brute force."""

from contextlib import suppress
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import brentq
from sklearn.metrics import accuracy_score, roc_auc_score

import ethik_widget as ew
from tests.people import people

X, SCORE, TRUTH = people(400)
AUDIT = ew.Audit(X, SCORE, y_true=TRUTH, group_by="sex")


def grid(audit, indicator, asks):
    """The cost and the value of every pair of asks that can be met."""
    points = []
    for pair in product(*asks.values()):
        with suppress(ew.InfeasibleStress):
            scenario = audit.stress(dict(zip(asks, pair, strict=True)))
            points.append((scenario.kl, scenario.value(indicator)))
    return np.array(points).T


def means_around(name):
    return [ew.Mean(X[name].mean() + X[name].std() * z) for z in np.linspace(-0.8, 0.8, 11)]


@pytest.mark.parametrize(
    ("indicator", "pair", "sign"),
    [
        ("accuracy", ("age", "hours"), -1),
        ("auc", ("age", "hours"), -1),
        ("parity_gap", ("age", "hours"), 1),
        ("log_loss", ("age", "income"), 1),
    ],
)
def test_both_searches_are_at_least_as_good_as_a_grid(indicator, pair, sign):
    costs, values = grid(AUDIT, indicator, {name: means_around(name) for name in pair})
    for budget in (0.1,) if "income" in pair else (0.05, 0.25):
        on_grid = sign * (sign * values[costs <= budget]).max()
        worst = AUDIT.worst_shift(indicator, kl=budget, features=pair)
        assert set(worst.spec) == set(pair)
        assert worst.kl <= budget
        assert sign * worst.value(indicator) >= sign * on_grid

        broken = AUDIT.breaking_point(indicator, on_grid, features=pair)
        assert broken.value(indicator) == pytest.approx(on_grid, abs=1e-6)
        assert broken.kl <= costs[sign * values >= sign * on_grid].min() * (1 + 1e-4)


def test_a_linear_model_is_worst_under_the_tilt_of_its_own_output():
    output = (0.3 * X["age"] - X["hours"] + 5 * (X["town"] == "west")).to_numpy()
    target = brentq(lambda t: ew.project(output, t).kl - 0.2, output.mean(), output.max() - 1)
    audit = ew.Audit(X, output)
    assert audit.worst_shift("mean", kl=0.2, direction="max").value("mean") == pytest.approx(target)
    assert audit.breaking_point("mean", target).kl == pytest.approx(0.2, rel=1e-4)


def test_a_peak_that_the_gradient_points_away_from_is_found():
    x = np.random.default_rng(0).uniform(-1, 1, 2000)
    audit = ew.Audit(pd.DataFrame({"x": x}), np.where(x > 0.9, 3.0, 0) - x)
    assert audit.worst_shift("mean", kl=0.01, direction="max").spec["x"].value < x.mean()
    assert audit.worst_shift("mean", kl=2.5, direction="max").spec["x"].value > 0.9


def test_an_unspent_budget_is_reported():
    audit = ew.Audit(X, (X["sex"] == "M").astype(float), task="regression")
    worst = audit.worst_shift("variance", kl=0.5, direction="max", features="sex")
    assert worst.value("variance") == pytest.approx(0.25)
    assert worst.notes[0] == "the worst shift found costs less than kl=0.5"


def test_a_budget_past_the_boundary_ends_on_it():
    by_town = pd.Series((SCORE >= 0.5) == TRUTH).groupby(X["town"].to_numpy()).mean()
    worst = AUDIT.worst_shift("accuracy", kl=20, features="town")
    assert worst.value("accuracy") == pytest.approx(by_town.min(), abs=1e-6)
    broken = AUDIT.breaking_point("accuracy", by_town.min(), features="town")
    assert broken.kl == pytest.approx(-np.log((X["town"] == by_town.idxmin()).mean()), abs=1e-3)


def test_the_spec_is_made_of_means_and_gives_the_scenario_again():
    dated = X.assign(day=pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(400) % 90, "D"))
    audit = ew.Audit(dated, SCORE, y_true=TRUTH, sample_weight=np.arange(400) % 4)
    worst = audit.worst_shift("brier")
    assert worst.kl == pytest.approx(0.1, abs=1e-6)
    assert all(isinstance(ask, ew.Mean) for ask in worst.spec.values())
    assert isinstance(worst.spec["day"].value, pd.Timestamp)
    assert "income=(missing)" in worst.spec
    assert "sex=M" not in worst.spec
    np.testing.assert_allclose(audit.stress(worst.spec).weights, worst.weights, rtol=1e-7)


def test_ranked_features_are_searched_along_their_sliders():
    audit = ew.Audit(X.assign(age=np.exp(X["age"] / 4)), SCORE, y_true=TRUTH, scale="rank")
    taus = [float(tau) for tau in np.linspace(-0.4, 0.4, 7)]
    costs, values = grid(audit, "accuracy", {"age": taus, "income": taus})
    worst = audit.worst_shift("accuracy", features=["age", "income"])
    assert all(-1 <= tau <= 1 for tau in worst.spec.values())
    assert worst.kl <= 0.1
    assert worst.value("accuracy") <= values[costs <= 0.1].min()


@pytest.mark.parametrize(
    ("function", "name"), [(accuracy_score, "accuracy"), (roc_auc_score, "auc")]
)
def test_a_function_finds_the_shift_of_its_built_in_twin(function, name):
    features = None if name == "accuracy" else "age"
    found = AUDIT.worst_shift(function, direction="min", features=features)
    expected = AUDIT.worst_shift(name, features=features)
    assert found.value(name) == pytest.approx(expected.value(name), abs=1e-5)


def test_a_model_and_a_group_are_picked_by_name():
    audit = ew.Audit(X, {"a": SCORE, "b": SCORE**2}, y_true=TRUTH, group_by="sex")
    broken = audit.breaking_point("tpr", 0.3, model="b", group="F")
    assert broken.value("tpr", model="b", group="F") == pytest.approx(0.3, abs=1e-6)
    with pytest.raises(ValueError, match="pass model="):
        audit.worst_shift("tpr")


def test_a_value_out_of_reach_says_how_far_the_indicator_goes():
    by_sex = pd.Series(SCORE).groupby(X["sex"].to_numpy()).mean()
    with pytest.raises(ew.InfeasibleStress, match="goes as far as") as refusal:
        AUDIT.breaking_point("mean", 0.95, features="sex")
    assert refusal.value.reachable == pytest.approx((SCORE.mean(), by_sex.max()), abs=1e-6)


def test_the_present_value_needs_no_stress():
    assert AUDIT.breaking_point("mean", SCORE.mean()).spec == {}


def test_a_value_a_hair_away_is_reached():
    broken = AUDIT.breaking_point("mean", SCORE.mean() + 1e-8)
    assert broken.value("mean") == pytest.approx(SCORE.mean() + 1e-8, abs=1e-9)


def test_an_indicator_that_no_shift_moves_gives_no_stress_and_says_so():
    worst = ew.Audit(X, TRUTH, y_true=TRUTH).worst_shift("accuracy")
    assert worst.kl == 0
    assert "no shift" in worst.notes[0]


def test_all_of_adults_features_do_more_harm_than_any_one(adult):
    audit = ew.Audit(adult.X, adult.y_pred, y_true=adult.y_true)
    worst = audit.worst_shift("accuracy")
    assert worst.kl == pytest.approx(0.1, abs=1e-6)
    assert worst.value("accuracy") < audit.ranking("accuracy")[["down", "up"]].min(axis=None)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: AUDIT.worst_shift("mean"), ValueError, 'pass direction="min"'),
        (lambda: AUDIT.worst_shift("tpr", direction="down"), ValueError, '"min" or "max"'),
        (lambda: AUDIT.worst_shift("tpr", kl=0), ValueError, "above 0"),
        (lambda: AUDIT.worst_shift("tpr", kl=np.nan), ValueError, "finite"),
        (lambda: AUDIT.worst_shift("tpr", features=[]), ValueError, "no feature to shift"),
        (lambda: AUDIT.worst_shift("tpr", features="agee"), KeyError, "did you mean"),
        (lambda: AUDIT.breaking_point("tpr", "half"), TypeError, "must be a number"),
        (lambda: AUDIT.breaking_point("tpr", 80), ew.InfeasibleStress, "write 80% as 0.8"),
    ],
)
def test_bad_arguments_name_the_cause(call, error, words):
    with pytest.raises(error, match=words):
        call()
