"""The user's table once it has been read: its columns, its features, and the ways back."""

import functools
import operator
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import replace
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ethik_widget.cache import Shared
from ethik_widget.engine.arrays import Floats, Ints
from ethik_widget.engine.rows.vectors import refuse
from ethik_widget.inputs import limits
from ethik_widget.inputs.floats import as_stored, float_type_of
from ethik_widget.inputs.names import UnknownName, listing, quoted, text_of, unknown
from ethik_widget.inputs.table import times
from ethik_widget.inputs.table.columns import (
    MISSING,
    OTHER,
    CategoricalColumn,
    Column,
    Feature,
    NumericColumn,
    values_of,
)
from ethik_widget.inputs.table.levels import code_finder, level_key
from ethik_widget.inputs.table.segment import Segment, meets
from ethik_widget.inputs.table.setting import filled_with
from ethik_widget.inputs.table.source import Source
from ethik_widget.messages import Message, private, say

__all__ = ["CategoricalColumn", "Feature", "LazyTable", "NumericColumn", "Table"]


class _AndSegments(dict[str, Any]):
    """A table's own columns or features. Those of a segment can be looked up, but not listed."""

    def __init__(self, own: Mapping[str, Any], of_segment: Callable[[Any], Any]) -> None:
        super().__init__(own)
        self._of_segment = of_segment

    def __missing__(self, name: Any) -> Any:
        return self._of_segment(name)

    def __contains__(self, name: object) -> bool:
        return self.get(name) is not None

    def get(self, name: Any, default: Any = None) -> Any:
        try:
            return self[name]
        except KeyError:
            return default


