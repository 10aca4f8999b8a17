"""Which stresses an explainer's call asks for."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ethik_widget.analysis.grids import tau_grid
from ethik_widget.compat.reading import Scored
from ethik_widget.engine.arrays import Floats, Ints
from ethik_widget.inputs.limits import check_result_rows
from ethik_widget.inputs.names import listing
from ethik_widget.inputs.table.containers import copy_table
from ethik_widget.inputs.table.encoding import encode


@dataclass(frozen=True, eq=False)
class Stresses:
    """Arrays (stresses, constraints): which variable, at which τ if any, to which mean.

    `curve_length` is set when the stresses are whole curves of one variable at a time.
    """

    which: Ints
    tau: Floats
    target: Floats
    curve_length: int = 0


def along_sliders(
    scored: Scored, n_taus: int, *, linked: bool = False, constraints: Any = None
) -> Stresses:
    """Each variable's curve, or the grid of them all, with some means held by `constraints`."""
    # An even count gains a point, as in ethik, so that τ = 0 is on the curve.
    taus = tau_grid(n_taus | 1)
    held = _held(scored, constraints)
    free = np.array([at for at in range(len(scored.variables)) if at not in held], dtype=np.intp)
    if not len(free):
        raise ValueError("constraints holds every feature; leave at least one of X_test's free")
    width = len(free) if linked else 1
    count = len(taus) ** width if linked else len(taus) * len(free)
    check_result_rows(count * (width + len(held)) * len(scored.labels))

    if linked:
        steps = np.stack(np.unravel_index(np.arange(count), [len(taus)] * width), axis=1)
        places = np.broadcast_to(np.arange(width), steps.shape)
    else:
        places, steps = np.divmod(np.arange(count)[:, None], len(taus))
    targets = np.stack([_targets(scored, at, taus) for at in free])

    def with_held(array: Any, extra: list[Any]) -> Any:
        return np.hstack([array, np.tile(np.array(extra, dtype=array.dtype), (count, 1))])

    return Stresses(
        with_held(free[places], list(held)),
        with_held(taus[steps], [np.nan] * len(held)),
        with_held(targets[places, steps], list(held.values())),
        0 if held or width > 1 else len(taus),
    )


def towards_rows(scored: Scored, reference: Any, compared: Any) -> Stresses:
    """For each column that both rows have, its mean moved to one's value and then the other's."""
    columns = {variable.column: at for at, variable in enumerate(scored.variables)}
    rows = [_as_row(reference, "reference", scored), _as_row(compared, "compared", scored)]
    asks = [
        _towards(scored, at, row[column])
        for column, at in columns.items()
        if all(column in row for row in rows)
        for row in rows
    ]
    if not asks:
        raise ValueError(
            f"reference and compared have no column in common with X_test ({listing(columns)}); "
            "pass two of its rows, such as X_test.iloc[0]"
        )
    which, target = (np.array(part)[:, None] for part in zip(*asks, strict=True))
    return Stresses(which, np.full(target.shape, np.nan), target)


def _held(scored: Scored, constraints: Any) -> dict[int, float]:
    if constraints is None:
        return {}
    if not isinstance(constraints, Mapping):
        raise TypeError(f'constraints maps features to means, as {{"age": 30}}: {constraints!r}')
    held = {}
    for name, value in constraints.items():
        try:
            at = scored.position(name)
        except KeyError as error:
            raise ValueError(f"constraints must name features of X_test: {error}") from None
        held[at] = scored.number(at, value)
        if not np.isfinite(held[at]):
            raise ValueError(f"the constraint on {name!r} must be a finite mean, not {value!r}")
    return held


def _targets(scored: Scored, at: int, taus: Floats) -> Floats:
    variable = scored.variables[at]
    if variable.feature is None:
        return np.full(len(taus), variable.constant)
    return scored.study.sliders[variable.feature.name].target(taus)


def _as_row(row: Any, argument: str, scored: Scored) -> dict[Any, Any]:
    if isinstance(row, pd.DataFrame) and len(row) == 1:
        row = row.astype(object).iloc[0]
    if isinstance(row, pd.Series | Mapping):
        return dict(row.items())
    if isinstance(row, np.ndarray | list | tuple):
        cells = np.array(row, dtype=object)
        if cells.ndim > 1 and isinstance(scored.variables[0].column, tuple):
            return dict(np.ndenumerate(cells))
        if cells.ndim == 1:
            return dict(enumerate(cells))
    raise TypeError(f"{argument} must be one row, such as X_test.iloc[0], or a dict by column")


def _towards(scored: Scored, at: int, value: Any) -> tuple[int, float]:
    """A number is a mean to reach; a level is a share of 1; a missing value asks the impossible."""
    variable, table = scored.variables[at], scored.study.table
    if pd.isna(value):
        return at, np.nan
    if variable.name == variable.column:
        if isinstance(value, str) and variable.feature:
            # A row of an untidy table is as untidy as the table.
            read = encode(
                copy_table({variable.feature.column: [value]}), table.source, table.columns
            ).columns
            if variable.feature.column in read:
                return at, float(read[variable.feature.column][0])
        return at, scored.number(at, value)
    if variable.feature is None:
        return at, 1.0 if str(variable.name).endswith(f" = {value}") else np.nan
    column = variable.feature.column
    level = table.features_of(column)[table.level_code(column, value)]
    return scored.position(level.name), 1.0
