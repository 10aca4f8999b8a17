"""Long work: how far it has come, and the checkpoints at which it can be stopped.

Work reports to the gauge around it. The widget puts one there; otherwise a bar is shown, once the
work has proved long.
"""

import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, TypeVar

Item = TypeVar("Item")
# Called between steps; it raises to stop the work.
Checkpoint = Callable[[], None]
# Takes the share of some work that is done.
Show = Callable[[float], None]
PATIENCE_SECONDS = 1.5


@dataclass
class _Gauge:
    """While it `is_taken`, the loops inside the one that took it leave it alone."""

    show: Show
    is_taken: bool = False


_around: ContextVar[Checkpoint | None] = ContextVar("checkpoint", default=None)
_gauge: ContextVar[_Gauge | None] = ContextVar("gauge", default=None)


def no_op() -> None:
    """The checkpoint of work that gives way to nothing."""


def _unseen(_done: float) -> None:
    """For work whose progress nobody watches."""


@contextmanager
def giving_way(checkpoint: Checkpoint, show: Show = _unseen) -> Iterator[None]:
    """Within this, all long work calls `checkpoint` between its steps, and reports to `show`."""
    with _set(_around, checkpoint), _set(_gauge, _Gauge(show)):
        yield


def current_checkpoint() -> Checkpoint | None:
    return _around.get()


@contextmanager
def meter(description: str, hidden: bool = False) -> Iterator[Show]:
    """For work that reports the share that is done. Each report is a checkpoint too."""
    checkpoint, gauge = _around.get() or no_op, _gauge.get()
    if hidden or (gauge and gauge.is_taken):
        yield lambda _: None if hidden else checkpoint()
        return
    with ExitStack() as stack:
        show = gauge.show if gauge else _bar_when_long(description, stack)
        if gauge:
            gauge.is_taken = True
            stack.callback(setattr, gauge, "is_taken", False)
        yield lambda done: checkpoint() or show(done)  # type: ignore[func-returns-value]


@contextmanager
def stages(description: str) -> Iterator[Callable[[float], None]]:
    """For work in stages. Each begins with a call that gives the share done at its end.

    The loops within a stage then fill its part of the whole.
    """
    start = end = reached = 0.0

    def within(done: float) -> None:
        nonlocal reached
        show(reached := max(reached, start + done * (end - start)))

    def up_to(share: float) -> None:
        nonlocal start, end
        start, end = end, share
        within(0.0)

    with meter(description) as show, _set(_gauge, _Gauge(within)):
        yield up_to


def progress(
    iterable: Iterable[Item], total: int, description: str, checkpoint: Checkpoint | None = None
) -> Iterator[Item]:
    """Yield the items. A caller with a `checkpoint`, and no gauge around it, wants no bar."""
    with meter(description, hidden=bool(checkpoint) and not _gauge.get()) as show:
        for done, item in enumerate(iterable):
            (checkpoint or no_op)()
            show(done / max(total, 1))
            yield item


@contextmanager
def _set(variable: ContextVar[Any], value: Any) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


def _bar_when_long(description: str, stack: ExitStack) -> Show:
    """It appears once both the time spent and the time left are long."""
    start, bars = time.monotonic(), list[Any]()

    def show(done: float) -> None:
        spent = time.monotonic() - start
        if not bars and min(spent, spent * (1 - done) / max(done, 1e-9)) > PATIENCE_SECONDS:
            bars.append(stack.enter_context(_bar(description, int(100 * done))))
        for bar in bars:
            bar.update(max(int(100 * done) - bar.n, 0))

    return show


def _bar(description: str, percent: int) -> Any:
    from tqdm import tqdm

    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    form = "{desc}: {percentage:3.0f}%|{bar:30}| {remaining} left"
    options: Any = {"file": _CellOutput(), "ascii": False} if hasattr(shell, "kernel") else {}
    return tqdm(
        total=100, initial=percent, desc=description, leave=False, bar_format=form, **options
    )


class _CellOutput:
    """A line of a cell's output that is rewritten, and blank at the end.

    A bar that was a widget would leave "model not found" in the saved notebook.
    """

    def __init__(self) -> None:
        from IPython.display import display

        self._handle = display({"text/plain": ""}, raw=True, display_id=True)

    def write(self, text: str) -> None:
        self._handle.update({"text/plain": text.strip()}, raw=True)

    def flush(self) -> None:
        pass
