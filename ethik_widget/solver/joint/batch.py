"""Many targets of one narrow Φ solved together: every pass over the rows serves all their tilts.

Newton's method starts on samples and takes rough steps on all the rows. An exact pass and a last
linear step take the means the rest of the way. A tilt that is not plain (near a face, or strained)
is left to the single solver.
"""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ethik_widget.progress import Checkpoint, no_op
from ethik_widget.solver import fast, strain
from ethik_widget.solver.arrays import Floats, Mask
from ethik_widget.solver.joint.shared_pass import Frame, Regression, Rows, Totals, joined, sum_rows
from ethik_widget.solver.joint.tail_pass import Scan, scan_tails
from ethik_widget.solver.lazy.vectors import is_lazy, on_excerpt, rowwise, total
from ethik_widget.solver.sums import blocks, spread_out

_SAMPLES, _SAMPLE_STEPS, _ROUGH_STEPS, _PASSES = (2_000, 20_000), 25, 8, 5
# In standard deviations. The linear step leaves about its square.
_NEAR = 3e-5
# A band's residuals and leverages come from the pass before, which changes it by a small part of
# its width. They may be this far off on a million rows, or where some rows stand out; and less on
# fewer rows, where bands are wide and another pass is cheap.
_STALE = 0.01
# On fewer rows than this, one more rough pass therefore saves an exact one.
_SHORT = 400_000
_LEAST_VARIANCE = 1e-6


class Batch(NamedTuple):
    """By tilt; all but `is_plain` mean nothing where that is False."""

    is_plain: Mask
    kl: Floats
    ess: Floats
    means: Floats
    support_ess: Floats
    # For each tilt and each linear function of the terms: Σu², Σu³ and Σu⁴ of the rows' effects.
    effects: Floats
    degrees: Floats
    # For each of those functions, what the rows missing from the tail might add.
    unseen: list[Floats]


# Given each tilt's means of the terms, the linear functions of them whose effects are wanted.
Functions = Callable[[Floats], Floats]


class _Sums(NamedTuple):
    """Under each tilt, with x = (1, z): the total weight, and the means of xxᵀ, xg, x·support."""

    total: Floats
    moments: Floats
    with_terms: Floats
    with_supports: Floats
    squares: Floats  # of the weights' shares: the sums of x·(1, supports)


def rows_of(columns: list[Any], prior: Any, terms: Any, supports: Any) -> Any:
    """`Rows`; lazy if the columns are."""
    return rowwise(_stacked, columns[0], columns, prior, terms, supports)


def _stacked(first: Floats, columns: Any, prior: Any, terms: Any, supports: Any) -> Rows:
    terms, supports = (
        np.ascontiguousarray(part, kind).reshape(len(part), len(first))
        for part, kind in ((terms, float), (supports, bool))
    )
    prior = None if prior is None else np.ascontiguousarray(prior, float)
    return Rows(np.array(columns, float), prior, terms, supports)


def solve_batch(
    rows: Any,
    targets: Floats,
    functions: Functions,
    weights: Any,
    n_jobs: int = 1,
    checkpoint: Checkpoint = no_op,
) -> Batch:
    """`weights` are the sample's, with a mean of 1. The rows' prior is that, but 0 off a face."""
    held, n = on_excerpt(rows) if is_lazy(rows) else rows, _count(rows)
    if not is_lazy(rows):
        fast.expect(n * len(targets))
    drawn = rows.source.drawn if is_lazy(rows) else n
    probes = held.take(spread_out(drawn, min(drawn, _SAMPLES[1])))
    solver = _Solver(probes, targets, weights, n_jobs, checkpoint)
    bare = held._replace(terms=held.terms[:0], supports=held.supports[:0])
    with np.errstate(all="ignore"):
        for size in _SAMPLES:
            if size <= drawn // 2:
                solver.descend(bare.take(spread_out(drawn, size)), _SAMPLE_STEPS)
        if is_lazy(rows):
            counts = rows.source.stands_for * (1.0 if held.prior is None else held.prior)
            solver.descend(bare._replace(prior=counts), _SAMPLE_STEPS)
        else:
            solver.approach(bare)
        return solver.finish(rows, functions(held.terms[:, :1].T).shape[1], functions)


def _count(rows: Any) -> int:
    return len(rows) if is_lazy(rows) else rows.phi.shape[1]


