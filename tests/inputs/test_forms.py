"""Ordinary forms of the arguments give the numbers of the plain one."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.metrics import log_loss

import ethik_widget as ew

N = 400
rng = np.random.default_rng(0)
THREE = rng.dirichlet([1, 1, 1], N)
KINDS = rng.integers(3, size=N)
FRAME = pd.DataFrame(
    {
        "age": rng.integers(18, 80, N),
        "sex": rng.choice(["F", "M"], N),
        "old": rng.random(N),
        "new": rng.random(N),
        "default": rng.integers(2, size=N),
        "w": rng.random(N),
    }
)


def value(audit, indicator, **keys):
    return audit.stress({}).value(indicator, **keys)


@pytest.mark.parametrize("wrap", [pd.DataFrame, pl.from_pandas, pa.table, dict])
def test_named_columns_are_arguments_and_not_features(wrap):
    names = {"y_true": "default", "sample_weight": "w"}
    audit = ew.Audit(wrap(FRAME), {"v1": "old", "v2": "new"}, **names)
    assert audit.features == ["age", "sex=F", "sex=M"]
    expected = log_loss(FRAME["default"], FRAME["new"], sample_weight=FRAME["w"])
    assert value(audit, "log_loss", model="v2") == pytest.approx(expected)
    with pytest.raises(KeyError, match="'default' is y_true, so it is not a feature"):
        audit.stress({"default": 1})

    def predict(rows):
        assert list(
            rows.column_names if isinstance(rows, pa.Table) else getattr(rows, "columns", rows)
        ) == ["age", "sex"]
        return np.asarray(rows["age"]) / 100

    table = audit.partial_dependence("age", predict, taus=3)
    assert table["value"].tolist() == pytest.approx(table["target"] / 100)


def test_explore_takes_names_too():
    widget = ew.explore(FRAME, "old", y_true="default", sample_weight="w", group_by="sex")
    assert widget.audit.features == ["age", "sex=F", "sex=M", "new"]


def test_a_list_of_names_is_a_column_for_each_class():
    frame = FRAME.assign(a=THREE[:, 0], b=THREE[:, 1], c=THREE[:, 2])
    assert value(ew.Audit(frame, ["c", "a", "b"]), "mean", label="a") == pytest.approx(
        THREE[:, 0].mean()
    )


@pytest.mark.parametrize("argument", ["y_pred", "y_true", "sample_weight", "exposure"])
def test_a_misspelt_name_is_refused_with_the_nearest(argument):
    with pytest.raises(KeyError, match=f"no column for {argument} named 'defalt'.*'default'"):
        ew.Audit(FRAME, **{"y_pred": "old", argument: "defalt"})


class SparkVector:
    def __init__(self, row):
        self.toArray = lambda: row


def spark_record(row):
    return {"type": 0, "size": 3, "indices": [2, 0, 1], "values": list(row[[2, 0, 1]])}


VECTORS = {
    "arrays": pd.Series(list(THREE)),
    "lists": pd.Series(THREE.tolist()),
    "frame": pd.DataFrame({"probability": list(THREE)}),
    "arrow-backed": pd.Series(THREE.tolist(), dtype=pd.ArrowDtype(pa.list_(pa.float64()))),
    "dicts": pd.Series([{2: c, 0: a, 1: b} for a, b, c in THREE]),
    "polars list": pl.Series(THREE.tolist()),
    "polars array": pl.Series("p", THREE.astype(np.float32)),
    "polars struct": pl.DataFrame(THREE, schema=["0", "1", "2"]).to_struct(),
    "arrow": pa.array(THREE.tolist()),
    "spark": pd.Series(map(SparkVector, THREE)),
    "spark in Parquet": pa.array(map(spark_record, THREE)),
}


@pytest.mark.parametrize("form", VECTORS)
def test_a_column_of_vectors_is_a_column_for_each_class(form):
    audit = ew.Audit(FRAME, VECTORS[form], y_true=KINDS)
    assert value(audit, "log_loss") == pytest.approx(log_loss(KINDS, THREE))


def test_vectors_may_be_named_and_must_be_whole():
    frame = pl.DataFrame({"age": FRAME["age"], "p": THREE.astype(np.float32)})
    assert value(ew.Audit(frame, "p"), "mean", label=2) == pytest.approx(THREE[:, 2].mean())
    kept = ew.Audit(frame, THREE).partial_dependence("age", lambda rows: rows["p"], taus=3)
    assert kept["value"][:3].tolist() == pytest.approx(THREE.mean(axis=0))
    with pytest.raises(ValueError, match="missing or infinite in 1 row"):
        ew.Audit([1, 2], pd.Series([[0.2, 0.8], None]))
    with pytest.raises(ValueError, match="differ in length"):
        ew.Audit([1, 2], pd.Series([[0.2, 0.8], [1.0]]))


def to_bfloat16(numbers):
    bits = numbers.astype(np.float32).view(np.uint32)
    return ((bits + 0x8000) & 0xFFFF0000).view(np.float32)


@pytest.mark.parametrize("n_classes", [3, 10])
@pytest.mark.parametrize(
    "saved",
    [
        lambda p: p.round(2),
        lambda p: p.round(3),
        lambda p: np.float32(p.round(2)),
        np.float16,
        to_bfloat16,
    ],
)
def test_rounded_probabilities_are_taken_as_they_are(saved, n_classes):
    scores = saved(np.random.default_rng(0).dirichlet(np.ones(n_classes), N))
    assert value(ew.Audit(FRAME, scores), "mean", label=1) == pytest.approx(
        scores[:, 1].mean(dtype=float)
    )


class Tensor:
    """PyTorch's refusals: NumPy can take neither a gradient nor a bfloat16."""

    def __init__(self, values, dtype="torch.bfloat16", grad=True):
        self.values, self.dtype, self.grad, self.shape = values, dtype, grad, np.shape(values)

    def detach(self):
        return Tensor(self.values, self.dtype, False)

    def cpu(self):
        return self

    def float(self):
        return Tensor(self.values, "torch.float32", self.grad)

    def __array__(self, dtype=None, copy=None):
        if self.grad or self.dtype == "torch.bfloat16":
            raise TypeError("cannot convert")
        return np.asarray(self.values)


