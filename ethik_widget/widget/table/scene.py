"""All that follows from the settings but not from the stress, so a drag makes none of it again."""

from typing import Any

import numpy as np

from ethik_widget.analysis.curves import curves
from ethik_widget.analysis.glance import Glancer
from ethik_widget.analysis.readings import Checkpoint
from ethik_widget.charts.palette import feature_colors
from ethik_widget.charts.screen.state import SWITCHES, State
from ethik_widget.charts.wording import show_mean
from ethik_widget.indicators.catalog import Indicator
from ethik_widget.indicators.keys import Key
from ethik_widget.indicators.measures import Measures
from ethik_widget.inputs.names import text_of
from ethik_widget.solver.arrays import Floats

# What the side panel lists before "Show more" is pressed, for several models and for one.
FOREMOST = {"accuracy", "rmse", "parity_gap"}
COMMON = FOREMOST | {"mean", "observed", "bias", "r2", "tpr", "fpr", "disparate_impact"}
# With more, the groups' own values wait for a pause.
MOST_GROUPS_IN_A_DRAG = 6
CARDS_PREPARED = 6


class Scene:
    """`measures` are the side panel's: the chosen indicator's, then the others'."""

    def __init__(self, state: State, serial: int, earlier: "Scene | None" = None) -> None:
        self.state, self.serial = state, serial
        study = state.study
        self.indicator = study.indicator(state.indicator)
        #: The user's own indicators so far, by name, which stay on the menu.
        self.custom: dict[str, Any] = dict(earlier.custom) if earlier else {}
        if callable(state.indicator):
            self.custom[self.indicator.name] = state.indicator
        others = [
            indicator
            for indicator in map(study.indicator, study.indicators)
            if indicator.name != self.indicator.name
            and not (state.label is None and self._per_class(indicator))
        ]
        # Indicators with no formula go apart, since their bands take a bootstrap.
        self.measures: list[Measures] = [study.measures(self.indicator, **state.selectors)] + [
            study.measures(part, **state.one_group)
            for part in ([i for i in others if not i.scorer], [i for i in others if i.scorer])
            if part
        ]
        groups = study.sample.groups
        few_groups = groups is None or len(groups.levels) <= MOST_GROUPS_IN_A_DRAG
        selectors = state.selectors if few_groups else state.one_group
        self._watched = (study, [self.indicator, *others], state.features, selectors)
        # A glancer holds summaries and a warm start, which a change of view need not lose.
        self.glancer: Glancer = (
            earlier.glancer
            if earlier and earlier._watched == self._watched
            else Glancer(*self._watched[:3], **selectors)
        )
        #: The y range that the cards have needed so far; it only grows, so that axes do not jump.
        self.y_range: tuple[float, float] | None = None
        self._ranked = {f: self._targets(f) for f in state.features if study.sliders[f].ranked}

    def prepare(self, checkpoint: Checkpoint) -> None:
        """Summarise the first cards' features, so that a drag on a long table starts at once."""
        for feature in self.state.features[:CARDS_PREPARED]:
            checkpoint()
            self.glancer.prepare(feature)

    def tau_at(self, feature: str, mean: float) -> float:
        """Where a feature's slider gives it this mean."""
        if feature in self._ranked:
            return float(np.interp(mean, *self._ranked[feature]))
        return self.state.study.sliders[feature].tau(mean)

    def _targets(self, feature: str) -> tuple[Floats, Floats]:
        curve = curves(self.state.study, feature, taus=41, group=None).drop_duplicates("tau")
        return curve["target"].to_numpy(), curve["tau"].to_numpy()

    def wire(self) -> dict[str, Any]:
        state, study = self.state, self.state.study
        colors = feature_colors(study.table)
        settings = {
            **{name: getattr(state, name) for name in (*SWITCHES, "model", "group", "view")},
            "features": list(state.features),
            "pair": list(state.axes),
            "indicator": self.indicator.name,
            "label": None if state.label is None else text_of(state.label),
        }
        offered = {
            i.name: i for i in map(study.indicator, [*study.indicators, *self.custom.values()])
        }
        return {
            "serial": self.serial,
            "settings": settings,
            "indicators": [self._describe(indicator) for indicator in offered.values()],
            "cards": [self._card(feature, colors[feature]) for feature in state.features],
            "lines": [self._line(key) for measures in self.measures for key in measures.keys],
        }

    def _per_class(self, indicator: Indicator) -> bool:
        return indicator.per_class and self.state.study.task == "multiclass"

    def _describe(self, indicator: Indicator) -> dict[str, Any]:
        return {
            "name": indicator.name,
            "title": indicator.title,
            "description": indicator.description,
            "share": indicator.is_share(self.state.study.task),
            "worse": indicator.worse,
        }

    def _card(self, name: str, color: str) -> dict[str, Any]:
        slider = self.state.study.sliders[name]
        share = slider.feature.unit == "share"
        return {
            "feature": name,
            "column": slider.feature.column,
            "color": color,
            "noun": "share" if share else "mean",
            "before": show_mean(slider, slider.mean),
            "ranked": slider.ranked,
            "rankable": not share,
        }

    def _line(self, key: Key) -> dict[str, Any]:
        state, sample = self.state, self.state.study.sample
        several_models = state.model is None and len(sample.outcomes.models) > 1
        if key.indicator == self.indicator.name:
            whole = "all rows" if sample.groups and not self.indicator.across_groups else None
            label = None if key.label is None else text_of(key.label)
            parts = [key.model, label, whole if key.group is None else key.group]
        else:
            parts = [key.model] if several_models else []
        return {
            "indicator": key.indicator,
            "of": " · ".join(part for part in parts if part is not None),
            "common": key.indicator in (FOREMOST if several_models else COMMON),
        }
