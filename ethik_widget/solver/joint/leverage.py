"""The weighted regression on (1, Φ) behind bands and status: each row's effect on a tilted mean."""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ethik_widget.memo import cached_property
from ethik_widget.solver import strain
from ethik_widget.solver.arrays import Floats, Mask
from ethik_widget.solver.joint.curvature import Curvature
from ethik_widget.solver.joint.design import Design
from ethik_widget.solver.joint.projector import Projector, Tilt
from ethik_widget.solver.lazy.picks import row_ids, rows_of_largest, rows_where
from ethik_widget.solver.lazy.vectors import each, is_lazy, ones_like, rowwise, together, total
from ethik_widget.solver.strain import Strain
from ethik_widget.solver.sums import products

# Below this KL the weights are the original ones, up to rounding.
UNSTRESSED_KL = 1e-12


class DominantRow(NamedTuple):
    id: Any  # as `row_ids` gives it
    leverage: float
    constraint: int  # the one on which it lies farthest out
    place: Floats  # its Φ
    share: float
    whole: float  # its leverage with what it owes to levels


class ThinLevel(NamedTuple):
    constraint: int
    value: float  # what the constraint's column is on the level's rows
    rows: float  # their effective number
    share: float  # of the weight


class UnseenRow(NamedTuple):
    """One more row beyond the last in the tilt's direction, like the tail's rows in all else."""

    contrast: Floats  # its product with any column is the row's effect on that column's mean
    beyond: strain.Beyond
    in_tail: Mask
    scores: Floats
    shape: float  # Pareto's k
    deviations: float  # how far out the last row seen lies
    constraint: int  # the one that leads there


