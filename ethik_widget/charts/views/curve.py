"""One influence curve: read from a table, and drawn with its band, its trouble and its hover."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ethik_widget.charts.description import Axis, Band, LegendEntry, Line, Mark, Points
from ethik_widget.charts.terms import Series, as_numbers, cells, doubt_label, series_of, trouble
from ethik_widget.solver.arrays import Floats, Mask
from ethik_widget.stress import formats

# The solver's tolerance leaves ripples of about this relative size on a flat curve.
NOISE = 1e-9

INFEASIBLE = LegendEntry("out of reach, or undefined", "muted", dash="dotted")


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

    @property
    def has_band(self) -> bool:
        return bool(np.isfinite(self.low).any())

    @property
    def doubtful(self) -> Mask:
        """The points that have a value, and a status that warns against it."""
        return np.isfinite(self.value) & (self.status != "ok")

    @property
    def reach(self) -> float:
        """How far the curve moves."""
        moved = span(self.value)
        return moved if moved and moved > NOISE * np.nanmax(np.abs(self.value)) else 0.0

    def hover(self, unit: str, value_unit: str, name: str) -> list[str]:
        """Text for each point; `name` is that of the value."""
        across, down = span(self.target), self.reach or np.inf
        feature = formats.shorten(self.feature)
        texts = []
        columns = (self.tau, self.target, self.value, self.low, self.high, self.ess, self.status)
        for tau, target, value, low, high, ess, status in zip(
            *(column.tolist() for column in columns), strict=True
        ):
            text = f"{feature}: {formats.quantity(target, unit, across)} (τ = {formats.tau(tau)})"
            if math.isfinite(value):
                text += f"\n{name}: {formats.quantity(value, value_unit, down)}"
            if math.isfinite(low):
                ends = (formats.quantity(end, value_unit, down) for end in (low, high))
                text += f" ({' to '.join(ends)})"
            if math.isfinite(ess):
                text += f"\nEffective rows: {ess:,.0f}"
            texts.append(text + trouble(status, value))
        return texts

    def bands(self, id: str, x: Floats, color: str, opacity: float) -> Iterator[Mark]:
        """Paler where the line is dashed."""
        if not self.has_band:
            return
        sound, doubtful = _split(self.doubtful)
        for name, where, strength in (("band", sound, 1.0), ("pale", doubtful, 0.45)):
            low, high = _only(self.low, where), _only(self.high, where)
            if name == "band" or np.isfinite(low).any():
                yield Band(f"{name}:{id}", x, low, high, color, strength * opacity)

    def lines(
        self, id: str, x: Floats, color: str, hover: list[str], width: float = 2.0
    ) -> Iterator[Mark]:
        """Dashed where it is less reliable, whatever the cause."""
        solid, dashed = _split(self.doubtful)
        yield Line(f"curve:{id}", x, _only(self.value, solid), color, width, hover=hover)
        if dashed.any():
            y = _only(self.value, dashed)
            yield Line(f"doubt:{id}", x, y, color, 0.8 * width, dash="dashed", hover=hover)

    def gaps(
        self, id: str, x: Floats, color: str, hover: list[str], axes: tuple[Axis, Axis]
    ) -> Iterator[Mark]:
        """A dotted line along the floor where the line is missing, and a dot for a lone value."""
        (left, right), (bottom, top) = (axis.domain for axis in axes)
        known, placed = np.isfinite(self.value), np.isfinite(x)
        if (at := np.flatnonzero(known & ~_beside(known))).size:
            texts = [hover[i] for i in at]
            yield Points(f"lone:{id}", x[at], self.value[at], [color] * at.size, 6, hover=texts)
        if not known.all():
            # On ranks, a point out of reach has no mean; it goes where its τ would put it.
            taus, places = np.r_[-1.1, self.tau[placed], 1.1], np.r_[left, x[placed], right]
            x = np.where(placed, x, np.interp(self.tau, taus, places))
            floor = np.where(_split(~known)[1], bottom + 0.02 * (top - bottom), np.nan)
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
    numbers = [
        as_numbers(table[name]) if name in table else np.full(len(table), np.nan)
        for name in ("tau", "target", "value", "low", "high", "ess")
    ]
    status = np.array(cells(table, "status", "ok"), dtype=object)
    names = (map(str, cells(table, name, indicator)) for name in ("feature", "indicator"))
    rows: dict[tuple[str, str, Series], list[int]] = {}
    for row, key in enumerate(zip(*names, series_of(table), strict=True)):
        rows.setdefault(key, []).append(row)  # type: ignore[arg-type]
    curves = []
    for (feature, name, series), positions in rows.items():
        order = np.array(positions)[np.argsort(numbers[0][positions], kind="stable")]
        tau, target, value, low, high, ess = (column[order] for column in numbers)
        curves.append(
            Curve(feature, name, series, tau, target, value, low, high, ess, status[order])
        )
    return curves


def trouble_legend(curves: Sequence[Curve]) -> list[LegendEntry]:
    """An entry for the dashes, which names their causes, and one for the gaps."""
    doubts = doubt_label(status for curve in curves for status in curve.status[curve.doubtful])
    entries = [LegendEntry(doubts, "muted", dash="dashed")] if doubts else []
    return entries + [INFEASIBLE] * any(np.isnan(curve.value).any() for curve in curves)


def span(values: Floats) -> float:
    finite = values[np.isfinite(values)]
    return float(np.ptp(finite)) if finite.size else 0.0


def _split(flagged: Mask) -> tuple[Mask, Mask]:
    """The points of the sound stretches, and of those that touch a flagged point."""
    return ~flagged, flagged | _beside(flagged)


def _beside(chosen: Mask) -> Mask:
    beside = np.zeros_like(chosen)
    beside[1:] = chosen[:-1]
    beside[:-1] |= chosen[1:]
    return beside


def _only(values: Floats, where: Mask) -> Floats:
    return np.where(where, values, np.nan)
