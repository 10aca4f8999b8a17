"""The table widget in real JupyterLab. The tests share one notebook, and reset `w` between them."""

import io
import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.browser.controls import choose_indicator

CELL = """
    import numpy as np, pandas as pd
    import ethik_widget as ew
    X, y_pred, y_true = ew.datasets.adult()
    CARDS = ["age", "race=White", "race=Black"]
    w = ew.explore(X, y_pred, y_true=y_true, features=CARDS)
    w
"""
RESET = """
    w.stress, w.features, w.pair = {}, CARDS, []
    w.view, w.indicator, w.overlay = "influence", "mean", False
"""


@pytest.fixture(scope="module")
def notebook(lab):
    return lab.open(CELL)


@pytest.fixture
def widget(notebook):
    notebook.run(RESET)
    root = notebook.page.locator(".ethik-widget").first
    expect(root).to_have_attribute("data-version", str(notebook.eval("w._snapshot.version")))
    root.scroll_into_view_if_needed()
    yield root
    assert notebook.errors == []


def slider(widget, feature):
    return widget.get_by_role("slider", name=re.compile(f"^{feature}"))


def card(widget, feature):
    return widget.get_by_role("group", name=feature, exact=True)


def button(widget, name):
    return widget.get_by_role("button", name=name)


def chosen(widget):
    return widget.locator(".ew-chosen .ew-after")


def settle(widget):
    expect(widget).to_have_attribute("data-settled", "true")


def test_a_drag_reaches_python_the_numbers_and_the_linked_marks(notebook, widget, adult):
    notebook.run("w.features = ['age']; linked = w.figure().to_bqplot()")
    expect(widget.get_by_role("slider")).to_have_count(1)
    notebook.drag(slider(widget, "age"), (0.5, 0.5), (0.725, 0.5))
    tau = float(slider(widget, "age").input_value())
    assert 0.45 < tau < 0.6
    notebook.wait_until(f"w.stress == {{'age': {tau}}}")

    age, weights = adult.X["age"], np.array(notebook.eval("w.scenario.weights"))
    target = age.mean() + tau * (age.quantile(0.95) - age.mean())
    assert np.average(age, weights=weights) == pytest.approx(target)
    mean = np.average(adult.y_pred, weights=weights)
    expect(chosen(widget)).to_have_text(f"{mean:.1%}")
    expect(widget.get_by_label("Stressed mean of age")).to_have_value(f"{target:.1f}")
    expect(widget).to_contain_text(f"as {weights.sum() ** 2 / (weights**2).sum():,.0f} equal")
    expect(widget.locator(".ew-shift").first).to_contain_text("marital-status=Never-married")
    notebook.wait_until(
        f"any(np.shape(m.x) == (1,) and np.allclose([*m.x, *m.y], [{target}, {mean}])"
        " for m in linked.marks)"
    )
    notebook.run("linked.close()")


def test_the_marker_follows_the_thumb_before_the_kernel_answers(widget):
    settle(widget)
    before, after = card(widget, "age").evaluate(
        """(card) => {
            const x = () => card.querySelector('[data-mark^=marker]').getBoundingClientRect().x;
            const [input, before] = [card.querySelector('input[type=range]'), x()];
            input.value = 1;
            input.dispatchEvent(new Event('input'));
            return [before, x()];
        }"""
    )
    assert after > before + 50
    settle(widget)


def test_python_moves_the_slider_and_the_free_ones_drift(notebook, widget):
    notebook.run("w.stress = {'race=Black': 0.5}")
    expect(slider(widget, "race=Black")).to_have_value("0.5")
    assert float(slider(widget, "race=White").input_value()) < -0.4
    expect(widget.locator(".ew-slider[data-set]")).to_have_count(1)
    button(widget, "Free race=Black").click()
    notebook.wait_until("w.stress == {}")
    expect(slider(widget, "race=White")).to_have_value("0")


def test_an_impossible_combination_says_why_and_the_last_good_scenario_stays(notebook, widget):
    notebook.run("w.stress = {'race=White': 0.5}")
    expect(slider(widget, "race=White")).to_have_value("0.5")
    slider(widget, "race=Black").press("End")
    refusal = card(widget, "race=Black").get_by_role("alert")
    expect(refusal).to_contain_text("given the share of race=White, it can only go from 0% to")
    assert notebook.eval("w.stress") == notebook.eval("w.scenario.spec") == {"race=White": 0.5}
    assert float(slider(widget, "race=Black").input_value()) < 0
    button(widget, "Reset").click()
    expect(refusal).to_be_hidden()


