"""Indicators along each feature's slider."""

from typing import Any

import numpy as np
import pandas as pd

from ethik_widget.analysis.grids import tau_grid
from ethik_widget.analysis.study import Study
from ethik_widget.analysis.sweep import Sweeper
from ethik_widget.analysis.tables import readings_frame, stress_columns
from ethik_widget.indicators.keys import ALL, USUAL_INDICATOR
from ethik_widget.inference.intervals import check_level
from ethik_widget.inputs.limits import check_result_rows
from ethik_widget.progress import Checkpoint


def curves(
    study: Study,
    features: Any = None,
    indicators: Any = USUAL_INDICATOR,
    *,
    taus: Any = 21,
    given: Any = None,
    hold: Any = None,
    band: Any = None,
    model: Any = ALL,
    label: Any = ALL,
    group: Any = ALL,
    checkpoint: Checkpoint | None = None,
) -> pd.DataFrame:
    """One row per feature, τ and key, in that order."""
    chosen = study.table.select(features)
    if not chosen:
        raise ValueError("no feature was asked for; name some, or pass None for all of them")
    measures = study.measures(indicators, model=model, label=label, group=group)
    grid, level, spec = tau_grid(taus), check_level(band), study.checked(given)
    check_result_rows(len(chosen) * len(grid) * len(measures.keys))

    options: dict[str, Any] = {"given": spec, "hold": hold, "band": level, "checkpoint": checkpoint}
    targets, readings, *_ = Sweeper(study, measures).along(chosen, grid, **options)
    names, which = [feature.name for feature in chosen], np.arange(len(chosen))[:, None]
    stresses = stress_columns(names, which, grid, targets, len(measures.keys))
    return readings_frame(stresses, measures, readings)
