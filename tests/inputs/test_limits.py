"""The limits, through the public interface, in a process with little memory and time."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from ethik_widget.inputs import limits

ROOT = Path(__file__).parents[2]
SPARE_BYTES = 1_000_000_000
CPU_SECONDS = 40

CAPPED = f"""
import json, resource, sys, tracemalloc
import numpy as np, pandas as pd
from scipy import sparse
import ethik_widget as ew

rng = np.random.default_rng(0)
def vast(*shape, dtype=float):
    "An array of any size that takes no memory."
    return np.broadcast_to(np.zeros((), dtype), shape)
def audit(n, p, y_pred=None, **options):
    y_pred = rng.random(n) if y_pred is None else y_pred
    return ew.Audit(rng.random((n, p)), y_pred, n_jobs=1, **options)
def thin(n, p):
    "A sparse table with three entries in each column."
    cells = rng.integers(n, size=3 * p), np.repeat(np.arange(p), 3)
    return sparse.coo_array((rng.random(3 * p), cells), shape=(n, p))
def colour(n, side):
    return rng.integers(256, size=(n, side, side, 3), dtype=np.uint8)

audit(50, 2).curves()
ew.ImageAudit(colour(5, 8), rng.random(5)).maps()
with open("/proc/self/statm") as sizes:
    cap = int(sizes.read().split()[0]) * resource.getpagesize() + {SPARE_BYTES}
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
resource.setrlimit(resource.RLIMIT_CPU, ({CPU_SECONDS}, {CPU_SECONDS}))

for name, (prepare, work) in json.loads(sys.argv[1]).items():
    given, error = eval(prepare), None
    tracemalloc.start()
    try:
        eval(work)
    except Exception as raised:
        error = f"{{type(raised).__name__}}: {{raised}}"
    print(json.dumps([name, error, tracemalloc.get_traced_memory()[1]]), flush=True)
    tracemalloc.stop()
"""

# What is given, what is asked, and the remedy that the refusal must name.
REFUSED = {
    "cells": ("vast(10**8, 50)", "ew.Audit(given, vast(10**8))", "sample of the rows"),
    "columns": ("vast(10, 10**6)", "ew.Audit(given, vast(10))", "fewer columns"),
    "sparse cells": ("thin(10**7, 10**4)", "ew.Audit(given, vast(10**7))", "sample of the rows"),
    "classes": ("vast(10**4, 10**4)", "audit(10**4, 1, given)", "merge the rare classes"),
    "labels": ("np.arange(10**4)", "audit(10**4, 1, given, task='multiclass')", "'regression'"),
    "groups": (
        "pd.Categorical(range(5000))",
        "audit(5000, 1, group_by=given, max_levels=None)",
        "max_levels",
    ),
    "taus": ("audit(50, 1)", "given.curves(taus=10**9)", "fewer taus"),
    "result": ("audit(50, 3000)", "given.curves(taus=10**4)", "fewer taus"),
    "surface": ("audit(50, 2)", "given.surface('x0', 'x1', taus=10**4)", "fewer taus"),
    "resample": ("audit(50, 1).stress({})", "given.resample(10**10)", "rows at a time"),
    "constraints": ("audit(50, 3000)", "given.curves('x0', hold='others')", "fewer features"),
    "rows × constraints": (
        "ew.Audit(thin(10**6, 600), rng.random(10**6))",
        "given.stress(dict.fromkeys(given.features, 0))",
        "fewer features",
    ),
    "indicator columns": (
        "audit(2 * 10**6, 1, (y := np.arange(2 * 10**6) % 20), y_true=y, group_by=y % 15)",
        "given.curves(indicators=given.indicators)",
        "fewer indicators",
    ),
    "images": ("vast(10**5, 224, 224, 3)", "ew.ImageAudit(given, vast(10**5))", "scale them down"),
    "pixels": (
        "vast(500, 1000, 1000, dtype=np.uint8)",
        "ew.ImageAudit(given, rng.random(500))",
        "patch=",
    ),
}
# What is given, what is asked, and the most bytes that it may take.
ACCEPTED = {
    "long": ("rng.random((10**6, 10))", "ew.Audit(given, given[:, 0]).curves()", 2 * 8e7),
    "many taus": ("audit(10**5, 2)", "given.curves(taus=1001)", 8e8 / 10),
    "5,000 columns": ("rng.random((100, 5000))", "ew.Audit(given, given[:, 0])", 10 * 4e6),
    "100 classes": ("audit(2000, 2, rng.dirichlet([1] * 100, 2000))", "given.curves()", 5e7),
    "sparse": ("thin(10**5, 200)", "ew.Audit(given, rng.random(10**5)).curves(taus=3)", 1.6e8 / 4),
    "colour": (
        "colour(400, 224)",
        "ew.ImageAudit(given, rng.random(400), patch=8).maps()",
        2 * 6e7,
    ),
}


@pytest.fixture(scope="module")
def outcomes():
    if sys.platform != "linux":
        pytest.skip("only Linux enforces a cap on memory")
    cases = {name: case[:2] for name, case in (REFUSED | ACCEPTED).items()}
    run = subprocess.run(
        [sys.executable, "-c", CAPPED, json.dumps(cases)],
        cwd=ROOT,
        # Numba's import, in the background, would be counted against whichever case is running.
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "ETHIK_WIDGET_FAST": "0"},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout[-300:] + run.stderr
    return {name: (error, peak) for name, error, peak in map(json.loads, run.stdout.splitlines())}


@pytest.mark.parametrize("case", REFUSED)
def test_past_a_limit_the_refusal_names_a_remedy_before_memory_is_taken(outcomes, case):
    error, peak = outcomes[case]
    assert str(error).startswith("ValueError")
    assert "past the limit" in error
    assert REFUSED[case][2] in error
    assert peak < 5e7


@pytest.mark.parametrize("case", ACCEPTED)
def test_below_the_limits_memory_follows_the_size_of_the_input(outcomes, case):
    error, peak = outcomes[case]
    assert error is None
    assert peak < ACCEPTED[case][2]


def test_the_limits_admit_the_largest_sizes_that_the_manual_names():
    assert limits.MAX_CELLS >= 10 * 10**7
    assert limits.MAX_IMAGE_VALUES >= 2000 * 224 * 224 * 3


def test_the_manual_states_every_limit():
    manual = (ROOT / "docs" / "inputs.md").read_text(encoding="utf-8")
    for name, limit in vars(limits).items():
        if name.startswith("MAX_"):
            assert f"| {limit:,} |" in manual, name
