"""A suite's file: JSON of format 2. Every format that was released must open in every release."""

import json
import math
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import MISSING, asdict, fields
from pathlib import Path
from typing import Any

from ethik_widget.analysis.origins import Matched, Origin, Searched, origin_of, with_origin
from ethik_widget.analysis.suites.agreement import AGREED
from ethik_widget.analysis.suites.limits import VALUE, Limit, limits_of
from ethik_widget.files import write_whole
from ethik_widget.indicators.catalog import CATALOG
from ethik_widget.indicators.gaps import Gap
from ethik_widget.indicators.tails import Shortfall, VaR
from ethik_widget.indicators.versus import Versus
from ethik_widget.inputs.limits import check_suite_file
from ethik_widget.inputs.names import unknown
from ethik_widget.stress.specs import Spec
from ethik_widget.stress.storage import spec_from_json, spec_to_json, value_from_json, value_to_json

FORMAT = 2
_RECIPES: dict[str, Any] = {"gap": Gap, "var": VaR, "shortfall": Shortfall, "versus": Versus}
_FIRST_PARTS, _FIRST_LIMIT = (
    ("format", "scenarios", "indicators", "limits"),
    ("indicator", "low", "high"),
)
_PARTS, _LIMIT = (*_FIRST_PARTS, "origins", "agreed"), (*_FIRST_LIMIT, "on", "scenarios", "models")


def save_suite(suite: Any, path: str | os.PathLike[str]) -> Path:
    return write_whole(path, suite_text(suite).encode())


def suite_text(suite: Any) -> str:
    """A line for each thing asked and each limit, so that a change is a small diff."""

    def line(item: Any) -> str:
        return json.dumps(item, ensure_ascii=False, allow_nan=False)

    def block(lines: list[str], ends: str, depth: int) -> str:
        inner = ",\n".join("  " * depth + one for one in lines)
        return f"{ends[0]}\n{inner}\n{'  ' * (depth - 1)}{ends[1]}" if lines else ends

    scenarios = []
    for name, spec in suite.scenarios.items():
        with _within(f"cannot save the scenario {name!r}"):
            scenarios.append(f"{line(name)}: {block([*map(line, spec_to_json(spec))], '[]', 3)}")
    limits = [
        line({"indicator": _indicator_to_json(indicator), **_limit_to_json(one)})
        for indicator, own in suite.limits.items()
        for one in limits_of(own)
    ]
    indicators = [line(_indicator_to_json(one)) for one in suite.indicators]
    origins = [
        f"{line(name)}: {line(_origin_to_json(origin))}"
        for name, spec in suite.scenarios.items()
        if (origin := origin_of(spec))
    ]
    with _within("cannot save how the predictions were read"):
        agreed = line(_agreed_as(value_to_json, {part: getattr(suite, part) for part in AGREED}))
    listed = block(indicators, "[]", 2), block(limits, "[]", 2)
    parts = FORMAT, block(scenarios, "{}", 2), *listed, block(origins, "{}", 2), agreed
    return block([f'"{n}": {part}' for n, part in zip(_PARTS, parts, strict=True)], "{}", 1) + "\n"


def load_suite(path: str | os.PathLike[str], make: Callable[..., Any]) -> Any:
    """`make` is the class of suites, which checks each part as it is read."""
    file = Path(path).expanduser()
    check_suite_file(file.stat().st_size)
    with _within(f"cannot read the suite in {file}"):
        try:
            stored = json.loads(file.read_bytes(), object_pairs_hook=_without_repeats)
        except json.JSONDecodeError as error:
            place = f"line {error.lineno}, column {error.colno}"
            raise ValueError(f"it is not valid JSON at {place} ({error.msg})") from None
        except UnicodeDecodeError as error:
            raise ValueError(f"it is not UTF-8 at byte {error.start}; save it as UTF-8") from None
        return _suite_from_json(stored, make)


def _suite_from_json(stored: Any, make: Callable[..., Any]) -> Any:
    version = stored.get("format") if isinstance(stored, dict) else None
    if type(version) is not int or version < 1:
        raise ValueError(f'it must be an object with "format": {FORMAT}, as Suite.save writes')
    if version > FORMAT:
        raise ValueError(
            f"it has format {version}, and this release reads {FORMAT}; upgrade ethik-widget"
        )
    stored = _from_format_1(stored) if version == 1 else stored
    _check_keys(stored, _PARTS, required="scenarios")
    scenarios, indicators = {}, []
    limits: dict[Any, Any] = {}
    for name, entries in _typed(stored, "scenarios", dict).items():
        with _within(f"in the scenario {name!r}"):
            scenarios[name] = spec_from_json(entries)
    for position, entry in enumerate(_typed(stored, "indicators", list), 1):
        with _within(f"in indicator {position}"):
            indicators += make({}, indicators=[_indicator_from_json(entry)]).indicators
    for name, entry in _typed(stored, "origins", dict).items():
        with _within(f"in the origin of {name!r}"):
            if name not in scenarios:
                raise ValueError("there is no such scenario; remove its origin too")
            scenarios[name] = with_origin(scenarios[name], _origin_from_json(entry))
    for position, entry in enumerate(_typed(stored, "limits", list), 1):
        with _within(f"in limit {position}"):
            _check_keys(entry, _LIMIT, required="indicator")
            limit = Limit(**{part: entry[part] for part in _LIMIT[1:] if part in entry})
            indicator = _indicator_from_json(entry["indicator"])
            make(dict.fromkeys(scenarios, Spec()), limits={indicator: limit})
            limits.setdefault(indicator, []).append(limit)
    with _within('in "agreed"'):
        _check_keys(agreed := _typed(stored, "agreed", dict), AGREED)
        agreed = _agreed_as(value_from_json, agreed)
        make({}, **agreed)
    return make(scenarios, indicators=indicators, limits=limits, **agreed)


