"""The cheapest true answer to a move of a slider."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ethik_widget.analysis.readings import Readings, read_solution, read_swept
from ethik_widget.analysis.scenario import Scenario, mean_of, stress
from ethik_widget.analysis.study import Study
from ethik_widget.analysis.sweeps import KeptSweeps
from ethik_widget.indicators.keys import Key
from ethik_widget.indicators.status import STATUSES, status_codes
from ethik_widget.solver.arrays import Floats
from ethik_widget.stress.specs import Spec

# Up to here a solve on the rows takes a few milliseconds, and gives the weights as well.
SUMMARISE_ABOVE = 50_000


class Glance(NamedTuple):
    spec: Spec
    keys: list[Key]
    values: Floats
    statuses: list[str]
    means: dict[str, float]
    ess: float
    kl: float
    status: str
    # Only when the answer needed the rows' weights anyway.
    scenario: Scenario | None


class Glancer:
    """The smooth ones among `indicators`, and the means of the `watched` features, for one thread.

    One τ on a long table is read from a summary of its feature, in a time that does not grow with
    the rows. Any other stress is solved on the rows, starting from the one before.
    """

    def __init__(
        self, study: Study, indicators: Sequence[Any], watched: Sequence[str], **selectors: Any
    ) -> None:
        self._study, self._watched = study, list(watched)
        smooth = [found for found in map(study.indicator, indicators) if found.is_quick]
        self.measures = study.measures(smooth or "mean", **selectors)
        self._last: Scenario | None = None

    def at(self, spec: Any) -> Glance:
        checked = self._study.checked(spec)
        if self._study.table.n_rows > SUMMARISE_ABOVE and len(checked) == 1:
            ((name, ask),) = checked.items()
            if isinstance(name, str) and isinstance(ask, float):
                return self._from_summary(checked, name, ask)
        self._last = scenario = stress(self._study, checked, start=self._last)
        readings = read_solution(self.measures, scenario._solution)
        means = [mean_of(scenario, name) for name in self._watched]
        return self._glance(checked, readings, means, scenario.status, scenario)

    def prepare(self, name: str) -> None:
        """Summarise a feature, which its first move would otherwise have to wait for."""
        self._sweeps.prepare(self._study.table.feature(name))

    @cached_property
    def _sweeps(self) -> KeptSweeps:
        columns = [*self.measures.columns, *self._watched_columns()]
        return KeptSweeps(self._study.sliders, columns, self.measures.supports)

    def _watched_columns(self) -> list[Any]:
        """Each feature's centred values, then where it is known if it has missing ones."""
        columns: list[Any] = []
        for name in self._watched:
            centred = self._study.table.values(name) - self._study.sliders[name].mean
            missing = self._study.table.features[name].has_missing
            columns += [np.nan_to_num(centred), 1.0 - np.isnan(centred)] if missing else [centred]
        return columns

    def _from_summary(self, spec: Spec, name: str, tau: float) -> Glance:
        swept = self._sweeps.at_taus(self._study.table.feature(name), [tau])
        readings = Readings(*(array[0, 0] for array in read_swept(self.measures, swept)))
        sums = iter(swept.means[0, 0, len(self.measures.columns) :])
        means = []
        for watched in self._watched:
            total = next(sums)
            known = next(sums) if self._study.table.features[watched].has_missing else 1.0
            means.append(self._study.sliders[watched].mean + total / known if known else np.nan)
        if name in self._watched:
            means[self._watched.index(name)] = swept.targets[0, 0]
        status = STATUSES[status_codes(swept.ess[0, 0], swept.kl[0, 0], swept.leverage[0, 0])]
        return self._glance(spec, readings, means, str(status), None)

    def _glance(
        self, spec: Spec, readings: Readings, means: list[float], status: str, scenario: Any
    ) -> Glance:
        return Glance(
            spec,
            self.measures.keys,
            readings.value,
            list(STATUSES[readings.status]),
            dict(zip(self._watched, map(float, means), strict=True)),
            float(readings.ess[0]),
            float(readings.kl[0]),
            status,
            scenario,
        )
