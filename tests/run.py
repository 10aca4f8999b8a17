"""Install everything into .venv and run all the checks: `python tests/run.py`."""

import argparse
import os
import re
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "notebooks"))

from start import ROOT, VENV, activated, install, python_in, succeeds

PYTHON = python_in(VENV)
PYTEST = ("-m", "pytest", "-q", "--durations=5", "-p", "no:cacheprovider")
LIBRARY_TESTS = (
    "tests",
    *(f"--ignore=tests/{own}" for own in ("browser", "delivery", "partitions")),
)
# On other versions: not the long tests of our own logic, and of Dask's those that lean on it most.
LONG = (
    *("test_one_assembly", "test_coverage", "test_differences", "test_leaks", "test_verdicts"),
    *("test_searches", "test_segments", "test_clusters", "test_batches", "on_a_long_table"),
    *("test_matching", "test_true_and_current", "test_saved_page", "test_summaries"),
    *("test_versus", "test_scores", "agree_with_resampling"),
)
OWN_LOGIC = ("-k", f"not ({' or '.join(LONG)})")
DASK_TESTS = ("tests/partitions", "-k", "test_passes or test_workers or read or series")
# Checks run side by side, one to a core.
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
ENGINE_TESTS = "tests/browser/test_engines.py"
# A drag in both widgets, a download, and bqplot's figures, on the front end of ipywidgets 7.
COLAB_TESTS = (
    *("tests/browser/test_hosts.py", "tests/browser/test_bqplot_views.py"),
    *("-k", "not voila and not marimo"),
)
# The programs that Firefox's and WebKit's tests need, with their Debian packages.
ENGINES = [{"firefox-esr": "firefox-esr"}, {"WebKitWebDriver": "webkit2gtk-driver", "Xvfb": "xvfb"}]
GECKODRIVER = VENV / "geckodriver"
HAS_BROWSER = "from tests.browser.chromium import chromium\nwith chromium(): pass"


def npm(script):
    return [(python_in(VENV).parent / "npm", "--prefix", "js", "run", "--silent", script)]


# A check is a list of commands. The longest come first, so that the cores finish together.
CHECKS = {
    "browser": [(PYTHON, *PYTEST, "tests/browser", f"--ignore={ENGINE_TESTS}")],
    "python": [(PYTHON, *PYTEST, *LIBRARY_TESTS)],
    "delivery": [(PYTHON, *PYTEST, "tests/delivery")],
    "partitions": [(PYTHON, *PYTEST, "tests/partitions")],
    "engines": [(PYTHON, *PYTEST, "-rs", ENGINE_TESTS)],
    "mypy": [(PYTHON, "-m", "mypy")],
    "vitest": npm("test"),
    "tsc": npm("types"),
    "biome": npm("lint"),
    "ruff": [(PYTHON, "-m", "ruff", "check"), (PYTHON, "-m", "ruff", "format", "--check")],
}
# For daily work: all that is quick, and of the browser's tests a drag in each widget.
QUICK = {
    "python": CHECKS["python"],
    "drag": [(PYTHON, *PYTEST, "tests/browser/test_hosts.py", "-k", "notebook7")],
    **{name: CHECKS[name] for name in ("mypy", "vitest", "tsc", "biome", "ruff")},
}


def on_versions(python, resolution):
    """The library's tests, in an environment of the lowest or the highest versions admitted.

    On a Python newer than a lower bound, the lowest version is the first with a wheel for it.
    The lowest versions of Jupyter's packages are Colab's, and are driven in a browser too.
    """
    venv = ROOT / f".venv-{python}-{resolution}"
    uv, target = (PYTHON, "-m", "uv", "--quiet"), ("--python", python_in(venv))
    pinned = venv / "pinned.txt"
    is_lowest = resolution == "lowest"
    strategy = "lowest-direct" if is_lowest else "highest"
    resolve = ("--only-binary=:all:", f"--resolution={strategy}", "--no-deps", "-o", pinned)
    groups = ("--group", "test", *(("--group", "colab") if is_lowest else ()))
    return [
        (*uv, "venv", "--clear", "--no-project", "--python", find_python(python), venv),
        (*uv, "pip", "compile", *target, *resolve, "pyproject.toml", "--group", "brought"),
        (*uv, "pip", "install", *target, "-r", pinned, *groups),
        (python_in(venv), *PYTEST, *LIBRARY_TESTS, *OWN_LOGIC),
        (python_in(venv), *PYTEST, *DASK_TESTS),
        *([(python_in(venv), *PYTEST, *COLAB_TESTS)] if is_lowest else []),
    ]


