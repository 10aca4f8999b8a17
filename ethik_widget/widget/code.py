"""Copy Python: the call to `explore` that rebuilds a widget.

It refers to the user's objects by the names that they have in the notebook, and assigns to no name
that is in use. What has no name becomes a placeholder, which raises until it is filled in.
"""

import datetime
import sys
from collections.abc import Collection, Iterator, Mapping
from dataclasses import MISSING, fields, is_dataclass
from itertools import chain, count, groupby
from types import MethodType, ModuleType
from typing import Any

import numpy as np
import pandas as pd

from ethik_widget.engine.arrays import Mask
from ethik_widget.inputs.table.segment import Segment
from ethik_widget.widget.settings import setting_names

_LONGEST_LINE = 88


def python_for(widget: Any, usual: Any, always: Collection[str] = ()) -> str:
    """Code that passes the settings that differ from the state `usual`, and those in `always`."""
    writer = _Writer(widget)
    call = [f"{writer.package}.explore(", writer.data()]
    for name in dict.fromkeys([*setting_names(type(widget)), *always]):
        value = getattr(widget, name)
        if name in always:
            is_needed = value is not None
        else:
            default = getattr(type(widget), name).read(usual)
            is_needed = isinstance(value, np.ndarray) or value != default
        if is_needed:
            call += writer.argument(name, value)
    return "\n".join([*writer.preamble, *call, ")"])


class _Unnamed(Exception):
    """A function of the user's is bound to no variable."""


class _Writer:
    """Writes values as code for the notebook's namespace. `preamble` must run before them."""

    def __init__(self, widget: Any) -> None:
        # Jupyter and marimo both keep a notebook's variables there.
        self._variables = dict(vars(sys.modules["__main__"]))
        self._widget = widget
        self.preamble: list[str] = []
        self.package = self._imported(sys.modules["ethik_widget"], "ew")

    def data(self) -> str:
        if audit := self._name_of(self._widget.audit):
            return f"    {audit},"
        if widget := self._name_of(self._widget):
            return f"    {widget}.audit,  # or X, y_pred, y_true=… with the same options"
        blank = self._unused("YOUR_DATA")
        return f"    {blank},  # fill in: X, y_pred, y_true=… and the options of this widget's data"

    def argument(self, name: str, value: Any) -> list[str]:
        try:
            line = f"    {name}={self._source(value)},"
        except _Unnamed:
            if widget := self._name_of(self._widget):
                return [f"    {name}={widget}.{name},  # it has no name of its own"]
            blank = self._unused(f"YOUR_{name.upper()}")
            return [f"    {name}={blank},  # fill in: the {name}= that you gave this widget"]
        if len(line) <= _LONGEST_LINE or not isinstance(value, list | Mapping):
            return [line]
        opening, closing = "[]" if isinstance(value, list) else "{}"
        items = (f"        {item}," for item in self._items(value))
        return [f"    {name}={opening}", *items, f"    {closing},"]

    def _source(self, value: Any) -> str:
        if (
            callable(value)
            or hasattr(value, "_study")
            or (hasattr(value, "columns") and not is_dataclass(value))
        ):
            return self._function(value)
        if isinstance(value, Segment):
            return f"{self.package}.Segment({self._source(value.conditions)})"
        if is_dataclass(value):
            return f"{self.package}.{self._constructed(value)}"
        if isinstance(value, np.ndarray):
            return self._mask(value)
        if isinstance(value, pd.Interval) and value.closed == "right":
            value = (value.left, value.right)
        if isinstance(value, Mapping | list | tuple):
            ends = "{}" if isinstance(value, Mapping) else "[]" if isinstance(value, list) else "()"
            lone = "," * (ends == "()" and len(value) == 1)
            return ends[0] + ", ".join(self._items(value)) + lone + ends[1]
        if isinstance(value, datetime.date | np.datetime64):
            return repr(pd.Timestamp(value).isoformat())
        if isinstance(value, datetime.timedelta | np.timedelta64):
            return repr(str(pd.Timedelta(value)))
        value = value.item() if isinstance(value, np.generic) else value
        return f'float("{value}")' if isinstance(value, float) and np.isinf(value) else repr(value)

    def _items(self, value: Any) -> list[str]:
        if isinstance(value, Mapping):
            return [f"{self._source(key)}: {self._source(item)}" for key, item in value.items()]
        return [self._source(item) for item in value]

    def _function(self, function: Any) -> str:
        if name := self._name_of(function):
            return name
        if isinstance(function, MethodType) and (owner := self._name_of(function.__self__)):
            return f"{owner}.{function.__name__}"
        raise _Unnamed

    def _constructed(self, value: Any) -> str:
        """One of the package's own objects, such as an ask or an indicator."""
        if repr(value).isidentifier():  # A constant, such as PREDICTION.
            return repr(value)
        arguments = []
        for field in fields(value):
            given = getattr(value, field.name)
            if field.default is MISSING and not field.kw_only:
                arguments.append(self._source(given))
            elif given != field.default and given not in ([], {}):
                arguments.append(f"{field.name}={self._source(given)}")
        return f"{type(value).__name__}({', '.join(arguments)})"

    def _mask(self, mask: Mask) -> str:
        numpy, name = self._imported(np, "np"), self._unused("mask")
        self.preamble.append(f"{name} = {numpy}.zeros({mask.shape}, dtype=bool)")
        self.preamble += [f"{name}[{box}] = True" for box in _boxes(mask)]
        return name

    def _imported(self, module: ModuleType, alias: str) -> str:
        if name := self._name_of(module):
            return name
        name = self._unused(alias)
        self.preamble.append(f"import {module.__name__} as {name}")
        return name

    def _name_of(self, value: Any) -> str | None:
        # IPython's `_` and `_3` hold recent outputs, and will not hold them next time.
        names = (name for name, held in self._variables.items() if held is value)
        return next((name for name in names if name.isidentifier() and name[0] != "_"), None)

    def _unused(self, name: str) -> str:
        candidates = chain([name], (f"{name}_{number}" for number in count(2)))
        return next(candidate for candidate in candidates if candidate not in self._variables)


def _boxes(mask: Mask) -> Iterator[str]:
    """Slices that cover the mask: its runs along a row, over each stretch of equal rows."""
    top = 0
    for _, rows in groupby(mask, key=np.ndarray.tobytes):
        bottom = top + len(list(rows))
        edges = np.flatnonzero(np.diff(mask[top], prepend=False, append=False))
        yield from (f"{top}:{bottom}, {left}:{right}" for left, right in edges.reshape(-1, 2))
        top = bottom
