"""The projection of partitioned rows, in about two passes.

The boundary is settled on a pool of rows in the kernel, at first the subsample: whether a target
can be met, on which face, and ξ to within sampling error. Where the pool may mislead, a pass
fetches the rows that could prove it wrong. Newton's method then goes on, on all the rows.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from ethik_widget.engine.arrays import Floats
from ethik_widget.engine.joint.block import DesignBlock
from ethik_widget.engine.joint.boundary import Optimum, Weigh
from ethik_widget.engine.joint.design import Design, Moments
from ethik_widget.engine.joint.newton import Descent, Rules, descend
from ethik_widget.engine.joint.projector import Projector
from ethik_widget.engine.joint.tilt import Tilt
from ethik_widget.engine.rows.picks import joined, rows_of_largest
from ethik_widget.engine.rows.vectors import (
    each,
    is_lazy,
    on_subsample,
    ones_like,
    reduce,
    rowwise,
    together,
)

_FETCHED, _MOST_ROUNDS = 500, 40
_FROM_THE_POOL = Rules(searches=False, finds_faces=False, most_steps=80)


class _Pool:
    """Rows of Φ in the kernel, and how many of the table's each stands for."""

    def __init__(self, values: Floats, counts: Floats) -> None:
        self.values, self.counts = values[:, counts > 0], counts[counts > 0]
        self.projector = Projector(self.values, self.counts)


def projector_of(columns: Sequence[Any], weights: Any, like: Any, n_jobs: int = 1) -> Projector:
    """The solver for rows that are held as the vector `like` is."""
    if is_lazy(like):
        return PooledProjector(columns, weights, ones_like(like))
    return Projector(columns, weights, n_rows=len(like), n_jobs=n_jobs)


class PooledProjector(Projector):
    """The sample weights have a mean of 1."""

    range_caveat = " on the rows that were tried"

    def __init__(self, columns: Sequence[Any], weights: Any, ones: Any) -> None:
        self._base = ones if weights is None else weights
        counts = ones.source.stands_for * self._base.subsample
        self.units = Projector(on_subsample(list(columns)), counts).units
        scaled = zip(columns, self.units.tolist(), strict=True)
        design = Design.of([c if unit == 1 else c / unit for c, unit in scaled], ones)
        self.design = replace(design, prior=None if weights is None else weights / weights.max())
        self._pool = _Pool(design.held.values(slice(None)), counts)

    def explain(self, target: ArrayLike) -> tuple[int, tuple[float, float]]:
        """On the pool, which has each column's extremes, and the rows nearest to the target."""
        position, (low, high) = self._pool.projector.explain(np.asarray(target) / self.units)
        return position, (low * self.units[position], high * self.units[position])

    def solve_each(self, targets: Sequence[Any], *, start: Any = None) -> list[Tilt | None]:
        scaled = [np.asarray(target, float) / self.units for target in targets]
        rough = self._pool.projector.solve_each(scaled)
        if not self.design.k:
            unstressed = Moments(self.design.mass, np.empty(0), np.empty((0, 0)))
            tilt = self._tilt(cast(Tilt, rough[0]).optimum._replace(moments=unstressed))
            tilt.weights = self._base  # whose sums may be at hand
            return [tilt] * len(targets)
        # Those inside the pool's hull need no rows fetched, and descend together.
        inside = {at: one for at, one in enumerate(rough) if one and not _probe(one.optimum).any()}
        apart = [at for at in range(len(scaled)) if at not in inside]
        first, others = together(
            self._base,
            lambda: self._descend(self.design, list(inside.values())),
            lambda: each(lambda at: self._at_the_edge(scaled[at], rough[at]), apart, self._base),
        )
        found = dict(zip([*inside, *apart], [*first, *others], strict=True))
        if any(found[at] is None for at in inside):
            raise _too_hard()
        return [found[at] for at in range(len(scaled))]

    def _at_the_edge(self, target: Floats, rough: Tilt | None) -> Tilt | None:
        """For a target that the pool has on a face, or out of its reach."""
        for _ in range(_MOST_ROUNDS):
            if rough:
                prior, design = self.design.prior, self.design
                if rough.optimum.normal.any():
                    on_face = rowwise(_on_face, design.rows, prior, rough.optimum.weigh)
                    design = replace(design, prior=on_face)
                (tilt,), holds = together(
                    self._base,
                    partial(self._descend, design, [rough]),
                    partial(self._confirms, target, rough.optimum),
                )
                if holds and tilt:
                    return tilt  # type: ignore[no-any-return]
                if holds:
                    break
            elif not self._fetch_toward(target):
                return None
            (rough,) = self._pool.projector.solve_each([target])
        raise _too_hard()

    def _descend(self, design: Design, rough: list[Tilt]) -> list[Tilt | None]:
        """From the pool's tilts, which share a face, to those of all the rows."""
        if not rough:
            return []
        pool, goals = rough[0].design, [one.optimum.curvature.goal for one in rough]
        if rough[0].optimum.normal.any():
            pool = replace(pool, prior=pool.prior * (rough[0].weights > 0))
        starts = [[one.optimum.xi] for one in rough]
        with np.errstate(all="ignore"):
            ended, _ = together(
                self._base,
                partial(descend, design, goals, starts, _FROM_THE_POOL, pool),
                lambda: design.bounds,
            )
        return [
            self._tilt(_on_the_face_of(start.optimum, Optimum.of(one)))
            if isinstance(one, Descent) and one.meets(goal)
            else None
            for one, goal, start in zip(ended, goals, rough, strict=True)
        ]

    def _tilt(self, optimum: Optimum) -> Tilt:
        return Tilt(self.design, optimum, self.units)

    def _fetch_toward(self, target: Floats) -> bool:
        """Add the rows that lie farthest towards a target that the pool cannot reach.

        False if none of them is beyond it, which proves that no weights meet it.
        """
        from scipy.optimize import nnls

        z = self._pool.values - target[:, None]
        scale = np.where((spread := np.sqrt((z * z).mean(axis=1))) > 0, spread, 1.0)
        z = np.unique(z / scale[:, None], axis=1)
        # The point of the pool's hull that is nearest to the target.
        shares = nnls(
            np.vstack([z, np.ones(z.shape[1])]), np.eye(len(z) + 1)[-1], maxiter=50 * z.shape[1]
        )[0]
        nearest = z @ shares / shares.sum()
        scores = np.where(self._base > 0, self.design.along(-nearest / scale, target), -np.inf)
        found, values, weights = rows_of_largest(scores, _FETCHED, self.design.rows, self._base)
        if not found[0] > -(nearest @ nearest) / 2 or nearest @ nearest < 1e-24:
            return False
        self._extend(values, weights)
        return True

    def _confirms(self, target: Floats, found: Optimum) -> bool:
        """Whether what is flat among the pool's rows that keep a weight is so among all the rows.

        A few rows of each kind that lies off that face are fetched, and must not change it.
        """
        if not (probe := _probe(found)).any():
            return True
        arguments = self.design.along(probe, target), self.design.rows, self._base
        _, values, weights = reduce(_of_each_kind, *arguments, merge=_kinds_joined, keep=False)
        self._extend(values, weights)
        if (again := self._pool.projector.solve_each([target])[0]) is None:
            return False
        same_rank = again.optimum.curvature.basis.shape == found.curvature.basis.shape
        return same_rank and np.array_equal(again.optimum.normal != 0, found.normal != 0)

    def _extend(self, values: Floats, weights: Floats) -> None:
        pool = self._pool
        self._pool = _Pool(np.hstack([pool.values, values.T]), np.r_[pool.counts, weights])


