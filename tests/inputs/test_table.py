"""Names, and the ways back from a feature to the user's own table."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

from ethik_widget.inputs.table.containers import copy_table
from ethik_widget.inputs.table.encoding import UNSEEN, encode
from ethik_widget.inputs.table.reading import read_table

PEOPLE = pd.DataFrame(
    {
        "age": [30, 41, 25, 58],
        "sex": [" Female", " Male", " Male", " Female"],
        "job": pd.Categorical([3, 1, 2, None]),
        "seen": pd.date_range("2024-01-01", periods=4, tz="Europe/Paris"),
        "site": ["here"] * 4,
    },
    index=list("wxyz"),
)


@pytest.fixture(scope="module")
def table():
    return read_table(PEOPLE)


def test_a_selection_keeps_its_order_and_expands_columns(table):
    names = [feature.name for feature in table.select(["sex", "age", "sex=Male"])]
    assert names == ["sex=Female", "sex=Male", "age"]


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("agee", r"^no feature 'agee'; did you mean 'age'\?"),
        ("sex=female", "did you mean 'sex=Female'"),
        ("sex", "pick a level: 'sex=Female', 'sex=Male'"),
        ("site=here", "left out because it is constant"),
        ("zzz", "the choices are 'age'"),
    ],
)
def test_an_unknown_feature_says_what_to_ask_for(table, name, words):
    with pytest.raises(KeyError, match=words):
        table.feature(name)


@pytest.mark.parametrize(
    "labels",
    [
        [7, 3],
        pd.MultiIndex.from_tuples([("a", 1), ("a", 2)]),
        ["a=b", "<b>$x_1$</b>"],
        ["'\"", "🙂"],
    ],
)
def test_any_label_is_text_and_leads_back_to_itself(labels):
    table = read_table(pd.DataFrame([[1, 2], [3, 5]], columns=labels))
    assert list(table.features) == [str(label) for label in labels]
    for label in labels:
        [feature] = table.select(label)
        assert table.origin(feature.name) == (label, None)


def test_spaces_around_a_name_are_dropped_unless_they_tell_two_columns_apart():
    table = read_table({"age": [1, 2], " hours ": [3, 5]})
    assert table.feature(" hours ") is table.feature("hours")
    assert table.origin("hours") == (" hours ", None)
    assert read_table({"a": [1, 2], "a ": [3, 5]}).values("a ").tolist() == [3, 5]


def test_an_arrays_column_is_known_by_its_position_too():
    table = read_table(np.array([[1, 2], [3, 5]]))
    assert table.feature(1).name == "x1"
    assert table.origin("x1") == (1, None)


@pytest.mark.parametrize(
    ("X", "words"),
    [
        (pd.DataFrame([[1, 2], [3, 4]], columns=["a", "a"]), "more than one column named 'a'"),
        (pd.DataFrame([[1, 2], [3, 4]], columns=[1, "1"]), "more than one column named '1'"),
        (pa.table([[1, 2], [3, 4]], names=["a", "a"]), "more than one column named 'a'"),
        ({"a": ["b", "c"], "a=b": [1, 2]}, r"both be named 'a=b' \(from 'a', 'a=b'\)"),
        ({"a": ["b", "c"], "a=b": ["d", "e"]}, "both be named 'a=b'"),
    ],
)
def test_two_things_with_one_name_are_refused(X, words):
    with pytest.raises(ValueError, match=words):
        read_table(X)


def test_a_level_is_found_however_it_is_spelt(table):
    assert [table.level_code("sex", level) for level in ("Male", " Male", "MALE")] == [1, 1, 1]
    assert [table.level_code("job", level) for level in (2, 2.0, "2", None)] == [1, 1, 1, -1]
    assert table.origin("job=2") == ("job", 2)
    with pytest.raises(KeyError, match="'Female', 'Male'"):
        table.level_code("sex", "Other")


def test_a_date_goes_in_and_comes_back_in_the_columns_zone(table):
    seconds = table.to_number("seen", "2024-01-02")
    assert seconds == pd.Timestamp("2024-01-01 23:00", tz="UTC").timestamp()
    assert table.to_user("seen", seconds) == PEOPLE["seen"].iloc[1]
    assert table.to_user("seen", np.array([seconds, np.nan]))[1] is pd.NaT
    with pytest.raises(ValueError, match="takes a date"):
        table.to_number("seen", "soon")
    with pytest.raises(TypeError, match="takes a number"):
        table.to_number("age", "2024-01-02")


def test_rows_are_taken_as_the_user_gave_them(table):
    pd.testing.assert_frame_equal(table.take([3, 0, 3]), PEOPLE.iloc[[3, 0, 3]])
    matrix = np.array([[0, 5], [2, 0], [0, 7]])
    taken = read_table(sparse.csr_array(matrix)).take([2, 1, 2])
    np.testing.assert_equal(taken.to_numpy(), matrix[[2, 1, 2]])


@pytest.mark.parametrize(
    ("feature", "value", "changed"),
    [
        ("age", 38.5, {"age": 38.5}),
        ("sex=Male", 1, {"sex": " Male"}),
        ("sex=Male", 0, {"sex": " Female"}),
        ("job=2", 1, {"job": pd.Categorical([2] * 4, categories=[1, 2, 3])}),
    ],
)
def test_a_column_is_set_in_the_spelling_that_the_model_knows(table, feature, value, changed):
    pd.testing.assert_frame_equal(table.with_value(feature, value), PEOPLE.assign(**changed))


def test_a_level_of_many_cannot_be_set_to_zero(table):
    with pytest.raises(ValueError, match="does not say what 'job' becomes"):
        table.with_value("job=2", 0)


@pytest.mark.parametrize("wrap", [pl.DataFrame, pa.table, dict])
def test_a_column_is_set_in_the_users_kind_of_frame(wrap):
    X = wrap({"a": [1, 2], "b": ["u", None], "c": [3, None]})
    changed = read_table(X).with_value("a", 1.5)
    assert type(changed) is type(X)
    assert np.asarray(changed["a"]).tolist() == [1.5, 1.5]
    assert pd.isna(np.asarray(changed["b"])).tolist() == [False, True]
    np.testing.assert_equal(np.asarray(changed["c"]), [3, np.nan])


@pytest.mark.parametrize("wrap", [np.array, sparse.csr_matrix, sparse.csc_array])
def test_a_column_is_set_in_the_users_kind_of_matrix(wrap):
    X = wrap(np.array([[0, 5], [2, 0]]))
    changed = read_table(X).with_value("x0", 1.5)
    assert type(changed) is type(X)
    assert sparse.coo_array(changed).toarray().tolist() == [[1.5, 5], [1.5, 0]]


def test_a_new_table_is_read_with_the_first_ones_levels(table):
    new = {"sex": ["male", "Other", None], "job": [2.0, 2.0, 3.0], "age": ["old", "old", "young"]}
    encoded = encode(copy_table(pd.DataFrame(new)), table.source, table.columns)
    assert encoded.columns["sex"].tolist() == [1, UNSEEN, -1]
    assert encoded.columns["job"].tolist() == [1, 1, 2]
    assert encoded.unseen == {"sex": {"Other": 1}}
    assert "seen" not in encoded.columns
    assert list(encoded.unreadable) == ["age"]
