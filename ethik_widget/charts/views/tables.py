"""The views of a table: each computes its results, and hands them to its chart.

A new view is one more function here. With a `Tab`, the widget offers it too.
"""

from __future__ import annotations

from collections.abc import Callable
from numbers import Integral
from typing import Any

import pandas as pd

from ethik_widget.analysis.curves import curves
from ethik_widget.analysis.dependence import partial_dependence
from ethik_widget.analysis.ranking import leading, ranking
from ethik_widget.analysis.scenario import Scenario, indicator_table
from ethik_widget.analysis.scenario import stress as solve
from ethik_widget.analysis.study import Study
from ethik_widget.analysis.surface import surface
from ethik_widget.analysis.tables import in_user_units
from ethik_widget.charts.figure import Figure
from ethik_widget.charts.views.companions import BESIDE_OBSERVED
from ethik_widget.charts.views.distribution import distribution_chart, distribution_table
from ethik_widget.charts.views.influence import influence_chart, influence_data
from ethik_widget.charts.views.ranking import ranking_chart
from ethik_widget.charts.views.registry import Tab, Views
from ethik_widget.charts.views.shifts import shifts_chart
from ethik_widget.charts.views.surface import surface_chart
from ethik_widget.charts.views.weights import weights_chart, weights_table
from ethik_widget.indicators.keys import ALL

VIEWS = Views("features", "indicator", "stress", "label", "model", "group")
STRONGEST = 6


def table_figure(study: Study, view: str = "influence", **options: Any) -> Figure:
    """The figure of one of `VIEWS`."""
    return VIEWS.draw(study, view, options)


def plot_curves(table: pd.DataFrame, *, overlay: bool = False) -> Figure:
    """Draw a table from `Audit.curves`, `Audit.partial_dependence` or `training_curves`.

    It needs the columns `feature`, `tau`, `target` and `value`, and uses the others if they are
    there, so it may be filtered or joined first. `overlay` puts all features on one τ axis.

    >>> audit = ew.Audit(*ew.datasets.adult()[:2])
    >>> ew.plot_curves(audit.curves(["age", "hours-per-week"], band=0.95))
    <Figure: 2 panels, 42 rows of data>
    """
    if not isinstance(table, pd.DataFrame):
        raise TypeError(f"pass a data frame of curves, not {type(table).__name__}")
    if absent := [name for name in ("feature", "tau", "target", "value") if name not in table]:
        raise ValueError(f"this table has no {', '.join(absent)}; pass one from curves()")
    if table.empty:
        raise ValueError("this table has no rows to draw; check how it was filtered")
    if "feature2" in table:
        raise ValueError('this table is a surface; draw it with figure("surface", features=[a, b])')
    keys = [
        key for key in ("feature", "tau", "model", "label", "group", "indicator") if key in table
    ]
    if table.duplicated(keys).any():
        raise ValueError(
            "this table has several values for one point of a curve; tell the tables that were "
            'joined apart, as with table.assign(model="first")'
        )
    return Figure(influence_chart(table, overlay=overlay), table.copy())


@VIEWS.add("influence", Tab("influence", "How the indicator follows each feature"))
def _influence(
    study: Study,
    *,
    features: Any = None,
    indicator: Any = "mean",
    stress: Any = None,
    label: Any = None,
    model: Any = None,
    group: Any = ALL,
    overlay: bool = False,
    band: float | None = None,
    hold: Any = None,
    observed: bool = False,
    predict: Callable[[Any], Any] | None = None,
    taus: Any = 21,
    scale: Any = None,
) -> Figure:
    study = study if scale is None else study.rescaled(scale)
    scenario = scenario_of(study, stress)
    keys = {"model": model, "label": label, "group": group}
    names = _features(study, features, scenario, indicator, keys, STRONGEST)
    common = {"taus": taus, "given": scenario.spec, "hold": hold, **keys}
    main = curves(study, names, indicator, band=band, **common)
    behind: dict[str, Any] = {}
    if hold is not None or any(set(scenario.spec) - {name} for name in names):
        behind["baseline"] = curves(study, names, indicator, taus=taus, **keys)
    drawn = set(main["indicator"])
    if observed and drawn.intersection(BESIDE_OBSERVED):
        behind["observed"] = curves(study, names, "observed", **common)
    if predict is not None and "mean" in drawn:
        lines = [partial_dependence(study, name, predict, taus=taus) for name in names]
        behind["dependence"] = pd.concat(lines)
    chart = influence_chart(
        main,
        study,
        scenario=scenario,
        values=indicator_table(scenario, indicator, **keys),
        hold=hold,
        band=band,
        overlay=overlay,
        **behind,
    )
    return Figure(chart, in_user_units(influence_data(main, **behind), study.table))


