"""A pass covers all that its limit is about, and a clear result is not left unclear."""

import itertools
import json
import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ethik_widget as ew
from tests.people import people
from tests.report.test_report import Page

X, SCORE, TRUTH = people(6000)
TOWN = X["town"].to_numpy()


def report(audit, indicator, low=None, high=None, scenarios=None):
    suite = ew.Suite(scenarios or {}, limits={indicator: (low, high)})
    return audit.report(suite, reverse=False)


def outcome(*arguments, **options):
    """The verdict, and the status of the first row that has it."""
    found = report(*arguments, **options)
    return found.verdict, found.table["status"][found.table["verdict"] == found.verdict].iloc[0]


def decided(counts, **options):
    """An audit whose groups have exactly these numbers of flagged rows, and of rows."""
    flags = np.concatenate([np.arange(rows) < flagged for flagged, rows in counts.values()])
    groups = np.repeat(list(counts), [rows for _, rows in counts.values()])
    noise = np.random.default_rng(0).normal(size=len(flags))
    return ew.Audit({"x": noise}, 0.2 + 0.6 * flags, group_by=groups, **options)


@pytest.mark.parametrize("gap", ["tpr_gap", ew.Gap("tpr"), ew.Gap("auc"), ew.Gap("log_loss")])
def test_a_group_with_no_outcomes_makes_a_gap_incomplete(gap):
    audit = ew.Audit(X, SCORE, y_true=np.where(TOWN == "west", np.nan, TRUTH), group_by="town")
    assert outcome(audit, gap, high=0.5) == ("unclear", "incomplete")
    assert "'west'" in audit.stress({}).caveat(gap)
    assert set(audit.curves("age", gap, taus=[0, 0.3])["status"]) == {"incomplete"}
    printed = str(report(audit, gap, high=0.5))
    assert "not compared are “west” (with no value)" in printed
    assert f"{np.mean(TOWN == 'west'):.1%} of the weight has no outcome" in printed
    assert outcome(ew.Audit(X, SCORE, y_true=TRUTH, group_by="town"), gap, high=0.5)[0] == "pass"


def test_a_gap_to_a_reference_keeps_a_row_for_the_group_with_no_outcomes():
    audit = ew.Audit(X, SCORE, y_true=np.where(TOWN == "west", np.nan, TRUTH), group_by="town")
    table = report(audit, ew.Gap("tpr", reference="east"), -0.5, 0.5).table
    assert dict(zip(table["group"], table["verdict"], strict=True)) == {
        "north": "pass",
        "west": "unclear",
    }


def test_an_incomplete_gap_fails_only_on_the_side_that_more_groups_could_not_mend():
    score = np.where(TOWN == "north", SCORE**4, SCORE)
    audit = ew.Audit(X, score, y_true=np.where(TOWN == "west", np.nan, TRUTH), group_by="town")
    assert outcome(audit, "tpr_gap", high=0.1) == ("fail", "incomplete")
    assert outcome(audit, ew.Gap("tpr", ratio=True), low=0.8) == ("fail", "incomplete")
    assert outcome(audit, "tpr_gap", low=0.99) == ("unclear", "incomplete")


def test_a_stress_may_take_a_groups_value_away_or_the_group_itself():
    table = X.assign(found=(TOWN == "west") & (TRUTH == 1))
    audit = ew.Audit(table, SCORE, y_true=TRUTH, group_by="town")
    scenarios = {"no positives": {"found": ew.Mean(0)}, "no west": {"town=west": ew.Mean(0)}}
    for gap in ("tpr_gap", ew.Gap("auc")):
        statuses = report(audit, gap, high=0.5, scenarios=scenarios).table["status"]
        assert statuses.tolist() == ["ok", "incomplete", "ok"]


STATES = {f"S{at:02}": (500, 1000) for at in range(39)} | {"rare": (60, 300)}


