"""A program written against the first release, commit 7bffc29, through its public names alone.

`results.json` is what it gave there. To record it again, run this file with a Python that has that
commit installed, and never with a later one.
"""

import inspect
import json
import math
from functools import cache
from pathlib import Path

import anywidget
import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import average_precision_score, balanced_accuracy_score

import ethik_widget as ew

RESULTS = Path(__file__).with_name("results.json")
KEPT = 8  # A longer column is recorded as this many of its values, with its length and a sum.
KEYS = ["column", "feature", "model", "label", "group"]
ERRORS = (ew.InfeasibleStress, KeyError, TypeError, ValueError, Exception)

N = 500
random = np.random.RandomState(0)  # Its stream is the same in every version of NumPy.
AGE = random.uniform(18, 80, N)
X = pd.DataFrame(
    {
        "age": AGE,
        "hours": np.round(45 - 0.1 * AGE + random.normal(0, 6, N)),
        "income": np.where(random.rand(N) < 0.1, np.nan, AGE * random.lognormal(0, 0.4, N)),
        "sex": random.choice(["F", "M"], N),
        "town": random.choice(["east", "north", "west"], N, p=[0.5, 0.3, 0.2]),
        "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(random.randint(0, 900, N), "D"),
        "wait": pd.to_timedelta(random.randint(1, 200, N), "h"),
    },
    index=pd.RangeIndex(100, 100 + N),
)
NUMBERS = X[["age", "hours"]]
LOGIT = 0.06 * (AGE - 50) + 0.8 * (X["sex"] == "M").to_numpy() + random.normal(0, 0.5, N)
SCORE = 1 / (1 + np.exp(-LOGIT))
TRUTH = np.where(random.rand(N) < SCORE, "yes", "no")
PRICE = 2 * AGE + random.normal(0, 10, N)
PAID = PRICE + random.normal(0, 0.2 * AGE)
CLASSES = np.column_stack([SCORE * 0.8, (1 - SCORE) * 0.7, 0.3 - 0.1 * SCORE + 0.2 * (AGE < 30)])
CLASSES /= CLASSES.sum(axis=1, keepdims=True)
CLASS = np.array(["a", "b", "c"])[(random.rand(N, 1) > CLASSES.cumsum(axis=1)).sum(axis=1)]
WEIGHTS = random.gamma(4, 1, N)
IMAGES = random.randint(0, 200, (N, 4, 4)).astype(np.uint8)
IMAGES[:, 1, 2] = 250 * SCORE
MASK = np.add.outer(range(4), range(4)) == 3

AUDITS = {
    "binary": lambda: ew.Audit(X, SCORE, y_true=TRUTH),
    "unlabelled": lambda: ew.Audit(X, SCORE, threshold=0.6, alpha=0.1, max_levels=2, n_jobs=1),
    "regression": lambda: ew.Audit(X, PRICE, y_true=PAID, scale={"income": "rank"}),
    "multiclass": lambda: ew.Audit(X, CLASSES, y_true=CLASS, classes=["a", "b", "c"]),
    "weighted groups": lambda: ew.Audit(
        X, SCORE, y_true=TRUTH, sample_weight=WEIGHTS, group_by="sex"
    ),
    "two models": lambda: ew.Audit(
        X, {"old": SCORE, "new": SCORE**2}, y_true=TRUTH, task="binary", positive="yes"
    ),
}
SPECS = {
    "none": {},
    "tau": {"age": 0.5, "hours": 0},
    "tau of a level": {"town=west": 0.3, "income=(missing)": -0.5},
    "end of a slider": {"sex=F": 1},
    "mean": {"income": ew.Mean(60), "sex=F": ew.Mean(0.3)},
    "times": {"joined": ew.Mean(pd.Timestamp("2021-06-01")), "wait": ew.Mean(pd.Timedelta(days=5))},
    "shares of levels": {"town": ew.Shares({"east": 0.3, "north": 0.3})},
    "shares of intervals": {"age": ew.Shares({(None, 30): 0.2, (30, 60): 0.5, (60, None): 0.3})},
    "sd": {"age": [ew.Mean(45), ew.Sd(15)], "income": ew.Sd(25)},
    "quantile": {"income": ew.Quantile(0.5, 40)},
    "correlation": {("age", "hours"): ew.Correlation(0.1)},
    "prediction": {ew.PREDICTION: ew.Mean(0.4)},
    "predicted classes": {ew.PREDICTION: ew.Shares({"yes": 0.4})},
}