class Fit:
    """The regression on (1, Φ) under a tilt's weights. Nothing is computed until asked.

    pᵢ is a row's share of the weight, hᵢ its leverage and rᵢ its residual.
    """

    def __init__(self, projector: Projector, tilt: Tilt) -> None:
        self._tilt, self._design, self._prior = tilt, projector.design, projector.prior
        self._centre, self.is_stressed = tilt.waypoint.target, tilt.kl > UNSTRESSED_KL

    @cached_property
    def _curvature(self) -> Curvature:
        found = self._tilt.waypoint.curvature
        if not (is_lazy(self.shares) and self._design.k):
            return found
        # To save a pass, a lazy solve ends one short step after its last sums.
        second: Any = self._design.moments(self.shares, self._centre, second=True).second
        return Curvature(second, found.goal)

    @cached_property
    def shares(self) -> Floats:
        return self._tilt.weights / self._tilt.weights.sum()

    @cached_property
    def leverages(self) -> Floats:
        """hᵢ, the diagonal of the hat matrix: how much of its own fitted value each row sets."""
        return self._hat_diagonal()

    def _hat_diagonal(self) -> Floats:
        distances = self._design.squares(self._curvature.basis, self._centre)
        distances += 1
        distances *= self.shares
        return np.minimum(distances, 1.0, out=distances)

    @cached_property
    def leverage_bound(self) -> float:
        """No leverage exceeds that of the heaviest weight at the farthest corner of Φ's range."""
        corner = np.abs(self._design.bounds - self._centre).max(axis=0)
        farthest = corner @ np.abs(self._curvature.basis)
        return float(self._heaviest * (1 + farthest @ farthest))

    def prepare_bands(self) -> None:
        """On lazy rows, ask at once for all that bands need of the weights alone."""
        names = "strain", "degrees_of_freedom", "_has_pinned_rows", "_parabola"
        each(partial(getattr, self), names, self.shares)

    def effects(self, column: Floats) -> Floats:
        """pᵢ rᵢ / (1 − hᵢ): what each row adds to the column's tilted mean, the targets fixed.

        A row of leverage 1 has no residual. One that is alone in its level counts as in a plain
        mean; one that carries a stress on its own makes every effect NaN.
        """
        return self._regress(column)[0]

    def _regress(self, column: Floats) -> tuple[Floats, Floats]:
        """The rows' effects, and the regression's slopes."""
        effects, mean, slopes = self._residuals(column)
        if self._has_pinned_rows:
            row = self.dominant_row if self.is_stressed else None
            if row and row.whole > strain.FULL_LEVERAGE:
                return effects * np.nan, slopes
            effects = np.where(self._is_pinned, column - mean, effects)
        effects *= self._inflated_shares
        return effects, slopes

    def explained(self, column: Floats) -> Floats:
        """The part of a column that the constraints explain, less its mean."""
        return self._design.along(self.slopes(column), self._centre)

    def slopes(self, column: Floats) -> Floats:
        """β: how the column's tilted mean follows the targets, in the design's units."""
        return self._line(column)[1]

    def _line(self, column: Floats) -> tuple[float, Floats]:
        with np.errstate(all="ignore"):
            mean, covariances = self._design.covariances(column, self.shares, self._centre)
            return mean, self._curvature.solve(covariances)

    def score(self, move: Floats) -> Floats:
        """How fast each row's log weight changes as the targets `move`."""
        return self._design.along(self._curvature.solve(move), self._centre)

    def unseen_effects(self, effects: Floats) -> Floats:
        """What the rows missing from the tail might add to these `effects`: a sample of values."""
        if self._parabola is None or not (row := self.unseen_row):
            return np.zeros(1)
        bends, fitted = self._parabola
        (on_tail, inflated, tail_bends), (across, own) = together(
            effects,
            lambda: rows_where(row.in_tail, effects, self._inflated_shares, bends),
            lambda: total(_parabola_sums, effects, bends, self.shares, self.leverages),
        )
        return row.beyond.effects(on_tail / inflated, tail_bends, across, own, fitted)

    @cached_property
    def degrees_of_freedom(self) -> float:
        """Satterthwaite's, for the sum of the squared effects if all rows were equally noisy."""
        second, fourth = total(_even_powers, self._inflated_shares)
        return float(second**2 / fourth)

    @cached_property
    def strain(self) -> Strain:
        if not self.is_stressed:
            return Strain()
        row, level, unseen = self.dominant_row, self.thin_level, self._long_tail
        return Strain(
            row.leverage if row else 0.0,
            level.rows if level else 0.0,
            unseen.shape if unseen else 0.0,
        )

    @cached_property
    def contrasts(self) -> tuple[Floats | None, Floats | None]:
        """Times a column: the effects on its mean of the `strain`'s dominant and unseen rows."""
        of_row = None
        if self.strain.leverage and (row := self.dominant_row):
            is_there = self._design.squares(self._curvature.basis, row.place) < 1e-9
            of_row = is_there * (self.leverages > strain.DOMINANT_LEVERAGE) - self._fitted_at(
                row.place
            )
            inflated = row.share / (1.0 if row.whole > strain.FULL_LEVERAGE else 1 - row.whole)
            of_row *= np.nan if row.leverage > strain.FULL_LEVERAGE else inflated
        unseen = self._long_tail if self.is_stressed else None
        return of_row, unseen.contrast if unseen else None

    @cached_property
    def dominant_row(self) -> DominantRow | None:
        """The row whose leverage on the numeric constraints is too high, if there is one."""
        if self.leverage_bound <= strain.DOMINANT_LEVERAGE or not self._is_numeric.any():
            return None
        vectors = row_ids(self.shares), self._design.rows, self.shares, self.leverages
        ids, places, shares, wholes = rows_where(
            self.leverages > strain.DOMINANT_LEVERAGE, *vectors
        )
        numeric = np.flatnonzero(self._is_numeric & self._curvature.live)
        if not (len(ids) and len(numeric)):
            return None
        # These rows of the basis span what the numeric columns add to the levels.
        basis, spread = self._curvature.basis, self._curvature.spread[numeric, None]
        z = (places - self._centre).T
        directions = basis[numeric] * spread
        added = np.linalg.pinv(directions, 1e-10) @ (directions @ (basis.T @ z))
        leverages = shares * (1 + (added**2).sum(axis=0))
        if leverages[worst := int(leverages.argmax())] <= strain.DOMINANT_LEVERAGE:
            return None
        farthest = numeric[np.abs(z[numeric] / spread)[:, worst].argmax()]
        leverage, own = (
            min(float(leverages[worst]), 1.0),
            (places[worst], shares[worst], wholes[worst]),
        )
        return DominantRow(ids[worst], leverage, int(farthest), *own)

    @cached_property
    def thin_level(self) -> ThinLevel | None:
        """The heaviest thin level, if the rows of such levels make up most of Σp²."""
        squares = 1 / self._tilt.ess
        levels = np.flatnonzero(~self._is_numeric)
        if self._heaviest**2 * strain.THIN_LEVEL * len(levels) <= squares / 2:
            return None
        design, prior = self._design, ones_like(self.shares) if self._prior is None else self._prior
        prior = prior / prior.sum()
        if (self.shares * (self.shares > 2 * prior)) @ self.shares <= squares / 2:
            return None
        ends = np.transpose(design.bounds)[levels]
        sums, found = total(_level_sums, design.rows, levels, ends, prior, self.shares), []
        for j, values, both in zip(levels.tolist(), ends, sums, strict=True):
            rarer = both[:, 0].argmin()
            _, before, repeated, share = both[rarer]
            if before and strain.is_thin(size := before**2 / repeated, share / before):
                found.append(ThinLevel(j, float(values[rarer]), float(size), float(share)))
        thin = self.shares * rowwise(_in_any, design.rows, found) if found else None
        if thin is None or thin @ thin <= squares / 2:
            return None
        return max(found, key=lambda level: level.share**2 / level.rows)

    @cached_property
    def unseen_row(self) -> UnseenRow | None:
        """None if the tilt leads nowhere that a further row could be."""
        xi = np.where(self._is_numeric & self._curvature.live, self._tilt.waypoint.xi, 0.0)
        if not (self.is_stressed and xi.any()):
            return None
        design, scores = self._design, self._design.along(xi, self._centre)
        prior = ones_like(scores) if self._prior is None else self._prior
        kept, count = np.where(self.shares > 0, scores, -np.inf), 2 * math.isqrt(design.n) + 1
        (last, places, shares, priors), outwards, (mass, first, second) = together(
            scores,
            lambda: rows_of_largest(kept, count, design.rows, self.shares, prior),
            lambda: design.moments(self.shares * scores, self._centre).sums * (xi != 0),
            lambda: total(products, prior, [ones_like(scores), scores, scores * scores]),
        )
        if (tail := strain.upper_tail(last, design.n)) is None or not xi @ outwards > 0:
            return None
        z, basis = (places[tail.rows] - self._centre).T, self._curvature.basis
        mean = first / mass
        sd = math.sqrt(second / mass - mean**2)
        own = shares[tail.rows], priors[tail.rows]
        row = strain.beyond(z, xi, tail, *own, outwards, basis, self._tilt.kl, sd)
        # Halfway to the next score, which no rounding can cross.
        cut = (last[len(tail.rows) - 1] + last[len(tail.rows)]) / 2
        in_tail = kept > cut
        level = in_tail * prior * (row.share / priors[tail.rows].sum())
        contrast = level - self._fitted_at(row.place + self._centre) * row.share
        leading, deviations = int((xi * row.place).argmax()), (last[0] - mean) / sd
        return UnseenRow(contrast, row, in_tail, scores, tail.excess, deviations, leading)

    @cached_property
    def _parabola(self) -> tuple[Floats, float] | None:
        """The squared score's residuals, and its fit among the rows missing from the tail."""
        if not (self.leans_on_last_row(strain.FAINT_LEVERAGE) and (row := self.unseen_row)):
            return None
        bends, mean, slopes = self._residuals(row.scores * row.scores)
        return bends, float(mean + row.beyond.mean_place @ slopes)

    @cached_property
    def _long_tail(self) -> UnseenRow | None:
        """`unseen_row` if the tilt leans on a long tail. Most tilts are cleared by one row."""
        row = self.unseen_row if self.leans_on_last_row(strain.SEEN_LEVERAGE) else None
        far = row and strain.stands_out(row.deviations, self._design.n)
        return row if row and far and strain.is_long(row.shape, row.beyond.length) else None

    def leans_on_last_row(self, leverage: float) -> bool:
        """Whether the row that the tilt favours most could have more than this leverage."""
        weights, prior = self._tilt.weights, self._prior
        if not self.is_stressed or (prior is None and self.leverage_bound <= leverage):
            return False
        factors = weights if prior is None else weights / np.where(prior > 0, prior, np.inf)
        (factor,), (place,) = rows_of_largest(factors, 1, self._design.rows)
        # The largest prior is 1.
        return bool(factor / self._design.n * self._distance(place) > leverage)

    def _residuals(self, column: Floats) -> tuple[Floats, float, Floats]:
        """A column's residuals, and the regression's mean and slopes."""
        mean, slopes = self._line(column)
        return column - mean - self._design.along(slopes, self._centre), mean, slopes

    def _fitted_at(self, place: Floats) -> Floats:
        """Times a column: the regression's prediction for a row with this Φ."""
        return self.shares * (1 + self.score(place - self._centre))

    def _distance(self, place: Floats) -> float:
        """The leverage of a row with this Φ, per unit of its share."""
        whitened = (place - self._centre) @ self._curvature.basis
        return float(1 + whitened @ whitened)

    @cached_property
    def _heaviest(self) -> float:
        return float(self._tilt.weights.max() / self._design.n)

    @cached_property
    def _is_pinned(self) -> Mask:
        return self.leverages > strain.FULL_LEVERAGE

    @cached_property
    def _inflated_shares(self) -> Floats:
        return self.shares / np.where(self._is_pinned, 1.0, 1 - self.leverages)

    @cached_property
    def _has_pinned_rows(self) -> bool:
        return self.leverage_bound > strain.FULL_LEVERAGE and bool(self._is_pinned.any())

    @property
    def _is_numeric(self) -> Mask:
        return self._design.is_numeric


def _parabola_sums(effects: Floats, bends: Floats, shares: Floats, leverages: Floats) -> Floats:
    """Σp·r·bend and Σp·bend², whose ratio is the curvature of the residuals r."""
    return np.array([effects * (1 - leverages), shares * bends]) @ bends


def _even_powers(values: Floats) -> tuple[float, float]:
    squares = values**2
    return squares.sum(), float(squares @ squares)


def _level_sums(phi: Design, levels: Any, ends: Floats, prior: Floats, shares: Floats) -> Floats:
    """For each of a level's two values: its rows' count, Σprior, Σprior² and Σshare."""
    sums = np.empty((len(levels), 2, 4))
    for at, side in np.ndindex(ends.shape):
        rows = np.flatnonzero(phi.column(levels[at]) == ends[at, side])
        sums[at, side] = len(rows), prior[rows].sum(), prior[rows] @ prior[rows], shares[rows].sum()
    return sums


def _in_any(phi: Design, levels: list[ThinLevel]) -> Mask:
    return np.any([phi.column(level.constraint) == level.value for level in levels], axis=0)