def _from_format_1(stored: dict[str, Any]) -> dict[str, Any]:
    """Format 1 is a part of format 2: plain limits, and no metrics, origins or agreement."""
    _check_keys(stored, _FIRST_PARTS, required="scenarios")
    for position, name in enumerate(_typed(stored, "indicators", list), 1):
        with _within(f"in indicator {position}"):
            _check_built_in(name)
    for position, entry in enumerate(_typed(stored, "limits", list), 1):
        with _within(f"in limit {position}"):
            _check_keys(entry, _FIRST_LIMIT, required="indicator")
            _check_built_in(entry["indicator"])
    return stored | {"format": 2, "origins": {}, "agreed": {}}


def _check_built_in(name: Any) -> None:
    if isinstance(name, str) and name not in CATALOG:
        raise ValueError(f'{unknown("indicator", name, CATALOG)}. A metric needs "format": 2')


def _limit_to_json(limit: Limit) -> dict[str, Any]:
    more = {
        "on": limit.on != VALUE and limit.on,
        "scenarios": limit.scenarios,
        "models": limit.models,
    }
    return {"low": limit.low, "high": limit.high} | {part: own for part, own in more.items() if own}


def _agreed_as(convert: Callable[[Any], Any], agreed: dict[str, Any]) -> dict[str, Any]:
    """With each label converted, and without what is None."""
    found = {part: own for part, own in agreed.items() if own is not None}
    if "positive" in found:
        found["positive"] = convert(found["positive"])
    if isinstance(found.get("classes"), list):
        found["classes"] = list(map(convert, found["classes"]))
    return found


def _origin_to_json(origin: Origin) -> dict[str, Any]:
    if isinstance(origin, Matched):
        return {"match": asdict(origin) | {"densities": dict(origin.densities)}}
    return {"search": asdict(origin)}


def _origin_from_json(stored: Any) -> Origin:
    _check_keys(stored, ("match", "search"))
    if len(stored) != 1:
        raise ValueError('it must have one of "match" and "search"')
    if "search" in stored:
        _check_keys(own := stored["search"], ("sought", "check", "held_out"), required="sought")
        if (held := own.get("held_out")) is not None:
            if not (isinstance(held, list) and len(held) == 4):
                raise ValueError('"held_out" is a list of a value, its two ends and its status')
            value, low, high = (None if end is None else float(end) for end in held[:3])
            held = value, low, high, str(held[3])
        return Searched(str(own["sought"]), str(own.get("check", "")), held)
    _check_keys(own := stored["match"], ("rows", "effective_rows", "densities"), required="rows")
    rows, effective = int(own["rows"]), float(own.get("effective_rows", own["rows"]))
    densities = tuple((name, float(one)) for name, one in _typed(own, "densities", dict).items())
    if not (
        rows >= 1 and 0.5 < effective < math.inf and all(0 <= d < math.inf for _, d in densities)
    ):
        raise ValueError("a later table has at least one row, and no density is negative")
    return Matched(rows, effective, densities)


def _indicator_to_json(indicator: Any) -> Any:
    if isinstance(indicator, str):
        return indicator
    kind = next((name for name, recipe in _RECIPES.items() if type(indicator) is recipe), None)
    if kind is None:
        name = getattr(indicator, "name", None) or getattr(indicator, "__name__", indicator)
        raise ValueError(
            f"cannot save this suite: its indicator {name!r} is a function of yours, and the file "
            "holds no code. Save the suite without it, and add it again after loading"
        )
    given = {field.name: getattr(indicator, field.name) for field in fields(indicator)}
    return {
        kind: {
            n: (_indicator_to_json if n == "indicator" else value_to_json)(v)
            for n, v in given.items()
        }
    }


def _indicator_from_json(stored: Any) -> Any:
    if isinstance(stored, str):
        return stored
    if not (isinstance(stored, dict) and len(stored) == 1 and stored.keys() <= _RECIPES.keys()):
        raise ValueError(f"an indicator is a name, or one of {', '.join(_RECIPES)}; not {stored!r}")
    [(kind, given)] = stored.items()
    names = [field.name for field in fields(_RECIPES[kind])]
    for field in fields(_RECIPES[kind]):
        _check_keys(given, names, required=field.name if field.default is MISSING else None)
    read = {
        n: (_indicator_from_json if n == "indicator" else value_from_json)(v)
        for n, v in given.items()
    }
    return _RECIPES[kind](**read)


def _typed(stored: dict[str, Any], name: str, kind: type) -> Any:
    if not isinstance(found := stored.get(name, kind()), kind):
        raise ValueError(f'"{name}" must be {"a list, […]" if kind is list else "an object, {…}"}')
    return found


def _check_keys(stored: Any, valid: Any, *, required: str | None = None) -> None:
    """A misspelt key would otherwise drop a limit unnoticed."""
    if not isinstance(stored, dict):
        raise ValueError(f"it must be an object with the keys {', '.join(valid)}, not {stored!r}")
    for key in stored:
        if key not in valid:
            raise ValueError(f"it has no key {key!r}; the keys are {', '.join(valid)}")
    if required and required not in stored:
        raise ValueError(f'it lacks "{required}"')


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"{key!r} stands twice in one object; remove or rename one")
        found[key] = value
    return found


@contextmanager
def _within(place: str) -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError, KeyError, OverflowError, RecursionError) as error:
        raise ValueError(f"{place}: {error.args[0]}") from None
