import numpy as np
import pandas as pd
import pytest

import ethik_widget as ew
from ethik_widget.indicators.status import STATUS_WORDS
from tests.charts.samples import legend, mark, marks
from tests.people import people

X, SCORE, TRUTH = people()


def hand_made(status, value=(1.0, 2, 3, 4, 5)):
    value = np.array(value)
    columns = {"tau": np.linspace(-1, 1, 5), "target": [10.0, 20, 30, 40, 50], "value": value}
    band = {"low": value - 0.5, "high": value + 0.5, "status": status}
    return ew.plot_curves(pd.DataFrame({"feature": "x", **columns, **band}))


def drawn(values):
    return np.flatnonzero(np.isfinite(values)).tolist()


def test_each_feature_has_its_own_unit_on_one_y_axis(audit):
    figure = audit.figure(features=["age", "sex=F"])
    age, sex = figure.chart.panels
    assert age.y == sex.y
    assert (age.x.title, sex.x.title) == ("Mean of age", "Share of sex=F")
    np.testing.assert_allclose(mark(figure, "curve").x[[0, -1]], X["age"].quantile([0.05, 0.95]))
    ends = [SCORE[X["sex"] == level].mean() for level in "MF"]
    np.testing.assert_allclose(mark(figure, "curve", 1).y[[0, -1]], ends)


def test_markers_are_at_the_stressed_means_and_solid_only_where_set(audit):
    weights = audit.stress({"age": 0.5}).weights
    figure = audit.figure(features=["age", "hours"], stress={"age": 0.5})
    for panel, name in enumerate(["age", "hours"]):
        marker = mark(figure, "marker", panel)
        assert marker.x[0] == pytest.approx(np.average(X[name], weights=weights))
        assert marker.y[0] == pytest.approx(np.average(SCORE, weights=weights))
        assert marker.filled == (name == "age")


def test_other_curves_are_given_the_stress_with_the_unstressed_one_behind(audit):
    figure = audit.figure(features="hours", stress={"age": 0.5}, taus=3)
    joint = audit.stress({"age": 0.5, "hours": 0}).value("mean")
    assert mark(figure, "curve").y[1] == pytest.approx(joint)
    assert mark(figure, "baseline").y[1] == pytest.approx(SCORE.mean())
    assert figure.data["baseline"][1] == pytest.approx(SCORE.mean())


@pytest.mark.parametrize(
    ("status", "cause"),
    [
        ("few rows", "too few rows"),
        ("outlier", "one row dominates"),
        ("long tail", "leans on extreme values"),
    ],
)
def test_any_trouble_is_a_dashed_stretch_whose_cause_the_legend_names(status, cause):
    figure = hand_made(["ok", "ok", "ok", status, status])
    assert drawn(mark(figure, "curve").y) == drawn(mark(figure, "band").low) == [0, 1, 2]
    assert drawn(mark(figure, "doubt").y) == drawn(mark(figure, "pale").low) == [2, 3, 4]
    assert mark(figure, "doubt").dash == "dashed"
    assert mark(figure, "pale").opacity < mark(figure, "band").opacity
    assert mark(figure, "doubt").hover[4].endswith(STATUS_WORDS.get(status, status))
    assert legend(figure)[-1] == f"less reliable: {cause}"
    assert "point" not in {one.kind for one in marks(figure).values()}


def test_infeasible_points_are_gaps_and_a_point_between_gaps_still_shows():
    figure = hand_made(["ok", "infeasible", "ok", "ok", "ok"], [1, np.nan, 3, 4, 5])
    assert drawn(mark(figure, "gap").y) == [0, 1, 2]
    assert mark(figure, "lone").y.tolist() == [1]
    assert "No reweighting" in mark(figure, "gap").hover[1]
    assert legend(figure)[-2:] == ["confidence band", "no value: no reweighting gets here"]
    assert "No value" in mark(hand_made("ok", [1, 2, 3, 4, np.nan]), "gap").hover[4]


def test_a_sound_curve_shows_no_trouble():
    figure = hand_made("ok")
    assert [id.partition(":")[0] for id in marks(figure)] == ["mean", "band", "curve"]


