"""Independent pieces of work on several threads, with their results in order."""

import os
from collections import deque
from collections.abc import Callable, Generator, Sequence
from numbers import Integral
from typing import Any, TypeVar

Piece = TypeVar("Piece")
Result = TypeVar("Result")


def thread_count(n_jobs: Any) -> int:
    """The threads that a user's `n_jobs` stands for."""
    if n_jobs is None or n_jobs == -1:
        usable = getattr(os, "sched_getaffinity", None)
        return len(usable(0)) if usable else os.cpu_count() or 1
    if isinstance(n_jobs, bool) or not isinstance(n_jobs, Integral) or n_jobs < 1:
        raise ValueError(f"n_jobs is a count of threads, not {n_jobs!r}; pass None for every core")
    return int(n_jobs)


def in_threads(
    work: Callable[[Piece], Result], pieces: Sequence[Piece], n_jobs: int
) -> Generator[Result, None, None]:
    """Yield `work(piece)` for each piece. An interrupt abandons the pieces not yet started."""
    if n_jobs <= 1 or len(pieces) <= 1:
        yield from map(work, pieces)
        return
    from concurrent.futures import ThreadPoolExecutor

    pool = ThreadPoolExecutor(min(n_jobs, len(pieces)), thread_name_prefix="ethik-widget")
    try:
        # Only a few pieces run ahead of the reader, since their results may be large.
        running = deque(pool.submit(work, piece) for piece in pieces[: 2 * n_jobs])
        for piece in pieces[2 * n_jobs :]:
            yield running.popleft().result()
            running.append(pool.submit(work, piece))
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
