"""A suite run on a study: each scenario's values and changes, held against the limits."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ethik_widget.analysis.differences import changes
from ethik_widget.analysis.readings import Readings, read_solution
from ethik_widget.analysis.scenario import Scenario, stress
from ethik_widget.analysis.study import Study
from ethik_widget.analysis.suites.agreement import disagreements
from ethik_widget.analysis.suites.limits import BASELINE, VALUE, Limit, applies, limits_of, tightest
from ethik_widget.analysis.suites.suite import Suite
from ethik_widget.analysis.suites.verdicts import (
    PASS,
    UNCLEAR,
    Grounds,
    Verdict,
    checked_limit,
    grounds_of,
    is_judged,
    limit_doubt,
    verdict_of,
    worst,
)
from ethik_widget.analysis.tables import between_column, key_columns
from ethik_widget.engine.arrays import Ints
from ethik_widget.engine.errors import InfeasibleStress, PassFailed
from ethik_widget.indicators.catalog import CATALOG
from ethik_widget.indicators.gaps import Gap
from ethik_widget.indicators.indicator import Indicator
from ethik_widget.indicators.keys import models_with, plainest
from ethik_widget.indicators.measures import Measures
from ethik_widget.indicators.status import INCOMPLETE, STATUSES
from ethik_widget.indicators.versus import Versus
from ethik_widget.inputs.limits import check_result_rows
from ethik_widget.inputs.names import listing
from ethik_widget.inputs.warn import warn
from ethik_widget.messages import Message, message_of, say
from ethik_widget.progress import Checkpoint, no_op
from ethik_widget.stress.specs import Key

NOT_IN_DATA = "not in the data"
NOT_AS_AGREED = say(
    "caveat", "The predictions are not read as they were when the limit was agreed."
)


class Run(NamedTuple):
    """One scenario on these data. If it could not be run, it has a `status` and a `problem`."""

    scenario: Scenario | None
    readings: pd.DataFrame
    grounds: list[Grounds]
    # As in `Readings`.
    between: Ints
    problem: Message = say("refusal")


class Checks(NamedTuple):
    """What a suite asks of one audit. Indicators go by their names."""

    limits: dict[str, list[Limit]]
    #: Why each that the audit cannot measure cannot be. It may have a limit or not.
    unmeasured: dict[str, Message]
    #: What a reader calls each of those.
    titles: dict[str, str]
    #: What keeps any limit from passing: how the predictions are read, or a model that is absent.
    objections: dict[str, Message]


class Results(NamedTuple):
    """The `table` has a row for each run and key, and `verdicts` has one for each row."""

    measures: Measures
    runs: dict[str, Run]
    checks: Checks
    table: pd.DataFrame
    verdicts: list[Verdict]

    @property
    def verdict(self) -> str | None:
        return worst([*self.table["verdict"], *self._of_no_model])

    @property
    def by_model(self) -> dict[str | None, str | None]:
        words = self.table["verdict"].to_numpy().reshape(-1, len(self.measures.keys))
        names: list[str | None] = [*self.measures.sample.models] or [None]
        return {
            name: worst([*words[:, self.keys_of(name)].flat, *self._of_no_model]) for name in names
        }

    def keys_of(self, model: str | None) -> list[int]:
        """Those that count for a model: its own, those of none, and a `Versus` that it leads."""
        owners = (one.pair[0] if one.side else key.model for key, one in self.measures.entries)
        return [k for k, owner in enumerate(owners) if owner in (model, None)]

    @property
    def _of_no_model(self) -> list[str]:
        limits, unmeasured, _, objections = self.checks
        return [UNCLEAR] * bool(objections or limits.keys() & unmeasured.keys())

    def limits_on(self, k: int) -> list[Limit]:
        """Those that apply to a key in any scenario."""
        key, indicator = self.measures.entries[k]
        own = self.checks.limits.get(key.indicator, []) if is_judged(key.group, indicator) else []
        return [one for one in own if any(applies(one, name, key.model) for name in self.runs)]

    def with_unmeasured(self, table: pd.DataFrame) -> pd.DataFrame:
        """Some of the `table`, and then a row in each scenario for what could not be measured."""
        rows = []
        for indicator in self.checks.unmeasured:
            for name in self.runs:
                own = [
                    one
                    for one in self.checks.limits.get(indicator, [])
                    if applies(replace(one, models=None), name, None)
                ]
                low, high = np.array(tightest(one for one in own if one.on == VALUE), float)
                row = dict.fromkeys(("model", "label", "group")) | {"scenario": name}
                row |= {"indicator": indicator, "limit_low": low, "limit_high": high}
                rows.append(row | {"verdict": UNCLEAR if own else None, "status": NOT_IN_DATA})
        return pd.concat([table, pd.DataFrame(rows)], ignore_index=True) if rows else table.copy()

    def indicator(self, name: str) -> Indicator:
        return next(one for one in self.measures.indicators if one.name == name)


def indicators_of(study: Study, suite: Suite) -> list[Any]:
    """The suite's; or if it names none, those that a side panel lists first."""
    usual = [name for name in study.indicators if study.indicator(name).prominence]
    return list(suite.indicators) or usual


