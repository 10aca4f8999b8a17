"""`Audit`: the front door for tables."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd

from ethik_widget.analysis.curves import curves
from ethik_widget.analysis.dependence import partial_dependence
from ethik_widget.analysis.ranking import ranking
from ethik_widget.analysis.scenario import Scenario, stress
from ethik_widget.analysis.study import Study
from ethik_widget.analysis.surface import surface
from ethik_widget.analysis.tables import in_user_units
from ethik_widget.engine.threads import thread_count
from ethik_widget.indicators.indicator import IndicatorSpec
from ethik_widget.indicators.keys import USUAL_INDICATOR, check_metric_names
from ethik_widget.inference.intervals import check_level
from ethik_widget.inputs.arguments import is_dask
from ethik_widget.inputs.groups import USUAL_MAX_LEVELS
from ethik_widget.inputs.metrics import metrics_of
from ethik_widget.inputs.names import listing
from ethik_widget.inputs.sample import read_sample

if TYPE_CHECKING:
    from ethik_widget.analysis.matching.later import Later
    from ethik_widget.analysis.suites.suite import Suite
    from ethik_widget.charts.change import Change
    from ethik_widget.charts.figure import Figure
    from ethik_widget.report.report import Report

IndicatorLike = str | Callable[..., Any] | IndicatorSpec


class Audit:
    """A scored test set, ready to be stressed. It keeps its own copy, and threads may share it.

    Args:
        X: the table of features: pandas, polars, Arrow, an array or a dict of columns. A Dask
            DataFrame stays in its partitions, and the other arguments are then its columns.
        y_pred: probabilities, labels, values or a ranking score, such as scorecard points; or a
            dict of them, by the model's name. Like `y_true` and `sample_weight`, it may be the
            name of a column of X, which is then not a feature.
        y_true: what really happened, for the indicators that need it.
        metrics: scores that each row has already, beside the predictions or in their place. Each
            name has a column's name, an array, a dict of those by model, or an `ew.Metric`, and
            becomes an indicator. A list of columns' names will do.
        task: "regression", "binary" or "multiclass", if the inferred one is wrong.
        positive: the positive class of two; by default the last in sorted order.
        classes: the classes, in the order of y_pred's columns.
        threshold: the score from which a binary prediction is positive, or a dict by model. By
            default 0.5 for probabilities, and none for a ranking score.
        sample_weight: the rows' weights before any stress.
        exposure: a column's name or an array, such as money lent or years insured. The stress
            acts on rows; indicators use weight × exposure. The column stays a feature.
        group_by: a column's name or an array, for indicators per group and the gaps between them.
            A list of names crosses those columns.
        cluster: what makes rows belong together, so that they are not independent: a column's
            name, a list of two, or an array. Dates stand for blocks of time. False says that the
            rows are independent. By default, ids and dates are looked for.
        alpha: a slider runs from the α quantile of its feature to the 1 − α quantile.
        scale: "value", or "rank" for heavy tails, or a dict of those by column.
        max_levels: a column's rarer levels beyond this count are merged into "(other)". So are
            groups; but unless it is given, only those of fewer than 30 rows.
        n_jobs: threads for large inputs; by default, the cores that the process may use.

    >>> X, y_pred, y_true = ew.datasets.adult()
    >>> ew.Audit(X, y_pred, y_true=y_true)
    <Audit: 32,561 rows, 97 features, binary, positive '>50K'>
    """

    def __init__(
        self,
        X: Any,
        y_pred: Any = None,
        *,
        y_true: Any = None,
        metrics: Any = None,
        task: Literal["regression", "binary", "multiclass"] | None = None,
        positive: Any = None,
        classes: Sequence[Any] | None = None,
        threshold: float | Mapping[str, float | None] | None = None,
        sample_weight: Any = None,
        exposure: Any = None,
        group_by: Any = None,
        cluster: Any = None,
        alpha: float = 0.05,
        scale: str | Mapping[Any, str] = "value",
        max_levels: int = USUAL_MAX_LEVELS,
        n_jobs: int | None = None,
    ) -> None:
        if y_pred is None and not metrics_of(metrics):
            raise TypeError(
                "y_pred is None; pass the model's predictions, or a score for each row in metrics="
            )
        read: Any = partial(read_sample, n_jobs=thread_count(n_jobs))
        if is_dask(X):
            from ethik_widget.inputs.partitions.sample import read_partitioned

            read = read_partitioned
        sample = read(
            X,
            y_pred,
            y_true=y_true,
            metrics=metrics,
            task=task,
            positive=positive,
            classes=classes,
            threshold=threshold,
            sample_weight=sample_weight,
            exposure=exposure,
            group_by=group_by,
            cluster=cluster,
            max_levels=max_levels,
        )
        check_metric_names(sample)
        self._study = Study(sample, alpha=alpha, scale=scale, n_jobs=n_jobs)
        self._study.prepare()

    @property
    def task(self) -> str | None:
        """`"regression"`, `"binary"` or `"multiclass"`; None if there are no predictions.

        >>> ew.Audit([1, 2, 3], [2.5, 4.0, 7.5]).task
        'regression'
        """
        return self._study.task if self._study.sample.outcomes.models else None

    @property
    def features(self) -> list[str]:
        """What can be stressed: numeric columns, each level of the others, and being missing.

        >>> ew.Audit({"age": [20, None, 40], "sex": ["F", "M", "F"]}, [0.1, 0.5, 0.9]).features
        ['age', 'age=(missing)', 'sex=F', 'sex=M']
        """
        return list(self._study.table.features)

    @property
    def indicators(self) -> list[str]:
        """The metrics, and the built-in indicators that this task and these data allow.

        >>> ew.Audit([1, 2, 3], [2.5, 4.0, 7.5]).indicators
        ['mean', 'variance', 'total', 'psi']
        """
        return list(self._study.offered)

    @property
    def cluster(self) -> list[str]:
        """The names by which rows belong together; empty if they are taken as independent.

        >>> ew.Audit({"shop": [1, 1, 2, 2]}, [0.1, 0.4, 0.9, 0.7], cluster="shop").cluster
        ['shop']
        """
        return [one.reading.name for one in self._study.sample.clusters]

    @property
    def notes(self) -> list[str]:
        """Whatever was reinterpreted or left out when the input was read.

        >>> len(ew.Audit({"age": [20, 30, 40], "planet": ["Earth"] * 3}, [0.1, 0.4, 0.9]).notes)
        1
        """
        return list(map(str, self._study.notes))

    def curves(
        self,
        features: Any = None,
        indicators: IndicatorLike | Sequence[IndicatorLike] = USUAL_INDICATOR,
        *,
        taus: int | Sequence[float] = 21,
        given: Mapping[Any, Any] | None = None,
        hold: Any = None,
        band: float | None = None,
    ) -> pd.DataFrame:
        """Indicators as each feature in turn goes along its slider.

        `taus` is a count or the values. `given` is a spec that applies as well. `hold` names
        features whose means stay put, or is "others" for all other columns. `band=0.95` fills
        `low` and `high`. A point that cannot be reached has the status "infeasible".

        >>> audit = ew.Audit(*ew.datasets.adult()[:2])
        >>> audit.curves("age", taus=3)[["tau", "target", "status"]].round(1)
           tau  target status
        0 -1.0    19.0     ok
        1  0.0    38.6     ok
        2  1.0    63.0     ok
        """
        study = self._study
        table = curves(study, features, indicators, taus=taus, given=given, hold=hold, band=band)
        return in_user_units(table, study.table)

    def ranking(
        self,
        indicator: IndicatorLike = USUAL_INDICATOR,
        *,
        kl: float = 0.1,
        by: Literal["column", "feature"] = "column",
    ) -> pd.DataFrame:
        """How far each column moves an indicator, when all are shifted at the same cost `kl`.

        >>> ew.Audit(*ew.datasets.adult()[:2]).ranking()["feature"][0]
        'marital-status=Married-civ-spouse'
        """
        return ranking(self._study, indicator, kl=kl, by=by)

    def surface(
        self,
        first: Any,
        second: Any,
        indicator: IndicatorLike = USUAL_INDICATOR,
        *,
        taus: int | Sequence[float] = 11,
    ) -> pd.DataFrame:
        """An indicator under every joint stress of two features.

        >>> len(ew.Audit(*ew.datasets.adult()[:2]).surface("age", "hours-per-week", taus=5))
        25
        """
        table = surface(self._study, first, second, indicator, taus=taus)
        return in_user_units(table, self._study.table)

    def partial_dependence(
        self, feature: Any, predict: Callable[[Any], Any], *, taus: int | Sequence[float] = 21
    ) -> pd.DataFrame:
        """The mean of `predict(X)` with the feature set to each τ's target on every row.

        >>> X = pd.DataFrame({"size": np.arange(101.0)})
        >>> def predict(X):
        ...     return 2 * X["size"]
        >>> ew.Audit(X, predict(X)).partial_dependence("size", predict, taus=3)["value"].tolist()
        [10.0, 100.0, 190.0]
        """
        table = partial_dependence(self._study, feature, predict, taus=taus)
        return in_user_units(table, self._study.table)

    def stress(self, spec: Mapping[Any, Any]) -> Scenario:
        """The least change of weights that meets `spec`, or `InfeasibleStress` if there is none.

        A feature that is named is constrained, and τ = 0 holds its mean; any other may drift.

        >>> ew.Audit(*ew.datasets.adult()[:2]).stress({"age": 0.5, "hours-per-week": 0})
        age τ=+0.5: 38.6 → 50.8
        hours-per-week τ=0: 40.4 → 40.4
        """
        return stress(self._study, spec)

    def match(
        self, X_new: Any, *, y_pred: Any = None, sample_weight: Any = None, features: Any = None
    ) -> Scenario:
        """The scenario whose columns are distributed like those of a new table.

        With the new rows' `y_pred`, the scores are matched too. The scenario's `notes` and its
        `balance()` say what could not be matched.

        >>> X, y_pred, _ = ew.datasets.adult()
        >>> scenario = ew.Audit(X, y_pred).match(X[X["sex"] == "Female"], features="sex")
        >>> round(scenario.ess)
        10771
        """
        from ethik_widget.analysis.matching.later import read_later
        from ethik_widget.analysis.matching.match import match

        study = self._study
        later = read_later(
            study.sample, X_new, y_pred, n_jobs=study.n_jobs, sample_weight=sample_weight
        )
        return match(study, later, features=features)

    def explain_change(
        self,
        later: "Audit",
        indicator: IndicatorLike,
        *,
        features: Any = None,
        model: str | None = None,
        label: Any = None,
        group: Any = None,
        band: float | None = 0.95,
    ) -> "Change":
        """Why an indicator differs in a later audit: each column's part, and what is left.

        >>> X, y_pred, y_true = ew.datasets.adult()
        >>> late = X["hours-per-week"] >= 40
        >>> later = ew.Audit(X[late], y_pred[late], y_true=y_true[late])
        >>> audit = ew.Audit(X, y_pred, y_true=y_true)
        >>> change = audit.explain_change(later, "mean", features=["hours-per-week"])
        >>> change.table["column"].tolist()
        ['hours-per-week', '(combinations)', '(unexplained)']
        """
        from ethik_widget.analysis.matching.change import account, can_measure
        from ethik_widget.charts.change import Change

        if not isinstance(later, Audit):
            raise TypeError(
                f"later is an Audit, not {type(later).__name__}; for a table with no predictions, "
                "see match(X_new).contributions(…)"
            )
        study, read = self._study, later_for(self._study, later)
        measures = study.single(indicator, model=model, label=label, group=group)
        if not can_measure(study, read, measures.indicators[0]):
            lack = "metrics" if measures.indicators[0].metric else "y_true"
            raise ValueError(
                f"{measures.keys[0].indicator!r} needs the later audit's {lack}; until it is "
                "known, match(X_new, y_pred=…) gives the value to expect"
            )
        return Change(study, account(study, read, measures, check_level(band), features=features))

    def monitor(
        self,
        X_new: Any,
        *,
        by: Any,
        y_pred: Any = None,
        y_true: Any = None,
        metrics: Any = None,
        indicators: IndicatorLike | Sequence[IndicatorLike] | None = None,
        freq: str | None = None,
        band: float | None = 0.95,
        features: Any = None,
        sample_weight: Any = None,
        exposure: Any = None,
        group_by: Any = None,
    ) -> pd.DataFrame:
        """For each period of a new table, the `value` that a match expects, and that `observed`.

        `by` is a column's name or an array; `freq`, such as "M" or "W", groups dates. The audit's
        `sample_weight`, `exposure`, `group_by` and `metrics` carry over if they were columns.
        `attrs["notes"]` says what could not be matched.

        >>> X, y_pred, y_true = ew.datasets.adult()
        >>> audit = ew.Audit(X[["age"]], y_pred, y_true=y_true)
        >>> audit.monitor(X, by="sex", indicators="mean")["rows"].tolist()
        [10771, 21790]
        """
        from ethik_widget.analysis.matching.monitor import monitor

        given = {"y_pred": y_pred, "y_true": y_true, "sample_weight": sample_weight}
        given |= {
            "exposure": exposure,
            "group_by": group_by,
            "metrics": metrics,
            "features": features,
        }
        return monitor(
            self._study, X_new, by=by, indicators=indicators, freq=freq, band=band, **given
        )

    def report(
        self,
        suite: "Suite",
        *,
        title: str | None = None,
        band: float = 0.95,
        reverse: bool = True,
        later: Any = None,
        conclusion: str | None = None,
        signatures: Sequence[str] = (),
    ) -> "Report":
        """A suite's scenarios held against its limits, to show, test or save as HTML, PDF or CSV.

        `reverse=False` leaves out the search for the smallest shift that breaks each limit.
        `later`, an `Audit` or a table, adds an account of what has changed since.
        The first page has your `conclusion`, and a line to sign on for each of the `signatures`.

        >>> X, y_pred, y_true = ew.datasets.adult()
        >>> suite = ew.Suite({"older": {"age": ew.Plus(5)}}, limits={"accuracy": (0.8, None)})
        >>> ew.Audit(X, y_pred, y_true=y_true).report(suite).verdict
        'pass'
        """
        from ethik_widget.report.report import Report

        read = None if later is None else later_for(self._study, later)
        signed = {"title": title, "conclusion": conclusion, "signatures": signatures}
        return Report(self._study, suite, band=band, reverse=reverse, later=read, **signed)

    def segments(
        self,
        indicator: IndicatorLike,
        *,
        features: Any = None,
        n: int = 5,
        max_conditions: int = 3,
        min_rows: int = 50,
        direction: Literal["min", "max"] | None = None,
        model: str | None = None,
        label: Any = None,
        group: Any = None,
        band: float = 0.95,
    ) -> pd.DataFrame:
        """Up to `n` distinct `Segment`s where an indicator is worst, the confirmed ones first.

        `value` and `rest` are of all the rows inside and outside. `difference` and its band come
        from rows that the search had not seen. With no worse way, as for `bias`, both are sought.

        >>> X, y_pred, y_true = ew.datasets.adult()
        >>> weakest = ew.Audit(X, y_pred, y_true=y_true).segments("accuracy", n=1).iloc[0]
        >>> bool(weakest["confirmed"] and weakest["value"] < weakest["rest"])
        True
        """
        from ethik_widget.analysis.segments.segments import segments

        options: dict[str, Any] = {"features": features, "direction": direction, "band": band}
        options |= {"n": n, "max_conditions": max_conditions, "min_rows": min_rows}
        return segments(self._study, indicator, model=model, label=label, group=group, **options)

    def worst_shift(
        self,
        indicator: IndicatorLike,
        *,
        kl: float = 0.1,
        features: Any = None,
        max_features: int | None = None,
        direction: Literal["min", "max"] | None = None,
        model: str | None = None,
        label: Any = None,
        group: Any = None,
    ) -> Scenario:
        """The shift of these features' means, costing at most `kl`, where an indicator is worst.

        `direction` is needed for an indicator that is not worse one way by nature.
        `max_features` caps how many features it sets.

        >>> X, y_pred, y_true = ew.datasets.adult()
        >>> worst = ew.Audit(X, y_pred, y_true=y_true).worst_shift("accuracy", features="age")
        >>> round(worst.kl, 3)
        0.1
        """
        from ethik_widget.analysis.search.searches import with_check, worst_shift

        key = {"model": model, "label": label, "group": group}
        options: dict[str, Any] = {"kl": kl, "features": features, "direction": direction}
        options["max_features"] = max_features
        return with_check(lambda: worst_shift(self._study, indicator, **options, **key))

    def breaking_point(
        self,
        indicator: IndicatorLike,
        value: float,
        *,
        features: Any = None,
        max_features: int | None = None,
        model: str | None = None,
        label: Any = None,
        group: Any = None,
    ) -> Scenario:
        """The cheapest shift of these features' means that brings an indicator to `value`.

        Raises `InfeasibleStress` if there is none. `max_features` caps how many features it sets.

        >>> X, y_pred, y_true = ew.datasets.adult()
        >>> audit = ew.Audit(X, y_pred, y_true=y_true)
        >>> broken = audit.breaking_point("accuracy", 0.8, features="marital-status")
        >>> round(broken.value("accuracy"), 3)
        0.8
        """
        from ethik_widget.analysis.search.searches import breaking_point, with_check

        key = {"model": model, "label": label, "group": group}
        options: dict[str, Any] = {"features": features, "max_features": max_features}
        return with_check(lambda: breaking_point(self._study, indicator, value, **options, **key))

    def figure(
        self,
        view: str = "influence",
        *,
        features: Any = None,
        indicator: IndicatorLike = USUAL_INDICATOR,
        stress: Mapping[Any, Any] | Scenario | None = None,
        **options: Any,
    ) -> "Figure":
        """A figure of a view, such as "influence", "ranking", "surface", "calibration" or "roc".

        The `indicator` is by default the first metric, or the mean prediction, or past ten classes
        the accuracy. The manual's page on export lists every view, and its `options`.

        >>> audit = ew.Audit(*ew.datasets.adult()[:2])
        >>> _ = audit.figure(features="age", stress={"age": 0.5}).save("age.svg")
        """
        from ethik_widget.charts.views.tables import table_figure, usual_indicator

        if indicator is USUAL_INDICATOR:
            indicator = usual_indicator(self._study, view)
        shared = {"features": features, "indicator": indicator, "stress": stress}
        return table_figure(self._study, view, **shared, **options)

    def __repr__(self) -> str:
        table, classes = self._study.table, self._study.sample.outcomes.classes
        task = {
            "regression": "regression",
            "binary": f"binary, positive {classes[-1]!r}" if classes else "",
            "multiclass": f"{len(classes)} classes",
        }[self._study.task]
        metrics = self._study.sample.metrics
        parts = [task] * bool(self.task) + [f"metrics {listing(metrics)}"] * bool(metrics)
        return (
            f"<Audit: {table.n_rows:,} rows, {len(table.features):,} features, {', '.join(parts)}>"
        )


def later_for(study: Study, later: Any) -> "Later":
    """Another audit, or a table with no predictions, as this study reads it."""
    from ethik_widget.analysis.matching.later import later_of, read_later

    if isinstance(later, Audit):
        return later_of(study.sample, later._study.sample)
    return read_later(study.sample, later)
