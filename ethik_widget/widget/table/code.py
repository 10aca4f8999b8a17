"""The Python that rebuilds a table widget's state."""

import datetime
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
import pandas as pd

from ethik_widget.charts.screen.state import SWITCHES, State
from ethik_widget.stress.specs import Key

_LONGEST_LINE = 88


def python_for(state: State) -> str:
    """Code to run where `w` is the widget."""
    arguments = {"features": list(state.features), "indicator": state.indicator}
    if state.stress:
        arguments["stress"] = state.stress
    lines = ["w = ew.explore(", "    w.audit,  # or X, y_pred, y_true=… with the same options"]
    lines += [line for name, value in arguments.items() for line in _argument(name, value)]
    if state.predict is not None:
        lines.append("    predict=w.predict,")
    lines.append(")")
    usual = State(state.study)
    for name in ("label", "model", "group", "view", "pair", *SWITCHES):
        if getattr(state, name) != getattr(usual, name):
            lines.append(f"w.{name} = {source(getattr(state, name))}")
    if state.scale != "value":
        lines.append(f"w.scale = {source(state.scale)}")
    return "\n".join([*lines, "w"])


def _argument(name: str, value: Any) -> list[str]:
    line = f"    {name}={source(value)},"
    if len(line) <= _LONGEST_LINE or not isinstance(value, list | Mapping):
        return [line]
    if isinstance(value, list):
        return [f"    {name}=[", *(f"        {source(item)}," for item in value), "    ],"]
    entries = (f"        {source(key)}: {source(ask)}," for key, ask in value.items())
    return [f"    {name}={{", *entries, "    },"]


def source(value: Any) -> str:
    """A value as code that needs no name but `ew`."""
    if isinstance(value, Key):
        return f"ew.{value!r}"
    if is_dataclass(value):
        parts = (source(getattr(value, part.name)) for part in fields(value))
        return f"ew.{type(value).__name__}({', '.join(parts)})"
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{source(k)}: {source(v)}" for k, v in value.items()) + "}"
    if isinstance(value, pd.Interval) and value.closed == "right":
        value = (value.left, value.right)
    if isinstance(value, list | tuple):
        items = ", ".join(map(source, value))
        return f"[{items}]" if isinstance(value, list) else f"({items})"
    if isinstance(value, datetime.date | np.datetime64):
        return repr(pd.Timestamp(value).isoformat())
    if isinstance(value, datetime.timedelta | np.timedelta64):
        return repr(str(pd.Timedelta(value)))
    if callable(value):
        name = getattr(value, "__name__", "")
        return name if name.isidentifier() else "w.indicator"
    value = value.item() if isinstance(value, np.generic) else value
    return f'float("{value}")' if isinstance(value, float) and np.isinf(value) else repr(value)
