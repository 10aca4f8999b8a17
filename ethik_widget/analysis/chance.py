"""How far a tilt moves an indicator by chance, when its variable has no link with it.

A tilt multiplies row i's weight by 1 + dᵢ, which moves the indicator by Σ dᵢuᵢ, where uᵢ is the
row's share times its influence. With no link, the u fall on the rows at random, and the change has
the variance χ²·Σu², with χ² the mean of d². It is far from normal when few rows carry the tilt or
the indicator, so its quantile is that of a sum of m = n·χ² / max d² of the u, by the saddlepoint.
Where rows belong together, that is widened by the design effect of the variable times u.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import islice
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from ethik_widget.analysis.sweep import Sweep
from ethik_widget.engine.arrays import Floats, Ints
from ethik_widget.indicators.measures import Measures
from ethik_widget.indicators.stability import stability_by_chance
from ethik_widget.inference.clusters import ClusterWeights, apart, by_cluster, codes_of
from ethik_widget.inference.intervals import student_quantile
from ethik_widget.progress import Checkpoint, no_op

RISK = 0.05
# The rows on which the variance's link with a feature is measured.
_SAMPLED_ROWS = 2048
# A function of the user's has no influences: its variance is probed, and it is taken to be as
# skewed as an event that happens on a tenth of the rows.
_PROBES, _NUDGE = 40, 0.1
_ASSUMED_SHAPE = np.array([3.0] + [-1 / 3] * 9)
_PROBE_MARGIN = 1.2
_MOST_INFLUENCES = 1 << 21


class _Tail(NamedTuple):
    """A distribution of variance 1, tilted ever further towards one end."""

    cost: Floats  # the rate function
    mean: Floats
    step: Floats  # variance over mean: about what one more draw adds out there

    def quantile(self, draws: Floats, z: float) -> Floats:
        """Of the sum of so many `draws`, in its standard deviations, at the normal's `z`."""
        cost = np.minimum(z**2 / 2 / draws, self.cost[-1])
        mean = np.interp(cost, self.cost, self.mean / np.sqrt(self.cost)) * np.sqrt(cost)
        step = np.interp(cost, self.cost, self.step * np.sqrt(self.cost)) / np.sqrt(cost)
        # Half a step is the continuity correction.
        return (draws * mean + step / 2) / np.sqrt(draws)


class _Noise(NamedTuple):
    """One key's u: Σu², both tails, and u² over its mean on the sampled rows."""

    variance: float
    tails: list[_Tail]
    squares: Floats


