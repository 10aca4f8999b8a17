"""Confidence bands around indicators and their differences, with the stress's target fixed."""

import math
import operator
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ethik_widget.engine.arrays import Floats, Mask
from ethik_widget.indicators.measures import Measures, Operand
from ethik_widget.indicators.status import FEWEST_EVENTS, FEWEST_ROWS
from ethik_widget.inference.intervals import (
    Margins,
    combined_limits,
    conditional_factor,
    exact_margins,
    margins,
    normal_quantile,
    rate_margins,
)
from ethik_widget.inference.noise import Effects, Noise, Noises, noises_of
from ethik_widget.inference.sandwich import Sandwich, StressRegression

_ROUNDING = 1e-12
Limits = tuple[float, float]
_NO_BAND = (math.nan, math.nan)


class Batch(NamedTuple):
    """Stresses whose sums are taken together, with what has been read of them; each by stress."""

    regressions: list[StressRegression]
    means: Floats
    support_ess: Floats
    ess: Floats
    tail_factors: Floats  # for each key


class Estimate(NamedTuple):
    """One key under one stress, with its rows' effects. With no `operands`, it is undefined."""

    value: float
    operands: list[Operand]
    effects: Any
    tail_factor: float

    @classmethod
    def of(cls, measures: Measures, k: int, stress: Batch) -> "Estimate":
        (regression,), means = stress.regressions, stress.means[0]
        sizes = measures.part_sizes(k, stress.support_ess[0], stress.ess[0])
        with np.errstate(all="ignore"):
            if not (operands := measures.operands(k, regression.shares, means, sizes)):
                return cls(math.nan, [], None, 1.0)
            effects = regression.effects(measures.combined_influence(k, operands))
            effects = _with_rows(effects, measures.baseline_effects(k, regression.shares))
        comparison, values = measures.indicators[k].comparison, [one.value for one in operands]
        value = comparison.of(*values) if comparison else values[0]
        return cls(value, operands, effects, stress.tail_factors[0, k])


def _with_rows(effects: Effects, more: Any) -> Effects:
    return effects._replace(rows=effects.rows + more)


def band_limits(
    measures: Measures, batch: Batch, values: Floats, level: float, checkpoint: Callable[[], None]
) -> Floats:
    """(stresses, keys, 2), by the sandwich; NaN where the data or the indicator give no band."""
    limits = np.full((*values.shape, 2), np.nan)

    def of_key(k: int) -> None:
        if np.isfinite(values[:, k]).any() and not measures.indicators[k].needs_bootstrap:
            checkpoint()
            limits[:, k] = _limits_of_key(measures, k, batch, level)

    measures.each(of_key, range(len(measures.keys)))
    return np.where(np.isfinite(values)[..., None], limits, np.nan)


def prepare_bands(measures: Measures, regressions: list[StressRegression]) -> None:
    """Ask for the sums that bands need and that do not depend on the values."""

    def of_key(k: int) -> None:
        if measures.indicators[k].is_quick and (count := len(measures.groups(k))) <= 2:
            _ = Sandwich(regressions, measures.columns_of(k, range(count))[1]).lines

    measures.each(of_key, range(len(measures.keys)))


def _limits_of_key(measures: Measures, k: int, batch: Batch, level: float) -> list[Limits]:
    sizes = measures.part_sizes(k, batch.support_ess, batch.ess)
    is_widest = measures.indicators[k].across_groups and len(measures.groups(k)) > 2

    def values_under(at: int) -> Floats:
        return measures.part_values(k, batch.regressions[at].tilt.weights, batch.means[at])

    values = measures.each(values_under, range(len(sizes)))
    parts = [measures.deciding_parts(k, own) for own in values]
    gaps = {
        at: _WidestGap(measures, k, values[at], sizes[at], level)
        for at in range(len(sizes))
        if is_widest and parts[at]
    }
    parts = [gaps[at].parts if at in gaps else own for at, own in enumerate(parts)]
    limits = [_NO_BAND] * len(sizes)
    with np.errstate(all="ignore"):
        found = _noises(measures, k, batch, sizes, parts)
    for at, (operands, (each, correlations)) in found.items():
        noises = [one._replace(tail_factor=batch.tail_factors[at, k]) for one in each]
        if at in gaps:
            limits[at] = gaps[at].limits(operands, Noises(noises, correlations))
        else:
            correlation, own = correlations[0, len(operands) - 1], noises[: len(operands)]
            limits[at] = key_limits(measures, k, operands, own, correlation, level)
    indicator = measures.indicators[k]
    if indicator.side and indicator.side.counts_rows and not indicator.of_groups:
        paired = {at: noises.each[0] for at, (_, noises) in found.items()}
        for at, wider in _limits_of_two_rates(measures, k, batch, paired, level):
            limits[at] = _hull(limits[at], wider)
    return limits


