"""Curves and pixel maps beside ethik: from the user's data to the result, one thread each."""

import time
from collections.abc import Callable
from functools import partial
from unittest.mock import patch

import pandas as pd

import ethik_widget as ew
from benchmarks.ethik_side import TAUS, time_ethik
from benchmarks.rows import Row, fastest
from benchmarks.workloads import digits, scored_table, size_of
from ethik_widget.engine import fast

AUTHORS_SIZES = ((10, 10**4), (100, 10**4), (1000, 10**4), (10, 10**5), (10, 10**6))


def cpu_seconds(work: Callable[[], object]) -> float:
    """The best of at least five runs, and of as many as fit in two seconds."""
    once = max(fastest(work, 2, time.process_time), 1e-2)
    return fastest(work, max(int(2 / once), 5), time.process_time)


def both_ways(work: Callable[[], object]) -> tuple[float, float]:
    """The time with the `fast` extra's passes loaded, and the time without them."""
    with patch.object(fast, "_kernels", None), patch.object(fast, "_was_tried", True):
        plain = cpu_seconds(work)
    fast.load()
    return cpu_seconds(work), plain


def curves_beside_ethik(work: str, X: pd.DataFrame, y_pred: pd.Series, goal: float = 50) -> Row:
    ours, plain = both_ways(lambda: ew.Audit(X, y_pred, n_jobs=1).curves(taus=TAUS))
    theirs = time_ethik(X, y_pred)
    return Row(work, "ethik", ours, theirs, goal, note=f"without `fast`: {theirs / plain:.0f}×")


def authors_row(p: int, n: int) -> list[Row]:
    X, y_pred = scored_table("normal", p, n)
    row = curves_beside_ethik(f"Curves, {size_of(p, n)}", X, y_pred, 150 if n == 10**6 else 100)
    # The floor: one pass over the input, and nothing else.
    arrays = X.to_numpy(), y_pred.to_numpy()
    floor = cpu_seconds(lambda: [array.sum() for array in arrays])
    return [row._replace(note=f"{row.note}; {row.ours / floor:.0f}× the floor")]


def shaped(shape: str) -> list[Row]:
    return [
        curves_beside_ethik(f"Curves, {shape}, {size_of(10, n)}", *scored_table(shape, 10, n))
        for n in (10**4, 10**5)
    ]


def adult() -> list[Row]:
    X, y_pred, _ = ew.datasets.adult()
    return [curves_beside_ethik("Curves, Adult with its levels", X, y_pred)]


def maps() -> list[Row]:
    images, scores = digits()
    stacks = {"uint8": images, "divided by 255": images / 255}
    theirs = time_ethik(stacks["divided by 255"], scores)
    return [
        Row(
            f"Maps, 10,000 × 28 × 28, 10 classes, {kind}",
            "ethik",
            cpu_seconds(lambda stack=stack: ew.ImageAudit(stack, scores, n_jobs=1).maps()),
            theirs,
            goal=80,
        )
        for kind, stack in stacks.items()
    ]


ROWS: dict[str, Callable[[], list[Row]]] = {
    **{f"{p}x1e{len(str(n)) - 1}": partial(authors_row, p, n) for p, n in AUTHORS_SIZES},
    "adult": adult,
    "heavy-tailed": partial(shaped, "heavy-tailed"),
    "zero-inflated": partial(shaped, "zero-inflated"),
    "maps": maps,
}
