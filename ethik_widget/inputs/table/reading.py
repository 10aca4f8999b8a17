"""From the user's table to a Table: which columns give features, and notes on the rest."""

from typing import Any

import numpy as np

from ethik_widget.inputs import limits
from ethik_widget.inputs.missing_codes import missing_code_remark
from ethik_widget.inputs.names import counted, listing, quoted, text_of
from ethik_widget.inputs.table.cells import read_cells
from ethik_widget.inputs.table.columns import (
    CategoricalColumn,
    Column,
    NumericColumn,
    Unreadable,
    Unvarying,
)
from ethik_widget.inputs.table.containers import copy_table
from ethik_widget.inputs.table.levels import cap_levels
from ethik_widget.inputs.table.source import Source
from ethik_widget.inputs.table.table import Table
from ethik_widget.inputs.text.misread import check_misread, identifier_reason, is_saved_index
from ethik_widget.messages import Message, advice, joined, private, say

_NAMED_IN_A_NOTE = 8
_FOR_TEXT = (
    " Describe the text by a few columns, such as text.str.len() and text.str.contains(word) "
    "(see Recipes in docs/scores.md)."
)


def read_table(X: Any, *, max_levels: int | None = 30) -> Table:
    """Read a table that comes with no predictions. `max_levels=None` keeps every level."""
    source = copy_table(X)
    notes = check_misread(source, "X")
    check_enough_rows(source.n_rows, "X")
    return table_of(source, max_levels, notes, {})


def check_enough_rows(n_rows: int, argument: str) -> None:
    if n_rows < 2:
        raise ValueError(
            f"{argument} has {counted(n_rows, 'row')}; an audit reweights the rows of a test "
            "set, so it needs at least 2, and works best with hundreds"
        )


def table_of(
    source: Source, max_levels: int | None, first_notes: list[Message], roles: dict[str, str]
) -> Table:
    """Read each column of a copy. At least one must give a feature.

    `roles` has the columns that stand for another argument, such as y_pred, and give none.
    """
    _check_max_levels(max_levels)
    columns: dict[str, Column] = {}
    left_out: dict[str, Message] = {}
    unvarying: dict[str, Column] = {}
    # Columns by what is to be said of them, so that a wide table does not get a note for each.
    remarks: dict[Message, list[str]] = {}
    ranges: list[Any] = [None] * len(source.names) if source.ranges is None else source.ranges
    level_count = 0
    for name, array, known_range in zip(source.names, source.arrays, ranges, strict=True):
        if name in roles:
            continue
        said: list[Message] = []
        try:
            if is_saved_index(name, array):
                raise Unreadable(
                    "it is a saved index",
                    advice("; read the file with pd.read_csv(…, index_col=0)"),
                )
            if name in source.unread:
                raise Unreadable(source.unread[name])
            counts = source.counts.get(name)
            column = _usable(
                read_cells(name, array, said, known_range, counts), max_levels, said, counts
            )
        except Unreadable as error:
            unvarying |= {name: error.column} if isinstance(error, Unvarying) else {}
            left_out[name], said = (
                error.reason,
                [say("left out", "left out because ", error.reason)],
            )
        else:
            columns[name] = column
            if isinstance(column, CategoricalColumn):
                level_count += len(column.levels)
                limits.check_features(level_count)
        if said:
            remarks.setdefault(joined(said), []).append(name)
    notes = [*first_notes, *(_note(names, remark) for remark, names in remarks.items())]
    if not columns:
        reasons = " ".join(notes[:5]) or f"It has no {'other ' * bool(roles)}columns."
        has_text = any(
            source.arrays[source.names.index(name)].dtype.kind in "OU" for name in left_out
        )
        raise ValueError(f"X has no column that can be stressed. {reasons}" + _FOR_TEXT * has_text)
    return Table(source, columns, left_out, notes, roles, unvarying)


def _check_max_levels(max_levels: object) -> None:
    is_count = isinstance(max_levels, int | np.integer) and not isinstance(max_levels, bool)
    if max_levels is not None and not (is_count and max_levels >= 1):  # type: ignore[operator]
        raise ValueError(
            f"max_levels must be a whole number of 1 or more, or None for no cap, "
            f"not {quoted(max_levels)}"
        )


def _note(names: list[str], remark: Message) -> Message:
    if len(names) == 1:
        return say(remark.kind, f"Column {names[0]!r}: ", remark, ".", subject=names[0])
    which = f"Each of {len(names):,} columns ({listing(names, _NAMED_IN_A_NOTE)}): "
    return say(remark.kind, which, remark, ".")


def _usable(column: Column, max_levels: int | None, said: list[Message], counts: Any) -> Column:
    if isinstance(column, NumericColumn):
        return _usable_numbers(column, said)
    if not column.levels:
        raise Unvarying(column, "it is all missing")
    if len(column.levels) == 1 and not column.has_missing:
        raise Unvarying(column, "it is constant")
    column, note = cap_levels(column, max_levels, counts)
    said.extend([note] if note else [])
    return column


def _usable_numbers(column: NumericColumn, said: list[Message]) -> Column:
    low, high = column.minimum, column.maximum
    if low != low:
        raise Unvarying(column, "it is all missing")
    if low == high:
        if not column.has_missing:
            raise Unvarying(column, "it is constant")
        said.append(say("read", "it has one value, so only whether it is missing can be stressed"))
        value = bool(low) if column.unit == "share" else low
        codes = -np.isnan(column.values()).astype(np.int8)
        level = text_of(value) if column.unit in ("number", "share") else "(present)"
        return CategoricalColumn(column.name, codes, [level], [value])
    if max(-low, high) > limits.LARGEST_VALUE or high - low < 1 / limits.LARGEST_VALUE:
        raise Unreadable(
            "its values",
            private(f" ({low:.3g} to {high:.3g})"),
            " are too extreme to compute with; "
            "rescale them, or replace a code for 'no data' with NaN",
        )
    if column.unit == "number" and (reason := identifier_reason(column.name, column.stored)):
        raise Unreadable(reason)
    fix = "make it so with X[column].replace({}, np.nan)"
    if column.unit == "number" and (remark := missing_code_remark(column.stored, low, high, fix)):
        said.append(remark)
    return column
