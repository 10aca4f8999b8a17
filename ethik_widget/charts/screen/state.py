"""What is chosen and stressed: one frozen value, which slow work reads while the next is made."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ethik_widget.analysis.holds import Others, held_spec
from ethik_widget.analysis.matching.later import Later
from ethik_widget.analysis.origins import origin_of
from ethik_widget.analysis.scenario import Scenario, is_match, kept_spec, stress
from ethik_widget.analysis.study import Study
from ethik_widget.analysis.suites.results import measured
from ethik_widget.analysis.suites.suite import Suite
from ethik_widget.charts.views.sources import BAND
from ethik_widget.charts.views.tables import VIEWS, compared_by, has_cut_off, usual_decision
from ethik_widget.indicators.keys import ALL, keys_of, plainest
from ethik_widget.inputs.names import text_of, unknown
from ethik_widget.stress.specs import Mean, Spec, asks_of, is_position

SWITCHES = ("overlay", "bands", "hold_others", "show_observed", "show_dependence")
MOST_CARDS = 120
# With more lines than this for an indicator, a band is for the class or group that is chosen.
MOST_BANDS = 60
# A stress on more features than this that have no card is shown as chips.
MOST_NEW_CARDS = 6


@dataclass(frozen=True)
class State:
    """Every field has been checked, by `changed`."""

    study: Study
    predict: Callable[[Any], Any] | None = None
    later: Later | None = None
    # The audit as it was handed over, once its cut-off has been moved.
    uncut: Study | None = None
    features: tuple[str, ...] = ()
    indicator: Any = "mean"
    label: Any = None
    model: str | None = None
    group: str | None = None
    stress: Spec = field(default_factory=Spec)
    # The search or the match that gave this stress, which knows more than its spec.
    origin: Scenario | None = None
    view: str = "influence"
    pair: tuple[str, ...] = ()
    overlay: bool = False
    bands: bool = True
    hold_others: bool = False
    let_move: tuple[str, ...] = ()
    show_observed: bool = False
    show_dependence: bool = True
    suite: Suite = field(default_factory=lambda: Suite({}))

    @property
    def threshold(self) -> Any:
        """The cut-off; a dict by model if they differ."""
        cuts = {name: model.threshold for name, model in self.study.sample.outcomes.models.items()}
        return cuts if len(set(cuts.values())) > 1 else next(iter(cuts.values()), None)

    @property
    def first_threshold(self) -> Any:
        """The cut-off that the audit came with."""
        return State(self.uncut or self.study).threshold

    @property
    def tabs(self) -> dict[str, str]:
        """The views that apply, each with the question that it answers."""
        tabs = VIEWS.tabs_for(self.study)
        return {name: tab for name, tab in tabs.items() if name != "change" or self.later}

    @property
    def scale(self) -> Any:
        scale = self.study.scale
        return dict(scale) if isinstance(scale, Mapping) else scale

    @property
    def in_force(self) -> Spec:
        """The stress, with the means that "Hold the others" keeps in place."""
        return held_spec(self.study, self.stress, self.hold) if self.stress else self.stress

    @property
    def hold(self) -> Others | None:
        return Others(self.let_move) if self.hold_others else None

    @property
    def bundle(self) -> Spec:
        """The means of a stress that is too wide for cards, as from a search; or all of a match."""
        features = self.study.table.features
        means = Spec(
            (k, ask) for k, ask in self.stress.items() if k in features and isinstance(ask, Mean)
        )
        if is_match(self.origin):
            return self.stress
        return means if len(means.keys() - self.features) > MOST_NEW_CARDS else Spec()

    @property
    def one_group(self) -> dict[str, Any]:
        """The models and classes on screen, for the chosen group or else the whole sample."""
        return {"model": self.model, "label": self.label, "group": self.group}

    @property
    def selectors(self) -> dict[str, Any]:
        """The same, with every group beside the whole sample unless one is chosen."""
        return self.one_group | ({"group": ALL} if self.group is None else {})

    @property
    def band(self) -> float | None:
        return BAND if self.bands else None

    @property
    def axes(self) -> tuple[str, ...]:
        """The surface's features: `pair`, or else the first two cards; none without two cards."""
        return self.pair or (self.features[:2] if len(self.features) > 1 else ())

    def options(self, view: str) -> dict[str, Any]:
        """The state as the keywords of a view, but for the stress."""
        mean, indicator, suite = self.indicator == "mean", self.indicator, self.suite
        if view == "threshold" and self.study.indicator(indicator).reads != "decisions":
            indicator = usual_decision(self.study)
        if view == "models":
            indicator = compared_by(self.study, indicator)
        groups = self.study.sample.groups if self.group is None else None
        shown = self.study.indicator(indicator)
        classes = len(self.study.sample.outcomes.classes) * (self.label is None and shown.per_class)
        lines = max(classes, len(groups.levels) if groups and not shown.across_groups else 0)
        is_crowded = view == "influence" and lines >= MOST_BANDS
        if view == "scenarios":
            suite = replace(suite, indicators=[*suite.indicators, indicator])
        return {
            # With no group chosen, a view shows the whole sample or every group, as suits it.
            **{name: value for name, value in self.one_group.items() if value is not None},
            "features": list(self.axes if view == "surface" else self.features),
            "indicator": indicator,
            "suite": suite,
            "later": self.later,
            "overlay": self.overlay,
            "band": None if is_crowded else self.band,
            "hold": self.hold,
            "is_held": self.hold_others,
            "observed": self.show_observed and mean and self.study.has("observed"),
            "predict": self.predict if self.show_dependence else None,
        }


