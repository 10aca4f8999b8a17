"""`Versus`: one model minus another, as an indicator."""

import numpy as np
import pytest
from scipy import stats
from scipy.optimize import brentq
from sklearn.metrics import f1_score

import ethik_widget as ew
from tests.people import people
from tests.questions import A_MINUS_B, METRICS, questions

TABLE = questions()
AUDIT = ew.Audit(TABLE, metrics=METRICS, group_by="topic")
X, SCORE, TRUTH = people(3000)
OLD = np.clip(SCORE + np.random.default_rng(5).normal(-0.05, 0.2, 3000), 0.01, 0.99)
TWO = ew.Audit(X, {"new": SCORE, "old": OLD}, y_true=TRUTH, group_by="town", exposure="hours")


def test_missing_scores_are_left_out_pair_by_pair_and_the_band_is_the_paired_t_interval():
    both = TABLE.dropna()
    low, high = stats.ttest_rel(both["a_mark"], both["b_mark"]).confidence_interval()
    rest = AUDIT.stress({})
    row = rest.indicators(0.95, names=ew.Versus("judge", "A", "B")).iloc[0]
    assert row["value"] == pytest.approx((both["a_mark"] - both["b_mark"]).mean())
    assert (row["low"], row["high"]) == pytest.approx((low, high), abs=0.01 * (high - low))
    assert (row["model"], row["indicator"]) == (None, "Versus('judge', 'A', 'B')")
    assert rest.difference("judge", models=("A", "B"))[:3] == tuple(row[["value", "low", "high"]])


def test_it_is_the_mean_of_the_columns_subtracted_by_hand_under_any_stress():
    by_hand = TABLE["a_mark"] - TABLE["b_mark"]
    own = ew.Audit(TABLE[["length", "steps", "topic"]], metrics={"d": by_hand}, group_by="topic")
    versus, options = ew.Versus("judge", "A", "B"), {"given": {"steps": 0.3}, "band": 0.95}
    for wrap in (lambda one: one, ew.Gap, lambda one: ew.Gap(one, reference="code")):
        ours = AUDIT.curves("length", wrap(versus), taus=5, **options)
        theirs = own.curves("length", wrap("d"), taus=5, **options)
        numbers = ["value", "low", "high"]
        np.testing.assert_allclose(ours[numbers], theirs[numbers], atol=1e-7)
        assert ours["status"].tolist() == theirs["status"].tolist()


def test_the_breaking_point_is_the_least_tilt_at_which_the_two_draw_level():
    lead, z = (TABLE["a_ok"] - TABLE["b_ok"]).to_numpy(), TABLE["length"].to_numpy() / 100
    xi = brentq(lambda xi: np.exp(xi * z) @ lead, 0, 20)
    weights = np.exp(xi * z) / np.exp(xi * z).mean()
    found = AUDIT.breaking_point(A_MINUS_B, 0, features="length")
    assert found.kl == pytest.approx(np.mean(weights * np.log(weights)), rel=1e-4)
    assert found.held_out.high < 0


def test_its_worse_way_is_the_indicators_so_segments_show_where_the_first_is_worse():
    weakest = AUDIT.segments(A_MINUS_B).iloc[0]
    assert weakest["confirmed"]
    assert list(weakest["segment"].conditions) == ["length"]
    assert weakest["value"] < 0 < weakest["rest"]
    loss = ew.Versus("log_loss", "new", "old")
    assert TWO.worst_shift(loss, features="age").value(loss) > TWO.stress({}).value(loss)


@pytest.mark.parametrize(
    "indicator",
    [
        *("accuracy", "tpr", "auc", "mcc", "macro_f1", "total", "ae_ratio", "psi", "parity_gap"),
        *(ew.VaR(0.9), ew.Gap("auc"), ew.Gap("fpr", reference="east"), f1_score),
    ],
)
def test_any_indicator_can_be_compared(indicator):
    versus = ew.Versus(indicator, "new", "old")
    each = TWO.curves("age", indicator, taus=[-0.3, 0.4], given={"income": 0.1})
    new, old = (each[each["model"] == name].reset_index() for name in ("new", "old"))
    band = None if callable(indicator) else 0.95
    found = TWO.curves("age", versus, taus=[-0.3, 0.4], given={"income": 0.1}, band=band)
    assert found["value"].tolist() == pytest.approx((new["value"] - old["value"]).tolist())
    assert found["group"].tolist() == new["group"].tolist()
    assert (found["status"] == "ok").tolist() == (
        (new["status"] == "ok") & (old["status"] == "ok")
    ).tolist()
    assert not band or ((found["low"] < found["value"]) & (found["value"] < found["high"])).all()
    alone = TWO.curves("age", [indicator, versus], taus=[0.4])["value"].to_numpy().reshape(3, -1)
    assert alone[2] == pytest.approx(alone[0] - alone[1])


