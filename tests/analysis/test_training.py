"""Stress on the training set, against closed forms and refits written out by hand."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy.optimize import brentq
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import ExtraTreesRegressor, VotingRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, RidgeClassifier
from sklearn.metrics import accuracy_score, roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import ethik_widget as ew
from ethik_widget.analysis.training.refits import draw_counts, weight_parameters

random = np.random.default_rng(0)
X = pd.DataFrame(random.normal(size=(900, 2)), columns=["a", "b"])
Y = X["a"] ** 2 + X["b"] + random.normal(size=900)
LABELS = pd.Series(np.where(Y > 1, "yes", "no"))
TRAIN, TEST = X[:600], X[600:]


def weights_for(target):
    """Mean 1, and the mean of `a` at the target."""
    centred = TRAIN["a"].to_numpy() - target
    raw = np.exp(brentq(lambda xi: np.exp(xi * centred) @ centred, -9, 9, xtol=1e-14) * centred)
    return raw / raw.mean()


def curves(estimator, y, **options):
    options = {"features": "a", "taus": [-0.5, 0, 0.5]} | options
    return ew.training_curves(estimator, TRAIN, y[:600], TEST, y[600:], **options)


def test_a_linear_model_follows_weighted_least_squares():
    table = curves(LinearRegression(), Y, indicators=["mean", "rmse"])
    assert table.attrs["refit"] == "sample_weight"
    design, unseen = (np.c_[np.ones(len(part)), part] for part in (TRAIN, TEST))
    for target, rows in table.groupby("target"):
        weights = weights_for(target)
        slopes = np.linalg.solve(design.T * weights @ design, design.T * weights @ Y[:600])
        expected = (unseen @ slopes).mean(), np.sqrt(((unseen @ slopes - Y[600:]) ** 2).mean())
        np.testing.assert_allclose(rows["value"], expected, 1e-7)
        np.testing.assert_allclose(rows["ess"], 600 / (weights**2).mean(), 1e-7)


def test_the_table_is_that_of_curves_and_can_be_drawn():
    table = curves(LinearRegression(), Y, features=None, taus=5)
    twin = ew.Audit(TRAIN, Y[:600]).curves(taus=5)
    pd.testing.assert_frame_equal(*(one.drop(columns=["value", "status"]) for one in (table, twin)))
    assert [panel.key for panel in ew.plot_curves(table).chart.panels] == ["a", "b"]


@pytest.mark.parametrize("routing", [False, True])
def test_every_step_of_a_nested_pipeline_gets_the_weights(routing):
    inner = make_pipeline(StandardScaler(), LogisticRegression(C=0.01, tol=1e-10))
    model = Pipeline([("same", FunctionTransformer()), ("skip", "passthrough"), ("inner", inner)])
    with sklearn.config_context(enable_metadata_routing=routing):
        table = curves(model, LABELS, indicators=["mean", "accuracy", "auc"], taus=[0.5])
    weights = weights_for(table["target"][0])
    scaler = StandardScaler().fit(TRAIN, sample_weight=weights)
    logit = LogisticRegression(C=0.01, tol=1e-10)
    logit.fit(scaler.transform(TRAIN), LABELS[:600], sample_weight=weights)
    scores, truth = logit.predict_proba(scaler.transform(TEST))[:, 1], LABELS[600:] == "yes"
    expected = scores.mean(), accuracy_score(truth, scores > 0.5), roc_auc_score(truth, scores)
    np.testing.assert_allclose(table["value"], expected, 1e-6)
    assert not hasattr(inner[-1], "coef_")


@pytest.mark.parametrize(
    ("estimator", "parameters"),
    [
        (GridSearchCV(make_pipeline(Ridge()), {}), ["ridge__sample_weight"]),
        (TransformedTargetRegressor(Ridge()), ["sample_weight"]),
        (VotingRegressor([("a", Ridge()), ("b", Ridge())]), ["sample_weight"]),
        (VotingRegressor([("a", Ridge()), ("b", KNeighborsRegressor())]), []),
        (CalibratedClassifierCV(KNeighborsClassifier()), []),
        (make_pipeline(StandardScaler(), KNeighborsRegressor()), []),
    ],
)
def test_weights_are_passed_only_if_they_reach_the_model(estimator, parameters):
    assert weight_parameters(estimator) == parameters


class MeanOfTruth:
    def fit(self, X, y):
        self.mean = np.mean(y)

    def predict(self, X):
        return np.full(len(X), self.mean)


def test_a_model_with_no_sample_weight_is_fitted_to_a_seeded_resample():
    table = curves(MeanOfTruth(), X["a"])
    assert table.attrs["refit"] == "resampling"
    np.testing.assert_allclose(table["value"], table["target"], atol=0.05)
    assert table["value"][1] == pytest.approx(TRAIN["a"].mean(), abs=1e-12)
    pd.testing.assert_frame_equal(table, curves(MeanOfTruth(), X["a"]))
    assert not table.equals(curves(MeanOfTruth(), X["a"], seed=1))


def test_each_row_is_drawn_its_weight_rounded_up_or_down():
    weights = weights_for(1.0)
    counts = np.array([draw_counts(weights, seed) for seed in range(400)])
    assert (np.abs(counts - weights) < 1).all()
    assert (counts.sum(axis=1) == 600).all()
    np.testing.assert_allclose(counts.mean(axis=0), weights, atol=0.1)


def test_an_unseeded_model_gives_the_same_curve_twice():
    model = ExtraTreesRegressor(3)
    pd.testing.assert_frame_equal(curves(model, Y), curves(model, Y))
    assert model.random_state is None


def test_a_classifier_with_no_probabilities_is_scored_on_its_labels():
    table = curves(RidgeClassifier(), LABELS, indicators="positive_rate", positive="no")
    weights = weights_for(table["target"][2])
    predicted = RidgeClassifier().fit(TRAIN, LABELS[:600], sample_weight=weights).predict(TEST)
    assert table["value"][2] == pytest.approx((predicted == "no").mean())


def test_a_class_that_the_stress_removes_is_never_predicted():
    classes = pd.cut(X["a"], [-9, -0.5, 0.5, 9], labels=False)
    flagged = X.assign(low=classes == 0)
    table = ew.training_curves(
        KNeighborsClassifier(), flagged, classes, flagged[:100], features="low", taus=[-1, 1]
    )
    assert table["label"].tolist() == [0, 1, 2] * 2
    assert table["value"][0] == 0
    assert table["value"][:3].sum() == pytest.approx(1)
    # At τ = +1 one class is left.
    assert table["value"][3:].isna().all()
    assert (table["status"][3:] == "few rows").all()


@pytest.mark.parametrize(
    ("estimator", "y", "options", "message"),
    [
        (Ridge, Y[:600], {}, "pass an instance"),
        (Ridge(), Y[:599], {}, "lengths differ"),
        (Ridge(), Y[:600][::-1], {}, "another order"),
        (Ridge(), Y[:600], {"features": "c"}, "no feature 'c'"),
        (Ridge(), Y[:600], {"indicators": "rmse"}, "pass y_test"),
    ],
)
def test_bad_input_is_refused_with_its_cause(estimator, y, options, message):
    with pytest.raises((TypeError, ValueError, KeyError), match=message):
        ew.training_curves(estimator, TRAIN, y, TEST, **options)


def test_a_figure_says_that_the_training_rows_were_stressed():
    X = pd.DataFrame({"x": np.arange(50.0)})
    table = ew.training_curves(LinearRegression(), X, X["x"] ** 2, X, taus=3)
    assert "stressed training rows" in ew.plot_curves(table).to_bytes("svg").decode()
