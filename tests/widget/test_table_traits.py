"""The table widget as a Python object, with no page."""

import gc
import weakref

import numpy as np
import pandas as pd
import pytest
import traitlets
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score

import ethik_widget as ew
from tests.people import people
from tests.widget.table_page import Page, explore

TRAITS = ("features", "indicator", "label", "stress", "view", "pair", "scale", "model", "bands")


def test_the_published_value_of_a_stress_on_adult_is_reproduced(adult):
    w = ew.explore(adult.X, (adult.y_true == ">50K").astype(float), features="age")
    w.stress = {"age": 0.5}
    assert w.scenario.value("mean") == pytest.approx(0.28808536, abs=1e-8)
    assert w.scenario.ess == pytest.approx(15575.8, abs=0.1)


def test_it_opens_on_the_stressed_feature_then_the_strongest_columns():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(4000, 8)), columns=list("abcdefgh"))
    prediction = X @ [0, 1, 6, 2, 5, 3, 4, 0]
    assert ew.explore(X, prediction).features == list("cegfdb")
    assert ew.explore(X, prediction, stress={"h": 0.1}).features == list("hcegfd")


@pytest.mark.parametrize(
    ("name", "value", "error", "words"),
    [
        ("stress", {"agee": 0.5}, KeyError, "did you mean 'age'"),
        ("stress", {"age": 50}, ValueError, "ew.Mean"),
        ("stress", {"age": float("nan")}, ValueError, "τ"),
        ("stress", {"age": ew.Mean(500)}, ew.InfeasibleStress, "age"),
        ("stress", {"town=east": 1, "town=west": 1}, ew.InfeasibleStress, "town="),
        ("stress", 0.5, TypeError, "maps features"),
        ("features", ["age", "nope"], KeyError, "nope"),
        ("indicator", "rmse", ValueError, "binary"),
        ("indicator", "parity_gap", ValueError, "group_by"),
        ("label", 0, ValueError, "positive="),
        ("view", "rank", KeyError, "ranking"),
        ("pair", ["age"], ValueError, "two features"),
        ("scale", "log", ValueError, "rank"),
        ("model", "forest", KeyError, "dict of models"),
        ("bands", "yes", TypeError, "True or False"),
    ],
)
def test_an_invalid_value_raises_and_changes_nothing(name, value, error, words):
    w = explore(stress={"hours": 0.2})
    page, heard = Page(w), []
    w.observe(heard.append)
    before, scenario = [getattr(w, trait) for trait in TRAITS], w.scenario
    with pytest.raises(error, match=words):
        setattr(w, name, value)
    assert [getattr(w, trait) for trait in TRAITS] == before
    assert w.scenario is scenario
    assert page.updates == heard == []


def test_traits_refuse_changes_in_place_and_keep_no_reference_to_the_callers_objects():
    spec, names = {"age": 0.5}, ["age"]
    w = explore(stress=spec, features=names)
    spec["age"] = -1
    names.append("hours")
    with pytest.raises(TypeError, match="assign a new one"):
        w.stress["age"] = 0
    with pytest.raises(TypeError, match="assign a new one"):
        w.features.append("hours")
    assert (w.stress, w.features) == ({"age": 0.5}, ["age"])
    w.features += ["town"]
    assert w.features == ["age", "town=east", "town=north", "town=west"]


def test_an_observer_sees_the_change_with_the_scenario_already_in_step():
    w, seen = explore(), []
    w.observe(lambda change: seen.append((change.old, change.new, w.scenario.spec)), "stress")
    w.stress = {"age": 0.5}
    w.stress = {"age": 0.5}
    Page(w).move(stress={"age": None})
    assert seen == [({}, {"age": 0.5}, {"age": 0.5}), ({"age": 0.5}, {}, {})]


def test_two_widgets_can_be_linked():
    first, second = explore(), explore()
    traitlets.link((first, "stress"), (second, "stress"))
    Page(second).move(stress={"age": -0.3})
    assert first.stress == {"age": -0.3}


def test_a_stress_on_a_feature_with_no_card_adds_one():
    w = explore()
    w.stress = {"sex=F": 0.5}
    assert w.features == ["age", "hours", "sex=F"]


def test_holding_the_others_keeps_every_other_mean_where_it_was():
    X = people()[0]
    w = explore(stress={"age": 0.4})
    assert abs(np.average(X["hours"], weights=w.scenario.weights) - X["hours"].mean()) > 0.5
    w.hold_others = True
    for column in (X["hours"], X["sex"] == "F", X["income"].isna()):
        assert np.average(column, weights=w.scenario.weights) == pytest.approx(column.mean())
    assert w.stress == {"age": 0.4}
    curve = w.figure().data.query("feature == 'age' and abs(tau - 0.4) < 1e-9")
    assert curve["value"].item() == pytest.approx(w.scenario.value("mean"))


def test_a_rank_scale_gives_the_widget_a_new_audit_and_leaves_the_callers_alone():
    X, score, _ = people()
    audit = ew.Audit(X, score)
    w = ew.explore(audit, features="hours", stress={"hours": 0.5})
    assert w.audit is audit
    on_values = w.scenario.kl
    w.scale = {"hours": "rank"}
    on_ranks = ew.Audit(X, score, scale="rank").stress({"hours": 0.5}).kl
    assert w.scenario.kl == pytest.approx(on_ranks) == w.audit.stress(w.stress).kl
    assert audit.stress({"hours": 0.5}).kl == pytest.approx(on_values) != on_ranks


