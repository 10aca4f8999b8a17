"""The methods of an explainer that return numbers."""

from typing import Any, ClassVar

import numpy as np
import pandas as pd

from ethik_widget.compat import tables
from ethik_widget.compat.distributions import distribution, only_feature, weights_by_target
from ethik_widget.compat.metrics import Metric, metric_name, metric_reader
from ethik_widget.compat.reading import LEVEL_SEPARATOR, Scored, read_scored, warn_of_class_numbers
from ethik_widget.compat.settings import Settings
from ethik_widget.compat.solving import Solved, solve_each, solve_influence
from ethik_widget.compat.stresses import Stresses, along_sliders, towards_rows
from ethik_widget.engine.arrays import Floats
from ethik_widget.inputs.table.containers import copy_table


class Explainer(Settings):
    """What the three explainers share. Rows are matched by position."""

    CAT_COL_SEP: ClassVar[str] = LEVEL_SEPARATOR
    _is_classifier: ClassVar[bool] = True

    def explain_influence(
        self, X_test: Any, y_pred: Any, link_variables: bool = False, constraints: Any = None
    ) -> pd.DataFrame:
        """The mean of each column of `y_pred` as each feature's mean moves.

        `link_variables` moves all the features together, over their grid. `constraints` holds
        some means at given values. A stress that cannot be met is NaN, and not `converged`.

        >>> explainer = ew.RegressionExplainer(n_taus=3)
        >>> explainer.explain_influence(range(101), range(0, 202, 2))["influence"].round().tolist()
        [10.0, 100.0, 190.0]
        """
        scored = self._read(X_test, y_pred)
        solved = self._influence(scored, self._sliders(scored, link_variables, constraints))
        tables.warn_of_gaps(solved)
        return tables.explanation(scored, solved, tables.INFLUENCE)

    def explain_performance(
        self,
        X_test: Any,
        y_test: Any,
        y_pred: Any,
        metric: Metric,
        link_variables: bool = False,
        constraints: Any = None,
    ) -> pd.DataFrame:
        """`metric(y_test, y_pred, sample_weight=…)` under the stresses of `explain_influence`.

        >>> from sklearn.metrics import accuracy_score
        >>> explainer = ew.ClassificationExplainer(n_taus=3)
        >>> data = [0, 0, 1, 1], [0, 1, 1, 1], [1, 1, 1, 1]
        >>> explainer.explain_performance(*data, accuracy_score)["accuracy_score"].tolist()
        [0.5, 0.75, 1.0]
        """
        scored = self._read(X_test, y_pred)
        stresses = self._sliders(scored, link_variables, constraints)
        solved = self._performance(scored, stresses, y_test, y_pred, metric)
        tables.warn_of_gaps(solved)
        return tables.explanation(scored, solved, metric_name(metric))

    def rank_by_influence(self, X_test: Any, y_pred: Any) -> pd.DataFrame:
        """Each curve's mean distance from its value at τ = 0, with all influences scaled to 0…1.

        >>> ew.RegressionExplainer(n_taus=3).rank_by_influence({"a": range(9)}, range(9))
          label feature  importance
        0     0       a    0.333333
        """
        scored = self._read(X_test, y_pred)
        return tables.influence_ranking(scored, self._influence(scored, self._sliders(scored)))

    def rank_by_performance(
        self, X_test: Any, y_test: Any, y_pred: Any, metric: Metric
    ) -> pd.DataFrame:
        """The lowest and the highest value of the metric along each feature's curve.

        >>> from sklearn.metrics import accuracy_score
        >>> explainer = ew.ClassificationExplainer()
        >>> explainer.rank_by_performance([0, 0, 1, 1], [0, 1, 1, 1], [1] * 4, accuracy_score)
          feature  min  max
        0       0  0.5  1.0
        """
        scored = self._read(X_test, y_pred)
        solved = self._performance(scored, self._sliders(scored), y_test, y_pred, metric)
        return tables.performance_ranking(scored, solved)

    def compare_influence(
        self, X_test: Any, y_pred: Any, reference: Any, compared: Any
    ) -> pd.DataFrame:
        """The influence with each column's mean moved to one row's value, then to the other's.

        >>> X = pd.DataFrame({"a": range(9)})
        >>> ew.RegressionExplainer().compare_influence(X, 10 * X["a"], X.iloc[2], X.iloc[5])
          feature label  reference  compared
        0       a     a       20.0      50.0
        """
        scored = self._read(X_test, y_pred)
        solved = self._influence(scored, towards_rows(scored, reference, compared))
        tables.warn_of_gaps(solved)
        return tables.comparison(scored, solved, by_label=True)

    def compare_performance(
        self, X_test: Any, y_test: Any, y_pred: Any, metric: Metric, reference: Any, compared: Any
    ) -> pd.DataFrame:
        """The metric under the stresses of `compare_influence`.

        >>> from sklearn.metrics import accuracy_score
        >>> data = {"a": [0, 0, 1, 1]}, [0, 1, 1, 1], [1] * 4, accuracy_score
        >>> ew.ClassificationExplainer().compare_performance(*data, {"a": 0}, {"a": 1})
          feature  reference  compared
        0       a        0.5       1.0
        """
        scored = self._read(X_test, y_pred)
        stresses = towards_rows(scored, reference, compared)
        solved = self._performance(scored, stresses, y_test, y_pred, metric)
        tables.warn_of_gaps(solved)
        return tables.comparison(scored, solved, by_label=False)

    def compute_weights(self, feature_values: Any, targets: Any) -> dict[Any, Floats]:
        """For each target, the rows' weights that give the feature that mean. They sum to 1.

        >>> ew.RegressionExplainer().compute_weights([0, 0, 1, 1], [0.8])[0.8].round(3).tolist()
        [0.1, 0.1, 0.4, 0.4]
        """
        return weights_by_target(self._read_feature(feature_values), targets)

    def compute_distributions(
        self,
        feature_values: Any,
        targets: Any,
        y_pred: Any = None,
        bins: Any = None,
        density: bool = True,
        kde: bool = False,
    ) -> dict[Any, dict[str, Any]]:
        """For each target, the `edges`, `hist`, `kde` and `average` of the feature or of `y_pred`.

        >>> found = ew.RegressionExplainer().compute_distributions([0, 0, 1, 1], [0.8], bins=2)
        >>> found[0.8]["hist"].round(3).tolist()
        [0.4, 1.6]
        """
        scored = self._read_feature(feature_values, y_pred)
        if len(scored.labels) > 1:
            raise ValueError(f"y_pred has {len(scored.labels)} labels; pass the column of one")
        values = scored.study.table.values(only_feature(scored))
        shown = values if y_pred is None else scored.predictions[0]
        return {
            target: distribution(shown, weights, bins=bins, density=density, kde=kde)
            for target, weights in weights_by_target(scored, targets).items()
        }

    def get_metric_name(self, metric: Metric) -> str:
        """The name of the column that holds a metric's values.

        >>> ew.RegressionExplainer().get_metric_name(np.average)
        'average'
        """
        return metric_name(metric)

    def _read(self, X_test: Any, y_pred: Any) -> Scored:
        return read_scored(self, X_test, y_pred, classifier=self._is_classifier)

    def _read_feature(self, feature_values: Any, y_pred: Any = None) -> Scored:
        if y_pred is None:
            y_pred = np.zeros(copy_table(feature_values, "feature_values").n_rows)
        return read_scored(self, feature_values, y_pred, classifier=self._is_classifier)

    def _sliders(self, scored: Scored, linked: bool = False, constraints: Any = None) -> Stresses:
        return along_sliders(scored, self.n_taus, linked=linked, constraints=constraints)

    def _influence(self, scored: Scored, stresses: Stresses) -> Solved:
        if self._is_classifier:
            warn_of_class_numbers(scored.predictions)
        return solve_influence(self, scored, stresses)

    def _performance(
        self, scored: Scored, stresses: Stresses, y_test: Any, y_pred: Any, metric: Metric
    ) -> Solved:
        return solve_each(self, scored, stresses, metric_reader(scored, y_test, y_pred, metric))
