"""The design matrix Φ with the rows' prior weights, and every pass that the solver makes over it.

Each pass works on z = Φ − centre, formed a cache-sized block at a time. Centring on the target,
and not once on the mean, is what keeps an offset or an outlier from costing any precision.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from ethik_widget.solver.arrays import Floats, Ints, Mask
from ethik_widget.solver.sums import NARROW, Sums, blocks, reduce, tilt, weighted_sums

_BLOCK_VALUES = 80_000
_FLOAT_VALUES = 4_000_000  # past this, patterns are held as bytes and converted as they are used


class Moments(NamedTuple):
    """Σw, Σwz and, if it was asked for, the mean of zzᵀ under the weights w."""

    total: float
    sums: Floats
    second: Floats | None

    @property
    def first(self) -> Floats:
        """The mean of z."""
        return self.sums / self.total


@dataclass(frozen=True)
class Design:
    """Φ as dense columns, plus 0/1 columns held once for each distinct pattern (a cell)."""

    dense: Floats  # (dense columns, n)
    flags: np.ndarray  # (0/1 columns, cells)
    cell: Ints  # the cell of each row; empty when there are no flags
    is_flag: Mask  # (k,)
    prior: Floats | None = None  # positive; None when all are 1

    @classmethod
    def of(cls, columns: Sequence[np.ndarray] | np.ndarray, n: int) -> "Design":
        wide = len(columns) > NARROW
        is_flag = np.array([wide and _is_zero_one(column) for column in columns], dtype=bool)
        if isinstance(columns, np.ndarray) and not is_flag.any():
            # Passes over a few columns stored row by row are slower than one copy.
            dense = np.asarray(columns, dtype=float, order=None if wide else "C")
        else:
            dense = np.array(list(compress(columns, ~is_flag)), dtype=float)
        flags, cell = _distinct_patterns(list(compress(columns, is_flag)))
        return cls(dense.reshape(len(dense), n), flags, cell, is_flag)

    @property
    def n(self) -> int:
        return self.dense.shape[1]

    @property
    def k(self) -> int:
        return len(self.is_flag)

    @cached_property
    def mass(self) -> float:
        return float(self.n if self.prior is None else self.prior.sum())

    @cached_property
    def lightest(self) -> float:
        return 1.0 if self.prior is None else float(self.prior.min())

    @cached_property
    def bounds(self) -> tuple[Floats, Floats]:
        """The least and the greatest value of each column."""
        return (
            self._join(self.dense.min(axis=1), self.flags.min(axis=1, initial=1)),
            self._join(self.dense.max(axis=1), self.flags.max(axis=1, initial=0)),
        )

    def column(self, j: int) -> np.ndarray:
        place = np.count_nonzero(self.is_flag[:j] == self.is_flag[j])
        return self.flags[place][self.cell] if self.is_flag[j] else self.dense[place]

    def values(self, index: Ints | slice) -> Floats:
        """Φ at these rows, as a plain (k, rows) array."""
        dense = self.dense[:, index]
        values = np.empty((self.k, dense.shape[1]))
        values[~self.is_flag] = dense
        if len(self.flags):
            values[self.is_flag] = self.flags[:, self.cell[index]]
        return values

    def take(self, index: Ints) -> "Design":
        prior = None if self.prior is None else self.prior[index]
        dense = np.ascontiguousarray(self.dense[:, index])
        if not len(self.flags):
            return replace(self, dense=dense, prior=prior)
        cell = self.cell[index]
        used = np.bincount(cell, minlength=self.flags.shape[1]) > 0
        flags = self.flags.compress(used, axis=1)
        return Design(dense, flags, (used.cumsum() - 1)[cell], self.is_flag, prior)

    def along(self, direction: Floats, centre: Floats, *, absolute: bool = False) -> Floats:
        """⟨direction, zᵢ⟩ for every row or, if `absolute`, the sum of its terms' sizes."""
        if absolute:
            direction = np.abs(direction)
        scores = np.zeros(self.n)
        if len(self.flags):
            scores = self._flag_scores(direction, centre, absolute)[self.cell]
        part = direction[~self.is_flag]
        for block, z in self._dense(centre):
            scores[block] += np.dot(part, np.abs(z, out=z) if absolute else z)
        return scores

    def tilt(self, xi: Floats, centre: Floats) -> tuple[Floats, Moments]:
        """The weights priorᵢ·exp⟨ξ, zᵢ⟩ and their moments (second ones if narrow), in one pass."""
        return self._tilt(xi, centre, self.prior, self.k <= NARROW)

    def nudge(
        self, weights: Floats, step: Floats, centre: Floats, reach: float
    ) -> tuple[Floats, Moments]:
        """`tilt` at ξ + step from the weights at ξ, for narrow rows with |⟨step, zᵢ⟩| ≤ reach."""
        return self._tilt(step, centre, weights, True, reach=reach)

    def tilt_uncentred(self, xi: Floats, centre: Floats) -> tuple[Floats, Moments]:
        """`tilt` with first moments only, which centres the sums and not the rows.

        It is quicker, and loses the digits by which `centre` exceeds the columns' spread.
        """
        weights, (total, sums, _) = self._tilt(xi, None, self.prior, False, -float(xi @ centre))
        return weights, Moments(total, sums - total * centre, None)

    def moments(self, weights: Floats, centre: Floats, *, second: bool = False) -> Moments:
        parts = (weighted_sums(z, weights[at], second=second) for at, z in self._dense(centre))
        return self._with_flags(reduce(parts), weights, centre)

    def squares(self, basis: Floats, centre: Floats) -> Floats:
        """‖basisᵀ zᵢ‖² for every row."""
        on_dense, on_flags = basis[~self.is_flag], basis[self.is_flag]
        squares = np.empty(self.n)
        if not len(self.flags):
            for block, z in self._dense(centre):
                whitened = np.dot(basis.T, z)
                np.einsum("jn,jn->n", whitened, whitened, out=squares[block])
            return squares
        # Turn the basis so that the dense columns touch only its first few vectors.
        turn, on_dense = np.linalg.qr(on_dense.T, mode="complete")
        mixed = min(on_dense.shape)
        shared, own = np.empty((mixed, self.flags.shape[1])), np.empty(self.flags.shape[1])
        on_flags = (on_flags @ turn).T
        for block, z in self._flags(centre):
            whitened = on_flags @ z
            shared[:, block] = whitened[:mixed]
            own[block] = np.einsum("jn,jn->n", whitened[mixed:], whitened[mixed:])
        for block, z in self._dense(centre):
            whitened = on_dense[:mixed] @ z + shared.take(self.cell[block], axis=1)
            squares[block] = np.einsum("jn,jn->n", whitened, whitened) + own[self.cell[block]]
        return squares

    def _dense(self, centre: Floats | None) -> Iterator[tuple[slice, Floats]]:
        return _centred_blocks(self.dense, _at(centre, ~self.is_flag))

    def _flags(self, centre: Floats | None) -> Iterator[tuple[slice, Floats]]:
        return _centred_blocks(self.flags, _at(centre, self.is_flag))

    def _flag_scores(
        self, direction: Floats, centre: Floats | None, absolute: bool = False
    ) -> Floats:
        """⟨direction, z⟩ over the 0/1 columns, for every cell."""
        part = direction[self.is_flag]
        return np.hstack([part @ (np.abs(z) if absolute else z) for _, z in self._flags(centre)])

    def _tilt(
        self,
        xi: Floats,
        centre: Floats | None,
        prior: Floats | None,
        second: bool,
        offset: float | None = None,
        reach: float = math.inf,
    ) -> tuple[Floats, Moments]:
        weights, part = np.empty(self.n), xi[~self.is_flag]
        scores = self._flag_scores(xi, centre) + (offset or 0.0) if len(self.flags) else None

        def sums(at: slice, z: Floats) -> Sums:
            offsets = offset if scores is None else scores[self.cell[at]]
            tilt(z, part, _at(prior, at), offsets, reach=reach, out=weights[at])
            return weighted_sums(z, weights[at], second=second)

        dense = reduce(sums(at, z) for at, z in self._dense(centre))
        return weights, self._with_flags(dense, weights, centre)

    def _with_flags(self, dense: Sums, weights: Floats, centre: Floats | None) -> Moments:
        """The moments of all the columns, given the dense ones' sums. A cell counts as one row."""
        total, first, products, _ = dense
        if len(self.flags):
            second = products is not None
            in_cells = np.asarray(np.bincount(self.cell, weights, self.flags.shape[1]), float)
            own = reduce(
                weighted_sums(z, in_cells[at], second=second) for at, z in self._flags(centre)
            )
            first = self._join(first, own.first)
            if products is not None and own.second is not None:
                cross = self._cross(weights, centre)
                place = np.argsort(np.argsort(self.is_flag, kind="stable"))
                products = np.block([[products, cross.T], [cross, own.second]])[
                    np.ix_(place, place)
                ]
        return Moments(total, first, None if products is None else products / total)

    def _cross(self, weights: Floats, centre: Floats | None) -> Floats:
        """Σw·(0/1 column)·(dense column), both centred."""
        per_cell = np.zeros((len(self.dense), self.flags.shape[1]))
        for at, z in self._dense(centre):
            for sums, column in zip(per_cell, z, strict=True):
                np.add.at(sums, self.cell[at], column * weights[at])
        return reduce(z @ per_cell[:, at].T for at, z in self._flags(centre))

    def _join(self, dense: np.ndarray, flags: np.ndarray) -> Floats:
        joined = np.empty(self.k)
        joined[~self.is_flag], joined[self.is_flag] = dense, flags
        return joined


