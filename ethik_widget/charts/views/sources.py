"""Where a view gets its tables: computed afresh, or kept from one state of a widget to the next."""

import math
import time
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any

import pandas as pd

from ethik_widget.analysis.curves import curves
from ethik_widget.analysis.dependence import partial_dependence
from ethik_widget.analysis.differences import changes
from ethik_widget.analysis.estimates import provisional_curve
from ethik_widget.analysis.matching.change import account
from ethik_widget.analysis.matching.later import Later
from ethik_widget.analysis.matching.match import match
from ethik_widget.analysis.origins import Origin, origin_of, with_origin
from ethik_widget.analysis.paths import with_tau
from ethik_widget.analysis.ranking import ranking
from ethik_widget.analysis.scenario import Scenario, indicator_table
from ethik_widget.analysis.segments.segments import segments
from ethik_widget.analysis.study import LONG_TABLE, Study
from ethik_widget.analysis.suites.limits import BASELINE
from ethik_widget.analysis.suites.results import Results, Run, judged, measured, run_one
from ethik_widget.analysis.suites.suite import Suite
from ethik_widget.analysis.surface import surface
from ethik_widget.cache import Cache
from ethik_widget.indicators.keys import Key, keys_of
from ethik_widget.indicators.measures import Measures
from ethik_widget.inference.intervals import check_level
from ethik_widget.progress import Checkpoint, no_op
from ethik_widget.stress.specs import Spec

MOST_CHANGES = 12
BAND = 0.95
KL = 0.1


class Sources:
    """The analyses themselves. A subclass may cache their tables, or withhold parts of them."""

    def table(self, analysis: Callable[..., Any], *args: Any, **options: Any) -> Any:
        return analysis(*args, **options)

    def curves(self, study: Study, names: Sequence[str], indicator: Any, **options: Any) -> Any:
        return self.table(curves, study, list(names), indicator, **options)

    def dependence(self, study: Study, name: str, predict: Any, taus: Any) -> Any:
        return self.table(partial_dependence, study, name, predict, taus=taus)

    def ranking(self, study: Study, indicator: Any, **options: Any) -> Any:
        return self.table(ranking, study, indicator, **{"kl": KL, "by": "column", **options})

    def segments(self, study: Study, indicator: Any, key: Key) -> Any:
        return self.table(
            segments, study, indicator, model=key.model, label=key.label, group=key.group
        )

    def surface(self, study: Study, names: Sequence[str], indicator: Any, **options: Any) -> Any:
        return self.table(surface, study, *names, indicator, **options)

    def values(self, scenario: Scenario, indicator: Any, **keys: Any) -> pd.DataFrame:
        return indicator_table(scenario, indicator, **keys)

    def changes(self, scenario: Scenario, indicator: Any, band: Any, **keys: Any) -> Any:
        """Each value's change, for a caption; none if there is no band, or too many to list."""
        study, level = scenario._study, check_level(band)
        measures = study.measures(indicator, **keys)
        if level is None or len(measures.keys) > MOST_CHANGES:
            return []
        return changes(measures, scenario._solution, study.unstressed, level)

    def results(self, study: Study, suite: Suite, **keys: Any) -> tuple[Results, list[int]]:
        """All that has a limit and all that `keys` select; and the positions of the latter.

        They are run scenario by scenario, so that a new name or limit computes nothing again.
        """
        whole, checks = measured(study, suite, group=None)
        # A limit is on all the rows, so those stay beside a chosen group's.
        chosen = [
            (key, indicator)
            for indicator in dict.fromkeys(whole.indicators)
            for group in dict.fromkeys([None, keys.get("group")])
            for key in keys_of(study.sample, indicator, **keys | {"group": group})
        ]
        judged_too = [entry for entry in whole.entries if entry[0].indicator in checks.limits]
        measures = study.measures_at(dict.fromkeys([*chosen, *judged_too]))
        specs = {BASELINE: Spec(), **suite.scenarios}
        runs = study.each(
            lambda spec: self.table(_run, study, measures, given=spec, origin=origin_of(spec)),
            specs.values(),
        )
        results = judged(measures, checks, dict(zip(specs, runs, strict=True)))
        return results, list(range(len(set(chosen))))

    def matched(self, study: Study, later: Later) -> Any:
        """The match of the later sample's columns."""
        return self.table(_matched, study, later)

    def account(self, study: Study, later: Later, indicator: Any, band: Any, **keys: Any) -> Any:
        measures, matched = study.single(indicator, **keys), self.matched(study, later)
        return self.table(account, study, later, measures, check_level(band), matched=matched)


