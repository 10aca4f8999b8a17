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
    exact_margins,
    luck_factor,
    margins,
    normal_quantile,
    rate_margins,
    student_quantile,
)
from ethik_widget.indicators.measures import Measures, Operand
from ethik_widget.indicators.status import FEWEST_EVENTS, FEWEST_ROWS
from ethik_widget.solver.arrays import Floats, Mask
from ethik_widget.solver.errors import InfeasibleStress
from ethik_widget.solver.lazy.vectors import each, together
from ethik_widget.solver.sums import reduce
from ethik_widget.stress.solution import Solution

RESAMPLES = 100
# If fewer of the resamples succeed, those that do are a biased selection.
_FEWEST_KEPT = 0.9
_ROUNDING = 1e-12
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
            if measures.indicators[k].across_groups and len(measures.groups(k)) > 2:
                limits[k] = _widest_gap_limits(measures, k, solution, means, support_ess, level)
                return
            _, operands, effects = Estimate.of(measures, k, solution, means, support_ess)
            steps = [partial(getattr, one, "noise") for one in effects]
            *noises, correlation = together(
                solution.weights, *steps, partial(_correlation, effects)
            )
            limits[k] = key_limits(measures, k, operands, noises, correlation, level)

    measures.each(in_closed_form, range(len(values)))
    if resampled := [k for k, one in enumerate(measures.indicators) if one.needs_bootstrap]:
        draws = np.array([draw for draw, _ in bootstrap(measures, solution, checkpoint)])
        for k in resampled:
            limits[k] = bootstrap_limits(values[k], draws[:, k], level)
    return np.maximum(limits[:, 0], measures.lowest), np.minimum(limits[:, 1], measures.highest)


def key_limits(
    measures: Measures,
    k: int,
    operands: Sequence[Operand],
    noises: Sequence[Noise],
    correlation: float,
    level: float,
) -> Limits:
    """A key's band, from the noise of its one operand, or of two groups."""
    comparison = measures.indicators[k].comparison
    reaches = [_margins(measures, k, *pair, level) for pair in zip(operands, noises, strict=True)]
    if not reaches or any(math.isnan(end) for reach in reaches for end in reach):
        return _NO_BAND
    if comparison is None:
        return operands[0].value - reaches[0].below, operands[0].value + reaches[0].above
    values = operands[0].value, operands[1].value
    # Under a ratio, a band that reaches zero leaves no upper limit.
    if comparison.ratio and min(reaches[1]) > 0 and values[1] <= reaches[1].below:
        return 0.0, math.inf
    return combined_limits(comparison.of, values, reaches, correlation)


def _widest_gap_limits(
    measures: Measures, k: int, solution: Solution, means: Floats, support_ess: Floats, level: float
) -> Limits:
    """The band of the highest group against the lowest, which is the widest gap of any pair.

    So it is at least each pair's limit towards parity, with the risk shared among the pairs
    (Bonferroni), and at most the furthest of their other limits. Rough errors tell which pairs
    give those two, and only these take a pass over the rows.
    """
    comparison, shares = measures.indicators[k].comparison, solution.fit.shares
    assert comparison is not None
    values = measures.part_values(k, shares, means)
    sizes = measures.part_sizes(k, support_ess, solution.tilt.ess)
    tests = comparison.tests or math.comb(int(np.isfinite(values).sum()), 2)
    shared_level = 1 - (1 - level) / tests
    centres, errors, can_vouch = _rough_errors(measures, k, values, sizes)
    first, second = measures.deciding_parts(k, values)
    pairs = {(first, second), comparison.furthest(centres, errors, normal_quantile(level))}
    sure = {(first, second)}
    # A small group's rough error may be far too low, so the large ones are tried on their own too.
    for among in (can_vouch, can_vouch & (sizes >= FEWEST_ROWS)):
        if among.sum() >= 2:
            reach = -normal_quantile(shared_level)
            sure.add(comparison.furthest(np.where(among, centres, np.nan), errors, reach))
    pairs = {pair for pair in pairs | sure if np.isfinite(values[list(pair)]).all()}
    parts = sorted({at for pair in pairs for at in pair})
    with np.errstate(all="ignore"):
        operands = measures.operands(k, shares, means, sizes, parts)
        effects = measures.each(lambda one: Effects.of(solution, one.influence), operands)
    noises = measures.each(lambda one: one.noise, effects)

    def of_pair(pair: tuple[int, int]) -> list[Limits]:
        a, b = map(parts.index, pair)
        known = [operands[a], operands[b]], [noises[a], noises[b]]
        at = partial(key_limits, measures, k, *known, _correlation([effects[a], effects[b]]))
        return [at(shared_level) if pair in sure else _NO_BAND, at(level)]

    # With the sign, larger is further from parity.
    sign, ends = -1 if comparison.ratio else 1, np.array(measures.each(of_pair, sorted(pairs)))
    near, far = (sign * ends[:, 0]).min(axis=1), (sign * ends[:, 1]).max(axis=1)
    if np.isnan(near).all():
        return _NO_BAND
    # A group with no band could be anywhere.
    low, high = sorted(
        sign * np.array([np.nanmax(near), np.nan_to_num(far, nan=np.inf, posinf=np.inf).max()])
    )
    return low, high


def _rough_errors(
    measures: Measures, k: int, values: Floats, sizes: Floats
) -> tuple[Floats, Floats, Mask]:
    """Each group's centre and standard error, and whether it has the rows to vouch for a gap."""
    is_defined = np.isfinite(values)
    if measures.indicators[k].counts_rows:
        # Agresti and Coull's.
        centres = (np.where(is_defined, values, np.nan) * sizes + 2) / (sizes + 4)
        return centres, np.sqrt(centres * (1 - centres) / (sizes + 4)), is_defined
    spreads = np.nan_to_num(measures.part_spreads(k))
    # A few rows say little of their own spread.
    spreads = np.where(sizes < FEWEST_ROWS, np.maximum(spreads, np.median(spreads)), spreads)
    errors = spreads / np.sqrt(np.maximum(sizes - 1, 1e-6))
    return np.where(is_defined, values, np.nan), errors, is_defined & (sizes >= FEWEST_EVENTS)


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
    is_correlation = indicator.family == "Ranking" or indicator.over_classes
    # In a mean of rates, one class may be scarce where the whole is not.
    is_scarce = (indicator.averages_classes and operand.rows > 0) or _is_scarce(
        measures, k, operand
    )
    if is_scarce and not math.isnan(noise.error):
        rate = min(max(operand.value, 0.0), 1.0)
        variance = rate * (1 - rate) / operand.rows
        reach = reach.at_least(rate_margins(rate, variance, operand.rows, level))
        if indicator.exact_on:
            reach = reach.at_least(exact_margins(rate, operand.rows * indicator.exact_on, level))
    elif is_flat and is_correlation and math.isclose(operand.value, 1, rel_tol=_ROUNDING):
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
