"""One pass over a Dask DataFrame: a task for each partition, and a tree that joins them."""

import time
import traceback
import uuid
from collections.abc import Callable
from concurrent.futures import CancelledError
from typing import Any, Protocol

import dask
from dask.base import get_scheduler
from dask.callbacks import Callback

from ethik_widget.engine.errors import PassFailed
from ethik_widget.engine.rows.passes import Watch

_BRANCHES, _POLL = 4, 0.02


class Job(Protocol):
    def of(self, partition: Any) -> Any: ...

    def merge(self, first: Any, second: Any) -> Any: ...


class BadValue(PassFailed):
    """A partition was read, and holds what an audit cannot use."""


class Runner:
    """Runs passes on Dask's current scheduler."""

    def __init__(self) -> None:
        self._had_client = False

    def run(self, frame: Any, job: Job, watch: Watch) -> Any:
        client = getattr(get_scheduler(), "__self__", None)
        if client is None and self._had_client:
            # Dask would go on in this process, with a table that was meant for a cluster.
            raise _closed(frame)
        self._had_client = client is not None
        try:
            return _computed(frame, job, watch, client)
        except BadValue:
            raise
        except Exception as error:
            if client and client.status != "running":
                raise _closed(frame) from error
            if client and _lacks_the_package(error):
                raise PassFailed(
                    "Dask's scheduler or a worker lacks ethik-widget; install this version of it "
                    "on the scheduler and on every worker"
                ) from error
            if client and any(one.status != "finished" for one in _persisted(frame)):
                raise _gone() from error
            if type(error).__name__ == "KilledWorker":
                raise PassFailed(
                    "Dask's workers keep dying on one partition, most likely for want of memory; "
                    'use smaller partitions, as with table.repartition(partition_size="100MB")'
                ) from error
            if (at := _unreadable(frame, watch)) is None:
                raise
            raise PassFailed(
                f"partition {at} of the table cannot be read ({type(error).__name__}: {error}); "
                f"mend its file or leave it out. table.partitions[{at}].compute() shows the fault"
            ) from error


def _persisted(frame: Any) -> list[Any]:
    """The futures of a table that was persisted on a cluster."""
    from dask.distributed import futures_of

    return list(futures_of(frame))


def _lacks_the_package(error: BaseException) -> bool:
    """The scheduler's own error comes back only as the text of another."""
    return "No module named 'ethik_widget" in "".join(traceback.format_exception(error))


def _gone() -> PassFailed:
    return PassFailed(
        "the table was persisted on Dask's workers, and they no longer hold it; read or persist "
        "it again, and make a new audit"
    )


def _closed(frame: Any) -> PassFailed:
    if _persisted(frame):
        return _gone()
    return PassFailed(
        "the Dask client of this audit is closed; start a new Client, and the audit goes on with "
        "it, or make the audit again to use Dask's threads"
    )


def _computed(frame: Any, job: Job, watch: Watch, client: Any) -> Any:
    # Named here, or Dask would hash it and search it for collections.
    shared = dask.delayed(job, name=f"audit-{uuid.uuid4().hex}", traverse=False)
    level = leaves = [dask.delayed(_read)(shared, part) for part in frame.to_delayed()]
    while len(level) > 1:
        starts = range(0, len(level), _BRANCHES)
        level = [dask.delayed(_join)(shared, *level[at : at + _BRANCHES]) for at in starts]
    if client is None:
        keys, done = {leaf.key for leaf in leaves}, set()

        def after(key: Any, *_: Any) -> None:
            done.update({key} & keys)
            watch(len(done) / len(keys))

        # The user's own, such as Dask's progress bar, would otherwise be left out.
        callbacks = [*Callback.active, (None, None, None, after, None)]
        return level[0].compute(optimize_graph=False, callbacks=callbacks)[0]
    # A leaf's own future would keep its result on a worker until the end.
    futures = client.compute([level[0], *map(dask.delayed(bool), leaves)], optimize_graph=False)
    try:
        while not futures[0].done() and client.status == "running":
            watch(sum(future.done() for future in futures[1:]) / len(leaves))
            time.sleep(_POLL)
        if client.status != "running":
            raise CancelledError
        return futures[0].result()[0]
    finally:
        for future in futures:
            future.release()


def _read(job: Job, partition: Any) -> list[Any]:
    try:
        return [job.of(partition)]
    except ValueError as error:
        first, last = partition.index[[0, -1]]
        raise BadValue(f"in the partition of rows {first} to {last}: {error}") from error


def _join(job: Job, *parts: list[Any]) -> list[Any]:
    (whole,), *others = parts
    for (part,) in others:
        whole = job.merge(whole, part)
    return [whole]


def _unreadable(frame: Any, watch: Callable[[float], None]) -> int | None:
    """The first partition that fails on its own, by halves. Dask's error need not say which."""

    def fails(first: int, stop: int) -> bool:
        watch(0.0)
        try:
            dask.compute(*map(dask.delayed(len), frame.partitions[first:stop].to_delayed()))
        except Exception:
            return True
        return False

    first, stop = 0, frame.npartitions
    while stop - first > 1:
        middle = (first + stop) // 2
        first, stop = (first, middle) if fails(first, middle) else (middle, stop)
    return first if fails(first, stop) else None