class Cached(Sources):
    """Keeps every table in `memo`, and curves card by card.

    With `seconds`, work stops after about that long. A curve that is not ready is then drawn with
    no band, from a sample, or as if there were no stress, and `unfinished` is set.
    """

    def __init__(
        self, memo: Cache, checkpoint: Checkpoint = no_op, seconds: float = math.inf
    ) -> None:
        self._memo, self._checkpoint = memo, checkpoint
        self._deadline = time.monotonic() + seconds
        self.unfinished = False
        #: The features whose curves ignore the stress for now.
        self.waiting: dict[str, None] = {}
        #: Those whose curves come from a sample for now.
        self.provisional: dict[str, None] = {}
        #: What the user's model raised. With `seconds`, the other lines are drawn all the same.
        self.failure: Exception | None = None

    def table(self, analysis: Callable[..., Any], *args: Any, **options: Any) -> Any:
        self._checkpoint()
        compute = partial(analysis, *args, checkpoint=self._checkpoint, **options)
        return self._memo.get(_key(analysis, args, options), compute)

    def curves(self, study: Study, names: Sequence[str], indicator: Any, **options: Any) -> Any:
        band, hold = options.pop("band", None), options.pop("hold", None)
        stress = options.pop("given", Spec())

        def curve(get: Callable[..., Any], name: str, **asked: Any) -> Any:
            usual = {"given": _less_own_slider(stress, name), "hold": hold, "band": None}
            return get(curves, study, name, indicator, **options, **usual | asked)

        is_long, is_quick = study.table.n_rows > LONG_TABLE, study.indicator(indicator).is_quick
        is_long |= study.held is not study

        def first_draft(get: Callable[..., Any], name: str) -> Any:
            """The curve with no band or, where that would take long too, the sample's."""
            if is_long and (hold or _less_own_slider(stress, name) or not is_quick):
                return curve(lambda _, *args, **own: get(provisional_curve, *args, **own), name)
            return curve(get, name)

        if self._deadline < math.inf and (is_long or not is_quick):
            undrawn = [
                name
                for name in names
                if curve(self._peek, name, band=band) is None
                and first_draft(self._peek, name) is None
            ]
            study.each(partial(first_draft, self.table if is_long else self._in_time), undrawn)
            if undrawn and is_long:
                # These are shown at once, and the exact ones come with the next request.
                self._deadline = -math.inf

        def best_at_hand(name: str) -> Any:
            best = curve(self._in_time, name, band=band)
            best = curve(self._peek, name) if best is None else best
            if best is None and (draft := first_draft(self._peek, name)) is not None and len(draft):
                best, self.provisional[name] = draft, None
            if best is None:
                best = curve(self.table, name, given=Spec(), hold=None)
                if hold or _less_own_slider(stress, name):
                    self.waiting[name] = None
            return best

        return pd.concat(study.each(best_at_hand, names), ignore_index=True)

    def changes(self, scenario: Scenario, indicator: Any, band: Any, **keys: Any) -> Any:
        # The screen has them in its side panel, and draws no caption.
        hurried = self._deadline < math.inf
        return [] if hurried else super().changes(scenario, indicator, band, **keys)

    def dependence(self, study: Study, name: str, predict: Any, taus: Any) -> Any:
        if self.failure:
            return None
        try:
            return self._in_time(partial_dependence, study, name, predict=predict, taus=taus)
        except Exception as error:
            if self._deadline == math.inf:
                raise
            self.failure = error
            return None

    def _peek(self, analysis: Callable[..., Any], *args: Any, **options: Any) -> Any:
        return self._memo.peek(_key(analysis, args, options))

    def _in_time(self, analysis: Callable[..., Any], *args: Any, **options: Any) -> Any:
        if time.monotonic() < self._deadline:
            return self.table(analysis, *args, **options)
        found = self._peek(analysis, *args, **options)
        self.unfinished |= found is None
        return found


def _run(
    study: Study,
    measures: Measures,
    given: Spec,
    origin: Origin | None,
    checkpoint: Checkpoint = no_op,
) -> Run:
    return run_one(study, with_origin(given, origin), measures, BAND, checkpoint)


def _matched(study: Study, later: Later, checkpoint: Checkpoint = no_op) -> Scenario:
    return match(study, later.unscored())


def _key(analysis: Callable[..., Any], args: tuple[Any, ...], options: dict[str, Any]) -> Hashable:
    given = frozenset(map(repr, options.get("given", {}).items()))
    # A memo serves one widget, and so one model, which need not be hashable.
    rest = {name: value for name, value in options.items() if name not in ("given", "predict")}
    return analysis, args, given, frozenset(rest.items())


def _less_own_slider(stress: Spec, feature: str) -> Spec:
    """A feature's curve does not depend on where its own slider stands."""
    given = dict(with_tau(stress, feature, 0.0))
    kept = given.pop(feature)[1:]
    return Spec({**given, feature: kept} if kept else given)
