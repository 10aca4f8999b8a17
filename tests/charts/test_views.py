import numpy as np
import pandas as pd
import pytest

import ethik_widget as ew
from tests.charts.samples import CORNER, TABLE_VIEWS, bright_corner, legend, mark
from tests.people import people

X, SCORE, TRUTH = people()
STRESS = {"age": 0.5}


def test_unknown_views_and_options_list_the_valid_ones(audit, images):
    with pytest.raises(ValueError, match=", .*".join(TABLE_VIEWS)):
        audit.figure("influense")
    with pytest.raises(TypeError, match=r"no option 'bands'.*overlay, band, hold"):
        audit.figure(bands=0.9)
    with pytest.raises(ValueError, match="maps, pixel, region"):
        images.figure("ranking")
    with pytest.raises(ValueError, match="over, beside, alone"):
        images.figure(placement="under")
    with pytest.raises(ValueError, match="pass mask="):
        images.figure("region", tau=1)
    with pytest.raises(ValueError, match="two features"):
        audit.figure("surface", features="age")


def test_with_no_features_the_stressed_ones_come_first_then_the_strongest(audit):
    keys = [panel.key for panel in audit.figure(stress={"town=west": 0.2}, taus=3).chart.panels]
    assert keys[:2] == ["town=west", audit.ranking()["feature"][0]]


def test_ranking_bars_are_the_two_ends_over_chance_and_carry_their_feature(audit):
    table, figure = audit.ranking("accuracy"), audit.figure("ranking", indicator="accuracy", top=3)
    for side in ("down", "up"):
        assert mark(figure, side).keys == table["feature"][:3].tolist()
        np.testing.assert_allclose(mark(figure, side).x1, (table[side] - table["baseline"])[:3])
    np.testing.assert_allclose(mark(figure, "chance").x1, table["chance"][:3])
    assert "percentage points" in figure.chart.panels[0].x.title
    assert len(figure.data) == len(table)


def test_ranking_puts_models_side_by_side():
    figure = ew.Audit(X, {"half": SCORE / 2, "whole": SCORE}).figure("ranking")
    assert legend(figure)[:2] == ["half", "whole"]
    np.testing.assert_allclose(2 * mark(figure, "up:0").x1, mark(figure, "up:1").x1)


def test_a_constant_model_has_no_bars():
    assert not mark(ew.Audit(X, np.full(len(X), 0.3)).figure("ranking"), "up").x1.any()


@pytest.mark.parametrize(
    "scores", [SCORE, SCORE / 50, 1000 * SCORE - 300], ids=["binary", "rare", "regression"]
)
def test_the_distribution_is_numpys_weighted_histogram(scores):
    sample_weight = np.arange(len(X)) % 3
    audit = ew.Audit(X, scores, sample_weight=sample_weight)
    figure = audit.figure("distribution", stress=STRESS)
    edges = np.r_[figure.data["low"], figure.data["high"].iloc[-1]]
    for column, weights in [("baseline", sample_weight), ("value", audit.stress(STRESS).weights)]:
        expected = np.histogram(scores, edges, weights=weights)[0] / weights.sum()
        np.testing.assert_allclose(figure.data[column], expected, atol=1e-12)
    assert np.count_nonzero(figure.data["baseline"]) >= 15
    np.testing.assert_array_equal(mark(figure, "after").y1, figure.data["value"])


def test_one_huge_prediction_does_not_squeeze_the_others_into_one_bar():
    figure = ew.Audit(X, np.r_[1e9, 50 * SCORE[1:]]).figure("distribution")
    assert figure.data["baseline"].max() < 0.2
    assert figure.data["baseline"].sum() == pytest.approx(1)
    assert "outermost bars" in " ".join(figure.chart.caption)


def test_hard_labels_are_shown_as_class_shares_within_a_group():
    labels = pd.Series(np.array(["low", "mid", "top"])[(3 * SCORE).astype(int)], X.index)
    audit = ew.Audit(X, labels, group_by="sex")
    weights = audit.stress(STRESS).weights[X["sex"] == "F"]
    figure = audit.figure("distribution", stress=STRESS, group="F")
    assert figure.chart.panels[0].y.labels == ["low", "mid", "top"]
    np.testing.assert_allclose(
        mark(figure, "after").x1, weights.groupby(labels).sum() / weights.sum()
    )


def test_shifts_are_in_standard_deviations(audit):
    figure = audit.figure("shifts", stress=STRESS)
    bars, hours = mark(figure, "shifts"), X["hours"]
    moved = np.average(hours, weights=audit.stress(STRESS).weights) - hours.mean()
    assert bars.x1[bars.keys.index("hours")] == pytest.approx(moved / hours.std(ddof=0))
    assert "age (set)" in figure.chart.panels[0].y.labels


def test_the_weights_of_a_level_at_full_share_lie_evenly_on_its_rows(audit):
    table = audit.figure("weights", stress={"sex=F": 1}).data
    expected = np.minimum(table["rows"] / (X["sex"] == "F").sum(), 1)
    np.testing.assert_allclose(table["value"], expected)


def test_surface_cells_carry_their_taus_and_infeasible_ones_are_blank(audit):
    figure = audit.figure("surface", features=["age", "months"], taus=3)
    cells = mark(figure, "cells")
    assert cells.keys == [[-1, -1], [0, 0], [1, 1]]
    assert (len(mark(figure, "empty").keys), mark(figure, "empty").opacity) == (6, 0)
    assert "No reweighting" in mark(figure, "empty").hover[0]
    low, centre, high = (bytes.fromhex(color[1:]) for color in cells.colors)
    assert low[2] > low[0]
    assert centre == b"\xec\xec\xec"
    assert high[0] > high[2]
    low, centre, high = (sum(bytes.fromhex(color[1:])) / 3 for color in cells.on_dark)
    assert centre < 70 < min(low, high)


