"""The table that the Scenarios tab shows."""

from typing import Any

from ethik_widget.analysis.suites.limits import BASELINE, is_plain, tightest
from ethik_widget.analysis.suites.results import NOT_AS_AGREED, Results
from ethik_widget.analysis.suites.verdicts import Verdict, is_judged
from ethik_widget.charts.asked import asked_words
from ethik_widget.charts.screen.snapshot import Snapshot
from ethik_widget.charts.terms import capital
from ethik_widget.charts.verdicts import (
    SIGNS,
    cell,
    exact,
    limits_words,
    overall,
    problem_lines,
    reason,
    title_of,
)
from ethik_widget.indicators.status import status_label
from ethik_widget.stress import formats
from ethik_widget.stress.specs import Spec

MOST_LINES, _MOST_CAUSES = 80, 5


def scenarios_message(snapshot: Snapshot, results: Results, keys: list[int]) -> dict[str, Any]:
    """js/src/table/protocol.ts has its type."""
    state, measures = snapshot.state, results.measures
    rows, count, lines = list(results.table.itertuples()), len(measures.keys), []
    specs = {BASELINE: Spec(), **state.suite.scenarios}
    for k in keys[:MOST_LINES]:
        key, indicator = measures.entries[k]
        ends = tightest(filter(is_plain, results.checks.limits.get(key.indicator, [])))
        others = (one for one in results.limits_on(k) if not is_plain(one))
        limit = ["" if end is None else exact(end, indicator.unit) for end in ends]
        lines.append(
            {
                "indicator": key.indicator,
                "title": title_of(measures, k),
                "limit": limit if is_judged(key.group, indicator) else None,
                "others": [limits_words([one], indicator.unit) for one in others],
                "removable": key.indicator != snapshot.scene.panel.indicator.name,
                "cells": [
                    _cell(row, indicator.unit, why)
                    for row, why in zip(rows[k::count], results.verdicts[k::count], strict=True)
                ],
            }
        )
    columns = [
        {
            "name": name,
            "asked": formats.shorten("; ".join(asked_words(state.study, specs[name])), 300),
            "problem": run.problem.screen,
            "inForce": specs[name] == state.in_force,
        }
        for name, run in results.runs.items()
    ]
    headline, hidden = overall(results, keys[:MOST_LINES])
    # One cause is often that of every scenario.
    causes: dict[str, str] = {}
    for at, verdict in enumerate(results.verdicts):
        if verdict.why and verdict.why != NOT_AS_AGREED:
            causes.setdefault(title_of(measures, at % count), verdict.why.screen)
    return {
        "columns": columns,
        "lines": lines,
        "verdict": results.verdict,
        "headline": headline,
        "hidden": hidden,
        "causes": problem_lines(results, lambda why: why.screen)
        + [f"{title}: {why}" for title, why in causes.items()][:_MOST_CAUSES],
        "disagrees": bool(results.checks.objections.keys() - {"models"}),
    }


def _cell(row: Any, unit: str, verdict: Verdict) -> dict[str, str]:
    shown, why = cell(row, unit), verdict.why
    words = [
        f"{SIGNS[row.verdict]} {row.verdict}" if row.verdict else "",
        status_label(row.status),
    ]
    hints = [
        shown["between"],
        shown["change"] and row.scenario != BASELINE and f"Change: {shown['change']}",
    ]
    if row.verdict in ("fail", "unclear") and (shown["band"] or why):
        hints.append(capital(reason(row, unit, verdict, why and why.screen)))
    return {
        "text": shown["value"],
        "band": shown["band"],
        "verdict": shown["verdict"],
        "word": " · ".join(filter(None, words)),
        "hint": "\n".join(hint for hint in hints if hint),
    }
