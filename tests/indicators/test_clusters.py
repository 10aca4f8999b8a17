"""Rows that belong together: bands against statsmodels, the default, and all other noise."""

import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats

import ethik_widget as ew
from benchmarks.clusters import bands, draw, false_alarms
from ethik_widget.inference.clusters import folds

Z = stats.norm.ppf(0.975)


def rows_of(layout, seed=0, **more):
    return draw(layout, np.random.default_rng(seed), **more)


STORES, CUSTOMERS = rows_of("50 of 104"), rows_of("800 clusters of 10")
PANEL, DAYS = rows_of("50 stores × 80 weeks"), rows_of("2,000 days of AR(1) at 0.9")


def with_columns(rows, *dropped, **columns):
    return rows | {"X": rows["X"].drop(columns=list(dropped)).assign(**columns)}


def width(scenario, name="bias", **key):
    table = scenario.indicators(0.95, names=name)
    return (table["high"] - table["low"]).iloc[0]


def clustered_error(values, phi, weights, groups):
    design = np.c_[np.ones(len(values)), phi]
    fit = sm.WLS(np.asarray(values), design, weights)
    return fit.fit(cov_type="cluster", cov_kwds={"groups": np.asarray(groups)}).bse[0]


@pytest.mark.parametrize("weights", [None, np.linspace(0.5, 2, 8000)])
@pytest.mark.parametrize("target", [None, 0.3])
def test_a_band_is_that_of_statsmodels_clustered_errors(target, weights):
    X, spec = CUSTOMERS["X"], {} if target is None else {"x": ew.Mean(target)}
    scenario, plain = (
        ew.Audit(**CUSTOMERS, sample_weight=weights, cluster=own).stress(spec)
        for own in ("store_id", False)
    )
    phi = X[list(spec)].to_numpy() - (target or 0)
    error = clustered_error(CUSTOMERS["y_pred"], phi, scenario.weights.to_numpy(), X["store_id"])
    assert width(scenario, "mean") == pytest.approx(2 * Z * error, rel=0.03)
    assert width(scenario, "mean") > 1.6 * width(plain, "mean")
    pd.testing.assert_series_equal(scenario.weights, plain.weights, check_exact=True)
    assert scenario.value("rmse") == plain.value("rmse")


def test_two_clusterings_add_their_variances():
    first, second = np.divmod(np.arange(300 * 200), 200)
    random = np.random.default_rng(0)
    y = random.normal(size=300)[first] + random.normal(size=200)[second]
    audit = ew.Audit(random.random(len(y)), y, cluster=np.c_[first, second])
    errors = [clustered_error(y, np.empty((len(y), 0)), 1.0, own) for own in (first, second)]
    assert audit.cluster == ["cluster 1", "cluster 2"]
    assert width(audit.stress({}), "mean") == pytest.approx(2 * Z * np.hypot(*errors), rel=0.04)


def test_very_many_clusters_share_codes_and_keep_their_error():
    rows = rows_of("5,000 of 3")
    audit, ids = ew.Audit(**rows), rows["X"]["store_id"]
    error = clustered_error(rows["y_pred"], np.empty((len(ids), 0)), 1.0, ids)
    assert width(audit.stress({}), "mean") == pytest.approx(2 * Z * error, rel=0.05)


def test_copies_of_the_rows_add_no_certainty_anywhere():
    random, copies = np.random.default_rng(5), np.repeat(np.arange(600), 8)
    X = pd.DataFrame({"x": random.uniform(size=600), "z": random.uniform(size=600)})
    X["sex"], later = random.choice(["F", "M"], 600), X[::-1] ** 0.9
    scores = {"a": (0.2 + 0.5 * X["x"] + 0.2 * X["z"] ** 2).to_numpy(), "b": random.random(600)}
    truth = 1 * (random.random(600) < scores["a"])

    def average(y_true, y_score, sample_weight):
        return np.average(y_score, weights=sample_weight)

    def widths(rows, **options):
        own = {name: one[rows] for name, one in scores.items()}
        table = X.iloc[rows].reset_index(drop=True).assign(person=rows)
        audit = ew.Audit(table, own, y_true=truth[rows], group_by="sex", **options)
        scenario = audit.stress({"x": 0.3, "z": -0.2})
        tables = [
            scenario.indicators(0.95, names=["auc", "tpr", "parity_gap", average]),
            audit.curves("x", "brier", taus=[-0.4, 0, 0.4], given={"z": 0.1}, band=0.95),
            pd.DataFrame([scenario.difference("accuracy", model="a")]),
            pd.DataFrame([scenario.difference("brier", models=("a", "b"))]),
            scenario.contributions("mean", model="a"),
            audit.match(later.iloc[rows].assign(person=rows), features=["x"]).indicators(
                0.95, names="mean"
            ),
        ]
        return np.concatenate([one["high"] - one["low"] for one in tables])

    once = widths(np.arange(600), cluster=False)
    np.testing.assert_allclose(widths(copies, cluster="person"), once, rtol=0.25)
    assert np.median(widths(copies, cluster=False) / once) == pytest.approx(8**-0.5, rel=0.1)


