"""The scenarios that a widget keeps: the page's edits of its suite, and the table that it shows."""

from typing import Any, NamedTuple

from ethik_widget.analysis.holds import split_holds
from ethik_widget.analysis.scenario import Scenario, mean_of, stress
from ethik_widget.analysis.suites.results import Results, is_judged
from ethik_widget.analysis.suites.suite import BASELINE, Suite, checked_name
from ethik_widget.charts.screen.snapshot import Snapshot
from ethik_widget.charts.terms import capital
from ethik_widget.charts.verdicts import SIGNS, cell, exact, line_title, reason
from ethik_widget.charts.wording import show_mean
from ethik_widget.stress import formats
from ethik_widget.stress.specs import Spec
from ethik_widget.stress.wording import describe, show_key
from ethik_widget.widget.table.moves import UnreadableValue, read_value

MOST_LINES = 80


class Removed(NamedTuple):
    place: int
    name: str
    spec: Spec


class Editor:
    """Makes one move's edits on a snapshot's suite. `settings` are what they change."""

    def __init__(
        self, snapshot: Snapshot, removed: tuple[Removed, ...], found: Scenario | None
    ) -> None:
        self._snapshot, self._found, self.removed = snapshot, found, removed
        self._scenarios = list(snapshot.state.suite.scenarios.items())
        self._indicators = list(snapshot.state.suite.indicators)
        self._limits = dict(snapshot.state.suite.limits)
        self._other: dict[str, Any] = {}

    @property
    def settings(self) -> dict[str, Any]:
        suite = Suite(dict(self._scenarios), indicators=self._indicators, limits=self._limits)
        return {"suite": suite, **self._other}

    def make(self, edit: dict[str, Any]) -> None:
        op, name, text = (str(edit.get(part, "")) for part in ("op", "name", "text"))
        snapshot, scenarios = self._snapshot, self._scenarios
        match op:
            case "keep":
                self._keep(snapshot.scenario)
            case "keep found" if self._found:
                self._keep(self._found)
            case "restore":
                self._restore(Spec() if name == BASELINE else scenarios[self._place(name)][1])
            case "update":
                scenarios[self._place(name)] = name, snapshot.scenario.spec
            case "rename":
                if text.strip() in dict(scenarios):
                    raise UnreadableValue(
                        f"there is a scenario “{text.strip()}” already; choose another name."
                    )
                scenarios[self._place(name)] = checked_name(text.strip()), dict(scenarios)[name]
            case "remove":
                place = self._place(name)
                self.removed += (Removed(place, *scenarios.pop(place)),)
            case "undo" if self.removed:
                *rest, (place, name, spec) = self.removed
                self.removed = tuple(rest)
                scenarios.insert(place, (self._unused(name), spec))
            case "low" | "high":
                self._set_limit(self._asked(name), op == "high", text)
            case "drop":
                self._limits.pop(asked := self._asked(name), None)
                self._indicators = [one for one in self._indicators if one != asked]
            case _:
                raise ValueError("the page sent an edit that the widget does not understand")

    def _keep(self, scenario: Scenario) -> None:
        self._indicators.append(self._snapshot.state.indicator)
        if scenario.spec and all(spec != scenario.spec for _, spec in self._scenarios):
            self._scenarios.append((self._unused(_name_for(scenario)), scenario.spec))

    def _restore(self, spec: Spec) -> None:
        """Held means go back to being the option that held them."""
        scenario, hold = split_holds(stress(self._snapshot.state.study, spec))
        let_move = hold.but if hold else ()
        self._other = {"stress": scenario.spec, "hold_others": bool(hold), "let_move": let_move}

    def _set_limit(self, asked: Any, is_high: bool, text: str) -> None:
        indicator, ends = (
            self._snapshot.state.study.indicator(asked),
            [*self._limits.get(asked, (None, None))],
        )
        end = ends[is_high] = float(read_value(text, indicator.unit)) if text.strip() else None
        lowest, highest = indicator.bounds
        if end is not None and not lowest <= end <= highest:
            low, high = (exact(bound, indicator.unit) for bound in indicator.bounds)
            raise UnreadableValue(f"{indicator.title} lies in {low} to {high}: type a limit there.")
        if ends[0] is not None and ends[1] is not None and ends[0] > ends[1]:
            raise UnreadableValue(
                "the lower limit would be above the upper one; change that one first."
            )
        self._indicators.append(asked)
        self._limits[asked] = tuple(ends)
        if ends == [None, None]:
            del self._limits[asked]

    def _asked(self, name: str) -> Any:
        state = self._snapshot.state
        known = [*self._indicators, state.indicator]
        return {state.study.indicator(one).name: one for one in reversed(known)}[name]

    def _place(self, name: str) -> int:
        names = [kept for kept, _ in self._scenarios]
        if name not in names:
            raise ValueError(f"the scenario {name!r} is no longer kept")
        return names.index(name)

    def _unused(self, name: str) -> str:
        taken = dict(self._scenarios)
        return next(
            n for i in range(1, len(taken) + 2) if (n := name + f" ({i})" * (i > 1)) not in taken
        )


