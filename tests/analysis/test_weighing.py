"""A scenario's tilt on other rows."""

import numpy as np
import pytest

import ethik_widget as ew
from tests.people import people

X, SCORE, TRUTH = people()
AUDIT = ew.Audit(X, SCORE, y_true=TRUTH)
OTHER = people(400, seed=4)[0]


@pytest.mark.parametrize(
    "spec",
    [
        {},
        {"age": 0.5, "income": ew.Times(1.1)},
        {"age": [ew.Mean(55), ew.Sd(12)], ("age", "hours"): ew.Correlation(0.1)},
        {"town": ew.Shares({"east": 0.5, "north": 0.5, "west": 0})},
        {"sex=F": 1.0, "hours": ew.Quantile(0.5, 42)},
        {"sex=F": -1.0},
        {ew.Segment({"age": (30, 50), "sex": ["F"]}): ew.Times(2)},
        AUDIT.match(OTHER[OTHER["age"] > 35]).spec,
    ],
)
@pytest.mark.parametrize("scale", ["value", "rank"])
def test_the_audits_own_rows_get_their_own_weights(spec, scale):
    scenario = ew.Audit(X, SCORE, scale=scale).stress(spec)
    own = scenario.weights[::-3]
    found = scenario.weigh(X[::-3])
    assert found.index.equals(own.index)
    np.testing.assert_allclose(found, own / own.mean(), atol=1e-6)


def test_other_rows_get_the_same_exponential_tilt():
    scenario = AUDIT.stress({"age": ew.Plus(6)})
    xi = ew.project(X["age"], X["age"].mean() + 6).xi[0]
    expected = np.exp(xi * OTHER["age"])
    np.testing.assert_allclose(scenario.weigh(OTHER[["age"]]), expected / expected.mean())


def test_what_cannot_be_carried_over_is_refused():
    with pytest.raises(KeyError, match="lacks 'age'"):
        AUDIT.stress({"age": 0.5}).weigh(OTHER.drop(columns="age"))
    with pytest.raises(ValueError, match="stresses the outcome"):
        AUDIT.stress({ew.OUTCOME: ew.Times(1.1)}).weigh(OTHER)