def test_sliders_values_and_the_selector_work_from_the_keyboard(notebook, widget):
    keyboard = notebook.page.keyboard
    slider(widget, "age").focus()
    for key in ("ArrowRight", "ArrowRight", "ArrowUp", "ArrowUp", "ArrowDown"):
        keyboard.press(key)
    notebook.wait_until("w.stress == {'age': 0.15}")
    expect(slider(widget, "age")).to_have_attribute("aria-valuenow", "0.15")
    keyboard.press("Tab")
    keyboard.type("45\n")
    notebook.wait_until("w.stress == {'age': ew.Mean(45)}")
    keyboard.press("Tab")
    keyboard.type("-0.3\n")
    notebook.wait_until("w.stress == {'age': -0.3}")
    slider(widget, "age").press("Delete")
    notebook.wait_until("w.stress == {}")

    button(widget, "Features").press("Enter")
    keyboard.type("sex")
    expect(widget.get_by_role("listbox").get_by_role("option")).to_have_text(["sex=Female"])
    keyboard.press("Enter")
    keyboard.press("Escape")
    notebook.wait_until("w.features == [*CARDS, 'sex=Female']")
    expect(button(widget, "Features")).to_be_focused()
    assert notebook.page.locator(".jp-Cell").first.is_visible()


def test_the_menu_changes_the_indicator_and_the_overlay_has_every_curve(notebook, widget, adult):
    choose_indicator(widget, "accuracy")
    accuracy = ((adult.y_pred >= 0.5) == (adult.y_true == ">50K")).mean()
    expect(chosen(widget)).to_have_text(f"{accuracy:.1%}")
    settle(widget)
    card(widget, "age").locator("svg").first.hover()
    expect(card(widget, "age")).to_contain_text(re.compile(r"Accuracy: \d\d\.\d%"))
    widget.get_by_role("switch", name="Overlay").check()
    expect(widget.locator(".ew-stage [data-mark^='curve:']")).to_have_count(3)
    assert notebook.eval("[w.indicator, w.overlay]") == ["accuracy", True]


def click_on(notebook, mark):
    """Charts listen on a layer above their marks."""
    mark.scroll_into_view_if_needed()
    box = mark.bounding_box()
    notebook.page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)


def test_a_click_on_the_ranking_adds_a_card(notebook, widget):
    widget.get_by_role("tab", name="Ranking").click()
    click_on(notebook, widget.locator("rect[data-key='education-num']").first)
    expect(slider(widget, "education-num")).to_be_visible()
    assert notebook.eval("w.features")[-1] == "education-num"


def test_a_click_on_the_surface_sets_both_sliders(notebook, widget):
    widget.get_by_role("tab", name="Surface").click()
    click_on(notebook, widget.locator("rect[data-key*='0.6,-0.4']:not([data-key*='-0.6'])").first)
    notebook.wait_until("w.stress == {'age': 0.6, 'race=White': -0.4}")
    expect(slider(widget, "race=White")).to_have_value("-0.4")
    widget.get_by_role("tab", name="Rows").click()
    expect(widget.get_by_role("row")).to_have_count(11)


def test_an_ask_that_is_no_tau_is_a_chip_that_can_be_removed(notebook, widget):
    notebook.run("w.stress = {'age': [0.1, ew.Sd(12)], 'sex': ew.Shares({'Female': 0.5})}")
    button(widget, "Remove age: sd 12").click()
    notebook.wait_until("w.stress == {'age': 0.1, 'sex': ew.Shares({'Female': 0.5})}")
    expect(widget.get_by_role("listitem")).to_have_text(["sex: Female 50.0%×"])


