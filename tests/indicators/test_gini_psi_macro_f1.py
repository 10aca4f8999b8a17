"""A regression's Gini and Lorenz curve, the population stability index, and macro F1."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import auc, f1_score

import ethik_widget as ew
from tests.people import people

X, SCORE, TRUTH = people(3000)
RNG = np.random.default_rng(2)
YEARS = RNG.uniform(0.2, 1, 3000)
RATE = np.round(SCORE, 1) + 0.1  # with many ties
CLAIMS = RNG.poisson(RATE * YEARS) / YEARS
INSURER = ew.Audit(X, RATE, y_true=CLAIMS, exposure=YEARS, task="regression")


def lorenz(weights):
    sums = pd.DataFrame({"weight": weights, "outcome": weights * CLAIMS}).groupby(RATE).sum()
    return np.vstack([[0, 0], (sums.cumsum() / sums.sum())]).T


def psi(values, weights, later=None):
    """Of the `later` values, or of the same ones, against the deciles of `values`."""
    edges = np.r_[-np.inf, pd.qcut(values, 10, retbins=True)[1][1:-1], np.inf]
    before = np.histogram(values, edges)[0] / len(values)
    after = np.histogram(values if later is None else later, edges, weights=weights)[0]
    after = after / after.sum()
    return np.sum((after - before) * np.log(after / before))


def test_gini_is_twice_the_area_under_the_diagonal_by_exposure_with_ties_pooled():
    scenario = INSURER.stress({"age": 0.4})
    curve = lorenz(scenario.weights.to_numpy() * YEARS)
    assert scenario.value("gini") == pytest.approx(1 - 2 * auc(*curve))
    drawn = INSURER.figure("lorenz", stress=scenario).data.drop_duplicates("weight")
    np.testing.assert_allclose(drawn[["weight", "outcome"]].T, curve, atol=1e-12)
    np.testing.assert_allclose(
        drawn[["baseline_weight", "baseline_outcome"]].T, lorenz(YEARS), atol=1e-12
    )


def test_the_gini_of_a_perfect_order_is_that_of_the_outcomes_and_is_not_normalised():
    amounts = RNG.exponential(size=500)
    audit = ew.Audit(X[:500], amounts, y_true=amounts)
    mean_difference = np.abs(amounts[:, None] - amounts).mean()
    assert audit.stress({}).value("gini") == pytest.approx(mean_difference / 2 / amounts.mean())


def test_gini_refuses_negative_outcomes():
    audit = ew.Audit(X, RATE, y_true=CLAIMS - 0.5)
    assert "gini" not in audit.indicators
    with pytest.raises(ValueError, match="outcomes of 0 or more"):
        audit.figure("lorenz")


def test_psi_is_of_the_score_over_its_unstressed_deciles_in_each_group():
    audit = ew.Audit(X, SCORE, group_by="sex")
    scenario = audit.stress({"age": 0.4})
    weights, women = scenario.weights.to_numpy(), (X["sex"] == "F").to_numpy()
    assert scenario.value("psi") == pytest.approx(psi(SCORE, weights))
    assert scenario.value("psi", group="F") == pytest.approx(
        psi(SCORE[women], weights[women]), rel=0.01
    )
    assert audit.curves("age", "psi", taus=[0, 0.4])["value"][[0, 3]].tolist() == pytest.approx(
        [0, scenario.value("psi")]
    )


def test_a_limit_on_psi_passes_with_no_stress_and_can_be_sought():
    audit = ew.Audit(X, SCORE)
    suite = ew.Suite({"a": {"age": 0.1}, "b": {"age": 0.7}}, limits={"psi": (None, 0.25)})
    assert audit.report(suite).table["verdict"].tolist() == ["pass", "pass", "fail"]
    assert audit.breaking_point("psi", 0.25).value("psi") == pytest.approx(0.25, rel=1e-3)


def test_the_psi_observed_later_is_against_the_audited_scores():
    later, scores, _ = people(2000, seed=1)
    table = ew.Audit(X, SCORE).monitor(later, by="sex", y_pred=scores, indicators="psi")
    men = scores[later["sex"] == "M"]
    assert table["observed"][1] == pytest.approx(psi(SCORE, None, men), rel=0.01)


def test_shifts_end_with_each_features_psi():
    scenario = ew.Audit(X.assign(usual=np.arange(3000) % 20 > 0), SCORE).stress(
        {"age": 0.4, "usual": -0.2}
    )
    table, weights = scenario.shifts().set_index("feature"), scenario.weights
    assert table.columns.tolist() == ["baseline", "value", "shift", "psi"]
    assert table["psi"]["age"] == pytest.approx(psi(X["age"], weights))
    known = X["income"].notna()
    assert table["psi"]["income"] == pytest.approx(
        psi(X["income"][known], weights[known]), rel=0.01
    )
    for name in ("usual", "town=east"):
        p, q = table.loc[name, ["baseline", "value"]]
        assert table["psi"][name] == pytest.approx((q - p) * np.log(q * (1 - p) / p / (1 - q)))


@pytest.mark.parametrize("classes", [2, 4])
def test_macro_f1_is_scikit_learns(classes):
    truth = RNG.integers(min(classes, 3), size=3000)  # of four classes, one is only predicted
    said = np.where(RNG.random(3000) < SCORE, truth, RNG.integers(classes, size=3000))
    scenario = ew.Audit(X, said, y_true=truth).stress({"age": 0.4})
    expected = f1_score(truth, said, average="macro", sample_weight=scenario.weights)
    assert scenario.value("macro_f1") == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("gini", {"y_pred": RATE, "y_true": CLAIMS, "exposure": YEARS, "task": "regression"}),
        ("psi", {"y_pred": SCORE}),
        ("macro_f1", {"y_pred": SCORE, "y_true": TRUTH}),
    ],
)
def test_their_bands_agree_with_resampling(name, options):
    def row(weights, band=None):
        audit = ew.Audit(X[["age"]], sample_weight=weights, **options)
        return audit.stress({"age": ew.Mean(56)}).indicators(band, names=name).iloc[0]

    rng, found = np.random.default_rng(0), row(None, 0.95)
    spread = np.std([row(rng.poisson(size=3000))["value"] for _ in range(100)])
    assert (found["high"] - found["low"]) / 3.92 == pytest.approx(spread, rel=0.2)


def test_only_a_column_that_moves_the_scores_beats_chance_in_psi_and_it_has_no_segments():
    noise = pd.DataFrame(np.random.default_rng(3).normal(size=(3000, 20))).assign(
        age=X["age"].to_numpy()
    )
    audit = ew.Audit(noise, SCORE)
    table = audit.ranking("psi")
    assert table["column"][table["importance"] > table["chance"]].tolist() == ["age"]
    assert table["importance"][1] > table["chance"][1] / 3
    assert audit.segments("psi").empty
