"""The widgets under abuse, in real JupyterLab. The tests share one notebook; the last restarts it.

Long work is held at a gate that the test opens, so nothing depends on how fast the machine is.
"""

import re
import time
from contextlib import suppress

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.browser.chromium import PATIENCE
from tests.browser.controls import choose_indicator
from tests.browser.lab import ERRORS, KERNEL, KernelError
from tests.browser.test_table import button, card, chosen, settle, slider

SETUP = """
    import gc, pathlib, threading, time, weakref
    import numpy as np, pandas as pd
    import ethik_widget as ew

    rng = np.random.default_rng(0)
    X = pd.DataFrame({"age": rng.uniform(20, 70, 600), "hours": rng.uniform(10, 60, 600)})
    score = (X["age"] + X["hours"]).to_numpy() / 130
    truth = rng.random(600) < score
    images = rng.integers(0, 256, (600, 4, 4), dtype=np.uint8)

    def pass_gate():
        while pathlib.Path("closed").exists():
            pathlib.Path("reached").touch()
            time.sleep(0.01)

    callers = []
    def gated(y_true, y_pred, sample_weight):
        callers.append(threading.current_thread())
        pass_gate()
        return np.average(y_pred, weights=sample_weight)
"""
SWEEP = """async (input) => {
    for (let step = 1; step <= 200; step++) {
        input.value = step === 200 ? 0.35 : Math.sin(step).toFixed(2);
        input.dispatchEvent(new Event("input", { bubbles: true }));
        if (step % 4 === 0) await new Promise((next) => setTimeout(next));
    }
    input.dispatchEvent(new Event("change", { bubbles: true }));
}"""
NOT_NUMBERS = r"""(root) => [...root.querySelectorAll("svg *, [style]")]
    .flatMap((el) => [...el.attributes]).filter(({ value }) => /NaN|Infinity/.test(value))
    .map(({ name, value }) => `${name}=${value}`)
    .concat(root.innerText.match(/\b(nan|inf|infinity|null)\b/gi) ?? [])"""


class Gate:
    """Files in the kernel's folder, since a busy kernel answers no question."""

    def __init__(self, folder):
        self._closed, self._reached = folder / "closed", folder / "reached"

    def close(self):
        self._reached.unlink(missing_ok=True)
        self._closed.touch()

    def open(self):
        self._closed.unlink(missing_ok=True)

    def wait_until_reached(self):
        deadline = time.monotonic() + PATIENCE
        while not self._reached.exists():
            assert time.monotonic() < deadline, "The kernel never came to the gate"
            time.sleep(0.02)


@pytest.fixture(scope="module")
def notebook(lab):
    return lab.open(SETUP)


@pytest.fixture
def gate(lab):
    gate = Gate(lab.folder)
    yield gate
    gate.open()


@pytest.fixture
def show(notebook, gate):
    """Runs a cell that makes `w`, and returns the widget on the page."""

    def show(source="w = ew.explore(X, score, y_true=truth)"):
        notebook.run(source)
        widget = notebook.add_cell("display(w)").locator(".ethik-widget")
        settle(widget)
        return widget

    yield show
    gate.open()
    notebook.run("if 'w' in globals(): w.close()")
    notebook.command("notebook:clear-all-cell-outputs")
    errors, notebook.errors[:] = [*notebook.errors], []
    assert errors == []


def assert_age_is_at(notebook, widget, tau):
    """The kernel, the slider and the painted number agree with the definition of τ."""
    notebook.wait_until(f"w.stress == {{'age': {tau}}}")
    age, score, weights = np.array(notebook.eval("[X['age'], score, w.scenario.weights]"))
    end = np.quantile(age, 0.95 if tau > 0 else 0.05)
    target = age.mean() + abs(tau) * (end - age.mean())
    assert np.average(age, weights=weights) == pytest.approx(target)
    expect(slider(widget, "age")).to_have_value(f"{tau:g}")
    expect(widget.get_by_label("Stressed mean of age")).to_have_value(f"{target:.1f}")
    settle(widget)
    expect(widget.get_by_role("alert")).to_have_count(0)
    return np.average(score, weights=weights)


def assert_it_still_works(notebook, widget):
    slider(widget, "age").press("Home")
    expect(chosen(widget)).to_have_text(f"{assert_age_is_at(notebook, widget, -1):.1%}")
    expect(widget.locator("[data-stale]")).to_have_count(0)


def interrupt(notebook):
    notebook.page.evaluate(f"() => {KERNEL}.interrupt()")