def test_a_curve_wholly_out_of_reach_on_ranks_still_gets_its_floor(audit):
    figure = audit.figure(features="months", stress={"age": 0.4}, scale="rank", taus=5)
    assert np.all(np.diff(mark(figure, "gap").x) > 0)
    assert len(mark(figure, "gap").x) == 5


def test_observed_and_partial_dependence_go_beside_the_mean_only(audit):
    options = {"observed": True, "predict": lambda rows: rows["age"].to_numpy() / 100, "taus": 3}
    figure = audit.figure(features="age", indicator=["accuracy", "mean"], **options)
    assert not [id for id in marks(figure, 0) if id.startswith(("observed", "dependence"))]
    assert mark(figure, "observed", 1).y[1] == pytest.approx(TRUTH.mean())
    dependence = mark(figure, "dependence", 1)
    np.testing.assert_allclose(dependence.y, dependence.x / 100)
    assert set(figure.data["indicator"]) == {"accuracy", "mean", "observed", "partial_dependence"}


def test_held_features_are_named_and_the_marker_stays_on_the_curve(audit):
    figure = audit.figure(features="hours", stress={"hours": 0.5}, hold=["age"], taus=5)
    assert "Held still: the means of age." in " ".join(figure.chart.caption)
    held = audit.stress({"hours": 0.5, "age": 0}).value("mean")
    assert mark(figure, "marker").y[0] == pytest.approx(held)


def test_a_feature_has_one_colour_in_every_view(audit):
    card = mark(audit.figure(features="hours"), "curve").color
    overlay = audit.figure(features=["age", "hours"], overlay=True)
    assert mark(overlay, "curve:hours").color == card
    assert mark(overlay, "curve:age").color != card
    assert mark(overlay, "curve:age").x[[0, -1]].tolist() == [-1, 1]


def test_levels_of_one_column_are_told_apart_on_the_tau_axis(audit):
    figure = audit.figure(features="town", overlay=True, taus=3)
    assert len({one.color for id, one in marks(figure).items() if id.startswith("curve")}) == 3


def test_models_and_groups_each_get_a_named_curve():
    audit = ew.Audit(X, {"a": SCORE, "b": SCORE / 2}, group_by="sex")
    figure = audit.figure(features="age", model="b", taus=3)
    assert legend(figure)[:3] == ["all rows", "F", "M"]
    assert "For b." in " ".join(figure.chart.caption)
    assert mark(figure, "curve:b|None|F").y[1] == pytest.approx(SCORE[X["sex"] == "F"].mean() / 2)


def test_of_a_hundred_classes_those_that_move_most_are_drawn_and_named():
    scores = np.full((len(X), 100), 0.005)
    scores[:, 70] += 0.5 * SCORE
    scores[:, 90] += 0.5 * (1 - SCORE)
    figure = ew.Audit(X, scores).figure(features="age", taus=3)
    assert sum(id.startswith("curve") for id in marks(figure)) == 12
    assert {"class 70", "class 90", "88 more that move less, not drawn"} <= set(legend(figure))


def test_solver_noise_is_not_blown_up_into_a_trend(audit):
    figure = audit.figure(features="hours", stress={ew.PREDICTION: 0.2}, taus=5)
    low, high = figure.chart.panels[0].y.domain
    assert high - low > 0.01


def test_dates_and_durations_are_drawn_alike_from_an_audit_and_from_its_table():
    days = pd.to_timedelta(X["age"] * 50, "D")
    audit = ew.Audit({"born": pd.Timestamp("2000", tz="Asia/Tokyo") + days, "wait": days}, SCORE)
    own, plain = audit.figure(features=["born", "wait"]), ew.plot_curves(audit.curves())
    for figure in (own, plain):
        born, wait = figure.chart.panels
        assert (born.x.title, wait.x.title) == ("Mean of born, UTC", "Mean of wait (days)")
        assert "2006" in born.x.labels
    assert isinstance(own.data["target"][0], pd.Timestamp)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: table.drop(columns="tau"), "no tau"),
        (lambda table: table.iloc[:0], "no rows"),
        (lambda table: pd.concat([table, table]), "assign"),
        (lambda table: table.assign(feature2="x"), "surface"),
    ],
)
def test_a_table_that_is_not_curves_says_why(audit, change, message):
    with pytest.raises(ValueError, match=message):
        ew.plot_curves(change(audit.curves("age", taus=3)))
