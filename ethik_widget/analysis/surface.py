"""An indicator over the joint grid of two sliders."""

from typing import Any

import numpy as np
import pandas as pd

from ethik_widget.analysis.grids import tau_grid
from ethik_widget.analysis.paths import with_tau
from ethik_widget.analysis.readings import stack
from ethik_widget.analysis.study import Study
from ethik_widget.analysis.tables import readings_frame, stress_columns
from ethik_widget.analysis.walks import Route, walk_each
from ethik_widget.indicators.keys import ALL, USUAL_INDICATOR
from ethik_widget.inputs.limits import check_result_rows
from ethik_widget.progress import Checkpoint


def surface(
    study: Study,
    first: Any,
    second: Any,
    indicator: Any = USUAL_INDICATOR,
    *,
    taus: Any = 11,
    given: Any = None,
    model: Any = ALL,
    label: Any = ALL,
    group: Any = ALL,
    checkpoint: Checkpoint | None = None,
) -> pd.DataFrame:
    """One row per τ of the first feature, τ of the second and key, in that order."""
    outer, inner = study.table.feature(first), study.table.feature(second)
    if outer == inner:
        raise ValueError(f"a surface needs two features, not {outer.name!r} twice; see curves()")
    measures = study.measures(indicator, model=model, label=label, group=group)
    grid, spec, keys = tau_grid(taus), study.checked(given), len(measures.keys)
    check_result_rows(len(grid) ** 2 * keys)

    names = outer.name, inner.name
    routes = [Route(inner, with_tau(spec, outer.name, tau), names) for tau in grid]
    lines = walk_each(study, routes, grid, measures, title="surface", checkpoint=checkpoint)
    targets, only = np.stack([line[0] for line in lines]), np.zeros(1, np.intp)
    stresses = stress_columns([outer.name], only, grid[:, None], targets[..., 0], keys)
    frame = readings_frame(stresses, measures, stack([line[1] for line in lines]))
    frame = frame.assign(**stress_columns([inner.name], only, grid, targets[..., 1], keys, "2"))
    return frame[sorted(frame.columns, key="between".__eq__)]
