"""`Gap`: any indicator, compared between groups."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np

from ethik_widget.indicators.comparison import Comparison
from ethik_widget.indicators.indicator import Indicator, IndicatorSpec, name_around
from ethik_widget.indicators.keys import find_indicator, models_with
from ethik_widget.indicators.omissions import Needs, group_sizes
from ethik_widget.inputs.names import is_count, listing, plain, quoted, text_of, unknown
from ethik_widget.inputs.sample import Sample
from ethik_widget.messages import advice, private, say


@dataclass(frozen=True, repr=False)
class Gap(IndicatorSpec):
    """An indicator's difference, or ratio, between the groups of `group_by`.

    Args:
        indicator: a name, a function, or another of ours, such as `ew.VaR(0.99)`.
        reference: each other group minus (or over) this one, a value per group. Without it,
            the highest group minus the lowest (or the lowest over the highest).
        ratio: divide, and do not subtract. It is undefined if a value is negative.
        min_rows: groups with fewer rows before any stress are passed over, with a note.

    >>> X, y_pred, y_true = ew.datasets.adult()
    >>> audit = ew.Audit(X, y_pred, y_true=y_true, group_by="race")
    >>> audit.stress({}).value(ew.Gap("fpr", reference="White"), group="Black") < 0
    True
    """

    indicator: Any
    _: KW_ONLY
    reference: Any = None
    ratio: bool = False
    min_rows: int = 30

    def __post_init__(self) -> None:
        if not isinstance(self.ratio, bool | np.bool_):
            raise TypeError(f"ratio is True or False, not {quoted(self.ratio)}")
        if not is_count(self.min_rows, 0):
            raise ValueError(f"min_rows is a count of rows, not {quoted(self.min_rows)}")
        for name in ("reference", "ratio", "min_rows"):
            object.__setattr__(self, name, plain(getattr(self, name)))

    def _define(self, sample: Sample) -> Indicator:
        of = find_indicator(sample, self.indicator)
        if of.of_groups:
            raise ValueError(f"{of.name} compares the groups already; pass it without Gap")
        if sample.groups is None:
            fix = advice(": pass group_by=…, a column's name")
            raise ValueError(
                say("refusal", private("a Gap", "it"), " needs groups to compare", fix)
            )
        reference = None if self.reference is None else text_of(self.reference)
        if reference is not None and reference not in sample.groups.levels:
            raise unknown("group for reference= named", self.reference, sample.groups.levels)
        rows, what = group_sizes(sample), "a score" if of.metric else "an outcome"
        each = [group_sizes(sample, Needs.of(of, model)) for model in models_with(sample, of)]
        sizes = {group: max(own[group] for own in each) for group in rows}
        kept = tuple(group for group, size in sizes.items() if size >= self.min_rows)
        small = [group for group in sizes if group not in kept]
        if reference in small or len(kept) < 2:
            group = str(reference) if reference in small else max(small, key=sizes.__getitem__)
            which = f" with {what}" * (sizes[group] < rows[group])
            raise ValueError(
                f"the group {group!r} has only {sizes[group]:,} rows{which}, and this Gap needs "
                f"it; lower min_rows from {self.min_rows}, or choose larger groups"
            )
        if reference is not None:
            # Each has a value of its own, whose status then says that outcomes are lacking.
            kept = tuple(group for group, size in rows.items() if size >= self.min_rows)
            small = [group for group in small if group not in kept]
        name = name_around(self, of)
        which = f" that have {what}" * any(rows[group] >= self.min_rows for group in small)
        note = say(
            "left out",
            f"{name} passes over groups with fewer than {self.min_rows} rows{which}: ",
            private(listing(small, 10), f"{len(small):,} of them"),
            ".",
            subject="group_by",
        )
        gap = of.compared(Comparison(self.ratio, reference, kept, self.min_rows), name)
        return replace(gap, notes=(note,) if small else ())
