"""Copy Python, pasted into the notebook that it was copied from."""

import ast
import sys
from types import ModuleType

import numpy as np
import pytest

import ethik_widget as ew
from ethik_widget.widget.settings import setting_names
from tests.people import people
from tests.widget.table_page import Page, explore

IMAGES = np.random.default_rng(0).random((200, 5, 6))


@pytest.fixture
def notebook(monkeypatch):
    """A notebook's variables, where `w` is another model's widget."""
    main = ModuleType("__main__")
    monkeypatch.setitem(sys.modules, "__main__", main)
    X, score, _ = people()
    vars(main).update(ew=ew, w=ew.explore(X, 1 - score, features="age"))
    return vars(main)


def copied(widget):
    return Page(widget).result("code")


def pasted(code, notebook):
    """The value that the cell shows. It must leave every variable as it was."""
    before = dict(notebook)
    *statements, shown = ast.parse(code).body
    exec(compile(ast.Module(statements, []), "cell", "exec"), notebook)
    result = eval(compile(ast.Expression(shown.value), "cell", "eval"), notebook)
    assert all(notebook[name] is value for name, value in before.items())
    return result


def assert_rebuilt(again, widget):
    assert again is not widget
    for name in setting_names(type(widget)):
        np.testing.assert_equal(getattr(again, name), getattr(widget, name), err_msg=name)
    assert again.scenario.value("mean") == pytest.approx(widget.scenario.value("mean"))


def spread(y_true, y_score, sample_weight):
    return np.average(y_score**2, weights=sample_weight)


def test_every_setting_of_a_table_is_rebuilt_under_any_name(notebook):
    spec = {
        "age": [0.25, ew.Sd(15)],
        "town": ew.Shares({"east": 0.4}),
        "hours": ew.Quantile(0.5, np.float64(40)),
        ew.PREDICTION: ew.Mean(0.55),
    }
    mine = notebook["mine"] = explore(stress=spec, indicator="tpr", group_by="sex")
    mine.group, mine.overlay, mine.bands = "F", True, False
    mine.scale, mine.pair = {"income": "rank"}, ["hours", "age"]
    code = copied(mine)
    mine.scale, old_scale = "value", mine.scale
    again = pasted(code, notebook)
    mine.scale = old_scale
    assert_rebuilt(again, mine)


def test_images_are_rebuilt_where_the_usual_names_mean_other_things(notebook):
    mask = np.zeros((5, 6), bool)
    mask[:2, :2] = mask[1:4, 4] = True
    digits = ew.explore(IMAGES, IMAGES.mean(axis=(1, 2)), tau=-0.4, pixel=(2, 3))
    digits.region, digits.stress = mask, ew.Mean(0.55)
    notebook.update(digits=digits, mask="mine", np="mine", ew="mine")
    assert_rebuilt(pasted(copied(digits), notebook), digits)


def test_a_named_audit_is_used_so_that_the_code_can_replace_the_widgets_cell(notebook):
    notebook["credit"] = ew.Audit(*people()[:2])
    widget = ew.explore(notebook["credit"], stress={"age": 0.5})
    assert_rebuilt(pasted(copied(widget), notebook), widget)


def test_with_no_name_the_code_says_what_to_fill_in_and_raises_until_then(notebook):
    widget = explore(stress={"age": 0.5}, indicator=spread)
    notebook["_"] = notebook["_3"] = widget
    code = copied(widget)
    assert code.count("# fill in") == 2
    with pytest.raises(NameError, match="YOUR_DATA"):
        pasted(code, notebook)
    notebook.update(zip(("X", "score", "truth"), people(), strict=True), f=spread)
    code = code.replace("YOUR_DATA", "X, score, y_true=truth").replace("YOUR_INDICATOR", "f")
    assert_rebuilt(pasted(code, notebook), widget)


@pytest.mark.parametrize(
    ("indicator", "variables", "written"),
    [
        (spread, {"f": spread, "spread": len}, "indicator=f,"),
        (spread, {"spread": len}, "indicator=mine.indicator,"),
        (ew.Indicator(spread, on="scores", name="Spread"), {"f": spread}, "=ew.Indicator(f, "),
        (ew.Indicator(spread, on="scores"), {}, "indicator=mine.indicator,"),
    ],
)
def test_a_function_is_found_by_what_it_is_and_not_by_what_it_is_called(
    notebook, indicator, variables, written
):
    mine = explore(indicator=indicator, bands=False)
    notebook.update(variables, mine=mine)
    code = copied(mine)
    assert written in code
    assert_rebuilt(pasted(code, notebook), mine)


def test_the_models_method_is_passed_again(notebook):
    class Model:
        def predict(self, X):
            return np.full(len(X), 0.5)

    notebook["model"] = Model()
    notebook["mine"] = explore(predict=notebook["model"].predict)
    assert pasted(copied(notebook["mine"]), notebook).predict == notebook["model"].predict