def _name_for(scenario: Scenario) -> str:
    """What it does, in a few words."""
    if scenario._balance is not None:
        return "later sample"
    study, asked = scenario._study, split_holds(scenario)[0]
    if len(asked.spec) > 2:
        return "found by search" if scenario.held_out else f"{len(asked.spec)} features"
    features = study.table.features
    parts = [
        f"{formats.shorten(key, 24)} {show_mean(study.sliders[key], mean_of(scenario, key))}"
        if key in features
        else show_key(key)
        for key in asked.spec
    ]
    return ", ".join(parts)


def scenarios_message(snapshot: Snapshot, results: Results) -> dict[str, Any]:
    """js/src/table/protocol.ts has its type."""
    state, measures = snapshot.state, results.measures
    rows, count, lines = list(results.table.itertuples()), len(measures.keys), []
    specs = {BASELINE: Spec(), **state.suite.scenarios}
    for k, (key, indicator) in enumerate(measures.entries[:MOST_LINES]):
        ends = results.limits.get(key.indicator, (None, None))
        limit = ["" if end is None else exact(end, indicator.unit) for end in ends]
        lines.append(
            {
                "indicator": key.indicator,
                "title": line_title(state.study, key, indicator),
                "limit": limit if is_judged(key.group, indicator) else None,
                "removable": key.indicator != snapshot.scene.panel.indicator.name,
                "cells": [_cell(row, indicator.unit) for row in rows[k::count]],
            }
        )
    columns = [
        {
            "name": name,
            "asked": formats.shorten(
                "; ".join(describe(*entry) for entry in specs[name].items()), 300
            ),
            "problem": run.problem,
            "inForce": specs[name] == state.in_force,
        }
        for name, run in results.runs.items()
    ]
    verdict = results.verdict
    headline = f"{SIGNS[verdict]} Overall: {verdict}" if verdict else ""
    if verdict in ("fail", "unclear"):
        names = dict.fromkeys(str(row.scenario) for row in rows if row.verdict == verdict)
        headline += f", in {formats.shorten(', '.join(names), 70)}"
    return {"columns": columns, "lines": lines, "verdict": verdict, "headline": headline}


def _cell(row: Any, unit: str) -> dict[str, str]:
    shown = cell(row, unit)
    words = [
        f"{SIGNS[row.verdict]} {row.verdict}" if row.verdict else "",
        row.status * (row.status != "ok"),
    ]
    hints = [
        shown["between"],
        shown["change"] and row.scenario != BASELINE and f"Change: {shown['change']}",
    ]
    if row.verdict in ("fail", "unclear") and shown["band"]:
        hints.append(capital(reason(row, unit)))
    return {
        "text": shown["value"],
        "band": shown["band"],
        "verdict": shown["verdict"],
        "word": " · ".join(filter(None, words)),
        "hint": "\n".join(hint for hint in hints if hint),
    }
