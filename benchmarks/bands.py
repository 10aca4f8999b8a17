"""How often the 95% bands hold the true value, and how often an `ok` one misses it, by simulation.

    python -m benchmarks.bands [--samples 200] [--populations normal] [--cases tpr] [--csv FILE]

A cell is a case, a population, a size and a τ. Its true value comes from a million rows drawn
directly from the stressed population. A new indicator is one more row of `CASES`.
"""

import argparse
import zlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats
from sklearn import metrics

import ethik_widget as ew
from benchmarks.populations import (
    POPULATIONS,
    Rows,
    amounts,
    claims,
    classifier,
    grouped,
    log_link,
    prices,
    rare_event,
    regressor,
)

LEVEL = 0.95
TAUS = (-1.0, 0.0, 0.25, 0.5, 1.0)
POPULATION = 1_000_000
# The most test sets of a cell whose value may be `ok` and yet missed.
MOST_MISLED = 0.08
CELL = ["case", "population", "n", "tau"]


class Task(NamedTuple):
    """What gives an `Audit`'s keywords from the logit, and where that is tried."""

    outcomes: Callable[[np.random.Generator, Any], Rows]
    populations: Sequence[str] = ("normal", "exponential")
    sizes: Sequence[int] = (300, 2000)


_TAILS = ("normal", "gamma", "logistic", "beta", "exponential", "counts")
_TAILS += ("gumbel", "weibull", "geometric")
TASKS = {
    "classifier": Task(classifier, list(POPULATIONS)),
    "regressor": Task(regressor, _TAILS),
    "prices": Task(prices, _TAILS),
    "log link": Task(log_link, ("normal", "gamma", "exponential")),
    "scorecard": Task(classifier),
    "claims": Task(claims),
    "amounts": Task(amounts),
    "0.3%": Task(partial(rare_event, offset=-5.75), sizes=(1000,)),
    "2%": Task(partial(rare_event, offset=-3.85), sizes=(1000,)),
    "two groups": Task(partial(grouped, shares=(0.7, 0.3), effects=(0, 0.8))),
    "small group": Task(partial(grouped, shares=(0.98, 0.02), effects=(0, 2))),
    "equal groups": Task(partial(grouped, shares=(0.25,) * 4, effects=(0,) * 4)),
}


class Case(NamedTuple):
    """An indicator of model "a", and its `formula` of (truth, score, rows), by another library."""

    title: str
    task: str
    indicator: Any
    formula: Callable[[Any, Any, Rows], float]
    group: str | None = None
    # What is subtracted: the "baseline" value, or that of "model" b.
    minus: str | None = None
    # A total: the formula gives it for one row.
    summed: bool = False


def _mean(truth: Any, score: Any, rows: Rows) -> float:
    return float(score.mean())


def _observed(truth: Any, score: Any, rows: Rows) -> float:
    return float(truth.mean())


def _accuracy(truth: Any, score: Any, rows: Rows) -> float:
    return float(np.mean((score >= 0.5) == truth))


def _rmse(truth: Any, score: Any, rows: Rows) -> float:
    return float(np.mean((truth - score) ** 2) ** 0.5)


def _auc(truth: Any, score: Any, rows: Rows) -> float:
    return float(metrics.roc_auc_score(truth, score))


def _rates(score: Any, rows: Rows) -> Any:
    return np.bincount(rows["group_by"], score >= 0.5) / np.bincount(rows["group_by"])


def _gap(truth: Any, score: Any, rows: Rows) -> float:
    return float(np.ptp(_rates(score, rows)))


def _decided(metric: Callable[..., float], **options: Any) -> Callable[[Any, Any, Rows], float]:
    return lambda truth, score, _: metric(truth, score >= 0.5, **options)


def _scored(metric: Callable[..., float]) -> Callable[[Any, Any, Rows], float]:
    return lambda truth, score, rows: metric(truth, score, sample_weight=rows.get("exposure"))


