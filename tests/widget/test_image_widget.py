import numpy as np
import pytest

import ethik_widget as ew
from tests.widget.blobs import CLASSES, blobs, box
from tests.widget.saved_page import agrees
from tests.widget.table_page import Page

IMAGES, SCORES, TRUTH = blobs()
CORNER = box((0, 2), (0, 3))


@pytest.fixture
def w():
    return ew.explore(IMAGES, SCORES, y_true=TRUTH)


def sent_maps(widget):
    """The values that the page is given to show, as an array."""
    panels, buffers = widget._maps["chart"]["panels"], widget._maps["buffers"]
    rasters = [mark for panel in panels for mark in panel["marks"] if mark["id"] == "map"]
    return np.array(
        [
            np.frombuffer(buffers[r["values"]["buffer"]], "<f4").reshape(r["height"], r["width"])
            for r in rasters
        ]
    )


def test_the_page_gets_the_audits_maps_at_each_tau_under_a_steady_colour_bar(w):
    page, ends = Page(w), set()
    np.testing.assert_allclose(sent_maps(w), 100 * w.audit.maps(), atol=1e-4)
    for tau in (-0.3, -0.8):
        assert page.move(tau=tau) is None
        np.testing.assert_allclose(sent_maps(w), 100 * w.audit.maps(tau=tau), atol=1e-4)
        ends.add(tuple(w._maps["chart"]["colorbar"]["axis"]["domain"]))
    ((low, high),) = ends
    assert low == -high
    assert "_backdrops" not in page.updates[-1]


def test_a_brush_stresses_the_mean_brightness_under_it(w):
    Page(w).move(brush={"boxes": [[1, 2, 0, 0]], "add": False})
    np.testing.assert_array_equal(w.region, CORNER)
    assert w.stress == {"brightness": 0.5}
    brightness = IMAGES[:, CORNER].mean(axis=1)
    target = (brightness.mean() + np.quantile(brightness, 0.95)) / 2
    weights = w.scenario.weights
    assert np.average(brightness, weights=weights) == pytest.approx(target)
    right = np.array(CLASSES)[SCORES.argmax(axis=1)] == TRUTH
    (accuracy,) = w._region["values"]
    assert agrees(accuracy["after"], np.average(right, weights=weights))
    assert agrees(w._region["after"], target)


def test_a_second_brush_adds_to_the_region_and_an_empty_one_clears_it(w):
    page = Page(w)
    page.move(brush={"boxes": [[0, 0, 1, 2]], "add": False}, stress=-0.2)
    page.move(brush={"boxes": [[4, 7, 4, 7]], "add": True})
    np.testing.assert_array_equal(w.region, CORNER | box((4, 5), (7, 8)))
    assert w.stress == {"brightness": -0.2}
    page.move(brush={"boxes": [], "add": False})
    assert (w.region, w.stress, w._region) == (None, {}, None)


def test_the_pictures_are_the_weighted_mean_and_the_heaviest_images(w):
    w.region, w.stress = CORNER, 0.7
    reply = Page(w).request("pictures")
    grey = [np.frombuffer(data, np.uint8).reshape(6, 8, 4)[..., 0] for data in reply["buffers"]]
    scale = 255 / IMAGES.max()
    stressed = np.average(IMAGES, axis=0, weights=w.scenario.weights)
    np.testing.assert_allclose(grey[1], scale * stressed, atol=0.51)
    heaviest = IMAGES[:, CORNER].sum(axis=1).argmax()
    np.testing.assert_allclose(grey[3], scale * IMAGES[heaviest], atol=0.51)
    assert reply["result"]["heaviest"]["panels"][0]["subtitle"].startswith(f"#{heaviest} ")


def test_a_pixels_curves_span_its_value_on_the_maps_and_a_hover_changes_nothing(w):
    page = Page(w)
    marks = page.result("pixel", pixel=[0, 6])["chart"]["panels"][0]["marks"]
    # A curve comes in a solid and a dashed part, with gaps where the other is drawn.
    parts = [m for m in marks if m["id"].startswith(("curve:", "doubt:"))]
    for label, expected in zip(CLASSES, w.audit.maps()[:, 0, 6], strict=True):
        heights = np.fmax.reduce([np.array(m["y"], float) for m in parts if label in m["id"]])
        assert heights[-1] - heights[0] == pytest.approx(expected, abs=1e-5)
    assert page.result("pixel", pixel=[5, 0])["flat"]
    assert w.pixel is None


