"""From a band and a limit to a verdict. A pass takes all that the limit is about to be measured."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ethik_widget.analysis.caveats import left_out
from ethik_widget.analysis.readings import Readings, read_solution
from ethik_widget.analysis.study import Study
from ethik_widget.analysis.suites.limits import CHANGE, RELATIVE_CHANGE, VALUE, Ends, Limit, ends_of
from ethik_widget.indicators.indicator import Indicator
from ethik_widget.indicators.keys import Key
from ethik_widget.indicators.measures import Measures
from ethik_widget.indicators.status import FEW_ROWS, FEWEST_ROWS, INCOMPLETE, OK, falls_short
from ethik_widget.inputs.table.columns import OTHER
from ethik_widget.messages import Message, joined, say
from ethik_widget.progress import Checkpoint
from ethik_widget.stress.solution import Solution

PASS, UNCLEAR, FAIL = "pass", "unclear", "fail"
Band = tuple[float, float]
_ANYWHERE = (-math.inf, math.inf)
_BROKEN_BY_SMALL = say(
    "caveat", "A group that is too small to be compared breaks the limit, even by its wide band."
)
_NO_BASE = say("caveat", "Its baseline cannot be told from zero, so it has no relative change.")
_UNSOUND_BASE = say("caveat", "Its baseline cannot be relied on, so neither can its change.")


class Grounds(NamedTuple):
    """What one value's verdict can rest on, whatever the limit."""

    #: Where the whole value surely lies, with all that its band may not be trusted for left open.
    band: Band = _ANYWHERE
    may_pass: bool = False
    #: For a gap, the highest lower limit and the lowest upper one, with its small groups too.
    with_small: Band = _ANYWHERE
    #: What it leaves out.
    lacks: Message | None = None


class Verdict(NamedTuple):
    """`is_stopped` if it would pass but for a small group. `why` adds to what its numbers say."""

    word: str | None
    why: Message | None = None
    is_stopped: bool = False
    #: The limit that decides it; and the value and the band that were held against that.
    limit: Limit | None = None
    measured: tuple[float, float, float] | None = None
    #: Where the band crosses the limit, how many times the rows would settle it if the value held.
    more_rows: float = math.nan


def is_judged(group: Any, indicator: Indicator) -> bool:
    """A limit is on the whole sample. A gap to a reference has a value only for each group."""
    return group is None or indicator.of_groups is not None


def verdict_of(
    limits: Sequence[Limit], row: Any, grounds: Grounds, baseline: tuple[Any, Grounds]
) -> Verdict:
    """The worst of those of some limits, for one row of readings, with the baseline's beside it."""
    found = []
    for limit in limits:
        value, own = (
            (row.value, grounds) if limit.on == VALUE else _change(limit, row, grounds, *baseline)
        )
        one = _verdict(own, ends_of(limit))._replace(limit=limit, measured=(value, *own.band))
        if one.word == UNCLEAR and own.may_pass and not one.is_stopped:
            one = one._replace(more_rows=_rows_factor(value, own.band, limit))
        found.append(one)
    word = worst(one.word for one in found)
    # Of several, the one that is hardest to settle.
    return max(
        (one for one in found if one.word == word),
        key=lambda one: math.inf if math.isnan(one.more_rows) else one.more_rows,
        default=Verdict(None),
    )


def _change(
    limit: Limit, row: Any, grounds: Grounds, before: Any, baseline: Grounds
) -> tuple[float, Grounds]:
    """A change, with what its verdict can rest on: both of its sides must be sound."""
    value, band = row.change, (row.change_low, row.change_high)
    if limit.on == RELATIVE_CHANGE:
        value = value / before.value if before.value else math.nan
        if not (before.low > 0 or before.high < 0):
            return value, Grounds(lacks=_NO_BASE)
        ratios = np.outer(band, [1 / before.low, 1 / before.high])
        band = float(ratios.min()), float(ratios.max())
    if not (grounds.may_pass and baseline.may_pass):
        return value, Grounds(
            lacks=grounds.lacks or baseline.lacks or (_UNSOUND_BASE if grounds.may_pass else None)
        )
    return value, Grounds(band, True)


