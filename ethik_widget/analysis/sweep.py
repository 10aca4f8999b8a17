"""Indicators along sliders: the one place that chooses between summaries and rows.

A feature that moves alone is solved on its summary, in a time that does not grow with the rows.
The rows are then read only for an indicator that is no formula of means. A joint stress, and a
band, take a solve on the rows at every point.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ethik_widget.analysis.readings import (
    Readings,
    diagnostics_of,
    join,
    read_solution,
    read_swept,
    stack,
)
from ethik_widget.analysis.scenario import Scenario, mean_of, stress
from ethik_widget.analysis.study import Study
from ethik_widget.analysis.summaries import Points, Summaries, Variables, features_of
from ethik_widget.analysis.walks import Route, walk_each
from ethik_widget.cache import MB, cached_property
from ethik_widget.engine.arrays import Floats
from ethik_widget.engine.rows.vectors import alongside
from ethik_widget.engine.summaries.swept import Swept
from ethik_widget.indicators.measures import Measures
from ethik_widget.indicators.status import STATUSES, status_codes
from ethik_widget.inputs.table.table import Feature
from ethik_widget.progress import Checkpoint
from ethik_widget.stress.specs import Spec

# Up to here a solve on the rows takes a few milliseconds, and gives the weights as well.
SUMMARISE_ABOVE = 50_000
_KEPT_SUMMARIES = 320 * MB


class Sweep(NamedTuple):
    """Arrays of shape (variables, points, …). `lone` is there when summaries gave them."""

    targets: Floats
    readings: Readings
    lone: Swept | None = None
    # With it come the effective rows behind each value, and the means of the watched features.
    rests_on: Any = None
    means: Any = None


class Preview(NamedTuple):
    """One stress, read as cheaply as it can be."""

    spec: Spec
    readings: Readings
    means: dict[str, float]
    status: str
    # Only when the answer needed the rows' weights anyway.
    scenario: Scenario | None


class Sweeper:
    """Reads `measures`, and the means of the `watched` features, under stresses.

    It keeps a warm start for `at`; and if it `keeps` them, the summaries used last.
    """

    def __init__(
        self,
        study: Study,
        measures: Measures,
        *,
        watched: Sequence[str] = (),
        keeps: bool = False,
        variables: Variables | None = None,
    ) -> None:
        self._study, self.measures, self._watched, self._keeps = study, measures, watched, keeps
        self._variables = variables or features_of(study.sliders, study.n_jobs)
        self.last: Scenario | None = None

    def along(
        self,
        chosen: Sequence[Any],
        points: Points,
        *,
        given: Spec | None = None,
        hold: Any = None,
        band: float | None = None,
        checkpoint: Checkpoint | None = None,
    ) -> Sweep:
        """Each of the `chosen` variables in turn, at each of the points."""
        if given or band or hold is not None:
            return self._on_rows(chosen, points, given or Spec(), hold, band, checkpoint)
        if self._keeps:
            return self._alone(self.measures, self._summaries, chosen, points, checkpoint)
        pieces = [
            self._alone(piece, self._summarise(piece), chosen, points, checkpoint)
            for piece in self.measures.pieces()
        ]
        return pieces[0]._replace(
            readings=join([piece.readings for piece in pieces]),
            rests_on=np.concatenate([piece.rests_on for piece in pieces], axis=-1),
        )

    def at(self, spec: Any) -> Preview:
        """One stress. A lone τ on a long table reads no row, if the measures are quick."""
        study, checked = self._study, self._study.checked(spec)
        name, ask = next(iter(checked.items()), (None, None))
        is_lone = len(checked) == 1 and isinstance(name, str) and isinstance(ask, float)
        if is_lone and self.keeps_pace:
            found = self.along([study.table.feature(name)], np.array([ask]))
            assert found.lone is not None
            means = dict(zip(self._watched, found.means[0, 0].tolist(), strict=True))
            if name in means:
                means[name] = float(found.targets[0, 0])
            status = STATUSES[
                status_codes(found.lone.ess, found.lone.kl, diagnostics_of(found.lone))
            ]
            readings = Readings(*(array[0, 0] for array in found.readings))
            return Preview(checked, readings, means, str(status[0, 0]), None)
        return self.under(stress(study, checked, start=self.last))

    def under(self, scenario: Scenario) -> Preview:
        self.last = scenario
        read = partial(read_solution, self.measures, scenario._solution)
        readings, *found = self._study.together(
            read, *(partial(mean_of, scenario, name) for name in self._watched)
        )
        means = dict(zip(self._watched, found, strict=True))
        return Preview(scenario.spec, readings, means, scenario.status, scenario)

    @property
    def keeps_pace(self) -> bool:
        """Whether `at` answers a lone τ from a summary."""
        return self._study.table.n_rows > SUMMARISE_ABOVE or self._study.held is not self._study

    def prepare(self, feature: str) -> None:
        """Summarise a feature, which its first move would otherwise have to wait for."""
        self._summaries.prepare(self._study.table.feature(feature))

    @cached_property
    def _summaries(self) -> Summaries:
        return self._summarise(self.measures)

    def _summarise(self, measures: Measures) -> Summaries:
        # With very many groups, a summary gives only ξ, and their sums come from the rows.
        columns = measures.described
        supports = _no_supports(self._study) if measures.is_coded else measures.supports
        for name in self._watched:
            # Centred, and then where it is known if it has missing values.
            centred = self._study.table.values(name) - self._study.sliders[name].mean
            missing = self._study.table.features[name].has_missing
            columns += [np.nan_to_num(centred), 1.0 - np.isnan(centred)] if missing else [centred]
        return Summaries(self._variables, columns, supports, self._keeps * _KEPT_SUMMARIES)

    def _alone(
        self,
        measures: Measures,
        summaries: Summaries,
        chosen: Sequence[Any],
        points: Points,
        checkpoint: Checkpoint | None,
    ) -> Sweep:
        solve = partial(summaries.solve, chosen, points, checkpoint)
        # A status may need the unstressed sums, which would otherwise take passes of their own.
        swept = alongside(self._study.table.index, solve, lambda: measures.baseline)
        width = 0 if measures.is_coded else len(measures.columns)
        own = width + len(measures.proxies)
        sums, means = iter(np.moveaxis(swept.means[..., own:], -1, 0)), []
        for name in self._watched:
            total = next(sums)
            known = next(sums) if self._study.table.features[name].has_missing else 1.0
            shift = total / np.where(np.greater(known, 1e-12), known, np.nan)
            means.append(self._study.sliders[name].mean + shift)
        terms, effects = swept.means[..., :width], swept.effects[..., :own]
        swept = swept._replace(means=terms, effects=effects)
        if measures.is_coded:
            swept = self._by_code(measures, swept, chosen, checkpoint)
        values = measures.values(swept.means)
        between = measures.deciding(swept.means)
        if not measures.additive:
            self._score(measures, swept, chosen, values, between, checkpoint)
        rests_on = measures.rests_on(swept.means, swept.support_ess, swept.ess)
        watched = np.stack(means, axis=-1) if means else np.empty((*swept.xi.shape, 0))
        readings = read_swept(measures, swept, values, between)
        return Sweep(swept.targets, readings, swept, rests_on, watched)

    def _score(
        self,
        measures: Measures,
        swept: Swept,
        chosen: Sequence[Any],
        values: Floats,
        between: Any,
        checkpoint: Checkpoint | None,
    ) -> None:
        """Fill in the `values` that are no formula of means, and the groups that decide them."""
        ranks_groups = any(one.comparison for one in measures.indicators)
        values[swept.xi == 0] = measures.baseline
        between[swept.xi == 0] = measures.deciding_unstressed

        def read(place: tuple[int, int], weights: Floats) -> None:
            for k, value in measures.score(weights).items():
                values[place][k] = value
            if ranks_groups:
                between[place] = measures.deciding(swept.means[place], weights)

        self._variables.at_each_tilt(read, chosen, swept.xi, checkpoint)

    def _by_code(
        self, measures: Measures, swept: Swept, chosen: Sequence[Any], checkpoint: Checkpoint | None
    ) -> Swept:
        base, shape = self._study.base_weights, swept.xi.shape
        sums = (measures.means(base), measures.support_ess(base))
        means, support_ess = (
            np.where(swept.feasible[..., None], np.tile(own, (*shape, 1)), np.nan) for own in sums
        )

        def read(place: tuple[int, int], weights: Floats) -> None:
            measures.prepare(weights)
            means[place], support_ess[place] = (
                measures.means(weights),
                measures.support_ess(weights),
            )

        self._variables.at_each_tilt(read, chosen, swept.xi, checkpoint)
        return swept._replace(means=means, support_ess=support_ess)

    def _on_rows(
        self,
        features: Sequence[Feature],
        taus: Any,
        given: Spec,
        hold: Any,
        band: float | None,
        checkpoint: Checkpoint | None,
    ) -> Sweep:
        routes = [Route(feature, given, [feature.name], hold) for feature in features]
        walks = walk_each(
            self._study,
            routes,
            taus,
            self.measures,
            band=band,
            title="curves",
            checkpoint=checkpoint,
        )
        targets, readings = zip(*walks, strict=True)
        return Sweep(np.stack(targets)[..., 0], stack(readings))


def _no_supports(study: Study) -> Any:
    return np.empty((0, study.table.n_rows), bool)


def sweep_columns(
    study: Study,
    features: Sequence[Feature],
    columns: Sequence[Floats] | Floats,
    points: Points,
    on_weights: Callable[[tuple[int, int], Floats], None] | None = None,
    checkpoint: Checkpoint | None = None,
) -> Swept:
    """The means of plain columns along each feature; `on_weights` sees each point that moves."""
    variables = features_of(study.sliders, study.n_jobs)
    swept = Summaries(variables, columns, _no_supports(study)).solve(features, points, checkpoint)
    if on_weights:
        variables.at_each_tilt(on_weights, features, swept.xi, checkpoint)
    return swept
