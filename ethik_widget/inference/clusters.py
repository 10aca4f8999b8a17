"""Rows that belong together: the one place that says what a cluster is to an estimate.

The effects within each cluster are added up, and the sums are then treated as independent rows
(Liang and Zeger). With two clusterings, both lists of sums are pooled, which adds their variances.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ethik_widget.engine.arrays import Floats, Ints, Mask
from ethik_widget.engine.rows.vectors import reduce
from ethik_widget.engine.sums import sum_by_code, sum_by_pair

FEWEST_CLUSTERS = 10
# A cluster that sets its own fitted value has no residual left to inflate.
_MOST_LEVERAGE = 0.8
_FOLDS, _FOLDS_OF_EACH = 5, 3


@dataclass(frozen=True, eq=False)
class Clustering:
    """Each row's cluster, from 0 to `size`. Very many clusters share codes, whole.

    `reading` says what they are, and how they were read.
    """

    codes: Ints
    size: int
    reading: Any


Clusters = Sequence[Clustering]


class ClusterWeights(NamedTuple):
    """The clusters under one tilt. Arrays run over the clusters of each clustering in turn."""

    codes: list[Ints]
    sizes: list[int]
    inflation: Floats  # 1 / (1 − h), for the leverage h of each cluster's mean
    degrees: float  # of freedom that the clusters' weights would leave
    effective: float  # clusters, as the ESS counts rows
    # If the targets were read from another table: for each clustering, its clusters' size over
    # these ones'; and what turns a row's effect through the targets into its cluster's part.
    crowding: Any = None
    to_share: Any = None

    @classmethod
    def of(cls, clusters: Clusters, shares: Floats, leverages: Floats) -> "ClusterWeights":
        """From each cluster's share of the weight, and its leverage."""
        inflation = 1 / (1 - np.minimum(leverages, _MOST_LEVERAGE))
        codes, sizes = codes_of(clusters)
        effective, degrees = (
            min(map(effective_count, apart(own, sizes)))
            for own in (shares, (shares * inflation) ** 2)
        )
        return cls(codes, sizes, inflation, degrees, effective)

    @classmethod
    def plain(cls, clusters: Clusters, shares: Floats) -> "ClusterWeights | None":
        """For a weighted mean under no constraint, from the rows' shares."""
        if not clusters:
            return None
        (own,) = reduce(by_cluster, shares, *codes_of(clusters))
        return cls.of(clusters, own, own)

    def with_other(self, other: "ClusterWeights") -> "ClusterWeights":
        """For a sum of two estimates, of which at most one has drawn targets."""
        return (self if other.crowding is None else other)._replace(
            inflation=np.maximum(self.inflation, other.inflation),
            degrees=min(self.degrees, other.degrees),
            effective=min(self.effective, other.effective),
        )


def codes_of(clusters: Clusters) -> tuple[list[Ints], list[int]]:
    return [one.codes for one in clusters], [one.size for one in clusters]


def by_cluster(values: Floats, codes: Sequence[Ints], sizes: Sequence[int]) -> Floats:
    """A block's sums of each row of `values`, over the clusters of each clustering in turn."""
    channels = np.ascontiguousarray(values, float).reshape(-1, values.shape[-1])
    return np.hstack([sum_by_code(own, channels, n) for own, n in zip(codes, sizes, strict=True)])


def by_part_and_cluster(values: Floats, parts: Any, count: int, one: Clustering) -> Floats:
    """Of all the rows, shape (count, clusters), where each row is in one of so many parts."""
    return np.asarray(reduce(_by_pair, values, parts, count, one.codes, one.size))


def apart(sums: Floats, sizes: Sequence[int]) -> list[Floats]:
    """Those of each clustering, from a last axis that runs over them all."""
    return np.split(sums, np.cumsum(sizes)[:-1], axis=-1)


def effective_count(weights: Any) -> Any:
    """(Σw)² / Σw², along the last axis."""
    squares = np.square(weights).sum(axis=-1)
    return weights.sum(axis=-1) ** 2 / np.where(squares > 0, squares, np.inf)


def resampled(clusters: Clusters, generator: np.random.Generator) -> Floats:
    """How often each row is drawn with its cluster; for two, by Owen's pigeonhole bootstrap."""
    draws = (generator.multinomial(one.size, np.full(one.size, 1 / one.size)) for one in clusters)
    counts = [own[one.codes] for own, one in zip(draws, clusters, strict=True)]
    return np.asarray(np.prod(counts, axis=0), float)


def folds(clusters: Clusters, n_rows: int) -> list[tuple[Mask, Mask]]:
    """Seeded pairs of rows to learn from and rows to test on. Each row is tested once.

    No cluster is on both sides, so with two clusterings some rows are on neither.
    """
    generator, count = np.random.default_rng(0), _FOLDS_OF_EACH if clusters[1:] else _FOLDS
    each = [(generator.permutation(one.size) % count)[one.codes] for one in clusters]
    own = np.array(each or [generator.permutation(n_rows) % count])
    places = (np.array(place)[:, None] for place in np.ndindex((count,) * len(own)))
    return [((own != place).all(axis=0), (own == place).all(axis=0)) for place in places]


def _by_pair(values: Floats, parts: Ints, count: int, codes: Ints, size: int) -> Floats:
    return sum_by_pair(
        parts.astype(np.int64), codes, np.ascontiguousarray(values, float), count, size
    )


def split(clusters: Clusters, n_rows: int, share: float) -> tuple[Mask, Mask]:
    """Seeded rows to learn from, about this `share` of each clustering, and rows to test on."""
    generator = np.random.default_rng(0)
    each = [(generator.permutation(one.size) < share * one.size)[one.codes] for one in clusters]
    own = np.array(each or [generator.permutation(n_rows) < share * n_rows])
    return np.asarray(own.all(axis=0)), np.asarray((~own).all(axis=0))
