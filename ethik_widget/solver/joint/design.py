"""The rows Φᵢ and their prior weights, with every pass that the solver makes over them.

Each pass works on z = Φ − centre, formed a cache-sized block at a time. Centring on the target,
and not once on the mean, is what keeps an offset or an outlier from costing any precision.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np

from ethik_widget.solver.arrays import Floats, Ints, Mask
from ethik_widget.solver.joint.kernels import NARROW, centred_blocks, outer_sum, runs, small_exp
from ethik_widget.solver.joint.patterns import distinct_patterns, is_zero_one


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
        is_flag = np.array([wide and is_zero_one(column) for column in columns], dtype=bool)
        if isinstance(columns, np.ndarray) and not is_flag.any():
            # Passes over a few columns stored row by row are slower than one copy.
            dense = np.asarray(columns, dtype=float, order=None if wide else "C")
        else:
            dense = np.array(list(compress(columns, ~is_flag)), dtype=float)
        flags, cell = distinct_patterns(list(compress(columns, is_flag)))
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
        scores = self._flag_scores(direction, centre, absolute)
        part = direction[~self.is_flag]
        for block, z in centred_blocks(self.dense, centre[~self.is_flag]):
            scores[block] += np.dot(part, np.abs(z, out=z) if absolute else z)
        return scores

    def tilt(self, xi: Floats, centre: Floats) -> tuple[Floats, Moments]:
        """The weights priorᵢ·exp⟨ξ, zᵢ⟩ and their moments (second ones if narrow), in one pass."""
        flagged, part = bool(len(self.flags)), xi[~self.is_flag]
        weights = self._flag_scores(xi, centre) if flagged else np.empty(self.n)

        def weigh(block: slice, z: Floats) -> None:
            scores = np.dot(part, z)
            np.exp(scores + weights[block] if flagged else scores, out=weights[block])
            if self.prior is not None:
                weights[block] *= self.prior[block]

        return weights, self._sum(weights, centre, self.k <= NARROW, weigh)

    def nudge(
        self, weights: Floats, step: Floats, centre: Floats, reach: float
    ) -> tuple[Floats, Moments]:
        """`tilt` at ξ + step from the weights at ξ, for narrow rows with |⟨step, zᵢ⟩| ≤ reach.

        A short series is as exact as `exp` there, and several times cheaper.
        """
        nudged = np.empty(self.n)

        def weigh(block: slice, z: Floats) -> None:
            np.multiply(small_exp(np.dot(step, z), reach), weights[block], out=nudged[block])

        return nudged, self._sum(nudged, centre, True, weigh)

    def tilt_uncentred(self, xi: Floats, centre: Floats) -> tuple[Floats, Moments]:
        """`tilt` with first moments only, which centres the sums and not the rows.

        It is quicker, and loses the digits by which `centre` exceeds the columns' spread.
        """
        scores = None
        if len(self.flags):
            on_flags = xi[self.is_flag]
            scores = np.hstack([on_flags @ self.flags[:, run] for run in runs(self.flags)])
            scores -= xi @ centre
        weights, part, sums = np.empty(self.n), xi[~self.is_flag], np.zeros(len(self.dense))
        for block in runs(self.dense):
            x, w = self.dense[:, block], weights[block]
            np.exp(part @ x + (-xi @ centre if scores is None else scores[self.cell[block]]), out=w)
            if self.prior is not None:
                w *= self.prior[block]
            sums += x @ w
        if scores is not None:
            in_cells = np.bincount(self.cell, weights, len(scores))
            counts = np.sum(
                [self.flags[:, run] @ in_cells[run] for run in runs(self.flags)], axis=0
            )
            sums = self._join(sums, counts)
        total = weights.sum()
        return weights, Moments(total, sums - total * centre, None)

    def moments(self, weights: Floats, centre: Floats, *, second: bool = False) -> Moments:
        return self._sum(weights, centre, second, None)

    def squares(self, basis: Floats, centre: Floats) -> Floats:
        """‖basisᵀ zᵢ‖² for every row."""
        on_dense, on_flags = basis[~self.is_flag], basis[self.is_flag]
        squares = np.empty(self.n)
        if not len(self.flags):
            for block, z in centred_blocks(self.dense, centre):
                whitened = np.dot(basis.T, z)
                np.einsum("jn,jn->n", whitened, whitened, out=squares[block])
            return squares
        # Turn the basis so that the dense columns touch only its first few vectors.
        turn, on_dense = np.linalg.qr(on_dense.T, mode="complete")
        mixed = min(on_dense.shape)
        shared, own = np.empty((mixed, self.flags.shape[1])), np.empty(self.flags.shape[1])
        on_flags = (on_flags @ turn).T
        for block, z in centred_blocks(self.flags, centre[self.is_flag]):
            whitened = on_flags @ z
            shared[:, block] = whitened[:mixed]
            own[block] = np.einsum("jn,jn->n", whitened[mixed:], whitened[mixed:])
        for block, z in centred_blocks(self.dense, centre[~self.is_flag]):
            whitened = on_dense[:mixed] @ z + shared.take(self.cell[block], axis=1)
            squares[block] = np.einsum("jn,jn->n", whitened, whitened) + own[self.cell[block]]
        return squares

    def _flag_scores(self, direction: Floats, centre: Floats, absolute: bool = False) -> Floats:
        if not len(self.flags):
            return np.zeros(self.n)
        scores, part = np.empty(self.flags.shape[1]), direction[self.is_flag]
        for block, z in centred_blocks(self.flags, centre[self.is_flag]):
            scores[block] = part @ (np.abs(z, out=z) if absolute else z)
        return scores[self.cell]

    def _sum(
        self,
        weights: Floats,
        centre: Floats,
        second: bool,
        weigh: Callable[[slice, Floats], None] | None,
    ) -> Moments:
        """Sum over the rows. `weigh` fills each block of `weights` just before it is used."""
        count, cells = len(self.dense), self.flags.shape[1]
        first, products = np.zeros(count), np.zeros((count, count))
        per_cell = np.zeros((count, cells * second))
        total = 0.0
        for block, z in centred_blocks(self.dense, centre[~self.is_flag]):
            if weigh:
                weigh(block, z)
            w = weights[block]
            total += w.sum()
            first += np.dot(z, w)
            if second and cells:
                for sums, column in zip(per_cell, z, strict=True):
                    np.add.at(sums, self.cell[block], column * w)
            if second:
                products += outer_sum(z, w)
        if cells:
            first, products = self._add_flags(weights, centre, first, products, per_cell, second)
        return Moments(total, first, products / total if second else None)

    def _add_flags(
        self,
        weights: Floats,
        centre: Floats,
        first: Floats,
        products: Floats,
        per_cell: Floats,
        second: bool,
    ) -> tuple[Floats, Floats]:
        cell_weights = np.asarray(np.bincount(self.cell, weights, self.flags.shape[1]), float)
        count = len(self.flags)
        sums, own, cross = np.zeros(count), np.zeros((count, count)), np.zeros((count, len(first)))
        for block, z in centred_blocks(self.flags, centre[self.is_flag]):
            sums += z @ cell_weights[block]
            if second:
                cross += z @ per_cell[:, block].T
                own += outer_sum(z, cell_weights[block])
        if second:
            place = np.argsort(np.argsort(self.is_flag, kind="stable"))
            products = np.block([[products, cross.T], [cross, own]])[np.ix_(place, place)]
        return self._join(first, sums), products

    def _join(self, dense: np.ndarray, flags: np.ndarray) -> Floats:
        joined = np.empty(self.k)
        joined[~self.is_flag], joined[self.is_flag] = dense, flags
        return joined
