"""Results kept for when the user comes back to them."""

import sys
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any, TypeVar
from weakref import WeakValueDictionary

Result = TypeVar("Result")

if TYPE_CHECKING or sys.version_info >= (3, 12):
    from functools import cached_property as cached_property
else:

    class cached_property:
        """Python 3.11's has one lock for all instances, so that threads would wait in turn."""

        def __init__(self, function: Callable[[Any], Any]) -> None:
            self._function, self.__doc__ = function, function.__doc__

        def __get__(self, owner: Any, _: Any = None) -> Any:
            if owner is None:
                return self
            return vars(owner).setdefault(self._function.__name__, self._function(owner))


class Memo:
    """The `size` results used last. Work that is interrupted leaves nothing behind."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._results: OrderedDict[Hashable, Any] = OrderedDict()
        self._turns: WeakValueDictionary[Hashable, threading.Lock] = WeakValueDictionary()
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Memo, (self._size,)

    def peek(self, key: Hashable) -> Any:
        """The result if it is at hand, or None."""
        with self._lock:
            if key in self._results:
                self._results.move_to_end(key)
            return self._results.get(key)

    def get(self, key: Hashable, compute: Callable[[], Result]) -> Result:
        """The result, computed unless it is at hand or another thread is already at it."""
        with self._lock:
            turn = self._turns.setdefault(key, threading.Lock())
        with turn:
            result = self.peek(key)
            if result is None:
                result = compute()
            with self._lock:
                self._results[key] = result
                if len(self._results) > self._size:
                    self._results.popitem(last=False)
        return result  # type: ignore[no-any-return]