def _probe(found: Optimum) -> Floats:
    """A direction along which the rows that keep a weight do not vary; 0 if there is none."""
    flat, spread = found.curvature.flat, found.curvature.spread
    across = 1e-3 * found.normal / np.where(spread > 0, spread, 1.0)
    return np.asarray(flat @ np.sqrt(np.arange(2, flat.shape[1] + 2)) + across)


def _too_hard() -> ArithmeticError:
    return ArithmeticError(
        "this stress lies so near the edge of what the rows allow that it could not be solved "
        "partition by partition; ease it a little"
    )


def _on_face(block: DesignBlock, prior: Floats | None, weigh: Weigh) -> Floats:
    return np.where(weigh(Design(block)) > 0, 1.0 if prior is None else prior, 0.0)


def _on_the_face_of(rough: Optimum, exact: Optimum) -> Optimum:
    if not rough.normal.any():
        return exact
    return exact._replace(normal=rough.normal, weigh=partial(_weigh, rough.weigh, exact.weigh))


def _weigh(rough: Weigh, exact: Weigh, phi: Design) -> Floats:
    return exact(replace(phi, prior=_on_face(phi.rows, phi.prior, rough)))


def _of_each_kind(scores: Floats, phi: Any, weights: Floats) -> list[Any]:
    """A row for each of the lowest and the highest distinct scores."""
    rows = np.flatnonzero(weights > 0)
    keys = scores.take(rows).astype(np.float32)
    keys[np.abs(keys) < 1e-9] = 0
    rows = rows[np.unique(keys, return_index=True)[1]]
    rows = np.delete(rows, slice(_FETCHED, -_FETCHED))
    return [scores[rows], phi[rows], weights[rows]]


def _kinds_joined(a: list[Any], b: list[Any]) -> list[Any]:
    return _of_each_kind(*map(joined, a, b))
