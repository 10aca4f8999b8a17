"""The views of a table: each computes its results, and hands them to its chart.

A new view is one more function here. Its keywords say which parts of a state it is given, and
with a question beside its name it gets a tab in the widget.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ethik_widget.analysis.cutoffs import by_cut_off, calibration, lorenz, roc
from ethik_widget.analysis.differences import Difference, change_words
from ethik_widget.analysis.holds import describe_hold, held_spec, split_holds
from ethik_widget.analysis.leaderboard import has_models, leaderboard
from ethik_widget.analysis.matching.later import Later
from ethik_widget.analysis.paths import with_tau
from ethik_widget.analysis.ranking import leading
from ethik_widget.analysis.scenario import Scenario, indicator_table, lines_of
from ethik_widget.analysis.scenario import stress as solve
from ethik_widget.analysis.study import Study
from ethik_widget.analysis.suites.limits import is_plain, limits_of, tightest
from ethik_widget.analysis.suites.suite import Suite
from ethik_widget.analysis.tables import in_user_units, key_columns
from ethik_widget.charts.axes import Range
from ethik_widget.charts.cut_offs import cut_off_text, with_cut_off
from ethik_widget.charts.figure import Figure
from ethik_widget.charts.terms import (
    KEYS,
    Terms,
    capital,
    caption,
    precision,
    series_names,
    series_of,
)
from ethik_widget.charts.verdicts import overall
from ethik_widget.charts.views.changes import balance_chart, waterfall_chart
from ethik_widget.charts.views.companions import BESIDE_OBSERVED
from ethik_widget.charts.views.distribution import distribution_chart, distribution_table
from ethik_widget.charts.views.influence import influence_chart, influence_data
from ethik_widget.charts.views.models import models_chart
from ethik_widget.charts.views.ranking import ranking_chart
from ethik_widget.charts.views.registry import Views
from ethik_widget.charts.views.rows import heaviest_rows, rows_panel
from ethik_widget.charts.views.scenarios import scenarios_chart
from ethik_widget.charts.views.scores import (
    calibration_chart,
    lorenz_chart,
    roc_chart,
    threshold_chart,
)
from ethik_widget.charts.views.segments import segments_chart
from ethik_widget.charts.views.shifts import shifts_chart
from ethik_widget.charts.views.sources import BAND, KL, Sources
from ethik_widget.charts.views.surface import surface_chart
from ethik_widget.charts.views.weights import rests_on, weights_chart, weights_table
from ethik_widget.charts.wording import CANNOT_BE_TOLD
from ethik_widget.indicators.keys import ALL
from ethik_widget.indicators.versus import Versus
from ethik_widget.inference.intervals import check_level
from ethik_widget.inputs.names import is_count, text_of
from ethik_widget.inputs.table.segment import Segment
from ethik_widget.stress import formats
from ethik_widget.stress.wording import describe

VIEWS = Views("features", "indicator", "stress", "label", "model", "group")
STRONGEST = 6
MOST_RESULTS = 3
MOST_CLASSES_TOGETHER = 10


def table_figure(study: Study, view: str = "influence", **options: Any) -> Figure:
    """The figure of one of `VIEWS`, for options that a user gave."""
    if view == "influence" and (scale := options.pop("scale", None)) is not None:
        study = study.rescaled(scale)
    title = options.pop("title", None)
    VIEWS.check(view, options)
    return draw_view(study, view, Sources(), **options).with_title(title)


def draw_view(study: Study, view: str, sources: Sources, **options: Any) -> Figure:
    """The figure of a view, from those of `options` that it takes.

    A view that takes `stress` gets it solved. Its caption and its table then say what was asked,
    what came of it, what is held, and how many of a chosen group's rows are left.
    """
    figure = _draw_under_stress(study, view, sources, options)
    if not (
        _reads_decisions(study, view, options)
        and (cut := cut_off_text(study, options.get("model")))
    ):
        return figure
    *lines, last = figure.chart.caption
    chart = replace(figure.chart, caption=[*lines, f"Cut-off: {cut}.", last])
    return Figure(chart, with_cut_off(figure.data, study))


def _reads_decisions(study: Study, view: str, options: dict[str, Any]) -> bool:
    if view in ("roc", "threshold", "rows"):
        return True
    asked = VIEWS.taken(view, options).get("indicator", [])
    suite = options.get("suite") if view == "scenarios" else None
    shown = [
        *(asked if isinstance(asked, list | tuple) else [asked]),
        *(suite.indicators if suite else ()),
    ]
    for one in shown:
        # A suite may name what this audit cannot measure.
        with suppress(KeyError, ValueError):
            if study.indicator(one).reads == "decisions":
                return True
    return False


def _draw_under_stress(
    study: Study, view: str, sources: Sources, options: dict[str, Any]
) -> Figure:
    taken = VIEWS.taken(view, {"stress": None, "sources": sources, **options})
    if "stress" not in taken:
        return VIEWS[view](study, **taken)
    scenario, held = split_holds(scenario_of(study, taken["stress"]))
    hold = held if options.get("hold") is None else options["hold"]
    figure = VIEWS[view](study, **taken | VIEWS.taken(view, {"stress": scenario, "hold": hold}))
    data, (*lines, last) = figure.data, figure.chart.caption
    holding = describe_hold(hold if "hold" in VIEWS.taken(view, {"hold": hold}) else held)
    if not any(holding in line for line in lines):
        lines.append(holding)
    if scenario.spec and "indicator" in taken and "sources" in taken:
        keys = {part: taken.get(part, ALL if view == "influence" else None) for part in KEYS}
        values = sources.values(scenario, taken["indicator"], **keys)
        moves = sources.changes(scenario, taken["indicator"], taken.get("band"), **keys)
        lines.insert(1, _result(study, values, moves))
    group = taken.get("group")
    if scenario.spec and group is not None and group is not ALL:
        rows, ess = rests_on(study, scenario, group)
        lines.append(f"{capital(precision(rows, ess, f'rows of {formats.shorten(str(group))}'))}.")
    if scenario.spec or holding:
        asked = [describe(key, asks) for key, asks in scenario.spec.items()]
        data.insert(data.shape[1], "stress", "; ".join(filter(None, [*asked, holding])), True)
    return Figure(replace(figure.chart, caption=[*lines, last]), data)


def _result(study: Study, values: pd.DataFrame, moves: Sequence[Difference]) -> str:
    """The indicator before and under the stress, for its first few series."""
    terms, series = Terms(study), series_of(values)
    names, parts, named = series_names(series)[0], [], None
    # A last one is worth more than the words "and 1 more".
    rows: Any = values.head(MOST_RESULTS + (len(values) == MOST_RESULTS + 1)).itertuples()
    for at, (one, row) in enumerate(zip(series, rows, strict=False)):
        unit = terms.indicator_unit(row.indicator)
        moved = formats.change(row.baseline, row.value, unit)
        if isinstance(between := getattr(row, "between", None), str):
            moved += f" ({between})"
        if moves:
            moved += f", a change of {change_words(moves[at], unit)}"
            moved += f", which {CANNOT_BE_TOLD}" * moves[at].may_be_zero
        title = terms.indicator_title(row.indicator) if row.indicator != named else ""
        parts.append(f"{', '.join(filter(None, [title, names[one]]))}: {moved}")
        named = row.indicator
    more = len(values) - len(parts)
    return "; ".join(parts) + f"; and {more} more" * (more > 0) + "."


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


def has_cut_off(study: Study) -> bool:
    models = study.sample.outcomes.models.values()
    return study.task == "binary" and not any(model.hard for model in models)


def usual_indicator(study: Study, view: str = "influence") -> str:
    """What is shown first. Among many classes, no one class's mean says much."""
    if view == "models":
        own = study.yardsticks
        return next((name for name in own if has_models(study, name)), own[0])
    if study.sample.metrics and view != "threshold":
        return study.yardsticks[0]
    is_crowded = len(study.sample.outcomes.classes) > MOST_CLASSES_TOGETHER
    return "accuracy" if is_crowded and study.has("accuracy") else "mean"


