"""Charts of values along one slider, or over the grid of two."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ethik_widget.charts.axes import tau_axis, value_axis
from ethik_widget.charts.description import Bars, Chart, ColorBar, LegendEntry, Mark, Panel, Points
from ethik_widget.charts.views.curve import Curve, trouble_legend
from ethik_widget.compat import wording
from ethik_widget.compat.figure import chosen_colors, color_ramp, grid_columns, ranged_axis
from ethik_widget.compat.reading import Scored
from ethik_widget.compat.solving import Solved
from ethik_widget.compat.wording import Quantity
from ethik_widget.engine.arrays import Floats
from ethik_widget.indicators.status import FEWEST_ROWS, STATUSES, status_codes
from ethik_widget.stress import formats

_UNSTRESSED = LegendEntry("mean of the data", "ink", "point", filled=False)
_BAND = LegendEntry("spread over subsamples", "muted", "band", opacity=0.18)
_OUT_OF_REACH = LegendEntry("no value: no reweighting gets here", "muted", "bar", opacity=0.3)
_FEW_ROWS = LegendEntry("too few rows", "ink", "point", shape="cross")


def curves_chart(
    scored: Scored, solved: Solved, quantity: Quantity, colors: Any, yrange: Any
) -> Chart:
    """A panel per label: one feature against its mean, or several against τ."""
    stresses = solved.stresses
    free = list(dict.fromkeys(stresses.which[:, 0].tolist()))
    variables = [scored.variables[at] for at in free]
    own = wording.feature_colors(scored)
    paints = chosen_colors(colors, [v.name for v in variables], [own[at] for at in free])
    alone = len(free) == 1
    x = tau_axis() if len(quantity.panels) == 1 else tau_axis("τ")
    if alone:
        x = value_axis(stresses.target[:, 0], variables[0].unit, wording.mean_title(variables[0]))
    y = ranged_axis(solved.values, quantity.unit, quantity.title, yrange, grid=True, margin=0.06)
    status = STATUSES[status_codes(solved.ess, solved.ess * 0)]
    curves: list[Curve] = []

    def marks(label: int) -> Iterator[Mark]:
        for at, variable, color in zip(free, variables, paints, strict=True):
            rows = stresses.which[:, 0] == at
            value, low, high = solved.values[rows, label].T
            if np.array_equal(low, high, equal_nan=True):
                low = high = np.full_like(value, np.nan)
            tau, target = stresses.tau[rows, 0], stresses.target[rows, 0]
            numbers = (tau, target, value, low, high, solved.ess[rows], status[rows])
            curve = Curve(wording.name_of(variable), quantity.column, (None,) * 3, *numbers)
            curves.append(curve)
            hover = curve.hover(variable.unit, quantity.unit, quantity.title)
            placed = str(at), target if alone else tau, color
            yield from curve.bands(*placed, opacity=0.18)
            yield from curve.lines(*placed, hover)
            yield from curve.gaps(*placed, hover, (x, y))
            if alone:
                yield Points("mean", target[tau == 0], value[tau == 0], ["ink"], filled=False)

    panels = [
        Panel(f"label:{label}", x, y, list(marks(label)), title)
        for label, title in enumerate(quantity.panels)
    ]
    entries = [LegendEntry(wording.name_of(v), c) for v, c in zip(variables, paints, strict=True)]
    drawn = [mark for panel in panels for mark in panel.marks]
    signs = [_BAND] * any(mark.kind == "band" for mark in drawn) + trouble_legend(curves)
    return Chart(
        panels,
        columns=grid_columns(len(panels)),
        shared_y=True,
        legend=([_UNSTRESSED] if alone else entries) + signs,
        caption=wording.caption(scored, stresses),
    )


def grid_chart(
    scored: Scored, solved: Solved, quantity: Quantity, z_range: Any, colorscale: Any
) -> Chart:
    """A heatmap per label, over the means of the two features that are free."""
    stresses, ramp = solved.stresses, color_ramp(colorscale)
    variables = [scored.variables[at] for at in stresses.which[0, :2]]
    targets = stresses.target[:, :2].T
    x, y = (
        value_axis(means, variable.unit, wording.mean_title(variable), margin=0)
        for means, variable in zip(targets, variables, strict=True)
    )
    sides = np.vstack([_cell_sides(targets[0], x.domain), _cell_sides(targets[1], y.domain)])
    z = ranged_axis(solved.values[..., 0], quantity.unit, quantity.title, z_range, margin=0)
    centre = (stresses.tau[:, :2] == 0).all(axis=1)

    def marks(values: Floats) -> Iterator[Mark]:
        known = np.isfinite(values)
        steps = np.interp(values[known], z.domain, (0, len(ramp) - 1)).round().astype(int)
        hover = [formats.quantity(value, quantity.unit) for value in values[known]]
        x0, x1, y0, y1 = sides[:, known]
        yield Bars("cells", x0, x1, y0, y1, [ramp[step] for step in steps], hover=hover)
        if count := int((~known).sum()):
            x0, x1, y0, y1 = sides[:, ~known]
            yield Bars("empty", x0, x1, y0, y1, ["muted"] * count, _OUT_OF_REACH.opacity)
        if (few := known & (solved.ess < FEWEST_ROWS)).any():
            x0, x1, y0, y1 = sides[:, few]
            inks = ["ink"] * len(x0)
            yield Points("few", (x0 + x1) / 2, (y0 + y1) / 2, inks, size=3, shape="cross")
        yield Points("mean", targets[0, centre], targets[1, centre], ["ink"], filled=False)

    panels = [
        Panel(f"label:{label}", x, y, list(marks(solved.values[:, label, 0])), title, aspect=0.8)
        for label, title in enumerate(quantity.panels)
    ]
    drawn = {mark.id for panel in panels for mark in panel.marks}
    signs = {"mean": _UNSTRESSED, "few": _FEW_ROWS, "empty": _OUT_OF_REACH}
    return Chart(
        panels,
        columns=grid_columns(len(panels)),
        shared_y=True,
        legend=[entry for name, entry in signs.items() if name in drawn],
        colorbar=ColorBar(ramp, z),
        caption=wording.caption(scored, stresses),
    )


def _cell_sides(targets: Floats, domain: tuple[float, float]) -> Floats:
    """Each cell's two edges, halfway to its neighbours: a slider's halves differ in length."""
    steps, position = np.unique(targets, return_inverse=True)
    edges = np.r_[domain[0], (steps[1:] + steps[:-1]) / 2, domain[1]]
    return np.stack([edges[position], edges[position + 1]])
