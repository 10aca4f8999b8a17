"""The rows' weights under the tilt of one column, for indicators that a summary cannot give."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ethik_widget.engine.arrays import Floats
from ethik_widget.engine.rows.vectors import each, rowwise
from ethik_widget.engine.sums import tilt_to_end


def tilt_column(values: Floats, base: Floats | None, xis: Floats) -> Iterator[tuple[int, Floats]]:
    """The weights under each ξ that is not 0, by position. Rows with no value keep theirs."""
    points = [point for point, xi in enumerate(xis.tolist()) if abs(xi) > 0]
    is_still = np.isnan(values) if base is None else np.isnan(values) | (base == 0)
    still = np.count_nonzero(is_still)
    if not points or still == len(values):
        return
    moved: Any = np.flatnonzero(~is_still) if still else slice(None)
    values, prior = values[moved], None if base is None else base[moved]
    least, most, total = values.min(), values.max(), len(values) if prior is None else prior.sum()
    codes = None
    if most - least < len(values) / 4 and (np.floor(values) == values).all():
        # Levels, counts and pixels take few exponentials.
        codes = (values - least if least else values).astype(np.intp)
        values = least + np.arange(most - least + 1)
    for point in points:
        tilted = tilt_to_end(values - least if xis[point] < 0 else most - values, abs(xis[point]))
        tilted = tilted if codes is None else tilted[codes]
        if prior is not None:
            tilted *= prior
        tilted *= total / tilted.sum()
        if still:
            tilted, own = np.ones(len(is_still)) if base is None else base.copy(), tilted
            tilted[moved] = own
        yield point, tilted


def tilt_lazy_column(values: Any, base: Any, end: float, rate: float, has_missing: bool) -> Any:
    """As `tilt_column` for one ξ, of size `rate` and towards one `end`, up to a factor."""
    distances = np.abs(values - end)
    distances.recipe.found_family()
    tilted = np.where(base > 0, np.nan_to_num(rowwise(tilt_to_end, distances, rate, base)), 0.0)
    if not has_missing:
        return tilted
    missing = np.isnan(values)
    moved, whole = each(np.sum, [base * ~missing, tilted], base)
    return np.where(missing, base, tilted * (moved / whole))
