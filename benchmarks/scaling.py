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
    note = f"same numbers; plain sorting gains {_gain_of_sorting():.2f}× here"

    def gain(work: str, on_threads: Callable[[int], pd.DataFrame], rounds: int = 12) -> Row:
        pd.testing.assert_frame_equal(on_threads(1), on_threads(2), check_exact=True)
        one, two = _fastest_in_turn([partial(on_threads, n_jobs) for n_jobs in (1, 2)], rounds)
        return Row(f"{work}, two threads", "one thread", two, one, 1.7, note=note)

    rows = [
        gain(f"Curves, {size}", partial(curves, *scored_table("normal", p, n)))
        for size, p, n in (("10 × 10⁶", 10, 10**6), ("20 × 2·10⁶", 20, 2 * 10**6))
    ]
    X, y_pred = scored_table("normal", 10, 10**6)
    audits = {n_jobs: ew.Audit(X, y_pred, n_jobs=n_jobs) for n_jobs in (1, 2)}
    six, given, new = list(X.columns[:6]), dict.fromkeys(X.columns[:3], 0.3), X * 0.95 + 0.1
    return [
        *rows,
        gain("Six banded cards, 10⁶ rows", lambda n: audits[n].curves(six, given=given, band=0.95)),
        gain("`match`, 10⁶ × 10", lambda n: audits[n].match(new).weights.to_frame(), rounds=3),
    ]


def _fastest_in_turn(works: Sequence[Callable[[], object]], rounds: int) -> list[float]:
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
