"""Comparing numbers across float widths: a float32 0.1 is 0.10000000149, which is above 0.1."""

from typing import Any

import numpy as np

from ethik_widget.engine.arrays import Floats


def float_type_of(array: Any) -> type[np.floating]:
    """The float type of an array of NumPy, pandas or Arrow; float64 for any other content."""
    dtype = getattr(array.dtype, "numpy_dtype", array.dtype)
    narrow: dict[int, type[np.floating]] = {2: np.float16, 4: np.float32}
    is_float = isinstance(dtype, np.dtype) and dtype.kind == "f"
    return narrow.get(dtype.itemsize, np.float64) if is_float else np.float64


def as_stored(number: float, float_type: type[np.floating]) -> float:
    """The value of that type which prints as `number`, or `number` itself if there is none."""
    with np.errstate(over="ignore"):
        stored = float_type(number)
    return float(stored) if float(str(stored)) == number else number


def snapped(new: Floats, known: Floats, *float_types: type[np.floating]) -> Floats:
    """`new`, with each value replaced by the known one that it equals at the narrower width.

    Values that fit a float32 are taken to have been one, since a widening leaves no other trace.
    """
    narrow = np.float16 if np.float16 in float_types else np.float32
    with np.errstate(over="ignore"):
        if _fits(new, narrow) == _fits(known, narrow):
            return new
        values = np.unique(known[~np.isnan(known)])
        above = np.searchsorted(values, new).clip(1, len(values) - 1)
        nearest = values[above - (new - values[above - 1] < values[above] - new)]
        rounded = new.astype(narrow)
        return np.where((nearest.astype(narrow) == rounded) & np.isfinite(rounded), nearest, new)


def _fits(values: Floats, narrow: type[np.floating]) -> bool:
    # The first few rows nearly always tell.
    parts = values[:64], values
    return all(np.array_equal(part.astype(narrow), part, equal_nan=True) for part in parts)
