"""The widget for a table: one card per feature, and a side panel."""

import copy
import math
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar

import traitlets

from ethik_widget.analysis.glance import SUMMARISE_ABOVE
from ethik_widget.analysis.readings import carry_on
from ethik_widget.analysis.scenario import Scenario
from ethik_widget.audit import Audit
from ethik_widget.charts.figure import Figure
from ethik_widget.charts.screen.state import SWITCHES, State, changed
from ethik_widget.solver.errors import InfeasibleStress
from ethik_widget.widget.base import AuditWidget
from ethik_widget.widget.jobs import Checkpoint
from ethik_widget.widget.settings import RefusesMisspellings, Setting
from ethik_widget.widget.table.catalog import catalog, first_features
from ethik_widget.widget.table.code import python_for
from ethik_widget.widget.table.moment import first_moment
from ethik_widget.widget.table.moves import scale_after, stress_after
from ethik_widget.widget.table.search import search
from ethik_widget.widget.table.summary import summary_answer
from ethik_widget.widget.table.typed import UnreadableValue
from ethik_widget.widget.table.views import view_answer, view_figure
from ethik_widget.widget.wire import explain, plain

# Seconds after a move in which the next is expected.
REST = 0.3
_SETTINGS = (
    *("features", "indicator", "label", "stress", "model", "group", "view", "pair", "scale"),
    *SWITCHES,
)


