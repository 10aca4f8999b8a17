"""A suite run on a study: each scenario's values and changes, held against the limits."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ethik_widget.analysis.differences import changes
from ethik_widget.analysis.readings import Readings, read_solution
from ethik_widget.analysis.scenario import Scenario, stress
from ethik_widget.analysis.study import Study
from ethik_widget.analysis.suites.suite import BASELINE, Limit, Suite
from ethik_widget.analysis.suites.verdicts import (
    UNCLEAR,
    Grounds,
    Verdict,
    checked_limit,
    grounds_of,
    is_judged,
    limit_doubt,
    verdict,
    worst,
)
from ethik_widget.analysis.tables import between_column, key_columns
from ethik_widget.engine.arrays import Ints
from ethik_widget.engine.errors import InfeasibleStress, PassFailed
from ethik_widget.indicators.indicator import Indicator
from ethik_widget.indicators.measures import Measures
from ethik_widget.indicators.status import INCOMPLETE, STATUSES
from ethik_widget.inputs.limits import check_result_rows
from ethik_widget.inputs.warn import warn
from ethik_widget.messages import Message, message_of, say
from ethik_widget.progress import Checkpoint, no_op
from ethik_widget.stress.specs import Key

NOT_IN_DATA = "not in the data"


class Run(NamedTuple):
    """One scenario on these data. If it could not be run, it has a `status` and a `problem`."""

    scenario: Scenario | None
    readings: pd.DataFrame
    grounds: list[Grounds]
    # As in `Readings`.
    between: Ints
    problem: Message = say("refusal")


class Results(NamedTuple):
    measures: Measures
    runs: dict[str, Run]
    # By the indicator's name.
    limits: dict[str, Limit]
    table: pd.DataFrame
    # For each row of the table, what its verdict has to add to its numbers.
    reasons: list[Message | None]

    @property
    def verdict(self) -> str | None:
        return worst(self.table["verdict"])

    def indicator(self, name: str) -> Indicator:
        return next(one for one in self.measures.indicators if one.name == name)


def indicators_of(study: Study, suite: Suite) -> list[Any]:
    """The suite's; or if it names none, those that a side panel lists first."""
    usual = [name for name in study.indicators if study.indicator(name).prominence]
    return list(suite.indicators) or usual


def run_suite(study: Study, suite: Suite, level: float) -> Results:
    measures, limits = measured(study, suite)
    check_result_rows(len(measures.keys) * (len(suite.scenarios) + 1))
    for name, doubt in _doubts(measures, limits).items():
        warn(f"{doubt} Until then, {name} is not judged.")
    specs = {BASELINE: {}, **suite.scenarios}
    run = partial(run_one, study, measures=measures, level=level, checkpoint=no_op)
    runs = study.each_of_many(run, specs.values(), "scenarios", None)
    return judged(measures, limits, dict(zip(specs, runs, strict=True)))


def measured(study: Study, suite: Suite, **selectors: Any) -> tuple[Measures, dict[str, Limit]]:
    """The suite's indicators, and their limits by name."""
    asked = indicators_of(study, suite)
    measures = study.measures(asked, **selectors)
    found = list(dict.fromkeys(measures.indicators))
    # Two functions may share a name, which `measures` has then told apart.
    named = found if len(found) == len(asked) else list(map(study.indicator, asked))
    return measures, {
        indicator.name: checked_limit(indicator, suite.limits[one])
        for one, indicator in zip(asked, named, strict=True)
        if one in suite.limits
    }


def run_one(
    study: Study, spec: Any, measures: Measures, level: float, checkpoint: Checkpoint
) -> Run:
    scenario, status, problem = None, "", say("refusal")
    try:
        scenario = stress(study, spec)
    except InfeasibleStress as error:
        status, problem = "infeasible", message_of(error, "no reweighting of these rows meets it")
    except PassFailed:
        raise
    except (KeyError, ValueError, TypeError) as error:
        status, problem = NOT_IN_DATA, message_of(error, "what it asks does not fit these data")
    read = read_solution(measures, scenario._solution if scenario else None, level, checkpoint)
    grounds = [Grounds()] * len(measures.keys)
    moves: Any = np.full((len(measures.keys), 3), np.nan)
    if scenario:
        found = changes(measures, scenario._solution, study.unstressed, level, checkpoint)
        moves = np.array([change[:3] for change in found])
        if any(isinstance(key, Key) for key in scenario.spec):
            read = _with_set_values_banded(read, read_solution(measures, study.unstressed, level))
        grounds = grounds_of(study, measures, scenario._solution, read, level, checkpoint)
    columns: dict[str, Any] = key_columns(measures.keys, np.arange(len(measures.keys)))
    columns |= {name: np.array(getattr(read, name)) for name in ("value", "low", "high")}
    columns |= dict(zip(("change", "change_low", "change_high"), moves.T, strict=True))
    columns |= {"status": status or STATUSES[read.status].tolist(), "ess": read.ess, "kl": read.kl}
    readings = pd.DataFrame(columns | between_column(measures, read))
    return Run(scenario, readings, grounds, read.between, problem)


def _with_set_values_banded(read: Readings, before: Readings) -> Readings:
    """A value that the stress itself sets has no band of its own, so it keeps the baseline's."""
    is_set = ~(read.high - read.low > 1e-6 * (before.high - before.low))
    low, high = (read.value + end - before.value for end in (before.low, before.high))
    is_set &= np.isfinite(high - low)
    return read._replace(
        low=np.where(is_set, low, read.low), high=np.where(is_set, high, read.high)
    )


def judged(measures: Measures, limits: dict[str, Limit], runs: dict[str, Run]) -> Results:
    ends = [
        limits.get(key.indicator) if is_judged(key.group, indicator) else None
        for key, indicator in measures.entries
    ]
    low, high = np.array([end or (None, None) for end in ends], float).T
    doubts, parts, reasons = _doubts(measures, limits), [], []
    for name, run in runs.items():
        verdicts = [
            Verdict(UNCLEAR, doubts.get(key.indicator))
            if not run.scenario or (limit and key.indicator in doubts)
            else verdict(grounds, limit)
            for key, grounds, limit in zip(measures.keys, run.grounds, ends, strict=True)
        ]
        part = run.readings.copy()
        part.loc[[one.is_stopped for one in verdicts], "status"] = STATUSES[INCOMPLETE]
        place = list(part.columns).index("status")
        part.insert(place, "verdict", pd.Series([one.word for one in verdicts], dtype=object))
        part.insert(place, "limit_high", high)
        part.insert(place, "limit_low", low)
        part.insert(0, "scenario", name)
        parts.append(part)
        reasons += [one.why for one in verdicts]
    return Results(measures, runs, limits, pd.concat(parts, ignore_index=True), reasons)


def _doubts(measures: Measures, limits: dict[str, Limit]) -> dict[str, Message]:
    doubts = {}
    for name, limit in limits.items():
        own = [k for k, key in enumerate(measures.keys) if key.indicator == name]
        if doubt := limit_doubt(measures.indicators[own[0]], limit, measures.baseline[own]):
            doubts[name] = doubt
    return doubts
