"""What a chart calls things, and the unit and colour of each."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any, cast
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from ethik_widget.analysis.scenario import Scenario, check_lines, is_match, lines_of
from ethik_widget.analysis.study import Study
from ethik_widget.charts import palette
from ethik_widget.engine.arrays import Floats
from ethik_widget.indicators.catalog import CATALOG
from ethik_widget.indicators.indicator import Indicator
from ethik_widget.indicators.status import STATUS_WORDS, status_label
from ethik_widget.inputs.names import text_of
from ethik_widget.stress import formats

ASSOCIATION = "Association, not cause: correlated features move too."
KEYS = ("model", "label", "group")
MOST_LINES = 6

# The model, class and group that a value is of; None where one does not apply.
Series = tuple[Any, Any, Any]

_COLORS: WeakKeyDictionary[Any, dict[str, str]] = WeakKeyDictionary()


class Terms:
    """The study's words for its features and indicators."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self.task = study.task
        if study not in _COLORS:
            _COLORS[study] = palette.feature_colors(study.table)
        self._colors = _COLORS[study]

    def unit(self, feature: str) -> str:
        known = self.study.table.features.get(feature)
        return known.unit if known else "number"

    def color(self, feature: str) -> str:
        return self._colors.get(feature, palette.ACCENT)

    def mean(self, feature: str) -> float:
        """The feature's mean before any stress, if that is known."""
        return self.study.sliders[feature].mean if feature in self._colors else np.nan

    def is_ranked(self, feature: str) -> bool:
        return feature in self._colors and self.study.sliders[feature].ranked

    def outcome(self) -> str | None:
        """What is predicted: the positive class, or the name of a regression's outcome."""
        outcomes = self.study.sample.outcomes
        if self.task == "binary":
            positive = outcomes.classes[1]
            return formats.shorten(positive) if isinstance(positive, str) else class_name(positive)
        named = self.task == "regression" and outcomes.name
        return formats.shorten(str(outcomes.name)) if named else None

    def feature_title(self, feature: str, *, named: bool = True) -> str:
        start, plain = ("Share", "of rows") if self.unit(feature) == "share" else ("Mean", "value")
        end = ", τ on ranks" if self.is_ranked(feature) else ""
        if self._is_zoned(feature):
            end = f", UTC{end}"
        return f"{start} {f'of {formats.shorten(feature)}' if named else plain}{end}"

    def is_set(self, feature: str, scenario: Scenario) -> bool:
        """Whether the stress names the feature, or the shares of its column."""
        known = self.study.table.features[feature]
        return feature in scenario.spec or (known.kind == "level" and known.column in scenario.spec)

    def _is_zoned(self, feature: str) -> bool:
        dated = self.unit(feature) == "date"
        return dated and self.study.table.to_user(feature, 0.0).tzinfo is not None

    def indicator(self, name: str) -> Indicator:
        return self.study.indicator_named(name)

    def indicator_unit(self, name: str) -> str:
        return self.indicator(name).unit

    def indicator_title(self, name: str) -> str:
        indicator = self.indicator(name)
        title = capital(indicator.title)
        title = (
            formats.shorten(indicator.title, 60 if indicator.side else 40)
            if indicator.keeps_case
            else title
        )
        outcome = self.outcome() if indicator.names_outcome else None
        return f"{title} ({outcome})" if outcome else title


class GuessedTerms(Terms):
    """The same for a table of curves that comes with no study, read off its own columns."""

    def __init__(self, curves: pd.DataFrame) -> None:
        self._units: dict[str, str] = {}
        self._means: dict[str, float] = {}
        self._colors, self._zoned = {}, set()
        for position, (feature, rows) in enumerate(curves.groupby("feature", sort=False)):
            name, targets = str(feature), as_numbers(rows["target"])
            self._units[name] = _unit_of(name, rows["target"], targets)
            if any(getattr(target, "tzinfo", None) for target in rows["target"]):
                self._zoned.add(name)
            self._colors[name] = palette.series_color(position)
            self._means[name] = next(iter(targets[as_numbers(rows["tau"]) == 0]), np.nan)
        self.task, self._curves = "regression", curves

    def unit(self, feature: str) -> str:
        return self._units[feature]

    def mean(self, feature: str) -> float:
        return self._means[feature]

    def is_ranked(self, feature: str) -> bool:
        return False

    def _is_zoned(self, feature: str) -> bool:
        return feature in self._zoned

    def outcome(self) -> None:
        return None

    def indicator(self, name: str) -> Indicator:
        own = self._curves["indicator"] == name if "indicator" in self._curves else slice(None)
        found = guessed_indicator(name, as_numbers(self._curves["value"][own]))
        # Nothing in the table says whether `mean` is a probability, so it stays a plain number.
        return found if found.unit == "share" else replace(found, unit="number")