@cache
def audit(name="binary"):
    return AUDITS[name]()


def scenario_results(scenario):
    return {
        "kl": scenario.kl,
        "ess": scenario.ess,
        "weights": scenario.weights.to_numpy(),
        "mean": scenario.value("mean"),
    }


def raised(call):
    try:
        call()
    except Exception as error:
        return next(kind.__name__ for kind in type(error).__mro__ if kind in ERRORS)
    return None


def tables():
    for name in AUDITS:
        one = audit(name)
        yield f"{name}: task and features", [one.task, *one.features]
        yield f"{name}: indicators", set(one.indicators)
        yield f"{name}: scenario", one.stress({"age": 0.5, "income": -0.3}).indicators()
        yield f"{name}: curves", one.curves(None, ["mean", "variance"], taus=5)
        yield f"{name}: ranking", one.ranking().sort_values(KEYS, key=lambda c: c.astype(str))
    one = audit()
    yield "ranking in order", one.ranking("accuracy", kl=0.05, by="feature")
    yield "curves with bands", one.curves("age", ["tpr", "f1"], taus=[-0.5, 0.25], band=0.9)
    yield "curves given", one.curves(["age", "town"], taus=3, given={"sex=F": 0.4})
    yield "curves holding", one.curves("age", "auc", taus=3, hold="hours")
    yield "curves holding others", one.curves("hours", taus=[0.3], hold="others")
    yield "curves out of reach", one.curves("sex=F", taus=3, given={"sex=M": 0.5})
    own = [balanced_accuracy_score, average_precision_score]
    yield "curves of functions", one.curves("age", own, taus=3)
    yield "surface", one.surface("age", "sex=F", "accuracy", taus=3)
    yield "dependence", one.partial_dependence("age", lambda rows: rows["age"] / 100, taus=3)


def stresses():
    for name, spec in SPECS.items():
        scenario = audit().stress(spec)
        yield name, scenario_results(scenario) | {"same spec": scenario.spec == spec}
    yield "spec", repr(audit().stress({"age": 0.5, "hours": [ew.Mean(40), ew.Sd(5)]}).spec)
    older = audit().stress({"age": 0.5})
    yield "index", older.weights.index
    yield "shifts", older.shifts()
    yield "rows", older.rows(3)
    yield "resample", older.resample(4, seed=0)
    yield "named indicators", older.indicators(0.95, names=["brier", "mean"])
    of_class = audit("multiclass").stress({ew.PREDICTION.of(label="c"): ew.Mean(0.3)})
    yield "one class", of_class.value("tpr", label="a")
    of_model = audit("two models").stress({ew.PREDICTION.of(model="new"): 0.5})
    yield "one model", of_model.value("auc", model="old")
    yield "one group", audit("weighted groups").stress({"age": 0.5}).value("fpr", group="F")
    wrong = [{"age": ew.Mean(99)}, {"agee": 0.5}, {"age": 2}, {"age": "old"}, {"town": 0.5}]
    yield "errors", [raised(lambda spec=spec: audit().stress(spec)) for spec in wrong]
    yield "project", ew.project(NUMBERS, [45, 42], sample_weight=WEIGHTS)._asdict()
    yield "project on a face", ew.project([1, 2, 3], 3)._asdict()
    try:
        ew.project([1, 2, 3], 5)
    except ew.InfeasibleStress as error:
        yield "reachable", [error.constraint, *error.reachable, error.key]


def searches():
    later = X[(X["age"] > 30) | (X["town"] == "west")]
    yield "match of levels", scenario_results(audit().match(later, features="town"))
    # A finer match is no break, so this is recorded roughly.
    yield "match", round(audit().match(later[["age", "town"]]).value("mean"), 1)
    features = ["age", "hours", "town"]
    worst = audit().worst_shift("accuracy", kl=0.05, features=features)
    yield "worst shift", [round(worst.value("accuracy"), 4), round(worst.kl, 4), *worst.spec]
    best = audit("two models").worst_shift("mean", features="age", direction="max", model="new")
    yield "directed shift", round(best.value("mean", model="new"), 4)
    broken = audit("regression").breaking_point("rmse", 11.5, features=features)
    yield "breaking point", [round(broken.value("rmse"), 4), round(broken.kl, 4)]


