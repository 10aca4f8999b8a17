"""One table, in memory and in partitions, and a count of the passes over it."""

from itertools import pairwise

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
from scipy.special import expit

import ethik_widget as ew

ROWS = 24_000


def loans(n=ROWS, seed=0):
    """Sorted by region, so that partitions lack levels. Only late rows miss their savings."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "age": rng.normal(40, 10, n),
            "income": rng.lognormal(10, 0.8, n),
            "children": rng.poisson(1.2, n),
            "savings": rng.gamma(2, 3, n),
            "opened": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=n), "D"),
            "region": np.sort(rng.choice(["east", "north", "south"], n, p=[0.5, 0.3, 0.2])),
            "owner": rng.random(n) < 0.4,
            "loan": rng.uniform(1, 9, n),
        }
    )
    table.loc[(table.index > 0.7 * n) & (rng.random(n) < 0.3), "savings"] = np.nan
    risk = (40 - table["age"]) / 15 - np.log(table["income"] / 22e3) + table["children"] / 3 - 1
    table["score"] = expit(risk + rng.normal(0, 0.5, n))
    table["default"] = (rng.random(n) < table["score"] ** 1.1).astype(int)
    return table


def in_parts(table, cuts=(0, 0.05, 0.05, 0.4, 0.75, 1)):
    """Uneven partitions, of which one is empty."""
    ends = (np.array(cuts) * len(table)).astype(int)
    parts = [dask.delayed(table.iloc[a:b]) for a, b in pairwise(ends)]
    return dd.from_delayed(parts, meta=table.iloc[:0], verify_meta=False)


def twins(table, y_pred="score", **options):
    """The audit in memory, and that in partitions."""
    return ew.Audit(table, y_pred, **options), ew.Audit(in_parts(table), y_pred, **options)


def assert_same(ours, theirs, tolerance=1e-7, but=()):
    ours, theirs = (table.drop(columns=list(but)) for table in (ours, theirs))
    for name in [name for name in ("target", "baseline", "value") if name in ours]:
        if ours[name].dtype.kind in "OM":  # with dates among them
            ours, theirs = (t.assign(**{name: t[name].map(_seconds)}) for t in (ours, theirs))
    pd.testing.assert_frame_equal(ours, theirs, rtol=tolerance, atol=tolerance, check_exact=False)


def _seconds(value):
    return value.timestamp() if isinstance(value, pd.Timestamp) else value
