"""Curves on a long table, from shared passes, against one solve for each point."""

import subprocess
import sys
import threading
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ethik_widget as ew
from ethik_widget.analysis import batches
from ethik_widget.charts.views import sources
from ethik_widget.solver import fast
from ethik_widget.solver.joint import batch
from ethik_widget.solver.joint.shared_pass import Frame, Regression, Rows, sum_rows
from ethik_widget.solver.joint.tail_pass import scan_tails
from ethik_widget.solver.marginal.statistics import Statistics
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

    plain, solve = [], batches.solve_batch
    monkeypatch.setattr(batches, "solve_batch", lambda *a: plain.append(b := solve(*a)) or b)
    together = curves(1)
    assert sum(one.is_plain.sum() for one in plain) >= 10
    pd.testing.assert_frame_equal(together, curves(2), check_exact=True)
    monkeypatch.setattr(batches, "BATCH_ABOVE", np.inf)
    alone = curves(1)
    for name, tolerance in {"value": 1e-8, "kl": 1e-8, "ess": 1e-7}.items():
        np.testing.assert_allclose(together[name], alone[name], rtol=tolerance, atol=2e-9)
    for end in ("low", "high"):
        np.testing.assert_allclose(
            together[end] - alone["value"], alone[end] - alone["value"], rtol=5e-3, atol=1e-8
        )
    pd.testing.assert_frame_equal(together[["status", "between"]], alone[["status", "between"]])


def test_a_batch_finds_the_unseen_row_that_a_single_solve_does(monkeypatch):
    table = np.random.default_rng(0).normal(size=(100_000, 2))
    audit, found = ew.Audit(table, table[:, 0] ** 2), []
    beyond = batch.strain.beyond
    monkeypatch.setattr(batch.strain, "beyond", lambda *a: found.append(1) or beyond(*a))
    monkeypatch.setattr("ethik_widget.analysis.paths.Path.solve", None)
    together = audit.curves(0, taus=[-1, 0.9, 1], given={1: 0.2}, band=0.95)
    assert len(found) == 3
    monkeypatch.undo()
    for row in together.itertuples():
        alone = audit.stress({0: row.tau, 1: 0.2}).indicators(0.95, names="mean").iloc[0]
        assert (row.low, row.high) == pytest.approx((alone["low"], alone["high"]), rel=2e-4)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("level", [0.4, 1.0])
def test_a_batch_finds_it_with_weights_and_on_a_face_too(path, weighted, level, monkeypatch):
    rng = np.random.default_rng(0)
    table = np.c_[rng.normal(size=(100_000, 2)), rng.random(100_000) < 0.6]
    weights = rng.gamma(2, size=len(table)) * (rng.random(len(table)) < 0.9) if weighted else None
    audit, given = ew.Audit(table, table[:, 0] ** 2, sample_weight=weights), {1: 0.2, 2: level}
    with monkeypatch.context() as patch:
        found, beyond = [], batch.strain.beyond
        patch.setattr(batch.strain, "beyond", lambda *a: found.append(1) or beyond(*a))
        patch.setattr("ethik_widget.analysis.paths.Path.solve", None)
        together = audit.curves(0, taus=[-0.8, 0.1, 0.7, 0.8], given=given, band=0.95)
    assert len(found) >= 2
    for row in together.itertuples():
        alone = audit.stress({0: row.tau} | given).indicators(0.95, names="mean").iloc[0]
        assert (row.low, row.high) == pytest.approx((alone["low"], alone["high"]), rel=2e-4)


@pytest.mark.parametrize(("offset", "unit"), [(1e7, 1.0), (0.0, 1e-45), (0.0, 1e45)])
def test_a_batch_is_exact_on_a_sorted_skewed_column_in_any_units(path, offset, unit, monkeypatch):
    rng = np.random.default_rng(0)
    table = np.c_[np.sort(rng.gamma(3, size=60_000)), rng.normal(size=60_000)]
    audit = ew.Audit(table * unit + offset, (table[:, 0] ** 2 + table[:, 1]) * unit + offset)
    with monkeypatch.context() as patch:
        patch.setattr("ethik_widget.analysis.paths.Path.solve", None)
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
def test_a_batch_solves_targets_at_the_end_of_a_share(path, weights, moved, given, monkeypatch):
    audit = ew.Audit(X, SCORE, y_true=TRUTH, sample_weight=weights)
    taus = [-1, 0.2, 1] if moved == "sex=F" else [-0.3, 0.1, 0.3]
    with monkeypatch.context() as patch:
        patch.setattr("ethik_widget.analysis.paths.Path.solve", None)
        together = audit.curves(moved, "tpr", taus=taus, given=given, band=0.95)
    for row in together.itertuples():
        scenario = audit.stress(given | {moved: row.tau})
        alone = scenario.indicators(0.95, names="tpr").iloc[0]
        assert (row.value, row.kl, row.ess) == pytest.approx(
            (alone["value"], scenario.kl, scenario.ess), rel=1e-7
        )
        assert (row.low, row.high) == pytest.approx((alone["low"], alone["high"]), abs=1e-6)
        assert row.status == alone["status"]


