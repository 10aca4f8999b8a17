"""The widget's cut-off, kept scenarios and later sample, through the page's protocol."""

import json
from itertools import count

import numpy as np
import pytest

import ethik_widget as ew
from tests.people import people
from tests.widget.table_page import Page, explore

X, SCORE, TRUTH = people()
IDS = count()


def edit(page, op, name="", text=""):
    assert page.move(edits={str(next(IDS)): {"op": op, "name": name, "text": text}}) is None
    return page.widget._glance["refusal"]


@pytest.mark.parametrize(
    ("feature", "text", "ask"),
    [
        ("age", "−10%", ew.Times(0.9)),
        ("age", "+5 %", ew.Times(1.05)),
        ("age", "×0,9", ew.Times(0.9)),
        ("sex=F", "x1.2", ew.Times(1.2)),
        ("sex=F", "+5 pts", ew.Plus(0.05)),
        ("sex=F", "-10%", None),
    ],
)
def test_a_card_takes_a_change_as_people_say_it(feature, text, ask):
    w = explore(features=[feature])
    Page(w).move(stress={feature: {"mean": text}})
    assert w.stress.get(feature) == ask
    assert ask or "×0.9 or -10 pts" in w._glance["refusal"]["text"]


def test_the_cut_off_moves_every_decision_and_keeps_the_stress():
    w = explore(indicator="accuracy", stress={"age": 0.4}, view="threshold")
    weights, page = w.scenario.weights, Page(w)
    page.move(cutoff=-0.4)
    assert w.threshold == 0.3
    accuracy = np.average((SCORE >= 0.3) == TRUTH, weights=weights)
    assert w._glance["values"][0]["after"] == f"{accuracy:.1%}"
    assert w.audit.stress(w.stress).value("accuracy") == pytest.approx(accuracy)
    page.move(cutoff="62%")
    assert w.threshold == 0.62
    with pytest.raises(ValueError, match="from 0 to 1"):
        w.threshold = 62


def test_only_the_views_and_indicators_that_apply_are_offered():
    def offered(w):
        return {tab[0] for tab in w._catalog["tabs"]} | {
            one["name"] for one in w._scene["indicators"]
        }

    assert {"roc", "threshold", "gini", "Gap('mean')"} <= offered(explore(group_by="sex"))
    assert offered(ew.explore(X, X["age"])).isdisjoint(
        {"calibration", "roc", "threshold", "change", "rmse"}
    )
    w = ew.explore(X, 600 + 100 * SCORE, y_true=TRUTH)
    assert offered(w).isdisjoint({"calibration", "accuracy"})
    Page(w).move(cutoff="650")
    assert "accuracy" in offered(w)


def test_scenarios_are_kept_renamed_updated_removed_and_brought_back():
    w = explore(stress={"age": ew.Mean(55)})
    page, seen = Page(w), []
    w.observe(lambda change: seen.append(change.new), "suite")
    edit(page, "keep")
    edit(page, "keep")
    read_as = {"threshold": 0.5, "positive": 1, "classes": [0, 1]}
    assert seen == [ew.Suite({"age 55": {"age": ew.Mean(55)}}, indicators="mean", **read_as)]
    w.stress, w.hold_others = {"hours": 0.2}, True
    edit(page, "keep")
    held = list(w.suite.scenarios)[1]
    assert "already" in edit(page, "rename", held, "age 55")["text"]
    edit(page, "rename", "age 55", "adverse")
    edit(page, "restore", "adverse")
    assert (w.stress, w.hold_others) == ({"age": ew.Mean(55)}, False)
    w.stress = {"age": 0.9}
    edit(page, "update", "adverse")
    before = w.suite
    edit(page, "remove", "adverse")
    assert (list(w.suite.scenarios), w._scene["undo"]) == ([held], "bring back “adverse”")
    edit(page, "undo")
    assert (w.suite, list(w.suite.scenarios)) == (before, ["adverse", held])
    edit(page, "restore", held)
    assert (w.stress, w.hold_others) == ({"hours": 0.2}, True)


