"""Traits that are windows on a widget's state, so that no two of them can disagree."""

import difflib
from collections.abc import Sequence
from typing import Any, NoReturn

import traitlets

from ethik_widget.stress.specs import Spec
from ethik_widget.stress.wording import describe, show_key


class Names(list[str]):
    """Equals a list, and refuses changes in place, which no widget could notice."""

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError(
            "this list cannot be changed in place; assign a new one, "
            'as in w.features = [*w.features, "age"]'
        )

    append = clear = extend = insert = pop = remove = reverse = sort = _refuse
    __setitem__ = __delitem__ = _refuse

    def __iadd__(self, more: Any) -> Any:  # type: ignore[misc]
        return [*self, *more]

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


class Setting(traitlets.TraitType):
    """Reads the widget's present state, and writes through its `_change`, which may refuse."""

    def __init__(self, help: str) -> None:
        super().__init__(None, allow_none=True, help=help)
        # Synced for hosts and links that read a widget's model; the page itself reads `_scene`.
        self.tag(sync=True, echo_update=False, to_json=lambda value, _widget: _as_json(value))

    def get(self, obj: Any, cls: Any = None) -> Any:
        return self.read(obj._snapshot.state)

    def set(self, obj: Any, value: Any) -> None:
        obj._change(**{str(self.name): value})

    def read(self, state: Any) -> Any:
        value = getattr(state, str(self.name))
        return Names(value) if self.name in ("features", "pair", "let_move") else value


def setting_names(widget: type) -> list[str]:
    members = {name: member for kind in widget.__mro__ for name, member in vars(kind).items()}
    return [name for name, member in members.items() if isinstance(member, Setting)]


def meant(name: str, valid: Sequence[str]) -> str | None:
    """The valid name that `name` is a word of ("hold", for "hold_others") or a misspelling of."""
    containing = [choice for choice in valid if name in choice.split("_")]
    return next(iter(containing or difflib.get_close_matches(name, valid, 1, 0.8)), None)


class RefusesMisspellings:
    """`w.band = False` would otherwise make a new attribute, and quietly change nothing.

    Other new names are let through, since hosts keep things of their own on a widget.
    """

    def __setattr__(self, name: str, value: Any) -> None:
        is_new = not name.startswith("_") and not hasattr(type(self), name)
        if is_new and (near := meant(name, setting_names(type(self)))):
            raise AttributeError(f"the widget has no trait {name!r}; did you mean {near!r}?")
        super().__setattr__(name, value)


def _as_json(value: Any) -> Any:
    if isinstance(value, Spec):
        return {
            show_key(key): ask if isinstance(ask, float) else describe(key, ask)
            for key, ask in value.items()
        }
    if isinstance(value, dict):
        return {str(key): item for key, item in value.items()}
    if isinstance(value, list):
        return list(value)
    if value is None or isinstance(value, str | int | float):
        return value
    return getattr(value, "__name__", str(value))