def run_suite(study: Study, suite: Suite, level: float) -> Results:
    measures, checks = measured(study, suite)
    check_result_rows(len(measures.keys) * (len(suite.scenarios) + 1))
    for name, doubt in _doubts(measures, checks).items():
        warn(f"{doubt} Until then, {name} is not judged.")
    specs = {BASELINE: {}, **suite.scenarios}
    run = partial(run_one, study, measures=measures, level=level, checkpoint=no_op)
    runs = study.each_of_many(run, specs.values(), "scenarios", None)
    return judged(measures, checks, dict(zip(specs, runs, strict=True)))


def measured(study: Study, suite: Suite, **selectors: Any) -> tuple[Measures, Checks]:
    """Those of the suite's indicators that the audit can measure, and what is asked of them."""
    asked, unmeasured, names = [], {}, {}
    for one in indicators_of(study, suite):
        try:
            study.indicator(one)
            asked.append(one)
        except PassFailed:
            raise
        except (KeyError, ValueError) as error:
            names[one] = name_of(one)
            unmeasured[names[one]] = message_of(error, "these data lack what it needs")
    measures = study.measures(asked or plainest(study.sample), **selectors)
    found = list(dict.fromkeys(measures.indicators))
    # Two functions may share a name, which `measures` has then told apart.
    named = found if len(found) == len(asked) else list(map(study.indicator, asked))
    limits = {names[one]: limits_of(suite.limits[one]) for one in names if one in suite.limits}
    for one, indicator in zip(asked, named, strict=True):
        if one in suite.limits:
            limits[indicator.name] = [
                checked_limit(indicator, own) for own in limits_of(suite.limits[one])
            ]
    objections = disagreements(suite, study.sample.outcomes) if limits else {}
    having = {one.name: models_with(study.sample, one) for one in named}
    absent = {
        model: name
        for name, own in limits.items()
        for limit in own
        for model in limit.models or ()
        if model not in having.get(name, study.sample.models)
    }
    if absent:
        known = [name for model, name in absent.items() if model in study.sample.models]
        lack = f"{known[0]} has no value for it alone" if known else "this audit has no such model"
        words = f"a limit is for {listing(absent)}, and {lack}"
        objections["models"] = say("caution", words, subject="models")
    titles = {name: words_for(one) for one, name in names.items() if name in unmeasured}
    return measures, Checks(limits, unmeasured, titles, objections)


def name_of(asked: Any) -> str:
    """That of an indicator which no audit has defined."""
    return str(getattr(asked, "name", None) or getattr(asked, "__name__", asked))


def words_for(asked: Any) -> str:
    """What a reader would call it."""
    if isinstance(asked, Gap):
        return f"{'ratio' if asked.ratio else 'gap'} between groups in {words_for(asked.indicator)}"
    if isinstance(asked, Versus):
        return f"{words_for(asked.indicator)}, {asked.a} minus {asked.b}"
    return CATALOG[asked].title if isinstance(asked, str) and asked in CATALOG else name_of(asked)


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


def judged(measures: Measures, checks: Checks, runs: dict[str, Run]) -> Results:
    doubts, parts, every = _doubts(measures, checks), [], []
    before = list(zip(runs[BASELINE].readings.itertuples(), runs[BASELINE].grounds, strict=True))
    # A limit for a model that is absent says nothing against those that are here.
    is_agreed = not checks.objections.keys() - {"models"}
    for name, run in runs.items():
        verdicts, ends = [], []
        for k, row in enumerate(run.readings.itertuples()):
            key, indicator = measures.entries[k]
            own = checks.limits.get(key.indicator, []) if is_judged(key.group, indicator) else []
            own = [one for one in own if applies(one, name, key.model)]
            ends.append(tightest(one for one in own if one.on == VALUE))
            found = verdict_of(own, row, run.grounds[k], before[k])
            if not run.scenario or (own and key.indicator in doubts):
                found = Verdict(UNCLEAR, doubts.get(key.indicator), limit=found.limit)
            elif found.word == PASS and not is_agreed:
                found = found._replace(word=UNCLEAR, why=NOT_AS_AGREED)
            verdicts.append(found)
        part, (low, high) = run.readings.copy(), np.array(ends, float).T
        part.loc[[one.is_stopped for one in verdicts], "status"] = STATUSES[INCOMPLETE]
        place = list(part.columns).index("status")
        part.insert(place, "verdict", pd.Series([one.word for one in verdicts], dtype=object))
        part.insert(place, "limit_high", high)
        part.insert(place, "limit_low", low)
        part.insert(0, "scenario", name)
        part["rows_needed"] = [_rows_needed(measures, one.more_rows) for one in verdicts]
        parts.append(part)
        every += verdicts
    return Results(measures, runs, checks, pd.concat(parts, ignore_index=True), every)


def _rows_needed(measures: Measures, factor: float) -> float:
    """To two digits, and rounded up."""
    if not 0 < (rows := factor * measures.sample.table.n_rows) < np.inf:
        return np.nan
    unit = max(10 ** (np.floor(np.log10(rows)) - 1), 1)
    return float(np.ceil(rows / unit) * unit)


def _doubts(measures: Measures, checks: Checks) -> dict[str, Message]:
    doubts = {}
    for name, limits in checks.limits.items():
        own = [k for k, key in enumerate(measures.keys) if key.indicator == name]
        for limit in limits if own else ():
            if doubt := limit_doubt(measures.indicators[own[0]], limit, measures.baseline[own]):
                doubts[name] = doubt
    return doubts
