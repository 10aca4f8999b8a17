"""Constraints solved together, with the rule for missing values."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ethik_widget.inputs.limits import check_constraints
from ethik_widget.inputs.sample import Sample
from ethik_widget.inputs.table.table import Table
from ethik_widget.memo import cached_property
from ethik_widget.messages import Message, private, say
from ethik_widget.solver.arrays import Floats
from ethik_widget.solver.errors import InfeasibleStress
from ethik_widget.solver.joint.projector import Projection, Projector, Tilt
from ethik_widget.solver.lazy.projector import projector_of
from ethik_widget.solver.lazy.vectors import is_lazy, itself, total
from ethik_widget.solver.sums import products
from ethik_widget.solver.threads import share_out
from ethik_widget.stress import formats
from ethik_widget.stress.constraints import Constraint
from ethik_widget.stress.fit import StressFit


@dataclass(frozen=True, eq=False)
class Solution:
    """A stress's constraints, solved: its tilt, and what is needed to solve a nearby one."""

    constraints: tuple[Constraint, ...]
    projector: Projector
    target: Floats
    tilt: Tilt
    # The solution of the complete features alone, which set the shares of missing rows.
    complete: "Solution | None" = None
    # The constraints on those shares, which come first.
    missing: tuple[Constraint, ...] = ()
    # The effective size of the table that the targets were read from; infinite if they are given.
    target_rows: float = math.inf

    @property
    def weights(self) -> Floats:
        return self.tilt.weights

    @property
    def projection(self) -> Projection:
        return self.tilt.projection

    @cached_property
    def fit(self) -> StressFit:
        complete = self.complete.fit if self.complete else None
        nuisances = [constraint for constraint in self.constraints if constraint.nuisance]
        return StressFit(self.projector, self.tilt, nuisances, complete, len(self.missing))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "fit"}

    def weights_from(self, sample_weight: Floats, target: Floats | None = None) -> Floats:
        """The same stress on the same rows, had they come with other weights or another target."""
        projector = self.projector.reweighted(sample_weight)
        target = (self.target if target is None else target).copy()
        if self.complete:
            weights = self.complete.weights_from(sample_weight)
            target[: len(self.missing)] = [
                weights @ c.column() / weights.sum() for c in self.missing
            ]
        return projector.solve(target, start=self.tilt).weights


def solve(
    constraints: Sequence[Constraint],
    sample: Sample,
    *,
    start: Solution | None = None,
    explain: bool = True,
    n_jobs: int = 1,
) -> Solution:
    """The sample's projection; without `explain`, a refusal is cheap and bare.

    A constraint on a feature with missing values becomes two: E[(x − t)·observed] = 0, and the
    share of missing rows is the one that the complete features' constraints alone would give.
    One that is weighted by an exposure e becomes E[e·(x − t)] = 0.
    """
    check_constraints(len(constraints), sample.table.held_rows)
    constraints = [c if c.exposure is None else _by_exposure(c, c.exposure) for c in constraints]
    incomplete = [constraint for constraint in constraints if constraint.gaps]
    if not incomplete:
        return _solve(constraints, sample, start, explain, n_jobs)

    whole = [constraint for constraint in constraints if not constraint.gaps]
    complete = _solve(whole, sample, start and (start.complete or start), explain, n_jobs)
    firsts = {c.gaps: c for c in reversed(incomplete)}
    shares = {gaps: _missing_share(first, complete) for gaps, first in sorted(firsts.items())}
    posed = [_among_observed(c, shares[c.gaps].target) if c.gaps else c for c in constraints]
    solution = _solve([*shares.values(), *posed], sample, start, explain, n_jobs)
    return replace(solution, complete=complete, missing=tuple(shares.values()))


def _solve(
    constraints: Sequence[Constraint],
    sample: Sample,
    start: Solution | None,
    explain: bool,
    n_jobs: int,
) -> Solution:
    identities = [constraint.identity for constraint in constraints]
    target = np.array([constraint.target for constraint in constraints], dtype=np.float64)
    if start is not None and [c.identity for c in start.constraints] == identities:
        if np.array_equal(start.target, target) and start.target_rows == math.inf:
            return start
        projector, warm = start.projector, start.tilt
    else:
        like, n_jobs = sample.table.index, 1 if sample.is_lazy else n_jobs
        columns = share_out(lambda c: c.column(), constraints, len(like), n_jobs)
        projector, warm = projector_of(columns, sample.weights, like, n_jobs), None
    try:
        tilt = projector.solve(target, start=warm)
    except InfeasibleStress:
        if not explain:
            raise
        raise _explained(constraints, projector, target, sample.table) from None
    return Solution(tuple(constraints), projector, target, tilt)


