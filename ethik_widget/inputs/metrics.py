"""`metrics=`: a score for each row, such as a judge's mark, for one model or for several."""

from collections.abc import Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from ethik_widget.engine.arrays import Floats
from ethik_widget.inputs.missing_codes import missing_code_remark
from ethik_widget.inputs.names import checked_names, counted, listing, quoted
from ethik_widget.inputs.per_row import PerRow
from ethik_widget.inputs.predictions.answers import Answer, class_key, read_answer
from ethik_widget.inputs.text import numerals
from ethik_widget.messages import Message, say, tally

_MODELS_IN_A_NOTE = 8
_EXAMPLE = 'write metrics={"correct": "a_ok"}, or {"correct": {"A": "a_ok", "B": "b_ok"}}'


@dataclass(frozen=True, eq=False)
class Metric:
    """A score for each row, with the way in which it is worse.

    Args:
        values: a column's name, an array, or a dict of those by model.
        worse: "min" if a lower score is worse, "max" if a higher one is, or None for neither.

    >>> X = pd.DataFrame({"tokens": [10, 200, 50], "latency": [0.5, 4.0, 1.5]})
    >>> audit = ew.Audit(X, metrics={"seconds": ew.Metric("latency", worse="max")})
    >>> audit.stress({}).value("seconds")
    2.0
    """

    values: Any
    _: KW_ONLY
    worse: Literal["min", "max"] | None = "min"

    def __post_init__(self) -> None:
        if not (
            self.worse is None or (isinstance(self.worse, str) and self.worse in ("min", "max"))
        ):
            raise ValueError(
                f'worse is "min" if a lower score is worse, or "max", not {quoted(self.worse)}'
            )


@dataclass(frozen=True, eq=False)
class Scores:
    """A metric as it was read. `values` go by model, and are NaN where a row has no score."""

    values: dict[str | None, Floats]
    worse: Literal["min", "max"] | None
    #: Whether every score is 0 or 1, so that the mean is a share of rows.
    is_share: bool
    #: The table's column for each model that named one.
    columns: dict[str | None, str]


def metrics_of(asked: Any) -> dict[str, Metric]:
    """The argument in one form: each metric's `values` are a dict, whose lone model is None."""
    if asked is None:
        return {}
    if isinstance(asked, pd.DataFrame):
        asked = dict(asked.items())
    if isinstance(asked, str | list | tuple | pd.Index):
        labels = [asked] if isinstance(asked, str) else list(asked)
        asked = {one: one for one in labels} if all(isinstance(n, str) for n in labels) else labels
    if not isinstance(asked, Mapping):
        raise TypeError(f"metrics gives each score a name, and this has none; {_EXAMPLE}")
    names = checked_names(asked, "metrics")
    return {name: _by_model(name, one) for name, one in zip(names, asked.values(), strict=True)}


def _by_model(name: str, asked: Any) -> Metric:
    metric = asked if isinstance(asked, Metric) else Metric(asked)
    values, argument = metric.values, argument_of(name, None)
    by_model = {None: values}
    if isinstance(values, Mapping):
        models = checked_names(values, argument) if list(values) != [None] else [None]
        by_model = dict(zip(models, values.values(), strict=True))  # type: ignore[arg-type]
    if not name or not by_model or any(one is None for one in by_model.values()):
        raise ValueError(f"{argument} needs a name and some scores; {_EXAMPLE}")
    if any(isinstance(one, Metric) for one in by_model.values()):
        raise TypeError(f'in {argument}, the models go inside: ew.Metric({{"A": …}}, worse=…)')
    if any(map(callable, by_model.values())):
        raise TypeError(
            f"{argument} is a function, and a metric is a number for each row; pass its values, "
            "or ask for ew.Indicator(f) where an indicator is wanted"
        )
    return replace(metric, values=by_model)


def argument_of(name: str, model: str | None) -> str:
    """What a message calls one model's scores."""
    return f"metrics[{name!r}]" + f"[{model!r}]" * (model is not None)


def arguments_of(metrics: dict[str, Metric]) -> dict[str, Any]:
    return {
        argument_of(name, model): data
        for name, metric in metrics.items()
        for model, data in metric.values.items()
    }


def read_metrics(
    metrics: dict[str, Metric], rows: PerRow, notes: list[Message]
) -> dict[str, Scores]:
    found = {}
    for name, metric in metrics.items():
        arguments = {model: argument_of(name, model) for model in metric.values}
        values = {
            model: _numbers(read_answer(rows.parts[argument], argument), notes)
            for model, argument in arguments.items()
        }
        notes += _note_on_gaps(name, values)
        is_share = all(np.isin(own[~np.isnan(own)], (0, 1)).all() for own in values.values())
        columns = {
            model: rows.parts[argument].names[0]
            for model, argument in arguments.items()
            if isinstance(metric.values[model], str)
        }
        found[name] = Scores(values, metric.worse, is_share, columns)
    return found


def _numbers(answer: Answer, notes: list[Message]) -> Floats:
    argument = answer.argument
    if answer.matrix is not None:
        raise ValueError(
            f"{argument} has {answer.described()}, and a metric has one number for each row; if "
            "the columns are models, pass dict(frame), and if they are repeats, their mean"
        )
    values = _from_words(answer) if answer.words is not None else answer.as_numbers("")
    refuse_infinite(values, argument)
    if np.isnan(values).all():
        raise ValueError(f"{argument} is missing on every row; leave it out")
    values = replace(answer, numbers=values, words=None).as_quantities().view()
    values.flags.writeable = False
    notes += answer.notes
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    if remark := missing_code_remark(values, low, high, "make it so with .replace({}, np.nan)"):
        notes.append(say("caution", f"{argument}: ", remark, ".", subject=argument))
    return values


def _from_words(answer: Answer) -> Floats:
    """Digits in text, or "True" and "False"."""
    assert answer.words is not None
    keys = [str(class_key(level)) for level in answer.words.levels]
    if (read := numerals.read_numerals(keys)) is None:
        words = [one for one in answer.words.levels if not numerals.is_numeral(one)]
        if len(words) < len(keys):
            fix = "replace it, or make it missing with pd.to_numeric(…, errors='coerce')"
        else:
            worth = ", ".join(f"{quoted(word)}: …" for word in words[:3])
            fix = f"say what each is worth, as in X[column].map({{{worth}}})"
        raise ValueError(
            f"{answer.argument} holds text ({listing(words or keys, 8)}), and a metric is a "
            f"number; {fix}"
        )
    return np.asarray(np.append(read[0], np.nan)[answer.words.codes])


def refuse_infinite(values: Floats, argument: str) -> None:
    """Left out as if they were missing, timeouts would make a model look quick."""
    if np.isinf(values).any():
        raise ValueError(
            f"{argument} is infinite on some rows, and so has no mean; cap it with "
            "np.clip(values, low, high), or make those rows NaN to leave them out"
        )


def _note_on_gaps(name: str, values: dict[str | None, Floats]) -> Iterator[Message]:
    gaps = {model: int(np.isnan(own).sum()) for model, own in values.items()}
    each = [
        counted(count, "row") + f" for {model!r}" * (model is not None)
        for model, count in gaps.items()
        if count
    ]
    if each:
        argument, more = argument_of(name, None), ", …" * (len(each) > _MODELS_IN_A_NOTE)
        count = tally(f"{argument} is missing on {', '.join(each[:_MODELS_IN_A_NOTE])}{more}")
        yield say("read", count, ". A mean is over the rows that have a score.", subject=argument)
