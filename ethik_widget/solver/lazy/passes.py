"""Sums that are asked for at about the same time share one pass over the partitions.

`side_by_side` runs plain code in threads. Each stops where it needs a sum, and once all have
stopped, one pass answers them all. So six cards of 21 τ take as many passes as one τ would.
"""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from typing import Any, NamedTuple, Protocol

from ethik_widget.memo import Memo
from ethik_widget.progress import current_checkpoint, meter, no_op
from ethik_widget.solver.arrays import Floats
from ethik_widget.solver.lazy.recipes import Block, Recipe

_MOST_THREADS = 256
# Seconds: between looks at a checkpoint; and for the askers of one pass to ask for the next.
_POLL, _GRACE = 0.05, 0.02
# A thread may wait for a lock whose holder waits for a pass. So long a standstill starts the pass.
_STANDSTILL = 0.3
# Other work in the kernel can hide a standstill. So long without a new asker starts the pass too.
_PATIENCE = 10.0


class Sum(NamedTuple):
    """A recipe's value on each block, and how two of those make one."""

    recipe: Recipe
    merge: Callable[[Any, Any], Any]


# Told the share of a pass that is done. It raises to stop the pass.
Watch = Callable[[float], None]


class Partitions(Protocol):
    """A table that can only be read block by block.

    The kernel holds an `excerpt`: first `drawn` rows at random, then those that show each column's
    extremes, gaps and levels. Each row of it `stands_for` so many of the table's.
    """

    n_rows: int
    block_rows: int
    excerpt: Block
    drawn: int
    stands_for: Floats
    # The last sums, and small results that are kept for good.
    sums: Memo
    facts: dict[Any, Any]
    # Of the pass under way, the share that is done.
    progress: float | None

    def run(self, sums: Sequence[Sum], watch: Watch) -> list[Any]:
        """One pass."""


class NeedsPass(BaseException):
    """Raised within `no_passes`. No `except Exception` on its way may stop it."""


class _Abandoned(BaseException):
    """Nobody waits for this work any more."""


class _Team:
    """The threads of one `side_by_side`, and of all those within it."""

    def __init__(self) -> None:
        self.waits: set[_Wait] = set()
        self.has_given_up = False

    def give_up(self) -> None:
        with _dispatcher.changed:
            self.has_given_up = True
            for wait in self.waits:
                wait.abandon()


_forbidden = ContextVar("forbidden", default=False)
_team: ContextVar[_Team | None] = ContextVar("team", default=None)


@contextmanager
def no_passes() -> Iterator[None]:
    """For work that must be quick or not be done."""
    token = _forbidden.set(True)
    try:
        yield
    finally:
        _forbidden.reset(token)


class _Wait:
    """One thread, stopped until `finish`. Meanwhile it does not count as busy."""

    def __init__(self) -> None:
        self.is_wanted, self._team, self._done = True, _team.get(), threading.Event()
        self.context, self.has_checkpoint = copy_context(), current_checkpoint() is not None

    def wait(self) -> None:
        """Only the thread that started a team looks at its checkpoint; hundreds would be slow."""
        if team := self._team:
            with _dispatcher.changed:
                _dispatcher.count(-1)
                team.waits.add(self)
                if team.has_given_up:
                    self.abandon()
            self._done.wait()
            with _dispatcher.changed:
                team.waits.discard(self)
            if not self.is_wanted:
                raise _Abandoned
            return
        try:
            while not self._done.wait(_POLL):
                (current_checkpoint() or no_op)()
        except BaseException:
            self.abandon()
            raise

    def abandon(self) -> None:
        self.is_wanted = False
        self.finish()

    def finish(self) -> None:
        with _dispatcher.changed:
            if not self._done.is_set():
                _dispatcher.count(self._team is not None)
                self._done.set()


class _Request(_Wait):
    def __init__(self, source: Partitions, wanted: Sum) -> None:
        super().__init__()
        self.source, self.wanted = source, wanted
        self.result: Any = None
        self.error: BaseException | None = None


