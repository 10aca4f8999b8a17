"""The widget on scores for each row, and the models view."""

import json

import numpy as np
import pytest

import ethik_widget as ew
from tests.people import people
from tests.questions import A_MINUS_B, METRICS, questions
from tests.widget.table_page import Page

TABLE = questions()
AUDIT = ew.Audit(TABLE, metrics=METRICS, group_by="language")


def menu(widget):
    return [one["name"] for one in widget._scene["indicators"]]


def test_it_opens_on_the_first_metric_and_says_nothing_of_classes_or_predictions():
    widget = ew.explore(TABLE, metrics=METRICS)
    page = Page(widget)
    assert (widget.indicator, widget.threshold) == ("correct", None)
    views = [name for name, *_ in widget._catalog["tabs"]]
    assert views == ["influence", "ranking", "segments", "surface", "rows", "models", "scenarios"]
    widget.stress = {"length": 0.5}
    said = [widget._catalog["summary"], widget._scene["indicators"], page.result("summary")]
    for view in views:
        assert page.move(view=view) is None
        said.append(page.result("view"))
    assert said[2]["distribution"] is None
    assert not [w for w in ("class", "cut-off", "predict") if w in json.dumps(said).lower()]


@pytest.mark.parametrize("indicator", ["judge", "seconds", A_MINUS_B, ew.Gap(A_MINUS_B)])
def test_every_view_and_file_works_with_a_model_that_the_indicator_lacks(indicator, tmp_path):
    later = ew.Audit(questions(1000, seed=1), metrics=METRICS, group_by="language")
    options = {"features": ["length", "steps"], "stress": {"length": 0.3}, "model": "C"}
    widget = ew.explore(AUDIT, indicator=indicator, later=later, **options)
    page = Page(widget)
    for view, *_ in widget._catalog["tabs"]:
        assert page.move(view=view) is None
        assert any(map(page.result("view").get, ("chart", "scenarios", "message")))
        assert view == "change" or widget._picture_chart().panels
    assert len(page.result("summary")["values"]) == len(widget._scene["lines"])
    widget.bands = False
    widget.save(tmp_path / "page.html")
    assert (tmp_path / "page.html").stat().st_size > 10_000


def test_the_menu_offers_each_pair_of_models_and_a_search_finds_where_they_draw_level():
    widget = ew.explore(AUDIT, features=["length"])
    page = Page(widget)
    assert sum(name.startswith("Versus('correct'") for name in menu(widget)) == 6
    assert page.move(indicator=repr(A_MINUS_B)) is None
    assert widget.indicator == A_MINUS_B
    assert "ew.Versus('correct', 'A', 'B')" in widget._code().replace("ethik_widget.", "ew.")
    found = page.result("search", kind="breaking", value="0")
    assert page.move(found=found["token"]) is None
    assert widget.scenario.value(A_MINUS_B) == pytest.approx(0, abs=1e-6)


def test_models_with_predictions_are_compared_by_their_accuracy_until_another_is_chosen():
    X, score, truth = people()
    widget = ew.explore(X, {"new": score, "old": score / 2}, y_true=truth, view="models")
    assert "Versus('accuracy', 'new', 'old')" in menu(widget)
    assert set(widget.figure().data["indicator"]) == {"accuracy"}
    widget.indicator = "log_loss"
    assert widget.figure().data["model"].tolist() == ["new", "old"]
    assert "models" not in [tab[0] for tab in ew.explore(X, score, y_true=truth)._catalog["tabs"]]


def test_the_models_view_orders_them_and_marks_the_neighbours_that_cannot_be_told_apart():
    scenario = AUDIT.stress({"length": 0.8})
    figure = AUDIT.figure("models", stress=scenario)
    table = figure.data.set_index("model")
    means = {m: np.average(TABLE[f"{m.lower()}_ok"], weights=scenario.weights) for m in "ABC"}
    assert table.index.tolist() == sorted(means, key=means.get, reverse=True)
    assert table["value"].to_dict() == pytest.approx(means)
    assert table.loc["A", ["baseline_rank", "rank"]].tolist() == [1, 3]
    assert table["tied"].tolist() == [True, False, False]
    lead = scenario.difference("correct", models=table.index[1:].tolist())
    assert table.iloc[1][["lead", "lead_low", "lead_high"]].tolist() == pytest.approx(lead[:3])
    assert figure.chart.panels[0].y.labels[-1] == "3. A (was 1)"
    with pytest.raises(ValueError, match="of one model"):
        AUDIT.figure("models", indicator="seconds")
