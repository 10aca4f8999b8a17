"""The view on screen, as a figure for files and as a message for the page."""

from typing import Any

import pandas as pd

from ethik_widget.analysis.holds import held_spec, named_columns
from ethik_widget.analysis.paths import with_tau
from ethik_widget.analysis.readings import carry_on
from ethik_widget.analysis.surface import surface
from ethik_widget.analysis.tables import in_user_units
from ethik_widget.charts.description import to_wire
from ethik_widget.charts.figure import Figure
from ethik_widget.charts.views.influence import influence_data
from ethik_widget.charts.views.ranking import ranking_chart
from ethik_widget.charts.views.surface import surface_chart
from ethik_widget.charts.views.tables import VIEWS, table_figure
from ethik_widget.inputs.names import text_of
from ethik_widget.stress import formats
from ethik_widget.widget.jobs import Checkpoint
from ethik_widget.widget.table.catalog import kept_ranking
from ethik_widget.widget.table.influence import Influence
from ethik_widget.widget.table.moment import Moment
from ethik_widget.widget.wire import explain

# The page gets the curves that are ready after this many seconds, and asks for the rest.
SLICE = 0.5
HEAVIEST_ROWS = 10
MOST_COLUMNS = 40


def view_figure(moment: Moment, view: str | None, checkpoint: Checkpoint = carry_on) -> Figure:
    """Any view of `Audit.figure`, from the tables that the page has already asked for."""
    state = moment.state
    view = state.view if view is None else view
    if view == "influence":
        if not state.features:
            raise ValueError('there is no card to draw; choose some, as in w.features = ["age"]')
        influence = Influence(moment, checkpoint)
        influence.work()
        tables: dict[str, Any] = influence.tables()
        data = in_user_units(influence_data(**tables), state.study.table)
        return Figure(influence.chart(tables), data)
    if view == "ranking":
        table = kept_ranking(state, moment.memo, checkpoint)
        return Figure(ranking_chart(table, state.study), table)
    if view == "surface":
        table = _surface(moment, checkpoint)
        data = in_user_units(table, state.study.table)
        return Figure(surface_chart(table, state.study, scenario=moment.scenario), data)
    shown = {"features": list(state.features) or None, "indicator": state.indicator}
    return table_figure(
        state.study, VIEWS.behind(view), stress=moment.scenario, **shown, **state.one_group
    )


def view_answer(moment: Moment, checkpoint: Checkpoint, seconds: float = SLICE) -> dict[str, Any]:
    state = moment.state
    answer = {"version": moment.version, "scene": moment.scene.serial, "more": False, "chart": None}
    if state.view == "influence":
        return answer | (_cards(moment, checkpoint, seconds) if state.features else {})
    if state.view == "surface" and not state.axes:
        return answer | {"message": "A surface needs two features: add a card."}
    chart = view_figure(moment, None, checkpoint).chart
    rows = {"table": _heaviest(moment)} if state.view == "rows" else {}
    return answer | {"chart": to_wire(chart), **rows}


def _cards(moment: Moment, checkpoint: Checkpoint, seconds: float) -> dict[str, Any]:
    influence, scene = Influence(moment, checkpoint), moment.scene
    try:
        progress: dict[str, Any] = {"more": influence.work(seconds, drafts=True)}
    except Exception as error:  # A model that fails must not take the other curves with it.
        progress = {"error": explain(error)}
    tables: dict[str, Any] = influence.tables()
    checkpoint()
    chart = influence.chart(tables, scene.y_range if moment.state.stress else None)
    scene.y_range = chart.panels[0].y.domain
    checkpoint()
    drawn = tables["curves"]
    # Among many held levels some row always stands alone, which no rank scale would mend.
    alone = drawn if tables["baseline"] is None else tables["baseline"]
    moving = drawn[(drawn["status"] != "infeasible") & (drawn["tau"] != 0)]
    reach = moving.groupby("feature", observed=True)["tau"].nunique()
    return {
        "chart": to_wire(chart),
        **progress,
        "waiting": influence.waiting(),
        "dominated": list(set(alone["feature"][alone["status"] == "outlier"])),
        "blocked": [feature for feature in moment.state.features if not reach.get(feature, 0)],
    }


def _surface(moment: Moment, checkpoint: Checkpoint) -> pd.DataFrame:
    state = moment.state
    if not state.axes:
        raise ValueError('a surface needs two features; choose them, as in w.pair = ["age", "bmi"]')
    # The grid takes the place of the two sliders, so it stays the same wherever they are.
    centred = with_tau(with_tau(state.stress, state.axes[0], 0.0), state.axes[1], 0.0)
    given = held_spec(state.study, centred) if state.hold_others else centred
    key = (state.study, state.axes, state.indicator, repr(given), *state.one_group.values())
    return moment.memo.get(
        key,
        lambda: surface(
            state.study,
            state.axes[0],
            state.axes[1],
            state.indicator,
            given=given,
            checkpoint=checkpoint,
            **state.one_group,
        ),
    )


def _heaviest(moment: Moment) -> dict[str, Any]:
    state = moment.state
    if moment.scenario.ess >= state.study.table.n_rows * (1 - 1e-9):
        return {"header": [], "rows": [], "note": "Every row weighs the same until a slider moves."}
    rows = moment.scenario.rows(HEAVIEST_ROWS)
    names = [text_of(label) for label in rows.columns]
    stressed = named_columns(state.study.table, state.stress)
    order = sorted(range(1, len(names)), key=lambda at: names[at] not in stressed)[:MOST_COLUMNS]
    cells = [
        [_cell(index), f"{formats.number(row[0])}×", *(_cell(row[at]) for at in order)]
        for index, row in zip(rows.index, rows.itertuples(index=False, name=None), strict=True)
    ]
    cut = f", in {MOST_COLUMNS} of their columns" if len(names) - 1 > MOST_COLUMNS else ""
    return {
        "header": ["row", "weight", *(names[at] for at in order)],
        "rows": cells,
        "note": f"The {len(cells)} heaviest rows{cut}",
    }


def _cell(value: Any) -> str:
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return ""
    if isinstance(value, pd.Timestamp):
        return value.tz_localize(None).isoformat(" ", "seconds").removesuffix(" 00:00:00")
    if isinstance(value, pd.Timedelta):
        return formats.duration(value.total_seconds(), 4)
    if pd.api.types.is_float(value) and not float(value).is_integer():
        return formats.number(float(value), 4)
    return formats.shorten(text_of(value), 80)
