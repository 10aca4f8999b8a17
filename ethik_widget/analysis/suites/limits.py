"""`Limit`: a range for an indicator's value or its change, by scenario and by model."""

import math
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import Any

from ethik_widget.inputs.names import quoted, text_of

BASELINE = "baseline"
VALUE, CHANGE, RELATIVE_CHANGE = KINDS = ("value", "change", "relative change")
Ends = tuple[float | None, float | None]
_EXAMPLE = "write (0.6, None) for at least 0.6, or (None, 0.1) for at most 0.1"


@dataclass(frozen=True, repr=False)
class Limit:
    """A range that an indicator must stay in. A pair `(low, high)` is short for `Limit(low, high)`.

    Args:
        low, high: its ends; None leaves a side free.
        on: "value"; or "change" or "relative change" (the change over the baseline), which are
            judged by the paired band and do not apply to the baseline.
        scenarios, models: the names of those that it applies to; by default all.

    >>> ew.Limit(-0.1, on="relative change", scenarios="adverse")
    Limit(-0.1, None, on='relative change', scenarios=['adverse'])
    """

    low: float | None = None
    high: float | None = None
    _: KW_ONLY
    on: str = VALUE
    scenarios: Any = None
    models: Any = None

    def __post_init__(self) -> None:
        if self.on not in KINDS:
            raise ValueError(f"a limit is on {', '.join(map(repr, KINDS))}; not {quoted(self.on)}")
        ends = dict(zip(("low", "high"), _checked_ends(self.low, self.high), strict=True))
        names = {part: _names(part, getattr(self, part)) for part in ("scenarios", "models")}
        for name, value in (ends | names).items():
            object.__setattr__(self, name, value)
        if self.on != VALUE and BASELINE in (self.scenarios or ()):
            raise ValueError(f"the baseline has no {self.on}; name only other scenarios")

    def __repr__(self) -> str:
        options = [f"on={self.on!r}"] * (self.on != VALUE)
        names = {"scenarios": self.scenarios, "models": self.models}
        options += [f"{part}={list(own)!r}" for part, own in names.items() if own]
        return f"Limit({', '.join([repr(self.low), repr(self.high), *options])})"


def ends_of(limit: Limit) -> Ends:
    return limit.low, limit.high


def is_plain(limit: Limit) -> bool:
    """Whether a pair says all of it."""
    return limit == Limit(limit.low, limit.high)


def applies(limit: Limit, scenario: str, model: str | None) -> bool:
    in_scenario = scenario in limit.scenarios if limit.scenarios else True
    of_model = model in limit.models if limit.models else True
    return in_scenario and of_model and (limit.on == VALUE or scenario != BASELINE)


def limits_of(asked: Any) -> list[Limit]:
    """From a pair, a `Limit`, or a list of those."""
    if isinstance(asked, Limit):
        return [asked]
    is_listed = isinstance(asked, tuple | list) and len(asked) > 0
    if is_listed and all(isinstance(one, Limit | tuple | list) for one in asked):
        return list(dict.fromkeys(limit for one in asked for limit in limits_of(one)))
    if not (is_listed and len(asked) == 2):
        raise TypeError(f"it is a pair or an ew.Limit, not {quoted(asked)}; {_EXAMPLE}")
    return [Limit(*asked)]


def tightest(limits: Iterable[Limit]) -> Ends:
    """The range that all of these allow."""
    own = list(limits)
    return (
        max((one.low for one in own if one.low is not None), default=None),
        min((one.high for one in own if one.high is not None), default=None),
    )


def _checked_ends(*ends: Any) -> Ends:
    for end in ends:
        if end is not None and (isinstance(end, bool) or not isinstance(end, Real) or end != end):
            raise TypeError(f"an end of a limit is {quoted(end)}, and no number; {_EXAMPLE}")
    free = (None, -math.inf), (None, math.inf)
    low, high = (None if end in own else float(end) for end, own in zip(ends, free, strict=True))
    if (low, high) == (None, None) or math.inf in (low, -(high or 0)):
        raise ValueError(f"the limit has no side that is a number; {_EXAMPLE}")
    if low is not None and high is not None and low > high:
        raise ValueError(f"a limit is (low, high), and {low:g} is above {high:g}")
    return low, high


def _names(part: str, asked: Any) -> tuple[str, ...] | None:
    if asked is None:
        return None
    listed = [asked] if isinstance(asked, str) or not isinstance(asked, Iterable) else list(asked)
    if not listed:
        raise ValueError(f"a limit with no {part} would check nothing; pass None for all of them")
    return tuple(dict.fromkeys(map(text_of, listed)))
