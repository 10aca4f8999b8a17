"""The user's own rows, chosen by weight."""

from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from ethik_widget.inputs.limits import check_result_rows
from ethik_widget.inputs.table.table import Table
from ethik_widget.solver.arrays import Floats
from ethik_widget.solver.selection import largest_rows


def heaviest(table: Table, weights: Floats, count: Any) -> pd.DataFrame:
    positions = largest_rows(weights, _checked_count(count))
    frame = table.take(positions).copy()
    name = "weight"
    while name in frame.columns:
        name = f"stress {name}"
    frame.insert(0, name, weights[positions])
    return frame


def resample(table: Table, weights: Floats, count: Any, seed: Any) -> pd.DataFrame:
    if count is not None:
        check_result_rows(_checked_count(count))
    size = len(weights) if count is None else count
    generator = np.random.default_rng(seed)
    return table.take(generator.choice(len(weights), size, p=weights / weights.sum()))


def _checked_count(count: Any) -> int:
    if isinstance(count, bool) or not isinstance(count, Integral) or count < 0:
        raise ValueError(f"n is a count of rows, not {count!r}; pass a whole number, 0 or more")
    return int(count)
