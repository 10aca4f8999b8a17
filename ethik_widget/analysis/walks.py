"""One feature moved along its slider, under other constraints."""

from collections.abc import Sequence
from contextlib import closing
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ethik_widget.analysis.batches import Batches, may_batch
from ethik_widget.analysis.holds import held_constraints
from ethik_widget.analysis.paths import Path, unpinned, with_tau
from ethik_widget.analysis.readings import Readings, read_solution, stack
from ethik_widget.analysis.study import Study
from ethik_widget.indicators.measures import Measures
from ethik_widget.inputs.table.table import Feature
from ethik_widget.progress import Checkpoint, no_op
from ethik_widget.solver.arrays import Floats
from ethik_widget.solver.threads import in_threads
from ethik_widget.stress.constraints import observed_mean
from ethik_widget.stress.solution import Solution
from ethik_widget.stress.specs import Spec


class Route(NamedTuple):
    """A feature to move, what is asked of the others, and the features whose targets are wanted."""

    feature: Feature
    given: Spec
    reported: Sequence[str]
    hold: Any = None


def walk_each(
    study: Study,
    routes: Sequence[Route],
    taus: Floats,
    measures: Measures,
    *,
    band: float | None = None,
    title: str,
    checkpoint: Checkpoint | None,
) -> list[tuple[Floats, Readings]]:
    """For each route, at each τ: the reported targets, and the readings."""
    begin = partial(_Walk, study, taus, measures, band, checkpoint or no_op)
    is_held = any(route.hold is not None for route in routes)
    if is_held or study.n_jobs == 1 or study.sample.is_lazy or not may_batch(study, measures, band):
        return study.each_of_many(
            lambda route: begin(route, study.n_jobs).finish(), routes, title, checkpoint
        )
    # Built now, or each thread would build its own.
    _ = measures.columns, measures.supports
    # Two batches at a time share the cores, which would idle between the passes of one.
    half = -(-study.n_jobs // 2)
    turns = [(route, study.n_jobs if route is routes[-1] else half) for route in routes]
    with closing(in_threads(lambda turn: begin(*turn), turns, 2)) as begun:
        return study.each_of_many(lambda _: next(begun).finish(), routes, title, checkpoint)


class _Walk:
    """Making one reads what a batch can give of a table in memory. `finish` solves the rest."""

    def __init__(
        self,
        study: Study,
        taus: Floats,
        measures: Measures,
        band: float | None,
        checkpoint: Checkpoint,
        route: Route,
        n_jobs: int,
    ) -> None:
        self._study, self._taus, self._measures = study, taus, measures
        self._band, self._checkpoint, self._reported = band, checkpoint, route.reported
        given = unpinned(route.given, route.feature)
        self._held = held_constraints(study, route.hold, route.feature, given)
        self._path = Path(study, self._held, checkpoint)
        self._specs = [with_tau(given, route.feature.name, tau) for tau in taus]
        self._targets = np.empty((len(taus), len(route.reported)))
        self._readings: dict[int, Readings] = {}
        if not study.sample.is_lazy:
            self._readings = self._batches().read(n_jobs, checkpoint)

    def finish(self) -> tuple[Floats, Readings]:
        if self._study.sample.is_lazy:
            self._side_by_side()
        else:
            self._outwards()
        return self._targets, stack([self._readings[i] for i in range(len(self._taus))])

    def _batches(self) -> Batches:
        is_ranked = any(self._study.sliders[name].ranked for name in self._reported)
        specs = [] if self._held or is_ranked else self._specs
        return Batches(self._study, specs, self._measures, self._band)

    def _outwards(self) -> None:
        """From the τ nearest to 0, each started from the one before."""
        order = np.argsort(self._taus, kind="stable")
        middle, first = int(np.abs(self._taus[order]).argmin()), None
        for side in (order[middle:], order[:middle][::-1]):
            self._path.start = first or self._path.start
            for i in side:
                solution = self._read(i)
                first = first or solution

    def _side_by_side(self) -> None:
        """On partitions, the batch and the other points share their passes."""
        batches = self._batches()

        def planned() -> None:
            self._readings.update(batches.read(self._study.n_jobs, self._checkpoint))
            self._study.each(self._read, batches.places)

        apart = [i for i in range(len(self._taus)) if i not in batches.places]
        self._study.together(planned, *(partial(self._read, i) for i in apart))

    def _read(self, i: int) -> Solution | None:
        spec, study = self._specs[i], self._study
        solution = None if i in self._readings else self._path.solve(spec)
        self._targets[i] = [_target(study, one, spec[one][0], solution) for one in self._reported]
        if i not in self._readings:
            self._readings[i] = read_solution(
                self._measures, solution, self._band, self._checkpoint
            )
        return solution


def _target(study: Study, name: str, tau: float, solution: Solution | None) -> float:
    """The target of a τ; on ranks, that is only known from the weights."""
    slider = study.sliders[name]
    if not slider.ranked:
        return float(slider.target(tau))
    return observed_mean(study.table.values(name), solution.weights) if solution else np.nan
