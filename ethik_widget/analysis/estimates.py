"""Provisional numbers and curves, read off a sample while all the rows of a long table are read."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ethik_widget.analysis.curves import curves
from ethik_widget.analysis.scenario import stress
from ethik_widget.analysis.study import Study
from ethik_widget.analysis.sweep import Preview, Sweeper
from ethik_widget.engine.arrays import Floats
from ethik_widget.engine.rows.passes import NeedsPass, no_passes
from ethik_widget.indicators.measures import Measures
from ethik_widget.indicators.status import OK


class Provisional(NamedTuple):
    """`measures` have the baseline that its values start from."""

    preview: Preview
    measures: Measures
    # On the subsample, and how many of the table's effective rows each of its own stands for.
    own: Preview
    scale: float


class Estimator:
    """The change is the sample's, and is added to the exact unstressed value if that is at hand."""

    def __init__(self, study: Study, measures: Measures, watched: Sequence[str]) -> None:
        self._study, self._exact = study, measures
        self._measures = Measures(study.sampled.sample, measures.entries)
        self._sweeper = Sweeper(study.sampled, self._measures, watched=watched)

    def at(self, spec: Any) -> Provisional:
        study, sampled = self._study, self._study.sampled
        own = self._sweeper.under(stress(sampled, spec, start=self._sweeper.last))
        values, measures = _from_exact(own.readings.value, self._exact, self._measures)
        scale = study.unstressed.tilt.ess / sampled.unstressed.tilt.ess
        readings = own.readings._replace(
            value=values,
            ess=own.readings.ess * scale,
            # The sample's few rows say nothing of the table's.
            status=np.full(len(values), OK, np.int8),
        )
        means = {}
        for name, mean in own.means.items():
            slider, ask = study.sliders[name], own.spec.get(name)
            moved = mean if ask is not None else mean + slider.mean - sampled.sliders[name].mean
            means[name] = (
                slider.target(ask)
                if isinstance(ask, float)
                else float(np.clip(moved, slider.minimum, slider.maximum))
            )
        return Provisional(Preview(own.spec, readings, means, "ok", None), measures, own, scale)


def provisional_curve(study: Study, name: str, indicator: Any, **options: Any) -> pd.DataFrame:
    """A card's curve from the sample, with no band; empty if the sample cannot stand in.

    As in an `Estimator`, its changes are added to the exact unstressed values.
    """
    keys = {part: options[part] for part in ("model", "label", "group") if part in options}
    exact = study.measures(indicator, **keys)
    try:
        table = curves(study.sampled, name, exact.indicators[0], **options)
        own = study.sampled.measures_at(exact.entries)
    except (KeyError, ValueError):
        # It may lack a rare level or a small group.
        return pd.DataFrame()
    if table["value"].isna().mean() > 0.5:
        return pd.DataFrame()
    values = table["value"].to_numpy().reshape(-1, len(exact.keys))
    table["value"] = _from_exact(values, exact, own)[0].ravel()
    if not (slider := study.sliders[name]).ranked:
        table["target"] = slider.target(table["tau"].to_numpy())
    table["ess"] *= study.table.n_rows / study.sampled.table.n_rows
    # The sample's few rows say nothing of the table's.
    table["status"] = table["status"].where(table["status"] == "infeasible", "ok")
    return table


def _from_exact(values: Floats, exact: Measures, own: Measures) -> tuple[Floats, Measures]:
    """The sample's values, moved to start from the exact baseline if that is at hand; and whose."""
    with suppress(NeedsPass), no_passes():
        values, own = values + (exact.baseline - own.baseline), exact
    return np.clip(values, own.lowest, own.highest), own
