"""The maps on screen and one pixel's curves, as charts and as messages for the page."""

from functools import cached_property
from typing import Any

import numpy as np

from ethik_widget.analysis.curves import curves
from ethik_widget.analysis.images.maps import Changes
from ethik_widget.analysis.readings import Checkpoint, carry_on
from ethik_widget.charts.description import Chart, to_wire
from ethik_widget.charts.views.influence import influence_chart
from ethik_widget.charts.views.maps import map_limit, maps_chart
from ethik_widget.solver.arrays import Floats
from ethik_widget.widget.images.state import ImageState
from ethik_widget.widget.table.state import BAND


class Maps:
    """One indicator's maps for the chosen model, class and group, at any τ."""

    def __init__(self, state: ImageState) -> None:
        self._images, self._selectors = state.images, state.selectors
        self.indicator = state.images.study.indicator(state.indicator)
        self.labels = state.images.labels(self.indicator, **self._selectors)
        #: Given one, long work shows no progress bar of its own.
        self.checkpoint: Checkpoint | None = None
        self._reaches: dict[float, float] = {}
        self._last: tuple[float, Changes] | None = None

    def suits(self, state: ImageState) -> bool:
        same = state.images.study.indicator(state.indicator) == self.indicator
        return same and state.selectors == self._selectors

    @cached_property
    def means(self) -> Floats:
        return self._images.class_means(self.labels)

    @cached_property
    def swing(self) -> Changes:
        """From τ = −1 to +1."""
        return self._compute(None)

    @cached_property
    def strongest(self) -> tuple[int, int]:
        return self.swing.strongest

    def _reach(self, tau: float) -> float:
        """The colour bar's end on this side of the slider, so that a colour keeps its meaning.

        The sides differ: ink is rare, so brightening a pixel does far more than darkening it.
        """
        end = -1.0 if tau < 0 else 1.0
        if end not in self._reaches:
            slow = self.indicator.scorer is not None
            self._reaches[end] = map_limit((self.swing if slow else self._compute(end)).value)
        return self._reaches[end]

    def at(self, tau: float | None) -> Changes:
        if tau is None:
            return self.swing
        last = self._last
        if last is None or last[0] != tau:
            last = self._last = tau, self._compute(tau)
        return last[1]

    def chart(self, state: ImageState) -> Chart:
        maps = self.at(state.tau)
        # A curve that turns back can pass both of its ends.
        limit = (
            None
            if state.tau is None
            else np.nanmax(np.abs(maps.value), initial=self._reach(state.tau))
        )
        return maps_chart(
            maps.value,
            self.labels,
            self._images,
            indicator=self.indicator.name,
            tau=state.tau,
            means=self.means,
            placement=state.placement,
            limit=limit,
            mask=state.region,
            pixel=state.pixel,
            owners=[" · ".join(filter(None, (state.model, state.group)))] * len(self.labels),
            doubts=maps.doubtful,
        )

    def _compute(self, tau: float | None) -> Changes:
        return self._images.maps(self.indicator, tau, checkpoint=self.checkpoint, **self._selectors)


def with_buffers(chart: Chart) -> tuple[dict[str, Any], list[bytes | None]]:
    """The chart's message, and apart from it the mean images, which a move of τ need not resend."""
    buffers: list[bytes] = []
    wire = to_wire(chart, buffers)
    marks = (mark for panel in wire["panels"] for mark in panel["marks"])
    still = {mark["rgba"]["buffer"] for mark in marks if mark["id"] == "mean"}
    moving, backdrops = (
        [data if (at in still) == kept else None for at, data in enumerate(buffers)]
        for kept in (False, True)
    )
    return {"chart": wire, "buffers": moving}, backdrops


def band_of(state: ImageState) -> float | None:
    """A band is left out where it would take a bootstrap."""
    return None if state.images.study.indicator(state.indicator).scorer else BAND


def pixel_answer(
    state: ImageState, pixel: tuple[int, int], band: float | None, checkpoint: Checkpoint = carry_on
) -> dict[str, Any]:
    study = state.images.pixel(*pixel)
    table = curves(
        study, None, state.indicator, band=band, checkpoint=checkpoint, **state.selectors
    )
    return {
        "pixel": list(pixel),
        "flat": bool(table["target"].nunique() == 1),
        "chart": to_wire(influence_chart(table, study, band=band)),
    }