def test_two_hundred_rapid_moves_end_on_the_last_one(notebook, show):
    widget = show()
    notebook.run("heard = []; w.observe(heard.append, 'stress')")
    slider(widget, "age").evaluate(SWEEP)
    expect(chosen(widget)).to_have_text(f"{assert_age_is_at(notebook, widget, 0.35):.1%}")
    assert 2 <= notebook.eval("len(heard)") <= 51


def test_two_hundred_rapid_moves_on_the_maps_end_on_the_last_one(notebook, show):
    widget = show("w = ew.explore(images, score)")
    widget.get_by_role("slider").first.evaluate(SWEEP)
    settle(widget)
    assert notebook.eval("w.tau") == 0.35
    expect(widget).to_have_attribute("data-version", str(notebook.eval("w._snapshot.version")))


def use_subshells(notebook, mode):
    """JupyterLab's setting, for `w` alone. Its default depends on the version."""
    comm = f"{KERNEL}._comms.get('{notebook.eval('w.model_id')}')"
    notebook.page.evaluate(f"(mode) => {{ ({comm}).commsOverSubshells = mode; }}", mode)
    if mode != "disabled":
        notebook.page.wait_for_function(f"{comm}.subshellId")


def drag_during_a_cell(notebook, widget, gate):
    gate.close()
    notebook.add_cell("pass_gate()\nseen = w.stress", wait=False)
    gate.wait_until_reached()
    notebook.drag(slider(widget, "age"), (0.5, 0.5), (0.8, 0.5))
    tau = float(slider(widget, "age").input_value())
    assert tau > 0.5
    return tau


def test_a_drag_during_a_cell_waits_says_so_and_is_applied_afterwards(notebook, show, gate):
    widget = show()
    use_subshells(notebook, "disabled")
    tau = drag_during_a_cell(notebook, widget, gate)
    waiting = widget.get_by_text("Waiting for the kernel")
    expect(waiting).to_be_visible()
    gate.open()
    expect(chosen(widget)).to_have_text(f"{assert_age_is_at(notebook, widget, tau):.1%}")
    expect(waiting).to_be_hidden()
    assert notebook.eval("seen") == {}


def test_with_subshells_a_drag_is_answered_while_the_cell_runs(notebook, show, gate):
    widget = show()
    use_subshells(notebook, "perComm")
    assert_it_still_works(notebook, widget)  # ipykernel 7.4 gives the main shell the first move.
    tau = drag_during_a_cell(notebook, widget, gate)
    settle(widget)
    painted = chosen(widget).inner_text()
    gate.open()
    assert notebook.eval("seen") == {"age": tau}
    assert painted == f"{assert_age_is_at(notebook, widget, tau):.1%}"


def test_nan_and_infinities_are_shown_as_undefined_and_left_out_of_every_view(notebook, show):
    widget = show("""
        def wild(y_true, y_pred, sample_weight, age=X["age"].to_numpy()):
            mean = np.average(age, weights=sample_weight)
            return np.nan if mean > 60 else np.inf if mean > 50 else -np.inf if mean < 30 else mean
        w = ew.explore(X, score, y_true=truth, indicator=wild)
        w.bands = False
    """)
    for typed, painted in (("25", "–"), ("45", "45.0"), ("55", "–"), ("65", "–")):
        widget.get_by_label("Stressed mean of age").fill(typed)
        widget.get_by_label("Stressed mean of age").press("Enter")
        settle(widget)
        expect(chosen(widget)).to_have_text(painted)
        assert widget.evaluate(NOT_NUMBERS) == []
    expect(widget.locator(".ew-chosen")).to_contain_text("undefined")
    expect(card(widget, "age").locator("[data-mark^='curve:']")).to_have_count(1)
    for view in ("Ranking", "Surface", "Rows"):
        widget.get_by_role("tab", name=view).click()
        settle(widget)
        expect(widget.locator(".ew-stage svg").first).to_be_visible()
        expect(widget.get_by_role("alert")).to_have_count(0)
        assert widget.evaluate(NOT_NUMBERS) == []


def test_the_selector_reaches_the_last_of_five_thousand_columns(notebook, show):
    widget = show("""
        wide = pd.DataFrame(rng.random((100, 5000))).add_prefix("gene ")
        w = ew.explore(wide, wide["gene 7"], features=["gene 7"])
    """)
    button(widget, "Features").click()
    options = widget.get_by_role("listbox").get_by_role("option")
    expect(options).to_have_count(200)
    expect(widget).to_contain_text("4,800 more")
    notebook.page.keyboard.type("4999")
    expect(options).to_have_text(["gene 4999"])
    notebook.page.keyboard.press("Enter")
    notebook.page.keyboard.press("Escape")
    slider(widget, "gene 4999").press("PageUp")
    notebook.wait_until("w.stress == {'gene 4999': 0.25}")
    settle(widget)


