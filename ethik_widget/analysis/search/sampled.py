"""On a long table, a search runs on a sample, and the shift it finds is scaled on all the rows."""

import math
from collections.abc import Callable
from typing import Any

from ethik_widget.analysis.scenario import Scenario, amended, stress
from ethik_widget.analysis.study import LONG_TABLE, Study
from ethik_widget.engine.errors import InfeasibleStress
from ethik_widget.indicators.custom import on_rows_of
from ethik_widget.indicators.indicator import Indicator
from ethik_widget.messages import say
from ethik_widget.stress.specs import Mean

# The shift is scaled until its cost or its value is this near to what was asked.
_NEAR, _SECANT_STEPS = 1e-4, 6
_FEWEST_SAMPLED = 2000


def stand_in(study: Study, indicator: Any, **key: Any) -> Indicator | None:
    """The indicator on `study.sampled`; None if all the rows are to be searched.

    They are if they are few, or if they are in memory and few of the sample's bear on the value.
    """
    if study.held is not study:
        return study.indicator(indicator)
    if study.table.n_rows <= LONG_TABLE:
        return None
    chosen, weights = study.indicator(indicator), study.sampled.base_weights
    own = on_rows_of(chosen, study.sampled.sample)
    measures, ess = study.sampled.single(own, **key), study.sampled.unstressed.tilt.ess
    rows = measures.rests_on(measures.means(weights), measures.support_ess(weights), ess)[0]
    return own if rows >= _FEWEST_SAMPLED else None


def scaled_to_cost(study: Study, found: Scenario, kl: float) -> Scenario:
    """Just within `kl`, or at the cost that it had on the sample if that was less."""
    goal = math.sqrt(min(kl * (1 - _NEAR), found.kl * 1.01))
    return _scaled(study, found, lambda one: math.sqrt(one.kl), goal)


def scaled_to_value(
    study: Study, found: Scenario, indicator: Any, value: float, **key: Any
) -> Scenario:
    start = baseline(study, indicator, **key)
    return _scaled(study, found, lambda one: one.value(indicator, **key) - start, value - start)


def aim_on_sample(study: Study, indicator: Any, stand_in: Any, value: float, **key: Any) -> float:
    """The same change as to `value`, from where the sample's own value happens to be."""
    whole, own = baseline(study, indicator, **key), baseline(study.sampled, stand_in, **key)
    low, high = indicator.bounds
    aim = min(max(own + value - whole, low), high)
    return aim if low <= value <= high and not math.isnan(aim) else value


def baseline(study: Study, indicator: Any, **key: Any) -> float:
    return float(study.single(indicator, **key).baseline[0])


def _scaled(
    study: Study, found: Scenario, size: Callable[[Scenario], float], goal: float
) -> Scenario:
    """The shift `found` on a sample, scaled on all the rows until its `size` is the goal."""
    rows = found._study.table.n_rows
    how = f"the search was made on a sample of {rows:,} rows, and its result solved on all"
    notes = [*found._notes, say("search", how)]
    table, before = study.table, found._study.sliders
    moves = {
        name: ask if before[name].ranked else table.to_number(name, ask.value) - before[name].mean
        for name, ask in found.spec.items()
    }

    best: Scenario | None = None

    def moved(name: str, move: float) -> Any:
        slider = study.sliders[name]
        if slider.ranked:
            return min(max(move, -1.0), 1.0)
        return Mean(table.to_user(name, slider.mean + move))

    def scaled(factor: float) -> Scenario:
        spec = {name: moved(name, factor * move) for name, move in moves.items()}
        return stress(study, spec, start=best)

    tried, factor = [(0.0, 0.0)], 1.0
    for _ in range(_SECANT_STEPS if moves else 0):
        try:
            best = scaled(factor)
        except InfeasibleStress:
            factor = 0.8 * factor + 0.2 * tried[-1][0]
            continue
        tried.append((factor, size(best)))
        (earlier, was), (_, now) = tried[-2:]
        if abs(now - goal) <= _NEAR / 2 * abs(goal) or not abs(now - was) > 0:
            break
        factor = min(
            max(factor + (goal - now) * (factor - earlier) / (now - was), factor / 2), 2 * factor
        )
    return amended(best or stress(study, found.spec), notes=notes)