def compared_by(study: Study, indicator: Any) -> Any:
    """What the models are compared by while this is on screen: itself, if it can rank them."""
    indicator = indicator.indicator if isinstance(indicator, Versus) else indicator
    is_apt = indicator != "mean" and has_models(study, indicator)
    return indicator if is_apt else usual_indicator(study, "models")


def has_rivals(study: Study) -> bool:
    return has_models(study, usual_indicator(study, "models"))


def usual_decision(study: Study) -> str:
    """The indicator that the threshold view draws unless it is given another."""
    return "positive_rate" if study.sample.outcomes.truth is None else "accuracy"


def _has(indicator: str) -> Callable[[Study], bool]:
    return lambda study: study.has(indicator)


@VIEWS.add("influence", "How the indicator follows each feature")
def _influence(
    study: Study,
    *,
    sources: Sources,
    stress: Scenario,
    features: Any = None,
    indicator: Any = "mean",
    label: Any = None,
    model: Any = None,
    group: Any = ALL,
    overlay: bool = False,
    band: float | None = None,
    hold: Any = None,
    observed: bool = False,
    predict: Callable[[Any], Any] | None = None,
    taus: Any = 21,
    y_range: Range | None = None,
    suite: Suite | None = None,
    later: Later | None = None,
) -> Figure:
    keys = {"model": model, "label": label, "group": group}
    columns = len(study.table.columns)
    # Where all would fit, a column that is left out would seem to have been forgotten.
    least = columns if columns <= STRONGEST else 1
    names = _features(study, sources, features, stress, indicator, keys, STRONGEST, least)
    common = {"taus": taus, "given": stress.spec, "hold": hold, **keys}
    main, values, _ = study.together(
        lambda: sources.curves(study, names, indicator, band=band, **common),
        lambda: sources.values(stress, indicator, **keys),
        lambda: lines_of(stress),
    )
    behind: dict[str, Any] = {}
    if hold is not None or any(set(stress.spec) - {name} for name in names):
        behind["baseline"] = sources.curves(study, names, indicator, taus=taus, **keys)
    drawn = set(main["indicator"].tolist())
    # The observed share has no place on the axis of a ranking score.
    off_scale = {"mean"} if study.sample.outcomes.ranking else set()
    if observed and drawn.intersection(BESIDE_OBSERVED) - off_scale:
        behind["observed"] = sources.curves(study, names, "observed", **common)
    if predict is not None and "mean" in drawn and study.has("mean"):
        own = [name for name in names if not isinstance(name, Segment)]
        lines = [sources.dependence(study, name, predict, taus) for name in own]
        if any(line is not None for line in lines):
            behind["dependence"] = pd.concat(lines)
    chart = influence_chart(
        main,
        study,
        scenario=stress,
        values=values,
        hold=hold,
        band=band,
        overlay=overlay,
        y_range=y_range,
        limit=_limit_of(suite, indicator),
        later=later.means if later else None,
        **behind,
    )
    if features is None and len(names) < columns:
        *notes, last = chart.caption
        which = f"{len(names)} of {columns:,} columns: the others do less, or repeat one of these."
        chart = replace(chart, caption=[*notes, which, last])
    return Figure(chart, in_user_units(influence_data(main, **behind), study.table))