def _limits_of_two_rates(
    measures: Measures, k: int, batch: Batch, paired: dict[int, Noise], level: float
) -> Iterator[tuple[int, Limits]]:
    """Under each stress where a `Versus` rests on few events, what its band must reach too."""
    sides, keys = measures.sides, measures.sides_of(k)
    sizes = [sides.part_sizes(i, batch.support_ess, batch.ess) for i in keys]
    scarce = []
    for at, noise in paired.items():
        both = [
            sides.linearised(i, batch.means[at], own[at])[0]
            for i, own in zip(keys, sizes, strict=True)
        ]
        if noise.error <= _ROUNDING:
            # Two models that agree on every row at hand need not agree on all.
            reach = rate_margins(0.0, 0.0, min(one.rows for one in both), level).above
            yield at, (both[0].value - both[1].value - reach, both[0].value - both[1].value + reach)
        elif any(_is_scarce(sides, keys[0], one) for one in both):
            scarce.append(at)
    parts = [[0] if at in scarce else [] for at in range(len(batch.ess))]
    with np.errstate(all="ignore"):
        found = [_noises(sides, i, batch, own, parts) for i, own in zip(keys, sizes, strict=True)]
    for at in scarce:
        operands, noises = [own[at][0][0] for own in found], [own[at][1].each[0] for own in found]
        a, b = (one.error for one in noises)
        correlation = (a**2 + b**2 - paired[at].error ** 2) / (2 * a * b) if a * b else 0.0
        yield at, _newcombe(sides, keys[0], operands, noises, correlation, level)


def _newcombe(
    measures: Measures,
    k: int,
    operands: Sequence[Operand],
    noises: Sequence[Noise],
    correlation: float,
    level: float,
) -> Limits:
    """The interval of one rate minus another, where a few events say little of their variance."""
    if not correlation < 1 - 1e-9:
        return _NO_BAND
    reaches = [_margins(measures, k, *pair, level) for pair in zip(operands, noises, strict=True)]
    return combined_limits(
        operator.sub, (operands[0].value, operands[1].value), reaches, correlation
    )


def _hull(first: Limits, second: Limits) -> Limits:
    return float(np.fmin(first[0], second[0])), float(np.fmax(first[1], second[1]))


def _noises(
    measures: Measures, k: int, batch: Batch, sizes: Floats, parts: list[list[int]]
) -> dict[int, tuple[list[Operand], Noises]]:
    """Under each stress that has any `parts`, their operands and those operands' noises."""
    places = [at for at, own in enumerate(parts) if own]

    def scored(at: int) -> tuple[list[Operand], Noises]:
        """An influence function that depends on the weights is a column of its own."""
        regression = batch.regressions[at]
        operands = measures.operands(k, regression.shares, batch.means[at], sizes[at], parts[at])
        if measures.indicators[k].against_baseline:
            own = (regression.effects(one.influence) for one in operands)
            before = (measures.baseline_effects(k, regression.shares, part) for part in parts[at])
            noises = noises_of(*map(_with_rows, own, before))
        else:
            sandwich = Sandwich([regression], [one.influence for one in operands])
            (noises,) = sandwich.noises(np.eye(len(operands))[None])
        return [one._replace(influence=np.empty(0)) for one in operands], noises

    if not (places and measures.indicators[k].is_quick):
        return dict(zip(places, measures.each(scored, places), strict=True))
    used, columns = measures.columns_of(k, {part for own in parts for part in own})
    operands = {at: measures.linearised(k, batch.means[at], sizes[at], parts[at]) for at in places}
    functions = np.zeros((len(parts), max(map(len, parts)), len(used)))
    for at, own in operands.items():
        functions[at, : len(own)] = [one.influence[used] for one in own]
    noises = Sandwich(batch.regressions, columns).noises(functions)
    return {at: (operands[at], noises[at]) for at in places}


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