class _Solver:
    def __init__(
        self, probes: Rows, targets: Floats, weights: Any, n_jobs: int, checkpoint: Checkpoint
    ) -> None:
        self._weights, self._heaviest = weights, 1.0 if weights is None else float(weights.max())
        self._centre, self._scale = _standard(probes.phi)
        self._term_centre, self._term_scale = _standard(probes.terms)
        self._targets = (targets - self._centre.T) / self._scale.T
        phi = probes.phi
        at_first = phi == phi[:, :1]
        other = np.take_along_axis(phi, at_first.argmin(axis=1, keepdims=True), axis=1)
        self._is_numeric = ~(at_first | (phi == other)).all(axis=1)
        # A level that shows this often among the probes is not thin, but for sample weights.
        is_common = np.minimum(at_first.sum(axis=1), (~at_first).sum(axis=1)) >= strain.THIN_LEVEL
        self._n_rare_levels = np.sum(~self._is_numeric & ~(is_common & (probes.prior is None)))
        few = probes.take(spread_out(phi.shape[1], min(phi.shape[1], _SAMPLES[0])))
        z = (few.phi - self._centre) / self._scale
        # Times this triangle, a residual has the length that it has over those rows.
        probed = np.r_[np.ones_like(z[:1]), z, few.terms]
        self._probes = np.transpose(np.linalg.qr(probed.T, "r"))
        self._n_jobs, self._checkpoint = n_jobs, checkpoint
        self._xi, self._offsets = np.zeros(targets.shape), np.zeros(len(targets))
        self._live = np.ones(len(targets), bool)
        self._pairs = np.triu_indices(targets.shape[1] + 1)

    def descend(self, rows: Rows, steps: int, among: Mask | bool = True) -> None:
        """Damped steps, until the targets are met to well within a sample's noise."""
        moving = self._live & among
        for _ in range(steps):
            if not len(at := np.flatnonzero(moving)):
                return
            moving[at] = self._advance(rows, at) > 0.03
        self._live &= ~moving

    def approach(self, rows: Rows) -> None:
        """From the samples' tilts to nearly those of all the rows."""
        if len(at := np.flatnonzero(self._live)):
            is_far, halved = np.zeros_like(self._live), self._xi / 2
            is_far[at] = self._advance(rows, at, stride=2) > 2
            # These are too steep for rows that the samples missed.
            self._xi[is_far] = halved[is_far]
            self.descend(rows, _ROUGH_STEPS, is_far)
        if _count(rows) < _SHORT:
            self.descend(rows, _ROUGH_STEPS)

    def _advance(self, rows: Rows, at: np.ndarray, stride: int = 1) -> Floats:
        """One damped step after a rough pass. Returns the misses before it."""
        step, miss = self._step(self._pass(rows, at, stride=stride)[0], at)
        self._xi[at] += step / np.maximum(1, miss / 0.7)[:, None]
        self._live[at] &= np.isfinite(miss)
        return miss

    def finish(self, rows: Any, width: int, functions: Functions) -> Batch:
        """There are `width` functions."""
        count, mass, held = len(self._xi), _count(rows), on_excerpt(rows)
        kl, ess, degrees, last_miss = np.full((4, count), np.nan)
        means = np.full((count, len(held.terms)), np.nan)
        support_ess = np.full((count, len(held.supports)), np.nan)
        effects, unseen = np.zeros((count, width, 3)), [np.zeros((width, 1))] * count
        is_plain, at, used = np.zeros(count, bool), np.flatnonzero(self._live), None
        for earlier in range(_PASSES):
            if not len(at):
                break
            sums, (_, _, of_rows, of_effects, largest) = self._pass(rows, at, used)
            step, miss = self._step(sums, at)
            # To first order, the step multiplies each weight by ⟨change, x⟩.
            change = np.c_[1 - np.sum(step * sums.moments[:, 0, 1:], axis=1), step]
            means[at] = np.einsum("tx,txc->tc", change, sums.with_terms)
            self._xi[at] += step
            drift = np.sum(step * (sums.moments[:, 0, 1:] - self._targets[at]), axis=1)
            self._offsets[at] += np.log(sums.total) + drift / 2
            kl[at], going = np.maximum(np.log(mass) - self._offsets[at], 0), miss < 0.5
            fresh = self._regression(sums, means[at], going, width, functions)
            if used is not None:
                twice = 2 * change - np.eye(len(change.T))[0]
                squares = np.einsum("tx,txs->ts", twice, sums.squares)
                sizes = np.einsum("tx,txs->ts", change, sums.with_supports)
                ess[at] = 1 / squares[:, 0]
                support_ess[at] = np.where(squares[:, 1:] > 0, sizes**2 / squares[:, 1:], 0)
                effects[at] = of_effects
                degrees[at] = of_rows[:, 0] ** 2 / of_rows[:, 1]
                # The last step and a fresher regression may raise them a little.
                heaviest, leverage = (1 + _STALE) * largest.T
                leans, stale = leverage > strain.FAINT_LEVERAGE, self._staleness(used, fresh)
                if earlier > 1:
                    # Residuals that are all rounding error never settle, but the tilt does.
                    stale = np.fmin(stale, last_miss[at])
                stale = np.maximum(stale, 20 * (miss + leverage * last_miss[at]))
                done = (miss <= _NEAR) & (stale <= _STALE * (mass / 1e6) ** 1.5)
                done &= ~leans | (stale <= _STALE)
                is_even = heaviest**2 * strain.THIN_LEVEL * self._n_rare_levels * ess[at] <= 0.5
                is_plain[at] = done & is_even & (leverage <= strain.DOMINANT_LEVERAGE)
                leans &= is_plain[at] & (self._xi[at] * self._is_numeric).any(axis=1)
                scans = self._scans(rows, at[leans])
                for i, scan in zip(np.flatnonzero(leans), scans, strict=True):
                    t, known = at[i], (sums.moments[i], fresh.residuals[i], kl[at[i]])
                    found = scan and self._unseen(rows, t, scan, *known)
                    is_plain[t], unseen[t] = (False, unseen[t]) if found is None else (True, found)
                going &= ~done
            last_miss[at] = miss
            at, used = at[going], Regression(*(part[going] for part in fresh))
        return Batch(is_plain, kl, ess, means, support_ess, effects, degrees, unseen)

    def _staleness(self, used: Regression, fresh: Regression) -> Floats:
        """How far each tilt's residuals have moved, as a part of their size, on a few rows."""
        moved, size = (
            np.linalg.norm(part @ self._probes, axis=-1)
            for part in (fresh.residuals - used.residuals, fresh.residuals)
        )
        return np.asarray(np.where(moved > 0, moved / size, 0.0).max(axis=1, initial=0.0))

    def _scans(self, rows: Rows, at: np.ndarray) -> Iterator[Scan | None]:
        """None on partitions, whose tails are left to the single solver."""
        if is_lazy(rows):
            yield from [None] * len(at)
            return
        scores = self._lines(self._xi[at] * self._is_numeric, at)
        lines = np.stack([self._rates(at), scores], axis=1)
        standard = self._centre[:, 0], self._scale[:, 0]
        # A few at a time: where most rows tie for the top score, each scan holds them all.
        for some in blocks(len(at), 4):
            yield from scan_tails(rows, self._weights, *standard, lines[some], self._n_jobs)

    def _unseen(
        self, rows: Rows, t: int, scan: Scan, moments: Floats, residuals: Floats, kl: float
    ) -> Floats | None:
        """`Fit.unseen_effects` for each function; None if the tilt may lean on a long tail."""
        n, target, none = _count(rows), self._targets[t], np.zeros((len(residuals), 1))
        xi = self._xi[t] * self._is_numeric
        covariance = moments[1:, 1:] - np.outer(moments[0, 1:], moments[0, 1:])
        basis = np.linalg.inv(np.linalg.cholesky(covariance)).T

        def places_and_factors(index: Any) -> tuple[Floats, Floats]:
            z = (rows.phi[:, index] - self._centre) / self._scale - target[:, None]
            return z, np.exp(self._xi[t] @ z - self._offsets[t])

        z, (factor,) = places_and_factors([scan.last])
        leverage = self._heaviest * factor * (1 + np.sum((z.T @ basis) ** 2))
        if leverage <= strain.FAINT_LEVERAGE:
            return none
        if len(scan.outer) <= math.isqrt(n):
            return None
        if (tail := strain.upper_tail(scan.scores, n)) is None:
            return none
        is_long = strain.is_long(1.001 * tail.excess, 1.001 * tail.excess / scan.sd)
        if is_long and 1.001 * leverage > strain.SEEN_LEVERAGE:
            return None
        z, factors = places_and_factors(chosen := scan.outer[tail.rows])
        priors = np.ones(len(chosen)) if rows.prior is None else rows.prior[chosen]
        outwards = covariance @ xi * (xi != 0)
        beyond = strain.beyond(z, xi, tail, factors * priors, priors, outwards, basis, kl, scan.sd)
        with_x = scan.sums[: len(moments)]
        line = np.linalg.solve(moments, with_x)
        x = np.r_[np.ones((1, len(chosen))), z + target[:, None]]
        return beyond.effects(
            residuals @ np.r_[x, rows.terms[:, chosen]],
            scan.scores[tail.rows] ** 2 - line @ x,
            # The residuals are free of x, so the squared score does for its bend.
            (residuals @ scan.sums[:-1])[:, None],
            scan.sums[-1] - line @ with_x,
            line @ np.r_[1, beyond.mean_place + target],
        )

    def _lines(self, xi: Floats, at: np.ndarray, offsets: Any = 0.0) -> Floats:
        """Times x, each gives ⟨ξ, z − target⟩ − offset."""
        return np.column_stack([-np.sum(xi * self._targets[at], axis=1) - offsets, xi])

    def _rates(self, at: np.ndarray) -> Floats:
        return self._lines(self._xi[at], at, self._offsets[at])

    def _step(self, sums: _Sums, at: np.ndarray) -> tuple[Floats, Floats]:
        """Newton's step, and the miss in standard deviations; NaN where Φ has too little spread."""
        mean = sums.moments[:, 0, 1:]
        covariance = sums.moments[:, 1:, 1:] - mean[:, :, None] * mean[:, None]
        is_sound = np.isfinite(covariance).all(axis=(1, 2))
        covariance[~is_sound] = 0
        is_sound &= np.linalg.eigvalsh(covariance)[:, 0] > _LEAST_VARIANCE
        covariance[~is_sound] = np.eye(mean.shape[1])
        gap = self._targets[at] - mean
        step = np.linalg.solve(covariance, gap[..., None])[..., 0]
        return step, np.where(is_sound, np.sqrt(np.abs(np.sum(step * gap, axis=1))), np.nan)

    def _regression(
        self, sums: _Sums, means: Floats, is_sound: Mask, width: int, functions: Functions
    ) -> Regression:
        (first, second), size = self._pairs, len(self._centre) + 1
        inverse = np.linalg.inv(np.where(is_sound[:, None, None], sums.moments, np.eye(size)))
        residuals = np.zeros((len(means), width, size + means.shape[1]))
        slopes, fits = functions(means[is_sound]), (inverse @ sums.with_terms)[is_sound]
        residuals[is_sound] = np.concatenate([-slopes @ fits.swapaxes(1, 2), slopes], axis=-1)
        return Regression(inverse[:, first, second] * np.where(first == second, 1, 2), residuals)

    def _pass(
        self, rows: Rows, at: np.ndarray, regression: Regression | None = None, stride: int = 1
    ) -> tuple[_Sums, Totals]:
        size, n_terms = len(self._centre) + 1, len(on_excerpt(rows).terms)
        centre, scale = np.zeros(n_terms), np.ones(n_terms)
        if regression is None:
            # Standardised, so that single precision does for them.
            centre, scale = self._term_centre[:n_terms, 0], self._term_scale[:n_terms, 0]
        standard = np.append(self._centre, centre), np.append(self._scale, scale)
        threads = () if is_lazy(rows) else (self._n_jobs, self._checkpoint)
        frame = Frame(*standard, self._rates(at), regression, stride, self._heaviest)
        totals = total(sum_rows, rows, frame, *threads, merge=joined, keep=False)
        whole, count = totals.products[:, 0], len(self._pairs[0])
        products = totals.products / whole[:, None]
        moments = np.empty((len(at), size, size))
        moments[:, *self._pairs] = moments[:, *self._pairs[::-1]] = products[:, :count]
        others = products[:, count:].reshape(len(at), -1, size).swapaxes(1, 2)
        squares = totals.squares.reshape(len(at), -1, size).swapaxes(1, 2)
        with_terms, with_supports = np.split(others, [n_terms], axis=2)
        with_terms = with_terms * scale + moments[:, :, :1] * centre
        squares = squares / whole[:, None, None] ** 2
        return _Sums(whole, moments, with_terms, with_supports, squares), totals


def _standard(columns: Floats) -> tuple[Floats, Floats]:
    """Each column's mean, and its standard deviation or 1."""
    sd = columns.std(axis=1, keepdims=True)
    return columns.mean(axis=1, keepdims=True), np.where(sd > 0, sd, 1.0)
