"""Tilt many columns to many targets: on their summaries, and on their rows where those fail."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ethik_widget.engine.arrays import Floats, Ints, Mask
from ethik_widget.engine.summaries.bins import fine_grid
from ethik_widget.engine.summaries.columns import Column
from ethik_widget.engine.summaries.rates import solve_rates
from ethik_widget.engine.summaries.statistics import Statistics
from ethik_widget.engine.summaries.summaries import Summary

# A target is met within this many standard deviations under the weights, all errors counted.
ACCURACY = 9e-10
# The largest relative error allowed in the weight of a support, and in its sum of squares.
SUPPORT_ACCURACY = 1e-8
SQUARES_ACCURACY = 1e-6
# Points × nodes that are solved together: about what the processor's cache holds.
BATCH_CELLS = 1 << 17
_ROUNDING = 4 * float(np.finfo(float).eps)


class _Side(NamedTuple):
    """The points of one column that lean toward one of its ends."""

    column: int
    end: int
    points: Ints
    summary: Summary


class Tilts:
    """The solutions for `targets` (columns, points), on the rows that each column moves.

    A row at distance d from the `ends` that a point leans toward (0 the minimum, 1 the maximum;
    d as a share of the range) has the factor exp(−rate · d). `sums` holds the channels' sums with
    those factors and `squares` the sums of the squared weights; `gaps` and `variances` are the
    mean and variance of d, and `crosses` the channels' sums with a further factor d − gap. All are
    NaN where a target is not `feasible`.
    """

    def __init__(self, columns: Sequence[Column], stats: Statistics, targets: Floats) -> None:
        self.columns, self.stats, self.targets = columns, stats, targets
        minimum, _, mean, _, maximum, _ = np.array([c.extent for c in columns]).T[..., None]
        self.widths = maximum - minimum
        self.ends = (targets > mean).astype(np.intp)
        extreme = np.where(self.ends, maximum, minimum)
        inside = np.where(self.ends, maximum - targets, targets - minimum)
        # The cap matters for a column whose values differ by little more than rounding.
        on_face = np.abs(inside) <= np.minimum(_ROUNDING * np.abs(extreme), self.widths / 1000)
        self.still: Mask = targets == mean
        on_face &= ~self.still
        self.feasible: Mask = self.still | on_face | (inside > 0)
        self.gaps = np.where(on_face, 0.0, inside / np.where(self.widths > 0, self.widths, 1.0))
        self.rates, self.variances = np.full((2, *targets.shape), np.nan)
        self.sums, self.crosses = np.full((2, *targets.shape, len(stats.channels)), np.nan)
        self.squares = np.full((*targets.shape, len(stats.squares)), np.nan)
        self._pending = self.feasible & ~self.still & ~on_face

        with np.errstate(all="ignore"):
            self._take_faces(on_face)
            self._solve_all(self._sides())
            if self._pending.any():
                self._solve_all(self._finer_sides())
        for column, point in np.argwhere(self._pending):
            self._solve_on_rows(column, point)

    def _take_faces(self, on_face: Mask) -> None:
        places = np.nonzero(on_face)
        if len(places[0]):
            faces = zip(places[0].tolist(), self.ends[places].tolist(), strict=True)
            sums = np.array([self.columns[column].face(end) for column, end in faces])
            self.sums[places], self.squares[places] = sums, sums[:, self.stats.squares]
            self.rates[places], self.variances[places] = np.inf, 0.0

    def _sides(self) -> Iterator[_Side]:
        for end in (0, 1):
            leaning = self._pending & (self.ends == end)
            for column in np.flatnonzero(leaning.any(axis=1)).tolist():
                summary = self.columns[column].summary
                assert summary is not None, "a constant column has no target inside its range"
                yield _Side(column, end, leaning[column].nonzero()[0], summary)

    def _finer_sides(self) -> Iterator[_Side]:
        for side in self._sides():
            if side.summary.grid is not None:
                # The rate is at most about log(n) / gap, since the extreme row is never lighter.
                grid = fine_grid(side.end, 16 / self.gaps[side.column, side.points].min())
                yield side._replace(summary=self.columns[side.column].on_grid(grid))

    def _solve_all(self, sides: Iterator[_Side]) -> None:
        alike: dict[object, list[_Side]] = defaultdict(list)
        for side in list(sides):
            nodes = side.summary.masses.shape[1]
            most = max(BATCH_CELLS // nodes, 1)
            for first in range(0, len(side.points), most):
                part = _Side(side.column, side.end, side.points[first : first + most], side.summary)
                alike[side.summary.grid or (nodes - 1).bit_length()].append(part)
        for group in alike.values():
            points = max(len(side.points) for side in group)
            nodes = max(side.summary.masses.shape[1] for side in group)
            # However few the points, the first guess needs room for its ladder of rates.
            size = max(BATCH_CELLS // (max(points, 6) * nodes), 1)
            for first in range(0, len(group), size):
                self._solve(group[first : first + size], points, nodes)

    def _solve(self, sides: list[_Side], points: int, nodes: int) -> None:
        """Shorter sides are padded with their last point, and with nodes of no mass."""
        chosen = np.empty((len(sides), points), np.intp)
        distances = np.zeros((len(sides), nodes))
        masses = np.zeros((len(sides), len(self.stats.channels), nodes))
        for row, side in enumerate(sides):
            chosen[row] = side.points[-1]
            chosen[row, : len(side.points)] = side.points
            own = side.summary.masses.shape[1]
            distances[row, :own] = side.summary.distances[side.end]
            masses[row, :, :own] = side.summary.masses
        places = np.array([side.column for side in sides])[:, None], chosen
        gaps = self.gaps[places]
        rates, factors, variances, misses = solve_rates(distances, masses[:, 0], gaps)
        sums = factors @ masses.transpose(0, 2, 1)
        offsets = distances[:, None] - gaps[..., None]
        self.crosses[places] = np.multiply(offsets, factors, out=offsets) @ masses.transpose(
            0, 2, 1
        )
        square_masses = masses[:, self.stats.squares]
        squares = np.square(factors, out=factors) @ square_masses.transpose(0, 2, 1)

        sound = (sums[..., 0] > 0) & (squares[..., 0] > 0)
        if grid := sides[0].summary.grid:
            ends, sizes = np.array([side.end for side in sides]), self.stats.sizes
            in_sizes, in_mean = grid.error_bounds(masses[:, sizes], ends, rates, gaps)
            in_squares, _ = grid.error_bounds(square_masses, ends, 2 * rates, gaps)
            misses = misses + in_mean / sums[..., 0]
            sound &= (in_sizes <= SUPPORT_ACCURACY * sums[..., sizes]).all(axis=-1)
            sound &= (in_squares <= SQUARES_ACCURACY * squares).all(axis=-1)
        self._pending[places] = ~(sound & (misses <= ACCURACY * np.sqrt(variances)))
        self.rates[places], self.variances[places] = rates, variances
        self.sums[places], self.squares[places] = sums, squares

    def _solve_on_rows(self, column: int, point: int) -> None:
        """The fallback when no summary is accurate enough: the joint solver, on the rows."""
        from ethik_widget.engine.joint.pooled import projector_of

        values, stats = self.columns[column].rows()
        place = column, point
        weights = stats.weights
        weights = None if weights is None else weights * (len(values) / weights.sum())
        solved = projector_of([values], weights, values).solve(self.targets[place][None])
        rate = abs(float(solved.xi[0])) * float(self.widths[column, 0])
        distances = self.distances(column, point, values)
        factors = (distances == 0) * 1.0 if np.isinf(rate) else np.exp(-rate * distances)
        self.rates[place] = rate
        self.sums[place] = stats.weighted_by(factors)
        self.squares[place] = stats.weighted_by(factors * factors)[stats.squares]
        offsets = distances - self.gaps[place]
        self.crosses[place] = stats.weighted_by(factors * offsets)
        spread = stats.weighted_by(factors * offsets**2)[0]
        self.variances[place] = spread / self.sums[place][0]

    def distances(self, column: int, point: int, values: Floats) -> Floats:
        """How far these values are from the end that a point leans toward."""
        extent = self.columns[column].extent
        away = extent.maximum - values if self.ends[column, point] else values - extent.minimum
        return away / self.widths[column, 0]  # type: ignore[no-any-return]
