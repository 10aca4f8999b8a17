"""What a kept scenario asks, in words that stay true on other data: its name and description."""

import re
from typing import Any

from ethik_widget.analysis.holds import split_holds
from ethik_widget.analysis.origins import Matched, origin_of
from ethik_widget.analysis.scenario import stress
from ethik_widget.analysis.study import Study
from ethik_widget.stress import formats
from ethik_widget.stress.specs import Mean, Plus, Spec, Times, asks_of
from ethik_widget.stress.wording import show_key

_NAMED_ASKS = 3


def name_for(study: Study, spec: Spec) -> str:
    """As in "hours −10%"."""
    if origin := origin_of(spec):
        return "later sample" if isinstance(origin, Matched) else origin.sought.removeprefix("the ")
    scenario, hold = split_holds(stress(study, spec))
    entries = list(scenario.spec.items())
    parts = [
        f"{formats.shorten(show_key(key), 32)} {_briefly(study, key, asks_of(key, entry))}".strip()
        for key, entry in entries[:_NAMED_ASKS]
    ]
    more = f" and {len(entries) - _NAMED_ASKS} more" * (len(entries) > _NAMED_ASKS)
    return ", ".join(parts) + more + ", others held" * bool(hold)


def is_name_for(name: str, study: Study, spec: Spec) -> bool:
    """Whether it is the automatic one, with or without the number that tells it from another."""
    try:
        return re.sub(r" \(\d+\)$", "", name) == name_for(study, spec)
    except (KeyError, ValueError, TypeError):  # It cannot be run on these data.
        return False


def asked_words(study: Study, spec: Spec) -> list[str]:
    """A phrase for each thing asked; for a match or a search, only where it came from."""
    if origin := origin_of(spec):
        return [origin.words]
    return [
        f"{show_key(key)}: " + ", ".join(_fully(study, key, one) for one in asks_of(key, entry))
        for key, entry in spec.items()
    ]


def _fully(study: Study, key: Any, ask: Any) -> str:
    noun = "share" if _unit(study, key) == "share" else "mean"
    if isinstance(ask, float):
        way = f"moved {_percent(abs(ask))} of the way to its {'high' if ask > 0 else 'low'} end"
        return f"{noun} {way if ask else 'held'}"
    return (
        f"{noun} {_briefly(study, key, [ask])}"
        if isinstance(ask, Mean | Plus | Times)
        else ask._words()
    )


def _briefly(study: Study, key: Any, asks: Any) -> str:
    """Of what is asked of its mean."""
    unit = _unit(study, key)
    for ask in asks:
        if isinstance(ask, float):
            return f"{_percent(abs(ask))} towards {'high' if ask > 0 else 'low'}" if ask else "held"
        if isinstance(ask, Times):
            return ("+" if ask.factor >= 1 else "−") + _percent(abs(ask.factor - 1))
        if isinstance(ask, Plus):
            return ask._how(unit).strip().replace(" ", "", 1)
        if isinstance(ask, Mean):
            is_share = unit == "share" and isinstance(ask.value, int | float)
            return _percent(ask.value) if is_share else ask._words().removeprefix("mean ")
    return ""


def _percent(share: float) -> str:
    return f"{100 * share:,.4g}%"


def _unit(study: Study, key: Any) -> str:
    feature = study.table.features.get(key)
    return feature.unit if feature else "number"
