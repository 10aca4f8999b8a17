"""The calibration, ROC and threshold views."""

import numpy as np
import pytest
from sklearn import metrics
from sklearn.calibration import calibration_curve

import ethik_widget as ew
from tests.people import people

X, SCORE, TRUTH = people(2000)
AUDIT, STRESS = ew.Audit(X, SCORE, y_true=TRUTH), {"age": 0.4}
WEIGHTS = AUDIT.stress(STRESS).weights.to_numpy()


def test_calibration_is_scikit_learns_before_and_weighted_under_the_stress():
    table = AUDIT.figure("calibration", stress=STRESS).data
    observed, predicted = calibration_curve(TRUTH, SCORE, n_bins=10, strategy="quantile")
    np.testing.assert_allclose(table["baseline_observed"], observed)
    np.testing.assert_allclose(table["baseline_predicted"], predicted)
    top = np.argsort(SCORE)[-200:]
    assert table["observed"].iloc[-1] == pytest.approx(np.average(TRUTH[top], weights=WEIGHTS[top]))


def test_the_roc_curve_lies_on_scikit_learns():
    table = AUDIT.figure("roc", stress=STRESS).data
    fpr, tpr, cuts = metrics.roc_curve(TRUTH, SCORE, sample_weight=WEIGHTS, drop_intermediate=False)
    at = np.searchsorted(-cuts, -table["threshold"], side="right") - 1
    np.testing.assert_allclose(table[["fpr", "tpr"]], np.c_[fpr[at], tpr[at]], atol=1e-12)


@pytest.mark.parametrize("indicator", ["f1", metrics.f1_score])
def test_an_indicator_against_the_cut_off_is_scikit_learns(indicator):
    table = AUDIT.figure("threshold", indicator=indicator, stress=STRESS).data[::20]
    expected = [
        metrics.f1_score(TRUTH, cut <= SCORE, sample_weight=WEIGHTS) for cut in table["threshold"]
    ]
    np.testing.assert_allclose(table["value"], expected)


def test_a_gap_on_a_ranking_score_needs_no_threshold_to_be_drawn_by_cut_off():
    points = (600 + 100 * SCORE).round()
    audit = ew.Audit(X, points, y_true=TRUTH, group_by="sex")
    row = audit.figure("threshold", indicator=ew.Gap("fpr", reference="F")).data.iloc[50]
    rates = [np.mean(points[(X["sex"] == sex) & (TRUTH == 0)] >= row["threshold"]) for sex in "MF"]
    assert row["value"] == pytest.approx(rates[0] - rates[1])


@pytest.mark.parametrize(
    ("audit", "view", "options", "message"),
    [
        (ew.Audit(X, SCORE), "calibration", {}, "y_true"),
        (ew.Audit(X, X["age"], y_true=X["hours"]), "roc", {}, "regression"),
        (ew.Audit(X, TRUTH), "threshold", {}, "scores"),
        (AUDIT, "threshold", {"indicator": "auc"}, "does not depend on the cut-off"),
    ],
)
def test_a_view_that_does_not_apply_says_why(audit, view, options, message):
    with pytest.raises(ValueError, match=message):
        audit.figure(view, **options)
