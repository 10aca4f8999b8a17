"""What the kernel answers to a page."""

import io
import json
import threading

import numpy as np
import pandas as pd
import pytest

import ethik_widget as ew
from ethik_widget.widget.table.moves import UnreadableValue, read_typed
from tests.people import people
from tests.widget.table_page import Page, explore


def marks(answer, feature):
    (panel,) = (panel for panel in answer["chart"]["panels"] if panel["key"] == feature)
    return {mark["id"].split(":")[0]: mark for mark in panel["marks"]}


def test_a_move_is_answered_in_one_message_with_the_weighted_numbers():
    X, score, _ = people()
    page = Page(w := explore())
    page.move(stress={"age": 0.5})
    (update,) = page.updates
    weights, target = w.scenario.weights, (X["age"].mean() + X["age"].quantile(0.95)) / 2
    age, hours = update["_glance"]["readings"]
    assert update["stress"] == w.stress == {"age": 0.5}
    assert age == {"tau": 0.5, "set": True, "mean": f"{target:.1f}"}
    drifted, centre = np.average(X["hours"], weights=weights), X["hours"].mean()
    assert hours["tau"] == pytest.approx((drifted - centre) / (centre - X["hours"].quantile(0.05)))
    assert not hours["set"]
    assert update["_glance"]["values"][0]["after"] == f"{np.average(score, weights=weights):.1%}"
    assert "_scene" not in update


def test_an_impossible_move_says_why_and_the_last_good_scenario_stays():
    page = Page(w := explore(features="town", stress={"town=west": -1, "town=east": 0.9}))
    scenario = w.scenario
    assert page.move(stress={"town=west": 1}) is None
    refusal = w._glance["refusal"]
    assert refusal["features"] == ["town=west"]
    assert refusal["text"].startswith("Cannot bring the share of town=west to 100%")
    assert w.scenario is scenario
    page.move(stress={"town=west": -0.9})
    assert w._glance["refusal"] is None


def test_a_typed_mean_is_met_exactly_and_nonsense_is_refused_beside_its_slider():
    page = Page(w := explore(features=["age", "sex=F"]))
    page.move(stress={"age": {"mean": "55,5"}, "sex=F": {"mean": "30%"}})
    assert w.stress == {"age": ew.Mean(55.5), "sex=F": ew.Mean(0.3)}
    assert [reading["set"] for reading in w._glance["readings"]] == [True, True]
    page.move(stress={"age": {"mean": "old"}})
    assert "“old”" in w._glance["refusal"]["text"]


def test_a_typed_date_is_shown_as_it_was_typed():
    days = pd.to_timedelta(np.random.default_rng(0).uniform(0, 900, 200), unit="D")
    page = Page(w := ew.explore({"when": pd.Timestamp("2020-01-01") + days}, np.arange(200.0)))
    for day in range(1, 10):
        page.move(stress={"when": {"mean": f"2021-06-0{day}"}})
        assert w._glance["readings"][0]["mean"] == f"2021-06-0{day}"
    assert page.move(stress={"when": {"mean": "soon"}}) is None
    assert "takes a date" in w._glance["refusal"]["text"]


@pytest.mark.parametrize(
    ("text", "unit", "value"),
    [
        ("1,234.5", "number", 1234.5),
        ("0,125", "number", 0.125),
        ("−2", "number", -2),
        ("1 000", "number", 1000),
        ("7", "share", 0.07),
        (" 2024-03-01", "date", "2024-03-01"),
    ],
)
def test_typed_values_are_read_as_the_page_writes_them(text, unit, value):
    assert read_typed(text, unit) == value


@pytest.mark.parametrize("text", ["", "nan", "inf", "1,2,3", "12%"])
def test_typed_text_that_is_no_number_is_refused(text):
    with pytest.raises(UnreadableValue):
        read_typed(text, "number")


