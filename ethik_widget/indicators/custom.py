"""A user's function `f(y_true, y_pred, sample_weight=…)` as an indicator."""

import inspect
from collections.abc import Callable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import Any, Literal
from weakref import WeakKeyDictionary

import numpy as np

from ethik_widget.engine.arrays import Floats
from ethik_widget.indicators.indicator import Indicator as Definition
from ethik_widget.indicators.indicator import IndicatorSpec
from ethik_widget.indicators.terms import ModelRows
from ethik_widget.inputs.names import quoted, text_of
from ethik_widget.inputs.predictions.outcomes import Outcomes
from ethik_widget.inputs.sample import Sample
from ethik_widget.inputs.warn import warn

_SCORE_PARAMETERS = ("y_score", "y_prob", "y_proba")
_warned: WeakKeyDictionary[Outcomes, set[int]] = WeakKeyDictionary()


@dataclass(frozen=True, repr=False)
class Indicator(IndicatorSpec):
    """Your own function `f(y_true, y_pred, sample_weight=…)` as an indicator.

    Args:
        f: returns one number. `y_true` holds your own labels or values.
        name: what tables and figures call it; by default, the function's name.
        on: "labels" gives it the predicted classes, and "scores" the scores: those of the positive
            class, or a column for each class. A regression's predictions are the same either way.
        worse: "min" or "max", the way that `worst_shift` goes.
        columns: columns of X. Each is passed by keyword, for the same rows as the rest.

    >>> def hours_flagged(y_true, y_pred, sample_weight, **columns):
    ...     return np.average(columns["hours-per-week"], weights=sample_weight * y_pred)
    >>> hours = ew.Indicator(hours_flagged, on="scores", columns=["hours-per-week"])
    >>> round(ew.Audit(*ew.datasets.adult()[:2]).stress({}).value(hours))
    45
    """

    f: Callable[..., Any]
    _: KW_ONLY
    name: str | None = None
    on: Literal["labels", "scores"] = "labels"
    worse: Literal["min", "max"] | None = None
    columns: Sequence[Any] = ()

    def __post_init__(self) -> None:
        if not callable(self.f):
            raise TypeError(
                f"Indicator takes a function f(y_true, y_pred, sample_weight=…), not "
                f"{quoted(self.f)}; a built-in indicator is passed as its name alone"
            )
        if self.name is None:
            object.__setattr__(self, "name", _name_of(self.f))
        if not (isinstance(self.name, str) and self.name.strip()):
            raise TypeError(f"an indicator's name is some text, not {quoted(self.name)}")
        if self.on not in ("labels", "scores"):
            raise ValueError(f'on is "labels" or "scores", not {quoted(self.on)}')
        if self.worse not in (None, "min", "max"):
            raise ValueError(f'worse is "min", "max" or None, not {quoted(self.worse)}')
        several = isinstance(self.columns, Iterable) and not isinstance(self.columns, str)
        object.__setattr__(self, "columns", tuple(self.columns) if several else (self.columns,))
        if not _takes(self.f, "sample_weight"):
            raise TypeError(
                f"the indicator {self.name} has no sample_weight parameter, so it cannot see a "
                f"stress; define it as {_name_of(self.f)}(y_true, y_pred, sample_weight=None)"
            )
        for keyword in map(text_of, self.columns):
            if keyword == "sample_weight" or not _takes(self.f, keyword):
                raise TypeError(
                    f"the indicator {self.name} has no parameter free for the column {keyword!r}; "
                    "add one of that name, or **columns"
                )

    def __repr__(self) -> str:
        plain = vars(Indicator(self.f))
        options = [f"{key}={value!r}" for key, value in vars(self).items() if value != plain[key]]
        return f"Indicator({', '.join([_name_of(self.f), *options])})"

    def _define(self, sample: Sample) -> Definition:
        columns = {text_of(label): sample.table.cells(label) for label in self.columns}
        return Definition(
            str(self.name),
            str(self.name),
            f"Your function {_name_of(self.f)}.",
            "Your own",
            scorer=_Scorer(self, columns),
            needs_bootstrap=True,
            reads="decisions" if self.on == "labels" else "scores",
            needs_truth=sample.outcomes.truth is not None,
            per_class=False,
            worse=self.worse,
        )


def from_function(function: Callable[..., Any], outcomes: Outcomes) -> Indicator:
    """A bare function gets scores if its parameters' names ask for them, and else labels."""
    parameters, library = inspect.signature(function).parameters, _library_of(function)
    # Older versions of scikit-learn call the probabilities of log_loss y_pred.
    is_log_loss = library == "sklearn" and _name_of(function) == "log_loss"
    if is_log_loss or any(name in parameters for name in _SCORE_PARAMETERS):
        return Indicator(function, on="scores")
    indicator, seen = Indicator(function), _warned.setdefault(outcomes, set())
    models = outcomes.models.values()
    loses_scores = any(model.predicted is not None and not model.hard for model in models)
    if loses_scores and library not in ("sklearn", "fairlearn") and id(function) not in seen:
        seen.add(id(function))
        name = indicator.name
        warn(
            f"{name} gets the predicted labels, not the scores. For the scores, pass "
            f'ew.Indicator({name}, on="scores"); if labels are meant, ew.Indicator({name}).'
        )
    return indicator