class Chance:
    """The levels that chance alone would pass once in twenty tables of these measures."""

    def __init__(self, measures: Measures, checkpoint: Checkpoint = no_op) -> None:
        whole, self._n_rows = measures.sample, measures.sample.table.n_rows
        if whole.held is not whole:
            # The shape of the noise is that of the subsample, and its size that of all the rows.
            measures = Measures(whole.held, measures.entries)
        self.measures, self._checkpoint = measures, checkpoint
        weights, n = measures.sample.weights, measures.sample.table.n_rows
        self._weights = np.ones(n) if weights is None else weights
        self._ess = n**2 / float(self._weights @ self._weights)
        drawn = np.random.default_rng(0).choice(n, min(n, _SAMPLED_ROWS), replace=False)
        self.sampled_rows: Ints = np.sort(drawn)
        self._noises, rests_on = [], []
        for piece in measures.pieces():
            for k in range(len(piece.keys)):
                self._noises.append(self._noise(piece, k))
            means, support_ess = piece.means(self._weights), piece.support_ess(self._weights)
            rests_on.append(piece.rests_on(means, support_ess, self._ess))
        self._rests_on = np.concatenate(rests_on)
        if whole.held is not whole:
            ess = (
                self._n_rows
                if whole.weights is None
                else self._n_rows**2 / (whole.weights @ whole.weights)
            )
            more, self._ess = float(ess / self._ess), float(ess)
            self._rests_on *= more
            self._noises = [one._replace(variance=one.variance / more) for one in self._noises]

    def levels(
        self,
        found: Sweep,
        tests: int,
        spreads: Any = 1.0,
        keys: Sequence[int] | None = None,
        design_effects: Any = None,
    ) -> Floats:
        """(variables, points, keys), with the risk shared among `tests` tilts for each key.

        `keys` are the positions of those that make a table of their own; by default all.
        """
        assert found.lone is not None
        keys = range(len(self._noises)) if keys is None else keys
        noises, rests_on = [self._noises[k] for k in keys], found.rests_on[..., keys]
        z = -NormalDist().inv_cdf(RISK / (2 * max(tests, 1) * len(noises)))
        with np.errstate(all="ignore"):
            whole = chi_squared(self._ess, found.lone.ess, found.lone.kl)
            # A tilt can thin out the rows behind a value more than it does the table.
            own = np.fmax(whole[..., None], self._rests_on[keys] / np.maximum(rests_on, 1) - 1)
            draws = np.fmax(self._n_rows * whole / found.lone.jump**2, 1)
        quantiles = [
            np.max([tail.quantile(draws, z) for tail in noise.tails], axis=0) for noise in noises
        ]
        deviations = np.sqrt(own * [noise.variance for noise in noises])
        if design_effects is not None:
            widening = student_quantile(1 - 2 * NormalDist().cdf(-z), self._clusters - 1) / z
            deviations *= widening * np.sqrt(design_effects[:, None, keys])
        levels = deviations * np.maximum(np.stack(quantiles, axis=-1), z * np.sqrt(spreads))
        for at, k in enumerate(keys):
            if self.measures.indicators[k].against_baseline:
                unit = own[..., at] / max(self._rests_on[k], 1)
                levels[..., at] = unit * stability_by_chance(NormalDist().cdf(-z))
        return levels

    def design_effects(self, variables: Iterable[Floats]) -> Floats | None:
        """(variables, keys): the design effect of each variable's covariance with u.

        The variables' values are those of the rows that are held. Keys beyond the many that are
        measured take the largest effect among those.
        """
        if not (clusters := self.measures.sample.clusters):
            return None
        codes, sizes = codes_of(clusters)
        influences, found = np.array(self._influences), []
        for values in variables:
            self._checkpoint()
            known = self._weights * ~np.isnan(values)
            centred = np.nan_to_num(values - known @ np.nan_to_num(values) / (known.sum() or 1.0))
            centred /= np.abs(centred).max() or 1.0
            weighted = known * centred
            # Without the link itself, which is no noise.
            slopes = influences @ weighted / (weighted @ centred or 1.0)
            effects = (influences - np.outer(slopes, centred)) * weighted
            rows = np.einsum("kn,kn->k", effects, effects)
            each = apart(np.square(by_cluster(effects, codes, sizes)), sizes)
            excess = sum(np.maximum(own.sum(axis=1) - rows, 0) for own in each)
            found.append(1 + self._thinning * excess / np.where(rows > 0, rows, np.inf))
        lacking = len(self._noises) - len(influences)
        return np.array([np.append(own, [own.max()] * lacking) for own in found])

    @cached_property
    def _influences(self) -> list[Floats]:
        """A function of the user's has none: its probes move whole clusters."""
        each = (
            np.zeros(len(self._weights))
            if piece.indicators[k].needs_bootstrap
            else np.nan_to_num(piece.unstressed_influence(k))
            for piece in self.measures.pieces()
            for k in range(len(piece.keys))
        )
        return list(islice(each, max(_MOST_INFLUENCES // len(self._weights), 2)))

    @cached_property
    def _clusters(self) -> float:
        found = ClusterWeights.plain(
            self.measures.sample.clusters, self._weights / self._weights.sum()
        )
        return found.effective if found else np.inf

    @property
    def _thinning(self) -> float:
        return self._n_rows / len(self._weights)

    def spreads(
        self, shape: tuple[int, ...], factors: Iterable[tuple[tuple[int, int], Floats]]
    ) -> Floats:
        """Σd²u² over what it would be if u's variance had no link with the variable either.

        `factors` gives 1 + d on the sampled rows, for each (variable, point) that moves.
        """
        spreads = np.ones((*shape, len(self._noises)))
        for place, factor in factors:
            moves = (factor - 1) ** 2
            if (total := moves.sum()) > 1e-12:
                spreads[place] = self._squares @ moves / total
        return spreads

    @cached_property
    def _squares(self) -> Floats:
        return np.array([noise.squares for noise in self._noises])

    def _noise(self, measures: Measures, k: int) -> _Noise:
        self._checkpoint()
        flat = np.ones(len(self.sampled_rows))
        if measures.indicators[k].needs_bootstrap:
            return _Noise(self._probed[len(self._noises)], _tails(_ASSUMED_SHAPE), flat)
        shares = self._weights / len(self._weights)
        effects = shares * measures.unstressed_influence(k)
        variance = float(effects @ effects)
        # The effects on a constant are its rounding, alike on every row.
        if not (0 < variance < np.inf and np.ptp(effects / np.sqrt(variance)) > 0.1 / len(effects)):
            return _Noise(variance, _tails(_ASSUMED_SHAPE), flat)
        squares = effects[self.sampled_rows] ** 2
        tails = _tails(effects * np.sqrt(len(effects) / variance))
        return _Noise(variance, tails, squares / squares.mean() if squares.any() else flat)

    @cached_property
    def _probed(self) -> Floats:
        """Σu² for every key, from the change under random nudges of the weights."""
        generator, changes = np.random.default_rng(0), []
        for _ in range(_PROBES):
            self._checkpoint()
            signs = [
                generator.choice([-1, 1], one.size)[one.codes]
                for one in self.measures.sample.clusters
            ]
            nudges = (
                np.sum(signs, axis=0) if signs else generator.choice([-1, 1], len(self._weights))
            )
            weights = self._weights * (1 + _NUDGE * nudges)
            changes.append(self.measures.evaluate(weights / weights.mean()))
        moves = (np.array(changes) - self.measures.baseline) * _PROBE_MARGIN / _NUDGE
        return np.mean(np.square(moves), axis=0)


def chi_squared(unstressed_ess: float, ess: Any, kl: Any) -> Floats:
    """The mean of d². Unequal sample weights can hide it from the ESS, but it is ≥ e^KL − 1."""
    return np.asarray(np.fmax(unstressed_ess / ess - 1, np.expm1(kl)))


def _tails(values: Floats) -> list[_Tail]:
    """Both tails of values with mean 0 and variance 1, from a histogram that is fine near 0."""
    bins = (16 * np.copysign(np.sqrt(np.abs(values)), values)).astype(np.intp)
    bins -= bins.min()
    counts = np.bincount(bins)
    points = np.bincount(bins, values)[counts > 0] / counts[counts > 0]
    shares = counts[counts > 0] / len(values)
    points -= shares @ points
    return [_tail(points * sign / np.sqrt(shares @ points**2), shares) for sign in (1, -1)]


def _tail(points: Floats, shares: Floats) -> _Tail:
    top = points.max()
    rates = np.geomspace(0.01 / np.abs(points).max(), 30 / top + 30, 64)
    tilted = shares * np.exp(np.outer(rates, points - top))
    total = tilted.sum(axis=1)
    mean = tilted @ points / total
    cost = np.maximum.accumulate(rates * (mean - top) - np.log(total))
    return _Tail(cost, mean, np.maximum(tilted @ points**2 / total - mean**2, 0) / mean)
