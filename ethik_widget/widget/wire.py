"""Values as a page can receive them: JSON without NaN, and binary buffers beside it."""

import math
from typing import Any

import numpy as np

from ethik_widget.messages import Message

Path = list[str | int]


def plain(value: Any) -> Any:
    """The value with NumPy's types made Python's, and NaN and infinities made None."""
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    return value


def split_buffers(value: Any) -> tuple[Any, list[Path], list[Any]]:
    """The value with None for each run of bytes in it, where those were, and the bytes."""
    paths: list[Path] = []
    buffers: list[Any] = []

    def visit(item: Any, path: Path) -> Any:
        if isinstance(item, bytes | bytearray | memoryview):
            paths.append(path)
            buffers.append(item)
            return None
        if isinstance(item, dict):
            return {key: visit(inner, [*path, key]) for key, inner in item.items()}
        if isinstance(item, list) and not all(type(inner) is float for inner in item):
            return [visit(inner, [*path, at]) for at, inner in enumerate(item)]
        return item

    return visit(value, []), paths, buffers


def explain(error: BaseException) -> str:
    """An error as the page words it. Ours are written for users; any other also needs its type."""
    if isinstance(error, KeyboardInterrupt):
        return "The kernel was interrupted."
    if error.args and isinstance(words := error.args[0], Message):
        return words.screen
    if isinstance(error, KeyError) and error.args:
        return str(error.args[0])
    if isinstance(error, ValueError | TypeError):
        return str(error)
    return f"{type(error).__name__}: {error}"
