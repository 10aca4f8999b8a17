"""What the kernel tells the table widget's page. js/src/table/protocol.ts has their types."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ethik_widget.analysis.cutoffs import cut_off_range
from ethik_widget.analysis.scenario import is_match
from ethik_widget.charts.cut_offs import cut_off_text
from ethik_widget.charts.description import to_wire
from ethik_widget.charts.palette import feature_colors
from ethik_widget.charts.screen.panel import headline, offered
from ethik_widget.charts.screen.snapshot import Scene, Snapshot
from ethik_widget.charts.screen.state import SWITCHES, State, position_of
from ethik_widget.charts.verdicts import exact
from ethik_widget.charts.views.rows import heaviest_rows
from ethik_widget.charts.views.sources import Cached
from ethik_widget.charts.wording import show_between, show_mean, show_value
from ethik_widget.indicators.indicator import FAMILIES
from ethik_widget.indicators.status import STATUS_LABELS, STATUS_WORDS, STATUSES
from ethik_widget.inputs.names import text_of
from ethik_widget.progress import Checkpoint
from ethik_widget.stress.specs import asks_of, is_position
from ethik_widget.stress.wording import describe
from ethik_widget.widget.table.moves import BUNDLE, CUT_OFF, LET_MOVE, cut_models
from ethik_widget.widget.table.scenarios import scenarios_message
from ethik_widget.widget.wire import explain, plain

# The page gets the curves that are ready after this many seconds, and asks for the rest.
SLICE = 0.5
MOST_COLUMNS = 40
# Views that answer one question share a tab.
TAB_GROUPS = dict.fromkeys(("calibration", "roc", "threshold", "lorenz", "models"), "performance")
TAB_GROUPS |= dict.fromkeys(("ranking", "segments"), "ranking")


def catalog(state: State) -> dict[str, Any]:
    """What there is to choose from."""
    sample = state.study.sample
    outcomes = sample.outcomes
    return {
        "summary": headline(state.study),
        "rows": sample.table.n_rows,
        "notes": [note.screen for note in sample.notes],
        "cautions": [note.screen for note in sample.notes if note.kind == "caution"],
        "columns": [[column, offered(sample.table, column)] for column in sample.table.columns],
        "classes": [text_of(c) for c in outcomes.classes] if outcomes.task == "multiclass" else [],
        "models": sample.models,
        "groups": list(sample.groups.levels) if sample.groups else [],
        "tabs": [[name, tab, TAB_GROUPS.get(name, "")] for name, tab in state.tabs.items()],
        "partitioned": not sample.table.has_all_rows,
        "hasLater": state.later is not None,
        "canPredict": state.predict is not None,
        "statusWords": STATUS_WORDS,
        "statusLabels": STATUS_LABELS,
    }


def scene_message(scene: Scene, undo: str = "") -> dict[str, Any]:
    """The settings, and the cards and lines that they give. `undo` says what Undo would do."""
    state, study = scene.state, scene.state.study
    colors = feature_colors(study.table)
    menu = sorted(
        (one for _, one in scene.menu.values()), key=lambda one: FAMILIES.index(one.family)
    )
    return {
        "serial": scene.serial,
        "settings": {
            **{name: getattr(state, name) for name in (*SWITCHES, "model", "group", "view")},
            "features": list(state.features),
            "let_move": list(state.let_move),
            "pair": list(state.axes),
            "indicator": scene.panel.indicator.name,
            "label": None if state.label is None else text_of(state.label),
        },
        "indicators": [
            {
                **{name: getattr(one, name) for name in ("name", "title", "description", "family")},
                "share": one.unit == "share",
            }
            for one in menu
        ],
        "cards": [
            {
                "feature": slider.feature.name,
                "column": slider.feature.column,
                "color": colors[slider.feature.name],
                "noun": "share" if slider.feature.unit == "share" else "mean",
                "before": show_mean(slider, slider.mean),
                "ranked": slider.ranked,
                "rankable": slider.feature.unit != "share" and study.table.has_all_rows,
            }
            for slider in (study.sliders[name] for name in state.features)
        ],
        "lines": scene.panel.lines,
        "kept": len(state.suite.scenarios),
        "canReport": bool(state.suite.scenarios or state.suite.limits),
        "undo": undo,
        "cutOff": _cut_off(state),
        "cutOffs": cut_off_text(study),
        "worse": _worse(scene),
    }


def _worse(scene: Scene) -> str:
    """The way that a search goes at first: for a bias or a ratio, away from the ideal."""
    measures = scene.panel.measures[0]
    indicator = measures.indicators[0]
    if not (
        indicator.is_ratio
        or indicator.comparison
        or (indicator.name == "bias" and not indicator.metric)
    ):
        return indicator.worse or "max"
    value = float(scene.state.study.held.measures_at(measures.entries[:1]).baseline[0])
    is_low = value < indicator.is_ratio
    return indicator.worse_from(value) or ("min" if is_low else "max")


def _cut_off(state: State) -> dict[str, Any] | None:
    """Where its slider stands, from −1 to 1; None if no one slider can set it."""
    if not (models := cut_models(state)):
        return None
    first = next(iter(models.values()))
    (low, high), cut = cut_off_range(first), first.threshold
    if cut is None or len({model.threshold for model in models.values()}) > 1:
        return {"along": None, "text": cut_off_text(state.study, state.model) or "none"}
    return {"along": 2 * (cut - low) / ((high - low) or 1.0) - 1, "text": exact(cut, "number")}


def preview_message(snapshot: Snapshot) -> dict[str, Any]:
    """The answer to a move: where every slider stands, and the values that are quick to get."""
    state, scene, preview = snapshot.state, snapshot.scene, snapshot.preview
    readings = []
    for name in state.features:
        asked, mean = position_of(state.stress, name), preview.means[name]
        drifted = scene.tau_at(name, mean) if state.stress else 0.0
        tau = asked if isinstance(asked, float) else drifted
        text = show_mean(state.study.sliders[name], mean)
        readings.append({"tau": tau, "set": asked is not None, "mean": text})
    estimate, read = snapshot.estimate, preview.readings
    measures = estimate.measures if estimate else scene.sweeper.measures
    quick = {
        key: show_value(measures, at, float(read.value[at]), STATUSES[read.status[at]])
        | show_between(measures, at, read.between[at])
        for at, key in enumerate(measures.keys)
        if key in scene.panel.keys
    }
    for shown in quick.values() if estimate else ():
        shown["after"] = f"≈{shown['after']}"
    message = {
        "version": snapshot.version,
        "scene": scene.serial,
        "sampled": state.study.held.table.n_rows if estimate else 0,
        "stressed": bool(state.stress),
        "readings": readings,
        "values": [quick.get(key) for key in scene.panel.keys],
        "chips": list(_chips(state)),
        "isKept": bool(state.stress) and state.in_force in state.suite.scenarios.values(),
        "refusal": None,
    }
    return dict(plain(message | snapshot.evidence))


def _chips(state: State) -> Iterator[dict[str, str]]:
    """The parts of the stress that no slider shows."""
    if bundle := state.bundle:
        what = (
            "Matched to the later sample"
            if is_match(state.origin)
            else f"One shift of {len(bundle)} means"
        )
        yield {"id": BUNDLE, "text": f"{what}; a slider starts from it"}
    if state.uncut and state.threshold != state.first_threshold:
        now, before = (cut_off_text(study) or "none" for study in (state.study, state.uncut))
        yield {"id": CUT_OFF, "text": f"Cut-off moved: {before} → {now}"}
    if state.hold_others and state.let_move:
        yield {"id": LET_MOVE, "text": f"Not held: {', '.join(state.let_move)}"}
    for key, entry in state.stress.items():
        asks = [] if key in bundle else asks_of(key, entry)
        if key in state.features:
            asks = [ask for ask in asks if not is_position(ask)]
        if asks:
            yield {"id": repr(key), "text": describe(key, asks)}


def summary_message(snapshot: Snapshot, checkpoint: Checkpoint, bootstrap: bool) -> dict[str, Any]:
    """The rest of the side panel. A band that takes a `bootstrap` comes on a second request."""
    summary = snapshot.summary(checkpoint, bootstrap=bootstrap)
    lacking = snapshot.state.bands and snapshot.scene.panel.indicator.needs_bootstrap
    return summary | {
        "version": snapshot.version,
        "more": lacking and not bootstrap,
        "distribution": to_wire(summary["distribution"]),
    }


def view_message(
    snapshot: Snapshot, checkpoint: Checkpoint, seconds: float = SLICE
) -> dict[str, Any]:
    """The view's chart, with as many of its curves as `seconds` allow."""
    state, scene = snapshot.state, snapshot.scene
    message: dict[str, Any] = {"version": snapshot.version, "scene": scene.serial}
    message |= {"more": False, "chart": None}
    if state.view == "influence" and not state.features:
        return message
    if state.view == "surface" and not state.axes:
        return message | {"message": "A surface needs two features: add a card."}
    sources = Cached(snapshot.memo, checkpoint, seconds)
    if state.view == "scenarios":
        results, keys = sources.results(
            state.study, state.options(state.view)["suite"], **state.one_group
        )
        return message | {"scenarios": scenarios_message(snapshot, results, keys)}
    if state.view == "segments" and scene.panel.indicator.needs_bootstrap:
        return message | {"message": "Segments need a built-in indicator: choose one above."}
    if (
        state.view == "change"
        and len(state.study.measures(state.indicator, **state.one_group).keys) > 1
    ):
        return message | {"message": "Choose one model, class and group in the menus above."}
    figure = snapshot.figure(None, sources, y_range=scene.y_range if state.stress else None)
    checkpoint()
    chart = figure.chart
    message["more"] = sources.unfinished and not sources.failure
    if sources.failure:
        message["error"] = explain(sources.failure)
    if state.view == "influence":
        scene.y_range = chart.panels[0].y.domain
        message |= {"waiting": list(sources.waiting), "provisional": list(sources.provisional)}
        message |= _troubled_cards(snapshot, figure.data)
    if state.view == "segments":
        message["note"] = " ".join(chart.caption[:-1])
    if state.view == "change":
        message["note"] = " ".join(chart.caption[1:])
    if state.view == "rows":
        message["table"] = _rows_table(snapshot)
        chart = replace(chart, panels=chart.panels[:1])
    return message | {"chart": to_wire(chart)}