def on_rows_of(indicator: Definition, sample: Sample) -> Definition:
    """A function that reads columns gets those of this sample."""
    if not isinstance(indicator.scorer, _Scorer):
        return indicator
    side = indicator.side and on_rows_of(indicator.side, sample)
    return replace(indicator, scorer=indicator.scorer.asked._define(sample).scorer, side=side)


def with_distinct_names(indicators: Sequence[Definition]) -> list[Definition]:
    """Functions that share a name are told apart by their bound arguments, or else numbered."""
    names = [indicator.name for indicator in indicators]
    taken = {one.name for one in indicators if not isinstance(one.scorer, _Scorer)}
    distinct = []
    for indicator in indicators:
        if isinstance(indicator.scorer, _Scorer) and names.count(indicator.name) > 1:
            name = stem = indicator.name + _bound_arguments(indicator.scorer.asked.f)
            count = 1
            while name in taken:
                count += 1
                name = f"{stem} #{count}"
            indicator = replace(indicator, name=name, title=name)
        taken.add(indicator.name)
        distinct.append(indicator)
    return distinct


def _unwrapped(function: Callable[..., Any]) -> Callable[..., Any]:
    return function.func if isinstance(function, partial) else function


def _name_of(function: Callable[..., Any]) -> str:
    inner = _unwrapped(function)
    return str(getattr(function, "__name__", getattr(inner, "__name__", type(inner).__name__)))


def _library_of(function: Callable[..., Any]) -> str:
    return str(getattr(_unwrapped(function), "__module__", "")).partition(".")[0]


def _bound_arguments(function: Callable[..., Any]) -> str:
    if not isinstance(function, partial):
        return ""
    named = [f"{name}={quoted(value)}" for name, value in function.keywords.items()]
    return f"({', '.join([*map(quoted, function.args), *named])})"


def _takes(function: Callable[..., Any], keyword: str) -> bool:
    parameters = inspect.signature(function).parameters
    return keyword in parameters or any(p.kind is p.VAR_KEYWORD for p in parameters.values())


# Never equal to another: a function may read a variable that has changed since its last use.
@dataclass(frozen=True, eq=False)
class _Scorer:
    asked: Indicator
    columns: dict[str, np.ndarray]

    def __call__(self, rows: ModelRows, kept: Any) -> Callable[[Floats], float]:
        function, outcomes = self.asked.f, rows.outcomes
        truth = None if outcomes.truth is None else self._as_labels(rows, rows.truth[kept])
        columns = {name: cells[kept] for name, cells in self.columns.items()}
        options = {}
        is_free = "pos_label" not in getattr(function, "keywords", {})
        has_parameter = "pos_label" in inspect.signature(function).parameters
        if outcomes.task == "binary" and has_parameter and is_free:
            options["pos_label"] = outcomes.classes[1]
        if outcomes.task == "regression":
            predictions = rows.prediction.scores[kept]
        elif self.asked.on == "scores":
            predictions = self._scores(rows, told_positive=bool(options))[kept]
        else:
            assert rows.prediction.predicted is not None
            predictions = self._as_labels(rows, rows.prediction.predicted[kept])

        def evaluate(weights: Floats) -> float:
            # Copies, since the function is free to change what it is given.
            given = None if truth is None else truth.copy()
            keywords = {name: cells.copy() for name, cells in columns.items()} | options
            try:
                value = function(
                    given, predictions.copy(), sample_weight=weights.copy(), **keywords
                )
            except (TypeError, ValueError, AttributeError) as error:
                if truth is not None:
                    raise
                raise ValueError(
                    f"the indicator {self.asked.name} failed with y_true=None; "
                    "pass y_true=… to the audit if it needs the truth"
                ) from error
            return self._as_number(value)

        return evaluate

    def _scores(self, rows: ModelRows, *, told_positive: bool) -> Floats:
        """scikit-learn reads scores in the classes' sorted order, unless it is told pos_label."""
        scores = rows.prediction.scores
        if _library_of(self.asked.f) != "sklearn" or told_positive:
            return scores
        order = np.argsort(np.asarray(rows.outcomes.classes))
        if scores.ndim == 2:
            return scores[:, order]
        return scores if order[1] == 1 else 1 - scores

    @staticmethod
    def _as_labels(rows: ModelRows, positions: Any) -> Any:
        classes = rows.outcomes.classes
        return np.asarray(classes)[positions.astype(np.intp)] if classes else positions

    def _as_number(self, value: Any) -> float:
        if value is None or np.size(value) != 1 or isinstance(value, str):
            raise TypeError(
                f"the indicator {self.asked.name} must return one number, not {value!r}; "
                "wrap it in a function that picks or averages"
            )
        return float(np.asarray(value).item())
