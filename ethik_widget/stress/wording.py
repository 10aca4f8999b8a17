"""Keys and asks as short text, for reprs, errors and chips."""

from typing import Any

from ethik_widget.stress.specs import asks_of


def show_key(key: object) -> str:
    return ", ".join(map(str, key)) if isinstance(key, tuple) else str(key)


def describe(key: object, entry: Any) -> str:
    """One entry of a spec in a few words."""
    return f"{show_key(key)}: " + "; ".join(ask._words() for ask in asks_of(key, entry))
