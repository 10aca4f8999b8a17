"""What must hold of any projection, through `project` and through an audit."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import brentq, linprog
from scipy.special import softmax

import ethik_widget as ew

quick = settings(max_examples=40, derandomize=True, deadline=None, database=None)
quicker = settings(quick, max_examples=15)
generators = st.integers(0, 2**32 - 1).map(np.random.default_rng)

KINDS = {
    "normal": lambda rng, n: rng.normal(size=n),
    "counts": lambda rng, n: rng.integers(0, 5, n),
    "rare": lambda rng, n: rng.random(n) < 0.15,
    "heavy": lambda rng, n: rng.lognormal(0, 3, n),
    "zero-inflated": lambda rng, n: (rng.random(n) < 0.3) * rng.lognormal(5, 1, n),
}


@st.composite
def tables(draw, widths=(1, 2, 3, 5, 12), kinds=tuple(KINDS)):
    """Columns that each take at least two values, and a generator for the rest."""
    rng, n = draw(generators), draw(st.sampled_from([30, 8, 200]))
    names = rng.choice(kinds, draw(st.sampled_from(widths)))
    phi = np.array([KINDS[name](rng, n) for name in names], float).T
    phi[:2] = [[0], [1]]
    return phi, rng


def audit_of(phi, scores, **options):
    return ew.Audit(pd.DataFrame(phi).add_prefix("x"), scores, task="regression", **options)


def means_of(targets):
    return {f"x{j}": ew.Mean(target) for j, target in enumerate(targets)}


def inside(phi, rng):
    return rng.dirichlet(np.ones(len(phi))) @ phi


@quick
@given(tables(), st.sampled_from([0.2, 1.0, 20.0]))
def test_weights_are_a_tilt_that_hits_the_target(table, concentration):
    phi, rng = table
    other = rng.dirichlet(np.full(len(phi), concentration)) + 1e-9
    other /= other.sum()
    weights, xi, kl, ess = ew.project(phi, other @ phi)
    shares, gaps = weights / len(phi), phi - other @ phi
    assert (np.abs(shares @ gaps) <= 1e-9 * np.sqrt(shares @ gaps**2)).all()
    np.testing.assert_allclose(shares, softmax(gaps @ xi), rtol=1e-6, atol=1e-200)
    assert kl == pytest.approx(shares @ np.log(np.maximum(weights, 1e-300)), abs=1e-9)
    assert kl <= other @ np.log(len(phi) * other) + 1e-7
    assert ess == pytest.approx(1 / (shares @ shares))


@quick
@given(tables())
def test_rows_off_a_face_weigh_exactly_nothing(table):
    phi, rng = table
    heights = phi @ rng.integers(-2, 3, phi.shape[1])
    on_face = heights == heights.max()
    weights, xi, _, _ = ew.project(phi, inside(phi[on_face], rng))
    assert (weights > 0).tolist() == on_face.tolist()
    assert np.isinf(xi).any() == (not on_face.all())


@quick
@given(tables(widths=(2, 3, 5), kinds=("counts", "rare")))
def test_a_joint_stress_is_refused_exactly_when_a_linear_program_is_infeasible(table):
    phi, rng = table
    audit, ones = audit_of(phi, rng.random(len(phi))), np.ones(len(phi))
    for _ in range(3):
        # Quarters land on faces often, and never within a tolerance of one.
        target = rng.integers(0, 4 * phi.max(axis=0) + 1) / 4
        if linprog(0 * ones, A_eq=np.vstack([phi.T, ones]), b_eq=[*target, 1]).success:
            weights = audit.stress(means_of(target)).weights
            assert np.average(phi, axis=0, weights=weights) == pytest.approx(target, abs=1e-8)
        else:
            with pytest.raises(ew.InfeasibleStress) as refusal:
                audit.stress(means_of(target))
            low, high = refusal.value.reachable
            assert not low <= target[refusal.value.constraint] <= high


@quicker
@given(tables(widths=(1, 3)), st.sampled_from([1e-10, -3.0, 1e12]), st.sampled_from([0, -7, 1e4]))
def test_neither_the_order_of_rows_nor_a_features_unit_matters(table, factor, offset):
    phi, rng = table
    scores, order, taus = rng.random(len(phi)), rng.permutation(len(phi)), np.linspace(-1, 1, 5)
    plain, changed = audit_of(phi, scores), audit_of(factor * (phi[order] + offset), scores[order])
    expected, found = plain.curves(taus=taus), changed.curves(taus=taus * np.sign(factor))
    for column in ("value", "ess", "kl"):
        np.testing.assert_allclose(found[column], expected[column], rtol=1e-5, atol=1e-6)

    target = inside(phi, rng)
    np.testing.assert_allclose(
        changed.stress(means_of(factor * (target + offset))).weights,
        plain.stress(means_of(target)).weights.to_numpy()[order],
        atol=1e-5,
    )


@quicker
@given(tables(widths=(1, 3)))
def test_whole_number_weights_equal_repeated_rows(table):
    phi, rng = table
    scores, counts = rng.random(len(phi)), np.append([1, 2], rng.integers(0, 4, len(phi) - 2))
    rows = np.repeat(np.arange(len(phi)), counts)
    spec = means_of(inside(phi[rows], rng))
    weighted = audit_of(phi, scores, sample_weight=counts).stress(spec)
    repeated = audit_of(phi[rows], scores[rows]).stress(spec)
    assert weighted.value("mean") == pytest.approx(repeated.value("mean"), abs=1e-7)
    assert weighted.kl == pytest.approx(repeated.kl, abs=1e-7)


@quick
@given(tables(widths=(1,)))
def test_a_curve_equals_a_root_finder_at_each_tau_and_costs_more_further_out(table):
    phi, rng = table
    x, scores = phi[:, 0], rng.random(len(phi))
    curve = audit_of(phi, scores).curves(taus=9)
    for target, value in zip(curve["target"], curve["value"], strict=True):
        shares = (x == target) / max((x == target).sum(), 1)
        if x.min() < target < x.max():
            gaps = x - target
            xi = brentq(lambda xi, z=gaps: softmax(xi * z) @ z, -1e6, 1e6, xtol=1e-300, maxiter=999)
            shares = softmax(xi * gaps)
        assert value == pytest.approx(shares @ scores, abs=1e-7)
    kl = curve["kl"].to_numpy()
    assert kl[4] == pytest.approx(0, abs=1e-12)
    assert (np.diff(kl[4:]) >= 0).all()
    assert (np.diff(kl[:5]) <= 0).all()
