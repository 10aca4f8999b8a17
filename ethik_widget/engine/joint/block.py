"""Some rows of the design matrix Φ, in memory, and the plain NumPy that is done on them.

Where a method takes the weights or the directions of m tilts at once, they are on a first axis.
Second and cross moments are taken of several tilts only on a narrow Φ.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations, compress

import numpy as np

from ethik_widget.engine.arrays import Floats, Ints, Mask
from ethik_widget.engine.joint.patterns import Patterns, patterns_of
from ethik_widget.engine.sums import add_by_code, sum_by_code, sum_by_pair

# Up to this many columns, Φ is held as plain numbers, and tilts may share their passes.
NARROW = 8
_PROBES = 64
_upper = cache(np.triu_indices)


@dataclass(frozen=True)
class DesignBlock:
    """Φ as dense columns, plus groups of 0/1 columns that are held by pattern."""

    dense: Floats  # (dense columns, rows)
    groups: tuple[Patterns, ...]
    is_flag: Mask  # (k,)

    @classmethod
    def of(
        cls, columns: Sequence[np.ndarray] | np.ndarray, n: int, n_jobs: int = 1
    ) -> "DesignBlock":
        wide = len(columns) > NARROW
        is_flag = np.array([wide and _is_zero_one(column) for column in columns], dtype=bool)
        if isinstance(columns, np.ndarray) and not is_flag.any():
            # Passes over a few columns stored row by row are slower than one copy.
            dense = np.asarray(columns, dtype=float, order=None if wide else "C")
        else:
            dense = np.array(list(compress(columns, ~is_flag)), float)
        groups = patterns_of(list(columns), np.flatnonzero(is_flag), n, n_jobs)
        return cls(dense.reshape(len(dense), n), groups, is_flag)

    def __len__(self) -> int:
        return self.dense.shape[1]

    def __getitem__(self, index: Ints) -> Floats:
        return self.values(index).T

    def values(self, index: Ints | slice) -> Floats:
        """Φ at these rows, as a plain (k, rows) array."""
        flags = [own.table[:, own.codes[index]] for own in self.groups]
        return self._join(self.dense[:, index], flags)

    def column(self, j: int) -> np.ndarray:
        for own in self.groups if self.is_flag[j] else ():
            if j in own.columns:
                return own.table[own.columns == j][0][own.codes]
        return self.dense[np.count_nonzero(~self.is_flag[:j])]

    def take(self, index: Ints) -> "DesignBlock":
        groups = tuple(own.take(index) for own in self.groups)
        return DesignBlock(self.dense.take(index, axis=1), groups, self.is_flag)

    def sliced(self, rows: slice) -> "DesignBlock":
        """A view. Its groups keep the patterns that none of its rows has."""
        groups = tuple(own._replace(codes=own.codes[rows]) for own in self.groups)
        return DesignBlock(self.dense[:, rows], groups, self.is_flag)

    def centred(self, centre: Floats) -> "DesignBlock":
        """z = Φ − centre. Centring on the target keeps offsets and outliers from costing digits."""
        groups = tuple(
            own._replace(table=own.table - centre[own.columns, None]) for own in self.groups
        )
        return DesignBlock(self.dense - centre[~self.is_flag, None], groups, self.is_flag)

    def absolute(self) -> "DesignBlock":
        groups = tuple(own._replace(table=np.abs(own.table)) for own in self.groups)
        return DesignBlock(np.abs(self.dense), groups, self.is_flag)

    def bounds(self) -> tuple[Floats, Floats]:
        """The least and the greatest value of each column."""
        low, high = (
            self._join(end(self.dense, axis=1), [end(own.table, axis=1) for own in self.groups])
            for end in (np.min, np.max)
        )
        return low, high

    def has_third_value(self, bounds: tuple[Floats, Floats]) -> Mask:
        """False for a column that marks a level: it has two values, and 0 where it is missing."""
        numeric = ~self.is_flag
        for j in np.flatnonzero(numeric).tolist():
            low, high = (bound[j] for bound in bounds)
            parts = self.column(j)[:_PROBES], self.column(j)
            numeric[j] = any(((x != low) & (x != high) & (x != 0)).any() for x in parts)
        return numeric

    def along(self, directions: Floats) -> Floats:
        """⟨direction, Φᵢ⟩, of shape (m, rows)."""
        scores = np.dot(directions[:, ~self.is_flag], self.dense)
        for own in self.groups:
            for row, part in zip(scores, directions[:, own.columns], strict=True):
                if part.any():
                    add_by_code(row, own.codes, part @ own.table)
        return np.asarray(scores)

    def first_moments(self, weights: Floats) -> Floats:
        """Σw·Φ, of shape (m, k)."""
        flags = [own.table @ own.sums(weights).T for own in self.groups]
        return self._join(np.dot(self.dense, weights.T), flags).T

    def sums_by_code(self, weights: Floats, codes: Ints, size: int) -> Floats:
        """Σw·Φ over the rows of each code, of shape (size, k)."""
        weights = np.ascontiguousarray(weights)
        flags = [
            own.table @ sum_by_pair(own.codes, codes, weights, own.table.shape[1], size)
            for own in self.groups
        ]
        dense = sum_by_code(codes, np.ascontiguousarray(self.dense * weights), size)
        return self._join(dense, flags).T

    def cross_moments(self, weights: Floats, columns: Floats) -> Floats:
        """Σw·g·Φ for each of c other columns g, of shape (m, c, k)."""
        if len(weights) == 1:
            return self.first_moments(weights * columns)[None]
        crossed = (columns[:, None] * self.dense).reshape(-1, len(self))
        return np.dot(weights, crossed.T).reshape(len(weights), len(columns), len(self.dense))

    def second_moments(self, weights: Floats) -> Floats:
        """Σw·ΦΦᵀ, of shape (m, k, k). No weight is negative."""
        if len(weights) == 1:
            return self._outer_sum(weights[0])[None]
        sums, (first, second) = np.dot(weights, self._pairs().T), _upper(len(self.dense))
        moments = np.empty((len(weights), len(self.dense), len(self.dense)))
        moments[:, first, second] = moments[:, second, first] = sums
        return moments

    def squared_lengths(self, basis: Floats) -> Floats:
        """‖basisᵀ Φᵢ‖² for every row."""
        on_dense = basis[~self.is_flag]
        # The columns' own products need only a triangle as wide as they are.
        triangle = np.linalg.qr(on_dense.T, mode="r") if on_dense.size else on_dense.T
        turned = np.dot(triangle, self.dense)
        squares = np.einsum("jn,jn->n", turned, turned)
        whitened = [basis[own.columns].T @ own.table for own in self.groups]
        for a, own in enumerate(self.groups):
            crosses = (2 * on_dense @ whitened[a]).take(own.codes, axis=1)
            squares += np.einsum("jn,jn->n", self.dense, crosses)
            add_by_code(squares, own.codes, np.einsum("jc,jc->c", whitened[a], whitened[a]))
            for b, other in enumerate(self.groups[:a]):
                add_by_code(squares, own.pairs(other), (2 * whitened[a].T @ whitened[b]).ravel())
        return np.asarray(np.maximum(squares, 0, out=squares))

    def quadratic_forms(self, forms: Floats) -> Floats:
        """xᵢᵀ·form·xᵢ with x = (1, Φ), for m symmetric forms on a narrow Φ: (m, rows)."""
        with_ones = np.vstack([np.ones(len(self)), self.dense])
        first, second = _upper(len(with_ones))
        pairs = DesignBlock(with_ones, (), self.is_flag)._pairs()
        return np.asarray(np.dot(forms[:, first, second] * (1 + (first != second)), pairs))

    def _pairs(self) -> Floats:
        """The products of two columns, in the order of `triu_indices`."""
        k, place = len(self.dense), 0
        pairs = np.empty((k * (k + 1) // 2, len(self)))
        for j, column in enumerate(self.dense):
            np.multiply(column, self.dense[j:], out=pairs[place : (place := place + k - j)])
        return pairs

    def _outer_sum(self, weights: Floats) -> Floats:
        """A pattern counts as one row."""
        places = np.flatnonzero(~self.is_flag)
        moments = np.empty((len(self.is_flag),) * 2)

        def put(rows: Ints, columns: Ints, part: Floats) -> None:
            moments[np.ix_(rows, columns)], moments[np.ix_(columns, rows)] = part, part.T

        dense = _weighted_gram(self.dense, weights)
        if not self.groups:
            return dense
        put(places, places, dense)
        channels = np.vstack([weights, self.dense * weights])
        for own in self.groups:
            sums = own.sums(channels)
            put(places, own.columns, sums[1:] @ own.table.T)
            put(own.columns, own.columns, _weighted_gram(own.table, sums[0]))
        for own, other in combinations(self.groups, 2):
            part = own.table @ own.pair_sums(other, weights) @ other.table.T
            put(own.columns, other.columns, part)
        return moments

    def _join(self, dense: np.ndarray, flags: Sequence[np.ndarray]) -> Floats:
        if not flags:
            return dense
        joined = np.empty((len(self.is_flag), *dense.shape[1:]))
        joined[~self.is_flag] = dense
        for own, part in zip(self.groups, flags, strict=True):
            joined[own.columns] = part
        return joined


def _weighted_gram(columns: Floats, weights: Floats) -> Floats:
    if len(columns) > NARROW:
        rooted = columns * np.sqrt(weights)
        return rooted @ rooted.T  # BLAS does half the work for a product with its own transpose
    # A matrix product this thin spends its time packing; a row at a time is twice as quick.
    gram = np.empty((len(columns), len(columns)))
    for j, column in enumerate(columns):
        gram[j, : j + 1] = gram[: j + 1, j] = columns[: j + 1] @ (column * weights)
    return gram


def _is_zero_one(column: np.ndarray) -> bool:
    return column.dtype == bool or all(
        ((part == 0) | (part == 1)).all() for part in (column[:32], column)
    )