class TableWidget(RefusesMisspellings, AuditWidget):
    """What `explore` returns for a table. Its traits are in step with the page, both ways.

    Setting one to an invalid value raises, and changes nothing.

    >>> X, y_pred, y_true = ew.datasets.adult()
    >>> w = ew.explore(X, y_pred, y_true=y_true, features=["age"])
    >>> w.stress = {"age": 0.5}
    >>> w.scenario
    age τ=+0.5: 38.6 → 50.8
    """

    features = Setting("The features that have a card; None chooses the strongest.")
    indicator = Setting("The indicator drawn: a name or a function.")
    label = Setting("The class shown in a multiclass audit; None for all of them.")
    stress = Setting("The stress in force: any spec.")
    model = Setting("The model shown; None for all of them.")
    group = Setting("The group shown; None for the whole sample and every group.")
    view = Setting('"influence", "ranking", "surface" or "rows".')
    pair = Setting("The surface's two features; empty for the first two cards.")
    scale = Setting('What τ acts on: "value", "rank", or a dict of those by column.')
    overlay = Setting("Whether the curves share one τ axis.")
    bands = Setting("Whether 95% bands are shown.")
    hold_others = Setting("Whether the means of the columns that are not stressed stay put.")
    show_observed = Setting("Whether the truth is drawn beside the mean prediction.")
    show_dependence = Setting("Whether partial dependence is drawn, given `predict`.")

    _catalog = traitlets.Dict().tag(sync=True)
    _scene = traitlets.Dict().tag(sync=True)
    _glance = traitlets.Dict().tag(sync=True)
    _sketch = traitlets.Dict(None, allow_none=True).tag(sync=True)

    _page_traits: ClassVar[tuple[str, ...]] = (*_SETTINGS, "drop", "found")
    _gives_way: ClassVar[tuple[str, ...]] = ("view", "summary", "prepare")

    def __init__(
        self, audit: Audit, *, predict: Callable[[Any], Any] | None = None, **settings: Any
    ) -> None:
        self._audit = audit
        self._moment = moment = first_moment(State(audit._study, predict), settings)
        self._moved = -math.inf
        self._found: tuple[int, Scenario] | None = None
        # The first paint needs no answer from a kernel that has gone on to the next cell.
        quick = moment.scene.indicator.scorer is None
        super().__init__(
            _kind="table",
            _catalog=catalog(moment.state),
            _scene=moment.scene.wire(),
            _glance=moment.wire(),
            _sketch=plain(view_answer(moment, carry_on, 0)) if quick else None,
        )

    @property
    def audit(self) -> Audit:
        """The audit behind the widget, on the widget's present `scale`.

        >>> ew.explore(*ew.datasets.adult()[:2], features=["age"]).audit.task
        'binary'
        """
        study = self._moment.state.study
        if self._audit._study is not study:
            rescaled = copy.copy(self._audit)
            rescaled._study = study
            self._audit = rescaled
        return self._audit

    @property
    def scenario(self) -> Scenario:
        """The stress in force, solved; with `hold_others`, its spec names the held means too.

        >>> w = ew.explore(*ew.datasets.adult()[:2], features=["age"], stress={"age": 0.5})
        >>> round(w.scenario.ess)
        15576
        """
        return self._moment.scenario

    @property
    def predict(self) -> Callable[[Any], Any] | None:
        """The model's function, if `explore` was given one.

        >>> ew.explore(*ew.datasets.adult()[:2], features=["age"]).predict is None
        True
        """
        return self._moment.state.predict

    def __repr__(self) -> str:
        state = self._moment.state
        return f"<Widget: {len(state.features)} cards, stress={state.stress!r}>"

    def _change(self, **settings: Any) -> None:
        with self._lock:
            old = self._moment
            state = changed(old.state, **settings)
            if settings.get("features", ()) is None:
                state = changed(state, features=first_features(state, old.memo))
            if state == old.state:
                return
            new = old.advanced(state)
            scene = self._scene if new.scene is old.scene else new.scene.wire()
            glance = new.wire()
            # Only now is anything changed: all that can fail has been done.
            self._moment = new
            traits = (getattr(type(self), name) for name in _SETTINGS)
            values = {trait.name: (trait.read(old.state), trait.read(state)) for trait in traits}
            changes = {name: pair for name, pair in values.items() if pair[0] != pair[1]}
            self._publish(changes, _scene=scene, _glance=glance)

    def _apply(self, changes: dict[str, Any]) -> None:
        state = self._moment.state
        settings = {name: changes[name] for name in _SETTINGS if name in changes}
        if "indicator" in settings:
            settings["indicator"] = self._moment.scene.custom.get(
                changes["indicator"], changes["indicator"]
            )
        if "scale" in settings:
            settings["scale"] = scale_after(state, changes)
        if "found" in changes:
            if self._found is None or self._found[0] != changes["found"]:
                raise ValueError("that result has been replaced by a newer one; search again")
            state = replace(state, stress=self._found[1].spec)
            settings["hold_others"] = False  # The search lets the other features drift.
        try:
            self._change(**settings | {"stress": stress_after(state, changes)})
            refusal = None
        except (InfeasibleStress, UnreadableValue) as error:
            text = explain(error)
            refusal = {
                "features": list(changes.get("stress", {}))[::-1],
                "text": text[0].upper() + text[1:],
            }
        self._glance = {**self._glance, "refusal": refusal}
        self._moved = time.monotonic()

    def _figure(self, view: str | None) -> Figure:
        long = self._moment.state.study.table.n_rows > SUMMARISE_ABOVE
        return view_figure(self._moment, view, self._wait_for_rest if long else carry_on)

    def _wait_for_rest(self) -> None:
        """A figure must be finished, so it cannot give way to a drag; but it can stand aside."""
        while (wait := self._moved + REST - time.monotonic()) > 0:
            time.sleep(wait)

    def _code(self) -> str:
        return python_for(self._moment.state)

    def _answer_view(self, _args: dict[str, Any], checkpoint: Checkpoint) -> dict[str, Any]:
        return view_answer(self._moment, checkpoint)

    def _answer_summary(self, args: dict[str, Any], checkpoint: Checkpoint) -> dict[str, Any]:
        return summary_answer(self._moment, checkpoint, bootstrap=args.get("more") is True)

    def _answer_prepare(self, _args: dict[str, Any], checkpoint: Checkpoint) -> None:
        self._moment.scene.prepare(checkpoint)

    def _answer_search(self, args: dict[str, Any], checkpoint: Checkpoint) -> dict[str, Any]:
        scenario, words = search(self._moment.state, args, checkpoint)
        checkpoint()
        token = self._found[0] + 1 if self._found else 1
        self._found = token, scenario
        return {"token": token, **words}