def _rows_factor(value: float, band: Band, limit: Limit) -> float:
    """A band narrows with the root of the rows. To fail, it need clear only the broken end."""
    factors = {
        end: ((value - band[0] if end < value else band[1] - value) / (end - value)) ** 2
        for end in ends_of(limit)
        if end is not None and end != value
    }
    is_on_it = len(factors) < sum(end is not None for end in ends_of(limit))
    if limit.low is not None and value < limit.low:
        return factors[limit.low]
    if limit.high is not None and value > limit.high:
        return factors[limit.high]
    return math.nan if is_on_it else max(factors.values())


def _verdict(grounds: Grounds, limit: Ends) -> Verdict:
    floor = -math.inf if limit[0] is None else limit[0]
    ceiling = math.inf if limit[1] is None else limit[1]

    def is_outside(low: float, high: float) -> bool:
        return high < floor or low > ceiling

    low, high = grounds.band
    if is_outside(low, high):
        return Verdict(FAIL)
    if not (grounds.may_pass and floor <= low and high <= ceiling):
        return Verdict(UNCLEAR, grounds.lacks)
    if is_outside(*grounds.with_small):
        return Verdict(UNCLEAR, _BROKEN_BY_SMALL, True)
    return Verdict(PASS)


def worst(verdicts: Iterable[Any]) -> str | None:
    present = set(verdicts)
    return next((one for one in (FAIL, UNCLEAR, PASS) if one in present), None)


def grounds_of(
    study: Study,
    measures: Measures,
    solution: Solution,
    read: Readings,
    level: float,
    checkpoint: Checkpoint,
) -> list[Grounds]:
    """For each key of the `read`ings."""

    def of_key(k: int) -> Grounds:
        key, indicator = measures.entries[k]
        if not is_judged(key.group, indicator):
            return Grounds()
        band, status = (float(read.low[k]), float(read.high[k])), int(read.status[k])
        causes = left_out(measures, k, solution) if status in (FEW_ROWS, INCOMPLETE) else []
        if status in (FEW_ROWS, INCOMPLETE) and (sound := _sound_part(measures, k, solution)):
            own = read_solution(study.measures_at([(key, sound)]), solution, level, checkpoint)
            band = float(np.minimum(band[0], own.low[0])), float(np.maximum(band[1], own.high[0]))
            status = int(own.status[0])
        lacks = joined(causes, " ") if causes else None
        if status == INCOMPLETE:
            return Grounds(_with_what_is_left_out(measures, k, band), lacks=lacks)
        if status != OK:
            return Grounds(lacks=lacks)
        return Grounds(band, not causes, lacks=lacks)

    found = study.each(of_key, range(len(measures.keys)))
    wider: dict[Key, Band] = {}
    for k, (key, indicator) in enumerate(measures.entries):
        if found[k].may_pass and indicator.comparison and (small := measures.omissions(k).small):
            if (whole := key._replace(group=None)) not in wider:
                wider[whole] = _with_small(
                    study, key, indicator, small, solution, level, checkpoint
                )
            found[k] = found[k]._replace(with_small=wider[whole])
    return found


def _sound_part(measures: Measures, k: int, solution: Solution) -> Indicator | None:
    """The indicator, less what its flag may be about; None if there is nothing to take away.

    Few events among many rows have an exact interval. A gap is at least that of its larger groups.
    """
    indicator = sound = measures.indicators[k]
    if indicator.counts_rows:
        # The events that were not seen may lie on the heaviest rows, so all are counted as those.
        exposure = measures.sample.exposure
        weights = solution.weights if exposure is None else solution.weights * exposure
        sound = replace(sound, exact_on=float(weights @ weights / weights.sum() / weights.max()))
    if indicator.comparison and indicator.across_groups:
        sizes = measures.sound_sizes(k, measures.support_ess(solution.weights), solution.tilt.ess)
        # A pool's value lies between its members' only if it is a mean.
        is_mean = indicator.counts_rows or (len(indicator.terms) == 1 and not indicator.summed)
        groups = [
            str(group)
            for group, is_small in zip(
                measures.groups(k), falls_short(sizes, FEWEST_ROWS), strict=True
            )
            if not is_small and (is_mean or group != OTHER or not measures.sample.all_groups)
        ]
        if 2 <= len(groups) < len(sizes):
            sound = replace(sound, comparison=replace(indicator.comparison, groups=tuple(groups)))
    return None if sound == indicator else sound


