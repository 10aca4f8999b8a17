"""A leaderboard: the order follows a slider, and a pair of models becomes the indicator."""

from playwright.sync_api import expect

from tests.browser.accessibility import serious_findings
from tests.browser.controls import choose_indicator

SETUP = """
    import numpy as np, ethik_widget as ew
    rng = np.random.default_rng(0)
    length = rng.uniform(0, 100, 3000)
    correct = {"<b>A": rng.random(3000) < 0.95 - length / 200, "B": rng.random(3000) < 0.62}
    mine = ew.explore({"length": length}, metrics={"correct": correct})
    mine
"""


def test_the_order_follows_a_slider_and_a_pair_can_be_chosen(session, tab, tmp_path):
    notebook, widget = session
    widget.get_by_role("tab", name="Performance").click()
    expect(widget.get_by_text("1. <b>A", exact=True)).to_be_visible()
    for _ in range(3):
        widget.get_by_role("slider", name="length stress").press("PageUp")
    expect(widget.get_by_text("1. B (was 2)", exact=True)).to_be_visible()
    expect(widget.get_by_text("Predictions", exact=True)).to_be_hidden()
    assert not serious_findings(notebook.page)

    choose_indicator(widget, "B minus")
    notebook.wait_until('mine.indicator == ew.Versus("correct", "B", "<b>A")')
    shown = widget.locator(".ew-chosen .ew-after")
    lead = f"{100 * notebook.eval('mine.scenario.value(mine.indicator)'):#.3g}%"
    expect(shown).to_have_text(lead)

    notebook.run(f"mine.save({str(tmp_path / 'page.html')!r})")
    tab.page.goto((tmp_path / "page.html").as_uri())
    expect(tab.page.locator(".ew-chosen .ew-after")).to_have_text(lead)
    expect(tab.page.get_by_text("Predictions", exact=True)).to_be_hidden()
    assert tab.errors == []
