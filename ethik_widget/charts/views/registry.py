"""Views by name. A view is a function of a study, and its keywords are its options."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

from ethik_widget.charts.figure import Figure

View = Callable[..., Figure]


class Tab(NamedTuple):
    """A view's place in the widget: its name there, and what it answers."""

    name: str
    hint: str


class Views(dict[str, View]):
    """`common` options describe a state, so a view on which one has no bearing ignores it."""

    def __init__(self, *common: str) -> None:
        self._common = common
        self.tabs: dict[str, Tab] = {}

    def add(self, name: str, tab: Tab | None = None) -> Callable[[View], View]:
        def register(view: View) -> View:
            self[name] = view
            if tab:
                self.tabs[name] = tab
            return view

        return register

    def behind(self, name: str) -> str:
        """The view that a tab shows; any other name is a view's own."""
        return next((view for view, tab in self.tabs.items() if tab.name == name), name)

    def draw(self, subject: Any, name: Any, options: dict[str, Any]) -> Figure:
        if not isinstance(name, str) or name not in self:
            hint = "; features go in features=" * ("features" in self._common)
            raise ValueError(f"no view {name!r}; choose from {', '.join(self)}{hint}")
        own = list(inspect.signature(self[name]).parameters)[1:]
        for option in options:
            if option not in own and option not in self._common:
                raise TypeError(
                    f"the {name} view has no option {option!r}; its options are {', '.join(own)}"
                )
        return self[name](subject, **{key: options[key] for key in options if key in own})
