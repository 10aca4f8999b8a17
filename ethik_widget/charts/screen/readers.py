"""A study, a stress and a suite's results as the readers of a shared file may see them.

`privacy.py` has the rules. The report, the saved page and the stored picture all start here.
"""

import math
from collections.abc import Collection
from contextlib import suppress
from copy import copy
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ethik_widget.analysis.scenario import Scenario, amended, row_weights
from ethik_widget.analysis.study import Study
from ethik_widget.analysis.suites.results import Results
from ethik_widget.charts.screen.privacy import (
    WITHHELD,
    rare_labels,
    scenario_reveals_rows,
    shown_groups,
    thin_cells,
    thin_values,
)
from ethik_widget.indicators.measures import Measures
from ethik_widget.inputs.table.columns import MISSING, CategoricalColumn
from ethik_widget.inputs.table.segment import Segment
from ethik_widget.messages import say
from ethik_widget.stress import formats
from ethik_widget.stress.specs import Key, Mean, Quantile, Shares, Spec, asks_of
from ethik_widget.stress.subjects import Subject, parts_of

_NUMBERS = ["value", "low", "high", "change", "change_low", "change_high"]


def shared_study(study: Study) -> Study:
    """Its small groups are no groups, its stray classes have no names, and it rounds a VaR."""
    outcomes, rare = study.sample.outcomes, rare_labels(study)
    names = [
        f"(rare class {rare.index(label) + 1})" if label in rare else label
        for label in outcomes.classes
    ]
    outcomes = replace(outcomes, classes=names) if rare else outcomes
    return study.on_same_rows(groups=shown_groups(study), outcomes=outcomes, is_shared=True)


def shared_spec(study: Study, spec: Spec, shown: Collection[str]) -> tuple[Spec, bool]:
    """`spec` with its edges rounded and only the levels that are `shown`; and if any was not."""
    entries, is_cut = {}, False
    for key, entry in spec.items():
        if not all(_may_name(study, part, shown) for part in parts_of([key])):
            is_cut = True
            continue
        asks = []
        for ask in asks_of(key, entry):
            if isinstance(ask, Shares):
                subject = _column(study, key)
                parts = {p: s for p, s in ask.shares.items() if _may_list(study, subject, p, shown)}
                is_cut |= len(parts) < len(ask.shares)
                asks += _rounded_shares(parts, ask.mean, subject)
            elif isinstance(ask, Quantile):
                asks.append(Quantile(ask.q, _rounded(ask.value, _spread(_column(study, key)))))
            else:
                asks.append(ask._written())
        if asks:
            entries[key] = asks if isinstance(entry, list) else asks[0]
    return Spec(entries), is_cut


def shared_scenario(scenario: Scenario, readers: Study, shown: Collection[str]) -> Scenario:
    """The same weights on the `readers`' study, with lines and notes that can be shared."""
    study = scenario._study
    spec, is_cut = shared_spec(study, scenario.spec, shown)
    plan = scenario._plan
    if is_cut or spec != scenario.spec:
        plan = plan._replace(lines=study.plan(spec).lines)
    notes = [say(note.kind, note.shared) for note in scenario._notes]
    other = copy(amended(scenario, plan=plan, notes=notes))
    other._study = readers
    return other


def shared_results(study: Study, results: Results) -> tuple[pd.DataFrame, list[int]]:
    """The results' table with what would give a row away blank, and the keys that may be named."""
    measures, groups, rare = results.measures, shown_groups(study), rare_labels(study)
    named = {None, *(groups.levels if groups else ())}
    keys = [
        k for k, key in enumerate(measures.keys) if key.group in named and key.label not in rare
    ]
    runs = [run.scenario for run in results.runs.values()]
    asked = dict.fromkeys(key for one in runs if one for key in one.spec)
    stressed = [key for key in asked if key in study.table.features]
    always, along = thin_cells(study, measures, stressed)
    hidden: list[Any] = []
    for scenario in runs:
        if scenario is None:
            hidden.append(np.zeros(len(always), bool))
            continue
        own = along[[at for at, name in enumerate(stressed) if name in scenario.spec]].any(axis=0)
        thin = thin_values(measures, row_weights(scenario))
        hidden.append(always | own | thin | scenario_reveals_rows(scenario))
    table, is_hidden = _with_rounded_values(results.table, measures), np.concatenate(hidden)
    if "between" in table:
        # The groups that decide a gap are named, and its value is a difference of theirs.
        codes = np.concatenate([run.between for run in results.runs.values()])
        pairs = (measures.pair(at % len(always), code) for at, code in enumerate(codes.tolist()))
        is_small = [not named.issuperset(pair) for pair in pairs]
        table["between"] = table["between"].mask(is_hidden | is_small)
    table.loc[is_hidden, [*_NUMBERS, "rows_needed"]] = np.nan
    table.loc[is_hidden, "status"] = WITHHELD
    return table, keys


