"""A validator's session: the cut-off, kept scenarios, limits, the report and a later sample."""

from playwright.sync_api import expect

from tests.browser.accessibility import serious_findings
from tests.browser.controls import choose_indicator

SETUP = """
    import numpy as np, pandas as pd, ethik_widget as ew
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"age": rng.uniform(18, 80, 3000), "hours": rng.normal(40, 8, 3000)})
    score = 1 / (1 + np.exp(-(X["age"] - 50) / 12 - (X["hours"] - 40) / 10))
    truth = rng.random(3000) < score
    mine = ew.explore(X, score, y_true=truth, later=X[X["age"] > 30])
    mine
"""


def type_in(widget, label, text):
    widget.get_by_label(label, exact=True).fill(text)
    widget.get_by_label(label, exact=True).press("Enter")


def test_scenarios_are_kept_judged_exported_and_still_there_after_a_reload(session):
    notebook, widget = session
    type_in(widget, "Stressed mean of age", "+10%")
    widget.get_by_role("button", name="Keep", exact=True).click()
    widget.get_by_role("button", name="Kept ✓").click()
    type_in(widget, "Name of the scenario", "<b>adverse</b>")
    type_in(widget, "Upper limit of Mean prediction", "53%")
    expect(widget.locator("td[data-verdict]")).to_contain_text(["✓ pass", "✗ fail"])
    assert notebook.eval('mine.suite.scenarios == {"<b>adverse</b>": {"age": ew.Times(1.1)}}')
    assert notebook.eval('mine.suite.limits == {"mean": (None, 0.53)}')

    widget.get_by_label("Show baseline").click()
    notebook.wait_until("not mine.stress")
    widget.get_by_label("Remove <b>adverse</b>").click()
    widget.get_by_role("button", name="Undo").click()
    widget.get_by_label("Show <b>adverse</b>").click()
    notebook.wait_until("bool(mine.stress)")
    assert not serious_findings(notebook.page)

    widget.get_by_role("button", name="Export").click()
    with notebook.page.expect_download() as download:
        widget.get_by_role("button", name="Report PDF").click()
    assert download.value.path().read_bytes().startswith(b"%PDF")

    notebook.run(
        "mine.suite = ew.Suite({**mine.suite.scenarios, 'b': {}}, limits=mine.suite.limits)"
    )
    notebook.reload()
    widget = notebook.page.locator(".ethik-widget")
    expect(widget.locator("td[data-verdict]")).to_have_count(3)
    widget.get_by_role("tab", name="Influence").click()
    expect(widget.locator(".ew-key")).to_contain_text("limit ≤ 53%")


def test_the_cut_off_is_dragged_and_decisions_follow(session):
    notebook, widget = session
    choose_indicator(widget, "fnr")
    widget.get_by_role("tab", name="Performance").click()
    widget.get_by_role("tab", name="Threshold").click()
    expect(widget.get_by_label("Cut-off value")).to_have_value("0.5")
    thumb = widget.locator(".ew-cutoff .ew-thumb")
    # The thumb gets its place from the plot's axis.
    expect(thumb).to_be_visible()
    expect(widget).to_have_attribute("data-settled", "true")
    thumb.hover(force=True)
    box, mouse = thumb.bounding_box(), notebook.page.mouse
    mouse.down()
    mouse.move(box["x"] + 120, box["y"], steps=8)
    mouse.up()
    expect(widget).to_have_attribute("data-settled", "true")
    assert 0.55 < notebook.eval("mine.threshold") < 0.9
    missed = notebook.eval("np.mean(score[truth] < mine.threshold)")
    expect(widget.locator(".ew-chosen .ew-after")).to_have_text(f"{missed:.1%}")


def test_one_click_matches_the_later_sample_and_a_tab_explains_it(session):
    notebook, widget = session
    widget.get_by_role("button", name="Match the later sample").click()
    later = notebook.eval("X['age'][X['age'] > 30].mean()")
    expect(widget.get_by_label("Stressed mean of age")).to_have_value(f"{later:.1f}")
    widget.get_by_role("tab", name="Change").click()
    expect(widget.locator(".ew-stage")).to_contain_text("Expected after")
    expect(widget.locator(".ew-stage")).to_contain_text("not proof of a cause")


def test_a_chosen_model_hides_no_failure_and_a_dropped_limit_comes_back(session):
    notebook, _ = session
    widget = notebook.add_cell("""
        suite = ew.Suite({"older": {"age": 0.3}}, limits={"auc": (0.6, None)})
        two = ew.explore(X, {"good": score, "bad": 1 - score}, y_true=truth, suite=suite,
                         model="good", view="scenarios")
        two
    """).locator(".ethik-widget")
    tab = widget.locator(".ew-scenarios")
    expect(tab).to_contain_text("Overall: fail")
    expect(tab).to_contain_text("Not shown here, but counted: 1 failed")
    widget.get_by_label("Update older").click()
    expect(widget).to_contain_text("would become the baseline")
    widget.get_by_label("Leave out Area under the ROC curve").press("Enter")
    expect(tab).not_to_contain_text("Overall")
    widget.get_by_role("button", name="Undo: bring back area under").press("Enter")
    expect(tab).to_contain_text("Overall: fail")
    assert notebook.eval("two.suite == suite")


def test_a_limit_on_the_change_is_set_by_keyboard(session):
    notebook, _ = session
    widget = notebook.add_cell("""
        own = ew.explore(X, score, suite=ew.Suite({"older": {"age": 0.5}}), view="scenarios")
        own
    """).locator(".ethik-widget")
    widget.get_by_label("Another limit of Mean prediction").press("Enter")
    for key in ("ArrowDown", "ArrowDown", "Tab", "Tab", "5", "Enter"):
        notebook.page.keyboard.press(key)
    expect(widget.locator(".ew-scenarios")).to_contain_text("Overall: fail, in older")
    assert notebook.eval('own.suite.limits == {"mean": ew.Limit(None, 0.05, on="relative change")}')
    widget.get_by_label("Remove the limit").press("Enter")
    notebook.wait_until("not own.suite.limits")


def test_a_segment_is_found_under_the_ranking_and_gets_a_card_by_keyboard(session):
    notebook, _ = session
    widget = notebook.add_cell("""
        weak = ew.explore(X, score, y_true=truth, indicator="accuracy", view="ranking")
        weak
    """).locator(".ethik-widget")
    widget.get_by_role("tab", name="Features").press("ArrowRight")
    stage = widget.locator(".ew-stage")
    expect(stage).to_contain_text("against")
    for key in ("ArrowDown", "Enter"):
        stage.get_by_role("application").press(key)
    notebook.wait_until("isinstance(weak.features[-1], ew.Segment)")
    assert notebook.eval("weak.features[-1] in list(weak.audit.segments('accuracy')['segment'])")
