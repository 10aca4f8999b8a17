"""The sandwich variance (HC3) of tilted means: the one place where rows' effects are made.

An indicator's influence function g is regressed on (1, Φ) under the tilt. With the residuals rᵢ,
the shares of the weight pᵢ and the leverages hᵢ, row i adds uᵢ = pᵢ rᵢ / (1 − hᵢ) to the estimate's
error, the targets being fixed. The variance is Σuᵢ² or, where rows belong together, the sum of the
squares of the clusters' totals. `noise.py` takes those sums.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ethik_widget.cache import cached_property
from ethik_widget.engine.arrays import Floats, Mask
from ethik_widget.engine.diagnostics import FULL_LEVERAGE
from ethik_widget.engine.joint.block import DesignBlock
from ethik_widget.engine.joint.design import shared_centre, stacked
from ethik_widget.engine.joint.tilt import Tilt
from ethik_widget.engine.rows.vectors import on_subsample, together
from ethik_widget.inference.clusters import Clusters, codes_of
from ethik_widget.inference.influential import DiagnosedRegression
from ethik_widget.inference.noise import Effects, EffectSums, Noises, degrees_of_freedom
from ethik_widget.inference.regression import Drawn, Regression, curvatures

_PROBES = 64


class StressRegression(DiagnosedRegression):
    """The first `estimated` constraints are shares of missing rows under the `complete` tilt."""

    def __init__(
        self,
        tilt: Tilt,
        clusters: Clusters = (),
        nuisances: Sequence[Mask] = (),
        drawn: Drawn | None = None,
        complete: "StressRegression | None" = None,
        estimated: int = 0,
    ) -> None:
        super().__init__(tilt, clusters, nuisances, drawn)
        self._complete, self._estimated = complete, estimated

    def effects(self, influence: Floats) -> Effects:
        return Sandwich([self], [influence]).effects()

    def slopes(self, column: Floats) -> Floats:
        """β: how the column's tilted mean follows the targets, in the design's units."""
        return np.asarray(Sandwich([self], [column]).lines[1][0, 0])

    @cached_property
    def missing_effects(self) -> list[Floats]:
        """A share of missing rows is no fixed target: it errs as a mean under `complete` does."""
        if self._complete is None:
            return []
        axes = np.eye(self._estimated, self.design.k)
        return [self._complete.effects(self.design.along(one, self.centre)).rows for one in axes]


class _Terms(NamedTuple):
    """What turns a block's rows into their effects, for m tilts and f functions of c columns.

    With z = Φ − `centre`, a residual is functions·(columns − pivots) − slopes·z − intercept.
    """

    centre: Floats
    pivots: Floats  # (c,)
    functions: Floats  # (m, f, c)
    slopes: Floats  # (m, f, k)
    intercepts: Floats  # (m, f)
    forms: Floats | None  # (m, k + 1, k + 1): hᵢ is a row's weight times this form in (1, z)
    n_rows: int
    drawn: Drawn | None


class Sandwich:
    """The errors of linear functions of some `columns`, under one tilt or a batch of them."""

    def __init__(self, batch: Sequence[StressRegression], columns: Sequence[Floats]) -> None:
        self._batch, self._columns, self._design = list(batch), list(columns), batch[0].design
        self._weights = [one.tilt.weights for one in batch]
        centres = np.array([one.centre for one in batch])
        self._centre = shared_centre(centres)
        self._shifts = centres - self._centre
        # Near each column's usual values, so that an offset costs no digits.
        probes = stacked([one[:_PROBES] for one in on_subsample(self._columns)])
        self._pivots = np.nan_to_num(np.sort(probes)[:, probes.shape[1] // 2])

    @cached_property
    def lines(self) -> tuple[Floats, Floats]:
        """Each column's regression under each tilt: its mean less the pivot, and its slopes."""
        per_row, arguments = (self._weights, self._columns), (self._centre, self._pivots)
        width = len(self._batch) + len(self._columns)
        with np.errstate(all="ignore"):
            (totals, firsts, sums, crossed), fresh = together(
                self._design.rows,
                lambda: self._design.reduce(_cross_sums, per_row, *arguments, width=width),
                lambda: curvatures(self._batch),
            )
            means = sums / totals[:, None]
            covariances = (crossed - means[..., None] * firsts[:, None]) / totals[:, None, None]
            slopes = [
                own @ one.basis @ one.basis.T for own, one in zip(covariances, fresh, strict=True)
            ]
        return means, np.array(slopes)

    def noises(self, functions: Floats) -> list[Noises]:
        """For each tilt, the errors of its `functions` (m, f, c) of the columns' means."""
        per_row, terms = self._prepared(functions)
        width = len(self._batch) * (1 + functions.shape[1])
        clusters = [one.cluster_weights for one in self._batch]
        codes, sizes = codes_of(self._batch[0].clusters)
        per_row += codes, clusters[0] and clusters[0].to_share
        with np.errstate(all="ignore"):
            sums, weights = self._design.reduce(_sums, per_row, terms, sizes, width=width)
            return [
                sums.noises(at, degrees_of_freedom(*own), clusters[at])
                for at, own in enumerate(weights.T)
            ]

    def effects(self) -> Effects:
        """Row by row, of the one column under the one tilt."""
        (fit,), (per_row, terms) = self._batch, self._prepared(np.ones((1, 1, 1)))
        with np.errstate(all="ignore"):
            rows = self._design.rowwise(_of_one, per_row, terms, 0)
            drawn = self._design.rowwise(_of_one, per_row, terms, 1) if fit.drawn else 0.0
        return Effects(rows, drawn, fit.degrees, fit.cluster_weights)

    def _prepared(self, functions: Floats) -> tuple[tuple[Any, ...], _Terms]:
        fit, n = self._batch[0], self._design.n
        means, slopes = self.lines
        slopes, leverages, forms, missing = functions @ slopes, None, None, []
        intercepts = np.einsum("mfc,mc->mf", functions, means)
        intercepts -= np.einsum("mfk,mk->mf", slopes, self._shifts)
        if len(self._batch) > 1:
            forms = np.array(list(map(_leverage_form, self._batch, self._shifts))) / n
        else:
            leverages, missing = fit.leverages, fit.missing_effects
            if fit.leverage_bound > FULL_LEVERAGE and fit.is_carried_by_one_row:
                intercepts = intercepts * np.nan
        fitted = functions, slopes, intercepts, forms
        terms = _Terms(self._centre, self._pivots, *fitted, n, fit.drawn)
        return (self._weights, self._columns, leverages, missing), terms


