"""Every container gives what the same data gives as a plain pandas frame."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

from ethik_widget.inputs.sample import read_sample
from ethik_widget.inputs.table.reading import read_table

MATRIX = np.array([[0, 5], [2, 0], [0, 7], [9, 0], [4, 1]])
MIXED = {
    "age": [30, 41, None, 25, 58],
    "sex": ["F", "M", "M", None, "F"],
    "member": [True, False, True, True, False],
}
MIXED_FEATURES = {
    "age": [30, 41, np.nan, 25, 58],
    "age=(missing)": [0, 0, 1, 0, 0],
    "sex=F": [1, 0, 0, 0, 1],
    "sex=M": [0, 1, 1, 0, 0],
    "sex=(missing)": [0, 0, 0, 1, 0],
    "member": [1, 0, 1, 1, 0],
}
SCORES = [0.1, 0.9, 0.4, 0.6, 0.2]


class Tensor:
    def __array__(self, dtype=None, copy=None):
        return MATRIX


def features_of(X):
    table = read_table(X)
    return {name: table.values(name) for name in table.features}


MATRICES = {
    **{str(np.dtype(kind)): MATRIX.astype(kind) for kind in ("u1", "i2", "f2", "f4", ">f8", "g")},
    "objects": MATRIX.astype(object),
    "text": MATRIX.astype(str),
    "fortran": np.asfortranarray(MATRIX),
    "strided": np.repeat(MATRIX, 2, axis=0)[::2],
    "reversed": MATRIX[::-1].copy()[::-1],
    "masked": np.ma.masked_array(MATRIX),
    "lists": MATRIX.tolist(),
    "tuples": [tuple(row) for row in MATRIX],
    "__array__": Tensor(),
    "csr": sparse.csr_matrix(MATRIX),
    "csc": sparse.csc_array(MATRIX),
    "coo": sparse.coo_array(MATRIX),
    "lil": sparse.lil_matrix(MATRIX),
    "sparse frame": pd.DataFrame(MATRIX, columns=["x0", "x1"]).astype(pd.SparseDtype(int, 0)),
}
FRAMES = {
    "pandas": pd.DataFrame(MIXED),
    "nullable": pd.DataFrame(MIXED).convert_dtypes(),
    "arrow-backed": pd.DataFrame(MIXED).convert_dtypes(dtype_backend="pyarrow"),
    "objects": pd.DataFrame(MIXED, dtype=object),
    "polars": pl.DataFrame(MIXED),
    "polars categorical": pl.DataFrame(MIXED, schema_overrides={"sex": pl.Categorical}),
    "polars enum": pl.DataFrame(MIXED, schema_overrides={"sex": pl.Enum(["F", "M", "X"])}),
    "arrow": pa.table(MIXED),
    "arrow batch": pa.record_batch(MIXED),
    "arrow dictionary": pa.table(MIXED | {"sex": pa.array(MIXED["sex"]).dictionary_encode()}),
    "dict of lists": MIXED,
    "dict of series": dict(pd.DataFrame(MIXED).items()),
    "list of dicts": pd.DataFrame(MIXED).to_dict("records"),
    "record array": pd.DataFrame(MIXED).to_records(index=False),
}


@pytest.mark.parametrize("form", MATRICES)
def test_a_matrix_of_any_kind_gives_its_columns(form):
    np.testing.assert_equal(features_of(MATRICES[form]), {"x0": MATRIX[:, 0], "x1": MATRIX[:, 1]})


@pytest.mark.parametrize("form", FRAMES)
def test_a_frame_of_any_library_gives_the_same_features(form):
    features = features_of(FRAMES[form])
    assert list(features) == list(MIXED_FEATURES)
    np.testing.assert_equal(features, MIXED_FEATURES)


@pytest.mark.parametrize(
    ("column", "name"),
    [
        (pd.Series([3, 1, 2], name="age"), "age"),
        (pl.Series("age", [3, 1, 2]), "age"),
        (pd.Series([3, 1, 2]), "x0"),
        (pd.Index([3, 1, 2]), "x0"),
        (np.array([3, 1, 2]), "x0"),
        (pa.array([3, 1, 2]), "x0"),
        ([3, 1, 2], "x0"),
    ],
)
def test_one_column_is_a_table(column, name):
    np.testing.assert_equal(features_of(column), {name: [3, 1, 2]})


@pytest.mark.parametrize("wrap", [list, tuple, np.array, pd.Series, pl.Series, pa.array])
def test_predictions_come_in_any_container(wrap):
    outcomes = read_sample(MATRIX, wrap(SCORES), y_true=wrap(list("ababa"))).outcomes
    assert outcomes.models[None].scores.tolist() == SCORES
    assert outcomes.truth.tolist() == [0, 1, 0, 1, 0]


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("shape", [(70_000, 3), (1_500, 150)])
def test_a_matrix_larger_than_a_block_is_copied_whole(shape, order):
    matrix = np.array(np.random.default_rng(0).normal(size=shape), order=order)
    matrix[-1, -1] = np.nan
    columns = read_table(matrix).columns.values()
    np.testing.assert_equal(np.column_stack([column.values() for column in columns]), matrix)
    np.testing.assert_equal([column.minimum for column in columns], np.nanmin(matrix, axis=0))
    np.testing.assert_equal([column.maximum for column in columns], np.nanmax(matrix, axis=0))


def test_masked_cells_and_a_sparse_nan_fill_are_missing():
    expected = {"x0": [1, np.nan, 3], "x0=(missing)": [0, 1, 0]}
    np.testing.assert_equal(features_of(np.ma.masked_equal([1, -9, 3], -9)), expected)
    np.testing.assert_equal(features_of(pd.arrays.SparseArray([1, np.nan, 3])), expected)
    np.testing.assert_equal(features_of(sparse.csr_array([[1], [np.inf], [3]])), expected)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda cells: cells,
        lambda cells: cells[:, 0],
        lambda cells: pd.DataFrame(cells, columns=["x0", "x1"], copy=False),
        lambda cells: pd.Series(cells[:, 0], copy=False),
        lambda cells: {"x0": cells[:, 0]},
        lambda cells: pl.DataFrame({"x0": cells[:, 0]}),
        lambda cells: pa.table({"x0": cells[:, 0]}),
    ],
)
def test_changing_the_callers_data_later_changes_nothing(wrap):
    cells = np.array(MATRIX, dtype=float, order="F")
    scores, truth, weights = np.array(SCORES), np.array([0.0, 1, 0, 1, 0]), np.arange(5.0)
    sample = read_sample(wrap(cells), scores, y_true=truth, sample_weight=weights)
    for array in (cells, scores, truth, weights):
        array[:] = -1
    assert sample.table.values("x0").tolist() == MATRIX[:, 0].tolist()
    assert sample.table.take([3])["x0"].tolist() == [9]
    assert sample.outcomes.models[None].scores.tolist() == SCORES
    assert sample.outcomes.truth.tolist() == [0, 1, 0, 1, 0]
    np.testing.assert_allclose(sample.weights, np.arange(5) / 2)


def test_reading_changes_none_of_the_callers_objects():
    X = pd.DataFrame({"a": [1, np.inf, 3], "b": [" x", "X", "y"], "c": ["1,5", "?", "2"]})
    y_true = pd.Series([1.0, np.inf, 0.0])
    before = X.copy(), y_true.copy()
    read_sample(X, [0.2, 0.4, 0.6], y_true=y_true)
    pd.testing.assert_frame_equal(X, before[0])
    pd.testing.assert_series_equal(y_true, before[1])


@pytest.mark.parametrize(
    ("X", "error", "words"),
    [
        ("test.csv", TypeError, r"not the name 'test.csv'.*read_csv"),
        (None, TypeError, "X must be a frame, an array or a list"),
        ({1, 2, 3}, TypeError, "X must be a frame, an array or a list"),
        (pl.LazyFrame(MIXED), TypeError, r"X.collect\(\)"),
        (np.zeros((5, 4, 4)), ValueError, "ImageAudit"),
        ([[1, 2], [3]], ValueError, "differ in length"),
        ({"a": [1, 2, 3], "b": [1, 2]}, ValueError, r"X\['a'\] has 3 rows and X\['b'\] has 2"),
        (pd.DataFrame(index=range(5)), ValueError, "no columns"),
        (pd.DataFrame({"a": [1, 1]}), ValueError, "no column that can be stressed.*constant"),
    ],
)
def test_what_is_no_table_is_refused_with_the_fix(X, error, words):
    with pytest.raises(error, match=words):
        read_table(X)


@pytest.mark.parametrize("order", "CF")
def test_a_table_copied_on_two_threads_is_the_same_table(order):
    matrix = np.asarray(np.random.default_rng(0).random((300_001, 15)), order=order)
    table = read_sample(matrix, matrix[:, 0], n_jobs=2).table
    for column, expected in zip(table.columns.values(), matrix.T, strict=True):
        np.testing.assert_array_equal(column.values(), expected)
        assert (column.minimum, column.maximum) == (expected.min(), expected.max())
