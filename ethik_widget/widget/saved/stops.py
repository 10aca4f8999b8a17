"""The side panel at every stop of a page: each feature at each τ, no stress, and the opening one.

Lists run over the stops in that order. Values are worded here, by the widget's own functions.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from ethik_widget.analysis.differences import Difference, changes
from ethik_widget.analysis.readings import read_solution
from ethik_widget.analysis.scenario import Scenario, mean_of, row_weights, stress
from ethik_widget.analysis.sweep import Sweep, sweep_columns
from ethik_widget.charts.description import Chart
from ethik_widget.charts.screen.panel import Drift, value_lines
from ethik_widget.charts.screen.privacy import WITHHELD
from ethik_widget.charts.screen.snapshot import Scene
from ethik_widget.charts.views.bins import distribution_bins
from ethik_widget.charts.views.distribution import (
    distribution_chart,
    distribution_panels,
    distribution_table,
)
from ethik_widget.charts.views.weights import rests_on
from ethik_widget.charts.wording import line_writer, show_change, show_means
from ethik_widget.engine.arrays import Floats
from ethik_widget.indicators.keys import Key
from ethik_widget.indicators.status import STATUSES
from ethik_widget.progress import no_op
from ethik_widget.stress import formats
from ethik_widget.widget.saved.paths import TAUS, Paths
from ethik_widget.widget.saved.scope import Scope
from ethik_widget.widget.wire import plain

# Per-row columns held at once, in cells.
_MOST_CELLS = 1 << 24
_CAVEATS = ("changeBand", "doubt", "cause", "between")
_UNCHECKED = "may be chance: this page has not checked it"


class Stops:
    """A stop that is withheld, or out of reach, has no ESS and nothing else."""

    def __init__(self, scope: Scope, paths: Paths, sweep: Sweep) -> None:
        self._scope, self._paths, self._study = scope, paths, scope.state.study
        self.rest = stress(self._study, None)
        self._scenarios = [self.rest, *filter(None, [scope.opening])]
        study, names, group = self._study, scope.features, scope.state.group
        kl = np.fmax.reduce(paths.columns["kl"], axis=-1).ravel()
        self._kl = np.r_[kl, [scenario.kl for scenario in self._scenarios]]
        self._open = np.isfinite(self._kl)
        ess = np.r_[
            sweep.rests_on[..., 0].ravel(), [rests_on(study, s, group)[1] for s in self._scenarios]
        ]
        last = [study.each(partial(mean_of, scenario), names) for scenario in self._scenarios]
        means = np.vstack([sweep.means.reshape(-1, len(names)), last])
        self._ess = np.where(self._open, ess, np.nan)
        self._means = np.where(self._open[:, None], means, np.nan)
        self._last = list(map(self._read, self._scenarios))
        self._caveats = self._checked()

    def wire(self, scene: Scene) -> dict[str, Any]:
        """`scene` has a card for each of the page's features."""
        means, names, group = self._means, self._scope.features, self._scope.state.group
        words = show_means([self._study.sliders[name] for name in names], means.T)
        taus = np.nan_to_num(list(map(scene.tau_at, names, means.T)))
        hundredths = np.rint(100 * taus).astype(int)
        drift = [
            {"hundredths": tau, "mean": mean}
            for tau, mean in zip(hundredths.tolist(), words.tolist(), strict=True)
        ]
        return {
            "rows": rests_on(self._study, self.rest, group)[0],
            "ess": plain(self._ess.round(1)),
            "kl": plain([float(f"{kl:.4g}") for kl in self._kl]),
            "drift": drift,
            "values": list(self._values()),
            "shifts": self._shifts(means),
        }

    def distributions(self, label: Any) -> list[Chart | None]:
        """The chart of the predictions at each stop."""
        study, chosen = self._study, self._scope.state.one_group | {"label": label}
        if not study.has("mean"):
            return [None] * len(self._open)
        table = distribution_table(study, self.rest, **chosen)
        bins = distribution_bins(study, **chosen)
        swept = self._swept(one.codes == code for one in bins for code in range(one.count))
        parts = np.split(swept, np.cumsum([one.count for one in bins])[:-1], axis=1)
        with np.errstate(invalid="ignore"):
            shares = np.hstack([part / part.sum(axis=1, keepdims=True) for part in parts])
        last = [np.hstack([one.shares(row_weights(s)) for one in bins]) for s in self._scenarios]
        # A chart takes nothing from its scenario but a caption, and whether there is a stress.
        stressed = stress(study, {self._scope.features[0]: 0.0})
        shares = np.vstack([shares, *last]).clip(0.0).round(7)
        rest = replace(distribution_chart(table, study, self.rest), caption=())
        moved = replace(distribution_chart(table, study, stressed), caption=())
        # The stops of one slider share their axes.
        tallest = np.fmax.reduce(shares, axis=1)
        along = tallest[: len(swept)].reshape(-1, len(TAUS))
        along[:] = np.fmax.reduce(along, axis=1, keepdims=True)
        drawn = distribution_panels(table, study, True, shares, tallest)
        charts = [replace(moved, panels=panels) for panels in drawn]
        charts[len(swept)] = rest
        # A histogram holds the rows of the mean prediction, and is withheld with it.
        keys = self._paths.measures.keys
        of_scores = (at for at, one in enumerate(self._paths.measures.indicators) if not one.metric)
        own = next((at for at in of_scores if keys[at].group == chosen["group"]), 0)
        hidden = self._paths.columns["status"][..., own].ravel() == WITHHELD
        hidden = np.r_[hidden, [self._paths.hidden_under(s)[own] for s in self._scenarios]]
        shown = zip(charts, self._open & ~hidden, strict=True)
        return [chart if is_shown else None for chart, is_shown in shown]

    def _swept(self, columns: Iterable[Any]) -> Floats:
        """The columns' means at each feature's stops."""
        study, rest = self._study, iter(columns)
        features, rows = study.table.select(self._scope.features), study.table.held_rows
        parts = []
        while block := list(islice(rest, max(_MOST_CELLS // rows, 1))):
            swept = sweep_columns(study, features, [one.astype(float) for one in block], TAUS)
            parts.append(swept.means.reshape(-1, len(block)))
        return np.hstack(parts)

    def _values(self) -> Iterator[list[dict[str, str] | None]]:
        """For each key, its line of the panel at each stop."""
        measures = self._paths.measures
        names = ("value", "low", "high", "status")
        swept = (self._paths.columns[name].reshape(-1, len(measures.keys)) for name in names)
        columns = list(map(np.vstack, zip(swept, *self._last, strict=True)))
        unseen, moves = self._paths.hidden, self._opening_changes()
        for at in range(len(measures.keys)):
            write = line_writer(measures, at)
            rows = zip(self._open, *(column[:, at].tolist() for column in columns), strict=True)
            shown = [
                write(value, status, (low, high)) if is_open else None
                for is_open, value, low, high, status in rows
            ]
            for line in filter(None, shown) if unseen[at] else ():
                line["before"] = formats.UNDEFINED
            rest = len(shown) - len(self._scenarios)
            value, low, high, _ = (column[:, at] for column in columns)
            # Bands that do not meet are of a real change, however their errors go together.
            is_settled = (low > high[rest]) | (high < low[rest]) | ~np.isfinite(value)
            is_settled[len(TAUS) // 2 : rest : len(TAUS)] = is_settled[rest:] = True
            for stop, own in enumerate(shown):
                if own and own["status"] != WITHHELD:
                    is_open = self._scope.state.band and not is_settled[stop]
                    unchecked = {"doubt": _UNCHECKED} if is_open else {}
                    own |= self._caveats.get((stop, measures.keys[at]), unchecked)
            if shown[-1] and shown[-1]["status"] != WITHHELD and measures.keys[at] in moves:
                shown[-1] |= show_change(moves[measures.keys[at]], measures.indicators[at].unit)
            yield shown

    def _checked(self) -> dict[tuple[int, Key], dict[str, str]]:
        """By stop and key, what only a solve on the rows can say of the indicator on screen.

        It is worked out along the cards, with no stress, and under the opening one.
        """
        state, study, names = self._scope.state, self._study, self._scope.features
        measures = study.measures(state.indicator, **state.selectors)
        band = None if measures.indicators[0].needs_bootstrap else state.band
        starts = {name: len(TAUS) * names.index(name) for name in state.features if band}
        specs: dict[int, Any] = {
            start + at: {name: tau}
            for name, start in starts.items()
            for at, tau in enumerate(TAUS.tolist())
        }
        specs |= dict(enumerate(self._scenarios, len(names) * len(TAUS)))

        def at(stop: int) -> list[dict[str, str]]:
            asked = specs[stop]
            scenario = asked if isinstance(asked, Scenario) else stress(study, asked)
            return value_lines(scenario, measures, band, no_op, with_changes=True, is_shared=True)

        stops = [stop for stop in specs if self._open[stop]]
        found = study.each_of_many(at, stops, "Checking the changes", None)
        return {
            (stop, key): {name: line[name] for name in _CAVEATS if name in line}
            for stop, lines in zip(stops, found, strict=True)
            for key, line in zip(measures.keys, lines, strict=True)
        }

    def _opening_changes(self) -> dict[Key, Difference]:
        scope, study = self._scope, self._study
        smooth = [one for one in scope.indicators if not one.needs_bootstrap]
        if not (scope.opening and scope.state.band and smooth):
            return {}
        measures = study.measures(smooth, **scope.selectors)
        found = changes(measures, scope.opening._solution, study.unstressed, scope.state.band)
        return dict(zip(measures.keys, found, strict=True))

    def _read(self, scenario: Scenario) -> list[Any]:
        """Each key's value, the ends of its band, and its status."""
        scope, indicators = self._scope, self._paths.measures.indicators
        numbers, codes = np.empty((3, len(indicators))), np.empty(len(indicators), int)
        for is_slow, band in ((False, scope.state.band), (True, None)):
            if own := [one for one in scope.indicators if one.needs_bootstrap == is_slow]:
                measures = self._study.measures(own, **scope.selectors)
                read = read_solution(measures, scenario._solution, band)
                where = [one.needs_bootstrap == is_slow for one in indicators]
                numbers[:, where], codes[where] = (read.value, read.low, read.high), read.status
        thin = self._paths.hidden_under(scenario)
        return [*np.where(thin, np.nan, numbers), np.where(thin, WITHHELD, STATUSES[codes])]

    def _shifts(self, means: Floats) -> list[list[tuple[int, float]]]:
        """At each stop, the features that moved most, one a column, and by how many deviations."""
        names = self._scope.features
        drift = Drift(self._study, names)
        stressed = [*([name] for name in names for _ in TAUS), []]
        stressed += [list(self._scope.state.stress)] if self._scope.opening else []
        return list(drift.largest(means, stressed))
