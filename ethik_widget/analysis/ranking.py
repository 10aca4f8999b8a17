"""Features compared at equal cost: how far each moves an indicator within a budget of KL."""

import math
from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ethik_widget.analysis.progress import Checkpoint
from ethik_widget.analysis.study import Study
from ethik_widget.analysis.summaries import Budget
from ethik_widget.analysis.sweep import Sweeper
from ethik_widget.analysis.tables import key_columns, pick, status_column
from ethik_widget.indicators.keys import ALL
from ethik_widget.inputs.limits import check_result_rows
from ethik_widget.solver.arrays import Floats, Ints

# A level is rare with fewer rows than this, if they are also under this share of all the rows.
RARE_ROWS, RARE_SHARE = 30, 0.05


def check_budget(kl: Any) -> float:
    if isinstance(kl, bool) or not isinstance(kl, Real) or not 0 < float(kl) < math.inf:
        raise ValueError(f"kl is a positive budget, not {kl!r}; 0.1 is a moderate shift")
    return float(kl)


def ranking(
    study: Study,
    indicator: Any = "mean",
    *,
    kl: Any = 0.1,
    by: str = "column",
    model: Any = ALL,
    label: Any = ALL,
    group: Any = ALL,
    checkpoint: Checkpoint | None = None,
) -> pd.DataFrame:
    """importance = max |value − baseline| over the two ends, whose status is the larger end's."""
    if by not in ("column", "feature"):
        raise ValueError(f'by is "column" or "feature", not {by!r}')
    budget, features = check_budget(kl), study.table.select(None)
    measures = study.measures(indicator, model=model, label=label, group=group)
    check_result_rows(len(features) * len(measures.keys))
    ends = Sweeper(study, measures).along(features, Budget(budget), checkpoint=checkpoint).readings
    moves = np.abs(ends.value - measures.baseline)
    importance = np.fmax(moves[:, 0], moves[:, 1])
    status = np.where(moves[:, 0] == importance, ends.status[:, 0], ends.status[:, 1])
    columns = [feature.column for feature in features]
    which, key = _ranked(importance, columns if by == "column" else None)
    return pd.DataFrame(
        {
            "column": pick(columns, which),
            "feature": pick([feature.name for feature in features], which),
            **key_columns(measures.keys, key),
            "importance": importance[which, key],
            "down": ends.value[which, 0, key],
            "up": ends.value[which, 1, key],
            "status": status_column(status[which, key]),
        }
    )


def leading(study: Study, ranked: pd.DataFrame, beside: Sequence[str], count: int) -> list[str]:
    """The features that fill `beside` up to `count`: each the strongest of another column.

    Rare levels come last. Among many of them, one always has a large effect by chance.
    """
    features, room = study.table.features, max(count - len(beside), 0)
    taken = {features[name].column for name in beside}
    rare_below = min(RARE_ROWS / study.table.n_rows, RARE_SHARE)
    common: list[str] = []
    rare: list[str] = []
    for name in ranked.drop_duplicates("column")["feature"]:
        if len(common) == room:
            break
        if features[name].column not in taken:
            is_rare = features[name].unit == "share" and study.sliders[name].mean < rare_below
            (rare if is_rare else common).append(name)
    return [*common, *rare][:room]


def _ranked(importance: Floats, columns: list[str] | None) -> tuple[Ints, Ints]:
    """(feature, key) pairs, the most important first; with `columns`, the first of each only."""
    relative = importance / (np.nanmax(importance, initial=0) or 1.0)
    # The two levels of a column tie but for rounding, which must not choose between them.
    order = np.argsort(-relative.round(9).ravel(), kind="stable")
    which, key = np.divmod(order, importance.shape[1])
    if columns is not None:
        owners = pd.factorize(np.array(columns, dtype=object))[0]
        pairs = owners[which] * importance.shape[1] + key
        firsts = np.sort(np.unique(pairs, return_index=True)[1])
        which, key = which[firsts], key[firsts]
    return which, key
