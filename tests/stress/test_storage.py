"""Specs as JSON, and scenarios as pickles."""

import datetime
import json
import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import ethik_widget as ew
from ethik_widget.stress.specs.ask import KINDS
from ethik_widget.stress.storage import spec_from_json, spec_to_json
from tests.people import people

X, SCORE, TRUTH = people()
NOON = pd.Timestamp("2024-03-01 12:00:00.000000001", tz="Europe/Paris")
SPECS = [
    {},
    {"age": 0.5, "hours": 0, 3: -1},
    {"age": [ew.Mean(45)], "hours": [0.1, ew.Sd(5.5), ew.Quantile(0.1, 20), ew.Quantile(0.9, 50)]},
    {("age", "hours"): ew.Correlation(-0.3)},
    {ew.OUTCOME: ew.Times(2), ew.OUTCOME.of(label="c"): 0.1},
    {"age": ew.Times(0.9), "hours": ew.Plus(-5), "day": ew.Plus(pd.Timedelta(days=-30))},
    {ew.PREDICTION: ew.Mean(np.float32(0.25)), ew.PREDICTION.of(model="new", label=0): 0.1},
    {"level": ew.Shares({"1": 0.1, 2: 0.2, True: 0.1, 2.5: 0.1, None: 0.1, "inf": 0, "é": 0})},
    {"age": ew.Shares({(None, 30): 0.2, (30, np.inf): 0.3, (-np.inf, 0): 0})},
    {"age": ew.Shares({pd.Interval(1, 3, "left"): 0.5, pd.Interval(3.0, np.inf, "both"): 0.5})},
    {"day": [ew.Mean(NOON), ew.Sd(-pd.Timedelta(-1, "ns")), ew.Quantile(0.5, "2024-01-01")]},
    {"day": ew.Shares({(datetime.date(2024, 1, 1), datetime.datetime(2024, 2, 1, 8)): 0.5})},
    {"day": ew.Shares({pd.Interval(NOON, NOON + pd.Timedelta(days=1)): 0.5})},
    {"day": ew.Mean(np.datetime64("2024-03-01")), "wait": ew.Mean(np.timedelta64(-36, "h"))},
    {"wait": ew.Sd(datetime.timedelta(hours=36)), "price": ew.Mean(Decimal("1.10"))},
    {"opens": ew.Shares({datetime.time(9, 30): 1})},
]


@pytest.mark.parametrize("spec", SPECS, ids=str)
def test_a_spec_comes_back_from_strict_json(spec):
    again = spec_from_json(json.loads(json.dumps(spec_to_json(spec), allow_nan=False)))
    assert again == spec
    assert list(again) == list(spec)


def test_every_kind_of_ask_is_among_those_tried():
    text = json.dumps([spec_to_json(spec) for spec in SPECS])
    assert [name for name in KINDS if f'"{name}":' not in text] == []


def test_what_a_person_writes_is_read():
    text = """[
        {"feature": "age", "tau": 1},
        {"feature": "day", "quantile": {"q": 0.5, "value": {"date": "2024-03-01"}}},
        {"feature": "sex", "shares": [["F", 0.6]]},
        {"feature": {"prediction": {"model": "new"}}, "asks": [{"mean": 0.4}, {"sd": 0.1}]}
    ]"""
    spec = spec_from_json(json.loads(text))
    assert repr(spec["age"]) == "1.0"
    assert spec == {
        "age": 1,
        "day": ew.Quantile(0.5, datetime.date(2024, 3, 1)),
        "sex": ew.Shares({"F": 0.6}),
        ew.PREDICTION.of(model="new"): [ew.Mean(0.4), ew.Sd(0.1)],
    }


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ("hours", 'name its "feature"'),
        ({"feature": "hours"}, "one of tau, mean"),
        ({"feature": "hours", "meen": 4}, "one of tau, mean.*meen"),
        ({"feature": "hours", "mean": 4, "sd": 1}, 'list of "asks"'),
        ({"feature": "hours", "tau": 45}, "-1…1, not 45"),
        ({"feature": "hours", "quantile": {"q": 0.5}}, "value"),
        ({"feature": "sex", "shares": {"F": 0.5}}, "list of pairs"),
        ({"feature": "sex", "shares": [["F", 0.5], ["F", 0.2]]}, "two shares"),
        ({"feature": "day", "mean": {"date": "2024-13-01"}}, "month"),
        ({"feature": "wait", "mean": {"duration": 36}}, '"36h"'),
        ({"feature": "age", "sd": 5}, "has an entry already"),
    ],
)
def test_a_wrong_entry_is_named_with_the_reason(entry, words):
    with pytest.raises(ValueError, match=f"entry 2 .*{words}"):
        spec_from_json([{"feature": "age", "tau": 0.5}, entry])


def test_a_value_that_is_not_data_is_refused():
    with pytest.raises(TypeError, match=r"object.* cannot be stored"):
        spec_to_json({"sex": ew.Shares({object(): 1})})


def images_scenario(_):
    images = np.random.default_rng(0).integers(0, 255, (len(X), 3, 3), dtype=np.uint8)
    return ew.ImageAudit(images, SCORE).stress(np.eye(3, dtype=bool), 0.5)


SCENARIOS = {
    "τ and ranks": lambda audit: audit.stress({"age": 0.5, "hours": -0.3}),
    "shares": lambda audit: audit.stress(
        {"town": ew.Shares({"west": 0.5}), "income": ew.Quantile(0.5, 35)}
    ),
    "spreads": lambda audit: audit.stress(
        {"age": ew.Sd(15), ("age", "income"): ew.Correlation(0.3)}
    ),
    "missing values": lambda audit: audit.stress({"income": 0.3, "age": 0.5}),
    "a face": lambda audit: audit.stress({"sex=F": ew.Mean(1), "age": 0.2}),
    "the prediction": lambda audit: audit.stress({ew.PREDICTION: 0.5}),
    "match": lambda audit: audit.match(X[X["age"] > 30]),
    "worst shift": lambda audit: audit.worst_shift("accuracy", features=["age", "income"]),
    "breaking point": lambda audit: audit.breaking_point("mean", 0.6, features="age"),
    "images": images_scenario,
}


@pytest.mark.parametrize("make", SCENARIOS.values(), ids=SCENARIOS)
def test_a_scenario_pickles(make):
    scenario = make(ew.Audit(X, SCORE, y_true=TRUTH, scale={"hours": "rank"}))
    fresh = pickle.loads(pickle.dumps(scenario))
    table, text = scenario.indicators(0.95, names="mean"), repr(scenario)
    for again in (fresh, pickle.loads(pickle.dumps(scenario))):
        assert (repr(again), again.spec, again.notes) == (text, scenario.spec, scenario.notes)
        pd.testing.assert_series_equal(again.weights, scenario.weights, rtol=1e-11)
        pd.testing.assert_frame_equal(again.indicators(0.95, names="mean"), table, rtol=1e-9)