def test_groups_with_enough_rows_are_each_compared_unless_the_user_pools_them():
    audit = decided(STATES)
    assert audit.stress({}).value("disparate_impact") == pytest.approx(0.2 / 0.5)
    assert outcome(audit, "disparate_impact", low=0.8) == ("fail", "ok")
    pooled = decided(STATES, max_levels=30)
    assert outcome(pooled, "disparate_impact", low=0.8) == ("unclear", "incomplete")
    assert "“S30”" in str(report(pooled, "disparate_impact", low=0.8))
    assert "max_levels" in pooled.stress({}).caveat("disparate_impact")


@pytest.mark.parametrize("gap", [ew.Gap("positive_rate"), ew.Gap("positive_rate", reference="a")])
@pytest.mark.parametrize(("flagged", "expected"), [(9, "pass"), (0, "unclear")])
def test_a_small_group_stops_a_pass_only_if_its_wide_band_breaks_the_limit(gap, flagged, expected):
    audit = decided({"a": (3000, 5000), "b": (3000, 5000), "few": (flagged, 20)})
    found = report(audit, gap, low=-0.1 if gap.reference else None, high=0.1)
    assert found.verdict == expected
    assert "not compared are “few” (too small)" in str(found)
    assert ("even by its wide band" in str(found)) == (expected == "unclear")


@pytest.mark.parametrize(("flagged", "expected"), [(12, "pass"), (0, "unclear")])
def test_so_does_one_that_is_pooled_for_being_small(flagged, expected):
    counts = {f"L{at}": (1000, 2000) for at in range(30)} | {f"s{at}": (12, 24) for at in range(40)}
    assert (
        report(decided(counts | {"few": (flagged, 25)}), "parity_gap", high=0.1).verdict == expected
    )


def test_a_wide_group_between_the_highest_and_the_lowest_stops_a_pass():
    audit = decided({"a": (5100, 10_000), "b": (4900, 10_000), "between": (20, 40)})
    row = report(audit, "parity_gap", high=0.1).table.iloc[0]
    wilson = stats.binomtest(20, 40).proportion_ci(0.95, "wilson")
    assert (row["between"], row["verdict"]) == ("a − b", "unclear")
    assert 0.51 - wilson.low < row["high"] < 0.54 - wilson.low


def test_a_gaps_lower_limit_is_the_largest_of_its_pairs():
    counts = {"a": (630, 1500), "b": (286, 1300), "c": (3, 6), "d": (2, 23)}
    audit, z = decided(counts), stats.norm.isf(0.025 / 6)
    row = report(audit, "parity_gap", high=0.1).table.iloc[0]
    error = np.hypot(*(np.sqrt(k / n * (1 - k / n) / n) for k, n in (counts["a"], counts["b"])))
    assert row["low"] == pytest.approx(0.42 - 0.22 - z * error, abs=0.002)
    assert (row["between"], row["status"], row["verdict"]) == ("c − d", "few rows", "fail")
    assert report(audit, "disparate_impact", low=0.8).verdict == "fail"
    assert report(audit, ew.Gap("mean", min_rows=0), high=0.05).verdict == "fail"
    assert report(audit, "parity_gap", high=0.99).verdict == "unclear"


@pytest.mark.parametrize("spread", [0.0, 0.2])
def test_the_band_of_a_gap_among_many_groups_covers(spread):
    rng, sizes = np.random.default_rng(0), [400, 400, 120, 60, 40, 40]
    groups = np.repeat(np.arange(6), sizes)
    means, sds = spread * np.array([0.4, 0.6, 0, 0.5, 1, 0.5]), np.array([1, 1, 1, 3, 1, 0.3])
    covered = 0
    for _ in range(100):
        audit = ew.Audit(
            np.arange(len(groups)) % 7, rng.normal(means[groups], sds[groups]), group_by=groups
        )
        row = audit.stress({}).indicators(0.95, names=[ew.Gap("mean")]).iloc[0]
        covered += row["low"] <= spread <= row["high"]
    assert covered >= 92


