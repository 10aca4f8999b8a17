"""`VaR` and `Shortfall`: a weighted quantile, and the mean beyond it."""

from dataclasses import dataclass
from numbers import Real
from statistics import NormalDist
from typing import Any, ClassVar, Literal

import numpy as np

from ethik_widget.engine.arrays import Floats
from ethik_widget.engine.summaries.quantiles import ROUNDING
from ethik_widget.indicators import terms
from ethik_widget.indicators.indicator import EVERY_TASK, REGRESSION, Indicator, IndicatorSpec
from ethik_widget.indicators.terms import ModelRows, Term
from ethik_widget.inputs.names import quoted
from ethik_widget.inputs.sample import Sample

_SUBJECTS: dict[str, tuple[str, Term]] = {
    "prediction": ("predictions", terms.score),
    "outcome": ("outcomes", terms.actual),
    "error": ("absolute errors", terms.absolute_error),
}


class _Quantile:
    """The least value with a share q of the weight at or below it, with the sorting done once."""

    def __init__(self, values: Floats, q: float) -> None:
        self._distinct, self._ranks = np.unique(values, return_inverse=True)
        self._q = q

    def __call__(self, weights: Floats) -> float:
        return float(self._at(weights, self._q))

    def gradient(self, weights: Floats, ess: float | None = None) -> Floats:
        """(q − 1{x ≤ quantile}) / density, with Hall and Sheather's bandwidth for the density."""
        q, normal, total = self._q, NormalDist(), weights.sum()
        z, size = normal.inv_cdf(q), ess or total**2 / (weights @ weights)
        reach = (1.96**2 * 1.5 * normal.pdf(z) ** 2 / (2 * z * z + 1) / size) ** (1 / 3)
        low, high = max(q - reach, 2 * ROUNDING), min(q + reach, 1.0)
        least, quantile, most = self._at(weights, np.array([low, q, high]))
        below = (self._distinct <= quantile)[self._ranks]
        return (weights @ below / total - below) * ((most - least) / (high - low) / total)

    def _at(self, weights: Floats, q: Any) -> Any:
        reached = np.bincount(self._ranks, weights, len(self._distinct)).cumsum()
        return self._distinct[np.searchsorted(reached, q * (1 - ROUNDING) * reached[-1])]


class _TailMean(_Quantile):
    """quantile + E[(x − quantile)⁺] / (1 − q), which splits the weight of a tie at the quantile."""

    def __call__(self, weights: Floats) -> float:
        quantile = self._at(weights, self._q)
        return float(quantile + self._excess(quantile) @ weights / weights.sum())

    def gradient(self, weights: Floats, ess: float | None = None) -> Floats:
        excess, total = self._excess(self._at(weights, self._q)), weights.sum()
        return (excess - excess @ weights / total) / total

    def _excess(self, quantile: float) -> Floats:
        return (np.maximum(self._distinct - quantile, 0) / (1 - self._q))[self._ranks]


@dataclass(frozen=True, repr=False)
class _Tail(IndicatorSpec):
    q: float
    of: Literal["prediction", "outcome", "error"] = "prediction"

    _statistic: ClassVar[type[_Quantile]]
    _title: ClassVar[str]
    _description: ClassVar[str]

    def __post_init__(self) -> None:
        if isinstance(self.q, bool) or not isinstance(self.q, Real) or not 0 < self.q < 1:
            raise ValueError(f"q lies between 0 and 1, not {quoted(self.q)}; write 99% as 0.99")
        if not (isinstance(self.of, str) and self.of in _SUBJECTS):
            raise ValueError(f'of is "prediction", "outcome" or "error", not {quoted(self.of)}')
        object.__setattr__(self, "q", float(self.q))

    def _prepare(self, rows: ModelRows, kept: Any) -> _Quantile:
        return self._statistic(_SUBJECTS[self.of][1](rows)[kept].astype(float), self.q)

    def _define(self, sample: Sample) -> Indicator:
        words = {
            "subject": _SUBJECTS[self.of][0],
            "q": f"{100 * self.q:.6g}%",
            "rest": f"{100 * (1 - self.q):.6g}%",
        }
        return Indicator(
            repr(self),
            self._title.format(**words),
            self._description.format(**words),
            "Tails",
            scorer=self._prepare,
            sorts=_SUBJECTS[self.of][1],
            tail=min(self.q, 1 - self.q) if self._statistic is _Quantile else 1 - self.q,
            is_row_value=self._statistic is _Quantile,
            tasks=REGRESSION if self.of == "outcome" else EVERY_TASK,
            needs_truth=self.of != "prediction",
            reads="probabilities" if self.of == "error" else "scores",
            unit="prediction",
            worse="max",
        )


class VaR(_Tail):
    """Value at risk: the weighted q-quantile, by the inverted distribution function.

    `of` is "prediction", "outcome", or "error" for the absolute error.

    >>> ew.Audit(np.arange(100.0), np.arange(100.0) + 0.5).stress({}).value(ew.VaR(0.95))
    94.5
    """

    _statistic = _Quantile
    _title = "{q} value at risk of the {subject}"
    _description = "The value that {q} of the {subject} do not exceed."


class Shortfall(_Tail):
    """Expected shortfall: the mean of the top 1 − q of the weight. `of` is as for `VaR`.

    >>> audit = ew.Audit(np.arange(100.0), np.arange(100.0) + 0.5)
    >>> round(audit.stress({}).value(ew.Shortfall(0.95)), 6)
    97.5
    """

    _statistic = _TailMean
    _title = "{q} shortfall of the {subject}"
    _description = "The average of the highest {rest} of the {subject}."