@VIEWS.add("ranking", "Which features move the indicator most")
def _ranking(
    study: Study,
    *,
    sources: Sources,
    indicator: Any = "mean",
    label: Any = None,
    model: Any = None,
    group: Any = None,
    kl: float = KL,
    by: str = "column",
    top: int | None = 15,
    is_held: bool = False,
) -> Figure:
    top = _checked_top(top)
    study.indicator(indicator)  # A list of them is refused.
    table = sources.ranking(study, indicator, kl=kl, by=by, model=model, label=label, group=group)
    return Figure(ranking_chart(table, study, kl=kl, top=top, is_held=is_held), table)


@VIEWS.add("segments", "In which rows the indicator is worst")
def _segments(
    study: Study,
    *,
    sources: Sources,
    indicator: Any = "mean",
    label: Any = None,
    model: Any = None,
    group: Any = None,
) -> Figure:
    chosen = study.indicator(indicator)
    keys = study.measures(chosen, model=model, label=label, group=group).keys
    tables = [sources.segments(study, indicator, key) for key in keys[:MOST_RESULTS]]
    names = [" · ".join(text_of(one) for one in key[:3] if one is not None) for key in keys]
    chart = segments_chart(dict(zip(names, tables, strict=False)), chosen, BAND)
    cut = [f"The first {MOST_RESULTS} of {len(keys):,}: choose a model or a class for another."]
    chart = replace(chart, caption=[*cut * (len(keys) > MOST_RESULTS), *chart.caption])
    whose = key_columns(keys, np.repeat(np.arange(len(tables)), list(map(len, tables))))
    return Figure(
        chart, pd.concat([pd.DataFrame(whose), pd.concat(tables, ignore_index=True)], axis=1)
    )


