"""The design matrix Φ with the rows' prior weights, and every pass that the solver makes over it.

Each pass works on z = Φ − centre, formed a cache-sized block at a time. Centring on the target,
and not once on the mean, is what keeps an offset or an outlier from costing any precision.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from ethik_widget.memo import cached_property
from ethik_widget.solver.arrays import Floats, Ints, Mask
from ethik_widget.solver.joint.cells import Cells, cells_of
from ethik_widget.solver.sums import NARROW, Sums, blocks, reduce, tilt, weighted_sums

_BLOCK_VALUES = 80_000
_PROBES = 64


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

    @classmethod
    def of(cls, columns: Sequence[np.ndarray] | np.ndarray, n: int) -> "Design":
        wide = len(columns) > NARROW
        is_flag = np.array([wide and _is_zero_one(column) for column in columns], dtype=bool)
        if isinstance(columns, np.ndarray) and not is_flag.any():
            # Passes over a few columns stored row by row are slower than one copy.
            dense = np.asarray(columns, dtype=float, order=None if wide else "C")
        else:
            dense = np.array(list(compress(columns, ~is_flag)), dtype=float)
        groups = cells_of(list(columns), np.flatnonzero(is_flag))
        return cls(dense.reshape(len(dense), n), groups, is_flag)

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
        return self._join(self.dense.min(axis=1), low), self._join(self.dense.max(axis=1), high)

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
        prior = None if self.prior is None else self.prior[index]
        groups = tuple(own.take(index) for own in self.groups)
        return Design(np.ascontiguousarray(self.dense[:, index]), groups, self.is_flag, prior)

    def along(self, direction: Floats, centre: Floats, *, absolute: bool = False) -> Floats:
        """⟨direction, zᵢ⟩ for every row or, if `absolute`, the sum of its terms' sizes."""
        if absolute:
            direction = np.abs(direction)
        scores, part = self._flag_scores(direction, centre, absolute), direction[~self.is_flag]
        for block, z in self._dense(centre) if part.any() else ():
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
        for block, z in self._dense(centre):
            turned = np.dot(triangle, z)
            np.einsum("jn,jn->n", turned, turned, out=squares[block])
            for own, cross in zip(self.groups, crosses, strict=True):
                squares[block] += np.einsum("jn,jn->n", z, cross.take(own.cell[block], axis=1))
        for a, own in enumerate(self.groups):
            squares += np.einsum("jc,jc->c", whitened[a], whitened[a])[own.cell]
            for b, other in enumerate(self.groups[:a]):
                squares += (2 * whitened[a].T @ whitened[b]).take(own.pairs(other))
        return np.maximum(squares, 0, out=squares)

    def _dense(self, centre: Floats | None) -> Iterator[tuple[slice, Floats]]:
        return _centred_blocks(self.dense, _at(centre, ~self.is_flag))

    def _flag_scores(
        self, direction: Floats, centre: Floats | None, absolute: bool = False
    ) -> Floats:
        """⟨direction, z⟩ over the 0/1 columns, for every row."""
        scores = np.zeros(self.n)
        for own in self.groups:
            if (part := direction[own.columns]).any():
                z = own.centred(centre)
                scores += (part @ (np.abs(z) if absolute else z)).take(own.cell)
        return scores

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
        scores = self._flag_scores(xi, centre) + (offset or 0.0) if self.groups else None

        def sums(at: slice, z: Floats) -> Sums:
            offsets = offset if scores is None else scores[at]
            tilt(z, part, _at(prior, at), offsets, reach=reach, out=weights[at])
            return weighted_sums(z, weights[at], second=second)

        dense = reduce(sums(at, z) for at, z in self._dense(centre))
        return weights, self._with_flags(dense, weights, centre)

    def _with_flags(self, dense: Sums, weights: Floats, centre: Floats | None) -> Moments:
        """The moments of all the columns, given the dense ones' sums. A cell counts as one row."""
        total, first, products, _ = dense
        if self.groups:
            tables = [own.centred(centre) for own in self.groups]
            masses = [own.sums(weights) for own in self.groups]
            first = self._join(first, list(map(np.dot, tables, masses)))
            if products is not None:
                products = self._products(products, tables, masses, weights, centre)
        return Moments(total, first, None if products is None else products / total)

    def _products(
        self,
        dense: Floats,
        tables: list[Floats],
        masses: list[Floats],
        weights: Floats,
        centre: Floats | None,
    ) -> Floats:
        """Σw·zzᵀ, given its block for the dense columns."""
        products, places = np.empty((self.k, self.k)), np.flatnonzero(~self.is_flag)

        def put(rows: Ints, columns: Ints, block: Floats) -> None:
            products[np.ix_(rows, columns)], products[np.ix_(columns, rows)] = block, block.T

        put(places, places, dense)
        per_cell = [np.empty((len(places), len(mass))) for mass in masses]
        for j, column in enumerate(self.dense):
            weighted = (column if centre is None else column - centre[places[j]]) * weights
            for own, sums in zip(self.groups, per_cell, strict=True):
                sums[j] = own.sums(weighted)
        for a, (own, z) in enumerate(zip(self.groups, tables, strict=True)):
            put(places, own.columns, per_cell[a] @ z.T)
            rooted = z * np.sqrt(masses[a])
            put(own.columns, own.columns, rooted @ rooted.T)
            for other, theirs in zip(self.groups[:a], tables, strict=False):
                pairs = np.bincount(own.pairs(other), weights, z.shape[1] * theirs.shape[1])
                put(own.columns, other.columns, z @ pairs.reshape(z.shape[1], -1) @ theirs.T)
        return products

    def _join(self, dense: np.ndarray, flags: Sequence[np.ndarray]) -> Floats:
        joined = np.empty((self.k, *dense.shape[1:]))
        joined[~self.is_flag] = dense
        for own, part in zip(self.groups, flags, strict=True):
            joined[own.columns] = part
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
        np.subtract(columns[:, block], centre[:, None], out=z)
        yield block, z


def _is_zero_one(column: np.ndarray) -> bool:
    return column.dtype == bool or all(
        ((part == 0) | (part == 1)).all() for part in (column[:32], column)
    )