def test_the_surface_hatches_the_cells_that_are_less_reliable():
    audit = ew.Audit(X[:80], SCORE[:80])
    figure = audit.figure("surface", features=["age", "hours"], taus=5)
    weak = figure.data.dropna(subset="value").query("status != 'ok'")
    hatching = mark(figure, "doubt")
    assert 0 < len(weak) < 25
    np.testing.assert_allclose((hatching.x[::3] + hatching.x[1::3]) / 2, weak["tau"])
    np.testing.assert_allclose((hatching.low + hatching.high)[::3] / 2, weak["tau2"])
    assert legend(figure)[-1].startswith("less reliable: too few rows")


def test_the_surface_marks_a_typed_mean_and_one_beyond_its_edge(audit):
    def surface(mean):
        stress = {"age": ew.Mean(mean), "hours": -0.2}
        return audit.figure("surface", features=["age", "hours"], stress=stress, taus=11)

    dot = mark(surface((X["age"].mean() + X["age"].quantile(0.95)) / 2), "in force")
    assert (dot.x[0], dot.y[0]) == pytest.approx((0.5, -0.2))
    far = audit.figure(
        "surface", features=["hours", "age"], stress={"hours": ew.Mean(X["hours"].quantile(0.99))}
    )
    assert mark(far, "beyond").x[0] == pytest.approx(1.1)
    assert "the sliders are beyond this edge" in legend(far)


def test_maps_share_a_colour_bar_centred_on_zero(images):
    figure, maps = images.figure(placement="alone"), images.maps()
    largest = figure.data.query("status == 'ok'")["value"].abs().max()
    assert figure.chart.colorbar.axis.domain == (-largest, largest)
    red, blue, flat = (mark(figure, "map", panel).rgba[0, 5, :3].tolist() for panel in range(3))
    assert (red, blue, flat) == ([178, 24, 43], [33, 102, 172], [247, 247, 247])
    cell = figure.data.query("label == 1 and row == 0 and col == 5")
    assert cell["value"].item() == maps[1, 0, 5]


def test_a_map_over_white_has_the_colours_of_the_bar(images):
    tint = mark(images.figure(), "map").rgba.astype(float)
    on_white = 255 + (tint[..., :3] - 255) * tint[..., 3:] / 255
    alone = mark(images.figure(placement="alone"), "map").rgba[..., :3]
    np.testing.assert_allclose(on_white, alone, atol=1)


def test_beside_each_map_is_the_mean_image_of_its_class(images):
    pixels, _, truth = bright_corner()
    figure = images.figure(placement="beside", label=1, tau=0.5)
    grey = mark(figure, "mean").rgba[..., 0]
    np.testing.assert_allclose(grey, pixels[truth == 1].mean(axis=0), atol=0.51)
    assert "at τ = +0.5" in figure.chart.colorbar.axis.title


def test_a_region_shows_the_weighted_mean_image_with_its_outline(images):
    figure, pixels = images.figure("region", mask=CORNER, tau=1), bright_corner()[0]
    expected = np.average(pixels, axis=0, weights=images.stress(CORNER, 1).weights)
    np.testing.assert_allclose(figure.data["value"], expected.ravel())
    outline = mark(figure, "region")
    assert (np.nanmin(outline.x), np.nanmax(outline.x), np.nanmax(outline.y)) == (4, 6, 2)


def test_a_regions_colour_bar_is_in_the_images_own_unit():
    pixels, scores, _ = bright_corner()
    audit = ew.ImageAudit(pixels / 10 - 3, scores)
    figure = audit.figure("region", mask=CORNER, tau=1)
    moved = np.average(pixels, axis=0, weights=audit.stress(CORNER, 1).weights) - pixels.mean(0)
    assert figure.chart.colorbar.axis.domain[1] == pytest.approx(np.abs(moved).max() / 10)
    np.testing.assert_allclose(figure.data["baseline"], pixels.mean(0).ravel() / 10 - 3)


def test_the_cells_that_rest_on_few_images_are_the_ones_hatched():
    pixels, scores, _ = bright_corner()
    figure = ew.ImageAudit(pixels[:60], scores[:60]).figure(label=0, tau=0.6)
    strokes = mark(figure, "doubt")
    crossed = {
        (bottom - 1 - step, left + step)
        for (left, right, _), bottom in zip(strokes.x.reshape(-1, 3), strokes.y[::3], strict=True)
        for step in range(int(right - left))
    }
    weak = figure.data.query("status != 'ok'")
    assert 0 < len(weak) < len(figure.data)
    assert crossed == set(zip(weak["row"], weak["col"], strict=True))
    assert legend(figure)[-1] == "too few images, or one dominates"


def test_a_pixels_curve_spans_its_value_on_the_map(images):
    values = images.figure("pixel", pixel=(0, 5), label=0).data["value"]
    assert values.iloc[-1] - values.iloc[0] == pytest.approx(images.maps()[0, 0, 5])


@pytest.mark.parametrize(("groups", "shown", "end"), [(3, 4, "%."), (4, 3, "; and 2 more.")])
def test_a_caption_names_its_indicator_once_and_never_leaves_out_just_one_group(groups, shown, end):
    audit = ew.Audit(X, SCORE, group_by=(np.arange(len(X)) % groups).astype(str))
    result = audit.figure(features="age", stress=STRESS, band=None, taus=3).chart.caption[1]
    assert (result.count("Mean prediction"), result.count("→")) == (1, shown)
    assert result.endswith(end)
