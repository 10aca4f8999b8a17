"""Sums of blocks under tilts, and weights rebuilt from ξ and its face."""

import pickle

import numpy as np
import pytest

from ethik_widget.solver.joint.projector import Projector
from ethik_widget.solver.sums import blocks, reduce, tilt, tilt_to_end, weighted_sums


@pytest.mark.parametrize("k", [1, 3, 12])
@pytest.mark.parametrize("size", [7, 1000])
def test_blocks_under_many_tilts_add_up_to_the_formula(k, size):
    rng = np.random.default_rng(0)
    z, terms, prior = rng.normal(size=(k, 100)), rng.normal(size=(2, 100)), rng.random(100)
    xi = rng.normal(size=(5, k)) / k
    found = reduce(
        weighted_sums(z[:, at], tilt(z[:, at], xi, prior[at]), second=True, terms=terms[:, at])
        for at in blocks(100, size)
    )
    weights = prior * np.exp(xi @ z)
    second = np.einsum("mn,in,jn->mij", weights, z, z)
    expected = weights.sum(axis=1), weights @ z.T, second, weights @ terms.T
    for sums, formula in zip(found, expected, strict=True):
        np.testing.assert_allclose(sums, formula, rtol=1e-10)


@pytest.mark.parametrize("reach", [1e-9, 1e-3, 0.02])
def test_a_small_tilt_is_as_exact_as_exp(reach):
    z = np.linspace(-1, 1, 101)[None]
    found = tilt(z, np.array([reach]), reach=reach)
    np.testing.assert_allclose(found, np.exp(reach * z[0]), rtol=2e-14)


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
    np.testing.assert_allclose(again.weigh(), solved.weights, rtol=1e-10)