def position_of(spec: Spec, feature: Any) -> float | Mean | None:
    """What a spec asks of a feature's mean."""
    asks = asks_of(feature, spec.get(feature, []))
    return next(filter(is_position, asks), None)


def changed(state: State, **settings: Any) -> State:
    """`state` with these settings, each checked. Whether the stress can be met is not."""
    if "scale" in settings:
        scale = settings.pop("scale")
        scale = dict(scale) if isinstance(scale, Mapping) else scale
        if scale != state.scale:
            state = replace(state, study=state.study.rescaled(scale))
    if "threshold" in settings and (cut := settings.pop("threshold")) != state.threshold:
        if not has_cut_off(state.study):
            raise ValueError(
                "threshold is the cut-off on a binary task's scores, and there are none"
            )
        study = state.study.with_threshold(cut)
        later = state.later and state.later.at_cut_offs_of(study.sample)
        state = replace(state, study=study, later=later, uncut=state.uncut or state.study)
        settings = {"indicator": state.indicator, "suite": state.suite} | settings
    origin = state.origin
    if origin_of(settings.get("stress")):
        settings["stress"] = stress(state.study, settings["stress"])
    if isinstance(settings.get("stress"), Scenario):
        origin = settings["stress"]
        settings["stress"] = origin.spec
    checked = {name: _checked(state, name, value) for name, value in settings.items()}
    new = replace(state, **checked)
    if origin and is_match(origin) and origin._study is not new.study and origin.spec == new.stress:
        # At another cut-off it is still a match, with the later table's sampling error.
        origin = stress(new.study, kept_spec(origin), notes=origin._notes)
    is_current = origin and origin._study is new.study and origin.spec == new.in_force
    new = replace(new, origin=origin if is_current else None)
    if "features" in checked and "pair" not in checked and not {*new.pair} <= {*new.features}:
        new = replace(new, pair=())
    return replace(new, features=_with_needed_cards(new, state.stress))


def _with_needed_cards(state: State, earlier: Spec) -> tuple[str, ...]:
    """A feature that gets a stress, or an axis of the surface, gets a card too."""
    lacking = [
        key
        for key in state.stress
        if key in state.study.table.features
        and key not in state.features
        and key not in earlier
        and not is_match(state.origin)
        and position_of(state.stress, key) is not None
    ]
    added = lacking if len(lacking) <= MOST_NEW_CARDS else []
    features = tuple(dict.fromkeys([*state.features, *state.pair, *added]))
    if len(features) > MOST_CARDS:
        raise ValueError(
            f"the widget shows at most {MOST_CARDS} features, not {len(features):,}; "
            "choose fewer, or get them all as a table from audit.curves()"
        )
    return features


def _checked(state: State, name: str, value: Any) -> Any:
    study = state.study
    if name in SWITCHES:
        if not isinstance(value, bool | np.bool_):
            raise TypeError(f"{name} is True or False, not {value!r}")
        return bool(value)
    match name:
        case "stress":
            return study.checked(value)
        case "features":
            return _names(study, value)
        case "let_move":
            return tuple(
                dict.fromkeys(study.table.features[f].column for f in _names(study, value))
            )
        case "pair":
            pair = _names(study, value)
            if len(pair) not in (0, 2):
                raise ValueError(f"pair names the surface's two features, not {list(pair)}")
            return pair
        case "indicator":
            study.indicator(value)
            return value
        case "view":
            if value not in list(state.tabs):
                raise unknown("view", value, list(state.tabs))
            return value
        case "suite":
            if not isinstance(value, Suite | None):
                raise TypeError(f"suite is an ew.Suite, not {type(value).__name__}; see Suite.load")
            suite = Suite({}) if value is None else value
            measured(study, suite, group=None)
            return suite
        case "label":
            return _class(study, value)
        case "model" | "group":
            keys_of(study.sample, study.indicator(plainest(study.sample)), **{name: value})
            return None if value is None else text_of(value)
    raise TypeError(f"the widget has no setting {name!r}")


def _names(study: Study, value: Any) -> tuple[str, ...]:
    if value is None or (isinstance(value, list | tuple) and not value):
        return ()
    return tuple(dict.fromkeys(feature.name for feature in study.table.select(value)))


def _class(study: Study, label: Any) -> Any:
    if label is None:
        return None
    outcomes = study.sample.outcomes
    if study.task == "multiclass":
        return outcomes.classes[outcomes.class_position(label)]
    if study.task == "binary" and outcomes.class_position(label) == 1:
        return None
    if not outcomes.models:
        raise ValueError(
            "label chooses a class of the predictions, and this audit has only metrics"
        )
    fix = "; to study the other class, pass positive=… to explore" * (study.task == "binary")
    raise ValueError(f"label chooses a class in a multiclass audit; this one is {study.task}{fix}")
