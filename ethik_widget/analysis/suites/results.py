"""A suite run on a study: each scenario's values and changes, held against the limits."""

import math
from collections.abc import Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ethik_widget.analysis.differences import changes
from ethik_widget.analysis.readings import read_solution
from ethik_widget.analysis.scenario import Scenario, stress
from ethik_widget.analysis.study import Study
from ethik_widget.analysis.suites.suite import BASELINE, Limit, Suite
from ethik_widget.analysis.tables import between_column, key_columns
from ethik_widget.indicators.indicator import Indicator
from ethik_widget.indicators.measures import Measures
from ethik_widget.indicators.status import STATUSES
from ethik_widget.inputs.limits import check_result_rows
from ethik_widget.progress import Checkpoint, no_op
from ethik_widget.solver.errors import InfeasibleStress, PassFailed

PASS, UNCLEAR, FAIL = "pass", "unclear", "fail"
NOT_IN_DATA = "not in the data"


class Run(NamedTuple):
    """One scenario on these data. If it could not be run, it has a `status` and a `problem`."""

    scenario: Scenario | None
    readings: pd.DataFrame
    problem: str = ""


class Results(NamedTuple):
    measures: Measures
    runs: dict[str, Run]
    # By the indicator's name.
    limits: dict[str, Limit]
    table: pd.DataFrame

    @property
    def verdict(self) -> str | None:
        return worst(self.table["verdict"])

    def indicator(self, name: str) -> Indicator:
        return next(one for one in self.measures.indicators if one.name == name)


def indicators_of(study: Study, suite: Suite) -> list[Any]:
    """The suite's; or if it names none, those that a side panel lists first."""
    usual = [name for name in study.indicators if study.indicator(name).prominence]
    return list(suite.indicators) or usual


def run_suite(
    study: Study, suite: Suite, level: float, checkpoint: Checkpoint | None = None, **selectors: Any
) -> Results:
    asked = indicators_of(study, suite)
    measures = study.measures(asked, **selectors)
    check_result_rows(len(measures.keys) * (len(suite.scenarios) + 1))
    specs = {BASELINE: {}, **suite.scenarios}
    run = partial(run_one, study, measures=measures, level=level, checkpoint=checkpoint or no_op)
    runs = dict(
        zip(specs, study.each_of_many(run, specs.values(), "scenarios", checkpoint), strict=True)
    )
    return judged(study, suite, asked, measures, runs)


def run_one(
    study: Study, spec: Any, measures: Measures, level: float, checkpoint: Checkpoint
) -> Run:
    scenario, status, problem = None, "", ""
    try:
        scenario = stress(study, spec)
    except InfeasibleStress as error:
        status, problem = "infeasible", str(error)
    except PassFailed:
        raise
    except (KeyError, ValueError, TypeError) as error:
        # The choices that an error lists would bury its point, and may name a rare level.
        status, problem = NOT_IN_DATA, str(error.args[0]).partition("; the choices")[0]
    read = read_solution(measures, scenario._solution if scenario else None, level, checkpoint)
    moves: Any = np.full((len(measures.keys), 3), np.nan)
    if scenario:
        found = changes(measures, scenario._solution, study.unstressed, level, checkpoint)
        moves = np.array([change[:3] for change in found])
    columns: dict[str, Any] = key_columns(measures.keys, np.arange(len(measures.keys)))
    columns |= {name: np.array(getattr(read, name)) for name in ("value", "low", "high")}
    columns |= dict(zip(("change", "change_low", "change_high"), moves.T, strict=True))
    columns |= {"status": status or STATUSES[read.status].tolist(), "ess": read.ess, "kl": read.kl}
    return Run(scenario, pd.DataFrame(columns | between_column(measures, read)), problem)


def judged(
    study: Study, suite: Suite, asked: list[Any], measures: Measures, runs: dict[str, Run]
) -> Results:
    """`measures` are those of the indicators `asked`, in order."""
    found = list(dict.fromkeys(measures.indicators))
    # Two functions may share a name, which `measures` has then told apart.
    named = found if len(found) == len(asked) else list(map(study.indicator, asked))
    limits = {}
    for one, indicator in zip(asked, named, strict=True):
        if one in suite.limits:
            limits[indicator.name] = checked_limit(indicator, suite.limits[one])
    ends = [
        limits.get(key.indicator) if is_judged(key.group, indicator) else None
        for key, indicator in measures.entries
    ]
    low, high = np.array([end or (None, None) for end in ends], float).T
    parts = []
    for name, (scenario, readings, _) in runs.items():
        rows = zip(readings["low"], readings["high"], readings["status"], ends, strict=True)
        verdicts = [verdict(*row) if scenario else UNCLEAR for row in rows]
        part = readings.copy()
        place = list(part.columns).index("status")
        part.insert(place, "verdict", pd.Series(verdicts, dtype=object))
        part.insert(place, "limit_high", high)
        part.insert(place, "limit_low", low)
        part.insert(0, "scenario", name)
        parts.append(part)
    return Results(measures, runs, limits, pd.concat(parts, ignore_index=True))


def is_judged(group: Any, indicator: Indicator) -> bool:
    """A limit is on the whole sample. A gap to a reference has a value only for each group."""
    return group is None or indicator.comparison is not None


def verdict(low: float, high: float, status: str, limit: Limit | None) -> str | None:
    if limit is None:
        return None
    floor, ceiling = (
        (-math.inf if limit[0] is None else limit[0]),
        math.inf if limit[1] is None else limit[1],
    )
    if status != "ok":
        return UNCLEAR
    if high < floor or low > ceiling:
        return FAIL
    return PASS if floor <= low and high <= ceiling else UNCLEAR


def worst(verdicts: Iterable[Any]) -> str | None:
    present = set(verdicts)
    return next((one for one in (FAIL, UNCLEAR, PASS) if one in present), None)


def checked_limit(indicator: Indicator, limit: Limit) -> Limit:
    """A limit of 60 on a share would always fail, and one of 10 always pass."""
    lowest, highest = indicator.bounds
    for end in limit:
        if end is not None and not lowest <= end <= highest:
            hint = f"; write {end:g}% as {end / 100:g}" * (1 < end <= 100)
            raise ValueError(
                f"{indicator.name} lies in {lowest:g}…{highest:g}, "
                f"so {end:g} is no limit for it{hint}"
            )
    return limit
