"""What an indicator is: how to compute it from weights, what it needs, and how to show it."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

from ethik_widget.indicators.terms import ModelRows, Term
from ethik_widget.inputs.predictions.outcomes import Outcomes
from ethik_widget.solver.arrays import Floats

# Prepares, for the rows at some positions, the function from their weights to a value.
# If it has a `gradient` of the weights too, that is the influence function.
Scorer = Callable[[ModelRows, Any], Callable[[Floats], float]]

REGRESSION = ("regression",)
CLASSIFICATION = ("binary", "multiclass")
EVERY_TASK = REGRESSION + CLASSIFICATION
# The headings of the widget's menu, in order.
FAMILIES = ("Predictions", "Errors", "Decisions", "Ranking", "Calibration", "Fairness", "Your own")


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
    # Given the lowest and the highest group's value, for an indicator that compares groups.
    across_groups: Callable[[Any, Any], Any] | None = None
    # The sets of rows that the value rests on; all rows when there is none.
    supports: tuple[Term, ...] = ()
    tasks: tuple[str, ...] = EVERY_TASK
    needs_truth: bool = True
    # What it takes from a classifier. Labels pass for "probabilities" of 0 and 1, but not for
    # "soft probabilities"; a ranking score is neither, and gives "decisions" with a threshold.
    reads: Literal["scores", "decisions", "probabilities", "soft probabilities"] = "scores"
    per_class: bool = True
    # `adapted` turns "prediction" and "outcome" into "share" or "number".
    unit: Literal["number", "share", "prediction", "outcome"] = "number"
    bounds: tuple[float, float] = (-math.inf, math.inf)
    multiclass_bounds: tuple[float, float] | None = None
    worse: Literal["min", "max"] | None = None
    # Whether an axis adds what is predicted to the title, as in "Mean prediction (price)".
    names_outcome: bool = False
    # A side panel lists 2 always, 1 if it shows one model, and 0 on request.
    prominence: int = 0

    @property
    def is_quick(self) -> bool:
        """Whether its values keep pace with a drag, however long the table."""
        return self.scorer is None

    @property
    def needs_bootstrap(self) -> bool:
        """Whether its band takes a hundred solves, for lack of an influence function."""
        return self.scorer is not None and not hasattr(self.scorer, "gradient")

    def adapted(self, outcomes: Outcomes) -> "Indicator":
        """With the unit and the bounds that it has for these predictions."""
        unit, bounds = self.unit, self.bounds
        if unit in ("prediction", "outcome"):
            ranking = any(model.ranking for model in outcomes.models.values())
            is_share = outcomes.task != "regression" and not (unit == "prediction" and ranking)
            unit = "share" if is_share else "number"
        if unit == "share" and bounds == Indicator.bounds:
            bounds = (0.0, 1.0)
        if outcomes.task == "multiclass":
            bounds = self.multiclass_bounds or bounds
        return replace(self, unit=unit, bounds=bounds)

    def is_share(self, task: str) -> bool:
        return self.unit == "share"
