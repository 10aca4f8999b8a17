"""What breaks the model: the worst shift of means for a cost, and the cheapest one for a value."""

import math
from collections.abc import Callable
from functools import partial
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from ethik_widget.analysis.differences import change_words
from ethik_widget.analysis.origins import Searched
from ethik_widget.analysis.scenario import Scenario, amended, stress
from ethik_widget.analysis.search import sampled
from ethik_widget.analysis.search.climbing import Climber, Iterate
from ethik_widget.analysis.search.cross_fit import held_out
from ethik_widget.analysis.search.objective import Objective
from ethik_widget.analysis.search.selection import Selection
from ethik_widget.analysis.search.shift_family import Shift, ShiftFamily
from ethik_widget.analysis.study import Study
from ethik_widget.engine.errors import InfeasibleStress
from ethik_widget.messages import in_python, private, say
from ethik_widget.progress import Checkpoint, no_op, stages
from ethik_widget.stress import formats

# The scenario is solved anew from its spec, so a search keeps this far inside what was asked.
_MARGIN = 1e-7
MAY_BE_CHANCE = say(
    "search", "this shift may be chance: rows that the search had not seen do not confirm it"
)
_FEWEST_ROWS = 2
_LEAST_KL = 1e-12  # below this, a KL is mostly rounding


class Found(NamedTuple):
    """A search's result, before its check on unseen rows."""

    scenario: Scenario
    selection: Selection
    objective: Objective
    sign: int
    # As in "the lowest accuracy".
    sought: str
    needed_scan: bool = False

    def checked(self, checkpoint: Checkpoint = no_op) -> Scenario:
        """The scenario with its `held_out`, and a note if it may be chance."""
        scenario, selection, objective, sign, sought, scan = self
        change = held_out(selection, objective, sign, scenario.kl, scan=scan, checkpoint=checkpoint)
        found = objective.indicator
        words = (
            f"on rows the search had not seen, {found.title}: {change_words(change, found.unit)}"
        )
        is_confirmed = not change.may_be_zero and sign * change.value > 0
        doubt = [] if is_confirmed or not scenario.spec else [MAY_BE_CHANCE]
        value, low, high = (float(end) if math.isfinite(end) else None for end in change[:3])
        origin = Searched(sought, words, (value, low, high, change.status))
        notes = [*scenario._notes, *doubt]
        return amended(scenario, notes=notes, held_out=(change, words), origin=origin)


def with_check(search: Callable[[], Found]) -> Scenario:
    """A search, and then its check on unseen rows."""
    with stages("Searching") as up_to:
        up_to(0.6)
        found = search()
        up_to(1.0)
        return found.checked()


def worst_shift(
    study: Study,
    indicator: Any,
    *,
    kl: float = 0.1,
    features: Any = None,
    max_features: int | None = None,
    direction: str | None = None,
    model: str | None = None,
    label: Any = None,
    group: Any = None,
    checkpoint: Checkpoint = no_op,
) -> Found:
    """Among shifts of the features' means that cost at most `kl`, the worst for the indicator."""
    if _number("kl", kl, "a budget such as 0.1") <= 0:
        raise ValueError(f"kl must be above 0, not {kl!r}; 0.1 is a moderate shift")
    key = {"model": model, "label": label, "group": group}
    options: Any = {"features": features, "max_features": max_features, "checkpoint": checkpoint}
    if own := sampled.stand_in(study, indicator, **key):
        options["features"] = _named(study, features)
        found = worst_shift(study.sampled, own, kl=kl, direction=direction, **options, **key)
        return found._replace(scenario=sampled.scaled_to_cost(study, found.scenario, kl))
    objective = _objective(study, indicator, checkpoint, **key)
    name, way = (
        objective.indicator.name,
        direction or objective.indicator.worse_from(objective.baseline),
    )
    if direction not in (None, "min", "max"):
        raise ValueError(f'direction must be "min" or "max", not {direction!r}')
    if way is None:
        raise ValueError(
            f'{name!r} is not worse one way by nature; pass direction="min" or direction="max"'
        )
    selection = Selection(study, features, max_features)
    family = selection.family(objective)
    sign = 1 if way == "max" else -1
    sought = f"the {'highest' if way == 'max' else 'lowest'} {objective.indicator.title}"
    climber = Climber(family, objective, sign)
    budget = min(kl * (1 - _MARGIN), family.greatest_kl)
    with stages("Searching") as up_to:
        up_to(0.8)
        best = climber.explore(climber.origin, budget)
        up_to(1.0)
        best = climber.ascend(best, budget)
    if best.height <= 1e-12 * abs(objective.baseline):
        moves = "raises" if way == "max" else "lowers"
        note = say("search", f"no shift of these features' means was found that {moves} it")
        return Found(stress(study, {}, notes=[note]), selection, objective, sign, sought)
    scenario = _scenario(study, family, best.shift, kl)
    if scenario.kl < 0.99 * kl:
        size = in_python(f"kl={kl:g}", "the size that was chosen")
        scenario = amended(
            scenario, notes=[say("search", "the worst shift found costs less than ", size)]
        )
    return Found(scenario, selection, objective, sign, sought, climber.needed_scan)


