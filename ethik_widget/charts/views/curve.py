"""One influence curve: read from a table, and drawn with its band, its trouble and its hover."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from ethik_widget.cache import cached_property
from ethik_widget.charts.axes import extent
from ethik_widget.charts.description import Axis, Band, LegendEntry, Line, Mark, Points, Text
from ethik_widget.charts.terms import Series, as_numbers, cells, doubt_label, series_of, trouble
from ethik_widget.engine.arrays import Floats, Mask
from ethik_widget.stress import formats

# The solver's tolerance leaves ripples of about this relative size on a flat curve.
NOISE = 1e-9

INFEASIBLE = LegendEntry("no value: no reweighting gets here", "muted", dash="dotted")
UNDEFINED = replace(INFEASIBLE, label="no value: no rows are left to measure it on")
CLIPPED = LegendEntry("the band runs off the scale", "muted", "point", shape="triangle")


@dataclass(frozen=True)
class Curve:
    """One feature, indicator and series, by increasing τ."""

    feature: str
    indicator: str
    series: Series
    tau: Floats
    target: Floats
    value: Floats
    low: Floats
    high: Floats
    ess: Floats
    status: np.ndarray

    @cached_property
    def has_band(self) -> bool:
        return any(map(math.isfinite, self.low.tolist()))

    @cached_property
    def known(self) -> list[int]:
        """The points that have a value."""
        return np.isfinite(self.value).nonzero()[0].tolist()

    @cached_property
    def doubtful(self) -> Mask:
        """The points that have a value, and a status that warns against it."""
        return np.isfinite(self.value) & (self.status != "ok")

    @cached_property
    def reach(self) -> float:
        """How far the curve moves."""
        least, most = extent(self.value)
        return most - least if most - least > NOISE * max(-least, most) else 0.0

    def hover(self, unit: str, value_unit: str, name: str) -> list[str]:
        """Text for each point; `name` is that of the value."""
        stresses = np.array([self.tau, self.target, self.ess], float).tobytes()
        columns = (column.tolist() for column in (self.value, self.low, self.high, self.status))
        down, texts = self.reach or np.inf, []
        for (text, rows), value, low, high, status in zip(
            _stress_words(self.feature, unit, stresses), *columns, strict=True
        ):
            if math.isfinite(value):
                text += f"\n{name}: {formats.quantity(value, value_unit, down)}"
            if math.isfinite(low):
                text += f" ({formats.band(low, high, formats.quantity, value_unit, down)})"
            texts.append(text + rows + trouble(status, value))
        return texts

    def bands(self, id: str, x: Floats, color: str, opacity: float) -> Iterator[Mark]:
        """Paler where the line is dashed."""
        if not self.has_band:
            return
        sound, doubtful = ~self.doubtful, _touching(self.doubtful)
        for name, where, strength in (("band", sound, 1.0), ("pale", doubtful, 0.45)):
            low, high = _only(self.low, where), _only(self.high, where)
            if name == "band" or np.isfinite(low).any():
                yield Band(f"{name}:{id}", x, low, high, color, strength * opacity)

    def overflows(self, id: str, x: Floats, color: str, y: Axis) -> Iterator[Mark]:
        """Arrowheads along an edge that the band passes, which would else pass for its end."""
        (bottom, top), inset = y.domain, 0.025 * (y.domain[1] - y.domain[0])
        sides = (self.high > top, top - inset, "▲"), (self.low < bottom, bottom + inset, "▼")
        for is_past, edge, sign in sides:
            if len(at := x[is_past & np.isfinite(x)]):
                yield Text(f"past{sign}:{id}", at, 0 * at + edge, [sign] * len(at), "middle", color)

    def lines(
        self, id: str, x: Floats, color: str, hover: list[str], width: float = 2.0
    ) -> Iterator[Mark]:
        """Dashed where it is less reliable, whatever the cause."""
        yield Line(f"curve:{id}", x, _only(self.value, ~self.doubtful), color, width, hover=hover)
        if np.count_nonzero(self.doubtful):
            y = _only(self.value, _touching(self.doubtful))
            yield Line(f"doubt:{id}", x, y, color, 0.8 * width, dash="dashed", hover=hover)

    def gaps(
        self, id: str, x: Floats, color: str, hover: list[str], axes: tuple[Axis, Axis]
    ) -> Iterator[Mark]:
        """A dotted line along the floor where the line is missing, and a dot for a lone value."""
        if len(self.known) == len(x) > 1:
            return
        (left, right), (bottom, top) = (axis.domain for axis in axes)
        known, placed = np.isfinite(self.value), np.isfinite(x)
        if (at := np.flatnonzero(known & ~_beside(known))).size:
            texts = [hover[i] for i in at]
            yield Points(f"lone:{id}", x[at], self.value[at], [color] * at.size, 6, hover=texts)
        if not known.all():
            # On ranks, a point out of reach has no mean; it goes where its τ would put it.
            taus, places = np.r_[-1.1, self.tau[placed], 1.1], np.r_[left, x[placed], right]
            x = np.where(placed, x, np.interp(self.tau, taus, places))
            floor = np.where(_touching(~known), bottom + 0.02 * (top - bottom), np.nan)
            yield Line(f"gap:{id}", x, floor, "muted", dash="dotted", hover=hover)

    def at(self, target: float) -> float:
        """The height of the drawn line."""
        placed = np.isfinite(self.target)
        if not placed.any():
            return np.nan
        return float(np.interp(target, self.target[placed], self.value[placed]))


def read_curves(table: pd.DataFrame | None, indicator: str = "mean") -> list[Curve]:
    """The table's curves, in its order; `indicator` is for a table that names none."""
    if table is None or table.empty:
        return []
    numbers = np.array(
        [
            as_numbers(table[name]) if name in table else np.full(len(table), np.nan)
            for name in ("tau", "target", "value", "low", "high", "ess")
        ]
    )
    status = np.array(cells(table, "status", "ok"), dtype=object)
    names = (map(str, cells(table, name, indicator)) for name in ("feature", "indicator"))
    codes: dict[Any, int] = {}
    keys = zip(*names, series_of(table), strict=True)
    owners = [codes.setdefault(key, len(codes)) for key in keys]
    order, ends = np.lexsort((numbers[0], owners)), np.bincount(owners).cumsum().tolist()
    numbers, status = numbers.take(order, axis=1), status[order]
    parts = ([*numbers[:, start:end], status[start:end]] for start, end in pairwise([0, *ends]))
    return [Curve(*key, *part) for key, part in zip(codes, parts, strict=True)]


