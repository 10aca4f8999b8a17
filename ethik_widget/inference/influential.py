"""The diagnostics of a tilt, measured on the rows: a dominant row, a thin level, a long tail."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ethik_widget.cache import cached_property
from ethik_widget.engine import diagnostics as rules
from ethik_widget.engine.arrays import Floats, Mask
from ethik_widget.engine.diagnostics import Diagnostics, Tail
from ethik_widget.engine.joint.block import DesignBlock
from ethik_widget.engine.rows.picks import row_ids, rows_of_largest, rows_where
from ethik_widget.engine.rows.vectors import ones_like, reduce, rowwise, together
from ethik_widget.engine.sums import products
from ethik_widget.inference.regression import Regression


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


class Lean(NamedTuple):
    """A tilt towards a tail. A row's score is ⟨ξ, z⟩ over the numeric constraints."""

    scores: Floats
    cut: float  # the `Tail` has the rows with a higher score
    shape: float  # the weights' Pareto k
    length: float  # the tail's mean excess, in standard deviations of the score
    deviations: float  # how far out the last row lies, in the same unit
    constraint: int  # the one that leads there


class DiagnosedRegression(Regression):
    """With the few rows, if any, that its tilt leans on. Most tilts are cleared by a bound."""

    @cached_property
    def diagnostics(self) -> Diagnostics:
        if not self.is_stressed:
            return Diagnostics()
        row, level, lean = together(
            self.design.rows, lambda: self.dominant_row, lambda: self.thin_level, lambda: self.lean
        )
        return Diagnostics(
            row.leverage if row else 0.0,
            level.rows if level else 0.0,
            lean.shape if lean and rules.is_long(lean.shape, lean.length) else 0.0,
        )

    @cached_property
    def dominant_row(self) -> DominantRow | None:
        """The row whose leverage on the numeric constraints is too high, if there is one."""
        is_numeric = self.design.is_numeric
        if self.leverage_bound <= rules.DOMINANT_LEVERAGE or not is_numeric.any():
            return None
        vectors = row_ids(self.shares), self.design.rows, self.shares, self.leverages
        ids, places, shares, wholes = rows_where(self.leverages > rules.DOMINANT_LEVERAGE, *vectors)
        numeric = np.flatnonzero(is_numeric & self.curvature.live)
        if not (len(ids) and len(numeric)):
            return None
        # These rows of the basis span what the numeric columns add to the levels.
        basis, spread = self.curvature.basis, self.curvature.spread[numeric, None]
        z = (places - self.centre).T
        directions = basis[numeric] * spread
        added = np.linalg.pinv(directions, 1e-10) @ (directions @ (basis.T @ z))
        leverages = shares * (1 + (added**2).sum(axis=0))
        if leverages[worst := int(leverages.argmax())] <= rules.DOMINANT_LEVERAGE:
            return None
        farthest = int(numeric[np.abs(z[numeric] / spread)[:, worst].argmax()])
        own = places[worst], shares[worst], wholes[worst]
        return DominantRow(ids[worst], min(float(leverages[worst]), 1.0), farthest, *own)

    @property
    def is_carried_by_one_row(self) -> bool:
        """Whether one row meets the stress alone. It then has no residual, and there is no band."""
        row = self.dominant_row if self.is_stressed else None
        return bool(row and row.whole > rules.FULL_LEVERAGE)

    def dominant_effects(self, columns: Sequence[Floats]) -> Floats:
        """What the dominant row adds to the tilted mean of each column."""
        if not (self.diagnostics.leverage and (row := self.dominant_row)):
            return np.zeros(len(columns))
        is_there = self.design.squares(self.curvature.basis, row.place) < 1e-9
        fitted = self.shares * (1 + self.score(row.place - self.centre))
        contrast = is_there * (self.leverages > rules.DOMINANT_LEVERAGE) - fitted
        inflated = row.share / (1.0 if row.whole > rules.FULL_LEVERAGE else 1 - row.whole)
        residuals = np.asarray(reduce(products, contrast, list(columns)))
        return residuals * (np.nan if row.leverage > rules.FULL_LEVERAGE else inflated)

    @cached_property
    def thin_level(self) -> ThinLevel | None:
        """The heaviest thin level, if the rows of such levels make up most of Σp²."""
        design = self.design
        squares, levels = 1 / self.tilt.ess, np.flatnonzero(~design.is_numeric)
        if self.heaviest**2 * rules.THIN_LEVEL * len(levels) <= squares / 2:
            return None
        prior, shares = self._prior / design.mass, self.shares
        if (shares * (shares > 2 * prior)) @ shares <= squares / 2:
            return None
        ends = np.transpose(design.bounds)[levels]
        sums, found = reduce(_level_sums, design.rows, levels, ends, prior, shares), []
        for j, values, both in zip(levels.tolist(), ends, sums, strict=True):
            rarer = both[:, 0].argmin()
            _, before, repeated, share = both[rarer]
            if before and rules.is_thin(size := before**2 / repeated, share / before):
                found.append(ThinLevel(j, float(values[rarer]), float(size), float(share)))
        thin = shares * rowwise(_in_any, design.rows, found) if found else None
        if thin is None or thin @ thin <= squares / 2:
            return None
        return max(found, key=lambda level: level.share**2 / level.rows)

    @cached_property
    def lean(self) -> Lean | None:
        """None if the tilt leads nowhere that a further row could be, or gives it little weight."""
        design = self.design
        is_moved = design.is_numeric & self.tilt.optimum.curvature.live
        xi = np.where(is_moved, self.tilt.optimum.xi, 0.0)
        if not (self.is_stressed and xi.any() and self._leans_on_last_row()):
            return None
        scores = np.where(self.tilt.weights > 0, design.along(xi, self.centre), -np.inf)
        (largest, places), (mass, first, second) = together(
            scores,
            lambda: rows_of_largest(scores, rules.outer_count(design.n), design.rows),
            lambda: design.reduce(_score_sums, (design.prior,), xi, self.centre),
        )
        largest = largest[np.isfinite(largest)]
        if not (shape := rules.mean_excess(largest, design.n)):
            return None
        mean = first / mass
        sd = math.sqrt(max(second / mass - mean**2, 0.0)) or math.inf
        leading = int((xi * (places[0] - self.centre)).argmax())
        cut = rules.outer_cut(largest, design.n)
        return Lean(scores, cut, shape, shape / sd, (largest[0] - mean) / sd, leading)

    def tail(self, columns: Sequence[Floats]) -> Tail | None:
        """The rows that the tilt leans towards, with these columns' values on them."""
        if (lean := self.lean) is None:
            return None
        scores, *values = rows_where(lean.scores > lean.cut, lean.scores, *columns)
        return Tail(scores, np.array(values, float).reshape(len(columns), len(scores)))

    def _leans_on_last_row(self) -> bool:
        """Whether the row that the tilt favours most has any leverage, at the heaviest prior."""
        prior = self.design.prior
        if prior is None and self.leverage_bound <= rules.FAINT_LEVERAGE:
            return False
        weights = self.tilt.weights
        factors = weights if prior is None else weights / np.where(prior > 0, prior, np.inf)
        (factor,), (place,) = rows_of_largest(factors, 1, self.design.rows)
        whitened = (place - self.centre) @ self.tilt.optimum.curvature.basis
        return bool(factor / self.design.n * (1 + whitened @ whitened) > rules.FAINT_LEVERAGE)

    @property
    def _prior(self) -> Floats:
        return ones_like(self.shares) if self.design.prior is None else self.design.prior


def _score_sums(block: DesignBlock, prior: Floats | None, xi: Floats, centre: Floats) -> Floats:
    """Under the prior: Σ1, Σs and Σs² of the scores s."""
    (scores,) = block.centred(centre).along(xi[None])
    weighted = scores if prior is None else prior * scores
    mass = len(block) if prior is None else prior.sum()
    return np.array([mass, weighted.sum(), weighted @ scores])


def _level_sums(
    phi: DesignBlock, levels: Any, ends: Floats, prior: Floats, shares: Floats
) -> Floats:
    """For each of a level's two values: its rows' count, Σprior, Σprior² and Σshare."""
    sums = np.empty((len(levels), 2, 4))
    for at, side in np.ndindex(ends.shape):
        rows = np.flatnonzero(phi.column(levels[at]) == ends[at, side])
        sums[at, side] = len(rows), prior[rows].sum(), prior[rows] @ prior[rows], shares[rows].sum()
    return sums


def _in_any(phi: DesignBlock, levels: list[ThinLevel]) -> Mask:
    return np.any([phi.column(level.constraint) == level.value for level in levels], axis=0)
