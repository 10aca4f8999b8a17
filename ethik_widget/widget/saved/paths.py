"""Every curve of a page, as arrays over features, τ and keys."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ethik_widget.analysis.curves import curves
from ethik_widget.analysis.grids import tau_grid
from ethik_widget.analysis.scenario import Scenario, row_weights
from ethik_widget.analysis.sweep import Sweeper
from ethik_widget.analysis.tables import key_columns, stress_columns
from ethik_widget.charts.screen.privacy import (
    NOT_SAVED,
    WITHHELD,
    WORDS,
    reveals_rows,
    thin_cells,
    thin_values,
    too_few,
)
from ethik_widget.indicators.measures import Measures
from ethik_widget.progress import no_op
from ethik_widget.solver.arrays import Mask
from ethik_widget.widget.saved.scope import Scope

TAUS = tau_grid(21)
_NUMBERS = ("target", "value", "low", "high", "ess", "kl")


@dataclass
class Paths:
    """The columns of `curves`, each of shape (features, τ, keys)."""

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

    @classmethod
    def blank(cls, features: Sequence[str], measures: Measures) -> "Paths":
        shape = (len(features), len(TAUS), len(measures.keys))
        columns = {name: np.full(shape, np.nan) for name in _NUMBERS}
        return cls(
            list(features), measures, columns | {"status": np.full(shape, NOT_SAVED, object)}
        )

    def fill(self, scope: Scope, features: Sequence[str], *, smooth: bool, **options: Any) -> None:
        """Work out these features' curves, for the indicators with a formula or for the others."""
        indicators = [one for one in scope.indicators if one.is_quick == smooth]
        if not features or not indicators:
            return
        options |= {"checkpoint": no_op, **scope.selectors}
        table = curves(scope.state.study, list(features), indicators, taus=TAUS, **options)
        keys = [at for at, one in enumerate(self.measures.indicators) if one in indicators]
        where = np.ix_([self.features.index(name) for name in features], range(len(TAUS)), keys)
        for name, column in self.columns.items():
            column[where] = table[name].to_numpy().reshape(len(features), len(TAUS), len(keys))

    def withhold(self, stops: Mask, values: Mask) -> None:
        """Blank whole `stops` (features, τ), and single `values`."""
        hidden = stops[..., None] | values
        for name in _NUMBERS:
            self.columns[name][stops if name in ("target", "ess", "kl") else hidden] = np.nan
        self.columns["status"][hidden] = WITHHELD

    def table(self, features: Sequence[str], keys: Sequence[int]) -> pd.DataFrame:
        """Some of the curves, as `curves` would give them, with our own statuses in words."""
        rows = [self.features.index(name) for name in features]
        picked = {name: column[rows][..., keys] for name, column in self.columns.items()}
        del picked["target"]
        targets = np.fmax.reduce(self.columns["target"][rows], axis=-1)
        stresses = stress_columns(features, np.arange(len(rows))[:, None], TAUS, targets, len(keys))
        named = key_columns(self.measures.keys, np.tile(keys, targets.size))
        flat = {name: column.ravel() for name, column in picked.items()}
        flat["status"] = [WORDS.get(status, status) for status in flat["status"]]
        return pd.DataFrame(stresses | named | flat)


def lone_paths(scope: Scope, measures: Measures) -> Paths:
    """Each feature stressed on its own."""
    paths = Paths.blank(scope.features, measures)
    study = scope.state.study

    def smooth() -> None:
        paths.fill(scope, scope.features, smooth=True)
        if scope.state.band:
            paths.fill(scope, scope.state.features, smooth=True, band=scope.state.band)

    study.together(smooth, lambda: paths.fill(scope, scope.solved, smooth=False))
    hidden, paths.hidden_along = thin_cells(study, measures, scope.features)
    paths.hidden = hidden | thin_values(measures, study.base_weights)
    sweep = Sweeper(study, measures).along(study.table.select(scope.features), TAUS)
    lone = sweep.lone
    assert lone is not None
    stops = reveals_rows(study, lone.ess, lone.kl, lone.leverage, lone.jump)
    along = paths.hidden_along[:, None] & (TAUS != 0)[:, None]
    paths.withhold(stops, too_few(sweep.rests_on) | paths.hidden | along)
    return paths


def opening_paths(scope: Scope, lone: Paths) -> Paths:
    """The cards, given the stress that the page opens on."""
    state = scope.state
    paths = Paths.blank(state.features, lone.measures)
    options = {"given": state.stress, "hold": state.hold}
    state.study.together(
        lambda: paths.fill(scope, state.features, smooth=True, band=state.band, **options),
        lambda: paths.fill(scope, state.features, smooth=False, **options),
    )
    alone = lone.columns["status"][[lone.features.index(name) for name in state.features]]
    assert scope.opening is not None
    hidden = (alone == WITHHELD) | lone.hidden_under(scope.opening)
    paths.withhold(too_few(np.fmax.reduce(paths.columns["ess"], axis=-1)), hidden)
    return paths
