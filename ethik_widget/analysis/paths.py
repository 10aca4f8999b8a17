"""Stresses that lie near each other, solved in turn."""

from collections.abc import Sequence

from ethik_widget.analysis.study import Study
from ethik_widget.engine.errors import InfeasibleStress
from ethik_widget.inputs.table.columns import Feature
from ethik_widget.progress import Checkpoint
from ethik_widget.stress.constraints import Constraint
from ethik_widget.stress.solution import Solution, solve
from ethik_widget.stress.specs import Shares, Spec, asks_of, is_position


def with_tau(spec: Spec, name: str, tau: float) -> Spec:
    """`spec` with this τ in place of whatever it asked of the feature's mean."""
    kept = [ask for ask in asks_of(name, spec.get(name, [])) if not is_position(ask)]
    others = {key: asks for key, asks in spec.items() if key != name}
    return Spec({**others, name: [float(tau), *kept]})


def unpinned(spec: Spec, feature: Feature) -> Spec:
    """`spec` less any shares that leave the feature's mean no room, as those of a match do."""
    own = {feature.name, feature.column} if feature.kind != "missing" else set()
    asked = ((key, ask) for key in own for ask in asks_of(key, spec.get(key, [])))
    pinned = [key for key, ask in asked if isinstance(ask, Shares) and ask._pins_mean]
    return Spec((key, asks) for key, asks in spec.items() if key not in pinned) if pinned else spec


class Path:
    """Solves one stress after another, each from the last one that could be met."""

    def __init__(self, study: Study, held: Sequence[Constraint], checkpoint: Checkpoint) -> None:
        self._study, self._held, self._checkpoint = study, held, checkpoint
        self.start: Solution | None = None

    def solve(self, spec: Spec) -> Solution | None:
        self._checkpoint()
        study = self._study
        constraints = [*self._held, *study.plan(spec).constraints]
        try:
            solution = solve(
                constraints, study.sample, start=self.start, explain=False, n_jobs=study.n_jobs
            )
        except InfeasibleStress:
            return None
        self.start = solution
        return solution
