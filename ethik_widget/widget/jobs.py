"""Slow work for the page, off the thread that answers the sliders.

A job never sends anything. The page asks until the result is there, and every reply leaves from
the message's own handler, which is the only place from which all hosts deliver it.
"""

import threading
from collections.abc import Callable, Collection
from typing import Any

from ethik_widget.progress import giving_way
from ethik_widget.widget.wire import explain, plain

Checkpoint = Callable[[], None]

# A page that is closed never collects its results.
MOST_JOBS = 32
# Each of these requests is wanted for itself. Any other replaces the last one of its name.
SIDE_BY_SIDE = ("export",)

Key = tuple[str, str, int | None]


class Superseded(BaseException):
    """Raised at a checkpoint of unwanted work. No ``except Exception`` on its way may stop it."""


def in_background(work: Callable[[], None]) -> None:
    try:
        threading.Thread(target=work, daemon=True).start()
    except RuntimeError:  # Python in the browser has no threads.
        work()


class Job:
    """One request being answered."""

    def __init__(self, request: int, work: Callable[[Checkpoint], Any]) -> None:
        self.request = request
        self.unwanted = False
        self._progress: float | None = None
        self._reply: dict[str, Any] = {"status": "superseded"}
        self._done = threading.Event()
        in_background(lambda: self._run(work))

    def _run(self, work: Callable[[Checkpoint], Any]) -> None:
        try:
            with giving_way(self._checkpoint, self._show):
                self._reply = {"status": "done", "result": plain(work(self._checkpoint))}
        except Superseded:
            pass
        except BaseException as error:
            self._reply = {"status": "failed", "error": explain(error)}
        finally:
            self._done.set()

    def _checkpoint(self) -> None:
        if self.unwanted:
            raise Superseded

    def _show(self, done: float) -> None:
        self._progress = done

    def reply(self, patience: float) -> dict[str, Any]:
        """The outcome if it comes within so many seconds, or else word that the work goes on."""
        if self.unwanted:
            return {"status": "superseded"}
        working = {"status": "working", "done": self._progress}
        return self._reply if self._done.wait(patience) else working


class Jobs:
    """The jobs that each page still waits for."""

    def __init__(self) -> None:
        self._jobs: dict[Key, Job] = {}
        self._lock = threading.Lock()

    def start(self, page: str, name: str, request: int, work: Callable[[Checkpoint], Any]) -> None:
        key = _key(page, name, request)
        with self._lock:
            self._drop(key)
            if len(self._jobs) >= MOST_JOBS:
                self._drop(next(iter(self._jobs)))
            self._jobs[key] = Job(request, work)

    def reply(self, page: str, name: str, request: int, patience: float) -> dict[str, Any]:
        key = _key(page, name, request)
        job = self._jobs.get(key)
        if job is None or job.request != request:
            return {"status": "superseded"}
        reply = job.reply(patience)
        if reply["status"] != "working":
            with self._lock:
                if self._jobs.get(key) is job:
                    del self._jobs[key]
        return reply

    def stop(self, page: str, name: str) -> None:
        with self._lock:
            for key in [key for key in self._jobs if key[:2] == (page, name)]:
                self._drop(key)

    def cancel(self, names: Collection[str] | None = None) -> None:
        """Stop the jobs with these names, or all of them, at their next checkpoint."""
        with self._lock:
            for key in [key for key in self._jobs if names is None or key[1] in names]:
                self._drop(key)

    def _drop(self, key: Key) -> None:
        if job := self._jobs.pop(key, None):
            job.unwanted = True


def _key(page: str, name: str, request: int) -> Key:
    return page, name, request if name in SIDE_BY_SIDE else None
