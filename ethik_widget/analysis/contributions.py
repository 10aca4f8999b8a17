"""Each constrained column's part in an indicator's change: the Aumann–Shapley split.

The targets move in a straight line from the unstressed means, m(t) = m₀ + t·Δm. Column c moves the
weights along the score s_c = ⟨H⁻¹Δm_c, Φ − m(t)⟩, with H the covariance of Φ, so its part is the
integral of Cov(g, s_c) over t, where g is the indicator's influence function.
"""

import math
from collections.abc import Iterator
from typing import Any, cast

import numpy as np
import pandas as pd
from numpy.polynomial.legendre import leggauss

from ethik_widget.analysis.study import Study
from ethik_widget.engine.arrays import Floats
from ethik_widget.engine.errors import InfeasibleStress
from ethik_widget.engine.joint.projector import Projector
from ethik_widget.engine.rows.vectors import alongside
from ethik_widget.engine.sums import add_up
from ethik_widget.indicators.measures import Measures
from ethik_widget.inference.bootstrap import bootstrap_limits, resamples
from ethik_widget.inference.intervals import margins
from ethik_widget.inference.noise import Effects
from ethik_widget.inference.sandwich import StressRegression
from ethik_widget.progress import Checkpoint, no_op
from ethik_widget.stress.solution import Solution
from ethik_widget.stress.wording import show_key

_NODES = (4, 12)
# More nodes are taken if the parts miss the change by this share of their sizes.
_TOLERANCE = 1e-4
_NUDGE = 1e-3
_RESAMPLES = 30


def contributions(
    study: Study,
    solution: Solution,
    measures: Measures,
    level: float | None,
    checkpoint: Checkpoint = no_op,
) -> pd.DataFrame:
    """`column, value, low, high`, the largest part first."""
    owners = [_column_of(study, constraint.key) for constraint in solution.constraints]
    codes, names = pd.factorize(np.array(owners, dtype=object))
    base = study.base_weights / study.table.n_rows
    steps = [lambda: measures.evaluate(solution.weights), lambda: measures.baseline]
    after, before, _ = study.together(*steps, lambda: solution.projector.means(base))
    change = float(after[0] - before[0])
    parts, limits = np.full(len(names), change), np.full((len(names), 2), np.nan)
    if len(names) and math.isfinite(change):
        path = _Path(solution.projector, measures, codes, base, solution.target, checkpoint)
        for nodes in _NODES:
            parts = path.parts(nodes)
            if abs(parts.sum() - change) <= _TOLERANCE * np.abs(parts).sum():
                break
        # What a step or a kink keeps from the integral is shared out by size.
        sizes = np.abs(parts) if parts.any() else np.ones(len(parts))
        parts += (change - parts.sum()) * sizes / sizes.sum()
        if level:
            band = _resampled if measures.indicators[0].needs_bootstrap else _closed_form
            limits = np.array(list(band(path, parts, solution, level)))
    table = pd.DataFrame({"column": list(names), "value": parts})
    table["low"], table["high"] = limits.T
    return table.iloc[np.argsort(-np.abs(parts), kind="stable")].reset_index(drop=True)


class _Path:
    def __init__(
        self,
        projector: Projector,
        measures: Measures,
        codes: np.ndarray,
        base: Floats,
        target: Floats,
        checkpoint: Checkpoint,
    ) -> None:
        self.projector, self.measures, self.codes, self.base = projector, measures, codes, base
        self.start, self.target, self.checkpoint = projector.means(base), target, checkpoint
        #: For each column, which constraints are its own.
        self.owned = codes == np.arange(codes.max() + 1)[:, None]
        self.move = projector.in_design_units(target - self.start)
        self._fits: dict[int, list[tuple[float, StressRegression]]] = {}

    def fits(self, nodes: int) -> list[tuple[float, StressRegression]]:
        """The regression at each Gauss–Legendre node, with the node's weight."""
        if nodes not in self._fits:
            places, weights = leggauss(nodes)
            self.checkpoint()
            targets = self.start + np.outer((places + 1) / 2, self.target - self.start)
            tilts = self.projector.solve_each(list(targets))
            if not all(tilts):
                raise InfeasibleStress("no weights meet a point on the way to this stress")
            fits = [StressRegression(tilt) for tilt in tilts if tilt]
            self._fits[nodes] = list(zip((weights / 2).tolist(), fits, strict=True))
        return self._fits[nodes]

    def influence(self, fit: StressRegression) -> Floats:
        alongside(fit.shares, lambda: self.measures.prepare(fit.shares), lambda: fit.leverage_bound)
        with np.errstate(all="ignore"):
            return self.measures.influence(0, fit.shares)

    def parts(self, nodes: int) -> Floats:
        return add_up(
            self.measures.each(lambda node: node[0] * self._slopes(node[1]), self.fits(nodes))
        )

    def _slopes(self, fit: StressRegression) -> Floats:
        if not self.measures.indicators[0].needs_bootstrap:
            return np.asarray(self.owned @ (fit.slopes(self.influence(fit)) * self.move))
        weights, slopes = fit.shares * len(fit.shares), []
        here = self.measures.evaluate(weights)[0]
        for own in self.owned:
            self.checkpoint()
            score = fit.score(own * self.move)
            step = _NUDGE / (np.abs(score).max() or 1.0)
            slopes.append((self.measures.evaluate(weights * (1 + step * score))[0] - here) / step)
        return np.array(slopes)


def _closed_form(path: _Path, parts: Floats, solution: Solution, level: float) -> Iterator[Any]:
    """A part errs through the slopes, the unstressed means, and a match's targets."""
    fits, design = path.fits(_NODES[0]), path.projector.design
    start, end = map(path.projector.in_design_units, (path.start, path.target))

    def at_node(node: tuple[float, StressRegression]) -> tuple[Floats, Floats]:
        weight, fit = node
        influence = path.influence(fit)
        return fit.effects(influence).rows * weight, fit.slopes(influence) * weight

    residuals, each_slopes = zip(*path.measures.each(at_node, fits), strict=True)
    slopes, degrees = add_up(each_slopes), fits[-1][1].degrees
    clusters = solution.regression.cluster_weights

    def limits(at: int) -> tuple[float, float]:
        path.checkpoint()
        own, drawn = path.owned[at], cast(Any, 0.0)
        effects = -path.base * design.along(own * slopes, start)
        for (_, fit), residual in zip(fits, residuals, strict=True):
            effects += residual * fit.score(own * path.move)
        if solution.drawn:
            drawn = np.sqrt(solution.regression.shares / solution.drawn.rows)
            drawn *= design.along(own * slopes, end)
        below, above = margins(Effects(effects, drawn, degrees, clusters).noise, level)
        return parts[at] - below, parts[at] + above

    return iter(path.measures.each(limits, range(len(parts))))


def _resampled(path: _Path, parts: Floats, solution: Solution, level: float) -> Iterator[Any]:
    counts, draws = resamples(path.base, solution.clusters, _RESAMPLES, path.checkpoint), []
    for drawn, target in zip(counts, solution.drawn_targets(), strict=False):
        base = path.base * drawn
        projector = path.projector.reweighted(base)
        again = _Path(projector, path.measures, path.codes, base, target, path.checkpoint)
        try:
            draws.append(again.parts(2))
        except InfeasibleStress:
            draws.append(np.full(len(parts), np.nan))
    for part, own in zip(parts, np.transpose(draws), strict=True):
        yield bootstrap_limits(part, own, level, solution.regression.effective_clusters)


def _column_of(study: Study, key: Any) -> str:
    feature = study.table.features.get(key)
    return feature.column if feature else show_key(key)
