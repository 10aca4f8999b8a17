"""Where each indicator's terms sit in the shared matrix, with no column made twice."""

from typing import Any, NamedTuple

import numpy as np

from ethik_widget.cache import cached_property
from ethik_widget.engine.arrays import Floats, Ints, Mask
from ethik_widget.engine.rows.vectors import ones_like, reduce, rowwise
from ethik_widget.indicators.indicator import Indicator
from ethik_widget.indicators.keys import Key
from ethik_widget.indicators.terms import ModelRows, Term
from ethik_widget.inputs.limits import check_indicator_columns
from ethik_widget.inputs.sample import Sample


class Part(NamedTuple):
    """An indicator on one group's rows, or on all.

    `terms` are its columns, with a second axis if it runs over the classes. `size` is the column
    of those rows' share of the weight, and None if that is all of it.
    """

    group: str | None
    terms: Ints
    size: int | None
    supports: list[int]


class _Scope(NamedTuple):
    group: str | None
    with_truth: bool


CODED_ABOVE = 16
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
        """Make room for a key: one part, or one for each group that it compares."""
        names: Any = [key.group]
        if (comparison := indicator.comparison) and (groups := self._sample.groups):
            against = comparison.reference
            names = (comparison.groups or groups.levels) if against is None else [*names, against]
        return [self._part(key, indicator, name) for name in names]

    def rows(self, key: Key) -> ModelRows:
        outcomes = self._sample.outcomes
        position = 1 if outcomes.task == "binary" else None
        if key.label is not None:
            position = outcomes.class_position(key.label)
        return self._rows_for(key.model, position)

    def kept_rows(self, group: str | None, indicator: Indicator) -> Any:
        scope = self._scope(indicator, group)
        return slice(None) if scope == _EVERY_ROW else np.flatnonzero(self._mask(scope))

    def marks(self, group: str | None, indicator: Indicator) -> Mask:
        """The `kept_rows`, as a mask."""
        everywhere = ones_like(self._sample.table.index) > 0
        return everywhere & self._mask(self._scope(indicator, group))  # type: ignore[no-any-return]

    def row_weights(self, group: str | None, indicator: Indicator, weights: Floats) -> Floats:
        """Times the exposure, and 0 but on the `kept_rows`."""
        scope, exposure = self._scope(indicator, group), self._sample.exposure
        weights = weights if exposure is None else weights * exposure
        return weights if scope == _EVERY_ROW else weights * self._mask(scope)

    def build_columns(self) -> Floats:
        """Each is times the exposure, so that its plain weighted mean counts that too."""
        return self._stack(list(self._columns), np.float64)

    @cached_property
    def is_coded(self) -> bool:
        """Whether there are so many groups that their sums go by code, with no column for each."""
        return len({scope.group for _, _, scope in [*self._columns, *self._supports]}) > CODED_ABOVE

    def column(self, j: int) -> Floats:
        return rowwise(np.asarray, self._build(self._listed[j]), float)  # type: ignore[no-any-return]

    def column_sums(self, weights: Floats) -> Floats:
        return self._sums(self._coded[0], len(self._columns), weights)

    def support_sums(self, weights: Floats) -> Floats:
        return self._sums(self._coded[1], len(self._supports), weights)

    @cached_property
    def _listed(self) -> list[_Column]:
        return list(self._columns)

    @cached_property
    def _coded(self) -> list[list[tuple[Any, ...]]]:
        """For the columns, then the supports: each term on all rows, with its places and groups."""
        assert self._sample.groups is not None
        slots = {name: code + 1 for code, name in enumerate(self._sample.groups.levels)}
        found = []
        for places, dtype in ((self._columns, float), (self._supports, bool)):
            shared: dict[_Column, list[tuple[int, int]]] = {}
            for (term, rows, scope), place in places.items():
                slot = -1 if scope.group is None else slots[scope.group]
                shared.setdefault((term, rows, scope._replace(group=None)), []).append(
                    (place, slot)
                )
            check_indicator_columns(len(shared), self._sample.table.held_rows)
            found.append(
                [
                    (rowwise(np.asarray, self._build(c), dtype), *np.transpose(own))
                    for c, own in shared.items()
                ]
            )
        return found

    @cached_property
    def _slots(self) -> Ints:
        assert self._sample.groups is not None
        return self._sample.groups.codes.astype(np.intp) + 1

    def _sums(self, coded: list[tuple[Any, ...]], count: int, weights: Floats) -> Floats:
        assert self._sample.groups is not None
        groups = len(self._sample.groups.levels) + 1
        return reduce(_by_group, weights, self._slots, groups, coded, count)  # type: ignore[no-any-return]

    def build_supports(self) -> Mask:
        return self._stack(list(self._supports), np.bool_)

    def _rows_for(self, model: str | None, position: int | None) -> ModelRows:
        if (model, position) not in self._rows:
            self._rows[model, position] = self._view(model, position)
        return self._rows[model, position]

    def _view(self, model: str | None, position: int | None) -> ModelRows:
        return ModelRows(self._sample.outcomes, self._sample.outcomes.models[model], position)

    def _part(self, key: Key, indicator: Indicator, group: str | None) -> Part:
        scope, views = self._scope(indicator, group), [self.rows(key)]
        if indicator.over_classes:
            positions = range(len(self._sample.outcomes.classes))
            views = [self._rows_for(key.model, position) for position in positions]
        is_whole = scope == _EVERY_ROW and self._sample.exposure is None
        own: list[_Column] = [] if is_whole else [(None, None, scope)]
        supports = [(term, rows, scope) for term in indicator.supports for rows in views] or own
        terms = [
            [_place(self._columns, (t, rows, scope)) for rows in views] for t in indicator.terms
        ]
        has_size = own and indicator.terms and not indicator.summed
        return Part(
            group,
            np.array(terms if indicator.over_classes else [t[0] for t in terms], np.intp),
            _place(self._columns, own[0]) if has_size else None,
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
            values = self._mask(scope)
        elif scope == _EVERY_ROW:
            values = rows.of(term)
        else:
            # A term need not be finite on the rows that have no outcome.
            with np.errstate(all="ignore"):
                values = np.where(self._mask(scope), rows.of(term), False)
        return values if self._sample.exposure is None else values * self._sample.exposure

    def _stack(self, columns: list[_Column], dtype: type) -> Any:
        if len(columns) == 1:
            # The common case, the mean score, needs no copy.
            return np.ascontiguousarray(self._build(columns[0]), dtype)[None]
        check_indicator_columns(len(columns), self._sample.table.held_rows)
        stacked: Any = np.empty((len(columns), self._sample.table.n_rows), dtype)
        for position, column in enumerate(columns):
            stacked[position] = self._build(column)
        return stacked


def _by_group(weights: Floats, slots: Ints, groups: int, coded: list[Any], count: int) -> Floats:
    sums = np.empty(count)
    for values, places, own in coded:
        by_group = np.bincount(slots, weights * values, groups)
        sums[places] = np.append(by_group, by_group.sum())[own]
    return sums


def _place(places: dict[_Column, int], column: Any) -> int:
    return places.setdefault(column, len(places))