# Indicators that go by their name, by task.
_NAMED: dict[str, dict[str, Callable[[Any, Any, Rows], float]]] = {
    "scorecard": {
        "gini": lambda y, s, rows: 2 * _auc(y, s, rows) - 1,
        "ks": lambda y, s, _: stats.ks_2samp(s[y], s[~y]).statistic,
        "average_precision": _scored(metrics.average_precision_score),
        "balanced_accuracy": _decided(metrics.balanced_accuracy_score),
        "fnr": lambda y, s, _: np.mean(s[y] < 0.5),
        "tnr": _decided(metrics.recall_score, pos_label=False),
        "mcc": _decided(metrics.matthews_corrcoef),
        "bias": lambda y, s, _: np.mean(s - y),
    },
    "claims": {
        "total": lambda y, s, rows: np.mean(s * rows["exposure"]),
        "observed_total": lambda y, s, rows: np.mean(y * rows["exposure"]),
        "ae_ratio": lambda y, s, rows: y @ rows["exposure"] / (s @ rows["exposure"]),
        "poisson_deviance": _scored(metrics.mean_poisson_deviance),
    },
    "amounts": {
        "mape": _scored(metrics.mean_absolute_percentage_error),
        "gamma_deviance": _scored(metrics.mean_gamma_deviance),
    },
}

CASES = {
    "mean": Case("`mean`", "classifier", "mean", _mean),
    "accuracy": Case("`accuracy`", "classifier", "accuracy", _accuracy),
    "tpr": Case("`tpr`", "classifier", "tpr", lambda y, s, _: np.mean(s[y] >= 0.5)),
    "auc": Case("`auc`", "classifier", "auc", _auc),
    "change": Case("change in `accuracy`", "classifier", "accuracy", _accuracy, minus="baseline"),
    "models": Case("`auc`, one model minus another", "classifier", "auc", _auc, minus="model"),
    "linear": Case("`mean`, linear in x", "regressor", "mean", _mean),
    "linear-change": Case("change in that `mean`", "regressor", "mean", _mean, minus="baseline"),
    "rmse": Case("`rmse`, log-normal errors", "regressor", "rmse", _rmse),
    "variance": Case("`variance`", "regressor", "variance", lambda y, s, _: s.var()),
    "convex": Case("`mean`, convex in x", "prices", "mean", _mean),
    "growing": Case("`rmse`, errors that grow with x", "prices", "rmse", _rmse),
    "log-link": Case("`mean`, exponential in x", "log link", "mean", _mean),
    "rarest": Case("`observed`, 0.3% of 1,000", "0.3%", "observed", _observed),
    "rare": Case("`observed`, 2% of 1,000", "2%", "observed", _observed),
    "rare-change": Case("change in that 2%", "2%", "observed", _observed, minus="baseline"),
    "gap": Case("`parity_gap`, two groups", "two groups", "parity_gap", _gap),
    "impact": Case(
        "`disparate_impact`, two groups",
        "two groups",
        "disparate_impact",
        lambda y, s, rows: np.divide(*np.sort(_rates(s, rows))),
    ),
    "small": Case(
        "`positive_rate`, a group of 2%",
        "small group",
        "positive_rate",
        lambda y, s, rows: _rates(s, rows)[1],
        group="1",
    ),
    "small-gap": Case("`parity_gap` with that group", "small group", "parity_gap", _gap),
    "no-gap": Case("`parity_gap`, four equal groups", "equal groups", "parity_gap", lambda *_: 0),
    "reference": Case(
        "`Gap` to a reference group",
        "two groups",
        ew.Gap("positive_rate", reference=0),
        lambda y, s, rows: np.diff(_rates(s, rows))[0],
        group="1",
    ),
    "var": Case(
        "`VaR(0.9)`", "amounts", ew.VaR(0.9, of="outcome"), lambda y, *_: np.quantile(y, 0.9)
    ),
    "shortfall": Case(
        "`Shortfall(0.9)`",
        "amounts",
        ew.Shortfall(0.9, of="outcome"),
        lambda y, *_: y[y > np.quantile(y, 0.9)].mean(),
    ),
}
CASES |= {
    name: Case(f"`{name}`", task, name, formula, summed=name.endswith("total"))
    for task, formulas in _NAMED.items()
    for name, formula in formulas.items()
}


