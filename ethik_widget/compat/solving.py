"""Stresses handed to the engine, and what is read under each."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ethik_widget.analysis.paths import Path
from ethik_widget.analysis.scenario import stress
from ethik_widget.analysis.summaries import Targets
from ethik_widget.analysis.sweep import sweep_columns
from ethik_widget.compat.reading import Scored
from ethik_widget.compat.settings import Settings
from ethik_widget.compat.stresses import Stresses
from ethik_widget.engine.arrays import Floats, Mask
from ethik_widget.progress import no_op, progress
from ethik_widget.stress.specs import Mean, Spec

# From the rows' weights and the rows that count (None: all), to a value per label or one for all.
Reader = Callable[[Floats, Mask | None], Any]


@dataclass(frozen=True, eq=False)
class Solved:
    """`ksi` is shaped like the stresses, `ess` is NaN where one cannot be met, and `values` is
    (stresses, labels, 3): the value, then its band."""

    stresses: Stresses
    ksi: Floats
    ess: Floats
    values: Floats


def solve_influence(settings: Settings, scored: Scored, stresses: Stresses) -> Solved:
    """The mean of each label's predictions."""

    def read(weights: Floats, rows: Mask | None) -> Floats:
        kept = weights if rows is None else weights * rows
        return scored.predictions @ kept / kept.sum()

    return solve_each(settings, scored, stresses, read, means_of=scored.predictions)


def solve_each(
    settings: Settings,
    scored: Scored,
    stresses: Stresses,
    read: Reader,
    means_of: Floats | None = None,
) -> Solved:
    """Every stress. `means_of` holds the columns whose means `read` gives, if it gives means."""
    study, count = scored.study, len(stresses.which)
    subsamples = _subsamples(settings, study.table.n_rows)
    shapes = (stresses.which.shape, count, (count, len(scored.labels), 3))
    solved = Solved(stresses, *(np.full(shape, np.nan) for shape in shapes))

    def record(at: Any, weights: Floats) -> None:
        if not subsamples:
            solved.values[at] = np.reshape(read(weights, None), (-1, 1))
        elif draws := [read(weights, rows) for rows in subsamples if weights @ rows > 0]:
            band = np.quantile(draws, [settings.conf_level, 1 - settings.conf_level], axis=0)
            solved.values[at] = np.stack([np.mean(draws, axis=0), *band], axis=-1)

    if stresses.curve_length:
        _sweep(scored, solved, record, None if subsamples else means_of, verbose=settings.verbose)
        return solved
    solver, steps = _Solver(scored), range(count)
    for i in progress(steps, count, "stresses", None if settings.verbose else no_op):
        if found := solver.solve(stresses.which[i], stresses.target[i]):
            weights, solved.ksi[i], solved.ess[i] = found
            record(i, weights)
    return solved


def weights_at(scored: Scored, mean: float) -> Floats:
    """Weights that sum to 1 and give the only variable this mean; raises if there are none."""
    feature, study = scored.variables[0].feature, scored.study
    assert feature is not None
    asked = study.table.to_user(feature.name, mean)
    weights = stress(study, {feature.name: Mean(asked)}).weights.to_numpy()
    return weights / weights.sum()


class _Solver:
    def __init__(self, scored: Scored) -> None:
        self._scored, self._path = scored, Path(scored.study, (), no_op)

    def solve(self, which: Any, targets: Floats) -> tuple[Floats, Floats, float] | None:
        """The weights, ξ for each standardised variable, and the ESS."""
        study, asks, places = self._scored.study, {}, []
        for place, (at, target) in enumerate(zip(which, targets, strict=True)):
            variable = self._scored.variables[at]
            if variable.feature is not None and np.isfinite(target):
                name = variable.feature.name
                asks[name] = Mean(study.table.to_user(name, float(target)))
                places.append(place)
            elif target != variable.constant:
                return None
        ksi = np.zeros(len(which))
        if not asks:
            return study.base_weights, ksi, study.table.n_rows
        solution = self._path.solve(Spec(asks))
        if solution is None:
            return None
        weights, xi, _, ess = solution.projection
        # The shares of missing rows, if any, are constraints that come first.
        ksi[places] = xi[-len(asks) :] * [study.sliders[name].sd for name in asks]
        return weights, ksi, ess


def _sweep(
    scored: Scored,
    solved: Solved,
    record: Callable[[Any, Floats], None],
    means_of: Floats | None,
    *,
    verbose: bool,
) -> None:
    """Fill in the curves of one variable each."""
    study, stresses = scored.study, solved.stresses
    curves = np.arange(len(stresses.which)).reshape(-1, stresses.curve_length)
    features = [scored.variables[at].feature for at in stresses.which[curves[:, 0], 0]]
    moving = [feature for feature in features if feature]
    rows = curves[[feature is not None for feature in features]]
    swept = sweep_columns(
        study,
        moving,
        np.empty((0, study.table.n_rows)) if means_of is None else means_of,
        Targets(stresses.target[rows, 0]),
        (lambda place, weights: record(rows[place], weights)) if means_of is None else None,
        None if verbose else no_op,
    )
    sds = np.array([study.sliders[feature.name].sd for feature in moving])
    solved.ksi[:], solved.ess[:] = 0.0, study.table.n_rows
    solved.ksi[rows, 0], solved.ess[rows] = swept.xi * sds[:, None], swept.ess
    if means_of is not None:
        solved.values[rows] = swept.means[..., None]
    record(solved.ksi[:, 0] == 0, study.base_weights)


def _subsamples(settings: Settings, n_rows: int) -> list[Mask]:
    """The same seeded subsamples for every stress, so that a band is smooth and repeatable."""
    if settings.n_samples == 1:
        return []
    generator, size = np.random.default_rng(0), max(round(settings.sample_frac * n_rows), 1)
    return [generator.permutation(n_rows) < size for _ in range(settings.n_samples)]
