"""Saved pages, opened from disk in a browser that is offline."""

import numpy as np
import pytest
from playwright.sync_api import expect

import ethik_widget as ew
from tests.browser.accessibility import serious_findings
from tests.browser.controls import choose_indicator
from tests.widget.blobs import blobs, box
from tests.widget.saved_page import agrees

HOSTILE = "</script><b>" + "a long name " * 3
JOINT = {"age": 0.5, "hours-per-week": 0.0}


@pytest.fixture
def open_page(tab):
    asked = []

    def open_(path):
        tab.page.on("request", lambda request: asked.append(request.url))
        tab.page.route("http*://**", lambda route: route.abort())
        tab.page.goto(path.as_uri())
        expect(tab.page.locator(".ethik-widget")).to_have_attribute("data-settled", "true")
        return tab.page

    yield open_
    assert (len(asked), tab.errors) == (1, [])


@pytest.fixture(scope="module")
def saved_adult(adult, tmp_path_factory):
    w = ew.explore(adult.X, adult.y_pred, y_true=adult.y_true, stress=JOINT)
    path = tmp_path_factory.mktemp("adult") / "audit.html"
    w.save(path)
    return w.audit, path


def slider(page, feature):
    return page.get_by_role("slider", name=f"{feature} stress")


def shows(page, scenario, indicator, **keys):
    expect(page.locator(".ethik-widget")).to_have_attribute("data-settled", "true")
    text = page.locator(f".ew-side [data-indicator={indicator}] .ew-after").first.inner_text()
    return agrees(text, scenario.value(indicator, **keys))


def test_adult_opens_on_its_joint_stress_then_moves_one_slider_at_a_time(
    saved_adult, open_page, tab
):
    audit, path = saved_adult
    assert path.stat().st_size < 3_000_000
    page = open_page(path)
    expect(page.get_by_text("joint stresses need the notebook").first).to_be_visible()
    expect(page.locator(".ew-card[data-set]")).to_have_count(2)
    # The published table's row for this stress.
    expect(page.locator("[data-indicator=observed] .ew-after")).to_have_text("29.6%")
    expect(page.locator(".ew-evidence")).to_contain_text("15,623")

    tab.drag(slider(page, "education-num"), (0.5, 0.5), (1.0, 0.5))
    expect(page.locator(".ew-card[data-set]")).to_have_count(1)
    expect(page.locator("[data-indicator=observed] .ew-after")).to_have_text("55.4%")
    slider(page, "education-num").press("ArrowLeft")
    scenario = audit.stress({"education-num": 0.9})
    assert all(shows(page, scenario, name) for name in ("mean", "accuracy", "tpr"))
    drifted = page.get_by_label("Stressed mean of age").input_value()
    assert agrees(drifted, scenario.shifts().set_index("feature")["value"]["age"])
    expect(page.locator("[data-mark^='marker:'] path")).to_have_count(1)

    page.get_by_role("button", name="Back to the saved view").click()
    assert shows(page, audit.stress(JOINT), "mean")


def test_adults_selector_indicator_menu_and_ranking_work(saved_adult, open_page):
    audit, path = saved_adult
    page = open_page(path)
    choose_indicator(page, "fpr")
    assert shows(page, audit.stress(JOINT), "fpr")
    page.get_by_role("button", name="Features").click()
    page.keyboard.type("doctor")
    page.keyboard.press("Enter")
    page.keyboard.press("Escape")
    slider(page, "education=Doctorate").press("End")
    assert shows(page, audit.stress({"education=Doctorate": 1}), "fpr")
    card = page.get_by_role("group", name="education=Doctorate")
    expect(card.locator(".ew-chart-y-title")).to_contain_text("False positive rate")

    page.get_by_role("tab", name="Ranking").click()
    expect(page.locator("rect[data-key]").first).to_have_attribute(
        "data-key", audit.ranking("fpr")["feature"][0]
    )
    page.locator("rect[data-key=fnlwgt]").last.click(force=True)
    expect(slider(page, "fnlwgt")).to_be_visible()
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        expect(page.locator(".ethik-widget")).to_have_attribute("data-theme", scheme)
        assert serious_findings(page, "html") == []


