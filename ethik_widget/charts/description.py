"""A chart as plain data, which the browser, Matplotlib and bqplot each draw without computing.

Axes are linear, and positions are in their units; NaN is a gap. Sizes are in CSS pixels. A colour
is "#rrggbb", legible on light and dark, or a role that the drawer takes from its theme: "ink",
"muted" or "paper". Marks are drawn in order and clipped to their panel, but for points and text.
An id stays the same from one state to the next, so that a drawer can update in place. Text is
always plain; hover text may have several lines, and is either absent or given for every item.
"""

from __future__ import annotations

import base64
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ethik_widget.engine.arrays import Floats

Dash = Literal["solid", "dashed", "dotted"]
Shape = Literal["circle", "square", "diamond", "triangle", "cross"]


@dataclass(frozen=True)
class Axis:
    """`domain` is (left, right) or (bottom, top), so it may descend. No ticks, no axis line."""

    domain: tuple[float, float]
    ticks: Sequence[float] = ()
    labels: Sequence[str] = ()
    title: str = ""
    grid: bool = False


@dataclass(frozen=True)
class Line:
    """A polyline, broken at each NaN."""

    id: str
    x: Floats
    y: Floats
    color: str
    width: float = 2.0
    dash: Dash = "solid"
    opacity: float = 1.0
    hover: Sequence[str] = ()
    kind: str = field(default="line", init=False)


@dataclass(frozen=True)
class Band:
    """The area between two lines; a hatched one is unreliable, and has stripes for a fill."""

    id: str
    x: Floats
    low: Floats
    high: Floats
    color: str
    opacity: float = 0.18
    hatched: bool = False
    kind: str = field(default="band", init=False)


@dataclass(frozen=True)
class Track:
    """Where a feature's slider takes a marker: at `tau[j]`, point i is at (`x[j]`, `y[i][j]`)."""

    feature: str
    tau: Floats
    x: Floats
    y: Sequence[Floats]


@dataclass(frozen=True)
class Points:
    """Symbols `size` across, one colour each. A hollow one is filled with "paper"; a cross is ×."""

    id: str
    x: Floats
    y: Floats
    colors: Sequence[str]
    size: float = 8.0
    shape: Shape = "circle"
    filled: bool = True
    hover: Sequence[str] = ()
    track: Track | None = None
    kind: str = field(default="point", init=False)


@dataclass(frozen=True)
class Bars:
    """Rectangles, one colour each, filled or outlined. A click on one yields its key.

    On a dark page the browser takes their colours from `on_dark`, if that is given.
    """

    id: str
    x0: Floats
    x1: Floats
    y0: Floats
    y1: Floats
    colors: Sequence[str]
    opacity: float = 1.0
    filled: bool = True
    hover: Sequence[str] = ()
    keys: Sequence[Any] = ()
    on_dark: Sequence[str] = ()
    kind: str = field(default="bar", init=False)


@dataclass(frozen=True)
class Rule:
    """A line across the panel, where `axis` equals `value`."""

    id: str
    axis: Literal["x", "y"]
    value: float
    color: str = "muted"
    width: float = 1.0
    dash: Dash = "solid"
    opacity: float = 1.0
    kind: str = field(default="rule", init=False)


@dataclass(frozen=True)
class Text:
    """Short labels, centred on their y, and set 4 px off their x unless anchored in the middle."""

    id: str
    x: Floats
    y: Floats
    texts: Sequence[str]
    anchor: Literal["start", "middle", "end"] = "start"
    color: str = "ink"
    kind: str = field(default="text", init=False)


@dataclass(frozen=True)
class Raster:
    """`rgba` (height, width, 4), never smoothed, over `extent`: left, right, bottom, top.

    Row 0 is at the top. `values` (height, width) are what a hover shows, followed by `unit`.
    """

    id: str
    width: int
    height: int
    rgba: NDArray[np.uint8]
    extent: tuple[float, float, float, float]
    values: NDArray[np.float32] | None = None
    unit: str = ""
    kind: str = field(default="raster", init=False)


Mark = Line | Band | Points | Bars | Rule | Text | Raster


@dataclass(frozen=True)
class LegendEntry:
    """A label, and how to draw the sample of a mark beside it."""

    label: str
    color: str
    swatch: Literal["line", "band", "point", "bar"] = "line"
    dash: Dash = "solid"
    opacity: float = 1.0
    shape: Shape = "circle"
    filled: bool = True
    hatched: bool = False


@dataclass(frozen=True)
class ColorBar:
    """Evenly spaced colours, from one end of the axis's domain to the other; see `Bars`."""

    colors: Sequence[str]
    axis: Axis
    on_dark: Sequence[str] = ()


@dataclass(frozen=True)
class Panel:
    """One pair of axes. `key` is the feature or class shown, and `summary` is for screen readers.

    `aspect` fixes the plotting area's height over its width; `rows` says that the y axis lists so
    many names, each of which needs a line of text's height.
    """

    id: str
    x: Axis
    y: Axis
    marks: Sequence[Mark]
    title: str = ""
    subtitle: str = ""
    key: str | None = None
    summary: str = ""
    aspect: float | None = None
    rows: int = 0


@dataclass(frozen=True)
class Chart:
    """Panels in a grid of at most `columns`; with `shared_y`, only a row's first shows its y."""

    panels: Sequence[Panel]
    title: str = ""
    columns: int = 1
    shared_y: bool = False
    legend: Sequence[LegendEntry] = ()
    colorbar: ColorBar | None = None
    caption: Sequence[str] = ()


PLAIN = frozenset([str, int, bool, type(None)])


def to_wire(item: Any, buffers: list[bytes] | None = None) -> Any:
    """Any part of a chart as strict JSON: fields keep their names, and NaN and ±inf are null.

    A raster's arrays are appended to `buffers` and become {"buffer": position}; with no list to
    append to, they become {"base64": text}. Both are row-major and little-endian.
    """
    if type(item) in PLAIN:
        return item
    if isinstance(item, float):
        return float(item) if math.isfinite(item) else None
    if hasattr(item, "__dataclass_fields__"):
        return {name: to_wire(part, buffers) for name, part in fields_of(item).items()}
    if isinstance(item, np.ndarray):
        if item.ndim == 1:
            return _numbers(item)
        data = item.astype(item.dtype.newbyteorder("<")).tobytes()
        if buffers is None:
            return {"base64": base64.b64encode(data).decode("ascii")}
        buffers.append(data)
        return {"buffer": len(buffers) - 1}
    if isinstance(item, list | tuple):
        return [part if type(part) is str else to_wire(part, buffers) for part in item]
    return to_wire(item.item()) if isinstance(item, np.generic) else item


def fields_of(item: Any) -> dict[str, Any]:
    # A mark's kind is kept by its class.
    return vars(item) | {"kind": item.kind} if hasattr(item, "kind") else vars(item)


def _numbers(array: Floats) -> list[float | None]:
    values = finite = array.tolist()
    if not math.isfinite(sum(values)):
        values = [value if math.isfinite(value) else None for value in values]
        finite = [value for value in values if value is not None]
    span = max(finite) - min(finite) if finite else 0.0
    if not 1e-15 < span < 1e15:
        return values
    # A millionth of the span is far below a pixel, and halves the size of a message.
    scale = 10.0 ** max(6 - math.floor(math.log10(span)), 0)
    return [None if value is None else round(value * scale) / scale for value in values]
