"""A saved page draws the marks and caveats that the live widget does, also after a move."""

import pytest
from playwright.sync_api import expect

SETUP = """
import numpy as np, pandas as pd, ethik_widget as ew
rng = np.random.default_rng(0)
X = pd.DataFrame({"age": rng.uniform(20, 70, 400), "noise": rng.uniform(size=400)})
scores = 1 / (1 + np.exp((45 - X["age"]) / 10 + rng.normal(size=400)))
table = ew.explore(X, scores, features=["age", "noise"], stress={"age": 0.3, "noise": 0.2})
pictures = rng.random((300, 5, 5))
pictures[:, 0, 0] = np.arange(300) < 6
logits = np.exp(3 * pictures[:, 2, 1:4] + rng.normal(size=(300, 3)))
images = ew.explore(pictures, logits / logits.sum(axis=1, keepdims=True))
"""
MARKS = """(root) => [...root.querySelectorAll("svg [data-mark]")]
    .map((mark) => mark.dataset.mark).filter((id) => /^(doubt|gap|pale|past|band)/.test(id))"""
HATCHING = """(root) => [...root.querySelectorAll("[data-mark=doubt] path")]
    .map((path) => path.getAttribute("d").split("M").length)"""
CELLS = """(root) => [...root.querySelectorAll("canvas[data-mark=map]")]
    .flatMap((canvas) => [...canvas.getContext("2d").getImageData(0, 0, 5, 5).data])
    .filter((_, at) => at % 4 === 3)"""


@pytest.fixture
def both(lab, tab, tmp_path, request):
    notebook = lab.open(SETUP, request.param)
    notebook.run(f"{request.param}.save({str(tmp_path / 'page.html')!r})")
    tab.page.goto((tmp_path / "page.html").as_uri())
    yield notebook.output().locator(".ethik-widget"), tab.page.locator(".ethik-widget")
    notebook.close()


def settled(roots):
    for root in roots:
        root.page.wait_for_timeout(200)
        expect(root).to_have_attribute("data-settled", "true")
    return roots


@pytest.mark.parametrize("both", ["table"], indirect=True)
def test_a_tables_caveats(both):
    live, saved = settled(both)
    assert saved.evaluate(MARKS) == live.evaluate(MARKS) != []
    for root in both:
        root.get_by_role("button", name="Free age").click()
    for key in ("End", "Home"):
        live, saved = settled(both)
        expect(saved.locator(".ew-card[data-set]")).to_have_attribute("data-feature", "noise")
        expect(live.locator(".ew-chosen")).to_contain_text("cannot be told from zero")
        expect(saved.locator(".ew-chosen")).to_have_text(live.locator(".ew-chosen").text_content())
        for root in both:
            root.get_by_role("slider", name="noise stress").press(key)
    expect(saved.get_by_text("Each card now shows its feature alone")).to_be_visible()


@pytest.mark.parametrize("both", ["images"], indirect=True)
def test_the_hatched_and_the_pale_cells_of_maps(both):
    for label in (None, "1"):
        for root in both if label else ():
            root.get_by_label("Class", exact=True).select_option(label=label)
            expect(root.locator("canvas[data-mark=map]")).to_have_count(1)
        live, saved = settled(both)
        assert saved.evaluate(HATCHING) == live.evaluate(HATCHING) != []
        assert saved.evaluate(CELLS) == pytest.approx(live.evaluate(CELLS), abs=6)
