"""All the answers of a table's page; js/src/page/table.ts hands them out."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from ethik_widget.analysis.progress import progress
from ethik_widget.charts.screen.privacy import WORDS, check_enough_rows, is_rare
from ethik_widget.indicators.catalog import Indicator
from ethik_widget.inputs.names import text_of
from ethik_widget.widget.saved.figures import Figures
from ethik_widget.widget.saved.paths import TAUS, Paths, lone_paths
from ethik_widget.widget.saved.scope import SAVED_TABS, Scope, choose_scope
from ethik_widget.widget.saved.stops import Stops
from ethik_widget.widget.table.catalog import catalog
from ethik_widget.widget.table.moment import Moment
from ethik_widget.widget.table.moves import chip_id
from ethik_widget.widget.table.readings import readings
from ethik_widget.widget.table.scene import Scene
from ethik_widget.widget.wire import plain


def table_answers(moment: Moment) -> dict[str, Any]:
    check_enough_rows(moment.state.study)
    scope = choose_scope(moment)
    state = scope.state
    paths = lone_paths(scope, state.study.measures(scope.indicators, **scope.selectors))
    stops = Stops(scope, paths)
    figures = Figures(scope, paths, stops.rest)
    whole = Scene(replace(state, features=tuple(scope.features)), 0, moment.scene)
    described = whole.wire()
    offered = {indicator.name for indicator in scope.indicators}

    steps: list[tuple[str, Callable[[], Any]]] = [
        *(("distributions", partial(stops.distributions, label)) for label in scope.labels),
        *(
            ("variants", partial(_variant, scope, paths, figures, label, indicator))
            for label in scope.labels
            for indicator in scope.indicators
        ),
    ]
    lists: dict[str, list[Any]] = {"distributions": [], "variants": []}
    for name, step in progress(steps, len(steps), "Saving the page"):
        lists[name].append(step())
    return {
        "catalog": _catalog(scope),
        "settings": described["settings"] | {"features": list(state.features), "pair": []},
        "indicators": [one for one in described["indicators"] if one["name"] in offered],
        "cards": described["cards"],
        "rows": state.study.table.n_rows,
        "taus": TAUS.tolist(),
        "opening": _opening(scope, moment),
        "figures": figures.drawn,
        **lists,
        **stops.wire(whole),
    }


def _variant(
    scope: Scope, paths: Paths, figures: Figures, label: Any, indicator: Indicator
) -> dict[str, Any]:
    """Where the page finds what it shows for one indicator and class."""
    scene = Scene(replace(scope.state, features=(), indicator=indicator, label=label), 0)
    places = {key: at for at, key in enumerate(paths.measures.keys)}
    keys = [places.get(key) for part in scene.measures for key in part.keys]
    lines = zip(scene.wire()["lines"], keys, strict=True)
    return {
        "indicator": indicator.name,
        "label": _text(label),
        "lines": [line | {"key": key} for line, key in lines if key is not None],
        "figures": figures.place([places[key] for key in scene.measures[0].keys], label),
        "distributions": scope.labels.index(label),
    }


def _text(label: Any) -> str | None:
    return None if label is None else text_of(label)


def _catalog(scope: Scope) -> dict[str, Any]:
    whole, held = catalog(scope.state), set(scope.features)
    columns = [(name, [one for one in found if one in held]) for name, found in whole["columns"]]
    shown = [name for name in (scope.state.model, scope.state.group) if name is not None]
    if len(scope.labels) == 1 and scope.labels[0] is not None:
        shown.append(f"class {_text(scope.labels[0])}")
    return whole | {
        "summary": " · ".join([whole["summary"], *shown]),
        "notes": scope.notes,
        "columns": [column for column in columns if column[1]],
        "classes": [_text(label) for label in scope.labels[1:]],
        "models": [],
        "groups": [],
        "tabs": [tab for tab in whole["tabs"] if tab[0] in SAVED_TABS],
        "canPredict": False,
        "statusWords": whole["statusWords"] | WORDS,
        "standalone": True,
    }


def _opening(scope: Scope, moment: Moment) -> dict[str, Any] | None:
    """The sliders that are set, and the chips."""
    if scope.opening is None:
        return None
    glance = plain(readings(scope.state, moment.scene, moment.glance))
    pairs = zip(scope.state.features, glance["readings"], strict=True)
    # The text of a chip could name a level that the page leaves out.
    study = scope.state.study
    veiled: dict[str, str] = {}
    for feature in study.table.features.values():
        if feature.name not in scope.features and is_rare(study, feature.name):
            text = f"{feature.column}: a stress on its levels"
            veiled |= dict.fromkeys(map(chip_id, (feature.name, feature.column)), text)
    return {
        "set": [[name, one["tau"]] for name, one in pairs if one["set"]],
        "chips": [
            {"id": str(at), "text": veiled.get(chip["id"], chip["text"])}
            for at, chip in enumerate(glance["chips"])
        ],
    }
