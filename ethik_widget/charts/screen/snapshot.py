"""A state with its stress solved, and all that is shown for it.

The live widget, its files, its stored picture and its saved page all read a `Snapshot`:

    snapshot = Snapshot.of(State(study), features=["age"], stress={"age": 0.5})
    snapshot.figure("influence"), snapshot.summary()
"""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import permutations
from typing import Any

import numpy as np

from ethik_widget.analysis.curves import curves
from ethik_widget.analysis.estimates import Estimator, Provisional
from ethik_widget.analysis.holds import column_in_the_way
from ethik_widget.analysis.moments import feature_means
from ethik_widget.analysis.ranking import leading
from ethik_widget.analysis.scenario import Scenario, check_lines, row_weights, stress
from ethik_widget.analysis.study import Study
from ethik_widget.analysis.sweep import Preview, Sweeper
from ethik_widget.cache import MB, Cache, cached_property
from ethik_widget.charts.figure import Figure
from ethik_widget.charts.screen.panel import Drift, SidePanel, offered
from ethik_widget.charts.screen.state import State, changed
from ethik_widget.charts.views.sources import Cached, Sources
from ethik_widget.charts.views.tables import (
    MOST_CLASSES_TOGETHER,
    STRONGEST,
    compared_by,
    draw_view,
    usual_indicator,
)
from ethik_widget.charts.views.weights import rests_on
from ethik_widget.charts.wording import show_mean
from ethik_widget.engine.arrays import Floats
from ethik_widget.engine.errors import InfeasibleStress
from ethik_widget.engine.rows.passes import NeedsPass, no_passes
from ethik_widget.engine.rows.vectors import alongside
from ethik_widget.indicators.gaps import Gap
from ethik_widget.indicators.indicator import Indicator
from ethik_widget.indicators.keys import USUAL_INDICATOR, find_indicator, models_with, plainest
from ethik_widget.indicators.omissions import group_sizes
from ethik_widget.indicators.tails import Shortfall, VaR
from ethik_widget.indicators.versus import Versus
from ethik_widget.progress import Checkpoint, no_op
from ethik_widget.stress.specs import Spec

# With more, the groups' own values wait for a pause.
MOST_GROUPS_IN_A_DRAG = 6
MOST_REFERENCES, MOST_MODELS_PAIRED = 8, 4
_CARDS_PREPARED = 6
_KEPT_TABLES = 256 * MB


class HeldInTheWay(InfeasibleStress):
    """A stress that could be met, but for the means that are held."""

    def __init__(self, column: str, let_move: tuple[str, ...] = ()) -> None:
        self.column, self.let_move = column, [*let_move, column]
        self.reason = f"this stress cannot be met while {column} is held."
        super().__init__(f"{self.reason} Let it move, with let_move={self.let_move!r}.", key=column)


