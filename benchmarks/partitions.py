"""A table larger than memory: `python -m benchmarks.partitions [--rows 1e8] [--workers 2]`.

It writes Parquet files of ten columns into a temporary folder, or into `--folder` to keep them.
The workers are processes of one thread, capped at 2 GB each. Times are elapsed ones.
"""

import argparse
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
from dask.distributed import Client, LocalCluster
from scipy.special import expit

import ethik_widget as ew
from ethik_widget.engine import fast
from ethik_widget.inputs.partitions.graph import Runner

FILE_ROWS = 1_000_000
JOINT = {"x0": 0.3, "x1": 0.3, "x2": 0.2}
# By default, Dask's workers give freed memory back to Linux at once, and pay to get it again.
KEEP_MEMORY = {"MALLOC_TRIM_THRESHOLD_": 2**28, "MALLOC_MMAP_THRESHOLD_": 2**25}


def write(folder: Path, rows: int) -> None:
    """Seven numbers, of which one is skewed; a region; a score; and an outcome."""
    for at in range(rows // FILE_ROWS):
        if (path := folder / f"{at:04}.parquet").exists():
            continue
        rng = np.random.default_rng(at)
        table = pd.DataFrame({f"x{j}": rng.standard_normal(FILE_ROWS) for j in range(6)})
        table["income"] = rng.lognormal(10, 0.5, FILE_ROWS)
        regions = ["east", "north", "south", "west"]
        table["region"] = pd.Categorical.from_codes(rng.integers(4, size=FILE_ROWS), regions)
        effects = table.filter(like="x") @ [1, -0.8, 0.6, 0.4, 0.3, 0.2]
        table["score"] = expit(effects + rng.standard_normal(FILE_ROWS) - 1)
        table["default"] = (rng.random(FILE_ROWS) < table["score"]).astype(np.int8)
        table.to_parquet(path)


class Peaks:
    """The most memory that this process, and any one worker, has held."""

    def __init__(self, workers: list[int]) -> None:
        self._processes = [psutil.Process(), *map(psutil.Process, workers)]
        self.bytes = np.zeros(len(self._processes))
        threading.Thread(target=self._watch, daemon=True).start()

    def _watch(self) -> None:
        while all(process.is_running() for process in self._processes):
            self.bytes = np.maximum(self.bytes, [one.memory_info().rss for one in self._processes])
            time.sleep(0.1)


def measure(files: list[Path], workers: int, steps: int) -> None:
    passes, run = [], Runner.run

    def counted(*arguments: Any) -> Any:
        passes.append(1)
        return run(*arguments)

    Runner.run = counted
    options = {"threads_per_worker": 1, "memory_limit": "2GB", "dashboard_address": None}
    with (
        LocalCluster(n_workers=workers, host="127.0.0.1", **options) as cluster,
        Client(cluster) as client,
    ):
        client.run(fast.load)
        peaks = Peaks(list(client.run(lambda: psutil.Process().pid).values()))
        table, made = dd.read_parquet(files), {}
        work: dict[str, Callable[[], object]] = {
            "(warming up)": lambda: table.max(numeric_only=True).compute(),
            "Dask's `sum`": lambda: table.sum(numeric_only=True).compute(),
            "`ew.explore`": lambda: made.update(w=ew.explore(table, "score", y_true="default")),
            "a lone slider": lambda: setattr(made["w"], "stress", {"x0": 0.5}),
            "every feature's curve": lambda: made["w"].audit.curves(),
            "three sliders, and a value": lambda: made["w"].audit.stress(JOINT).value("mean"),
            "a banded card under them": lambda: made["w"].audit.curves(
                "x3", given=JOINT, band=0.95
            ),
        }
        print("| Work | Seconds | Passes | Kernel, MB | A worker, MB |\n|---|--:|--:|--:|--:|")
        for name, step in list(work.items())[: steps + 1]:
            passes.clear()
            start = time.perf_counter()
            step()
            seconds, (own, *others) = time.perf_counter() - start, peaks.bytes / 1e6
            print(
                f"| {name} | {seconds:.3g} | {len(passes)} | {own:.0f} | {max(others):.0f} |",
                flush=True,
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=float, default=1e8)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--steps", type=int, default=6, help="stop after so many rows of the table")
    parser.add_argument("--folder", type=Path)
    parser.add_argument("--keep-memory", action="store_true", help="workers keep what they free")
    options = parser.parse_args()
    if options.keep_memory:
        for name, size in KEEP_MEMORY.items():
            dask.config.set({f"distributed.nanny.pre-spawn-environ.{name}": size})
    with tempfile.TemporaryDirectory() as scratch:
        folder, rows = options.folder or Path(scratch), int(options.rows)
        write(folder, rows)
        files = sorted(folder.glob("*.parquet"))[: rows // FILE_ROWS]
        measure(files, options.workers, options.steps)


if __name__ == "__main__":
    main()
