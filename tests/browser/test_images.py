"""The image widget in JupyterLab, on the shipped digits."""

import pytest
from playwright.sync_api import expect

from tests.browser.accessibility import serious_findings
from tests.browser.controls import choose_indicator
from tests.widget.saved_page import agrees

SETUP = """
import numpy as np, ethik_widget as ew
images, y_pred, y_true = (part[::3] for part in ew.datasets.mnist())
w = ew.explore(images, y_pred, y_true=y_true)
w
"""
COLOUR = "(canvas, [r, c]) => [...canvas.getContext('2d').getImageData(c, r, 1, 1).data]"
STICKING_OUT = """(root) => [...root.querySelectorAll("text, canvas, button")].filter((el) => {
    const box = el.getBoundingClientRect();
    const frame = (el.closest(".ew-chart-panel") ?? root).getBoundingClientRect();
    return box.width && (box.left < frame.left - 1 || box.right > frame.right + 1);
}).map((el) => el.outerHTML)"""


class Digits:
    def __init__(self, notebook):
        self.notebook, self.page = notebook, notebook.page
        self.root = notebook.page.locator(".ethik-widget")

    def settle(self):
        version = self.notebook.eval("w._snapshot.version")
        expect(self.root).to_have_attribute("data-version", str(version))
        expect(self.root).to_have_attribute("data-settled", "true")

    def map(self, position):
        return self.root.locator(f"[data-panel='map:{position}'] canvas[data-mark=map]")

    def point(self, position, row, col):
        self.map(position).scroll_into_view_if_needed()
        box = self.map(position).bounding_box()
        x, y = ((at + 0.5) / 28 for at in (col, row))
        self.page.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"])

    def brush(self, first, last):
        self.point(3, *first)
        self.page.mouse.down()
        self.point(3, *last)
        self.page.mouse.up()

    def tip(self):
        return self.root.locator(".ew-chart-tip:visible > div").first.inner_text()


@pytest.fixture(scope="module")
def opened(lab):
    return Digits(lab.open(SETUP))


@pytest.fixture
def digits(opened):
    opened.page.mouse.move(0, 0)
    opened.notebook.run(
        "w.tau = w.pixel = w.stress = w.region = w.label = None\nw.indicator = 'mean'"
    )
    opened.settle()
    yield opened
    assert opened.notebook.errors == []


def test_the_maps_show_the_strokes_of_their_digits(digits):
    expect(digits.root.locator("canvas[data-mark=map]")).to_have_count(10)
    # Ink at the centre speaks for a 1 and against a 0; on the left, it is the other way round.
    for position, cell, rises in [(1, [14, 14], 1), (0, [14, 14], 0), (0, [16, 7], 1)]:
        red, _, blue, _ = digits.map(position).evaluate(COLOUR, cell)
        assert (red > blue + 50) if rises else (blue > red + 50)


def test_the_slider_redraws_the_maps_in_place(digits):
    canvas = digits.map(1).element_handle()
    slider = digits.root.get_by_role("slider", name="Brightness of each pixel")
    digits.notebook.drag(slider, (0.99, 0.5), (0.0, 0.5))
    digits.notebook.wait_until("w.tau == -1")
    digits.settle()
    red, _, blue, _ = canvas.evaluate(COLOUR, [14, 14])
    assert blue > red
    digits.point(1, 14, 14)
    assert agrees(
        digits.tip().split()[0], 100 * digits.notebook.eval("w.audit.maps(tau=-1)[1, 14, 14]")
    )
    digits.notebook.run("w.tau = 0.25")
    expect(slider).to_have_value("0.25")


def test_a_hover_shows_a_pixels_curves_and_a_click_keeps_them(digits):
    panel = digits.root.get_by_role("group", name="Pixel", exact=True)
    digits.point(7, 9, 13)
    expect(panel).to_have_attribute("data-pixel", "9,13")
    assert digits.notebook.eval("w.pixel") is None
    digits.page.mouse.down()
    digits.page.mouse.up()
    assert digits.notebook.wait_until("w.pixel") == [9, 13]
    digits.point(7, 20, 20)
    expect(panel).to_have_attribute("data-pixel", "20,20")
    digits.page.mouse.move(0, 0)
    expect(panel).to_have_attribute("data-pixel", "9,13")
    expect(panel.locator("[data-mark^='curve:']")).to_have_count(10)
    expect(digits.root.locator("[data-mark=pixel]")).to_have_count(10)


def test_a_brush_stresses_a_region_and_shows_what_follows(digits):
    digits.brush((16, 15), (12, 11))
    digits.notebook.wait_until("w.stress")
    assert digits.notebook.eval("np.argwhere(w.region)[[0, -1]]") == [[12, 11], [16, 15]]
    region = digits.root.get_by_role("group", name="Region", exact=True)
    region.get_by_role("slider").press("PageUp")
    digits.notebook.wait_until("w.stress == {'brightness': 0.75}")
    digits.settle()

    def weighted(column):
        return digits.notebook.eval(f"np.average({column}, weights=w.scenario.weights)")

    accuracy = region.locator("[data-indicator=accuracy] .ew-after").inner_text()
    assert agrees(accuracy, weighted("y_pred.argmax(1) == y_true"))
    eights = region.locator("[data-mark=shares] text").nth(8).text_content()
    assert agrees(eights.split()[-1], weighted("y_pred.argmax(1) == 8"))
    stressed = region.locator(".ew-images-means canvas").nth(1).evaluate(COLOUR, [14, 13])
    assert stressed[0] == pytest.approx(weighted("images[:, 14, 13]"), abs=0.51)
    heaviest = digits.notebook.eval("w.scenario.weights.idxmax()")
    expect(region.locator("[data-panel='heavy:0']")).to_contain_text(f"#{heaviest} ")

    region.get_by_role("button", name="Clear region").click()
    expect(region).to_be_hidden()
    digits.notebook.wait_until("w.region is None and not w.stress")


