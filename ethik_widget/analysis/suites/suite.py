"""`Suite`: named scenarios, indicators and limits, with no data."""

import math
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass
from numbers import Real
from pathlib import Path
from typing import Any

from ethik_widget.analysis.scenario import Scenario
from ethik_widget.analysis.suites.files import load_suite, save_suite
from ethik_widget.indicators.indicator import IndicatorSpec
from ethik_widget.indicators.keys import built_in
from ethik_widget.inputs.limits import check_suite
from ethik_widget.inputs.names import quoted
from ethik_widget.stress.specs import Spec, asks_of
from ethik_widget.stress.storage import spec_to_json

BASELINE = "baseline"
LONGEST_NAME = 200
Limit = tuple[float | None, float | None]


class _Fixed(dict[Any, Any]):
    """Equals a dict, and refuses changes in place, which no widget could notice."""

    def _refuse(self, *_: Any, **__: Any) -> Any:
        raise TypeError(
            "a suite cannot be changed in place; make a new one, as in "
            'ew.Suite({**suite.scenarios, "severe": …}, limits=suite.limits)'
        )

    clear = pop = popitem = setdefault = update = __setitem__ = __delitem__ = __ior__ = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (dict(self),)


@dataclass(frozen=True, eq=False, repr=False)
class Suite:
    """Scenarios to run again on any quarter's data, and the limits to hold them against.

    Args:
        scenarios: a spec, or a `Scenario`, for each name. The baseline is always run too.
        indicators: what to report; those with limits follow.
        limits: `(low, high)` by indicator, with None for a side that is free.

    >>> suite = ew.Suite({"older": {"age": ew.Plus(5)}}, limits={"gini": (0.6, None)})
    >>> suite.indicators
    ['gini']
    """

    scenarios: Mapping[str, Any]
    _: KW_ONLY
    indicators: Any = None
    limits: Any = None

    def __post_init__(self) -> None:
        if not isinstance(self.scenarios, Mapping):
            raise TypeError(
                f"scenarios is a dict of specs by name, not {type(self.scenarios).__name__}; "
                'write {"older": {"age": 0.5}}'
            )
        if not isinstance(self.limits, Mapping | None):
            raise TypeError('limits is a dict by indicator, such as {"gini": (0.6, None)}')
        listed = [] if self.indicators is None else self.indicators
        listed = (
            listed if isinstance(listed, Iterable) and not isinstance(listed, str) else [listed]
        )
        limits = {_indicator(one): _limit(one, ends) for one, ends in (self.limits or {}).items()}
        indicators = list(dict.fromkeys([*map(_indicator, listed), *limits]))
        check_suite(len(self.scenarios), len(indicators))
        scenarios = {checked_name(name): _spec(name, spec) for name, spec in self.scenarios.items()}
        object.__setattr__(self, "scenarios", _Fixed(scenarios))
        object.__setattr__(self, "indicators", _Listed(indicators))
        object.__setattr__(self, "limits", _Fixed(limits))

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write it as JSON. If saving fails, a file already there stays whole.

        >>> ew.Suite({"older": {"age": 0.5}}).save("suite.json").name
        'suite.json'
        """
        return save_suite(self, path)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Suite":
        """Read a suite that `save` wrote, in this release or any earlier one.

        >>> suite = ew.Suite({"older": {"age": 0.5}})
        >>> ew.Suite.load(suite.save("suite.json")) == suite
        True
        """
        return load_suite(path, cls)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Suite):
            return NotImplemented
        return (
            (self.indicators, self.limits) == (other.indicators, other.limits)
            and self.scenarios.keys() == other.scenarios.keys()
            and all(_same(spec, other.scenarios[name]) for name, spec in self.scenarios.items())
        )

    def __hash__(self) -> int:
        return hash((frozenset(self.scenarios), len(self.indicators)))

    def __repr__(self) -> str:
        given = {"indicators": self.indicators, "limits": self.limits}
        options = [f"{name}={value!r}" for name, value in given.items() if value]
        return f"Suite({', '.join([repr(self.scenarios), *options])})"


class _Listed(list[Any]):
    """Equals a list, and refuses changes in place."""

    append = clear = extend = insert = pop = remove = reverse = sort = _Fixed._refuse  # type: ignore[assignment]
    __setitem__ = __delitem__ = __iadd__ = _Fixed._refuse  # type: ignore[assignment]

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (list(self),)


def checked_name(name: Any) -> str:
    if not isinstance(name, str) or not name.strip():
        raise ValueError(f"a scenario's name is some text, not {quoted(name)}")
    if name.strip().casefold() == BASELINE:
        raise ValueError(
            f"{name!r} is the unstressed sample, which is always run; choose another name"
        )
    if len(name) > LONGEST_NAME:
        raise ValueError(f"a name has at most {LONGEST_NAME} characters, not {len(name):,}")
    return name


def _spec(name: str, spec: Any) -> Spec:
    spec = spec.spec if isinstance(spec, Scenario) else spec
    if not isinstance(spec, Mapping):
        raise TypeError(
            f"the scenario {name!r} must be a spec, not {quoted(spec)}; "
            'write Suite({"older": {"age": 0.5}})'
        )
    try:
        asks = {key: [ask._written() for ask in asks_of(key, entry)] for key, entry in spec.items()}
    except (TypeError, ValueError) as error:
        raise type(error)(f"in the scenario {name!r}, {error}") from None
    return Spec(
        (k, own if isinstance(spec[k], list | tuple) else own[0]) for k, own in asks.items()
    )


def _same(first: Spec, second: Spec) -> bool:
    """As they would be stored, so that a date is the same date in any of its types."""
    with suppress(TypeError):
        ours, theirs = spec_to_json(first), spec_to_json(second)
        if len(ours) == len(theirs) and all(entry in theirs for entry in ours):
            return True
    return first == second


def _indicator(asked: Any) -> Any:
    if not (isinstance(asked, IndicatorSpec) or callable(asked)):
        built_in(asked)
    return asked


def _limit(indicator: Any, ends: Any) -> Limit:
    example = "write (0.6, None) for at least 0.6, or (None, 0.1) for at most 0.1"
    if not (isinstance(ends, tuple | list) and len(ends) == 2):
        raise TypeError(f"the limit of {indicator!r} is a pair, not {quoted(ends)}; {example}")
    for end in ends:
        if end is not None and (isinstance(end, bool) or not isinstance(end, Real) or end != end):
            raise TypeError(f"a limit of {indicator!r} is {quoted(end)}, and no number; {example}")
    free = (None, -math.inf), (None, math.inf)
    low, high = (None if end in own else float(end) for end, own in zip(ends, free, strict=True))
    if (low, high) == (None, None) or math.inf in (low, -(high or 0)):
        raise ValueError(f"the limit of {indicator!r} has no side that is a number; {example}")
    if low is not None and high is not None and low > high:
        raise ValueError(
            f"the limit of {indicator!r} is (low, high), and {low:g} is above {high:g}"
        )
    return low, high
