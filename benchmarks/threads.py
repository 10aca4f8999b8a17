"""What a second thread gives each long job, beside what the machine's second core can give it.

That ceiling is found with two processes, which do the job at once and share nothing but hardware.
"""

import multiprocessing
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial

import pandas as pd

import ethik_widget as ew
from benchmarks.rows import Row, fastest
from benchmarks.workloads import scored_table
from ethik_widget.engine import fast

# Takes the number of threads.
Job = Callable[[int], pd.DataFrame]


def curves(p: int, n: int) -> Job:
    X, y_pred = scored_table("normal", p, n)
    return lambda n_jobs: ew.Audit(X, y_pred, n_jobs=n_jobs).curves()


def cards() -> Job:
    X, audits = _audits()
    six, given = list(X.columns[:6]), dict.fromkeys(X.columns[:3], 0.3)
    return lambda n_jobs: audits[n_jobs].curves(six, given=given, band=0.95)


def match() -> Job:
    X, audits = _audits()
    new = X * 0.95 + 0.1
    return lambda n_jobs: audits[n_jobs].match(new).weights.to_frame()


def _audits() -> tuple[pd.DataFrame, dict[int, ew.Audit]]:
    X, y_pred = scored_table("normal", 10, 10**6)
    return X, {n_jobs: ew.Audit(X, y_pred, n_jobs=n_jobs) for n_jobs in (1, 2)}


_JOBS: dict[str, Callable[[], Job]] = {
    "Six banded cards, 10⁶ rows": cards,
    "`match`, 10⁶ × 10": match,
    "Curves, 20 × 2·10⁶": partial(curves, 20, 2 * 10**6),
    "Curves, 10 × 10⁶": partial(curves, 10, 10**6),
}
_ROUNDS = 12


@cache
def _checked(name: str) -> Job:
    fast.load()
    job = _JOBS[name]()
    pd.testing.assert_frame_equal(job(1), job(2), check_exact=True)
    return job


def _seconds(name: str, n_jobs: int) -> float:
    return fastest(partial(_checked(name), n_jobs), 1)


def _row(name: str) -> Row:
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn) as first, ProcessPoolExecutor(1, spawn) as second:

        def on(n_jobs: int, *processes: ProcessPoolExecutor) -> float:
            running = [process.submit(_seconds, name, n_jobs) for process in processes]
            return max(one.result() for one in running)

        on(1, first, second)
        # In turn, so that a busy spell of the machine falls on them all.
        times = [(on(1, first), on(2, first), on(1, first, second)) for _ in range(_ROUNDS)]
    one, two, both = map(min, zip(*times, strict=True))
    note = f"same numbers; two processes gain {2 * one / both:.2f}×"
    return Row(f"{name}, two threads", "one thread", two, one, 1.7, note=note)


ROWS: dict[str, Callable[[], list[Row]]] = {"threads": lambda: list(map(_row, _JOBS))}