@pytest.mark.parametrize("indicator", ["auc", "psi", ew.Gap("tpr", reference="M")])
def test_the_band_agrees_with_resampling(indicator):
    versus = ew.Versus(indicator, "new", "old")

    def row(weights, band=None):
        options = {"y_true": TRUTH, "group_by": X["sex"], "sample_weight": weights}
        audit = ew.Audit(X[["age"]], {"new": SCORE, "old": OLD}, **options)
        return audit.stress({"age": ew.Mean(58)}).indicators(band, names=versus).iloc[0]

    rng, found = np.random.default_rng(0), row(None, 0.95)
    spread = np.std([row(rng.poisson(size=3000))["value"] for _ in range(80)])
    assert (found["high"] - found["low"]) / 3.92 == pytest.approx(spread, rel=0.25)


def verdict(audit, versus):
    return audit.report(ew.Suite({}, limits={versus: (0, None)}), reverse=False).verdict


def test_models_that_agree_on_every_row_at_hand_are_not_shown_to_be_no_worse():
    audit = ew.Audit(TABLE[["length"]], metrics={"correct": dict.fromkeys("AB", TABLE["a_ok"])})
    tie = audit.stress({}).difference("correct", models=("A", "B"))
    assert (tie.low, tie.high) == pytest.approx((-(1.96**2) / 3000, 1.96**2 / 3000), rel=0.01)
    assert verdict(audit, A_MINUS_B) == "unclear"


def test_few_mistakes_of_either_model_flag_the_comparison():
    scores = {"A": np.arange(3000) > 3, "B": TABLE["b_ok"]}
    scenario = ew.Audit(TABLE[["length"]], metrics={"correct": scores}).stress({})
    assert scenario.caveat(A_MINUS_B).startswith(
        "Too few rows that score 0 to measure this: about 4"
    )


def test_a_comparison_of_gaps_that_leave_out_a_group_cannot_pass():
    truth = np.where(X["town"] == "west", np.nan, TRUTH)
    audit = ew.Audit(X, {"new": SCORE, "old": OLD}, y_true=truth, group_by="town")
    versus = ew.Versus("tpr_gap", "new", "old")
    report = audit.report(ew.Suite({}, limits={versus: (-0.9, 0.9)}), reverse=False)
    assert report.table[["status", "verdict"]].iloc[0].tolist() == ["incomplete", "unclear"]
    assert "the group 'west'" in audit.stress({}).caveat(versus)


def test_the_change_of_a_comparison_is_explained():
    late = X["age"] > 35
    models = {"new": SCORE[late], "old": OLD[late]}
    later = ew.Audit(X[late], models, y_true=TRUTH[late], group_by="town", exposure="hours")
    versus = ew.Versus("brier", "new", "old")
    moved = later.stress({}).value(versus) - TWO.stress({}).value(versus)
    assert TWO.explain_change(later, versus).table["value"].sum() == pytest.approx(moved)


@pytest.mark.parametrize(
    ("ask", "words"),
    [
        (lambda: ew.Versus("correct", "A", "A"), "two different models"),
        (lambda: ew.Versus("judge", "A", "C"), "no model 'C'; its models are 'A', 'B'"),
        (lambda: ew.Versus("seconds", "A", "B"), "give it as a dict by model"),
        (lambda: ew.Versus(A_MINUS_B, "A", "B"), "compares two models already"),
        (lambda: ew.Gap(ew.Versus(ew.Gap("correct"), "A", "B")), "compares the groups already"),
    ],
)
def test_what_cannot_be_compared_is_refused(ask, words):
    with pytest.raises((KeyError, ValueError), match=words):
        AUDIT.stress({}).value(ask())


def test_the_maps_of_a_comparison_are_one_models_minus_the_others():
    images = np.random.default_rng(0).random((3000, 2, 2)) + SCORE[:, None, None]
    audit = ew.ImageAudit(images, {"new": SCORE, "old": OLD}, y_true=TRUTH)
    new, old = (audit.maps("brier", model=name) for name in ("new", "old"))
    np.testing.assert_allclose(audit.maps(ew.Versus("brier", "new", "old")), new - old, atol=1e-9)
