"""Long work: a checkpoint that can stop it, or a progress bar once it has proved long."""

import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

Item = TypeVar("Item")
# Called between steps; it raises to stop the work.
Checkpoint = Callable[[], None]
PATIENCE_SECONDS = 1.5
_around: ContextVar[Checkpoint | None] = ContextVar("checkpoint", default=None)


def no_op() -> None:
    """The checkpoint of work that gives way to nothing."""


@contextmanager
def giving_way(checkpoint: Checkpoint) -> Iterator[None]:
    """Within this, all long work calls `checkpoint` between its steps, and shows no bar."""
    token = _around.set(checkpoint)
    try:
        yield
    finally:
        _around.reset(token)


def progress(
    iterable: Iterable[Item], total: int, description: str, checkpoint: Checkpoint | None = None
) -> Iterator[Item]:
    """Yield the items, with a bar once both the time spent and the time left are long.

    A caller with a checkpoint shows its progress in its own way.
    """
    if checkpoint := checkpoint or _around.get():
        for item in iterable:
            checkpoint()
            yield item
        return
    items = iter(iterable)
    start = time.monotonic()
    for done, item in enumerate(items, start=1):
        yield item
        spent = time.monotonic() - start
        if min(spent, spent * (total - done) / done) > PATIENCE_SECONDS:
            with warnings.catch_warnings():
                # tqdm warns when it settles for a text bar, which is good enough.
                warnings.simplefilter("ignore")
                from tqdm.auto import tqdm
            with tqdm(total=total, initial=done, desc=description, leave=False) as bar:
                for later in items:
                    yield later
                    bar.update()
