import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ethik_widget as ew
from tests.people import people

X, SCORE, TRUTH = people()
Z = stats.norm.ppf(0.975)


def standard_error(column, phi, weights):
    """√Σ(λ r / (1 − h))² / n, from a plain weighted regression on (1, Φ)."""
    design = np.column_stack([np.ones(len(phi)), phi])
    solved = np.linalg.solve(design.T @ (weights[:, None] * design), design.T * weights)
    leverages = np.einsum("ij,ji->i", design, solved)
    residuals = column - design @ (solved @ column)
    return np.sqrt(np.sum((weights * residuals / (1 - leverages)) ** 2)) / len(phi)


@pytest.mark.parametrize("sample_weight", [None, np.linspace(0.2, 3, len(X))])
def test_bands_are_the_regression_formula_and_the_delta_method(sample_weight):
    audit = ew.Audit(X, SCORE, y_true=TRUTH, group_by="sex", sample_weight=sample_weight)
    scenario = audit.stress({"age": 0.5, "hours": -0.2})
    w, hit, male = scenario.weights.to_numpy(), SCORE >= 0.5, (X["sex"] == "M").to_numpy()

    def ratio(part, whole):
        return (part * whole - (w @ (part * whole)) / (w @ whole) * whole) / np.mean(w * whole)

    table = scenario.indicators(0.95)
    overall = table[table["group"].isna()].set_index("indicator")
    for name, column in {
        "mean": SCORE,
        "variance": (SCORE - np.mean(w * SCORE)) ** 2,
        "tpr": ratio(hit, TRUTH),
        "parity_gap": ratio(hit, male) - ratio(hit, ~male),
    }.items():
        reach = Z * standard_error(column, X[["age", "hours"]].to_numpy(), w)
        row = overall.loc[name]
        # Under a mild stress, the corrections for few rows, skew and the tail stay small.
        assert 0.99 < (row["high"] - row["low"]) / (2 * reach) < 1.3
        assert row["low"] < row["value"] < row["high"]


def test_a_curves_band_is_its_scenarios():
    audit = ew.Audit(X, SCORE, y_true=TRUTH)
    point = audit.curves("income", ["tpr", "auc"], taus=[0.4], band=0.9)
    table = audit.stress({"income": 0.4}).indicators(0.9, names=["tpr", "auc"])
    np.testing.assert_allclose(point[["low", "value", "high"]], table[["low", "value", "high"]])


def test_the_bootstrap_is_seeded_and_agrees_with_the_closed_form():
    def average(y_true, y_score, sample_weight):
        return np.average(y_score, weights=sample_weight)

    first, again = (
        ew.Audit(X, SCORE).curves("age", ["mean", average], taus=[0.5], band=0.95) for _ in "12"
    )
    pd.testing.assert_frame_equal(first, again)
    closed, resampled = first["high"] - first["low"]
    assert resampled == pytest.approx(closed, rel=0.2)


def rate_of(events):
    truth = 1 * (np.arange(1000) < events)
    audit = ew.Audit(np.arange(1000.0), np.linspace(0.1, 0.2, 1000), y_true=truth, task="binary")
    return audit.stress({}).indicators(0.95, names="observed").iloc[0]


@pytest.mark.parametrize("events", [0, 1, 3, 9, 30, 970, 1000])
def test_a_rare_events_band_is_wilsons_and_its_status_counts_the_events(events):
    row = rate_of(events)
    wilson = stats.binomtest(events, 1000).proportion_ci(0.95, "wilson")
    assert (row["low"], row["high"]) == pytest.approx(tuple(wilson), abs=0.03 * np.ptp(wilson))
    assert row["status"] == ("ok" if 10 <= events <= 990 else "few rows")


def test_at_ten_events_only_the_lower_end_leaves_wilsons():
    row, wilson = rate_of(10), stats.binomtest(10, 1000).proportion_ci(0.95, "wilson")
    assert row["high"] == pytest.approx(wilson.high, abs=0.03 * np.ptp(wilson))
    assert 0 < row["low"] < wilson.low


