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
    mean, accuracy = w._region["values"]
    assert mean["title"] == "Mean prediction · cat (moves most)"
    assert agrees(mean["after"], np.average(SCORES[:, 0], weights=weights))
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
    first = reply["result"]["heaviest"]["panels"][0]
    assert first["title"].startswith(f"#{heaviest} ")
    predicted = CLASSES[SCORES[heaviest].argmax()]
    assert first["subtitle"] == f"predicted {predicted}\ntrue {TRUTH[heaviest]}"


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
    assert "block of 2 × 2 pixels" in figure.chart.caption[1]
    assert "outline" in figure.chart.caption[2]


def test_a_backdrop_is_never_a_negative():
    # Most of a "cat" is bright and most of a "dog" is dark; row 5 is black in all.
    images = np.where((TRUTH == "dog")[:, None, None], IMAGES // 2 * (IMAGES > 119), IMAGES)
    panels = ew.explore(images, SCORES, y_true=TRUTH).figure().chart.panels
    backdrops = np.array([panel.marks[0].rgba[..., 0] for panel in panels])
    assert (backdrops[:, 5] == backdrops.min()).all()
    assert (backdrops.max(axis=(1, 2)) > backdrops.min()).all()


def test_blocks_are_called_blocks():
    w = ew.explore(IMAGES, SCORES, patch=2, pixel=(1, 2))
    assert "pixel (" not in str(w._pixel["chart"]) + str(w.figure("pixel").chart)
    assert "block (1, 2)" in w._pixel["chart"]["panels"][0]["x"]["title"]
    assert "strongest block" in w._maps["headline"]


def test_classes_that_the_predictions_leave_out_are_counted():
    scores = np.random.default_rng(0).dirichlet(np.ones(20), len(IMAGES))
    w = ew.explore(IMAGES, scores, stress=0.5)
    (note,) = w._region["shares"]["caption"]
    assert "of 20" in note
    assert note in w.figure("region").chart.caption


def test_a_hatched_cell_sets_no_scale_and_the_strongest_says_that_it_was_passed_over():
    rng = np.random.default_rng(0)
    images = np.zeros((400, 1, 2))
    images[:, 0, 0], images[:24, 0, 1] = rng.random(400) < 0.5, 1
    w = ew.explore(images, images[:, 0] @ [1.5, 13.3], placement="alone")
    sound, weak = w.figure().data.itertuples()
    assert (sound.status, weak.status) == ("ok", "few rows")
    assert weak.value > 5 * sound.value
    assert w._maps["chart"]["colorbar"]["axis"]["domain"][1] == pytest.approx(sound.value)
    assert (w._pixel["pixel"], w._maps["strongest"]) == (
        [0, 0],
        "strongest pixel that is not hatched",
    )


def test_with_a_group_chosen_the_evidence_and_the_pictures_are_the_groups():
    inside = np.arange(len(IMAGES)) % 4 == 1
    groups = np.where(inside, "in", "out")
    w = ew.explore(IMAGES, SCORES, y_true=TRUTH, group_by=groups, group="in", placement="beside")
    w.region, w.stress = CORNER, 0.6
    weights = w.scenario.weights[inside]
    assert w._region["rows"] == 60
    assert w._region["ess"] == pytest.approx(weights.sum() ** 2 / (weights**2).sum())
    means = w.figure("region").data
    np.testing.assert_allclose(means["baseline"], IMAGES[inside].mean(axis=0).ravel())
    np.testing.assert_allclose(means["value"], np.average(IMAGES[inside], 0, weights).ravel())
    heaviest = w.figure("heaviest").data
    assert heaviest["image"].tolist() == weights.nlargest(8).index.tolist()
    assert heaviest["true"].tolist() == TRUTH[heaviest["image"]].tolist()
    cats = 255 / IMAGES.max() * IMAGES[inside & (TRUTH == "cat")].mean(axis=0)
    np.testing.assert_allclose(w.figure().chart.panels[0].marks[0].rgba[..., 0], cats, atol=0.51)


def test_the_heaviest_images_say_when_their_weights_tie():
    images = (IMAGES > 119).astype(np.uint8)
    w = ew.explore(images, SCORES, region=box((0, 1), (0, 1)), stress=1.0)
    (note,) = Page(w).request("pictures")["result"]["heaviest"]["caption"]
    assert note == "80 images tie at a weight of 3.00×; only the first 8 are shown."
    distinct = np.random.default_rng(0).random(IMAGES.shape)
    untied = Page(ew.explore(distinct, SCORES, stress=0.5)).request("pictures")
    assert untied["result"]["heaviest"]["caption"] == []