def test_a_batch_gives_no_width_to_a_mean_that_the_stress_fixes(path, monkeypatch):
    monkeypatch.setattr("ethik_widget.analysis.paths.Path.solve", None)
    table = np.random.default_rng(0).normal(size=(60_000, 2))
    audit = ew.Audit(table, 5 + table @ [2, 1])
    curve = audit.curves(0, taus=[-0.3, 0.1, 0.3], given={1: 0.2}, band=0.95)
    np.testing.assert_allclose(curve["value"].diff()[1:], 2 * curve["target"].diff()[1:], 1e-8)
    assert not (curve["high"] - curve["low"] > 1e-12).any()


@pytest.mark.parametrize(
    ("real", "reach", "error"), [(np.float64, 700, 1e-15), (np.float32, 70, 3e-7)]
)
def test_the_compiled_exp_is_exact_to_rounding(real, reach, error):
    pytest.importorskip("numba")
    assert fast.load()
    x = np.random.default_rng(0).uniform(-reach, reach, 5000).astype(real).astype(float)
    one_row = Rows(np.empty((0, 1)), None, np.empty((0, 1)), np.empty((0, 1), bool))
    exact = (
        Regression(np.zeros((len(x), 1)), np.empty((len(x), 0, 1))) if real is np.float64 else None
    )
    found = sum_rows(one_row, Frame(np.empty(0), np.empty(0), x[:, None], exact, 1))
    np.testing.assert_allclose(found.products[:, 0], np.exp(x), rtol=error)


@pytest.mark.parametrize("n", [1, 63, 64, 129, 70_001])
def test_a_shared_pass_gives_each_sum_by_its_formula_for_any_count_of_rows(path, n):
    rng = np.random.default_rng(n)
    rows = Rows(
        rng.normal(size=(2, n)), rng.random(n), rng.random((2, n)), rng.random((1, n)) < 0.8
    )
    centre, scale, rates = rng.normal(size=4), 1 + rng.random(4), rng.normal(size=(3, 3)) / 9
    regression = Regression(rng.random((3, 6)) / 999, rng.normal(size=(3, 2, 5)))
    found = sum_rows(rows, Frame(centre, scale, rates, regression, 1, 1.5))

    z = (np.r_[rows.phi, rows.terms] - centre[:, None]) / scale[:, None]
    x = np.r_[np.ones((1, n)), z[:2]]
    pairs, marked = (x[:, None] * x)[np.triu_indices(3)], rows.supports * x
    p = rows.prior * np.exp(rates @ x)
    h = p * (regression.distances @ pairs)
    q = p / (1 - h)
    u = q[:, None] * (regression.residuals @ np.r_[x, z[2:]])
    expected = (
        p @ np.r_[pairs, z[2] * x, z[3] * x, marked].T,
        p**2 @ np.r_[x, marked].T,
        np.stack([q**2, q**4], axis=1).sum(axis=-1),
        np.stack([u**2, u**3, u**4], axis=2).sum(axis=-1),
        np.stack([p, 1.5 * h / rows.prior], axis=1).max(axis=-1),
    )
    for own, by_formula in zip(found, expected, strict=True):
        np.testing.assert_allclose(own, by_formula, rtol=1e-10)


def test_a_rough_pass_does_not_drift_on_rows_that_repeat(path):
    n = 60_000
    phi, rates = 1.0 * (np.arange(n)[None] % 100 < 1), np.array([[-0.3, 2.0], [0.1, -1.0]])
    rows = Rows(phi, None, np.empty((0, n)), np.empty((0, n), bool))
    found = sum_rows(rows, Frame(np.zeros(1), np.ones(1), rates, None, 1)).products[:, 0]
    np.testing.assert_allclose(found, np.exp(rates @ [[1, 1], [0, 1]]) @ [0.99 * n, 0.01 * n], 1e-5)


def test_half_a_pass_is_a_fair_sample_of_a_sorted_table(path):
    n = 240_000
    rows = Rows(np.linspace(-1, 1, n)[None], None, np.empty((0, n)), np.empty((0, n), bool))
    frame = Frame(np.zeros(1), np.ones(1), np.zeros((1, 2)), None, stride=2)
    count, first, second = sum_rows(rows, frame).products[0]
    assert [count / n, first / count, second / count] == pytest.approx([1 / 2, 0, 1 / 3], abs=0.02)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("n", [2_001, 65_536, 140_003])