@pytest.mark.parametrize("rarer_is_one", [True, False])
def test_a_rate_that_is_ok_by_luck_is_covered_too(rarer_is_one):
    counts = np.arange(50) if rarer_is_one else 1000 - np.arange(50)
    bands = pd.DataFrame(map(rate_of, counts))
    is_ok = (bands["status"] == "ok").to_numpy()
    assert is_ok.tolist() == [False] * 10 + [True] * 40
    # Where 4.5 events are due, one test set in 60 draws ten. Wilson's band then misses them all.
    for due in (4.5, 5, 6, 8, 12, 20):
        rate = due / 1000 if rarer_is_one else 1 - due / 1000
        chances = stats.binom.pmf(counts, 1000, rate) * is_ok
        assert chances @ ((bands["low"] <= rate) & (rate <= bands["high"])) > 0.94 * chances.sum()


def test_a_gap_does_not_take_five_out_of_five_as_certain():
    decided = np.r_[np.ones(5), np.arange(200) % 2]
    audit = ew.Audit(np.arange(205.0), decided, group_by=np.arange(205) < 5)
    row = audit.stress({}).indicators(0.95, names="parity_gap").iloc[0]
    # Newcombe's limit, from Wilson's for 5 of 5 and for 100 of 200.
    assert row["low"] == pytest.approx(0.5 - np.hypot(1 - 0.5655, 0.5686 - 0.5), abs=0.01)
    assert (row["status"], row["between"]) == ("few rows", "True − False")


def test_the_closed_form_of_auc_agrees_with_delongs():
    wins = (SCORE[TRUTH == 1, None] > SCORE[TRUTH == 0]) + 0.5 * (
        SCORE[TRUTH == 1, None] == SCORE[TRUTH == 0]
    )
    delong = np.sqrt(sum(wins.mean(axis).var(ddof=1) / wins.shape[1 - axis] for axis in (0, 1)))
    row = ew.Audit(X, SCORE, y_true=TRUTH).stress({}).indicators(0.95, names="auc").iloc[0]
    assert row["high"] - row["low"] == pytest.approx(2 * Z * delong, rel=0.03)


def test_a_long_tail_is_flagged_with_a_remedy_that_works():
    rng = np.random.default_rng(0)
    x = rng.gamma(1, size=3000)
    score, noise = 1 - np.exp(-x), rng.integers(2, size=3000)
    audit = ew.Audit({"x": x}, score, y_true=noise)
    scenario = audit.stress({"x": 0.9})
    assert scenario.indicators(names="mean")["status"][0] == "long tail"
    assert audit.curves("x", taus=[0.1, 0.9])["status"].tolist() == ["ok", "long tail"]
    assert "scale={'x': 'rank'}" in scenario.caveat("mean")
    assert ew.Audit({"x": x}, score, scale={"x": "rank"}).stress({"x": 0.9}).caveat("mean") == ""


def test_each_flag_names_its_cause():
    x = pd.DataFrame({"x": np.r_[np.linspace(0, 1, 999), 50]}, index=[*range(999), "Zoe"])
    x["town"] = ["isle"] * 4 + ["east"] * 996
    audit = ew.Audit(x, np.linspace(0.1, 0.9, 1000), y_true=np.arange(1000) < 6)
    assert audit.stress({"x": 0.2}).caveat("mean").startswith("Row Zoe lies so far out")
    thin = audit.stress({"town=isle": ew.Mean(0.08)}).caveat("mean")
    assert "town=isle, the stress puts 8.00% of the weight on only 4 rows" in thin
    assert "Too few positives to measure this: about 6" in audit.stress({}).caveat("observed")


def test_a_level_of_one_row_does_not_flag_a_match_or_take_its_band():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=20_000), "town": rng.choice(["a", "b"], 20_000)})
    table.loc[0, "town"] = "nowhere"
    new = table.assign(x=table["x"] + 0.2)
    row = ew.Audit(table, rng.random(20_000)).match(new).indicators(0.95, names="mean").iloc[0]
    assert row["status"] == "ok"
    assert row["high"] - row["low"] == pytest.approx(2 * Z / np.sqrt(12 * 20_000), rel=0.15)


