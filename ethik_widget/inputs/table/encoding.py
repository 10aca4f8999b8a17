"""A second table, read in the units and with the levels of the first."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ethik_widget.engine.arrays import Floats, Ints
from ethik_widget.inputs.floats import float_type_of, snapped
from ethik_widget.inputs.names import listing, text_of
from ethik_widget.inputs.table.cells import read_cells
from ethik_widget.inputs.table.columns import CategoricalColumn, Column, NumericColumn, Unreadable
from ethik_widget.inputs.table.levels import Distinct, code_finder, level_key, recode
from ethik_widget.inputs.table.source import Source
from ethik_widget.inputs.table.sparse import SparseColumn
from ethik_widget.messages import Message, private

UNSEEN = -2


@dataclass(frozen=True, eq=False)
class Encoded:
    """A column of the first table that is in neither `columns` nor `unreadable` is absent."""

    n_rows: int
    # Numbers (NaN where missing), or codes (−1 where missing, UNSEEN for a new level).
    columns: dict[str, Any] = field(default_factory=dict)
    unreadable: dict[str, Message] = field(default_factory=dict)
    # Rows per new level, by column. Where there is an "(other)", their code is that of it.
    unseen: dict[str, dict[str, int]] = field(default_factory=dict)


def encode(source: Source, first: Source, columns: dict[str, Column]) -> Encoded:
    """Those of the `columns` that `source` has. They were read from the cells of `first`."""
    encoded, arrays = Encoded(source.n_rows), dict(zip(source.names, source.arrays, strict=True))
    own = dict(zip(first.names, first.arrays, strict=True))
    for name, column in columns.items():
        if name not in arrays:
            continue
        try:
            if isinstance(column, CategoricalColumn):
                unseen: dict[str, int] = {}
                encoded.columns[name] = codes_like(
                    arrays[name], column, unseen, source.counts.get(name)
                )
                encoded.unseen.update({name: unseen} if unseen else {})
            else:
                encoded.columns[name] = _numbers(arrays[name], column, own[name])
        except Unreadable as error:
            encoded.unreadable[name] = error.reason
    return encoded


def _numbers(array: Any, like: NumericColumn, first: Any) -> Floats:
    if isinstance(array, pd.Categorical):
        array = np.asarray(array.astype(object))
    column = _read_beside(like.name, array, first)
    if isinstance(column, CategoricalColumn):
        if not column.levels:
            return np.full(len(array), np.nan)
        raise Unreadable(
            "it holds levels", private(f" ({listing(column.levels, 3)})"), ", and numbers in X"
        )
    values = column.values()[-len(array) :]
    # pandas reads a column of blanks as numbers, whatever it would have held.
    is_alike = column.unit == like.unit or {column.unit, like.unit} == {"number", "share"}
    if not (is_alike or np.isnan(values).all()):
        raise Unreadable(f"it holds {column.unit}s, and {like.unit}s in X")
    if like.unit != "number" or not like.minimum < like.maximum:
        return values
    return snapped(values, like.values(), float_type_of(array), float_type_of(like.stored))


def _read_beside(name: str, array: Any, first: Any) -> Column:
    """Text is read after that of the first table, unless the two are written differently.

    That settles what it settled there: the decimal mark, day before month, a unit, true and false.
    """
    if array.dtype.kind in "OU" and first.dtype.kind in "OUb":
        known, cells = (np.asarray(own, dtype=object) for own in (first, array))
        with suppress(Unreadable):
            column = read_cells(name, np.concatenate([pd.unique(known), cells]), [])
            if isinstance(column, NumericColumn):
                return column
    return read_cells(name, array, [])


def codes_like(
    array: Any, like: CategoricalColumn, unseen: dict[str, int], stands_for: Any = None
) -> Ints:
    """Each cell's code among these levels, however it is spelt. `unseen` counts the others."""
    distinct = Distinct.of(
        np.asarray(array) if isinstance(array, SparseColumn) else array, stands_for
    )
    other = len(like.levels) - 1 if like.merged else UNSEEN
    finder = {"": -1} | dict.fromkeys(map(level_key, like.merged), other) | code_finder(like)
    narrowed = {
        _narrowed(level): code for code, level in enumerate(like.originals) if type(level) is float
    }
    codes = np.empty(len(distinct.values), dtype=int)
    for at, (value, text) in enumerate(zip(distinct.values, distinct.texts, strict=True)):
        code = finder.get(text_of(value), finder.get(level_key(text)))
        if code is None and type(value) is float:
            code = narrowed.get(_narrowed(value))
        if code is None:
            unseen[text] = unseen.get(text, 0) + int(distinct.counts[at])
        codes[at] = other if code is None else code
    return recode(distinct.codes, codes)


def _narrowed(level: float) -> float:
    """What a level that is a fraction has in common with itself in another float width."""
    return float(np.float32(level)) if level % 1 else level