def guessed_indicator(name: str, values: Floats) -> Indicator:
    """The built-in one of that name, unless the values show it to be a metric on another scale."""
    known = CATALOG.get(name)
    if known and not (values > (known.multiclass_bounds or known.bounds)[1]).any():
        return known
    return Indicator(name, name, "", "Your own")


def as_numbers(column: pd.Series) -> Floats:
    """A column as floats, with dates and durations in seconds."""
    if column.dtype.kind in "fiub":
        return column.to_numpy(dtype=float, na_value=np.nan)
    return np.array([_as_number(cell) for cell in column], dtype=float)


def cells(table: pd.DataFrame, name: str, default: Any = None) -> list[Any]:
    """A column as a list, with `default` for whatever is missing."""
    if name not in table:
        return [default] * len(table)
    column = np.asarray(table[name].array, dtype=object)
    return cast(list[Any], np.where(pd.isna(column), default, column).tolist())


def series_of(table: pd.DataFrame) -> list[Series]:
    """Each row's model, class and group."""
    return list(zip(*(cells(table, key) for key in KEYS), strict=True))


def series_names(series: Iterable[Series]) -> tuple[dict[Series, str], str]:
    """A name for each from the parts that differ, and one for what they all share."""
    distinct = list(dict.fromkeys(series))
    differ = [len({one[part] for one in distinct}) > 1 for part in range(len(KEYS))]

    def name(one: Series, varying: bool) -> str:
        words = (one[0], class_name(one[1]), one[2] if varying else f"group {one[2]}")
        chosen = [i for i in range(len(KEYS)) if differ[i] == varying and one[i] is not None]
        parts = [formats.shorten(str(words[i])) for i in chosen]
        return " · ".join(parts + ["all rows"] * (varying and differ[2] and one[2] is None))

    return {one: name(one, True) for one in distinct}, name(distinct[0], False) if distinct else ""


def series_colors(series: Sequence[Series]) -> dict[Series, str]:
    """A colour each; a lone curve for all rows is in ink, beside those of its groups."""
    overall = [one for one in series if one[2] is None]
    inked = overall if len(overall) == 1 and len(series) > 1 else []
    colored = [one for one in series if one not in inked]
    return dict.fromkeys(inked, "ink") | {s: palette.series_color(i) for i, s in enumerate(colored)}


def trouble(status: str, value: float = 0.0) -> str:
    """A last line for hover text, if the value needs a warning."""
    if status != "ok":
        return f"\n{STATUS_WORDS.get(status, status)}"
    return "\nNo value: no row is left to compute it on." if math.isnan(value) else ""


def doubt_label(statuses: Iterable[str]) -> str:
    """What a legend calls the values that have these statuses; empty if all are sound."""
    causes = [status_label(status) for status in sorted(set(statuses) - {"ok"})]
    return f"less reliable: {', '.join(causes)}" if causes else ""


def caption(scenario: Scenario | None, *notes: str) -> list[str]:
    """The stress and its cost, the view's own notes, and what no figure shows."""
    lines = []
    if scenario is not None and scenario.spec:
        asked = [formats.shorten(line, 160) for line in lines_of(scenario)]
        if is_match(scenario):
            asked = [f"a match to a later table, on {', '.join(map(str, list(scenario.spec)[:8]))}"]
            asked[0] += " and more" * (len(scenario.spec) > 8)
        if len(asked) > MOST_LINES:
            asked[MOST_LINES - 1 :] = [f"and {len(asked) - MOST_LINES + 1} more"]
        lines += [f"Stress: {'; '.join(asked)}.", f"{cost(scenario)}."]
        if scenario.status != "ok":
            lines.append(STATUS_WORDS[scenario.status])
        lines += check_lines(scenario)
    return [*lines, *filter(None, notes), ASSOCIATION]


def cost(scenario: Scenario) -> str:
    rows = scenario._study.table.n_rows
    return f"{capital(precision(rows, scenario.ess))} (KL {formats.number(scenario.kl)})"


def precision(rows: int, ess: float, noun: str = "rows") -> str:
    """The effective sample size, in words that do not suggest that rows were dropped."""
    return f"reweighted, the {rows:,} {noun} are as precise as {ess:,.0f} equal ones"


def class_name(label: Any) -> str:
    return f"class {formats.shorten(text_of(label))}"


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def _as_number(cell: Any) -> float:
    if pd.isna(cell):
        return np.nan
    if isinstance(cell, datetime):
        return pd.Timestamp(cell).timestamp()
    return cell.total_seconds() if isinstance(cell, timedelta) else float(cell)


def _unit_of(feature: str, column: pd.Series, targets: Floats) -> str:
    first = next(iter(column.dropna()), None)
    if isinstance(first, datetime | timedelta):
        return "date" if isinstance(first, datetime) else "duration"
    is_level = "=" in feature[1:] and not ((targets < 0) | (targets > 1)).any()
    return "share" if is_level else "number"
