"""Stress features one at a time: all the points of many features, solved on their summaries."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ethik_widget.analysis.progress import progress
from ethik_widget.solver.arrays import Floats, Mask
from ethik_widget.solver.marginal.columns import Column, Extent, moved_rows, summarise
from ethik_widget.solver.marginal.statistics import Statistics
from ethik_widget.solver.marginal.summaries import Summary, by_level
from ethik_widget.solver.marginal.swept import Swept, sweep, sweep_to_cost
from ethik_widget.solver.threads import in_threads
from ethik_widget.stress.sliders import Sliders, targets_at

if TYPE_CHECKING:
    from ethik_widget.inputs.table.table import Feature

__all__ = ["KeptSweeps", "Swept", "sweep_cost", "sweep_targets", "sweep_taus"]

# What is solved together. Batches never depend on n_jobs, so neither do the results.
BATCH_FEATURES = 256
BATCH_SUMS = 1 << 21
# On shorter columns, threads spend more time waiting for the interpreter than they save.
THREADED_ROWS = 50_000
KEPT_SUMMARIES = 8

_Columns = Sequence[Floats] | Floats
# Given the features' positions in the sweep, their columns, and the statistics that those share.
_Solve = Callable[[list[int], list[Column], Statistics], Swept]


def sweep_taus(
    sliders: Sliders,
    features: Sequence[Feature],
    columns: Floats,
    supports: Mask,
    taus: Floats,
    *,
    n_jobs: int = 1,
) -> Swept:
    """Each feature at each τ. `targets` holds the features' resulting means, also when ranked."""
    sweeper = _Sweeper(sliders, columns, supports)
    return sweeper.run(features, _at_taus(taus), len(taus), n_jobs)


def sweep_targets(
    sliders: Sliders,
    features: Sequence[Feature],
    columns: Floats,
    supports: Mask,
    targets: Floats,
    *,
    n_jobs: int = 1,
) -> Swept:
    """Each feature at its own row of means; one outside its range is not `feasible`."""
    targets = np.asarray(targets, dtype=float)
    on_values = Sliders(
        sliders.table, sliders.weights, alpha=sliders.alpha, tail_rule=sliders.tail_rule
    )
    if all(sliders.scale_of(feature.column) == "value" for feature in features):
        on_values = sliders

    def solve(places: list[int], prepared: list[Column], stats: Statistics) -> Swept:
        return sweep(prepared, stats, targets[places])

    return _Sweeper(on_values, columns, supports).run(features, solve, targets.shape[1], n_jobs)


def sweep_cost(
    sliders: Sliders,
    features: Sequence[Feature],
    columns: Floats,
    supports: Mask,
    kl: float,
    *,
    n_jobs: int = 1,
) -> Swept:
    """Each feature down, then up, until KL reaches `kl` or the mean reaches its boundary."""

    def solve(_: list[int], prepared: list[Column], stats: Statistics) -> Swept:
        return sweep_to_cost(prepared, stats, kl)

    return _Sweeper(sliders, columns, supports).run(features, solve, 2, n_jobs)


class KeptSweeps:
    """The summaries of the features used last, so that a drag costs the same at any n.

    They share one set of statistics, which on a long table is nearly all of their memory.
    """

    def __init__(self, sliders: Sliders, columns: _Columns, supports: Mask) -> None:
        self._sweeper = _Sweeper(sliders, columns, supports)
        self.prepare = lru_cache(KEPT_SUMMARIES)(partial(_prepare_one, self._sweeper))

    def at_taus(self, feature: Feature, taus: Floats | Sequence[float]) -> Swept:
        prepared, stats = self.prepare(feature)
        swept = _at_taus(np.asarray(taus, dtype=float))([0], prepared, stats)
        return self._sweeper.in_own_values(feature, prepared[0], swept)


def _prepare_one(sweeper: _Sweeper, feature: Feature) -> tuple[list[Column], Statistics]:
    return sweeper.prepare([feature])


def _at_taus(taus: Floats) -> _Solve:
    def solve(_: list[int], prepared: list[Column], stats: Statistics) -> Swept:
        _, lo, centre, hi, _, _ = np.array([c.extent for c in prepared]).T[..., None]
        return sweep(prepared, stats, targets_at(taus, lo, centre, hi))

    return solve


