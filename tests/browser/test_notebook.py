"""Both widgets as guests in JupyterLab: its shortcuts, and a slow load. One notebook serves all."""

import pytest
from playwright.sync_api import expect

from tests.browser.lab import PANEL

SET_UP = """
    import numpy as np, pandas as pd
    import ethik_widget as ew

    rng = np.random.default_rng(0)
    X = pd.DataFrame({"age": rng.uniform(20, 70, 400), "hours": rng.uniform(10, 60, 400)})
    score = (X["age"] + X["hours"]).to_numpy() / 130
    truth = rng.random(400) < score
    pictures = rng.integers(0, 256, (400, 4, 4), dtype=np.uint8)
"""
WIDGETS = {
    "table": "ew.explore(X, score, y_true=truth, stress={'age': 0.2})",
    "images": "ew.explore(pictures, score, y_true=truth)",
}
SHORTCUTS = ("x", "m", "r", "a", "d", "d", "ArrowDown", "ArrowUp", "ArrowLeft", "ArrowRight")
RECORD_COMMANDS = """() => {
    window.commands = [];
    jupyterapp.commands.commandExecuted.connect((_, { id }) => window.commands.push(id));
}"""
NEW_KIND_OF_CONTROL = """(root, seen) => {
    const kindOf = (el) => [el.localName, el.type, el.role, el.closest(".ew-popover") && "popover"]
        .filter(Boolean).join(" ");
    const controls = "a, button, input, select, summary, textarea, [tabindex]";
    const control = [...root.querySelectorAll(controls)]
        .find((el) => el.checkVisibility() && !el.disabled && !seen.includes(kindOf(el)));
    window.control = control;
    return control && kindOf(control);
}"""
SLOW_SCRIPTS = """() => {
    const create = URL.createObjectURL;
    URL.createObjectURL = (script) => {
        URL.createObjectURL = create;
        const pause = "await new Promise((done) => setTimeout(done, 2200));";
        return create(new Blob([pause, script], { type: script.type }));
    };
}"""


@pytest.fixture(scope="module")
def notebook(lab):
    notebook = lab.open(SET_UP)
    notebook.page.evaluate(RECORD_COMMANDS)
    return notebook


@pytest.fixture
def show(notebook):
    def show(source):
        widget = notebook.add_cell(source).locator(".ethik-widget")
        settle(widget)
        return widget

    yield show
    notebook.command("notebook:clear-all-cell-outputs")


def settle(widget):
    expect(widget).to_have_attribute("data-settled", "true")


def commands_run_by(notebook, keys, before_each="null"):
    page = notebook.page
    page.evaluate("commands.length = 0")
    for key in keys:
        page.evaluate(before_each)
        page.keyboard.press(key)
    return page.evaluate("commands")


def assert_ctrl_s_saves(notebook, mark):
    notebook.page.evaluate(f"(mark) => {PANEL}.model.setMetadata('mark', mark)", mark)
    notebook.page.keyboard.press("Control+s")
    notebook.wait_until(f'\'"mark": "{mark}"\' in open({notebook.path.name!r}).read()')


@pytest.mark.parametrize("kind", WIDGETS)
def test_on_every_kind_of_control_shortcuts_do_nothing_and_ctrl_s_saves(notebook, show, kind):
    widget, seen = show(WIDGETS[kind]), []

    def try_new_controls():
        while control := widget.evaluate(NEW_KIND_OF_CONTROL, seen):
            seen.append(control)
            notebook.page.evaluate("control.focus()")
            assert_ctrl_s_saves(notebook, f"{kind}: {control}")
            assert commands_run_by(notebook, SHORTCUTS, "control.focus()") == [], control
            settle(widget)

    try_new_controls()
    for opener in widget.locator("button[aria-expanded]:visible, [role=tab]:visible").all():
        if opener.is_visible() and opener.is_enabled():
            opener.click()
            settle(widget)
            try_new_controls()
            notebook.page.keyboard.press("Escape")

    usual = {"input range", "input text", "button button", "button button popover"}
    assert usual <= set(seen)


def test_a_click_between_the_controls_is_safe_too_but_the_cell_keeps_its_keys(notebook, show):
    widget = show(WIDGETS["table"])
    widget.click(position={"x": 4, "y": 40})
    assert commands_run_by(notebook, [*SHORTCUTS, "Shift+Enter"]) == []

    notebook.page.locator(".jp-Cell.jp-mod-active .jp-InputPrompt").click()
    assert "notebook:move-cursor-up" in commands_run_by(notebook, ["ArrowUp"])


def test_the_arrows_walk_the_export_menu(show):
    widget = show(WIDGETS["table"])
    widget.get_by_role("button", name="Export").click()
    widget.get_by_role("button", name="SVG").press("ArrowDown")
    expect(widget.get_by_role("button", name="PDF")).to_be_focused()


def test_a_widget_whose_script_loads_slowly_still_hears_the_kernel(notebook, show):
    notebook.page.evaluate(SLOW_SCRIPTS)
    widget = show(f"slow = {WIDGETS['table']}\nslow.stress = {{'age': 0.5}}\nslow")
    slider = widget.get_by_role("slider", name="age")
    expect(slider).to_have_attribute("aria-valuenow", "0.5")  # Sent while the script loaded.

    slider.press("End")
    settle(widget)
    assert notebook.eval("slow.stress") == {"age": 1}
    expect(widget.get_by_text("Waiting for the kernel")).to_be_hidden()
