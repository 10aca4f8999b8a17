"""The segments where an indicator is worst: sought on some rows, and checked on the others."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ethik_widget.analysis.segments.bins import Binned
from ethik_widget.analysis.segments.rules import Rules
from ethik_widget.analysis.study import Study
from ethik_widget.engine.arrays import Floats, Mask
from ethik_widget.indicators.measures import Measures
from ethik_widget.inference.clusters import ClusterWeights, split
from ethik_widget.inference.intervals import check_level, margins
from ethik_widget.inference.noise import Effects, degrees_of_freedom
from ethik_widget.inputs.names import is_count, quoted
from ethik_widget.inputs.table.segment import Segment
from ethik_widget.messages import advice, in_python, say
from ethik_widget.progress import Checkpoint, no_op, progress

COLUMNS = ("segment", "rows", "share", "value", "rest", "difference", "low", "high", "confirmed")
_SEEN = 0.6
# A difference has a band only if each of its sides rests on so many unseen rows, and clusters.
_FEWEST_ROWS, _FEWEST_CLUSTERS = 10, 4


def segments(
    study: Study,
    indicator: Any,
    *,
    features: Any = None,
    n: int = 5,
    max_conditions: int = 3,
    min_rows: int = 50,
    direction: str | None = None,
    model: str | None = None,
    label: Any = None,
    group: Any = None,
    band: float = 0.95,
    checkpoint: Checkpoint = no_op,
) -> pd.DataFrame:
    for name, count in {"n": n, "max_conditions": max_conditions, "min_rows": min_rows}.items():
        if not is_count(count, 1):
            raise ValueError(f"{name} is a whole number of 1 or more, not {quoted(count)}")
    if direction not in (None, "min", "max"):
        raise ValueError(f'direction must be "min" or "max", not {direction!r}')
    if (level := check_level(band)) is None:
        raise ValueError("a segment is confirmed by its band; pass a level, such as band=0.95")
    chosen, key = study.indicator(indicator), {"model": model, "label": label, "group": group}
    if chosen.needs_bootstrap:
        lack = f"segments need each row's part in the value, which the function {chosen.name} hides"
        raise ValueError(say("refusal", lack, advice("; choose a built-in indicator")))
    whole, held = study.single(chosen, **key), study.held.single(chosen, **key)
    if not math.isfinite(baseline := float(whole.baseline[0])):
        fix = in_python("; choose another indicator, class or group", "; choose another")
        raise ValueError(say("refusal", f"{chosen.name!r} is undefined on these rows", fix))
    way = direction or chosen.worse_from(baseline)
    signs = (1, -1) if way is None else (1 if way == "max" else -1,)

    seen, unseen = split(held.sample.clusters, held.sample.table.n_rows, _SEEN)
    search = _search(study.held, held, features, seen, signs, max_conditions, min_rows, checkpoint)
    found = [
        one for _, one in zip(progress(range(n), n, "Segments", checkpoint), search, strict=False)
    ]
    # Each has a share of the risk that any is confirmed by chance.
    strict = 1 - (1 - level) * min(2 / max(len(found), 1), 1)

    def line(one: tuple[Segment, int]) -> tuple[Any, ...]:
        segment, sign = one
        inside = study.held.table.values(segment) > 0
        change, noise = _difference(held, study.held.base_weights * unseen, inside)
        (below, above), sure = (
            margins(noise, own) if noise else (math.nan, math.nan) for own in (level, strict)
        )
        is_confirmed = bool(change > sure[0] if sign > 0 else change < -sure[1])
        checked = change, change - below, change + above, is_confirmed
        return segment, *_on_all_rows(study, whole, segment), *checked

    lines = sorted(study.each(line, found), key=lambda one: not one[-1])
    table = pd.DataFrame(lines, columns=list(COLUMNS), dtype=object)
    return table.astype(dict.fromkeys(COLUMNS[1:], float) | {"rows": int, "confirmed": bool})


def _search(
    study: Study,
    measures: Measures,
    features: Any,
    seen: Mask,
    signs: tuple[int, ...],
    max_conditions: int,
    min_rows: int,
    checkpoint: Checkpoint,
) -> Iterator[tuple[Segment, int]]:
    """The best rule, then the best on the rows that it leaves, and so on."""
    table, base = study.table, study.base_weights * _in_group(measures)
    rows = np.flatnonzero(seen & (base > 0))
    names = dict.fromkeys(feature.column for feature in table.select(features))
    if not names:
        raise ValueError("there is no feature to search; name one, or pass features=None for all")
    # With no stress `psi` is 0 everywhere, so no rows stand out.
    if len(rows) < 2 * _FEWEST_ROWS or measures.indicators[0].against_baseline:
        return
    columns = [Binned.of(table, name, rows) for name in names if not isinstance(name, Segment)]
    rules, left = Rules(columns, rows), np.ones(len(rows), bool)
    least = max(min_rows * len(rows) / np.count_nonzero(base), _FEWEST_ROWS)
    while left.sum() > 2 * least:
        weights = study.base_weights * seen
        weights[rows[~left]] = 0
        shares = weights / weights.sum()
        effects, own = np.nan_to_num(_effects(measures, shares)[rows]), shares[rows]
        # Sought both ways, a rule ties with its opposite, and the smaller of them is the finding.
        sizes = least, left.sum() / 2 if signs[1:] else left.sum() - least
        each = {s: rules.best(s * effects, own, sizes, max_conditions, checkpoint) for s in signs}
        scores = {sign: one for sign, one in each.items() if one}
        if not scores:
            return
        sign = max(scores, key=lambda way: scores[way].score)
        rule, inside = scores[sign].rule, rules.mask(scores[sign].rule)
        is_new = left[inside].mean() > 0.5
        left &= ~inside
        segment = Segment(
            {
                table.label_of(columns[at].column.name): columns[at].condition(bins)
                for at, bins in rule
            }
        )
        if is_new and np.count_nonzero(table.values(segment) * base) >= min_rows:
            yield segment, sign


def _in_group(measures: Measures) -> Any:
    """The rows that a group's value is about. A gap is about all of them."""
    group = None if measures.indicators[0].of_groups else measures.keys[0].group
    return measures.sample.rows_of(group)


