"""One feature moved along its slider, under other constraints."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from ethik_widget.analysis.batches import Batches
from ethik_widget.analysis.readings import Readings, read_solution, stack
from ethik_widget.analysis.study import Study
from ethik_widget.indicators.measures import Measures
from ethik_widget.inputs.table.table import Feature
from ethik_widget.progress import Checkpoint
from ethik_widget.solver.arrays import Floats
from ethik_widget.solver.errors import InfeasibleStress
from ethik_widget.stress.constraints import Constraint, observed_mean
from ethik_widget.stress.solution import Solution, solve
from ethik_widget.stress.specs import Spec, asks_of, is_position


def with_tau(spec: Spec, name: str, tau: float) -> Spec:
    """`spec` with this τ in place of whatever it asked of the feature's mean."""
    kept = [ask for ask in asks_of(name, spec.get(name, [])) if not is_position(ask)]
    others = {key: asks for key, asks in spec.items() if key != name}
    return Spec({**others, name: [float(tau), *kept]})


def _target(study: Study, name: str, tau: float, solution: Solution | None) -> float:
    """The target of a τ; on ranks, that is only known from the weights."""
    slider = study.sliders[name]
    if not slider.ranked:
        return float(slider.target(tau))
    return observed_mean(study.table.values(name), solution.weights) if solution else np.nan


class Path:
    """Solves one stress after another, each from the last one that could be met."""

    def __init__(self, study: Study, held: Sequence[Constraint], checkpoint: Checkpoint) -> None:
        self._study, self._held, self._checkpoint = study, held, checkpoint
        self.start: Solution | None = None

    def solve(self, spec: Spec) -> Solution | None:
        self._checkpoint()
        constraints = [*self._held, *self._study.plan(spec).constraints]
        try:
            solution = solve(constraints, self._study.sample, start=self.start, explain=False)
        except InfeasibleStress:
            return None
        self.start = solution
        return solution


def walk(
    study: Study,
    feature: Feature,
    taus: Floats,
    measures: Measures,
    *,
    given: Spec,
    held: Sequence[Constraint] = (),
    band: float | None = None,
    checkpoint: Checkpoint,
    reported: Sequence[str],
) -> tuple[Floats, Readings]:
    """At each τ, from 0 outwards: the targets of the `reported` features, and the readings."""
    path = Path(study, held, checkpoint)
    order = np.argsort(taus, kind="stable")
    middle = int(np.abs(taus[order]).argmin())
    targets = np.empty((len(taus), len(reported)))
    specs = [with_tau(given, feature.name, tau) for tau in taus]
    is_ranked = any(study.sliders[name].ranked for name in reported)
    batches = Batches(study, [] if held or is_ranked else specs, measures)
    readings: dict[int, Readings] = {}

    def in_a_batch() -> None:
        readings.update(batches.read(band, checkpoint))

    def at(i: int) -> Solution | None:
        solution = None if i in readings else path.solve(specs[i])
        targets[i] = [_target(study, name, specs[i][name][0], solution) for name in reported]
        if i not in readings:
            readings[i] = read_solution(measures, solution, band, checkpoint)
        return solution

    if study.sample.is_lazy:

        def planned() -> None:
            in_a_batch()
            study.each(at, batches.places)

        apart = [partial(at, i) for i in range(len(taus)) if i not in batches.places]
        study.together(planned, *apart)
    else:
        in_a_batch()
        first = None
        for side in (order[middle:], order[:middle][::-1]):
            path.start = first or path.start
            for i in side:
                solution = at(i)
                first = first or solution
    return targets, stack([readings[i] for i in range(len(taus))])