@VIEWS.add("distribution")
def _distribution(
    study: Study, *, stress: Scenario, label: Any = None, model: Any = None, group: Any = None
) -> Figure:
    table = distribution_table(study, stress, model=model, label=label, group=group)
    return Figure(distribution_chart(table, study, stress), table)


@VIEWS.add("shifts")
def _shifts(study: Study, *, stress: Scenario, top: int | None = 12) -> Figure:
    table = stress.shifts()
    return Figure(shifts_chart(table, study, stress, top=_checked_top(top)), table)


@VIEWS.add("surface", "Two features at once")
def _surface(
    study: Study,
    *,
    sources: Sources,
    stress: Scenario,
    features: Any = None,
    indicator: Any = "mean",
    label: Any = None,
    model: Any = None,
    group: Any = None,
    hold: Any = None,
    taus: Any = 11,
) -> Figure:
    study.indicator(indicator)  # A list of them is refused.
    keys = {"model": model, "label": label, "group": group}
    names = _features(study, sources, features, stress, indicator, keys, 2, 2)[:2]
    if len(names) < 2:
        raise ValueError('a surface needs two features; pass features=["a", "b"]')
    # The grid takes the place of the two sliders, so it stays the same wherever they are.
    given = held_spec(study, with_tau(with_tau(stress.spec, names[0], 0.0), names[1], 0.0), hold)
    table = sources.surface(study, names, indicator, taus=taus, given=given, **keys)
    chart = surface_chart(table, study, scenario=stress)
    return Figure(chart, in_user_units(table, study.table))


@VIEWS.add("weights")
def _weights(study: Study, *, stress: Scenario, group: Any = None) -> Figure:
    table = weights_table(study, stress, group)
    return Figure(weights_chart(table, study, stress), table)


@VIEWS.add("rows", "Which rows carry the stress")
def _rows(
    study: Study, *, stress: Scenario, label: Any = None, model: Any = None, group: Any = None
) -> Figure:
    rows = heaviest_rows(study, stress, model=model, label=label, group=group)
    chart = _weights(study, stress=stress, group=group).chart
    return Figure(replace(chart, panels=[*chart.panels, rows_panel(rows)], columns=1), rows.table)


@VIEWS.add("calibration", "Whether the predictions match what happened", applies=_has("ae_ratio"))
def _calibration(
    study: Study,
    *,
    stress: Scenario,
    label: Any = None,
    model: Any = None,
    group: Any = ALL,
    band: float | None = 0.95,
) -> Figure:
    keys = {"model": model, "label": label, "group": group}
    table = calibration(study, stress, check_level(band) or 0.95, **keys)
    return Figure(calibration_chart(table, Terms(study), stress, band is not None), table)


@VIEWS.add("roc", "What is found against false alarms, at every cut-off", applies=_has("auc"))
def _roc(
    study: Study, *, stress: Scenario, label: Any = None, model: Any = None, group: Any = ALL
) -> Figure:
    keys = {"model": model, "label": label, "group": group}
    table, areas = roc(study, stress, **keys), indicator_table(stress, "auc", **keys)
    return Figure(roc_chart(table, areas, Terms(study), stress), table)


@VIEWS.add("threshold", "How the decisions follow the cut-off", applies=has_cut_off)
def _threshold(
    study: Study, *, stress: Scenario, indicator: Any = "mean", model: Any = None, group: Any = ALL
) -> Figure:
    if indicator == "mean":
        indicator = usual_decision(study)
    table = by_cut_off(study, stress, indicator, model=model, group=group)
    terms = Terms(study.with_threshold(0.5))
    name = terms.study.indicator(indicator).name
    words = terms.indicator_title(name), terms.indicator_unit(name)
    return Figure(threshold_chart(table, Terms(study), stress, *words), table)


@VIEWS.add(
    "lorenz",
    "How well the predictions sort the outcomes",
    applies=lambda study: study.task == "regression" and study.has("gini"),
)
def _lorenz(study: Study, *, stress: Scenario, model: Any = None, group: Any = ALL) -> Figure:
    table = lorenz(study, stress, model=model, group=group)
    ginis = indicator_table(stress, "gini", model=model, group=group)
    return Figure(lorenz_chart(table, ginis, Terms(study), stress), table)


