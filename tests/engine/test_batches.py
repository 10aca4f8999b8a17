"""Curves on a long table, from shared passes, against one solve for each point."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import ethik_widget as ew
from ethik_widget.charts.views import sources
from ethik_widget.engine import fast
from ethik_widget.engine.joint.design import Design
from ethik_widget.engine.summaries.statistics import Statistics
from tests.people import people
from tests.widget.table_page import Page

X, SCORE, TRUTH = people(90_000)
GIVEN = {"hours": 0.3, "town=east": -0.2}


@pytest.mark.parametrize("weights", [None, 1 + np.arange(len(X)) % 3])
def test_a_batch_gives_what_single_solves_do_on_any_number_of_threads(path, weights, monkeypatch):
    def curves(n_jobs):
        audit = ew.Audit(
            X, SCORE, y_true=TRUTH, group_by="sex", sample_weight=weights, n_jobs=n_jobs
        )
        return audit.curves(["age", "sex=F"], ["tpr", "parity_gap"], taus=7, given=GIVEN, band=0.95)

    together = curves(1)
    pd.testing.assert_frame_equal(together, curves(2), check_exact=True)
    monkeypatch.setattr("ethik_widget.analysis.walks._BATCH_VALUES", 1)
    alone = curves(1)
    for name, tolerance in {"value": 1e-8, "kl": 1e-8, "ess": 1e-7}.items():
        np.testing.assert_allclose(together[name], alone[name], rtol=tolerance, atol=2e-9)
    for end in ("low", "high"):
        np.testing.assert_allclose(
            together[end] - alone["value"], alone[end] - alone["value"], rtol=1e-5, atol=1e-9
        )
    pd.testing.assert_frame_equal(together[["status", "between"]], alone[["status", "between"]])


def test_a_banded_curve_takes_as_few_passes_for_many_points_as_for_a_few(monkeypatch):
    audit, reduce, passes = ew.Audit(X, SCORE), Design.reduce, []

    def counted(design, *arguments, **options):
        passes[-1] += design.n == len(X)
        return reduce(design, *arguments, **options)

    monkeypatch.setattr(Design, "reduce", counted)
    for count in (3, 41):
        passes.append(0)
        audit.curves("age", taus=np.linspace(-0.3, 0.3, count), given=GIVEN, band=0.95)
    assert 0 < passes[1] <= passes[0] + 1 <= 7


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("level", [0.4, 1.0])
def test_a_batch_allows_for_a_tail_as_a_scenario_does(path, weighted, level):
    rng = np.random.default_rng(0)
    table = np.c_[rng.normal(size=(100_000, 2)), rng.random(100_000) < 0.6]
    weights = rng.gamma(2, size=len(table)) * (rng.random(len(table)) < 0.9) if weighted else None
    audit, given = ew.Audit(table, table[:, 0] ** 2, sample_weight=weights), {1: 0.2, 2: level}
    together = audit.curves(0, taus=[-0.8, 0.1, 0.7, 0.8], given=given, band=0.95)
    for row in together.itertuples():
        alone = audit.stress({0: row.tau} | given).indicators(0.95, names="mean").iloc[0]
        assert (row.low, row.high) == pytest.approx((alone["low"], alone["high"]), rel=2e-4)


@pytest.mark.parametrize(("offset", "unit"), [(1e7, 1.0), (0.0, 1e-45), (0.0, 1e45)])
def test_a_batch_is_exact_on_a_sorted_skewed_column_in_any_units(path, offset, unit):
    rng = np.random.default_rng(0)
    table = np.c_[np.sort(rng.gamma(3, size=60_000)), rng.normal(size=60_000)]
    audit = ew.Audit(table * unit + offset, (table[:, 0] ** 2 + table[:, 1]) * unit + offset)
    together = audit.curves(0, taus=[-0.5, 0.1, 0.25], given={1: 0.2}, band=0.95)
    for row in together.itertuples():
        alone = audit.stress({0: row.tau, 1: 0.2}).indicators(0.95, names="mean").iloc[0]
        assert row.value == pytest.approx(alone["value"], rel=0, abs=3e-7 * unit)
        width = alone["high"] - alone["low"]
        assert (row.low, row.high) == pytest.approx(
            (alone["low"], alone["high"]), rel=0, abs=1e-3 * width
        )


@pytest.mark.parametrize("weights", [None, np.arange(len(X)) % 3])
@pytest.mark.parametrize(("moved", "given"), [("sex=F", {"hours": 0.2}), ("hours", {"sex=F": 1.0})])
def test_a_batch_solves_targets_at_the_end_of_a_share(path, weights, moved, given):
    audit = ew.Audit(X, SCORE, y_true=TRUTH, sample_weight=weights)
    taus = [-1, 0.2, 1] if moved == "sex=F" else [-0.3, 0.1, 0.3]
    together = audit.curves(moved, "tpr", taus=taus, given=given, band=0.95)
    for row in together.itertuples():
        scenario = audit.stress(given | {moved: row.tau})
        alone = scenario.indicators(0.95, names="tpr").iloc[0]
        assert (row.value, row.kl, row.ess) == pytest.approx(
            (alone["value"], scenario.kl, scenario.ess), rel=1e-7
        )
        assert (row.low, row.high) == pytest.approx((alone["low"], alone["high"]), abs=1e-6)
        assert row.status == alone["status"]


def test_a_batch_gives_no_width_to_a_mean_that_the_stress_fixes(path):
    table = np.random.default_rng(0).normal(size=(60_000, 2))
    audit = ew.Audit(table, 5 + table @ [2, 1])
    curve = audit.curves(0, taus=[-0.3, 0.1, 0.3], given={1: 0.2}, band=0.95)
    np.testing.assert_allclose(curve["value"].diff()[1:], 2 * curve["target"].diff()[1:], 1e-8)
    assert not (curve["high"] - curve["low"] > 1e-12).any()


def test_a_surface_is_the_same_on_any_number_of_threads():
    one, two = (ew.Audit(X, SCORE, n_jobs=n).surface("age", "hours", taus=5) for n in (1, 2))
    pd.testing.assert_frame_equal(one, two, check_exact=True)


def test_a_start_from_a_sample_that_missed_the_far_rows_needs_no_line_search(monkeypatch):
    adult = ew.datasets.adult()[0]
    rows = np.random.default_rng(0).integers(len(adult), size=10**6)
    table = adult[["age", "education-num", "hours-per-week"]].to_numpy(float)[rows]
    monkeypatch.setattr("ethik_widget.engine.joint.newton.step_length", None)
    target = [19.0, 11.26, 44.35]
    weights = ew.project(table, target).weights
    assert weights @ table / weights.sum() == pytest.approx(target, abs=1e-8)


def test_a_file_is_the_same_with_the_compiled_loops_and_without(tmp_path):
    pytest.importorskip("numba")
    script = (
        "import sys, threading, ethik_widget as ew; from tests.people import people\n"
        "from ethik_widget.engine import fast\n"
        "audit = ew.Audit(*people(140_000)[:2], n_jobs=1)\n"
        "assert fast.load() == (sys.argv[2] == '0') and threading.active_count() == 1\n"
        "audit.figure(features='age', stress={'hours': 0.3}, taus=5).save(sys.argv[1])"
    )
    for disabled in "01":
        command = [sys.executable, "-c", script, tmp_path / f"{disabled}.csv", disabled]
        subprocess.run(command, check=True, env=os.environ | {"NUMBA_DISABLE_JIT": disabled})
    assert (tmp_path / "0.csv").read_bytes() == (tmp_path / "1.csv").read_bytes()


def test_a_summarys_moments_are_the_same_to_the_bit(monkeypatch):
    pytest.importorskip("numba")
    assert fast.load()
    compiled = ew.Audit(X, SCORE).curves("hours")
    monkeypatch.setattr(fast, "_kernels", None)
    monkeypatch.setattr(fast, "_was_tried", True)
    pd.testing.assert_frame_equal(ew.Audit(X, SCORE).curves("hours"), compiled, check_exact=True)


def test_a_small_table_never_imports_numba():
    script = "import sys, ethik_widget as ew; ew.explore(*ew.datasets.adult()[:2]);"
    script += "assert 'numba' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_many_groups_give_each_ones_weighted_mean():
    groups = np.arange(3000) % 40
    audit = ew.Audit(
        X[:3000], SCORE[:3000], y_true=TRUTH[:3000], group_by=groups.astype(str), max_levels=None
    )
    weights, own = (
        audit.stress({"income": 0.4}).weights.to_numpy(),
        (groups == 7) & (TRUTH[:3000] == 1),
    )
    for band in (None, 0.95):
        row = audit.curves("income", "tpr", taus=[0.4], band=band).query("group == '7'").iloc[0]
        assert row["value"] == pytest.approx(
            np.average(SCORE[:3000][own] >= 0.5, weights=weights[own])
        )
    assert row["low"] < row["value"] < row["high"]


@pytest.mark.parametrize("stress", [{"hours": 0.3}, {}])
def test_a_long_tables_card_is_provisional_first_and_then_exact(stress, monkeypatch):
    monkeypatch.setattr(sources, "LONG_TABLE", 0)
    widget = ew.explore(X, SCORE, y_true=TRUTH, features=["age"], group_by="sex")
    widget.stress, snapshot = stress, lambda: widget._snapshot

    def drawn(seconds):
        cached = sources.Cached(snapshot().memo, seconds=seconds)
        return snapshot().figure("influence", cached).data, list(cached.provisional)

    (draft, marked), (exact, still_marked) = drawn(0), drawn(1000)
    assert (marked, still_marked) == (["age"] if stress else [], [])
    assert draft["low"].isna().all()
    pd.testing.assert_series_equal(draft["target"], exact["target"])
    # Five times the band's half-width, from a sample with a fifth of the rows.
    assert (abs(draft["value"] - exact["value"]) <= 2.5 * (exact["high"] - exact["low"])).all()
    assert Page(widget).result("view")["provisional"] == []
    asked = widget.audit.curves("age", given=stress, band=0.95)
    assert set(asked["value"].round(9)) <= set(exact["value"].round(9))


@pytest.mark.parametrize("channels", [2, 11])
def test_sums_by_code_are_those_of_bincount_for_any_count_of_channels(path, channels):
    rng = np.random.default_rng(0)
    columns, codes = rng.normal(size=(channels, 5003)), rng.geometric(0.8, 5000)
    found = Statistics(columns, np.empty((0, 5003), bool), None).by_code(codes, 20, start=3)
    expected = [np.bincount(codes, one, 20) for one in (None, *columns[:, 3:])]
    np.testing.assert_allclose(found, expected, atol=1e-11)
