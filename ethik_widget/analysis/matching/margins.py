"""One column of an unscored table, as the shares to ask of the scored one."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from ethik_widget.analysis.matching.bins import bin_edges, never_observed
from ethik_widget.analysis.study import Study
from ethik_widget.inputs.names import listing
from ethik_widget.inputs.table.columns import MISSING, CategoricalColumn, Feature
from ethik_widget.inputs.table.encoding import UNSEEN, Encoded
from ethik_widget.solver.arrays import Floats, Ints
from ethik_widget.stress import formats
from ethik_widget.stress.specs import Mean, Shares


@dataclass(frozen=True)
class Margin:
    """The shares of a column's parts in both tables, and the spec that asks for any such shares."""

    column: str
    scored: Floats
    new: Floats
    spec_for: Callable[[Floats], dict[Any, Any]]

    @property
    def distance(self) -> float:
        return float(np.abs(self.new - self.scored).sum() / 2)

    def spec(self, shortfall: float = 0.0) -> dict[Any, Any]:
        """Ask for the new shares, less a part of the way from the scored ones."""
        return self.spec_for(self.new + shortfall * (self.scored - self.new))


def margin_of(
    study: Study, column: str, features: list[Feature], new: Encoded, notes: list[str]
) -> Margin | None:
    """The margin, or None if nothing of it can be matched. What cannot be goes into `notes`."""
    if isinstance(study.table.columns[column], CategoricalColumn):
        return _levels(study, column, features, new, notes)
    return _numbers(study, column, features, new.columns[column], notes)


def _levels(
    study: Study, name: str, features: list[Feature], new: Encoded, notes: list[str]
) -> Margin | None:
    column, codes = study.table.columns[name], new.columns[name]
    assert isinstance(column, CategoricalColumn)
    parts = [None if MISSING in column.levels else MISSING, *column.levels]
    scored = _shares(column.codes.astype(np.intp) + 1, len(parts), study.base_weights)
    counts = np.bincount(codes[codes != UNSEEN].astype(np.intp) + 1, minlength=len(parts))
    unseen = dict(new.unseen.get(name, {}))
    if column.merged and unseen:
        notes.append(f"{name}: {_rows(unseen, new.n_rows)}, and count as (other)")
        unseen = {}
    unseen |= {
        part or MISSING: c for part, c, s in zip(parts, counts, scored, strict=True) if not s
    }
    counts[scored == 0] = 0
    if unseen := {part: count for part, count in unseen.items() if count}:
        outcome = "the other levels share their weight" if counts.any() else "it was not matched"
        notes.append(f"{name}: {_rows(unseen, new.n_rows)}; {outcome}")
    if not counts.any():
        return None

    def spec_for(shares: Floats) -> dict[Any, Any]:
        if len(features) < len(study.table.features_of(name)):
            places = [0 if f.level is None else column.levels.index(f.level) + 1 for f in features]
            return {f.name: Mean(shares[at]) for f, at in zip(features, places, strict=True)}
        return {name: Shares({parts[at]: shares[at] for at in np.flatnonzero(scored)})}

    return Margin(name, scored, counts / counts.sum(), spec_for)


def _numbers(
    study: Study, name: str, features: list[Feature], new: Floats, notes: list[str]
) -> Margin | None:
    table, weights = study.table, study.base_weights
    values = table.columns[name].values()[weights > 0]  # type: ignore[union-attr]
    weights, total = weights[weights > 0], len(new)
    number = next((f for f in features if f.kind == "number"), None)
    gaps = next((f for f in table.features_of(name) if f.kind == "missing"), None)
    known, arrived = ~np.isnan(values), new[~np.isnan(new)]
    if len(arrived) < total and known.all():
        outcome = "the other rows were matched" if len(arrived) else "it was not matched"
        missing = _count(total - len(arrived), total)
        notes.append(f"{name}: {missing} are missing, and no row of X is; {outcome}")
        new = arrived
    if len(arrived) and not known.any():
        notes.append(f"{name} was not matched: it is missing on every row of X that has weight")
    if not (len(new) and known.any()):
        return None

    edges = np.empty(0)
    if number and len(arrived):
        edges = bin_edges(values[known], weights[known], arrived)
        for low, high, count in never_observed(values[known], arrived):
            notes.append(
                f"{name}: {_count(count, total)} lie {_range(low, high, number.unit)}, where X has "
                "none; the rows of their bin stand in for them"
            )
        if number.unit in ("date", "duration"):
            # Halfway to the next value, so that rounding to a timestamp moves no row.
            distinct = np.unique(values[known])
            edges = (edges + distinct[np.searchsorted(distinct, edges) + 1]) / 2

    def parts_of(column: Floats) -> Ints:
        return np.where(np.isnan(column), 0, np.searchsorted(edges, column) + 1)

    def spec_for(shares: Floats) -> dict[Any, Any]:
        spec: dict[Any, Any] = {gaps.name: Mean(shares[0])} if gaps else {}
        if number and len(edges) and shares[1:].any():
            among = shares[1:] / shares[1:].sum()
            ends = [-math.inf, *(table.to_user(name, float(edge)) for edge in edges), math.inf]
            intervals = Shares(dict(zip(pairwise(ends), among, strict=True)))
            spec[number.name] = Mean(among[1]) if number.unit == "share" else intervals
        return spec

    size = len(edges) + 2
    scored, arriving = _shares(parts_of(values), size, weights), _shares(parts_of(new), size, None)
    return Margin(name, scored, arriving, spec_for)


def _shares(parts: Ints, count: int, weights: Floats | None) -> Floats:
    totals = np.bincount(parts, weights, count)
    return totals / totals.sum()


def _count(count: int, total: int) -> str:
    return f"{count:,} of the {total:,} rows of X_new"


def _rows(unseen: dict[str, int], total: int) -> str:
    return f"{_count(sum(unseen.values()), total)} have a level that X lacks ({listing(unseen)})"


def _range(low: float, high: float, unit: Any) -> str:
    if low == -math.inf:
        return f"below {formats.quantity(high, unit)}"
    if high == math.inf:
        return f"above {formats.quantity(low, unit)}"
    return f"between {formats.quantity(low, unit)} and {formats.quantity(high, unit)}"
