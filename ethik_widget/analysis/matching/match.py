"""The scenario whose columns are distributed like those of a later table."""

from functools import partial
from typing import Any

import numpy as np

from ethik_widget.analysis.matching.balance import balance_table, gap_notes
from ethik_widget.analysis.matching.bins import MOST_BINS
from ethik_widget.analysis.matching.later import Later
from ethik_widget.analysis.matching.margins import (
    Margin,
    departure,
    margin_of,
    mean_margin,
    not_matched,
    score_margins,
)
from ethik_widget.analysis.matching.relaxation import Relaxation
from ethik_widget.analysis.scenario import Scenario, amended
from ethik_widget.analysis.study import Study
from ethik_widget.engine.errors import InfeasibleStress
from ethik_widget.engine.rows.vectors import each, in_turn
from ethik_widget.inputs import limits
from ethik_widget.inputs.table.table import Feature
from ethik_widget.messages import Message, in_python, say
from ethik_widget.progress import meter
from ethik_widget.stress import formats
from ethik_widget.stress.solution import solve

# A column that is left with this share of its weight in the wrong parts conflicts with another.
_CONFLICT = 0.05
# Past this many numeric columns, or with fewer rows for each bin, only their means are matched.
MOST_BINNED_COLUMNS, _ROWS_A_BIN = 50, 3
_ROWS_A_MEAN = 5


class NothingToMatch(ValueError):
    """No column of a later table can be matched."""


def match(study: Study, later: Later, *, features: Any = None) -> Scenario:
    """Give each column, and each score, the shares and the mean that it has in `later`."""
    notes = list(later.sample.notes)
    margins = _margins(study, later, features, notes)
    scores = score_margins(study, later, notes)
    if not margins + scores:
        raise NothingToMatch(f"no column of X_new can be matched ({'; '.join(notes)})")
    met = _nearest(study, margins + scores, notes)
    scenario = amended(met, origin=later.origin)
    scenario._balance = balance_table(scenario, later)
    scenario._notes = (*notes, *gap_notes(scenario, later))
    return scenario


def _margins(study: Study, later: Later, features: Any, notes: list[Message]) -> list[Margin]:
    chosen: dict[str, list[Feature]] = {}
    for feature in study.table.select(features):
        chosen.setdefault(feature.column, []).append(feature)
    if not chosen:
        raise ValueError("there is no column to match; name one, or pass features=None for all")
    new, n = later.encoded, study.table.n_rows
    if features is None:
        notes += _unmatchable(study, later)
        chosen = {name: own for name, own in chosen.items() if name not in later.time_columns}
    for column in [column for column in chosen if column not in new.columns]:
        notes.append(not_matched(column, new.unreadable.get(column, "X_new has no such column")))
        del chosen[column]
    # Nearly every column takes a constraint or more, so the limit is checked as they add up.
    limits.check_constraints(len(chosen), 0)
    numbers = [
        own[0] for own in chosen.values() if own[0].kind == "number" and own[0].unit != "share"
    ]
    room = limits.MAX_CONSTRAINT_CELLS // study.table.held_rows
    bins = len(numbers) * min(MOST_BINS, max(n // 40, 2))
    margins, count = [], 0
    if len(numbers) > MOST_BINNED_COLUMNS or bins > max(min(n / _ROWS_A_BIN, room / 2), MOST_BINS):
        margins = _means_only(study, later, numbers, max(min(n // _ROWS_A_MEAN, room), 1), notes)
        by_mean = {feature.column for feature in numbers}
        chosen, count = {c: own for c, own in chosen.items() if c not in by_mean}, len(margins)
    said: dict[str, list[Message]] = {column: [] for column in chosen}

    def of_column(column: str) -> Margin | None:
        return margin_of(study, column, chosen[column], later, said[column])

    for margin in filter(None, in_turn(of_column, list(chosen), later.like, study.n_jobs)):
        margins.append(margin)
        count += margin.constraints
        limits.check_constraints(count, study.table.held_rows)
    notes += [note for own in said.values() for note in own]
    return margins


def _unmatchable(study: Study, later: Later) -> list[Message]:
    """Notes on the columns that mark time, and on those that never varied and now do."""
    unvarying = [name for name in study.table.unvarying if name not in later.time_columns]
    notes = list(filter(None, (departure(study, name, later) for name in unvarying)))
    for name in filter(later.time_columns.__contains__, study.table.columns):
        reason = f"{name} was left out, since it only marks when a row came"
        notes.append(say("match", reason, in_python("; features= can ask for it"), subject=name))
    return notes


def _means_only(
    study: Study, later: Later, numbers: list[Feature], most: int, notes: list[Message]
) -> list[Margin]:
    margins = list(filter(None, each(lambda f: mean_margin(study, f, later), numbers, later.like)))
    kept = {one.column for one in sorted(margins, key=lambda one: -one.distance)[:most]}
    which = (
        "their means" if len(kept) == len(numbers) else f"the {len(kept):,} means that moved most"
    )
    notes.append(
        say(
            "match",
            f"{len(numbers):,} numeric columns are too many to match by bins on "
            f"{study.table.n_rows:,} rows, so only {which} were matched",
        )
    )
    return [one for one in margins if one.column in kept]


def _nearest(study: Study, margins: list[Margin], notes: list[Message]) -> Scenario:
    """The exact match; or one that leaves out the columns that conflict, and nears the others."""
    if met := _attempt(study, margins):
        return met
    with meter("Matching") as show:
        relaxation, kept = Relaxation(margins, study.held.base_weights), list(margins)
        while True:
            # Nobody knows how many columns must go, so each takes a part of what is left.
            done = 1 - 0.7 * 0.8 ** (len(margins) - len(kept))
            near = relaxation.nearest(kept, partial(show, done))
            misses = [np.abs(a.new - b.new).sum() / 2 for a, b in zip(kept, near, strict=True)]
            if (worst := max(misses)) <= _CONFLICT or len(kept) == 1:
                break
            conflicting = [one for one, miss in zip(kept, misses, strict=True) if miss > worst / 3]
            kept.remove(least := min(reversed(conflicting), key=lambda one: one.distance))
            reason = "no weights on X give its shares with those of a column that moved more"
            notes.append(not_matched(least.column, reason))
        if len(kept) < len(margins) and (met := _attempt(study, kept)):
            return met
        show(done)
        met = _attempt(study, near)
    if met is None:
        raise NothingToMatch("no weights on X come near to X_new; match fewer features")
    furthest = kept[int(np.argmax(misses))].column
    how = (
        "no weights give exactly the shares and means of X_new, so all were relaxed together; "
        f"the furthest off is {furthest}, with {formats.percent(worst, 2)} of its weight misplaced"
    )
    notes.append(say("match", how))
    return met


def _attempt(study: Study, margins: list[Margin]) -> Scenario | None:
    """The scenario, or None without the cost of explaining why."""
    spec = {key: ask for margin in margins for key, ask in margin.spec().items()}
    plan = study.plan(study.checked(spec))
    try:
        solution = solve(plan.constraints, study.sample, explain=False, n_jobs=study.n_jobs)
    except InfeasibleStress:
        return None
    return Scenario(study, plan, solution)
