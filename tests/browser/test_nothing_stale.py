"""What the widget shows keeps up with what the user does, and long work can be stopped."""

from playwright.sync_api import expect

SETUP = """
import time, numpy as np, ethik_widget as ew
X, scores, truth = (part[:3000] for part in ew.datasets.adult())
def slow(y_true, y_pred, sample_weight):
    time.sleep(0.02)
    return np.average(y_true == y_pred, weights=sample_weight)
w = ew.explore(X, scores, y_true=truth, features=["age", "hours-per-week"], indicator="accuracy")
w
"""


def test_a_moved_cut_off_ends_a_search_and_reset_puts_it_back(session):
    notebook, widget = session
    widget.get_by_role("button", name="What breaks it?").click()
    widget.get_by_role("button", name="Find the worst shift").click()
    expect(widget.locator(".ew-found")).to_contain_text("rows the search had not seen")
    notebook.run("w.threshold = 0.3")
    expect(widget.locator(".ew-found")).to_be_hidden()
    notebook.page.keyboard.press("Escape")
    expect(widget.get_by_text("Cut-off moved: 0.5 → 0.3")).to_be_visible()
    widget.get_by_role("button", name="Reset").click()
    notebook.wait_until("w.threshold == 0.5")


def test_parts_come_with_the_second_slider_and_the_focus_follows_a_ranking_bar(session):
    notebook, widget = session
    for feature in ("age", "hours-per-week"):
        widget.get_by_role("slider", name=f"{feature} stress").press("ArrowRight")
    expect(widget.get_by_text("In the accuracy")).to_be_visible()
    notebook.run("w.features = [w.audit.ranking('accuracy')['feature'][0]]; w.view = 'ranking'")
    widget.locator(".ew-stage").get_by_role("application").press("Enter")
    notebook.wait_until("w.view == 'influence'")
    expect(widget.get_by_role("slider")).to_be_focused()


def test_a_long_export_shows_its_progress_and_stops(session):
    notebook, widget = session
    notebook.run("w.suite = ew.Suite({}, limits={ew.Indicator(slow): (0.8, None)})")
    widget.get_by_role("button", name="Export").click()
    widget.get_by_role("button", name="HTML, in one file").click()
    bar = widget.get_by_role("progressbar", name="Making the file")
    expect(bar).not_to_have_attribute("aria-valuenow", "0")
    widget.get_by_role("button", name="Stop").click()
    expect(bar).to_be_hidden()
    notebook.wait_until("not any('lambda' in t.name for t in __import__('threading').enumerate())")


def test_a_bar_leaves_nothing_and_a_reload_says_that_the_picture_stays_behind(session):
    notebook, _ = session
    output = notebook.add_cell(
        """
        from ethik_widget.progress import progress
        for _ in progress(range(40), 40, "Counting"):
            time.sleep(0.1)
        """,
        wait=False,
    )
    expect(output).to_contain_text("Counting")
    expect(output).to_have_text("")
    notebook.wait_for_kernel()
    notebook.reload()
    widget = notebook.output(0).locator(".ethik-widget")
    expect(widget).to_have_attribute("data-settled", "true")
    widget.get_by_role("slider").first.press("ArrowRight")
    expect(widget.get_by_text("no longer follows it")).to_be_visible()
    expect(notebook.page.get_by_text("model not found")).to_have_count(0)
