"""The design matrix Φ with the rows' prior weights, and every pass that is made over it.

Each pass is a function of one `DesignBlock`, put through `reduce` or `rowwise`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ethik_widget.cache import cached_property
from ethik_widget.engine import fast
from ethik_widget.engine.arrays import Floats, Ints, Mask
from ethik_widget.engine.joint.block import NARROW, DesignBlock
from ethik_widget.engine.rows import vectors
from ethik_widget.engine.rows.slices import Slicing, map_slices, reduce_slices
from ethik_widget.engine.sums import add, exp_in_place
from ethik_widget.engine.threads import threads_for

# The values in a slice's arrays, which then stay in the processor's cache.
_SLICE_VALUES = 400_000
# Tilts share one centre while their targets are within so many of their own spreads of it.
# Further out, moving the sums to each target would cost more than two digits.
_SHARED_CENTRE = 8


class Moments(NamedTuple):
    """Σw, Σwz and, if it was asked for, the mean of zzᵀ under the weights w."""

    total: float
    sums: Floats
    second: Any

    @property
    def first(self) -> Floats:
        """The mean of z."""
        return self.sums / self.total


@dataclass(frozen=True)
class Design:
    """`rows` is one block of all the rows, or a lazy vector that is a block on each partition."""

    rows: Any
    prior: Any = None  # at most 1; None when all are 1
    n_jobs: int = 1

    @classmethod
    def of(cls, columns: Sequence[Any] | np.ndarray, like: Any, n_jobs: int = 1) -> "Design":
        """`like` is any vector on the same rows."""
        n_jobs = vectors.threads_of(like, n_jobs)
        own = columns if isinstance(columns, np.ndarray) else list(columns)
        rows = vectors.rowwise(_block_of, like, own, n_jobs)
        return cls(vectors.alike(rows, *own), None, n_jobs)

    @property
    def n(self) -> int:
        return len(self.rows)

    @cached_property
    def k(self) -> int:
        return len(self.held.is_flag)

    @cached_property
    def held(self) -> DesignBlock:
        """The rows that are in memory: all of them, or the subsample of a partitioned table."""
        return getattr(self.rows, "subsample", self.rows)  # type: ignore[no-any-return]

    @cached_property
    def mass(self) -> float:
        return float(self.n if self.prior is None else self.prior.sum())

    @cached_property
    def bounds(self) -> tuple[Floats, Floats]:
        """The least and the greatest value of each column."""
        return vectors.extreme(DesignBlock.bounds, self.rows, _wider)  # type: ignore[no-any-return]

    @cached_property
    def is_numeric(self) -> Mask:
        return self.held.has_third_value(self.bounds)

    def take(self, index: Ints) -> "Design":
        prior = None if self.prior is None else self.prior[index]
        return replace(self, rows=self.rows.take(index), prior=prior)

    def reduce(
        self,
        function: Callable[..., Any],
        per_row: tuple[Any, ...],
        *arguments: Any,
        width: int = 1,
        merge: Any = add,
        keep: bool = True,
    ) -> Any:
        """`function(block, *per_row, *arguments)` on all the rows, `width` values a row."""
        sliced = self._slicing(width), function, merge, self.rows, per_row, arguments
        return vectors.reduce(reduce_slices, *sliced, merge=merge, keep=keep)

    def rowwise(
        self, function: Callable[..., Any], per_row: tuple[Any, ...], *arguments: Any
    ) -> Any:
        """The same for a function that gives a number for each row."""
        return vectors.rowwise(
            map_slices, self._slicing(1), function, self.rows, per_row, arguments
        )

    def along(self, direction: Floats, centre: Floats, *, absolute: bool = False) -> Floats:
        """⟨direction, zᵢ⟩ for every row or, if `absolute`, the sum of its terms' sizes."""
        return self.rowwise(_along, (), direction, centre, absolute)  # type: ignore[no-any-return]

    def squares(self, basis: Floats, centre: Floats) -> Floats:
        """‖basisᵀ zᵢ‖² for every row."""
        return self.rowwise(_squares, (), basis, centre)  # type: ignore[no-any-return]

    def weights(self, xi: Floats, centre: Floats) -> Floats:
        """priorᵢ·exp⟨ξ, zᵢ⟩."""
        return self.rowwise(_weights, (self.prior,), xi, centre, self._is_fast)  # type: ignore[no-any-return]

    def moments(self, weights: Floats, centre: Floats, *, second: bool = False) -> Moments:
        sums = self.reduce(_weighted_sums, ([weights],), centre, second)
        return _about(np.zeros((1, self.k)), *sums)[0]

    def moments_each(self, weights: Sequence[Floats], centres: Floats) -> list[Moments]:
        """The first two moments under m sets of weights, whose centres may be shared."""
        centre, width = shared_centre(centres), len(weights)
        sums = self.reduce(_weighted_sums, (list(weights),), centre, True, width=width)
        return _about(centres - centre, *sums)

    def tilted_moments(self, xi: Floats, targets: Floats) -> list[Moments]:
        """The moments about each target under priorᵢ·exp⟨ξ, Φᵢ − target⟩, for m tilts."""

        def together(at: Any) -> list[Moments]:
            centre = shared_centre(targets[at])
            shifts = targets[at] - centre
            arguments = xi[at], centre, -np.sum(xi[at] * shifts, axis=1), self._is_fast
            sums = self.reduce(
                _tilted_sums, (self.prior,), *arguments, width=len(shifts), keep=False
            )
            return _about(shifts, *sums)

        found, apart = {}, list(range(len(xi)))
        if self.k <= NARROW:
            found = dict(enumerate(together(slice(None))))
            spreads = np.sqrt(np.abs([one.second.diagonal() for one in found.values()]))
            apart = np.flatnonzero(~can_share_centre(targets, spreads)).tolist() * (len(xi) > 1)
        alone = vectors.each(lambda at: together([at])[0], apart, self.rows)
        found |= dict(zip(apart, alone, strict=True))
        return [found[at] for at in range(len(xi))]

    @property
    def _is_fast(self) -> bool:
        return fast.load_for(self.n)

    def _slicing(self, width: int) -> Slicing:
        held = self.held
        # Each slice costs some work for every pair of patterns, however few its rows.
        least = max([512, *(max(256 * own.table.shape[1], 1 << 15) for own in held.groups)])
        size = max(_SLICE_VALUES // (3 * width + len(held.dense)), least)
        return Slicing(size, threads_for(self.n * width, self.n_jobs))


def shared_centre(targets: Floats) -> Floats:
    """One of the targets, so that it is exact in a column where they all agree."""
    return np.asarray(targets[len(targets) // 2])


def can_share_centre(targets: Floats, spreads: Floats) -> Mask:
    """For each tilt, from its spread about its target in each column."""
    shifts = np.abs(targets - shared_centre(targets))
    return np.asarray((shifts <= _SHARED_CENTRE * spreads).all(axis=1))


def stacked(rows: Sequence[Floats]) -> Floats:
    """As one array of floats; a single row is not copied."""
    return np.asarray(rows[0], float)[None] if len(rows) == 1 else np.array(rows, float)


def _about(shifts: Floats, totals: Floats, firsts: Floats, seconds: Floats | None) -> list[Moments]:
    """From m tilts' sums about one centre, their moments about that centre plus each shift."""
    found = []
    for at, (shift, total, first) in enumerate(zip(shifts, totals, firsts, strict=True)):
        second = None if seconds is None else seconds[at] / (total or np.nan)
        if shift.any():
            first = first - total * shift
            if second is not None:
                crossed = np.outer(shift, first / total + shift / 2)
                second = second - crossed - crossed.T
        found.append(Moments(total, first, second))
    return found


def _block_of(like: Any, columns: Any, n_jobs: int) -> DesignBlock:
    return DesignBlock.of(columns, len(like), n_jobs)


def _wider(a: Any, b: Any) -> tuple[Floats, Floats]:
    return np.minimum(a[0], b[0]), np.maximum(a[1], b[1])


def _along(block: DesignBlock, direction: Floats, centre: Floats, absolute: bool) -> Floats:
    z = block.centred(centre)
    return (z.absolute().along(np.abs(direction[None])) if absolute else z.along(direction[None]))[
        0
    ]  # type: ignore[no-any-return]


def _squares(block: DesignBlock, basis: Floats, centre: Floats) -> Floats:
    return block.centred(centre).squared_lengths(basis)


def _weights(
    block: DesignBlock, prior: Floats | None, xi: Floats, centre: Floats, is_fast: bool
) -> Floats:
    return _tilted(block.centred(centre), prior, xi[None], np.zeros(1), is_fast)[0]  # type: ignore[no-any-return]


def _tilted(
    z: DesignBlock, prior: Floats | None, xi: Floats, offsets: Floats, is_fast: bool
) -> Floats:
    """prior·exp(⟨ξ, z⟩ + offset): the one place where ξ becomes weights on the rows."""
    weights = z.along(xi)
    if offsets.any():
        weights += offsets[:, None]
    if prior is not None and not prior.all():
        weights[:, prior == 0] = 0  # or an overflow there would make a NaN
    if is_fast:
        exp_in_place(weights.reshape(-1))
    else:
        np.exp(weights, out=weights)
    return weights if prior is None else np.multiply(weights, prior, out=weights)


def _tilted_sums(
    block: DesignBlock,
    prior: Floats | None,
    xi: Floats,
    centre: Floats,
    offsets: Floats,
    is_fast: bool,
) -> Any:
    z = block.centred(centre)
    return _sums(z, _tilted(z, prior, xi, offsets, is_fast), True)


def _weighted_sums(block: DesignBlock, weights: list[Floats], centre: Floats, second: bool) -> Any:
    return _sums(block.centred(centre), stacked(weights), second)


def _sums(z: DesignBlock, weights: Floats, second: bool) -> Any:
    seconds = z.second_moments(weights) if second else None
    return weights.sum(axis=1), z.first_moments(weights), seconds
