import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import ethik_widget as ew
from ethik_widget.analysis import sweep
from ethik_widget.indicators import measures
from tests.people import people

X, SCORE, TRUTH = people()
KEYS = ["model", "label", "group", "indicator"]


@pytest.fixture(scope="module")
def audit():
    return ew.Audit(X, SCORE, y_true=TRUTH)


def test_rows_come_in_the_order_asked_for(audit):
    table = audit.curves(["sex", "age"], ["tpr", "mean"], taus=[0.5, -0.5])
    assert list(table) == [
        "feature",
        "tau",
        "target",
        *KEYS,
        "value",
        "low",
        "high",
        "ess",
        "kl",
        "status",
    ]
    assert list(zip(table["feature"], table["tau"], table["indicator"], strict=True)) == [
        (feature, tau, indicator)
        for feature in ("sex=F", "sex=M", "age")
        for tau in (0.5, -0.5)
        for indicator in ("tpr", "mean")
    ]
    assert table[["model", "label", "group", "low", "high"]].isna().all(axis=None)


@pytest.mark.parametrize("scale", ["value", "rank"])
@pytest.mark.parametrize("sample_weight", [None, np.arange(len(X)) % 4])
def test_summaries_and_rows_give_the_same_table(scale, sample_weight):
    audit = ew.Audit(
        X, SCORE, y_true=TRUTH, group_by="sex", scale=scale, sample_weight=sample_weight
    )
    smooth = [name for name in audit.indicators if name != "auc"]
    fast, plain = (audit.curves(None, smooth, taus=5, hold=hold) for hold in (None, []))
    pd.testing.assert_frame_equal(fast, plain, rtol=1e-7, atol=1e-9)


def test_many_keys_worked_in_pieces_give_the_same_table(monkeypatch):
    def tables():
        audit = ew.Audit(X, SCORE, y_true=TRUTH, group_by="town")
        return audit.curves("age", ["tpr", "f1"]), audit.stress({"age": 1}).indicators()

    whole = tables()
    monkeypatch.setattr(measures, "_PIECE_CELLS", 5 * len(X))
    for expected, found in zip(whole, tables(), strict=True):
        pd.testing.assert_frame_equal(found, expected)


def test_a_curve_given_a_stress_is_the_joint_stress_and_replaces_its_own_entry(audit):
    table = audit.curves("age", taus=[-0.5, 0.5], given={"age": 1, "income": 0.2})
    expected = [audit.stress({"age": tau, "income": 0.2}).value("mean") for tau in (-0.5, 0.5)]
    np.testing.assert_allclose(table["value"], expected)


def test_holding_the_others_removes_what_a_feature_owes_to_its_company():
    linear = 3 * X["age"] + 2 * (X["town"] == "west")
    audit = ew.Audit(X, linear)
    free, held = (audit.curves("hours", taus=[-0.5, 0.5], hold=hold) for hold in (None, "others"))
    assert np.ptp(free["value"]) > 10
    np.testing.assert_allclose(held["value"], linear.mean())
    own = audit.curves("town=west", taus=[0.5], hold="others").iloc[0]
    assert own["value"] == pytest.approx(3 * X["age"].mean() + 2 * own["target"])


def test_a_sibling_level_is_held_but_not_the_moved_features_whole_column():
    audit = ew.Audit(X, 1.0 * (X["town"] == "north"))
    held = audit.curves("town=west", taus=[0.2], hold="town=north")
    assert held["value"][0] == pytest.approx((X["town"] == "north").mean())
    whole = audit.curves("town=west", taus=[0.2], hold="town")
    assert whole["value"][0] == pytest.approx(audit.stress({"town=west": 0.2}).value("mean"))


def test_points_out_of_reach_are_marked_and_the_others_kept(audit):
    table = audit.curves("town=west", given={"town=east": ew.Mean(0.5)}, band=0.95)
    out = table["target"] > 0.5
    assert ((table["status"] == "infeasible") == out).all()
    assert table.loc[out, ["value", "low", "high", "ess", "kl"]].isna().all(axis=None)
    assert table.loc[~out, "value"].notna().all()


def test_a_surface_is_the_grid_of_joint_stresses(audit):
    table = audit.surface("town=east", "town=west", "accuracy", taus=[-0.5, 0.1, 0.9])
    assert list(table)[-3:] == ["feature2", "tau2", "target2"]
    for cell in table.itertuples():
        if cell.target + cell.target2 > 1:
            assert cell.status == "infeasible"
        else:
            scenario = audit.stress({"town=east": cell.tau, "town=west": cell.tau2})
            assert cell.value == pytest.approx(scenario.value("accuracy"))
    assert 0 < (table["status"] == "infeasible").sum() < 9


@pytest.mark.parametrize(
    ("taus", "words"), [(1, "2 or more"), ([2], "-1…1"), (0.5, "a count, or a list"), ([], "list")]
)
def test_bad_taus_are_refused(audit, taus, words):
    with pytest.raises((ValueError, TypeError), match=words):
        audit.curves("age", taus=taus)


def test_an_audit_can_be_shared_by_threads_and_pickled(audit):
    def work(shared, i):
        return shared.curves(shared.features[i % 8], shared.indicators[i % 9], taus=3, band=0.9)

    fresh = pickle.loads(pickle.dumps(audit))
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda i: work(fresh, i), range(24)))
    for i, table in enumerate(found):
        pd.testing.assert_frame_equal(table, work(audit, i))


@pytest.mark.parametrize("spec", [{"age": 0.7}, {"income": -0.4}, {"age": 0.2, "sex=F": 0.5}])
def test_a_preview_says_what_the_scenario_says(audit, monkeypatch, spec):
    monkeypatch.setattr(sweep, "SUMMARISE_ABOVE", 0)
    watched = ["age", "income", "sex=F"]
    seen = sweep.Sweeper(audit._study, audit._study.measures(["mean", "tpr"]), watched=watched).at(
        spec
    )
    scenario = audit.stress(spec)
    assert (seen.scenario is None) == (len(spec) == 1)
    assert list(seen.readings.value) == pytest.approx(
        [scenario.value("mean"), scenario.value("tpr")]
    )
    assert (seen.readings.ess[0], seen.readings.kl[0]) == pytest.approx((scenario.ess, scenario.kl))
    means = scenario.shifts().set_index("feature")["value"]
    assert seen.means == pytest.approx(means[watched].to_dict())