def _with_what_is_left_out(measures: Measures, k: int, band: Band) -> Band:
    """The band of an incomplete value, open on the side to which the rest could move it."""
    indicator, omitted, sample = measures.indicators[k], measures.omissions(k), measures.sample
    comparison = indicator.comparison
    if omitted.classes or indicator.side or (omitted.outcomes and comparison):
        return _ANYWHERE
    if omitted.outcomes:
        # Outcomes that are never negative can only add to a total.
        only_adds = not np.less(sample.outcomes.truth, 0).any()  # type: ignore[arg-type]
        return (band[0], math.inf) if only_adds else _ANYWHERE
    if comparison is None or comparison.reference is not None:
        return band
    return (-math.inf, band[1]) if comparison.ratio else (band[0], math.inf)


def _with_small(
    study: Study,
    key: Key,
    indicator: Indicator,
    small: tuple[str, ...],
    solution: Solution,
    level: float,
    checkpoint: Checkpoint,
) -> Band:
    assert indicator.comparison is not None
    if apart := study.sample.all_groups:
        study = study.on_same_rows(groups=apart, all_groups=None)
    whole = replace(
        indicator, comparison=replace(indicator.comparison, groups=None, tests=len(small))
    )
    groups = [None] if indicator.across_groups else small
    if indicator.comparison.reference == OTHER and apart:
        return _ANYWHERE
    measures = study.measures_at((key._replace(group=group), whole) for group in groups)
    read = read_solution(measures, solution, 1 - (1 - level) / len(groups), checkpoint)
    return float(np.fmax.reduce(read.low)), float(np.fmin.reduce(read.high))


def checked_limit(indicator: Indicator, limit: Limit) -> Limit:
    """A limit of 60 on a share would always fail, and one of 10 always pass."""
    lowest, highest = indicator.bounds
    if limit.on != VALUE:
        highest = highest - lowest if limit.on == CHANGE else math.inf
        lowest = -highest
    for end in ends_of(limit):
        if end is not None and not lowest <= end <= highest:
            hint = f"; write {end:g}% as {end / 100:g}" * (1 < abs(end) <= 100)
            what = "the change of " * (limit.on == CHANGE) + indicator.name
            raise ValueError(
                f"{what} lies in {lowest:g}…{highest:g}, so {end:g} is no limit for it{hint}"
            )
    return limit


def limit_doubt(indicator: Indicator, limit: Limit, values: Iterable[float]) -> Message | None:
    """The question for a limit that looks like a percentage, on a ratio or an unbounded share."""
    if limit.on == RELATIVE_CHANGE:
        # A fall of several times the whole is no limit that anyone means.
        end = next((end for end in ends_of(limit) if end is not None and not -2 < end < 5), None)
        return None if end is None else _question(indicator, end, "the relative change of the")
    if not (indicator.is_ratio or indicator.unit == "share"):
        return None
    least = 5 if indicator.is_ratio else 2
    largest = max((abs(value) for value in values if math.isfinite(value)), default=1.0)
    for end in ends_of(limit):
        if end is not None and (end if limit.on == VALUE else abs(end)) >= max(least, 4 * largest):
            return _question(indicator, end, "the" if limit.on == VALUE else "the change of the")
    return None


def _question(indicator: Indicator, end: float, which: str) -> Message:
    words = f"A limit of {end:g} on {which} {indicator.title} means {end:.0%}."
    question = f" Did you mean {end:g}%, which is {end / 100:g}?"
    return say("caution", words, question, subject=indicator.name)
