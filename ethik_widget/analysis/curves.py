"""Indicators along each feature's slider."""

from typing import Any

import numpy as np
import pandas as pd

from ethik_widget.analysis.grids import tau_grid
from ethik_widget.analysis.holds import held_constraints
from ethik_widget.analysis.paths import walk
from ethik_widget.analysis.progress import progress
from ethik_widget.analysis.readings import Checkpoint, Readings, carry_on, join, read_swept, stack
from ethik_widget.analysis.study import Study
from ethik_widget.analysis.sweeps import sweep_taus
from ethik_widget.analysis.tables import readings_frame, stress_columns
from ethik_widget.indicators.bands import check_level
from ethik_widget.indicators.keys import ALL
from ethik_widget.indicators.measures import Measures
from ethik_widget.inputs.limits import check_result_rows
from ethik_widget.inputs.table.table import Feature
from ethik_widget.solver.arrays import Floats


def curves(
    study: Study,
    features: Any = None,
    indicators: Any = "mean",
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

    if measures.smooth and not (spec or level) and hold is None:
        targets, readings = _from_summaries(study, chosen, grid, measures)
    else:
        # A caller that can interrupt the work shows its progress in its own way.
        steps = chosen if checkpoint else progress(chosen, len(chosen), "curves")
        walks = [
            walk(
                study,
                feature,
                grid,
                measures,
                given=spec,
                held=held_constraints(study, hold, feature, spec),
                band=level,
                checkpoint=checkpoint or carry_on,
                reported=[feature.name],
            )
            for feature in steps
        ]
        targets, readings = np.stack([w[0][:, 0] for w in walks]), stack([w[1] for w in walks])

    names, which = [feature.name for feature in chosen], np.arange(len(chosen))[:, None]
    stresses = stress_columns(names, which, grid, targets, len(measures.keys))
    return readings_frame(stresses, measures.keys, readings)


def _from_summaries(
    study: Study, features: list[Feature], taus: Floats, measures: Measures
) -> tuple[Floats, Readings]:
    readings = []
    for piece in measures.pieces():
        swept = sweep_taus(
            study.sliders, features, piece.columns, piece.supports, taus, n_jobs=study.n_jobs
        )
        readings.append(read_swept(piece, swept))
    return swept.targets, join(readings)
