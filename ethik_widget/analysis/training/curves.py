"""Stress on the training rows: refit under each stress, and score the untouched test set."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ethik_widget.analysis.grids import tau_grid
from ethik_widget.analysis.paths import Path
from ethik_widget.analysis.readings import Readings, plain_readings, stack
from ethik_widget.analysis.study import Study
from ethik_widget.analysis.tables import readings_frame, stress_columns
from ethik_widget.analysis.training.refits import Refitter
from ethik_widget.engine.arrays import Floats
from ethik_widget.indicators.status import status_codes
from ethik_widget.inputs.limits import check_result_rows
from ethik_widget.inputs.predictions.scores import Prediction
from ethik_widget.inputs.sample import read_sample
from ethik_widget.messages import say
from ethik_widget.progress import no_op, progress
from ethik_widget.stress.constraints import observed_mean
from ethik_widget.stress.solution import Solution
from ethik_widget.stress.specs import Spec


class Judge:
    """The test set, read once with the unstressed model's predictions."""

    def __init__(self, model: Any, X: Any, y: Any, indicators: Any, **options: Any) -> None:
        self._X, self._indicators = X, indicators
        self.classes = list(np.asarray(model.classes_)) if hasattr(model, "classes_") else None
        reading = {"classes": self.classes} if self.classes else {"task": "regression"}
        has_margins = (
            len(self.classes or ()) == 2
            and hasattr(model, "decision_function")
            and not hasattr(model, "predict_proba")
        )
        # The sign that turns decision_function into the positive class's score; 0 if it is unused.
        self._sign = 0
        try:
            threshold = options.pop("threshold")
            cut = None if has_margins else threshold
            self._sample = read_sample(
                X,
                self._predict(model),
                y_true=y,
                threshold=cut,
                **reading,
                **options,
                cluster=False,
            )
            if has_margins and (threshold not in (None, 0.5) or self._needs_scores()):
                self._use_margins(model, threshold or 0.0)
            self.measures = Study(self._sample).measures(indicators)
        except ValueError as error:
            raise ValueError(str(error).replace("y_true", "y_test")) from None
        self.notes = self._sample.notes
        ones = np.ones(self._sample.table.n_rows)
        self.unstressed = self._read(self.measures, ones)

    def score(self, model: Any) -> tuple[Floats, Floats]:
        """Each key's value, and the number of test rows that it rests on."""
        outcomes = self._sample.outcomes
        models: dict[str | None, Any] = {
            None: outcomes.read_like(self._predict(model), self._sample.table.n_rows)
        }
        study = Study(replace(self._sample, outcomes=replace(outcomes, models=models)))
        return self._read(study.measures(self._indicators), study.base_weights)

    def _needs_scores(self) -> bool:
        try:
            measures = Study(self._sample).measures(self._indicators)
        except ValueError:
            return True
        return any(indicator.family == "Ranking" for indicator in measures.indicators)

    def _use_margins(self, model: Any, threshold: float) -> None:
        outcomes, notes = self._sample.outcomes, self._sample.notes
        self._sign = 1 if outcomes.class_position(model.classes_[1]) == 1 else -1
        margins = Prediction(self._predict(model), None, hard=False, ranking=True)
        outcomes = replace(outcomes, models={None: margins}).with_threshold(threshold)
        note = f"The predictions are decision_function's, a ranking score, cut at {threshold:g}."
        self._sample = replace(self._sample, outcomes=outcomes, notes=[*notes, say("read", note)])

    def _predict(self, model: Any) -> Any:
        if self._sign:
            return self._sign * np.array(model.decision_function(self._X), dtype=np.float64)
        if not (self.classes and hasattr(model, "predict_proba")):
            return model.predict(self._X)
        # A class that the stress left out of the resample has no column.
        given = np.asarray(model.predict_proba(self._X))
        scores = np.zeros((len(given), len(self.classes)), dtype=given.dtype)
        scores[:, [self.classes.index(label) for label in model.classes_]] = given
        return scores

    @staticmethod
    def _read(measures: Any, ones: Floats) -> tuple[Floats, Floats]:
        means = measures.means(ones)
        rests_on = measures.rests_on(means, measures.support_ess(ones), len(ones))
        return measures.evaluate(ones, means), rests_on


def refitted_curves(
    training: Study, refitter: Refitter, judge: Judge, labels: Any, features: Any, taus: Any
) -> pd.DataFrame:
    """The columns of `curves`. `ess` and `kl` are those of the training weights."""
    names, grid = [feature.name for feature in training.table.select(features)], tau_grid(taus)
    keys = judge.measures.keys
    check_result_rows(len(names) * len(grid) * len(keys))
    codes = pd.factorize(np.ravel(labels))[0] if judge.classes else None

    def read(solution: Solution) -> Readings:
        weights = refitter.effective(solution.weights)
        if np.allclose(weights, 1, rtol=0, atol=1e-12):
            return _readings(solution, *judge.unstressed)
        if codes is not None and np.ptp(codes[weights > 0]) == 0:
            # No classifier can be learnt from one class.
            return _readings(solution, np.full(len(keys), np.nan), np.zeros(len(keys)))
        return _readings(solution, *judge.score(refitter.fit(weights)))

    path = Path(training, (), no_op)
    points = [(name, float(tau)) for name in names for tau in grid]
    targets, readings = [], []
    for name, tau in progress(points, len(points), f"refits ({refitter.method})"):
        solution, slider = path.solve(Spec({name: tau})), training.sliders[name]
        assert solution is not None  # a τ of one feature is always within its range
        values = training.table.values(name)
        targets.append(
            observed_mean(values, solution.weights) if slider.ranked else slider.target(tau)
        )
        try:
            readings.append(read(solution))
        except Exception as error:
            error.add_note(f"while refitting with {name} at τ = {tau:+g}, by {refitter.method}")
            raise
    which, means = np.arange(len(names))[:, None], np.reshape(targets, (len(names), len(grid)))
    return readings_frame(
        stress_columns(names, which, grid, means, len(keys)), judge.measures, stack(readings)
    )


def _readings(solution: Solution, values: Floats, rests_on: Floats) -> Readings:
    """The status is the worse of the training rows' and the test rows'."""
    _, _, kl, ess = solution.projection
    status = status_codes(np.minimum(rests_on, ess), kl, solution.regression.diagnostics)
    return plain_readings(values, None, ess, kl, status)
