"""What a newcomer sees of the table widget, in real JupyterLab."""

import pytest
from playwright.sync_api import expect

from tests.browser.test_table import card, chosen, settle, slider

CELL = """
    import ethik_widget as ew
    X, y_pred, y_true = (part[:3000] for part in ew.datasets.adult())
    CARDS = ["age", "race=White", "race=Black", "capital-gain"]
    w = ew.explore(X, y_pred, y_true=y_true, features=CARDS, group_by="relationship")
    w
"""
RESET = """
    w.stress, w.features, w.scale = {}, CARDS, "value"
    w.view, w.indicator, w.group = "influence", "mean", "Husband"
"""


@pytest.fixture(scope="module")
def notebook(lab):
    return lab.open(CELL)


def apply(notebook, code):
    notebook.run(code)
    root = notebook.page.locator(".ethik-widget").first
    expect(root).to_have_attribute("data-version", str(notebook.eval("w._snapshot.version")))
    settle(root)
    return root


@pytest.fixture
def widget(notebook):
    notebook.set_width(1200)
    yield apply(notebook, RESET)
    assert notebook.errors == []


def centre(element):
    box = element.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def thumb(widget, feature):
    return card(widget, feature).locator(".ew-thumb")


def marker(widget, feature):
    return card(widget, feature).locator("[data-mark^=marker] path").first


@pytest.mark.parametrize(
    "code",
    [
        "w.stress = {'race=Black': 0.05}",
        "w.stress = {'age': ew.Mean(66)}",
        "w.scale = 'rank'; w.stress = {'age': -0.43}",
    ],
    ids=["a share", "a mean beyond the end", "ranks"],
)
def test_every_thumb_is_under_its_marker(notebook, widget, code):
    apply(notebook, code)
    for feature in notebook.eval("CARDS"):
        below, above = centre(thumb(widget, feature)), centre(marker(widget, feature))
        assert below[0] == pytest.approx(above[0], abs=1), feature


def test_a_drag_to_a_tick_gives_its_share_and_the_value_stays_tau(notebook, widget):
    tick = card(widget, "race=Black").locator(".ew-chart-x text", has_text="50%")
    mouse, (x, y) = notebook.page.mouse, centre(thumb(widget, "race=Black"))
    mouse.move(x, y)
    mouse.down()
    mouse.move(centre(tick)[0], y + 60, steps=4)
    assert centre(marker(widget, "race=Black"))[0] == pytest.approx(centre(tick)[0], abs=2)
    mouse.up()
    share = notebook.eval("(X['race'] == 'Black').mean()")
    tau = float(slider(widget, "race=Black").get_attribute("aria-valuenow"))
    assert share + tau * (1 - share) == pytest.approx(0.5, abs=0.01)
    notebook.wait_until(f"w.stress == {{'race=Black': {tau}}}")
    expect(slider(widget, "race=Black")).to_be_focused()


@pytest.mark.parametrize(("width", "edge"), [(1200, "end"), (700, "start"), (520, "end")])
def test_the_headline_stays_in_view_from_a_far_card(notebook, widget, width, edge):
    notebook.set_width(width, height=600)
    apply(notebook, "w.features = ['race', 'relationship', 'age']; w.features += ['workclass']")
    slider(widget, "age").evaluate("(el, block) => el.scrollIntoView({ block })", edge)
    slider(widget, "age").press("PageUp")
    notebook.wait_until("w.stress == {'age': 0.25}")
    expect(chosen(widget)).not_to_be_in_viewport()
    echo = widget.locator(".ew-echo")
    mean = notebook.eval("w.scenario.value('mean', group=w.group)")
    expect(echo).to_contain_text(f"{mean:.1%}")
    expect(echo).to_be_in_viewport(ratio=0.98)
    chosen(widget).scroll_into_view_if_needed()
    expect(echo).to_be_hidden()


def test_a_refusal_covers_no_curve_and_moves_no_slider(notebook, widget):
    apply(notebook, "w.stress = {'race=White': 0.5}")
    slider(widget, "race=Black").focus()
    before = slider(widget, "race=Black").bounding_box()
    slider(widget, "race=Black").press("End")
    refusal = card(widget, "race=Black").get_by_role("alert")
    expect(refusal).to_be_visible()
    box = refusal.bounding_box()
    assert slider(widget, "race=Black").bounding_box() == before
    for plot in (one.bounding_box() for one in widget.locator(".ew-card-plot").all()):
        assert plot["y"] + plot["height"] <= box["y"] or box["y"] + box["height"] <= plot["y"]


def test_groups_get_taller_plots_a_line_each_and_a_spotlight(notebook, widget):
    plot = card(widget, "age").locator(".ew-card-plot")
    alone = plot.bounding_box()["height"]
    apply(notebook, "w.group = None")
    assert plot.bounding_box()["height"] > alone + 50
    expect(chosen(widget)).to_have_count(7)
    assert widget.locator(".ew-chosen").evaluate("(el) => el.scrollHeight <= el.clientHeight")

    lit = plot.locator("[data-mark^='curve:']:not([data-dimmed])")
    widget.locator(".ew-key").get_by_text("Wife").hover()
    expect(lit).to_have_attribute("data-mark", "curve:None|None|Wife")
    plot.scroll_into_view_if_needed()
    notebook.page.mouse.move(*centre(plot.locator("[data-mark^=marker] path").first))
    expect(lit).to_have_attribute("data-mark", "curve:None|None|None")
    widget.locator(".ew-chosen [data-of='Own-child']").hover()
    expect(lit).to_have_attribute("data-mark", "curve:None|None|Own-child")
    widget.get_by_role("tab", name="Influence").hover()
    expect(lit).to_have_count(7)
