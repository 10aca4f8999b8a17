"""A column's exact mean, spread and tails, with only its ends sorted."""

import math
from typing import NamedTuple

import numpy as np

from ethik_widget.engine.arrays import Floats
from ethik_widget.engine.diagnostics import LONG_TAIL
from ethik_widget.engine.fast import compiled
from ethik_widget.engine.sums import blocks

# Long enough that two threads seldom wait for each other at the interpreter's lock.
BLOCK = 1 << 19
LANES = 512
# Up to this many values, one sort is quicker than a few partitions.
_SORTED_WHOLE = 8000
# Up to this length a partition of the whole column beats sieving it first.
SHORT = 1500
_MOST_PROBES = 8192
# Cumulated weights that differ from α by less than this share of the total reach it.
ROUNDING = 1e-12


class End(NamedTuple):
    """One end of a column: its α quantile, the mean of the α beyond it, and its last value."""

    quantile: float
    mean: float
    extreme: float
    # The mean excess of the last √n values over the one before them, if it was measured.
    excess: float = math.inf

    def mirrored(self) -> "End":
        return End(-self.quantile, -self.mean, -self.extreme, self.excess)


class Spread(NamedTuple):
    """What the τ rule needs to know of a column."""

    mean: float
    sd: float
    low: End
    high: End
    two_valued: bool

    @property
    def short_tails(self) -> tuple[bool, bool]:
        """Whether the low tail, and the high one, are known to be short."""
        return self.low.excess < LONG_TAIL * self.sd, self.high.excess < LONG_TAIL * self.sd


def spread(values: Floats, weights: Floats | None, alpha: float) -> Spread:
    """Describe finite values with positive weights.

    Quantiles are NumPy's default linear ones, or `inverted_cdf` with weights.
    """
    if weights is None:
        low, high = _plain_tails(values, alpha)
    else:
        low = weighted_tail(values, weights, alpha, upper=False)
        high = weighted_tail(values, weights, alpha, upper=True)
    least, most = low.extreme, high.extreme
    if least == most:
        return Spread(least, 0.0, low, high, False)
    mean, sd = _moments(values, weights, low, high)
    two_valued = len(set(values[:16].tolist())) <= 2 and bool(
        ((values == least) | (values == most)).all()
    )
    return Spread(min(max(mean, least), most), sd, low, high, two_valued)


def share_spread(ones: float, zeros: float, alpha: float, *, weighted: bool) -> Spread:
    """The `spread` of a 0/1 column, from how many (or how much weight) it has of each."""
    total = ones + zeros
    share = ones / total
    if not ones or not zeros:
        end = End(share, share, share)
        return Spread(share, 0.0, end, end, False)
    if weighted:
        lower = float(zeros < (alpha - ROUNDING) * total)
        upper = float(ones > (alpha + ROUNDING) * total)
    else:
        lower, upper = (
            min(max(q * (total - 1) - (zeros - 1), 0.0), 1.0) for q in (alpha, 1 - alpha)
        )
    low = End(lower, max(1 - zeros / total / alpha, 0.0), 0.0)
    high = End(upper, min(share / alpha, 1.0), 1.0)
    return Spread(share, math.sqrt(share * zeros / total), low, high, True)


def counted_quantile(weights: Floats, q: float, *, weighted: bool) -> Floats:
    """A quantile of each of several columns, from their weight on the values 0, 1, 2…"""
    below = np.cumsum(weights, axis=1)
    total = below[:, -1:]
    if weighted:
        return np.asarray((below < (q - ROUNDING) * total).sum(axis=1), dtype=float)
    position = q * (total - 1)
    place = np.floor(position)
    lower, upper = ((below <= rank).sum(axis=1) for rank in (place, np.ceil(position)))
    return np.asarray(lower + (position - place)[:, 0] * (upper - lower))


def mid_ranks(values: Floats, weights: Floats | None) -> Floats:
    """For each value, the share of the weight below it plus half of the share equal to it."""
    codes = np.unique(values, return_inverse=True)[1]
    mass = np.bincount(codes, weights)
    below = np.cumsum(mass)
    return np.asarray((below - mass / 2) / below[-1])[codes]


def _moments(values: Floats, weights: Floats | None, low: End, high: End) -> tuple[float, float]:
    """Mean and standard deviation, about a pivot where an offset would cost digits."""
    pivot, width = low.quantile / 2 + high.quantile / 2, high.extreme - low.extreme
    pivot *= abs(pivot) > high.quantile - low.quantile
    # A power of two rescales without rounding, and keeps squares from overflowing or vanishing.
    unit = 1.0 if 1e-100 < width < 1e100 else math.ldexp(0.5, math.frexp(width)[1])
    sums = np.zeros((2, LANES))
    for run in blocks(len(values), BLOCK):
        deviations = values[run] - pivot if pivot else np.ascontiguousarray(values[run])
        if unit != 1.0:
            deviations = deviations / unit
        weighted = deviations if weights is None else deviations * weights[run]
        sums += sum_in_lanes(weighted, deviations, LANES)
    first, second = sums.sum(axis=1).tolist()
    total = len(values) if weights is None else float(weights.sum())
    shift = first / total
    return pivot + shift * unit, math.sqrt(max(second / total - shift * shift, 0.0)) * unit


