"""Indicators read off stressed samples, as arrays."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ethik_widget.indicators.bands import band_limits
from ethik_widget.indicators.measures import Measures, Tilted
from ethik_widget.indicators.status import status_codes
from ethik_widget.progress import Checkpoint, no_op
from ethik_widget.solver.arrays import Floats, Ints
from ethik_widget.solver.lazy.vectors import alongside, total
from ethik_widget.solver.marginal.swept import Swept
from ethik_widget.solver.strain import Strain
from ethik_widget.solver.sums import products
from ethik_widget.stress.solution import Solution


class Readings(NamedTuple):
    """Arrays whose last axis runs over keys and whose others run over stresses."""

    value: Floats
    low: Floats
    high: Floats
    ess: Floats
    kl: Floats
    status: NDArray[np.int8]
    # For a gap, the groups that decide it, as a code for `Measures.between`; else −1.
    between: Ints


def stack(readings: Sequence[Readings]) -> Readings:
    return Readings(*(np.stack(arrays) for arrays in zip(*readings, strict=True)))


def join(readings: Sequence[Readings], axis: int = -1) -> Readings:
    if len(readings) == 1:
        return readings[0]
    return Readings(*(np.concatenate(arrays, axis) for arrays in zip(*readings, strict=True)))


def read_solution(
    measures: Measures,
    solution: Solution | None,
    band: float | None = None,
    checkpoint: Checkpoint = no_op,
) -> Readings:
    """From the rows' weights; no solution stands for an infeasible stress."""
    if solution is None:
        blank = np.full(len(measures.keys), np.nan)
        return plain_readings(blank, None, np.nan, np.nan, status_codes(blank, blank))
    return join([_read_piece(piece, solution, band, checkpoint) for piece in measures.pieces()])


def read_swept(measures: Measures, swept: Swept, values: Floats, between: Ints) -> Readings:
    """From the sums of a sweep of these measures' columns."""
    kl = np.where(swept.feasible, swept.kl, np.nan)
    tilts = Tilted(swept.ess, kl, strain_of(swept), lambda: swept.effects)
    status = measures.status_codes(values, swept.means, swept.support_ess, tilts)
    return plain_readings(values, None, swept.ess, kl, status)._replace(between=between)


def strain_of(swept: Swept) -> Strain:
    return Strain(*np.moveaxis(swept.strain, -1, 0))


def _read_piece(
    measures: Measures, solution: Solution, band: float | None, checkpoint: Checkpoint
) -> Readings:
    weights, _, kl, ess = solution.projection
    alongside(weights, partial(measures.prepare, weights), lambda: solution.fit.leverage_bound)
    means, support_ess = measures.means(weights), measures.support_ess(weights)
    values, limits = measures.evaluate(weights, means), None
    if band:
        sums = means, support_ess, values
        banded = partial(band_limits, measures, solution, *sums, band, checkpoint)
        limits = alongside(weights, banded, solution.fit.prepare_bands)

    def effects() -> Floats:
        columns = [*measures.columns, *measures.proxies.values()]
        none = np.zeros(len(columns))
        pulls = measures.each(
            lambda c: none if c is None else total(products, c, columns), solution.fit.contrasts
        )
        return np.array(pulls)

    tilt = Tilted(ess, kl, solution.fit.strain, effects)
    status = measures.status_codes(values, means, support_ess, tilt)
    between = measures.deciding(means, weights)
    return plain_readings(values, limits, ess, kl, status)._replace(between=between)


def plain_readings(
    values: Floats, limits: tuple[Floats, Floats] | None, ess: Any, kl: Any, status: Any
) -> Readings:
    def per_key(array: Any) -> Floats:
        return np.broadcast_to(np.asarray(array)[..., None], values.shape)

    low, high = limits or (per_key(np.nan), per_key(np.nan))
    return Readings(values, low, high, per_key(ess), per_key(kl), status, np.full(values.shape, -1))
