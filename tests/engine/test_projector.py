"""Warm starts, ranges, blame and leverages, on narrow, wide and long samples."""

import numpy as np
import pytest
from scipy.optimize import linprog

from ethik_widget.engine.errors import InfeasibleStress
from ethik_widget.engine.joint import patterns
from ethik_widget.engine.joint.projector import Projector
from ethik_widget.inference.sandwich import StressRegression


def narrow(n=500):
    rng = np.random.default_rng(0)
    x = rng.normal(size=n)
    return np.array([x, x + rng.gamma(2, size=n), rng.random(n) < 0.3])


def wide(n=500):
    """Numbers among all the levels of two columns."""
    rng = np.random.default_rng(1)
    first, second = rng.integers(5, size=n), rng.integers(6, size=n)
    x, y = first + rng.normal(size=n), 1e6 + rng.random(n)
    return np.vstack([x, np.eye(5)[first].T, y, np.eye(6)[second].T])


def moved(phi, shift):
    target = phi.mean(axis=1)
    target[0] += shift
    return target


def exact_range(phi, target, j):
    others = np.delete(phi - target[:, None], j, axis=0)
    matrix, right = np.vstack([others, np.ones(phi.shape[1])]), np.append(0 * others[:, 0], 1)
    return tuple(sign * linprog(sign * phi[j], A_eq=matrix, b_eq=right).fun for sign in (1, -1))


@pytest.mark.parametrize("phi", [narrow(), wide(), narrow(60_000)], ids=["narrow", "wide", "long"])
def test_a_drag_gives_what_cold_starts_give(phi):
    projector, last = Projector(list(phi)), None
    for shift in [0.05, 0.1, 0.15, 0.15, 0.151, 0.3, 0.2, -1.0, 0.0, 1.0]:
        last = projector.solve(moved(phi, shift), start=last)
        cold = projector.solve(moved(phi, shift))
        np.testing.assert_allclose(last.weights, cold.weights, rtol=1e-7)
        assert (last.kl, last.ess) == pytest.approx((cold.kl, cold.ess), abs=1e-8, rel=1e-8)


@pytest.mark.parametrize("xi", [[np.inf, 0, -np.inf], [1e9, -1e9, 3], [np.nan] * 3, [1.0]])
def test_a_useless_start_does_no_harm(xi):
    phi = narrow()
    projector, start = Projector(phi), np.array(xi)
    warm, cold = (projector.solve(moved(phi, 0.5), start=given) for given in (start, None))
    np.testing.assert_allclose(warm.weights, cold.weights, rtol=1e-7)


def test_a_drag_can_leave_a_face():
    projector = Projector(narrow())
    on_face = projector.solve([0, 2, 1])
    np.testing.assert_allclose(
        projector.solve([0, 2, 0.9], start=on_face).weights,
        projector.solve([0, 2, 0.9]).weights,
        1e-7,
    )


@pytest.mark.parametrize("most_cells", [1, 12, 400])
def test_levels_held_as_patterns_equal_plain_columns(monkeypatch, most_cells):
    monkeypatch.setattr(patterns, "_MOST_PATTERNS", most_cells)
    phi = wide()
    target = moved(phi, 0.7)
    by_pattern, plain = Projector(phi), Projector(2 * phi)
    np.testing.assert_allclose(
        by_pattern.solve(target).weights, plain.solve(2 * target).weights, rtol=1e-7
    )


def test_reweighting_equals_starting_afresh_and_leaves_the_original():
    phi, counts = wide(), np.random.default_rng(2).poisson(1, 500).astype(float)
    projector, target = Projector(phi), moved(phi, 0.3)
    before = projector.solve(target)
    again = projector.reweighted(counts).solve(target, start=before)
    np.testing.assert_allclose(
        again.weights, Projector(phi, counts).solve(target).weights, rtol=1e-7
    )
    assert (projector.solve(target).weights == before.weights).all()


def test_no_constraint_returns_the_sample_weights():
    assert Projector([], np.array([1.0, 3, 0])).solve([]).weights == pytest.approx([0.75, 2.25, 0])


@pytest.mark.parametrize(("phi", "j"), [(narrow(), 0), (narrow(), 2), (wide(), 0), (wide(), 3)])
def test_the_range_given_the_others_equals_a_linear_program(phi, j):
    target = moved(phi, 1.0)
    assert Projector(phi).reach(target, j) == pytest.approx(exact_range(phi, target, j), abs=1e-6)


def test_the_range_on_many_rows_ends_where_solving_stops_working():
    phi = narrow(60_000)
    projector, target = Projector(phi), moved(phi, 1.0)
    high = projector.reach(target, 1)[1]
    projector.solve([target[0], high - 1e-6, target[2]])
    with pytest.raises(InfeasibleStress):
        projector.solve([target[0], high + 1e-6, target[2]])


def test_there_is_no_range_when_the_others_cannot_be_met():
    assert Projector(narrow()).reach([99, 2, 0.3], 2) is None


def test_blame_skips_a_later_constraint_that_is_not_at_fault():
    phi, target = narrow(), np.array([1.0, -1.0, 0.3])
    blamed, reachable = Projector(phi).explain(target)
    assert blamed == 1
    assert reachable == pytest.approx(exact_range(phi, target, 1), abs=1e-6)


def test_with_two_faults_the_first_is_blamed_given_those_before_it():
    phi, target = narrow(), np.array([0.5, 99.0, 2.0])
    blamed, reachable = Projector(phi).explain(target)
    assert blamed == 1
    assert reachable == pytest.approx(exact_range(phi[:2], target[:2], 1), abs=1e-6)


@pytest.mark.parametrize(
    ("phi", "target"),
    [(narrow(), [0.5, 2, 0.4]), (narrow(), [0.5, 2, 1]), (wide(), moved(wide(), 0.5))],
    ids=["inside", "on a face", "redundant"],
)
def test_leverages_and_standard_errors_equal_weighted_least_squares(phi, target):
    rng = np.random.default_rng(3)
    projector = Projector(phi, rng.integers(0, 3, 500).astype(float))
    projection = projector.solve(target)
    fit = StressRegression(projection)

    roots, outcomes = np.sqrt(projection.weights), phi[0] ** 2 + rng.normal(size=(2, 500))
    design = roots[:, None] * np.c_[np.ones(500), phi.T - target]
    hat = design @ np.linalg.pinv(design, rcond=1e-8)
    weighted_residuals = roots * ((outcomes * roots) @ (np.eye(500) - hat))
    errors = np.linalg.norm(weighted_residuals / (1 - hat.diagonal()), axis=1) / 500
    np.testing.assert_allclose(fit.leverages, hat.diagonal(), atol=1e-8)
    assert fit.leverage_bound >= hat.diagonal().max()
    np.testing.assert_allclose(
        [np.linalg.norm(fit.effects(y).rows) for y in outcomes], errors, rtol=1e-6
    )


def test_a_row_that_carries_a_stress_alone_leaves_no_effects():
    projector = Projector([np.r_[1e9, np.arange(9.0)]])
    fit = StressRegression(projector.solve([3e8]))
    assert fit.leverages[0] == pytest.approx(1)
    assert np.isnan(fit.effects(np.arange(10.0)).rows).all()


def test_the_range_of_a_level_that_the_others_have_made_weightless_is_right():
    x = np.linspace(0, 1, 50)
    assert Projector([x, x > 0.9]).reach([0.005, 0.5], 1) == pytest.approx((0, 0.005 / x[45]))