@VIEWS.add("ranking", Tab("ranking", "Which features move the indicator most"))
def _ranking(
    study: Study,
    *,
    indicator: Any = "mean",
    label: Any = None,
    model: Any = None,
    group: Any = None,
    kl: float = 0.1,
    by: str = "column",
    top: int | None = 15,
) -> Figure:
    top = _checked_top(top)
    one = study.indicator(indicator)
    table = ranking(study, one, kl=kl, by=by, model=model, label=label, group=group)
    return Figure(ranking_chart(table, study, kl=kl, top=top), table)


@VIEWS.add("distribution")
def _distribution(
    study: Study, *, stress: Any = None, label: Any = None, model: Any = None, group: Any = None
) -> Figure:
    scenario = scenario_of(study, stress)
    table = distribution_table(study, scenario, model=model, label=label, group=group)
    return Figure(distribution_chart(table, study, scenario), table)


@VIEWS.add("shifts")
def _shifts(study: Study, *, stress: Any = None, top: int | None = 12) -> Figure:
    scenario = scenario_of(study, stress)
    table = scenario.shifts()
    return Figure(shifts_chart(table, study, scenario, top=_checked_top(top)), table)


@VIEWS.add("surface", Tab("surface", "Two features at once"))
def _surface(
    study: Study,
    *,
    features: Any = None,
    indicator: Any = "mean",
    stress: Any = None,
    label: Any = None,
    model: Any = None,
    group: Any = None,
    taus: Any = 11,
) -> Figure:
    scenario, one = scenario_of(study, stress), study.indicator(indicator)
    keys = {"model": model, "label": label, "group": group}
    names = _features(study, features, scenario, one, keys, 2)
    if len(names) < 2:
        raise ValueError('a surface needs two features; pass features=["a", "b"]')
    table = surface(study, names[0], names[1], one, taus=taus, given=scenario.spec, **keys)
    chart = surface_chart(table, study, scenario=scenario)
    return Figure(chart, in_user_units(table, study.table))


@VIEWS.add("weights", Tab("rows", "Which rows carry the stress"))
def _weights(study: Study, *, stress: Any = None) -> Figure:
    scenario = scenario_of(study, stress)
    table = weights_table(study, scenario)
    return Figure(weights_chart(table, study, scenario), table)


def scenario_of(study: Study, stress: Any) -> Scenario:
    """`stress` is a spec, a scenario or None."""
    if not isinstance(stress, Scenario):
        return solve(study, stress)
    return stress if stress._study is study else solve(study, stress.spec)


def _features(
    study: Study, asked: Any, scenario: Scenario, indicator: Any, keys: dict[str, Any], count: int
) -> list[str]:
    """Those asked for; or else those that are stressed, then the strongest of other columns."""
    if asked is not None:
        return [feature.name for feature in study.table.select(asked)]
    features = study.table.features
    names = [name for name in scenario.spec if name in features][:count]
    first = indicator[0] if isinstance(indicator, list | tuple) and indicator else indicator
    strongest = ranking(study, first, kl=0.1, by="column", **keys | {"group": None})
    return [*names, *leading(study, strongest, names, count)]


def _checked_top(top: Any) -> int | None:
    if top is not None and (isinstance(top, bool) or not isinstance(top, Integral) or top < 1):
        raise ValueError(f"top is how many bars to draw, or None for all of them, not {top!r}")
    return None if top is None else int(top)
