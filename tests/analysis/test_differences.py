"""Paired differences, the level of chance, and searches checked on unseen rows."""

import pickle

import numpy as np
import pytest
from scipy import stats

import ethik_widget as ew
from benchmarks.chance import NOISE, noise_ranking, noise_search
from tests.people import people

X, SCORE, TRUTH = people(3000)
OTHER = np.clip(SCORE + np.random.default_rng(1).normal(0, 0.1, 3000), 0, 1)
TWO = ew.Audit(X, {"a": SCORE, "b": OTHER}, y_true=TRUTH, group_by="sex")


def test_one_model_minus_another_has_the_paired_t_interval():
    paired = stats.ttest_rel((SCORE - TRUTH) ** 2, (OTHER - TRUTH) ** 2).confidence_interval()
    value, low, high, status = TWO.stress({}).difference("brier", models=("a", "b"))
    assert value == pytest.approx(np.mean(paired))
    assert (low, high) == pytest.approx(paired, abs=0.02 * np.ptp(paired))
    assert status == "ok"


@pytest.mark.parametrize("indicator", ["accuracy", "auc", "parity_gap"])
def test_a_changes_band_agrees_with_resampling_both_sides(indicator):
    def change(weights):
        audit = ew.Audit(X[["age"]], SCORE, y_true=TRUTH, group_by=X["sex"], sample_weight=weights)
        return audit.stress({"age": ew.Mean(56)}).difference(indicator)

    rng, found = np.random.default_rng(0), change(None)
    spread = np.std([change(rng.poisson(size=3000)).value for _ in range(100)])
    assert (found.high - found.low) / 3.92 == pytest.approx(spread, rel=0.2)


def test_a_function_of_yours_gets_a_paired_bootstrap():
    def average(y_true, y_score, sample_weight):
        return np.average(y_score, weights=sample_weight)

    scenario = TWO.stress({"age": 0.2})
    for options in ({"model": "a", "group": "F"}, {"models": ("b", "a")}):
        own, built_in = (scenario.difference(one, **options) for one in (average, "mean"))
        assert own.value == pytest.approx(built_in.value)
        assert own.high - own.low == pytest.approx(built_in.high - built_in.low, rel=0.25)


def test_with_no_stress_the_change_is_exactly_zero():
    assert TWO.stress({}).difference("auc", model="a") == (0, 0, 0, "ok")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "pass model="),
        ({"models": "a"}, "names two models"),
        ({"models": ("a", "a")}, "twice"),
        ({"models": ("a", "b"), "model": "a"}, "not both"),
    ],
)
def test_an_unclear_difference_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        TWO.stress({}).difference("mean", **options)


@pytest.mark.parametrize("kind", ["normal", "rare levels", "rare events", "groups"])
def test_on_noise_few_rankings_have_a_row_above_chance(kind):
    assert kind in NOISE
    # At 5%, more than 7 of 50 comes once in 300 seeds.
    assert sum(noise_ranking(kind, seed) for seed in range(50)) <= 7


def test_chance_is_the_formula_for_normal_columns_and_real_effects_pass_it():
    rng = np.random.default_rng(0)
    table = rng.normal(size=(20_000, 10))
    ranking = ew.Audit(table, 0.05 * table[:, 0] + rng.normal(size=20_000)).ranking()
    formula = np.sqrt(np.expm1(0.2) / 20_000) * stats.norm.isf(0.05 / 40)
    np.testing.assert_allclose(ranking["chance"], formula, rtol=0.12)
    assert (ranking["importance"] > ranking["chance"]).tolist() == [True] + [False] * 9


def test_with_groups_the_ranking_leads_with_the_whole_sample():
    groups = np.where(np.arange(3000) < 12, "tiny", "rest")
    assert ew.Audit(X, SCORE, group_by=groups).ranking()["group"][:5].isna().all()


def test_a_search_of_noise_is_called_noise():
    found = [noise_search(seed) for seed in range(10)]
    assert all(one.difference("accuracy").value < -0.01 for one in found)
    assert abs(np.mean([one.held_out.value for one in found])) < 0.004
    assert sum("may be chance" in repr(one) for one in found) >= 9


def test_a_real_shift_is_confirmed_and_its_check_goes_with_it():
    audit = ew.Audit(X, SCORE, y_true=TRUTH)
    for found in (
        audit.worst_shift("mean", direction="max"),
        audit.breaking_point("mean", 0.55, features="age"),
    ):
        assert found.held_out.value == pytest.approx(found.difference("mean").value, rel=0.05)
        assert (found.held_out.may_be_zero, found.notes) == (False, [])
        assert pickle.loads(pickle.dumps(found)).held_out == found.held_out
        for figure in (audit.figure(stress=found), ew.explore(audit, stress=found).figure()):
            assert "On rows the search had not seen" in " ".join(figure.chart.caption)
    assert audit.stress(found.spec).held_out is None


def test_maps_mute_noise_and_keep_what_is_planted():
    rng = np.random.default_rng(0)
    images = rng.random((600, 12, 12))
    score = 0.8 * images[:, 2:4, 5].mean(axis=1) + 0.2 * rng.random(600)
    cells = ew.ImageAudit(images, score).figure().data
    shown = cells[cells["value"].abs() > cells["chance"]]
    assert set(zip(shown["row"], shown["col"], strict=True)) == {(2, 5), (3, 5)}
    assert (cells["status"] == "ok").all()