@compiled
def sum_in_lanes(weighted: Floats, values: Floats, lanes: int) -> Floats:
    """Σ weighted and Σ weighted·values, (2, lanes). Row i is added to lane i mod `lanes`.

    A compiled loop can keep that order, so that the two agree to the bit.
    """
    sums, over = np.empty((2, lanes)), len(values) % lanes
    for own, terms in zip(sums, (weighted, weighted * values), strict=True):
        terms[: len(terms) - over].reshape(-1, lanes).sum(axis=0, out=own)
        own[:over] += terms[len(terms) - over :]
    return sums


def _plain_tails(values: Floats, alpha: float) -> tuple[End, End]:
    n = len(values)
    if n == 1:
        return (End(*[float(values[0])] * 3),) * 2
    count = max(int(alpha * n), math.isqrt(n)) + 2
    ends = _sieve(values, count) if n > SHORT else values
    if len(ends) > max(_SORTED_WHOLE, 2 * count):
        ends = np.partition(ends, count)
        ends[count:].partition(-count)
        sides = [_partly_sorted(side, math.isqrt(n)) for side in (ends[:count], -ends[-count:])]
    else:
        ends = np.sort(ends)
        sides = [ends[:count], -ends[::-1][:count]]
    low, high = (_plain_tail(side, n, alpha) for side in sides)
    return low, high.mirrored()


def _partly_sorted(values: Floats, few: int) -> Floats:
    """In place, with the first `few` + 1 and the last three where a sort would put them."""
    values.partition(-3)
    values[-3:].sort()
    if few < len(values) - 3:
        values[:-3].partition(few)
    values[:few].sort()
    return values


def probes_of(values: Floats) -> Floats:
    """Evenly spaced values, in order."""
    return np.sort(values[:: max(len(values) // _MOST_PROBES, math.isqrt(len(values)) // 4, 1)])


def probe_beyond(share: float, probes: int) -> int:
    """Which sorted probe almost surely has that share of the column at or before it."""
    return min(int(share * probes + 4 * math.sqrt(share * probes * (1 - share))) + 2, probes - 1)


def _sieve(values: Floats, count: int) -> Floats:
    """A much shorter array with the same `count` smallest and `count` largest values."""
    probes = probes_of(values)
    place = probe_beyond(count / len(values), len(probes))
    low, high = float(probes[place]), float(probes[-1 - place])
    if low > high:
        return values
    parts = [
        outside(np.ascontiguousarray(values[run]), low, high) for run in blocks(len(values), BLOCK)
    ]
    below = sum(np.count_nonzero(part < low) for part in parts)
    for cut, found in ((low, below), (high, sum(map(len, parts)) - below)):
        if found < count:
            # Usually the cut is a value that many rows share, such as zero.
            if np.count_nonzero(values == cut) < count - found:
                return values
            parts.append(np.full(count - found, cut))
    return np.concatenate(parts)


@compiled
def outside(values: Floats, low: float, high: float) -> Floats:
    return values.take(((values < low) | (values > high)).nonzero()[0])


def _plain_tail(least: Floats, n: int, alpha: float) -> End:
    """From the smallest of n values, in order at least at both ends."""
    position, whole, few = alpha * (n - 1), int(alpha * n), math.isqrt(n)
    place = int(position)
    extreme, below, above, cut = map(least.item, (0, place, place + 1, whole))
    mean = cut + float((least[:whole] - cut).sum()) / (alpha * n)
    excess = float((least[few] - least[:few]).sum()) / few
    return End(below + (position - place) * (above - below), max(mean, extreme), extreme, excess)


def weighted_tail(values: Floats, weights: Floats, alpha: float, *, upper: bool) -> End:
    total = float(weights.sum())
    if upper:
        values = -values
    if len(values) > SHORT:
        probes = probes_of(values)
        cut = probes[probe_beyond(min(1.5 * alpha, 1.0), len(probes))]
        # The rows on the cut, which may be most of the column, count as one.
        rows = np.flatnonzero(values < cut)
        kept = np.append(weights[rows], (weights * (values == cut)).sum())
        if kept.sum() > (alpha + 2 * ROUNDING) * total:
            values, weights = np.append(values[rows], cut), kept
    order = np.argsort(values)
    values, weights = values[order], weights[order]
    # `inverted_cdf` is not symmetric: a tie with α goes to the lower value at both ends.
    reach = (alpha + (ROUNDING if upper else -ROUNDING)) * total
    place = min(int(np.searchsorted(np.cumsum(weights), reach)), len(values) - 1)
    cut, extreme = float(values[place]), float(values[0])
    mean = cut + float(((values[:place] - cut) * weights[:place]).sum()) / (alpha * total)
    tail = End(cut, max(mean, extreme), extreme)
    return tail.mirrored() if upper else tail