def draw(task: str, population: str, random: Any, n: int, tau: float | None = None) -> Rows:
    """An `Audit`'s keywords."""
    rows = POPULATIONS[population].draw(random, n, tau)
    return rows | TASKS[task].outcomes(random, rows.pop("logit"))


def true_values(
    task: str, population: str, cases: Sequence[str], taus: Sequence[float], rows: int = POPULATION
) -> dict[tuple[str, float], float]:
    def value(case: Case, drawn: Rows, model: str = "a") -> float:
        return case.formula(drawn.get("y_true"), drawn["y_pred"][model], drawn)

    truths, baseline = {}, draw(task, population, np.random.default_rng(0), rows, 0.0)
    for tau in taus:
        stressed = draw(task, population, np.random.default_rng(0), rows, tau)
        for name in cases:
            case = CASES[name]
            truths[name, tau] = value(case, stressed)
            if case.minus:
                other = (baseline, "a") if case.minus == "baseline" else (stressed, "b")
                truths[name, tau] -= value(case, *other)
    return truths


def simulate(
    task: str, population: str, n: int, samples: int, truths: dict[tuple[str, float], float]
) -> pd.DataFrame:
    """A row per test set, case and τ. A missing band counts as a miss."""
    random = np.random.default_rng([zlib.crc32(f"{task} {population}".encode()), n])
    cases, taus = (list(dict.fromkeys(part)) for part in zip(*truths, strict=True))
    found = []
    for _ in range(samples):
        rows = draw(task, population, random, n)
        if "group_by" in rows and rows["group_by"].max() == 0:
            continue
        audit = ew.Audit(rows.pop("X"), **rows)
        for tau in taus:
            new = POPULATIONS[population].new_table(random, tau)
            try:
                scenario = POPULATIONS[population].stress(audit, tau, new)
            except ew.InfeasibleStress:
                continue
            for name, band in _bands(scenario, cases):
                truth = truths[name, tau] * (n if CASES[name].summed else 1)
                found.append((name, tau, scenario.ess, truth, *band))
    columns = ["case", "tau", "ess", "truth", "value", "low", "high", "status"]
    table = pd.DataFrame(found, columns=columns).dropna(subset="value")
    covered = (table["low"] - 1e-9 <= table["truth"]) & (table["truth"] <= table["high"] + 1e-9)
    return table.assign(population=population, n=n, covered=covered)


def _bands(scenario: ew.Scenario, cases: Sequence[str]) -> Iterator[tuple[str, Any]]:
    plain = [name for name in cases if not CASES[name].minus]
    if plain:
        table = scenario.indicators(LEVEL, names=[CASES[name].indicator for name in plain])
        columns = ["indicator", "model", "group", "value", "low", "high", "status"]
        bands = {
            (indicator, None if pd.isna(group) else group): band
            for indicator, model, group, *band in zip(*map(table.get, columns), strict=True)
            if model != "b"
        }
    for name in cases:
        case = CASES[name]
        if case.minus:
            models = {"models": ("a", "b")} if case.minus == "model" else {"model": "a"}
            yield name, scenario.difference(case.indicator, group=case.group, **models)
        else:
            yield name, bands[str(case.indicator), case.group]


