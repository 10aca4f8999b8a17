"""The work of `waits.py`, with and without the `fast` extra, beside an earlier release."""

import io
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from benchmarks.rows import Row, amount

ROOT = Path(__file__).resolve().parent.parent
RELEASE = "7bffc29"
# Each row's name in `waits.py`, its words, and its goal.
BESIDE_RELEASE = {
    "card": ("A banded card under three sliders, 10⁶ rows", 8),
    "adult-cards": ("Adult's six such cards, 10⁶ rows", 8),
    "200-groups": ("Opening with 200 groups, 20,000 rows", 8),
    "match": ("`match`, 300,000 × 8", 4),
    "long-match": ("`match`, 10⁶ × 10", 4),
    "auc-band": ("A banded curve of `auc`, Adult", 30),
    "auc-ranking": ('`ranking("auc")`, Adult', 5),
    "auc-map": ("Maps of `auc`, 5,000 digits", 5),
    "page": ("The saved page, 50,000 × 8", 4),
    "adult-page": ("The saved page, Adult", 4),
}
# The same, beside a smaller job of our own.
GROWTH = {
    "1000-groups": ("Opening with 1,000 groups", 5, "200-groups", "200 groups"),
    "match-1000": ("`match`, 1,000 levels", 12, "match-100", "100 levels"),
    "worst-1000": ("`worst_shift`, 1,000 levels", 12, "worst-100", "100 levels"),
}


def cpu_seconds(name: str, package: Path = ROOT, fast: bool = True) -> float:
    variables = {"PYTHONPATH": str(package), "ETHIK_WIDGET_FAST": str(int(fast))}
    command = [sys.executable, Path(__file__).with_name("waits.py"), name]
    return float(subprocess.check_output(command, env=os.environ | variables).split()[-1])


@contextmanager
def release() -> Iterator[Path]:
    """Its package, with today's bundle: no row here runs that."""
    archive = subprocess.check_output(["git", "archive", RELEASE, "ethik_widget"], cwd=ROOT)
    with tempfile.TemporaryDirectory() as folder, tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        tar.extractall(folder, filter="data")
        shutil.copytree(*(Path(root, "ethik_widget/widget/static") for root in (ROOT, folder)))
        yield Path(folder)


def beside_release(name: str, work: str, goal: float) -> list[Row]:
    with release() as package:
        theirs = cpu_seconds(name, package)
    plain = cpu_seconds(name, fast=False)
    note = f"without `fast`: {amount(plain)}, {theirs / plain:.1f}×"
    return [Row(work, RELEASE, cpu_seconds(name), theirs, goal, note=note)]


def growth(name: str, work: str, goal: float, smaller: str, beside: str) -> list[Row]:
    return [Row(work, beside, cpu_seconds(name), cpu_seconds(smaller), goal, "cost")]


ROWS: dict[str, Callable[[], list[Row]]] = {
    **{name: partial(beside_release, name, *row) for name, row in BESIDE_RELEASE.items()},
    **{name: partial(growth, name, *row) for name, row in GROWTH.items()},
}
