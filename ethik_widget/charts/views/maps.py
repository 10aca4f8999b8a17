"""The maps view: for each class, how an indicator answers to the brightness of each pixel."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ethik_widget.analysis.images.cells import Cells
from ethik_widget.analysis.images.maps import Changes
from ethik_widget.analysis.images.study import ImageStudy
from ethik_widget.analysis.readings import Checkpoint
from ethik_widget.analysis.scenario import Scenario
from ethik_widget.analysis.tables import key_columns, status_column
from ethik_widget.charts import palette
from ethik_widget.charts.axes import value_axis
from ethik_widget.charts.description import Axis, Chart, ColorBar, LegendEntry, Mark, Panel, Raster
from ethik_widget.charts.terms import Terms, caption, class_name, series_names
from ethik_widget.charts.views.overlays import HATCHED, OUTLINE, hatching, outlines_of
from ethik_widget.inputs.names import text_of
from ethik_widget.solver.arrays import Floats, Mask
from ethik_widget.stress import formats

PLACEMENTS = ("over", "beside", "alone")
ASSOCIATION = "Association, not cause: correlated pixels move too."
UNDEFINED = LegendEntry("undefined", "#808791", "bar")

Cell = tuple[int, int]


class Maps:
    """One indicator's maps, for the widget, files and the saved page alike.

    A τ of None stands for the change from τ = −1 to +1.
    """

    def __init__(self, images: ImageStudy, indicator: Any, **selectors: Any) -> None:
        self.images, self.selectors = images, selectors
        self.indicator = images.study.indicator(indicator)
        self.keys = images.keys(self.indicator, **selectors)
        self.labels = images.labels(self.indicator, **selectors)
        #: What a change is multiplied by to be shown, and the unit that follows it.
        self.factor, self.unit = (100, " pts") if self.indicator.unit == "share" else (1, "")
        #: Given one, long work shows no progress bar of its own.
        self.checkpoint: Checkpoint | None = None
        self._ends: dict[float | None, Changes] = {}
        self._last: tuple[float, Changes] | None = None

    def at(self, tau: float | None) -> Changes:
        if tau is None or tau in (-1, 1):
            if tau not in self._ends:
                self._ends[tau] = self._compute(tau)
            return self._ends[tau]
        last = self._last
        if last is None or last[0] != tau:
            last = self._last = tau, self._compute(tau)
        return last[1]

    def _compute(self, tau: float | None) -> Changes:
        return self.images.maps(self.indicator, tau, checkpoint=self.checkpoint, **self.selectors)

    @cached_property
    def means(self) -> Floats:
        """The mean image that goes with each map."""
        return self.images.class_means(self.labels)

    @cached_property
    def strongest(self) -> Cell:
        return self.at(None).strongest

    def limit(self, tau: float | None) -> float:
        """The colour bar's end, which stays put on each side of τ = 0.

        The sides differ: ink is rare, so brightening a pixel does far more than darkening it.
        """
        end = None if tau is None or not self.indicator.is_quick else -1.0 if tau < 0 else 1.0
        # A curve that turns back can pass its end.
        return map_limit(np.stack([self.at(tau).value, self.at(end).value]))

    def colorbar(self, tau: float | None) -> ColorBar:
        limit, title = (
            self.limit(tau),
            Terms(self.images.study).indicator_title(self.indicator.name),
        )
        how = "from τ = −1 to +1" if tau is None else f"at τ = {formats.tau(tau)}"
        unit = "points" if self.unit else "number"
        axis = value_axis([-limit, limit], unit, f"{title}: change {how}", margin=0)
        return ColorBar(palette.DIVERGING, axis)

    def legend(self, tau: float | None) -> list[LegendEntry]:
        maps = self.at(tau)
        shown = (HATCHED, maps.doubtful), (UNDEFINED, np.isnan(maps.value))
        return [entry for entry, cells in shown if cells.any()]

    def chart(
        self, tau: float | None, placement: str, mask: Mask | None, pixel: Cell | None
    ) -> Chart:
        """A panel per map, with axes in its cells. `mask` and `pixel` are outlined on each."""
        if placement not in PLACEMENTS:
            raise ValueError(f"no placement {placement!r}; choose from {', '.join(PLACEMENTS)}")
        panels = list(self._panels(tau, placement, mask, pixel))
        patch, count, pair = self.images.patch, len(self.keys), len(panels) // len(self.keys)
        cell = "pixel" if patch == 1 else f"block of {patch} × {patch} pixels"
        notes = [
            f"Each {cell} is stressed on its own, τ = −1 being its dark end and +1 its bright end."
            + " The mean image shows faintly behind." * (placement == "over"),
            *["The green outline marks the chosen pixels."] * (mask is not None or bool(pixel)),
            ASSOCIATION,
        ]
        columns = pair * min(count, max(5 if pair == 1 else 3, round(math.sqrt(count / pair))))
        return Chart(panels, "", columns, False, self.legend(tau), self.colorbar(tau), notes)

    def table(self, tau: float | None) -> pd.DataFrame:
        """The keys, `row, col, value` and `status` of every cell of every map."""
        maps = self.at(tau)
        which = np.repeat(np.arange(len(self.keys)), maps.value[0].size)
        named = [key._replace(label=one) for key, one in zip(self.keys, self.labels, strict=True)]
        status = {"status": status_column(maps.status)}
        return pd.DataFrame(key_columns(named, which) | by_cell(value=maps.value) | status)

    @cached_property
    def names(self) -> list[str]:
        """Each map's title: its model and group, if it has them, and its class."""
        whose, shared = series_names((key.model, None, key.group) for key in self.keys)
        whole = "all images" if self.images.study.task == "regression" else "all classes"
        owners = (whose[key.model, None, key.group] or shared for key in self.keys)
        classes = (whole if label is None else _title(label) for label in self.labels)
        return [" · ".join(filter(None, parts)) for parts in zip(owners, classes, strict=True)]

    def _panels(
        self, tau: float | None, placement: str, mask: Mask | None, pixel: Cell | None
    ) -> Iterator[Panel]:
        maps, limit, (height, width) = self.at(tau), self.limit(tau), self.images.shape
        whole = (0.0, float(width), float(height), 0.0)
        # The last row and column of patches may reach past the image.
        tall, wide = (side / self.images.patch for side in self.images.image_shape)
        pictured = (0.0, wide, tall, 0.0)
        outlines, doubts = list(outlines_of(mask, pixel, (height, width), pictured)), maps.doubtful
        for i, (values, label, name) in enumerate(
            zip(maps.value, self.labels, self.names, strict=True)
        ):
            key = None if label is None else text_of(label)
            marks: list[Mark] = []
            if placement == "over":
                marks.append(_raster("mean", _faded(self.means[i]), pictured))
            elif placement == "beside":
                picture: list[Mark] = [_raster("mean", self.means[i], pictured), *outlines]
                mean = _framed(f"mean:{i}", picture, whole, name, f"The mean image of {name}.", key)
                yield replace(mean, subtitle="mean image")
            rgba = map_colors(values / limit, placement)
            shown = (values * self.factor).astype(np.float32)
            marks.append(Raster("map", width, height, rgba, whole, shown, self.unit))
            marks += [hatching(doubts[i]), *outlines] if doubts[i].any() else outlines
            summary = _summary(values, name, bool(self.unit))
            panel = _framed(f"map:{i}", marks, whole, name, summary, key)
            yield replace(panel, subtitle="map") if placement == "beside" else panel


def map_colors(scaled: Floats, placement: str) -> NDArray[np.uint8]:
    """The RGBA of a map of values in −1…1, or NaN."""
    rgb = palette.diverging(scaled)
    opaque = np.dstack([rgb, np.full(scaled.shape, 255, np.uint8)])
    rgba = _as_tint(rgb) if placement == "over" else opaque
    rgba[np.isnan(scaled)] = (*bytes.fromhex(UNDEFINED.color[1:]), 255)
    return rgba


def by_cell(**stacks: Floats) -> dict[str, Any]:
    """`row, col` and a column for each stack of (count, height, width) arrays."""
    _, rows, cols = np.indices(next(iter(stacks.values())).shape).reshape(3, -1)
    return {"row": rows, "col": cols} | {name: stack.ravel() for name, stack in stacks.items()}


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