def _at(array: Floats | None, index: Any) -> Floats | None:
    return None if array is None else array[index]


def _centred_blocks(columns: np.ndarray, centre: Floats | None) -> Iterator[tuple[slice, Floats]]:
    """Runs of rows. If they are centred, the array is scratch, overwritten by the next."""
    runs = blocks(columns.shape[1], max(512, _BLOCK_VALUES // (len(columns) + 2)))
    if centre is None:
        yield from ((block, columns[:, block]) for block in runs)
        return
    by_row = len(columns) > NARROW and columns.flags.f_contiguous
    scratch = np.empty((len(columns), runs[0].stop), order="F" if by_row else "C")
    for block in runs:
        z = scratch[:, : block.stop - block.start]
        if columns.dtype == float:
            np.subtract(columns[:, block], centre[:, None], out=z)
        else:
            z[...] = columns[:, block]
            z -= centre[:, None]
        yield block, z


def _is_zero_one(column: np.ndarray) -> bool:
    return column.dtype == bool or all(
        ((part == 0) | (part == 1)).all() for part in (column[:32], column)
    )


def _distinct_patterns(columns: list[np.ndarray]) -> tuple[np.ndarray, Ints]:
    """The distinct rows of 0/1 columns, as (columns, patterns), and which of them each row has."""
    if not columns:
        return np.empty((0, 0)), np.empty(0, np.intp)
    words = np.zeros((-(-len(columns) // 64), len(columns[0])), np.uint64)
    for j, column in enumerate(columns):
        words[j // 64] |= (column != 0).astype(np.uint64) << np.uint64(j % 64)
    order = np.lexsort(words)
    ordered = words[:, order]
    new = np.append(True, (ordered[:, 1:] != ordered[:, :-1]).any(axis=0))
    pattern = np.empty(len(order), np.intp)
    pattern[order] = new.cumsum() - 1
    examples = order[new]
    kind = float if len(examples) * len(columns) <= _FLOAT_VALUES else np.uint8
    return np.array([column[examples] for column in columns], kind), pattern
