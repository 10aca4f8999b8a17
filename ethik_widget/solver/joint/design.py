"""The design matrix Φ with the rows' prior weights, and every pass that the solver makes over it.

Each pass works on z = Φ − centre, formed a cache-sized block at a time. Centring on the target,
and not once on the mean, is what keeps an offset or an outlier from costing any precision.
Threads share a pass by pieces of rows, which do not depend on their number.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, compress, starmap
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ethik_widget.memo import cached_property
from ethik_widget.solver.arrays import Floats, Ints, Mask
from ethik_widget.solver.joint.cells import Cells, cells_of
from ethik_widget.solver.sums import NARROW, Sums, add_by_code, blocks, reduce, tilt, weighted_sums
from ethik_widget.solver.threads import SHARED_ROWS, in_pieces, share_out

Result = TypeVar("Result")
# Threads wait for each other between NumPy's calls, so the rows that they share take larger blocks.
_BLOCK_VALUES, _SHARED_BLOCK_VALUES = 80_000, 400_000
_PROBES = 64
# The dense columns' sums; and for each group, Σw in each cell, with Σwz of them if that is needed.
_Totals = tuple[Sums, list[Floats]]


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
    """Φ as dense columns, plus groups of 0/1 columns that are held by cell."""

    dense: Floats  # (dense columns, n)
    groups: tuple[Cells, ...]
    is_flag: Mask  # (k,)
    prior: Floats | None = None  # positive; None when all are 1
    n_jobs: int = 1

    @classmethod
    def of(cls, columns: Sequence[np.ndarray] | np.ndarray, n: int, n_jobs: int = 1) -> "Design":
        wide = len(columns) > NARROW
        is_flag = np.array([wide and _is_zero_one(column) for column in columns], dtype=bool)
        if isinstance(columns, np.ndarray) and not is_flag.any():
            # Passes over a few columns stored row by row are slower than one copy.
            dense = np.asarray(columns, dtype=float, order=None if wide else "C")
        else:
            own = list(compress(columns, ~is_flag))
            dense = np.empty((len(own), n))
            share_out(lambda j: np.copyto(dense[j], own[j]), range(len(own)), n, n_jobs)
        groups = cells_of(list(columns), np.flatnonzero(is_flag), n, n_jobs)
        return cls(dense.reshape(len(dense), n), groups, is_flag, None, n_jobs)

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
        low, high = ([end(own.table, axis=1) for own in self.groups] for end in (np.min, np.max))
        ends = self._in_pieces(lambda at: (self.dense[:, at].min(1), self.dense[:, at].max(1)))
        least, greatest = np.min(ends, axis=(0, 1)), np.max(ends, axis=(0, 1))
        return self._join(least, low), self._join(greatest, high)

    @property
    def rows(self) -> "Design":
        """What stands for it in a call of `rowwise` or `total`."""
        return self

    @cached_property
    def is_numeric(self) -> Mask:
        return self.has_third_value(self.bounds)

    def has_third_value(self, bounds: tuple[Floats, Floats]) -> Mask:
        """False for a column that marks a level: it has two values, and 0 where it is missing."""
        numeric = ~self.is_flag
        for j in np.flatnonzero(numeric).tolist():
            low, high = (bound[j] for bound in bounds)
            parts = self.column(j)[:_PROBES], self.column(j)
            numeric[j] = any(((x != low) & (x != high) & (x != 0)).any() for x in parts)
        return numeric

    def __getitem__(self, index: Ints) -> Floats:
        return self.values(index).T

    def column(self, j: int) -> np.ndarray:
        for own in self.groups if self.is_flag[j] else ():
            if j in own.columns:
                return own.table[own.columns == j][0][own.cell]
        return self.dense[np.count_nonzero(~self.is_flag[:j])]

    def values(self, index: Ints | slice) -> Floats:
        """Φ at these rows, as a plain (k, rows) array."""
        flags = [own.table[:, own.cell[index]] for own in self.groups]
        return self._join(self.dense[:, index], flags)

    def take(self, index: Ints) -> "Design":
        dense = np.empty((len(self.dense), len(index)))

        def gather(at: slice) -> None:
            for row, column in zip(dense, self.dense, strict=True):
                row[at] = column[index[at]]

        in_pieces(gather, len(index), self.n_jobs)
        groups = tuple(share_out(lambda own: own.take(index), self.groups, len(index), self.n_jobs))
        return replace(self, dense=dense, groups=groups, prior=_at(self.prior, index))

    def along(self, direction: Floats, centre: Floats, *, absolute: bool = False) -> Floats:
        """⟨direction, zᵢ⟩ for every row or, if `absolute`, the sum of its terms' sizes."""
        if absolute:
            direction = np.abs(direction)
        scores, part = np.zeros(self.n), direction[~self.is_flag]
        add_flags = self._flag_scores(direction, centre, absolute)

        def fill(piece: slice) -> None:
            add_flags(scores[piece], piece)
            for at, z in self._dense(centre, piece) if part.any() else ():
                scores[at] += np.dot(part, np.abs(z, out=z) if absolute else z)

        self._in_pieces(fill)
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
        totals = self._over_blocks(lambda at, z: self._totals(at, z, weights[at], second), centre)
        return self._moments(totals, weights, centre)

    def covariances(self, column: Floats, shares: Floats, centre: Floats) -> tuple[float, Floats]:
        """A column's mean under these shares, and its covariance with each of Φ."""
        mean = float(column @ shares)
        return mean, self.moments((column - mean) * shares, centre).sums

    def squares(self, basis: Floats, centre: Floats) -> Floats:
        """‖basisᵀ zᵢ‖² for every row."""
        on_dense, squares = basis[~self.is_flag], np.empty(self.n)
        # The columns' own products need only a triangle as wide as they are.
        triangle = np.linalg.qr(on_dense.T, mode="r") if on_dense.size else on_dense.T
        whitened = [basis[own.columns].T @ own.centred(centre) for own in self.groups]
        crosses = [2 * on_dense @ cells for cells in whitened]

        def fill(at: slice, z: Floats) -> None:
            turned = np.dot(triangle, z)
            np.einsum("jn,jn->n", turned, turned, out=squares[at])
            for own, cross in zip(self.groups, crosses, strict=True):
                squares[at] += np.einsum("jn,jn->n", z, cross.take(own.cell[at], axis=1))

        self._over_blocks(fill, centre)
        for a, own in enumerate(self.groups):
            add_by_code(squares, own.cell, np.einsum("jc,jc->c", whitened[a], whitened[a]))
            for b, other in enumerate(self.groups[:a]):
                add_by_code(squares, own.pairs(other), (2 * whitened[a].T @ whitened[b]).ravel())
        return np.maximum(squares, 0, out=squares)

    def _in_pieces(self, work: Callable[[slice], Result]) -> list[Result]:
        return in_pieces(work, self.n, self.n_jobs)

    def _over_blocks(
        self, work: Callable[[slice, Floats], Result], centre: Floats | None
    ) -> Result:
        """`work` on each block of the dense columns, added up."""
        return reduce(self._in_pieces(lambda at: reduce(starmap(work, self._dense(centre, at)))))

    def _dense(self, centre: Floats | None, piece: slice) -> Iterator[tuple[slice, Floats]]:
        values = _SHARED_BLOCK_VALUES if self.n >= SHARED_ROWS else _BLOCK_VALUES
        # Each block costs some calls for each group, however few its rows.
        rows = max(4096 if self.groups else 512, values // (len(self.dense) + 2))
        runs = blocks(piece.stop, rows, piece.start)
        return _centred_blocks(self.dense, _at(centre, ~self.is_flag), runs)

    def _flag_scores(
        self, direction: Floats, centre: Floats | None, absolute: bool = False
    ) -> Callable[[Floats, slice], None]:
        """What adds ⟨direction, z⟩ over the 0/1 columns to the scores of some rows."""
        by_cell = [
            (own.cell, part @ (np.abs(own.centred(centre)) if absolute else own.centred(centre)))
            for own in self.groups
            if (part := direction[own.columns]).any()
        ]

        def add(scores: Floats, rows: slice) -> None:
            for cell, score in by_cell:
                add_by_code(scores, cell[rows], score)

        return add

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
        add_flags = self._flag_scores(xi, centre)

        def of_block(at: slice, z: Floats) -> _Totals:
            offsets: Any = offset
            if self.groups:
                offsets = np.full(z.shape[1], offset or 0.0)
                add_flags(offsets, at)
            tilt(z, part, _at(prior, at), offsets, reach=reach, out=weights[at])
            return self._totals(at, z, weights[at], second)

        return weights, self._moments(self._over_blocks(of_block, centre), weights, centre)

    def _totals(self, at: slice, z: Floats, weights: Floats, second: bool) -> _Totals:
        """Of one block. May overwrite z."""
        channels = weights[None]
        if second and self.groups:
            channels = np.empty((len(z) + 1, len(weights)))
            channels[0] = weights
            np.multiply(z, weights, out=channels[1:])
        by_cell = [own.sums(channels, at) for own in self.groups]
        return weighted_sums(z, weights, second=second), by_cell

    def _moments(self, totals: _Totals, weights: Floats, centre: Floats | None) -> Moments:
        """Of all the columns. A cell counts as one row."""
        (total, first, products, _), by_cell = totals
        if self.groups:
            tables = [own.centred(centre) for own in self.groups]
            flags = [z @ sums[0] for z, sums in zip(tables, by_cell, strict=True)]
            first = self._join(first, flags)
            if products is not None:
                products = self._products(products, tables, by_cell, weights)
        return Moments(total, first, None if products is None else products / total)

    def _products(
        self, dense: Floats, tables: list[Floats], by_cell: list[Floats], weights: Floats
    ) -> Floats:
        """Σw·zzᵀ, given its block for the dense columns."""
        products, places = np.empty((self.k, self.k)), np.flatnonzero(~self.is_flag)

        def put(rows: Ints, columns: Ints, block: Floats) -> None:
            products[np.ix_(rows, columns)], products[np.ix_(columns, rows)] = block, block.T

        def put_pair(pair: tuple[int, int]) -> None:
            (own, z), (other, theirs) = ((self.groups[at], tables[at]) for at in pair)
            put(own.columns, other.columns, z @ own.pair_sums(other, weights) @ theirs.T)

        put(places, places, dense)
        for own, z, sums in zip(self.groups, tables, by_cell, strict=True):
            put(places, own.columns, sums[1:] @ z.T)
            rooted = z * np.sqrt(sums[0])
            put(own.columns, own.columns, rooted @ rooted.T)
        share_out(put_pair, list(combinations(range(len(tables)), 2)), self.n, self.n_jobs)
        return products

    def _join(self, dense: np.ndarray, flags: Sequence[np.ndarray]) -> Floats:
        joined = np.empty((self.k, *dense.shape[1:]))
        joined[~self.is_flag] = dense
        for own, part in zip(self.groups, flags, strict=True):
            joined[own.columns] = part
        return joined


def _at(array: Floats | None, index: Any) -> Floats | None:
    return None if array is None else array[index]


def _centred_blocks(
    columns: np.ndarray, centre: Floats | None, runs: list[slice]
) -> Iterator[tuple[slice, Floats]]:
    """Runs of rows. If they are centred, the array is scratch, overwritten by the next."""
    if centre is None:
        yield from ((block, columns[:, block]) for block in runs)
        return
    by_row = len(columns) > NARROW and columns.flags.f_contiguous
    scratch = np.empty((len(columns), runs[0].stop - runs[0].start), order="F" if by_row else "C")
    for block in runs:
        z = scratch[:, : block.stop - block.start]
        np.subtract(columns[:, block], centre[:, None], out=z)
        yield block, z


def _is_zero_one(column: np.ndarray) -> bool:
    return column.dtype == bool or all(
        ((part == 0) | (part == 1)).all() for part in (column[:32], column)
    )
