"""Many columns of small whole numbers, such as pixels, summarised by one sparse product."""

from functools import cache, partial

import numpy as np

from ethik_widget.engine.arrays import Floats, Ints
from ethik_widget.engine.summaries.columns import Column, Extent, MovedRows, moved_rows
from ethik_widget.engine.summaries.quantiles import counted_quantile
from ethik_widget.engine.summaries.statistics import Statistics
from ethik_widget.engine.summaries.summaries import Summary

# Columns counted together: their sums stay in the processor's cache.
COLUMNS = 16
ROWS = 1 << 14


def summarise_counts(codes: Ints, size: int, stats: Statistics, alpha: float) -> list[Column]:
    """The columns of `codes` (rows, columns; from 0 to size − 1), with plain quantiles as ends."""
    by_row = np.ascontiguousarray(stats.dense().T)
    starts = range(0, codes.shape[1], COLUMNS)
    sums = np.concatenate([_sum_by_code(codes[:, s : s + COLUMNS], size, by_row) for s in starts])
    weights, values = sums[..., 0], np.arange(size, dtype=float)
    taken = weights > 0
    least, most = taken.argmax(axis=1), size - 1 - taken[:, ::-1].argmax(axis=1)
    total = weights.sum(axis=1)
    mean = np.clip((weights * values).sum(axis=1) / total, least, most)
    sd = np.sqrt((weights * (values - mean[:, None]) ** 2).sum(axis=1) / total)
    quantile = partial(counted_quantile, weights, weighted=stats.weights is not None)
    lo, hi = np.minimum(quantile(alpha), mean), np.maximum(quantile(1 - alpha), mean)
    extents = np.transpose([least, lo, mean, hi, most, sd]).tolist()

    def rows(column: int) -> MovedRows:
        return moved_rows(codes[:, column].astype(float), stats, has_missing=False)

    def summary(column: int, first: int, last: int) -> Summary | None:
        masses = sums[column, first : last + 1].T
        return Summary(_even_distances(last - first), masses) if last > first else None

    return [
        Column(Extent(*extent), summary(c, int(extent[0]), int(extent[4])), partial(rows, c))
        for c, extent in enumerate(extents)
    ]


def _sum_by_code(codes: Ints, size: int, by_row: Floats) -> Floats:
    """Shape (columns, size, channels): the one-hot matrix of the codes, times the channels."""
    from scipy.sparse import csc_array

    count = codes.shape[1]
    sums = np.zeros((count * size, by_row.shape[1]))
    for start in range(0, len(codes), ROWS):
        places = codes[start : start + ROWS] + np.arange(0, count * size, size, dtype=np.int32)
        pointers = np.arange(0, places.size + 1, count, dtype=np.int32)
        one_hot = (np.ones(places.size), places.ravel(), pointers)
        sums += csc_array(one_hot, (len(sums), len(places))) @ by_row[start : start + ROWS]
    return sums.reshape(count, size, -1)


@cache
def _even_distances(steps: int) -> Floats:
    rising = np.arange(steps + 1) / steps
    return np.array([rising, rising[::-1]])
