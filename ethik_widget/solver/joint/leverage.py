"""The weighted regression on (1, Φ) behind bands and status: each row's effect on a tilted mean."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ethik_widget.solver import strain
from ethik_widget.solver.arrays import Floats, Mask
from ethik_widget.solver.joint.projector import Projector, Tilt
from ethik_widget.solver.strain import Strain

# Below this KL the weights are the original ones, up to rounding.
UNSTRESSED_KL = 1e-12
_PROBES = 64


class DominantRow(NamedTuple):
    position: int
    leverage: float
    constraint: int  # the one on which it lies farthest out


class ThinLevel(NamedTuple):
    constraint: int
    value: float  # what the constraint's column is on the level's rows
    rows: float  # their effective number
    share: float  # of the weight


class UnseenRow(NamedTuple):
    """One more row beyond the last in the tilt's direction, like the tail's rows in all else."""

    contrast: Floats  # its product with any column is the row's effect on that column's mean
    trend: Floats  # the same, if the column goes on changing as it does along the tail
    leverage: float
    shape: float  # Pareto's k
    length: float  # the tail's mean excess, in standard deviations
    deviations: float  # how far out the last row seen lies
    constraint: int  # the one that leads there


class Fit:
    """The regression on (1, Φ) under a tilt's weights. Nothing is computed until asked.

    pᵢ is a row's share of the weight, hᵢ its leverage and rᵢ its residual.
    """

    def __init__(self, projector: Projector, tilt: Tilt) -> None:
        self._tilt, self._design, self._prior = tilt, projector.design, projector.prior
        self._centre, self._curvature = tilt.waypoint.target, tilt.waypoint.curvature
        self.is_stressed = tilt.kl > UNSTRESSED_KL

    @cached_property
    def shares(self) -> Floats:
        return self._tilt.weights / self._tilt.weights.sum()

    @cached_property
    def leverages(self) -> Floats:
        """hᵢ, the diagonal of the hat matrix: how much of its own fitted value each row sets."""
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

    def effects(self, column: Floats) -> Floats:
        """pᵢ rᵢ / (1 − hᵢ): what each row adds to the column's tilted mean, the targets fixed.

        A row of leverage 1 has no residual. One that is alone in its level counts as in a plain
        mean; one that carries a stress on its own makes every effect NaN.
        """
        return self._regress(column)[0]

    def explained(self, column: Floats) -> Floats:
        """The part of a column that the constraints explain, less its mean."""
        return self._design.along(self.slopes(column), self._centre)

    def slopes(self, column: Floats) -> Floats:
        """β: how the column's tilted mean follows the targets, in the design's units."""
        with np.errstate(all="ignore"):
            weighted = (column - column @ self.shares) * self.shares
            return self._curvature.solve(self._design.moments(weighted, self._centre).sums)

    def score(self, move: Floats) -> Floats:
        """How fast each row's log weight changes as the targets `move`."""
        return self._design.along(self._curvature.solve(move), self._centre)

    def unseen_effects(self, column: Floats) -> Floats:
        """What the `unseen_row` would add to the column's tilted mean, level and on its trend.

        Only a long tail reaches far enough for the trend to count.
        """
        if not (self.leans_on_last_row(strain.FAINT_LEVERAGE) and (row := self.unseen_row)):
            return np.zeros(2)
        if row.length <= strain.LONG_TAIL:
            return np.array([row.contrast @ column, 0.0])
        effects = np.array([row.contrast @ column, row.trend @ column])
        if row.shape <= strain.HEAVY_INDEX:
            return effects
        # The mean of a Pareto tail is 1 / (1 − k) times its threshold, and could pull either way.
        return np.array([-1, 1]) * np.abs(effects).max() / (1 - min(row.shape, 0.7))

    @cached_property
    def degrees_of_freedom(self) -> float:
        """Satterthwaite's, for the sum of the squared effects if all rows were equally noisy."""
        squares = self._inflated_shares**2
        return float(squares.sum() ** 2 / (squares @ squares))

    @cached_property
    def strain(self) -> Strain:
        if not self.is_stressed:
            return Strain()
        row, level, unseen = self.dominant_row, self.thin_level, self._long_tail
        return Strain(
            row.leverage if row else 0.0,
            level.rows if level else 0.0,
            *((unseen.leverage, unseen.shape) if unseen else (0.0, 0.0)),
        )

    @cached_property
    def contrasts(self) -> tuple[Floats | None, Floats | None]:
        """Times a column: the effects on its mean of the `strain`'s dominant and unseen rows."""
        of_row = None
        if self.strain.leverage and (row := self.dominant_row):
            of_row = -self._fitted_at(self._design.values(np.array([row.position]))[:, 0])
            of_row[row.position] += 1
            full = row.leverage > strain.FULL_LEVERAGE
            of_row *= np.nan if full else self._inflated_shares[row.position]
        unseen = self._long_tail if self.is_stressed else None
        return of_row, unseen.contrast if unseen else None

    @cached_property
    def dominant_row(self) -> DominantRow | None:
        """The row whose leverage on the numeric constraints is too high, if there is one."""
        if self.leverage_bound <= strain.DOMINANT_LEVERAGE or not self._is_numeric.any():
            return None
        rows = np.flatnonzero(self.leverages > strain.DOMINANT_LEVERAGE)
        numeric = np.flatnonzero(self._is_numeric & self._curvature.live)
        if not (len(rows) and len(numeric)):
            return None
        # These rows of the basis span what the numeric columns add to the levels.
        basis, spread = self._curvature.basis, self._curvature.spread[numeric, None]
        z = self._design.values(rows) - self._centre[:, None]
        directions = basis[numeric] * spread
        added = np.linalg.pinv(directions, 1e-10) @ (directions @ (basis.T @ z))
        leverages = self.shares[rows] * (1 + (added**2).sum(axis=0))
        if leverages[worst := int(leverages.argmax())] <= strain.DOMINANT_LEVERAGE:
            return None
        farthest = numeric[np.abs(z[numeric] / spread)[:, worst].argmax()]
        return DominantRow(int(rows[worst]), min(float(leverages[worst]), 1.0), int(farthest))

    @cached_property
    def thin_level(self) -> ThinLevel | None:
        """The heaviest thin level, if the rows of such levels make up most of Σp²."""
        squares = 1 / self._tilt.ess
        levels = np.flatnonzero(~self._is_numeric)
        if self._heaviest**2 * strain.THIN_LEVEL * len(levels) <= squares / 2:
            return None
        prior = np.ones(self._design.n) if self._prior is None else self._prior
        prior = prior / prior.sum()
        gained = np.flatnonzero(self.shares > 2 * prior)
        if self.shares[gained] @ self.shares[gained] <= squares / 2:
            return None
        found, thin = [], np.zeros(self._design.n, bool)
        for j in levels.tolist():
            column = self._design.column(j)
            ends = [column == bound[j] for bound in self._design.bounds]
            rows = np.flatnonzero(min(ends, key=np.count_nonzero))
            if not (before := prior[rows].sum()):
                continue
            size, share = before**2 / (prior[rows] @ prior[rows]), self.shares[rows].sum()
            if strain.is_thin(size, share / before):
                found.append(ThinLevel(j, float(column[rows[0]]), float(size), float(share)))
                thin[rows] = True
        if self.shares[thin] @ self.shares[thin] <= squares / 2:
            return None
        return max(found, key=lambda level: level.share**2 / level.rows)

    @cached_property
    def unseen_row(self) -> UnseenRow | None:
        """None if the tilt leads nowhere that a further row could be."""
        xi = np.where(self._is_numeric & self._curvature.live, self._tilt.waypoint.xi, 0.0)
        if not (self.is_stressed and xi.any()):
            return None
        design, scores = self._design, self._design.along(xi, self._centre)
        tail = strain.upper_tail(np.where(self.shares > 0, scores, -np.inf))
        outwards = design.moments(self.shares * scores, self._centre).sums * (xi != 0)
        if tail is None or not xi @ outwards > 0:
            return None
        prior = np.ones(len(tail.rows)) if self._prior is None else self._prior[tail.rows]
        z = design.values(tail.rows) - self._centre[:, None]
        basis = self._curvature.basis
        row = strain.row_beyond(z, xi, tail.excess, self.shares[tail.rows], prior, outwards, basis)
        contrasts = np.tile(-self._fitted_at(row.place + self._centre), (2, 1))
        contrasts[:, tail.rows] += row.level, row.trend
        contrast, trend = row.share * contrasts
        mean = np.average(scores, weights=self._prior)
        sd = math.sqrt(np.average((scores - mean) ** 2, weights=self._prior))
        leading, deviations = int((xi * row.place).argmax()), (scores[tail.rows].max() - mean) / sd
        length = tail.excess / sd
        return UnseenRow(contrast, trend, row.leverage, row.shape, length, deviations, leading)

    @cached_property
    def _long_tail(self) -> UnseenRow | None:
        """`unseen_row` if the tilt leans on a long tail. Most tilts are cleared by one row."""
        row = self.unseen_row if self.leans_on_last_row(strain.SEEN_LEVERAGE) else None
        far = row and strain.stands_out(row.deviations, self._design.n)
        return row if row and far and strain.is_long(row.leverage, row.shape, row.length) else None

    def leans_on_last_row(self, leverage: float) -> bool:
        """Whether the row that the tilt favours most could have more than this leverage."""
        weights, prior = self._tilt.weights, self._prior
        if not self.is_stressed or (prior is None and self.leverage_bound <= leverage):
            return False
        factors = weights if prior is None else weights / np.where(prior > 0, prior, np.inf)
        last = np.array([factors.argmax()])
        # The largest prior is 1.
        share = factors[last[0]] / self._design.n
        return bool(share * self._distance(self._design.values(last)[:, 0]) > leverage)

    def _regress(self, column: Floats) -> tuple[Floats, Floats]:
        """The rows' effects, and the regression's slopes."""
        centred, slopes = column - column @ self.shares, self.slopes(column)
        effects = centred - self._design.along(slopes, self._centre)
        if (pinned := self._is_pinned).any():
            row = self.dominant_row if self.is_stressed else None
            if row and self.leverages[row.position] > strain.FULL_LEVERAGE:
                return np.full(len(column), np.nan), slopes
            effects[pinned] = centred[pinned]
        effects *= self._inflated_shares
        return effects, slopes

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
    def _is_numeric(self) -> Mask:
        """False for a column that marks a level: it has two values, and 0 where it is missing."""
        numeric = ~self._design.is_flag
        for j in np.flatnonzero(numeric).tolist():
            low, high = (bound[j] for bound in self._design.bounds)
            column = self._design.column(j)
            parts = column[:_PROBES], column
            numeric[j] = any(((x != low) & (x != high) & (x != 0)).any() for x in parts)
        return numeric
