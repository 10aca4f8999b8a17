"""`project` against closed forms, a root finder and empirical-calibration."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import brentq
from scipy.special import softmax
from scipy.stats import entropy

from ethik_widget import InfeasibleStress, project

RNG = np.random.default_rng(0)
NORMAL = RNG.normal(size=2000)


def assert_hits(phi, target, weights):
    gaps = np.reshape(phi, (len(weights), -1)) - np.asarray(target, float)
    shares = weights / len(weights)
    assert weights.min() >= 0
    assert weights.mean() == pytest.approx(1, abs=1e-12)
    assert (np.abs(shares @ gaps) <= 1e-9 * np.sqrt(shares @ gaps**2)).all()


def test_a_share_has_its_closed_form():
    flag = np.arange(100) < 20
    weights, xi, kl, ess = project(flag, 0.5)
    np.testing.assert_allclose(weights, np.where(flag, 0.5 / 0.2, 0.5 / 0.8), rtol=1e-9)
    assert xi == pytest.approx([np.log(4)])
    assert kl == pytest.approx(0.5 * np.log(0.5 / 0.2) + 0.5 * np.log(0.5 / 0.8))
    assert ess == pytest.approx(1 / (0.25 / 20 + 0.25 / 80))


def test_the_present_mean_changes_nothing():
    weights, xi, kl, ess = project(NORMAL, NORMAL.mean())
    assert (weights == 1).all()
    assert (xi[0], kl, ess) == (0, 0, 2000)


@pytest.mark.parametrize("target", [-2.5, -0.3, 1.0, 2.9])
def test_one_mean_equals_a_root_finder(target):
    xi = brentq(lambda xi: softmax(xi * NORMAL) @ NORMAL - target, -100, 100, xtol=1e-14)
    np.testing.assert_allclose(project(NORMAL, target).weights, 2000 * softmax(xi * NORMAL), 1e-7)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("k", [1, 5, 30])
def test_weights_equal_empirical_calibration(k):
    import empirical_calibration as ec

    rng = np.random.default_rng(k)
    phi = rng.gamma(2, size=(3000, k)) + rng.normal(size=(3000, 1))
    phi[:, 1::2] = phi[:, 1::2] > 3
    target = phi.mean(axis=0) + 0.2 * phi.std(axis=0)
    expected, success = ec.calibrate(phi, target[None], objective=ec.Objective.ENTROPY)
    assert success
    np.testing.assert_allclose(project(phi, target).weights, 3000 * expected, rtol=1e-6)


AWKWARD = {
    "outlier": np.array([0, 1, 2, 1e6]),
    "huge outlier": np.array([0, 1, 2, 1e15]),
    "two clumps": np.array([0.0, 1, 99, 100]),
    "a single one": np.arange(100) == 99,
    "tiny": NORMAL * 1e-10,
    "vast": NORMAL * 1e12,
    "timestamps": NORMAL + 1.7e9,
    "log-normal": np.exp(3 * NORMAL),
    "two values": np.where(NORMAL > 1, 7.0, -3.0),
    "many rows": np.exp(2 * RNG.normal(size=60_000)),
}


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_numbers_hit_their_targets(name):
    values = AWKWARD[name].astype(float)
    low, second = np.unique(values)[:2]
    inside = low + np.ptp(values) * np.array([1e-6, 0.01, 0.5, 0.99, 1 - 1e-6])
    for target in [*inside, low + 0.3 * (second - low)]:
        projection = project(values, target)
        assert_hits(values, target, projection.weights)
        assert np.isfinite(projection.xi).all()


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_scales_whose_squares_overflow_give_the_same_weights(scale):
    plain, scaled = project(NORMAL, 0.7), project(NORMAL * scale, 0.7 * scale)
    np.testing.assert_allclose(scaled.weights, plain.weights, rtol=1e-8)
    assert scaled.xi * scale == pytest.approx(plain.xi)


@pytest.mark.parametrize("target", [0.0, 1 - 0.9 - 0.1, 0.1 + 0.2 - 0.3])
def test_a_target_within_rounding_of_the_minimum_is_the_exact_limit(target):
    weights, xi, kl, ess = project([0, 0, 1, 5], target)
    assert weights.tolist() == [2, 2, 0, 0]
    assert (xi[0], ess) == (-np.inf, 2)
    assert kl == pytest.approx(np.log(2))


def test_on_a_face_the_other_constraints_are_solved_on_its_rows():
    flag = RNG.random(2000) < 0.3
    joint, alone = project(np.c_[NORMAL, flag], [0.5, 1]), project(NORMAL[flag], 0.5)
    assert not joint.weights[~flag].any()
    np.testing.assert_allclose(joint.weights[flag], alone.weights / flag.mean(), rtol=1e-8)
    assert joint.xi == pytest.approx([alone.xi[0], np.inf])
    assert joint.kl == pytest.approx(alone.kl - np.log(flag.mean()))


def test_two_shares_that_fill_the_sample_leave_out_the_third_level():
    level = np.repeat([0, 1, 2], [10, 40, 50])
    weights, xi, _, _ = project(np.c_[level == 0, level == 1], [0.3, 0.7])
    np.testing.assert_allclose(weights, np.array([3, 1.75, 0])[level], rtol=1e-9, atol=0)
    assert xi.tolist() == [np.inf, np.inf]


def test_an_oblique_face_of_continuous_columns_is_exact():
    rng = np.random.default_rng(1)
    whole = rng.gamma(2, size=500)
    part = np.where(rng.random(500) < 0.2, whole, whole * rng.random(500))
    weights, xi, _, _ = project(np.c_[whole, part], [2.5, 2.5])
    equal = part == whole
    assert not weights[~equal].any()
    assert xi.tolist() == [-np.inf, np.inf]
    np.testing.assert_allclose(weights[equal] * equal.mean(), project(whole[equal], 2.5)[0], 1e-8)


def test_no_spread_about_a_value_keeps_only_the_rows_that_have_it():
    values = np.arange(50.0) % 10
    weights = project(np.c_[values, values**2], [3, 9]).weights
    np.testing.assert_allclose(weights, 10.0 * (values == 3), atol=0)


def test_a_target_just_inside_a_face_keeps_every_row():
    level = np.repeat([0, 1, 2], [10, 40, 50])
    weights = project(np.c_[level == 0, level == 1], [0.3, 0.7 - 1e-8]).weights
    assert weights[-1] == pytest.approx(2e-8, rel=1e-3)


@pytest.mark.parametrize(("factor", "offset"), [(1, 0), (-3, 0), (1e-10, 0), (1, 1.7e9)])
def test_a_copy_of_a_column_changes_nothing(factor, offset):
    phi = np.c_[NORMAL, factor * NORMAL + offset]
    weights = project(phi, [0.4, factor * 0.4 + offset]).weights
    np.testing.assert_allclose(weights, project(NORMAL, 0.4).weights, rtol=1e-5)
    assert_hits(NORMAL, 0.4, weights)


def test_nearly_equal_columns_are_still_told_apart():
    noise = RNG.normal(size=2000)
    phi, target = np.c_[NORMAL, NORMAL + 1e-7 * noise], [0.4, 0.4 + 0.5e-7]
    weights = project(phi, target).weights
    assert_hits(phi, target, weights)
    assert np.average(noise, weights=weights) == pytest.approx(0.5, abs=0.02)


def test_all_the_levels_of_a_column_get_their_shares():
    level, shares = np.arange(1200) % 12, np.arange(12) / 66
    weights = project(np.eye(12)[level], shares).weights
    np.testing.assert_allclose(weights, 12 * shares[level], rtol=1e-8)


def test_sample_weights_multiply_the_tilt_and_zeros_drop_rows():
    prior = RNG.integers(0, 4, 2000)
    weights, xi, kl, _ = project(NORMAL, 0.8, sample_weight=1e-30 * prior)
    repeated = project(np.repeat(NORMAL, prior), 0.8)
    assert (xi[0], kl) == pytest.approx((repeated.xi[0], repeated.kl))
    tilted = prior * np.exp(xi * NORMAL)
    np.testing.assert_allclose(weights, tilted / tilted.mean(), rtol=1e-9)


def test_a_row_of_no_weight_does_not_widen_the_range():
    with pytest.raises(InfeasibleStress, match="it can reach 1 to 2") as refusal:
        project([1, 2, 9], 5, sample_weight=[1, 1, 0])
    assert refusal.value.reachable == (1, 2)


def test_a_refusal_gives_the_range_that_the_other_targets_leave():
    corners = [[0, 0], [1, 0], [0, 1]]
    with pytest.raises(InfeasibleStress, match=r"column 1 of phi a mean of 0\.5") as refusal:
        project(corners, [0.75, 0.5])
    assert refusal.value.constraint == 1
    assert refusal.value.reachable == pytest.approx((0, 0.25))


@pytest.mark.parametrize("gap", [1e-8, 1e-4, 1.0])
def test_copies_that_disagree_are_refused(gap):
    with pytest.raises(InfeasibleStress) as refusal:
        project(np.c_[NORMAL, NORMAL], [0.4, 0.4 + gap])
    assert refusal.value.reachable == pytest.approx((0.4, 0.4), abs=1e-9)


def test_frames_and_series_are_read_and_left_unchanged():
    frame = pd.DataFrame({"x": NORMAL, "flag": NORMAL > 0})
    weights = project(frame, pd.Series([0.3, 0.6])).weights
    assert_hits(frame.to_numpy(float), [0.3, 0.6], weights)
    assert (frame["x"] == NORMAL).all()


@pytest.mark.parametrize(
    ("phi", "target", "weights", "error", "words"),
    [
        ([1, np.nan, 3], 2, None, ValueError, "phi has 1 missing or infinite.*position 1"),
        ([1, None, 3], 2, None, ValueError, "phi has 1 missing"),
        (np.ma.array([1, 2, 3], mask=[0, 1, 0]), 2, None, ValueError, "phi has 1 missing"),
        ([1, 2, 3], np.inf, None, ValueError, "target has 1 missing or infinite"),
        (["a", "b"], 1, None, TypeError, "real numbers"),
        ([1j, 2], 1, None, TypeError, "real numbers"),
        ([[1, 2], [3]], 1, None, TypeError, "real numbers"),
        ([], 1, None, ValueError, "at least one row"),
        (np.zeros((2, 2, 2)), 1, None, ValueError, r"shape \(n,\) or \(n, k\)"),
        (np.eye(3), [0.5, 0.5], None, ValueError, "one number for each column of phi, which has 3"),
        ([1, 2, 3], 2, [1, 1], ValueError, "each of the 3 rows"),
        ([1, 2, 3], 2, [1, -1, 1], ValueError, "negative at position 1"),
        ([1, 2, 3], 2, [0, 0, 0], ValueError, "0 on every row"),
    ],
)
def test_bad_arguments_name_the_cause(phi, target, weights, error, words):
    with pytest.raises(error, match=words):
        project(phi, target, sample_weight=weights)


def test_labelled_arguments_in_another_order_are_refused():
    frame = pd.DataFrame({"a": [0.0, 1, 0], "b": [0.0, 0, 1]})
    with pytest.raises(ValueError, match=r"target\[phi\.columns\]"):
        project(frame, pd.Series({"b": 0.2, "a": 0.3}))
    with pytest.raises(ValueError, match=r"sample_weight\.loc\[phi\.index\]"):
        project(frame, [0.3, 0.2], sample_weight=pd.Series([1, 2, 3], index=[2, 1, 0]))


@pytest.mark.parametrize("seed", range(12))
def test_the_rounding_of_a_shifted_copy_is_not_taken_for_a_face(seed):
    values = np.random.default_rng(seed).lognormal(0, 3, 30)
    offset = 1e6 * values.std()
    for target in values.mean() * np.array([0.1, 0.4, 0.7]):
        copied = project(np.c_[values + offset, values], [target + offset, target])
        assert copied.kl == pytest.approx(project(values, target).kl, abs=1e-6)


@pytest.mark.parametrize("hair", [1e-14, 1e-13, 5e-13])
def test_a_target_a_hair_from_a_corner_is_met_though_rounding_splits_its_columns(hair):
    phi = np.array([[0, 0], [1, 1], [1000, 1]], float)
    weights = project(phi, np.array([1 - hair, hair, 0]) @ phi).weights
    np.testing.assert_allclose(weights, [3, 0, 0], atol=1e-11)


def test_a_contradiction_beside_a_corner_is_still_refused():
    phi = np.array([[0, 0], [1, 1], [1000, 1]], float)
    with pytest.raises(InfeasibleStress):
        project(phi, [1e-13, 1e-9])


def test_kl_is_that_of_the_weights_when_xi_is_huge():
    """Six rows all but fix the weights, and the target is within 1e-8 of several faces."""
    phi = [
        [0.021258433375781004, 0.0, 0.25, 0.75, -0.0021790666242189963],
        [0.0009010357552592948, 0.0, 0.5, 0.75, -0.022536464244740706],
        [0.0005898034787553987, 0.5, 0.25, 0.75, -0.0228476965212446],
        [0.5596038503263279, 0.5, 0.5, 0.75, 0.5361663503263279],
        [0.0008403953561718637, 0.0, 0.5, 0.0, 0.0008403953561718637],
        [0.0027865206529154043, 0.5, 0.5, 0.25, -0.005025979347084595],
    ]
    target = [0.5592755161932348, 0.4999999965098065, 0.4999999884737917]
    target += [0.7497051903123431, 0.5358472289959739]
    prior = [0.3248599556533951, 0.13086298502305535, 0.058242497714463985]
    prior += [1.8909563115122823, 1.8397963082314261, 5.839503339129666]
    projection = project(phi, target, sample_weight=prior)
    assert projection.kl == pytest.approx(entropy(projection.weights, prior), abs=1e-9)
