"""A page's maps as whole numbers, with the empty charts and the colours that it fills them into."""

import base64
import math
from dataclasses import replace
from typing import Any

import numpy as np

from ethik_widget.analysis.images.maps import Changes
from ethik_widget.charts.axes import tau_axis, value_axis
from ethik_widget.charts.description import (
    Axis,
    Chart,
    LegendEntry,
    Line,
    Mark,
    Panel,
    Rule,
    to_wire,
)
from ethik_widget.charts.palette import series_color
from ethik_widget.charts.screen.privacy import FEWEST_ROWS, hidden_maps, rare_classes, too_few
from ethik_widget.charts.terms import Terms, class_name
from ethik_widget.charts.views.maps import FADE, PLACEMENTS, SCALE_TAUS, UNDEFINED, Maps, map_limit
from ethik_widget.charts.views.pictures import hatching, reduced
from ethik_widget.engine.arrays import Floats
from ethik_widget.indicators.indicator import Indicator
from ethik_widget.indicators.status import OK
from ethik_widget.inputs.names import text_of
from ethik_widget.widget.images.messages import maps_words
from ethik_widget.widget.images.state import ImageState
from ethik_widget.widget.wire import plain

_LONGEST_SIDE = 112
# The largest value of an indicator's maps is kept to at least one part in this many.
_FINENESS = 200
_GREY = replace(UNDEFINED, label=f"undefined, or withheld: under {FEWEST_ROWS} images")

ByTau = dict[float | None, Changes]


class StoredMaps(Maps):
    """Maps that are looked up by τ, with gaps where the page withholds a value."""

    def __init__(self, state: ImageState, indicator: Indicator, stored: ByTau) -> None:
        super().__init__(state.images, indicator, **state.selectors)
        self._stored = stored

    def _compute(self, tau: float | None) -> Changes:
        return self._stored[tau]


class Layers:
    """An indicator's layers are its maps at each τ, at the opening τ, and from −1 to +1."""

    def __init__(self, state: ImageState, taus: Floats) -> None:
        self._state, self._images, self._taus = state, state.images, taus
        self._stops: list[float | None] = [*taus.tolist(), state.tau or 0.0, None]
        self._rare = rare_classes(state.images.study, state.model, state.group)
        self._framed: list[list[str]] = []
        #: For each set of classes, a chart with blank maps in each placement.
        self.frames: list[dict[str, Any]] = []

    def of(self, indicators: list[Indicator]) -> dict[str, Any]:
        described, shown = {}, {tau for tau in self._stops if tau is not None}
        for quick in sorted({one.is_quick for one in indicators}):
            part = [one for one in indicators if one.is_quick == quick]
            scaled = (side * tau for side in (-1, 1) for tau in SCALE_TAUS if quick)
            taus = sorted({*shown, *scaled})
            keys, changes = self._images.changes(part, taus, **self._state.selectors)
            layers = list(map(_with_swing, changes, (np.subtract, np.minimum, np.minimum, np.add)))
            for one in part:
                own = [key.indicator == one.name for key in keys]
                mapped = Changes(*(array[:, own] for array in layers))
                described[one.name] = self._describe(one, [*taus, None], mapped)
        return described

    def _describe(self, indicator: Indicator, taus: list[Any], changes: Changes) -> dict[str, Any]:
        state, study, layers = self._state, self._images.study, changes.value

        def stored(label: Any, rows: slice) -> Maps:
            by_tau = {
                tau: Changes._make(a[at, rows] for a in changes) for at, tau in enumerate(taus)
            }
            return StoredMaps(replace(state, label=label), indicator, by_tau)

        maps = stored(state.label, slice(None))
        measures, labels = study.measures(indicator, **state.selectors), maps.labels
        hidden = hidden_maps(study, measures, labels, self._rare)
        layers[:, hidden] = np.nan
        layers[too_few(changes.rests_on)] = np.nan
        baseline = np.where(hidden, np.nan, measures.baseline)
        singles = [stored(one, slice(at, at + 1)) for at, one in enumerate(labels) if labels[1:]]
        # A power of ten, so that every digit that the page shows is a true one.
        step = 10.0 ** math.floor(math.log10(map_limit(layers) / _FINENESS))
        return {
            "labels": [None if label is None else text_of(label) for label in labels],
            "frames": self._frames_of(maps),
            "step": step,
            "shown": {"factor": maps.factor, "unit": maps.unit},
            "layers": [_layer(maps.at(tau), step) for tau in self._stops],
            "choices": [self._choice(one) for one in (*singles, maps)],
            "baseline": plain(baseline),
            "curves": to_wire(self._curves(indicator, labels)),
            "axes": to_wire(self._axes(indicator, baseline, layers[:-1])),
        }

    def _choice(self, maps: Maps) -> dict[str, Any]:
        """What depends on the class chosen."""
        scales = [
            {
                "limit": maps.limit(tau),
                "words": maps_words(maps, tau),
                "colorbar": to_wire(maps.colorbar(tau)),
                "legend": to_wire([_GREY if e == UNDEFINED else e for e in maps.legend(tau)]),
            }
            for tau in self._stops
        ]
        return {"strongest": list(maps.strongest), "scales": scales}

    def _frames_of(self, maps: Maps) -> int:
        if maps.names not in self._framed:
            self._framed.append(maps.names)
            zeros = Changes(*map(np.zeros_like, maps.at(None)))
            zeros.status[:] = OK
            blank = StoredMaps(self._state, maps.indicator, {None: zeros})
            blank.means = np.array([reduced(one, _LONGEST_SIDE) for one in maps.means])
            blank.means[[label in self._rare for label in maps.labels]] = 0.0
            charts = {n: blank.chart(None, n, self._state.region, (0, 0)) for n in PLACEMENTS}
            self.frames.append({name: to_wire(_unsummarised(c)) for name, c in charts.items()})
        return self._framed.index(maps.names)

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
        summary = f"{title} as this {self._images.cell_noun} goes from dark to bright."
        panel = Panel(
            "pixel", tau_axis("τ, from dark to bright"), Axis((0, 1)), marks, summary=summary
        )
        return Chart([panel], legend=entries)


def _layer(maps: Changes, step: float) -> dict[str, Any]:
    whole = np.nan_to_num(maps.value / step).round().astype(int).astype(object)
    whole[np.isnan(maps.value)] = None
    doubts = [to_wire(hatching(cells)) if cells.any() else None for cells in maps.doubtful]
    faded = base64.b64encode(np.packbits(maps.by_chance, bitorder="little").tobytes()).decode()
    return {"values": whole.ravel().tolist(), "doubts": doubts, "faded": faded, "fade": FADE}


def _with_swing(by_tau: Any, combine: Any) -> np.ndarray:
    """With one more layer, made from those of τ = +1 and −1."""
    return np.concatenate([by_tau, [combine(by_tau[-1], by_tau[0])]])


def _unsummarised(chart: Chart) -> Chart:
    """A summary of blank maps would say that nothing moves."""
    panels = [replace(p, summary=f"{p.title}, {p.subtitle or 'map'}.") for p in chart.panels]
    return replace(chart, panels=panels)
