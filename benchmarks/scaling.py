"""How time and memory grow with size, each beside a smaller run of our own."""

import time
import tracemalloc
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

import ethik_widget as ew
from benchmarks.rows import Row, fastest
from benchmarks.workloads import scored_table
from ethik_widget.engine import fast


def curves(X: pd.DataFrame, y_pred: pd.Series) -> pd.DataFrame:
    return ew.Audit(X, y_pred, n_jobs=1).curves()


def peak_bytes(work: Callable[[], object]) -> int:
    """The most memory that the work holds at once, NumPy's arrays included."""
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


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
    "10x1e7": long_table,
    "large-images": large_images,
}