def test_a_brush_reaches_the_edge_and_a_click_may_slip(digits):
    mouse = digits.page.mouse
    digits.point(3, 10, 10)
    box = digits.map(3).bounding_box()
    x, y = box["x"] + box["width"] * 10.9 / 28, box["y"] + box["height"] * 10.5 / 28
    mouse.move(x, y)
    mouse.down()
    mouse.move(x + 3, y)
    mouse.up()
    assert digits.notebook.wait_until("w.pixel") == [10, 10]
    assert digits.notebook.eval("w.region is None")
    mouse.down()
    mouse.move(box["x"] + box["width"] + 40, box["y"] + box["height"] + 40)
    mouse.up()
    digits.notebook.wait_until("w.stress")
    assert digits.notebook.eval("np.argwhere(w.region)[-1]") == [27, 27]


def test_the_first_step_from_end_to_end_is_a_small_one(digits):
    before = digits.map(1).evaluate(COLOUR, [14, 14])
    digits.root.get_by_role("slider", name="Brightness of each pixel").press("ArrowLeft")
    digits.notebook.wait_until("w.tau == 0.95")
    digits.settle()
    assert digits.map(1).evaluate(COLOUR, [14, 14])[3] > before[3] / 2


@pytest.mark.parametrize("name", ["Brightness of each pixel", "Brightness of the region"])
def test_the_height_holds_still_during_a_drag(digits, name):
    digits.notebook.run("w.indicator, w.region, w.stress = 'tpr', images.mean(0) > 120, 0.5")
    digits.settle()
    slider = digits.root.get_by_role("slider", name=name)
    slider.scroll_into_view_if_needed()
    box, mouse = slider.bounding_box(), digits.page.mouse
    heights = {round(digits.root.bounding_box()["height"])}
    mouse.move(box["x"] + 0.75 * box["width"], box["y"] + box["height"] / 2)
    mouse.down()
    for along in (1, 0.5, 0):
        mouse.move(box["x"] + along * box["width"], box["y"] + box["height"] / 2)
        digits.settle()
        heights.add(round(digits.root.bounding_box()["height"]))
    mouse.up()
    assert max(heights) - min(heights) <= 1  # The height is held in whole pixels.


def test_the_keyboard_picks_a_pixel_and_brushes_a_region(digits):
    plot = digits.root.get_by_role("application").first
    for key in ("Escape", "ArrowUp", "ArrowUp", "ArrowLeft", "Enter"):
        plot.press(key)
    assert digits.notebook.wait_until("w.pixel") == [13, 13]
    for key in ("Shift+ArrowDown", "Shift+ArrowDown", "Shift+ArrowRight", "Enter"):
        plot.press(key)
    digits.notebook.wait_until("w.stress")
    assert digits.notebook.eval("np.argwhere(w.region)[[0, -1]]") == [[13, 13], [15, 14]]
    expect(plot).to_be_focused()
    plot.blur()


def test_the_menus_choose_a_class_and_an_indicator(digits):
    digits.root.get_by_label("Class", exact=True).select_option(label="7")
    expect(digits.root.locator(".ew-images-maps .ew-chart-title")).to_have_text(["class 7"])
    choose_indicator(digits.root, "error_rate")
    expect(digits.root.locator(".ew-chart-colorbar-title").first).to_contain_text("Error rate")
    assert digits.notebook.eval("w.label, w.indicator") == [7, "error_rate"]
    expect(digits.root.get_by_label("Class", exact=True)).to_be_disabled()


def test_the_export_menu_downloads_the_chosen_figure(digits):
    digits.notebook.run("w.pixel = (9, 13)")
    digits.root.get_by_role("button", name="Export").click()
    digits.root.get_by_label("Figure", exact=True).select_option("pixel")
    with digits.page.expect_download() as download:
        digits.root.get_by_role("button", name="CSV").click()
    lines = download.value.path().read_text("utf-8-sig").splitlines()
    assert (download.value.suggested_filename, len(lines)) == ("pixel.csv", 1 + 21 * 10)
    assert "pixel (9, 13)" in lines[1]


def test_nothing_sticks_out_at_700_pixels_and_axe_finds_nothing_serious(digits):
    digits.notebook.run("w.region, w.stress = images.mean(0) > 120, 0.5")
    digits.settle()
    digits.notebook.set_width(700)
    digits.settle()
    assert digits.root.bounding_box()["width"] <= 700
    assert digits.root.evaluate(STICKING_OUT) == []
    assert serious_findings(digits.page) == []