def test_a_hundred_classes_can_be_seen_one_by_one_and_together(notebook, show):
    widget = show("""
        odds = np.exp(np.outer(X["age"] - 45, np.linspace(-0.1, 0.1, 100)))
        chances = pd.DataFrame(odds / odds.sum(axis=1, keepdims=True)).add_prefix("kind ")
        w = ew.explore(X, chances, stress={"age": 0.5})
    """)
    shares = notebook.eval("np.average(chances, axis=0, weights=w.scenario.weights)")
    height = widget.bounding_box()["height"]
    menu = widget.get_by_label("Class", exact=True)
    menu.select_option(label="kind 99")
    expect(chosen(widget)).to_have_text(f"{shares[99]:.2%}")
    menu.select_option(label="All classes")
    more = widget.get_by_role("button", name="Show 88 more")
    expect(more).to_be_visible()
    assert widget.bounding_box()["height"] < 1.75 * height
    more.click()
    expect(chosen(widget)).to_have_count(100)
    settle(widget)
    painted = [float(text.rstrip("%")) / 100 for text in chosen(widget).all_inner_texts()]
    assert painted == pytest.approx(shares, rel=0.01)


def test_malformed_messages_from_the_page_change_nothing(notebook, show):
    widget = show()
    moves = [None, [], {"stress": 3}, {"stress": {"age": "x"}}, {"stress": {"age": 7}}]
    moves += [{"view": {}}, {"indicator": []}, {"features": [None]}, {"_catalog": {}}]
    states = [None, 5, {"_move": 5}, {"_glance": {}, "_scene": None}, {"stress": "age"}]
    states += [{"_move": {"serial": "x", "changes": changes}} for changes in moves]
    requests = [None, "view", [], {"name": "nothing"}, {"name": "view", "args": 3}]
    requests += [{"name": "search", "args": {"kind": "worst", "kl": "x"}, "request": {}}]
    messages = [{"method": "update", "state": state} for state in states]
    messages += [{"method": "custom", "content": content} for content in requests]
    notebook.page.evaluate(
        f"""async ([id, messages]) => {{
            for (const message of messages) await {KERNEL}._comms.get(id).send(message).done;
        }}""",
        [notebook.eval("w.model_id"), messages],
    )
    assert notebook.eval("[w._snapshot.version, w._ack['error'] is not None]") == [0, True]
    assert_it_still_works(notebook, widget)


@pytest.mark.parametrize(
    "damage",
    [{"paths": [["no", "such", "place"]]}, {"status": "?"}, {"result": None}],
    ids=lambda damage: next(iter(damage)),
)
def test_a_malformed_answer_is_reported_and_the_page_goes_on(notebook, show, damage):
    widget = show()
    notebook.run(f"""
        for junk in (None, 5, "done", [], {{"status": "done"}}):
            w.send(junk)
        w.send = lambda reply, buffers, send=w.send: send(reply | {damage}, buffers)
    """)
    slider(widget, "age").press("End")
    expect(widget.get_by_role("alert")).to_be_visible()
    settle(widget)
    notebook.run("del w.send")
    assert_it_still_works(notebook, widget)


def test_an_answer_that_is_lost_is_asked_for_again(notebook, show):
    widget = show()
    notebook.run("w.send = lambda *reply: delattr(w, 'send')")
    assert_it_still_works(notebook, widget)
    assert notebook.eval("'send' not in vars(w)")


def test_a_malformed_trait_is_reported_and_the_next_move_mends_it(notebook, show):
    widget = show()
    notebook.run("w.comm.send({'method': 'update', 'state': {'_glance': None, '_ack': 5}})")
    expect(widget.get_by_role("alert")).to_be_visible()
    assert_it_still_works(notebook, widget)


@pytest.mark.parametrize(
    "call", ["w.audit.curves('age', gated)", "w.audit.worst_shift(gated, direction='max')"]
)
def test_an_interrupted_cell_leaves_the_audit_and_the_widget_whole(notebook, show, gate, call):
    widget = show()
    gate.close()
    output = notebook.add_cell(call, wait=False)
    gate.wait_until_reached()
    interrupt(notebook)
    expect(output).to_contain_text("KeyboardInterrupt")
    gate.open()
    assert [error["ename"] for error in notebook.page.evaluate(ERRORS)] == ["KeyboardInterrupt"]
    with suppress(KernelError):  # The kernel aborts what comes just after an error.
        notebook.run("pass")
    again, fresh = notebook.eval(
        "[w.audit.curves('age', gated)['value'],"
        " ew.Audit(X, score).curves('age', 'positive_rate')['value']]"
    )
    assert again == pytest.approx(fresh)
    assert_it_still_works(notebook, widget)


