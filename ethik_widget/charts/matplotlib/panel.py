"""One panel, its legend or its colour bar, drawn into a Matplotlib axes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import LinearSegmentedColormap, to_rgb, to_rgba
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from ethik_widget.charts.description import (
    Axis,
    Band,
    Bars,
    ColorBar,
    LegendEntry,
    Line,
    Mark,
    Panel,
    Points,
    Rule,
    Text,
)
from ethik_widget.charts.matplotlib.lettering import Lettering, width

PIXEL = 0.75  # in points
DASHES: dict[str, Any] = {"solid": "-", "dashed": (0, (3.5, 2)), "dotted": (0, (1, 1.5))}
SHAPES = {"circle": "o", "square": "s", "diamond": "D", "triangle": "^", "cross": "x"}


@dataclass(frozen=True)
class Pen:
    """What a page decides for its panels: the roles' colours, the fonts, the size of small text."""

    roles: Mapping[str, Any]
    write: Lettering
    size: float

    def color(self, color: str) -> Any:
        return self.roles.get(color, color)


def draw_panel(ax: Axes, panel: Panel, pen: Pen) -> None:
    """The marks and the axes; titles are left to whoever lays out the page."""
    for order, mark in enumerate(panel.marks):
        _draw_mark(ax, mark, pen, zorder=2 + order / len(panel.marks))
    box = ax.get_window_extent()
    points = 72 / ax.figure.dpi
    _draw_axis(ax, "x", panel.x, pen, box.width * points)
    _draw_axis(ax, "y", panel.y, pen, box.height * points)
    if panel.aspect:
        ax.set_box_aspect(panel.aspect)
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines["bottom"].set_visible(bool(panel.x.ticks))
    ax.spines["left"].set_visible(bool(panel.y.ticks) and not (panel.y.grid or panel.rows))
    if panel.y.grid or panel.rows:
        ax.tick_params(axis="y", length=0)
    ax.set_axisbelow(True)


def draw_colorbar(ax: Axes, bar: ColorBar, pen: Pen) -> None:
    """A horizontal colour bar."""
    colors = LinearSegmentedColormap.from_list("", list(bar.colors))
    ramp = np.linspace(0, 1, 256)[None]
    ax.imshow(ramp, cmap=colors, extent=(*bar.axis.domain, 0, 1), aspect="auto")
    _draw_axis(ax, "x", bar.axis, pen, ax.get_window_extent().width * 72 / ax.figure.dpi)
    ax.set_yticks([])
    ax.spines[:].set_visible(False)
    ax.grid(False)


def draw_legend(parent: Any, entries: Sequence[LegendEntry], pen: Pen, **options: Any) -> Legend:
    """A legend on an axes or a figure."""
    # Matplotlib drops labels that start with an underscore, and measures them before they can be
    # told not to parse TeX; so they are filled in afterwards.
    legend = parent.legend(
        [_swatch(entry, pen) for entry in entries],
        ["label"] * len(entries),
        fontsize=pen.size,
        labelcolor=pen.color("ink"),
        frameon=False,
        **options,
    )
    for text, entry in zip(legend.get_texts(), entries, strict=True):
        text.set(text=pen.write(entry.label), **pen.write.options)
    return legend


def _draw_mark(ax: Axes, mark: Mark, pen: Pen, zorder: float) -> None:
    if isinstance(mark, Line | Rule):
        style = _stroke(pen.color(mark.color), mark.width, mark.dash, mark.opacity)
        if isinstance(mark, Line):
            ax.plot(mark.x, mark.y, zorder=zorder, marker="", **style)
        else:
            (ax.axvline if mark.axis == "x" else ax.axhline)(mark.value, zorder=zorder, **style)
    elif isinstance(mark, Band):
        fill = _fill(pen, mark.color, mark.opacity, mark.hatched)
        ax.fill_between(mark.x, mark.low, mark.high, zorder=zorder, **fill)
    elif isinstance(mark, Points):
        for color in dict.fromkeys(mark.colors):
            chosen = np.array([other == color for other in mark.colors])
            symbol = _symbol(pen, color, mark.shape, mark.size, mark.filled)
            ax.plot(mark.x[chosen], mark.y[chosen], zorder=zorder, clip_on=False, **symbol)
    elif isinstance(mark, Bars):
        xs = np.stack([mark.x0, mark.x1, mark.x1, mark.x0], axis=1)
        ys = np.stack([mark.y0, mark.y0, mark.y1, mark.y1], axis=1)
        drawn = np.flatnonzero(np.isfinite(xs + ys).all(axis=1)).tolist()
        colors = [to_rgba(pen.color(mark.colors[i]), mark.opacity) for i in drawn]
        rectangles = PolyCollection(
            list(np.stack([xs, ys], axis=2)[drawn]),
            facecolors=colors if mark.filled else "none",
            edgecolors="none" if mark.filled else colors,
            linewidths=0 if mark.filled else 1.5 * PIXEL,
            zorder=zorder,
        )
        ax.add_collection(rectangles, autolim=False)
    elif isinstance(mark, Text):
        side, offset = {"start": ("left", 4), "middle": ("center", 0), "end": ("right", -4)}[
            mark.anchor
        ]
        for x, y, text in zip(mark.x, mark.y, mark.texts, strict=True):
            if np.isfinite(x + y):
                ax.annotate(
                    pen.write(text),
                    (x, y),
                    (offset * PIXEL, 0),
                    textcoords="offset points",
                    annotation_clip=False,
                    ha=side,
                    va="center",
                    fontsize=pen.size,
                    color=pen.color(mark.color),
                    **pen.write.options,
                )
    else:
        ax.imshow(
            mark.rgba,
            extent=mark.extent,
            origin="upper",
            interpolation="nearest",
            aspect="auto",
            zorder=zorder,
        )