def _missing_share(constraint: Constraint, complete: Solution) -> Constraint:
    missing = np.isnan(constraint.column())
    names = " or ".join(constraint.gaps)
    lacking, known = total(products, complete.weights, [missing, ~missing])
    share = float(lacking / (lacking + known))
    if not known:
        raise _refusal(
            say(
                "refusal",
                "cannot set ",
                private(constraint.title, "what it asks"),
                f": the other stresses leave only rows where {names} is missing. Ease one of them.",
            ),
            constraint,
        )
    return Constraint(
        constraint.key,
        f"the share of rows where {names} is missing",
        ("missing", constraint.gaps),
        partial(itself, missing),
        share,
        (),
        formats.percent,
        nuisance=True,
    )


def _by_exposure(constraint: Constraint, exposure: Floats) -> Constraint:
    """Rows with no exposure count as missing: weight on those alone would meet any target."""
    gaps = (*constraint.gaps, *["the exposure"] * bool((exposure == 0).any()))
    return replace(
        constraint,
        identity=(constraint.identity, "by exposure", constraint.target),
        column=partial(_exposed_deviations, constraint, exposure),
        target=0.0,
        gaps=gaps,
        show=partial(_show_target, constraint),
    )


def _exposed_deviations(constraint: Constraint, exposure: Floats) -> Floats:
    return np.where(exposure > 0, exposure * (constraint.column() - constraint.target), np.nan)


def _show_target(constraint: Constraint, _: float) -> str:
    return constraint.show(constraint.target)


def _among_observed(constraint: Constraint, missing_share: float) -> Constraint:
    # Centred on the target, not on a fixed value: an outlier would cost that its precision.
    return Constraint(
        constraint.key,
        constraint.title,
        (constraint.identity, constraint.target),
        partial(_deviations, constraint),
        0.0,
        (),
        partial(_show_deviation, constraint, 1 - missing_share),
        exposure=constraint.exposure,
    )


def _deviations(constraint: Constraint) -> Floats:
    return np.nan_to_num(constraint.column() - constraint.target)


def _show_deviation(constraint: Constraint, observed_share: float, mean: float) -> str:
    return constraint.show(constraint.target + mean / observed_share)


def _explained(
    constraints: Sequence[Constraint], projector: Projector, target: Floats, table: Table
) -> InfeasibleStress:
    position, ends = projector.explain(target)
    blamed = constraints[position]
    low, high = (blamed.show(end) for end in ends)
    reach = f"can only be {low}" if low == high else f"can only go from {low} to {high}"
    reachable: tuple[float, float] | None = ends
    fix = "Choose a value in that range."
    if blamed.exposure is not None:
        # The ends are those of the deviations, of which only the sign carries over.
        reach = f"cannot go so {'high' if sum(ends) < 0 else 'low'}"
        fix, reachable = "Choose a value nearer to the present one.", None
    others = list(dict.fromkeys(c.title for c in constraints if c.title != blamed.title))
    given = "on these rows"
    if others:
        named = " and ".join(others) if len(others) <= 2 else f"the {len(others)} other constraints"
        given, fix = f"given {named},", "Ease or remove one of the stresses."
        reach += " on the rows that were tried" * is_lazy(projector.design.rows)
    keys = blamed.key if isinstance(blamed.key, tuple) else [blamed.key]
    column = " and ".join(table.features[k].column if k in table.features else str(k) for k in keys)
    # The ends of a reach are some rows' own values, and a title may name a rare level.
    words = private(
        f"cannot bring {blamed.title} to {blamed.show(blamed.target)}: {given} it {reach}. {fix}",
        f"no reweighting of these rows gives what it asks of {column}"
        + ", together with the rest" * bool(others),
    )
    refusal = say("refusal", words, subject=column)
    return _refusal(refusal, blamed, constraint=position, reachable=reachable)


def _refusal(message: Message, blamed: Constraint, **details: Any) -> InfeasibleStress:
    error = InfeasibleStress(message, **details)
    error.key = blamed.key
    return error
