"""The table widget in real JupyterLab, beside an empty anywidget that is timed in the same way."""

import os
import re
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np

from benchmarks.rows import Row

ROUNDS = 4
BURSTS = 2
STARTS = 5
ANSWER_BUDGET = 0.030
DRAGGED, ALSO_SET = "age", {"education-num": 0.3, "hours-per-week": 0.2}
# Every step changes the number shown. The first two set the slider, and are not counted.
DRAG, WARM_UP = np.linspace(-0.6, -0.15, 16).round(2).tolist(), 2
BURST, RELEASED_AT = np.linspace(-0.5, -0.2, 31).round(2).tolist(), -0.17
RELEASES = (0.1, 0.2, 0.3, 0.4, 0.5)

EMPTY = '''
import anywidget, traitlets

class Empty(anywidget.AnyWidget):
    _esm = """export default { render({ model, el }) {
        el.innerHTML = '<input class="empty" type="range" min="-1" max="1" step="0.01"><output>';
        const [slider, number] = el.children;
        slider.oninput = () => { model.set("asked", slider.valueAsNumber); model.save_changes(); };
        model.on("change:answer", () => { number.textContent = model.get("answer"); });
    } }"""
    asked = traitlets.Float().tag(sync=True, echo_update=False)
    answer = traitlets.Float().tag(sync=True)

    @traitlets.observe("asked")
    def _reply(self, change):
        self.answer = change.new
'''
ADULT = "import ethik_widget as ew\nX, y_pred, y_true = ew.datasets.adult()\n"
EXPLORE = "ew.explore(X, y_pred, y_true=y_true, features={})"
RESAMPLED = """
import numpy as np
rows = np.random.default_rng(0).integers(len(X), size=10**6)
X, y_pred, y_true = (part.iloc[rows].reset_index(drop=True) for part in (X, y_pred, y_true))
"""
# A widget in a box stores no picture of itself, whose drawing would slow the next side's turn.
BOXED = "from ipywidgets import VBox\nVBox([w])"


class Side(NamedTuple):
    """A notebook with a widget `w` and, if that is ours, the other sliders to be set."""

    notebook: Any
    given: dict[str, float] | None


def moves() -> list[Row]:
    with _jupyterlab() as lab:
        # A page each: beside our elements, the empty widget's frames would cost more too.
        bare = _with_stopwatch(lab.open(f"{EMPTY}\nw = Empty()", BOXED))
        short = _with_stopwatch(lab.open(f"{ADULT}w = {EXPLORE.format(None)}", BOXED))
        same_cards = "w = " + EXPLORE.format(short.eval("w.features"))
        long = _with_stopwatch(lab.open(ADULT + RESAMPLED + same_cards, BOXED))
        sides = [Side(bare, None), Side(short, {}), Side(long, {}), Side(long, ALSO_SET)]
        drags: list[list[float]] = [[] for _ in sides]
        bursts: list[list[float]] = [[] for _ in sides]
        for _ in range(ROUNDS):
            for side, drag, burst in zip(sides, drags, bursts, strict=True):
                times, lasts = _take_turn(side)
                drag += times
                burst += lasts
    empty, adult, one, three = (median(times) / 1e3 for times in drags)
    _, *released = (median(times) / 1e3 for times in bursts)
    rows = [
        Row("A move on Adult, input to paint", "an empty anywidget", adult, empty, 1.5, "cost"),
        Row("A move at 10⁶ rows, one slider set", "Adult", one, adult, 2, "cost"),
        Row("A move at 10⁶ rows, three sliders set", "Adult", three, adult, 4, "cost"),
    ]
    places = ("Adult", "10⁶ rows, one slider", "10⁶ rows, three sliders")
    return rows + [
        Row(f"The last move of a burst, {place}", "one move", last, row.ours, 2, "cost")
        for place, last, row in zip(places, released, rows, strict=True)
    ]


def settling() -> list[Row]:
    rows, features = [], None
    with _jupyterlab() as lab:
        for place, resampled in (("Adult", ""), ("10⁶ rows", RESAMPLED)):
            code = f"{ADULT}{resampled}w = {EXPLORE.format(features)}"
            notebook = _with_stopwatch(lab.open(code, BOXED))
            features, output = notebook.eval("w.features"), notebook.output()
            notebook.run(f"w.stress = {ALSO_SET}")
            _wait_for_rest(notebook.page)
            slider = output.get_by_role("slider", name=re.compile(f"^{DRAGGED} "))
            number = output.locator(".ew-chosen .ew-after")
            handles = [slider.element_handle(), number.element_handle()]
            move = "(all) => stopwatch.drag(...all)", [*handles, DRAG]
            moved = median(notebook.page.evaluate(*move)[WARM_UP:]) / 1e3
            _wait_for_rest(notebook.page)
            times = [
                notebook.page.evaluate("(all) => stopwatch.release(...all)", [*handles, tau])
                for tau in RELEASES
            ]
            work = f"Release to the last card settled, three sliders, {place}"
            rows.append(Row(work, "one move", median(times) / 1e3, moved, None, "cost"))
            notebook.close()
    return rows


