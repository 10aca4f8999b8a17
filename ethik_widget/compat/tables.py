"""Solved stresses as ethik's tables."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ethik_widget.analysis.tables import in_user_units
from ethik_widget.compat.reading import Scored
from ethik_widget.compat.solving import Solved
from ethik_widget.inputs.names import text_of
from ethik_widget.inputs.warn import warn

INFLUENCE = "influence"
_SUFFIXES = ("", "_low", "_high")


def explanation(scored: Scored, solved: Solved, name: str) -> pd.DataFrame:
    """A row per stress, constraint and label, in that order; `name` is that of the values."""
    stresses = solved.stresses
    stress, place, label = np.indices((*stresses.which.shape, len(scored.labels))).reshape(3, -1)
    which = stresses.which[stress, place]
    columns: dict[str, Any] = {
        "group": _objects([str(i) for i in range(len(stresses.which))], stress),
        "feature": _objects([variable.name for variable in scored.variables], which),
        "tau": stresses.tau[stress, place],
        "target": stresses.target[stress, place],
        "ksi": solved.ksi[stress, place],
        "label": _objects(scored.labels, label),
    }
    if name != INFLUENCE:
        columns |= {INFLUENCE + suffix: np.nan for suffix in _SUFFIXES}
    columns["converged"] = ~np.isnan(solved.ess)[stress]
    columns |= {name + end: solved.values[stress, label, i] for i, end in enumerate(_SUFFIXES)}
    frame = pd.DataFrame(columns)
    if any(variable.unit in ("date", "duration") for variable in scored.variables):
        ours = [variable.feature and variable.feature.name for variable in scored.variables]
        named = pd.DataFrame({"feature": _objects(ours, which), "target": frame["target"]})
        frame["target"] = in_user_units(named, scored.study.table)["target"]
    return frame


def influence_ranking(scored: Scored, solved: Solved) -> pd.DataFrame:
    """The mean distance from the value at τ = 0, once all the influences are scaled to 0…1."""
    curves = _curves(solved)
    span = np.ptp(curves)
    distances = np.abs(curves - curves[:, [curves.shape[1] // 2]]).mean(axis=1)
    # The rounding noise of a constant prediction is no importance.
    importance = distances / span if span > 1e-12 * np.abs(curves).max() else 0 * distances
    names = [variable.name for variable in scored.variables]
    grid = np.meshgrid(_sorted(scored.labels), _sorted(names), indexing="ij")
    label, which = (positions.ravel() for positions in grid)
    return pd.DataFrame(
        {
            "label": _objects(scored.labels, label),
            "feature": _objects(names, which),
            "importance": importance[which, label],
        }
    )


def performance_ranking(scored: Scored, solved: Solved) -> pd.DataFrame:
    names = [variable.name for variable in scored.variables]
    order = _sorted(names)
    curves = _curves(solved)[order, :, 0]
    ends = {"min": np.fmin.reduce(curves, axis=1), "max": np.fmax.reduce(curves, axis=1)}
    return pd.DataFrame({"feature": _objects(names, order), **ends})


def comparison(scored: Scored, solved: Solved, *, by_label: bool) -> pd.DataFrame:
    """From stresses that alternate between the reference row and the compared one."""
    which = solved.stresses.which[::2, 0]
    label, pair = np.indices((len(scored.labels) if by_label else 1, len(which))).reshape(2, -1)
    columns = [variable.column for variable in scored.variables]
    frame = pd.DataFrame(
        {
            "feature": _objects(columns, which[pair]),
            "label": _objects(scored.labels, label),
            "reference": solved.values[2 * pair, label, 0],
            "compared": solved.values[2 * pair + 1, label, 0],
        }
    )
    return frame if by_label else frame.drop(columns="label")


def warn_of_gaps(solved: Solved) -> None:
    if count := int(np.isnan(solved.ess).sum()):
        warn(
            f"{count:,} of {len(solved.ess):,} stresses cannot be met by any reweighting of "
            "these rows, so their values are NaN."
        )


def _curves(solved: Solved) -> Any:
    """The values as (variables, τ, labels)."""
    return solved.values[..., 0].reshape(-1, solved.stresses.curve_length, solved.values.shape[1])


def _objects(choices: Sequence[Any], positions: Any) -> pd.Series:
    """Names stay what they are: text, integers, or a pixel's tuple."""
    return pd.Series(np.fromiter(choices, object, len(choices))[positions], dtype=object)


def _sorted(names: Sequence[Any]) -> list[int]:
    try:
        return sorted(range(len(names)), key=names.__getitem__)
    except TypeError:
        return sorted(range(len(names)), key=lambda at: text_of(names[at]))