@pytest.mark.parametrize("wrap", [Tensor, lambda rows: [Tensor(row) for row in rows]])
def test_tensors_may_be_bfloat16_and_carry_gradients(wrap):
    audit = ew.Audit({"age": wrap(FRAME["age"].to_numpy())}, wrap(THREE), y_true=wrap(KINDS))
    assert value(audit, "log_loss") == pytest.approx(log_loss(KINDS, THREE))


@pytest.mark.parametrize(
    ("y_pred", "y_true", "words"),
    [
        (pd.DataFrame(THREE).assign(label=KINDS), None, r"label column \('label'\)"),
        (np.c_[KINDS, THREE], None, r"label column \(0\)"),
        (FRAME[["default", "old"]], None, r"label column \('default'\)"),
        (FRAME[["old", "sex"]], None, r"label column \('sex'\)"),
        (FRAME[["old", "new"]], None, "several outputs"),
        (100 * THREE + 1, 100 * THREE, "several outputs"),
        (THREE, THREE > 0.3, "several outputs"),
        (np.c_[FRAME["sex"], FRAME["sex"]], None, "several outputs"),
        ([THREE, FRAME[["old", "new"]].to_numpy()], None, "several outputs"),
        (np.stack([THREE, THREE], axis=1), None, "several outputs"),
        (THREE.round(2) * [1, 1, 0], None, "do not sum to 1"),
    ],
)
def test_columns_that_are_not_one_models_probabilities_are_named_for_what_they_are(
    y_pred, y_true, words
):
    with pytest.raises(ValueError, match=words):
        ew.Audit(FRAME, y_pred, y_true=y_true)


AGES = FRAME["age"].to_numpy()


