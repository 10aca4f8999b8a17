"""Results kept for when the user comes back to them, within a bound on their bytes."""

import sys
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

Result = TypeVar("Result")
MB = 1 << 20
# What any object is taken to cost, besides the arrays in it.
_OBJECT_BYTES = 200
# A result may fill its own cached properties after it is kept, so the newest are measured again.
_REMEASURED = 3

if TYPE_CHECKING or sys.version_info >= (3, 12):
    from functools import cached_property as cached_property
else:

    class cached_property:
        """Python 3.11's holds one lock for all instances, across any pass that it waits for."""

        def __init__(self, function: Callable[[Any], Any]) -> None:
            self._function, self.__doc__ = function, function.__doc__

        def __get__(self, owner: Any, _: Any = None) -> Any:
            if owner is None:
                return self
            return vars(owner).setdefault(self._function.__name__, self._function(owner))


class Shared:
    """Marks what outlives the results that refer to it, and so does not count in their size."""


class Cache(Shared):
    """The results used last, up to about `most_bytes`; the newest stays whatever its size.

    Work that is interrupted leaves nothing behind.
    """

    def __init__(self, most_bytes: int) -> None:
        self._most_bytes, self._bytes = most_bytes, 0
        self._results: OrderedDict[Hashable, Any] = OrderedDict()
        self._sizes: dict[Hashable, int] = {}
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Cache, (self._most_bytes,)

    def peek(self, key: Hashable) -> Any:
        """The result if it is at hand, or None."""
        with self._lock:
            if key in self._results:
                self._results.move_to_end(key)
            return self._results.get(key)

    def get(self, key: Hashable, compute: Callable[[], Result]) -> Result:
        """The result, computed unless it is at hand. Of two that race, the first is kept."""
        if (result := self.peek(key)) is not None:
            return result  # type: ignore[no-any-return]
        result = compute()
        if not self._most_bytes:
            return result
        with self._lock:
            result = self._results.setdefault(key, result)
            for own in {key, *islice(reversed(self._results), _REMEASURED)}:
                size = size_of(self._results[own])
                self._bytes += size - self._sizes.get(own, 0)
                self._sizes[own] = size
            while self._bytes > self._most_bytes and len(self._results) > 1:
                self._bytes -= self._sizes.pop(self._results.popitem(last=False)[0])
        return result  # type: ignore[no-any-return]


def size_of(result: Any) -> int:
    """About the bytes of the arrays, tables and objects that a result holds."""
    size, seen, waiting = 0, set(), [result]
    while waiting:
        item = waiting.pop()
        if id(item) in seen or isinstance(item, Shared | type | str | int | float):
            continue
        seen.add(id(item))
        size += _OBJECT_BYTES
        if isinstance(item, np.ndarray):
            size += item.nbytes
        elif hasattr(type(item), "iloc"):
            size += 8 * item.size
        elif isinstance(item, tuple | list | dict):
            waiting += list(item.values()) if isinstance(item, dict) else item
        elif type(item).__module__.startswith(__package__):
            waiting += list(getattr(item, "__dict__", {}).values())
    return size
