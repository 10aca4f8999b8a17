"""Where each indicator's terms sit in the shared matrix, with no column made twice."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ethik_widget.indicators.indicator import Indicator
from ethik_widget.indicators.keys import Key
from ethik_widget.indicators.terms import ModelRows, Term
from ethik_widget.inputs.limits import check_indicator_columns
from ethik_widget.inputs.sample import Sample
from ethik_widget.solver.arrays import Floats, Mask


class Part(NamedTuple):
    """One formula's columns, the column of its rows' share (None: all rows), and its supports."""

    terms: list[int]
    size: int | None
    supports: list[int]


class _Scope(NamedTuple):
    group: str | None
    with_truth: bool


_EVERY_ROW = _Scope(None, False)
# A term on the rows of a scope and 0 elsewhere; with no term, the scope's own mask.
_Column = tuple[Term | None, ModelRows | None, _Scope]


class Layout:
    def __init__(self, sample: Sample) -> None:
        self._sample = sample
        self._rows: dict[tuple[str | None, int | None], ModelRows] = {}
        self._columns: dict[_Column, int] = {}
        self._supports: dict[_Column, int] = {}

    @property
    def width(self) -> int:
        return len(self._columns) + len(self._supports)

    def parts(self, key: Key, indicator: Indicator) -> list[Part]:
        """Make room for a key: one part, or one per group when it compares groups."""
        groups = self._sample.groups
        names = groups.levels if groups and indicator.across_groups else [key.group]
        return [self._part(self.rows(key), indicator, name) for name in names]

    def rows(self, key: Key) -> ModelRows:
        outcomes = self._sample.outcomes
        position = 1 if outcomes.task == "binary" else None
        if key.label is not None:
            position = outcomes.class_position(key.label)
        rows = ModelRows(outcomes, outcomes.models[key.model], position)
        return self._rows.setdefault((key.model, position), rows)

    def kept_rows(self, key: Key, indicator: Indicator) -> Any:
        scope = self._scope(indicator, key.group)
        return slice(None) if scope == _EVERY_ROW else np.flatnonzero(self._mask(scope))

    def build_columns(self) -> Floats:
        return self._stack(list(self._columns), np.float64)

    def build_supports(self) -> Mask:
        return self._stack(list(self._supports), np.bool_)

    def _part(self, rows: ModelRows, indicator: Indicator, group: str | None) -> Part:
        scope = self._scope(indicator, group)
        whole: list[_Column] = [] if scope == _EVERY_ROW else [(None, None, scope)]
        supports = [(term, rows, scope) for term in indicator.supports] or whole
        return Part(
            [_place(self._columns, (term, rows, scope)) for term in indicator.terms],
            _place(self._columns, whole[0]) if whole and indicator.terms else None,
            [_place(self._supports, support) for support in supports],
        )

    def _scope(self, indicator: Indicator, group: str | None) -> _Scope:
        return _Scope(group, indicator.needs_truth and self._has_truth is not None)

    @cached_property
    def _has_truth(self) -> Mask | None:
        """None when there is no row to leave out."""
        truth = self._sample.outcomes.truth
        return None if truth is None or not np.isnan(truth).any() else ~np.isnan(truth)

    def _mask(self, scope: _Scope) -> Any:
        mask: Any = self._has_truth if scope.with_truth else True
        groups = self._sample.groups
        if groups and scope.group is not None:
            mask = mask & (groups.codes == groups.levels.index(scope.group))
        return mask

    def _build(self, column: _Column) -> Any:
        term, rows, scope = column
        if term is None or rows is None:
            return self._mask(scope)
        return term(rows) if scope == _EVERY_ROW else term(rows) * self._mask(scope)

    def _stack(self, columns: list[_Column], dtype: type) -> Any:
        if len(columns) == 1:
            # The common case, the mean score, needs no copy.
            return np.ascontiguousarray(self._build(columns[0]), dtype)[None]
        check_indicator_columns(len(columns), self._sample.table.n_rows)
        stacked: Any = np.empty((len(columns), self._sample.table.n_rows), dtype)
        for position, column in enumerate(columns):
            stacked[position] = self._build(column)
        return stacked


def _place(places: dict[_Column, int], column: Any) -> int:
    return places.setdefault(column, len(places))