def summarise(found: pd.DataFrame) -> pd.DataFrame:
    """A row per cell.

    `width` is the median band's, over the range of the central 95% of the values and the truth.
    A gap among equal groups lies outside that 95%: it is 0, and every test set shows some.
    """

    def cell(rows: pd.DataFrame) -> pd.Series:
        ok = rows["status"] == "ok"
        spread = np.ptp([*rows["value"].quantile([0.025, 0.975]), rows["truth"].iloc[0]])
        counts = {"bands": len(rows), "covered": rows["covered"].sum()}
        counts |= {"ok": ok.sum(), "ok covered": rows["covered"][ok].sum()}
        width = (rows["high"] - rows["low"]).median() / spread if spread > 1e-9 else np.nan
        return pd.Series(counts | {"width": width, "ess": rows["ess"].median()})

    kept = ["status", "truth", "value", "low", "high", "covered", "ess"]
    cells = found.groupby(CELL, sort=False)[kept].apply(cell).reset_index()
    misled = cells["ok"] - cells["ok covered"]
    # Over the limit by more than simulation error: a one-sided binomial test at 1%.
    over = stats.binom.sf(misled - 1, cells["bands"], MOST_MISLED) < 0.01
    return cells.assign(misled=misled, over=over, mild=cells["ess"] >= cells["n"] / 2)


def _print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    lines = [header, ["---"] * len(header), *rows]
    print("\n".join(f"| {' | '.join(line)} |" for line in lines), "\n")


def _share(cells: pd.DataFrame, part: str, whole: str, digits: int = 2) -> str:
    total = cells[whole].sum()
    return f"{cells[part].sum() / total:.{digits}f}" if total else "–"


def _summary(title: str, cells: pd.DataFrame) -> list[str]:
    mild, strong = cells[cells["mild"]], cells[~cells["mild"]]
    return [
        title,
        f"{len(cells)}",
        _share(cells, "covered", "bands"),
        _share(cells, "misled", "bands", 3),
        f"{(cells['misled'] / cells['bands']).max():.2f}",
        f"{cells['over'].sum()}",
        *(_share(own, "ok", "bands") for own in (mild, strong)),
        *(f"{own['width'].median():.2f}" if len(own) else "–" for own in (mild, strong)),
    ]


def report(cells: pd.DataFrame) -> None:
    columns = ["Cells", "Covered", "`ok` and missed", "In the worst cell", "Cells over 8%"]
    columns += ["Mild: `ok`", "Strong: `ok`", "Mild: width", "Strong: width"]
    for heading, part, known in (("Feature", "population", POPULATIONS), ("Case", "case", CASES)):
        rows = [_summary(known[name].title, own) for name, own in cells.groupby(part, sort=False)]
        _print_table([heading, *columns], [*rows, _summary("**All**", cells)])
    worst = cells.loc[(cells["misled"] / cells["bands"]).nlargest(10).index]
    _print_table(
        ["Case", "Feature", "n", "τ", "Covered", "`ok`", "`ok` and missed"],
        [
            [CASES[case].title, POPULATIONS[population].title, f"{n:,}", f"{tau:g}"]
            + [_share(own, part, "bands") for part in ("covered", "ok", "misled")]
            for (case, population, n, tau), own in worst.groupby(CELL, sort=False)
        ],
    )


def study(task: str, population: str, cases: Sequence[str], samples: int) -> pd.DataFrame:
    truths = true_values(task, population, cases, TAUS)
    return pd.concat(
        summarise(simulate(task, population, n, samples, truths)) for n in TASKS[task].sizes
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=200, help="test sets per cell")
    parser.add_argument("--populations", nargs="+", choices=POPULATIONS, default=POPULATIONS)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=CASES)
    parser.add_argument("--csv", help="where to write every cell")
    options = parser.parse_args()
    with ProcessPoolExecutor() as pool:
        jobs = [
            pool.submit(study, name, population, cases, options.samples)
            for name, task in TASKS.items()
            if (cases := [case for case in options.cases if CASES[case].task == name])
            for population in task.populations
            if population in options.populations
        ]
    table = pd.concat([job.result() for job in jobs], ignore_index=True)
    if options.csv:
        table.to_csv(options.csv, index=False)
    report(table)


if __name__ == "__main__":
    main()