def shared_ranking(
    study: Study, table: pd.DataFrame, measures: Measures, shown: list[str]
) -> pd.DataFrame:
    """From a ranking by feature, one by column, among the features whose curves may be shown."""
    always, along = thin_cells(study, measures, shown)
    sound = [name for name, thin in zip(shown, along, strict=True) if not any(thin | always)]
    return table[table["feature"].isin(sound)].drop_duplicates(
        ["column", "model", "label", "group"]
    )


def _with_rounded_values(table: pd.DataFrame, measures: Measures) -> pd.DataFrame:
    table = table.copy()
    for k in (k for k, one in enumerate(measures.indicators) if one.is_row_value):
        rows = table.index[k :: len(measures.keys)]
        for value, low, high in (_NUMBERS[:3], _NUMBERS[3:]):
            table.loc[rows, value] = rounded = measures.for_readers(
                k, table.loc[rows, value].to_numpy()
            )
            table.loc[rows, low] = np.minimum(table.loc[rows, low], rounded)
            table.loc[rows, high] = np.maximum(table.loc[rows, high], rounded)
    return table


def _may_name(study: Study, key: Any, shown: Collection[str]) -> bool:
    """A level that these data lack may have been one person's in the data that it came from."""
    if isinstance(key, Key):
        return key.label is None or key.label not in rare_labels(study)
    if isinstance(key, Segment):
        return key in shown
    name = study.table.source.name_of(key)
    return (
        name in shown
        if name in study.table.features
        else name in study.table.columns or "=" not in name
    )


def _column(study: Study, key: Any) -> Subject | None:
    with suppress(KeyError, ValueError):
        return study.subjects.column(key)
    return None


def _may_list(study: Study, subject: Subject | None, part: Any, shown: Collection[str]) -> bool:
    column = subject and subject.table.columns[subject.feature.column]
    if subject is None or not isinstance(column, CategoricalColumn):
        return isinstance(part, tuple | pd.Interval) or (
            subject is not None and not isinstance(part, str)
        )
    try:
        code = subject.table.level_code(column.name, part)
    except KeyError:
        return False
    level = column.levels[code] if code >= 0 else MISSING
    if isinstance(subject.key, Key):
        return level not in map(str, rare_labels(study))
    return f"{column.name}={level}" in shown


def _spread(subject: Subject | None) -> float:
    return subject.slider.sd if subject else math.inf


def _rounded_shares(parts: dict[Any, float], mean: Any, subject: Subject | None) -> list[Any]:
    if subject and subject.feature.kind == "level":
        return [Shares(parts)] if parts else []
    spread, shares, carried = _spread(subject), dict[Any, float](), 0.0
    for part, share in parts.items():
        carried += share
        # An interval whose ends become one joins the next.
        if (rounded := _rounded_part(part, spread)) is not None:
            shares[rounded], carried = min(shares.get(rounded, 0.0) + carried, 1.0), 0.0
    mean = _rounded(mean, spread)
    return [Shares(shares, mean=mean)] if shares else [] if mean is None else [Mean(mean)]


def _rounded_part(part: Any, spread: float) -> Any:
    if not isinstance(part, tuple | pd.Interval):
        return _rounded(part, spread)
    ends = (part.left, part.right) if isinstance(part, pd.Interval) else part
    low, high = (_rounded(end, spread) for end in (ends[0], ends[-1]))
    if low is not None and low == high:
        return None
    return pd.Interval(low, high, part.closed) if isinstance(part, pd.Interval) else (low, high)


def _rounded(value: Any, spread: float) -> Any:
    step = "D" if spread > 10 * formats.DAY else "h" if spread > 36_000 else "min"
    if isinstance(value, pd.Timestamp):
        return value.round(step, ambiguous=False, nonexistent="shift_forward")
    if isinstance(value, pd.Timedelta):
        return value.round(step)
    if isinstance(value, bool) or not isinstance(value, Real):
        return value
    rounded = float(formats.coarse(float(value), spread))
    return value if rounded == value else rounded
