"""The scenarios that a widget keeps: the page's edits of its suite, and the table that it shows."""

from typing import Any, NamedTuple

from ethik_widget.analysis.holds import split_holds
from ethik_widget.analysis.scenario import Scenario, mean_of, stress
from ethik_widget.analysis.suites.results import Results
from ethik_widget.analysis.suites.suite import BASELINE, Suite, checked_name
from ethik_widget.analysis.suites.verdicts import is_judged, limit_doubt
from ethik_widget.charts.screen.snapshot import Snapshot
from ethik_widget.charts.terms import capital
from ethik_widget.charts.verdicts import SIGNS, cell, exact, line_title, overall, reason
from ethik_widget.charts.wording import show_mean
from ethik_widget.indicators.status import status_label
from ethik_widget.messages import Message
from ethik_widget.stress import formats
from ethik_widget.stress.specs import Spec
from ethik_widget.stress.wording import describe, show_key
from ethik_widget.widget.table.moves import UnreadableValue, read_value

MOST_LINES = 80
_MOST_UNDOS, _MOST_CAUSES = 200, 5


class Undo(NamedTuple):
    """One edit of the suite. `words` say what undoing it does."""

    before: Suite
    after: Suite
    words: str


class Editor:
    """Makes one edit on a snapshot's suite."""

    def __init__(self, snapshot: Snapshot, undos: tuple[Undo, ...], found: Scenario | None) -> None:
        self._snapshot, self._found, self._undos = snapshot, found, undos
        self._scenarios = list(snapshot.state.suite.scenarios.items())
        self._indicators = list(snapshot.state.suite.indicators)
        self._limits = dict(snapshot.state.suite.limits)

    def make(self, edit: dict[str, Any]) -> tuple[dict[str, Any], tuple[Undo, ...]]:
        """The settings that it changes, and the edits that can then be undone."""
        op, name, text = (str(edit.get(part, "")) for part in ("op", "name", "text"))
        before, undos = self._snapshot.state.suite, self._undos
        if op == "restore":
            spec = Spec() if name == BASELINE else self._scenarios[self._place(name)][1]
            return self._restored(spec), undos
        if op == "undo":
            return {"suite": undos[-1].before} if undos else {}, undos[:-1]
        words = self._change(op, name, text)
        after = Suite(dict(self._scenarios), indicators=self._indicators, limits=self._limits)
        if after == before:
            return {}, undos
        return {"suite": after}, (*undos[-_MOST_UNDOS:], Undo(before, after, words))

    def _change(self, op: str, name: str, text: str) -> str:
        snapshot, scenarios, which = self._snapshot, self._scenarios, formats.shorten(name)
        match op:
            case "keep" | "keep found":
                if (scenario := snapshot.scenario if op == "keep" else self._found) is not None:
                    self._keep(scenario)
                return "remove what was just kept"
            case "update":
                if not snapshot.scenario.spec:
                    raise UnreadableValue(
                        f"no slider is set, so “{which}” would become the baseline. Press Show, "
                        "move the sliders, and then press Update."
                    )
                scenarios[self._place(name)] = name, snapshot.scenario.spec
                return f"put “{which}” back as it was"
            case "rename":
                if text.strip() in dict(scenarios):
                    raise UnreadableValue(
                        f"there is a scenario “{text.strip()}” already; choose another name."
                    )
                scenarios[self._place(name)] = checked_name(text.strip()), dict(scenarios)[name]
                return f"call it “{which}” again"
            case "remove":
                del scenarios[self._place(name)]
                return f"bring back “{which}”"
            case "low" | "high":
                self._set_limit(asked := self._asked(name), op == "high", text)
                return f"put back the limit of {snapshot.state.study.indicator(asked).title}"
            case "drop":
                limit = self._limits.pop(asked := self._asked(name), None)
                self._indicators = [one for one in self._indicators if one != asked]
                title = snapshot.state.study.indicator(asked).title
                return f"bring back {title}" + ", with its limit" * bool(limit)
        raise ValueError("the page sent an edit that the widget does not understand")

    def _keep(self, scenario: Scenario) -> None:
        self._indicators.append(self._snapshot.state.indicator)
        if scenario.spec and all(spec != scenario.spec for _, spec in self._scenarios):
            self._scenarios.append((self._unused(_name_for(scenario)), scenario.spec))

    def _restored(self, spec: Spec) -> dict[str, Any]:
        """Held means go back to being the option that held them."""
        scenario, hold = split_holds(stress(self._snapshot.state.study, spec))
        let_move = hold.but if hold else ()
        return {"stress": scenario.spec, "hold_others": bool(hold), "let_move": let_move}

    def _set_limit(self, asked: Any, is_high: bool, text: str) -> None:
        indicator, ends = (
            self._snapshot.state.study.indicator(asked),
            [*self._limits.get(asked, (None, None))],
        )
        unit = "share" if indicator.is_ratio and "%" in text else indicator.unit
        end = ends[is_high] = float(read_value(text, unit)) if text.strip() else None
        lowest, highest = indicator.bounds
        if end is not None and not lowest <= end <= highest:
            low, high = (exact(bound, indicator.unit) for bound in indicator.bounds)
            raise UnreadableValue(f"{indicator.title} lies in {low} to {high}: type a limit there.")
        values = self._snapshot.state.study.measures(indicator, group=None).baseline
        if doubt := limit_doubt(indicator, (end, None), values):
            raise UnreadableValue(doubt)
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