class Table(Shared):
    """Columns by name, and features by name.

    `left_out` says why a column gives none, and `unvarying` has those that are constant or empty.
    `roles` has the columns that stand for another argument, such as y_pred, and names it.
    """

    # Whether all its rows are in memory at once; and what a count made on `held` must say.
    has_all_rows, count_caveat = True, ""

    def __init__(
        self,
        source: Source,
        columns: dict[str, Column],
        left_out: dict[str, Message],
        notes: list[Message],
        roles: dict[str, str] | None = None,
        unvarying: dict[str, Column] | None = None,
    ) -> None:
        self.n_rows, self.index = source.n_rows, source.index
        # The most that are in memory at once.
        self.held_rows = source.n_rows
        self.columns: dict[str, Column] = _AndSegments(columns, self._segment_column)
        self.left_out, self.notes = left_out, notes
        self._segments: dict[str, NumericColumn] = {}
        self.source, self.roles, self.unvarying = source, roles or {}, unvarying or {}
        self._finders: dict[str, dict[str, int]] = {}
        self._features_of = {name: column.features() for name, column in columns.items()}
        features = [feature for own in self._features_of.values() for feature in own]
        limits.check_features(len(features))
        by_name = {feature.name: feature for feature in features}
        _refuse_shared_names(features, by_name, columns)
        self.features: dict[str, Feature] = _AndSegments(by_name, self._segment_feature)

    def _segment_column(self, name: Any) -> NumericColumn:
        """A segment's rows, as a column of 0 and 1. Once it is known, its words alone find it."""
        if isinstance(name, Segment) and name not in self._segments:
            marks = (self._meets(*one) for one in name.conditions.items())
            inside = functools.reduce(operator.and_, marks)
            if not 0 < (count := int(inside.sum())) < self.n_rows:
                which = "every row" if count else "no row"
                raise _refusal(f"{which} is in ", private(f"the segment {name}", "its segment"))
            stored = inside if self.has_all_rows else inside * 1.0
            self._segments[name] = NumericColumn(name, "share", stored, 0.0, 1.0)
        return self._segments[name]

    def _segment_feature(self, name: Any) -> Feature:
        return self._segment_column(name).features()[0]

    def _meets(self, label: object, condition: Any) -> Any:
        name = self.column_name(label)
        cells, code_of = self.source.array(name), functools.partial(self.level_code, name)
        return meets(self.columns[name], cells, condition, code_of)

    def feature(self, name: object) -> Feature:
        """The feature of that name, or a KeyError that says what to ask for."""
        found = self._find(name)
        if isinstance(found, Feature):
            return found
        levels = listing(feature.name for feature in found)
        raise _refusal(
            f"{quoted(name)} is a categorical column; pick a level", private(f": {levels}")
        )

    def select(self, names: object = None) -> list[Feature]:
        """The features named, each once; a categorical column stands for its levels."""
        if names is None:
            return list(self.features.values())
        is_one = (
            isinstance(names, str | bytes)
            or not isinstance(names, Iterable)
            or (isinstance(names, tuple) and text_of(names) in self.source.names)
        )
        chosen: dict[str, Feature] = {}
        for name in [names] if is_one else names:  # type: ignore[attr-defined]
            found = self._find(name)
            chosen |= {f.name: f for f in ([found] if isinstance(found, Feature) else found)}
        return list(chosen.values())

    def column_name(self, label: object) -> str:
        """The name of a column that gives features, from its name or the user's label."""
        name = self.source.name_of(label)
        if name not in self.columns:
            raise self._absent("column", label, self.columns)
        return name

    def features_of(self, column: object) -> list[Feature]:
        if column in self._segments:
            return [self.features[column]]
        return list(self._features_of[self.column_name(column)])

    def values(self, feature_name: object, rows: Ints | slice = slice(None)) -> Floats:
        feature = self.feature(feature_name)
        return values_of(self.columns[feature.column], feature, rows)

    @property
    def held(self) -> "Table":
        """The rows that are in memory."""
        return self

    @property
    def progress(self) -> float | None:
        """Of a pass over partitions that is under way, the share that is done."""
        return None

    @property
    def pickable(self) -> Any:
        """A vector to pick rows from, which `as_frame` then turns into the user's own."""
        return range(self.n_rows)

    def as_frame(self, picked: Any) -> pd.DataFrame:
        return self.take(picked)

    def as_series(self, values: Floats, name: str) -> Any:
        return pd.Series(values.copy(), self.index, name=name)

    def require_rows(self, what: str) -> None:
        """Refuse `what`, unless all the rows are in memory."""

    def encoded_by(self, schema: Any) -> Any:
        """These rows, in the units and with the levels of an audited table."""
        return schema.encoded(self.source)

    def beside(self, read: "Table", values: Any, levels: list[str]) -> "Table":
        """A table of one column of `values` on these rows, which was `read` on the `held` ones."""
        return read

    def label_at(self, row: Any) -> Hashable:
        """The index's label for one of `row_ids`."""
        return self.index[row]  # type: ignore[no-any-return]

    def level_code(self, column: object, level: object) -> int:
        """A level's code, however it is spelt; −1 for None or "(missing)"."""
        name = self.column_name(column)
        found = self.columns[name]
        if not isinstance(found, CategoricalColumn):
            raise _refusal(
                f"{name!r} holds numbers, so it has no level", private(f" {quoted(level)}")
            )
        finder = self._finder(found)
        code = finder.get(text_of(level), finder.get(level_key(level)))
        if code is not None:
            return code
        is_gap = pd.isna(level) is True or text_of(level) == MISSING  # type: ignore[call-overload]
        if is_gap and found.has_missing:
            return -1
        if level_key(level) in map(level_key, found.merged):
            raise _pooled(name, text_of(level))
        raise _refusal(
            private(
                str(unknown(f"level of {name!r} named", level, found.levels)), _lacks_level(name)
            )
        )

    def _finder(self, column: CategoricalColumn) -> dict[str, int]:
        if column.name not in self._finders:
            self._finders[column.name] = code_finder(column)
        return self._finders[column.name]

    def is_unused(self, column: str, level: object) -> bool:
        """Whether a column's type declares a category that none of its rows has."""
        declared = getattr(self.source.array(column), "categories", ())
        found, key = self.columns[column], level_key(level)
        return (
            isinstance(found, CategoricalColumn)
            and key in map(level_key, declared)
            and key not in {*self._finder(found), *map(level_key, found.merged)}
        )

    def to_number(self, feature_name: object, value: Any) -> float:
        """A value that the user gave for a feature, as the number that the solver sees."""
        feature = self.feature(feature_name)
        column = self.columns[feature.column]
        if feature.unit in ("date", "duration") and isinstance(column, NumericColumn):
            try:
                return times.to_seconds(value, column)
            except (TypeError, ValueError):
                example = "'2024-03-01'" if feature.unit == "date" else "'36h'"
                raise ValueError(
                    f"{feature.name!r} takes a {feature.unit} such as {example}, "
                    f"not {quoted(value)}"
                ) from None
        if not isinstance(value, Real | Decimal | np.bool_) or isinstance(value, np.timedelta64):
            raise TypeError(f"{feature.name!r} takes a number, not {quoted(value)}")
        return float(value)

    def as_stored(self, feature_name: object, number: float) -> float:
        """The value that prints as `number` in the float type of a feature's column."""
        cells = self.source.array(self.feature(feature_name).column)
        return as_stored(number, float_type_of(cells))

    def to_user(self, feature_name: object, numbers: Any) -> Any:
        """A number or a 1-D array of them, as dates or durations if that is the feature's unit."""
        feature = self.feature(feature_name)
        column = self.columns[feature.column]
        if feature.unit not in ("date", "duration") or not isinstance(column, NumericColumn):
            return numbers
        converted = times.from_seconds(np.array(numbers, dtype=np.float64, ndmin=1), column)
        return converted if np.ndim(numbers) else converted[0]

    def origin(self, feature_name: object) -> tuple[Hashable, Hashable]:
        """The user's label of a feature's column (an array's position), and level (or None)."""
        feature = self.feature(feature_name)
        column, level = self.columns[feature.column], None
        if isinstance(column, CategoricalColumn) and feature.level is not None:
            is_pool = feature.level == OTHER and column.merged
            level = OTHER if is_pool else column.originals[column.levels.index(feature.level)]
        return self.label_of(feature.column), level

    def label_of(self, column: str) -> Hashable:
        """The user's label of any column, left out or not."""
        return self._labels[column]

    def cells(self, label: object) -> np.ndarray:
        """One of the user's columns as it came, whether or not it gives features."""
        name = self.source.name_of(label)
        if name not in self.source.names:
            raise unknown("column", label, self.source.names)
        return np.asarray(self.source.array(name))

    def take(self, rows: Ints) -> pd.DataFrame:
        """The user's own rows, with all their columns and X's index."""
        return self.source.subset(np.asarray(rows, dtype=np.intp)).to_frame()

    def with_value(self, feature_name: object, value: float) -> object:
        """X in the container it came in, with one feature set to `value` on every row.

        The columns that stand for another argument are dropped, since a model does not take them.
        """
        if isinstance((feature := self.feature(feature_name)).name, Segment):
            raise ValueError("no one value puts a row in a segment; name one of its columns")
        column, cells = self.columns[feature.column], self.source.array(feature.column)
        changed = self.source.with_column(column.name, filled_with(cells, column, feature, value))
        return changed.rebuild(changed.select(self.inputs))

    @functools.cached_property
    def inputs(self) -> list[str]:
        return [name for name in self.source.names if name not in self.roles]

    @functools.cached_property
    def _labels(self) -> dict[str, Hashable]:
        return dict(zip(self.source.names, self.source.labels.tolist(), strict=True))

    def _find(self, label: object) -> Feature | list[Feature]:
        if isinstance(label, Segment):
            if self.features[label].column != label or label in self._features_of:
                raise _refusal(f"a feature of X is named {str(label)!r} too; rename its column")
            return self.features[label]
        if isinstance(label, str) and label in self.features:
            return self.features[label]
        name = self.source.name_of(label)
        if name in self.features:
            return self.features[name]
        if name in self.columns:
            return self._features_of[name]
        for column in self.columns.values():
            if isinstance(column, CategoricalColumn) and name.startswith(f"{column.name}="):
                level = name.removeprefix(f"{column.name}=")
                if level in column.merged:
                    raise _pooled(column.name, level)
        raise self._absent("feature", label, self.features.keys() | self.columns.keys())

    def _absent(self, kind: str, label: object, valid: Iterable[str]) -> KeyError:
        name = self.source.name_of(label)
        if name in self.roles:
            return _refusal(
                f"column {name!r} is {self.roles[name]}, so it is not a feature; to keep it as "
                f"one, pass X[{name!r}] in place of its name"
            )
        for column, reason in self.left_out.items():
            if name == column or name.startswith(f"{column}="):
                return _refusal(f"column {column!r} was left out because ", reason)
        column, is_level, _ = name.partition("=")
        lack = (
            _lacks_level(column)
            if is_level and column in self.columns
            else f"these data have no column {column!r}"
        )
        return _refusal(private(str(unknown(kind, label, sorted(valid))), lack))