def test_classes_hostile_names_and_a_withheld_stop(tmp_path, open_page):
    _, scores, _ = blobs()
    gain = np.r_[1e6, np.arange(1, len(scores)) % 7]
    w = ew.explore(
        {HOSTILE: scores[:, 0] + gain % 2, "gain": gain}, scores, features=[HOSTILE, "gain"]
    )
    w.save(tmp_path / "audit.html")
    page = open_page(tmp_path / "audit.html")
    name = next(feature for feature in w.features if feature != "gain")
    expect(page.get_by_role("group", name=name)).to_contain_text("</script><b>")
    page.get_by_label("Class", exact=True).select_option(label="2")
    slider(page, name).press("PageDown")
    scenario = w.audit.stress({name: -0.5})
    assert shows(page, scenario, "mean", label=2)
    slider(page, "gain").press("End")
    expect(page.get_by_role("alert").filter(has_text="Withheld")).to_be_visible()
    assert shows(page, scenario, "mean", label=2)


def test_an_image_page_moves_its_maps_and_its_region(tmp_path, open_page):
    images, scores, truth = blobs(channels=3)
    w = ew.explore(images, scores, y_true=truth)
    w.region, w.stress = box((0, 2), (0, 3)), 0.45
    w.save(tmp_path / "audit.html")
    page = open_page(tmp_path / "audit.html")
    accuracy = page.locator("[data-indicator=accuracy] .ew-after")
    assert agrees(accuracy.inner_text(), w.scenario.value("accuracy"))
    page.get_by_role("slider", name="Brightness of the region").press("0")
    page.get_by_role("slider", name="Brightness of the region").press("PageDown")
    assert agrees(accuracy.inner_text(), w.audit.stress(w.region, -0.5).value("accuracy"))

    choose_indicator(page, "positive_rate")
    page.get_by_label("Class", exact=True).select_option(label="dog")
    page.get_by_role("slider", name="Brightness of each pixel").press("PageDown")
    expect(page.locator(".ew-images-maps .ew-chart-title")).to_have_text(["dog"])
    plot = page.get_by_role("application")
    for key in ("ArrowUp",) * 4 + ("ArrowRight", "Enter"):
        plot.press(key)
    expect(page.locator(".ew-images-pixel")).to_have_attribute("data-pixel", "0,5")
    change = page.locator(".ew-chart-tip:visible > div").first.inner_text().split()[0]
    assert agrees(change, 100 * w.audit.maps("positive_rate", tau=0.5)[1, 0, 5])
    red, _, blue = page.locator("canvas[data-mark=map]").evaluate(
        "(canvas) => [...canvas.getContext('2d').getImageData(5, 0, 1, 1).data.slice(0, 3)]"
    )
    assert red > blue + 50
    assert serious_findings(page, "html") == []


def test_a_narrow_page_keeps_long_levels_and_units_and_says_what_it_leaves_out(
    tmp_path, open_page, tab
):
    level = "MCDONNELL DOUGLAS AIRCRAFT CO"
    X = {"manufacturer": [level, "BOEING"] * 50, "air": np.arange(100, 200).astype("m8[m]")}
    w = ew.explore(X, np.linspace(0, 1, 100), features=[f"manufacturer={level}", "air"])
    w.save(tmp_path / "audit.html")
    tab.page.set_viewport_size({"width": 700, "height": 900})
    page = open_page(tmp_path / "audit.html")
    first, second = page.locator(".ew-card").all()
    assert first.bounding_box()["y"] == second.bounding_box()["y"]
    clipped = """(b) => [b, ...b.children].some(
        (el) => el.scrollWidth > el.clientWidth || el.scrollHeight > el.clientHeight + 2)"""
    assert not first.locator(".ew-card-head b").evaluate(clipped)
    expect(second).to_contain_text("Mean value (h)")
    page.get_by_role("button", name="note").click()
    expect(page.get_by_text("What this page leaves out")).to_be_visible()