def find_python(version):
    """pyenv's interpreter if it has one, which uv would miss; else uv finds or fetches it."""
    root = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    return next(root.glob(f"versions/{version}.*/bin/python"), version)


def apt_commands(*packages, ask_password=True):
    """The commands that install Debian packages."""
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    sudo = () if is_root else ("sudo",) if ask_password else ("sudo", "--non-interactive")
    apt = (*sudo, "apt-get", "-qq")
    return [(*apt, "update"), (*apt, "install", "-y", *packages)]


def attempt(commands):
    print("Trying:", *commands[-1], flush=True)
    return all(shutil.which(command[0]) and succeeds(*command) for command in commands)


def install_chromium():
    """Use the browser that is there, else the system's package, else Playwright's download."""
    attempts = [[(PYTHON, "-m", "playwright", "install", "chromium")]]
    if shutil.which("apt-get"):
        # Where apt needs a password, it is the last resort.
        attempts.insert(0 if os.geteuid() == 0 else 1, apt_commands("chromium"))
    for commands in [None, *attempts]:
        done = commands is None or attempt(commands)
        if done and succeeds(PYTHON, "-c", HAS_BROWSER, quietly=True):
            return
    sys.exit(
        "Could not install a browser. Install Chromium or Chrome, or set CHROMIUM to its path."
    )


def install_engines():
    """Install what Firefox and WebKit lack, where that takes no password."""
    for programs in ENGINES:
        lacking = [package for program, package in programs.items() if not shutil.which(program)]
        if lacking and shutil.which("apt-get"):
            attempt(apt_commands("--no-install-recommends", *lacking, ask_password=False))
    conda = next(filter(shutil.which, ("micromamba", "mamba", "conda")), None)
    if conda and not (shutil.which("geckodriver") or (GECKODRIVER / "bin/geckodriver").exists()):
        channel = ("--override-channels", "-c", "conda-forge")
        attempt([(conda, "create", "-q", "-y", "-p", GECKODRIVER, *channel, "geckodriver")])


def run_check(name, commands):
    start, report, failed = time.monotonic(), "", False
    for program, *arguments in commands:
        done = subprocess.run(
            [shutil.which(program) or program, *arguments],
            cwd=ROOT,
            env=activated(VENV) | ONE_THREAD | {"PYTHONUTF8": "1"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        report += done.stdout.decode(errors="replace")
        if failed := done.returncode != 0:
            break
    verdict = "FAILED" if failed else "ok"
    return failed, f"\n--- {name}: {verdict} ({time.monotonic() - start:.0f} s)\n{report}"


def chosen_checks():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checks", nargs="*", help=f"only these, of: {', '.join(CHECKS)}")
    parser.add_argument("--quick", action="store_true", help=f"only {', '.join(QUICK)}")
    parser.add_argument("--lowest", action="store_true", help="add the lowest versions, Colab's")
    parser.add_argument(
        "--versions",
        action="store_true",
        help="run the library's tests on the lowest and highest versions, on Python 3.11 and 3.13",
    )
    options = parser.parse_args()
    if unknown := set(options.checks) - set(CHECKS):
        parser.error(f"no check {', '.join(sorted(unknown))}; choose from {', '.join(CHECKS)}")
    names = options.checks or ([] if options.versions or options.quick else CHECKS)
    legs = [("3.11", "lowest")] if options.lowest else []
    if options.versions:
        legs = [(python, end) for python in ("3.11", "3.13") for end in ("lowest", "highest")]
    versions = {f"{python} {end}": on_versions(python, end) for python, end in legs}
    named = {name: CHECKS[name] for name in CHECKS if name in names}
    return versions | named | (QUICK if options.quick else {})


def main():
    checks = chosen_checks()
    install("--group", "dev")
    if any(name in ("browser", "drag") or name.endswith("lowest") for name in checks):
        install_chromium()
    if "engines" in checks:
        install_engines()
    print(f"Running {', '.join(checks)}", flush=True)
    failures, skipped = [], []
    with ThreadPoolExecutor(max(2, os.cpu_count() or 1)) as pool:
        running = {pool.submit(run_check, *check): check[0] for check in checks.items()}
        for check in as_completed(running):
            failed, report = check.result()
            print(report, end="", flush=True)
            if failed:
                failures.append(running[check])
            skipped += re.findall(r"^SKIPPED .*: (\w+ was not tested.*)", report, re.MULTILINE)
    for reason in dict.fromkeys(skipped):
        print(f"\n{reason}")
    print(f"\nFailed: {', '.join(failures)}" if failures else "\nAll checks passed.")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