def test_a_typed_limit_gives_the_reports_verdicts_and_a_line_on_the_cards():
    w = explore(suite=ew.Suite({"older": {"age": 0.8}, "odd": {"pay": 1}}), view="scenarios")
    page = Page(w)
    assert "70% or 0.7%" in edit(page, "high", "mean", "0.7")["text"]
    edit(page, "high", "mean", "60")
    assert w.suite.limits == {"mean": (None, 0.6)}
    shown = page.result("view")["scenarios"]
    verdicts = [cell["verdict"] for cell in shown["lines"][0]["cells"]]
    assert (
        verdicts == w.audit.report(w.suite).table["verdict"].tolist() == ["pass", "fail", "unclear"]
    )
    assert "pay" in shown["columns"][2]["problem"]
    assert [m.value for m in w.figure("influence").chart.panels[0].marks if m.id == "limit:1"] == [
        0.6
    ]
    assert w.figure().data["verdict"].tolist() == verdicts
    assert json.loads(page.request("export", format="suite.json")["buffers"][0])["format"] == 2
    assert page.request("export", format="report.pdf")["buffers"][0].startswith(b"%PDF")
    edit(page, "high", "mean", "")
    assert not w.suite.limits


def test_a_search_is_checked_after_its_first_answer_and_can_be_kept():
    page = Page(w := explore())
    token = page.result("search", kind="worst", direction="max")["token"]
    assert page.result("check", token=token)["line"].startswith("On rows the search had not seen")
    page.move(found=token)
    assert (
        w.scenario.held_out
        == w.audit.worst_shift("mean", direction="max", features=w.features).held_out
    )
    assert page.result("summary")["checks"]
    edit(page, "keep found")
    assert list(w.suite.scenarios.values()) == [w.stress]


@pytest.mark.parametrize("scored", [True, False])
def test_a_later_sample_is_marked_matched_and_explained(scored):
    old = (X["age"] > 35).to_numpy()
    later = ew.Audit(X[old], SCORE[old], y_true=TRUTH[old]) if scored else X[old]
    page = Page(w := explore(later=later))
    (mark,) = (one for one in w.figure().chart.panels[0].marks if one.id == "later")
    assert mark.value == pytest.approx(X["age"][old].mean())
    page.move(found=page.result("match")["token"])
    assert w.scenario.value("mean") == pytest.approx(w.audit.match(X[old]).value("mean"))
    assert len(w._glance["chips"]) == 1
    parts = w.figure("change").data
    assert (parts["column"][0], "(unexplained)" in set(parts["column"])) == ("age", scored)
    page.move(stress={"age": 0.1})
    assert (w._glance["refusal"], w.stress["age"]) == (None, 0.1)


def test_with_several_sliders_the_side_panel_gives_each_ones_part():
    w = explore(stress={"age": 0.4, "hours": -0.3})
    parts = w.scenario.contributions("mean")
    shown = Page(w).result("summary")["parts"]
    assert [part["column"] for part in shown] == parts["column"].tolist()
    assert shown[0]["text"] == f"{100 * parts['value'][0]:+.3g} pts"


def two_models(**options):
    models = {"good": SCORE, "bad": 1 - SCORE}
    suite = ew.Suite({"older": {"age": 0.3}}, limits={"auc": (0.6, None)})
    return ew.explore(X, models, y_true=TRUTH, suite=suite, view="scenarios", **options)


def test_the_overall_verdict_is_the_reports_whatever_is_chosen():
    w = two_models(model="good", group_by="sex", group="F")
    shown = Page(w).result("view")["scenarios"]
    assert shown["verdict"] == w.audit.report(w.suite).verdict == "fail"
    assert "1 failed (Area under the ROC curve · bad)" in shown["hidden"]
    assert "Overall: fail" in w.figure().chart.caption[0]
    lines = [(line["title"], line["limit"], line["cells"][0]["verdict"]) for line in shown["lines"]]
    assert lines[:2] == [
        ("Area under the ROC curve · good", ["0.6", ""], "pass"),
        ("Area under the ROC curve · good · F", None, ""),
    ]
    w.model = None
    assert Page(w).result("view")["scenarios"]["hidden"] == ""