class _Batch(NamedTuple):
    places: list[int]
    columns: list[Column]
    stats: Statistics


class _Sweeper:
    """Summarises a table's columns, on threads, and solves their summaries in batches."""

    def __init__(self, sliders: Sliders, columns: _Columns, supports: Mask) -> None:
        self._sliders, self._table = sliders, sliders.table
        self._columns = columns
        self._supports = np.reshape(supports, (len(supports), self._table.n_rows))
        self._stats = Statistics(columns, self._supports, sliders.weights)

    def run(self, features: Sequence[Feature], solve: _Solve, points: int, n_jobs: int) -> Swept:
        def prepare(places: list[int]) -> _Batch:
            return _Batch(places, *self.prepare([features[place] for place in places]))

        # A column's levels share one pass. A ranked feature has statistics of its own.
        groups: dict[tuple[str, bool], list[int]] = {}
        for place, feature in enumerate(features):
            groups.setdefault((feature.column, self._sliders.is_ranked(feature)), []).append(place)
        threads = n_jobs if self._table.n_rows >= THREADED_ROWS else 1
        prepared = in_threads(prepare, list(groups.values()), threads)
        whole = Swept.blank(len(features), points, len(self._columns), len(self._supports))
        for batch in _merged(progress(prepared, len(groups), "Stressing features")):
            swept = self.in_own_values(features[batch.places[0]], batch.columns[0], solve(*batch))
            for array, part in zip(whole, swept, strict=True):
                array[batch.places] = part
        return whole

    def prepare(self, features: Sequence[Feature]) -> tuple[list[Column], Statistics]:
        stats = self._stats
        if self._sliders.is_ranked(features[0]):
            deviations = self._table.values(features[0].name) - self._sliders[features[0].name].mean
            columns = [*self._columns, np.nan_to_num(deviations, copy=False)]
            stats = Statistics(columns, self._supports, self._sliders.weights)
        levels: dict[str, list[Summary]] = {}
        return [self._column(feature, stats, levels) for feature in features], stats

    def _column(
        self, feature: Feature, stats: Statistics, levels: dict[str, list[Summary]]
    ) -> Column:
        def read() -> Floats:
            return self._sliders.stressed_values(feature.name)

        slider = self._sliders[feature.name]
        sd = 12**-0.5 if slider.ranked else slider.sd
        extent = Extent(slider.floor, slider.lo, slider.centre, slider.hi, slider.ceiling, sd)
        source: Any = self._table.columns[feature.column]
        if not hasattr(source, "codes") or slider.floor == slider.ceiling:
            return summarise(read, stats, extent, has_missing=feature.has_missing)
        if feature.column not in levels:
            levels[feature.column] = by_level(source.codes, len(source.levels), stats)
        place = source.levels.index(feature.level) if feature.kind == "level" else -1
        summary = levels[feature.column][place]
        return Column(extent, summary, lambda: moved_rows(read(), stats, has_missing=False))

    def in_own_values(self, feature: Feature, column: Column, swept: Swept) -> Swept:
        """For a ranked feature, report the mean of its values, which is the last statistic."""
        slider = self._sliders[feature.name]
        if not slider.ranked:
            return swept
        missing = 0.0 if column.rest is None else column.rest[0] / self._stats.totals[0]
        shift = np.where(swept.xi == 0, 0.0, swept.means[..., -1] / (1 - missing))
        targets = np.clip(slider.mean + shift, slider.minimum, slider.maximum)
        targets[swept.xi == -np.inf], targets[swept.xi == np.inf] = slider.minimum, slider.maximum
        return swept._replace(targets=targets, means=swept.means[..., :-1])


def _merged(batches: Iterable[_Batch]) -> Iterator[_Batch]:
    """Neighbours with the same statistics, joined for as long as they stay small."""
    held, sums = None, 0
    for batch in batches:
        full = held and (len(held.places) >= BATCH_FEATURES or sums >= BATCH_SUMS)
        if held and (full or held.stats is not batch.stats):
            yield held
            held, sums = None, 0
        held = held or _Batch([], [], batch.stats)
        held.places.extend(batch.places)
        held.columns.extend(batch.columns)
        sums += sum(column.summary.masses.size for column in batch.columns if column.summary)
    if held:
        yield held
