"""The suites that `format-1.json` and `format-2.json` hold. Those files never change."""

import datetime

import pandas as pd

import ethik_widget as ew
from ethik_widget.analysis.origins import Matched, Searched, with_origin

EVERYTHING = ew.Suite(
    {
        "slider": {"age": 0.5, "sex=F": -1},
        "moments": {"age": [ew.Mean(45), ew.Sd(10)], ("age", "hours"): ew.Correlation(0.2)},
        "relative": {"income": ew.Times(0.9), "hours": ew.Plus(-2.5), "wait": ew.Plus("36h")},
        "shares": {
            "town": ew.Shares({"east": 0.5, "Évry": 0.5}),
            "grade": ew.Shares({1: 0.25, 2.5: 0.25, False: 0.5}),
            "age": ew.Shares({(None, 30): 0.4, pd.Interval(30, 50, closed="right"): 0.3}, mean=44),
        },
        "dates": {
            "opened": [
                ew.Mean(datetime.date(2024, 3, 1)),
                ew.Quantile(0.5, pd.Timestamp("2024-02-01T12:00")),
            ],
            7: ew.Mean(1.5),
        },
        "outcomes": {ew.OUTCOME: ew.Times(2), ew.PREDICTION.of(model="a", label=3): 0.2},
        "nothing": {},
    },
    indicators=["mean", ew.VaR(0.99, of="error"), ew.Gap(ew.Shortfall(0.9), ratio=True)],
    limits={"gini": (0.6, None), "ae_ratio": (0.9, 1.1), ew.Gap("fpr", reference=0): (None, 0.05)},
)

REMEMBERING = ew.Suite(
    EVERYTHING.scenarios
    | {
        "matched": with_origin(
            EVERYTHING.scenarios["shares"], Matched(600, 512.5, (("customer", 2.5),))
        ),
        "found": with_origin(
            EVERYTHING.scenarios["slider"],
            Searched("the lowest accuracy", "it held", (-0.02, -0.03, None, "few rows")),
        ),
    },
    indicators=EVERYTHING.indicators,
    limits=EVERYTHING.limits
    | {
        "gini": [(0.6, None), ew.Limit(-0.1, on="relative change", scenarios=["found"])],
        "mean": ew.Limit(None, 0.05, on="change", models=["a"]),
    },
    threshold={"a": 0.3, "b": 640},
    positive="bad",
    classes=["good", "bad"],
)