def scenarios_message(snapshot: Snapshot, results: Results, keys: list[int]) -> dict[str, Any]:
    """js/src/table/protocol.ts has its type."""
    state, measures = snapshot.state, results.measures
    rows, count, lines = list(results.table.itertuples()), len(measures.keys), []
    specs = {BASELINE: Spec(), **state.suite.scenarios}
    for k in keys[:MOST_LINES]:
        key, indicator = measures.entries[k]
        ends = results.limits.get(key.indicator, (None, None))
        limit = ["" if end is None else exact(end, indicator.unit) for end in ends]
        lines.append(
            {
                "indicator": key.indicator,
                "title": line_title(key, indicator),
                "limit": limit if is_judged(key.group, indicator) else None,
                "removable": key.indicator != snapshot.scene.panel.indicator.name,
                "cells": [
                    _cell(row, indicator.unit, why)
                    for row, why in zip(rows[k::count], results.reasons[k::count], strict=True)
                ],
            }
        )
    columns = [
        {
            "name": name,
            "asked": formats.shorten(
                "; ".join(describe(*entry) for entry in specs[name].items()), 300
            ),
            "problem": run.problem.screen,
            "inForce": specs[name] == state.in_force,
        }
        for name, run in results.runs.items()
    ]
    headline, hidden = overall(results, keys[:MOST_LINES])
    # One cause is often that of every scenario.
    causes: dict[str, str] = {}
    for at, why in enumerate(results.reasons):
        if why:
            causes.setdefault(line_title(*measures.entries[at % count]), why.screen)
    return {
        "columns": columns,
        "lines": lines,
        "verdict": results.verdict,
        "headline": headline,
        "hidden": hidden,
        "causes": [f"{title}: {why}" for title, why in causes.items()][:_MOST_CAUSES],
    }


def _cell(row: Any, unit: str, why: Message | None) -> dict[str, str]:
    shown = cell(row, unit)
    words = [
        f"{SIGNS[row.verdict]} {row.verdict}" if row.verdict else "",
        status_label(row.status),
    ]
    hints = [
        shown["between"],
        shown["change"] and row.scenario != BASELINE and f"Change: {shown['change']}",
    ]
    if row.verdict in ("fail", "unclear") and (shown["band"] or why):
        hints.append(capital(reason(row, unit, why and why.screen)))
    return {
        "text": shown["value"],
        "band": shown["band"],
        "verdict": shown["verdict"],
        "word": " · ".join(filter(None, words)),
        "hint": "\n".join(hint for hint in hints if hint),
    }
