"""Views by name. A view is a function of a study, and its keywords are its options."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

from ethik_widget.charts.figure import Figure

View = Callable[..., Figure]
_NOT_FOR_USERS = ("sources", "y_range", "later", "is_held")


class Views(dict[str, View]):
    """`common` options describe a state, so a view on which one has no bearing ignores it."""

    def __init__(self, *common: str) -> None:
        self._common = common
        #: The views that the widget offers, each with the question that it answers.
        self.tabs: dict[str, str] = {}
        self._options: dict[str, list[str]] = {}
        self._applies: dict[str, Callable[[Any], bool]] = {}

    def tabs_for(self, subject: Any) -> dict[str, str]:
        return {name: tab for name, tab in self.tabs.items() if self._applies[name](subject)}

    def add(
        self, name: str, tab: str | None = None, applies: Callable[[Any], bool] = lambda _: True
    ) -> Callable[[View], View]:
        def register(view: View) -> View:
            self[name] = view
            self._options[name] = list(inspect.signature(view).parameters)[1:]
            if tab:
                self.tabs[name], self._applies[name] = tab, applies
            return view

        return register

    def taken(self, name: Any, options: dict[str, Any]) -> dict[str, Any]:
        """Those of `options` that the view has a keyword for."""
        return {key: options[key] for key in self._keywords(name) if key in options}

    def check(self, name: Any, options: dict[str, Any]) -> None:
        own = [key for key in self._keywords(name) if key not in _NOT_FOR_USERS]
        for option in options:
            if option not in own and option not in self._common:
                raise TypeError(
                    f"the {name} view has no option {option!r}; its options are {', '.join(own)}"
                )

    def draw(self, subject: Any, name: Any, options: dict[str, Any]) -> Figure:
        self.check(name, options)
        return self[name](subject, **self.taken(name, options))

    def _keywords(self, name: Any) -> list[str]:
        if not isinstance(name, str) or name not in self:
            hint = "; features go in features=" * ("features" in self._common)
            raise ValueError(f"no view {name!r}; choose from {', '.join(self)}{hint}")
        return self._options[name]
