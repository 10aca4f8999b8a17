"""Rows that belong together, across partitions."""

import dask.dataframe as dd
import numpy as np
import pytest

import ethik_widget as ew
from benchmarks.clusters import draw
from tests.partitions.tables import assert_same


@pytest.mark.parametrize(
    ("layout", "names", "tolerance"),
    [
        ("50 of 104", ["store_id"], 1e-6),
        ("5,000 of 3", ["store_id"], 2e-3),
        # The blocks of time are cut on the subsample.
        ("50 stores × 80 weeks", ["date", "store_id"], 0.05),
    ],
)
def test_they_are_found_and_give_the_bands_of_a_table_in_memory(layout, names, tolerance):
    rows = draw(layout, np.random.default_rng(0))
    table = rows.pop("X").assign(**rows).sample(frac=1, random_state=0, ignore_index=True)
    table["store_id"] = "s" + table["store_id"].astype(str)
    audits = [ew.Audit(X, "y_pred", y_true="y_true") for X in (dd.from_pandas(table, 3), table)]
    assert [sorted(one.cluster) for one in audits] == [names] * 2
    assert_same(
        *(one.curves("x", "bias", taus=[-0.3, 0, 0.3], band=0.95) for one in audits), tolerance
    )
    assert_same(*(one.stress({"x": 0.2}).contributions("mean") for one in audits), tolerance)
    later = dd.from_pandas(table[table["x"] > -1], 2)
    matched = (one.match(later, features="x").indicators(0.95, names="mean") for one in audits)
    assert_same(*matched, max(tolerance, 0.01))
    chances = [one.ranking("bias").set_index("column")["chance"]["x"] for one in audits]
    assert chances[0] == pytest.approx(chances[1], rel=0.5)
