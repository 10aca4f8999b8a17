"""Sums over partitions, and batches of them that share one pass.

A caller hands `batched` the items whose sums belong together. Each runs as a coroutine, in the
caller's own thread, until it needs a sum. One pass then answers them all, and they go on. So the
passes follow from the code alone: nothing waits for a thread or a clock.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from typing import Any, NamedTuple, Protocol

import numpy as np

from ethik_widget.cache import Cache
from ethik_widget.engine.arrays import Floats
from ethik_widget.engine.rows.recipes import Block, Recipe
from ethik_widget.progress import meter


class Sum(NamedTuple):
    """A recipe's value on each block, and how two of those make one."""

    source: "Partitions"
    recipe: Recipe
    merge: Callable[[Any, Any], Any]
    # Whether it may be asked for again. A result that is kept must not be changed.
    is_kept: bool


# Told the share of a pass that is done. It raises to stop the pass.
Watch = Callable[[float], None]


class Partitions(Protocol):
    """A table that can only be read block by block.

    The kernel holds a `subsample`: first `drawn` rows at random, then those that show each column's
    extremes, gaps and levels. Each row of it `stands_for` so many of the table's.
    """

    n_rows: int
    block_rows: int
    subsample: Block
    drawn: int
    stands_for: Floats
    # The last sums, and small results that are kept for good.
    sums: Cache
    facts: dict[Any, Any]
    # Of the pass under way, the share that is done.
    progress: float | None

    def run(self, sums: Sequence[Sum], watch: Watch) -> list[Any]:
        """One pass."""


class NeedsPass(BaseException):
    """Raised within `no_passes`. No `except Exception` on its way may stop it."""


_forbidden = ContextVar("forbidden", default=False)
_in_batch = ContextVar("in_batch", default=False)


@contextmanager
def no_passes() -> Iterator[None]:
    """For work that must be quick or not be done."""
    token = _forbidden.set(True)
    try:
        yield
    finally:
        _forbidden.reset(token)


def summed(wanted: Sum) -> Any:
    """The sum over all the rows."""
    if (result := wanted.source.sums.peek(wanted.recipe.token)) is not None:
        return result
    if _forbidden.get():
        raise NeedsPass
    return _results([wanted])[0]


def batched(function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
    """`map`, where the items' sums share their passes. The first error ends them all."""
    if len(items) < 2 or _forbidden.get():
        return list(map(function, items))
    from greenlet import greenlet

    def run(item: Any) -> Any:
        _in_batch.set(True)
        return function(item)

    results: list[Any] = [None] * len(items)
    tasks = [greenlet(run) for _ in items]
    for task in tasks:
        task.gr_context = copy_context()
    # What each task that has not ended gets next: its item, and then the sums that it asked for.
    due = dict(enumerate(items))
    try:
        while True:
            for at, answer in due.items():
                results[at] = _switch(tasks[at], answer)
            asked = {at: results[at] for at in due if not tasks[at].dead}
            if not asked:
                return results
            found = iter(_results([one for sums in asked.values() for one in sums]))
            due = {at: [next(found) for _ in sums] for at, sums in asked.items()}
    finally:
        with np.errstate():
            for task in filter(None, tasks):
                task.throw()


def _results(sums: list[Sum]) -> list[Any]:
    """Within a batch, the sums are left to its caller. Otherwise each table takes a pass."""
    if _in_batch.get():
        from greenlet import getcurrent

        return _switch(getcurrent().parent, sums)  # type: ignore[no-any-return]
    found = {}
    for source in {id(one.source): one.source for one in sums}.values():
        own = {one.recipe.token: one for one in sums if one.source is source}
        results = _one_pass(source, list(own.values()))
        found[id(source)] = dict(zip(own, results, strict=True))
    return [found[id(one.source)][one.recipe.token] for one in sums]


def _switch(task: Any, value: Any) -> Any:
    # NumPy 1 keeps its error state by thread, and so shares it among coroutines.
    errors: Any = np.geterr()
    try:
        return task.switch(value)
    finally:
        np.seterr(**errors)


def _one_pass(source: Partitions, sums: list[Sum]) -> list[Any]:
    with meter("Reading the table") as show:

        def watch(done: float) -> None:
            source.progress = done
            show(done)

        try:
            results = source.run(sums, watch)
        finally:
            source.progress = None
    for one, result in zip(sums, results, strict=True):
        if one.is_kept:
            source.sums.get(one.recipe.token, lambda result=result: result)  # type: ignore[misc]
    return results
