"""The work of `waits.py`, with and without the `fast` extra."""

import os
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.rows import Row

ROOT = Path(__file__).resolve().parent.parent
# Each row's name in `waits.py`, and its words.
WAITS = {
    "card": "A banded card under three sliders, 10⁶ rows",
    "adult-cards": "Adult's six such cards, 10⁶ rows",
    "200-groups": "Opening with 200 groups, 20,000 rows",
    "match": "`match`, 300,000 × 8",
    "long-match": "`match`, 10⁶ × 10",
    "auc-band": "A banded curve of `auc`, Adult",
    "auc-ranking": '`ranking("auc")`, Adult',
    "auc-map": "Maps of `auc`, 5,000 digits",
    "page": "The saved page, 50,000 × 8",
    "adult-page": "The saved page, Adult",
}
# The same, beside a smaller job of our own.
GROWTH = {
    "1000-groups": ("Opening with 1,000 groups", 5, "200-groups", "200 groups"),
    "match-1000": ("`match`, 1,000 levels", 12, "match-100", "100 levels"),
    "worst-1000": ("`worst_shift`, 1,000 levels", 12, "worst-100", "100 levels"),
}


def cpu_seconds(name: str, fast: bool = True) -> float:
    variables = {"PYTHONPATH": str(ROOT), "ETHIK_WIDGET_FAST": str(int(fast))}
    command = [sys.executable, Path(__file__).with_name("waits.py"), name]
    return float(subprocess.check_output(command, env=os.environ | variables).split()[-1])


def beside_numpy(name: str, work: str) -> list[Row]:
    return [Row(work, "no `fast`", cpu_seconds(name), cpu_seconds(name, fast=False), None)]


def growth(name: str, work: str, goal: float, smaller: str, beside: str) -> list[Row]:
    return [Row(work, beside, cpu_seconds(name), cpu_seconds(smaller), goal, "cost")]


ROWS: dict[str, Callable[[], list[Row]]] = {
    **{name: partial(beside_numpy, name, work) for name, work in WAITS.items()},
    **{name: partial(growth, name, *row) for name, row in GROWTH.items()},
}
