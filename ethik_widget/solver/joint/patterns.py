"""0/1 columns, reduced to their distinct patterns: Adult's 32,561 rows of levels have a quarter."""

import numpy as np

from ethik_widget.solver.arrays import Ints

_FLOAT_VALUES = 4_000_000  # past this, patterns are held as bytes and converted as they are used


def is_zero_one(column: np.ndarray) -> bool:
    return column.dtype == bool or all(
        ((part == 0) | (part == 1)).all() for part in (column[:32], column)
    )


def distinct_patterns(columns: list[np.ndarray]) -> tuple[np.ndarray, Ints]:
    """The patterns, as a (columns, patterns) array, and which of them each row has."""
    if not columns:
        return np.empty((0, 0)), np.empty(0, np.intp)
    words = np.zeros((-(-len(columns) // 64), len(columns[0])), np.uint64)
    for j, column in enumerate(columns):
        words[j // 64] |= (column != 0).astype(np.uint64) << np.uint64(j % 64)
    order = np.lexsort(words)
    ordered = words[:, order]
    new = np.append(True, (ordered[:, 1:] != ordered[:, :-1]).any(axis=0))
    pattern = np.empty(len(order), np.intp)
    pattern[order] = new.cumsum() - 1
    examples = order[new]
    kind = float if len(examples) * len(columns) <= _FLOAT_VALUES else np.uint8
    return np.array([column[examples] for column in columns], kind), pattern