@pytest.mark.parametrize("band", [None, 0.95])
def test_status_looks_at_the_rows_that_each_indicator_rests_on(band):
    truth = np.r_[np.ones(29, int), np.zeros(len(X) - 29, int)]
    groups = np.where(np.arange(len(X)) < 30, "thirty", "rest")
    audit = ew.Audit(X, SCORE, y_true=truth, group_by=groups)
    table = audit.curves("age", ["tpr", "fpr", "mean", "fpr_gap"], taus=[0], band=band)
    few = table[table["status"] == "few rows"].fillna({"group": "all"})
    assert set(zip(few["indicator"], few["group"], strict=True)) == {
        *(("tpr", group) for group in ("all", "thirty", "rest")),
        ("fpr", "thirty"),
        ("fpr_gap", "all"),
    }


@pytest.mark.parametrize("band", [None, 0.95])
def test_a_dominant_row_is_an_outlier_only_under_stress_and_not_on_ranks(band):
    x = np.r_[np.linspace(0, 1, 999), 50]
    score = np.linspace(0.1, 0.9, 1000)
    on_values = ew.Audit(x, score).curves(taus=[0, 0.2], band=band)
    assert on_values["status"].tolist() == ["ok", "outlier"]
    on_ranks = ew.Audit(x, score, scale="rank").curves(taus=[0, 0.2], band=band)
    assert on_ranks["status"].tolist() == ["ok", "ok"]


def test_an_undefined_value_is_nan():
    truth = np.where(X["sex"] == "M", TRUTH, 0)
    point = ew.Audit(X, SCORE, y_true=truth).curves("sex=F", ["tpr", "auc"], taus=[1])
    assert point["value"].isna().all()
    assert set(point["status"]) == {"few rows"}


@pytest.mark.parametrize("band", [95, True, 0, "0.95"])
def test_a_band_is_a_level(band):
    with pytest.raises(ValueError, match=r"band=0\.95"):
        ew.Audit(X, SCORE).curves("age", band=band)


def test_a_lone_missing_value_or_a_rare_held_level_is_not_an_outlier():
    table = X[["age", "hours"]].assign(town=["nowhere"] + ["east"] * (len(X) - 1))
    clean = ew.Audit(table, SCORE).curves("age", taus=[0.3], band=0.95)
    held = ew.Audit(table, SCORE).curves("age", taus=[0.3], band=0.95, hold="town")
    gap = table.assign(age=table["age"].mask(table["town"] == "nowhere"))
    missing = ew.Audit(gap, SCORE).curves("age", taus=[0.3], band=0.95)
    for found in (held, missing):
        assert found["status"][0] == "ok"
        np.testing.assert_allclose(found["high"] - found["low"], clean["high"] - clean["low"], 0.02)


@pytest.mark.parametrize("held", [{}, {"z": 0.3}])
def test_the_band_counts_the_chance_in_the_share_of_missing_rows(held):
    def average(y_true, y_pred, sample_weight):
        return np.average(y_pred, weights=sample_weight)

    def stressed(rows):
        x, z, y = (column[rows] for column in columns)
        spec = {name: ew.Mean(mean) for name, mean in ({"x": 0.4} | held).items()}
        return ew.Audit({"x": x, "z": z}, y).stress(spec)

    random = np.random.default_rng(0)
    x, z, noise, luck = random.normal(size=(4, 120))
    gaps = z + luck > 0.7
    columns = np.where(gaps, np.nan, x), z, 0.3 * x + 0.3 * noise + 2 * gaps
    table = stressed(np.arange(120)).indicators(0.95, names=["mean", average])
    closed, resampled = (table["high"] - table["low"]) / (2 * Z)
    left_out = [stressed(np.arange(120) != row).value("mean") for row in range(120)]
    jackknife = np.sqrt(119 * np.var(left_out))
    assert 1 < closed / jackknife < 1.2
    assert resampled == pytest.approx(jackknife, rel=0.2)


@pytest.mark.parametrize(("name", "side"), [("parity_gap", 1), ("disparate_impact", -1)])
def test_a_band_among_many_groups_is_wider_towards_parity(name, side):
    groups = np.digitize(SCORE + np.linspace(-1, 1, len(X)), [-0.2, 0.3, 0.8])
    audit = ew.Audit(X, np.where(np.arange(len(X)) % 3 == 0, 1 - SCORE, SCORE), group_by=groups)
    row = audit.stress({}).indicators(0.5, names=name).iloc[0]
    towards, away = (row["value"] - row["low"], row["high"] - row["value"])[::side]
    assert towards / away == pytest.approx(
        stats.norm.isf(0.5 / 12) / stats.norm.isf(0.25), rel=0.15
    )
