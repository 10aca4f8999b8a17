"""Partitions that differ from each other are read as the one table that they make."""

from decimal import Decimal

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import ethik_widget as ew
from tests.partitions.tables import assert_same, in_parts, loans, twins

TABLE = loans(6000)[["age", "loan", "region", "score", "default"]]
HITS = ((TABLE["score"] >= 0.5) == TABLE["default"]).mean()


def test_a_series_of_other_files_is_refused(tmp_path):
    for at in range(3):
        part = TABLE[2000 * at : 2000 * (at + 1)]
        part.drop(columns="score").to_csv(tmp_path / f"rows {at}.csv", index=False)
        part[["score"]].to_csv(tmp_path / f"scores {at}.csv", index=False)
    table, scores = (dd.read_csv(tmp_path / f"{name} *.csv") for name in ("rows", "scores"))
    with pytest.raises(ValueError, match=r"y_pred comes from another.*merge the two on a key"):
        ew.Audit(table, scores["score"], y_true="default")


def test_a_series_whose_rows_are_certain_is_paired():
    unknown, known = in_parts(TABLE), dd.from_pandas(TABLE, 3)
    for table, scores in [
        (unknown[["age", "default"]], unknown["score"] * 1.0),
        (known[["age", "default"]], dd.from_pandas(TABLE["score"][::-1], 5)),
    ]:
        audit = ew.Audit(table, scores, y_true="default")
        assert audit.stress({}).value("accuracy") == pytest.approx(HITS)


@pytest.mark.parametrize(
    ("change", "options"),
    [({"age": np.nan}, {}), ({"loan": 0.0}, {"sample_weight": "loan"})],
)
def test_a_partition_with_no_value_or_no_weight(change, options, monkeypatch):
    monkeypatch.setattr("ethik_widget.inputs.partitions.table.DRAWN_ROWS", 1000)
    table = loans(30_000)[list(TABLE)]
    table.loc[:3000, list(change)] = list(change.values())
    near, far = twins(table, y_true="default", **options)
    assert_same(near.curves("age", taus=5), far.curves("age", taus=5), 1e-6)


def test_empty_rows_are_left_out():
    far = ew.Audit(in_parts(TABLE.reindex(range(6003))), "score", y_true="default")
    assert far.stress({}).value("accuracy") == pytest.approx(HITS)
    assert "3 rows empty in every column" in far.notes[-1]


def test_ordered_categories_that_differ_keep_their_order():
    def part(*grades):
        cells = pd.Categorical(np.resize(grades, 60), grades, ordered=True)
        return pd.DataFrame({"grade": cells, "score": np.linspace(0.1, 0.9, 60)})

    parts = [part("low", "high"), part("low", "mid", "high"), part("high", "top")]
    table = dd.from_delayed(list(map(dask.delayed, parts)), meta=parts[0][:0], verify_meta=False)
    audit = ew.Audit(table, "score")
    assert audit.features == ["grade=low", "grade=mid", "grade=high", "grade=top"]
    assert audit.curves("grade=high", taus=[0])["target"].item() == pytest.approx(80 / 180)


def test_decimals_of_a_long_table_are_numbers(tmp_path):
    cents = np.arange(1, 21_001) * 7
    table = loans(len(cents))[["age", "score"]]
    table.assign(lent=[Decimal(int(one)) / 100 for one in cents]).to_parquet(tmp_path / "a.parquet")
    audit = ew.Audit(dd.read_parquet(tmp_path / "a.parquet"), "score", exposure="lent")
    assert audit.stress({}).value("total") == pytest.approx(table["score"] @ cents / 100)


def test_a_later_table_in_partitions_is_read_through_the_schema():
    table = TABLE.assign(other=1 - TABLE["score"], channel="branch")
    columns = ["score", "other"]
    audit = ew.Audit(table, columns, y_true="default", classes=[1, 0], sample_weight="loan")
    for y_pred in (None, columns):
        matched = audit.match(in_parts(table.assign(channel="web")), y_pred=y_pred)
        np.testing.assert_allclose(matched.weights, audit.stress({}).weights, rtol=1e-6)
        assert "channel was not matched" in matched.notes[0]
