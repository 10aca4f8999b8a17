"""What one column holds: numbers, times or levels, whatever type it came in."""

import enum
from collections.abc import Mapping, Set
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ethik_widget.inputs.names import counted, listing, text_of
from ethik_widget.inputs.table import times
from ethik_widget.inputs.table.columns import Column, NumericColumn, Unit, Unreadable
from ethik_widget.inputs.table.levels import Distinct, from_category, merge_spellings, tidy
from ethik_widget.inputs.table.sparse import SparseColumn
from ethik_widget.inputs.text import dates, numerals
from ethik_widget.messages import Message, advice, private, say, tally

# Text is an identifier when it has more values than this, and nearly one for each row.
_FEW_VALUES = 10
_NEARLY_ALL = 0.9
# Text is a damaged column of numbers or dates when this share of its rows are such.
_MOSTLY = 0.8
_PROBED = 200
_PLAIN_NUMBERS = ("floating", "integer", "mixed-integer-float", "decimal")
_BOOLEANS = {"false": 0.0, "true": 1.0}
_NESTED = (list, tuple, np.ndarray, Mapping, Set)


def read_cells(
    name: str,
    array: Any,
    notes: list[Message],
    known_range: tuple[float, float] | None = None,
    counts: Any = None,
) -> Column:
    """Read one column, adding to `notes` what was reinterpreted. Raises Unreadable.

    `counts` are the rows that each cell stands for, if that is not one.
    """
    dtype = array.dtype
    if isinstance(dtype, np.dtype) and dtype.kind in "biuf":
        unit: Unit = "share" if dtype.kind == "b" else "number"
        return _numeric(name, array, unit, None, notes, known_range)
    if isinstance(dtype, pd.CategoricalDtype):
        return from_category(name, array)
    if isinstance(dtype, pd.ArrowDtype) and hasattr(dtype.pyarrow_dtype, "index_type"):
        return from_category(name, pd.Categorical(array.to_numpy(object, na_value=None)))
    if dtype.kind in "Mm" or isinstance(dtype, pd.PeriodDtype):
        return _numeric(name, *times.seconds_of(array), notes)
    if dtype.kind in "biuf":
        floats = array.to_numpy(dtype=np.float64, na_value=np.nan, copy=True)
        return _numeric(name, floats, "share" if dtype.kind == "b" else "number", None, notes)
    if dtype.kind == "c":
        raise Unreadable("it holds complex numbers; pass their real part or their modulus")
    try:
        if dtype == np.dtype(object) and _holds_plain_numbers(array):
            floats = np.where(pd.isna(array), np.nan, array).astype(np.float64)
            return _numeric(name, floats, "number", None, notes)
        return _read_objects(name, Distinct.of(array, counts), notes)
    except OverflowError:
        raise Unreadable("its values are too extreme to compute with; rescale them") from None


def _holds_plain_numbers(cells: np.ndarray) -> bool:
    """Whether objects can be cast at once. An IntEnum passes for an integer, but is a level."""
    kind = pd.api.types.infer_dtype(cells)
    return kind in _PLAIN_NUMBERS and not isinstance(cells[pd.notna(cells).argmax()], enum.Enum)


def _numeric(
    name: str,
    array: Any,
    unit: Unit,
    zone: Any,
    notes: list[Message],
    known_range: tuple[float, float] | None = None,
) -> NumericColumn:
    cells = array.occurring() if isinstance(array, SparseColumn) else array
    low, high = known_range or (float(cells.min()), float(cells.max()))
    if -np.inf < low <= high < np.inf:
        return NumericColumn(name, unit, array, low, high, zone=zone)
    if np.isinf(cells).any():
        dense = np.array(array, dtype=np.float64)
        infinite = np.isinf(dense)
        count = tally(counted(infinite.sum(), "infinite value"))
        notes.append(say("read", count, " treated as missing"))
        dense[infinite] = np.nan
        if isinstance(array, SparseColumn):
            fill = array.fill if np.isfinite(array.fill) else np.nan
            array = SparseColumn(array.size, array.rows, dense[array.rows], fill)
        else:
            array = dense
        cells = dense
    low, high = float(np.fmin.reduce(cells)), float(np.fmax.reduce(cells))
    return NumericColumn(name, unit, array, low, high, has_missing=True, zone=zone)


def _read_objects(name: str, distinct: Distinct, notes: list[Message]) -> Column:
    kinds = set(map(type, distinct.values))
    if any(issubclass(kind, _NESTED) for kind in kinds):
        raise Unreadable("its cells hold lists or dicts; give each part a column")
    if not any(issubclass(kind, enum.Enum) for kind in kinds):
        if kinds != {str} and (column := _read_typed_objects(name, distinct, notes)):
            return column
        if (column := _read_text(name, distinct, notes)) is not None:
            return column
    levels, note = merge_spellings(name, distinct)
    notes.extend([note] if note else [])
    return levels