def test_a_slider_and_a_chip_on_one_feature_leave_each_other_alone():
    page = Page(w := explore(stress={"age": [0.1, ew.Sd(15)], "town": ew.Shares({"east": 0.4})}))
    page.move(stress={"age": 0.2})
    chips = {chip["text"].split(":")[0]: chip["id"] for chip in w._glance["chips"]}
    assert w.stress["age"] == [0.2, ew.Sd(15)]
    page.move(drop={chips["age"]: True})
    assert w.stress == {"age": 0.2, "town": ew.Shares({"east": 0.4})}
    page.move(drop={chips["town"]: True})
    assert w.stress == {"age": 0.2}


def test_other_curves_are_given_the_stress_with_the_plain_one_behind():
    page = Page(w := explore(stress={"age": 0.5}))
    hours = marks(page.result("view"), "hours")
    ends = [w.audit.stress({"age": 0.5, "hours": tau}).value("mean") for tau in (-1, 1)]
    alone = [w.audit.stress({"hours": tau}).value("mean") for tau in (-1, 1)]
    assert hours["baseline"]["y"][::20] == pytest.approx(alone, abs=1e-5)
    assert w.figure().data.query("feature == 'hours'")["value"][::20].tolist() == pytest.approx(
        ends
    )
    assert hours["curve"]["y"][10] == pytest.approx(
        w.audit.stress({"age": 0.5, "hours": 0}).value("mean"), abs=1e-5
    )


def test_the_first_paint_admits_which_curves_ignore_the_stress():
    assert explore(stress={"age": 0.5})._sketch["waiting"] == ["hours"]


def test_a_rank_scale_is_offered_where_one_row_dominates():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"even": rng.random(5000), "wild": np.r_[rng.random(4999), 1e3]})
    page = Page(w := ew.explore(X, X["even"] * 3, features=["even", "wild"]))
    assert page.result("view")["dominated"] == ["wild"]
    page.move(scale={"wild": "rank"})
    assert w.scale == {"wild": "rank"}
    assert page.result("view")["dominated"] == []


def test_partial_dependence_and_the_observed_outcome_have_their_switches():
    page = Page(explore(predict=lambda X: np.full(len(X), 0.25)))
    assert set(marks(page.result("view"), "age")["dependence"]["y"]) == {0.25}
    page.move(show_dependence=False, show_observed=True)
    drawn = marks(page.result("view"), "age")
    assert "dependence" not in drawn
    assert drawn["observed"]["y"][10] == pytest.approx(people()[2].mean(), abs=1e-5)


def test_the_side_panel_has_a_line_per_model_and_group():
    X, score, _ = people()
    page = Page(w := ew.explore(X, {"a": score, "b": score / 2}, group_by="sex", features="age"))
    shown = zip(w._scene["lines"], page.result("summary")["values"], strict=True)
    means = {line["of"]: value["after"] for line, value in shown if line["indicator"] == "mean"}
    assert len(means) == 6
    assert means["b · F"] == f"{score[X['sex'] == 'F'].mean() / 2:.1%}"


def test_a_search_changes_nothing_until_its_result_is_put_on_the_sliders():
    page = Page(w := explore(indicator="positive_rate"))
    found = page.result("search", kind="breaking", value="70%", scope="cards")
    assert w.stress == {}
    assert "→ 70.0%" in found["headline"]
    page.move(found=found["token"])
    assert set(w.stress) <= {"age", "hours"}
    assert w.scenario.value("positive_rate") == pytest.approx(0.7, abs=1e-4)
    assert "search again" in page.move(found=found["token"] + 1)


def test_the_rows_view_lists_the_heaviest_rows_and_no_other_view_sends_any():
    X = people()[0]
    page = Page(explore(stress={"hours": 0.5}))
    assert "table" not in page.result("view")
    page.move(view="rows")
    table = page.result("view")["table"]
    assert table["header"][:5] == ["row", "weight", "prediction", "truth", "hours"]
    assert [int(row[0]) for row in table["rows"]] == X["hours"].nlargest(10).index.tolist()


def test_what_the_page_is_sent_does_not_grow_with_the_rows():
    def size(n):
        w = ew.explore(*people(n)[:2], features="age", stress={"age": 0.5})
        state = {
            name: value for name, value in w.get_state().items() if name not in ("_esm", "_css")
        }
        return len(json.dumps([state, Page(w).result("summary")]))

    assert size(60_000) < 1.2 * size(600)


