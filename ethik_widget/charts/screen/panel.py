"""The side panel: the indicators before and under a stress, and what else moved."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from ethik_widget.analysis.caveats import caveat
from ethik_widget.analysis.contributions import contributions
from ethik_widget.analysis.differences import Difference, changes
from ethik_widget.analysis.holds import named_columns
from ethik_widget.analysis.readings import read_solution
from ethik_widget.analysis.scenario import Scenario
from ethik_widget.analysis.study import Study
from ethik_widget.charts.screen.state import MOST_BANDS, State
from ethik_widget.charts.wording import show_between, show_value
from ethik_widget.engine.arrays import Floats
from ethik_widget.indicators.indicator import Indicator
from ethik_widget.indicators.keys import Key, models_with
from ethik_widget.indicators.measures import Measures
from ethik_widget.indicators.status import STATUSES
from ethik_widget.inputs.clusters.argument import rows_in_words
from ethik_widget.inputs.names import counted, text_of
from ethik_widget.inputs.table.table import Table
from ethik_widget.progress import Checkpoint
from ethik_widget.stress import formats
from ethik_widget.stress.specs import Spec

SHIFTS_LISTED = 5
MOST_PARTS = 8
WITH_EXPOSURE = ("total", "ae_ratio")
# In standard deviations.
SMALLEST_SHIFT = 0.005


class SidePanel:
    """A line for each of `keys`: the chosen indicator's, then the other indicators'."""

    def __init__(self, state: State) -> None:
        # A drag keeps the panel, so the state's own stress is out of date.
        self._state, study = state, state.study
        self.indicator = study.indicator(state.indicator)
        has_exposure = study.sample.exposure is not None
        totals = [name for name in WITH_EXPOSURE if has_exposure and study.has(name)]
        self.others = [
            other
            for other in map(study.indicator, [*study.indicators, *totals])
            if other.name != self.indicator.name
            and not (state.label is None and other.per_class and study.task == "multiclass")
        ]
        # Slow indicators go apart, so that the quick ones need not wait for them.
        parts = ([one for one in self.others if one.is_quick == quick] for quick in (True, False))
        self.measures = [
            study.measures(self.indicator, **state.selectors),
            *(study.measures(part, **state.one_group) for part in parts if part),
        ]
        self.keys = [key for measures in self.measures for key in measures.keys]
        indicators = (one for measures in self.measures for one in measures.indicators)
        self.lines = list(map(self._line, self.keys, indicators))

    def values(
        self, scenario: Scenario, checkpoint: Checkpoint, *, bootstrap: bool = True
    ) -> list[dict[str, str]]:
        """Each line's numbers, as text. Only the chosen indicator's band may take a `bootstrap`."""

        def lines(measures: Measures) -> list[dict[str, str]]:
            is_chosen = measures is self.measures[0]
            slow = any(one.needs_bootstrap for one in measures.indicators)
            band = None if slow and not (bootstrap and is_chosen) else self._state.band
            return value_lines(scenario, measures, band, checkpoint, with_changes=is_chosen)

        return [line for own in self._state.study.each(lines, self.measures) for line in own]

    def parts(
        self, scenario: Scenario, asked: Spec, checkpoint: Checkpoint, *, bootstrap: bool = True
    ) -> list[dict[str, Any]]:
        """With a few columns `asked` to move, each one's part in the change of the first line."""
        study, (model, label, group, _) = self._state.study, self.keys[0]
        is_slow = self.indicator.needs_bootstrap and not bootstrap
        if is_slow or not 1 < len(named_columns(study.table, asked)) <= MOST_PARTS:
            return []
        measures = study.single(self.indicator, model=model, label=label, group=group)
        table = contributions(study, scenario._solution, measures, None, checkpoint)
        # Held columns do not move, and so have no part.
        table = table[table["value"].abs() > 1e-9 * table["value"].abs().sum()]
        largest = table["value"].abs().max()
        return [
            {
                "column": name,
                "text": formats.difference(size, self.indicator.unit),
                "size": size / largest,
            }
            for name, size in zip(table["column"], table["value"], strict=True)
        ]

    def _line(self, key: Key, indicator: Indicator) -> dict[str, Any]:
        sample = self._state.study.sample
        model = key.model if key.model != self._state.model else None
        several_models = model is not None and len(models_with(sample, indicator)) > 1
        if key.indicator == self.indicator.name:
            whole = "all rows" if sample.groups and not indicator.across_groups else None
            label = None if key.label is None else text_of(key.label)
            parts = [model, label, whole if key.group is None else key.group]
        else:
            parts = [key.model] if several_models else []
        return {
            "indicator": key.indicator,
            "of": " · ".join(part for part in parts if part is not None),
            "common": indicator.prominence > several_models
            or key.indicator in WITH_EXPOSURE
            or (key.indicator == "positive_rate" and not several_models),
        }


