"""A solved projection: its ξ and its cost, with the weights made on demand."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ethik_widget.cache import cached_property
from ethik_widget.engine.arrays import Floats, Mask
from ethik_widget.engine.joint.block import DesignBlock
from ethik_widget.engine.joint.boundary import Optimum, Weigh
from ethik_widget.engine.joint.curvature import EPS
from ethik_widget.engine.joint.design import Design
from ethik_widget.engine.rows.vectors import each, reduce, rowwise, with_sum


class Projection(NamedTuple):
    """The reweighting nearest to the sample, in KL divergence, that meets a target.

    `weights` have mean 1 and are proportional to sample weight × exp⟨`xi`, Φ⟩; `xi` is ±inf for a
    target on the edge of what the rows allow. `kl` is the divergence, in nats, and `ess` the
    effective number of rows.

    >>> weights, xi, kl, ess = ew.project([0, 1], 0.75)
    >>> weights.round(6).tolist(), round(ess, 6)
    ([0.5, 1.5], 1.6)
    """

    weights: Floats
    xi: Floats
    kl: float
    ess: float


@dataclass(eq=False)
class Tilt:
    """`optimum` is in the design's units, of which one is `units` of the user's."""

    design: Design
    optimum: Optimum
    units: Floats

    @property
    def xi(self) -> Floats:
        normal = self.optimum.normal
        return np.where(normal, np.copysign(np.inf, normal), self.optimum.xi / self.units)

    @property
    def centre(self) -> Floats:
        """The target, in the design's units."""
        return self.optimum.curvature.goal.target

    @cached_property
    def weights(self) -> Floats:
        """With a mean of 1."""
        design, scale = self.design, self.design.n / self.optimum.moments.total
        given = design.rows, design.prior, design.n_jobs
        return with_sum(rowwise(_weights, *given, self.optimum.weigh, scale), design.n)  # type: ignore[no-any-return]

    @cached_property
    def kl(self) -> float:
        """From the dual, which takes no pass, unless its terms are huge and cancel."""
        _, xi, normal, moments, curvature = self.optimum
        if not (xi.any() or normal.any()):
            return 0.0
        if EPS * np.abs(xi) @ curvature.spread < 1e-11:
            return max(0.0, float(xi @ moments.first - np.log(moments.total / self.design.mass)))
        mean_log = reduce(_sum_of_logs, self.weights, self.design.prior) / self.design.n
        return max(0.0, float(mean_log + np.log(self.design.mass / self.design.n)))

    @cached_property
    def ess(self) -> float:
        if self.design.prior is None and not self.design.k:
            return float(self.design.n)
        return self.design.n**2 / float(self.weights @ self.weights)

    @property
    def projection(self) -> Projection:
        return Projection(self.weights, self.xi, self.kl, self.ess)

    def share_of(self, marks: Mask) -> float:
        """The share of the weight on some rows, had the targets been met exactly.

        A share that they fix must agree with them to rounding, or it could not be a target too.
        """
        inside, outside = each(
            lambda own: self.design.moments(self.weights * own, self.centre),
            [marks, ~marks],
            marks,
        )
        whole = inside.total + outside.total
        share, miss = inside.total / whole, (inside.sums + outside.sums) / whole
        slopes = self.optimum.curvature.solve(inside.sums / whole - share * miss)
        return float(share - slopes @ miss if 1e-9 < share < 1 - 1e-9 else share)

    def starts_for(self, target: Floats) -> list[Floats]:
        """Guesses of ξ for a nearby target. The inverse of the curvature is dξ/dt."""
        _, xi, _, _, curvature = self.optimum
        return [xi + curvature.solve(target - self.centre), xi]


def _weights(block: DesignBlock, prior: Any, n_jobs: int, weigh: Weigh, scale: float) -> Floats:
    with np.errstate(all="ignore"):
        weights = weigh(Design(block, prior, n_jobs))
    weights *= scale
    return weights


def _sum_of_logs(weights: Floats, prior: Floats | None) -> float:
    """Σ w·log(w / prior)."""
    kept = np.flatnonzero(weights)
    return float(weights[kept] @ np.log(weights[kept] / (1.0 if prior is None else prior[kept])))