def test_an_export_carries_the_file_as_a_buffer():
    reply = Page(explore()).request("export", format="csv", view=None)
    assert (reply["result"]["name"], reply["paths"]) == ("influence.csv", [["result", "data"]])
    assert len(pd.read_csv(io.BytesIO(reply["buffers"][0]))) == 2 * 21


def test_undefined_values_travel_as_strict_json():
    X, score, _ = people()
    w = ew.explore(X, score, y_true=X["sex"] == "M", features="sex=F", indicator="tpr")
    page = Page(w)
    page.move(stress={"sex=F": 1})
    assert w._glance["values"][0]["after"] == page.result("summary")["values"][0]["after"] == "–"
    assert page.result("view")["chart"]["panels"]


def test_slow_work_gives_way_to_a_move_which_does_not_wait_for_it():
    entered, released, calls = threading.Event(), threading.Event(), []

    def predict(X):
        calls.append(threading.current_thread())
        entered.set()
        released.wait(30)
        return np.full(len(X), 0.5)

    page = Page(w := explore(predict=predict))
    w.bands = False
    while not entered.wait(0.1):
        started = page.start("view")
        entered.wait(5)
    page.move(stress={"age": 0.5})
    assert w.stress == {"age": 0.5}
    assert page.finish(*started)["status"] == "superseded"
    released.set()
    calls[0].join(30)
    assert len(calls) == 1


def test_an_error_in_the_model_or_an_observer_reaches_the_page():
    page = Page(w := explore(predict=lambda X: 1 / 0))
    page.move(stress={"hours": 0.5})
    answer = page.result("view")
    assert answer["error"] == "ZeroDivisionError: division by zero"
    assert (len(answer["chart"]["panels"]), answer["waiting"]) == (2, [])
    page.move(stress={"hours": None})
    w.observe(lambda _: {}["oops"], "stress")
    assert page.move(stress={"age": 0.5}) == "oops"
    assert w.stress == {"age": 0.5}


