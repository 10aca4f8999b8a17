"""The weighted regression on (1, Φ) under a tilt, on which bands and diagnostics rest.

pᵢ is a row's share of the weight, and hᵢ its leverage.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ethik_widget.cache import cached_property
from ethik_widget.engine.arrays import Floats, Ints, Mask
from ethik_widget.engine.diagnostics import FULL_LEVERAGE
from ethik_widget.engine.joint.block import NARROW, DesignBlock
from ethik_widget.engine.joint.curvature import Curvature
from ethik_widget.engine.joint.design import can_share_centre
from ethik_widget.engine.joint.tilt import Tilt
from ethik_widget.engine.rows.vectors import reduce, rowwise, together
from ethik_widget.engine.sums import products
from ethik_widget.inference.clusters import Clusters, ClusterWeights, by_cluster, codes_of
from ethik_widget.inference.noise import degrees_of_freedom

# Below this KL the weights are the original ones, up to rounding.
UNSTRESSED_KL = 1e-12


class Drawn(NamedTuple):
    """The table that a stress's targets were read from, which gives them an error of their own."""

    rows: float  # in effect
    # For each clustering, how many rows share a cluster there, over how many do here.
    crowding: tuple[float, ...] = ()


class Regression:
    """Nothing is computed until it is asked for.

    `nuisances` mark the sets of rows whose total weight is only kept as it is.
    """

    def __init__(
        self,
        tilt: Tilt,
        clusters: Clusters = (),
        nuisances: Sequence[Mask] = (),
        drawn: Drawn | None = None,
    ) -> None:
        self.tilt, self.design, self.centre = tilt, tilt.design, tilt.centre
        self.clusters, self._nuisances, self.drawn = clusters, list(nuisances), drawn

    @property
    def is_stressed(self) -> bool:
        return self.tilt.kl > UNSTRESSED_KL

    @cached_property
    def shares(self) -> Floats:
        return self.tilt.weights / self.design.n

    @cached_property
    def curvature(self) -> Curvature:
        """The solver's own may be one short step old, which would show in the residuals."""
        return curvatures([self])[0]

    @cached_property
    def leverages(self) -> Floats:
        """hᵢ, the diagonal of the hat matrix: how much of its own fitted value each row sets.

        The rows of a nuisance (those that miss the feature, a rare level that is held) take no part
        in the stress. So what they owe to being few is left out: it neither widens a band, nor
        makes a saved page withhold the stress.
        """
        squares = self.design.squares(self.curvature.basis, self.centre)
        leverages = np.minimum((squares + 1) * self.shares, 1.0)
        if not self._nuisances:
            return leverages
        totals = reduce(products, self.shares, self._nuisances)
        return rowwise(_less_levels, leverages, self.shares, self._nuisances, totals)  # type: ignore[no-any-return]

    @cached_property
    def heaviest(self) -> float:
        """The largest pᵢ."""
        return float(self.tilt.weights.max() / self.design.n)

    @cached_property
    def leverage_bound(self) -> float:
        """No leverage exceeds that of the heaviest weight at the farthest corner of Φ's range."""
        corner = np.abs(self.design.bounds - self.centre).max(axis=0)
        farthest = corner @ np.abs(self.tilt.optimum.curvature.basis)
        # With room for the step by which that curvature may be old.
        return float(1.01 * self.heaviest * (1 + farthest @ farthest))

    @cached_property
    def degrees(self) -> float:
        return degrees_of_freedom(*reduce(_even_powers, self.shares, self.leverages))

    @cached_property
    def cluster_weights(self) -> ClusterWeights | None:
        """A cluster's leverage is that of its mean, as if it were one row."""
        if not self.clusters:
            return None
        codes, sizes = codes_of(self.clusters)
        (shares, sums), curvature = together(
            self.shares,
            lambda: self.design.reduce(_cluster_sums, (self.shares, codes), sizes, self.centre),
            lambda: self.curvature,
        )
        distances = np.square(sums @ curvature.basis).sum(axis=1) / np.where(shares > 0, shares, 1)
        found = ClusterWeights.of(self.clusters, shares, shares + distances)
        if not self.drawn:
            return found
        crowding = self.drawn.crowding or (1.0,) * len(sizes)
        return found._replace(crowding=crowding, to_share=np.sqrt(self.shares * self.tilt.ess))

    @property
    def effective_clusters(self) -> float:
        return self.cluster_weights.effective if self.cluster_weights else np.inf

    def score(self, move: Floats) -> Floats:
        """How fast each row's log weight changes as the targets `move`."""
        return self.design.along(self.curvature.solve(move), self.centre)

    @property
    def is_plain(self) -> bool:
        """Whether its sums can be taken together with those of other tilts."""
        is_given = not (self.drawn or self._nuisances)
        return is_given and self.design.k <= NARROW and self.leverage_bound <= FULL_LEVERAGE


def batches(regressions: Sequence[Regression]) -> list[list[int]]:
    """The positions of those that share their passes: of one design, plain, and near each other."""
    by_design: dict[int, list[int]] = {}
    for at, one in enumerate(regressions):
        by_design.setdefault(id(one.design), []).append(at)
    found: list[list[int]] = []
    for places in by_design.values():
        joint = [at for at in places if regressions[at].is_plain] if places[1:] else []
        while joint:
            own = [regressions[at].tilt for at in joint]
            spreads = np.array([one.optimum.curvature.spread for one in own])
            is_near = can_share_centre(np.array([one.centre for one in own]), spreads)
            if is_near.all():
                break
            joint = np.compress(is_near, joint).tolist()
        found += [joint] * bool(joint) + [[at] for at in places if at not in joint]
    return found


def curvatures(batch: Sequence[Regression]) -> list[Curvature]:
    """Each one's `curvature`, in one pass."""
    if any("curvature" not in vars(one) for one in batch):
        design, weights = batch[0].design, [one.tilt.weights for one in batch]
        moments: Any = [one.tilt.optimum.moments for one in batch]
        if design.k:
            moments = design.moments_each(weights, np.array([one.centre for one in batch]))
        for one, own in zip(batch, moments, strict=True):
            vars(one)["curvature"] = Curvature(own.second, one.tilt.optimum.curvature.goal)
    return [one.curvature for one in batch]


def _cluster_sums(
    block: DesignBlock, shares: Floats, codes: list[Ints], sizes: list[int], centre: Floats
) -> tuple[Floats, Floats]:
    """Σp and Σpz by cluster."""
    z = block.centred(centre)
    sums = [z.sums_by_code(shares, *own) for own in zip(codes, sizes, strict=True)]
    return by_cluster(shares, codes, sizes)[0], np.vstack(sums)


def _even_powers(shares: Floats, leverages: Floats) -> Floats:
    squares = np.square(shares / np.where(leverages > FULL_LEVERAGE, 1.0, 1 - leverages))
    return np.array([squares.sum(), squares @ squares])


def _less_levels(leverages: Floats, shares: Floats, marks: list[Mask], totals: Floats) -> Floats:
    leverages = leverages.copy()
    for own, whole in zip(marks, totals, strict=True):
        if whole:
            rows = np.flatnonzero(own)
            leverages[rows] = np.maximum(leverages[rows] - shares[rows] / whole, shares[rows])
    return leverages