def answer() -> list[Row]:
    import ethik_widget as ew
    from tests.widget.table_page import Page

    X, y_pred, y_true = ew.datasets.adult()
    page, times = Page(ew.explore(X, y_pred, y_true=y_true)), []
    for tau in DRAG * ROUNDS:
        start = time.perf_counter()
        if error := page.move(stress={DRAGGED: tau}):
            raise RuntimeError(error)
        times.append(time.perf_counter() - start)
    work = "The kernel's answer to a move on Adult"
    return [Row(work, "30 ms", median(times), ANSWER_BUDGET, 1, "cost")]


def startup() -> list[Row]:
    from tests.browser.lab import PANEL

    cells = {
        "[data-state=ready] .ew-card-plot svg": ADULT + EXPLORE.format(None),
        "input.empty": f"import pandas\n{EMPTY}\nEmpty()",
    }
    times: dict[str, list[float]] = {shown: [] for shown in cells}
    with _jupyterlab() as lab:
        notebook = _with_stopwatch(lab.open("", run=False))
        write = f"(code) => {PANEL}.model.sharedModel.cells[0].setSource(code)"
        for _ in range(1 + STARTS):
            for shown, code in cells.items():
                notebook.page.evaluate(write, code)
                notebook.run("pass")  # The kernel's own start is over.
                notebook.page.wait_for_timeout(300)
                times[shown].append(notebook.page.evaluate("(s) => stopwatch.start(s)", shown))
                notebook.command("notebook:clear-all-cell-outputs")
                notebook.restart_kernel()
    # The first of each also compiles the imports, and loads JupyterLab's code for widgets.
    ours, theirs = (median(each[1:]) / 1e3 for each in times.values())
    work, beside = "From running the cell to a usable widget", "pandas and an empty anywidget"
    return [Row(work, beside, ours, theirs, 2, "cost")]


@contextmanager
def _jupyterlab() -> Iterator[Any]:
    from tests.browser.chromium import chromium
    from tests.browser.lab import jupyterlab

    with tempfile.TemporaryDirectory() as folder:
        # Bytecode is cached, as for users: compiling pandas at every import would flatter us.
        variables = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": folder}
        with patch.dict(os.environ, variables), chromium() as browser, jupyterlab(browser) as lab:
            yield lab


def _with_stopwatch(notebook: Any) -> Any:
    notebook.page.add_script_tag(path=Path(__file__).with_name("stopwatch.js"))
    return notebook


def _take_turn(side: Side) -> tuple[list[float], list[float]]:
    """The times of a drag's moves and of each burst's last, with no work left over afterwards."""
    notebook, given = side
    page, output = notebook.page, notebook.output()
    if given is None:
        slider, number = output.get_by_role("slider"), output.locator("output")
    else:
        slider = output.get_by_role("slider", name=re.compile(f"^{DRAGGED} "))
        number = output.locator(".ew-chosen .ew-after")
    handles = [slider.element_handle(), number.element_handle()]
    page.bring_to_front()
    output.evaluate("(output) => output.scrollIntoView()")
    _wait_for_rest(page)
    if given:
        notebook.run(f"w.stress = {given}")
    times = page.evaluate("(all) => stopwatch.drag(...all)", [*handles, DRAG])
    burst = [*handles, BURST, RELEASED_AT]
    lasts = [page.evaluate("(all) => stopwatch.burst(...all)", burst) for _ in range(BURSTS)]
    if given is not None:
        if (reached := notebook.eval("w.stress")) != {**given, DRAGGED: RELEASED_AT}:
            raise RuntimeError(f"the drag ended on {reached}")
        notebook.run("w.stress = {}")
        _wait_for_rest(page)
    return times[WARM_UP:], lasts


def _wait_for_rest(page: Any) -> None:
    page.wait_for_timeout(100)
    page.wait_for_function("!document.querySelector('[data-settled=false]')", polling=50)


ROWS = {"moves": moves, "settling": settling, "answer": answer, "startup": startup}