def trouble_legend(curves: Sequence[Curve]) -> list[LegendEntry]:
    """An entry for the dashes, which names their causes, and those for the gaps."""
    doubts = doubt_label(status for curve in curves for status in curve.status[curve.doubtful])
    entries = [LegendEntry(doubts, "muted", dash="dashed")] if doubts else []
    gaps = {status for curve in curves for status in curve.status[np.isnan(curve.value)]}
    return (
        entries + [INFEASIBLE] * ("infeasible" in gaps) + [UNDEFINED] * bool(gaps - {"infeasible"})
    )


def span(values: Floats) -> float:
    least, most = extent(values)
    return most - least if most >= least else 0.0


@lru_cache(maxsize=512)
def _stress_words(feature: str, unit: str, stresses: bytes) -> list[tuple[str, str]]:
    """The first and last lines of each point's hover, which all of a feature's curves share."""
    taus, targets, sizes = np.frombuffer(stresses).reshape(3, -1)
    name, across = formats.shorten(feature), span(targets)
    return [
        (
            f"{name}: {formats.quantity(target, unit, across)} (τ = {formats.tau(tau)})",
            f"\nAs precise as {ess:,.0f} rows" if math.isfinite(ess) else "",
        )
        for tau, target, ess in zip(taus.tolist(), targets.tolist(), sizes.tolist(), strict=True)
    ]


def _touching(flagged: Mask) -> Mask:
    """The points of the stretches that touch a flagged point."""
    return flagged | _beside(flagged)


def _beside(chosen: Mask) -> Mask:
    beside = np.zeros(len(chosen), bool)
    beside[1:] = chosen[:-1]
    beside[:-1] |= chosen[1:]
    return beside


def _only(values: Floats, where: Mask) -> Floats:
    return np.where(where, values, np.nan)
