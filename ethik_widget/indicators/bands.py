"""Confidence bands around indicators and their differences, with the stress's target fixed."""

import math
import operator
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np

from ethik_widget.indicators.intervals import (
    Margins,
    Noise,
    combined_limits,
    luck_factor,
    margins,
    rate_margins,
    student_quantile,
)
from ethik_widget.indicators.measures import Measures, Operand
from ethik_widget.indicators.status import FEWEST_EVENTS
from ethik_widget.solver.arrays import Floats
from ethik_widget.solver.errors import InfeasibleStress
from ethik_widget.solver.lazy.vectors import each, together
from ethik_widget.solver.sums import reduce
from ethik_widget.stress.solution import Solution

RESAMPLES = 100
# If fewer of the resamples succeed, those that do are a biased selection.
_FEWEST_KEPT = 0.9
_ROUNDING = 1e-13
Limits = tuple[float, float]
_NO_BAND = (math.nan, math.nan)


class Effects(NamedTuple):
    """What each row adds to an estimate's error. Those of a difference are the difference."""

    rows: Floats
    # From the rows of the table that a match read its targets from; 0 if they were given.
    targets: Any
    unseen: Floats
    degrees: float

    @classmethod
    def of(cls, solution: Solution, influence: Floats) -> "Effects":
        fit, targets = solution.fit, cast(Any, 0.0)
        if solution.target_rows < math.inf:
            targets = fit.explained(influence) * np.sqrt(fit.shares / solution.target_rows)
        rows = fit.effects(influence)
        return cls(rows, targets, fit.unseen_effects(rows), fit.degrees_of_freedom)

    def minus(self, other: "Effects") -> "Effects":
        rows, targets = map(operator.sub, self[:2], other[:2])
        # Under two stresses the tails differ, and any pairing of their rows will do.
        count = max(len(self.unseen), len(other.unseen))
        unseen = np.resize(self.unseen, count) - np.resize(other.unseen, count)
        return Effects(rows, targets, unseen, min(self.degrees, other.degrees))

    def covariance(self, other: "Effects") -> float:
        return float(self.rows @ other.rows + np.sum(self.targets * other.targets))

    @property
    def noise(self) -> Noise:
        more = None if np.isscalar(self.targets) else self.targets
        return Noise.of(self.rows, self.degrees, self.unseen, more=more)


class Estimate(NamedTuple):
    """One key under one stress. With no `operands`, its value is undefined."""

    value: float
    operands: list[Operand]
    effects: list[Effects]  # of each operand

    @classmethod
    def of(
        cls, measures: Measures, k: int, solution: Solution, means: Floats, support_ess: Floats
    ) -> "Estimate":
        sizes = measures.part_sizes(k, support_ess, solution.tilt.ess)
        with np.errstate(all="ignore"):
            operands = measures.operands(k, solution.fit.shares, means, sizes)
            effects = measures.each(lambda one: Effects.of(solution, one.influence), operands)
        comparison, values = measures.indicators[k].comparison, [one.value for one in operands]
        value = math.nan if not values else comparison.of(*values) if comparison else values[0]
        return cls(value, operands, effects)


def band_limits(
    measures: Measures,
    solution: Solution,
    means: Floats,
    support_ess: Floats,
    values: Floats,
    level: float,
    checkpoint: Callable[[], None],
) -> tuple[Floats, Floats]:
    """Each key's band within the indicator's range, and NaN where the data cannot give one."""
    limits = np.full((len(values), 2), np.nan)

    def in_closed_form(k: int) -> None:
        if np.isfinite(values[k]) and not measures.indicators[k].needs_bootstrap:
            checkpoint()
            _, operands, effects = Estimate.of(measures, k, solution, means, support_ess)
            steps = [partial(getattr, one, "noise") for one in effects]
            *noises, correlation = together(
                solution.weights, *steps, partial(_correlation, effects)
            )
            limits[k] = key_limits(measures, k, means, operands, noises, correlation, level)

    measures.each(in_closed_form, range(len(values)))
    if resampled := [k for k, one in enumerate(measures.indicators) if one.needs_bootstrap]:
        draws = np.array([draw for draw, _ in bootstrap(measures, solution, checkpoint)])
        for k in resampled:
            limits[k] = bootstrap_limits(values[k], draws[:, k], level)
    return np.maximum(limits[:, 0], measures.lowest), np.minimum(limits[:, 1], measures.highest)


def key_limits(
    measures: Measures,
    k: int,
    means: Floats,
    operands: Sequence[Operand],
    noises: Sequence[Noise],
    correlation: float,
    level: float,
) -> Limits:
    """A key's band, from the noise of its one operand or of the two groups that decide a gap.

    A gap among many groups is the widest of all the pairs, so noise alone opens one. Towards parity
    its band therefore shares the risk among the pairs (Bonferroni), which changes nothing for two.
    """
    indicator = measures.indicators[k]

    def limits(level: float) -> Limits:
        reaches = [
            _margins(measures, k, *pair, level) for pair in zip(operands, noises, strict=True)
        ]
        if not reaches or any(math.isnan(end) for reach in reaches for end in reach):
            return _NO_BAND
        if indicator.comparison is None:
            return operands[0].value - reaches[0].below, operands[0].value + reaches[0].above
        values = operands[0].value, operands[1].value
        low, high = combined_limits(indicator.comparison.of, values, reaches, correlation)
        if indicator.comparison.ratio and min(reaches[1]) > 0:
            # Under a ratio, a band that reaches zero leaves no limit on that side.
            under = values[1] - reaches[1].below, values[1] + reaches[1].above
            if under[0] <= 0 <= under[1]:
                return (0.0 if measures.lowest[k] >= 0 else -math.inf), math.inf
        return low, high

    low, high = limits(level)
    if (groups := measures.groups_compared(k, means)) > 2:
        wider = limits(1 - (1 - level) / math.comb(groups, 2))
        low, high = (wider[0], high) if indicator.worse == "max" else (low, wider[1])
    return low, high