def _troubled_cards(snapshot: Snapshot, drawn: Any) -> dict[str, list[str]]:
    state = snapshot.state
    drawn = alone = drawn[drawn["indicator"] == snapshot.scene.panel.indicator.name]
    if "baseline" in drawn:
        # Among many held levels some row always stands alone, which no rank scale would mend.
        options = {"taus": 21, **state.selectors}
        alone = Cached(snapshot.memo).curves(
            state.study, state.features, state.indicator, **options
        )
    moving = set(drawn["feature"][(drawn["status"] != "infeasible") & (drawn["tau"] != 0)])
    return {
        "dominated": list(set(alone["feature"][alone["status"].isin(["outlier", "long tail"])])),
        "blocked": [feature for feature in state.features if feature not in moving],
    }


def _rows_table(snapshot: Snapshot) -> dict[str, Any]:
    state = snapshot.state
    found = heaviest_rows(state.study, snapshot.scenario, **state.one_group)
    header, *rows = found.cells(MOST_COLUMNS)
    cut = f"; the first {MOST_COLUMNS} columns" * (
        found.table.shape[1] > MOST_COLUMNS and bool(rows)
    )
    wrong = found.wrong.any(axis=1).tolist()
    return {"header": header, "rows": rows, "wrong": wrong, "note": found.title + cut}