def training():
    halves = NUMBERS[:300], PAID[:300], NUMBERS[300:], PAID[300:]
    table = ew.training_curves(Ridge(), *halves, indicators=["mean", "rmse"], taus=3)
    yield "regression", table
    yield "refit", table.attrs["refit"]
    halves = NUMBERS[:300], TRUTH[:300], NUMBERS[300:], TRUTH[300:]
    model = LogisticRegression(solver="newton-cholesky", tol=1e-10)
    yield "binary", ew.training_curves(model, *halves, features="age", taus=3)


def figures():
    shared = {"features": ["age", "sex=F"], "stress": {"age": 0.5}}
    for view in ("influence", "ranking", "distribution", "shifts", "surface", "weights"):
        yield view, audit().figure(view, **shared).data
    options = {"observed": True, "overlay": True, "band": 0.95, "taus": 3, "hold": "hours"}
    yield "influence with options", audit().figure(**shared, **options).data
    yield "classes", audit("multiclass").figure("distribution", **shared).data
    figure = ew.plot_curves(audit().curves("age", taus=3))
    yield "plot_curves", figure.data
    yield "csv", figure.to_bytes("csv").decode("utf-8-sig").split(",")[:3]
    yield "png", figure.to_bytes("png")[1:4].decode()


def images():
    one = ew.ImageAudit(IMAGES, CLASSES, y_true=CLASS, classes=["a", "b", "c"])
    yield "labels", [one.task, *one.labels(), *one.labels("accuracy")]
    yield "indicators", set(one.indicators)
    for name, maps in {"maps": one.maps(), "accuracy": one.maps("accuracy", tau=0.5)}.items():
        yield name, {"shape": maps.shape, "values": maps.ravel()}
    patches = ew.ImageAudit(IMAGES / 255, SCORE, y_true=TRUTH, patch=2, sample_weight=WEIGHTS)
    yield "patches", patches.maps("auc").ravel()
    yield "curves", one.curves((1, 2), taus=3)
    yield "stress", one.stress(MASK, 0.5).indicators(names="mean")
    yield "figure of maps", one.figure("maps").data
    yield "figure of a region", one.figure("region", mask=MASK, tau=0.5).data
    yield "figure of a pixel", one.figure("pixel", pixel=(1, 2), taus=3).data


def traits_of(widget):
    ours = set(widget.trait_names()) - set(anywidget.AnyWidget.class_trait_names())
    return {name: getattr(widget, name) for name in sorted(ours) if not name.startswith("_")}


def widgets():
    w = ew.explore(X, SCORE, y_true=TRUTH, features=["age", "sex=F"], group_by="sex")
    yield "table's traits", traits_of(w)
    seen = []
    w.observe(lambda change: seen.append(change["new"]), "stress")
    w.stress, w.indicator, w.group = {"age": 0.5}, "accuracy", "F"
    yield "observed", seen
    yield "table's scenario", scenario_results(w.scenario)
    yield "table's figure", w.figure().data
    w.hold_others = True
    yield "holding", scenario_results(w.scenario)
    try:
        w.view = "nothing"
    except KeyError:
        yield "refused", w.view
    w.close()
    w = ew.explore(IMAGES, SCORE, y_true=TRUTH)
    yield "images' traits", traits_of(w)
    w.region, w.stress = MASK, 0.5
    yield "images' scenario", scenario_results(w.scenario) | {"stress": w.stress}
    w.close()


def squared_error(y_true, y_pred, sample_weight):
    return np.average((y_true - np.ravel(y_pred)) ** 2, weights=sample_weight)


