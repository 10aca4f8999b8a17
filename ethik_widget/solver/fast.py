"""The `fast` extra's compiled passes, loaded behind the first long job and never waited for."""

import importlib
import importlib.util
import os
import threading
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])
# A job of fewer rows × passes than this is over before Numba could be imported.
LONG_JOB = 2_000_000
SWITCH = "ETHIK_WIDGET_FAST"

_kernels: Any = None
_loading = threading.Lock()
_asked = False


def compiled(function: Function) -> Function:
    """Gives way to its namesake in `kernels.py`, once that is loaded."""

    @wraps(function)
    def either(*arguments: Any) -> Any:
        return getattr(_kernels, function.__name__, function)(*arguments)

    return either  # type: ignore[return-value]


def expect(work: int) -> None:
    """Start loading the kernels if a job is long. It goes on in NumPy meanwhile."""
    global _asked
    if work >= LONG_JOB and not _asked:
        _asked = True
        if _is_wanted():
            threading.Thread(target=load, name="ethik-widget-fast").start()


def load() -> bool:
    """Import and compile now, or read them from Numba's cache. Returns whether they are in use."""
    global _kernels
    with _loading:
        if _kernels is None and _is_wanted():
            try:
                _kernels = importlib.import_module("ethik_widget.solver.kernels")
            except (ImportError, RuntimeError):
                # Numba refuses a NumPy that is too new for it, and NumPy gives the same results.
                return False
    return _kernels is not None


def _is_wanted() -> bool:
    return os.environ.get(SWITCH) != "0" and importlib.util.find_spec("numba") is not None
