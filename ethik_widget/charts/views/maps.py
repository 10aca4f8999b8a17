"""The maps view: for each class, how an indicator answers to the brightness of each pixel."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ethik_widget.analysis.images.cells import Cells
from ethik_widget.analysis.images.study import ImageStudy
from ethik_widget.analysis.scenario import Scenario
from ethik_widget.charts import palette
from ethik_widget.charts.axes import value_axis
from ethik_widget.charts.description import (
    Axis,
    Chart,
    ColorBar,
    LegendEntry,
    Mark,
    Panel,
    Raster,
)
from ethik_widget.charts.terms import Terms, caption, class_name
from ethik_widget.charts.views.overlays import HATCHED, OUTLINE, hatching, outlines_of
from ethik_widget.inputs.names import text_of
from ethik_widget.solver.arrays import Floats, Mask
from ethik_widget.stress import formats

PLACEMENTS = ("over", "beside", "alone")
ASSOCIATION = "Association, not cause: correlated pixels move too."
UNDEFINED = LegendEntry("undefined", "#808791", "bar")


def maps_chart(
    maps: Floats,
    labels: Sequence[Any],
    images: ImageStudy,
    *,
    indicator: str = "mean",
    tau: float | None = None,
    means: Floats | None = None,
    placement: str = "over",
    limit: float | None = None,
    mask: Mask | None = None,
    pixel: tuple[int, int] | None = None,
    owners: Sequence[str] = (),
    doubts: Mask | None = None,
) -> Chart:
    """A panel per map, with axes in its cells; `means` has an image for each map, or one for all.

    The colour bar runs from −`limit` to `limit`. `mask` and `pixel` are outlined on every map.
    `owners` names each map's model or group. The cells in `doubts` are hatched.
    """
    if placement not in PLACEMENTS:
        raise ValueError(f"no placement {placement!r}; choose from {', '.join(PLACEMENTS)}")
    terms = Terms(images.study)
    share, title = terms.indicator_unit(indicator) == "share", terms.indicator_title(indicator)
    limit = limit or map_limit(maps)
    count, height, width = maps.shape
    whole = (0.0, float(width), float(height), 0.0)
    # The last row and column of patches may reach past the image.
    tall, wide = (side / images.patch for side in images.image_shape[:2])
    pictured = (0.0, wide, tall, 0.0)
    if means is not None and len(means) != count:
        means = np.repeat(means.mean(axis=0, keepdims=True), count, axis=0)
    over = placement == "over" and means is not None
    outlines = list(outlines_of(mask, pixel, (height, width), pictured))

    panels = []
    for i, (values, label) in enumerate(zip(maps, labels, strict=True)):
        whole_model = "all images" if terms.task == "regression" else "all classes"
        name = whole_model if label is None else _title(label)
        name = f"{owners[i]} · {name}" if owners and owners[i] else name
        key = None if label is None else text_of(label)
        marks: list[Mark] = []
        if means is not None and over:
            marks.append(_raster("mean", _faded(means[i]), pictured))
        elif means is not None and placement == "beside":
            picture: list[Mark] = [_raster("mean", means[i], pictured), *outlines]
            beside = _framed(f"mean:{i}", picture, whole, name, f"The mean image of {name}.", key)
            panels.append(replace(beside, subtitle="mean image"))
        rgb = palette.diverging(values / limit)
        rgba = _as_tint(rgb) if over else np.dstack([rgb, np.full(values.shape, 255, np.uint8)])
        rgba[np.isnan(values)] = (*bytes.fromhex(UNDEFINED.color[1:]), 255)
        shown = (values * (100 if share else 1)).astype(np.float32)
        marks.append(Raster("map", width, height, rgba, whole, shown, " pts" * share))
        if doubts is not None and doubts[i].any():
            marks.append(hatching(doubts[i]))
        marks += outlines
        panel = _framed(f"map:{i}", marks, whole, name, _summary(values, name, share), key)
        panels.append(replace(panel, subtitle="map") if placement == "beside" else panel)

    how = "from τ = −1 to +1" if tau is None else f"at τ = {formats.tau(tau)}"
    unit = "points" if share else "number"
    axis = value_axis([-limit, limit], unit, f"{title}: change {how}", margin=0)
    cell = "pixel" if images.patch == 1 else f"block of {images.patch} × {images.patch} pixels"
    notes = [
        f"Each {cell} is stressed on its own, τ = −1 being its dark end and +1 its bright end."
        + " The mean image shows faintly behind." * over,
        *["The green outline marks the chosen pixels."] * bool(outlines),
        ASSOCIATION,
    ]
    pair = len(panels) // max(count, 1) or 1
    columns = pair * min(count, max(5 if pair == 1 else 3, round(math.sqrt(count / pair))))
    legend = [HATCHED] if doubts is not None and doubts.any() else []
    legend += [UNDEFINED] * bool(np.isnan(maps).any())
    bar = ColorBar(palette.DIVERGING, axis)
    return Chart(panels, columns=columns, legend=legend, colorbar=bar, caption=notes)


def region_chart(
    before: Floats, after: Floats, mask: Mask, scenario: Scenario, cells: Cells
) -> Chart:
    """The mean image before and under a stress of the region `mask`, and what changed."""
    change = cells.brightness_in(after) - cells.brightness_in(before)
    if np.abs(after - before).max() < 1e-9:  # Rounding must not be blown up into a pattern.
        change[:] = 0.0
    limit = map_limit(change)
    pictures: dict[str, NDArray[Any]] = {
        "no stress": before,
        "under the stress": after,
        "change": palette.diverging(change / limit),
    }
    panels = [picture_panel(title, image, title, mask) for title, image in pictures.items()]
    axis = value_axis([-limit, limit], title="Change in brightness", margin=0)
    return Chart(
        panels,
        columns=3,
        legend=[LegendEntry("stressed region", OUTLINE, "bar", filled=False)],
        colorbar=ColorBar(palette.DIVERGING, axis),
        caption=caption(scenario),
    )


def map_limit(maps: Floats) -> float:
    """The end of a colour bar that is centred on zero and holds all the maps."""
    largest = float(np.abs(maps[np.isfinite(maps)]).max(initial=0.0))
    return largest or 0.01


def picture_panel(id: str, image: NDArray[Any], title: str, mask: Mask | None = None) -> Panel:
    """One image, with `mask` outlined."""
    extent = (0.0, float(image.shape[1]), float(image.shape[0]), 0.0)
    marks: list[Mark] = [
        _raster("picture", image, extent),
        *outlines_of(mask, None, (0, 0), extent),
    ]
    return _framed(id, marks, extent, title, title, None)


def _title(label: Any) -> str:
    """Maps are small, so a class that has a name goes by that alone."""
    named = isinstance(label, str) and not label.isdigit()
    return formats.shorten(label) if named else class_name(label)


def _framed(
    id: str,
    marks: Sequence[Mark],
    extent: Sequence[float],
    title: str,
    summary: str,
    key: str | None,
) -> Panel:
    _, width, height, _ = extent
    x, y = Axis((0.0, width)), Axis((height, 0.0))
    return Panel(id, x, y, marks, title, key=key, summary=summary, aspect=height / width)


def _raster(id: str, image: NDArray[Any], extent: tuple[float, float, float, float]) -> Raster:
    height, width = image.shape[:2]
    rgba = np.full((height, width, 4), 255, np.uint8)
    scaled = image if image.dtype == np.uint8 else np.round(255 * np.clip(image, 0, 1))
    rgba[..., :3] = scaled.reshape(height, width, -1)[..., :3]
    return Raster(id, width, height, rgba, extent)


def _faded(image: Floats) -> Floats:
    """Pale and grey, so that the map's colours read true; ink on black becomes ink on white."""
    grey = image.mean(axis=2) if image.ndim == 3 else image
    darkness = grey if np.median(grey) < 0.2 else 1 - grey
    return 0.985 - 0.24 * darkness


def _as_tint(rgb: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """The most transparent colours that look like `rgb` on white."""
    ink = 255.0 - rgb
    alpha = np.maximum(ink.max(axis=2, keepdims=True), 1.0)
    return np.dstack([255 - 255 * ink / alpha, alpha]).round().astype(np.uint8)


def _summary(values: Floats, name: str, share: bool) -> str:
    known = np.nan_to_num(values)
    row, col = np.unravel_index(np.abs(known).argmax(), known.shape)
    change = formats.difference(known[row, col], "share" if share else "number")
    return f"The map of {name}. Its largest change is {change}, at row {row}, column {col}."
