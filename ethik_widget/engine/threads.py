"""The one pool of threads: independent pieces of work, with their results in order."""

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cache
from numbers import Integral
from typing import Any, TypeVar

import numpy as np

Piece = TypeVar("Piece")
Result = TypeVar("Result")
# A pass over fewer rows is done before threads could share it.
SHARED_ROWS = 1 << 18
_NAME = "ethik-widget-pool"


def thread_count(n_jobs: Any) -> int:
    """The threads that a user's `n_jobs` stands for."""
    if n_jobs is None or n_jobs == -1:
        usable = getattr(os, "sched_getaffinity", None)
        return len(usable(0)) if usable else os.cpu_count() or 1
    if isinstance(n_jobs, bool) or not isinstance(n_jobs, Integral) or n_jobs < 1:
        raise ValueError(f"n_jobs is a count of threads, not {n_jobs!r}; pass None for every core")
    return int(n_jobs)


def threads_for(n_rows: int, n_jobs: int) -> int:
    return n_jobs if n_rows >= SHARED_ROWS else 1


def in_threads(
    work: Callable[[Piece], Result], pieces: Sequence[Piece], n_jobs: int
) -> Generator[Result, None, None]:
    """Yield `work(piece)` for each piece. An interrupt abandons the pieces not yet started."""
    # A thread of the pool that waited for the pool could wait for ever.
    if n_jobs <= 1 or len(pieces) <= 1 or threading.current_thread().name.startswith(_NAME):
        yield from map(work, pieces)
        return
    errors: Any = np.geterr()

    def as_the_caller(piece: Piece) -> Result:
        # Or the thread would warn of the overflows that its caller expects.
        with np.errstate(**errors):
            return work(piece)

    running = deque[Future[Result]]()
    try:
        for piece in pieces:
            done = [running.popleft().result()] if len(running) == n_jobs else []
            running.append(_pool(os.getpid()).submit(as_the_caller, piece))
            yield from done
        while running:
            yield running.popleft().result()
    finally:
        wait([future for future in running if not future.cancel()])


@cache
def _pool(_process: int) -> ThreadPoolExecutor:
    """By process, since a fork has none of its parent's threads. They start as they are needed."""
    return ThreadPoolExecutor(max(thread_count(None), 32), _NAME)