class _WidestGap:
    """The band of the highest group against the lowest, which is the widest gap of any pair.

    So it is at least each pair's limit towards parity, with the risk shared among the pairs
    (Bonferroni), and at most the furthest of their other limits. Rough errors tell which pairs
    give those two, and only their groups, the `parts`, take a pass over the rows.
    """

    def __init__(
        self, measures: Measures, k: int, values: Floats, sizes: Floats, level: float
    ) -> None:
        comparison = measures.indicators[k].comparison
        assert comparison is not None
        self._key, self._level, self._is_ratio = (measures, k), level, comparison.ratio
        tests = comparison.tests or math.comb(int(np.isfinite(values).sum()), 2)
        self._shared_level = 1 - (1 - level) / tests
        centres, errors, can_vouch = _rough_errors(measures, k, values, sizes)
        first, second = measures.deciding_parts(k, values)
        self._sure = {(first, second)}
        # A small group's rough error may be far too low, so the large ones are tried alone too.
        for among in (can_vouch, can_vouch & (sizes >= FEWEST_ROWS)):
            if among.sum() >= 2:
                reach = -normal_quantile(self._shared_level)
                self._sure.add(comparison.furthest(np.where(among, centres, np.nan), errors, reach))
        pairs = self._sure | {comparison.furthest(centres, errors, normal_quantile(level))}
        self._pairs = sorted(pair for pair in pairs if np.isfinite(values[list(pair)]).all())
        self.parts = sorted({at for pair in self._pairs for at in pair})

    def limits(self, operands: list[Operand], noises: Noises) -> Limits:
        def of_pair(pair: tuple[int, int]) -> list[Limits]:
            a, b = map(self.parts.index, pair)
            known = [operands[a], operands[b]], [noises.each[a], noises.each[b]]
            at = partial(key_limits, *self._key, *known, noises.correlations[a, b])
            return [at(self._shared_level) if pair in self._sure else _NO_BAND, at(self._level)]

        # With the sign, larger is further from parity.
        sign, ends = -1 if self._is_ratio else 1, np.array(list(map(of_pair, self._pairs)))
        near, far = (sign * ends[:, 0]).min(axis=1), (sign * ends[:, 1]).max(axis=1)
        if np.isnan(near).all():
            return _NO_BAND
        # A group with no band could be anywhere.
        furthest = np.nan_to_num(far, nan=np.inf, posinf=np.inf).max()
        low, high = sorted(sign * np.array([np.nanmax(near), furthest]))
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
    measures: Measures, k: int, estimates: tuple[Estimate, Estimate], level: float
) -> Limits:
    """The paired band of a key under one stress minus the same under another."""
    if not all(estimate.operands for estimate in estimates):
        return _NO_BAND
    value = estimates[0].value - estimates[1].value
    first, second = (estimate.effects for estimate in estimates)
    factor = max(estimate.tail_factor for estimate in estimates)
    reach = margins(first.plus(second.times(-1)).noise._replace(tail_factor=factor), level)
    low, high = value - reach.below, value + reach.above
    operands = [estimate.operands[0] for estimate in estimates]
    if measures.indicators[k].comparison or not any(_is_scarce(measures, k, o) for o in operands):
        return low, high
    noises, correlations = noises_of(first, second)
    return _hull((low, high), _newcombe(measures, k, operands, noises, correlations[0, 1], level))


def _margins(measures: Measures, k: int, operand: Operand, noise: Noise, level: float) -> Margins:
    indicator, operand = (
        measures.indicators[k],
        operand._replace(rows=operand.rows / noise.design_effect),
    )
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
    elif is_flat and (indicator.side or indicator.against_baseline) and not indicator.is_row_value:
        # The same difference on every row, or no change of the weights, is no matter of chance.
        return Margins(0.0, 0.0)
    elif is_flat:
        return Margins(*_NO_BAND)
    elif indicator.counts_rows and operand.rows > 0:
        further = conditional_factor(_events(operand), FEWEST_EVENTS, level)
        factors = (further, 1.0) if operand.value < 0.5 else (1.0, further)
        reach = Margins(*map(operator.mul, reach, factors))
    return reach


def _is_scarce(measures: Measures, k: int, operand: Operand) -> bool:
    """Whether a share of rows has so few of the rarer outcome that Wilson's interval is needed."""
    is_rate = measures.indicators[k].counts_rows and operand.rows > 0
    return is_rate and _events(operand) < FEWEST_EVENTS


def _events(operand: Operand) -> float:
    return operand.rows * min(operand.value, 1 - operand.value)
