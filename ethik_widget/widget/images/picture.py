"""The picture that a notebook stores of the image widget. It withholds what a saved page does."""

import numpy as np

from ethik_widget.analysis.images.maps import Changes
from ethik_widget.analysis.scenario import row_weights
from ethik_widget.charts.description import Chart
from ethik_widget.charts.screen.privacy import (
    check_enough_rows,
    hidden_maps,
    rare_classes,
    scenario_reveals_rows,
    thin_values,
    too_few,
)
from ethik_widget.charts.views.maps import Maps
from ethik_widget.widget.images.state import ImageSnapshot, ImageState


def picture(snapshot: ImageSnapshot) -> Chart:
    """The maps, with the region's numbers in their caption."""
    state, study = snapshot.state, snapshot.state.images.study
    check_enough_rows(study, state.group)
    said = None
    if state.has_region:
        scenario, measures = (
            snapshot.region.scenario,
            study.measures(state.indicator, **state.selectors),
        )
        if thin_values(measures, row_weights(scenario)).any() or scenario_reveals_rows(scenario):
            said = ["The region's numbers are withheld, since they rest on a few images."]
    return snapshot.with_region(_Withholding(state, snapshot.maps), said)


class _Withholding(Maps):
    def __init__(self, state: ImageState, whole: Maps) -> None:
        super().__init__(state.images, whole.indicator, **state.selectors)
        study, self._whole = state.images.study, whole
        rare = rare_classes(study, state.model, state.group)
        measures = study.measures(whole.indicator, **state.selectors)
        self._hidden = hidden_maps(study, measures, self.labels, rare)
        self.means = whole.means.copy()
        self.means[[label in rare for label in self.labels]] = 0.0

    def _compute(self, tau: float | None) -> Changes:
        changes = self._whole.at(tau)
        is_hidden = self._hidden[:, None, None] | too_few(changes.rests_on)
        return changes._replace(value=np.where(is_hidden, np.nan, changes.value))
