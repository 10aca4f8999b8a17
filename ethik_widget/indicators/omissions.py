"""What a value leaves out: groups that a gap does not compare, and rows with no outcome."""

import functools
import operator
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from ethik_widget.engine.arrays import Floats, Mask
from ethik_widget.indicators.indicator import Indicator
from ethik_widget.indicators.status import FEWEST_ROWS
from ethik_widget.inputs.sample import Sample
from ethik_widget.inputs.table.columns import CategoricalColumn


class Needs(NamedTuple):
    """What a row must have to count: the truth, or these models' scores of a metric."""

    truth: bool = False
    metric: str | None = None
    models: tuple[str | None, ...] = ()

    @classmethod
    def of(cls, indicator: Indicator, model: str | None) -> "Needs":
        if indicator.metric is None:
            return cls(indicator.needs_truth)
        return cls(False, indicator.metric, indicator.pair or (model,))

    def rows_in(self, sample: Sample) -> Mask | None:
        """The rows that have it; None if there is no row to leave out."""
        vectors = (
            [sample.metrics[self.metric].values[m] for m in self.models] if self.metric else []
        )
        vectors += [truth] if self.truth and (truth := sample.outcomes.truth) is not None else []
        gaps = [own for own in map(np.isnan, vectors) if own.any()]
        return ~functools.reduce(operator.or_, gaps) if gaps else None


NOTHING, TRUTH = Needs(), Needs(truth=True)


class Omissions(NamedTuple):
    """All but `small` make a value incomplete."""

    #: Groups that are too small to be compared, on their own or at all.
    small: tuple[str, ...] = ()
    #: Groups that are large enough, but have no value, or too few outcomes.
    unmeasured: tuple[str, ...] = ()
    #: Groups that are large enough, and yet pooled with others.
    pooled: tuple[str, ...] = ()
    #: The rows with no outcome, in a total.
    outcomes: int = 0
    #: The classes with no row, in an average over the classes.
    classes: int = 0

    @property
    def is_incomplete(self) -> bool:
        return any(self[1:])


def omissions(
    sample: Sample, indicator: Indicator, groups: list[str | None], undefined: Collection[Any]
) -> Omissions:
    """Of a value on these `groups`, where None is all the rows. Some of them are `undefined`."""
    found = Omissions()
    if indicator.summed and indicator.needs_truth:
        found = Omissions(outcomes=_without_outcome(sample, groups))
    if not (comparison := indicator.comparison):
        return found
    sizes, fewest = group_sizes(sample), comparison.min_rows
    taken = set(comparison.groups or sizes) - set(undefined)
    absent = [group for group, size in sizes.items() if size and group not in taken]
    apart = group_sizes(sample, NOTHING, sample.all_groups) if sample.all_groups else {}
    merged = [group for group, size in apart.items() if size and group not in sizes]
    is_small = {group: sizes[group] < fewest for group in absent}
    is_small |= {group: apart[group] < (fewest or FEWEST_ROWS) for group in merged}
    return found._replace(
        small=tuple(group for group in is_small if is_small[group]),
        unmeasured=tuple(group for group in absent if not is_small[group]),
        pooled=tuple(group for group in merged if not is_small[group]),
    )


def group_sizes(
    sample: Sample, needs: Needs = NOTHING, groups: CategoricalColumn | None = None
) -> dict[str, int]:
    """Each group's rows that count."""
    groups = groups or sample.groups
    assert groups is not None
    counted = _counted(sample, groups.codes >= 0)
    if (known := needs.rows_in(sample)) is not None:
        counted &= known
    sizes = np.bincount((groups.codes + 1) * counted, None, len(groups.levels) + 1)[1:]
    return dict(zip(groups.levels, sizes.tolist(), strict=True))


def share_of(sample: Sample, rows: Any, weights: Floats) -> float:
    """The part of the weight, times the exposure, that these rows have."""
    weights = weights if sample.exposure is None else weights * sample.exposure
    return float((weights * rows).sum() / weights.sum())


def _without_outcome(sample: Sample, groups: list[str | None]) -> int:
    assert sample.outcomes.truth is not None
    if None in groups:
        return int(_counted(sample, np.isnan(sample.outcomes.truth)).sum())
    whole, known = group_sizes(sample), group_sizes(sample, TRUTH)
    return sum(whole[str(group)] - known[str(group)] for group in groups)


def _counted(sample: Sample, rows: Any) -> Any:
    for weights in (sample.weights, sample.exposure):
        if weights is not None:
            rows &= weights > 0
    return rows
