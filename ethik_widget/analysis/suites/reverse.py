"""Reverse stress testing: for each limit, the smallest shift that would break it."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from ethik_widget.analysis.scenario import Scenario
from ethik_widget.analysis.search.searches import breaking_point, with_check
from ethik_widget.analysis.search.selection import READABLE
from ethik_widget.analysis.study import Study
from ethik_widget.analysis.suites.limits import VALUE, Ends, Limit, tightest
from ethik_widget.analysis.suites.results import Results
from ethik_widget.engine.errors import InfeasibleStress
from ethik_widget.indicators.keys import Key
from ethik_widget.progress import stages

# A shift that costs more keeps under a twentieth of the rows, and is not sought.
LARGEST_KL = 3.0
# A limit on many classes, groups or models is tried on those that are nearest to it.
MOST_KEYS = 2


class Breach(NamedTuple):
    """With no `scenario`, the limit `is_broken` already, or no shift was found that breaks it."""

    key: Key
    limit: float
    baseline: float
    is_broken: bool
    scenario: Scenario | None


def breaches(study: Study, results: Results, features: Sequence[str]) -> list[Breach]:
    measures, wanted = results.measures, []
    for name in results.checks.limits:
        own = [
            (key, float(measures.baseline[k]), _everywhere(results.limits_on(k)))
            for k, key in enumerate(measures.keys)
            if key.indicator == name and np.isfinite(measures.baseline[k])
        ]
        for side, sign in enumerate((-1, 1)):
            ends = [
                (key, end, value) for key, value, both in own if (end := both[side]) is not None
            ]
            ends.sort(key=lambda one: sign * (one[1] - one[2]))
            wanted += [
                Breach(*one, sign * (one[2] - one[1]) >= 0, None) for one in ends[:MOST_KEYS]
            ]

    def searched(one: Breach) -> Breach:
        return (
            one if one.is_broken else one._replace(scenario=_search(study, results, one, features))
        )

    with stages("Reverse stress tests") as up_to:

        def in_turn(at: int) -> Breach:
            up_to((at + 1) / len(wanted))
            return searched(wanted[at])

        return study.each(in_turn, range(len(wanted)))


def _everywhere(limits: list[Limit]) -> Ends:
    """A shift is no named scenario, so only limits on the value in every scenario are sought."""
    return tightest(one for one in limits if one.on == VALUE and not one.scenarios)


def on_unseen_rows(breach: Breach) -> str:
    """What the held-out check of a shift that was found can vouch for."""
    held = breach.scenario.held_out if breach.scenario else None
    needed = breach.limit - breach.baseline
    assert held is not None
    if held.may_be_zero or needed * held.value <= 0:
        return "May be chance"
    nearest, furthest = sorted([abs(held.low), abs(held.high)])
    if held.status == "ok" and nearest >= abs(needed):
        return "Breaks the limit"
    if furthest < abs(needed):
        return "Moves towards the limit, but stops short"
    return "Moves towards the limit, and may reach it"


def _search(
    study: Study, results: Results, breach: Breach, features: Sequence[str]
) -> Scenario | None:
    model, label, group, name = breach.key
    options = {"features": features, "model": model, "label": label, "group": group}
    search = partial(breaking_point, study, results.indicator(name), breach.limit, **options)
    try:
        return with_check(partial(search, largest_kl=LARGEST_KL, max_features=READABLE))
    except InfeasibleStress:
        return None
