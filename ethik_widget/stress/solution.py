"""Constraints solved together, with the rule for missing values."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import repeat
from typing import Any

import numpy as np

from ethik_widget.cache import cached_property
from ethik_widget.engine.arrays import Floats
from ethik_widget.engine.errors import InfeasibleStress
from ethik_widget.engine.joint.pooled import projector_of
from ethik_widget.engine.joint.projector import Projector
from ethik_widget.engine.joint.tilt import Projection, Tilt
from ethik_widget.engine.rows.vectors import each, itself, threads_of
from ethik_widget.engine.threads import in_threads, threads_for
from ethik_widget.inference.clusters import Clusters, resampled
from ethik_widget.inference.regression import Drawn
from ethik_widget.inference.sandwich import StressRegression
from ethik_widget.inputs.limits import check_constraints
from ethik_widget.inputs.sample import Sample
from ethik_widget.inputs.table.table import Table
from ethik_widget.messages import Message, private, say
from ethik_widget.stress import formats
from ethik_widget.stress.constraints import Constraint


@dataclass(frozen=True, eq=False)
class Solution:
    """A stress's constraints, solved: its tilt, and what is needed to solve a nearby one."""

    constraints: tuple[Constraint, ...]
    projector: Projector
    target: Floats
    tilt: Tilt
    clusters: Clusters
    # The solution of the complete features alone, which set the shares of missing rows.
    complete: "Solution | None" = None
    # The constraints on those shares, which come first.
    missing: tuple[Constraint, ...] = ()
    # The table that the targets were read from; None if they are given.
    drawn: Drawn | None = None

    @property
    def weights(self) -> Floats:
        return self.tilt.weights

    @property
    def projection(self) -> Projection:
        return self.tilt.projection

    @cached_property
    def regression(self) -> StressRegression:
        complete = self.complete.regression if self.complete else None
        nuisances = [constraint.column() for constraint in self.constraints if constraint.nuisance]
        return StressRegression(
            self.tilt, self.clusters, nuisances, self.drawn, complete, len(self.missing)
        )

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "regression"}

    def drawn_targets(self) -> Iterator[Floats]:
        """For each resample, the targets. The table that a match read them from is drawn again."""
        generator, shares = np.random.default_rng(1), self.regression.shares
        while self.drawn:
            if not self.clusters:
                counts = generator.multinomial(round(self.drawn.rows), shares)
                yield self.projector.means(counts / counts.sum())
                continue
            # These clusters stand in for the other table's, and their error is scaled to its size.
            weights = shares * resampled(self.clusters, generator)
            error = self.projector.means(weights if weights.any() else shares) - self.target
            size = self.tilt.ess / self.drawn.rows * max((*self.drawn.crowding, 1.0))
            yield self.target + error * math.sqrt(size)
        yield from repeat(self.target)

    def tilt_from(self, sample_weight: Floats, target: Floats) -> Tilt:
        """The same stress on the same rows, had they come with other weights and this target."""
        projector = self.projector.reweighted(sample_weight)
        target = target.copy()
        if self.complete:
            tilt = self.complete.tilt_from(sample_weight, self.complete.target)
            target[: len(self.missing)] = [tilt.share_of(c.column()) for c in self.missing]
        return projector.solve(target, start=self.tilt)


def solve(
    constraints: Sequence[Constraint],
    sample: Sample,
    *,
    start: Solution | None = None,
    explain: bool = True,
    n_jobs: int = 1,
) -> Solution:
    """The sample's projection; without `explain`, a refusal is cheap and bare."""
    (found,) = solve_each([constraints], sample, start=start, explain=explain, n_jobs=n_jobs)
    if isinstance(found, InfeasibleStress):
        raise found
    return found