class Scene:
    """All that follows from the settings but not from the stress, so a drag can reuse it."""

    def __init__(self, state: State, serial: int = 0, earlier: "Scene | None" = None) -> None:
        self.state, self.serial, study = state, serial, state.study
        self.panel = panel = SidePanel(state)
        #: The indicators that were chosen and are not on the study's menu, by name.
        self.custom: dict[str, Any] = dict(earlier.custom) if earlier else {}
        if panel.indicator.name not in study.indicators or not isinstance(state.indicator, str):
            self.custom[panel.indicator.name] = state.indicator
        groups = study.sample.groups
        few_groups = groups is None or len(groups.levels) <= MOST_GROUPS_IN_A_DRAG
        selectors = state.selectors if few_groups else state.one_group
        quick = [one for one in (panel.indicator, *panel.others) if one.is_quick]
        self._watched = (study, quick, state.features, selectors)
        # It holds summaries and a warm start, which a change of view need not lose.
        self.sweeper: Sweeper = (
            earlier.sweeper
            if earlier and earlier._watched == self._watched
            else Sweeper(
                study,
                study.measures(quick, **selectors),
                watched=state.features,
                keeps=True,
            )
        )
        #: The y range that the cards have needed so far; it only grows, so that axes do not jump.
        self.y_range: tuple[float, float] | None = None
        known = earlier._ranked if earlier and earlier.state.study.sliders is study.sliders else {}
        ranked = (name for name in state.features if study.sliders[name].ranked)
        self._ranked: dict[str, Any] = {f: known.get(f) or self._targets(f) for f in ranked}

    @cached_property
    def menu(self) -> dict[str, tuple[Any, Indicator]]:
        """By name, each indicator on offer: as it is asked for, and what it is."""
        sample, chosen = self.state.study.sample, self.state.indicator
        asked = [*self.state.study.offered, *self.state.suite.indicators]
        for of in (
            ("prediction", "outcome", "error") if self.state.study.task == "regression" else ()
        ):
            asked += [VaR(0.95, of), VaR(0.99, of), Shortfall(0.95, of)]  # type: ignore[arg-type]
        if sample.groups:
            compared = chosen.indicator if isinstance(chosen, Gap) else chosen
            asked += [Gap(compared), Gap(compared, ratio=True)]
            asked += [Gap(compared, reference=g) for g in sample.groups.levels[:MOST_REFERENCES]]
        asked += self._versus()
        menu = {}
        for one in [*asked, *self.custom.values()]:
            # Whatever does not apply to these data is not offered.
            with suppress(KeyError, ValueError):
                found = find_indicator(sample, one)
                menu[found.name] = one, found
        return menu

    def _versus(self) -> list[Versus]:
        """Every pair of a few models; among many, the chosen one or the first against each."""
        study = self.state.study
        compared = compared_by(study, self.state.indicator)
        models = list(filter(None, models_with(study.sample, study.indicator(compared))))
        first = self.state.model if self.state.model in models else next(iter(models), None)
        pairs = permutations(models, 2)
        is_few = len(models) <= MOST_MODELS_PAIRED
        return [Versus(compared, a, b) for a, b in pairs if is_few or a == first]

    @cached_property
    def estimator(self) -> Estimator:
        return Estimator(self.state.study, self.sweeper.measures, self.state.features)

    def prepare(self, checkpoint: Checkpoint = no_op) -> None:
        """Summarise the first cards for a drag. On partitions, that serves their curves too."""
        state, study = self.state, self.state.study
        drawn = [self.panel.indicator] * self.panel.indicator.is_quick
        drawn += ["observed"] * (state.show_observed and study.has("observed"))  # type: ignore[list-item]
        sweepers = [
            self.sweeper,
            *(Sweeper(study, study.measures(one, **state.selectors)) for one in drawn),
        ]
        steps = [partial(one.prepare, name) for one in sweepers for name in state.features]
        steps += [partial(getattr, one.measures, "baseline") for one in sweepers]

        def first_cards() -> None:
            for step in steps[: min(len(state.features), _CARDS_PREPARED)]:
                checkpoint()
                step()

        alongside(study.table.index, first_cards, *steps)

    def tau_at(self, feature: str, mean: Any) -> Any:
        """Where a feature's slider gives it this mean, or each of these."""
        if feature in self._ranked:
            return np.interp(mean, *self._ranked[feature])
        return self.state.study.sliders[feature].tau(mean)

    def _targets(self, feature: str) -> tuple[Floats, Floats]:
        curve = curves(self.state.study, feature, taus=41, group=None).drop_duplicates("tau")
        return curve["target"].to_numpy(), curve["tau"].to_numpy()


