"""What a value leaves out: groups that a gap does not compare, and rows with no outcome."""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from ethik_widget.engine.arrays import Floats
from ethik_widget.indicators.indicator import Indicator
from ethik_widget.indicators.status import FEWEST_ROWS
from ethik_widget.inputs.sample import Sample
from ethik_widget.inputs.table.columns import CategoricalColumn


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
    sizes, fewest = group_sizes(sample, False), comparison.min_rows
    taken = set(comparison.groups or sizes) - set(undefined)
    absent = [group for group, size in sizes.items() if size and group not in taken]
    apart = group_sizes(sample, False, sample.all_groups) if sample.all_groups else {}
    merged = [group for group, size in apart.items() if size and group not in sizes]
    is_small = {group: sizes[group] < fewest for group in absent}
    is_small |= {group: apart[group] < (fewest or FEWEST_ROWS) for group in merged}
    return found._replace(
        small=tuple(group for group in is_small if is_small[group]),
        unmeasured=tuple(group for group in absent if not is_small[group]),
        pooled=tuple(group for group in merged if not is_small[group]),
    )


def group_sizes(
    sample: Sample, with_truth: bool, groups: CategoricalColumn | None = None
) -> dict[str, int]:
    """Each group's rows that count."""
    groups = groups or sample.groups
    assert groups is not None
    counted, truth = _counted(sample, groups.codes >= 0), sample.outcomes.truth
    if with_truth and truth is not None and np.isnan(truth).any():
        counted &= ~np.isnan(truth)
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
    whole, known = (group_sizes(sample, with_truth) for with_truth in (False, True))
    return sum(whole[str(group)] - known[str(group)] for group in groups)


def _counted(sample: Sample, rows: Any) -> Any:
    for weights in (sample.weights, sample.exposure):
        if weights is not None:
            rows &= weights > 0
    return rows