def breaking_point(
    study: Study,
    indicator: Any,
    value: float,
    *,
    features: Any = None,
    max_features: int | None = None,
    model: str | None = None,
    label: Any = None,
    group: Any = None,
    largest_kl: float = math.inf,
    checkpoint: Checkpoint = no_op,
) -> Found:
    """The shift of the features' means, cheapest in KL, that brings the indicator to `value`."""
    value = _number("value", value, "the indicator's value to reach, such as 0.8")
    key: Any = {"model": model, "label": label, "group": group}
    if own := sampled.stand_in(study, indicator, **key):
        chosen = study.indicator(indicator)
        baseline = sampled.baseline(study, chosen, **key)
        aim = sampled.aim_on_sample(study, chosen, own, value, **key)
        options: Any = {"features": _named(study, features), "max_features": max_features}
        options |= {"largest_kl": largest_kl, "checkpoint": checkpoint}
        try:
            found = breaking_point(study.sampled, own, aim, **options, **key)
        except InfeasibleStress:
            if aim == value:
                raise
            raise InfeasibleStress(
                f"no shift of these features' means was found, on a sample of the table, that "
                f"brings {chosen.name} from {formats.number(baseline)} to {value:g}. Choose a "
                "nearer value, or more features."
            ) from None
        scenario = sampled.scaled_to_value(study, found.scenario, chosen, value, **key)
        reached, gap = scenario.value(chosen, **key), abs(value - baseline)
        sought = f"{chosen.title} at {formats.quantity(value, chosen.unit)}"
        return found._replace(
            scenario=_with_miss(scenario, chosen.name, reached, value, gap), sought=sought
        )
    objective = _objective(study, indicator, checkpoint, **key)
    name, selection = objective.indicator.name, Selection(study, features, max_features)
    family = selection.family(objective)
    (lowest, highest), subject = objective.indicator.bounds, objective.indicator.in_a_sentence
    if not lowest <= value <= highest:
        hint = "; write 80% as 0.8" if objective.indicator.unit == "share" else ""
        ends = [formats.quantity(end, objective.indicator.unit) for end in (lowest, highest)]
        words = in_python(
            f"{name} lies in {lowest:g}…{highest:g}, so no shift brings it to {value:g}{hint}",
            f"{subject} lies from {' to '.join(ends)}: type a value there.",
        )
        raise InfeasibleStress(words)
    gap, sign = abs(value - objective.baseline), 1 if value > objective.baseline else -1
    show = partial(formats.quantity, unit=objective.indicator.unit)
    sought = f"{objective.indicator.title} at {show(value)}"
    if gap <= 1e-12 * abs(value):
        unstressed = stress(
            study, {}, notes=[say("search", f"{name} has that value with no stress")]
        )
        return Found(unstressed, selection, objective, sign, sought)
    climber = Climber(family, objective, sign)
    with stages("Searching") as up_to:
        up_to(0.2)
        best = _any_as_high(climber, gap, min(family.greatest_kl, largest_kl))
        if is_reached := best.height >= gap * (1 - _MARGIN):
            up_to(1.0)
            best = _cheapest(climber, min(gap * (1 + _MARGIN), best.height), best)
    if not is_reached:
        end = objective.baseline + sign * best.height
        reach = in_python(
            f"{name} to {value:g}: from {formats.number(objective.baseline)}, it goes as far as "
            f"{formats.number(end)}",
            f"{subject} to {show(value)}: from {show(objective.baseline)}, "
            f"it goes as far as {show(end)}",
        )
        lack = "no shift of these features' means was found that brings "
        raise InfeasibleStress(
            say("refusal", lack, reach, ". Choose a nearer value, or more features."),
            reachable=(min(end, objective.baseline), max(end, objective.baseline)),
        )
    scenario = _scenario(study, family, best.shift, math.inf)
    if scenario.ess < _FEWEST_ROWS < study.unstressed.tilt.ess:
        what = in_python(f"{name} to {value:g}", f"it to {show(value)}")
        lack = "there is no breaking point: only a shift that rests on a single row brings "
        raise InfeasibleStress(say("refusal", lack, what, ". Choose a nearer value."))
    reached = objective.value(scenario.weights.to_numpy() / study.table.n_rows)
    scenario = _with_miss(scenario, name, reached, value, gap)
    return Found(scenario, selection, objective, sign, sought, climber.needed_scan)


