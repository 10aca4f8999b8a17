"""Stresses as people say them: times, plus, and of the outcome."""

import datetime

import numpy as np
import pandas as pd
import pytest

import ethik_widget as ew
from tests.people import people

X, SCORE, TRUTH = people()
WEIGHTS = np.random.default_rng(1).gamma(4, size=len(X))
COLUMNS = {
    "age": X["age"],
    "income": X["income"],
    "sex=F": X["sex"] == "F",
    "income=(missing)": X["income"].isna(),
    ew.PREDICTION: SCORE,
    ew.OUTCOME: TRUTH,
    ew.OUTCOME.of(label=0): 1 - TRUTH,
}


@pytest.fixture(scope="module")
def audit():
    return ew.Audit(X, SCORE, y_true=TRUTH, sample_weight=WEIGHTS, scale={"income": "rank"})


def mean(values, weights):
    values = np.asarray(values, dtype=float)
    known = ~np.isnan(values)
    return np.average(values[known], weights=np.asarray(weights)[known])


@pytest.mark.parametrize("key", COLUMNS, ids=str)
def test_times_and_plus_start_from_the_weighted_mean(audit, key):
    before = mean(COLUMNS[key], WEIGHTS)
    for ask, after in {ew.Times(0.9): 0.9 * before, ew.Plus(-0.05): before - 0.05}.items():
        assert mean(COLUMNS[key], audit.stress({key: ask}).weights) == pytest.approx(after)


def test_times_zero_removes_a_level_and_times_one_holds_a_mean(audit):
    weights = audit.stress({"sex=F": ew.Times(0), "age": ew.Times(1)}).weights
    assert (weights[X["sex"] == "F"] == 0).all()
    assert mean(X["age"], weights) == pytest.approx(mean(X["age"], WEIGHTS))


def test_a_spread_and_a_correlation_go_with_the_moved_means(audit):
    spec = {"age": [ew.Sd(15), ew.Plus(3)], "hours": ew.Times(0.95)}
    weights = audit.stress(spec | {("age", "hours"): ew.Correlation(0.1)}).weights
    (variance, covariance), (_, other) = np.cov(X["age"], X["hours"], aweights=weights, ddof=0)
    assert (variance, covariance / np.sqrt(variance * other)) == pytest.approx((225, 0.1))
    assert mean(X["age"], weights) == pytest.approx(mean(X["age"], WEIGHTS) + 3)
    assert mean(X["hours"], weights) == pytest.approx(mean(X["hours"], WEIGHTS) * 0.95)


DAYS = np.arange(101)
TIMES = {"day": pd.date_range("2024-01-01", periods=101), "wait": pd.to_timedelta(DAYS, "D")}


@pytest.mark.parametrize(
    "ten_days", ["10D", "240 hours", datetime.timedelta(10), np.timedelta64(10, "D")], ids=repr
)
@pytest.mark.parametrize("name", TIMES)
def test_dates_and_durations_move_by_a_duration(name, ten_days):
    scenario = ew.Audit(TIMES, DAYS / 100).stress({name: ew.Plus(ten_days)})
    assert mean(DAYS, scenario.weights) == pytest.approx(60)
    assert repr(scenario).startswith(f"{name} mean + 10.0 days: ")


def test_a_duration_can_be_multiplied_and_a_date_cannot():
    audit = ew.Audit(TIMES, DAYS / 100)
    assert mean(DAYS, audit.stress({"wait": ew.Times(1.2)}).weights) == pytest.approx(60)
    with pytest.raises(ValueError, match=r"a date, which cannot be multiplied.*Plus"):
        audit.stress({"day": ew.Times(1.2)})
    with pytest.raises(TypeError, match="give a duration"):
        audit.stress({"day": ew.Plus(30)})
    with pytest.raises(ValueError, match="not a duration"):
        audit.stress({"day": ew.Sd("30")})


