"""`Versus`: any indicator, compared between two models."""

from dataclasses import dataclass, replace
from typing import Any

from ethik_widget.indicators.indicator import Indicator, IndicatorSpec, name_around
from ethik_widget.indicators.keys import find_indicator, models_with
from ethik_widget.inputs.names import listing, quoted, text_of, trimmed
from ethik_widget.inputs.sample import Sample
from ethik_widget.messages import advice, say


@dataclass(frozen=True, repr=False)
class Versus(IndicatorSpec):
    """An indicator of the model `a` minus that of `b`, on the rows that both have.

    Its band is paired, and it is worse in the way that the indicator is.

    >>> X, y_pred, y_true = ew.datasets.adult()
    >>> audit = ew.Audit(X, {"new": y_pred, "old": y_pred / 2}, y_true=y_true)
    >>> audit.stress({"age": 0.5}).value(ew.Versus("accuracy", "new", "old")) > 0
    True
    """

    indicator: Any
    a: str
    b: str

    def __post_init__(self) -> None:
        for name in ("a", "b"):
            object.__setattr__(self, name, trimmed(text_of(getattr(self, name))))
        if self.a == self.b:
            raise ValueError(f"this names {quoted(self.a)} twice; name two different models")

    def _define(self, sample: Sample) -> Indicator:
        of, pair = find_indicator(sample, self.indicator), (self.a, self.b)
        if of.side:
            raise ValueError(f"{of.name} compares two models already; pass it without Versus")
        models = [model for model in models_with(sample, of) if model is not None]
        if absent := [model for model in pair if model not in models]:
            fix = "give it as a dict by model" if of.metric else "pass y_pred as a dict of models"
            fix = f"its models are {listing(models, 20)}" if models else fix
            lack = f"{of.name!r} has no model {absent[0]!r}"
            raise KeyError(say("refusal", lack, advice(f"; {fix}")))
        low, high = of.bounds
        return replace(
            of,
            name=name_around(self, of),
            title=f"{of.title}, {self.a} minus {self.b}",
            description=f"The value of {self.a} minus that of {self.b}, on the rows both have.",
            family="Model against model",
            side=replace(of, pair=pair),
            pair=pair,
            comparison=None,
            bounds=(low - high, high - low),
            # These describe one side, and not the difference.
            counts_rows=False,
            averages_classes=False,
            over_classes=False,
            is_ratio=False,
            names_outcome=False,
            prominence=0,
        )
