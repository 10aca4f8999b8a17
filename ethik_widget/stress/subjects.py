"""What a spec's key points to: a feature, a column, the prediction or the outcome."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from ethik_widget.engine.arrays import Floats, Mask
from ethik_widget.engine.rows.vectors import alike, on_subsample
from ethik_widget.inputs.sample import Sample
from ethik_widget.inputs.table.reading import read_table
from ethik_widget.inputs.table.table import (
    Feature,
    Table,
)
from ethik_widget.messages import in_python, say
from ethik_widget.stress import formats
from ethik_widget.stress.sliders import Slider, Sliders


def plain(value: Any) -> Any:
    """NumPy's numbers as Python's, so that a repr can be pasted as it is."""
    return value.item() if getattr(getattr(value, "dtype", None), "kind", "O") in "biuf" else value


def parts_of(keys: Iterable[Any]) -> set[Any]:
    """A spec's keys, with each pair as its two features."""
    return {part for key in keys for part in (key if isinstance(key, tuple) else [key])}


class Key:
    """A key of a spec that is no feature. Its fields choose among models and classes."""

    _word: ClassVar[str]
    label: Hashable

    def _chosen(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None}

    def __repr__(self) -> str:
        chosen = [f"{name}={value!r}" for name, value in self._chosen().items()]
        return self._word.upper() + (f".of({', '.join(chosen)})" if chosen else "")

    def __str__(self) -> str:
        chosen = list(map(str, self._chosen().values()))
        return self._word + (f" ({', '.join(chosen)})" if chosen else "")


@dataclass(frozen=True, repr=False)
class PredictionKey(Key):
    """The key of a spec that stresses the prediction itself.

    >>> X, y_pred, _ = ew.datasets.adult()
    >>> scenario = ew.Audit(X, y_pred).stress({ew.PREDICTION: ew.Mean(0.4)})
    >>> round(scenario.value("mean"), 6)
    0.4
    """

    _word = "prediction"

    model: str | None = None
    label: Hashable = None

    def of(self, *, model: str | None = None, label: Hashable = None) -> "PredictionKey":
        """The prediction of one model among several, or the score of one class.

        >>> ew.PREDICTION.of(model="forest")
        PREDICTION.of(model='forest')
        """
        return PredictionKey(model, plain(label))


@dataclass(frozen=True, repr=False)
class OutcomeKey(Key):
    """The key of a spec that stresses the truth, among the rows where it is known.

    >>> X, y_pred, y_true = ew.datasets.adult()
    >>> ew.Audit(X, y_pred, y_true=y_true).stress({ew.OUTCOME: ew.Times(2)})
    outcome share × 2: 24.1% → 48.2%
    """

    _word = "outcome"

    label: Hashable = None

    def of(self, *, label: Hashable = None) -> "OutcomeKey":
        """Whether a row is of one class.

        >>> ew.OUTCOME.of(label="fraud")
        OUTCOME.of(label='fraud')
        """
        return OutcomeKey(plain(label))


PREDICTION = PredictionKey()
OUTCOME = OutcomeKey()


@dataclass(frozen=True)
class Subject:
    """One feature of `table`, under the key that a spec knows it by."""

    key: Any
    table: Table
    sliders: Sliders
    feature: Feature
    # For a prediction or an outcome, what the indicators weigh its rows by.
    exposure: Floats | None = None

    @property
    def name(self) -> str:
        return self.feature.name

    @property
    def slider(self) -> Slider:
        return self.sliders[self.name]

    @property
    def is_time(self) -> bool:
        return self.feature.unit in ("date", "duration")

    @property
    def mean_word(self) -> str:
        return "share" if self.feature.unit == "share" else "mean"

    @property
    def gaps(self) -> tuple[str, ...]:
        """The columns whose missing rows this feature has no value on."""
        if isinstance(self.key, OutcomeKey):
            # Unknown is no class of outcome. The name cannot be taken for a column's.
            return ("ew.OUTCOME",) if self.table.columns[self.feature.column].has_missing else ()
        return (self.feature.column,) if self.feature.has_missing else ()

    def values(self) -> Floats:
        return self.table.values(self.name)

    def column(self) -> Floats | Mask:
        """The values, as a mask for a level: the solver is much quicker on those."""
        values = self.values()
        return values if self.feature.kind == "number" else alike(values != 0, values)

    def number(self, value: Any) -> float:
        number = self.table.to_number(self.name, value)
        if not np.isfinite(number):
            raise ValueError(f"cannot ask {value} of {self.name}; give a finite value")
        return number

    def show_rank(self, rank: float) -> str:
        return f"τ={self.slider.tau(rank):+.2f}"

    def edge(self, value: Any) -> float:
        """The same for an interval's end, which must equal the narrow floats that print alike."""
        return self.table.as_stored(self.name, self.number(value))

    def show(self, value: float) -> str:
        return formats.quantity(value, self.feature.unit, 4 * self.slider.sd)


