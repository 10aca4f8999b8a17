import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special

import ethik_widget as ew
from tests.people import people

X, SCORE, TRUTH = people()


def at_budget(x, sign, budget):
    def tilted(xi):
        return special.softmax(sign * xi * (x - x.mean()) / x.std())

    def excess(xi):
        return special.xlogy(tilted(xi), len(x) * tilted(xi)).sum() - budget

    return tilted(optimize.brentq(excess, 0, 50, xtol=1e-14))


def test_importance_is_the_larger_move_at_equal_cost():
    table = ew.Audit(X, SCORE).ranking(kl=0.05).set_index("column")
    assert table["importance"].is_monotonic_decreasing
    assert sorted(table.index) == sorted(X)
    for name in ("age", "hours"):
        down, up = (at_budget(X[name].to_numpy(), sign, 0.05) @ SCORE for sign in (-1, 1))
        expected = max(abs(down - SCORE.mean()), abs(up - SCORE.mean())), down, up
        assert tuple(table.loc[name, ["importance", "down", "up"]]) == pytest.approx(expected)


def test_a_tilt_stops_at_the_boundary_when_the_budget_is_not_spent():
    table = ew.Audit(X, SCORE).ranking(kl=0.5, by="feature").set_index("feature")
    assert table.loc["town=west", "down"] == pytest.approx(SCORE[X["town"] != "west"].mean())


def test_a_column_ranks_as_its_strongest_feature_for_each_key():
    audit = ew.Audit(X, {"a": SCORE, "b": 1.0 * (X["town"] == "west").to_numpy() / 2})
    columns = audit.ranking().set_index(["column", "model"])["importance"]
    strongest = audit.ranking(by="feature").groupby(["column", "model"])["importance"].max()
    pd.testing.assert_series_equal(columns.sort_index(), strongest)


@pytest.mark.parametrize("scale", ["value", "rank"])
def test_a_callable_ranks_like_the_indicator_that_it_computes(scale):
    def mean(y_true, y_score, sample_weight):
        return np.average(y_score, weights=sample_weight)

    audit = ew.Audit(X, SCORE, scale=scale)
    own, built_in = audit.ranking(mean), audit.ranking("mean")
    pd.testing.assert_frame_equal(own.drop(columns="chance"), built_in.drop(columns="chance"))
    assert (own["chance"] / built_in["chance"]).between(1, 1.6).all()


@pytest.mark.parametrize("options", [{"kl": 0}, {"kl": "a lot"}, {"by": "level"}])
def test_bad_options_are_refused(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        ew.Audit(X, SCORE).ranking(**options)
