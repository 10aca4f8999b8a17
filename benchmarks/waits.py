"""The work that users wait for.

`python benchmarks/waits.py NAME` prints its CPU seconds.
"""

import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import ethik_widget as ew
from ethik_widget.engine import fast

Work = Callable[[], object]
THREE_SLIDERS = {"age": 0.3, "education-num": 0.3, "hours-per-week": 0.2}
# Work is repeated until it has had this many runs and seconds, since a first run is cold.
LEAST_RUNS, LEAST_SECONDS = 3, 3.0


def scored(p: int, n: int, seed: int = 0) -> tuple[pd.DataFrame, Any, Any]:
    """p normal columns, a score that depends on two of them, and outcomes drawn from it."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({f"x{j}": rng.standard_normal(n) for j in range(p)})
    score = 1 / (1 + np.exp(-(X["x0"] - X["x1"] / 2).to_numpy() - rng.standard_normal(n)))
    return X, score, (rng.random(n) < score).astype(int)


def audit_of(data: Any, **options: Any) -> Any:
    return ew.Audit(data[0], data[1], y_true=data[2], n_jobs=1, **options)


def timed(fresh: Callable[[], Any], work: Callable[[Any], object]) -> Work:
    """Work on an object with nothing cached, less the time to make that."""

    def run() -> float:
        made, start = fresh(), time.process_time()
        work(made)
        return time.process_time() - start

    return run


def cards(n: int = 10**6) -> Work:
    audit = audit_of(scored(6, n))
    given = {"x0": 0.3, "x1": 0.3, "x2": 0.2}
    return lambda: audit.curves("x3", given=given, band=0.95)


def adult_cards(n: int = 10**6) -> Work:
    adult = ew.datasets.adult()
    rows = np.random.default_rng(0).integers(len(adult[0]), size=n)
    audit = audit_of([part.iloc[rows].reset_index(drop=True) for part in adult])
    six = [*THREE_SLIDERS, "marital-status=Married-civ-spouse", "relationship=Husband"]
    return lambda: audit.curves([*six, "capital-gain"], given=THREE_SLIDERS, band=0.95)


def opening(groups: int, n: int = 20_000) -> Work:
    data = scored(8, n)
    names = np.char.add("g", np.random.default_rng(1).integers(groups, size=n).astype(str))
    return lambda: ew.explore(audit_of(data, group_by=names, max_levels=None)).close()


def match(p: int, n: int) -> Work:
    audit, new = audit_of(scored(p, n)), scored(p, n, seed=1)[0] * 0.95 + 0.1
    return lambda: audit.match(new)


def with_levels(levels: int, seed: int, n: int = 100_000) -> tuple[pd.DataFrame, Any, Any]:
    X, score, truth = scored(2, n, seed)
    codes = np.random.default_rng(seed + 2).integers(levels, size=n)
    return X.assign(shop=pd.Categorical(np.char.add("s", codes.astype(str)))), score, truth


def match_levels(levels: int) -> Work:
    audit, new = audit_of(with_levels(levels, 0), max_levels=None), with_levels(levels, 1)[0]
    return lambda: audit.match(new)


def worst_levels(levels: int) -> Work:
    audit = audit_of(with_levels(levels, 0), max_levels=None)
    return lambda: audit.worst_shift("accuracy")


def auc_band() -> Work:
    adult = ew.datasets.adult()
    return timed(lambda: audit_of(adult), lambda audit: audit.curves("age", "auc", band=0.95))


def auc_ranking() -> Work:
    adult = ew.datasets.adult()
    return timed(lambda: audit_of(adult), lambda audit: audit.ranking("auc"))


def auc_map() -> Work:
    images, scores, truth = ew.datasets.mnist()
    fresh = partial(ew.ImageAudit, images, scores, y_true=truth, n_jobs=1)
    return timed(fresh, lambda audit: audit.maps("auc"))


def saved_page(data: Callable[[], Any]) -> Work:
    read = data()

    def save(widget: Any) -> None:
        with tempfile.TemporaryDirectory() as folder:
            widget.save(Path(folder, "page.html"))

    return timed(lambda: ew.explore(audit_of(read)), save)


WORK: dict[str, Callable[..., Work]] = {
    "card": cards,
    "adult-cards": adult_cards,
    "200-groups": partial(opening, 200),
    "1000-groups": partial(opening, 1000),
    "match": partial(match, 8, 300_000),
    "long-match": partial(match, 10, 10**6),
    "match-100": partial(match_levels, 100),
    "match-1000": partial(match_levels, 1000),
    "worst-100": partial(worst_levels, 100),
    "worst-1000": partial(worst_levels, 1000),
    "auc-band": auc_band,
    "auc-ranking": auc_ranking,
    "auc-map": auc_map,
    "page": partial(saved_page, partial(scored, 8, 50_000)),
    "adult-page": partial(saved_page, ew.datasets.adult),
}


def cpu_seconds(work: Work) -> float:
    """The best time. Work that returns a float has timed the part that counts."""
    times: list[float] = []
    while len(times) < LEAST_RUNS or sum(times) < LEAST_SECONDS:
        start = time.process_time()
        result = work()
        times.append(result if isinstance(result, float) else time.process_time() - start)
    return min(times)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    # A long session has the compiled loops loaded.
    fast.load()
    print(cpu_seconds(WORK[sys.argv[1]]()))
