"""The switch to the `fast` extra's compiled loops."""

import importlib
import os
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])
# On a smaller table, the loops would not win back the time that Numba takes to import.
LONG_ROWS, _MANY_CELLS = 1 << 17, 2_000_000
SWITCH = "ETHIK_WIDGET_FAST"

_kernels: Any = None
_was_tried = False


def compiled(function: Function) -> Function:
    """Gives way to its namesake in `kernels.py`, once that is loaded."""

    @wraps(function)
    def either(*arguments: Any) -> Any:
        return getattr(_kernels, function.__name__, function)(*arguments)

    return either  # type: ignore[return-value]


def load_for(rows: int, columns: int = 1) -> bool:
    """Whether the loops are worth loading for such a table, and are now in use."""
    return (rows >= LONG_ROWS or rows * columns >= _MANY_CELLS) and load()


def load() -> bool:
    """Compile the loops, or read them from Numba's cache. Returns whether they are in use."""
    global _kernels, _was_tried
    if not _was_tried and os.environ.get(SWITCH) != "0":
        # Numba may be absent, refuse a NumPy that is too new for it, or have nowhere to cache.
        with suppress(ImportError, RuntimeError):
            if not importlib.import_module("numba").config.DISABLE_JIT:
                _kernels = importlib.import_module("ethik_widget.engine.kernels")
        _was_tried = True
    return _kernels is not None
