"""The widget for a table: one card per feature, and a side panel."""

import copy
import math
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any, ClassVar

import traitlets

from ethik_widget.analysis.origins import Searched
from ethik_widget.analysis.scenario import Scenario, amended, check_lines
from ethik_widget.analysis.suites.files import suite_text
from ethik_widget.audit import Audit, later_for
from ethik_widget.charts.description import Chart
from ethik_widget.charts.figure import Figure
from ethik_widget.charts.screen.snapshot import HeldInTheWay, Snapshot
from ethik_widget.charts.screen.state import SWITCHES, State
from ethik_widget.charts.terms import capital
from ethik_widget.charts.views.sources import Cached
from ethik_widget.charts.views.tables import MOST_CLASSES_TOGETHER, usual_indicator
from ethik_widget.engine.errors import InfeasibleStress
from ethik_widget.progress import Checkpoint, giving_way, no_op, stages
from ethik_widget.stress.specs import Spec
from ethik_widget.widget.base import AuditWidget
from ethik_widget.widget.code import python_for
from ethik_widget.widget.jobs import Superseded
from ethik_widget.widget.settings import RefusesMisspellings, Setting
from ethik_widget.widget.table import messages
from ethik_widget.widget.table.kept import Editor, Undo
from ethik_widget.widget.table.moves import (
    CUT_OFF,
    LET_MOVE,
    UnreadableValue,
    made_room,
    scale_after,
    stress_after,
    threshold_after,
)
from ethik_widget.widget.wire import explain, plain