def test_a_total_with_missing_outcomes_can_fail_a_ceiling_and_pass_nothing():
    known = (X["age"] < 60).to_numpy()
    audit = ew.Audit(X, SCORE, y_true=np.where(known, TRUTH, np.nan))
    seen = TRUTH[known].sum()
    assert outcome(audit, "observed_total", high=seen / 2) == ("fail", "incomplete")
    for limit in ({"high": 2 * seen}, {"low": 2 * seen}, {"low": seen / 2}):
        assert outcome(audit, "observed_total", **limit) == ("unclear", "incomplete")
    assert audit.stress({"age": 0.5}).difference("observed_total").status == "incomplete"
    signed = ew.Audit(X, X["hours"], y_true=(X["hours"] - 30).where(known))
    assert outcome(signed, "observed_total", high=0) == ("unclear", "incomplete")


def test_rows_that_count_for_nothing_leave_a_total_complete():
    known = (X["age"] < 60).to_numpy()
    audit = ew.Audit(X, SCORE, y_true=np.where(known, TRUTH, np.nan), sample_weight=known * 1.0)
    assert outcome(audit, "observed_total", high=len(X)) == ("pass", "ok")


@pytest.mark.parametrize("indicator", ["observed_total", "observed"])
@pytest.mark.parametrize("lacking", ["later", "audited"])
def test_an_account_does_not_call_missing_outcomes_unexplained(indicator, lacking):
    audits, wholes = {}, {}
    for seed, name in enumerate(["audited", "later"]):
        table, score, truth = people(6000, seed)
        gone = (name == lacking) & (np.random.default_rng(9).random(6000) < table["age"] / 100)
        audits[name] = ew.Audit(table, score, y_true=np.where(gone, np.nan, truth))
        wholes[name] = ew.Audit(table, score, y_true=truth).stress({}).value(indicator)
    change = audits["audited"].explain_change(audits["later"], indicator)
    parts = change.table.set_index("column")
    assert parts["value"].sum() == pytest.approx(change.after - change.before)
    assert parts.loc["(unexplained)", "low"] < 0 < parts.loc["(unexplained)", "high"]
    lost = change.after - change.before - (wholes["later"] - wholes["audited"])
    assert parts.loc["(missing outcomes)", "value"] == pytest.approx(lost, rel=0.25)


@pytest.mark.parametrize("reference", [None, "east"])
def test_a_ratio_of_negative_values_is_undefined(reference):
    truth = X["hours"] + np.where(TOWN == "east", 1.0, 4.0) + X["age"] / 100
    audit = ew.Audit(X, X["hours"], y_true=truth, group_by="town")
    gap = ew.Gap("bias", ratio=True, reference=reference)
    found = report(audit, gap, low=0.8)
    assert (found.verdict, found.table["value"].isna().all()) == ("unclear", True)
    assert "negative" in audit.stress({}).caveat(gap, group=reference and "west")


def test_an_empty_list_of_asks_opens_and_is_not_run(tmp_path):
    stored = {"format": 1, "scenarios": {"s": [{"feature": "age", "asks": []}]}}
    (tmp_path / "suite.json").write_text(json.dumps(stored))
    found = ew.Audit(X, SCORE).report(ew.Suite.load(tmp_path / "suite.json"))
    assert found.verdict == "unclear"
    assert "nothing is asked of age" in found.problems["s"]


@pytest.mark.parametrize("limit", [{"high": 110}, {"low": 90, "high": 110}])
def test_a_percentage_for_a_ratio_is_questioned(limit):
    audit = ew.Audit(X, SCORE, y_true=TRUTH)
    with pytest.warns(UserWarning, match=r"Did you mean (110|90)%"):
        found = report(audit, "ae_ratio", **limit)
    assert found.verdict == "unclear"
    assert "Did you mean" in str(found)
    assert report(audit, "ae_ratio", high=3).verdict == "pass"


def false_alarms(count, rows, **options):
    truth = np.arange(2 * rows) >= rows
    score = 0.1 + 0.8 * (truth | (np.arange(2 * rows) < count))
    return ew.Audit(np.arange(2.0 * rows) % 50, score, y_true=truth, **options)


