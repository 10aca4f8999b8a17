"""How far each cell of an image moves an indicator, from summaries that a slider can reuse."""

from collections.abc import Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ethik_widget.analysis.images.cells import Cells
from ethik_widget.analysis.progress import progress
from ethik_widget.analysis.readings import Checkpoint
from ethik_widget.analysis.study import Study
from ethik_widget.indicators.measures import Measures
from ethik_widget.indicators.status import STATUSES, status_codes
from ethik_widget.solver.arrays import Floats, Mask
from ethik_widget.solver.marginal.columns import Column, Extent, moved_rows, summarise
from ethik_widget.solver.marginal.histograms import summarise_counts
from ethik_widget.solver.marginal.quantiles import mid_ranks, spread
from ethik_widget.solver.marginal.statistics import Statistics
from ethik_widget.solver.marginal.swept import Swept, sweep
from ethik_widget.solver.threads import in_threads
from ethik_widget.stress.sliders import slider_ends, targets_at

# The sum of three bytes still has few enough values to count them all.
MOST_LEVELS = 766
# Sums, over all cells, nodes and channels, in one piece of work and kept between maps.
PIECE_SUMS = 1 << 20
KEPT_SUMS = 1 << 25
PIECE_CELLS = 256


class Changes(NamedTuple):
    """Differences between two stresses, each judged by the weaker of the two."""

    value: Floats
    rests_on: Floats  # effective images; infinite for a cell that does not move, which is exactly 0
    status: NDArray[np.int8]

    @property
    def doubtful(self) -> Mask:
        """Where there is a value, but not one to rely on."""
        return np.asarray((STATUSES != "ok")[self.status] & np.isfinite(self.value))

    @property
    def strongest(self) -> tuple[int, int]:
        """Of maps (keys, h, w), the cell with the largest change, a sound one if any moves."""
        sizes = np.nan_to_num(np.abs(self.value))
        sound = np.where(self.doubtful, 0.0, sizes)
        largest = (sound if sound.any() else sizes).max(axis=0)
        return divmod(int(largest.argmax()), largest.shape[1])


class PixelMaps:
    def __init__(self, cells: Cells, study: Study) -> None:
        self._cells, self._study = cells, study
        self._count = cells.shape[0] * cells.shape[1]
        counted = study.scale == "value" and (cells.levels or np.inf) <= MOST_LEVELS
        self._levels = cells.levels if counted else None
        self._kept: tuple[Measures, Statistics, list[list[Column]]] | None = None

    def __reduce__(self) -> tuple[type, tuple[Cells, Study]]:
        return PixelMaps, (self._cells, self._study)

    def changes(self, measures: Measures, taus: Floats, checkpoint: Checkpoint | None) -> Changes:
        """Each key's value at each later τ less that at the first: (cells, τ − 1, keys)."""
        if not measures.smooth:
            return self._scored(measures, taus, checkpoint)
        return _joined([self._smooth(piece, taus, checkpoint) for piece in measures.pieces()], 2)

    def _smooth(self, measures: Measures, taus: Floats, checkpoint: Checkpoint | None) -> Changes:
        kept = self._kept if self._kept and self._kept[0] is measures else None
        weights = self._study.sample.weights
        stats = kept[1] if kept else Statistics(measures.columns, measures.supports, weights)
        per_cell = len(stats.channels) * (self._levels or 256)
        size = min(max(PIECE_SUMS // per_cell, 1), PIECE_CELLS)
        keep = per_cell * self._count <= KEPT_SUMS

        def work(start: int) -> tuple[list[Column], Changes]:
            columns = kept[2][start // size] if kept else self._summarise(start, size, stats)
            swept = sweep(columns, stats, _targets(columns, taus))
            return columns if keep else [], _changes(measures, swept, measures.values(swept.means))

        starts = range(0, self._count, size)
        results = in_threads(work, starts, 1 if kept else self._study.n_jobs)
        pieces = list(_watched(results, len(starts), checkpoint))
        if keep:
            self._kept = measures, stats, [columns for columns, _ in pieces]
        return _joined([changes for _, changes in pieces], 0)

    def _scored(self, measures: Measures, taus: Floats, checkpoint: Checkpoint | None) -> Changes:
        """`auc` and callables need every row's weight, cell by cell."""
        base = self._study.base_weights
        stats = Statistics(measures.columns, measures.supports, self._study.sample.weights)

        def value(values: Floats, column: Column, xi: float) -> Floats:
            if xi == 0:
                return measures.baseline
            end = column.extent.maximum if xi > 0 else column.extent.minimum
            # A row of no weight may lie beyond the end.
            factors = values == end if np.isinf(xi) else np.exp(np.minimum(xi * (values - end), 0))
            weights = base * factors
            return measures.evaluate(weights / weights.mean())

        parts = []
        for cell in _watched(range(self._count), self._count, checkpoint):
            values, column = self._values(cell), self._column(cell, stats)
            swept = sweep([column], stats, _targets([column], taus))
            scored = np.array([[value(values, column, xi) for xi in swept.xi[0]]])
            parts.append(_changes(measures, swept, scored))
        return _joined(parts, 0)

    def _summarise(self, start: int, size: int, stats: Statistics) -> list[Column]:
        stop = min(start + size, self._count)
        if self._levels is None:
            return [self._column(cell, stats) for cell in range(start, stop)]
        codes = self._cells.sums[:, start:stop]
        return summarise_counts(codes, self._levels, stats, self._study.alpha)

    def _values(self, cell: int) -> Floats:
        values = self._cells.sums[:, cell].astype(float)
        weights = self._study.sample.weights
        return mid_ranks(values, weights) if self._study.scale == "rank" else values

    def _column(self, cell: int, stats: Statistics) -> Column:
        values = self._values(cell)
        counted, moved = moved_rows(values, stats, has_missing=False)
        found = spread(counted, moved.weights, self._study.alpha)
        lo, hi = slider_ends(found, tail_rule=False)
        extent = Extent(found.low.extreme, lo, found.mean, hi, found.high.extreme, found.sd)
        return summarise(partial(self._values, cell), stats, extent, values=values)


def _changes(measures: Measures, swept: Swept, values: Floats) -> Changes:
    moved = ((swept.xi[:, 1:] != 0) | (swept.xi[:, :1] != 0))[..., None]
    sizes = measures.rests_on(swept.means, swept.support_ess, swept.ess)
    rests_on = np.where(moved, np.minimum(sizes[:, 1:], sizes[:, :1]), np.inf)
    kl, leverage = (np.maximum(a[:, 1:], a[:, :1])[..., None] for a in (swept.kl, swept.leverage))
    value = np.where(moved, values[:, 1:] - values[:, :1], 0.0)
    return Changes(value, rests_on, status_codes(rests_on, kl, leverage))


def _joined(parts: list[Changes], axis: int) -> Changes:
    return Changes(*(np.concatenate(arrays, axis) for arrays in zip(*parts, strict=True)))


def _targets(columns: list[Column], taus: Floats) -> Floats:
    _, lo, centre, hi, _, _ = np.array([column.extent for column in columns]).T[..., None]
    return targets_at(taus, lo, centre, hi)


def _watched(steps: Iterable[Any], total: int, checkpoint: Checkpoint | None) -> Iterable[Any]:
    """A caller that can interrupt the work shows its progress in its own way."""
    for step in steps if checkpoint else progress(steps, total, "Stressing pixels"):
        yield step
        if checkpoint:
            checkpoint()
