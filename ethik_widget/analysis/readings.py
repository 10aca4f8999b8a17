"""Indicators read off stressed samples, as arrays."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ethik_widget.engine.arrays import Floats, Ints
from ethik_widget.engine.diagnostics import Diagnostics
from ethik_widget.engine.errors import InfeasibleStress
from ethik_widget.engine.rows.vectors import alongside
from ethik_widget.engine.summaries.swept import Swept
from ethik_widget.indicators.bands import Batch, band_limits, prepare_bands
from ethik_widget.indicators.measures import Measures, Tilted
from ethik_widget.indicators.status import status_codes
from ethik_widget.inference.bootstrap import RESAMPLES, bootstrap_limits, resamples
from ethik_widget.inference.intervals import tail_factor
from ethik_widget.inference.regression import batches
from ethik_widget.inference.sandwich import StressRegression
from ethik_widget.progress import Checkpoint, no_op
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
    return read_solutions(measures, [solution], band, checkpoint)[0]


def read_solutions(
    measures: Measures,
    solutions: Sequence[Solution | None],
    band: float | None = None,
    checkpoint: Checkpoint = no_op,
) -> list[Readings]:
    """From the rows' weights, in batches; no solution stands for an infeasible stress."""
    blank = np.full(len(measures.keys), np.nan)
    found = [plain_readings(blank, None, np.nan, np.nan, status_codes(blank, blank))] * len(
        solutions
    )
    met = {at: one for at, one in enumerate(solutions) if one}
    places, regressions = list(met), [one.regression for one in met.values()]
    measures.each(partial(_prepare, measures), regressions)

    def read(batch: list[int]) -> None:
        own = [met[places[at]] for at in batch]
        whole = join([_read_piece(piece, own, band, checkpoint) for piece in measures.pieces()])
        for row, at in enumerate(batch):
            found[places[at]] = Readings(*(part[row] for part in whole))

    measures.each(read, batches(regressions))
    return found


def read_swept(measures: Measures, swept: Swept, values: Floats, between: Ints) -> Readings:
    """From the sums of a sweep of these measures' columns."""
    kl, shapes = np.where(swept.feasible, swept.kl, np.nan), np.zeros(values.shape)
    for place in zip(*np.nonzero(swept.diagnostics[..., -1]), strict=True):
        shapes[place] = measures.tail_shapes(swept.tails[place])
    tilts = Tilted(swept.ess, kl, diagnostics_of(swept), swept.effects, shapes)
    status = measures.status_codes(values, swept.means, swept.support_ess, tilts)
    return plain_readings(values, None, swept.ess, kl, status)._replace(between=between)


def diagnostics_of(swept: Swept) -> Diagnostics:
    return Diagnostics(*np.moveaxis(swept.diagnostics, -1, 0))


def read_batch(
    measures: Measures, solutions: Sequence[Solution], banded: bool
) -> tuple[Batch, Tilted]:
    """The sums behind the values, the bands and the statuses of one of the `batches`."""
    regressions = [one.regression for one in solutions]

    def of_one(fit: StressRegression) -> tuple[Any, ...]:
        weights, found = fit.tilt.weights, fit.diagnostics
        is_leaning = fit.is_stressed and fit.lean and (banded or found.tail_shape)
        shapes = measures.tail_shapes(fit.tail(measures.described) if is_leaning else None)
        effects = fit.dominant_effects(measures.described) if found.leverage else 0.0
        sums = measures.means(weights), measures.support_ess(weights), fit.tilt.ess
        return (
            *sums,
            tail_factor(shapes, fit.tilt.kl),
            fit.tilt.kl,
            found,
            effects,
            shapes,
            fit.effective_clusters,
        )

    ahead = [partial(prepare_bands, measures, regressions)] * banded
    read = alongside(solutions[0].weights, partial(measures.each, of_one, regressions), *ahead)
    *own, kl, found, effects, shapes, clusters = zip(*read, strict=True)
    batch = Batch(regressions, *map(np.array, own))
    diagnostics, moved = Diagnostics(*np.transpose(found)), np.array(np.broadcast_arrays(*effects))
    return batch, Tilted(
        batch.ess, np.array(kl), diagnostics, moved, np.array(shapes), np.array(clusters)
    )


def bootstrap(
    measures: Measures, solution: Solution, checkpoint: Checkpoint
) -> Iterator[tuple[Floats, Floats]]:
    """For each resample: the values under the same stress, and the weights before it."""
    given = measures.sample.weights
    weights = np.ones(len(solution.weights)) if given is None else given
    draws = resamples(weights, solution.clusters, RESAMPLES, checkpoint)
    for counts, target in zip(draws, solution.drawn_targets(), strict=False):
        values = np.full(len(measures.keys), np.nan)
        with suppress(InfeasibleStress):
            if not (counts * weights).any():
                continue
            scores = measures.score(solution.tilt_from(counts * weights, target).weights)
            values[list(scores)] = list(scores.values())
        yield values, counts * weights


def _prepare(measures: Measures, regression: StressRegression) -> None:
    """The sums of the weights alone take the pass that the indicators' own do."""
    tilt = regression.tilt
    ahead = lambda: tilt.ess, lambda: regression.heaviest
    steps = [partial(piece.prepare, tilt.weights) for piece in measures.pieces()]
    alongside(tilt.weights, lambda: None, *steps, *ahead)


def _read_piece(
    measures: Measures, solutions: Sequence[Solution], band: float | None, checkpoint: Checkpoint
) -> Readings:
    batch, tilts = read_batch(measures, solutions, bool(band))
    sums = list(zip((one.weights for one in solutions), batch.means, strict=True))
    values = np.array(measures.each(lambda own: measures.evaluate(*own), sums))
    between = np.array(measures.each(lambda own: measures.deciding(own[1], own[0]), sums))
    limits = None
    if band:
        ends = band_limits(measures, batch, values, band, checkpoint)
        resampled = [k for k, one in enumerate(measures.indicators) if one.needs_bootstrap]
        for at, solution in enumerate(solutions if resampled else ()):
            draws = np.array([draw for draw, _ in bootstrap(measures, solution, checkpoint)])
            ends[at, resampled] = [
                bootstrap_limits(values[at, k], draws[:, k], band, tilts.clusters[at])
                for k in resampled
            ]
        limits = (
            np.maximum(ends[..., 0], measures.lowest),
            np.minimum(ends[..., 1], measures.highest),
        )
    status = measures.status_codes(values, batch.means, batch.support_ess, tilts)
    return plain_readings(values, limits, tilts.ess, tilts.kl, status)._replace(between=between)


def plain_readings(
    values: Floats, limits: tuple[Floats, Floats] | None, ess: Any, kl: Any, status: Any
) -> Readings:
    def per_key(array: Any) -> Floats:
        return np.broadcast_to(np.asarray(array)[..., None], values.shape)

    low, high = limits or (per_key(np.nan), per_key(np.nan))
    return Readings(values, low, high, per_key(ess), per_key(kl), status, np.full(values.shape, -1))