@pytest.mark.parametrize(("count", "rows"), [(0, 2500), (1, 2500), (3, 400), (9, 40)])
def test_a_rate_with_few_events_is_judged_by_its_interval(count, rows):
    audit, test = false_alarms(count, rows), stats.binomtest(count, rows)
    low, high = test.proportion_ci(0.95, "exact")
    high = max(high, test.proportion_ci(0.95, "wilson").high)
    assert outcome(audit, "fpr", high=1.1 * high) == ("pass", "few rows")
    assert report(audit, "tnr", low=1 - 1.1 * high).verdict == "pass"
    assert report(audit, "fpr", high=0.95 * high).verdict == "unclear"
    if count:
        assert report(audit, "fpr", high=0.8 * low).verdict == "fail"
        assert report(audit, "fpr", high=1.05 * low).verdict == "unclear"


def test_under_a_stress_the_events_that_were_not_seen_may_lie_on_the_heaviest_rows():
    audit, spec = false_alarms(0, 2500), {"x0": 0.8}
    weights = audit.stress(spec).weights[:2500]
    # No event among rows that all weighed as much would leave this rate.
    highest = -np.log(0.025) * weights.max() / weights.sum()
    for factor, expected in ((0.9, "unclear"), (1.2, "pass")):
        assert (
            report(audit, "fpr", high=factor * highest, scenarios={"s": spec}).verdict == expected
        )


def test_but_not_on_too_few_rows():
    assert report(false_alarms(0, 20), "fpr", high=0.5).verdict == "unclear"


def test_a_gap_between_rates_with_no_events_passes():
    audit = false_alarms(0, 6000, group_by=np.arange(12_000) % 3)
    assert report(audit, "fpr_gap", high=0.01).verdict == "pass"


def many_classes(sizes, **options):
    truth = np.repeat(np.arange(len(sizes)), sizes)
    rng = np.random.default_rng(0)
    said = np.where(rng.random(len(truth)) < 0.88, truth, rng.integers(len(sizes), size=len(truth)))
    return ew.Audit(rng.normal(size=len(truth)), said, y_true=truth, task="multiclass", **options)


def test_an_average_over_many_classes_has_the_band_of_them_all():
    sizes = np.resize([12, 20, 60], 150)
    table = many_classes(sizes).stress({}).indicators(0.95, names=["balanced_accuracy", "mcc"])
    assert table["status"].tolist() == ["ok", "ok"]
    errors = np.sqrt(0.88 * 0.12 * np.array([np.sum(1 / sizes) / 150**2, 1 / sizes.sum()]))
    np.testing.assert_allclose(table["high"] - table["low"], 2 * 1.96 * errors, rtol=0.15)


def test_but_a_class_that_makes_the_noise_or_has_no_row_is_still_flagged():
    table = many_classes([3000, 3000, 8]).stress({}).indicators(names="balanced_accuracy")
    assert table["status"].item() == "few rows"
    assert many_classes([3000, 8]).stress({}).indicators(names="mcc")["status"].item() == "few rows"
    absent = many_classes([300, 300, 300], classes=[0, 1, 2, 3])
    assert outcome(absent, "balanced_accuracy", low=0.5) == ("unclear", "incomplete")


def test_a_reverse_test_prints_its_whole_shift_and_claims_only_what_unseen_rows_show(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(2000, 8)), columns=list("abcdefgh"))
    audit = ew.Audit(table, table.sum(axis=1) + rng.normal(0, 9, 2000))
    suite = ew.Suite({}, limits={"mean": (None, 2.0)})
    text = Page(audit.report(suite).save(tmp_path / "r.html")).text
    broken = audit.breaking_point("mean", 2.0, max_features=3)
    whole = text.partition("On unseen rows")[2].partition("Reweighted")[0]
    assert re.findall(r"\b([a-h]) \S+ →", whole) == list(broken.spec)
    assert broken.held_out.low < 2.0 - audit.stress({}).value("mean")
    assert "Moves towards the limit" in text
    assert "Breaks the limit" not in text


def test_an_interval_of_zoned_dates_opens_again(tmp_path):
    days = [pd.Timestamp(f"2024-{month}-01", tz="Europe/Paris") for month in (1, 7, 12)]
    shares = {pd.Interval(*ends): 0.4 for ends in itertools.pairwise(days)}
    suite = ew.Suite({"s": {"opened": ew.Shares(shares)}})
    assert ew.Suite.load(suite.save(tmp_path / "suite.json")) == suite
