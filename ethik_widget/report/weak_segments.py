"""A report's section on where the model is weak."""

from collections.abc import Iterator

from ethik_widget.analysis.differences import Difference, change_words
from ethik_widget.analysis.segments.segments import segments
from ethik_widget.analysis.suites.limits import BASELINE
from ethik_widget.charts.screen.privacy import (
    WITHHELD,
    shown_features,
    thin_cells,
    without_near_twins,
)
from ethik_widget.report.blocks import Block, Cell, Heading, Paragraph, Table
from ethik_widget.report.shown import Shown
from ethik_widget.stress import formats

_MOST_INDICATORS, _SEGMENTS_EACH = 6, 3


def weak_segments(shown: Shown) -> Iterator[Block]:
    """The confirmed segments of the first few indicators that have limits."""
    keys = [
        k
        for k in shown.main
        if shown.limit(k)
        and not shown.indicators[k].needs_bootstrap
        and (row := shown.rows[BASELINE][k]).status != WITHHELD
        and row.value == row.value
    ]
    if not (rows := [row for k in keys[:_MOST_INDICATORS] for row in _rows(shown, k)]):
        return
    yield Heading("Where the model is weak")
    yield Paragraph(
        "These segments were sought on some of the rows, with no stress, and confirmed on the "
        "others. They have no part in the verdict.",
        True,
        True,
    )
    header = ["Indicator", "Segment", "In it", "In the rest", "Difference, on unseen rows"]
    yield Table(header, rows, [1.5, 3.2, 0.8, 0.8, 1.4], "left")


def _rows(shown: Shown, k: int) -> Iterator[list[Cell]]:
    study, key, indicator = shown.study, shown.keys[k], shown.indicators[k]
    which = {"model": key.model, "label": key.label, "group": key.group}
    table = segments(study, indicator, n=_SEGMENTS_EACH, band=shown.level, **which)
    found = list(table["segment"][table["confirmed"]])
    names = [one for one in shown_features(study, found) if one in found]
    names = without_near_twins(study, names)
    measures = study.measures_at([(key, indicator)])
    always, along = thin_cells(study, measures, names)
    sound = [name for name, thin in zip(names, along, strict=True) if not any(thin | always)]
    for _, row in table[table["segment"].isin(sound)].iterrows():
        numbers = row[["value", "rest", "difference", "low", "high"]].to_numpy(float)
        inside, rest, change, low, high = measures.for_readers(0, numbers).tolist()
        words, _, band = change_words(
            Difference(change, low, high, "ok"), indicator.unit
        ).partition(" (")
        yield [
            Cell(shown.title(k)),
            Cell(str(row["segment"]), f"{row['rows']:,} rows, {formats.percent(row['share'])}"),
            *(Cell(formats.quantity(value, indicator.unit)) for value in (inside, rest)),
            Cell(words, band.rstrip(")")),
        ]