def test_a_region_that_never_varies_says_so(w):
    assert Page(w).move(brush={"boxes": [[5, 0, 5, 7]], "add": False}) is None
    assert w._region["flat"]
    assert w.scenario.kl == 0


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("tau", 2, "-1…1"),
        ("pixel", (6, 0), "from 0 to 5"),
        ("pixel", "ab", "pair"),
        ("region", np.ones((3, 3), bool), "shape"),
        ("region", np.zeros((6, 8), bool), "no pixel"),
        ("stress", {"age": 0.5}, "brightness"),
        ("stress", {"brightness": ew.Mean(900)}, "900"),
        ("indicator", "acuracy", "accuracy"),
        ("label", "wolf", "wolf"),
        ("placement", "under", "beside"),
    ],
)
def test_an_invalid_value_raises_and_changes_nothing(w, name, value, words):
    before = w.get_state()
    with pytest.raises((ValueError, TypeError, KeyError), match=words):
        setattr(w, name, value)
    assert w.get_state() == before


@pytest.mark.parametrize("brush", [3, {"boxes": [[0, 0, 99, 0]]}, {"boxes": [None]}])
def test_a_malformed_brush_is_refused_and_the_widget_goes_on(w, brush):
    page = Page(w)
    assert page.move(brush=brush)
    assert page.move(label="dog") is None
    assert (w.region, sent_maps(w).shape) == (None, (1, 6, 8))


def test_observers_hear_of_changes_only_and_the_region_is_the_widgets_own(w):
    heard, mask = [], CORNER.copy()
    w.observe(lambda change: heard.append(change["name"]), ["region", "tau", "pixel"])
    w.region = mask
    w.region = mask.copy()
    Page(w).move(pixel=[1, 2], tau=None)
    mask[:] = True
    assert (heard, w.pixel, w.region.sum()) == (["region", "pixel"], (1, 2), 6)
    with pytest.raises(ValueError, match="read-only"):
        w.region[0, 0] = False


def test_a_brush_on_patches_of_a_colour_channel_covers_their_pixels():
    images, scores, _ = blobs(channels=3)
    w = ew.explore(images, scores, patch=4, channel=2)
    assert "blocks of 4 × 4 · channel 2" in w._catalog["summary"]
    Page(w).move(brush={"boxes": [[1, 1, 1, 1]], "add": False})
    np.testing.assert_array_equal(w.region, box((4, 6), (4, 8)))
    assert agrees(w._region["before"], images[:, 4:, 4:, 2].mean())


def test_regression_and_several_models_are_mapped_one_model_at_a_time():
    size = IMAGES[:, CORNER].mean(axis=1)
    w = ew.explore(IMAGES, {"up": size, "down": -size}, y_true=size, stress=0.5)
    up = sent_maps(w)
    w.model = "down"
    np.testing.assert_allclose(sent_maps(w), -up, atol=1e-4)
    assert up.shape == (1, 6, 8)
    assert [value["indicator"] for value in w._region["values"]] == ["mean", "rmse"]


def test_the_copied_python_rebuilds_the_state(w):
    w.indicator, w.label, w.tau, w.pixel = "tpr", "fox", -0.4, (2, 3)
    w.region, w.stress = CORNER | box((1, 4), (5, 7)), ew.Mean(100)
    scope = {"ew": ew, "w": w}
    exec(Page(w).result("code"), scope)
    again = scope["w"]
    assert again is not w
    assert (again.indicator, again.label, again.tau, again.pixel) == ("tpr", "fox", -0.4, (2, 3))
    np.testing.assert_array_equal(again.scenario.weights, w.scenario.weights)


def test_figures_are_of_the_present_state(w):
    w.tau, w.pixel, w.region, w.stress = 0.4, (0, 1), CORNER, 0.6
    np.testing.assert_allclose(w.figure().data["value"], w.audit.maps(tau=0.4).ravel())
    assert set(w.figure("pixel").data["feature"]) == {"pixel (0, 1)"}
    shares = np.bincount(SCORES.argmax(axis=1), w.scenario.weights) / len(IMAGES)
    np.testing.assert_allclose(w.figure("distribution").data["value"], shares)
    with pytest.raises(ValueError, match="maps, pixel, region"):
        w.figure("ranking")


def test_explore_takes_traits_under_the_names_that_figures_use():
    w = ew.explore(IMAGES, SCORES, patch=2, placement="beside", region=CORNER)
    figure = w.audit.figure(placement=w.placement, mask=w.region)
    assert len(w.figure().chart.panels) == len(figure.chart.panels) == 2 * len(CLASSES)
    assert "block of 2 × 2 pixels" in figure.chart.caption[0]
    assert "outline" in figure.chart.caption[1]
