"""Why a status is not `ok`: the row, the level or the count, and what to do about it."""

import math
from collections.abc import Sequence

import numpy as np

from ethik_widget.analysis.study import Study
from ethik_widget.indicators.measures import Measures
from ethik_widget.indicators.omissions import share_of
from ethik_widget.indicators.status import FEWEST_EVENTS, FEWEST_ROWS, falls_short
from ethik_widget.inputs.names import counted, listing, text_of
from ethik_widget.messages import Message, in_python, joined, private, say
from ethik_widget.stress import formats
from ethik_widget.stress.constraints import Constraint
from ethik_widget.stress.solution import Solution


def caveat(
    study: Study, solution: Solution, status: str, measures: Measures | None = None, k: int = 0
) -> Message:
    """The cause of a key's status, or of the whole sample's; empty if it is `ok`."""
    return say("caveat", *_cause(study, solution, status, measures, k))


def _cause(
    study: Study, solution: Solution, status: str, measures: Measures | None, k: int
) -> list[str]:
    fit = solution.fit
    if status == "outlier" and (row := fit.dominant_row):
        constraint = solution.constraints[row.constraint]
        return [
            private(f"Row {text_of(study.table.label_at(row.id))}", "One row"),
            " lies so far out that it alone sets much of ",
            private(constraint.title, "the stress"),
            f" (leverage {row.leverage:.2f}). Check that row; if it is sound, ",
            _remedy(study, constraint),
        ]
    if status == "long tail" and (unseen := fit.unseen_row):
        constraint = solution.constraints[unseen.constraint]
        return [
            private(f"To move {constraint.title}, the", "The"),
            " stress leans on a tail that the test set has barely seen",
            private(f": its last row lies {unseen.deviations:.1f} standard deviations out"),
            ". More rows help little; ",
            _remedy(study, constraint),
        ]
    if status == "incomplete" and measures:
        return [joined(left_out(measures, k, solution), " ")]
    if status != "few rows":
        return []
    if fit.is_stressed and (level := fit.thin_level):
        return [
            f"The stress rests on {_rows(level.rows)}, on the rare side of ",
            private(solution.constraints[level.constraint].title, "a rare level"),
            f", with {formats.percent(level.share)} of the weight. "
            "Ask less of it, or merge rare levels.",
        ]
    gaps = left_out(measures, k, solution) if measures else []
    return [joined([_few_rows(study, solution, measures, k), *gaps], " ")]


def left_out(measures: Measures, k: int, solution: Solution) -> list[Message]:
    """What makes a key's value incomplete, in a sentence for each cause."""
    sample, omitted, weights = measures.sample, measures.omissions(k), solution.weights
    unmeasured, found = list(omitted.unmeasured), []
    if measures.indicators[k].across_groups:
        lost = measures.lost_groups(k, measures.means(weights), measures.support_ess(weights))
        unmeasured += [str(measures.groups(k)[at]) for at in np.flatnonzero(lost)]
    if unmeasured:
        why = ": with too few outcomes, or none of the kind that it needs, there is no value."
        found.append(say("caveat", "It leaves out ", _groups(unmeasured), why))
    if omitted.pooled:
        why = ", which have enough rows but are pooled as (other)."
        fix = in_python(" Leave out max_levels, or raise it.", " Audit with a higher max_levels.")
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
    was_enough = not (falls_short(before[0], FEWEST_ROWS) or falls_short(before[1], FEWEST_EVENTS))
    fix = "Ease the stress." if was_enough else "It takes a larger test set."
    if (
        not was_enough
        and measures
        and (measures.keys[k].group or measures.indicators[k].comparison)
    ):
        fix = "Merge small groups, or audit a larger test set."
    if falls_short(rows, FEWEST_ROWS):
        of = " of its rarest kind" * bool(measures and measures.indicators[k].supports)
        return f"In effect this rests on {_rows(rows)}{of}, and {FEWEST_ROWS} are needed. {fix}"
    if falls_short(events, FEWEST_EVENTS):
        needed = f"and {FEWEST_EVENTS} are needed"
        return f"The rarer outcome has in effect {_rows(events)}, {needed}. {fix}"
    return "This is undefined here: there is nothing to divide by, or no row to compute it on."


def _has_negative_ratio(measures: Measures, k: int, solution: Solution) -> bool:
    comparison, weights = measures.indicators[k].comparison, solution.weights
    if not (comparison and comparison.ratio):
        return False
    return bool((measures.part_values(k, weights, measures.means(weights)) < 0).any())


def _remedy(study: Study, constraint: Constraint) -> str:
    """Ranks only change what a τ does, so they are no remedy for other asks."""
    key = constraint.key
    if key in study.table.features and not (study.sliders[key].ranked or study.sample.is_lazy):
        by_rank = f", or move {key} by a τ with scale={{{key!r}: 'rank'}}"
        return say(
            "part", "ease the stress", in_python(by_rank, ", or press “use ranks” on its card"), "."
        )
    return "ease the stress."


def _rows(count: float) -> str:
    # Rounded down, so that 29.6 does not read as the 30 that are needed.
    whole = math.floor(count + 1e-6)
    return f"{whole:,} row{'s' * (whole != 1)}"
