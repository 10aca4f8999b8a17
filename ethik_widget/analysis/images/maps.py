"""How far each cell of an image moves an indicator, from summaries that a slider can reuse."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ethik_widget.analysis.chance import Chance
from ethik_widget.analysis.images.cells import Cells
from ethik_widget.analysis.study import Study
from ethik_widget.analysis.summaries import Variables
from ethik_widget.analysis.sweep import Sweeper
from ethik_widget.engine.arrays import Floats, Mask
from ethik_widget.engine.summaries.columns import Column, Extent, moved_rows, summarise
from ethik_widget.engine.summaries.histograms import summarise_counts
from ethik_widget.engine.summaries.quantiles import mid_ranks, spread
from ethik_widget.engine.summaries.statistics import Statistics
from ethik_widget.engine.summaries.swept import Swept
from ethik_widget.indicators.measures import Measures
from ethik_widget.indicators.status import OK
from ethik_widget.progress import Checkpoint, no_op
from ethik_widget.stress.sliders import slider_ends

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
    chance: Floats  # the change that chance alone could give, at 5% over all the maps

    @property
    def by_chance(self) -> Mask:
        return np.asarray((np.abs(self.value) <= self.chance) & (self.value != 0))

    @property
    def doubtful(self) -> Mask:
        """Where there is a value, but not one to rely on."""
        return np.asarray((self.status != OK) & np.isfinite(self.value))

    @property
    def strongest(self) -> tuple[int, int]:
        """Of maps (keys, h, w), the cell with the largest change, a sound one if any moves."""
        sizes = np.nan_to_num(np.abs(self.value))
        sound = np.where(self.doubtful, 0.0, sizes)
        largest = (sound if sound.any() else sizes).max(axis=0)
        return divmod(int(largest.argmax()), largest.shape[1])


class PixelMaps(Variables):
    """The cells of a map as `Variables`. The summaries for the last measures stay, if they fit."""

    def __init__(self, cells: Cells, study: Study) -> None:
        self._cells, self._study = cells, study
        self.weights, self.n_jobs = study.sample.weights, study.n_jobs
        counted = study.scale == "value" and (cells.levels or np.inf) <= MOST_LEVELS
        self._levels = cells.levels if counted else None
        self._last: Sweeper | None = None
        self._chance: tuple[Chance | None, Any] = None, None

    def __reduce__(self) -> tuple[type, tuple[Cells, Study]]:
        return PixelMaps, (self._cells, self._study)

    def changes(self, measures: Measures, taus: Floats, checkpoint: Checkpoint | None) -> Changes:
        """Each key's value at each later τ less that at the first: (cells, τ − 1, keys)."""
        cells, sweeper = range(math.prod(self._cells.shape)), self._last
        if sweeper is None or sweeper.measures is not measures:
            sums = len(cells) * (self._levels or 256) * (measures.width + 1)
            keeps = max(sums, measures.width * self._cells.n) <= KEPT_SUMS
            self._last = sweeper = Sweeper(self._study, measures, keeps=keeps, variables=self)
        found = sweeper.along(cells, taus, checkpoint=checkpoint)
        _, readings, lone, rests_on, _ = found
        assert lone is not None
        chance, effects = self._chance
        if chance is None or chance.measures is not measures:
            chance = Chance(measures, checkpoint or no_op)
            effects = chance.design_effects(map(self.values, cells))
            self._chance = chance, effects
        levels = np.empty(readings.value.shape)
        for indicator in dict.fromkeys(measures.indicators):
            keys = [k for k, one in enumerate(measures.indicators) if one == indicator]
            # A class is chosen with all in view, so its map shares the risk with the others'.
            labels = {measures.keys[k].label for k in keys}
            others = 1 if None in labels else len(measures.sample.outcomes.classes) // len(labels)
            levels[..., keys] = np.nan_to_num(
                chance.levels(found, len(cells) * others, keys=keys, design_effects=effects)
            )
        moved = ((lone.xi[:, 1:] != 0) | (lone.xi[:, :1] != 0))[..., None]
        value, status = readings.value, readings.status
        return Changes(
            np.where(moved, value[:, 1:] - value[:, :1], 0.0),
            np.where(moved, np.minimum(rests_on[:, 1:], rests_on[:, :1]), np.inf),
            # The statuses run from the worst to "ok".
            np.where(moved, np.minimum(status[:, 1:], status[:, :1]), np.int8(OK)),
            levels[:, 1:] + levels[:, :1],
        )

    def groups(self, chosen: Sequence[int], stats: Statistics) -> list[list[int]]:
        per_cell = len(stats.channels) * (self._levels or 256)
        size = min(max(PIECE_SUMS // per_cell, 1), PIECE_CELLS)
        return [list(chosen[start : start + size]) for start in range(0, len(chosen), size)]

    def summarise(self, group: Sequence[int], stats: Statistics) -> tuple[list[Column], Statistics]:
        if self._levels is None:
            return [self._column(cell, stats) for cell in group], stats
        codes = self._cells.sums[:, group[0] : group[-1] + 1]
        return summarise_counts(codes, self._levels, stats, self._study.alpha), stats

    def values(self, variable: int) -> Floats:
        values = self._cells.sums[:, variable].astype(float)
        return mid_ranks(values, self.weights) if self._study.scale == "rank" else values

    def reported(self, variable: int, column: Column, swept: Swept) -> Swept:
        return swept

    def _column(self, cell: int, stats: Statistics) -> Column:
        values = self.values(cell)
        counted, moved = moved_rows(values, stats, has_missing=False)
        found = spread(counted, moved.weights, self._study.alpha)
        lo, hi = slider_ends(found, tail_rule=False)
        extent = Extent(found.low.extreme, lo, found.mean, hi, found.high.extreme, found.sd)
        return summarise(partial(self.values, cell), stats, extent, values=values)