@pytest.mark.parametrize(
    ("make", "error", "words"),
    [
        (lambda: {"age": ew.Times(-0.1)}, ValueError, r"10% down as Times\(0.9\)"),
        (lambda: {"age": ew.Times("90%")}, TypeError, r"10% down as Times\(0.9\)"),
        (lambda: {"age": ew.Times(np.inf)}, ValueError, "finite"),
        (lambda: {"age": ew.Plus(np.nan)}, ValueError, "not nan"),
        (lambda: {"age": ew.Plus("5")}, ValueError, "no quotes"),
        (lambda: {"age": ew.Plus("5%")}, ValueError, "not a duration"),
        (lambda: {"age": ew.Plus("5D")}, TypeError, "give a number"),
        (lambda: {"sex=F": ew.Plus(5)}, ew.InfeasibleStress, "from 0% to 100%"),
        (lambda: {"age": ew.Times(2)}, ew.InfeasibleStress, r"mean of age.*from 18\.\d to"),
    ],
)
def test_a_bad_factor_or_amount_names_the_cause_and_the_fix(audit, make, error, words):
    with pytest.raises(error, match=words):
        audit.stress(make())


def test_a_tau_of_a_level_is_printed_as_a_sliders_position_beside_its_share():
    audit = ew.Audit({"arrears": ["yes"] + ["no"] * 9}, np.linspace(0, 1, 10))
    # The slider ends at a share of 100%, so 0.3 of the way from 10% is 37%.
    expected = "arrears=yes share (slider at τ=+0.3): 10.0% → 37.0%"
    assert repr(audit.stress({"arrears=yes": 0.3})) == expected


def test_an_outcome_is_stressed_among_the_rows_where_it_is_known():
    truth = np.where(X["age"] > 70, np.nan, TRUTH)
    # A column of the same name, which other rows miss.
    audit = ew.Audit(X.rename(columns={"income": "outcome"}), SCORE, y_true=truth)
    scenario = audit.stress({ew.OUTCOME: ew.Times(1.5), "outcome": ew.Plus(2)})
    assert scenario.value("observed") == pytest.approx(1.5 * np.nanmean(truth))
    assert mean(X["income"], scenario.weights) == pytest.approx(X["income"].mean() + 2)
    scenario = audit.stress({ew.OUTCOME: ew.Shares({0: 0.2, 1: 0.8})})
    assert scenario.value("observed") == pytest.approx(0.8)
    assert scenario.weights[np.isnan(truth)].mean() == pytest.approx(1)


def test_an_outcome_may_be_a_quantity_or_one_class_of_several():
    amounts = ew.Audit(X, X["age"] + 1, y_true=X["age"].to_numpy())
    assert amounts.stress({ew.OUTCOME: ew.Plus(4)}).value("observed") == pytest.approx(
        X["age"].mean() + 4
    )
    towns = ew.Audit(X[["age"]], X["town"].to_numpy()[::-1], y_true=X["town"])
    for spec in (
        {ew.OUTCOME.of(label="west"): ew.Mean(0.6)},
        {ew.OUTCOME: ew.Shares({"west": 0.6})},
    ):
        assert mean(X["town"] == "west", towns.stress(spec).weights) == pytest.approx(0.6)
    with pytest.raises(ValueError, match=r"OUTCOME.of\(label=…\), with one of 'east'"):
        towns.stress({ew.OUTCOME: ew.Times(2)})
    with pytest.raises(ValueError, match="pass y_true"):
        ew.Audit(X, SCORE).stress({ew.OUTCOME: ew.Times(2)})


def test_a_category_with_no_rows_may_have_a_share_of_zero():
    sex = pd.Categorical(X["sex"], ["F", "M", "X"])
    audit = ew.Audit({"sex": sex}, SCORE)
    weights = audit.stress({"sex": ew.Shares({"F": 0.7, "M": 0.3, "X": 0})}).weights
    assert mean(sex == "F", weights) == pytest.approx(0.7)
    with pytest.raises(KeyError, match="'X'"):
        audit.stress({"sex": ew.Shares({"F": 0.7, "M": 0.2, "X": 0.1})})
    with pytest.raises(KeyError, match="'Fem'"):
        audit.stress({"sex": ew.Shares({"Fem": 0})})
