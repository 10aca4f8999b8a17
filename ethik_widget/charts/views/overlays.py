"""Lines drawn over a map: around the chosen pixels, and across those not to be relied on."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from ethik_widget.charts.description import LegendEntry, Line
from ethik_widget.solver.arrays import Mask

# Images are the same in both themes, and so is what is drawn on them.
OUTLINE = "#009e73"
_HATCH = "#9aa0a8"  # shows on the palest cells and on the darkest
HATCHED = LegendEntry("too few images, or one dominates", "muted", "band", hatched=True)
# Along a side of a map. Any more would hide its colours.
_MOST_STROKES = 32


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
    return Line("doubt", x, y, _HATCH, 0.9)


def outlines_of(
    mask: Mask | None, pixel: tuple[int, int] | None, cells: tuple[int, int], image: Sequence[float]
) -> Iterator[Line]:
    """`mask` is in the map's `cells`, or else in the pixels of an image with the extent `image`."""
    if mask is not None:
        padded = np.pad(np.asarray(mask, dtype=bool), 1)
        rows, cols = np.nonzero(padded[1:, 1:-1] != padded[:-1, 1:-1])
        down, across = np.nonzero(padded[1:-1, 1:] != padded[1:-1, :-1])
        x = np.r_[cols[:, None] + [0, 1, np.nan], across[:, None] + [0, 0, np.nan]].ravel()
        y = np.r_[rows[:, None] + [0, 0, np.nan], down[:, None] + [0, 1, np.nan]].ravel()
        if mask.shape != cells:
            x, y = x * image[1] / mask.shape[1], y * image[2] / mask.shape[0]
        yield Line("region", x, y, OUTLINE, 1.5)
    if pixel is not None:
        x, y = np.array([0.0, 1, 1, 0, 0]), np.array([0.0, 0, 1, 1, 0])
        yield Line("pixel", pixel[1] + x, pixel[0] + y, OUTLINE, 1.5)
