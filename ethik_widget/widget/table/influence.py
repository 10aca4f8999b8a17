"""The cards' curves, worked out card by card so that the page can show each as it comes."""

import time
from collections.abc import Callable, Hashable, Iterator
from functools import partial
from typing import Any, NamedTuple

import pandas as pd

from ethik_widget.analysis.curves import curves
from ethik_widget.analysis.dependence import partial_dependence
from ethik_widget.analysis.paths import with_tau
from ethik_widget.charts.description import Chart
from ethik_widget.charts.views.influence import influence_chart
from ethik_widget.stress.specs import Spec
from ethik_widget.widget.jobs import Checkpoint
from ethik_widget.widget.table.moment import Moment

# Above this many rows, or for a bootstrap, the curves go out first and their bands follow.
BANDS_FOLLOW_ABOVE = 100_000


class Piece(NamedTuple):
    """One table of one card."""

    key: Hashable
    compute: Callable[[], pd.DataFrame]


class Influence:
    """Each card's curve given the other stresses, and the lines that go with it."""

    def __init__(self, moment: Moment, checkpoint: Checkpoint) -> None:
        self._moment, self._checkpoint = moment, checkpoint
        self._state, self._memo = moment.state, moment.memo
        self._hold = "others" if self._state.hold_others else None

    def work(self, seconds: float = float("inf"), *, drafts: bool = False) -> bool:
        """Compute for about so long, and say whether there is more to do."""
        deadline = time.monotonic() + seconds
        for piece in self._pieces(drafts):
            if self._memo.peek(piece.key) is None:
                if time.monotonic() >= deadline:
                    return True
                self._checkpoint()
                self._memo.get(*piece)
        return False

    def waiting(self) -> list[str]:
        """The features that are still drawn as if there were no stress."""
        lacking = (feature for feature in self._state.features if self._best(feature) is None)
        return [feature for feature in lacking if self._hold or self._given(feature)]

    def tables(self) -> dict[str, pd.DataFrame | None]:
        """What is at hand, under the names that `influence_chart` gives it."""
        state, peek = self._state, self._memo.peek
        found: dict[str, list[Any]] = {
            name: [] for name in ("curves", "baseline", "observed", "dependence")
        }
        stressed = self._hold or any(map(self._given, state.features))
        for feature in state.features:
            self._checkpoint()
            best, plain = self._best(feature), self._curve(feature, state.indicator, alone=True)
            found["curves"].append(self._memo.get(*plain) if best is None else best)
            if stressed:
                found["baseline"].append(self._memo.get(*plain))
            if state.draws_observed:
                found["observed"].append(peek(self._curve(feature, "observed").key))
            if state.draws_dependence:
                found["dependence"].append(peek(self._dependence(feature).key))
        return {name: _joined(parts) for name, parts in found.items()}

    def chart(self, tables: dict[str, Any], y_range: tuple[float, float] | None = None) -> Chart:
        state = self._state
        return influence_chart(
            study=state.study,
            scenario=self._moment.scenario,
            values=self._moment.values,
            hold=self._hold,
            band=state.band,
            overlay=state.overlay,
            y_range=y_range,
            **tables,
        )

    def _pieces(self, drafts: bool) -> Iterator[Piece]:
        state = self._state
        slow = state.study.table.n_rows > BANDS_FOLLOW_ABOVE or self._moment.scene.indicator.scorer
        if drafts and slow:
            lacking = [feature for feature in state.features if self._best(feature) is None]
            yield from (self._curve(feature, state.indicator) for feature in lacking)
        yield from (self._curve(f, state.indicator, band=state.band) for f in state.features)
        if state.draws_observed:
            yield from (self._curve(feature, "observed") for feature in state.features)
        if state.draws_dependence:
            yield from map(self._dependence, state.features)

    def _best(self, feature: str) -> pd.DataFrame | None:
        for band in (self._state.band, None):
            table = self._memo.peek(self._curve(feature, self._state.indicator, band=band).key)
            if table is not None:
                return table  # type: ignore[no-any-return]
        return None

    def _given(self, feature: str) -> Spec:
        """The stress less the feature's own slider, which its curve does not depend on."""
        given = dict(with_tau(self._state.stress, feature, 0.0))
        kept = given.pop(feature)[1:]
        return Spec({**given, feature: kept} if kept else given)

    def _curve(
        self, feature: str, indicator: Any, *, band: float | None = None, alone: bool = False
    ) -> Piece:
        state = self._state
        given, hold = (Spec(), None) if alone else (self._given(feature), self._hold)
        options = {"hold": hold, "band": band, **state.selectors}
        key = (
            state.study,
            feature,
            indicator,
            frozenset(map(repr, given.items())),
            *options.values(),
        )
        compute = partial(curves, state.study, feature, indicator, given=given, **options)
        return Piece(key, partial(compute, checkpoint=self._checkpoint))

    def _dependence(self, feature: str) -> Piece:
        study, predict = self._state.study, self._state.predict
        assert predict is not None
        compute = partial(partial_dependence, study, feature, predict, checkpoint=self._checkpoint)
        return Piece((study, feature, "partial dependence"), compute)


def _joined(parts: list[pd.DataFrame | None]) -> pd.DataFrame | None:
    present = [part for part in parts if part is not None]
    return pd.concat(present, ignore_index=True) if present else None
