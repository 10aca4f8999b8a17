"""Run the benchmarks and print a Markdown table: `python benchmarks/run.py [name ...]`.

Each name runs in a process of its own, with BLAS on one thread. `--list` shows the names.
"""

import argparse
import json
import os
import platform
import subprocess
import sys
import tempfile
from collections.abc import Callable
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from benchmarks.rows import HEADER, Row, line

MODULES = ("sweeps", "scaling", "threads", "joint", "everyday", "browser")
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def catalog() -> dict[str, Callable[[], list[Row]]]:
    modules = [import_module(f"benchmarks.{name}") for name in MODULES]
    return {name: measure for module in modules for name, measure in module.ROWS.items()}


def measure_apart(name: str) -> list[Row] | None:
    """The rows of one benchmark, or None if it failed."""
    with tempfile.TemporaryDirectory() as folder:
        result = Path(folder, "rows.json")
        command = [sys.executable, __file__, name, "--into", str(result)]
        # Whatever a benchmark prints goes beside the table, not into it.
        done = subprocess.run(command, env=os.environ | ONE_THREAD, stdout=sys.stderr)
        return None if done.returncode else [Row(*row) for row in json.loads(result.read_text())]


def machine() -> str:
    processor = platform.processor() or platform.machine()
    if (cpuinfo := Path("/proc/cpuinfo")).exists():
        lines = cpuinfo.read_text().splitlines()
        processor = next((x.split(": ")[1] for x in lines if x.startswith("model name")), processor)
    libraries = ", ".join(f"{name} {version(name)}" for name in ("NumPy", "SciPy", "pandas"))
    system = f"{platform.system()}, Python {platform.python_version()}"
    return f"{processor}, {os.cpu_count()} cores; {system}, {libraries}."


def main() -> int:
    benchmarks = catalog()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="the benchmarks to run; all by default")
    parser.add_argument("--list", action="store_true", help="show the names, and run nothing")
    parser.add_argument("--into", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.names if name not in benchmarks]:
        parser.error(f"no benchmark {unknown[0]!r}; choose among {', '.join(benchmarks)}")
    if arguments.list:
        print(*benchmarks, sep="\n")
        return 0
    if arguments.into:
        arguments.into.write_text(json.dumps(benchmarks[arguments.names[0]](), default=float))
        return 0

    print(HEADER, flush=True)
    failed = []
    for name in arguments.names or benchmarks:
        rows = measure_apart(name)
        if rows is None:
            failed.append(name)
        for row in rows or ():
            print(line(row), flush=True)
    print(f"\n{machine()}")
    if failed:
        print(f"These did not run to the end: {', '.join(failed)}.", file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
