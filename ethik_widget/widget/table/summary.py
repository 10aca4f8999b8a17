"""The slower half of the side panel: bands, indicators with no formula, and what else moved."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from ethik_widget.analysis.readings import read_solution
from ethik_widget.analysis.scenario import shift_table
from ethik_widget.charts.description import to_wire
from ethik_widget.charts.views.distribution import distribution_chart, distribution_table
from ethik_widget.charts.wording import show_mean, show_value
from ethik_widget.indicators.status import STATUSES
from ethik_widget.widget.jobs import Checkpoint
from ethik_widget.widget.table.catalog import listed_as
from ethik_widget.widget.table.moment import Moment

SHIFTS_LISTED = 5
# In standard deviations.
SMALLEST_SHIFT = 0.005


def summary_answer(moment: Moment, checkpoint: Checkpoint, *, bootstrap: bool) -> dict[str, Any]:
    """Without `bootstrap`, a chosen indicator with no formula is left without its band."""
    state, chosen = moment.state, moment.scene.measures[0]
    values = []
    for measures in moment.scene.measures:
        checkpoint()
        band = state.band if measures.smooth or (bootstrap and measures is chosen) else None
        read = read_solution(measures, moment.scenario._solution, band, checkpoint)
        values += [
            show_value(measures, at, float(value), STATUSES[status], (float(low), float(high)))
            for at, (value, low, high, _, _, status) in enumerate(zip(*read, strict=True))
        ]
    checkpoint()
    table = distribution_table(state.study, moment.scenario, **state.one_group)
    distribution = to_wire(distribution_chart(table, state.study, moment.scenario))
    checkpoint()
    return {
        "version": moment.version,
        "more": state.bands and not (chosen.smooth or bootstrap),
        "values": values,
        "distribution": distribution,
        "shifts": list(islice(_shifts(moment), SHIFTS_LISTED)) if state.stress else [],
    }


def _shifts(moment: Moment) -> Iterator[dict[str, Any]]:
    """The feature that moved most in each column that the stress does not name."""
    study = moment.state.study
    features = study.table.features
    seen = {features[key].column if key in features else key for key in moment.state.stress}
    table = shift_table(moment.scenario)
    for name, before, after, shift in table.itertuples(index=False):
        if not abs(shift) >= SMALLEST_SHIFT:
            return
        if features[name].column not in seen and listed_as(study.table, name) == name:
            seen.add(features[name].column)
            text = " → ".join(show_mean(study.sliders[name], mean) for mean in (before, after))
            yield {"feature": name, "text": text, "shift": shift}