def test_every_edit_can_be_undone_and_no_update_wipes_a_scenario():
    w = two_models()
    page, suites = Page(w), [w.suite]
    assert "would become the baseline" in edit(page, "update", "older")["text"]
    w.stress = {"hours": 0.2}
    edits = [("update", "older"), ("keep",), ("rename", "older", "x"), ("high", "auc", "0.9")]
    for one in [*edits, ("drop", "auc"), ("remove", "x")]:
        edit(page, *one)
        assert w.suite != suites[-1]
        suites.append(w.suite)
    for earlier in suites[-2::-1]:
        assert w._scene["undo"]
        edit(page, "undo")
        assert w.suite == earlier
    assert w._scene["undo"] == ""
    edit(page, "drop", "auc")
    w.suite = ew.Suite({"mine": {"age": 0.1}})
    edit(page, "undo")
    assert (list(w.suite.scenarios), w._scene["undo"]) == (["mine"], "")


def test_a_limit_on_a_ratio_may_be_typed_in_percent():
    w = explore(indicator="ae_ratio", view="scenarios")
    page = Page(w)
    assert "Did you mean 110%" in edit(page, "high", "ae_ratio", "110")["text"]
    edit(page, "high", "ae_ratio", "110%")
    assert w.suite.limits == {"ae_ratio": (None, 1.1)}


def test_a_moved_cut_off_reaches_the_later_sample_and_its_report(tmp_path):
    table, score, truth = people(seed=1)
    later = ew.Audit(table, score, y_true=truth)
    w = explore(later=later, indicator="accuracy", suite=ew.Suite({}, indicators="accuracy"))
    assert w.later is later
    w.threshold = 0.3
    change = np.mean((score >= 0.3) == truth) - np.mean((SCORE >= 0.3) == TRUTH)
    assert w.figure("change").data["value"].sum() == pytest.approx(change)
    assert w.audit.explain_change(w.later, "accuracy").table["value"].sum() == pytest.approx(change)
    assert b"later sample" in Page(w).request("export", format="report.html")["buffers"][0]
    assert later.stress({}).value("accuracy") == pytest.approx(np.mean((score >= 0.5) == truth))


def test_an_automatic_name_stays_true_and_its_limits_follow_it():
    w = explore(stress={"hours": ew.Times(0.9)})
    page = Page(w)
    edit(page, "keep")
    assert list(w.suite.scenarios) == ["hours −10%"]
    limit = {"on": "relative change", "low": "", "high": "10", "scenario": "hours −10%"}
    page.move(edits={"a limit": {"op": "limit", "name": "mean", **limit}})
    w.stress = {"hours": ew.Times(1.05)}
    edit(page, "update", "hours −10%")
    assert list(w.suite.scenarios) == ["hours +5%"]
    assert w.suite.limits == {
        "mean": ew.Limit(None, 0.1, on="relative change", scenarios="hours +5%")
    }
    edit(page, "remove", "hours +5%")
    assert not w.suite.limits


def test_limits_do_not_pass_at_another_cut_off_until_the_user_agrees():
    w = explore(stress={"age": 0.2}, indicator="accuracy", view="scenarios")
    page = Page(w)
    edit(page, "keep")
    edit(page, "low", "accuracy", "40")
    assert page.result("view")["scenarios"]["verdict"] == "pass"
    w.threshold = 0.45
    edit(page, "low", "accuracy", "41")
    shown = page.result("view")["scenarios"]
    assert (shown["verdict"], shown["disagrees"], w.suite.threshold) == ("unclear", True, 0.5)
    edit(page, "agree")
    assert (page.result("view")["scenarios"]["verdict"], w.suite.threshold) == ("pass", 0.45)


def test_a_kept_match_is_shown_as_a_match_and_stays_one_at_another_cut_off():
    w = explore()
    match = w.audit.match(X[X["age"] > 30][:150])
    w.suite = ew.Suite({"later": match})
    edit(Page(w), "restore", "later")
    w.threshold = 0.3
    bands = (one.indicators(band=0.95, names="mean") for one in (w.scenario, match))
    np.testing.assert_allclose(*(table[["low", "high"]] for table in bands))
