"""`Suite`: named scenarios, indicators and limits, with no data."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any

from ethik_widget.analysis.origins import origin_of, with_origin
from ethik_widget.analysis.scenario import Scenario, kept_spec
from ethik_widget.analysis.suites.agreement import AGREED, checked_threshold
from ethik_widget.analysis.suites.files import load_suite, save_suite
from ethik_widget.analysis.suites.limits import BASELINE, ends_of, is_plain, limits_of
from ethik_widget.indicators.indicator import IndicatorSpec
from ethik_widget.indicators.keys import check_name
from ethik_widget.inputs.limits import check_suite
from ethik_widget.inputs.names import quoted, unknown
from ethik_widget.stress.specs import Spec, asks_of
from ethik_widget.stress.storage import spec_to_json

LONGEST_NAME = 200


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
        scenarios: a spec, or a `Scenario`, for each name. The baseline is always run too. A match
            keeps its table's size, and a search what it sought and its held-out check.
        indicators: what to report; those with limits follow.
        limits: by indicator, `(low, high)` with None for a side that is free; or an `ew.Limit`;
            or a list of those.
        threshold, positive, classes: how the predictions were read when the limits were agreed.
            An audit that reads them otherwise cannot pass.

    >>> suite = ew.Suite({"older": {"age": ew.Plus(5)}}, limits={"gini": (0.6, None)})
    >>> suite.indicators
    ['gini']
    """

    scenarios: Mapping[str, Any]
    _: KW_ONLY
    indicators: Any = None
    limits: Any = None
    threshold: Any = None
    positive: Any = None
    classes: Any = None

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
        threshold = checked_threshold(self.threshold)
        object.__setattr__(
            self, "threshold", _Fixed(threshold) if isinstance(threshold, dict) else threshold
        )
        object.__setattr__(self, "classes", _classes(self.classes))
        for indicator, own in limits.items():
            for name in (name for one in limits_of(own) for name in one.scenarios or ()):
                if name not in (BASELINE, *scenarios):
                    raise unknown(
                        f"scenario for the limit of {indicator!r} named",
                        name,
                        [BASELINE, *scenarios],
                    )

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
            and all(getattr(self, part) == getattr(other, part) for part in AGREED)
            and self.scenarios.keys() == other.scenarios.keys()
            and all(_same(spec, other.scenarios[name]) for name, spec in self.scenarios.items())
        )

    def __hash__(self) -> int:
        return hash((frozenset(self.scenarios), len(self.indicators)))

    def __repr__(self) -> str:
        given = {"indicators": self.indicators, "limits": self.limits}
        options = [f"{name}={value!r}" for name, value in given.items() if value]
        options += [
            f"{part}={own!r}" for part in AGREED if (own := getattr(self, part)) is not None
        ]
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
    spec = kept_spec(spec) if isinstance(spec, Scenario) else spec
    if not isinstance(spec, Mapping):
        raise TypeError(
            f"the scenario {name!r} must be a spec, not {quoted(spec)}; "
            'write Suite({"older": {"age": 0.5}})'
        )
    try:
        asks = {key: [ask._written() for ask in asks_of(key, entry)] for key, entry in spec.items()}
    except (TypeError, ValueError) as error:
        raise type(error)(f"in the scenario {name!r}, {error}") from None
    entries = ((k, own if isinstance(spec[k], list | tuple) else own[0]) for k, own in asks.items())
    return with_origin(Spec(entries), origin_of(spec))


def _same(first: Spec, second: Spec) -> bool:
    """As they would be stored, so that a date is the same date in any of its types."""
    if origin_of(first) != origin_of(second):
        return False
    with suppress(TypeError):
        ours, theirs = spec_to_json(first), spec_to_json(second)
        if len(ours) == len(theirs) and all(entry in theirs for entry in ours):
            return True
    return first == second


def _indicator(asked: Any) -> Any:
    if not (isinstance(asked, IndicatorSpec) or callable(asked)):
        # Only an audit knows the names of its metrics.
        check_name(asked)
    return asked


def _limit(indicator: Any, asked: Any) -> Any:
    """A plain limit as a pair, and one alone as itself."""
    try:
        own = [ends_of(one) if is_plain(one) else one for one in limits_of(asked)]
    except (TypeError, ValueError) as error:
        raise type(error)(f"in the limit of {indicator!r}, {error}") from None
    return own[0] if len(own) == 1 else _Listed(own)


def _classes(classes: Any) -> Any:
    if classes is None:
        return None
    if isinstance(classes, str | Mapping) or not isinstance(classes, Iterable):
        raise TypeError(f"classes is a list of the classes, not {quoted(classes)}")
    return _Listed(classes.tolist() if hasattr(classes, "tolist") else classes)
