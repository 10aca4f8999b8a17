"""One feature moved along its slider, under other constraints."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ethik_widget.analysis.holds import held_constraints
from ethik_widget.analysis.paths import unpinned, with_tau
from ethik_widget.analysis.readings import Readings, read_solutions, stack
from ethik_widget.analysis.study import Study
from ethik_widget.engine.arrays import Floats
from ethik_widget.engine.sums import blocks
from ethik_widget.indicators.measures import Measures
from ethik_widget.inputs.table.table import Feature
from ethik_widget.progress import Checkpoint, no_op
from ethik_widget.stress.constraints import observed_mean
from ethik_widget.stress.solution import Solution, solve_each
from ethik_widget.stress.specs import Spec

# The weights of the τ that are solved together are held at once, up to so many values.
_BATCH_VALUES = 1 << 25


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
    walk = partial(_walk, study, taus, measures, band, checkpoint or no_op)
    return study.each_of_many(walk, routes, title, checkpoint)


def _walk(
    study: Study,
    taus: Floats,
    measures: Measures,
    band: float | None,
    checkpoint: Checkpoint,
    route: Route,
) -> tuple[Floats, Readings]:
    given = unpinned(route.given, route.feature)
    held = held_constraints(study, route.hold, route.feature, given)
    specs = [with_tau(given, route.feature.name, tau) for tau in taus]
    stresses = [[*held, *study.plan(spec).constraints] for spec in specs]
    # A feature with gaps has columns of its own at every τ.
    vectors = 1 + len(stresses[0]) * any(
        one.gaps or one.exposure is not None for one in stresses[0]
    )
    most = max(_BATCH_VALUES // (vectors * study.table.held_rows), 1)
    targets, readings = [], []
    for run in blocks(len(taus), -(-len(taus) // -(-len(taus) // most))):
        checkpoint()
        found = solve_each(stresses[run], study.sample, n_jobs=study.n_jobs)
        solutions = [one if isinstance(one, Solution) else None for one in found]
        readings += read_solutions(measures, solutions, band, checkpoint)
        for spec, solution in zip(specs[run], solutions, strict=True):
            targets.append([_target(study, one, spec[one][0], solution) for one in route.reported])
    return np.array(targets), stack(readings)


def _target(study: Study, name: str, tau: float, solution: Solution | None) -> float:
    """The target of a τ; on ranks, that is only known from the weights."""
    slider = study.sliders[name]
    if not slider.ranked:
        return float(slider.target(tau))
    return observed_mean(study.table.values(name), solution.weights) if solution else np.nan
