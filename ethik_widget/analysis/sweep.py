"""Indicators along sliders: the one place that chooses between summaries and rows.

A feature that moves alone is solved on its summary, in a time that does not grow with the rows.
The rows are then read only for an indicator that is no formula of means. A joint stress, and a
band, take a solve on the rows at every point.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from ethik_widget.analysis.readings import (
    Readings,
    join,
    read_solution,
    read_swept,
    stack,
    strain_of,
)
from ethik_widget.analysis.scenario import Scenario, mean_of, stress
from ethik_widget.analysis.study import Study
from ethik_widget.analysis.summaries import Points, Summaries, Variables, features_of
from ethik_widget.analysis.walks import Route, walk_each
from ethik_widget.indicators.measures import Measures
from ethik_widget.indicators.status import STATUSES, status_codes
from ethik_widget.inputs.table.table import Feature
from ethik_widget.memo import cached_property
from ethik_widget.progress import Checkpoint, progress
from ethik_widget.solver import fast
from ethik_widget.solver.arrays import Floats
from ethik_widget.solver.lazy.vectors import alongside, each, rowwise
from ethik_widget.solver.marginal.swept import Swept
from ethik_widget.solver.sums import tilt_to_end
from ethik_widget.stress.sliders import Slider
from ethik_widget.stress.specs import Spec

# Up to here a solve on the rows takes a few milliseconds, and gives the weights as well.
SUMMARISE_ABOVE = 50_000
# Rows × points that are scored together: they stay in the processor's cache.
_SCORED_CELLS = 60_000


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

    It keeps the summaries of the `kept` columns used last, and a warm start for `at`.
    """

    def __init__(
        self,
        study: Study,
        measures: Measures,
        *,
        watched: Sequence[str] = (),
        kept: int = 0,
        variables: Variables | None = None,
    ) -> None:
        self._study, self.measures, self._watched, self._kept = study, measures, watched, kept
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
        if self._kept:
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
            status = STATUSES[status_codes(found.lone.ess, found.lone.kl, strain_of(found.lone))]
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
        return self._study.table.n_rows > SUMMARISE_ABOVE or self._study.sample.is_lazy

    def prepare(self, feature: str) -> None:
        """Summarise a feature, which its first move would otherwise have to wait for."""
        self._summaries.prepare(self._study.table.feature(feature))

    @cached_property
    def _summaries(self) -> Summaries:
        return self._summarise(self.measures)

    def _summarise(self, measures: Measures) -> Summaries:
        # With very many groups, a summary gives only ξ, and their sums come from the rows.
        columns = [] if measures.is_coded else [*measures.columns, *measures.proxies.values()]
        supports = _no_supports(self._study) if measures.is_coded else measures.supports
        for name in self._watched:
            # Centred, and then where it is known if it has missing values.
            centred = self._study.table.values(name) - self._study.sliders[name].mean
            missing = self._study.table.features[name].has_missing
            columns += [np.nan_to_num(centred), 1.0 - np.isnan(centred)] if missing else [centred]
        return Summaries(self._variables, columns, supports, self._kept)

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

        is_slow = any(one.needs_bootstrap for one in measures.indicators)
        if is_slow or ranks_groups or self._study.sample.is_lazy:
            return self._at_each_tilt(read, chosen, swept.xi, checkpoint)
        rows = self._study.table.n_rows
        fast.expect(rows * swept.xi.size)
        tilted = iter(tilted_weights(self._variables, chosen, swept.xi, checkpoint))
        while some := list(islice(tilted, max(_SCORED_CELLS // rows, 1))):
            places, weights = zip(*some, strict=True)
            stacked = np.array(weights) if some[1:] else weights[0][None]
            for k, scores in measures.score_each(stacked).items():
                for place, score in zip(places, scores, strict=True):
                    values[*place, k] = score

    def _at_each_tilt(
        self,
        read: Callable[[tuple[int, int], Floats], None],
        chosen: Sequence[Any],
        xi: Floats,
        checkpoint: Checkpoint | None,
    ) -> None:
        study = self._study
        if not study.sample.is_lazy:
            for place, weights in tilted_weights(self._variables, chosen, xi, checkpoint):
                read(place, weights)
            return

        def lazily(place: tuple[int, int]) -> None:
            slider = study.sliders[chosen[place[0]].name]
            read(
                place,
                _lazy_tilt(
                    study.table.values(slider.feature.name), study.base_weights, slider, xi[place]
                ),
            )

        study.each(lazily, map(tuple, np.argwhere(np.abs(xi) > 0).tolist()))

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

        self._at_each_tilt(read, chosen, swept.xi, checkpoint)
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
        for place, weights in tilted_weights(variables, features, swept.xi, checkpoint):
            on_weights(place, weights)
    return swept


def tilted_weights(
    variables: Variables, chosen: Sequence[Any], xi: Floats, checkpoint: Checkpoint | None = None
) -> Iterable[tuple[tuple[int, int], Floats]]:
    """The rows' weights at each (variable, point) that moves, from the ξ that a summary gave."""
    for row, variable in enumerate(progress(chosen, len(chosen), "rows", checkpoint)):
        for point, weights in tilt_column(variables.values(variable), variables.weights, xi[row]):
            yield (row, point), weights
            if checkpoint:
                checkpoint()


def tilt_column(values: Floats, base: Floats | None, xis: Floats) -> Iterator[tuple[int, Floats]]:
    """The weights under each ξ that is not 0, by position. Rows with no value keep theirs."""
    points = [point for point, xi in enumerate(xis.tolist()) if abs(xi) > 0]
    is_still = np.isnan(values) if base is None else np.isnan(values) | (base == 0)
    still = np.count_nonzero(is_still)
    if not points or still == len(values):
        return
    moved: Any = np.flatnonzero(~is_still) if still else slice(None)
    values, prior = values[moved], None if base is None else base[moved]
    least, most, total = values.min(), values.max(), len(values) if prior is None else prior.sum()
    codes = None
    if most - least < len(values) / 4 and (np.floor(values) == values).all():
        # Levels, counts and pixels take few exponentials.
        codes = (values - least if least else values).astype(np.intp)
        values = least + np.arange(most - least + 1)
    for point in points:
        tilted = tilt_to_end(values - least if xis[point] < 0 else most - values, abs(xis[point]))
        tilted = tilted if codes is None else tilted[codes]
        if prior is not None:
            tilted *= prior
        tilted *= total / tilted.sum()
        if still:
            tilted, own = np.ones(len(is_still)) if base is None else base.copy(), tilted
            tilted[moved] = own
        yield point, tilted


def _lazy_tilt(values: Any, base: Any, slider: Slider, xi: float) -> Any:
    """As `tilt_column` for one ξ, up to a factor."""
    distances = np.abs(values - (slider.maximum if xi > 0 else slider.minimum))
    distances.recipe.found_family()
    tilted = np.where(base > 0, np.nan_to_num(rowwise(tilt_to_end, distances, abs(xi), base)), 0.0)
    if not slider.feature.has_missing:
        return tilted
    missing = np.isnan(values)
    moved, whole = each(np.sum, [base * ~missing, tilted], base)
    return np.where(missing, base, tilted * (moved / whole))
