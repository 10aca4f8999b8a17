"""One column of a later table, as the shares and the mean to ask of the scored one."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from ethik_widget.analysis.matching.bins import (
    MOST_BINS,
    Ordered,
    bin_edges,
    never_observed,
    shares_of,
)
from ethik_widget.analysis.matching.later import Later
from ethik_widget.analysis.study import Study
from ethik_widget.engine.arrays import Floats, Ints
from ethik_widget.engine.rows.sorting import in_order
from ethik_widget.engine.rows.vectors import together
from ethik_widget.inputs.names import listing
from ethik_widget.inputs.table.columns import MISSING, CategoricalColumn, Feature
from ethik_widget.inputs.table.encoding import UNSEEN
from ethik_widget.messages import Kind, Message, private, say
from ethik_widget.stress import formats
from ethik_widget.stress.constraints import observed_mean
from ethik_widget.stress.specs import PREDICTION, Key, Mean, Shares

# A mean this near to the end of what the bins allow would leave one row to stand for each.
_ROOM = 0.02
# Among several classes, each score gets fewer bins; past this many classes, only its mean.
_CLASS_BINS, _MOST_BINNED_CLASSES = 4, 10
_NO_EDGES = np.empty(0)
# A column that never varied, and differs on this share of the new rows, is a gap in the match.
_REAL_DEPARTURE = 0.01


@dataclass(frozen=True, eq=False)
class Margin:
    """The shares of a column's parts in both tables, and its mean in both if that is asked too.

    The parts are the intervals (a, b] of its `values` between the `edges`, where a missing value
    comes first. `spec_for` gives the spec that asks for any such shares and mean.
    """

    column: str
    values: Any
    edges: Floats
    scored: Floats
    new: Floats
    spec_for: Callable[[Floats, float | None], dict[Any, Any]]
    means: tuple[float, float] | None = None
    # How far apart the means are, in standard deviations.
    shift: float = 0.0

    @property
    def distance(self) -> float:
        return float(np.abs(self.new - self.scored).sum() / 2) + self.shift

    @property
    def constraints(self) -> int:
        """Shares that sum to 1 take one fewer than there are."""
        return int(np.count_nonzero(self.scored)) - 1 + bool(self.means)

    def spec(self) -> dict[Any, Any]:
        return self.spec_for(self.new, self.means and self.means[1])

    def parts_of(self, values: Floats) -> Ints:
        return np.searchsorted(self.edges, np.where(np.isnan(values), -np.inf, values))


def not_matched(column: str, reason: str) -> Message:
    return say("unmatched", f"{column} was not matched: ", reason, subject=column)


def margin_of(
    study: Study, column: str, features: list[Feature], later: Later, notes: list[Message]
) -> Margin | None:
    """The margin, or None if nothing of it can be matched. What cannot be goes into `notes`."""
    if isinstance(study.table.columns[column], CategoricalColumn):
        return _levels(study, column, features, later, notes)
    return _numbers(study, column, features, later, notes)


def departure(study: Study, name: str, later: Later) -> Message | None:
    """For a column that is constant or empty in the audit: a note, if it is not so in `later`."""
    column, cells = study.table.unvarying[name], later.encoded.columns.get(name)
    is_levels = isinstance(column, CategoricalColumn)
    is_empty = not column.levels if is_levels else math.isnan(column.minimum)  # type: ignore[union-attr]
    was = "empty" if is_empty else "constant"
    if cells is None:
        reason = f"it is {was} in X, and holds other kinds of values in X_new"
        return not_matched(name, reason) if name in later.encoded.unreadable else None
    if isinstance(column, CategoricalColumn):
        differs = cells != (-1 if is_empty else 0)
    else:
        rounding = 1e-6 * abs(column.minimum)  # of a narrower float
        differs = ~np.isnan(cells) if is_empty else ~(np.abs(cells - column.minimum) <= rounding)
    if not (count := int(differs.sum())):
        return None
    note = not_matched(name, f"it is {was} in X, and not in {_count(count, later.n_rows)}")
    return note if count >= _REAL_DEPARTURE * later.n_rows else say("match", note, subject=name)


def mean_margin(study: Study, feature: Feature, later: Later) -> Margin | None:
    """A column's mean alone, for a table that is too wide for bins."""
    slider, whole = study.sliders[feature.name], np.ones(1)
    mean = observed_mean(later.values(feature), later.counts)
    if not slider.minimum < mean < slider.maximum:
        return None

    def spec_for(_: Floats, mean: float | None) -> dict[Any, Any]:
        return {feature.name: Mean(study.table.to_user(feature.name, mean))}

    shift = abs(mean - slider.mean) / slider.sd
    values, means = study.table.values(feature.name), (slider.mean, mean)
    return Margin(feature.column, values, _NO_EDGES, whole, whole, spec_for, means, shift)


