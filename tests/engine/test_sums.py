"""Sums of blocks under tilts, and weights rebuilt from ξ and its face."""

import pickle
from dataclasses import replace

import numpy as np
import pytest

from ethik_widget.engine.joint.design import Design
from ethik_widget.engine.joint.projector import Projector
from ethik_widget.engine.sums import exp_in_place, tilt_to_end


@pytest.mark.parametrize("k", [1, 3, 12])
@pytest.mark.parametrize("n", [1, 100, 30_001])
def test_one_pass_gives_many_tilts_moments_by_their_formula(path, k, n):
    rng = np.random.default_rng(0)
    phi, prior = rng.normal(size=(k, n)), rng.random(n)
    xi, targets = rng.normal(size=(2, 5, k)) / k
    # Too far from the others to share their centre.
    xi[0], targets[0] = 0, 1e9
    found = replace(Design.of(phi, prior), prior=prior).tilted_moments(xi, targets)
    for own, direction, target in zip(found, xi, targets, strict=True):
        z = phi - target[:, None]
        weights = prior * np.exp(direction @ z)
        assert own.total == pytest.approx(weights.sum(), rel=1e-12)
        np.testing.assert_allclose(own.sums, z @ weights, rtol=1e-9)
        np.testing.assert_allclose(own.second, (z * weights) @ z.T / weights.sum(), 1e-9, 1e-13)


def test_the_compiled_exp_is_exact_to_rounding_and_at_the_ends(path):
    values = np.r_[np.random.default_rng(0).uniform(-700, 700, 5000), 0, -800, 800, -np.inf, np.nan]
    with np.errstate(over="ignore"):
        exp_in_place(found := values.copy())
        np.testing.assert_allclose(found, np.exp(values), rtol=5e-16)


def test_an_infinite_rate_keeps_only_the_rows_at_the_end():
    weights = tilt_to_end(np.array([0, 1e-200, 1e30]), np.array([0, np.inf]), np.array([2, 3, 4.0]))
    assert weights.tolist() == [[2, 3, 4], [2, 0, 0]]


def problems():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(2, 5000))
    a, b = rng.integers(0, 5, (2, 5000)) * 1.0
    levels = np.eye(12)[rng.integers(12, size=5000)].T
    near = np.array([x, x + 1e-8 * y])
    return {
        "inside": ([x, y], [0.5, -0.2]),
        "at a bound": ([x, a], [0.5, 4]),
        "on an oblique face": ([x, np.minimum(a, b), a], [0.3, 1.5, 1.5]),
        "levels": ([x, *levels], [0.5, 0, *[1 / 11] * 11]),
        "nearly equal columns": (near, near @ np.exp(y) / np.exp(y).sum()),
    }


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("name", problems())
def test_weights_are_rebuilt_from_xi_and_the_face(name, weighted):
    columns, target = problems()[name]
    prior = np.random.default_rng(1).integers(0, 3, 5000) * 1.0 if weighted else None
    solved = Projector(columns, prior).solve(target)
    again = pickle.loads(pickle.dumps(solved))
    np.testing.assert_array_equal(again.weights, solved.weights)
    z = np.array(columns) - np.array(target)[:, None]
    assert (np.abs(z @ again.weights) <= 1e-9 * np.sqrt(z**2 @ again.weights * 5000)).all()


@pytest.mark.parametrize("name", problems())
def test_targets_solved_together_are_those_solved_alone(name):
    columns, target = problems()[name]
    projector, means = Projector(columns), np.mean(columns, axis=1)
    targets = [means + share * (target - means) for share in (0, 0.3, 0.9, 1e3)]
    targets += [target, target]
    together = projector.solve_each(targets)
    assert [one is None for one in together] == [False] * 3 + [True] + [False] * 2
    for own, tilt in zip(targets, together, strict=True):
        if tilt:
            np.testing.assert_allclose(tilt.weights, projector.solve(own).weights, 1e-6, 1e-12)
