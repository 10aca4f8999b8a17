"""The groups of `group_by`."""

import functools
from typing import Any

import numpy as np
import pandas as pd

from ethik_widget.inputs import limits
from ethik_widget.inputs.names import counted
from ethik_widget.inputs.table import times
from ethik_widget.inputs.table.cells import read_cells
from ethik_widget.inputs.table.columns import CategoricalColumn, NumericColumn, Unreadable
from ethik_widget.inputs.table.levels import cap_levels, from_category, row_counts
from ethik_widget.inputs.table.source import Source
from ethik_widget.messages import Message, joined, say


class _Unasked(int):
    """A default, which can be told from the same number when the user passes it."""


USUAL_MAX_LEVELS: int = _Unasked(30)
# By default a group of so many rows is never pooled: it is enough for a value of its own.
_OWN_GROUP_ROWS = 30


def read_groups(
    source: Source, most: int | None, notes: list[Message], counts: Any = None
) -> tuple[CategoricalColumn, CategoricalColumn | None]:
    """Each row's group, or −1 for a row that is in none. Several columns are crossed.

    If some groups are pooled, the second column tells them apart.
    """
    said: list[Message] = []
    column = every_group(source, most, said, counts)
    name = column.name
    if len(column.levels) < 2:
        raise ValueError(
            f"group_by ({name!r}) has {counted(len(column.levels), 'value')}; "
            "pass a column with two or more, or leave group_by out"
        )
    apart, _ = cap_levels(column, limits.MAX_GROUPS, counts)
    if isinstance(most, _Unasked):
        large = (row_counts(column.codes, len(column.levels), counts)[1:] >= _OWN_GROUP_ROWS).sum()
        most = int(np.clip(large + column.has_missing, most, limits.MAX_GROUPS - 1))
    column, pooled = cap_levels(column, most, counts)
    limits.check_groups(len(column.levels))
    said.extend([pooled] if pooled else [])
    if column.has_missing:
        said.append(
            say(
                "read",
                f"missing on {counted(row_counts(column.codes, 0, counts)[0], 'row')}, "
                "which count overall but in no group",
            )
        )
    if said:
        notes.append(say("read", "group_by: ", joined(said), ".", subject="group_by"))
    return column, apart if pooled else None


def every_group(
    source: Source, most: int | None, said: list[Message], counts: Any = None
) -> CategoricalColumn:
    """The groups as they are spelt here, with none pooled."""
    if not source.arrays:
        raise ValueError("group_by has no columns; pass a group for each row")
    names = source.names if source.named else ["group"] * len(source.names)
    columns = [
        _levels(name, array, most, said, counts)
        for name, array in zip(names, source.arrays, strict=True)
    ]
    return functools.reduce(_crossed, columns)


def _levels(
    name: str, array: Any, most: int | None, said: list[Message], counts: Any
) -> CategoricalColumn:
    try:
        column = read_cells(name, array, said, counts=counts)
    except Unreadable as reason:
        raise ValueError(f"group_by ({name!r}) gives no groups because {reason}") from None
    if isinstance(column, NumericColumn):
        return _by_value(column, most or limits.MAX_GROUPS)
    return column


def _crossed(first: CategoricalColumn, second: CategoricalColumn) -> CategoricalColumn:
    """The pairs of levels that occur, as in "Black / Female"."""
    name, width = f"{first.name} / {second.name}", len(second.levels)
    present = (first.codes >= 0) & (second.codes >= 0)
    codes = np.full(len(present), -1, dtype=np.int32)
    pairs = first.codes[present].astype(np.int64) * width + second.codes[present]
    codes[present], occurring = pd.factorize(pairs, sort=True)
    levels = [f"{first.levels[at // width]} / {second.levels[at % width]}" for at in occurring]
    if len(set(levels)) < len(levels):
        raise ValueError(
            f"group_by ({name!r}) gives two groups one name; take ' / ' out of the levels"
        )
    return CategoricalColumn(name, codes, levels, list(levels))


def _by_value(column: NumericColumn, most: int) -> CategoricalColumn:
    codes, values = pd.factorize(column.values(), sort=True)
    if len(values) > most:
        raise ValueError(
            f"group_by ({column.name!r}) has {len(values):,} different numbers, more than "
            f"max_levels ({most}); cut them into bands, as pd.qcut(values, 4) does, "
            "or raise max_levels"
        )
    labels: Any = values
    if column.unit == "share":
        labels = values.astype(np.bool_)
    elif column.unit != "number":
        labels = times.from_seconds(values, column).astype(str)
    return from_category(column.name, pd.Categorical.from_codes(codes, pd.Index(labels)))
