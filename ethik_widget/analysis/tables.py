"""Arrays of results as tidy data frames."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ethik_widget.analysis.readings import Readings
from ethik_widget.engine.arrays import Floats, Ints
from ethik_widget.indicators.keys import Key
from ethik_widget.indicators.measures import Measures
from ethik_widget.indicators.status import STATUSES
from ethik_widget.inputs.table.table import Table

# Objects before pandas 3.
_TEXT: Any = pd.Series([""]).dtype
# Past this many rows, text is better converted once per choice than once per row.
_SHORT = 1000


def pick(choices: Sequence[Any], positions: Any) -> Any:
    """A column of a few repeated things."""
    objects, positions = np.fromiter(choices, object), np.ravel(positions)
    if not all(isinstance(choice, str) for choice in choices):
        # Only in a series does pandas infer no other type for objects.
        return pd.Series(objects.take(positions), dtype=object, copy=False)
    if len(positions) <= _SHORT:
        return pd.array(objects.take(positions), dtype=_TEXT)
    return pd.array(objects, dtype=_TEXT).take(positions)


def key_columns(keys: Sequence[Key], positions: Ints) -> dict[str, Any]:
    return {name: pick([key[i] for key in keys], positions) for i, name in enumerate(Key._fields)}


def status_column(codes: Any) -> Any:
    return pick(list(STATUSES), codes)


def stress_columns(
    names: Sequence[str], which: Ints, taus: Floats, targets: Floats, keys: int, suffix: str = ""
) -> dict[str, Any]:
    """`feature, tau, target` for stresses laid out like `targets`, each repeated for every key."""

    def repeated(array: Any) -> Any:
        return np.repeat(np.broadcast_to(array, targets.shape), keys)

    return {
        f"feature{suffix}": pick(names, repeated(which)),
        f"tau{suffix}": repeated(taus),
        f"target{suffix}": repeated(targets),
    }


def readings_frame(
    stresses: dict[str, Any], measures: Measures, readings: Readings
) -> pd.DataFrame:
    keys = measures.keys
    positions = np.tile(np.arange(len(keys)), readings.value.size // len(keys))
    numbers = {name: getattr(readings, name).flatten() for name in Readings._fields[:-2]}
    columns = stresses | key_columns(keys, positions) | numbers
    columns |= {"status": status_column(readings.status), **between_column(measures, readings)}
    return pd.DataFrame(columns, pd.RangeIndex(len(positions)), copy=False)


def between_column(measures: Measures, readings: Readings) -> dict[str, Any]:
    """`between`, the groups that decide each gap, if there is any gap."""
    if not any(indicator.comparison for indicator in measures.indicators):
        return {}
    count = len(measures.keys)
    codes, places = np.unique(readings.between * count + np.arange(count), return_inverse=True)
    names = [measures.between(k, code) for code, k in (divmod(c, count) for c in codes.tolist())]
    return {"between": pick(names, places)}


def in_user_units(
    frame: pd.DataFrame, table: Table, columns: Sequence[str] = ("target",)
) -> pd.DataFrame:
    """With dates and durations as such, where the analyses keep seconds."""
    timed = [name for name, f in table.features.items() if f.unit in ("date", "duration")]
    if timed and "feature2" in frame:
        frame = _converted(frame, table, timed, ["target2"], "feature2")
    return _converted(frame, table, timed, columns, "feature")


def _converted(
    frame: pd.DataFrame, table: Table, timed: list[str], columns: Sequence[str], by: str
) -> pd.DataFrame:
    rows = {name: (frame[by] == name).to_numpy() for name in timed}
    rows = {name: mask for name, mask in rows.items() if mask.any()}
    for column in columns if rows else ():
        numbers = frame[column].to_numpy()
        shown = numbers.astype(object)
        for name, mask in rows.items():
            shown[mask] = list(table.to_user(name, numbers[mask]))
        frame = frame.assign(**{column: pd.Series(shown, index=frame.index).infer_objects()})
    return frame