def value_lines(
    scenario: Scenario,
    measures: Measures,
    band: float | None,
    checkpoint: Checkpoint,
    *,
    with_changes: bool,
    is_shared: bool = False,
) -> list[dict[str, str]]:
    """Each key's numbers and caveats, as text."""
    checkpoint()
    study, solution = scenario._study, scenario._solution
    band = None if len(measures.keys) > MOST_BANDS else band

    def moved() -> Sequence[Difference | None]:
        if band and with_changes and scenario.spec:
            return changes(measures, solution, study.unstressed, band, checkpoint)
        return [None] * len(measures.keys)

    reading = partial(read_solution, measures, solution, band, checkpoint)
    read, moves, _ = study.together(reading, moved, lambda: measures.baseline)
    found = []
    for at, status in enumerate(STATUSES[read.status]):
        ends = float(read.low[at]), float(read.high[at])
        shown = show_value(measures, at, float(read.value[at]), status, ends, moves[at])
        if status != "ok" and at < MOST_BANDS:
            cause = caveat(study, solution, status, measures, at)
            shown["cause"] = cause.shared if is_shared else cause.screen
        found.append(shown | show_between(measures, at, read.between[at]))
    return found


class Drift:
    """Picks what else moved among `names`: the largest shift of each unstressed column."""

    def __init__(self, study: Study, names: Sequence[str]) -> None:
        self._table = table = study.table
        places = dict(zip(table.features, range(len(table.features)), strict=True))
        # A segment has no place among them, and is not listed.
        own = [places.get(name, -1) for name in names]
        self.before, sds = (np.append(array, 0.0)[own] for array in study.moments)
        listed = {name for column in table.columns for name in offered(table, column)}
        self._sds = np.where(np.array([name in listed for name in names]) & (sds > 0), sds, np.inf)
        self._columns = [table.features[name].column for name in names]

    def largest(
        self, means: Floats, stressed: Iterable[Iterable[Any]]
    ) -> Iterator[list[tuple[int, float]]]:
        """For each row of `means` and the keys of its stress, positions in `names` and shifts.

        A shift is in standard deviations.
        """
        shifts = np.nan_to_num((means - self.before) / self._sds)
        orders = np.argsort(-np.abs(shifts).round(9), kind="stable")
        for row, order, keys in zip(shifts, orders.tolist(), stressed, strict=True):
            seen, found = named_columns(self._table, keys), list[tuple[int, float]]()
            for at in order:
                if len(found) == SHIFTS_LISTED or abs(shift := row.item(at)) < SMALLEST_SHIFT:
                    break
                if self._columns[at] not in seen:
                    seen.add(self._columns[at])
                    found.append((at, round(shift, 3)))
            yield found


def offered(table: Table, column: str) -> list[str]:
    """A column's features, less the second of two levels, which mirrors the first."""
    features = table.features_of(column)
    mirrored = [feature.kind for feature in features] == ["level", "level"]
    return [feature.name for feature in features[: 1 if mirrored else None]]


def headline(study: Study) -> str:
    """What is audited, in a few words."""
    outcomes = study.sample.outcomes
    task: str = outcomes.task if outcomes.models else ""
    if task == "binary":
        task = f"binary, positive “{text_of(outcomes.classes[1])}”"
    elif task == "multiclass":
        task = f"{len(outcomes.classes)} classes"
    metrics, models = study.sample.metrics, study.sample.models
    scores = counted(len(metrics), "score") + f" of {len(models):,} models" * (len(models) > 1)
    rows = rows_in_words(study.table.n_rows, study.sample.clusters)
    return " · ".join(filter(None, [rows, task, scores * bool(metrics)]))
