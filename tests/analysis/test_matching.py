"""`match`: the shares that it reaches, what it admits to missing, and what it is good for."""

import numpy as np
import pandas as pd
import pytest

import ethik_widget as ew
from tests.people import people

X, SCORE, TRUTH = people(1500)
AUDIT = ew.Audit(X, SCORE, y_true=TRUTH)
NEW = people(1500, seed=1)[0].query("age > 45 or sex == 'F'")


def share(scenario, rows):
    return np.average(rows, weights=scenario.weights)


def test_the_table_itself_needs_no_reweighting():
    scenario = AUDIT.match(X)
    np.testing.assert_allclose(scenario.weights, 1, rtol=1e-8)
    assert scenario.notes == []


def test_levels_bins_and_gaps_get_the_new_shares():
    scenario = AUDIT.match(NEW)
    for town, expected in NEW["town"].value_counts(normalize=True).items():
        assert share(scenario, X["town"] == town) == pytest.approx(expected)
    assert share(scenario, X["income"].isna()) == pytest.approx(NEW["income"].isna().mean())
    for name in ("age", "income"):
        assert len(scenario.spec[name].shares) >= 10
        for low, high in scenario.spec[name].shares:
            expected = NEW[name].between(low, high, "right").mean()
            assert share(scenario, X[name].between(low, high, "right")) == pytest.approx(expected)
    np.testing.assert_allclose(AUDIT.stress(scenario.spec).weights, scenario.weights, rtol=1e-7)


def test_a_range_that_the_new_table_avoids_weighs_nothing():
    scenario = AUDIT.match(X[X["age"] > 50], features="age")
    np.testing.assert_allclose(scenario.weights, (X["age"] > 50) / (X["age"] > 50).mean(), 1e-8)


def test_one_level_can_be_matched_alone():
    spec = AUDIT.match(NEW, features="town=west").spec
    assert spec == {"town=west": ew.Mean((NEW["town"] == "west").mean())}


def test_the_tail_of_a_zero_inflated_column_is_resolved():
    rng = np.random.default_rng(0)
    old, new = ((rng.random(20_000) < 0.08) * rng.normal(mean, 2, 20_000) for mean in (10, 11))
    scenario = ew.Audit(pd.DataFrame({"gain": old}), old).match(pd.DataFrame({"gain": new}))
    assert share(scenario, old == 0) == pytest.approx((new == 0).mean())
    assert scenario.value("mean") == pytest.approx(new.mean(), rel=0.02)


def test_dates_booleans_and_sample_weights_are_matched():
    days = pd.Timestamp("2024-01-01", tz="UTC") + pd.to_timedelta(np.arange(1500) * 7777.7, "s")
    table = pd.DataFrame({"day": days, "flag": np.arange(1500) % 3 == 0})
    new = table.iloc[1000:].assign(flag=np.arange(500) % 2 == 0)
    scenario = ew.Audit(table, SCORE, sample_weight=1 + np.arange(1500) % 5).match(
        new, features=["day", "flag"]
    )
    assert share(scenario, table["flag"]) == pytest.approx(0.5)
    assert share(scenario, np.arange(1500) < 1000) == 0


@pytest.mark.parametrize(
    ("new", "words"),
    [
        (X.assign(town=X["town"].replace("west", "south")), "have a level that X lacks ('south')"),
        (X.assign(town="south"), "it was not matched"),
        (X.assign(town=X["town"].where(X["age"] < 70)), "have a level that X lacks ('(missing)')"),
        (X.assign(age=X["age"] + 10), "lie above 80"),
        (X.assign(age=X["age"].where(X["sex"] == "F")), "are missing, and no row of X is"),
        (X.drop(columns="hours"), "hours was not matched: X_new has no such column"),
        (X.assign(hours=X["town"]), "hours was not matched: it holds levels"),
    ],
)
def test_what_cannot_be_matched_is_in_the_notes(new, words):
    scenario = AUDIT.match(new)
    assert words in " ".join(scenario.notes)
    assert share(scenario, X["sex"] == "F") == pytest.approx((X["sex"] == "F").mean())


def test_a_gap_inside_the_range_is_in_the_notes():
    ends = (X["age"] < 30) | (X["age"] > 60)
    note, *_ = (
        ew.Audit(X[ends], SCORE[ends]).match(X[X["age"].between(25, 70)], features="age").notes
    )
    assert f"{X['age'].between(30, 60).sum()} of the" in note
    assert "lie between" in note


def test_a_column_that_is_all_missing_keeps_only_those_rows():
    scenario = AUDIT.match(X.assign(income=np.nan), features="income")
    assert share(scenario, X["income"].isna()) == 1


def test_shares_just_out_of_reach_are_approached():
    table = X.assign(retired=X["sex"].eq("M") & (X["age"] > 60))[["sex", "retired"]]
    new = pd.DataFrame({"sex": ["M"] * 500 + ["F"] * 500, "retired": np.arange(1000) < 502})
    scenario = ew.Audit(table, SCORE).match(new)
    assert "relaxed together" in scenario.notes[0]
    assert share(scenario, table["retired"]) == pytest.approx(0.502, abs=0.005)


def test_of_two_columns_that_conflict_the_one_that_moved_more_is_kept():
    table = X.assign(twin=X["sex"])
    new = table.assign(sex=np.where(np.arange(1500) < 300, "F", "M"), town="east")
    scenario = ew.Audit(table, SCORE).match(new)
    assert scenario.notes[0].startswith("twin was not matched")
    assert "gap is left in the mean of 'twin=" in scenario.notes[1]
    assert share(scenario, X["sex"] == "F") == pytest.approx(0.2)
    assert share(scenario, X["town"] == "east") == 1


@pytest.mark.parametrize(
    ("new", "features", "words"),
    [
        (X.iloc[:0], None, "no rows"),
        (X[["age"]], "town", "no column of X_new can be matched"),
        (X, [], "no column to match"),
    ],
)
def test_nothing_to_match_is_an_error(new, features, words):
    with pytest.raises(ValueError, match=words):
        AUDIT.match(new, features=features)


def test_on_a_shifted_split_of_adult_it_beats_the_unweighted_accuracy(adult):
    table, score, truth = adult
    correct = (score >= 0.5) == (truth == ">50K")
    rng = np.random.default_rng(0)
    pull = (table["age"] - 40) / 15 + 1.5 * (table["marital-status"] == "Married-civ-spouse") - 1
    is_new = rng.random(len(table)) < 1 / (1 + np.exp(-pull))
    audit = ew.Audit(table[~is_new], score[~is_new], y_true=truth[~is_new])
    matched, actual = audit.match(table[is_new]).value("accuracy"), correct[is_new].mean()
    assert abs(matched - actual) < abs(correct[~is_new].mean() - actual) / 4