@dataclass(frozen=True)
class Snapshot:
    """A state whose stress can be met. `version` tells it from those before it.

    With an `estimate`, its preview is provisional. All else that it gives is exact.
    """

    state: State
    scene: Scene
    preview: Preview
    version: int
    memo: Cache
    estimate: Provisional | None = None

    @classmethod
    def of(cls, blank: State, **settings: Any) -> "Snapshot":
        """With no `features`, the cards are those that are stressed, then the strongest."""
        memo, study = Cache(_KEPT_TABLES), blank.study
        if settings.get("indicator", USUAL_INDICATOR) is USUAL_INDICATOR:
            settings["indicator"] = (
                plainest(study.sample)
                if settings.get("label") is not None
                else usual_indicator(study)
            )
        label = _first_class(study) if study.indicator(settings["indicator"]).per_class else None
        state = _with(blank, memo, {"label": label, "features": None, **settings})
        scene = Scene(state)
        solved = partial(cls._solved, state, scene, 0, memo)
        return alongside(state.study.table.index, solved, scene.prepare)

    def changed(self, *, hurried: bool = False, **settings: Any) -> "Snapshot":
        """The next snapshot, or this one if nothing changes; `InfeasibleStress` if it has none.

        If it is `hurried` and would take a pass over partitions, it has an estimate.
        """
        state = _with(self.state, self.memo, settings)
        if state == self.state:
            return self
        version, scene = self.version + 1, self.scene
        if replace(self.state, stress=state.stress, origin=state.origin) != state:
            scene = Scene(state, version, scene)
        memo = self.memo if state.study is self.state.study else Cache(_KEPT_TABLES)
        if hurried:
            with suppress(NeedsPass), no_passes():
                return self._next(state, scene, version, memo).with_all_it_shows()
            # A rare level may be out of the sample's reach alone, so only the table can refuse.
            with suppress(ValueError):
                estimate = scene.estimator.at(state.in_force)
                return Snapshot(state, scene, estimate.preview, version, memo, estimate)
        return self._next(state, scene, version, memo)

    def under(self, state: State, scenario: Scenario) -> "Snapshot":
        """That of a state whose stress is solved already."""
        scene = Scene(state, self.scene.serial, self.scene)
        memo = self.memo if state.study is self.state.study else Cache(_KEPT_TABLES)
        return Snapshot(state, scene, scene.sweeper.under(scenario), self.version, memo)

    def settled(self) -> "Snapshot":
        """The same, with an exact preview."""
        try:
            preview = self.scene.sweeper.under(self.scenario)
        except InfeasibleStress:
            # This says which held column is in the way.
            return self._solved(self.state, self.scene, self.version, self.memo)
        return replace(self, preview=preview, estimate=None).with_all_it_shows()

    def with_all_it_shows(self) -> "Snapshot":
        """Itself, once a glance at it needs no further pass."""
        self.state.study.together(
            lambda: self.evidence, lambda: self.scene.sweeper.measures.baseline
        )
        return self

    def _next(self, state: State, scene: Scene, version: int, memo: Cache) -> "Snapshot":
        if self._keeps_weights(state):
            known = self.scenario
            scenario = Scenario(state.study, known._plan, known._solution)
            return Snapshot(state, scene, scene.sweeper.under(scenario), version, memo)
        return self._solved(state, scene, version, memo)

    def _keeps_weights(self, state: State) -> bool:
        """Whether only the cut-off has moved, and the stress does not depend on it."""
        old = self.state
        is_cut = state.study is not old.study and state.study.sliders is old.study.sliders
        on_columns = all(isinstance(key, str) for key in state.stress)
        return is_cut and on_columns and state.in_force == old.in_force

    @classmethod
    def _solved(cls, state: State, scene: Scene, version: int, memo: Cache) -> "Snapshot":
        try:
            return cls(state, scene, scene.sweeper.at(state.in_force), version, memo)
        except InfeasibleStress:
            held = Spec((k, ask) for k, ask in state.in_force.items() if k not in state.stress)
            if not held:
                raise
        stress(state.study, state.stress)  # If it fails with nothing held, it says why.
        raise HeldInTheWay(str(column_in_the_way(state.study, state.stress, held)), state.let_move)

    @cached_property
    def scenario(self) -> Scenario:
        known = self.state.origin or self.preview.scenario
        return known or stress(self.state.study, self.preview.spec, start=self.scene.sweeper.last)

    @cached_property
    def evidence(self) -> dict[str, Any]:
        """What the numbers rest on: the chosen group's rows, or else all rows."""
        study, group = self.state.study, self.state.group
        rows, ess = study.table.n_rows, self.preview.readings.ess[0]
        if group is not None and self.estimate and (own := self.estimate.own.scenario):
            rows = group_sizes(study.sample)[group]
            ess = min(rests_on(study.sampled, own, group)[1] * self.estimate.scale, rows)
        elif group is not None:
            rows, ess = rests_on(study, self.scenario, group)
        return {"rows": rows, "ess": ess, "kl": self.preview.readings.kl[0], "of": group or ""}

    def figure(
        self, view: str | None = None, sources: Sources | None = None, **more: Any
    ) -> Figure:
        """Any of `VIEWS`, by default the state's own."""
        state = self.state
        view = state.view if view is None else view
        if view == "influence" and not state.features:
            raise ValueError('there is no card to draw; choose some, as in w.features = ["age"]')
        if view == "surface" and not state.axes:
            raise ValueError('a surface needs two features; choose them, as in w.pair = ["a", "b"]')
        options = state.options(view) | more
        return draw_view(
            state.study, view, sources or Cached(self.memo), stress=self.scenario, **options
        )

    def summary(self, checkpoint: Checkpoint = no_op, *, bootstrap: bool = True) -> dict[str, Any]:
        """The side panel: the `values` of its lines, the predictions' chart, what else moved."""
        study, panel, scenario = self.state.study, self.scene.panel, self.scenario
        steps: dict[str, Any] = {
            "values": lambda: panel.values(scenario, checkpoint, bootstrap=bootstrap),
            "distribution": lambda: (
                self.figure("distribution").chart if study.has("mean") else None
            ),
            "shifts": self._shifts,
            "parts": lambda: panel.parts(
                scenario, self.state.stress, checkpoint, bootstrap=bootstrap
            ),
        }

        def run(name: str) -> Any:
            checkpoint()
            return steps[name]()

        checks = check_lines(scenario) or [f"{note.screen}." for note in scenario._notes[-3:]]
        return dict(zip(steps, study.each(run, steps), strict=True), checks=checks)

    def _shifts(self) -> list[dict[str, Any]]:
        if not self.state.stress:
            return []
        study, shifts = self.state.study, []
        names, means = (
            list(study.table.features),
            feature_means(study.table, row_weights(self.scenario)),
        )
        drift = Drift(study, names)
        for at, shift in next(drift.largest(means[None], [self.state.stress])):
            ends = (show_mean(study.sliders[names[at]], m[at]) for m in (drift.before, means))
            shifts.append({"feature": names[at], "text": " → ".join(ends), "shift": shift})
        return shifts