def test_the_widgets_own_work_outlives_an_interrupt_and_a_search_can_be_stopped(
    notebook, show, gate
):
    widget = show("w = ew.explore(X, score, y_true=truth, indicator=gated); w.bands = False")
    # Only the search may come to the gate, so the stored picture must have been drawn.
    notebook.wait_until("not ew.widget.picture._painters")
    gate.close()
    button(widget, "What breaks it?").click()
    button(widget, "Find the worst shift").click()
    gate.wait_until_reached()
    interrupt(notebook)
    calls = notebook.eval("len(callers)")
    button(widget, "Stop").click()
    expect(widget.locator(".ew-found")).to_be_hidden()
    notebook.wait_until("not w._jobs._jobs")
    gate.open()
    notebook.wait_until("not callers[-1].is_alive()")
    assert notebook.eval("len(callers)") == calls

    gate.close()
    button(widget, "Find the worst shift").click()
    gate.wait_until_reached()
    interrupt(notebook)
    gate.open()
    button(widget, "Put on the sliders").click()
    notebook.wait_until("abs(w.scenario.kl - 0.1) < 1e-3")


def test_slow_maps_fade_under_a_progress_bar(notebook, show, gate):
    widget = show("""
        w = ew.explore(images, score, y_true=truth)
        w.observe(lambda change: pass_gate(), "_maps")
    """)
    bar = widget.get_by_role("progressbar")
    expect(bar).to_be_hidden()
    gate.close()
    choose_indicator(widget, "auc")
    expect(bar).to_be_visible()
    expect(widget.locator(".ew-images-maps[data-stale]")).to_be_visible()
    gate.open()
    settle(widget)
    expect(bar).to_be_hidden()
    assert notebook.eval("w.indicator") == "auc"


def test_a_hundred_closed_widgets_leave_nothing_in_the_kernel_or_the_page(notebook, show):
    page, widgets = notebook.page, notebook.page.locator(".ethik-widget")
    devtools = page.context.new_cdp_session(page)
    notebook.run("""
        made, refs = [], []
        def close_all():
            while made:
                refs.extend(map(weakref.ref, (made[-1], made[-1].audit, made[-1].layout)))
                made.pop().close()
    """)
    # A few at a time, since anywidget gives up on a widget that has not loaded in two seconds.
    notebook.add_cell("""
        made += [ew.explore(data, score) for data in [X[["age"]], images] * 2]
        display(*made)
    """)
    page.evaluate("window.shown = []")

    def listeners_after(rounds):
        for _ in range(rounds):
            expect(page.locator(".ethik-widget[data-settled=true]")).to_have_count(4)
            widgets.evaluate_all("(roots) => { shown.push(...roots.map((r) => new WeakRef(r))); }")
            notebook.run("close_all()")
            expect(widgets).to_have_count(0)
            notebook.command("notebook:run-cell")
        expect(page.locator(".ethik-widget[data-settled=true]")).to_have_count(4)
        deadline = time.monotonic() + PATIENCE / 3
        while True:
            devtools.send("HeapProfiler.collectGarbage")
            if not (kept := page.evaluate("shown.filter((ref) => ref.deref()).length")):
                return devtools.send("Memory.getDOMCounters")["jsEventListeners"]
            assert time.monotonic() < deadline, f"The page still holds {kept} widgets"

    before, after = listeners_after(1), listeners_after(24)
    assert page.evaluate("shown.length") == 100
    assert after < before + 48, "a listener is left for each widget of one kind"
    notebook.run("close_all()")
    notebook.wait_until("gc.collect() >= 0 and not any(ref() for ref in refs)")


def test_after_a_restart_the_page_says_so_and_running_the_cell_again_works(notebook, show):
    widget = show()
    notebook.restart_kernel()
    expect(widget.get_by_role("status").first).to_have_text(re.compile("^The kernel was restarted"))
    slider(widget, "age").press("End")
    expect(slider(widget, "age")).to_have_value("1")
    expect(widget.locator(".ew-side")).to_have_attribute("data-behind", "")
    notebook.run(SETUP)
    assert_it_still_works(notebook, show())