def _leverage_form(fit: Regression, shift: Floats) -> Floats:
    """1 + ‖basisᵀ(z − shift)‖², as a quadratic form in (1, z)."""
    whitening = np.vstack([-shift @ fit.curvature.basis, fit.curvature.basis])
    form = whitening @ whitening.T
    form[0, 0] += 1
    return np.asarray(form)


def _cross_sums(
    block: DesignBlock, weights: list[Floats], columns: list[Floats], centre: Floats, pivots: Floats
) -> Any:
    """Σw, Σwz, Σwg and Σwgz, for each tilt and each column g."""
    z, w, g = block.centred(centre), stacked(weights), stacked(columns) - pivots[:, None]
    return w.sum(axis=1), z.first_moments(w), np.dot(w, g.T), z.cross_moments(w, g)


def _row_effects(
    block: DesignBlock,
    weights: list[Floats],
    columns: list[Floats],
    leverages: Floats | None,
    missing: list[Floats],
    terms: _Terms,
) -> tuple[Floats, Floats | None, Floats]:
    """uᵢ, of shape (m, f, rows); what the targets' own table adds; and n·pᵢ / (1 − hᵢ)."""
    z, w, shape = block.centred(terms.centre), stacked(weights), (*terms.intercepts.shape, -1)
    # The weights are n·pᵢ, so the residuals are taken over n.
    functions, slopes, intercepts = (part / terms.n_rows for part in terms[2:5])
    g = stacked(columns) - terms.pivots[:, None]
    explained = z.along(slopes.reshape(intercepts.size, -1)).reshape(shape)
    effects = np.dot(functions.reshape(intercepts.size, -1), g).reshape(shape)
    effects -= intercepts[..., None]
    if terms.forms is not None:
        spare = z.quadratic_forms(terms.forms)
        np.subtract(1, np.multiply(spare, w, out=spare), out=spare)
        effects -= explained
    else:
        assert leverages is not None
        # A row that is alone in its level has no residual, and counts as in a plain mean.
        is_alone = leverages > FULL_LEVERAGE
        spare = np.where(is_alone, 1.0, 1 - leverages)[None]
        effects -= np.where(is_alone, 0.0, explained)
    inflated = np.divide(w, spare, out=spare)
    effects *= inflated[:, None]
    for j, own in enumerate(missing):
        effects += terms.slopes[..., j, None] * own
    drawn = explained * np.sqrt(w * (terms.n_rows / terms.drawn.rows)) if terms.drawn else None
    return effects, drawn, inflated


def _of_one(block: DesignBlock, *arguments: Any) -> Floats:
    parts: Any = _row_effects(block, *arguments[:-1])
    return np.asarray(parts[arguments[-1]][0, 0])


def _sums(block: DesignBlock, *arguments: Any) -> tuple[EffectSums, Floats]:
    """The effects' sums, and Σq² and Σq⁴ of the rows' inflated weights q."""
    *per_row, codes, to_share, terms, sizes = arguments
    effects, drawn, inflated = _row_effects(block, *per_row, terms)  # type: ignore[call-arg]
    squares = np.square(inflated, out=inflated)
    of_weights = np.array([squares.sum(axis=1), np.einsum("mn,mn->m", squares, squares)])
    return EffectSums.of(effects, drawn, codes, sizes, to_share), of_weights
