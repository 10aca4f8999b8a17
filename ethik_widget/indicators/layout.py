"""Where each indicator's terms sit in the shared matrix, with no column made twice."""

from typing import Any, NamedTuple

import numpy as np

from ethik_widget.cache import cached_property
from ethik_widget.engine.arrays import Floats, Ints, Mask
from ethik_widget.engine.rows.vectors import ones_like, reduce, rowwise
from ethik_widget.indicators.indicator import Indicator
from ethik_widget.indicators.keys import Key
from ethik_widget.indicators.omissions import NOTHING, Needs
from ethik_widget.indicators.terms import ModelRows, Term
from ethik_widget.inputs.limits import check_indicator_columns
from ethik_widget.inputs.predictions.scores import Prediction
from ethik_widget.inputs.sample import Sample


class Part(NamedTuple):
    """An indicator on one group's rows, or on all.

    `terms` are its columns, with a second axis if it runs over the classes. `size` is the column
    of those rows' share of the weight, and None if that is all of it. A `Versus` has the columns
    of both its `sides`, which are places in the layout's list of those.
    """

    group: str | None
    terms: Ints
    size: int | None
    supports: list[int]
    sides: tuple[int, ...] = ()


class _Scope(NamedTuple):
    group: str | None
    needs: Needs


CODED_ABOVE = 16
_EVERY_ROW = _Scope(None, NOTHING)
# A term on the rows of a scope and 0 elsewhere; with no term, the scope's own mask.
_Column = tuple[Term | None, ModelRows | None, _Scope]


class Layout:
    def __init__(self, sample: Sample) -> None:
        self._sample = sample
        self._rows: dict[tuple[Any, ...], ModelRows] = {}
        self._columns: dict[_Column, int] = {}
        self._supports: dict[_Column, int] = {}
        self._known: dict[Needs, Mask | None] = {}
        #: The keys whose values a `Versus` subtracts, each with its indicator.
        self.sides: dict[Any, int] = {}

    @property
    def width(self) -> int:
        return len(self._columns) + len(self._supports)

    def parts(self, key: Key, indicator: Indicator) -> list[Part]:
        """Make room for a key: one part, or one for each group that it compares."""
        names: Any = [key.group]
        if (comparison := indicator.comparison) and (groups := self._sample.groups):
            against = comparison.reference
            names = (comparison.groups or groups.levels) if against is None else [*names, against]
        place = self._paired if indicator.side else self._part
        return [place(key._replace(group=name), indicator) for name in names]

    def rows(self, key: Key, indicator: Indicator) -> ModelRows:
        """Of a `Versus`, those of its first model."""
        outcomes = self._sample.outcomes
        position = 1 if outcomes.task == "binary" else None
        if key.label is not None:
            position = outcomes.class_position(key.label)
        model = indicator.pair[0] if indicator.side else key.model
        return self._rows_for(model, position, indicator.metric)

    def kept_rows(self, key: Key, indicator: Indicator) -> Any:
        scope = self._scope(key, indicator)
        return slice(None) if scope == _EVERY_ROW else np.flatnonzero(self._mask(scope))

    def marks(self, key: Key, indicator: Indicator) -> Mask:
        """The `kept_rows`, as a mask."""
        everywhere = ones_like(self._sample.table.index) > 0
        return everywhere & self._mask(self._scope(key, indicator))  # type: ignore[no-any-return]

    def row_weights(self, key: Key, indicator: Indicator, weights: Floats) -> Floats:
        """Times the exposure, and 0 but on the `kept_rows`."""
        scope, exposure = self._scope(key, indicator), self._sample.exposure
        weights = weights if exposure is None else weights * exposure
        return weights if scope == _EVERY_ROW else weights * self._mask(scope)

    @cached_property
    def columns(self) -> Floats:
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

    @cached_property
    def supports(self) -> Mask:
        return self._stack(list(self._supports), np.bool_)

    def _rows_for(
        self, model: str | None, position: int | None, metric: str | None = None
    ) -> ModelRows:
        if (model, position, metric) not in self._rows:
            outcomes = self._sample.outcomes
            own = (
                Prediction(self._sample.metrics[metric].values[model], None, hard=False)
                if metric
                else outcomes.models[model]
            )
            self._rows[model, position, metric] = self._view(ModelRows(outcomes, own, position))
        return self._rows[model, position, metric]

    def _view(self, rows: ModelRows) -> ModelRows:
        return rows

    def _paired(self, key: Key, indicator: Indicator) -> Part:
        side = indicator.side
        assert side is not None
        entries = [(key._replace(model=model), side) for model in indicator.pair]
        parts = [part for entry in entries for part in self.parts(*entry)]
        used = {part.size for part in parts if part.size is not None}
        used = used.union(*(part.terms.ravel().tolist() for part in parts))
        supports = [support for part in parts for support in part.supports]
        sides = tuple(_place(self.sides, entry) for entry in entries)
        return Part(key.group, np.array(sorted(used), np.intp), parts[0].size, supports, sides)

    def _part(self, key: Key, indicator: Indicator) -> Part:
        scope, views = self._scope(key, indicator), [self.rows(key, indicator)]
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
            key.group,
            np.array(terms if indicator.over_classes else [t[0] for t in terms], np.intp),
            _place(self._columns, own[0]) if has_size else None,
            [_place(self._supports, support) for support in supports],
        )

    def _scope(self, key: Key, indicator: Indicator) -> _Scope:
        if (needs := Needs.of(indicator, key.model)) not in self._known:
            self._known[needs] = needs.rows_in(self._sample)
        return _Scope(key.group, NOTHING if self._known[needs] is None else needs)

    def _mask(self, scope: _Scope) -> Any:
        mask: Any = True if scope.needs == NOTHING else self._known[scope.needs]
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
            # A term need not be finite on the rows that have no outcome, or no score.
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


def _place(places: dict[Any, int], column: Any) -> int:
    return places.setdefault(column, len(places))
