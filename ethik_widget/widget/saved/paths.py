"""Every curve of a page, as arrays over features, τ and keys."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ethik_widget.analysis.grids import tau_grid
from ethik_widget.analysis.scenario import Scenario, row_weights
from ethik_widget.analysis.sweep import Sweep, Sweeper
from ethik_widget.analysis.tables import key_columns, stress_columns
from ethik_widget.cache import cached_property
from ethik_widget.charts.screen.privacy import (
    NOT_SAVED,
    WITHHELD,
    WORDS,
    reveals_rows,
    thin_cells,
    thin_values,
    too_few,
)
from ethik_widget.engine.arrays import Mask
from ethik_widget.indicators.keys import plainest
from ethik_widget.indicators.measures import Measures
from ethik_widget.indicators.status import STATUSES
from ethik_widget.progress import no_op
from ethik_widget.widget.saved.scope import Scope

TAUS = tau_grid(21)
_OF_STOPS = ("target", "ess", "kl")
_NUMBERS = (*_OF_STOPS, "value", "low", "high", "rests_on")


@dataclass(frozen=True)
class Paths:
    """The columns of `curves` and the rows that values rest on: (features, τ, keys) each."""

    features: list[str]
    measures: Measures
    columns: dict[str, Any]
    # The keys that are withheld altogether, and along each feature.
    hidden: Any = None
    hidden_along: Any = None

    def hidden_under(self, scenario: Scenario) -> Mask:
        """The keys that are withheld under a stress."""
        along = [at for at, name in enumerate(self.features) if name in scenario.spec]
        thin = thin_values(self.measures, row_weights(scenario))
        return np.asarray(self.hidden | self.hidden_along[along].any(axis=0) | thin)

    def without(self, stops: Mask, values: Mask) -> "Paths":
        """With whole `stops` (features, τ), and single `values`, withheld."""
        whole, hidden = stops[..., None], stops[..., None] | values
        numbers = {
            name: np.where(whole if name in _OF_STOPS else hidden, np.nan, self.columns[name])
            for name in _NUMBERS
        }
        status = np.where(hidden, WITHHELD, self.columns["status"])
        return replace(self, columns=numbers | {"status": status})

    def table(self, features: Sequence[str], keys: Sequence[int]) -> pd.DataFrame:
        """Some of the curves, as `curves` would give them, with our own statuses in words."""
        rows = np.ix_([self.features.index(name) for name in features], range(len(TAUS)), keys)
        return self._whole.take(np.ravel_multi_index(rows, self.columns["value"].shape).ravel())

    @cached_property
    def _whole(self) -> pd.DataFrame:
        keys, which = self.measures.keys, np.arange(len(self.features))[:, None]
        targets = np.fmax.reduce(self.columns["target"], axis=-1)
        stresses = stress_columns(self.features, which, TAUS, targets, len(keys))
        named = key_columns(keys, np.tile(np.arange(len(keys)), targets.size))
        flat = {name: self.columns[name].ravel() for name in ("value", "low", "high", "ess", "kl")}
        status = [WORDS.get(status, status) for status in self.columns["status"].flat]
        table = pd.DataFrame(stresses | named | flat | {"status": status})
        # In one block of plain objects, its text is quick to take from and to read.
        return table.astype(dict.fromkeys(["feature", *named, "status"], object)).copy()


class _Draft:
    """The columns of `Paths` while they are worked out, before anything is withheld."""

    def __init__(self, scope: Scope, features: Sequence[str], measures: Measures) -> None:
        self._scope, self._features, self._measures = scope, list(features), measures
        shape = (len(features), len(TAUS), len(measures.keys))
        self.columns: dict[str, Any] = {name: np.full(shape, np.nan) for name in _NUMBERS}
        self.columns["status"] = np.full(shape, NOT_SAVED, object)

    def fill(self, features: Sequence[str], *, smooth: bool, **options: Any) -> None:
        """Work out these features' curves, for the indicators with a formula or for the others."""
        scope, study = self._scope, self._scope.state.study
        indicators = [one for one in scope.indicators if one.is_quick == smooth]
        if not features or not indicators:
            return
        sweeper = Sweeper(study, study.measures(indicators, **scope.selectors))
        sweep = sweeper.along(study.table.select(list(features)), TAUS, checkpoint=no_op, **options)
        found = sweep.readings._asdict() | {
            "target": np.array(
                [study.sliders[f].shown(t) for f, t in zip(features, sweep.targets, strict=True)]
            )[..., None],
            "rests_on": sweep.rests_on,
            "status": STATUSES[sweep.readings.status],
        }
        keys = [at for at, one in enumerate(self._measures.indicators) if one in indicators]
        where = np.ix_(list(map(self._features.index, features)), range(len(TAUS)), keys)
        for name, column in self.columns.items():
            if found[name] is not None:
                column[where] = found[name]


def sweep_means(scope: Scope) -> Sweep:
    """The plainest indicator and every feature's mean, along each feature."""
    study, names = scope.state.study, scope.features
    measures = study.measures(plainest(study.sample), group=scope.state.group)
    sweeper = Sweeper(study, measures, watched=names)
    return sweeper.along(study.table.select(names), TAUS)


def lone_paths(scope: Scope, sweep: Sweep) -> Paths:
    """Each feature stressed on its own."""
    study = scope.state.study
    measures = study.measures(scope.indicators, **scope.selectors)
    draft = _Draft(scope, scope.features, measures)

    def smooth() -> None:
        draft.fill(scope.features, smooth=True)
        if scope.state.band:
            draft.fill(scope.state.features, smooth=True, band=scope.state.band)

    study.together(smooth, lambda: draft.fill(scope.solved, smooth=False))
    hidden, hidden_along = thin_cells(study, measures, scope.features)
    hidden = hidden | thin_values(measures, study.base_weights)
    lone = sweep.lone
    assert lone is not None
    stops = reveals_rows(study, lone.ess, lone.kl, lone.leverage, lone.jump)
    along = hidden_along[:, None] & (TAUS != 0)[:, None]
    paths = Paths(list(scope.features), measures, draft.columns, hidden, hidden_along)
    return paths.without(stops, too_few(draft.columns["rests_on"]) | hidden | along)


def opening_paths(scope: Scope, lone: Paths) -> Paths:
    """The cards, given the stress that the page opens on."""
    state = scope.state
    draft = _Draft(scope, state.features, lone.measures)
    options = {"given": state.study.checked(state.stress), "hold": state.hold}
    state.study.together(
        lambda: draft.fill(state.features, smooth=True, band=state.band, **options),
        lambda: draft.fill(state.features, smooth=False, **options),
    )
    alone = lone.columns["status"][[lone.features.index(name) for name in state.features]]
    assert scope.opening is not None
    hidden = (alone == WITHHELD) | lone.hidden_under(scope.opening)
    stops = too_few(np.fmax.reduce(draft.columns["ess"], axis=-1))
    return Paths(list(state.features), lone.measures, draft.columns).without(stops, hidden)
