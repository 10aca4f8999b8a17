"""Why a number changed: a better match, contributions, `explain_change` and `monitor`."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import ethik_widget as ew
from tests.people import people


def loans(seed, n=8000, shift=0.0, correlation=0.0, extra=0.0):
    """Default depends on a and b; `twin` only goes with a. `extra` changes the relation."""
    rng = np.random.default_rng(seed)
    a, own, noise, idle = rng.normal(size=(4, n))
    b = correlation * a + np.sqrt(1 - correlation**2) * own
    X = pd.DataFrame({"a": a + shift, "b": b, "twin": a + shift + noise, "idle": idle})
    score = expit(X["a"] + X["b"] - 3).to_numpy()
    return X, score, rng.random(n) < expit(X["a"] + X["b"] - 3 + extra)


def audit_of(data, **options):
    return ew.Audit(data[0], data[1], y_true=data[2], **options)


def test_a_tail_that_grows_is_followed_and_the_mean_is_met():
    rng = np.random.default_rng(0)
    x, pool = rng.lognormal(size=(2, 40_000))
    odds = np.where(pool > np.exp(2.326), 4, 1)
    new = rng.choice(pool, 20_000, p=odds / odds.sum())
    scenario = ew.Audit({"x": x}, 0 * x, y_true=0.3 * x * rng.choice([-1, 1], 40_000)).match(
        {"x": new}
    )
    assert scenario.value("rmse") == pytest.approx(0.3 * np.sqrt(np.mean(new**2)), rel=0.05)
    assert np.average(x, weights=scenario.weights) == pytest.approx(new.mean())
    assert scenario.balance()["gap"].tolist() == [0]


def test_a_changed_correlation_is_noted_and_the_scores_mend_it():
    audit, (new, scores, _) = audit_of(loans(0, 30_000)), loans(1, 30_000, correlation=0.6)
    blind, scored = (
        audit.match(new, y_pred=given, features=["a", "b"]) for given in (None, scores)
    )
    assert blind.value("observed") < scores.mean() - 0.015
    assert any("how a and b go together" in note for note in blind.notes)
    assert scored.value("observed") == pytest.approx(scores.mean(), abs=0.005)
    assert scored.value("mean") == pytest.approx(scores.mean())


def test_balance_shows_and_notes_what_was_left_out():
    new = loans(1, shift=0.5)[0]
    scenario = (audit := audit_of(loans(0))).match(new, features="b")
    first, X = scenario.balance().iloc[0], loans(0)[0]
    gap = (np.average(X["a"], weights=scenario.weights) - new["a"].mean()) / X["a"].std(ddof=0)
    assert (first["feature"], first["gap"]) == ("a", pytest.approx(gap))
    assert "a gap is left in the mean of" in scenario.notes[-1]
    assert len(audit.figure("balance", stress=scenario).data) == 4


def test_the_band_of_a_match_holds_the_new_tables_own_error():
    x = np.random.default_rng(0).normal(size=20_000)
    row = ew.Audit({"x": x}, 2 * x).match({"x": x[:400]}).indicators(0.95, names="mean").iloc[0]
    assert row["high"] - row["low"] == pytest.approx(2 * 1.96 * 2 * x[:400].std() / 20, rel=0.08)


def test_the_new_tables_weights_count_as_repeated_rows_and_scores_go_by_name():
    X, score, _ = people()
    audit, counts = ew.Audit(X, {"m": score}), 1 + (X["sex"] == "F") * 2
    scenario = audit.match(X.assign(s=score, w=counts), y_pred={"m": "s"}, sample_weight="w")
    np.testing.assert_allclose(scenario.weights, counts / counts.mean(), rtol=1e-5)
    with pytest.raises(ValueError, match="a dict with the models 'm'"):
        audit.match(X, y_pred=score)


def test_a_table_of_embeddings_is_matched_on_its_means():
    rng = np.random.default_rng(0)
    old, new = (
        rng.normal(size=(4000, 384)),
        rng.normal(size=(4000, 384)) + 0.5 * (np.arange(384) < 2),
    )
    scenario = ew.Audit(old, old[:, 0] + old[:, 1]).match(new)
    assert scenario.value("mean") == pytest.approx(new[:, :2].sum(axis=1).mean())
    assert "only their means were matched" in scenario.notes[0]


def test_a_linear_models_contributions_are_its_slopes_times_the_shifts():
    X = loans(0)[0].assign(copy=lambda X: 2 * X["b"])
    asked = {"a": ew.Plus(0.3), "b": ew.Plus(-0.2), "copy": ew.Plus(-0.4), "twin": ew.Plus(0.5)}
    parts = ew.Audit(X, 3 * X["a"] + X["b"]).stress(asked).contributions("mean").set_index("column")
    assert parts["value"].to_dict() == pytest.approx(
        {"a": 0.9, "b": -0.1, "copy": -0.1, "twin": 0}, abs=1e-8
    )
    assert parts.index[0] == "a"
    # With the target fixed, the part errs as the unstressed mean does.
    assert np.ptp(parts.loc["a", ["low", "high"]]) == pytest.approx(
        3.92 * 3 / np.sqrt(8000), rel=0.05
    )


def own_brier(y_true, y_score, sample_weight):
    return np.average((y_true - y_score) ** 2, weights=sample_weight)


@pytest.mark.parametrize("indicator", ["auc", "parity_gap", "total", ew.VaR(0.9), own_brier])
def test_contributions_sum_to_the_change_of_any_indicator_under_any_asks(indicator):
    audit = audit_of(people(), group_by="sex")
    spec = {
        "income": 0.3,
        "town": ew.Shares({"west": 0.0}),
        "age": [0.2, ew.Sd(15)],
        ("age", "hours"): ew.Correlation(0),
    }
    scenario = audit.stress(spec)
    parts = scenario.contributions(indicator)
    assert parts["value"].sum() == pytest.approx(scenario.difference(indicator, band=None).value)
    assert set(parts["column"]) == {"income", "town", "age", "hours", "age, hours"} & set(
        parts["column"]
    )
    assert ((parts["low"] <= parts["value"]) & (parts["value"] <= parts["high"])).all()
    if indicator is own_brier:
        np.testing.assert_allclose(
            parts["value"], scenario.contributions("brier")["value"], atol=1e-6
        )


@pytest.mark.parametrize(
    ("planted", "cause"),
    [
        ({"shift": 0.5}, "a"),
        ({"correlation": 0.7}, "(combinations)"),
        ({"extra": 0.5}, "(unexplained)"),
    ],
)
def test_a_planted_change_is_put_under_its_cause(planted, cause):
    before, after = loans(0, 20_000), loans(1, 20_000, **planted)
    change = audit_of(before).explain_change(audit_of(after), "observed")
    parts = change.table.set_index("column")
    assert (change.before, change.after) == pytest.approx((before[2].mean(), after[2].mean()))
    assert parts["value"].sum() == pytest.approx(change.after - change.before)
    assert parts.index[-2:].tolist() == ["(combinations)", "(unexplained)"]
    assert parts.loc[cause, "low"] > 0
    assert parts["value"].drop(cause).abs().max() < parts.loc[cause, "value"] / 4
    assert "not proof of a cause" in change.figure().to_bytes("svg").decode()


def test_the_bands_of_what_is_not_there_hold_zero():
    tables = [
        audit_of(loans(seed, 2000))
        .explain_change(audit_of(loans(99 + seed, 1500, 0.4)), "accuracy")
        .table
        for seed in range(25)
    ]
    idle = pd.concat(tables).query("column not in ['a']")
    held = ((idle["low"] <= 0) & (idle["high"] >= 0)).groupby(idle["column"]).mean()
    assert held.min() >= 0.84


def test_a_total_accounts_for_the_number_of_rows_and_bad_pairs_are_refused():
    audit, later = audit_of(loans(0, 2000)), loans(1, 3000)
    parts = audit.explain_change(audit_of(later), "total").table.set_index("column")["value"]
    assert parts["(volume)"] == pytest.approx(later[1].sum() / 3)
    with pytest.raises(ValueError, match="needs the later audit's y_true"):
        audit.explain_change(ew.Audit(*later[:2]), "accuracy")
    with pytest.raises(ValueError, match="thresholds differ"):
        audit.explain_change(audit_of(later, threshold=0.2), "accuracy")
    with pytest.raises(TypeError, match="later is an Audit"):
        audit.explain_change(later[0], "mean")


def test_each_period_is_matched_alone_and_odd_ones_get_a_status():
    audit = audit_of(loans(0))
    months = {
        "01": loans(1, 900),
        "02": loans(2, 900, 0.5),
        "04": loans(3, 5),
        "05": loans(4, 200, 50),
        "06": loans(5, 900),
    }
    new = pd.concat(
        [
            X.assign(day=f"2025-{m}-15", score=s, y=np.nan if m == "06" else 1.0 * y)
            for m, (X, s, y) in months.items()
        ],
        ignore_index=True,
    ).sample(frac=1, random_state=0)
    table = audit.monitor(new, by="day", freq="M", y_pred="score", y_true="y", indicators="brier")
    assert (
        " ".join(table)
        == "period rows model label group indicator baseline value low high observed ess kl status"
    )
    assert table["period"].astype(str).tolist() == [f"2025-0{month}" for month in range(1, 7)]
    assert table["status"].tolist() == ["ok", "ok", "empty", "few rows", "unmatched", "ok"]
    X, score, truth = months["02"]
    assert table["value"][1] == pytest.approx(audit.match(X, y_pred=score).value("brier"))
    assert table["observed"][1] == pytest.approx(np.mean((score - truth) ** 2))
    assert table["observed"].isna().tolist() == [False, False, True, False, False, True]
    assert b"2025-02" in ew.plot_periods(table).to_bytes("svg")


def test_groups_and_exposure_carry_over_and_totals_are_the_periods_own():
    X, score, truth = people(2000)
    audit = ew.Audit(X, score, y_true=truth, group_by="sex", exposure="hours")
    half = np.arange(2000) // 1000
    table = audit.monitor(X, by=half, y_true=truth, indicators=["observed_total", "accuracy"])
    row = table.query("period == 1 and group == 'F' and indicator == 'observed_total'").iloc[0]
    assert row["observed"] == pytest.approx(
        (truth * X["hours"])[(half == 1) & (X["sex"] == "F")].sum()
    )
    assert row["value"] == pytest.approx(row["observed"], rel=0.15)
    assert table.query("indicator == 'accuracy'")["observed"].isna().all()
