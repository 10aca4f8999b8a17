"""Why a status is not `ok`: the row, the level or the count, and what to do about it."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ethik_widget.analysis.study import Study
from ethik_widget.indicators import terms
from ethik_widget.indicators.measures import Measures
from ethik_widget.indicators.omissions import group_sizes, share_of
from ethik_widget.indicators.status import FEWEST_EVENTS, FEWEST_ROWS, falls_short
from ethik_widget.inference.clusters import FEWEST_CLUSTERS
from ethik_widget.inputs.names import counted, listing, text_of
from ethik_widget.messages import Message, in_python, joined, private, say
from ethik_widget.stress import formats
from ethik_widget.stress.constraints import Constraint
from ethik_widget.stress.solution import Solution

# A shared file names no smaller group.
_NAMED_ROWS = 5
_KINDS_OF_ROW: dict[Any, str] = {
    terms.actual: "real positives",
    terms.actual_negative: "real negatives",
    terms.nonzero: "outcomes above zero",
    terms.predicted: "rows flagged by the model",
    terms.actual_or_predicted: "rows that are positive or flagged",
}


def caveat(
    study: Study, solution: Solution, status: str, measures: Measures | None = None, k: int = 0
) -> Message:
    """The cause of a key's status, or of the whole sample's; empty if it is `ok`."""
    return say("caveat", *_cause(study, solution, status, measures, k))


def _cause(
    study: Study, solution: Solution, status: str, measures: Measures | None, k: int
) -> list[str]:
    fit = solution.regression
    if status == "outlier" and (row := fit.dominant_row):
        constraint = solution.constraints[row.constraint]
        return [
            private(f"Row {text_of(study.table.label_at(row.id))}", "One row"),
            " lies so far out that it alone sets much of ",
            private(constraint.title, "the stress"),
            in_python(f" (leverage {row.leverage:.2f}). Check that row", ". Find it under Rows"),
            private("; if it is sound, ", ". To be sure, "),
            _remedy(study, constraint),
        ]
    if status == "long tail" and (lean := fit.lean):
        constraint = solution.constraints[lean.constraint]
        return [
            private(f"To move {constraint.title}, the", "The"),
            " stress leans on extreme values, of which the data have few",
            private(f": the furthest lies {lean.deviations:.1f} standard deviations out"),
            ". More rows help little; ",
            _remedy(study, constraint),
        ]
    if status == "incomplete" and measures:
        return [joined(left_out(measures, k, solution), " ")]
    if status != "few rows":
        return []
    if fit.is_stressed and (level := fit.thin_level):
        return [
            "To move ",
            private(solution.constraints[level.constraint].title, "a rare level"),
            f", the stress puts {formats.percent(level.share)} of the weight on only "
            f"{_rows(level.rows)}. Ask less of it",
            in_python(", or merge rare levels"),
            ".",
        ]
    gaps = left_out(measures, k, solution) if measures else []
    return [joined([_few_rows(study, solution, measures, k), *gaps], " ")]


def left_out(measures: Measures, k: int, solution: Solution) -> list[Message]:
    """What makes a key's value incomplete, in a sentence for each cause."""
    sample, omitted, weights = measures.sample, measures.omissions(k), solution.weights
    unmeasured, found = list(omitted.unmeasured), []
    for own, gap in measures.widest_gaps(k):
        lost = own.lost_groups(gap, measures.means(weights), measures.support_ess(weights))
        unmeasured += [str(own.groups(gap)[at]) for at in np.flatnonzero(lost)]
    if unmeasured:
        what = "scores" if measures.indicators[k].metric else "outcomes"
        why = f": with too few {what}, or none of the kind that it needs, there is no value."
        found.append(say("caveat", "It leaves out ", _groups(unmeasured), why))
    if omitted.pooled:
        why = ", which have enough rows but are pooled as (other)."
        fix = in_python(" Leave out max_levels, or raise it.", "")
        found.append(say("caveat", "It does not compare ", _groups(omitted.pooled), why, fix))
    if omitted.outcomes and sample.outcomes.truth is not None:
        share = formats.percent(share_of(sample, np.isnan(sample.outcomes.truth), weights))
        why = f"It leaves out the rows with no outcome, which have {share} of all the weight here."
        found.append(say("caveat", why))
    if omitted.classes:
        found.append(say("caveat", f"It leaves out the classes with no row: {omitted.classes:,}."))
    return found


