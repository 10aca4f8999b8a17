"""The summary of a column with many values: moments per bin, and a bound on what they miss.

The range is mapped onto [1, 2^octaves), where the leading bits of a float number its bin: bins are
even within an octave and twice as wide in the next. One octave suits an ordinary column; more of
them give a skewed column fine bins at the end where its tilts are steep.

In a bin, exp(ξx) is a polynomial of low degree to within rounding, so a few moments replace the
bin's rows. A panel of bins is in turn replaced by masses on its Chebyshev nodes.
"""

import math
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from numpy.polynomial import chebyshev

from ethik_widget.engine import fast
from ethik_widget.engine.arrays import Floats, Ints
from ethik_widget.engine.summaries.statistics import Statistics
from ethik_widget.engine.sums import add_up, blocks

NODES = 14
# Long enough that two threads seldom wait for each other at the interpreter's lock.
BLOCK = 1 << 18
MOST_OCTAVES = 60
# The steepest tilt, in e-folds across the first octave, that a grid is laid out for.
STEEPEST = 22.0
_MANTISSA_BITS = 52
# Interpolating twice cannot miss by more than this multiple of the function's largest value.
_WORST_ERROR = 8.0
_EPSILON = float(np.finfo(float).eps)


@dataclass(frozen=True)
class Grid:
    """Bins that start at one end of the range (`anchor`: 0 the minimum, 1 the maximum)."""

    anchor: int
    octaves: int
    panels: int  # per octave
    bins: int  # per octave
    degree: int

    @cached_property
    def length(self) -> float:
        """Just short of the octaves' span, so that the far extreme falls in the last bin."""
        return (2.0**self.octaves - 1) * (1 - 2.0**-40)

    @cached_property
    def _half_widths(self) -> Floats:
        return np.repeat(2.0 ** np.arange(self.octaves), self.panels) / (2 * self.panels)

    @cached_property
    def _centres(self) -> Floats:
        return np.cumsum(2 * self._half_widths) - self._half_widths

    def _from_both_ends(self, offsets: Floats) -> Floats:
        both = np.array([offsets, self.length - offsets]) / self.length
        return both[::-1].copy() if self.anchor else both

    @cached_property
    def distances(self) -> Floats:
        nodes = self._centres[:, None] + self._half_widths[:, None] * chebyshev.chebpts1(NODES)
        return self._from_both_ends(nodes.ravel())

    @cached_property
    def _panels(self) -> tuple[Floats, Floats, Floats]:
        """As shares of the range: centres from both ends, half-widths, and a row's rounding."""
        rounding = 4 * _EPSILON * (self._centres + self._half_widths + 1)
        centres = self._from_both_ends(self._centres)
        return centres, self._half_widths / self.length, rounding / self.length

    def masses(
        self,
        values: Floats,
        stats: Statistics,
        minimum: float,
        maximum: float,
        at_anchor: Floats | None = None,
    ) -> Floats:
        """Masses (channels, nodes). `at_anchor` sums any further rows that lie on the anchor."""
        origin, end = (maximum, minimum) if self.anchor else (minimum, maximum)
        channels, powers = len(stats.channels), self.degree + 1
        size = math.ceil(len(values) / math.ceil(len(values) / BLOCK))
        factor, bins = self.length / (end - origin), self.octaves * self.bins
        # The same buffers for all the blocks: fresh memory costs more than the arithmetic in it.
        all_codes, all_within = np.empty(size, np.int64), np.empty(size)

        def moments_of(run: slice) -> Floats:
            block = np.ascontiguousarray(values[run])
            codes, within = all_codes[: len(block)], all_within[: len(block)]
            find_bins(block, origin, factor, self.bins, codes, within)
            return stats.moments(codes, within, bins, powers, run.start)

        moments = add_up(map(moments_of, blocks(len(values), size)))
        to_masses = _moments_to_masses(self.bins // self.panels, self.degree)
        masses = (moments.reshape(-1, len(to_masses)) @ to_masses).reshape(channels, -1)
        if at_anchor is not None:
            first_row = (-0.5) ** np.arange(powers) @ to_masses[:powers]
            masses[:, :NODES] += np.outer(at_anchor, first_row)
        return masses

    def error_bounds(
        self, masses: Floats, ends: np.ndarray, rates: Floats, gaps: Floats
    ) -> tuple[Floats, Floats]:
        """How far the nodes' sums can be from the rows', with weights exp(−rate · distance).

        `masses` (sides, channels, nodes) holds channels that are never negative, and `ends` says
        which end each side is measured from. Returns bounds on the error in each channel's sum,
        (sides, points, channels), and in channel 0's sum of (distance − gap), (sides, points).
        """
        centres, half, rounding = self._panels
        centres, rate = centres[ends, None], rates[..., None]
        # Interpolation at k Chebyshev nodes misses by at most 2 (h/2)ᵏ max|f⁽ᵏ⁾| / k!.
        order = self.degree + 1
        reach = rate * (half / 2)
        in_bin = _power(reach * (self.panels / self.bins), order) * (2 / math.factorial(order))
        in_panel = _power(reach, NODES) * (4 / math.factorial(NODES))
        in_bin, in_panel = np.minimum(in_bin, _WORST_ERROR), np.minimum(in_panel, _WORST_ERROR)
        peak = np.exp(rate * (half - centres))
        panel_masses = np.abs(masses.reshape(*masses.shape[:2], -1, NODES).sum(axis=-1))
        missed = peak * (in_bin + in_panel)
        slope = peak * (order * in_bin + NODES * in_panel) / np.maximum(rate, 1e-300)
        # Mapping the rows onto the grid rounds them too.
        moment = missed * (np.abs(centres - gaps[..., None]) + half) + slope + peak * rounding
        by_panel = panel_masses.transpose(0, 2, 1)
        return missed @ by_panel, (moment @ by_panel[..., :1])[..., 0]


@fast.compiled
def find_bins(
    values: Floats, origin: float, factor: float, bins: int, codes: Ints, within: Floats
) -> None:
    """Fill in each value's bin, and its place in that from −½ to ½. An octave has `bins`."""
    np.subtract(values, origin, out=within)
    within *= factor
    within += 1.0
    spare_bits, bits = _MANTISSA_BITS - bins.bit_length() + 1, within.view(np.int64)
    np.right_shift(bits, spare_bits, out=codes)
    codes -= np.float64(1.0).view(np.int64) >> spare_bits
    # The remaining bits, read as a float of their own, say where in its bin a row lies.
    bits &= (1 << spare_bits) - 1
    bits |= np.float64(bins).view(np.int64)
    within -= bins + 0.5


def grid_for(anchor: int, steepness: float) -> Grid:
    """The cheapest grid for tilts of up to `steepness` e-folds across the range."""
    octaves = _octaves(steepness)
    if octaves > 3:
        return _grid(anchor, octaves, 4, 512, 3)
    return _grid(anchor if octaves > 1 else 0, octaves, 8, 1024, 3)


def fine_grid(anchor: int, steepness: float) -> Grid:
    """A grid with room to spare, for tilts that the first one could not vouch for."""
    return _grid(anchor, min(-(-_octaves(steepness) // 4) * 4 + 4, MOST_OCTAVES), 8, 512, 4)


_grid = cache(Grid)


def _octaves(steepness: float) -> int:
    wanted = math.log2(1 + min(steepness, 1e300) / STEEPEST)
    return min(max(math.ceil(wanted), 1), MOST_OCTAVES)


def _power(base: Floats, exponent: int) -> Floats:
    """By repeated squaring, many times faster than `np.power`."""
    if exponent == 1:
        return base
    half = _power(base * base, exponent // 2)
    return half * base if exponent % 2 else half


@cache
def _moments_to_masses(bins: int, degree: int) -> Floats:
    """The linear map from the moments of a panel's bins to its nodes, (bins × powers, NODES)."""
    knots = chebyshev.chebpts1(degree + 1) / 2
    to_knots = np.linalg.inv(np.vander(knots, increasing=True))
    places = (np.arange(bins)[:, None] + 0.5 + knots) * (2 / bins) - 1
    to_nodes = np.linalg.inv(chebyshev.chebvander(chebyshev.chebpts1(NODES), NODES - 1))
    lagrange = chebyshev.chebvander(places, NODES - 1) @ to_nodes
    return np.asarray(to_knots @ lagrange).reshape(-1, NODES)
