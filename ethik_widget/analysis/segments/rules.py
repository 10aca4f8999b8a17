"""A beam search for the rule whose rows' effects add up to most, beside their noise.

A rule's score is z²/2 less a price for each condition. The sums by bin within a rule give the score
of every further condition at once. z takes all rows to be equally noisy, which places the edges
best; but a rule must also pay its price at its own rows' noise, or a few wild rows would make one.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ethik_widget.analysis.segments.bins import Binned
from ethik_widget.engine.arrays import Floats, Ints, Mask
from ethik_widget.progress import Checkpoint

_BEAM, _PRICE = 8, 6.0
# A set of levels stays short enough to be read, and pays for each level after its first.
_MOST_LEVELS, _LEVEL_PRICE = 6, 1.0

#: Conditions, each a column's position and some of its bins.
Rule = frozenset[tuple[int, tuple[int, ...]]]


class Scored(NamedTuple):
    score: float
    rule: Rule


class Rules:
    """The rules on some `rows`, which are in order, of binned `columns`."""

    def __init__(self, columns: Sequence[Binned], rows: Ints) -> None:
        from scipy import sparse

        self._columns, self._rows = columns, rows
        self._starts = np.cumsum([0, *(one.size for one in columns)])
        usual, places, codes = zip(*(one.off_the_usual(rows) for one in columns), strict=True)
        # A column's usual bin is left out, so that a sparse table stays sparse.
        self._usual = self._starts[:-1] + usual
        bins = np.concatenate([own + at for own, at in zip(codes, self._starts, strict=False)])
        entries = np.ones(len(bins)), (np.concatenate(places), bins)
        self._members = sparse.csr_array(entries, shape=(len(rows), self._starts[-1]))
        alike: dict[tuple[bool, int], list[int]] = {}
        for at, one in enumerate(columns):
            alike.setdefault((one.is_ordered, one.size), []).append(at)
        self._alike = {kind: np.array(own) for kind, own in alike.items()}
        self._pools = [
            at + one.pool
            for one, at in zip(columns, self._starts, strict=False)
            if one.pool is not None
        ]
        self._codes: dict[int, Ints] = {}

    def mask(self, rule: Rule) -> Mask:
        found = np.ones(len(self._rows), bool)
        for at, bins in rule:
            if at not in self._codes:
                self._codes[at] = self._columns[at].codes(self._rows)
            found &= np.isin(np.arange(self._columns[at].size), bins)[self._codes[at]]
        return found

    def best(
        self,
        effects: Floats,
        shares: Floats,
        sizes: tuple[float, float],
        max_conditions: int,
        checkpoint: Checkpoint,
    ) -> Scored | None:
        """Where `effects`, which sum to 0, are highest, on so many rows; if any rule pays."""
        channels = np.column_stack([effects, effects**2, shares > 0, shares * (effects != 0)])
        total = channels.sum(axis=0)

        @cache
        def grown(rule: Rule) -> list[Scored]:
            checkpoint()
            found = self._with_one_more(rule, self._sums(channels, self.mask(rule)), total, sizes)
            return _leading(list(found))

        beam = grown(frozenset()) if total[1] > 0 else []
        # A step adds a condition, or draws one afresh.
        for _ in range(max_conditions + 1):
            bases = [one.rule for one in beam if len(one.rule) < max_conditions]
            bases += [one.rule - {condition} for one in beam for condition in one.rule]
            beam = _leading([*beam, *(one for base in bases for one in grown(base))])
        return beam[0] if beam and beam[0].score > 0 else None

    def _sums(self, channels: Floats, inside: Mask) -> Floats:
        """Of each channel in each bin."""
        own = channels[inside]
        sums = np.asarray(self._members[np.flatnonzero(inside)].T @ own).T
        sums[:, self._usual] = own.sum(axis=0)[:, None] - np.add.reduceat(
            sums, self._starts[:-1], axis=1
        )
        sums[:, self._pools] = 0
        return sums

    def _with_one_more(
        self, rule: Rule, sums: Floats, total: Floats, sizes: tuple[float, float]
    ) -> Iterator[Scored]:
        """With the best condition on each of the most promising other columns."""
        paid = _PRICE * (len(rule) + 1) + _LEVEL_PRICE * sum(
            len(bins) - 1 for at, bins in rule if not self._columns[at].is_ordered
        )
        for (is_ordered, size), places in self._alike.items():
            own = sums[:, self._starts[places, None] + np.arange(size)]
            (effect, square, count, mass), bins_of, price = (_intervals if is_ordered else _sets)(
                own
            )
            with np.errstate(all="ignore"):
                at_own_noise, gains = (
                    effect**2 / (2 * total[1] * part * (1 - part))
                    for part in (square / total[1], mass / total[3])
                )
            is_allowed = (effect > 0) & (count >= sizes[0]) & (count <= sizes[1])
            is_allowed &= gains >= 0
            is_allowed &= np.isfinite(gains) & ~np.isin(places, [at for at, _ in rule])[:, None]
            scores = (
                np.where(at_own_noise > paid, gains, np.fmin(gains, at_own_noise)) - price - paid
            )
            scores[~is_allowed] = -np.inf
            best = scores.argmax(axis=1)
            for row in np.argsort(-scores.max(axis=1), kind="stable")[:_BEAM].tolist():
                if np.isfinite(score := scores[row, best[row]]):
                    condition = int(places[row]), bins_of(row, int(best[row]))
                    yield Scored(float(score), rule | {condition})


def _leading(found: list[Scored]) -> list[Scored]:
    distinct = {one.rule: one for one in found}.values()
    return sorted(distinct, key=lambda one: (-round(one.score, 9), sorted(one.rule)))[:_BEAM]


def _intervals(sums: Floats) -> tuple[Floats, Any, Any]:
    """The sums over each run of bins, and over the missing values; its bins; and its price."""
    size = sums.shape[-1]
    first, last = np.triu_indices(size - 1)
    # Among runs that hold the same rows the widest comes first, and so keeps its open end.
    order = np.argsort(first - last, kind="stable")
    first, last = np.append(first[order], size - 1), np.append(last[order], size - 1)
    running = sums.cumsum(axis=-1)
    within = running[..., last] - (running - sums)[..., first]
    ends = (first > 0).astype(float) + (last < size - 2)
    return within, lambda _, at: tuple(range(first[at], last[at] + 1)), _LEVEL_PRICE * (ends > 1)


def _sets(sums: Floats) -> tuple[Floats, Any, Any]:
    """The same for the first few levels, in the order of their mean effect."""
    means = np.where(sums[2] > 0, sums[0] / (sums[2] + 10), -np.inf)
    order = np.argsort(-means, axis=-1, kind="stable")[:, :_MOST_LEVELS]
    within = np.take_along_axis(sums, order[None], axis=-1).cumsum(axis=-1)
    price = _LEVEL_PRICE * np.arange(order.shape[1])
    return within, lambda row, at: tuple(sorted(order[row, : at + 1].tolist())), price