class Subjects:
    """Finds the subject of each key in one sample."""

    def __init__(
        self, sample: Sample, sliders: Sliders, sliders_for: Callable[[Table, Any], Sliders]
    ) -> None:
        self._sample = sample
        self._sliders = sliders
        self._sliders_for = sliders_for
        self._tables: dict[tuple[Key, bool], tuple[Table, Sliders]] = {}

    def of_sample(self, sample: Sample) -> "Subjects":
        """For the same table, with other outcomes."""
        return Subjects(sample, self._sliders, self._sliders_for)

    def feature(self, key: Any) -> Subject:
        if isinstance(key, Key):
            return self._of_key(key, classes=False)
        feature = self._sample.table.feature(key)
        return Subject(feature.name, self._sample.table, self._sliders, feature)

    def column(self, key: Any) -> Subject:
        """The first feature of the column that `key` names, under the column's name.

        The column of a prediction or an outcome is its class, or its number if it has no class.
        """
        if isinstance(key, Key):
            return self._of_key(
                key, classes=key.label is None and self._class_codes(key) is not None
            )
        first = self._sample.table.select([key])[0]
        if first.kind != "number" and first.name == key:
            raise ValueError(
                f"Shares goes under a column, not under {key!r}; "
                f"write {{{first.column!r}: ew.Shares(…)}}, or {{{key!r}: ew.Mean(…)}}"
            )
        return Subject(first.column, self._sample.table, self._sliders, first)

    def _of_key(self, key: Key, *, classes: bool) -> Subject:
        if (key, classes) not in self._tables:
            own: Any = self._class_codes(key) if classes else self._numbers(key)
            names = pd.Index([str(label) for label in self._sample.outcomes.classes])
            some = on_subsample(own)
            values = pd.Series(pd.Categorical.from_codes(some, names) if classes else some)
            known = values.dropna()
            if known.empty or (known == known.iloc[0]).all():
                raise ValueError(
                    say(
                        "refusal",
                        f"the {key._word} is the same on every row, so it cannot be stressed",
                    )
                )
            if isinstance(key, OutcomeKey) and not classes and self._sample.outcomes.classes:
                values = values.astype("boolean")
            table = read_table(values.to_frame(str(key)), max_levels=None)
            table = self._sample.table.beside(table, own, list(names))
            weights, exposure = self._sample.weights, self._sample.exposure
            if exposure is not None:
                weights = exposure if weights is None else weights * exposure
                weights = weights / (weights.sum() / len(weights))
            self._tables[key, classes] = table, self._sliders_for(table, weights)
        table, sliders = self._tables[key, classes]
        return Subject(key, table, sliders, table.select(None)[0], self._sample.exposure)

    def _class_codes(self, key: Key) -> Any:
        """Each row's class, predicted or true; None if there are no classes."""
        outcomes = self._sample.outcomes
        if isinstance(key, PredictionKey):
            codes = self._model(key).predicted
        elif outcomes.task == "regression":
            codes = None
        else:
            codes = np.nan_to_num(self._truth(), nan=-1).astype(int)
        return codes

    def _numbers(self, key: Key) -> Floats:
        outcomes, name = self._sample.outcomes, f"ew.{key._word.upper()}"
        values = self._model(key).scores if isinstance(key, PredictionKey) else self._truth()
        if key.label is None:
            if outcomes.task == "multiclass":
                raise ValueError(
                    f"say which class to stress: write {name}.of(label=…), with one of "
                    f"{', '.join(map(repr, outcomes.classes))}; or ask for ew.Shares of classes"
                )
            return values
        if outcomes.task == "regression":
            raise ValueError(f"a regression has no classes; write {name} with no label")
        position = outcomes.class_position(key.label)
        if not isinstance(key, PredictionKey):
            return alike(np.where(np.isnan(values), np.nan, values == position), values)
        if outcomes.task == "multiclass":
            return values[:, position]
        if position == 0 and self._model(key).ranking:
            raise ValueError(
                f"a ranking score is that of {outcomes.classes[1]!r} alone; write {name} "
                "with no label"
            )
        return values if position == 1 else alike(1 - values, values)

    def _truth(self) -> Floats:
        if self._sample.outcomes.truth is None:
            lack = "ew.OUTCOME stresses the truth, and this audit has none"
            raise ValueError(say("refusal", lack, in_python("; pass y_true")))
        return self._sample.outcomes.truth

    def _model(self, key: PredictionKey) -> Any:
        models = self._sample.outcomes.models
        if not models:
            lack = "ew.PREDICTION stresses the predictions, and this audit has only metrics"
            raise ValueError(say("refusal", lack, in_python("; pass y_pred")))
        if key.model is None and len(models) == 1:
            return next(iter(models.values()))
        if None in models:
            raise KeyError(
                say("refusal", f"no model {key.model!r}: this audit has one; write ew.PREDICTION")
            )
        if key.model not in models:
            raise KeyError(
                say(
                    "refusal",
                    "say whose prediction to stress: write ew.PREDICTION.of(model=…), "
                    f"with one of {', '.join(map(repr, models))}",
                )
            )
        return models[key.model]
