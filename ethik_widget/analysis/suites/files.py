"""A suite's file: JSON of format 1, which every later release must open."""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any

from ethik_widget.files import write_whole
from ethik_widget.indicators.gaps import Gap
from ethik_widget.indicators.tails import Shortfall, VaR
from ethik_widget.inputs.limits import check_suite_file
from ethik_widget.stress.storage import spec_from_json, spec_to_json, value_from_json, value_to_json

FORMAT = 1
_RECIPES: dict[str, Any] = {"gap": Gap, "var": VaR, "shortfall": Shortfall}
_PARTS = ("format", "scenarios", "indicators", "limits")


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
        line({"indicator": _indicator_to_json(indicator), "low": low, "high": high})
        for indicator, (low, high) in suite.limits.items()
    ]
    indicators = [line(_indicator_to_json(one)) for one in suite.indicators]
    parts = FORMAT, block(scenarios, "{}", 2), block(indicators, "[]", 2), block(limits, "[]", 2)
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
    _check_keys(stored, _PARTS, required="scenarios")
    scenarios, indicators = {}, []
    limits: dict[Any, Any] = {}
    for name, entries in _typed(stored, "scenarios", dict).items():
        with _within(f"in the scenario {name!r}"):
            scenarios[name] = spec_from_json(entries)
    for position, entry in enumerate(_typed(stored, "indicators", list), 1):
        with _within(f"in indicator {position}"):
            indicators += make({}, indicators=[_indicator_from_json(entry)]).indicators
    for position, entry in enumerate(_typed(stored, "limits", list), 1):
        with _within(f"in limit {position}"):
            _check_keys(entry, ("indicator", "low", "high"), required="indicator")
            if (indicator := _indicator_from_json(entry["indicator"])) in limits:
                raise ValueError(
                    f'{indicator!r} has a limit already; give one both "low" and "high"'
                )
            limits |= make({}, limits={indicator: (entry.get("low"), entry.get("high"))}).limits
    return make(scenarios, indicators=indicators, limits=limits)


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
    _check_keys(given, names, required=names[0])
    read = {
        n: (_indicator_from_json if n == "indicator" else value_from_json)(v)
        for n, v in given.items()
    }
    return _RECIPES[kind](**read)


def _typed(stored: dict[str, Any], name: str, kind: type) -> Any:
    if not isinstance(found := stored.get(name, kind()), kind):
        raise ValueError(f'"{name}" must be {"a list, […]" if kind is list else "an object, {…}"}')
    return found


def _check_keys(stored: Any, valid: Any, *, required: str) -> None:
    """A misspelt key would otherwise drop a limit unnoticed."""
    if not isinstance(stored, dict):
        raise ValueError(f"it must be an object with the keys {', '.join(valid)}, not {stored!r}")
    for key in stored:
        if key not in valid:
            raise ValueError(f"it has no key {key!r}; the keys are {', '.join(valid)}")
    if required not in stored:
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
