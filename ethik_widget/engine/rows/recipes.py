"""How to compute a value on any block of a table. Recipes hold no rows, and go to the workers."""

import hashlib
import io
import itertools
import pickle
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from dataclasses import fields, is_dataclass
from types import FunctionType
from typing import Any

import numpy as np

from ethik_widget.cache import MB, Cache, Shared

_families = itertools.count(1)


class Recipe:
    """`function(*arguments)`, where a recipe among the arguments stands for its value.

    Equal `token`s promise equal values. `columns` are those of the table that it reads.
    """

    def __init__(self, function: Callable[..., Any], *arguments: Any) -> None:
        self.function, self.arguments = function, arguments
        text = io.BytesIO()
        pickler = _Namer(text, 4)
        pickler.fast = True  # Or the bytes would depend on which equal objects are the same one.
        pickler.dump((function, arguments))
        self.parts = pickler.parts
        self.columns: frozenset[Any] = frozenset[Any]().union(
            *(part.columns for part in self.parts)
        )
        # Recipes of one family share values, as those under one tilt share its weights.
        self.family: int = max((part.family for part in self.parts), default=0)
        self.token = hashlib.blake2b(text.getvalue(), digest_size=16).digest()

    def found_family(self) -> None:
        self.family = next(_families)

    def on(self, block: "Block") -> Any:
        with np.errstate(all="ignore"):
            return self.function(*replaced(self.arguments, Recipe, block.value))


class Frame(Recipe):
    """Some of the table's own columns, as a frame."""

    def __init__(self, labels: list[Any]) -> None:
        super().__init__(list, labels)
        self.columns = frozenset(labels)

    def on(self, block: "Block") -> Any:
        labels = self.arguments[0]
        return block.frame.iloc[:, [block.frame.columns.get_loc(label) for label in labels]]


class OneColumn(Recipe):
    """One of them, as a series, with no copy."""

    def __init__(self, label: Any) -> None:
        super().__init__(str, label)
        self.columns = frozenset([label])

    def on(self, block: "Block") -> Any:
        return block.frame[self.arguments[0]]


class Block(Shared):
    """Some rows of the table, with the values that were asked of them last."""

    def __init__(self, frame: Any) -> None:
        self.frame, self._values = frame, Cache(64 * MB)

    def value(self, recipe: Recipe) -> Any:
        return self._values.get(recipe.token, lambda: recipe.on(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return Block, (self.frame,)


class _Scratch(Block):
    """Computes each value once, and drops it after the last of its `uses`."""

    def __init__(self, frame: Any, uses: Counter[bytes]) -> None:
        self.frame, self._left, self._held = frame, uses.copy(), dict[bytes, Any]()

    def value(self, recipe: Recipe) -> Any:
        if recipe.token not in self._held:
            self._held[recipe.token] = recipe.on(self)
        self._left[recipe.token] -= 1
        return (
            self._held[recipe.token] if self._left[recipe.token] else self._held.pop(recipe.token)
        )


def evaluate(recipes: Sequence[Recipe], frames: Iterable[Any]) -> Iterator[list[Any]]:
    """The recipes' values on each frame. A family is finished before the next, to save memory."""
    uses, waiting = Counter[bytes](), list(recipes)
    while waiting:
        recipe = waiting.pop()
        waiting += [] if uses[recipe.token] else recipe.parts
        uses[recipe.token] += 1
    order = sorted(range(len(recipes)), key=lambda at: recipes[at].family)
    for frame in frames:
        block = _Scratch(frame, uses)
        values = {at: block.value(recipes[at]) for at in order}
        yield [values[at] for at in range(len(recipes))]


def replaced(item: Any, kind: type, function: Callable[[Any], Any]) -> Any:
    """`item` with each `kind` in it replaced, through lists, tuples, dicts and dataclasses."""
    if isinstance(item, kind):
        return function(item)
    if isinstance(item, tuple | list):
        return getattr(item, "_make", type(item))(replaced(part, kind, function) for part in item)
    if type(item) is dict:
        return {key: replaced(part, kind, function) for key, part in item.items()}
    if is_dataclass(item) and not isinstance(item, type):
        other = copy(item)
        vars(other).clear()
        vars(other).update(replaced(_fields_of(item), kind, function))
        return other
    return item


def _fields_of(item: Any) -> dict[str, Any]:
    return {field.name: getattr(item, field.name) for field in fields(item)}


class _Namer(pickle.Pickler):
    """Writes what decides a value: a part's token, and a dataclass without what it has cached."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.parts: list[Recipe] = []

    def persistent_id(self, item: Any) -> Any:
        if isinstance(item, Recipe):
            self.parts.append(item)
            return item.token
        if isinstance(item, FunctionType) and "<" in item.__qualname__:
            return id(item)
        if is_dataclass(item) and not isinstance(item, type):
            return type(item), _fields_of(item)
        return None
