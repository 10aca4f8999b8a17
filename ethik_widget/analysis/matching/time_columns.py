"""The columns that only mark when a row came. Time is no trait of a population."""

from typing import Any

import numpy as np

from ethik_widget.engine.arrays import Floats
from ethik_widget.engine.rows.vectors import on_subsample
from ethik_widget.inputs.names import BIRTH_WORDS, words_of
from ethik_widget.inputs.periods import are_periods
from ethik_widget.inputs.table.columns import CategoricalColumn, Column
from ethik_widget.inputs.table.encoding import Encoded
from ethik_widget.inputs.table.table import Table

_OF_TIME = {"year", "quarter", "month", "week", "day", "date", "time", "timestamp", "yyyymm"}
_OF_TIME |= {"period", "batch", "wave", "vintage", "cohort", "seq", "sequence", "id"}
# Dates run with time if this share of the later ones is new, or of the audited ones is passed by.
_NEW_DATES, _PASSED_DATES = 0.05, 0.25


def time_columns(table: Table, later: Encoded) -> frozenset[str]:
    held = table.held
    columns = held.columns | held.unvarying
    return frozenset(
        name
        for name, cells in later.columns.items()
        if _marks_time(columns[name], on_subsample(cells), later.unseen.get(name, {}), later.n_rows)
    )


def _marks_time(column: Column, new: Any, unseen: dict[str, int], n_rows: int) -> bool:
    words = set(words_of(column.name))
    if words & BIRTH_WORDS:
        return False
    if isinstance(column, CategoricalColumn):
        # An id that repeats names a customer or a shop, and new ones are a real change.
        is_named = bool(words & (_OF_TIME - {"id"}))
        return sum(unseen.values()) > n_rows / 2 and (is_named or are_periods(list(unseen)))
    is_beyond = (new < column.minimum) | (new > column.maximum)
    if column.unit != "date" and not is_beyond.any():
        return False
    old, new = (values[~np.isnan(values)] for values in (column.values(), new))
    if not (len(old) and len(new)):
        return False
    if column.unit == "date":
        is_passed = (old < new.min()) | (old > new.max())
        return bool(is_beyond.sum() > _NEW_DATES * len(new) or is_passed.mean() > _PASSED_DATES)
    if column.unit != "number" or (new > column.maximum).mean() <= 0.5:
        return False
    return bool(words & _OF_TIME) or _counts_rows(old) or (_only_rises(old) and _only_rises(new))


def _counts_rows(values: Floats) -> bool:
    """Whole numbers that all differ, in a range where those of a quantity would repeat."""
    is_dense = 0 < np.ptp(values) < len(values) ** 2 / 10
    return bool(is_dense and not (values % 1).any() and len(np.unique(values)) == len(values))


def _only_rises(values: Floats) -> bool:
    steps = np.diff(values)
    return bool((steps < 0).sum() < (steps > 0).sum() / 100)