def _effects(measures: Measures, shares: Floats) -> Floats:
    with np.errstate(all="ignore"):
        influence = np.where(shares > 0, measures.influence(0, shares), 0.0)
        return np.asarray(shares * (influence - shares @ influence))


def _difference(measures: Measures, weights: Floats, inside: Mask) -> tuple[float, Any]:
    """The value inside minus that outside, and its noise if the rows can tell it."""
    values, sides, is_sound = [], [], True
    for own in (weights * inside, weights * ~inside):
        if not own.any():
            return math.nan, None
        shares = own / own.sum()
        squares, clusters = shares**2, ClusterWeights.plain(measures.sample.clusters, shares)
        values.append(float(measures.evaluate(shares * len(shares))[0]))
        sums = measures.means(shares), measures.support_ess(shares)
        is_sound &= measures.rests_on(*sums, 1 / squares.sum())[0] >= _FEWEST_ROWS
        is_sound &= clusters is None or clusters.effective >= _FEWEST_CLUSTERS
        degrees = degrees_of_freedom(squares.sum(), squares @ squares)
        sides.append(Effects(_effects(measures, shares), 0.0, degrees, clusters))
    change = values[0] - values[1]
    is_known = is_sound and math.isfinite(change)
    return change, sides[0].plus(sides[1].times(-1)).noise if is_known else None


def _on_all_rows(study: Study, measures: Measures, segment: Segment) -> list[Any]:
    """Its rows, its share of the weight, and the values inside and outside."""
    inside, weights = study.table.values(segment), study.base_weights
    counted = weights * _in_group(measures)

    def value(marks: Floats) -> float:
        own = weights * marks
        return float(measures.evaluate(own / (own.sum() / len(own)))[0])

    return study.together(
        lambda: int((inside * counted > 0).sum()),
        lambda: float(inside @ counted / counted.sum()),
        lambda: value(inside),
        lambda: value(1 - inside),
    )
