"""A page's maps as whole numbers, with the empty charts and the colours that it fills them into."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from ethik_widget.analysis.images.maps import Changes
from ethik_widget.analysis.images.study import ImageStudy
from ethik_widget.analysis.study import Study
from ethik_widget.charts.axes import tau_axis, value_axis
from ethik_widget.charts.description import (
    Axis,
    Chart,
    LegendEntry,
    Line,
    Mark,
    Panel,
    Raster,
    Rule,
    to_wire,
)
from ethik_widget.charts.palette import series_color
from ethik_widget.charts.terms import Terms, class_name
from ethik_widget.charts.views.maps import PLACEMENTS, map_limit, maps_chart
from ethik_widget.charts.views.overlays import hatching
from ethik_widget.indicators.catalog import Indicator
from ethik_widget.inputs.names import text_of
from ethik_widget.solver.arrays import Floats
from ethik_widget.widget.images.region import reduced
from ethik_widget.widget.images.state import ImageState
from ethik_widget.widget.saved.paths import thin_values
from ethik_widget.widget.saved.privacy import too_few
from ethik_widget.widget.wire import plain

_LONGEST_SIDE = 112
# The largest value of an indicator's maps is kept to at least one part in this many.
_FINENESS = 200


def rare_classes(study: Study, model: str | None) -> list[Any]:
    """The mean of a class of a few images shows them, and so do its maps."""
    outcomes, counted = study.sample.outcomes, study.base_weights > 0
    members = outcomes.truth, outcomes.models[model].predicted
    # Mean images go by the truth, or else by the first model's predictions.
    first = next(iter(outcomes.models.values())).predicted if outcomes.truth is None else None
    return [
        label
        for at, label in enumerate(outcomes.classes)
        if any(
            too_few((counted & (one == at)).sum()) for one in (*members, first) if one is not None
        )
    ]


def palettes(images: ImageStudy) -> dict[str, list[int]]:
    """For each placement, the RGBA of evenly spaced values from −1 to 1, and then of NaN."""
    ramp = np.r_[np.linspace(-1, 1, 255), np.nan]
    sampled = {name: _sample(images, ramp, placement=name) for name in PLACEMENTS}
    return {name: raster.rgba.ravel().tolist() for name, (_, raster) in sampled.items()}


def _sample(images: ImageStudy, values: Floats, **options: Any) -> tuple[Chart, Raster]:
    """A chart of one thin map, from which to learn how the real ones would be drawn."""
    chart = maps_chart(values[None, None], [None], images, means=np.zeros((1, 1, 1)), **options)
    rasters = (mark for mark in chart.panels[-1].marks if isinstance(mark, Raster))
    return chart, next(raster for raster in rasters if raster.id == "map")


class Layers:
    """An indicator's layers are its maps at each τ, at the opening τ, and from −1 to +1."""

    def __init__(self, state: ImageState, taus: Floats) -> None:
        self._state, self._images, self._taus = state, state.images, taus
        self._rare = rare_classes(state.images.study, state.model)
        self._framed: list[list[Any]] = []
        #: For each set of classes, a chart with blank maps in each placement.
        self.frames: list[dict[str, Any]] = []

    def of(self, indicators: list[Indicator]) -> dict[str, Any]:
        state, described = self._state, {}
        taus = sorted({*self._taus.tolist(), state.tau or 0.0})
        stops = [taus.index(tau) for tau in [*self._taus, state.tau or 0.0]] + [-1]
        for slow in (False, True):
            part = [one for one in indicators if bool(one.scorer) == slow]
            if not part:
                continue
            keys, changes = self._images.changes(part, taus, **state.selectors)
            joins = (np.subtract, np.minimum, np.minimum)
            layers = [array[stops] for array in map(_with_swing, changes, joins)]
            for one in part:
                own = [key.indicator == one.name for key in keys]
                described[one.name] = self._describe(one, Changes(*(a[:, own] for a in layers)))
        return described

    def _describe(self, indicator: Indicator, changes: Changes) -> dict[str, Any]:
        state, study, layers = self._state, self._images.study, changes.value
        measures = study.measures(indicator, **state.selectors)
        labels = self._images.labels(indicator, **state.selectors)
        # Of two classes, each one's map is the mirror of the other's.
        rare = [
            label in self._rare or (bool(self._rare) and study.task == "binary") for label in labels
        ]
        hidden = thin_values(measures, study.base_weights) | rare
        layers[:, hidden] = np.nan
        layers[too_few(changes.rests_on)] = np.nan
        baseline = np.where(hidden, np.nan, measures.baseline)

        # A power of ten, so that every digit that the page shows is a true one.
        step = 10.0 ** math.floor(math.log10(map_limit(layers) / _FINENESS))
        whole = np.nan_to_num(layers / step).round().astype(int).astype(object)
        whole[np.isnan(layers)] = None
        darker = np.r_[self._taus, state.tau or 0.0] < 0
        sides = {side: map_limit(layers[:-1][darker == side]) for side in (False, True)}
        limits = [*(sides[side] for side in darker.tolist()), map_limit(layers[-1])]
        samples = [
            _sample(self._images, np.ones(1), indicator=indicator.name, tau=tau, limit=limit)
            for tau, limit in zip([*self._taus, state.tau, None], limits, strict=True)
        ]
        raster = samples[0][1]
        assert raster.values is not None
        doubts, swing = changes.doubtful, Changes(*(array[-1] for array in changes))
        return {
            "labels": [None if label is None else text_of(label) for label in labels],
            "frames": self._frames_of(labels),
            "step": step,
            "shown": {"factor": float(raster.values[0, 0]), "unit": raster.unit},
            "layers": [
                {
                    "limit": limit,
                    "colorbar": to_wire(chart.colorbar),
                    "values": one.ravel().tolist(),
                    "doubts": [to_wire(hatching(cells)) if cells.any() else None for cells in weak],
                }
                for one, weak, limit, (chart, _) in zip(whole, doubts, limits, samples, strict=True)
            ],
            "baseline": plain(baseline),
            "strongest": list(swing.strongest),
            "curves": to_wire(self._curves(indicator, labels)),
            "axes": to_wire(self._axes(indicator, baseline, layers[:-1])),
        }

    def _frames_of(self, labels: list[Any]) -> int:
        if labels not in self._framed:
            self._framed.append(labels)
            means = np.array(
                [reduced(one, _LONGEST_SIDE) for one in self._images.class_means(labels)]
            )
            means[[label in self._rare for label in labels]] = 0.0
            blank = np.zeros((len(labels), *self._images.shape))
            options: dict[str, Any] = {"means": means, "mask": self._state.region, "pixel": (0, 0)}
            charts = {
                n: maps_chart(blank, labels, self._images, placement=n, **options)
                for n in PLACEMENTS
            }
            self.frames.append({name: to_wire(_unsummarised(c)) for name, c in charts.items()})
        return self._framed.index(labels)

    def _axes(self, indicator: Indicator, baseline: Floats, changes: Floats) -> list[Axis]:
        """Wider and wider y axes, the last of which holds the curves of every cell."""
        terms = Terms(self._images.study)
        unit, title = terms.indicator_unit(indicator.name), terms.indicator_title(indicator.name)
        values = (baseline[:, None, None] + changes).swapaxes(0, 1).reshape(len(baseline), -1)
        ends = np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)
        reaches = [map_limit(changes) / part * np.array([[-1], [1]]) for part in (8, 4, 2, 1)]
        return [value_axis(np.clip(baseline + r, *ends), unit, title, grid=True) for r in reaches]

    def _curves(self, indicator: Indicator, labels: list[Any]) -> Chart:
        """A line per map, with no heights yet."""
        title = Terms(self._images.study).indicator_title(indicator.name)
        entries = [
            LegendEntry(title if label is None else class_name(label), series_color(at))
            for at, label in enumerate(labels)
        ]
        lines = [
            Line(f"curve:{at}", self._taus, self._taus, e.color) for at, e in enumerate(entries)
        ]
        marks: list[Mark] = [Rule("mean", "x", 0.0, opacity=0.35), *lines]
        summary = f"{title} as this pixel goes from dark to bright."
        panel = Panel(
            "pixel", tau_axis("τ, from dark to bright"), Axis((0, 1)), marks, summary=summary
        )
        return Chart([panel], legend=entries)


def _with_swing(by_tau: Any, combine: Any) -> np.ndarray:
    """With one more layer, made from those of τ = +1 and −1."""
    return np.concatenate([by_tau, [combine(by_tau[-1], by_tau[0])]])


def _unsummarised(chart: Chart) -> Chart:
    """A summary of blank maps would say that nothing moves."""
    panels = [replace(p, summary=f"{p.title}, {p.subtitle or 'map'}.") for p in chart.panels]
    return replace(chart, panels=panels)