@pytest.mark.parametrize(
    ("clean", "code"),
    [
        *((AGES, code) for code in (-1, -9, -99, -999, 999, 9999)),
        (np.float32(AGES), -999.9),
        (1000 * AGES, -999),
        (AGES - 50, -9999),
        (THREE[:, 0], -1),
        (KINDS + 1, 99),
    ],
)
def test_a_code_for_missing_is_noted_and_left_as_it_is(clean, code):
    cells = np.where(np.arange(N) % 20, clean, code).astype(clean.dtype)
    audit = ew.Audit({"x": cells}, FRAME["old"])
    [note] = audit.notes
    assert f"{code} (in 20 rows)" in note
    assert f"replace({code}, np.nan)" in note
    assert audit.curves("x", taus=[0])["target"][0] == pytest.approx(cells.mean(dtype=float))
    assert str(code) in ew.Audit(AGES, 1.5 * clean, y_true=cells, task="regression").notes[0]


@pytest.mark.parametrize(
    "cells",
    [
        KINDS - 1,
        np.arange(N) % 100,
        np.arange(N) % 40 - 1,
        np.clip(rng.normal(size=N), -1, 1),
        np.array([9, 19, 99])[KINDS],
        np.array([99, 199, 999])[KINDS],
        np.minimum(rng.lognormal(6, 1, N), 999),
        np.maximum(rng.normal(0, 500, N), -999),
    ],
)
def test_values_that_only_look_like_codes_get_no_note(cells):
    assert ew.Audit({"x": cells}, FRAME["old"]).notes == []


@pytest.mark.parametrize("name", ["adult", "boston", "credit"])
def test_the_example_tables_hold_no_code(name):
    X, y_pred, y_true = getattr(ew.datasets, name)()
    assert not any("code" in note for note in ew.Audit(X, y_pred, y_true=y_true).notes)


def test_full_width_letters_split_no_level_and_change_no_name():
    X = {"city": ["Tokyo", "Ｔｏｋｙｏ", "Tokyo", "Osaka"], "unit": ["m²", "ft²"] * 2}
    audit = ew.Audit(X, [0.1, 0.2, 0.3, 0.4])
    assert audit.features == ["city=Osaka", "city=Tokyo", "unit=ft²", "unit=m²"]
    matched = audit.match({"city": ["Ｏｓａｋａ", "Tokyo"]}, features="city")
    assert matched.value("mean") == pytest.approx((0.4 + 0.2) / 2)


def widened(cells):
    return np.float64(np.float32(cells))


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (np.float64, np.float32),
        (np.float32, np.float64),
        (np.float64, widened),
        (widened, np.float64),
        (np.float32, np.float16),
        (np.float16, np.float64),
        (np.float64, lambda cells: pl.Series(cells, dtype=pl.Float32)),
        (pd.Categorical, np.float32),
    ],
)
def test_a_match_is_the_same_in_any_float_width(ours, theirs):
    values = [0.1, 0.2, 0.7, 0.9]
    old, new = np.repeat(values, 100), np.repeat(values, [160, 120, 80, 40])
    matched = ew.Audit({"x": ours(old)}, 100 * old + 0.5).match({"x": theirs(new)})
    assert (matched.value("mean"), matched.notes) == (pytest.approx(100 * new.mean() + 0.5), [])


def test_an_interval_ends_at_the_float32_that_prints_alike():
    audit = ew.Audit({"x": np.float32([0.1, 0.2, 0.3, 0.4])}, [0.1, 0.2, 0.3, 0.4])
    for ask in (ew.Shares({(0, 0.2): 0.8}), ew.Quantile(0.8, 0.2)):
        assert list(audit.stress({"x": ask}).weights) == pytest.approx([1.6, 1.6, 0.4, 0.4])


def test_a_match_past_the_limit_is_refused_before_anything_is_binned(monkeypatch):
    monkeypatch.delattr("ethik_widget.analysis.matching.match.mean_margin")
    X = np.random.default_rng(0).normal(size=(500, 2001))
    with pytest.raises(ValueError, match="number of constraints"):
        ew.Audit(X, X[:, 0]).match(X)
