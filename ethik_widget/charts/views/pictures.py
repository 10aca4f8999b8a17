"""Images as panels, and the lines drawn over them: outlines, a ring and hatching."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ethik_widget.charts.description import Axis, LegendEntry, Line, Mark, Panel, Raster
from ethik_widget.engine.arrays import Mask

ASSOCIATION = "Association, not cause: correlated pixels move too."
# Images are the same in both themes, and so is what is drawn on them.
OUTLINE = "#009e73"
_HATCH = "#7c838d"  # shows on the palest cells and on the darkest
HATCHED = LegendEntry("too few images, or one dominates", "muted", "band", hatched=True)
# Along a side of a map. Any more would hide its colours.
_MOST_STROKES = 32

Cell = tuple[int, int]
Extent = tuple[float, float, float, float]


def picture_panel(id: str, image: NDArray[Any], title: str, mask: Mask) -> Panel:
    """One image, with `mask` outlined."""
    extent = (0.0, float(image.shape[1]), float(image.shape[0]), 0.0)
    return framed(
        id, [raster("picture", image, extent), outline(mask, extent)], extent, title, title
    )


def framed(
    id: str, marks: Sequence[Mark], extent: Extent, title: str, summary: str, key: str | None = None
) -> Panel:
    """A panel with no axis lines, whose y runs down as an image's rows do."""
    _, width, height, _ = extent
    x, y = Axis((0.0, width)), Axis((height, 0.0))
    return Panel(id, x, y, marks, title, key=key, summary=summary, aspect=height / width)


def raster(id: str, image: NDArray[Any], extent: Extent) -> Raster:
    """A grey or colour image, of bytes or of values in 0…1."""
    height, width = image.shape[:2]
    rgba = np.full((height, width, 4), 255, np.uint8)
    scaled = image if image.dtype == np.uint8 else np.round(255 * np.clip(image, 0, 1))
    rgba[..., :3] = scaled.reshape(height, width, -1)[..., :3]
    return Raster(id, width, height, rgba, extent)


def reduced(picture: NDArray[Any], side: int | None) -> NDArray[Any]:
    """Every so many pixels, to fit in a square of this side."""
    stride = -(-max(picture.shape[:2]) // side) if side else 1
    return picture[::stride, ::stride]


def hatching(cells: Mask) -> Line:
    """Strokes that rise to the right across these cells, one for each unbroken run."""
    every = -(-max(cells.shape) // _MOST_STROKES)
    padded = np.pad(cells & (np.indices(cells.shape).sum(axis=0) % every == 0), 1)
    ends = []
    for neighbours in (padded[2:, :-2], padded[:-2, 2:]):
        rows, cols = np.nonzero(padded[1:-1, 1:-1] & ~neighbours)
        order = np.lexsort((cols, rows + cols))
        ends.append((rows[order], cols[order]))
    (bottom, left), (top, right) = ends
    gaps = np.full(len(left), np.nan)
    x, y = np.c_[left, right + 1, gaps].ravel(), np.c_[bottom + 1, top, gaps].ravel()
    return Line("doubt", x, y, _HATCH, 0.6, opacity=0.6)


def outline(mask: Mask, extent: Extent) -> Line:
    """The edges of a mask over the pixels of an image that covers `extent`."""
    padded = np.pad(mask, 1)
    rows, cols = np.nonzero(padded[1:, 1:-1] != padded[:-1, 1:-1])
    down, across = np.nonzero(padded[1:-1, 1:] != padded[1:-1, :-1])
    x = np.r_[cols[:, None] + [0, 1, np.nan], across[:, None] + [0, 0, np.nan]].ravel()
    y = np.r_[rows[:, None] + [0, 0, np.nan], down[:, None] + [0, 1, np.nan]].ravel()
    return Line(
        "region", x * extent[1] / mask.shape[1], y * extent[2] / mask.shape[0], OUTLINE, 1.5
    )


def ring(cell: Cell, shape: tuple[int, int]) -> list[Line]:
    """A circle around a cell, wide enough to find however fine the map, on a halo of white."""
    turn, radius = np.linspace(0, 2 * np.pi, 21), max(0.5, max(shape) / 20)
    x, y = cell[1] + 0.5 + radius * np.cos(turn), cell[0] + 0.5 + radius * np.sin(turn)
    return [Line("pixel-halo", x, y, "#ffffff", 3.0), Line("pixel", x, y, "#22262b", 1.25)]