def _with_miss(scenario: Scenario, name: str, reached: float, value: float, gap: float) -> Scenario:
    if abs(reached - value) <= 1e-4 * gap:
        return scenario
    note = say(
        "search",
        f"{name} does not pass through {value:g} exactly",
        private(f"; here it is {reached:g}"),
    )
    return amended(scenario, notes=[*scenario._notes, note])


def _any_as_high(climber: Climber, height: float, greatest_kl: float) -> Iterate:
    """Raise the budget until some shift is this high; failing that, the highest found."""
    slope = float(np.linalg.norm(climber.steepest))
    # Twice the cost that it would have if the indicator were linear.
    budget = max(min(height / slope, 0.5) ** 2, _LEAST_KL) if slope else 0.01
    best = climber.explore(climber.origin, min(budget, greatest_kl), height)
    while best.height < height and budget < greatest_kl:
        budget *= 4
        best = climber.explore(best, min(budget, greatest_kl), height)
    return climber.ascend(best, greatest_kl, height)


def _cheapest(climber: Climber, height: float, beyond: Iterate) -> Iterate:
    """Fall back to where the height is just reached, climb at that cost, and repeat."""
    best = climber.first_at(height, beyond)
    with stages("Searching") as up_to:
        left = 1.0
        for search, tolerance in ((climber.explore, 2e-2), (climber.ascend, 1e-4)):
            for _ in range(12):
                # Nobody knows how many rounds it takes, so each stands for half of what is left.
                up_to(1 - (left := left / 2))
                cost = max(best.shift.kl, _LEAST_KL)
                best = climber.first_at(height, search(best, cost))
                if best.shift.kl > cost * (1 - tolerance):
                    break
    return best


def _scenario(study: Study, family: ShiftFamily, shift: Shift, budget: float) -> Scenario:
    """The shift as a spec, solved as any other is.

    Means that press on the edge of what the rows allow can be rounded over it, so each failure
    backs off a little.
    """
    for fraction in (1 - 1e-6, 1 - 1e-4, 0.99, 0.9, 0.7, 0.5, 0.25, 0.0):
        try:
            scenario = stress(study, family.spec(shift))
            if scenario.kl <= budget:
                return scenario
        except InfeasibleStress:
            pass
        xi = fraction * shift.xi
        shift = family.at(xi, family.scores(xi)) or family.origin
    return stress(study, {})


def _objective(study: Study, indicator: Any, checkpoint: Checkpoint, **key: Any) -> Objective:
    objective = Objective(study, indicator, checkpoint=checkpoint, **key)
    if not math.isfinite(objective.baseline):
        raise ValueError(
            f"{objective.indicator.name!r} is undefined on these rows even with no stress, "
            "so there is nothing to search; choose another indicator, class or group"
        )
    return objective


def _named(study: Study, features: Any) -> list[str]:
    """As another table knows them, which has not met this one's segments."""
    return [feature.name for feature in study.table.select(features)]


def _number(name: str, given: Any, meaning: str) -> float:
    if isinstance(given, bool) or not isinstance(given, Real):
        raise TypeError(f"{name} must be a number ({meaning}), not {given!r}")
    if not math.isfinite(given):
        raise ValueError(f"{name} must be finite ({meaning}), not {given!r}")
    return float(given)
