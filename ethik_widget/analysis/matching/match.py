"""The scenario whose columns are distributed like those of an unscored table."""

from dataclasses import replace
from typing import Any

from ethik_widget.analysis.matching.margins import Margin, margin_of
from ethik_widget.analysis.scenario import Scenario, stress
from ethik_widget.analysis.study import Study
from ethik_widget.inputs import limits
from ethik_widget.inputs.table.table import Feature
from ethik_widget.solver.errors import InfeasibleStress
from ethik_widget.stress.solution import solve
from ethik_widget.stress.specs import Shares

# A few new rows with a combination that X lacks put the exact shares just out of reach.
_SHORTFALLS = (0.0, 0.01, 0.05)


def match(study: Study, X_new: Any, *, features: Any = None) -> Scenario:
    """Give each column the shares that its levels, or its quantile bins, have in `X_new`."""
    chosen: dict[str, list[Feature]] = {}
    for feature in study.table.select(features):
        chosen.setdefault(feature.column, []).append(feature)
    if not chosen:
        raise ValueError("there is no column to match; name one, or pass features=None for all")
    new = study.table.encode(X_new)
    # Nearly every column takes a constraint or more, so the limit is checked as they add up.
    limits.check_constraints(len(chosen.keys() & new.columns.keys()), study.table.n_rows)
    margins, notes, count = [], [], 0
    for column, asked in chosen.items():
        if column not in new.columns:
            reason = new.unreadable.get(column, "X_new has no such column")
            notes.append(f"{column} was not matched: {reason}")
        elif margin := margin_of(study, column, asked, new, notes):
            margins.append(margin)
            count += _constraint_count(margin)
            limits.check_constraints(count, study.table.n_rows)
    if not margins:
        raise ValueError(f"no column of X_new can be matched ({'; '.join(notes)})")

    for shortfall in _SHORTFALLS:
        if met := _attempt(study, margins, shortfall):
            if shortfall:
                notes.append(
                    "no weights give exactly the shares of X_new, so every share goes "
                    f"{1 - shortfall:.0%} of the way from that of X"
                )
            return _drawn_from(new.n_rows, met, notes)

    by_shift = sorted(margins, key=lambda margin: -margin.distance)
    kept = {margin.column for margin in _most_that_fit(study, [], by_shift)}
    notes += [
        f"{margin.column} was not matched: no weights on X give its shares together with those of "
        "the columns that moved more"
        for margin in margins
        if margin.column not in kept
    ]
    met = stress(study, _spec([m for m in margins if m.column in kept]))
    return _drawn_from(new.n_rows, met, notes)


def _drawn_from(rows: float, met: Scenario, notes: list[str]) -> Scenario:
    """The same weights, with bands that count the sampling error of the targets."""
    return Scenario(met._study, met._plan, replace(met._solution, target_rows=rows), notes)


def _constraint_count(margin: Margin) -> int:
    """Shares that sum to 1 take one constraint fewer than there are."""
    asks = margin.spec().values()
    return sum(len(ask.shares) - 1 if isinstance(ask, Shares) else 1 for ask in asks)


def _spec(margins: list[Margin], shortfall: float = 0.0) -> dict[Any, Any]:
    return {key: ask for margin in margins for key, ask in margin.spec(shortfall).items()}


def _attempt(study: Study, margins: list[Margin], shortfall: float = 0.0) -> Scenario | None:
    """The scenario, or None without the cost of explaining why."""
    plan = study.plan(study.checked(_spec(margins, shortfall)))
    try:
        return Scenario(study, plan, solve(plan.constraints, study.sample, explain=False))
    except InfeasibleStress:
        return None


def _most_that_fit(study: Study, kept: list[Margin], waiting: list[Margin]) -> list[Margin]:
    """`kept`, and each of `waiting` that fits with those before it; by halves, to save solves."""
    if _attempt(study, kept + waiting):
        return kept + waiting
    if len(waiting) == 1:
        return kept
    half = len(waiting) // 2
    return _most_that_fit(study, _most_that_fit(study, kept, waiting[:half]), waiting[half:])
