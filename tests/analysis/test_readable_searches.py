"""Searches that set few features, lean on no rare level, and explore a long table on a sample."""

import numpy as np
import pandas as pd
import pytest

import ethik_widget as ew

SLOPES = np.array([0.1, 2.0, 0.0, -3.0, 0.2, 1.0])


def linear(n, **options):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(n, 6)), columns=list("abcdef"))
    return ew.Audit(X, X.to_numpy() @ SLOPES, **options)


@pytest.mark.parametrize("n", [20_000, 120_000])
def test_the_few_features_are_the_steepest_and_the_largest_move_comes_first(n):
    audit, slope = linear(n), np.hypot(2, 3)
    start = audit.stress({}).value("mean")
    worst = audit.worst_shift("mean", direction="max", max_features=2)
    assert list(worst.spec) == ["d", "b"]
    assert worst.kl == pytest.approx(0.1, rel=1e-3)
    # For normal columns, a cost of KL moves the mean by √(2 KL) of its standard deviation.
    assert worst.value("mean") - start == pytest.approx(slope * 0.2**0.5, rel=0.03)
    assert worst.held_out.low < slope * 0.2**0.5 < worst.held_out.high * 1.03
    broken = audit.breaking_point("mean", start + 1, max_features=2)
    assert broken.value("mean") == pytest.approx(start + 1, abs=1e-3)
    assert broken.kl == pytest.approx(0.5 / slope**2, rel=0.05)
    assert any("on a sample" in note for note in worst.notes) == (n > 100_000)


def test_a_long_table_is_searched_by_rank_too():
    worst = linear(120_000, scale="rank").worst_shift("mean", direction="min", max_features=1)
    assert (list(worst.spec), worst.kl) == (["d"], pytest.approx(0.1, rel=1e-3))


def test_a_search_does_not_lean_on_a_level_of_eight_rows():
    rng = np.random.default_rng(0)
    town = np.where(np.arange(3000) < 8, "tiny", rng.choice(["a", "b", "c"], 3000))
    errors = rng.normal(size=3000) * np.where(town == "tiny", 9, 1 + 0.3 * (town == "b"))
    audit = ew.Audit({"town": town}, errors, y_true=rng.normal(0, 0.01, 3000))
    assert audit.worst_shift("mae").weights[:8].max() < 2


def test_one_row_is_no_breaking_point():
    x = np.arange(200.0)
    audit = ew.Audit({"x": x}, np.where(x == 199, 1.0, 0.5 * (x % 2)), task="regression")
    with pytest.raises(ew.InfeasibleStress, match="no breaking point"):
        audit.breaking_point("mean", 0.99)


@pytest.mark.parametrize("count", [0, 1.5, True])
def test_a_wrong_cap_is_refused(count):
    with pytest.raises(ValueError, match="max_features"):
        linear(100).worst_shift("mean", direction="max", max_features=count)
