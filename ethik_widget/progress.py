"""Long work: a checkpoint that can stop it, or a progress bar once it has proved long."""

import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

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


def current_checkpoint() -> Checkpoint | None:
    return _around.get()


@contextmanager
def meter(description: str, hidden: bool = False) -> Iterator[Callable[[float], None]]:
    """For work that reports the share that is done: a bar, once it has proved long."""
    start, bars, checkpoint = time.monotonic(), list[Any](), _around.get()

    def show(done: float) -> None:
        if checkpoint and not hidden:
            checkpoint()
        elif not (bars or hidden) and time.monotonic() - start > PATIENCE_SECONDS:
            bars.append(stack.enter_context(_bar(total=100, desc=description, unit="%")))
        for bar in bars:
            bar.update(int(100 * done) - bar.n)

    with ExitStack() as stack:
        yield show


def _bar(**options: Any) -> Any:
    with warnings.catch_warnings():
        # tqdm warns when it settles for a text bar, which is good enough.
        warnings.simplefilter("ignore")
        from tqdm.auto import tqdm
    return tqdm(leave=False, **options)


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
            with _bar(total=total, initial=done, desc=description) as bar:
                for later in items:
                    yield later
                    bar.update()