@VIEWS.add("models", "Which model is best, and which cannot be told apart", applies=has_rivals)
def _models(
    study: Study,
    *,
    stress: Scenario,
    indicator: Any = "mean",
    label: Any = None,
    group: Any = None,
    band: float | None = BAND,
) -> Figure:
    level = check_level(band) or BAND
    indicator = indicator.indicator if isinstance(indicator, Versus) else indicator
    group = None if study.indicator(indicator).across_groups else group
    table = leaderboard(study, stress, indicator, level, label=label, group=group)
    return Figure(models_chart(table, Terms(study), stress, level), table)


@VIEWS.add("balance")
def _balance(study: Study, *, stress: Scenario, top: int | None = 15) -> Figure:
    table, balance = stress.balance(), stress._balance
    assert balance is not None
    chart = balance_chart(balance, _checked_top(top))
    return Figure(replace(chart, caption=caption(stress, *chart.caption)), table)


@VIEWS.add("scenarios", "The scenarios that you keep, against their limits")
def _scenarios(
    study: Study,
    *,
    sources: Sources,
    suite: Suite | None = None,
    indicator: Any = "mean",
    label: Any = None,
    model: Any = None,
    group: Any = None,
) -> Figure:
    if not isinstance(suite, Suite):
        raise TypeError('the scenarios view needs a suite: figure("scenarios", suite=ew.Suite(…))')
    suite = suite if suite.indicators else replace(suite, indicators=[indicator])
    results, keys = sources.results(study, suite, model=model, label=label, group=group)
    chart = scenarios_chart(results, results.table, keys, BAND)
    headline, hidden = overall(results, keys)
    lines = [f"{headline[2:]}. {hidden}"] * bool(hidden)
    shown = results.table[results.table.index % len(results.measures.keys) < len(keys)]
    return Figure(
        replace(chart, caption=[*lines, *chart.caption]),
        results.with_unmeasured(shown.reset_index(drop=True)),
    )


@VIEWS.add("change", "Why the indicator differs in the later sample")
def _change(
    study: Study,
    *,
    sources: Sources,
    later: Later | None = None,
    indicator: Any = "mean",
    label: Any = None,
    model: Any = None,
    group: Any = None,
    band: float | None = BAND,
) -> Figure:
    if later is None:
        raise ValueError(
            "the change view needs a later sample; see explain_change, or explore's later="
        )
    group = None if study.indicator(indicator).across_groups else group
    model = model and study.measures(indicator, model=model).keys[0].model
    found = sources.account(study, later, indicator, band, model=model, label=label, group=group)
    return Figure(waterfall_chart(study, found), found.table)


def scenario_of(study: Study, stress: Any) -> Scenario:
    """`stress` is a spec, a scenario or None."""
    if not isinstance(stress, Scenario):
        return solve(study, stress)
    return stress if stress._study is study else solve(study, stress.spec)


def _features(
    study: Study,
    sources: Sources,
    asked: Any,
    scenario: Scenario,
    indicator: Any,
    keys: dict[str, Any],
    count: int,
    least: int = 1,
) -> list[str]:
    """Those asked for; or else those that are stressed, then the strongest of other columns."""
    if asked is not None:
        return [feature.name for feature in study.table.select(asked)]
    features = study.table.features
    names = [name for name in scenario.spec if name in features][:count]
    first = indicator[0] if isinstance(indicator, list | tuple) and indicator else indicator
    strongest = sources.ranking(study, first, **keys | {"group": None})
    return [*names, *leading(study, strongest, names, count, least)]


def _limit_of(suite: Suite | None, indicator: Any) -> Any:
    """The range that holds for its value in every scenario and for every model."""
    if not suite or isinstance(indicator, list) or indicator not in suite.limits:
        return None
    plain = list(filter(is_plain, limits_of(suite.limits[indicator])))
    return tightest(plain) if plain else None


def _checked_top(top: Any) -> int | None:
    if top is not None and not is_count(top, 1):
        raise ValueError(f"top is how many bars to draw, or None for all of them, not {top!r}")
    return None if top is None else int(top)
