"""A column's cells as numbers or as keys, alike in every partition whatever its type there."""

from collections.abc import Iterable
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ethik_widget.engine.arrays import Floats, Ints
from ethik_widget.engine.errors import PassFailed
from ethik_widget.inputs.names import listing, text_of
from ethik_widget.inputs.table.cells import read_cells
from ethik_widget.inputs.table.columns import CategoricalColumn, Unreadable

# A column of text with more different values than this is not read.
MOST_VALUES = 20_000
_ODD = np.uint64(0x9E3779B97F4A7C15)


def holds_numbers(dtype: Any) -> bool:
    return dtype.kind in "biufMm" or isinstance(dtype, pd.PeriodDtype) or dtype.type is Decimal


def numbers_of(cells: pd.Series) -> Floats:
    """Dates are seconds, and what is missing or infinite is NaN."""
    if not len(cells):
        return np.empty(0)
    name = cells.name
    if cells.dtype.type is Decimal:
        # Through text, which rounds as Python does. Arrow's own cast may miss the last digit.
        cells = cells.astype("string[pyarrow]").astype("float64[pyarrow]")
    array = cells.to_numpy() if isinstance(cells.dtype, np.dtype) else cells.array
    try:
        column = read_cells(str(name), array, [])
    except Unreadable as reason:
        raise ValueError(f"column {name!r} cannot be read because {reason}") from None
    if not isinstance(column, CategoricalColumn):
        return column.values()
    if column.levels:
        raise ValueError(
            f"column {name!r} should hold numbers, and holds {listing(column.levels, 3)}; mend "
            "those, or make them missing with dask.dataframe.to_numeric(…, errors='coerce')"
        )
    return np.full(len(cells), np.nan)


class Keys(NamedTuple):
    """Each row's place among the `distinct` hashes of its cells."""

    codes: Ints
    distinct: np.ndarray

    @classmethod
    def of(cls, columns: Iterable[pd.Series], most: int = MOST_VALUES) -> "Keys | None":
        """None if a column has over `most` values, or cells such as lists."""
        found = None
        for cells in columns:
            try:
                # The first rows show most columns that have too many, at little cost.
                if len(cells) > 8 * most and len(pd.unique(cells.iloc[: 2 * most])) > most:
                    return None
                is_coded = (
                    isinstance(cells.dtype, pd.CategoricalDtype)
                    and len(cells.cat.categories) <= most
                )
                codes, values = (
                    (cells.cat.codes.to_numpy(np.intp), cells.cat.categories)
                    if is_coded
                    else pd.factorize(cells)
                )
            except (TypeError, NotImplementedError):
                return None
            if len(values) > most:
                return None
            hashes = pd.util.hash_array(np.array([text_of(v) for v in values], object))
            own = cls(codes + 1, np.append(np.uint64(0), hashes))
            found = own if found is None else cls(*pd.factorize(found.by_row * _ODD + own.by_row))
        return found

    @property
    def by_row(self) -> np.ndarray:
        return self.distinct.take(self.codes)

    def checksum(self) -> np.ndarray:
        return self.by_row.sum(keepdims=True)

    @property
    def counts(self) -> pd.Series:
        """By hash, for those that occur."""
        counts = pd.Series(np.bincount(self.codes, None, len(self.distinct)), self.distinct)
        return counts[counts > 0].groupby(level=0).sum()


def known_keys(*columns: pd.Series) -> Keys:
    """Of columns that had few enough values when the audit was made."""
    if (keys := Keys.of(columns)) is None:
        raise changed([cells.name for cells in columns])
    return keys


def checksum_of(numbers: Floats) -> np.ndarray:
    """Those of partitions add up, in any order of the rows."""
    bits = np.ascontiguousarray(numbers, float).view(np.uint64)
    # The high halves count twice, since two changes of sign would cancel in the plain sum.
    return bits.sum(keepdims=True) + (bits >> np.uint64(32)).sum(keepdims=True)


def looked_up(keys: Keys, labels: Any, known: np.ndarray, results: np.ndarray) -> np.ndarray:
    """For each row, the result that goes with its cells' hash among the sorted `known` ones."""
    places = np.searchsorted(known, keys.distinct).clip(max=len(known) - 1)
    if (known[places] != keys.distinct).take(keys.codes).any():
        raise changed(list(labels))
    return results[places].take(keys.codes, axis=0)


def changed(labels: list[Any]) -> PassFailed:
    what = f"the values of {listing(labels)}" if labels else "the number of rows"
    return PassFailed(
        f"the table has changed since the audit was made ({what}); make the audit again. If its "
        "rows are random or still being written, save them first, as with to_parquet()"
    )
