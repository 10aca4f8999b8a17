"""Indicators read off stressed samples, as arrays."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ethik_widget.analysis.progress import Checkpoint, no_op
from ethik_widget.indicators.bands import band_limits
from ethik_widget.indicators.measures import Measures
from ethik_widget.indicators.status import UNSTRESSED_KL, status_codes
from ethik_widget.solver.arrays import Floats
from ethik_widget.solver.marginal.dominance import LIMIT as LARGEST_LEVERAGE
from ethik_widget.solver.marginal.swept import Swept
from ethik_widget.stress.solution import Solution

carry_on = no_op


class Readings(NamedTuple):
    """Arrays whose last axis runs over keys and whose others run over stresses."""

    value: Floats
    low: Floats
    high: Floats
    ess: Floats
    kl: Floats
    status: NDArray[np.int8]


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
        return Readings(blank, blank, blank, blank, blank, status_codes(blank, blank, blank))
    return join([_read_piece(piece, solution, band, checkpoint) for piece in measures.pieces()])


def read_swept(measures: Measures, swept: Swept, values: Floats) -> Readings:
    """From the sums of a sweep of these measures' columns."""
    kl = np.where(swept.feasible, swept.kl, np.nan)
    status = measures.status_codes(swept.means, swept.support_ess, swept.ess, kl, swept.leverage)
    return _readings(values, None, swept.ess, kl, status)


def leverage_of(solution: Solution) -> float:
    """The largest leverage or, if that is harmless, a bound on it. It only counts under stress."""
    if not solution.projection.kl > UNSTRESSED_KL:
        return 0.0
    bound = solution.fit.leverage_bound
    return bound if bound < LARGEST_LEVERAGE else solution.fit.largest_leverage


def _read_piece(
    measures: Measures, solution: Solution, band: float | None, checkpoint: Checkpoint
) -> Readings:
    weights, _, kl, ess = solution.projection
    means = measures.means(weights)
    values = measures.evaluate(weights, means)
    limits = band_limits(measures, solution, means, values, band, checkpoint) if band else None
    support_ess = measures.support_ess(weights)
    status = measures.status_codes(means, support_ess, ess, kl, leverage_of(solution))
    return _readings(values, limits, ess, kl, status)


def _readings(
    values: Floats, limits: tuple[Floats, Floats] | None, ess: Any, kl: Any, status: Any
) -> Readings:
    def per_key(array: Any) -> Floats:
        return np.broadcast_to(np.asarray(array)[..., None], values.shape)

    low, high = limits or (per_key(np.nan), per_key(np.nan))
    return Readings(values, low, high, per_key(ess), per_key(kl), status)