def _groups(names: Sequence[str]) -> Message:
    distinct = list(dict.fromkeys(names))
    noun = "the group" + "s" * (len(distinct) > 1)
    return private(f"{noun} {listing(distinct)}", counted(len(distinct), "group"))


def _few_rows(study: Study, solution: Solution, measures: Measures | None, k: int) -> str:
    def counts(one: Solution) -> tuple[float, float]:
        if measures is None:
            return one.tilt.ess, math.inf
        sums = measures.means(one.weights), measures.support_ess(one.weights)
        rows, events = measures.counts(*sums, one.tilt.ess)
        return rows[k], events[k]

    if measures and _has_negative_ratio(measures, k, solution):
        return (
            "Some groups' values are negative, so their ratio means nothing. Take the gap instead."
        )
    (rows, events), before = counts(solution), counts(study.unstressed)
    if not falls_short(rows, FEWEST_ROWS) and (
        words := _few_clusters(study, solution, measures, k)
    ):
        return words
    was_enough = not (falls_short(before[0], FEWEST_ROWS) or falls_short(before[1], FEWEST_EVENTS))
    fix = "Ease the stress." if was_enough else "Only more data can help."
    if not was_enough and measures and (measures.keys[k].group or measures.indicators[k].of_groups):
        fix = "Only more data, or larger groups, can help."
    by_events = not falls_short(rows, FEWEST_ROWS)
    if by_events and not falls_short(events, FEWEST_EVENTS):
        return "There is no value here: no row is left to compute it on, or nothing to divide by."
    count, needed = (events, FEWEST_EVENTS) if by_events else (rows, FEWEST_ROWS)
    what, where = _what_is_few(measures, k, solution, by_events) if measures else ("rows", "")
    # Rounded down, so that 29.6 does not read as the 30 that are needed.
    whole = math.floor(count + 1e-6)
    size = f"about {whole:,}" if whole else "none"
    reweighted = " after reweighting" * bool(solution.constraints)
    rest = f" to measure this: {size}{reweighted}, and it takes {needed}. {fix}"
    return say("part", f"Too few {what}", where, rest)


def _few_clusters(study: Study, solution: Solution, measures: Measures | None, k: int) -> str:
    if not study.sample.clusters:
        return ""
    before = study.unstressed.regression.effective_clusters
    if measures:
        before = measures.clusters_behind(measures.means(solution.weights))[k]
    count = min(before, solution.regression.effective_clusters)
    if not falls_short(count, FEWEST_CLUSTERS):
        return ""
    names = " and ".join(repr(one.reading.name) for one in study.sample.clusters)
    fix = (
        "Only more of them can help."
        if falls_short(before, FEWEST_CLUSTERS)
        else "Ease the stress."
    )
    return (
        f"Too few clusters by {names} to measure this: about {math.floor(count + 1e-6):,}, and it "
        f"takes {FEWEST_CLUSTERS}. {fix}"
    )


def _what_is_few(
    measures: Measures, k: int, solution: Solution, by_events: bool
) -> tuple[str, str]:
    """The kind of row, and the group that lacks it."""
    sums = measures.means(solution.weights), measures.support_ess(solution.weights)
    group, kind, value = measures.scarcest(k, *sums, solution.tilt.ess, by_events=by_events)
    indicator, what = measures.indicators[k], _KINDS_OF_ROW.get(kind, "rows")
    if by_events:
        what = indicator.events[value > 0.5]
    elif indicator.tail < 1:
        what = "rows in the tail"
    elif indicator.pools:
        what = "rows in the smaller classes"
    if group is None:
        return what, ""
    where = f" in the group “{formats.shorten(group)}”"
    is_rare = group_sizes(measures.sample)[group] < _NAMED_ROWS
    return what, private(where, " in one group") if is_rare else where


def _has_negative_ratio(measures: Measures, k: int, solution: Solution) -> bool:
    comparison, weights = measures.indicators[k].comparison, solution.weights
    if not (comparison and comparison.ratio):
        return False
    return bool((measures.part_values(k, weights, measures.means(weights)) < 0).any())


def _remedy(study: Study, constraint: Constraint) -> str:
    """Ranks only change what a τ does, so they are no remedy for other asks."""
    key = constraint.key
    if key in study.table.features and study.table.has_all_rows and not study.sliders[key].ranked:
        by_rank = f", or move {key} by a τ with scale={{{key!r}: 'rank'}}"
        return say(
            "part", "ease the stress", in_python(by_rank, ", or press “use ranks” on its card"), "."
        )
    return "ease the stress."


def _rows(count: float) -> str:
    return counted(math.floor(count + 1e-6), "row")
