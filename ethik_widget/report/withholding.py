"""What of a suite's results a reader may see: like the saved page, a report gives no row away."""

from typing import Any

import numpy as np
import pandas as pd

from ethik_widget.analysis.scenario import row_weights
from ethik_widget.analysis.study import Study
from ethik_widget.analysis.suites.results import Results
from ethik_widget.charts.screen.privacy import (
    WITHHELD,
    scenario_reveals_rows,
    thin_cells,
    thin_values,
    without_small_groups,
)

_NUMBERS = ["value", "low", "high", "change", "change_low", "change_high"]


def withheld(study: Study, results: Results) -> tuple[pd.DataFrame, list[int]]:
    """The results' table with such numbers blank, and the keys whose groups may be named."""
    measures, groups = results.measures, without_small_groups(study).sample.groups
    named = {None, *(groups.levels if groups else ())}
    keys = [k for k, key in enumerate(measures.keys) if key.group in named]
    runs = [run.scenario for run in results.runs.values()]
    stressed = [f for f in study.table.features if any(one and f in one.spec for one in runs)]
    always, along = thin_cells(study, measures, stressed)
    hidden: list[Any] = []
    for scenario in runs:
        if scenario is None:
            hidden.append(np.zeros(len(always), bool))
            continue
        own = along[[at for at, name in enumerate(stressed) if name in scenario.spec]].any(axis=0)
        thin = thin_values(measures, row_weights(scenario))
        hidden.append(always | own | thin | scenario_reveals_rows(scenario))
    table = results.table.copy()
    table.loc[np.concatenate(hidden), _NUMBERS] = np.nan
    table.loc[np.concatenate(hidden), "status"] = WITHHELD
    if "between" in table:
        table["between"] = table["between"].mask(np.concatenate(hidden))
    return table, keys
