"""How well accuracy on a shifted population is estimated with no outcomes, by four methods.

    python -m benchmarks.matching [--seeds 20]

A data set is the population. A test set is drawn from it evenly, and a new table with odds that
depend on the row, so the true accuracy is known exactly. NannyML is installed in `.venv-nannyml`.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import cross_val_predict

import ethik_widget as ew

ROWS = 5000
HERE = Path(__file__).parent
METHODS = ["No adjustment", "Density ratio", "CBPE", "`match`", "`match` with `y_pred`"]


def populations() -> Iterator[tuple[str, pd.DataFrame, Any, Any, Any]]:
    """A title, X, scores, truth and each row's odds of being new. † breaks our assumption."""
    X, score, truth = ew.datasets.adult()
    truth, married = truth == ">50K", X["marital-status"] == "Married-civ-spouse"
    for title, odds in {
        "older, more often married": expit((X["age"] - 40) / 15 + 1.5 * married - 1),
        "younger, fewer hours": expit((80 - X["age"] - X["hours-per-week"]) / 15),
        "married graduates (an interaction)": 1 + 3 * (married & (X["education-num"] >= 13)),
        "more high earners †": 1 + 1.5 * truth,
    }.items():
        yield f"Adult: {title}", X, score, truth, odds
    X, scores, truth = ew.datasets.credit()
    score = pd.Series(scores["boosting"], X.index)
    numbers = X.select_dtypes("number").rank(pct=True)
    strongest = numbers.corrwith(score).abs().nlargest(2).index
    for title, odds in {
        "the two strongest columns rise": np.exp(1.5 * numbers[strongest].sum(axis=1)),
        "a riskier book": np.exp(2 * score),
        "more defaults, like for like †": 1 + 1.0 * (truth == truth.max()),
    }.items():
        yield f"Credit: {title}", X, score, truth == truth.max(), odds
    random = np.random.default_rng(0)
    a, b, c = random.normal(size=(3, 200_000))
    X = pd.DataFrame({"a": a, "b": b, "c": np.exp(c)})
    # The model has missed that it is less sure where c is high.
    score, truth = (
        expit(2 * (a + b)),
        random.random(len(a)) < expit(2 * (a + b) / (0.5 + X["c"] / 2)),
    )
    for title, odds in {
        "a column that the model ignores rises": np.exp(0.7 * c),
        "its top 1% grows tenfold": 1 + 9 * (c > 2.326),
        "same margins, another correlation": np.exp(
            -(a * a + b * b + a * b) / 1.5 + (a * a + b * b) / 2
        ),
    }.items():
        yield f"Simulated: {title}", X, score, truth, odds


def density_ratio(old: pd.DataFrame, new: pd.DataFrame) -> Any:
    """Cross-validated odds of a boosted classifier that tells the tables apart."""
    both = pd.concat([old, new]).apply(lambda x: x.cat.codes if x.dtype == "category" else x)
    levels = (old.dtypes == "category").to_numpy()
    model = HistGradientBoostingClassifier(
        categorical_features=levels, early_stopping=True, random_state=0
    )
    is_new = np.arange(len(both)) >= len(old)
    chance = cross_val_predict(model, both.to_numpy(float), is_new, cv=3, method="predict_proba")[
        : len(old), 1
    ]
    return chance / (1 - chance)


def cbpe(cases: list[Any]) -> list[float]:
    venv, uv = HERE.parent / ".venv-nannyml", [sys.executable, "-m", "uv", "-q"]
    python = venv / ("Scripts" if sys.platform == "win32" else "bin") / "python"
    if not venv.exists():
        subprocess.run([*uv, "venv", "--no-project", "--python", sys.executable, venv], check=True)
        subprocess.run(
            [*uv, "pip", "install", "--python", python, "nannyml", "statsmodels"], check=True
        )
    with tempfile.TemporaryDirectory() as folder:
        np.save(path := Path(folder, "cases.npy"), np.array(cases, float))
        done = subprocess.run(
            [python, "-P", HERE / "nannyml_side.py", path], stdout=subprocess.PIPE, check=True
        )
    return list(json.loads(done.stdout.splitlines()[-1]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    seeds = parser.parse_args().seeds
    print(f"| The new rows | {' | '.join(METHODS)} | Its band covers |\n|---{'|--:' * 6}|")
    for title, X, *columns in populations():
        score, truth, odds = (np.asarray(column) for column in columns)
        X = X.apply(lambda x: x if x.dtype.kind in "fiu" else x.astype("category"))
        correct, rows, cases, covered = (score >= 0.5) == truth, [], [], []
        true = np.average(correct, weights=odds)
        for random in map(np.random.default_rng, range(seeds)):
            old, new = random.choice(len(X), ROWS), random.choice(len(X), ROWS, p=odds / odds.sum())
            audit = ew.Audit(X.iloc[old].reset_index(drop=True), score[old], y_true=truth[old])
            blind, scored = (audit.match(X.iloc[new], y_pred=given) for given in (None, score[new]))
            band = scored.indicators(0.95, names="accuracy").iloc[0]
            ratio = np.average(correct[old], weights=density_ratio(X.iloc[old], X.iloc[new]))
            rows.append([correct[old].mean(), ratio, blind.value("accuracy"), band["value"]])
            cases.append([score[old], truth[old], score[new]])
            covered.append(band["low"] <= true <= band["high"])
        errors = 100 * np.abs(np.insert(rows, 2, cbpe(cases), axis=1) - true).mean(axis=0)
        cells = [f"**{e:.2f}**" if e == errors.min() else f"{e:.2f}" for e in errors]
        print(f"| {title} | {' | '.join(cells)} | {sum(covered)} of {seeds} |", flush=True)


if __name__ == "__main__":
    main()
