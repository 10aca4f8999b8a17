"""Charts as a page stores them: what several have in common is there once."""

from typing import Any

import numpy as np

from ethik_widget.charts.description import PLAIN, fields_of, to_wire


def in_parts(charts: Any) -> list[Any]:
    """`to_wire` of lists and dicts of charts, as entries: one for each distinct list or object.

    Inside an entry, [i] stands for entry i, an earlier one. The last entry is the whole, which
    js/src/page/parts.ts puts together again.
    """
    entries: list[Any] = []
    places: dict[Any, tuple[int]] = {}

    def store(item: Any) -> Any:
        if isinstance(item, (float, np.generic)):
            return to_wire(item)
        # Equal arrays are one entry, but other parts only if they are the same object.
        key = (item.dtype.char, item.tobytes()) if isinstance(item, np.ndarray) else id(item)
        if key not in places:
            entries.append(entry_of(item))
            places[key] = (len(entries) - 1,)
        return places[key]

    def entry_of(item: Any) -> Any:
        if isinstance(item, np.ndarray):
            return to_wire(item)
        if isinstance(item, (list, tuple)):
            if PLAIN.issuperset(map(type, item)):
                return item
            return [part if type(part) in PLAIN else store(part) for part in item]
        named = item if isinstance(item, dict) else fields_of(item)
        return {name: part if type(part) in PLAIN else store(part) for name, part in named.items()}

    store(charts)
    return entries
