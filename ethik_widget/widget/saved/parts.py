"""Charts as a page stores them: what several have in common is there once."""

from typing import Any

import numpy as np

from ethik_widget.charts.description import to_wire

_PLAIN = frozenset([str, int, bool, type(None)])


class Parts:
    """`to_wire`, but each list or object is an entry of `stored`, and [its position] stands for it.

    An entry refers only to earlier ones. js/src/page/parts.ts puts them together again.
    """

    def __init__(self) -> None:
        self.stored: list[Any] = []
        # Each item is kept, so that no other can take its id.
        self._seen: dict[Any, tuple[list[int], Any]] = {}

    def add(self, item: Any) -> Any:
        """What stands for a chart, for a part of one, or for a list or dict of them."""
        key = (item.dtype, item.tobytes()) if isinstance(item, np.ndarray) else id(item)
        if seen := self._seen.get(key):
            return seen[0]
        entry: Any
        if isinstance(item, list | tuple):
            entry = [part if type(part) in _PLAIN else self.add(part) for part in item]
        elif isinstance(item, dict):
            entry = {name: self.add(part) for name, part in item.items()}
        elif names := getattr(item, "__dataclass_fields__", None):
            entry = {
                name: part if type(part := getattr(item, name)) in _PLAIN else self.add(part)
                for name in names
            }
        elif not isinstance(entry := to_wire(item), list):
            return entry
        self._seen[key] = (place := [len(self.stored)]), item
        self.stored.append(entry)
        return place
