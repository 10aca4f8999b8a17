"""A suite's results as a report may show them, and the tables that several of its parts use."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ethik_widget.analysis.origins import Matched, origin_of
from ethik_widget.analysis.study import Study
from ethik_widget.analysis.suites.limits import applies
from ethik_widget.analysis.suites.results import Results
from ethik_widget.analysis.suites.suite import Suite
from ethik_widget.analysis.suites.verdicts import (
    is_judged,
)
from ethik_widget.charts.cut_offs import with_cut_off
from ethik_widget.charts.screen.readers import (
    shared_results,
)
from ethik_widget.charts.terms import capital
from ethik_widget.charts.verdicts import (
    SIGNS,
    cell,
    limits_words,
    title_of,
)
from ethik_widget.indicators.status import status_label
from ethik_widget.messages import Message
from ethik_widget.report.blocks import (
    Cell,
    Table,
)
from ethik_widget.stress import formats

# Scenarios side by side in one table.
_ACROSS = 7
_ARGUMENTS = {"y_true": "the outcome", "y_pred": "the prediction", "group_by": "the groups"}
_ARGUMENTS |= {"sample_weight": "the weights"}


class Shown:
    def __init__(self, study: Study, suite: Suite, results: Results, level: float) -> None:
        self.study, self.suite, self.results, self.level = study, suite, results, level
        self.keys, self.indicators = results.measures.keys, results.measures.indicators

    @cached_property
    def withheld(self) -> tuple[pd.DataFrame, list[int]]:
        """The results, blank where they would give a row away; and the keys that may be named."""
        return shared_results(self.study, self.results)

    @property
    def table(self) -> pd.DataFrame:
        table, named = self.withheld
        table = table[np.isin(np.arange(len(table)) % len(self.keys), named)]
        return with_cut_off(self.results.with_unmeasured(table), self.study)

    @cached_property
    def rows(self) -> dict[str, list[Any]]:
        """Each scenario's row for each key."""
        rows, count = list(self.withheld[0].itertuples()), len(self.keys)
        return {
            name: rows[at * count : (at + 1) * count] for at, name in enumerate(self.results.runs)
        }

    @cached_property
    def listed(self) -> list[int]:
        """The keys that may be named. What is the same for every model is listed once."""
        return [k for k in self.withheld[1] if k not in self._of_no_model or self._of_no_model[k]]

    @cached_property
    def main(self) -> list[int]:
        """Those that a limit could apply to, those that have one first."""
        keys = [k for k in self.listed if is_judged(self.keys[k].group, self.indicators[k])]
        return sorted(keys, key=lambda k: not self.limit(k))

    @cached_property
    def _of_no_model(self) -> dict[int, bool]:
        """The keys whose results do not depend on the model, and whether each is the first such."""
        alike: dict[Any, list[int]] = {}
        for k, key in enumerate(self.keys):
            alike.setdefault(key._replace(model=None), []).append(k)
        flat = self.results.table[["value", "low", "high"]].to_numpy(float)
        numbers = flat.reshape(-1, len(self.keys), 3)
        return {
            k: k == own[0]
            for own in alike.values()
            if own[1:]
            and all(np.array_equal(numbers[:, k], numbers[:, own[0]], equal_nan=True) for k in own)
            and not any(one.models for k in own for one in self.results.limits_on(k))
            for k in own
        }

    def depends_on_model(self, k: int) -> bool:
        return k not in self._of_no_model

    def title(self, k: int) -> str:
        return title_of(self.results.measures, k, of_model=self.depends_on_model(k))

    def limit(self, k: int, scenario: str | None = None) -> str:
        """A key's limits in words: all of them, or those of one scenario."""
        own = [replace(one, models=None) for one in self.results.limits_on(k)]
        if scenario is not None:
            own = [replace(one, scenarios=None) for one in own if applies(one, scenario, None)]
        return limits_words(own, self.indicators[k].unit)

    def is_estimate(self, scenario: str) -> bool:
        return isinstance(origin_of(self.suite.scenarios.get(scenario)), Matched)

    def cell(self, scenario: str, k: int) -> dict[str, str]:
        shown = cell(self.rows[scenario][k], self.indicators[k].unit)
        is_marked = self.is_estimate(scenario) and math.isfinite(self.rows[scenario][k].value)
        return shown | {"value": "≈" * is_marked + shown["value"]}

    def matrix(self, keys: Sequence[int]) -> Iterator[Table]:
        titles = {k: Cell(self.title(k), self.limit(k) and f"limit {self.limit(k)}") for k in keys}
        return self.across_scenarios(titles, self._value)

    def across_scenarios(
        self, titles: dict[int, Cell], cell_of: Callable[[str, int], Cell]
    ) -> Iterator[Table]:
        """Keys down and scenarios across, in as many tables as that takes."""
        names = list(self.rows)
        for part in np.array_split(np.arange(len(names)), -(-len(names) // _ACROSS)):
            across = [names[at] for at in part]
            rows = [[title, *(cell_of(name, k) for name in across)] for k, title in titles.items()]
            header = [
                formats.shorten(one, 60) + " (estimate)" * self.is_estimate(one) for one in across
            ]
            yield Table(["Indicator", *header], rows, [1.7, *[1.0] * len(across)])

    def _value(self, name: str, k: int) -> Cell:
        shown = self.cell(name, k)
        text = shown["value"] if self.results.runs[name].scenario else "not run"
        notes = [shown["band"], shown["between"], status_label(shown["status"])]
        sign = SIGNS.get(shown["verdict"], "")
        return Cell(f"{sign} {text}".strip(), " · ".join(filter(None, notes)), shown["verdict"])


def for_a_reader(message: Message) -> str:
    """Its words for sharing, with the audit's arguments called what they are."""
    words = re.sub(r"\by_pred\[('[^']*')\]", r"the prediction of \1", message.shared)
    words = re.sub(r"\bmetrics\[('[^']*')\]\[('[^']*')\]", r"the score \1 of \2", words)
    words = re.sub(r"\bmetrics\[('[^']*')\]", r"the score \1", words)
    words = re.sub(rf"\b({'|'.join(_ARGUMENTS)})\b", lambda found: _ARGUMENTS[found[0]], words)
    return capital(words) if message.shared[:1] != words[:1] else words
