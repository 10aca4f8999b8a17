"""A stress read off the rows that the kernel holds, while a table in partitions is being read."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from ethik_widget.analysis.scenario import stress
from ethik_widget.analysis.study import Study
from ethik_widget.analysis.sweep import Preview, Sweeper
from ethik_widget.indicators.measures import Measures
from ethik_widget.indicators.status import OK
from ethik_widget.solver.lazy.passes import NeedsPass, no_passes


class Estimate(NamedTuple):
    """`measures` have the baseline that its values start from."""

    preview: Preview
    measures: Measures
    # On the excerpt, and how many of the table's effective rows each of its own stands for.
    own: Preview
    scale: float


class Estimator:
    """The change is the sample's, and is added to the exact unstressed value if that is at hand."""

    def __init__(self, study: Study, measures: Measures, watched: Sequence[str]) -> None:
        self._study, self._exact = study, measures
        self._measures = Measures(study.sampled.sample, measures.entries)
        self._sweeper = Sweeper(study.sampled, self._measures, watched=watched)

    def at(self, spec: Any) -> Estimate:
        study, measures, sampled = self._study, self._measures, self._study.sampled
        own = self._sweeper.under(stress(sampled, spec, start=self._sweeper.last))
        values = own.readings.value
        with suppress(NeedsPass), no_passes():
            values = values + (self._exact.baseline - measures.baseline)
            measures = self._exact
        scale = study.unstressed.tilt.ess / sampled.unstressed.tilt.ess
        readings = own.readings._replace(
            value=np.clip(values, measures.lowest, measures.highest),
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
        return Estimate(Preview(own.spec, readings, means, "ok", None), measures, own, scale)