class LazyTable(Table):
    """A table in partitions, read as its `subsample` was. `frame` has its own cells."""

    has_all_rows, count_caveat = False, " (counted on a sample of the table)"

    def __init__(
        self, subsample: Table, columns: dict[str, Column], index: Any, frame: Any
    ) -> None:
        source = replace(subsample.source.subset(np.arange(0)), index=index)
        super().__init__(source, columns, subsample.left_out, subsample.notes, subsample.roles)
        self.unvarying = subsample.unvarying
        self.subsample, self.frame, self.partitions = subsample, frame, index.source
        self.held_rows = min(self.n_rows, self.partitions.block_rows)

    @property
    def held(self) -> Table:
        return self.subsample

    @property
    def progress(self) -> float | None:
        return self.partitions.progress  # type: ignore[no-any-return]

    @property
    def pickable(self) -> Any:
        return self.frame

    def as_frame(self, picked: Any) -> pd.DataFrame:
        return picked  # type: ignore[no-any-return]

    def as_series(self, values: Floats, name: str) -> Any:
        return self.partitions.series(values, name)

    def require_rows(self, what: str) -> None:
        refuse(what)

    def encoded_by(self, schema: Any) -> Any:
        return self.partitions.encoded(schema, self)

    def beside(self, read: Table, values: Any, levels: list[str]) -> Table:
        (column,) = read.columns.values()
        if isinstance(column, NumericColumn):
            column = replace(column, stored=values)
        else:
            column = CategoricalColumn(column.name, values, levels, list(levels))
        return LazyTable(read, {column.name: column}, self.index, self.frame)

    def label_at(self, row: Any) -> Hashable:
        return row  # type: ignore[no-any-return]

    def cells(self, label: object) -> np.ndarray:
        refuse("a function that reads a column")

    def take(self, rows: Ints) -> pd.DataFrame:
        refuse("picking rows by position")

    def with_value(self, feature_name: object, value: float) -> object:
        refuse("partial dependence")


def _refusal(*parts: str) -> KeyError:
    return UnknownName(say("refusal", *parts))


def _lacks_level(column: str) -> str:
    return f"it names a level of {column!r} that these data lack"


def _pooled(column: str, level: str) -> KeyError:
    return _refusal(
        private(repr(level), "one that it names"),
        f" is a rare level of {column!r}, pooled in '{column}={OTHER}'; "
        "raise max_levels to stress it",
    )


def _refuse_shared_names(
    features: list[Feature], by_name: dict[str, Feature], columns: dict[str, Column]
) -> None:
    shared = [name for name in columns if name in by_name and by_name[name].column != name]
    if len(by_name) < len(features):
        shared = [name for name, count in Counter(f.name for f in features).items() if count > 1]
    if shared:
        owners = {f.column for f in features if shared[0] in (f.name, f.column)}
        raise ValueError(
            f"two features of X would both be named {shared[0]!r} (from "
            f"{listing(sorted(owners))}); rename a column or a level"
        )
