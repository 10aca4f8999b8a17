"""Scores that rank the rows but are no probabilities, and thresholds on any scale."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import precision_score, roc_auc_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import LinearSVC

import ethik_widget as ew

N = 800
rng = np.random.default_rng(0)
X = pd.DataFrame({"x": rng.normal(size=N), "z": rng.normal(size=N)})
CHANCE = expit(1.5 * X["x"].to_numpy())
TRUTH = (rng.random(N) < CHANCE).astype(int)
GRADE = np.ceil(10 * CHANCE).astype(int)
POINTS = (600 + 60 * X["x"].to_numpy()).round()
SCORES = {
    "grade": GRADE,
    "grade as text": GRADE.astype(str),
    "grade as category": pd.Categorical(GRADE),
    "three grades": np.digitize(CHANCE, [0.3, 0.55]),
    "two bands": np.where(CHANCE > 0.5, 700, 300),
    "points": POINTS,
    "logits": 1.5 * X["x"],
    "percentages": 100 * CHANCE,
}


def value(audit, indicator, **keys):
    return audit.stress({}).value(indicator, **keys)


@pytest.mark.parametrize("form", SCORES)
@pytest.mark.parametrize("truth", [TRUTH, TRUTH > 0, np.where(TRUTH, "yes", "no")])
def test_numbers_against_two_classes_rank_the_rows(form, truth):
    audit, numbers = ew.Audit(X, SCORES[form], y_true=truth), np.asarray(SCORES[form], float)
    scenario = audit.stress({"z": 0.5})
    weights = scenario.weights
    assert scenario.value("auc") == pytest.approx(
        roc_auc_score(TRUTH, numbers, sample_weight=weights)
    )
    assert scenario.value("mean") == pytest.approx(np.average(numbers, weights=weights))
    assert any("ranking score" in note for note in audit.notes)
    with pytest.raises(ValueError, match="threshold="):
        scenario.value("accuracy")
    with pytest.raises(ValueError, match="needs probabilities"):
        scenario.value("log_loss")


@pytest.mark.parametrize("options", [{"task": "binary"}, {"threshold": 620}, {"positive": "good"}])
def test_with_no_truth_an_option_makes_a_ranking_score(options):
    assert ew.Audit(X, POINTS).task == "regression"
    assert ew.Audit(X, POINTS, **options).task == "binary"


def test_a_score_that_is_high_for_the_other_class_is_noted_and_can_be_named():
    assert "pass positive=0" in " ".join(ew.Audit(X, POINTS, y_true=1 - TRUTH).notes)
    audit = ew.Audit(X, POINTS, y_true=1 - TRUTH, positive=0)
    assert value(audit, "auc") == pytest.approx(roc_auc_score(TRUTH, POINTS))


def test_each_model_has_a_threshold_on_its_own_scale():
    models = {"points": POINTS, "grade": GRADE, "chance": CHANCE}
    audit = ew.Audit(X, models, y_true=TRUTH, threshold={"points": 620, "grade": 7})
    for (name, scores), cut in zip(models.items(), (620, 7, 0.5), strict=True):
        assert value(audit, "precision", model=name) == pytest.approx(TRUTH[scores >= cut].mean())


@pytest.mark.parametrize(
    ("y_pred", "threshold", "error", "words"),
    [
        ({"a": POINTS, "b": CHANCE}, 620, ValueError, r"y_pred\['b'\] holds probabilities.*dict"),
        ({"old": POINTS}, {"odl": 620}, KeyError, "did you mean 'old'"),
        (POINTS, {"a": 620}, ValueError, "single model"),
        (POINTS, np.nan, ValueError, "must be a number"),
        (POINTS, "620", ValueError, "must be a number"),
        (TRUTH, 620, ValueError, "holds labels"),
    ],
)
def test_a_threshold_that_fits_no_scale_is_refused(y_pred, threshold, error, words):
    with pytest.raises(error, match=words):
        ew.Audit(X, y_pred, y_true=TRUTH, threshold=threshold)


def test_a_threshold_that_decides_nothing_is_noted():
    assert "outside its scores" in ew.Audit(X, POINTS, y_true=TRUTH, threshold=0.5).notes[-1]
    assert "threshold= is not used" in ew.Audit(X, X["x"], threshold=0).notes[-1]


def test_ties_at_the_threshold_are_noted_with_the_way_to_scikit_learns_rule():
    model = KNeighborsClassifier(4).fit(X, TRUTH)
    scores = model.predict_proba(X)
    ours = ew.Audit(X, scores, y_true=TRUTH)
    assert value(ours, "precision") == pytest.approx(TRUTH[scores[:, 1] >= 0.5].mean())
    assert f"in {(scores[:, 1] == 0.5).sum()} rows" in ours.notes[0]
    assert "threshold=np.nextafter(0.5, np.inf)" in ours.notes[0]
    for given in (scores, scores.astype(np.float32)):
        theirs = ew.Audit(X, given, y_true=TRUTH, threshold=np.nextafter(0.5, np.inf))
        assert value(theirs, "precision") == pytest.approx(precision_score(TRUTH, model.predict(X)))
        assert theirs.notes == []


def test_a_float32_score_that_prints_as_the_threshold_reaches_it():
    audit = ew.Audit([1, 2, 3, 4], np.float32([0.6, 0.7, 0.7, 0.8]), threshold=0.7)
    assert value(audit, "positive_rate") == 0.75


def test_a_ranking_score_is_stressed_on_its_own_scale():
    audit = ew.Audit(X, GRADE, y_true=TRUTH)
    assert audit.stress({ew.PREDICTION: ew.Mean(7)}).value("mean") == pytest.approx(7)
    weights = audit.stress({ew.PREDICTION: ew.Shares({(7, 10): 0.5})}).weights
    assert np.average(GRADE > 7, weights=weights) == pytest.approx(0.5)
    with pytest.raises(ValueError, match="with no label"):
        audit.stress({ew.PREDICTION.of(label=0): 0.5})
    decided = ew.Audit(X, GRADE, y_true=TRUTH, threshold=8)
    assert decided.stress({ew.PREDICTION: ew.Shares({1: 0.5})}).value(
        "positive_rate"
    ) == pytest.approx(0.5)


def test_partial_dependence_is_in_points():
    audit = ew.Audit(X, POINTS, y_true=TRUTH)
    table = audit.partial_dependence("x", lambda rows: 600 + 60 * rows["x"], taus=3)
    assert table["value"].tolist() == pytest.approx(600 + 60 * table["target"])
    with pytest.raises(ValueError, match="one column of numbers"):
        audit.partial_dependence("x", lambda rows: np.c_[1 - CHANCE, CHANCE])


def test_each_model_is_binned_and_cut_on_its_own_scale():
    models = {"points": POINTS, "grade": GRADE, "chance": CHANCE}
    audit = ew.Audit(X, models, y_true=TRUTH, threshold={"points": 620, "grade": 7})
    figure = audit.figure("distribution")
    grades = figure.data[figure.data["model"] == "grade"]
    assert grades["baseline"].tolist() == pytest.approx(np.bincount(GRADE)[1:] / N)
    cuts = [m.value for panel in figure.chart.panels for m in panel.marks if m.id == "threshold"]
    assert cuts == [620, 6.5, 0.5]
    assert ["%" in panel.x.labels[0] for panel in figure.chart.panels] == [False, False, True]


def test_the_observed_share_is_kept_off_an_axis_of_points():
    figure = ew.Audit(X, POINTS, y_true=TRUTH).figure(features="x", observed=True)
    assert figure.chart.panels[0].y.domain[0] > 400


@pytest.mark.parametrize("positive", [0, 1])
def test_a_refitted_classifier_with_no_probabilities_is_ranked_by_its_margin(positive):
    options = {"features": "x", "taus": [0], "positive": positive}
    table = ew.training_curves(
        LinearSVC(), X, TRUTH, X, TRUTH, indicators=["auc", "accuracy"], **options
    )
    model = LinearSVC().fit(X, TRUTH)
    expected = roc_auc_score(TRUTH, model.decision_function(X)), model.score(X, TRUTH)
    assert table["value"].tolist() == pytest.approx(expected)


@pytest.mark.parametrize("threshold", [None, 7])
def test_images_are_audited_by_a_ranking_score(threshold, tmp_path):
    images = rng.random((N, 4, 4))
    images[:, 1, 2] = CHANCE
    audit = ew.ImageAudit(images, GRADE, task="binary", threshold=threshold)
    as_quantity = ew.ImageAudit(images, GRADE, task="regression")
    np.testing.assert_allclose(np.squeeze(audit.maps()), np.squeeze(as_quantity.maps()))
    ew.explore(audit).save(tmp_path / "page.html")
    assert "%" not in "".join(audit.figure().chart.colorbar.axis.labels)


@pytest.mark.parametrize("code", [-1, 2, 9, -999])
@pytest.mark.parametrize("y_pred", [CHANCE, POINTS, GRADE, TRUTH], ids=range(4))
def test_a_code_for_an_unknown_outcome_is_named(code, y_pred):
    truth = np.where(np.arange(N) % 40, TRUTH, code)
    if y_pred is TRUTH and code == 2:
        return  # a third class like any other
    assert any(f" {code}" in note for note in ew.Audit(X, y_pred, y_true=truth).notes)


def test_counts_with_their_expected_values_are_a_regression_with_no_note():
    audit = ew.Audit(X, CHANCE, y_true=np.random.default_rng(0).poisson(CHANCE))
    assert (audit.task, audit.notes) == ("regression", [])


def test_a_dict_of_scores_by_class_is_not_taken_for_models():
    scores, truth = np.random.default_rng(0).dirichlet([1, 1, 1], N), np.arange(N) % 3
    with pytest.raises(ValueError, match=r"pd.DataFrame\(y_pred\)"):
        ew.Audit(X, dict(enumerate(scores.T)), y_true=truth)
    for y_pred, y_true in (
        (dict(enumerate(scores.T)), None),
        (dict(enumerate(np.log(scores.T))), truth),
        ({0: 1 - CHANCE, 1: CHANCE}, TRUTH),
    ):
        assert "pd.DataFrame(y_pred)" in ew.Audit(X, y_pred, y_true=y_true).notes[0]
