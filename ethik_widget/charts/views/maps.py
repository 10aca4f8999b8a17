"""The maps view: for each class, how an indicator answers to the brightness of each pixel."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ethik_widget.analysis.images.maps import Changes
from ethik_widget.analysis.images.study import ImageStudy
from ethik_widget.analysis.tables import key_columns, status_column
from ethik_widget.charts import palette
from ethik_widget.charts.axes import value_axis
from ethik_widget.charts.description import Chart, ColorBar, LegendEntry, Mark, Panel, Raster
from ethik_widget.charts.terms import Terms, class_name, series_names
from ethik_widget.charts.views.pictures import (
    ASSOCIATION,
    HATCHED,
    Cell,
    framed,
    hatching,
    outline,
    raster,
    ring,
)
from ethik_widget.engine.arrays import Floats, Mask
from ethik_widget.inputs.names import text_of
from ethik_widget.progress import Checkpoint
from ethik_widget.stress import formats

PLACEMENTS = ("over", "beside", "alone")
# Where a side's colour scale is measured. The end will not do alone: it may be mostly hatched.
SCALE_TAUS = (0.5, 0.8, 1.0)
UNDEFINED = LegendEntry("undefined", "#a9afb8", "bar")
# The strength that is left to a colour when chance could explain its change.
FADE = 0.25
_FADED = "pale: chance alone could do as much"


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
        self._limits: dict[int, float] = {}
        self._last: tuple[float, Changes] | None = None

    def at(self, tau: float | None) -> Changes:
        if tau is None:
            return self._swing
        last = self._last
        if last is None or last[0] != tau:
            last = self._last = tau, self._compute(tau)
        return last[1]

    def _compute(self, tau: float | None) -> Changes:
        return self.images.maps(self.indicator, tau, checkpoint=self.checkpoint, **self.selectors)

    @cached_property
    def _swing(self) -> Changes:
        return self._compute(None)

    @cached_property
    def means(self) -> Floats:
        """The mean image that goes with each map."""
        return self.images.class_means(self.labels, self.keys[0].group)

    @cached_property
    def _peak(self) -> tuple[int, int, int]:
        """The map, row and column of the largest change from end to end, of those that count."""
        sizes = _sizes(self._swing)
        which, row, col = np.unravel_index(sizes.argmax(), sizes.shape)
        return int(which), int(row), int(col)

    @property
    def strongest(self) -> Cell:
        return self._peak[1:]

    @cached_property
    def strongest_name(self) -> str:
        """What to call that cell, since a hatched one may be stronger."""
        swing = self._swing
        passed_over = (np.abs(swing.value[swing.doubtful]) > abs(swing.value[self._peak])).any()
        return f"strongest {self.images.cell_noun}" + " that is not hatched" * bool(passed_over)

    def headline(self, tau: float | None) -> str:
        """The change at the strongest cell, in a sentence."""
        maps, (which, row, col) = self.at(tau), self._peak
        if not np.nan_to_num(self._swing.value).any():
            return f"No {self.images.cell_noun} has a change to show."
        change = formats.difference(
            float(maps.value[self._peak]), "share" if self.unit else "number"
        )
        label = self.labels[which]
        of = "" if label is None else f" for {class_name(label)}"
        caveat = ", not to be relied on" * bool(maps.doubtful[self._peak])
        caveat = caveat or ", which may be chance" * bool(maps.by_chance[self._peak])
        return f"{change}{of} at ({row}, {col}), the {self.strongest_name}{caveat}."

    def limit(self, tau: float | None) -> float:
        """The colour bar's end, which hatched cells do not set.

        It stays put on each side of τ = 0. The sides differ: ink is rare, so brightening a pixel
        does far more than darkening it.
        """
        if tau is None or not self.indicator.is_quick:
            return map_limit(_sizes(self._swing))
        side = -1 if tau < 0 else 1
        if side not in self._limits:
            self._limits[side] = map_limit(_sizes(*(self._compute(side * t) for t in SCALE_TAUS)))
        return self._limits[side]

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
        shown = [(HATCHED, maps.doubtful), (UNDEFINED, np.isnan(maps.value))]
        # The sample is the strongest of the cells that it speaks of.
        faded = np.where(maps.by_chance, maps.value, 0.0).ravel()
        strongest = np.clip(FADE * faded[[np.abs(faded).argmax()]] / self.limit(tau), -1, 1)
        color = f"#{palette.diverging(strongest[None]).tobytes().hex()}"
        shown.insert(0, (LegendEntry(_FADED, color, "bar"), maps.by_chance))
        return [entry for entry, cells in shown if cells.any()]

    def chart(
        self, tau: float | None, placement: str, mask: Mask | None, pixel: Cell | None
    ) -> Chart:
        """A panel per map, with axes in its cells. `pixel` is by default the strongest."""
        if placement not in PLACEMENTS:
            raise ValueError(f"no placement {placement!r}; choose from {', '.join(PLACEMENTS)}")
        panels = list(self._panels(tau, placement, mask, pixel or self.strongest))
        patch, count, pair = self.images.patch, len(self.keys), len(panels) // len(self.keys)
        cell = "pixel" if patch == 1 else f"block of {patch} × {patch} pixels"
        notes = [
            self.headline(tau),
            f"Each {cell} is stressed on its own, τ = −1 being its dark end and +1 its bright end."
            + " The mean image shows faintly behind." * (placement == "over"),
            f"The ring marks {self.images.cell_noun} {pixel or self.strongest}"
            + ("." if mask is None else ", and the green outline the region."),
            ASSOCIATION,
        ]
        columns = pair * min(count, max(5 if pair == 1 else 3, round(math.sqrt(count / pair))))
        return Chart(panels, "", columns, False, self.legend(tau), self.colorbar(tau), notes)

    def table(self, tau: float | None) -> pd.DataFrame:
        """The keys, `row, col, value, status` and `chance` of every cell of every map."""
        maps = self.at(tau)
        which = np.repeat(np.arange(len(self.keys)), maps.value[0].size)
        named = [key._replace(label=one) for key, one in zip(self.keys, self.labels, strict=True)]
        status = {"status": status_column(maps.status), "chance": maps.chance.ravel()}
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
        self, tau: float | None, placement: str, mask: Mask | None, pixel: Cell
    ) -> Iterator[Panel]:
        maps, limit, (height, width) = self.at(tau), self.limit(tau), self.images.shape
        whole = (0.0, float(width), float(height), 0.0)
        # The last row and column of patches may reach past the image.
        tall, wide = (side / self.images.patch for side in self.images.image_shape)
        pictured = (0.0, wide, tall, 0.0)
        outlines = [] if mask is None else [outline(mask, pictured)]
        outlines, doubts = outlines + ring(pixel, (height, width)), maps.doubtful
        for i, (values, label, name) in enumerate(
            zip(maps.value, self.labels, self.names, strict=True)
        ):
            key = None if label is None else text_of(label)
            marks: list[Mark] = []
            if placement == "over":
                marks.append(raster("mean", _faded(self.means[i]), pictured))
            elif placement == "beside":
                picture: list[Mark] = [raster("mean", self.means[i], pictured), *outlines]
                mean = framed(f"mean:{i}", picture, whole, name, f"The mean image of {name}.", key)
                yield replace(mean, subtitle="mean image")
            rgba = map_colors(values / limit * np.where(maps.by_chance[i], FADE, 1), placement)
            shown = (values * self.factor).astype(np.float32)
            marks.append(Raster("map", width, height, rgba, whole, shown, self.unit))
            marks += [hatching(doubts[i]), *outlines] if doubts[i].any() else outlines
            summary = _summary(values, name, bool(self.unit))
            panel = framed(f"map:{i}", marks, whole, name, summary, key)
            yield replace(panel, subtitle="map") if placement == "beside" else panel


def _sizes(*stacks: Changes) -> Floats:
    """The sizes of the changes, with 0 for the hatched cells unless no other cell moves."""
    sizes = np.nan_to_num(np.abs(np.concatenate([one.value for one in stacks])))
    sound = np.where(np.concatenate([one.doubtful for one in stacks]), 0.0, sizes)
    return sound if sound.any() else sizes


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


def map_limit(maps: Floats) -> float:
    """The end of a colour bar that is centred on zero and holds all the maps."""
    largest = float(np.abs(maps[np.isfinite(maps)]).max(initial=0.0))
    return largest or 0.01


def _title(label: Any) -> str:
    """Maps are small, so a class that has a name goes by that alone."""
    named = isinstance(label, str) and not label.isdigit()
    return formats.shorten(label) if named else class_name(label)


def _faded(image: Floats) -> Floats:
    """Pale and grey, so that the map's colours read true. What is brighter stays brighter."""
    return 0.89 + 0.11 * (image.mean(axis=2) if image.ndim == 3 else image)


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
