"""The image widget's messages for the page: the maps, a pixel's curves and a stressed region."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ethik_widget.analysis.images.study import BRIGHTNESS
from ethik_widget.analysis.readings import Checkpoint, carry_on, read_solution
from ethik_widget.analysis.rows import heaviest_positions
from ethik_widget.analysis.scenario import Scenario, mean_of, row_weights
from ethik_widget.charts.description import Chart, to_wire
from ethik_widget.charts.screen.state import BAND, position_of
from ethik_widget.charts.terms import capital
from ethik_widget.charts.views.distribution import distribution_chart, distribution_table
from ethik_widget.charts.views.images import pixel_figure
from ethik_widget.charts.views.maps import Cell, picture_panel, region_chart
from ethik_widget.charts.wording import show_mean, show_value
from ethik_widget.indicators.status import STATUSES, UNSTRESSED_KL
from ethik_widget.inputs.names import text_of
from ethik_widget.solver.arrays import Floats
from ethik_widget.stress import formats
from ethik_widget.widget.images.state import ImageState

HEAVIEST_IMAGES = 8
# Pictures are shown about 100 pixels wide, so more than this would only slow the message.
LONGEST_SIDE = 256
# Listed after the chosen indicator, where the task has them as one number.
_HEADLINES = ("accuracy", "mean", "rmse")


def with_buffers(chart: Chart) -> tuple[dict[str, Any], list[bytes | None]]:
    """The maps' message, and apart from it the mean images, which a move of τ need not resend."""
    buffers: list[bytes] = []
    wire = to_wire(chart, buffers)
    marks = (mark for panel in wire["panels"] for mark in panel["marks"])
    still = {mark["rgba"]["buffer"] for mark in marks if mark["id"] == "mean"}
    moving, backdrops = (
        [data if (at in still) == kept else None for at, data in enumerate(buffers)]
        for kept in (False, True)
    )
    return {"chart": wire, "buffers": moving}, backdrops


def pixel_answer(
    state: ImageState, pixel: Cell, band: float | None, checkpoint: Checkpoint = carry_on
) -> dict[str, Any]:
    figure = pixel_figure(state.images, pixel, state.indicator, band, checkpoint, **state.selectors)
    flat = bool(figure.data["target"].nunique() == 1)
    return {"pixel": list(pixel), "flat": flat, "chart": to_wire(figure.chart)}


def region_answer(state: ImageState, scenario: Scenario) -> dict[str, Any]:
    """The numbers, which are quick enough to follow a drag."""
    study = state.images.region(state.mask)
    slider, mean = study.sliders[BRIGHTNESS], mean_of(scenario, BRIGHTNESS)
    asked = position_of(state.stress, BRIGHTNESS)
    drifted = slider.tau(mean) if state.stress and not slider.ranked else 0.0
    shares = distribution_table(study, scenario, model=state.model, group=state.group)
    count = int(state.mask.sum())
    return {
        "name": "the whole image" if state.mask.all() else f"{count:,} pixel{'s' * (count > 1)}",
        "flat": slider.minimum == slider.maximum,
        "stressed": bool(state.stress),
        "tau": asked if isinstance(asked, float) else drifted,
        "set": asked is not None,
        "before": show_mean(slider, slider.mean),
        "after": show_mean(slider, mean),
        "values": list(region_values(state, scenario)),
        "rows": study.table.n_rows,
        "ess": scenario.ess,
        "kl": scenario.kl,
        "shares": to_wire(distribution_chart(shares, study, scenario)),
    }


def region_values(state: ImageState, scenario: Scenario) -> Iterator[dict[str, str]]:
    study = state.images.study
    asked = [state.indicator, *(name for name in _HEADLINES if name in study.indicators)]
    for indicator in dict.fromkeys(map(study.indicator, asked)):
        measures = scenario._study.measures(indicator, **state.selectors)
        if len(measures.keys) == 1:
            read = read_solution(measures, scenario._solution, BAND if indicator.is_quick else None)
            label = measures.keys[0].label
            title = capital(indicator.title) + ("" if label is None else f" · {text_of(label)}")
            band = float(read.low[0]), float(read.high[0])
            value = show_value(measures, 0, float(read.value[0]), STATUSES[read.status[0]], band)
            yield {"indicator": indicator.name, "title": title, **value}


def means_chart(
    state: ImageState, scenario: Scenario, before: Floats, side: int = LONGEST_SIDE
) -> Chart:
    """The mean image `before` the stress and under it, and their difference."""
    after = state.images.mean_image(row_weights(scenario))
    before, after, mask = (reduced(picture, side) for picture in (before, after, state.mask))
    chart = region_chart(before, after, mask, scenario, state.images.cells)
    titles = ("No stress", "Stressed", "Change")
    panels = [replace(p, title=title) for p, title in zip(chart.panels, titles, strict=True)]
    return replace(chart, panels=panels, legend=())


def pictures_answer(
    state: ImageState, scenario: Scenario, before: Floats, checkpoint: Checkpoint
) -> dict[str, Any]:
    """The pictures, which take a pass over all the images."""
    means = means_chart(state, scenario, before)
    checkpoint()
    buffers: list[bytes] = []
    wire = {"means": to_wire(means, buffers), "heaviest": None}
    if scenario.kl > UNSTRESSED_KL:
        wire["heaviest"] = to_wire(_heaviest_chart(state, row_weights(scenario)), buffers)
    return {**wire, "buffers": buffers}


def _heaviest_chart(state: ImageState, weights: Floats) -> Chart:
    outcomes = state.images.study.sample.outcomes
    prediction = outcomes.models[state.model]
    rows = heaviest_positions(weights, HEAVIEST_IMAGES)
    panels = []
    for place, (row, picture) in enumerate(zip(rows, state.images.thumbnails(rows), strict=True)):
        if prediction.predicted is None:
            said = formats.number(float(prediction.scores[row]))
        else:
            said = text_of(outcomes.classes[prediction.predicted[row]])
        weight = f"{formats.number(float(weights[row]))}×"
        panel = picture_panel(f"heavy:{place}", reduced(picture), weight, reduced(state.mask))
        summary = f"Image {row}, of weight {weight}, predicted {said}."
        panels.append(replace(panel, subtitle=f"#{row} → {said}", summary=summary))
    return Chart(panels, columns=HEAVIEST_IMAGES)


def reduced(picture: np.ndarray, side: int = LONGEST_SIDE) -> np.ndarray:
    """Every so many pixels, to fit in a square of this side."""
    stride = -(-max(picture.shape[:2]) // side)
    return picture[::stride, ::stride]