def _draw_axis(ax: Axes, name: str, axis: Axis, pen: Pen, length: float) -> None:
    side = ax.xaxis if name == "x" else ax.yaxis
    ticks, labels = list(axis.ticks), [pen.write(label) for label in axis.labels]
    if len(ticks) > 1 and name == "x":
        gap = np.abs(np.diff(ticks)).min() / abs(axis.domain[1] - axis.domain[0]) * length
        every = int(np.ceil((max(width(label, pen.size) for label in labels) + 4) / gap))
        first = ticks.index(0) % every if 0 in ticks else 0
        ticks, labels = ticks[first::every], labels[first::every]
    side.set_ticks(ticks, labels, **pen.write.options)
    (ax.set_xlim if name == "x" else ax.set_ylim)(*axis.domain)
    side.set_label_text(pen.write(axis.title), color=pen.color("ink"), **pen.write.options)
    side.label.set_fontsize(pen.size * 1.1)
    muted = pen.color("muted")
    side.set_tick_params(
        labelsize=pen.size, labelcolor=pen.color("ink"), color=muted, length=2.5, width=0.6, pad=2.5
    )
    ax.spines["bottom" if name == "x" else "left"].set(color=muted, linewidth=0.6)
    if axis.grid:
        side.grid(True, color=muted, alpha=0.2, linewidth=0.5)


def _swatch(entry: LegendEntry, pen: Pen) -> Artist:
    color = pen.color(entry.color)
    if entry.swatch == "line":
        return Line2D([], [], **_stroke(color, 2, entry.dash, entry.opacity))
    if entry.swatch == "point":
        return Line2D([], [], **_symbol(pen, entry.color, entry.shape, 8, entry.filled))
    if entry.filled:
        return Patch(**_fill(pen, entry.color, entry.opacity, entry.hatched))
    return Patch(facecolor="none", edgecolor=color, linewidth=1.5 * PIXEL)


def _stroke(color: Any, pixels: float, dash: str, opacity: float) -> dict[str, Any]:
    return {
        "color": color,
        "linewidth": pixels * PIXEL,
        "linestyle": DASHES[dash],
        "alpha": opacity,
    }


def _fill(pen: Pen, color: str, opacity: float, hatched: bool) -> dict[str, Any]:
    if hatched:
        # Each format treats the transparency of stripes in its own way, so they are paled instead.
        strength, paper = min(0.3 + 1.5 * opacity, 0.7), np.array(to_rgb(pen.color("paper")))
        stripes = tuple(paper + strength * (to_rgb(pen.color(color)) - paper))
        return {"facecolor": "none", "edgecolor": stripes, "hatch": "////", "linewidth": 0}
    return {"facecolor": to_rgba(pen.color(color), opacity), "edgecolor": "none", "linewidth": 0}


def _symbol(pen: Pen, color: str, shape: str, pixels: float, filled: bool) -> dict[str, Any]:
    return {
        "linestyle": "none",
        "marker": SHAPES[shape],
        "markersize": pixels * PIXEL * (0.75 if shape in ("diamond", "cross") else 0.9),
        "markerfacecolor": pen.color(color if filled else "paper"),
        "markeredgecolor": pen.color(color),
        "markeredgewidth": 1.5 * PIXEL,
    }
