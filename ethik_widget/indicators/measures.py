"""Several indicators at once: one matrix of per-row columns, and the values that its means give."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ethik_widget.cache import cached_property
from ethik_widget.engine.arrays import Floats, Ints, Mask
from ethik_widget.engine.diagnostics import Diagnostics, Tail
from ethik_widget.engine.rows.vectors import each, on_subsample, ones_like, rowwise
from ethik_widget.engine.sums import add_up, blocks
from ethik_widget.indicators.indicator import Indicator
from ethik_widget.indicators.keys import Key
from ethik_widget.indicators.layout import Layout, Part
from ethik_widget.indicators.omissions import Omissions, omissions
from ethik_widget.indicators.scorers import OnRows, Paired
from ethik_widget.indicators.stability import Deciles, Stability
from ethik_widget.indicators.status import status_codes
from ethik_widget.indicators.terms import Term
from ethik_widget.inference.clusters import Clustering, by_part_and_cluster, effective_count
from ethik_widget.inputs.limits import check_indicator_columns
from ethik_widget.inputs.sample import Sample
from ethik_widget.stress.formats import coarse

_BLOCK = 1 << 14
# Columns held at once, in cells: many classes or groups are worked through in pieces.
_PIECE_CELLS = 1 << 25
_COMPLEX_STEP = 1e-60


class Operand(NamedTuple):
    """A key's indicator on one group's rows, or on all. A gap has two, and any other key one."""

    value: float
    rows: float  # the effective number behind it
    # ∂ value / ∂ the share of each row; or, from `linearised`, ∂ value / ∂ each column's mean.
    influence: Floats


class Tilted(NamedTuple):
    """What a status needs to know of a tilt, or of an array of them."""

    ess: Any
    kl: Any
    diagnostics: Diagnostics = Diagnostics()
    # What the dominant row adds to the means of the `described` columns, on a last axis.
    effects: Any = None
    # For each key, on a last axis, the Pareto shape of weight × influence; 0 with no long tail.
    shapes: Any = 0.0
    # The effective number of clusters, where the rows have been read.
    clusters: Any = np.inf


class Measures:
    """The indicators named by `keys`. The last axis of an array of values runs over them."""

    _layout_type = Layout

    def __init__(
        self, sample: Sample, entries: Sequence[tuple[Key, Indicator]], layout: Layout | None = None
    ) -> None:
        self.sample, self.entries = sample, list(entries)
        self.keys = [key for key, _ in entries]
        self.indicators = [indicator for _, indicator in entries]
        self.additive = all(indicator.scorer is None for indicator in self.indicators)
        self._compares = any(indicator.comparison for indicator in self.indicators)
        self._layout = layout or self._layout_type(sample)
        self._parts = [self._layout.parts(key, indicator) for key, indicator in entries]
        self._part_spreads: dict[int, Floats] = {}
        self._omitted: dict[int, Omissions] = {}
        self.width, self.is_coded = self._layout.width, self._layout.is_coded
        if not self.is_coded:
            check_indicator_columns(self.width, sample.table.held_rows, held=False)
        self.lowest, self.highest = np.array([i.bounds for i in self.indicators]).T

    @property
    def columns(self) -> Floats:
        return self._layout.columns

    @property
    def supports(self) -> Mask:
        return self._layout.supports

    @cached_property
    def sides(self) -> "Measures":
        """The values that the keys of a `Versus` subtract, on these same columns."""
        return type(self)(self.sample, list(self._layout.sides), self._layout)

    def sides_of(self, k: int) -> list[int]:
        """A key's places among the `sides`: two for each of its parts, or none."""
        return [side for part in self._parts[k] for side in part.sides]

    @cached_property
    def baseline(self) -> Floats:
        weights = self._base_weights
        return np.concatenate([piece.evaluate(weights) for piece in self.pieces()])

    @property
    def _base_weights(self) -> Floats:
        weights = self.sample.weights
        return ones_like(self.sample.table.index) if weights is None else weights

    def each(self, function: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
        """`map`; on lazy rows, the items share their passes."""
        return each(function, items, self.sample.table.index)

    def prepare(self, weights: Floats) -> None:
        """On lazy rows, ask at once for all the sums that these weights will need."""

    def pieces(self) -> Iterator["Measures"]:
        """The same keys in order, cut so that no piece's columns take much memory."""
        most = max(_PIECE_CELLS // self.sample.table.held_rows, 1)
        count = min(-(-self.width // most), len(self.keys))
        if count <= 1 or self.is_coded:
            yield self
            return
        size = -(-len(self.entries) // count)
        for first in range(0, len(self.entries), size):
            yield type(self)(self.sample, self.entries[first : first + size])

    def means(self, weights: Floats) -> Floats:
        sums = self._layout.column_sums(weights) if self.is_coded else self.columns @ weights
        return sums / weights.sum()

    def support_sums(self, weights: Floats) -> Floats:
        if self.is_coded:
            return self._layout.support_sums(weights)
        runs = blocks(len(weights), _BLOCK)
        return add_up(self.supports[:, run].astype(np.float64) @ weights[run] for run in runs)

    def support_ess(self, weights: Floats) -> Floats:
        if not (self.is_coded or len(self.supports)):
            return np.empty(0)
        totals, squares = self.each(self.support_sums, [weights, weights * weights])
        return np.divide(totals**2, squares, out=np.zeros_like(totals), where=squares > 0)

    def values(self, means: Floats) -> Floats:
        """From the columns' means, of any leading shape. Keys that are not additive give NaN."""
        values = np.stack([self._value(k, means) for k in range(len(self.keys))], axis=-1)
        values[np.isinf(values)] = np.nan
        return np.clip(values, self.lowest, self.highest)

    def evaluate(self, weights: Floats, means: Floats | None = None) -> Floats:
        """From the rows' weights, for every key."""
        values = self.values(self.means(weights) if means is None else means)
        for k, value in self.score(weights).items():
            values[k] = value
        return values

    def score(self, weights: Floats) -> dict[int, float]:
        """The values of the keys that are not additive, by position."""
        scores = self.each(lambda k: float(self._as_given(k, weights)), self._scorers)
        return {
            k: v if math.isfinite(v) else math.nan
            for k, v in zip(self._scorers, scores, strict=True)
        }

    def scored_value(self, k: int, weights: Floats) -> Any:
        return self._combine(k, self._scored(k, weights))

    def _as_given(self, k: int, weights: Floats) -> Any:
        value = self.scored_value(k, weights)
        return self.for_readers(k, value) if self.sample.is_shared else value

    def for_readers(self, k: int, values: Any) -> Any:
        """A key's values, rounded if they are single rows' own."""
        return coarse(values, self._row_spreads[k]) if k in self._row_spreads else values

    @cached_property
    def _row_spreads(self) -> dict[int, float]:
        return {
            k: float(np.nanstd(on_subsample(self._layout.rows(key, one).of(one.sorts))))
            for k, (key, one) in enumerate(self.entries)
            if one.is_row_value and one.sorts and not one.is_ratio
        }

    def influence(self, k: int, shares: Floats) -> Floats:
        """∂ value / ∂ the share of each row, for a key that needs no bootstrap."""
        operands = self.operands(k, shares, self.means(shares))
        return self.combined_influence(k, operands) if operands else shares * np.nan

    def baseline_effects(self, k: int, shares: Floats, part: int | None = None) -> Any:
        """What each row adds to a key's error, or a part's, through the unstressed weights."""
        if not self.indicators[k].against_baseline:
            return 0.0
        if part is not None:
            return self._scorers[k][part].baseline_effects(shares)
        values = self._scored(k, shares)
        operands = [
            Operand(values[at], np.nan, self.baseline_effects(k, shares, at))
            for at in self.deciding_parts(k, values)
        ]
        return self.combined_influence(k, operands) if operands else np.nan

    def combined_influence(self, k: int, operands: Sequence[Operand]) -> Floats:
        if len(operands) == 1:
            return operands[0].influence
        first, second = self.outer_slopes(k, operands)
        return operands[0].influence * first + operands[1].influence * second  # type: ignore[no-any-return]

    def outer_slopes(self, k: int, operands: Sequence[Operand]) -> Floats:
        """∂ value / ∂ each operand."""
        if (comparison := self.indicators[k].comparison) is None:
            return np.ones(1)
        values = np.array([one.value for one in operands])
        return _slopes(lambda at: comparison.of(at[..., 0], at[..., 1]), values)

    def operands(
        self,
        k: int,
        shares: Floats,
        means: Floats,
        sizes: Floats | None = None,
        parts: Sequence[int] | None = None,
    ) -> list[Operand]:
        """Those of the `parts`; by default of those that decide the value, if it is defined.

        `sizes`, from `part_sizes`, fill their `rows`.
        """
        if k not in self._scorers:
            return [
                one._replace(influence=self._combined(one.influence))
                for one in self.linearised(k, means, sizes, parts)
            ]
        values, scorers = self._scored(k, shares), self._scorers[k]
        return [
            Operand(
                values[at], np.nan if sizes is None else sizes[at], scorers[at].gradient(shares)
            )
            for at in parts or self.deciding_parts(k, values)
        ]

    def part_values(self, k: int, shares: Floats, means: Floats) -> Floats:
        """A key's indicator on each of its `groups`."""
        return self._scored(k, shares) if k in self._scorers else self._part_values(k, means)  # type: ignore[no-any-return]

    def groups(self, k: int) -> list[str | None]:
        """Those that a key compares, or its own. None stands for all the rows."""
        return [part.group for part in self._parts[k]]

    def part_spreads(self, k: int) -> Floats:
        """With no stress, each part's standard error, times the root of its rows."""
        if k in self._part_spreads:
            return self._part_spreads[k]
        shares, means = self._unstressed
        sizes = self.part_sizes(k, self.support_ess(shares), 1 / float(shares @ shares))

        def error(at: int) -> float:
            with np.errstate(all="ignore"):
                influence = self.operands(k, shares, means, None, [at])[0].influence
                effects = shares * (influence - shares @ influence)
                return float(np.sqrt(effects @ effects))

        defined = np.flatnonzero(np.isfinite(self.part_values(k, shares, means)))
        errors = np.full(len(sizes), np.nan)
        errors[defined] = self.each(error, defined.tolist())
        return self._part_spreads.setdefault(k, errors * np.sqrt(sizes))

    def omissions(self, k: int) -> Omissions:
        """What a key's value leaves out, before any stress."""
        if k not in self._omitted:
            self._omitted[k] = self._omissions(k)
        return self._omitted[k]

    def _omissions(self, k: int) -> Omissions:
        indicator, groups, undefined = self.indicators[k], self.groups(k), []
        if indicator.comparison and indicator.across_groups:
            shares, means = self._unstressed
            values = self.part_values(k, shares * len(shares), means)
            undefined = [groups[at] for at in np.flatnonzero(~np.isfinite(values))]
        found = omissions(self.sample, indicator, groups, undefined)
        if indicator.side:
            each = map(self.sides.omissions, self.sides_of(k))
            return Omissions._make(map(max, zip(found, *each, strict=True)))
        if not indicator.averages_classes:
            return found
        masses = (self._unstressed[1][part.terms[-1]] for part in self._parts[k])
        return found._replace(classes=max(int((own == 0).sum()) for own in masses))

    def widest_gaps(self, k: int) -> list[tuple["Measures", int]]:
        """The gaps across all the groups that a key is, or subtracts."""
        if not (indicator := self.indicators[k]).across_groups:
            return []
        return [(self, k)] if indicator.comparison else [(self.sides, i) for i in self.sides_of(k)]

    def lost_groups(self, k: int, means: Floats, support_ess: Floats) -> Mask:
        """Under a stress, the groups of a gap that have weight and yet no value; on a last axis."""
        parts = self._parts[k]
        if k in self._scorers:
            sizes = np.stack([support_ess[..., part.supports] for part in parts], axis=-2)
            return np.asarray((sizes.min(axis=-1) == 0) & (sizes.max(axis=-1) > 0))
        has_weight = means[..., [part.size or 0 for part in parts]] > 0
        return np.asarray(has_weight & ~np.isfinite(self._part_values(k, means)))

    def _are_incomplete(self, means: Floats, support_ess: Floats) -> Mask:
        found = np.zeros((*means.shape[:-1], len(self.keys)), bool)
        for k, one in enumerate(self.indicators):
            if one.comparison or one.side or one.summed or one.averages_classes:
                found[..., k] = self.omissions(k).is_incomplete
            for own, gap in self.widest_gaps(k):
                found[..., k] |= own.lost_groups(gap, means, support_ess).any(axis=-1)
        return found

    def _combined(self, slopes: Floats) -> Floats:
        """A linear function of the columns."""
        used = np.flatnonzero(slopes).tolist()
        columns = [self._column(j) for j in used]
        return rowwise(_linear, self.sample.table.index, slopes[used], columns)  # type: ignore[no-any-return]

    def linearised(
        self, k: int, means: Floats, sizes: Floats | None = None, parts: Sequence[int] | None = None
    ) -> list[Operand]:
        """An additive key's operands, with their gradients on the columns' means."""
        values, found = self._part_values(k, means), []
        for at in parts or self.deciding_parts(k, values):
            part = self._parts[k][at]
            used = np.array([*{*part.terms.flat, part.size or 0}], np.intp)
            slopes = np.zeros(len(means))
            slopes[used] = _slopes(partial(self._part_value, k, part), means, used)
            found.append(Operand(values[at], np.nan if sizes is None else sizes[at], slopes))
        return found

    def columns_of(self, k: int, parts: Iterable[int]) -> tuple[Ints, list[Floats]]:
        """The columns that these parts of an additive key are made of, with their positions."""
        own = [self._parts[k][at] for at in parts]
        sizes = {part.size for part in own if part.size is not None}
        used = sorted(sizes.union(*(part.terms.ravel().tolist() for part in own)))
        return np.array(used, np.intp), [self._column(j) for j in used]

    def _column(self, j: int) -> Floats:
        return self._layout.column(j) if self.is_coded else self.columns[j]  # type: ignore[no-any-return]

    def deciding_parts(self, k: int, values: Floats) -> list[int]:
        return [at for at in self._deciding_each(k, values).tolist() if at >= 0]

    def _deciding_each(self, k: int, values: Floats) -> Ints:
        """From the parts' values, the one or two that make a key's; −1 if that is undefined."""
        if (comparison := self.indicators[k].comparison) is None:
            return np.where(np.isfinite(values[..., :1]), 0, -1)
        parts = np.stack(comparison.deciding(values), axis=-1)
        is_defined = (parts >= 0) & np.isfinite(np.take_along_axis(values, parts, axis=-1))
        return np.where(is_defined.all(axis=-1, keepdims=True), parts, -1)

    def deciding(self, means: Floats, weights: Floats | None = None) -> Ints:
        """For each key that compares groups, the two that decide it, as a code for `between`.

        −1 for any other key, and for one that is not additive if there are no `weights`.
        """
        codes = np.full((*means.shape[:-1], len(self.keys)), -1)
        for k, indicator in enumerate(self.indicators if self._compares else ()):
            if indicator.comparison and (weights is not None or k not in self._scorers):
                scored = weights is not None and k in self._scorers
                values = self._scored(k, weights) if scored else self._part_values(k, means)
                first, second = indicator.comparison.deciding(values)
                codes[..., k] = np.where(first < 0, -1, first * len(self._parts[k]) + second)
        return codes

    @cached_property
    def deciding_unstressed(self) -> Ints:
        shares, means = self._unstressed
        return self.deciding(means, shares * len(shares))

    def between(self, k: int, code: int) -> str | None:
        """The groups that decide a gap, as in "Black − White"."""
        sign = " ÷ " if self.indicators[k].is_ratio else " − "
        return sign.join(map(str, self.pair(k, code))) or None

    def pair(self, k: int, code: int) -> list[str | None]:
        """The groups that a code of `deciding` stands for."""
        parts = self._parts[k]
        return [] if code < 0 else [parts[at].group for at in divmod(code, len(parts))]

    def part_sizes(self, k: int, support_ess: Floats, ess: Any) -> Floats:
        """The ESS of the rows behind each of a key's parts, on a last axis."""
        return self._part_rows(k, support_ess, ess)[0]

    def sound_sizes(self, k: int, support_ess: Floats, ess: Any) -> Floats:
        """The same, as a status counts them."""
        return self._part_rows(k, support_ess, ess)[1]

    def _part_rows(self, k: int, support_ess: Floats, ess: Any) -> tuple[Floats, Floats]:
        """The two differ only for a mean over the classes."""
        indicator, parts = self.indicators[k], self._parts[k]
        if indicator.side:
            each = [[self.sides._part_rows(i, support_ess, ess) for i in p.sides] for p in parts]
            # Of the groups that a side compares, one with no row takes no part.
            fewest = np.where(np.greater(each, 0), each, np.inf).min(axis=-1)
            rows, counted = np.moveaxis(np.nan_to_num(fewest, posinf=0).min(axis=1), 0, -1)
            return rows, counted
        if indicator.pools:
            sizes = np.stack([support_ess[..., part.supports] for part in parts], axis=-2)
            return indicator.pools(sizes.reshape(*sizes.shape[:-1], len(indicator.supports), -1))
        least = [
            support_ess[..., part.supports].min(axis=-1) if part.supports else np.asarray(ess)
            for part in parts
        ]
        sizes = np.stack(least, axis=-1) * indicator.tail
        return sizes, sizes

    def rests_on(self, means: Floats, support_ess: Floats, ess: Any) -> Floats:
        """The ESS of the rows behind each value; for a gap, of the smaller deciding group."""
        return self.counts(means, support_ess, ess)[0]

    def counts(self, means: Floats, support_ess: Floats, ess: Any) -> tuple[Floats, Floats]:
        """`rests_on`; and for a share of rows, how many of them have the rarer outcome."""
        has_sides = any(indicator.side for indicator in self.indicators)
        found, of_sides = [], self.sides.counts(means, support_ess, ess) if has_sides else ()
        for k, indicator in enumerate(self.indicators):
            sizes, counted = self._part_rows(k, support_ess, ess)
            if indicator.across_groups and k in self._scorers:
                # Which groups decide is not known here, but one with no row is not among them.
                counted = np.where(counted > 0, counted, np.inf)
            counts = [counted, sizes + np.inf]
            if indicator.side and k not in self._scorers:
                pairs = [part.sides for part in self._parts[k]]
                counts = [own[..., pairs].min(axis=-1) for own in of_sides]
            if k not in self._scorers and (indicator.counts_rows or indicator.comparison):
                values = self._part_values(k, means)
                if indicator.counts_rows and not indicator.exact_on:
                    counts[1] = sizes * np.clip(np.minimum(values, 1 - values), 0, 1)
                if comparison := indicator.comparison:
                    counts = [np.stack(comparison.operands(values, c), axis=-1) for c in counts]
            found.append([np.fmax(count.min(axis=-1), 0.0) for count in counts])
        rows, events = (np.stack(part, axis=-1) for part in zip(*found, strict=True))
        return rows, events

    def clusters_behind(self, means: Floats) -> Any:
        """With no stress, the effective clusters of each key's group; for a gap, of the fewer."""
        if not self.sample.clusters:
            return np.inf
        found = []
        for k, indicator in enumerate(self.indicators):
            own = np.array([self._clusters_by_group[group] for group in self.groups(k)])
            if indicator.side and not indicator.comparison:
                found.append(self.sides.clusters_behind(means)[..., self.sides_of(k)].min(axis=-1))
            elif indicator.comparison and k not in self._scorers:
                values = self._part_values(k, means)
                pair = indicator.comparison.operands(values, np.broadcast_to(own, values.shape))
                found.append(np.minimum(*pair))
            else:
                found.append(np.full(means.shape[:-1], own[own > 0].min(initial=np.inf)))
        return np.stack(found, axis=-1)

    @cached_property
    def _clusters_by_group(self) -> dict[str | None, float]:
        groups, weights = self.sample.groups, self._base_weights
        names: list[str | None] = [*groups.levels] if groups else []
        codes = groups.codes.astype(np.intp) + 1 if groups else weights < 0

        def counted(one: Clustering) -> Floats:
            sums = by_part_and_cluster(weights, codes, len(names) + 1, one)
            return np.asarray(effective_count(np.vstack([sums.sum(axis=0), sums[1:]])))

        counts = np.min(self.each(counted, self.sample.clusters), axis=0)
        return dict(zip([None, *names], counts.tolist(), strict=True))

    def scarcest(
        self, k: int, means: Floats, support_ess: Floats, ess: float, *, by_events: bool
    ) -> tuple[str | None, Term | None, float]:
        """Behind one of `counts`: the group, the kind of row that it lacks, and its value."""
        indicator, parts = self.indicators[k], self._parts[k]
        if sides := self.sides_of(k):
            counts = self.sides.counts(means, support_ess, ess)[by_events][sides]
            side = sides[int(counts.argmin())]
            return self.sides.scarcest(side, means, support_ess, ess, by_events=by_events)
        sizes = self.sound_sizes(k, support_ess, ess)
        values = np.full(len(parts), np.nan) if k in self._scorers else self._part_values(k, means)
        counts = sizes * np.minimum(values, 1 - values) if by_events else sizes
        deciding = indicator.comparison.deciding(values) if indicator.comparison else (-1,)
        among = range(len(parts)) if min(deciding) < 0 else map(int, deciding)
        part = parts[at := min(among, key=lambda at: np.nan_to_num(counts[at]))]
        kinds = () if indicator.pools else indicator.supports
        kind = kinds[support_ess[part.supports].argmin() % len(kinds)] if kinds else None
        return part.group, kind, float(values[at])

    def status_codes(
        self, values: Floats, means: Floats, support_ess: Floats, tilts: Tilted
    ) -> NDArray[np.int8]:
        rests_on, events = self.counts(means, support_ess, tilts.ess)
        found = Diagnostics(*(np.asarray(part)[..., None] for part in tilts.diagnostics))
        is_moved: Any = True
        # Among very many groups, a dominant row flags them all.
        if np.any(found.leverage) and not self.is_coded:
            # The standard error that so many plain rows would have.
            error = self._spreads / np.sqrt(np.asarray(tilts.ess))[..., None]
            is_moved = ~(np.abs(self._changes(means, tilts.effects)) <= error)
        return status_codes(
            np.where(np.isnan(values), 0.0, rests_on),
            np.asarray(tilts.kl)[..., None],
            found._replace(leverage=found.leverage * is_moved),
            events=events,
            shapes=tilts.shapes,
            clusters=np.minimum(self.clusters_behind(means), np.asarray(tilts.clusters)[..., None]),
            is_incomplete=self._are_incomplete(means, support_ess),
        )

    @property
    def described(self) -> list[Floats]:
        """The columns and then the `proxies`: what diagnostics look at. None if they go by code."""
        return [] if self.is_coded else [*self.columns, *self.proxies.values()]

    def tail_shapes(self, tail: Tail | None) -> Floats:
        """For each key, the Pareto shape of weight × influence on a tail of `described` columns."""
        if tail is None:
            return np.zeros(len(self.keys))
        if self.is_coded:
            return np.repeat(tail.shapes(np.zeros((1, 1))), len(self.keys))
        slopes, centre = self._standardised
        return tail.shapes(slopes @ (tail.columns[: len(centre)] - centre[:, None]))

    @cached_property
    def _standardised(self) -> tuple[Floats, Floats]:
        """With no stress, each key's influence over its spread, as a line in the `described`."""
        means = self._unstressed[1]
        slopes = np.zeros((len(self.keys), len(means) + len(self.proxies)))
        slopes[list(self.proxies), len(means) :] = np.eye(len(self.proxies))
        for k in set(range(len(self.keys))) - set(self._scorers):
            if operands := self.linearised(k, means):
                slopes[k, : len(means)] = self.combined_influence(k, operands)
        spreads = np.where(self._spreads > 0, self._spreads, np.inf)
        centre = np.append(means, np.zeros(len(self.proxies)))
        return np.nan_to_num(slopes) / spreads[:, None], centre

    @cached_property
    def proxies(self) -> dict[int, Floats]:
        """For each key that is not additive but has an influence function, that with no stress.

        It stands in for the key's terms, to judge whether a row moves its value.
        """
        known = [
            k for k in self._scorers if not (self.indicators[k].needs_bootstrap or self.is_coded)
        ]
        return dict(
            zip(known, map(np.nan_to_num, self.each(self.unstressed_influence, known)), strict=True)
        )

    def unstressed_influence(self, k: int) -> Floats:
        """Centred; NaN if the value is undefined."""
        shares, means = self._unstressed
        with np.errstate(all="ignore"):
            operands = self.operands(k, shares, means)
            influence = self.combined_influence(k, operands) if operands else shares * np.nan
            return influence - shares @ influence

    @cached_property
    def _unstressed(self) -> tuple[Floats, Floats]:
        shares = self._base_weights / self.sample.table.n_rows
        return shares, self.means(shares)

    def _changes(self, means: Floats, effects: Floats) -> Floats:
        """To first order, what effects on the columns and `proxies` do to each value."""
        width = means.shape[-1]
        nudged = means + 1j * _COMPLEX_STEP * effects[..., :width]
        changes = np.full((*means.shape[:-1], len(self.keys)), np.nan)
        changes[..., list(self.proxies)] = effects[..., width:]
        for k in set(range(len(self.keys))) - set(self._scorers):
            changes[..., k] = self._value(k, nudged).imag / _COMPLEX_STEP
        return np.where(np.isnan(effects).any(axis=-1, keepdims=True), np.nan, changes)

    @cached_property
    def _spreads(self) -> Floats:
        """The standard deviation of each key's influence, with no stress."""
        return np.array(self.each(self._spread, range(len(self.keys))))

    def _spread(self, k: int) -> float:
        if self.indicators[k].needs_bootstrap:
            return 0.0
        with np.errstate(all="ignore"):
            return float(np.sqrt(self._unstressed[0] @ self.unstressed_influence(k) ** 2))

    def _value(self, k: int, means: Any) -> Any:
        if self.indicators[k].scorer:
            return np.full(means.shape[:-1], np.nan)
        return self._combine(k, self._part_values(k, means))

    def _combine(self, k: int, values: Any) -> Any:
        comparison = self.indicators[k].comparison
        return comparison(values) if comparison else values[..., 0]

    def _part_values(self, k: int, means: Any) -> Any:
        return np.stack([self._part_value(k, part, means) for part in self._parts[k]], axis=-1)

    def _part_value(self, k: int, part: Part, means: Any) -> Any:
        """The formula on a part's rows; 0/0 is the NaN of an undefined value."""
        if part.sides:
            first, second = (self.sides._value(side, means) for side in part.sides)
            with np.errstate(all="ignore"):
                return first - second
        indicator = self.indicators[k]
        size: Any = 1 / self.sample.total_weight if indicator.summed else 1.0
        if part.size is not None:
            size = means[..., [part.size] if indicator.over_classes else part.size]
        with np.errstate(all="ignore"):
            return indicator.formula(*(means[..., j] / size for j in part.terms))

    def _scored(self, k: int, weights: Any) -> Floats:
        """The scorer on each part's rows."""
        return np.array(self.each(lambda scorer: scorer(weights), self._scorers[k]))

    @cached_property
    def _scorers(self) -> dict[int, list[Any]]:
        """For each key that is not additive, each part's value as a function of the weights."""

        def of_part(key: Key, indicator: Indicator, part: Part) -> Any:
            if part.sides:
                return Paired(self.sides, part.sides)
            prepare = self._stability if indicator.against_baseline else self._scorer
            return prepare(key._replace(group=part.group), indicator)

        def of_key(k: int) -> list[Any]:
            return self.each(partial(of_part, *self.entries[k]), self._parts[k])

        scored = [k for k, indicator in enumerate(self.indicators) if indicator.scorer]
        return dict(zip(scored, self.each(of_key, scored), strict=True))

    def _scorer(self, key: Key, indicator: Indicator) -> Any:
        assert indicator.scorer is not None
        rows, kept = self._layout.rows(key, indicator), self._layout.kept_rows(key, indicator)
        return OnRows(indicator.scorer(rows, kept), kept, self.sample.exposure)

    def _stability(self, key: Key, indicator: Indicator) -> Stability:
        def read(sample: Sample, weights: Floats | None) -> tuple[Floats, Floats]:
            layout, weights = (
                Layout(sample),
                ones_like(sample.table.index) if weights is None else weights,
            )
            return layout.rows(key, indicator).score, layout.row_weights(key, indicator, weights)

        before = indicator.audited or self.sample
        base = None if indicator.audited else self._base_weights
        return Stability(*read(self.sample, None), Deciles.of(*read(before, before.weights)), base)


def _linear(rows: Any, slopes: Floats, columns: list[Floats]) -> Floats:
    whole = np.zeros(len(rows))
    for slope, column in zip(slopes, columns, strict=True):
        whole += slope * column
    return whole


def _slopes(function: Callable[[Any], Any], at: Floats, along: Ints | None = None) -> Floats:
    """The gradient, or its entries `along` some axes, exact to rounding by the complex step."""
    along = np.arange(at.shape[-1]) if along is None else along
    sizes = np.abs(at[..., along])
    steps = _COMPLEX_STEP * np.where(sizes > 0, np.maximum(sizes, 1e-200), 1.0)
    nudged: Any = at[..., None, :] + np.zeros((len(along), 1), complex)
    nudged[..., np.arange(len(along)), along] += 1j * steps
    return np.asarray((function(nudged).imag.T / steps.T).T)
