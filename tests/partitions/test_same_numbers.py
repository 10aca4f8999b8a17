"""A table in partitions gives the numbers of the same table in memory."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import ethik_widget as ew
from tests.partitions.tables import ROWS, assert_same, in_parts, loans, twins

TABLE = loans()
SMOOTH = ["mean", "variance", "accuracy", "tpr", "log_loss", "total", ew.Gap("fpr")]
SPECS = [
    {},
    {"age": 0.5},
    {"age": -0.3, "income": 0.2, "region=north": 0.4},
    {"savings": 0.4, "age": 0.2},
    {"region=south": 1, "children": ew.Plus(0.3)},
    {"region": ew.Shares({"east": 0.5, "north": 0.5}), "age": ew.Times(1.1)},
    {"age": [ew.Mean(42), ew.Sd(8)], "opened": ew.Plus("30D")},
    {("age", "savings"): ew.Correlation(0.2)},
    {"income": ew.Quantile(0.5, 18_000), "owner": 0.3},
    {ew.OUTCOME: ew.Times(1.3), ew.PREDICTION: 0.2},
    {"income": 1},
]


@pytest.fixture(scope="module", params=["plain", "weighted"])
def audits(request):
    table, options = TABLE, {"y_true": "default", "group_by": "region"}
    if request.param == "weighted":
        rng = np.random.default_rng(1)
        table = table.assign(weight=rng.gamma(3, 2, ROWS) * (rng.random(ROWS) > 0.05))
        table["default"] = table["default"].where(rng.random(ROWS) > 0.1)
        options |= {"sample_weight": "weight", "exposure": "loan"}
    return twins(table, **options)


def cause(scenario):
    """Less the remedy of ranks, which partitions do not have."""
    return scenario.caveat().partition("ease the stress")[0]


def test_the_table_is_read_alike_and_slider_ends_are_exact(audits):
    ours, theirs = audits
    assert (repr(ours), ours.features, ours.indicators) == (
        repr(theirs),
        theirs.features,
        theirs.indicators,
    )
    assert_same(*(audit.curves(taus=3)[["feature", "target"]] for audit in audits), 1e-12)


def test_curves(audits):
    assert_same(*(audit.curves(None, SMOOTH, taus=7) for audit in audits))


@pytest.mark.parametrize(
    "options", [{}, {"given": {"children": 0.3, "owner": -0.2}}, {"hold": "loan"}]
)
def test_banded_curves(audits, options):
    features = ["age", "income", "savings", "region=north"]
    asked = {"taus": 5, "band": 0.95, **options}
    tables = [audit.curves(features, ["mean", "tpr"], **asked) for audit in audits]
    assert_same(*tables, but=["low", "high"])
    assert_same(*tables, 5e-7)


@pytest.mark.parametrize("spec", SPECS, ids=str)
def test_scenarios(audits, spec):
    ours, theirs = (audit.stress(spec) for audit in audits)
    assert (repr(ours), ours.status, cause(ours)) == (
        repr(theirs),
        theirs.status,
        cause(theirs),
    )
    assert (theirs.kl, theirs.ess) == pytest.approx((ours.kl, ours.ess), rel=1e-7, abs=1e-9)
    assert_same(*(one.indicators(0.95, names=SMOOTH) for one in (ours, theirs)))
    assert_same(
        ours.shifts().sort_values("feature", ignore_index=True),
        theirs.shifts().sort_values("feature", ignore_index=True),
    )
    assert theirs.difference("accuracy") == pytest.approx(ours.difference("accuracy"), abs=1e-7)
    pd.testing.assert_series_equal(ours.weights, theirs.weights.compute(), rtol=1e-6)


def test_ranks_and_tails_are_within_the_histograms_error(audits):
    names = ["auc", "gini", "ks", "average_precision", ew.VaR(0.95), ew.Shortfall(0.9, "error")]
    tables = [audit.stress(SPECS[2]).indicators(0.95, names=names) for audit in audits]
    assert_same(*(table[table["indicator"] == "auc"] for table in tables), 1e-4)
    assert_same(*tables, 5e-4, but=["low", "high"])
    assert_same(*tables, 2e-3)
    assert_same(*(audit.curves(["age", "savings"], "auc", taus=3) for audit in audits), 1e-4)


def test_ranking_and_surface(audits):
    ours, theirs = (audit.ranking("accuracy") for audit in audits)
    assert_same(ours, theirs, but=["chance"])
    assert np.median(theirs["chance"] / ours["chance"]) == pytest.approx(1, abs=0.15)
    assert_same(*(audit.surface("age", "owner", taus=3) for audit in audits))


def test_contributions(audits):
    assert_same(*(audit.stress(SPECS[2]).contributions("accuracy") for audit in audits))


@pytest.mark.parametrize("lazy_new", [False, True])
def test_a_match_and_the_account_of_a_change(audits, lazy_new):
    new = loans(9000, 5).query("age > 33 or children > 1")
    columns = ["age", "children", "savings", "region"]
    ours = audits[0].match(new, y_pred="score", features=columns)
    theirs = audits[1].match(in_parts(new) if lazy_new else new, y_pred="score", features=columns)
    assert (repr(ours), ours.notes) == (repr(theirs), theirs.notes)
    assert_same(*(one.indicators(0.95, names="accuracy") for one in (ours, theirs)))
    assert_same(
        *(one.balance().sort_values("feature", ignore_index=True) for one in (ours, theirs))
    )


def test_a_change_between_two_audits():
    new = loans(9000, 5).query("age > 33 or children > 1")
    pairs = zip(twins(TABLE, y_true="default"), twins(new, y_true="default"), strict=True)
    assert_same(
        *(a.explain_change(b, "accuracy", features=["age", "region"]).table for a, b in pairs)
    )


def test_searches_are_confirmed_on_all_the_rows(audits):
    ours, theirs = audits
    worst = theirs.worst_shift("accuracy", features=["age", "income", "region"])
    assert 0.0999 < ours.stress(worst.spec).kl <= 0.1
    assert worst.value("accuracy") == pytest.approx(ours.stress(worst.spec).value("accuracy"))
    assert "on a sample of" in " ".join(worst.notes)
    broken = theirs.breaking_point("mean", 0.45, features=["age", "children"])
    assert ours.stress(broken.spec).value("mean") == pytest.approx(0.45, abs=1e-5)
    assert broken.kl < 1.05 * ours.breaking_point("mean", 0.45, features=["age", "children"]).kl


@pytest.mark.parametrize("view", ["distribution", "threshold", "weights", "rows", "shifts"])
def test_views(audits, view):
    options = {"group": "north"} if view in ("weights", "rows") else {}
    assert_same(
        *(audit.figure(view, stress={"age": 0.3, "loan": 0.2}, **options).data for audit in audits)
    )


def test_calibration_and_roc_are_exact_at_the_cut_offs_that_they_choose():
    audit = ew.Audit(in_parts(TABLE), "score", y_true="default")
    weights, positive = audit.stress({"age": 0.4}).weights.compute(), TABLE["default"] == 1
    roc = audit.figure("roc", stress={"age": 0.4}).data
    found = [weights[positive & (TABLE["score"] >= cut)].sum() for cut in roc["threshold"]]
    assert roc["tpr"].to_numpy() == pytest.approx(found / weights[positive].sum())
    tenths = audit.figure("calibration").data
    assert tenths["ess"].sum() == pytest.approx(ROWS)
    assert tenths["observed"] @ tenths["ess"] == pytest.approx(positive.sum())


def test_a_report(audits, tmp_path):
    suite = ew.Suite({"older": SPECS[1], "joint": SPECS[2]}, limits={"accuracy": (0.7, None)})
    reports = [audit.report(suite) for audit in audits]
    assert_same(*(report.table for report in reports))
    assert "older" in reports[1].save(tmp_path / "report.html").read_text("utf-8")


def test_rows_and_resamples(audits):
    ours, theirs = (audit.stress({"age": 0.5}) for audit in audits)
    assert_same(ours.rows(5), theirs.rows(5))
    drawn = theirs.resample(5000, seed=0)
    assert drawn["age"].mean() == pytest.approx(ours.weights @ TABLE["age"] / ROWS, abs=0.5)
    assert drawn.equals(theirs.resample(5000, seed=0))


def test_what_only_a_few_rows_allow_is_found_and_what_none_allow_is_refused():
    table = TABLE[["age", "loan", "score"]].assign(twin=TABLE["age"], rare="no")
    table.loc[[7, 20_000, 20_001], "twin"] += [9, 8, 7]
    table.loc[np.arange(100, 140), "rare"] = "yes"
    ours, theirs = twins(table)
    gap = {"age": ew.Mean(40), "twin": ew.Mean(40.5)}
    level = {"age": ew.Mean(41), "twin": ew.Mean(41)}
    for spec in (gap, level, {"rare=yes": ew.Mean(1), "age": 0.1, "loan": 0.1}, {"rare=yes": 0.5}):
        scenarios = ours.stress(spec), theirs.stress(spec)
        assert_same(*(one.indicators(0.95) for one in scenarios))
        assert cause(scenarios[0]) == cause(scenarios[1])
    with pytest.raises(ew.InfeasibleStress, match="the mean of twin"):
        theirs.stress({"age": ew.Mean(40), "twin": ew.Mean(39.9)})


def test_an_outlier_is_named():
    table = TABLE[["age", "loan", "score"]].copy()
    table.loc[20_123, ["age", "score"]] = 4000, 0.99
    audits = twins(table)
    assert_same(*(audit.curves("age", taus=5) for audit in audits))
    ours, theirs = (audit.stress({"age": 0.3, "loan": 0.1}) for audit in audits)
    assert theirs.caveat("mean").startswith("Row 20123")
    assert_same(ours.indicators(0.95), theirs.indicators(0.95))


@pytest.mark.parametrize("kind", ["classes", "labels", "regression", "points", "models"])
def test_every_kind_of_prediction(kind):
    rng, table = np.random.default_rng(2), TABLE[["age", "region", "score", "default"]]
    shares = pd.DataFrame(rng.dirichlet([1, 2, 3], ROWS), columns=["a", "b", "c"])
    kinds = rng.choice(["a", "b", "c"], ROWS)
    table, y_pred, options = {
        "classes": (table.join(shares).assign(y=kinds), ["a", "b", "c"], {}),
        "labels": (table.assign(p=shares.idxmax(axis=1), y=kinds), "p", {}),
        "regression": (table.assign(y=TABLE["loan"], p=TABLE["loan"] + shares["a"]), "p", {}),
        "points": (
            table.assign(y=table["default"], p=(600 * table["score"]).round()),
            "p",
            {"threshold": 300},
        ),
        "models": (
            table.assign(y=table["default"], p=table["score"] ** 2),
            {"old": "p", "new": "score"},
            {},
        ),
    }[kind]
    audits = twins(table, y_pred, y_true="y", **options)
    names = [
        name
        for name in audits[0].indicators
        if name not in ("auc", "gini", "ks", "average_precision")
    ]
    assert audits[0].indicators == audits[1].indicators
    assert_same(*(audit.stress({"age": 0.4}).indicators(0.95, names=names) for audit in audits))


def test_columns_are_read_one_way_for_the_whole_table(tmp_path):
    rng, table = np.random.default_rng(3), TABLE[["age", "region", "score"]].copy()
    table["shop"] = np.char.add("s", rng.zipf(1.6, ROWS).clip(max=300).astype(str))
    table["code"] = rng.integers(5, size=ROWS).astype(str)
    table.loc[ROWS - 1, "code"] = "x"
    table["amount"] = np.char.add("$", rng.integers(900, size=ROWS).astype(str))
    table["town"] = np.where(
        table.index < 9000, "paris", np.where(table.index % 9, "Paris", "Lyon")
    )
    table["flat"] = np.where(table.index == 17_000, np.nan, 1.0)
    table["region"] = table["region"].astype("category")
    for at, part in enumerate(np.array_split(np.arange(ROWS), 4)):
        part = table.iloc[part].assign(
            region=lambda own: own["region"].cat.remove_unused_categories()
        )
        part.to_parquet(tmp_path / f"{at}.parquet")
    frame = dd.read_parquet(tmp_path)
    options = {"max_levels": 6, "group_by": ["town", "shop"]}
    ours, theirs = ew.Audit(table, "score", **options), ew.Audit(frame, "score", **options)
    assert ours.features == theirs.features
    assert [n for n in ours.notes if "'amount'" not in n] == [
        n for n in theirs.notes if "'amount'" not in n
    ]
    assert_same(ours.curves(taus=3), theirs.curves(taus=3))


def test_series_may_stand_for_columns():
    frame = dd.from_pandas(TABLE, 3)
    audit = ew.Audit(
        frame[["age", "loan"]],
        frame["score"] / 2,
        y_true=frame["default"],
        group_by=frame["region"],
    )
    twin = ew.Audit(
        TABLE[["age", "loan"]],
        TABLE["score"] / 2,
        y_true=TABLE["default"],
        group_by=TABLE["region"],
    )
    assert_same(audit.curves(None, "brier"), twin.curves(None, "brier"))


def test_very_many_groups():
    table = TABLE[["age", "savings", "score", "default"]].assign(shop=TABLE.index % 40)
    audits = twins(table, y_true="default", group_by="shop", max_levels=50)
    assert_same(*(audit.curves(["age", "savings"], "accuracy", taus=3) for audit in audits))
    assert_same(*(audit.stress({"age": 0.2}).indicators(0.95, names="tpr") for audit in audits))


def test_a_segment_is_found_on_the_subsample_and_measured_on_all_the_rows():
    inside = (TABLE["age"] > 45) & (TABLE["region"] == "east")
    table = TABLE.assign(default=TABLE["default"].mask(inside & (TABLE.index % 2 == 0), 1))
    ours, theirs = twins(table, y_true="default")
    first = theirs.segments("bias").iloc[0]
    found = first["segment"].mask(table)
    assert first["confirmed"]
    assert (found & inside).sum() > 0.7 * (found | inside).sum()
    assert first["rows"] == found.sum()
    assert first["value"] == pytest.approx((table["score"] - table["default"])[found].mean())
    assert_same(*(one.curves(first["segment"], "bias", taus=5) for one in (ours, theirs)))
    spec = {first["segment"]: ew.Times(2), "income": 0.2}
    assert theirs.stress(spec).value("bias") == pytest.approx(ours.stress(spec).value("bias"))
