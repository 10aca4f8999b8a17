"""Sufficient statistics: the per-row quantities whose tilted sums give all of a sweep's results."""

from collections.abc import Sequence
from copy import copy
from typing import Any

import numpy as np

from ethik_widget.cache import Shared, cached_property
from ethik_widget.engine.arrays import Floats, Ints, Mask
from ethik_widget.engine.sums import add_up, blocks, sum_moments

BLOCK = 1 << 16
_MANY_CHANNELS = 8
_NONE = np.empty(0)


class Statistics(Shared):
    """One channel per quantity: w, w·g for each column g, and w and w² on each support.

    Channel 0 is w itself. `channels[0]` is None when the weights are equal, so that no column of
    ones is ever stored. `sizes` and `squares` give the channels of w and of w², first for all the
    rows and then for each support; `mean_channels` gives those of the columns.
    """

    def __init__(
        self, columns: Sequence[Floats] | Floats, supports: Mask, weights: Floats | None
    ) -> None:
        self.n_rows = supports.shape[1]
        self.weights = weights
        self._lay_out(columns, supports)
        self.lowest = np.array([column.min() for column in columns])
        self.highest = np.array([column.max() for column in columns])
        self.heaviest = 1.0 if weights is None else float(weights.max())
        self.lightest = 1.0 if weights is None else float(weights.min())

    def _lay_out(self, columns: Any, supports: Any) -> None:
        self.channels: list[Floats | None] = [self.weights]
        self.mean_channels = [self._add(column) for column in columns]
        self.sizes = [0, *(self._add_support(support, columns) for support in supports)]
        self.squares = self.sizes
        if self.weights is not None:
            self.squares = [self._add(self.channels[size]) for size in self.sizes]

    def with_column(self, column: Floats) -> "Statistics":
        """The same channels and one more, whose mean comes last."""
        more = copy(self)
        more.__dict__.pop("totals", None)
        more.channels = list(self.channels)
        more.mean_channels = [*self.mean_channels, more._add(column)]
        more.lowest = np.append(self.lowest, column.min())
        more.highest = np.append(self.highest, column.max())
        return more

    def _add(self, quantity: Floats | Mask | None) -> int:
        weighted = quantity if self.weights is None else self.weights * quantity  # type: ignore[operator]
        self.channels.append(np.asarray(weighted, dtype=float))
        return len(self.channels) - 1

    def _add_support(self, support: Mask, columns: Sequence[Floats] | Floats) -> int:
        for channel, column in zip(self.mean_channels, columns, strict=True):
            if (column[:32] == support[:32]).all() and (column == support).all():
                return channel
        return self._add(support)

    @cached_property
    def totals(self) -> Floats:
        """Each channel's sum over all the rows."""
        return np.array([self.n_rows if c is None else c.sum() for c in self.channels], dtype=float)

    def take(self, rows: Ints) -> "Statistics":
        """The same channels on some of the rows."""
        part = copy(self)
        part.__dict__.pop("totals", None)
        part.n_rows = len(rows)
        part.channels = [None if c is None else c.take(rows) for c in self.channels]
        part.weights = part.channels[0]
        return part

    def weighted_by(self, factors: Floats | Mask) -> Floats:
        """Each channel's sum, with one factor per row."""

        def sums(rows: slice) -> Floats:
            part = factors[rows].astype(float, copy=False)
            # einsum rather than dot, which would wake BLAS's threads.
            each = (
                part.sum() if c is None else np.einsum("i,i", part, c[rows]) for c in self.channels
            )
            return np.fromiter(each, float)

        return add_up(map(sums, blocks(self.n_rows, BLOCK)))

    def by_code(self, codes: Ints, size: int, start: int = 0) -> Floats:
        """Each channel's sum per code, shape (channels, size), for the rows from `start` on."""
        codes = np.asarray(codes, np.int64)
        if len(self.channels) < _MANY_CHANNELS or size > len(codes) // 100:
            return self.moments(codes, _NONE, size, 1, start)[..., 0]
        # Four sums a code, in turn, so that the rows of a common one do not wait on each other.
        turns = 4 * codes + (np.arange(len(codes)) & 3)
        sums = self.moments(turns, _NONE, 4 * size, 1, start)
        return np.asarray(sums.reshape(-1, size, 4).sum(axis=2))

    def moments(self, codes: Ints, within: Floats, size: int, powers: int, start: int) -> Floats:
        """Each channel's sums of withinᵖ per code, shape (channels, size, powers p)."""
        rows = slice(start, start + len(codes))
        own = [_NONE if c is None else np.ascontiguousarray(c[rows]) for c in self.channels]
        sums = np.empty((len(own) + 1, size, powers))
        # The channels go in pairs, whose moments lie together by code.
        for at in range(0, len(own), 2):
            pair = own[at], own[min(at + 1, len(own) - 1)]
            sums[at : at + 2] = sum_moments(codes, within, *pair, size, powers).transpose(2, 0, 1)
        return sums[:-1]

    def by_level(self, codes: Ints, levels: int) -> Floats:
        """`by_code` for all the rows, where −1 is missing and comes first."""
        return add_up(
            self.by_code(np.add(codes[rows], 1, dtype=np.intp), levels + 1, rows.start)
            for rows in blocks(len(codes), BLOCK)
        )

    def dense(self, rows: slice = slice(None)) -> Floats:
        """All the channels as one array, shape (channels, rows)."""
        ones = np.broadcast_to(1.0, self.n_rows)
        return np.array([(ones if c is None else c)[rows] for c in self.channels])

    def means(self, sums: Floats) -> Floats:
        """The columns' means, from the channels' sums on the last axis."""
        # Rounding must not carry a mean of squares below zero.
        return np.clip(sums[..., self.mean_channels] / sums[..., :1], self.lowest, self.highest)