def score_columns(study: Study, later: Later) -> Iterator[tuple[Any, Floats, Floats]]:
    """For each score that the later table has: its key in a spec, and its values in both tables."""
    outcomes = study.sample.outcomes
    for model, new in later.scores.items():
        own = outcomes.models[model].scores
        if own.ndim == 1:
            label = outcomes.classes[1] if outcomes.classes else None
            yield PREDICTION.of(model=model, label=label), own, new
        else:
            for at, label in enumerate(outcomes.classes):
                yield PREDICTION.of(model=model, label=label), own[:, at], new[:, at]


def score_margins(study: Study, later: Later, notes: list[Message]) -> list[Margin]:
    classes, margins = len(study.sample.outcomes.classes), []
    most = MOST_BINS if classes <= 2 else _CLASS_BINS if classes <= _MOST_BINNED_CLASSES else 1
    for key, own, new in score_columns(study, later):
        sides = in_order(own, study.sample.weights), in_order(new, later.weights)
        if np.ptp(sides[0].at(np.array([0, sides[0].n - 1]))):
            margins.append(_binned(key, own, "number", float, *sides, notes, most))
    return margins


def _levels(
    study: Study, name: str, features: list[Feature], later: Later, notes: list[Message]
) -> Margin | None:
    new = later.encoded
    column, codes = study.table.columns[name], new.columns[name]
    assert isinstance(column, CategoricalColumn)
    parts = [None if MISSING in column.levels else MISSING, *column.levels]
    places = codes.astype(np.intp) - UNSEEN
    scored = _shares(column.codes.astype(np.intp) + 1, len(parts), study.base_weights)
    strangers, counts = np.split(np.bincount(places, None, len(parts) + 1), [1])
    # A period's rows come with no names for their new levels.
    unseen = dict(new.unseen.get(name, {"": int(strangers[0])} if strangers[0] else {}))
    if column.merged and unseen:
        notes.append(
            say(
                "match",
                f"{name}: ",
                _rows(unseen, new.n_rows),
                ", and count as (other)",
                subject=name,
            )
        )
        unseen = {}
    unseen |= {
        part or MISSING: c for part, c, s in zip(parts, counts, scored, strict=True) if not s
    }
    if later.weights is not None:
        counts = np.bincount(places, later.weights, len(parts) + 1)[1:]
    counts = counts * (scored != 0)
    if unseen := {part: count for part, count in unseen.items() if count}:
        outcome = "the other levels share their weight" if counts.any() else "it was not matched"
        kind: Kind = "match" if counts.any() else "unmatched"
        notes.append(
            say(kind, f"{name}: ", _rows(unseen, new.n_rows), f"; {outcome}", subject=name)
        )
    if not counts.any():
        return None

    def spec_for(shares: Floats, _: float | None) -> dict[Any, Any]:
        if len(features) < len(study.table.features_of(name)):
            slots = [0 if f.level is None else column.levels.index(f.level) + 1 for f in features]
            return {f.name: Mean(shares[at]) for f, at in zip(features, slots, strict=True)}
        return {name: Shares({parts[at]: shares[at] for at in np.flatnonzero(scored)})}

    edges = np.arange(-1.0, len(column.levels) - 1)
    return Margin(name, column.codes, edges, scored, counts / counts.sum(), spec_for)