def solve_each(
    stresses: Sequence[Sequence[Constraint]],
    sample: Sample,
    *,
    start: Solution | None = None,
    explain: bool = False,
    n_jobs: int = 1,
) -> list[Solution | InfeasibleStress]:
    """Each stress's solution, or its refusal. Those that differ only in targets share their passes.

    A constraint on a feature with missing values becomes two: E[(x − t)·observed] = 0, and the
    share of missing rows is the one that the complete features' constraints alone would give.
    One that is weighted by an exposure e becomes E[e·(x − t)] = 0.
    """
    check_constraints(max(map(len, stresses)), sample.table.held_rows)
    posed = [
        [c if c.exposure is None else _by_exposure(c, c.exposure) for c in s] for s in stresses
    ]
    solver = partial(_solve_each, sample=sample, explain=explain, n_jobs=n_jobs)
    whole = [[c for c in own if not c.gaps] for own in posed]
    found = solver(whole, start=start and (start.complete or start))

    def with_gaps(at: int) -> tuple[list[Constraint], list[Constraint]] | None:
        if isinstance(complete := found[at], InfeasibleStress) or len(whole[at]) == len(posed[at]):
            return None
        firsts = {c.gaps: c for c in reversed(posed[at]) if c.gaps}
        try:
            shares = {gaps: _missing_share(one, complete) for gaps, one in sorted(firsts.items())}
        except InfeasibleStress as refusal:
            found[at] = refusal
            return None
        own = [_among_observed(c, shares[c.gaps].target) if c.gaps else c for c in posed[at]]
        return [*shares.values()], own

    parts = enumerate(each(with_gaps, range(len(posed)), sample.table.index))
    again = {at: own for at, own in parts if own}
    solved = solver([[*shares, *own] for shares, own in again.values()], start=start)
    for (at, (shares, _)), one in zip(again.items(), solved, strict=True):
        complete: Any = found[at]
        is_met = isinstance(one, Solution)
        found[at] = replace(one, complete=complete, missing=tuple(shares)) if is_met else one  # type: ignore[type-var]
    return found


def _solve_each(
    stresses: Sequence[Sequence[Constraint]],
    *,
    sample: Sample,
    start: Solution | None,
    explain: bool,
    n_jobs: int,
) -> list[Solution | InfeasibleStress]:
    like, alike = sample.table.index, dict[Any, list[int]]()
    for at, constraints in enumerate(stresses):
        alike.setdefault(tuple(c.identity for c in constraints), []).append(at)
    known = start and tuple(c.identity for c in start.constraints)
    found: list[Any] = [None] * len(stresses)

    def solve_alike(identities: Any) -> None:
        places, solved = alike[identities], dict[Any, Any]()
        if start and identities == known:
            projector, warm = start.projector, start.tilt
            solved[tuple(start.target)] = start.tilt
        else:
            threads = threads_for(len(like), threads_of(like, n_jobs))
            columns = list(in_threads(lambda c: c.column(), stresses[places[0]], threads))
            projector, warm = projector_of(columns, sample.weights, like, n_jobs), None
        targets = {at: tuple(float(c.target) for c in stresses[at]) for at in places}
        if new := [one for one in dict.fromkeys(targets.values()) if one not in solved]:
            solved |= dict(zip(new, projector.solve_each(new, start=warm), strict=True))
        for at, target in targets.items():
            constraints, tilt = tuple(stresses[at]), solved[target]
            if (
                start
                and tilt is start.tilt
                and not start.drawn
                and start.clusters is sample.clusters
            ):
                found[at] = start
            elif tilt:
                found[at] = Solution(
                    constraints, projector, np.array(target), tilt, sample.clusters
                )
            elif explain:
                found[at] = _explained(constraints, projector, np.array(target), sample.table)
            else:
                found[at] = InfeasibleStress("no weights on these rows meet all the constraints")

    each(solve_alike, alike, like)
    return found


def _missing_share(constraint: Constraint, complete: Solution) -> Constraint:
    missing = np.isnan(constraint.column())
    names = " or ".join(constraint.gaps)
    share = complete.tilt.share_of(missing)
    if share == 1:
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
        reach += projector.range_caveat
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