def _first_class(study: Study) -> Any:
    """Among too many to show together, the one with the most mistakes, or else predictions."""
    outcomes = study.held.sample.outcomes
    if len(outcomes.classes) <= MOST_CLASSES_TOGETHER:
        return None
    rows: Any = next(iter(outcomes.models.values())).predicted
    if (truth := outcomes.truth) is not None and (
        wrong := truth[(truth != rows) & (truth >= 0)]
    ).size:
        rows = wrong.astype(np.intp)
    return outcomes.classes[np.bincount(rows).argmax()]


def strongest_first(state: State, memo: Cache) -> Any:
    """The ranking for the state's indicator or, if that one is slow, for the mean."""
    is_quick = state.study.indicator(state.indicator).is_quick
    indicator = state.indicator if is_quick else plainest(state.study.sample)
    if state.study.held is not state.study:
        # Which cards to open is no result, and not worth a pass.
        indicator = state.study.indicator(indicator)
    return Cached(memo).ranking(state.study.held, indicator, **state.one_group)


def _with(state: State, memo: Cache, settings: dict[str, Any]) -> State:
    state = changed(state, **settings)
    if settings.get("features", ()) is not None:
        return state
    table, cards = state.study.table, list(state.features)
    for name in leading(state.study, strongest_first(state, memo), state.features, STRONGEST):
        listed = offered(table, table.features[name].column)
        cards.append(name if name in listed else listed[0])
    return changed(state, features=cards)
