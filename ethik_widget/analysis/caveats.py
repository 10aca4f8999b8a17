"""Why a status is not `ok`: the row, the level or the count, and what to do about it."""

import math

from ethik_widget.analysis.study import Study
from ethik_widget.indicators.measures import Measures
from ethik_widget.indicators.status import FEWEST_EVENTS, FEWEST_ROWS, falls_short
from ethik_widget.inputs.names import text_of
from ethik_widget.stress import formats
from ethik_widget.stress.constraints import Constraint
from ethik_widget.stress.solution import Solution


def caveat(
    study: Study,
    solution: Solution,
    status: str,
    measures: Measures | None = None,
    k: int = 0,
    *,
    names_rows: bool = True,
) -> str:
    """The cause of a key's status, or of the whole sample's; empty if it is `ok`.

    Without `names_rows`, the text gives away no row and no rare level.
    """
    fit = solution.fit
    if status == "outlier" and (row := fit.dominant_row):
        constraint = solution.constraints[row.constraint]
        which = f"Row {text_of(study.table.label_at(row.id))}" if names_rows else "One row"
        return (
            f"{which} lies so far out that it alone sets much of {constraint.title} (leverage "
            f"{row.leverage:.2f}). Check that row; if it is sound, {_remedy(study, constraint)}."
        )
    if status == "long tail" and (unseen := fit.unseen_row):
        constraint = solution.constraints[unseen.constraint]
        return (
            f"To move {constraint.title}, the stress leans on a tail that the test set has barely "
            f"seen: its last row lies {unseen.deviations:.1f} standard deviations out. More rows "
            f"help little; {_remedy(study, constraint)}."
        )
    if status != "few rows":
        return ""
    if fit.is_stressed and (level := fit.thin_level):
        title = solution.constraints[level.constraint].title if names_rows else "a rare level"
        return (
            f"The stress rests on {_rows(level.rows)}, on the rare side of {title}, with "
            f"{formats.percent(level.share)} of the weight. Ask less of it, or merge rare levels."
        )
    return _few_rows(study, solution, measures, k)


def _few_rows(study: Study, solution: Solution, measures: Measures | None, k: int) -> str:
    def counts(one: Solution) -> tuple[float, float]:
        if measures is None:
            return one.tilt.ess, math.inf
        sums = measures.means(one.weights), measures.support_ess(one.weights)
        rows, events = measures.counts(*sums, one.tilt.ess)
        return rows[k], events[k]

    (rows, events), before = counts(solution), counts(study.unstressed)
    was_enough = not (falls_short(before[0], FEWEST_ROWS) or falls_short(before[1], FEWEST_EVENTS))
    fix = "Ease the stress." if was_enough else "It takes a larger test set."
    if (
        not was_enough
        and measures
        and (measures.keys[k].group or measures.indicators[k].comparison)
    ):
        fix = "Merge small groups, or audit a larger test set."
    if falls_short(rows, FEWEST_ROWS):
        of = " of its rarest kind" * bool(measures and measures.indicators[k].supports)
        return f"In effect this rests on {_rows(rows)}{of}, and {FEWEST_ROWS} are needed. {fix}"
    if falls_short(events, FEWEST_EVENTS):
        needed = f"and {FEWEST_EVENTS} are needed"
        return f"The rarer outcome has in effect {_rows(events)}, {needed}. {fix}"
    return "This is undefined here: there is nothing to divide by, or no row to compute it on."


def _remedy(study: Study, constraint: Constraint) -> str:
    """Ranks only change what a τ does, so they are no remedy for other asks."""
    key = constraint.key
    if key in study.table.features and not (study.sliders[key].ranked or study.sample.is_lazy):
        return f"ease the stress, or move {key} by a τ with scale={{{key!r}: 'rank'}}"
    return "ease the stress"


def _rows(count: float) -> str:
    # Rounded down, so that 29.6 does not read as the 30 that are needed.
    whole = math.floor(count + 1e-6)
    return f"{whole:,} row{'s' * (whole != 1)}"
