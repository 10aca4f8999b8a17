"""What a spec's key points to: a feature, a column, or a prediction."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import numpy as np
import pandas as pd

from ethik_widget.inputs.sample import Sample
from ethik_widget.inputs.table.reading import read_table
from ethik_widget.inputs.table.table import Feature, Table
from ethik_widget.solver.arrays import Floats, Mask
from ethik_widget.stress import formats
from ethik_widget.stress.sliders import Slider, Sliders


def plain(value: Any) -> Any:
    """NumPy's numbers as Python's, so that a repr can be pasted as it is."""
    return value.item() if getattr(getattr(value, "dtype", None), "kind", "O") in "biuf" else value


@dataclass(frozen=True, repr=False)
class PredictionKey:
    """The key of a spec that stresses the prediction itself.

    >>> X, y_pred, _ = ew.datasets.adult()
    >>> scenario = ew.Audit(X, y_pred).stress({ew.PREDICTION: ew.Mean(0.4)})
    >>> round(scenario.value("mean"), 6)
    0.4
    """

    model: str | None = None
    label: Hashable = None

    def of(self, *, model: str | None = None, label: Hashable = None) -> "PredictionKey":
        """The prediction of one model among several, or the score of one class.

        >>> ew.PREDICTION.of(model="forest")
        PREDICTION.of(model='forest')
        """
        return PredictionKey(model, plain(label))

    def _chosen(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None}

    def __repr__(self) -> str:
        chosen = [f"{name}={value!r}" for name, value in self._chosen().items()]
        return f"PREDICTION.of({', '.join(chosen)})" if chosen else "PREDICTION"

    def __str__(self) -> str:
        chosen = list(map(str, self._chosen().values()))
        return f"prediction ({', '.join(chosen)})" if chosen else "prediction"


PREDICTION = PredictionKey()


@dataclass(frozen=True)
class Subject:
    """One feature of `table`, under the key that a spec knows it by."""

    key: Any
    table: Table
    sliders: Sliders
    feature: Feature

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
        return (self.feature.column,) if self.feature.has_missing else ()

    def values(self) -> Floats:
        return self.table.values(self.name)

    def column(self) -> Floats | Mask:
        """The values, as a mask for a level: the solver is much quicker on those."""
        values = self.values()
        return values if self.feature.kind == "number" else values != 0

    def number(self, value: Any) -> float:
        number = self.table.to_number(self.name, value)
        if not np.isfinite(number):
            raise ValueError(f"cannot ask {value} of {self.name}; give a finite value")
        return number

    def length(self, value: Any) -> Any:
        """A distance along the feature: a duration becomes seconds, where it is in time."""
        if self.is_time and isinstance(value, str | timedelta | np.timedelta64):
            return pd.Timedelta(value).total_seconds()
        return value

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
        self, sample: Sample, sliders: Sliders, sliders_for: Callable[[Table], Sliders]
    ) -> None:
        self._sample = sample
        self._sliders = sliders
        self._sliders_for = sliders_for
        self._predictions: dict[tuple[PredictionKey, bool], tuple[Table, Sliders]] = {}

    def feature(self, key: Any) -> Subject:
        if isinstance(key, PredictionKey):
            table, sliders = self._prediction(key, classes=False)
            return Subject(key, table, sliders, table.select(None)[0])
        feature = self._sample.table.feature(key)
        return Subject(feature.name, self._sample.table, self._sliders, feature)

    def column(self, key: Any) -> Subject:
        """The first feature of the column that `key` names, under the column's name.

        A prediction's column is its class, or its number if it has no class.
        """
        if isinstance(key, PredictionKey):
            classes = key.label is None and self._model(key).predicted is not None
            table, sliders = self._prediction(key, classes=classes)
            return Subject(key, table, sliders, table.select(None)[0])
        first = self._sample.table.select([key])[0]
        if first.kind != "number" and first.name == key:
            raise ValueError(
                f"Shares goes under a column, not under {key!r}; "
                f"write {{{first.column!r}: ew.Shares(…)}}, or {{{key!r}: ew.Mean(…)}}"
            )
        return Subject(first.column, self._sample.table, self._sliders, first)

    def _prediction(self, key: PredictionKey, *, classes: bool) -> tuple[Table, Sliders]:
        if (key, classes) not in self._predictions:
            values = self._predicted_classes(key) if classes else self._scores(key)
            if (values == values[0]).all():
                raise ValueError(f"the {key} is the same on every row, so it cannot be stressed")
            frame = pd.DataFrame({str(key): values})
            table = read_table(frame, max_levels=None)
            self._predictions[key, classes] = table, self._sliders_for(table)
        return self._predictions[key, classes]

    def _model(self, key: PredictionKey) -> Any:
        models = self._sample.outcomes.models
        if key.model is None and len(models) == 1:
            return next(iter(models.values()))
        if None in models:
            raise KeyError(f"no model {key.model!r}: this audit has one; write ew.PREDICTION")
        if key.model not in models:
            raise KeyError(
                "say whose prediction to stress: write ew.PREDICTION.of(model=…), "
                f"with one of {', '.join(map(repr, models))}"
            )
        return models[key.model]

    def _predicted_classes(self, key: PredictionKey) -> Any:
        names = [str(label) for label in self._sample.outcomes.classes]
        return pd.Categorical.from_codes(self._model(key).predicted, pd.Index(names))

    def _scores(self, key: PredictionKey) -> Floats:
        outcomes, scores = self._sample.outcomes, self._model(key).scores
        if outcomes.task == "multiclass":
            if key.label is None:
                raise ValueError(
                    "say which class's score to stress: write ew.PREDICTION.of(label=…), with one "
                    f"of {', '.join(map(repr, outcomes.classes))}; or ask for ew.Shares of classes"
                )
            return np.ascontiguousarray(scores[:, outcomes.class_position(key.label)])
        if key.label is None:
            return scores
        if outcomes.task == "regression":
            raise ValueError("a regression has no classes; write ew.PREDICTION with no label")
        if outcomes.class_position(key.label) == 1:
            return scores
        if self._model(key).ranking:
            raise ValueError(
                f"a ranking score is that of {outcomes.classes[1]!r} alone; write ew.PREDICTION "
                "with no label"
            )
        return 1 - scores
