"""A program written against the second release, commit 7442fb4, on a table long enough for batches.

`long_results.json` is what it gave there. To record it again, run
`python -m tests.released.long_program` with a Python that has that commit installed, and never
with a later one.
"""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

import ethik_widget as ew
from tests.released.program import record

RESULTS = Path(__file__).with_name("long_results.json")
N = 70_000
TAUS = [-1, -0.4, 0, 0.3, 1]


def table(seed, shift=0.0):
    """No column has a tail, so that no band depends on how tails are allowed for."""
    random = np.random.RandomState(seed)
    age = random.uniform(18, 80, N) + shift
    X = pd.DataFrame(
        {
            "age": age,
            "hours": np.round(50 - 0.2 * age + random.uniform(-10, 10, N)),
            "rate": np.where(random.rand(N) < 0.1, np.nan, random.uniform(0, 1, N)),
            "sex": random.choice(["F", "M"], N),
            "town": random.choice(list("abcdefghij"), N),
        }
    )
    score = 1 / (1 + np.exp(-0.05 * (age - 50) - (X["sex"] == "M") + random.normal(0, 0.5, N)))
    return X.assign(score=score, truth=1 * (random.rand(N) < score), weight=random.gamma(9, 1, N))


@cache
def audit(kind):
    rows, options = table(0), {"y_true": "truth", "group_by": "sex"}
    if kind == "weighted":
        return ew.Audit(rows, "score", sample_weight="weight", **options)
    rows = rows.drop(columns="weight")
    if kind == "partitions":
        import dask.dataframe as dd

        rows = dd.from_pandas(rows, npartitions=3)
    return ew.Audit(rows, "score", **options)


def results(kind):
    one, banded = audit(kind), {"taus": TAUS, "band": 0.95}
    yield "alone", one.curves(["age", "sex=F"], ["mean", "tpr"], taus=TAUS)
    yield "given", one.curves("age", ["mean", "parity_gap"], given={"town=a": 0.2}, **banded)
    yield "to a boundary", one.curves("sex=F", "variance", given={"hours": 0.2}, **banded)
    yield "on a boundary", one.curves("age", "mean", given={"sex=F": 1}, **banded)
    yield "with gaps", one.curves("rate", "brier", given={"age": 0.2}, **banded)
    yield "holding", one.curves("age", "mean", hold="others", taus=[-0.2, 0.3], band=0.95)
    yield "repeated", one.curves("sex=F", "mean", given={"sex=M": ew.Mean(0.5)}, taus=3)
    yield "surface", one.surface("age", "hours", taus=3)
    scenario = one.stress({"age": 0.4, "rate": -0.3})
    yield "scenario", scenario.indicators(0.95, names=["mean", "f1", "tpr_gap"])
    yield "difference", pd.DataFrame([scenario.difference("accuracy")])
    yield "contributions", scenario.contributions("mean").assign(status="")
    matched = one.match(table(1)[["age", "town"]].query("age > 20 or town < 'e'"))
    yield "match", matched.indicators(0.95, names=["mean", "accuracy"])


def in_memory():
    yield from results("plain")
    yield "ranks", audit("plain").curves("age", "auc", given={"town=a": 0.2}, taus=TAUS, band=0.9)


def weighted():
    yield from results("weighted")


def partitions():
    yield from results("partitions")


PARTS = (in_memory, weighted, partitions)

if __name__ == "__main__":
    record(PARTS, RESULTS)
