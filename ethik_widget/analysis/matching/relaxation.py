"""Shares and means near those of a later table, where no weights give them all exactly.

Each constraint is swapped for a penalty: the weights minimise KL + λ/2 · Σ miss² / variance, which
always has a solution. What those weights give can be asked for, since they give it.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import logsumexp

from ethik_widget.analysis.matching.margins import Margin
from ethik_widget.engine.arrays import Floats, Ints
from ethik_widget.engine.rows.vectors import on_subsample
from ethik_widget.engine.sums import spread_out
from ethik_widget.stress.constraints import observed_mean, observed_moments

# λ. A share that takes a doubling of its rows' weight is then missed by a sixth of a percent of it.
_PENALTY = 400.0
# Weights on some rows are weights on all of them, so a long table is relaxed on a sample.
_MOST_CELLS, _FEWEST_ROWS = 1_000_000, 10_000
_STEPS = 500
# Each row keeps this part of its weight, so that what is asked for lies well inside what can be.
_FLOOR = 0.002


class Relaxation:
    """`weights` are those of the rows in memory, before any stress."""

    def __init__(self, margins: list[Margin], weights: Floats) -> None:
        rows = _some_rows(margins, weights)
        self._log_weights = np.log(weights[rows])
        self._values = {one: on_subsample(one.values)[rows] for one in margins}
        self._parts = {one: one.parts_of(self._values[one]) for one in margins}
        self._terms = {one: self._terms_of(one, weights[rows]) for one in margins}
        # The last solution, from which the next one starts.
        self._duals = {one: np.zeros(len(target)) for one, (_, target) in self._terms.items()}

    def nearest(self, margins: list[Margin], watch: Callable[[], None]) -> list[Margin]:
        """These margins, with shares and means that can all be met at once."""
        terms, targets = zip(*(self._terms[one] for one in margins), strict=True)
        design, target = sparse.hstack(terms, format="csr"), np.concatenate(targets)

        def weigh(dual: Floats) -> tuple[Floats, float]:
            logs = self._log_weights + design @ dual
            total = float(logsumexp(logs))
            return np.exp(logs - total), total

        def objective(dual: Floats) -> tuple[float, Floats]:
            watch()
            shares, total = weigh(dual)
            value = total - dual @ target + dual @ dual / (2 * _PENALTY)
            return float(value), shares @ design - target + dual / _PENALTY

        start = np.concatenate([self._duals[one] for one in margins])
        options = {"maxiter": _STEPS, "ftol": 0.0, "gtol": 1e-4}
        dual = minimize(objective, start, jac=True, method="L-BFGS-B", options=options).x  # type: ignore[call-overload]
        ends = np.cumsum([len(own) for own in targets])[:-1]
        self._duals |= dict(zip(margins, np.split(dual, ends), strict=True))
        shares = (1 - _FLOOR) * weigh(dual)[0] + _FLOOR * weigh(0 * dual)[0]
        return [self._reached(one, shares) for one in margins]

    def _terms_of(self, margin: Margin, weights: Floats) -> tuple[sparse.csr_array, Floats]:
        """A column for each part, and one for the mean, in standard deviations; and the targets."""
        parts, values, n = self._parts[margin], self._values[margin], len(weights)
        sds = np.sqrt((margin.scored + margin.new) / 2)
        sds[sds == 0] = 1
        terms = sparse.csr_array((1 / sds[parts], (np.arange(n), parts)), (n, len(sds)))
        if not margin.means:
            return terms, margin.new / sds
        sd = observed_moments(values, weights)[1] or 1.0
        deviations = sparse.csr_array(np.nan_to_num((values - margin.means[1]) / sd)[:, None])
        return sparse.hstack([terms, deviations], format="csr"), np.append(margin.new / sds, 0.0)

    def _reached(self, margin: Margin, shares: Floats) -> Margin:
        reached = np.bincount(self._parts[margin], shares, len(margin.new))
        mean = observed_mean(self._values[margin], shares) if margin.means else np.nan
        means = (margin.means[0], mean) if margin.means and np.isfinite(mean) else None
        return replace(margin, new=reached / reached.sum(), means=means)


def _some_rows(margins: list[Margin], weights: Floats) -> Ints:
    """Rows that have a weight, with one at least in every part."""
    rows, most = np.flatnonzero(weights), max(_MOST_CELLS // len(margins), _FEWEST_ROWS)
    if len(rows) <= most:
        return rows
    chosen = [rows[spread_out(len(rows), most)]]
    for margin in margins:
        holders = np.full(len(margin.new), rows[0])
        holders[margin.parts_of(on_subsample(margin.values)[rows])] = rows
        chosen.append(holders)
    return np.unique(np.concatenate(chosen))
