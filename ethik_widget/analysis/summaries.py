"""Variables stressed one at a time, with all the points of many solved on their summaries."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ethik_widget.cache import Cache
from ethik_widget.engine.arrays import Floats, Mask
from ethik_widget.engine.rows.ordered import describe
from ethik_widget.engine.rows.vectors import alongside, each, ones_like
from ethik_widget.engine.summaries.columns import Column, Extent, moved_rows, summarise
from ethik_widget.engine.summaries.partitioned import LazyColumn, LazyStatistics
from ethik_widget.engine.summaries.statistics import Statistics
from ethik_widget.engine.summaries.summaries import Summary, by_level
from ethik_widget.engine.summaries.swept import Swept, sweep, sweep_to_cost
from ethik_widget.engine.summaries.weights import tilt_column, tilt_lazy_column
from ethik_widget.engine.threads import in_threads
from ethik_widget.inputs.table.table import Feature
from ethik_widget.progress import Checkpoint, progress
from ethik_widget.stress.sliders import Sliders, targets_at

# What is solved together. Batches never depend on n_jobs, so neither do the results.
BATCH_VARIABLES = 256
BATCH_SUMS = 1 << 21
# On shorter columns, threads spend more time waiting for the interpreter than they save.
THREADED_ROWS = 50_000


class Budget(NamedTuple):
    """Two points: down, then up, until KL reaches `kl` or the mean reaches its boundary."""

    kl: float


class Targets(NamedTuple):
    """A row of means for each variable; one outside its range is not feasible."""

    means: Floats


# Or else the τ, which every variable shares.
Points = Budget | Targets | Floats
Read = Callable[[tuple[int, int], Floats], None]


class Variables(ABC):
    """What can be stressed one at a time: a table's features, or the cells of images."""

    weights: Floats | None
    n_jobs: int

    def statistics(self, columns: Any, supports: Any) -> Statistics:
        return Statistics(columns, supports, self.weights)

    def each(self, work: Callable[[Any], Any], groups: Sequence[Any]) -> Iterable[Any]:
        return in_threads(work, groups, self.n_jobs)

    def at_each_tilt(
        self, read: Read, chosen: Sequence[Any], xi: Floats, checkpoint: Checkpoint | None
    ) -> None:
        """`read` the rows' weights at each (variable, point) that moves, from a summary's ξ."""
        for row, variable in enumerate(progress(chosen, len(chosen), "rows", checkpoint)):
            for point, weights in tilt_column(self.values(variable), self.weights, xi[row]):
                read((row, point), weights)
                if checkpoint:
                    checkpoint()

    @abstractmethod
    def groups(self, chosen: Sequence[Any], stats: Statistics) -> list[list[int]]:
        """The positions of those that one pass summarises together."""

    @abstractmethod
    def summarise(self, group: Sequence[Any], stats: Statistics) -> tuple[list[Column], Statistics]:
        """Their summaries, and the statistics that those hold."""

    @abstractmethod
    def values(self, variable: Any) -> Floats:
        """What τ acts on, on every row."""

    @abstractmethod
    def reported(self, variable: Any, column: Column, swept: Swept) -> Swept:
        """A batch's results, with targets in the unit of its variables."""


class _Batch(NamedTuple):
    places: list[int]
    columns: list[Column]
    stats: Statistics


class Summaries:
    """The means of `columns` as each variable is tilted.

    The summaries used last stay, up to `kept_bytes`, so that a drag costs the same at any n. They
    share one set of statistics, which on a long table is nearly all of their memory.
    """

    def __init__(
        self,
        variables: Variables,
        columns: Sequence[Floats] | Floats,
        supports: Mask,
        kept_bytes: int = 0,
    ) -> None:
        self._variables, self._shape = variables, (len(columns), len(supports))
        self._stats, self._kept = variables.statistics(columns, supports), Cache(kept_bytes)

    def prepare(self, *group: Any) -> tuple[list[Column], Statistics]:
        return self._kept.get(group, lambda: self._variables.summarise(group, self._stats))

    def solve(
        self, chosen: Sequence[Any], points: Points, checkpoint: Checkpoint | None = None
    ) -> Swept:
        def prepare(places: list[int]) -> _Batch:
            return _Batch(places, *self.prepare(*(chosen[place] for place in places)))

        groups = self._variables.groups(chosen, self._stats)
        prepared = self._variables.each(prepare, groups)
        count = 2 if isinstance(points, Budget) else np.shape(points)[-1]
        whole = Swept.blank(len(chosen), count, *self._shape)
        for batch in _merged(progress(prepared, len(groups), "summaries", checkpoint)):
            first = chosen[batch.places[0]]
            swept = self._variables.reported(first, batch.columns[0], _solve(batch, points))
            for array, part in zip(whole, swept, strict=True):
                array[batch.places] = part
        return whole


def _solve(batch: _Batch, points: Points) -> Swept:
    places, columns, stats = batch
    if isinstance(points, Budget):
        return sweep_to_cost(columns, stats, points.kl)
    if isinstance(points, Targets):
        return sweep(columns, stats, points.means[places])
    _, lo, centre, hi, _, _ = np.array([column.extent for column in columns]).T[..., None]
    return sweep(columns, stats, targets_at(points, lo, centre, hi))


