"""The models in order, before and under a stress, with each held against the next."""

from typing import Any

import numpy as np
import pandas as pd

from ethik_widget.analysis.differences import Difference, of_versus
from ethik_widget.analysis.readings import read_solution
from ethik_widget.analysis.scenario import Scenario
from ethik_widget.analysis.study import Study
from ethik_widget.analysis.tables import key_columns, pick, status_column
from ethik_widget.engine.arrays import Floats, Ints
from ethik_widget.indicators.indicator import Indicator
from ethik_widget.indicators.keys import Key, models_with
from ethik_widget.indicators.measures import Measures
from ethik_widget.indicators.versus import Versus
from ethik_widget.progress import Checkpoint, no_op

_NO_NEXT = Difference(np.nan, np.nan, np.nan, "")


def has_models(study: Study, indicator: Any) -> bool:
    """Whether several models have a value of it."""
    return len(models_with(study.sample, study.indicator(indicator))) > 1


def leaderboard(
    study: Study,
    scenario: Scenario,
    indicator: Any,
    level: float,
    *,
    label: Any,
    group: Any,
    checkpoint: Checkpoint = no_op,
) -> pd.DataFrame:
    """For each class and group, a row for each model, the best under the stress first.

    `lead` is its value minus that of the `next`, on the rows that both have, with a paired band.
    """
    chosen = study.indicator(indicator)
    if not has_models(study, chosen):
        fix = "give it as a dict by model" if chosen.metric else "pass y_pred as a dict of models"
        raise ValueError(f"{chosen.name!r} is of one model, and this view compares several; {fix}")
    alike: dict[Key, list[tuple[Key, Indicator]]] = {}
    for entry in study.measures(chosen, label=label, group=group).entries:
        alike.setdefault(entry[0]._replace(model=None), []).append(entry)
    tables = study.each(
        lambda own: _in_order(study, scenario, study.measures_at(own), level, checkpoint),
        alike.values(),
    )
    return pd.concat(tables, ignore_index=True)


def _in_order(
    study: Study, scenario: Scenario, measures: Measures, level: float, checkpoint: Checkpoint
) -> pd.DataFrame:
    indicator, (_, label, group, _) = measures.indicators[0], measures.keys[0]
    before, after = study.each(
        lambda solution: read_solution(measures, solution, level, checkpoint),
        [study.unstressed, scenario._solution],
    )
    earlier, ranks = (_ranks(read.value, indicator) for read in (before, after))
    order = np.argsort(ranks, kind="stable")
    names = [str(measures.keys[k].model) for k in order]

    def lead(at: int) -> Difference:
        versus = Versus(indicator, *names[at : at + 2])
        own = study.single(versus, model=None, label=label, group=group)
        return of_versus(own, scenario._solution, level, checkpoint)[0]

    leads = [*study.each(lead, range(len(names) - 1)), _NO_NEXT]
    columns = key_columns(measures.keys, order)
    for prefix, own, read in (("baseline_", earlier, before), ("", ranks, after)):
        columns[f"{prefix}rank"] = own[order]
        columns[prefix.rstrip("_") or "value"] = read.value[order]
        columns |= {f"{prefix}low": read.low[order], f"{prefix}high": read.high[order]}
    columns["status"] = status_column(after.status[order])
    columns["next"] = pick([*names[1:], None], np.arange(len(names)))
    numbers = np.transpose([one[:3] for one in leads])
    columns |= dict(zip(("lead", "lead_low", "lead_high"), numbers, strict=True))
    # A band that cannot be trusted sets no two models apart.
    columns["tied"] = [one.may_be_zero or one.status != "ok" for one in leads[:-1]] + [False]
    return pd.DataFrame(columns)


def _ranks(values: Floats, indicator: Indicator) -> Ints:
    """1 for the best, or for the highest if neither way is worse. Equal values share a rank."""
    own = pd.Series(values / (np.nanmax(np.abs(values), initial=0) or 1.0)).round(12)
    ranks = own.rank(method="min", ascending=indicator.worse == "max", na_option="bottom")
    return np.asarray(ranks, np.intp)