@pytest.mark.parametrize("view", ["influence", "ranking", "surface", "weights", "distribution"])
def test_its_figure_holds_the_numbers_of_the_audits(view):
    w = explore(stress={"age": 0.5, "sex=F": -0.2}, indicator="accuracy")
    options = {"band": 0.95} if view == "influence" else {}
    theirs = w.audit.figure(
        view, features=w.features, indicator="accuracy", stress=w.stress, **options
    )
    pd.testing.assert_frame_equal(w.figure(view).data, theirs.data, atol=1e-8)


def test_save_writes_the_view_on_screen(tmp_path):
    w = explore()
    w.view = "ranking"
    w.save(tmp_path / "a.csv")
    assert pd.read_csv(tmp_path / "a.csv")["column"][0] == "age"
    with pytest.raises(ValueError, match=r"\.svg, \.pdf, \.png, \.csv, \.html"):
        w.save(tmp_path / "a.jpg")
    with pytest.raises(ValueError, match="influence, ranking"):
        w.figure("influenza")


def test_linked_marks_change_in_place_until_the_figure_is_closed():
    w = explore(features="age")
    box = w.figure().to_bqplot()
    figure = box if hasattr(box, "marks") else box.children[0]

    def positions():
        return [mark.x.tolist() for mark in figure.marks if hasattr(mark, "x")]

    marks = list(figure.marks)
    w.stress = {"age": ew.Mean(60)}
    assert [pytest.approx(60)] in positions()
    assert all(mark in figure.marks for mark in marks)
    box.close()
    assert not w._followers._entries


def test_a_function_is_an_indicator_and_stays_on_the_menu():
    _, score, truth = people()
    w = explore(indicator=balanced_accuracy_score, stress={"age": 0.3})
    w.bands = False
    page = Page(w)
    assert page.move(indicator="mean") is page.move(indicator="balanced_accuracy_score") is None
    assert w.indicator is balanced_accuracy_score
    expected = balanced_accuracy_score(truth, score >= 0.5, sample_weight=w.scenario.weights)
    assert float(page.result("summary")["values"][0]["after"]) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda X, score: ew.explore(X), "predictions"),
        (lambda X, score: ew.explore(ew.Audit(X, score), alpha=0.1), "leave out alpha"),
        (lambda X, score: ew.explore(X, score, predict=score), "model.predict"),
        (lambda X, score: ew.explore(np.ones((600, 4, 4)), score, features="a"), "not to images"),
    ],
)
def test_a_wrong_call_says_what_to_pass(call, words):
    with pytest.raises(TypeError, match=words):
        call(*people()[:2])


def test_a_closed_widget_frees_its_data():
    w = explore(stress={"age": 0.5})
    page = Page(w)
    page.result("summary")
    w.figure().to_bqplot()
    references = weakref.ref(w), weakref.ref(w.audit._study)
    w.close()
    del w, page
    gc.collect()
    assert [reference() for reference in references] == [None, None]


def test_the_first_cards_pass_over_noise_and_twins():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(2000, 6)), columns=list("abcdef"))
    prediction = 3 * X["a"] + 2 * X["b"] + rng.normal(size=2000)
    X["a in feet"], X["town"] = 3.28 * X["a"], rng.choice(list("uvwxyz"), 2000)
    audit = ew.Audit(X, prediction)
    assert ew.explore(audit).features == list(audit.figure().data["feature"].unique()) == ["a", "b"]
    assert len(ew.explore(X[list("cdef")], prediction).features) == 4
    assert ew.Audit(X[["a", "c"]], prediction).figure("surface").data["feature2"][0] == "c"


def test_explore_takes_traits_beside_the_audits_options():
    X, prediction = pd.DataFrame({"age": np.arange(100)}), np.linspace(0, 1, 100)
    w = ew.explore(X, prediction, alpha=0.25, bands=False, view="ranking")
    assert (w.bands, w.view) == (False, "ranking")
    assert w.audit.curves("age")["target"].max() == pytest.approx(74.25, abs=1)
    assert ew.explore(w.audit, scale="rank", hold_others=True).scale == "rank"
    with pytest.raises(TypeError, match="no option 'hold'; did you mean 'hold_others'"):
        ew.explore(X, prediction, hold="others")
    with pytest.raises(TypeError, match=r"no option 'patch'; choose from .*positive.*bands"):
        ew.explore(X, prediction, patch=2)
    with pytest.raises(TypeError, match=r"pass predict=model\.predict"):
        ew.explore(X, prediction, model=LogisticRegression())


def test_a_surface_of_a_date_and_a_duration_keeps_both_in_their_units():
    rng = np.random.default_rng(0)
    day = pd.Timestamp("2013-01-01", tz="UTC") + pd.to_timedelta(rng.integers(0, 300, 200), "D")
    X = pd.DataFrame({"day": day, "air": pd.to_timedelta(rng.permutation(200) + 80.5, "min")})
    for pair in (["day", "air"], ["air", "day"]):
        figure = ew.explore(X, rng.random(200), pair=pair).figure("surface")
        panel, centre = figure.chart.panels[0], figure.data.query("tau == 0 and tau2 == 0").iloc[0]
        assert "3.00 h (0)" in [*panel.x.labels, *panel.y.labels]
        for name, target in zip(pair, centre[["target", "target2"]], strict=True):
            assert abs(target - X[name].mean()) < pd.Timedelta("1s")


@pytest.mark.parametrize(
    ("typed", "trait"),
    [
        ("band", "bands"),
        ("hold", "hold_others"),
        ("observed", "show_observed"),
        ("feature", "features"),
    ],
)
def test_a_misspelt_trait_is_refused_with_the_right_name(typed, trait):
    w = explore()
    with pytest.raises(AttributeError, match=f"did you mean '{trait}'"):
        setattr(w, typed, True)
    assert not hasattr(w, typed)
    w.owner = "me"
    assert w.owner == "me"