def _merged(batches: Iterable[_Batch]) -> Iterator[_Batch]:
    """Neighbours with the same statistics, joined for as long as they stay small."""
    held, sums = None, 0
    for batch in batches:
        full = held and (len(held.places) >= BATCH_VARIABLES or sums >= BATCH_SUMS)
        if held and (full or held.stats is not batch.stats):
            yield held
            held, sums = None, 0
        held = held or _Batch([], [], batch.stats)
        held.places.extend(batch.places)
        held.columns.extend(batch.columns)
        sums += sum(column.summary.masses.size for column in batch.columns if column.summary)
    if held:
        yield held


class Features(Variables):
    """A table's features as `Variables`."""

    def __init__(self, sliders: Sliders, n_jobs: int = 1) -> None:
        self._sliders, self._table, self.weights = sliders, sliders.table, sliders.weights
        self.n_jobs = n_jobs if self._table.n_rows >= THREADED_ROWS else 1

    def groups(self, chosen: Sequence[Feature], stats: Statistics) -> list[list[int]]:
        """A column's levels share one pass. A ranked feature has statistics of its own."""
        groups: dict[tuple[str, bool], list[int]] = {}
        for place, feature in enumerate(chosen):
            groups.setdefault((feature.column, self._sliders.is_ranked(feature)), []).append(place)
        return list(groups.values())

    def summarise(
        self, group: Sequence[Feature], stats: Statistics
    ) -> tuple[list[Column], Statistics]:
        if self._sliders.is_ranked(group[0]):
            deviations = self._table.values(group[0].name) - self._sliders[group[0].name].mean
            stats = stats.with_column(np.nan_to_num(deviations, copy=False))
        levels: dict[str, list[Summary]] = {}
        return [self._column(feature, stats, levels) for feature in group], stats

    def values(self, variable: Feature) -> Floats:
        return self._sliders.stressed_values(variable.name)

    def reported(self, variable: Feature, column: Column, swept: Swept) -> Swept:
        """For a ranked feature, the mean of its values, which is the last of its statistics."""
        slider = self._sliders[variable.name]
        if not slider.ranked:
            return swept
        # The weights have mean 1.
        missing = 0.0 if column.rest is None else column.rest[0] / self._table.n_rows
        shift = np.where(swept.xi == 0, 0.0, swept.means[..., -1] / (1 - missing))
        targets = np.clip(slider.mean + shift, slider.minimum, slider.maximum)
        targets[swept.xi == -np.inf], targets[swept.xi == np.inf] = slider.minimum, slider.maximum
        return swept._replace(
            targets=targets, means=swept.means[..., :-1], effects=swept.effects[..., :-1]
        )

    def _column(
        self, feature: Feature, stats: Statistics, levels: dict[str, list[Summary]]
    ) -> Column:
        def read() -> Floats:
            return self.values(feature)

        slider = self._sliders[feature.name]
        sd = 12**-0.5 if slider.ranked else slider.sd
        extent = Extent(slider.floor, slider.lo, slider.centre, slider.hi, slider.ceiling, sd)
        source: Any = self._table.columns[feature.column]
        if not hasattr(source, "codes") or slider.floor == slider.ceiling:
            return summarise(
                read, stats, extent, has_missing=feature.has_missing, short_tails=slider.short_tails
            )
        if feature.column not in levels:
            levels[feature.column] = by_level(source.codes, len(source.levels), stats)
        place = source.levels.index(feature.level) if feature.kind == "level" else -1
        summary = levels[feature.column][place]
        return Column(extent, summary, lambda: moved_rows(read(), stats, has_missing=False))


class _LazyFeatures(Features):
    """The features of a table in partitions. All those that are asked for share one pass."""

    def statistics(self, columns: Any, supports: Any) -> Statistics:
        return LazyStatistics(columns, supports, self.weights, ones_like(self._table.index))

    def each(self, work: Callable[[Any], Any], groups: Sequence[Any]) -> Iterable[Any]:
        return each(work, groups, self._table.index)

    def summarise(self, group: Sequence[Feature], stats: Any) -> tuple[list[Column], Statistics]:
        columns = partial(
            each, lambda feature: self._lazy_column(feature, stats), group, stats.rows
        )
        return alongside(stats.rows, columns, lambda: stats.ranges), stats

    def at_each_tilt(
        self, read: Read, chosen: Sequence[Any], xi: Floats, checkpoint: Checkpoint | None
    ) -> None:
        base = ones_like(self._table.index) if self.weights is None else self.weights

        def at(place: Any) -> None:
            slider = self._sliders[chosen[place[0]].name]
            end = slider.maximum if xi[place] > 0 else slider.minimum
            own = self.values(slider.feature), base, end, abs(xi[place])
            read(place, tilt_lazy_column(*own, slider.feature.has_missing))

        each(at, map(tuple, np.argwhere(np.abs(xi) > 0).tolist()), base)

    def _lazy_column(self, feature: Feature, stats: LazyStatistics) -> Column:
        slider, values = self._sliders[feature.name], self.values(feature)
        extent = Extent(
            slider.floor, slider.lo, slider.centre, slider.hi, slider.ceiling, slider.sd
        )
        source: Any = self._table.columns[feature.column]
        if slider.floor == slider.ceiling:
            return LazyColumn(extent, values, stats)
        if hasattr(source, "codes"):
            place = source.levels.index(feature.level) if feature.kind == "level" else -1
            summary = by_level(source.codes, len(source.levels), stats)[place]
            return LazyColumn(extent, values, stats, summary=summary)
        found = describe(values, self.weights, self._sliders.alpha)
        assert found is not None
        return LazyColumn(extent, values, stats, description=found)


def features_of(sliders: Sliders, n_jobs: int = 1) -> Features:
    return (Features if sliders.table.has_all_rows else _LazyFeatures)(sliders, n_jobs)
