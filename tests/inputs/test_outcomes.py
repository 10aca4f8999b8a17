"""Predictions and truth: the task, the classes, and what is refused."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from ethik_widget.inputs.sample import read_sample

SCORE = np.array([0.1, 0.8, 0.4, 0.7, 0.5, 0.2])
TWO = np.column_stack([1 - SCORE, SCORE])
HARD = np.array([0, 1, 0, 1, 1, 0])
WORDS = np.where(HARD, "yes", "no")
KINDS = np.array([0, 1, 2, 2, 1, 0])
THREE = np.eye(3)[KINDS] * 0.7 + 0.1
PETS = np.array(["cat", "dog", "fox"])[KINDS]


def read(y_pred, **options):
    n_rows = len(next(iter(y_pred.values())) if isinstance(y_pred, dict) else y_pred)
    return read_sample(np.arange(n_rows), y_pred, **options)


@pytest.mark.parametrize(
    ("y_pred", "y_true", "task", "classes"),
    [
        (SCORE, None, "binary", [0, 1]),
        (SCORE, WORDS, "binary", ["no", "yes"]),
        (SCORE, HARD * 2 - 1, "binary", [-1, 1]),
        (SCORE, np.ones(6), "binary", [0, 1]),
        (HARD > 0, None, "binary", [False, True]),
        (HARD > 0, HARD, "binary", [0, 1]),
        (np.zeros(6), HARD, "binary", [0, 1]),
        (np.where(HARD, ">50K", "<=50K"), None, "binary", ["<=50K", ">50K"]),
        (np.where(HARD, 0.7, 0.2), HARD, "binary", [0, 1]),
        (TWO, None, "binary", [0, 1]),
        (THREE, None, "multiclass", [0, 1, 2]),
        (THREE, HARD, "multiclass", [0, 1, 2]),
        (THREE, KINDS + 1, "multiclass", [1, 2, 3]),
        (THREE, PETS, "multiclass", ["cat", "dog", "fox"]),
        (PETS, None, "multiclass", ["cat", "dog", "fox"]),
        (HARD, KINDS, "multiclass", [0, 1, 2]),
        (np.arange(20.0), np.arange(20), "multiclass", list(range(20))),
        (np.arange(21), None, "regression", []),
        (np.arange(21) % 3, np.arange(21), "regression", []),
        (np.append(np.arange(300) % 3, 0.5), None, "regression", []),
        (SCORE * 10 + 0.5, None, "regression", []),
        (SCORE, SCORE[::-1], "regression", []),
        (SCORE, KINDS, "regression", []),
        (np.full(6, 7.5), None, "regression", []),
    ],
)
def test_the_task_and_its_classes_are_inferred(y_pred, y_true, task, classes):
    outcomes = read(y_pred, y_true=y_true).outcomes
    assert (outcomes.task, repr(outcomes.classes)) == (task, repr(classes))


@pytest.mark.parametrize(
    ("y_pred", "options"),
    [
        (SCORE[:, None], {}),
        (TWO, {}),
        (TWO[:, ::-1], {"classes": ["yes", "no"]}),
        (pd.DataFrame(TWO), {}),
        (pl.DataFrame(TWO), {}),
        (pd.DataFrame({"yes": SCORE, "no": 1 - SCORE}), {}),
        (pd.DataFrame({"p0": 1 - SCORE, "p1": SCORE}), {"classes": ["no", "yes"]}),
        (pd.Series(SCORE).astype("Float64"), {}),
        (pd.Series(SCORE).astype("category"), {}),
        ([str(score).replace(".", ",") for score in SCORE], {}),
        ([f"{score:.0%}" for score in SCORE], {}),
    ],
)
def test_binary_scores_in_any_form_are_those_of_the_positive_class(y_pred, options):
    outcomes = read(y_pred, y_true=WORDS, **options).outcomes
    np.testing.assert_allclose(outcomes.models[None].scores, SCORE)
    assert outcomes.models[None].predicted.tolist() == outcomes.truth.tolist() == HARD.tolist()


@pytest.mark.parametrize(
    "y_true",
    [
        HARD > 0,
        HARD.astype(str),
        pd.Categorical(WORDS, categories=["yes", "maybe", "no"]),
        pd.Series(HARD).astype("category"),
        ["no", " yes", "No", "yes ", "YES", "no"],
        np.eye(2)[HARD],
        pd.get_dummies(WORDS),
    ],
)
def test_truth_in_any_form_marks_the_same_rows(y_true):
    assert read(SCORE, y_true=y_true).outcomes.truth.tolist() == HARD.tolist()


def test_options_override_what_is_inferred():
    other = read(TWO, y_true=WORDS, positive="no", threshold=0.85).outcomes
    np.testing.assert_allclose(other.models[None].scores, 1 - SCORE)
    assert other.models[None].predicted.tolist() == [1, 0, 0, 0, 0, 0]
    assert other.truth.tolist() == (1 - HARD).tolist()
    assert read(SCORE, classes=["good", "bad"]).outcomes.classes == ["good", "bad"]
    assert read(SCORE, positive="fraud").outcomes.classes == ["not fraud", "fraud"]
    assert read(KINDS, task="regression").outcomes.models[None].scores.tolist() == KINDS.tolist()
    assert len(read(np.arange(40), task="multiclass").outcomes.classes) == 40
    assert read(TWO, task="multiclass").outcomes.models[None].scores.shape == (6, 2)


def test_the_columns_of_each_model_are_matched_by_name():
    named = pd.DataFrame(THREE, columns=["cat", "dog", "fox"])
    models = {"a": named[["fox", "cat", "dog"]], "b": named, "bare": THREE, "hard": PETS}
    outcomes = read(models, y_true=PETS).outcomes
    assert outcomes.classes == ["cat", "dog", "fox"]
    for name in ("a", "b", "bare"):
        np.testing.assert_equal(outcomes.models[name].scores, THREE)
    np.testing.assert_equal(outcomes.models["hard"].scores, np.eye(3)[KINDS])


def test_a_predict_function_is_read_like_the_predictions():
    outcomes = read(SCORE, y_true=WORDS, positive="no").outcomes
    np.testing.assert_allclose(outcomes.read_like(TWO, 6).scores, 1 - SCORE)
    assert outcomes.read_like(["yes", "yes"], 2).scores.tolist() == [0, 0]
    with pytest.raises(ValueError, match="in that order or sorted"):
        read(SCORE, classes=["good", "bad"]).outcomes.read_like(TWO, 6)


@pytest.mark.parametrize("gap", [None, np.nan, ""])
def test_missing_truth_is_kept_with_a_note(gap):
    sample = read(SCORE, y_true=[*WORDS[:5].tolist(), gap])
    np.testing.assert_equal(sample.outcomes.truth, [*HARD[:5], np.nan])
    assert "y_true is missing on 1 row" in sample.notes[0]


@pytest.mark.parametrize(
    ("y_pred", "y_true", "words"),
    [
        (np.tile(SCORE, 9), np.tile(np.where(HARD, "bad", "good"), 9), "pass positive='bad'"),
        (np.tile(THREE[:, ::-1], (30, 1)), np.tile(PETS, 30), "name them with classes="),
        (HARD, SCORE, "may be swapped"),
        (KINDS, HARD, "predicts 2, which y_true never holds"),
        (WORDS, [*WORDS[:5], "?"], "'?' is read as a class"),
    ],
)
def test_a_doubtful_reading_gets_a_note(y_pred, y_true, words):
    assert words in " ".join(read(y_pred, y_true=y_true).notes)


@pytest.mark.parametrize(
    ("y_pred", "options", "words"),
    [
        (np.log(SCORE / (1 - SCORE)), {"y_true": PETS}, "logits.*expit"),
        (SCORE * 100 + 0.5, {"task": "multiclass"}, "y_pred / 100"),
        (np.log(THREE), {}, "logits.*softmax"),
        (THREE * 0.99, {}, r"do not sum to 1 \(row 0 sums to 0.99\)"),
        (WORDS, {"y_true": np.char.add(WORDS, ".")}, r"'no\.', 'yes\.'.*'no', 'yes'"),
        (WORDS, {"y_true": np.where(HARD, "yes.", "no")}, "spell a label in two ways"),
        (HARD * 2 - 1, {"y_true": HARD}, "two labels each, but not the same two"),
        (SCORE * 1e200, {"task": "regression"}, "too extreme"),
        (HARD, {"y_true": WORDS}, r"\('no', 'yes'\) and y_pred \(0, 1\) share no label"),
        (pd.DataFrame(TWO, columns=["a", "b"]), {"y_true": WORDS}, "'no', 'yes'.*'a', 'b'"),
        ([0.1, np.nan, 0.3, np.inf], {}, r"infinite in 2 rows of 4 \(the first: 1, 3\)"),
        (["a", None, "b"], {}, "missing or infinite in 1 row"),
        (["0.2", "error", "0.7"], {}, "mixes scores"),
        (SCORE, {"y_true": PETS}, "one column of scores, but there are 3 classes"),
        (THREE, {"y_true": WORDS}, "3 columns, but there are 2 classes.*classes="),
        (THREE, {"positive": 1}, "positive= is for a binary task"),
        (THREE, {"task": "regression"}, "a regression has one"),
        (WORDS, {"task": "regression"}, "must be one column of numbers"),
        (SCORE, {"y_true": WORDS, "positive": "si"}, "positive='si' is not a class"),
        (SCORE, {"y_true": ["no"] * 6}, "only the class 'no'.*classes="),
        (SCORE, {"y_true": [None] * 6}, "missing on every row"),
        (SCORE, {"y_true": TWO}, "they go in y_pred"),
        (SCORE, {"task": "classification"}, "task must be one of"),
        (SCORE, {"threshold": 50}, "threshold must be a number from 0 to 1"),
        (SCORE, {"max_levels": 0}, "max_levels must be"),
        ({"a": SCORE, "b": SCORE * 9.1}, {}, r"disagree on the task: y_pred\['b'\]"),
        ({"a": THREE, "b": TWO}, {}, r"y_pred\['b'\] has 2 columns, but there are 3"),
        ({"a": HARD, "b": WORDS}, {}, "share no label"),
        (
            {"a": pd.DataFrame(TWO, columns=["u", "v"]), "b": pd.DataFrame(TWO, columns=[5, 6])},
            {},
            "disagree on the classes",
        ),
    ],
)
def test_what_cannot_be_understood_is_refused_with_the_fix(y_pred, options, words):
    with pytest.raises(ValueError, match=words):
        read(y_pred, **options)


def test_a_model_in_place_of_its_predictions_is_refused():
    class Model:
        def predict(self, X):
            return X

    with pytest.raises(TypeError, match="pass its predictions"):
        read_sample([1, 2], Model())
