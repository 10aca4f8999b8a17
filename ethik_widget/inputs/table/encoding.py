"""A second table, read in the units and with the levels of the first."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ethik_widget.inputs.floats import float_type_of, snapped
from ethik_widget.inputs.names import listing, text_of
from ethik_widget.inputs.table.cells import read_cells
from ethik_widget.inputs.table.columns import CategoricalColumn, Column, NumericColumn, Unreadable
from ethik_widget.inputs.table.containers import copy_table
from ethik_widget.inputs.table.levels import Distinct, code_finder, level_key, recode
from ethik_widget.inputs.table.source import Source
from ethik_widget.inputs.table.sparse import SparseColumn
from ethik_widget.inputs.text.misread import check_misread
from ethik_widget.messages import Message, private
from ethik_widget.solver.arrays import Floats, Ints

UNSEEN = -2


@dataclass(frozen=True, eq=False)
class Encoded:
    """Each column of the first table is in exactly one of `columns`, `absent` and `unreadable`."""

    n_rows: int
    # Numbers (NaN where missing), or codes (−1 where missing, UNSEEN for a new level).
    columns: dict[str, Any] = field(default_factory=dict)
    absent: list[str] = field(default_factory=list)
    unreadable: dict[str, Message] = field(default_factory=dict)
    # Rows per new level, by column. Where there is an "(other)", their code is that of it.
    unseen: dict[str, dict[str, int]] = field(default_factory=dict)


def encode(
    data: object, first: Source, inputs: list[str], columns: dict[str, Column], n_jobs: int
) -> Encoded:
    """Read `data` by column name, or by position if either table has no names.

    `inputs` are the columns of the first table, less those of its predictions, truth and weights.
    Empty rows are dropped, unless `data` has been read already, with what goes with its rows.
    """
    is_read = isinstance(data, Source)
    source = copy_table(data, "X_new", n_jobs)
    check_misread(source, "X_new")
    if source.n_rows == 0:
        raise ValueError("X_new has no rows; pass the table whose population is to be matched")
    names = source.names
    if not (source.named and first.named):
        if len(names) not in (len(first.names), len(inputs)):
            raise ValueError(
                f"X_new has {len(names)} columns and X has {len(first.names)}; "
                "without names they are matched by position, so pass the same columns"
            )
        names = inputs if len(names) == len(inputs) else first.names
    filled = np.flatnonzero(~source.are_empty())
    if 0 < len(filled) < source.n_rows and len(names) > 1 and not is_read:
        source = source.subset(filled)
    arrays = dict(zip(names, source.arrays, strict=True))
    encoded = Encoded(source.n_rows, absent=[name for name in columns if name not in arrays])
    if len(encoded.absent) == len(columns):
        raise ValueError(
            f"X_new ({listing(names)}) has none of the columns of X ({listing(columns)}); "
            "give them the same names"
        )
    for name, column in columns.items():
        if name not in arrays:
            continue
        try:
            if isinstance(column, CategoricalColumn):
                encoded.columns[name] = _codes(
                    arrays[name], column, encoded.unseen, source.counts.get(name)
                )
            else:
                encoded.columns[name] = _numbers(arrays[name], column)
        except Unreadable as error:
            encoded.unreadable[name] = error.reason
    return encoded


def _numbers(array: Any, like: NumericColumn) -> Floats:
    column = read_cells(like.name, array, [])
    if isinstance(column, CategoricalColumn):
        if not column.levels:
            return np.full(len(array), np.nan)
        raise Unreadable(
            "it holds levels", private(f" ({listing(column.levels, 3)})"), ", and numbers in X"
        )
    if column.unit != like.unit and {column.unit, like.unit} != {"number", "share"}:
        raise Unreadable(f"it holds {column.unit}s, and {like.unit}s in X")
    if like.unit != "number":
        return column.values()
    return snapped(column.values(), like.values(), float_type_of(array), float_type_of(like.stored))


def _codes(
    array: Any, like: CategoricalColumn, unseen: dict[str, dict[str, int]], stands_for: Any
) -> Ints:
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
            counts = unseen.setdefault(like.name, {})
            counts[text] = counts.get(text, 0) + int(distinct.counts[at])
        codes[at] = other if code is None else code
    return recode(distinct.codes, codes)


def _narrowed(level: float) -> float:
    """What a level that is a fraction has in common with itself in another float width."""
    return float(np.float32(level)) if level % 1 else level