# Seconds after a move in which the next is expected.
REST = 0.3
SUITE_FILES = {
    "report.pdf": "application/pdf",
    "report.html": "text/html",
    "suite.json": "application/json",
}
_SETTINGS = (
    *("features", "indicator", "label", "stress", "model", "group", "view", "pair", "scale"),
    *("let_move", "threshold", "suite", *SWITCHES),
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
    stress = Setting("The stress in force: any spec, or a scenario.")
    model = Setting("The model shown; None for all of them.")
    group = Setting("The group shown; None for the whole sample and every group.")
    view = Setting('The tab shown, such as "influence", "ranking", "roc" or "scenarios".')
    threshold = Setting("The score from which a row is positive, or a dict of those by model.")
    suite = Setting("The scenarios that are kept, with their indicators and limits.")
    pair = Setting("The surface's two features; empty for the first two cards.")
    scale = Setting('What τ acts on: "value", "rank", or a dict of those by column.')
    overlay = Setting("Whether the curves share one τ axis.")
    bands = Setting("Whether 95% bands are shown.")
    hold_others = Setting("Whether the means of the columns that are not stressed stay put.")
    let_move = Setting("The columns that `hold_others` leaves free.")
    show_observed = Setting("Whether the truth is drawn beside the mean prediction.")
    show_dependence = Setting("Whether partial dependence is drawn, given `predict`.")

    _catalog = traitlets.Dict().tag(sync=True)
    _scene = traitlets.Dict().tag(sync=True)
    _glance = traitlets.Dict().tag(sync=True)
    _sketch = traitlets.Dict(None, allow_none=True).tag(sync=True)

    _page_traits: ClassVar[tuple[str, ...]] = (*_SETTINGS, "drop", "found", "cutoff", "edits")
    _gives_way: ClassVar[tuple[str, ...]] = ("view", "summary", "prepare", "settle")

    def __init__(
        self,
        audit: Audit,
        *,
        predict: Callable[[Any], Any] | None = None,
        later: Any = None,
        **settings: Any,
    ) -> None:
        self._audit = audit
        self._later, read = later, None if later is None else later_for(audit._study, later)
        self._snapshot = snapshot = Snapshot.of(State(audit._study, predict, read), **settings)
        # The last that was exact, and the present one once a job has made it so.
        self._last_exact = self._settled = snapshot
        self._undos: tuple[Undo, ...] = ()
        self._edits_made: deque[str] = deque(maxlen=64)
        self._moved = -math.inf
        self._found: tuple[int, Scenario] | None = None
        # The first paint needs no answer from a kernel that has gone on to the next cell.
        # But a notebook may store it, and so it never holds rows.
        quick = snapshot.scene.panel.indicator.is_quick and snapshot.state.view != "rows"
        super().__init__(
            _kind="table",
            _catalog=messages.catalog(snapshot.state),
            _scene=messages.scene_message(snapshot.scene),
            _glance=messages.preview_message(snapshot),
            _sketch=plain(messages.view_message(snapshot, no_op, 0)) if quick else None,
        )

    @property
    def audit(self) -> Audit:
        """The audit behind the widget, on the widget's present `scale`.

        >>> ew.explore(*ew.datasets.adult()[:2], features=["age"]).audit.task
        'binary'
        """
        study = self._snapshot.state.study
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
        return self._snapshot.scenario

    @property
    def predict(self) -> Callable[[Any], Any] | None:
        """The model's function, if `explore` was given one.

        >>> ew.explore(*ew.datasets.adult()[:2], features=["age"]).predict is None
        True
        """
        return self._snapshot.state.predict

    @property
    def later(self) -> Any:
        """The later table or audit that `explore` was given; an audit at the present cut-off.

        >>> ew.explore(*ew.datasets.adult()[:2], features=["age"]).later is None
        True
        """
        read = self._snapshot.state.later
        if (
            isinstance(self._later, Audit)
            and read
            and read.sample.outcomes is not self._later._study.sample.outcomes
        ):
            self._later = copy.copy(self._later)
            self._later._study = self._later._study.on_same_rows(outcomes=read.sample.outcomes)
        return self._later

    def __repr__(self) -> str:
        state = self._snapshot.state
        return f"<Widget: {len(state.features)} cards, stress={state.stress!r}>"

    def _change(self, **settings: Any) -> None:
        with self._lock:
            self._show(self._snapshot.changed(hurried=self._after_move is not None, **settings))

    def _show(self, new: Snapshot) -> None:
        with self._lock:
            if new is (old := self._snapshot):
                return
            # A suite that was set from Python is not to be replaced by an older one.
            is_edited = self._undos and self._undos[-1].after is new.state.suite
            undos, scene = self._undos if is_edited else (), self._scene
            if new.scene is not old.scene:
                scene = messages.scene_message(new.scene, undos[-1].words if undos else "")
            preview = messages.preview_message(new)
            # Only now is anything changed: all that can fail has been done.
            self._snapshot, self._last_exact = new, self._last_exact if new.estimate else new
            self._undos = undos
            traits = (getattr(type(self), name) for name in _SETTINGS)
            values = {
                trait.name: (trait.read(old.state), trait.read(new.state)) for trait in traits
            }
            changes = {name: pair for name, pair in values.items() if pair[0] != pair[1]}
            self._publish(changes, _scene=scene, _glance=preview)

    def _apply(self, changes: dict[str, Any]) -> None:
        state = self._snapshot.state
        settings = {name: changes[name] for name in _SETTINGS if name in changes}
        if "indicator" in settings:
            name = changes["indicator"]
            settings["indicator"] = self._snapshot.scene.menu.get(name, [name])[0]
        settings.pop("suite", None)  # The page holds only its text, and sends edits.
        if "scale" in settings:
            settings["scale"] = scale_after(state, changes)
        if "found" in changes:
            found = self._result_of(changes["found"])
            state = replace(state, stress=found.spec, origin=found)
            settings["hold_others"] = False  # The search lets the other features drift.
        refusal: dict[str, Any] | None = None
        try:
            stress = stress_after(state, changes)
            if LET_MOVE in changes.get("drop", ()):
                settings["let_move"] = ()
            if CUT_OFF in changes.get("drop", ()):
                settings["threshold"] = state.first_threshold
            if "cutoff" in changes:
                settings["threshold"] = threshold_after(state, changes["cutoff"])
            self._change_from_bundle(state, stress, settings)
            self._edit(changes.get("edits", {}))
        except HeldInTheWay as error:
            retry = {**changes, "let_move": error.let_move}
            refusal = {"text": error.reason, "held": {"column": error.column, "retry": retry}}
        except (InfeasibleStress, UnreadableValue) as error:
            refusal = {"text": explain(error)}
        if refusal:
            features = list(changes.get("stress", {}))[::-1]
            refusal |= {"features": features, "text": capital(refusal["text"])}
        self._glance = {**self._glance, "refusal": refusal}
        self._moved = time.monotonic()

    def _edit(self, edits: dict[str, Any]) -> None:
        """Edits of the suite. The page may send one twice."""
        for id, edit in edits.items():
            if id not in self._edits_made:
                self._edits_made.append(id)
                editor = Editor(self._snapshot, self._undos, self._found and self._found[1])
                settings, self._undos = editor.make(edit)
                self._change(**settings)

    def _change_from_bundle(self, state: State, stress: Spec, settings: dict[str, Any]) -> None:
        """A bundle pins nearly every mean, so those in a slider's way give way to it."""
        try:
            is_whole = state.origin is not None and state.origin.spec == stress
            self._change(**settings | {"stress": state.origin if is_whole else stress})
        except InfeasibleStress:
            if not state.bundle or (eased := made_room(state, stress)) == stress:
                raise
            self._change_from_bundle(state, eased, settings)

    def _figure(self, view: str | None) -> Figure:
        return self._snapshot.figure(view, Cached(self._snapshot.memo, self._standing_aside))

    def _picture_chart(self) -> Chart:
        from ethik_widget.charts.screen.picture import picture

        if not (snapshot := self._snapshot).scene.sweeper.keeps_pace:
            return picture(snapshot, self._standing_aside)

        def is_current() -> None:
            if self._snapshot.version != snapshot.version:
                raise Superseded

        # A pass for a picture that is out of date would hold up those for the screen.
        while True:
            self._wait_for_rest()
            with suppress(Superseded), giving_way(is_current):
                return picture(snapshot := self._snapshot, self._standing_aside)

    def _page_answers(self) -> dict[str, Any]:
        from ethik_widget.widget.saved.table import table_answers

        return table_answers(self._snapshot)

    @property
    def _standing_aside(self) -> Checkpoint:
        return self._wait_for_rest if self._snapshot.scene.sweeper.keeps_pace else no_op

    def _wait_for_rest(self) -> None:
        """A figure must be finished, so it cannot give way to a drag; but it can stand aside."""
        while (wait := self._moved + REST - time.monotonic()) > 0:
            time.sleep(wait)

    def _code(self) -> str:
        state, always = self._snapshot.state, ["features", "scale", "predict", "later"]
        usual = State(state.uncut or state.study, indicator=usual_indicator(state.study))
        if len(state.study.sample.outcomes.classes) > MOST_CLASSES_TOGETHER:
            # The default of each of these then depends on the other, so both are written out.
            usual = replace(usual, label=..., indicator=...)
        return python_for(self, usual, always)

    def _answer_view(self, _args: dict[str, Any], checkpoint: Checkpoint) -> dict[str, Any]:
        return messages.view_message(self._snapshot, checkpoint)

    def _answer_summary(self, args: dict[str, Any], checkpoint: Checkpoint) -> dict[str, Any]:
        return messages.summary_message(self._snapshot, checkpoint, args.get("more") is True)

    def _answer_prepare(self, _args: dict[str, Any], checkpoint: Checkpoint) -> None:
        """Summarise the first cards' features, so that a drag on a long table starts at once."""
        self._snapshot.scene.prepare(checkpoint)

    def _answer_settle(self, _args: dict[str, Any], _checkpoint: Checkpoint) -> None:
        self._settled = self._snapshot.settled()

    def _completed(self, name: str, reply: dict[str, Any]) -> dict[str, Any]:
        if reply["status"] == "working":
            return reply | {"progress": self._snapshot.state.study.table.progress}
        with self._lock:
            now = self._snapshot
            if name != "settle" or not now.estimate:
                return reply
            if reply["status"] == "failed":
                self._after_move = afterwards = list[Callable[[], None]]()
                self._show(replace(self._last_exact, version=now.version + 1))
                self._after_move = None
                for step in afterwards:
                    step()
            elif reply["status"] == "done" and self._settled.version == now.version:
                self._snapshot = self._last_exact = self._settled
                self._glance = messages.preview_message(self._settled) | {
                    "refusal": self._glance["refusal"]
                }
        return reply

    def _answer_search(self, args: dict[str, Any], checkpoint: Checkpoint) -> dict[str, Any]:
        from ethik_widget.widget.table.search import search

        result, words = search(self._snapshot.state, args, checkpoint)
        checkpoint()
        token = self._found[0] + 1 if self._found else 1
        found = amended(result.scenario, origin=Searched(result.sought))
        self._found, self._unchecked = (token, found), result
        return {"token": token, **words}

    def _answer_match(self, _args: dict[str, Any], checkpoint: Checkpoint) -> dict[str, Any]:
        state = self._snapshot.state
        if state.later is None:
            raise ValueError("there is no later sample; pass later=… to explore")
        matched = Cached(self._snapshot.memo, checkpoint).matched(state.study, state.later)
        self._found = (self._found[0] + 1 if self._found else 1), matched
        return {"token": self._found[0]}

    def _answer_export(self, args: dict[str, Any], checkpoint: Checkpoint) -> dict[str, Any]:
        """Besides the view, the report and the suite's file."""
        name, suite = args.get("format"), self._snapshot.state.suite
        if name not in SUITE_FILES:
            return super()._answer_export(args, checkpoint)
        if name == "suite.json":
            data = suite_text(suite).encode()
        else:
            with stages("Report") as up_to:
                up_to(0.1)
                report = self.audit.report(suite, title=args.get("title"), later=self.later)
                up_to(1.0)
                data = report._to_bytes(name.removeprefix("report."))
        return {"name": name, "type": SUITE_FILES[name], "data": data}

    def _answer_check(self, args: dict[str, Any], checkpoint: Checkpoint) -> dict[str, Any]:
        """The search's result on unseen rows, which takes longer than the result itself."""
        unchecked = self._result_of(args.get("token"))
        scenario = self._unchecked.checked(checkpoint)
        self._result_of(args["token"])
        self._found = args["token"], scenario
        line, *notes = check_lines(scenario)
        return {"line": line, "doubt": " ".join(notes[len(unchecked.notes) :])}

    def _result_of(self, token: Any) -> Scenario:
        if self._found is None or self._found[0] != token:
            raise ValueError("that result has been replaced by a newer one; search again")
        return self._found[1]
