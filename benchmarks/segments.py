"""Segments beside SliceLine, pysubgroup and a shallow tree.

    python -m benchmarks.segments [--samples 8]

It needs `pip install sliceline pysubgroup`, and leaves out whichever is absent. Each test set has
10,000 rows and 11 columns, and errors that rise from 10% to 28% in a planted segment.
"""

import argparse
import time
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

import ethik_widget as ew

ROWS, FEWEST = 10_000, 50
SHAPES: dict[str, Callable[[pd.DataFrame], Any]] = {
    "A box of two intervals": lambda X: X["x0"].between(0.3, 0.65) & X["x1"].between(0.2, 0.6),
    "One tail": lambda X: X["x0"] > 0.88,
    "Two levels": lambda X: (X["c0"] == "a") & (X["c1"] == "b"),
    "A set of levels and a tail": lambda X: X["c2"].isin([*"adg"]) & (X["x2"] < 0.35),
    "Three conditions": lambda X: (X["x0"] > 0.5) & (X["x1"] < 0.5) & (X["c0"] == "c"),
    "A slanted edge": lambda X: X["x0"] + X["x1"] > 1.5,
}
# A finder gives the rows of its first segment, if it has one; and whether it vouches for that.
Found = tuple[Any, bool]


def draw(random: Any) -> pd.DataFrame:
    numbers = {f"x{j}": random.random(ROWS) for j in range(8)}
    levels = {f"c{j}": random.choice([*"abcdefgh"[:n]], ROWS) for j, n in enumerate((3, 4, 8))}
    return pd.DataFrame(numbers | levels)


def ours(X: pd.DataFrame, wrong: Any) -> Found:
    truth = np.arange(len(X)) % 2
    table = ew.Audit(X, truth ^ wrong, y_true=truth).segments("accuracy", min_rows=FEWEST)
    return (table["segment"][0].mask(X), table["confirmed"].any()) if len(table) else (None, False)


def tree(X: pd.DataFrame, wrong: Any, leaves: int) -> Found:
    from sklearn.tree import DecisionTreeRegressor

    cells = pd.get_dummies(X)
    model = DecisionTreeRegressor(max_leaf_nodes=leaves, min_samples_leaf=300, random_state=0)
    fitted = model.fit(cells, wrong).predict(cells)
    return _vouched(fitted == fitted.max(), wrong)


def sliceline(X: pd.DataFrame, wrong: Any, bins: int, alpha: float) -> Found:
    from sliceline.slicefinder import Slicefinder

    cells = X.apply(
        lambda own: pd.qcut(own, bins, labels=False) if own.dtype == float else own.factorize()[0]
    ).to_numpy()
    finder = Slicefinder(alpha=alpha, k=1, max_l=3, min_sup=FEWEST, verbose=False)
    if not len(finder.fit(cells, wrong.astype(float)).top_slices_):
        return None, False
    return _vouched(finder.transform(cells)[:, 0] > 0, wrong)


def pysubgroup(X: pd.DataFrame, wrong: Any, bins: int, intervals_only: bool) -> Found:
    import pysubgroup as ps

    data = X.astype({name: object for name in X if name[0] == "c"}).assign(wrong=wrong)
    space = ps.create_selectors(data, nbins=bins, intervals_only=intervals_only, ignore=["wrong"])
    target, quality = ps.BinaryTarget("wrong", True), ps.StandardQF(0.5)
    task = ps.SubgroupDiscoveryTask(data, target, space, quality, result_set_size=1, depth=4)
    _, best, *_ = ps.BeamSearch(beam_width=20).execute(task).results[0]
    return _vouched(best.covers(data), wrong)


def _vouched(inside: Any, wrong: Any) -> Found:
    """These tools have no check, so a reader would test the segment on the rows that found it."""
    counts = [[wrong[side].sum(), (~wrong[side]).sum()] for side in (inside, ~inside)]
    return inside, stats.fisher_exact(counts, alternative="greater").pvalue < 0.05


FINDERS: dict[str, tuple[str, Callable[..., Found], list[dict[str, Any]]]] = {
    "Ours": ("numpy", ours, [{}]),
    "A tree's worst leaf": ("sklearn", tree, [{"leaves": n} for n in (2, 3, 4, 5, 6)]),
    "SliceLine": (
        "sliceline",
        sliceline,
        [{"bins": bins, "alpha": 0.97} for bins in (3, 4)],
    ),
    "pysubgroup": ("pysubgroup", pysubgroup, [{"bins": 10, "intervals_only": False}]),
}


def trials(find: Any, shape: Any, samples: int, options: dict[str, Any]) -> Any:
    """The mean overlap (Jaccard), share vouched for, and CPU seconds."""
    found = []
    for seed in range(samples):
        X = draw(random := np.random.default_rng(seed))
        planted = shape(X).to_numpy() if shape else np.zeros(ROWS, bool)
        wrong = random.random(ROWS) < np.where(planted, 0.28, 0.1)
        start = time.process_time()
        inside, vouched = find(X, wrong, **options)
        overlap = 0 if inside is None else (inside & planted).sum() / (inside | planted).sum()
        found.append((overlap, vouched, time.process_time() - start))
    return np.mean(found, axis=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=8)
    samples = parser.parse_args().samples
    print("| |", " | ".join(SHAPES), "| Noise: vouched for | Seconds |")
    print("|---" + "|--:" * (len(SHAPES) + 2) + "|")
    for name, (module, find, settings) in FINDERS.items():
        if find_spec(module):
            # Each shape gets the best of a tool's settings, which flatters those that have several.
            best = [
                max((trials(find, shape, samples, own) for own in settings), key=lambda one: one[0])
                for shape in SHAPES.values()
            ]
            noise = trials(find, None, 100 if find is ours else 2 * samples, settings[0])[1]
            numbers = [*(one[0] for one in best), noise, np.mean([one[2] for one in best])]
            print(f"| {name} |", " | ".join(f"{one:.2f}" for one in numbers), "|", flush=True)


if __name__ == "__main__":
    main()
