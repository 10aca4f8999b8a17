"""A few rows, picked from memory or from partitions, with other vectors' values on them."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np

from ethik_widget.engine.rows.vectors import cells_of, is_lazy, reduce, rowwise
from ethik_widget.engine.sums import largest_rows


def rows_where(marks: Any, *vectors: Any) -> list[Any]:
    """Each vector on the rows that are marked, which must be few."""
    return list(reduce(_marked, marks, vectors, merge=_joined, keep=False))


def rows_of_largest(keys: Any, count: int, *vectors: Any) -> list[Any]:
    """The `count` largest keys, largest first, and then each vector on their rows."""
    return list(reduce(largest_of, keys, count, vectors, merge=partial(keep_largest, count)))


def some_rows(vectors: Iterable[Any], weights: Any, most: int) -> tuple[list[Any], Any]:
    """The vectors on a sample that takes no pass, with the weights that make it stand for all."""
    if is_lazy(weights):
        return [one.subsample for one in vectors], weights.subsample * weights.source.stands_for
    rows = slice(None, None, -(-len(weights) // most))
    return [one[rows] for one in vectors], weights[rows]


def digest_of(vector: Any, checksum: Callable[[Any], Any]) -> Any:
    """What stands for it in a hash: itself, or a sum, since partitions may come in any order."""
    return reduce(checksum, vector).tolist() if is_lazy(vector) else vector


def row_ids(like: Any) -> Any:
    """What tells rows apart: their positions or, in partitions, their labels."""
    return rowwise(_labels, cells_of(like.source, [])) if is_lazy(like) else range(len(like))


def largest_of(keys: Any, count: int, vectors: Any) -> list[Any]:
    rows = largest_rows(keys, count)
    return [taken(vector, rows) for vector in (keys, *vectors)]


def keep_largest(count: int, first: list[Any], second: list[Any]) -> list[Any]:
    keys, *vectors = _joined(first, second)
    return largest_of(keys, count, vectors)


def taken(vector: Any, rows: Any) -> Any:
    """Rows of an array, a frame, an index or a design."""
    if isinstance(vector, range):
        return rows
    return None if vector is None else getattr(vector, "iloc", vector)[rows]


def joined(first: Any, second: Any) -> Any:
    if hasattr(first, "iloc"):
        from dask.dataframe.dispatch import concat

        return concat([first, second])
    if first is None or hasattr(first, "append"):
        return None if first is None else first.append(second)
    return np.concatenate([first, second])


def _marked(marks: Any, vectors: Any) -> list[Any]:
    rows = np.flatnonzero(marks)
    return [taken(vector, rows) for vector in vectors]


def _joined(first: list[Any], second: list[Any]) -> list[Any]:
    return list(map(joined, first, second))


def _labels(frame: Any) -> Any:
    return frame.index