class _Dispatcher:
    def __init__(self) -> None:
        self.changed = threading.Condition()
        self._waiting: list[_Request] = []
        self._busy, self._is_running, self._last_asked = 0, False, 0.0

    def count(self, threads: int) -> None:
        with self.changed:
            self._busy += threads
            if self._busy <= 0:
                self.changed.notify()

    def submit(self, request: _Request) -> None:
        with self.changed:
            self._waiting.append(request)
            self._last_asked = time.monotonic()
            if not self._is_running:
                threading.Thread(
                    target=self._serve, name="ethik-widget-passes", daemon=True
                ).start()
                self._is_running = True

    def _serve(self) -> None:
        while requests := self._next():
            requests[0].context.run(_answer, requests)
            time.sleep(_GRACE)

    def _next(self) -> list[_Request]:
        """All that wait for one table, once no thread is still on its way to asking."""
        with self.changed:
            spent = time.process_time()
            while not self.changed.wait_for(lambda: self._busy <= 0, _STANDSTILL):
                before, spent = spent, time.process_time()
                is_idle = spent - before < _STANDSTILL / 5
                if is_idle or time.monotonic() - self._last_asked > _PATIENCE:
                    break
            wanted = [one for one in self._waiting if one.is_wanted]
            self._waiting = [one for one in wanted if one.source is not wanted[0].source]
            self._is_running = bool(wanted)
            return [one for one in wanted if one.source is wanted[0].source]


_dispatcher = _Dispatcher()


def _answer(requests: list[_Request]) -> None:
    source = requests[0].source
    sums = {one.wanted.recipe.token: one.wanted for one in requests}

    def watch(done: float) -> None:
        source.progress = done
        show(done)
        if not any(one.is_wanted for one in requests):
            raise _Abandoned

    try:
        with meter("Reading the table", all(one.has_checkpoint for one in requests)) as show:
            results = dict(zip(sums, source.run(list(sums.values()), watch), strict=True))
        for one in requests:
            one.result = results[one.wanted.recipe.token]
    except BaseException as error:
        for one in requests:
            one.error = error
    source.progress = None
    with _dispatcher.changed:
        for one in requests:
            one.finish()


def summed(source: Partitions, wanted: Sum, *, keep: bool = True) -> Any:
    """The sum over all the rows. One that is kept must not be changed."""
    if (known := source.sums.peek(wanted.recipe.token)) is not None:
        return known
    if _forbidden.get():
        raise NeedsPass
    request = _Request(source, wanted)
    _dispatcher.submit(request)
    request.wait()
    if request.error:
        raise request.error
    return source.sums.get(wanted.recipe.token, lambda: request.result) if keep else request.result


def side_by_side(function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
    """`map`, in threads whose sums share their passes. The first item's error is raised."""
    if len(items) < 2 or _forbidden.get():
        return list(map(function, items))
    results: list[Any] = [None] * len(items)
    errors: dict[int, BaseException] = {}
    places, team, caller = iter(range(len(items))), _team.get() or _Team(), _Wait()
    left = count = min(len(items), _MOST_THREADS)

    def work() -> None:
        nonlocal left
        _team.set(team)
        while not team.has_given_up and (at := next(places, None)) is not None:
            try:
                results[at] = function(items[at])
            except BaseException as error:
                errors[at] = error
        with _dispatcher.changed:
            if not (left := left - 1):
                caller.finish()
            _dispatcher.count(-1)

    started = 0
    _dispatcher.count(count)
    try:
        for _ in range(count):
            threading.Thread(target=copy_context().run, args=(work,), daemon=True).start()
            started += 1
        caller.wait()
    except BaseException:
        team.give_up()
        _dispatcher.count(started - count)
        raise
    if team.has_given_up:
        raise _Abandoned
    if errors:
        raise errors[min(errors)]
    return results