def test_a_scan_of_the_tails_gives_each_part_by_its_formula(path, n, weighted):
    rng = np.random.default_rng(n)
    phi, terms = rng.normal(size=(2, n)), rng.random((2, n))
    centre, scale, lines = rng.normal(size=2), 1 + rng.random(2), rng.normal(size=(3, 2, 3))
    weights = np.ones(n)
    if weighted:
        weights = rng.integers(3, size=n) * (np.arange(n) > 1)
        weights = weights / weights.mean()
        # Rows that weigh nothing, under whichever tilt their factors overflow.
        phi[:, :2] = [[1e4, -1e4], [0, 0]]
    prior = weights if weighted else None
    rows = Rows(phi, prior, terms, np.empty((0, n), bool))
    scans = scan_tails(rows, prior, centre, scale, lines, 2)

    kept = np.flatnonzero(weights)
    x = np.r_[np.ones((1, n)), (phi - centre[:, None]) / scale[:, None]][:, kept]
    for scan, (exponents, scores) in zip(scans, lines @ x, strict=True):
        assert scan.last == kept[exponents.argmax()]
        assert n**0.5 < len(scan.outer) < 6 * n**0.5
        largest = np.sort(np.argsort(-scores)[: len(scan.outer)])
        np.testing.assert_array_equal(scan.outer, kept[largest])
        np.testing.assert_allclose(scan.scores, scores[largest], atol=1e-12)
        assert scan.sd**2 == pytest.approx(np.cov(scores, aweights=weights[kept], ddof=0))
        p = weights[kept] * np.exp(exponents) * scores**2
        sums = np.r_[x, terms[:, kept], [scores**2]] @ p
        np.testing.assert_allclose(scan.sums, sums, rtol=1e-6, atol=1e-6 * p.sum())


def test_a_surface_is_the_same_on_any_number_of_threads():
    one, two = (ew.Audit(X, SCORE, n_jobs=n).surface("age", "hours", taus=5) for n in (1, 2))
    pd.testing.assert_frame_equal(one, two, check_exact=True)


def test_an_interrupt_abandons_the_curves_that_run_ahead(monkeypatch):
    audit = ew.Audit(np.random.default_rng(0).normal(size=(30_000, 12)), SCORE[:30_000], n_jobs=2)
    begun, solve = [], batches.solve_batch
    monkeypatch.setattr(batches, "solve_batch", lambda *a: begun.append(1) or solve(*a))

    def interrupt(_):
        raise KeyboardInterrupt

    monkeypatch.setattr("ethik_widget.analysis.walks._Walk.finish", interrupt)
    before = set(threading.enumerate())
    with pytest.raises(KeyboardInterrupt):
        audit.curves(taus=3, band=0.95)
    assert 1 <= len(begun) <= 4
    assert set(threading.enumerate()) <= before


def test_a_start_from_a_sample_that_missed_the_far_rows_needs_no_line_search(monkeypatch):
    adult = ew.datasets.adult()[0]
    rows = np.random.default_rng(0).integers(len(adult), size=10**6)
    table = adult[["age", "education-num", "hours-per-week"]].to_numpy(float)[rows]
    monkeypatch.setattr("ethik_widget.solver.joint.newton.step_length", None)
    target = [19.0, 11.26, 44.35]
    weights = ew.project(table, target).weights
    assert weights @ table / weights.sum() == pytest.approx(target, abs=1e-8)


def test_the_kernels_hold_the_checksum_of_the_lanes_that_they_build_in():
    lanes, kernels = (
        Path(fast.__file__).with_name(name).read_text("utf-8")
        for name in ("lanes.py", "kernels.py")
    )
    assert f"CRC-32: {zlib.crc32(lanes.encode()):08x}" in kernels


def test_a_summarys_moments_are_the_same_to_the_bit(monkeypatch):
    pytest.importorskip("numba")
    assert fast.load()
    compiled = ew.Audit(X, SCORE).curves("hours")
    monkeypatch.setattr(fast, "_kernels", None)
    monkeypatch.setattr(fast, "_asked", True)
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


@pytest.mark.parametrize(("stress", "bands"), [({"hours": 0.3}, [0.95]), ({}, [None, 0.95])])
def test_a_card_comes_before_its_band_only_where_that_is_quicker(stress, bands, monkeypatch):
    monkeypatch.setattr(sources, "BANDS_FOLLOW_ABOVE", 0)
    widget, asked = ew.explore(X, SCORE, features=["age"], stress=stress), []
    curves = sources.curves
    monkeypatch.setattr(sources, "curves", lambda *a, **o: asked.append(o) or curves(*a, **o))
    assert Page(widget).result("view")["chart"]
    assert [one["band"] for one in asked if dict(one["given"]) == stress] == bands


@pytest.mark.parametrize("channels", [2, 11])
def test_sums_by_code_are_those_of_bincount_for_any_count_of_channels(path, channels):
    rng = np.random.default_rng(0)
    columns, codes = rng.normal(size=(channels, 5003)), rng.geometric(0.8, 5000)
    found = Statistics(columns, np.empty((0, 5003), bool), None).by_code(codes, 20, start=3)
    expected = [np.bincount(codes, one, 20) for one in (None, *columns[:, 3:])]
    np.testing.assert_allclose(found, expected, atol=1e-11)