def _read_typed_objects(
    name: str, distinct: Distinct, notes: list[Message]
) -> NumericColumn | None:
    """Python's own booleans, numbers or dates, with no text among them but marks for gaps."""
    is_kept = [
        not isinstance(cell, str) or not numerals.is_gap(tidy(cell)) for cell in distinct.values
    ]
    cells = [cell for cell, kept in zip(distinct.values, is_kept, strict=True) if kept]
    if not cells:
        return None
    read = times.seconds_of_objects(cells)
    if read is None and all(isinstance(cell, Real | Decimal | np.bool_) for cell in cells):
        boolean = all(isinstance(cell, bool | np.bool_) for cell in cells)
        read = np.array(cells, dtype=np.float64), "share" if boolean else "number", None
    if read is None:
        return None
    numbers = np.full(len(is_kept), np.nan)
    numbers[is_kept] = read[0]
    _note_gap_marks(distinct, numbers, notes)
    return _numeric(name, distinct.spread(numbers), read[1], read[2], notes)


def _read_text(name: str, distinct: Distinct, notes: list[Message]) -> NumericColumn | None:
    """Numbers, times or booleans as text; None for levels. Raises for text that is none."""
    probe = [tidy(text_of(cell)) for cell in distinct.values[:_PROBED]]
    read: times.Seconds | None = None
    how: str
    if any(numerals.is_numeral(text) or dates.is_time(text) for text in probe):
        if (numbers := numerals.read_numerals(distinct.texts)) is not None:
            read, how = (numbers[0], "number", None), private(f"numbers ({numbers[1]})", "numbers")
        elif (read := dates.read_times(distinct.texts)) is not None:
            how = f"{read[1]}s"
        else:
            _refuse_damaged(distinct)
    elif {text.casefold() for text in probe} - {""} == set(_BOOLEANS) and len(probe) < _PROBED:
        truths = np.array([_BOOLEANS.get(text.casefold(), np.nan) for text in probe])
        read, how = (truths, "share", None), "booleans"
    elif len(probe) > _FEW_VALUES and numerals.without_unit(probe):
        # A few values with a unit, such as "36 months" and "60 months", serve better as levels.
        measured = numerals.without_unit(distinct.texts)
        if measured and (numbers := numerals.read_numerals(measured[0])) is not None:
            read, how = (numbers[0], "number", None), f"numbers of {measured[1]!r}"
    if read is None:
        _refuse_identifier(distinct)
        return None
    notes.append(say("read", "text read as ", how))
    _note_gap_marks(distinct, read[0], notes)
    return _numeric(name, distinct.spread(read[0]), read[1], read[2], notes)


def _refuse_identifier(distinct: Distinct) -> None:
    count = len(distinct.values)
    if count > _FEW_VALUES and count >= _NEARLY_ALL * distinct.counts.sum():
        raise Unreadable(
            f"it is free text or an identifier: {count:,} distinct values in "
            f"{counted(distinct.counts.sum(), 'row')}"
        )


def _note_gap_marks(distinct: Distinct, numbers: np.ndarray, notes: list[Message]) -> None:
    marks = {tidy(text_of(distinct.values[at])) for at in np.flatnonzero(np.isnan(numbers))} - {""}
    if marks:
        notes.append(say("read", private(listing(sorted(marks)), "some marks"), " read as missing"))


def _refuse_damaged(distinct: Distinct) -> None:
    """Numbers with a few words among them are not levels, and the words may not mean missing."""
    texts = distinct.texts
    if any(text.isdigit() and not numerals.is_numeral(text) for text in texts):
        return  # codes with leading zeros
    for what, test, convert in (
        ("numbers", numerals.is_numeral, "to_numeric"),
        ("dates", dates.is_time, "to_datetime"),
    ):
        fits = np.array([test(text) for text in texts])
        strays = [at for at in np.flatnonzero(~fits) if not numerals.is_gap(texts[at])]
        good, bad = distinct.counts[fits].sum(), distinct.counts[strays].sum()
        if strays and fits.sum() > _FEW_VALUES and good >= _MOSTLY * (good + bad):
            raise Unreadable(
                f"it holds {what}, but also ",
                private(listing((texts[at] for at in strays), 3), "other text"),
                f" in {counted(bad, 'row')}",
                advice(
                    f"; mend those, or make them missing with pd.{convert}(…, errors='coerce'), "
                    "or use astype('category') for levels"
                ),
            )
