"""The search for the highest value among the shifts that cost at most a budget.

It is gradient ascent in the metric of KL itself. There the gradient is the regression of the
indicator's influence on Φ, and the way back into the budget is simply to shorten ξ. The problem is
not convex, so the ascent is also started from the best points of a scan of directions.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ethik_widget.analysis.search.objective import Objective
from ethik_widget.analysis.search.shift_family import Shift, ShiftFamily
from ethik_widget.engine.arrays import Floats
from ethik_widget.progress import no_op, progress

_SCANNED_FEATURES = 12
_RESTARTS = 3
_STEPS = 60
# A step that adds less than this share of the gain so far ends an ascent.
_ROUGHLY, _FINELY = 1e-3, 1e-7


class Iterate(NamedTuple):
    shift: Shift
    height: float  # how far the indicator is from its baseline, the way that is sought


class Climber:
    def __init__(self, family: ShiftFamily, objective: Objective, sign: int) -> None:
        self._family, self._objective, self._sign = family, objective, sign
        self.origin = Iterate(family.origin, 0.0)
        self._means, self._axes = family.first_axes
        #: Whether the scan has found a peak that the plain ascent missed.
        self.needed_scan = False

    @cached_property
    def steepest(self) -> Floats:
        """The slopes at no stress, along orthonormal axes."""
        slopes = self._objective.slopes(self._family, self.origin.shift, self._means, self._axes)
        return self._sign * slopes

    def explore(self, known: Iterate, budget: float, enough: float = np.inf) -> Iterate:
        """The best of rough ascents from `known` and from the best points of a scan."""
        best = plain = self.climb(known, budget, enough)
        if best.height >= enough:
            return best
        # A user's function is called once per feature for each gradient, so it gets few restarts.
        costly = self._objective.is_opaque and self._axes.shape[1] > _SCANNED_FEATURES
        for rank, start in enumerate(self._scan(budget)):
            if best.height >= enough:
                break
            if start.height > best.height or not (costly or (rank and self._is_wide)):
                best = max(best, self.climb(start, budget, enough), key=_height)
        self.needed_scan |= best.height > 1.25 * plain.height
        return best

    def climb(self, here: Iterate, budget: float, enough: float = np.inf) -> Iterate:
        """A rough ascent."""
        return self.ascend(here, budget, enough, _ROUGHLY)

    def ascend(
        self, here: Iterate, budget: float, enough: float = np.inf, tolerance: float = _FINELY
    ) -> Iterate:
        """Climb to a local peak, or until the height is `enough`."""
        length, last = float(np.sqrt(2 * budget)), here
        for _ in range(_STEPS):
            if here.height >= enough:
                break
            means, axes = self._family.axes(here.shift)
            slopes = self._sign * self._objective.slopes(self._family, here.shift, means, axes)
            if not slopes.any():
                break
            slopes /= np.abs(slopes).max()
            uphill = axes @ slopes / np.linalg.norm(slopes)
            reached, length = self._stride(here, uphill, length, budget)
            if last is not here and reached is not here:
                # Steepest steps zigzag along a ridge; two of them together run along it.
                ridge = reached.shift.xi - last.shift.xi
                reached, _ = self._stride(reached, ridge, 0.3, budget, shorten=False)
            last, here = here, reached
            if here.height - last.height <= tolerance * abs(here.height):
                break
        return here

    def within(self, xi: Floats, budget: float, *, sketch: bool = False) -> Iterate:
        """The shift at ξ, shortened if it costs more than the budget."""
        if self._family.has_ties and not sketch:
            xi = self.within(xi, 1.5 * budget, sketch=True).shift.xi
        scores, best = self._family.scores(xi), self._family.origin
        farthest = 0.0

        def excess(fraction: float) -> float:
            nonlocal best, farthest
            shift = self._family.at(fraction * xi, fraction * scores, sketch=sketch)
            if shift is None:
                return 1.0
            if shift.kl <= budget and fraction > farthest:
                best, farthest = shift, fraction
            return float(np.sqrt(shift.kl / budget)) - 1

        if (at_end := excess(1.0)) > 0:
            # Ties make each try dear, and where they cannot be kept there is no root to find.
            tries = 8 if self._family.has_ties and not sketch else 100
            _narrow(excess, at_end, 1e-3 if sketch else 1e-8, tries=tries)
        return self._iterate(best)

    def first_at(self, height: float, beyond: Iterate) -> Iterate:
        """The first shift on the way out to `beyond` that is at least this high."""
        xi, best = beyond.shift.xi, beyond
        scores, nearest = self._family.scores(xi), 1.0

        def lack(fraction: float) -> float:
            nonlocal best, nearest
            found = self._iterate(self._family.at(fraction * xi, fraction * scores))
            if found.height >= height and fraction < nearest:
                best, nearest = found, fraction
            return 1 - max(found.height / height, -1.0)

        # The indicator need not rise all the way, so the first crossing is bracketed first.
        if any(lack(fraction) <= 0 for fraction in (0.2, 0.4, 0.6, 0.8)):
            return self.first_at(height, best)
        _narrow(lack, 1 - beyond.height / height, 1e-10, at_zero=1.0)
        return best

    @property
    def _is_wide(self) -> bool:
        return self._axes.shape[1] > _SCANNED_FEATURES

    def _iterate(self, shift: Shift | None) -> Iterate:
        if shift is None:
            return Iterate(self._family.origin, -np.inf)
        height = self._sign * (self._objective.value(shift.shares) - self._objective.baseline)
        return Iterate(shift, height if np.isfinite(height) else -np.inf)

    def _stride(
        self, here: Iterate, way: Floats, length: float, budget: float, *, shorten: bool = True
    ) -> tuple[Iterate, float]:
        """The best step along `way` among `length` times the powers of three."""

        def step(length: float) -> Iterate:
            return self.within(here.shift.xi + length * way, budget)

        best = step(length)
        for factor, tries in ((3.0, 4), (1 / 3, 16 if shorten else 0)):
            before = length
            for _ in range(tries):
                if factor > 1 and best.height <= here.height:
                    break
                other = step(length * factor)
                if other.height <= best.height and best.height > here.height:
                    break
                best, length = other, length * factor
            if length != before:
                break
        return max(here, best, key=_height), min(length, 1e3)

    def _scan(self, budget: float) -> list[Iterate]:
        """The best points of the best few among a fan of rays."""
        found = []
        for way in progress(self._directions, len(self._directions), "Searching", no_op):
            # Long enough to spend the budget even where KL levels off, as it does near a boundary.
            end = self.within(way * (30 * np.sqrt(budget)), budget, sketch=True)
            xi = end.shift.xi
            scores = self._family.scores(xi)
            fractions = (0.5,) if self._is_wide else (0.03, 0.1, 0.25, 0.5, 0.75)
            inner = (self._family.at(f * xi, f * scores, sketch=True) for f in fractions)
            found.append(max(end, *map(self._iterate, inner), key=_height))
        leaders = sorted(found, key=_height, reverse=True)[:_RESTARTS]
        starts = (self.within(leader.shift.xi, budget) for leader in leaders)
        return [start for start in starts if start.height > -np.inf]

    @cached_property
    def _directions(self) -> list[Floats]:
        """Each leading feature alone and, if there are few, mixtures of them; in both senses."""
        family, rank = self._family, self._axes.shape[1]
        # Row j is the change of ξ, along the axes, that tilts feature j alone.
        loadings = family.spread(family.origin)[1][: len(family.features)] @ self._axes
        sizes = np.linalg.norm(loadings, axis=1)
        alone = loadings[sizes > 0] / sizes[sizes > 0, None]
        ways = list(alone[np.argsort(-np.abs(alone @ self.steepest))[:_SCANNED_FEATURES]])
        if rank <= 4:
            angles = np.linspace(0, np.pi, 16 if rank == 2 else 4, endpoint=False)
            for first, second in combinations(np.eye(rank), 2):
                ways += [np.cos(angle) * first + np.sin(angle) * second for angle in angles]
        return [sign * self._axes @ way for way in ways for sign in (1, -1)]


def _height(iterate: Iterate) -> float:
    return iterate.height


class _CloseEnough(Exception):
    pass


def _narrow(
    function: Callable[[float], float],
    at_one: float,
    precision: float,
    *,
    at_zero: float = -1.0,
    tries: int = 100,
) -> None:
    """Call `function` ever nearer to its root in 0…1, until it is just under 0."""
    from scipy.optimize import brentq

    def aimed(x: float) -> float:
        value = at_zero if x == 0 else at_one if x == 1 else function(x)
        if -precision <= value <= 0:
            raise _CloseEnough
        return value + precision / 2

    with suppress(_CloseEnough):
        brentq(aimed, 0.0, 1.0, xtol=1e-300, rtol=precision / 100, maxiter=tries, disp=False)