def _numbers(
    study: Study, name: str, features: list[Feature], later: Later, notes: list[Message]
) -> Margin | None:
    table, new = study.table, later.encoded.columns[name]
    values = table.columns[name].values()  # type: ignore[union-attr]
    number = next((f for f in features if f.kind == "number"), None)
    gaps = next((f for f in table.features_of(name) if f.kind == "missing"), None)
    sides = (values, study.base_weights), (new, later.counts)
    scored, arrived, *shares = together(
        later.like,
        partial(in_order, values, study.sample.weights),
        partial(in_order, new, later.weights),
        *(partial(observed_mean, np.isnan(cells), weights) for cells, weights in sides),
    )
    missing = np.array(shares)
    if missing[1] and not missing[0]:
        outcome = "the other rows were matched" if arrived.n else "it was not matched"
        count = _count(int(np.isnan(new).sum()), len(new))
        kind: Kind = "match" if arrived.n else "unmatched"
        notes.append(
            say(kind, f"{name}: {count} are missing, and no row of X is; {outcome}", subject=name)
        )
        missing[1] = 0
    if arrived.n and not scored.n:
        notes.append(not_matched(name, "it is missing on every row of X that has weight"))
    if not scored.n or not (arrived.n or missing[0]):
        return None
    known = Margin(name, values, _NO_EDGES, np.ones(1), np.ones(1), lambda *_: {})
    if number and arrived.n:
        known = _binned(
            number.name, values, number.unit, partial(table.to_user, name), scored, arrived, notes
        )

    def spec_for(shares: Floats, mean: float | None) -> dict[Any, Any]:
        spec: dict[Any, Any] = {gaps.name: Mean(shares[0])} if gaps else {}
        return spec | (
            known.spec_for(shares[1:] / shares[1:].sum(), mean) if shares[1:].any() else {}
        )

    ours, theirs = (
        np.r_[gap, (1 - gap) * s] for gap, s in zip(missing, (known.scored, known.new), strict=True)
    )
    return Margin(name, values, np.r_[-np.inf, known.edges], ours, theirs, spec_for, known.means)


def _binned(
    key: Any,
    values: Any,
    unit: str,
    to_user: Callable[[float], Any],
    scored: Ordered,
    new: Ordered,
    notes: list[Message],
    most: int = MOST_BINS,
) -> Margin:
    """The known values of a column or a score: the shares of their bins, and their mean."""
    edges = bin_edges(scored, new, most) if most > 1 else _NO_EDGES
    span = float(np.ptp(scored.at(np.array([0, scored.n - 1]))))
    for low, high, count in never_observed(scored, new):
        where = f"{key}: {_count(count, new.n)} lie ", private(f"{_range(low, high, unit, span)}, ")
        how = "where X has none; the rows of their bin stand in for them"
        notes.append(say("match", *where, how, subject=str(key)))
    shares, starts = shares_of(new, edges), scored.rows_up_to(edges)
    least, greatest = scored.at(np.array([np.r_[0, starts], np.r_[starts, scored.n] - 1]))
    floor, room = shares @ least, shares @ (greatest - least)
    is_free = _ROOM * room < new.mean - floor < (1 - _ROOM) * room
    # A long tail leaves far more room than any mean would use, so its low end is no edge.
    own = scored.mean - shares_of(scored, edges) @ least
    is_free |= 0 < own / 4 < new.mean - floor < (1 - _ROOM) * room
    if unit in ("date", "duration"):
        # Halfway to the next value, so that rounding to a timestamp moves no row.
        edges = (edges + least[1:]) / 2

    def spec_for(shares: Floats, mean: float | None) -> dict[Any, Any]:
        if unit == "share":
            return {key: Mean(shares[1])} if len(edges) else {}
        ends = [-math.inf, *(to_user(float(edge)) for edge in edges), math.inf]
        asked = None if mean is None else to_user(mean)
        # A bare mean of a score would be weighted by the exposure, which X_new may not have.
        if len(edges) or (mean is not None and isinstance(key, Key)):
            return {key: Shares(dict(zip(pairwise(ends), shares, strict=True)), mean=asked)}
        return {} if mean is None else {key: Mean(asked)}

    means = (scored.mean, new.mean) if is_free else None
    return Margin(str(key), values, edges, shares_of(scored, edges), shares, spec_for, means)


def _shares(parts: Ints, count: int, weights: Floats | None) -> Floats:
    totals = np.bincount(parts, weights, count)
    return totals / totals.sum()


def _count(count: int, total: int) -> str:
    return f"{count:,} of the {total:,} rows of X_new"


def _rows(unseen: dict[str, int], total: int) -> Message:
    count, named = _count(sum(unseen.values()), total), list(filter(None, unseen))
    names = f" ({listing(named)})" if named else ""
    return say("part", f"{count} have a level that X lacks", private(names))


def _range(low: float, high: float, unit: Any, span: float) -> str:
    """With the digits that tell its ends apart, or else those of the column's `span`."""
    if low == -math.inf:
        return f"below {formats.quantity(high, unit, span)}"
    if high == math.inf:
        return f"above {formats.quantity(low, unit, span)}"
    first, last = (formats.quantity(end, unit, high - low) for end in (low, high))
    return f"between {first} and {last}"
