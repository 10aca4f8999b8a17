"""The weights view: how few rows carry a stress."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from ethik_widget.analysis.scenario import Scenario, row_weights
from ethik_widget.analysis.study import Study
from ethik_widget.charts.axes import value_axis
from ethik_widget.charts.description import Band, Chart, LegendEntry, Line, Mark, Panel
from ethik_widget.charts.palette import ACCENT
from ethik_widget.charts.terms import caption
from ethik_widget.engine.arrays import Floats
from ethik_widget.engine.rows.sorting import HALF, weight_carried
from ethik_widget.engine.rows.vectors import reduce
from ethik_widget.indicators.keys import keys_of, plainest
from ethik_widget.stress import formats


def in_group(study: Study, group: Any) -> Any:
    """A mask of the rows of a group, or of all rows for None."""
    sample = study.sample
    return sample.rows_of(keys_of(sample, study.indicator(plainest(sample)), group=group)[0].group)


def rests_on(study: Study, scenario: Scenario, group: Any) -> tuple[int, float]:
    """How many rows a group has, and their effective sample size under the stress."""
    rows, whole, squares = reduce(_sizes, row_weights(scenario), in_group(study, group))
    return int(rows), float(whole**2 / squares) if squares else 0.0


def _sizes(weights: Floats, marks: Any) -> tuple[int, float, float]:
    own = weights if marks.all() else weights[marks]
    return len(own), own.sum(), float(own @ own)


def weights_table(study: Study, scenario: Scenario, group: Any = None) -> pd.DataFrame:
    """The share of the weight on the heaviest `rows`, before (`baseline`) and under the stress."""
    marks, unstressed = in_group(study, group), study.sample.weights
    n = rests_on(study, scenario, group)[0]
    # Dense among the heaviest rows, where the curve turns, and exact at half of the weight.
    spread = np.r_[np.geomspace(1, n, 30), np.linspace(0, n, 51)].round().astype(int)
    after, half = weight_carried(row_weights(scenario), marks, spread)
    rows = np.union1d(spread, half)
    before = rows / n if unstressed is None else weight_carried(unstressed, marks, spread)[0](rows)
    return pd.DataFrame({"rows": rows, "share": rows / n, "baseline": before, "value": after(rows)})


def weights_chart(table: pd.DataFrame, study: Study, scenario: Scenario) -> Chart:
    """The further the curve bows from the unstressed one, the fewer rows the stress rests on."""
    share, before, after = (table[name].to_numpy() for name in ("share", "baseline", "value"))
    hover = [
        f"The heaviest {count:,} row{'s' * (count != 1)} ({formats.percent(part)})\n"
        f"Share of the weight: {formats.change(was, now, 'share')}"
        for count, part, was, now in zip(table["rows"], share, before, after, strict=True)
    ]
    marks: list[Mark] = [
        Band("gain", share, before, after, ACCENT, 0.12),
        Line("before", share, before, "muted", 1.5),
        Line("after", share, after, ACCENT, hover=hover),
    ]
    half = share[np.argmax(after >= HALF)]
    reading = (
        f"Half of the weight is on {formats.percent(half)} of the rows; "
        f"the heaviest row has {formats.percent(after[1])}"
    )
    x = value_axis([0, 1], "share", "Rows, the heaviest first", margin=0)
    y = value_axis([0, 1], "share", "Share of the weight", zero=True, grid=True, margin=0.02)
    panel = Panel("weights", x, y, marks, subtitle=reading, summary=reading)
    legend = [LegendEntry("no stress", "muted"), LegendEntry("under the stress", ACCENT)]
    return Chart([panel], legend=legend, caption=caption(scenario))
