"""How time and memory grow with threads and with size, each beside a smaller run of our own."""

import time
import tracemalloc
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pandas as pd

import ethik_widget as ew
from benchmarks.rows import Row, fastest
from benchmarks.workloads import scored_table
from ethik_widget.solver import fast


def curves(X: pd.DataFrame, y_pred: pd.Series, n_jobs: int = 1) -> pd.DataFrame:
    return ew.Audit(X, y_pred, n_jobs=n_jobs).curves()


def peak_bytes(work: Callable[[], object]) -> int:
    """The most memory that the work holds at once, NumPy's arrays included."""
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def threads() -> list[Row]:
    fast.load()
    table = scored_table("normal", 20, 2 * 10**6)
    pd.testing.assert_frame_equal(curves(*table, 1), curves(*table, 2), check_exact=True)
    one, two = _fastest_in_turn([partial(curves, *table, n_jobs) for n_jobs in (1, 2)])
    note = f"same numbers; plain sorting gains {_gain_of_sorting():.2f}× here"
    rows = [Row("Curves, 20 × 2·10⁶, two threads", "one thread", two, one, 1.7, note=note)]
    X, y_pred = scored_table("normal", 6, 10**6)
    given = dict.fromkeys(X.columns[:3], 0.3)
    audits = [ew.Audit(X, y_pred, n_jobs=n_jobs) for n_jobs in (1, 2)]
    cards = [partial(audit.curves, given=given, band=0.95) for audit in audits]
    pd.testing.assert_frame_equal(*(work() for work in cards), check_exact=True)
    one, two = _fastest_in_turn(cards)
    return [*rows, Row("Six banded cards, 10⁶ rows, two threads", "one thread", two, one, 1.7)]


def _fastest_in_turn(works: Sequence[Callable[[], object]], rounds: int = 12) -> list[float]:
    """In turn, so that a busy spell of the machine falls on them all."""
    times = [[fastest(work, 1) for work in works] for _ in range(rounds)]
    return list(map(min, zip(*times, strict=True)))


def _gain_of_sorting() -> float:
    """What a second thread gives work that shares nothing: less than 2 on twinned cores."""
    arrays = list(np.random.default_rng(0).random((2, 4 * 10**6)))
    with ThreadPoolExecutor(2) as pool:
        together = fastest(lambda: list(pool.map(np.sort, arrays)))
    return fastest(lambda: list(map(np.sort, arrays))) / together


def long_table() -> list[Row]:
    fast.load()
    short, long = (scored_table("normal", 10, n) for n in (10**6, 10**7))
    theirs, ours = (fastest(partial(curves, *t), 3, time.process_time) for t in (short, long))
    size = long[0].memory_usage(index=False).sum() + long[1].nbytes
    extra = peak_bytes(partial(curves, *long))
    return [
        Row("Curves, 10 × 10⁷", "10 × 10⁶", ours, theirs, 12, "cost"),
        Row("Curves, 10 × 10⁷, extra memory", "the input", extra, size, 1.5, "cost", "B"),
    ]


def large_images() -> list[Row]:
    rng = np.random.default_rng(0)
    images = rng.integers(0, 256, (2000, 224, 224, 3), dtype=np.uint8)
    scores = rng.dirichlet(np.ones(10), len(images))

    def maps() -> object:
        return ew.ImageAudit(images, scores, patch=8, n_jobs=1).maps()

    work = "Maps, 2,000 × 224 × 224 × 3 uint8, patch=8, extra memory"
    note = f"takes {fastest(maps, 2, time.process_time):.1f} s"
    return [Row(work, "the input", peak_bytes(maps), images.nbytes, None, "cost", "B", note)]


ROWS: dict[str, Callable[[], list[Row]]] = {
    "threads": threads,
    "10x1e7": long_table,
    "large-images": large_images,
}
