"""Independent pieces of work on several threads, with their results in order."""

import os
from collections import deque
from collections.abc import Callable, Generator, Sequence
from functools import partial
from numbers import Integral
from typing import Any, TypeVar

import numpy as np

from ethik_widget.solver.sums import blocks

Piece = TypeVar("Piece")
Result = TypeVar("Result")
# A pass over fewer rows is done before threads could share it.
SHARED_ROWS = 1 << 18
_PIECE = 1 << 16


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


def in_pieces(work: Callable[[slice], Result], n_rows: int, n_jobs: int) -> list[Result]:
    """`work` on each piece of the rows, in order. The pieces do not depend on `n_jobs`."""
    size = _PIECE if n_rows >= SHARED_ROWS else SHARED_ROWS
    return share_out(work, blocks(n_rows, size), n_rows, n_jobs)


def share_out(
    work: Callable[[Piece], Result], items: Sequence[Piece], n_rows: int, n_jobs: int
) -> list[Result]:
    """`map`, for the short parts of one pass over `n_rows`. The caller's thread takes a share."""
    helpers = min(threads_for(n_rows, n_jobs), len(items)) - 1
    if helpers < 1:
        return list(map(work, items))
    results: list[Any] = [None] * len(items)
    places = iter(range(len(items)))

    def drain() -> None:
        try:
            for at in places:
                results[at] = work(items[at])
        finally:
            # After an error or an interrupt, the others find nothing left to start.
            list(places)

    with _pool(helpers) as pool:
        helping = [pool.submit(drain) for _ in range(helpers)]
        drain()
        for helper in helping:
            helper.result()
    return results


def in_threads(
    work: Callable[[Piece], Result], pieces: Sequence[Piece], n_jobs: int
) -> Generator[Result, None, None]:
    """Yield `work(piece)` for each piece. An interrupt abandons the pieces not yet started."""
    if n_jobs <= 1 or len(pieces) <= 1:
        yield from map(work, pieces)
        return
    pool = _pool(min(n_jobs, len(pieces)))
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


def _pool(size: int) -> Any:
    from concurrent.futures import ThreadPoolExecutor

    # A new thread would warn of the overflows that its caller expects.
    return ThreadPoolExecutor(size, "ethik-widget", partial(np.seterr, **np.geterr()))
