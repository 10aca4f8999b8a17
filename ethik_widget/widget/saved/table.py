"""All the answers of a table's page; js/src/page/table.ts hands them out."""

from collections.abc import Callable
from dataclasses import replace
from itertools import product
from typing import Any

from ethik_widget.analysis.scenario import check_lines
from ethik_widget.charts.cut_offs import cut_off_words
from ethik_widget.charts.screen.panel import SidePanel
from ethik_widget.charts.screen.privacy import WORDS
from ethik_widget.charts.screen.readers import shared_spec
from ethik_widget.charts.screen.shared import for_readers
from ethik_widget.charts.screen.snapshot import Scene, Snapshot
from ethik_widget.inputs.names import text_of
from ethik_widget.progress import no_op, stages
from ethik_widget.widget.saved.figures import Figures
from ethik_widget.widget.saved.parts import in_parts
from ethik_widget.widget.saved.paths import TAUS, Paths, lone_paths, sweep_means
from ethik_widget.widget.saved.scope import SAVED_TABS, Scope, choose_scope
from ethik_widget.widget.saved.stops import Stops
from ethik_widget.widget.table.messages import catalog, preview_message, scene_message
from ethik_widget.widget.table.moves import CUT_OFF


def table_answers(snapshot: Snapshot) -> dict[str, Any]:
    with stages("Saving the page") as up_to:
        return _answers(snapshot, up_to)


def _answers(snapshot: Snapshot, up_to: Callable[[float], None]) -> dict[str, Any]:
    up_to(0.1)
    shared = for_readers(snapshot)
    snapshot, scope = shared.snapshot, choose_scope(shared)
    state = scope.state
    sweep = sweep_means(scope)
    up_to(0.35)
    paths = lone_paths(scope, sweep)
    up_to(0.5)
    stops = Stops(scope, paths, sweep)
    up_to(0.7)
    figures = Figures(scope, paths, stops.rest)
    up_to(0.95)
    whole = Scene(replace(state, features=tuple(scope.features)), 0, snapshot.scene)
    described = scene_message(whole)
    names = [indicator.name for indicator in scope.indicators]
    places = {key: at for at, key in enumerate(paths.measures.keys)}

    # A variant is one choice of class and indicator. One with no classes has one set of figures.
    variants: list[dict[str, Any]] = []
    choices = list(product(scope.labels, names))
    states = [
        replace(state, label=label, indicator=whole.custom.get(name, name))
        for label, name in choices
    ]
    panels = list(map(SidePanel, states))
    owns = [tuple(key for key in one.keys if key.indicator == one.indicator.name) for one in panels]
    distinct = {own: states[owns.index(own)] for own in owns}
    drawn = state.study.each_of_many(figures.draw, distinct.values(), "Saving the page", None)
    for (label, name), panel, own in zip(choices, panels, owns, strict=True):
        lines = zip(panel.lines, panel.keys, strict=True)
        variants.append(
            {
                "indicator": name,
                "label": None if label is None else text_of(label),
                "lines": [line | {"key": places[key]} for line, key in lines if key in places],
                "figures": list(distinct).index(own),
                "distributions": scope.labels.index(label),
            }
        )
    distributions = list(map(stops.distributions, scope.labels))
    return {
        "catalog": _catalog(scope),
        "settings": described["settings"] | {"features": list(state.features), "pair": []},
        "indicators": [one for one in described["indicators"] if one["name"] in names],
        "cards": described["cards"],
        "taus": TAUS.tolist(),
        "opening": _opening(scope, snapshot, paths),
        "charts": in_parts({"figures": drawn, "distributions": distributions}),
        "variants": variants,
        **stops.wire(whole),
    }


def _catalog(scope: Scope) -> dict[str, Any]:
    whole, held = catalog(scope.state), set(scope.features)
    columns = [(name, [one for one in found if one in held]) for name, found in whole["columns"]]
    shown = [name for name in (scope.state.model, scope.state.group) if name is not None]
    if len(scope.labels) == 1 and scope.labels[0] is not None:
        shown.append(f"class {text_of(scope.labels[0])}")
    shown += filter(None, [cut_off_words(scope.state.study, scope.state.model)])
    return whole | {
        "summary": " · ".join([whole["summary"], *shown]),
        "notes": scope.notes,
        "cautions": [n.shared for n in scope.state.study.sample.notes if n.kind == "caution"],
        "columns": [column for column in columns if column[1]],
        "classes": [text_of(label) for label in scope.labels[1:]],
        "models": [],
        "groups": [],
        "tabs": [tab for tab in whole["tabs"] if tab[0] in SAVED_TABS],
        "canPredict": False,
        "partitioned": False,
        "hasLater": False,
        "statusWords": whole["statusWords"] | WORDS,
        "standalone": True,
    }


def _opening(scope: Scope, snapshot: Snapshot, paths: Paths) -> dict[str, Any] | None:
    """The sliders that are set, and the chips."""
    if scope.opening is None:
        return None
    first = paths.measures.keys.index(SidePanel(scope.state).keys[0])
    hides = paths.hidden_under(scope.opening)[first]
    asked, _ = shared_spec(scope.state.study, scope.state.stress, scope.state.study.table.features)
    preview = preview_message(replace(snapshot, state=replace(scope.state, stress=asked)))
    pairs = zip(scope.state.features, preview["readings"], strict=True)
    return {
        "set": [[name, one["tau"]] for name, one in pairs if one["set"]],
        "chips": [chip for chip in preview["chips"] if chip["id"] != CUT_OFF],
        "checks": check_lines(scope.opening),
        "parts": []
        if hides
        else SidePanel(scope.state).parts(scope.opening, scope.state.stress, no_op),
    }
