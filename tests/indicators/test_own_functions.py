import warnings
from functools import partial

import numpy as np
import pytest
from fairlearn.metrics import selection_rate
from sklearn import metrics

import ethik_widget as ew
from tests.people import people

X, SCORE, TRUTH = people()
STRESS = {"age": 0.6}


def my_gini(y_true, y_pred, sample_weight=None):
    return 2 * metrics.roc_auc_score(y_true, y_pred, sample_weight=sample_weight) - 1


def test_on_scores_gives_the_scores_and_on_labels_the_labels_with_no_warning():
    scenario = ew.Audit(X, SCORE, y_true=TRUTH).stress(STRESS)
    with warnings.catch_warnings(action="error"):
        for on, given in {"scores": SCORE, "labels": SCORE >= 0.5}.items():
            expected = my_gini(TRUTH, given, scenario.weights)
            assert scenario.value(ew.Indicator(my_gini, on=on)) == pytest.approx(expected)


def test_a_bare_function_that_gets_labels_warns_once_at_the_users_line():
    audit = ew.Audit(X, SCORE, y_true=TRUTH)
    with warnings.catch_warnings(record=True, action="always") as caught:
        audit.curves("age", my_gini, taus=3)
        audit.stress(STRESS).value(my_gini)
    (warning,) = caught
    assert 'ew.Indicator(my_gini, on="scores")' in str(warning.message)
    assert warning.filename == __file__


def test_no_warning_where_nothing_is_lost_or_a_library_knows_what_it_wants():
    with warnings.catch_warnings(action="error"):
        hard = ew.Audit(X, 1 * (SCORE > 0.5), y_true=TRUTH).stress({})
        assert hard.value(my_gini) == pytest.approx(my_gini(TRUTH, SCORE > 0.5))
        soft = ew.Audit(X, SCORE, y_true=TRUTH).stress({})
        assert soft.value(metrics.accuracy_score) == pytest.approx(soft.value("accuracy"))
        assert soft.value(selection_rate) == pytest.approx(soft.value("positive_rate"))


def test_columns_come_for_the_same_rows_as_the_rest():
    def age_of_events(y_true, y_pred, sample_weight, age):
        return np.average(age, weights=sample_weight * y_true)

    known = np.arange(len(X)) % 3 > 0
    audit = ew.Audit(X, SCORE, y_true=np.where(known, TRUTH, np.nan), group_by="sex")
    scenario = audit.stress(STRESS)
    counted = scenario.weights * TRUTH * known * (X["sex"] == "F")
    found = scenario.value(ew.Indicator(age_of_events, columns="age"), group="F")
    assert found == pytest.approx(np.average(X["age"], weights=counted))


def test_worse_gives_a_search_its_direction():
    audit, gini = ew.Audit(X, SCORE, y_true=TRUTH), ew.Indicator(my_gini, on="scores", worse="min")
    worst = audit.worst_shift(gini, features="age")
    assert worst.value("auc") == pytest.approx(
        audit.worst_shift("auc", features="age").value("auc"), abs=1e-4
    )


def test_functions_of_one_name_are_told_apart():
    asked = [partial(metrics.fbeta_score, beta=beta) for beta in (0.5, 2)]
    asked += [ew.Indicator(my_gini, name="auc"), "auc"]
    table = ew.Audit(X, SCORE, y_true=TRUTH).stress({}).indicators(names=asked)
    labels = SCORE >= 0.5
    assert dict(zip(table["indicator"], table["value"], strict=True)) == pytest.approx(
        {
            "fbeta_score(beta=0.5)": metrics.fbeta_score(TRUTH, labels, beta=0.5),
            "fbeta_score(beta=2)": metrics.fbeta_score(TRUTH, labels, beta=2),
            "auc #2": my_gini(TRUTH, labels),
            "auc": metrics.roc_auc_score(TRUTH, SCORE),
        }
    )


def test_a_function_named_like_a_built_in_is_not_drawn_as_it():
    audit = ew.Audit(X, SCORE, y_true=TRUTH)
    figure = audit.figure(features="age", indicator=ew.Indicator(my_gini, name="fpr"))
    assert "positive rate" not in repr(figure.chart)


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"on": "proba"}, ValueError, '"labels" or "scores"'),
        ({"worse": "low"}, ValueError, '"min", "max"'),
        ({"name": ""}, TypeError, "some text"),
        ({"columns": ["age"]}, TypeError, "no parameter free for the column 'age'"),
    ],
)
def test_a_wrong_option_is_refused_at_once(options, error, words):
    with pytest.raises(error, match=words):
        ew.Indicator(my_gini, **options)


def test_a_column_that_the_table_lacks_is_named():
    indicator = ew.Indicator(lambda *_, **__: 0, columns=["agee"])
    with pytest.raises(KeyError, match="did you mean 'age'"):
        ew.Audit(X, SCORE).stress({}).value(indicator)


@pytest.mark.parametrize("name", ["npr", "deviance", "mse", "tnr_gap", "rmsle"])
def test_an_unknown_name_lists_the_choices_and_suggests_no_other_indicator(name):
    with pytest.raises(KeyError, match=r"the choices are mean, variance, .*tpr, fpr") as raised:
        ew.Audit(X, SCORE, y_true=TRUTH).curves("age", name)
    assert "did you mean" not in str(raised.value)