def difference_limits(
    measures: Measures, keys: tuple[int, int], estimates: tuple[Estimate, Estimate], level: float
) -> Limits:
    """The paired band of one estimate minus another."""
    if not all(estimate.operands for estimate in estimates):
        return _NO_BAND
    value = estimates[0].value - estimates[1].value
    first, second = (
        _whole(measures, k, estimate) for k, estimate in zip(keys, estimates, strict=True)
    )
    noise = first.minus(second).noise
    reach = margins(noise, level).extended(noise.unseen)
    low, high = value - reach.below, value + reach.above
    indicator = measures.indicators[keys[0]]
    operands = [estimate.operands[0] for estimate in estimates]
    if not indicator.comparison and any(_is_scarce(measures, keys[0], one) for one in operands):
        # Newcombe's interval, since a few events say little of their own variance.
        reaches = [
            _margins(measures, keys[0], one, effects.noise, level)
            for one, effects in zip(operands, (first, second), strict=True)
        ]
        values, correlation = (operands[0].value, operands[1].value), _correlation([first, second])
        if correlation < 1 - 1e-9:
            wider = combined_limits(operator.sub, values, reaches, correlation)
            low, high = min(low, wider[0]), max(high, wider[1])
    return low, high


def bootstrap(
    measures: Measures, solution: Solution, checkpoint: Callable[[], None]
) -> Iterator[tuple[Floats, Floats]]:
    """Seeded resamples of the rows: the values under the same stress, and the weights before it."""
    weights, n = measures.sample.weights, len(solution.weights)
    counted = np.arange(n) if weights is None else np.flatnonzero(weights)
    generator, of_targets = np.random.default_rng(0), np.random.default_rng(1)
    for _ in range(RESAMPLES):
        checkpoint()
        picks = counted[generator.integers(len(counted), size=len(counted))]
        drawn: Any = np.bincount(picks, minlength=n) * (1.0 if weights is None else weights)
        values, target = np.full(len(measures.keys), np.nan), None
        if solution.target_rows < math.inf:
            # The table that a match read its targets from is drawn again too.
            counts = of_targets.multinomial(round(solution.target_rows), solution.fit.shares)
            target = solution.projector.means(counts / counts.sum())
        try:
            scores = measures.score(solution.weights_from(drawn, target))
            values[list(scores)] = list(scores.values())
        except InfeasibleStress:
            pass
        yield values, drawn


def bootstrap_limits(value: float, draws: Floats, level: float) -> Limits:
    is_sound, draws = np.isfinite(draws).mean() >= _FEWEST_KEPT, draws[np.isfinite(draws)]
    error = float(np.std(draws, ddof=1)) if is_sound else math.nan
    if not error > _ROUNDING * abs(value):
        return _NO_BAND
    reach = student_quantile(level, len(draws) - 1) * error
    return value - reach, value + reach


def _margins(measures: Measures, k: int, operand: Operand, noise: Noise, level: float) -> Margins:
    indicator = measures.indicators[k]
    reach = margins(noise, level, two_valued=indicator.counts_rows)
    # Rows that all agree (no miss among 40 positives) show no error, which is not certainty.
    is_flat = noise.error <= _ROUNDING * (1.0 if indicator.counts_rows else abs(operand.value))
    if _is_scarce(measures, k, operand) and not math.isnan(noise.error):
        rate = min(max(operand.value, 0.0), 1.0)
        variance = rate * (1 - rate) / operand.rows
        reach = reach.at_least(rate_margins(rate, variance, operand.rows, level))
    elif is_flat and indicator.family == "Ranking" and operand.value == 1:
        below, _ = rate_margins(1.0, 0.0, operand.rows, level)
        reach = Margins(below * (1 - indicator.bounds[0]), 0.0)
    elif is_flat:
        return Margins(*_NO_BAND)
    elif indicator.counts_rows and operand.rows > 0:
        further = luck_factor(_events(operand), FEWEST_EVENTS, level)
        factors = (further, 1.0) if operand.value < 0.5 else (1.0, further)
        reach = Margins(*map(operator.mul, reach, factors))
    return reach.extended(noise.unseen)


def _is_scarce(measures: Measures, k: int, operand: Operand) -> bool:
    """Whether a share of rows has so few of the rarer outcome that Wilson's interval is needed."""
    is_rate = measures.indicators[k].counts_rows and operand.rows > 0
    return is_rate and _events(operand) < FEWEST_EVENTS


def _events(operand: Operand) -> float:
    return operand.rows * min(operand.value, 1 - operand.value)


def _correlation(effects: Sequence[Effects]) -> float:
    if len(effects) < 2:
        return 0.0
    first, second = effects
    with np.errstate(all="ignore"):
        pairs = (first, first), (second, second), (first, second)
        a, b, both = each(lambda pair: pair[0].covariance(pair[1]), pairs, first.rows)
        return float(np.nan_to_num(both / (np.sqrt(a) * np.sqrt(b))))


def _whole(measures: Measures, k: int, estimate: Estimate) -> Effects:
    """The effects on a key's own value, from those on its operands."""
    factors = measures.outer_slopes(k, estimate.operands)
    rows, targets, unseen = (
        reduce(one[field] * factor for one, factor in zip(estimate.effects, factors, strict=True))
        for field in range(3)
    )
    return Effects(rows, targets, unseen, estimate.effects[0].degrees)