def test_a_later_tables_own_clusters_set_the_error_of_its_targets():
    random = np.random.default_rng(0)
    x = random.uniform(size=2000).repeat(10)
    audit = ew.Audit({"x": x, "user_id": np.arange(20_000) // 10}, x, cluster="user_id")
    for size in (1, 10, 40):
        new = random.uniform(size=4000 // size).repeat(size)
        matched = audit.match({"x": new, "user_id": np.arange(4000) // size}, features="x")
        error = np.sqrt(size / 12 / 4000)
        assert width(matched, "mean") == pytest.approx(2 * Z * error, rel=0.15)
    assert "X_new has no 'user_id'" in " ".join(audit.match({"x": new}).notes)


def test_the_calibration_figure_widens_too():
    plain, clustered = (
        ew.Audit(**CUSTOMERS, cluster=own).figure("calibration").data for own in (False, "store_id")
    )
    ratios = (clustered["high"] - clustered["low"]) / (plain["high"] - plain["low"])
    assert 1.1 < ratios.median() < 2


@pytest.mark.parametrize("layout", ["50 of 104", "2,000 days of AR(1) at 0.9"])
def test_default_bands_cover_where_independent_ones_do_not(layout):
    assert bands(layout, 50)["covered"].mean() >= 0.9
    assert bands(layout, 10, cluster=False)["covered"].mean() < 0.6


def test_noise_that_is_alike_within_a_cluster_is_neither_beyond_chance_nor_confirmed():
    assert max(false_alarms("50 of 104", 10)) <= 0.2
    assert min(false_alarms("50 of 104", 5, cluster=False)) >= 0.6


@pytest.mark.parametrize("names", [["store_id"], ["store_id", "date"]])
def test_no_cluster_is_on_both_sides_of_a_fold(names):
    clusters, X = ew.Audit(**PANEL, cluster=names)._study.sample.clusters, PANEL["X"]
    splits = folds(clusters, len(X))
    assert (np.sum([out for _, out in splits], axis=0) == 1).all()
    for seen, out in splits:
        assert all(not set(X[name][seen]) & set(X[name][out]) for name in names)


def test_a_map_does_not_take_one_patients_images_as_many():
    random, patient = np.random.default_rng(0), np.arange(40).repeat(25)
    images = random.integers(0, 256, (40, 5, 5)).astype(np.uint8)[patient]
    scores = random.random(40)[patient]
    shares = []
    for cluster in (False, patient):
        table = ew.ImageAudit(images, scores, cluster=cluster).figure().data
        shares.append((table["value"].abs() > table["chance"]).mean())
    assert shares[0] > 0.2
    assert shares[1] == 0


def test_too_few_clusters_are_few_rows_for_the_whole_a_group_or_a_stress():
    ids = STORES["X"]["store_id"]
    few = ew.Audit(**STORES, cluster=ids % 6).stress({})
    assert (few.status, few.indicators(names="rmse")["status"][0]) == ("few rows",) * 2
    assert "Too few clusters by 'store_id' to measure this: about 5" in few.caveat("rmse")
    audit = ew.Audit(**STORES, group_by=np.where(ids < 4, "pilot", "rest"))
    for table in (audit.stress({}).indicators(names="rmse"), audit.curves("x", "rmse", taus=[0])):
        assert table["status"].tolist() == ["ok", "few rows", "ok"]
    narrow = audit.stress({"store_id": -0.9})
    assert narrow.ess > 300
    assert narrow.caveat("rmse").endswith("Ease the stress.")


IDS = STORES["X"]["store_id"]
NAMES = "c" + CUSTOMERS["X"]["store_id"].astype(str)


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (STORES, ["store_id"]),
        (with_columns(STORES, "store_id", storeID=IDS.astype(float)), ["storeID"]),
        (with_columns(STORES, "store_id", store_no="s" + IDS.astype(str)), ["store_no"]),
        (with_columns(CUSTOMERS, "store_id", name=NAMES), ["name"]),
        (with_columns(CUSTOMERS, "store_id", name=NAMES.astype("category")), ["name"]),
        (with_columns(CUSTOMERS, region_id=CUSTOMERS["X"]["store_id"]), ["store_id"]),
        (PANEL, ["date", "store_id"]),
        (DAYS, ["date"]),
        (with_columns(DAYS, date=DAYS["X"]["date"].dt.strftime("%Y-%m-%d")), ["date"]),
        (with_columns(DAYS, "date", birth_date=DAYS["X"]["date"]), []),
        (rows_of("independent, with an id"), []),
        (with_columns(STORES, "store_id", size=IDS), []),
        (STORES | {"group_by": "store_id", "max_levels": 50}, []),
        (STORES | {"group_by": "s" + IDS.astype(str)}, []),
        ({"X": STORES["X"], "y_pred": STORES["y_pred"]}, ["store_id"]),
        ({"X": DAYS["X"], "y_pred": np.linspace(0, 9, 2000) + np.arange(2000) % 2}, []),
    ],
)
def test_the_default_finds_units_and_times_and_nothing_else(rows, expected):
    assert sorted(ew.Audit(**rows).cluster) == expected


@pytest.mark.parametrize(
    ("rows", "index"), [(STORES, ["store_id"]), (DAYS, ["date"]), (PANEL, ["date", "store_id"])]
)
def test_an_index_serves_as_a_column_does(rows, index):
    X, others = rows["X"].set_index(index), {k: rows[k].to_numpy() for k in ("y_pred", "y_true")}
    for cluster in (None, index):
        audit = ew.Audit(X, **others, cluster=cluster)
        assert sorted(audit.cluster) == index
        assert width(audit.stress({})) == pytest.approx(width(ew.Audit(**rows).stress({})))


def test_adult_keeps_its_bands_and_has_no_note(adult):
    audit = ew.Audit(*adult[:2], y_true=adult[2])
    assert (audit.cluster, [note for note in audit.notes if "cluster" in note]) == ([], [])


def test_levels_that_may_be_all_there_are_get_a_question_on_screen():
    rows = with_columns(STORES, "store_id", state="s" + IDS.astype(str))
    widget = ew.explore(ew.Audit(**rows))
    (caution,) = widget._catalog["cautions"]
    assert widget.audit.cluster == []
    assert "Are the 50 values of 'state' a sample" in caution
    assert "cluster='state'" in caution
    for answer in ("state", False):
        assert ew.explore(ew.Audit(**rows, cluster=answer))._catalog["cautions"] == []


def test_untidy_or_missing_ids_give_the_clean_ones_band():
    padded = np.where(np.arange(len(IDS)) % 2, " s", "s").astype(object) + IDS.astype(str)
    clean, untidy, gaps = (
        width(ew.Audit(**STORES, cluster=own).stress({}))
        for own in (IDS, padded, IDS.mask(np.arange(len(IDS)) % 50 == 0))
    )
    assert untidy == pytest.approx(clean)
    assert gaps == pytest.approx(clean, rel=0.05)


def test_the_widget_and_the_report_say_it():
    audit = pickle.loads(pickle.dumps(ew.Audit(**STORES)))
    catalog = ew.explore(audit)._catalog
    assert catalog["summary"].startswith("5,200 rows in 50 stores · ")
    assert "cluster=False" in " ".join(catalog["notes"])
    suite = ew.Suite({"up": {"x": 0.2}}, limits={"bias": (-0.05, 0.05)})
    assert "belong together in 50 stores" in str(audit.report(suite))
    assert "taken as independent" in str(ew.Audit(**STORES, cluster=False).report(suite))


@pytest.mark.parametrize(
    ("cluster", "error", "words"),
    [
        ("stor_id", KeyError, "did you mean 'store_id'"),
        (True, TypeError, "does not say by what"),
        (["store_id", "x", "date"], ValueError, "in two ways"),
        (np.arange(7), ValueError, "lengths differ"),
        ([1, 2, 3], ValueError, "lengths differ"),
        (np.zeros(4000), ValueError, "has one value"),
    ],
)
def test_a_bad_cluster_is_refused_with_its_cause(cluster, error, words):
    with pytest.raises(error, match=words):
        ew.Audit(**PANEL, cluster=cluster)
