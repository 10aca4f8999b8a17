"""Which column of a model's probabilities is which class. scikit-learn's own score is the truth."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.naive_bayes import GaussianNB

import ethik_widget as ew

N = 900


def fitted(labels, noise=0.5):
    """A test set whose classes lie along one feature in the order of `labels`."""
    rng = np.random.default_rng(0)
    codes = rng.integers(len(labels), size=N)
    X, y = (codes + rng.normal(0, noise, N))[:, None], np.array(labels)[codes]
    return X, y, GaussianNB().fit(X, y)


def accuracy(X, y_pred, y_true, **options):
    return ew.Audit(X, y_pred, y_true=y_true, **options).stress({}).value("accuracy")


@pytest.mark.parametrize(
    "labels",
    [
        [str(at) for at in range(12)],
        [str(at) for at in range(25)],
        ["-10", "-1", "5", "20"],
        ["+1", "-1"],
        ["0.5", "2.0", "10.0"],
        ["007", "010", "1"],
        ["low", "Mid", "high"],
        ["no", " yes"],
        ["true", "False"],
        [2, 10, 300],
    ],
)
@pytest.mark.parametrize("noise", [0.5, 500])
def test_bare_columns_follow_scikit_learns_classes(labels, noise):
    X, y, model = fitted(labels, noise)
    assert accuracy(X, model.predict_proba(X), y) == pytest.approx(model.score(X, y))


@pytest.mark.parametrize(("trained_on", "saved_as"), [(int, str), (str, int)])
def test_labels_whose_type_changed_since_the_fit_are_matched_with_a_note(trained_on, saved_as):
    X, y, model = fitted(np.arange(12).astype(trained_on))
    audit = ew.Audit(X, model.predict_proba(X), y_true=y.astype(saved_as))
    assert audit.stress({}).value("accuracy") == pytest.approx(model.score(X, y))
    assert "rules out" in audit.notes[0]


@pytest.mark.parametrize(
    ("labels", "kept"),
    [
        ([1, 2, 3, 4, 5], [1, 2, 3, 4]),
        ([1, 2, 3, 4, 5], [1, 2]),
        (["1", "2", "3"], ["1", "2"]),
        ([-1, 0, 1], [0, 1]),
        ([1, 2], [1]),
    ],
)
def test_a_count_that_may_not_start_at_zero_asks_for_the_classes(labels, kept):
    X, y, model = fitted(labels)
    X, y = X[np.isin(y, kept)], y[np.isin(y, kept)]
    with pytest.raises(ValueError, match=r"could be the classes.*classes="):
        ew.Audit(X, model.predict_proba(X), y_true=y)
    named = pd.DataFrame(model.predict_proba(X), columns=model.classes_)
    assert accuracy(X, named, y) == pytest.approx(model.score(X, y))
    assert accuracy(X, named.to_numpy(), y, classes=model.classes_) == accuracy(X, named, y)
    assert accuracy(X, named.to_numpy(), pd.Categorical(y, labels)) == accuracy(X, named, y)


@pytest.mark.parametrize(
    ("labels", "absent"),
    [(range(5), 0), (range(5), 2), (range(5), 4), (range(2), 0), (np.arange(12).astype(str), "3")],
)
def test_a_count_from_zero_may_lack_a_class(labels, absent):
    X, y, model = fitted(list(labels))
    X, y = X[y != absent], y[y != absent]
    audit = ew.Audit(X, model.predict_proba(X), y_true=y)
    assert audit.stress({}).value("accuracy") == pytest.approx(model.score(X, y))
    assert f"lacks {absent}" in audit.notes[0]


@pytest.mark.parametrize("trained_on", ["labels", "codes"])
@pytest.mark.parametrize("form", ["category", "enum", "one-hot"])
def test_an_order_of_the_truths_own_is_told_from_the_sorted_one(form, trained_on):
    order = ["low", "mid", "high"]
    X, y, model = fitted(order)
    truth = pd.Categorical(y, order, ordered=True)
    expected = model.score(X, y)
    model = model if trained_on == "labels" else GaussianNB().fit(X, truth.codes)
    forms = {"category": truth, "enum": pl.Series(y, dtype=pl.Enum(order))}
    truth = forms.get(form, pd.get_dummies(truth))
    assert accuracy(X, model.predict_proba(X), truth) == pytest.approx(expected)


def test_categories_and_sorted_labels_that_both_fit_ask_for_the_classes():
    truth = pd.Categorical(["low", "mid", "high"] * 9, ["low", "mid", "high"])
    with pytest.raises(ValueError, match=r"'high', 'low', 'mid' or 'low', 'mid', 'high'.*classes="):
        ew.Audit(np.arange(27), np.tile([0.3, 0.3, 0.4], (27, 1)), y_true=truth)


def test_a_one_hot_truth_gives_its_order_and_its_empty_classes_to_any_model():
    rng = np.random.default_rng(0)
    codes, scores = rng.integers(1, 12, N), rng.dirichlet(np.ones(12), N)
    truth = pd.DataFrame(np.eye(12)[codes], columns=[f"kind_{at}" for at in range(12)])
    expected = pytest.approx(np.mean(scores.argmax(axis=1) == codes))
    assert accuracy(codes, scores, truth) == expected
    assert accuracy(codes, scores, truth.to_numpy()) == expected


def test_the_coordinates_of_a_labelled_array_name_its_columns():
    class Labelled:
        """What an xarray.DataArray shows of itself."""

        dims, shape = ("row", "kind"), (N, 3)
        coords = {"kind": pd.Series(["fox", "cat", "dog"])}  # noqa: RUF012

        def __array__(self, dtype=None, copy=None):
            return model.predict_proba(X)[:, [2, 0, 1]]

    X, y, model = fitted(["cat", "dog", "fox"])
    assert accuracy(X, Labelled(), y) == pytest.approx(model.score(X, y))