def explainers():
    table, scored = X[["age", "town"]], (TRUTH == "yes", SCORE, squared_error)
    rows = table.iloc[0], table.iloc[1]
    one = ew.ClassificationExplainer(n_taus=3, verbose=False)
    yield "influence", one.explain_influence(table, SCORE)
    yield "linked", one.explain_influence(NUMBERS / 10, SCORE, link_variables=True)
    yield "performance", one.explain_performance(table, *scored)
    yield "influence ranking", one.rank_by_influence(table, SCORE)
    yield "performance ranking", one.rank_by_performance(table, *scored)
    yield "comparison", one.compare_influence(table, SCORE, *rows)
    yield "weights", one.compute_weights(X["age"], [40])[40]
    yield "distributions", one.compute_distributions(X["age"], [40], bins=4)[40]
    yield "figure", one.plot_influence(X["age"], SCORE).data
    one = ew.RegressionExplainer(n_taus=3, verbose=False)
    yield "regression", one.explain_influence(NUMBERS, PRICE)
    one = ew.ImageClassificationExplainer(verbose=False)
    yield "pixels", one.explain_influence(IMAGES, CLASSES)


def signatures():
    """Every public name, with its parameters if it is called."""
    classes = {name: getattr(ew, name) for name in ew.__all__ if name != "datasets"}
    classes |= {name: type(key) for name, key in classes.items() if name.isupper()}
    # Users are handed these, and never make them.
    handed = {"Scenario", "Figure", "PREDICTION", "table widget", "image widget"}
    for name, data in {"table widget": NUMBERS, "image widget": IMAGES}.items():
        widget = ew.explore(data, SCORE)
        widget.close()
        classes[name] = type(widget)
    classes |= {f"datasets.{name}": getattr(ew.datasets, name) for name in ew.datasets.__all__}
    for name, thing in classes.items():
        yield name, None if name in handed else parameters(thing)
        bases = thing.__mro__ if inspect.isclass(thing) else ()
        ours = {m for base in bases if base.__module__.startswith(ew.__name__) for m in vars(base)}
        for member in sorted(m for m in ours if not m.startswith("_")):
            found = inspect.getattr_static(thing, member)
            yield f"{name}.{member}", parameters(found) if inspect.isfunction(found) else None


def parameters(function):
    """As they would be written in a `def`, without annotations."""
    signature = inspect.signature(function)
    bare = [p.replace(annotation=p.empty) for p in signature.parameters.values()]
    stars = {inspect.Parameter.KEYWORD_ONLY: "*, "}
    return [stars.get(p.kind, "") + str(p) for p in bare]


PARTS = [tables, stresses, searches, training, figures, images, widgets, explainers, signatures]


def plain(value):
    """A result as JSON's types. A table is {"table": its columns}, and a set {"set": its items}."""
    if isinstance(value, pd.DataFrame):
        return {"table": {str(name): plain(column) for name, column in value.items()}}
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, set):
        return {"set": sorted(value)}
    if isinstance(value, pd.Series | pd.Index | np.ndarray):
        return thinned([plain(item) for item in value])
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, np.generic):
        return plain(value.item())
    if isinstance(value, float):
        return float(f"{value:.8g}") if math.isfinite(value) else str(value)
    if isinstance(value, pd.Timestamp | pd.Timedelta):
        return str(value.round("s"))
    return value if value is None or isinstance(value, str | int) else repr(value)


def thinned(items):
    if len(items) <= KEPT:
        return items
    # Weighted by position, so that a change of order shows too.
    sizes = [abs(item) if isinstance(item, int | float) else len(str(item)) for item in items]
    total = float(np.dot(sizes, np.linspace(1, 2, len(items))))
    some = [items[i * (len(items) - 1) // (KEPT - 1)] for i in range(KEPT)]
    return {"length": len(items), "sum": plain(total), "some": some}


def results_of(part):
    return {name: plain(value) for name, value in part()}


def record(recorded, path):
    """One result a line, or one column of a table."""
    parts = []
    for part in recorded:
        lines = []
        for name, value in results_of(part).items():
            text = json.dumps(value)
            if isinstance(value, dict) and "table" in value:
                columns = (f"   {json.dumps({k: v})[1:-1]}" for k, v in value["table"].items())
                text = '{"table": {\n' + ",\n".join(columns) + "}}"
            lines.append(f"  {json.dumps(name)}: {text}")
        parts.append(f' "{part.__name__}": {{\n' + ",\n".join(lines) + "\n }")
    path.write_text("{\n" + ",\n".join(parts) + "\n}\n", "utf-8")


if __name__ == "__main__":
    record(PARTS, RESULTS)
