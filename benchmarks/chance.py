"""How often pure noise passes for a finding: in a ranking, and in a search.

python -m benchmarks.chance [--tables 200]
"""

import argparse
from typing import Any

import numpy as np
import pandas as pd

import ethik_widget as ew

NOISE = {
    "normal": "20 normal columns, `mean`",
    "skewed": "20 log-normal columns, `rmse` with log-normal errors",
    "rare levels": "5 columns of 30 levels, some with one row, `accuracy`",
    "rare events": "20 normal columns, `observed` at 1%",
    "unequal": "noise that grows with a column, `mean`",
    "weights": "log-normal sample weights, `mean`",
    "groups": "four groups, one of 3%, `tpr`",
    "auc": "20 normal columns, `auc`",
    "function": "a function of yours",
}


def _absolute_error(y_true: Any, y_score: Any, sample_weight: Any) -> float:
    return float(np.average(np.abs(y_true - y_score), weights=sample_weight))


def noise_ranking(kind: str, seed: int, n: int = 1000) -> bool:
    """Whether a row of the ranking passes `chance`, on a table with no link to the indicator."""
    random = np.random.default_rng(seed)
    X, score = pd.DataFrame(random.normal(size=(n, 20))), random.random(n)
    options: dict[str, Any] = {"y_true": random.random(n) < score}
    indicator: Any = {"auc": "auc", "function": _absolute_error}.get(kind, "mean")
    if kind == "skewed":
        X, indicator, options["y_true"] = np.exp(X), "rmse", score + random.lognormal(size=n)
    elif kind == "rare levels":
        shares = 0.8 ** np.arange(30) / np.sum(0.8 ** np.arange(30))
        X = pd.DataFrame(random.choice(30, (n, 5), p=shares)).astype("category")
        indicator = "accuracy"
    elif kind == "rare events":
        indicator, options["y_true"] = "observed", np.arange(n) < n // 100
    elif kind == "unequal":
        score, options = np.exp(X[0] / 2) * random.normal(size=n), {}
    elif kind == "weights":
        options["sample_weight"] = random.lognormal(0, 0.7, n)
    elif kind == "groups":
        indicator, options["group_by"] = "tpr", random.choice(4, n, p=[0.5, 0.3, 0.17, 0.03])
    ranking = ew.Audit(X, score, **options).ranking(indicator)
    return bool((ranking["importance"] > ranking["chance"]).any())


def noise_search(seed: int, n: int = 3000, columns: int = 50) -> ew.Scenario:
    """The worst shift for an accuracy of 85%, whose errors have no link to any column."""
    random = np.random.default_rng(seed)
    truth = random.random(n) < 0.5
    predicted = truth ^ (random.random(n) < 0.15)
    return ew.Audit(random.normal(size=(n, columns)), predicted, y_true=truth).worst_shift(
        "accuracy"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=200)
    seeds = range(parser.parse_args().tables)
    print("| Noise | Tables with a row above `chance` |\n|---|--:|")
    for kind, title in NOISE.items():
        print(f"| {title} | {np.mean([noise_ranking(kind, seed) for seed in seeds]):.1%} |")
    print("\n| Columns | Change found | Held out | Its band holds 0 | Noted as chance |")
    print("|--:|--:|--:|--:|--:|")
    for columns in (2, 50):
        found = [noise_search(seed, columns=columns) for seed in seeds]
        own, held = zip(
            *((one.difference("accuracy").value, one.held_out) for one in found), strict=True
        )
        print(
            f"| {columns} | {np.mean(own):+.4f} | {np.mean([one.value for one in held]):+.4f} | "
            f"{np.mean([one.may_be_zero for one in held]):.1%} | "
            f"{np.mean([bool(one.notes) for one in found]):.1%} |"
        )


if __name__ == "__main__":
    main()
