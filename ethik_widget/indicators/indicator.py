"""What an indicator is: how to compute it from weights, what it needs, and how to show it."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import MISSING, dataclass, fields, replace
from typing import Any, Literal

from ethik_widget.engine.arrays import Floats
from ethik_widget.indicators.comparison import Comparison
from ethik_widget.indicators.terms import ModelRows, Term, actual, actual_negative, score
from ethik_widget.inputs.predictions.outcomes import Outcomes
from ethik_widget.inputs.sample import Sample
from ethik_widget.messages import Message

# Prepares, for the rows at some positions, the function from their weights to a value.
# Unless it is a user's, that has a `gradient` of the weights too: the influence function.
Scorer = Callable[..., Callable[[Floats], float]]

REGRESSION = ("regression",)
CLASSIFICATION = ("binary", "multiclass")
EVERY_TASK = REGRESSION + CLASSIFICATION
# The headings of the widget's menu, in order.
FAMILIES = (
    "Your scores",
    "Predictions",
    "Errors",
    "Decisions",
    "Ranking",
    "Calibration",
    "Tails",
    "Fairness",
    "Model against model",
    "Your own",
)


@dataclass(frozen=True)
class Indicator:
    """A number read off weighted rows.

    It is `formula` of the weighted means of `terms` or, if it is no such function, `scorer`. Only
    `Measures` tells the two apart. A formula must accept complex numbers, since that is how its
    gradient is taken.
    """

    name: str
    title: str
    description: str
    family: str
    terms: tuple[Term, ...] = ()
    formula: Callable[..., Any] = lambda mean: mean
    scorer: Scorer | None = None
    # What a scorer of ours puts in order; on partitions, it gets a histogram of that.
    sorts: Term | None = None
    needs_bootstrap: bool = False
    # The formula gets each term for every class, along a last axis.
    over_classes: bool = False
    # The formula gets weighted sums, in the sample's own total of weight, and not means.
    summed: bool = False
    comparison: Comparison | None = None
    # The score for each row that it averages, in place of a prediction.
    metric: str | None = None
    # Of a `Versus`, the indicator whose values for the `pair` of models it subtracts. That `side`
    # has the pair too, and leaves out the rows that either model lacks.
    side: "Indicator | None" = None
    pair: tuple[str, ...] = ()
    # Whether it holds the stressed rows against the unstressed ones, as `psi` does; and on a later
    # sample, the audited one that it holds them against.
    against_baseline: bool = False
    audited: Sample | None = None
    # The sets of rows that the value rests on; all rows when there is none.
    supports: tuple[Term, ...] = ()
    # Of one `over_classes`: from the rows of each support by class, those that it is worth as a
    # single rate, and those that its status counts.
    pools: Callable[[Floats], tuple[Floats, Floats]] | None = None
    # Whether a class with no row drops out of it.
    averages_classes: bool = False
    # The share of those rows that decides it, for a quantile.
    tail: float = 1.0
    # Whether it is a share of rows, so that its band and its status count the rarer outcome.
    counts_rows: bool = False
    # For such a share, what to call the rows that it counts, and the others.
    events: tuple[str, str] = ("positives", "negatives")
    # If it is given, few events get Clopper and Pearson's interval in place of a flag, at this
    # part of the effective rows.
    exact_on: float | None = None
    # Whether it is some row's own value, as a quantile is.
    is_row_value: bool = False
    # Whether it is a ratio that is 1 when all is well.
    is_ratio: bool = False
    tasks: tuple[str, ...] = EVERY_TASK
    # The tasks in which `Scenario.indicators()` lists it unasked.
    listed_in: tuple[str, ...] = ()
    # Given a model and what to call it, says which of its values are not allowed, if any.
    out_of_domain: Callable[[ModelRows, str], str | None] | None = None
    needs_truth: bool = True
    # What it takes from a classifier. Labels pass for "probabilities" of 0 and 1, but not for
    # "soft probabilities"; a ranking score is neither, and gives "decisions" with a threshold.
    reads: Literal["scores", "decisions", "probabilities", "soft probabilities"] = "scores"
    per_class: bool = True
    # `adapted` turns "prediction" and "outcome" into "share" or "number".
    unit: Literal["number", "share", "prediction", "outcome"] = "number"
    bounds: tuple[float, float] = (-math.inf, math.inf)
    # In place of no bounds, if the unit turns out to be a share.
    share_bounds: tuple[float, float] = (0.0, 1.0)
    multiclass_bounds: tuple[float, float] | None = None
    worse: Literal["min", "max"] | None = None
    # Whether an axis adds what is predicted to the title, as in "Mean prediction (price)".
    names_outcome: bool = False
    # A side panel lists 2 always, 1 if it shows one model, and 0 on request.
    prominence: int = 0
    notes: tuple[Message, ...] = ()

    @property
    def is_quick(self) -> bool:
        """Whether its values keep pace with a drag, however long the table."""
        return self.scorer is None

    @property
    def keeps_case(self) -> bool:
        """Whether its title is a name that the user chose."""
        return self.metric is not None or (self.side or self).family == "Your own"

    @property
    def in_a_sentence(self) -> str:
        return f"“{self.title}”" if self.metric else f"the {self.title}"

    @property
    def of_groups(self) -> Comparison | None:
        """How it compares groups: itself or, in a `Versus` of gaps, on each side."""
        return self.comparison or (self.side.comparison if self.side else None)

    @property
    def across_groups(self) -> bool:
        """Whether it has one value for all the groups together, and none for each."""
        return self.of_groups is not None and self.of_groups.reference is None

    def worse_from(self, value: float) -> Literal["min", "max"] | None:
        """The way in which it gets worse. A gap to a reference does so away from parity."""
        if self.comparison is None or self.comparison.reference is None:
            return self.worse
        return "max" if value >= self.comparison.ratio else "min"

    def compared(self, comparison: Comparison, name: str) -> "Indicator":
        """This indicator, once it is adapted, as a gap or a ratio between groups."""
        title, reference = self.title, comparison.reference
        if reference is not None:
            how = "over" if comparison.ratio else "minus"
            words, worse = f"Each group's {title} {how} that of {reference}.", self.worse
        elif comparison.ratio:
            words, worse = f"The lowest group's {title} over the highest group's.", "min"
        else:
            words, worse = f"The highest group's {title} minus the lowest group's.", "max"
        title += " ratio" if comparison.ratio else " gap"
        return replace(
            self,
            name=name,
            title=title if reference is None else f"{title} to {reference}",
            description=words,
            family="Fairness",
            comparison=comparison,
            is_ratio=comparison.ratio,
            unit="number" if comparison.ratio else self.unit,
            bounds=comparison.bounds(*self.bounds),
            multiclass_bounds=None,
            worse=worse,
            names_outcome=False,
            prominence=0,
        )

    def adapted(self, outcomes: Outcomes) -> "Indicator":
        """With the unit and the bounds that it has for these predictions."""
        if self.metric or self.side:
            return self
        unit, bounds = self.unit, self.bounds
        if unit in ("prediction", "outcome"):
            ranking = any(model.ranking for model in outcomes.models.values())
            is_share = outcomes.task != "regression" and not (unit == "prediction" and ranking)
            unit = "share" if is_share else "number"
        if unit == "share" and bounds == Indicator.bounds:
            bounds = self.share_bounds
        if outcomes.task == "multiclass":
            bounds = self.multiclass_bounds or bounds
        if outcomes.task == "regression":
            return replace(self, unit=unit, bounds=bounds)
        hard = all(model.hard for model in outcomes.models.values())
        counts = self.terms == (actual,) or (hard and self.terms == (score,))
        counts_rows = self.counts_rows or (counts and unit == "share")
        supports = self.supports
        # Whatever averages the truth needs some rows of the class, and some outside it.
        has_class = self.per_class or outcomes.task == "binary"
        if self.terms and self.needs_truth and has_class and not (supports or counts_rows):
            supports = (actual, actual_negative)
        return replace(self, unit=unit, bounds=bounds, counts_rows=counts_rows, supports=supports)


@dataclass(frozen=True, repr=False)
class IndicatorSpec(ABC):
    """An indicator that a user builds, such as `ew.VaR(0.99)`. It holds no data."""

    @abstractmethod
    def _define(self, sample: Sample) -> Indicator:
        """The indicator that it stands for on this sample."""

    def __repr__(self) -> str:
        given = [
            repr(value) if field.default is MISSING else f"{field.name}={value!r}"
            for field in fields(self)
            if (value := getattr(self, field.name)) != field.default
        ]
        return f"{type(self).__name__}({', '.join(given)})"


def name_around(spec: Any, of: Indicator) -> str:
    """The name of a spec that wraps the indicator `of`: as it was written, with no address."""
    return repr(replace(spec, indicator=_Name(of.name, isinstance(spec.indicator, str))))


@dataclass(frozen=True)
class _Name:
    text: str
    is_quoted: bool

    def __repr__(self) -> str:
        return repr(self.text) if self.is_quoted else self.text