def test_the_searches_put_their_result_on_the_sliders(notebook, widget):
    notebook.run("w.indicator = 'accuracy'")
    expect(widget.get_by_label("Indicator:")).to_have_text("Accuracy")
    button(widget, "What breaks it?").click()
    button(widget, "Find the worst shift").click()
    button(widget, "Put on the sliders").click()
    expect(widget.locator(".ew-slider[data-set]")).to_have_count(3)
    assert notebook.eval("w.scenario.kl") == pytest.approx(0.1, abs=1e-3)

    button(widget, "What breaks it?").click()
    widget.get_by_label("Value to reach").fill("86%")
    button(widget, "Find the breaking point").click()
    expect(widget.locator(".ew-found")).to_contain_text("→ 86.0%")
    button(widget, "Put on the sliders").click()
    expect(chosen(widget)).to_have_text("86.0%")


def test_the_export_menu_downloads_the_view_and_gives_the_python(notebook, widget):
    notebook.run("w.stress = {'age': 0.5}")

    def download(name):
        button(widget, "Export").click()
        with notebook.page.expect_download() as started:
            button(widget, name).click()
        return started.value.suggested_filename, started.value.path().read_bytes()

    name, content = download("CSV")
    table = pd.read_csv(io.BytesIO(content)).query("feature == 'age' and tau == 0.5")
    assert name == "influence.csv"
    assert table["target"].item() == pytest.approx(50.790823)
    name, content = download("SVG")
    assert (name, b"race=Black" in content) == ("influence.svg", True)
    button(widget, "Export").click()
    button(widget, "Copy Python").click()
    expect(widget.get_by_label("Python")).to_have_value(re.compile(r"stress=\{'age': 0.5\}"))
    notebook.page.keyboard.press("Escape")


def test_an_error_in_the_kernel_is_shown_and_the_widget_goes_on(notebook, widget):
    notebook.run("broken = lambda change: 1 / 0\nw.observe(broken, 'stress')")
    slider(widget, "age").press("End")
    expect(widget.get_by_role("alert")).to_contain_text("ZeroDivisionError")
    banner, toolbar = (widget.locator(part).bounding_box() for part in (".ew-error", ".ew-toolbar"))
    assert banner["y"] + banner["height"] <= toolbar["y"], "the error covers the controls"
    notebook.run("w.unobserve(broken, 'stress')")
    slider(widget, "age").press("Home")
    expect(widget.get_by_label("Stressed mean of age")).to_have_value("19.0")
    expect(widget.get_by_role("alert")).to_have_count(0)


def test_a_second_widget_has_its_own_state_and_a_class_selector(notebook, widget):
    other = notebook.add_cell("""
        labels = pd.Series(["cat"] * 20 + ["dog"] * 30 + ["<b>eel"] * 50)
        other = ew.explore({"age": np.arange(100)}, labels)
        other
    """).locator(".ethik-widget")
    expect(chosen(other)).to_have_text(["50.0%", "20.0%", "30.0%"])
    other.get_by_label("Class", exact=True).select_option(label="dog")
    expect(chosen(other)).to_have_text(["30.0%"])
    slider(other, "age").press("End")
    notebook.wait_until("other.stress == {'age': 1} and other.label == 'dog'")
    assert notebook.eval("w.stress") == {}
    notebook.run("other.close()")
    expect(other).to_have_count(0)


def test_a_widget_shown_twice_stays_in_step_and_outlives_a_reload(notebook, widget):
    again = notebook.add_cell("w").locator(".ethik-widget")
    slider(again, "age").press("PageUp")
    expect(slider(widget, "age")).to_have_value("0.25")
    notebook.reload()
    expect(slider(widget, "age")).to_have_value("0.25")
    slider(widget, "age").press("ArrowRight")
    notebook.wait_until("w.stress == {'age': 0.3}")
    settle(widget)
    expect(widget.locator("[data-stale]")).to_have_count(0)
    expect(widget.locator("[data-mark^='curve:']")).to_have_count(3)


def test_a_view_that_is_registered_with_a_tab_shows_and_follows_the_stress(notebook):
    output = notebook.add_cell("""
        from ethik_widget.charts.views.tables import VIEWS
        VIEWS.add("company", "What else moved")(VIEWS["shifts"])
        extended = ew.explore(w.audit, features=["age"])
        extended
    """)
    output.get_by_role("tab", name="Company").click()
    notebook.wait_until("extended.view == 'company'")
    notebook.run("extended.stress = {'age': 0.5}")
    expect(output.locator(".ew-stage")).to_contain_text("38.6 → 50.8")
    notebook.run("extended.close(); del VIEWS['company'], VIEWS.tabs['company']")