def test_an_interrupted_move_is_acknowledged_and_the_widget_goes_on(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    page = Page(w := explore())
    with monkeypatch.context() as patch:
        patch.setattr("ethik_widget.analysis.sweep.Sweeper.at", interrupt)
        assert page.move(stress={"age": 0.5}) == "The kernel was interrupted."
    assert w.stress == {}
    assert page.move(stress={"age": 0.5}) is None


@pytest.mark.parametrize(
    "changes",
    [
        {"stress": 3},
        {"stress": {"age": "high"}},
        {"stress": {"age": 7}},
        {"stress": {"nope": 0}},
        {"drop": []},
        {"features": [["age"]]},
        {"indicator": {}},
        {"scale": {"age": 1}},
        {"found": 1},
        {"_snapshot": None},
    ],
)
def test_a_malformed_move_gets_an_error_and_changes_nothing(changes):
    page = Page(w := explore(stress={"age": 0.5}))
    scenario = w.scenario
    assert page.move(**changes)
    assert w.scenario is scenario


@pytest.mark.parametrize(
    "content",
    [
        None,
        "view",
        {"name": "nope"},
        {"name": "view", "args": 3},
        {"name": "export", "args": {"format": "exe"}},
        {"name": "search", "args": {"kind": "worst", "kl": "much"}},
    ],
)
def test_a_malformed_request_gets_a_reply(content):
    page = Page(explore())
    assert page.finish(content, page.post(content))["status"] == "failed"


def test_a_share_typed_as_a_fraction_is_never_taken_for_a_percentage():
    page = Page(w := explore(features=["age", "sex=F"], indicator="positive_rate"))
    found = page.result("search", kind="breaking", value="0.7", scope="cards")
    assert "→ 70.0%" in found["headline"]
    assert (found["lines"][0][:18], found["trouble"]) == ("0.7 is read as 70%", "")
    page.move(stress={"sex=F": {"mean": "0.7"}})
    assert (w.stress, w._glance["refusal"]["text"]) == ({}, "“0.7” may be 70% or 0.7%: type one.")
    page.move(stress={"sex=F": {"mean": "0.7%"}})
    assert w.stress == {"sex=F": ew.Mean(0.007)}


def test_a_breaking_point_on_a_few_rows_is_flagged():
    page = Page(ew.explore({"x": np.arange(200)}, np.arange(200.0) + 5))
    found = page.result("search", kind="breaking", value="203", scope="cards")
    assert "as precise as 3 equal ones" in found["headline"]
    assert "about 2 after reweighting, and it takes 30" in found["trouble"]


def with_a_copy_of_age(columns=0):
    X, score, _ = people()
    noise = np.random.default_rng(1).normal(size=(columns, len(X)))
    return X.assign(born=2000 - X["age"], **{f"n{at}": x for at, x in enumerate(noise)}), score


def test_a_hold_names_the_column_in_the_way_and_offers_to_let_it_move():
    X, score = with_a_copy_of_age()
    page = Page(w := ew.explore(X, score, features="age", hold_others=True))
    with pytest.raises(ew.InfeasibleStress, match=r"while born is held.*let_move=\['born'\]"):
        w.stress = {"age": 0.3}
    with pytest.raises(ew.InfeasibleStress, match="cannot bring the mean of age"):
        w.stress = {"age": ew.Mean(500)}
    page.move(stress={"age": 0.3})
    page.move(**w._glance["refusal"]["held"]["retry"])
    assert (w.stress, list(w.let_move)) == ({"age": 0.3}, ["born"])
    assert np.average(X["hours"], weights=w.scenario.weights) == pytest.approx(X["hours"].mean())
    curve = w.figure().data.query("abs(tau - 0.3) < 1e-9")
    assert curve["value"].item() == pytest.approx(np.average(score, weights=w.scenario.weights))
    assert "all other columns but born." in " ".join(w.figure().chart.caption)
    page.move(stress={"age": None}, drop={w._glance["chips"][0]["id"]: True})
    assert not w.let_move


def test_a_search_over_all_features_is_one_stress_that_sliders_start_from():
    X, score = with_a_copy_of_age(6)
    page = Page(w := ew.explore(X, score, features=["age", "town=east"]))
    found = page.result("search", kind="worst", direction="max", scope="all", count="any")
    page.move(found=found["token"])
    (chip,), hours = w._glance["chips"], w.stress["hours"]
    page.move(stress={"age": -0.1})
    page.move(stress={"town=east": 0.2})
    assert [w.stress[name] for name in ("age", "town=east", "hours")] == [-0.1, 0.2, hours]
    page.move(drop={chip["id"]: True})
    assert w.stress == {"age": -0.1, "town=east": 0.2}


def test_with_a_group_chosen_the_evidence_and_the_rows_are_the_groups(tmp_path):
    X, score, truth = people()
    page = Page(w := explore(group_by="sex", group="F", stress={"hours": 0.5}, view="rows"))
    weights = w.scenario.weights[X["sex"] == "F"]
    assert (w._glance["rows"], w._glance["of"]) == (len(weights), "F")
    assert w._glance["ess"] == pytest.approx(weights.sum() ** 2 / (weights**2).sum())
    heaviest = weights.nlargest(10).index
    assert [int(row[0]) for row in page.result("view")["table"]["rows"]] == list(heaviest)
    w.save(tmp_path / "rows.csv")
    saved = pd.read_csv(tmp_path / "rows.csv", index_col="row")
    assert saved["prediction"].to_dict() == pytest.approx(
        pd.Series(np.asarray(score), X.index)[heaviest].to_dict()
    )
    assert saved["truth"].tolist() == pd.Series(np.asarray(truth), X.index)[heaviest].tolist()
    assert set(saved["stress"]) == {"hours: slider at τ=+0.5"}


def test_the_rows_view_says_when_weights_tie():
    note = Page(explore(stress={"sex=F": 0.5}, view="rows")).result("view")["table"]["note"]
    assert f"{(people()[0]['sex'] == 'F').sum()} rows tie" in note
