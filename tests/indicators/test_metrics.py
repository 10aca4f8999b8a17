"""`metrics=`: a score for each row is a full indicator."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.proportion import proportion_confint

import ethik_widget as ew
from tests.people import people
from tests.questions import METRICS, questions

TABLE = questions()
AUDIT = ew.Audit(TABLE, metrics=METRICS, group_by="language")
FEATURES = TABLE[["length", "topic"]]


def mean(values, weights):
    known = np.asarray(pd.notna(values))
    return np.average(np.asarray(values)[known], weights=np.asarray(weights)[known])


def test_an_audit_of_scores_has_no_task_and_their_columns_are_no_features():
    assert (AUDIT.task, AUDIT.indicators) == (None, ["correct", "judge", "seconds"])
    assert {name.partition("=")[0] for name in AUDIT.features} == {
        *("length", "steps", "topic", "language")
    }
    assert "class" not in repr(AUDIT) + " ".join(AUDIT.notes)
    assert set(AUDIT.curves("length", taus=3)["indicator"]) == {"correct"}
    assert set(AUDIT.ranking()["model"]) == {"A", "B", "C"}


def test_a_metric_is_the_weighted_mean_over_the_rows_that_have_it():
    rng = np.random.default_rng(1)
    exposure, given = rng.uniform(1, 3, (2, len(TABLE)))
    options = {"group_by": "language", "sample_weight": given, "exposure": exposure}
    scenario = ew.Audit(TABLE, metrics=METRICS, **options).stress({"length": 0.5})
    weights, is_french = scenario.weights * exposure, TABLE["language"] == "fr"
    for name, model, column in [("judge", "A", "a_mark"), ("seconds", None, "latency")]:
        assert scenario.value(name, model=model) == pytest.approx(mean(TABLE[column], weights))
        french = mean(TABLE[column], weights * is_french)
        assert scenario.value(name, model=model, group="fr") == pytest.approx(french)
        gap = abs(french - mean(TABLE[column], weights * ~is_french))
        assert scenario.value(ew.Gap(name), model=model) == pytest.approx(gap)


def test_a_curve_agrees_with_its_scenarios():
    curve = AUDIT.curves("length", "judge", taus=[0.5]).query("group.isna()")
    weights = AUDIT.stress({"length": 0.5}).weights
    assert curve["value"].tolist() == pytest.approx(
        [mean(TABLE[f"{m}_mark"], weights) for m in "ab"]
    )


def test_the_band_of_marks_is_students_and_that_of_few_successes_is_wilsons():
    marks = TABLE["a_mark"].dropna()
    low, high = stats.ttest_1samp(marks, 0).confidence_interval()
    row = AUDIT.stress({}).indicators(0.95, names="judge").iloc[0]
    assert (row["low"], row["high"]) == pytest.approx((low, high), abs=0.01 * (high - low))
    rare = ew.Audit(FEATURES[:200], metrics={"solved": np.zeros(200, bool)})
    row = rare.stress({}).indicators(0.95).iloc[0]
    assert row["high"] == pytest.approx(proportion_confint(0, 200, method="wilson")[1])
    assert row["status"] == "few rows"


@pytest.mark.parametrize(
    "given",
    [
        TABLE["a_ok"].to_numpy(),
        TABLE["a_ok"].tolist(),
        TABLE["a_ok"] == 1,
        TABLE["a_ok"].astype("boolean"),
        TABLE["a_ok"].astype(str),
        TABLE["a_ok"].astype("category"),
        TABLE["a_ok"].map({1: "TRUE", 0: "false "}),
        TABLE["a_ok"].map({1: "100%", 0: "0%"}),
        ew.Metric(TABLE[["a_ok"]]),
    ],
)
def test_scores_as_they_are_saved_give_the_result_of_their_clean_twin(given):
    scenario = ew.Audit(FEATURES, metrics={"ok": given}).stress({"length": 0.4})
    assert scenario.value("ok") == pytest.approx(mean(TABLE["a_ok"], scenario.weights))


@pytest.mark.parametrize("given", [["a_ok", "latency"], TABLE[["a_ok", "latency"]]])
def test_a_list_of_columns_or_a_frame_will_do(given):
    assert ew.Audit(TABLE, metrics=given).indicators == ["a_ok", "latency"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"metrics": {"ok": TABLE["a_ok"].map({1: "C", 0: "I"})}}, r"holds text \('C', 'I'\).*map"),
        (
            {"metrics": {"ok": TABLE["a_mark"].astype(object).fillna("error")}},
            "'error'.*to_numeric",
        ),
        ({"metrics": {"ok": "a_okk"}}, "did you mean 'a_ok'"),
        ({"metrics": {"ok": ["a_ok", "b_ok"]}}, r"2 columns.*dict\(frame\)"),
        ({"metrics": {"ok": np.full(len(TABLE), np.nan)}}, "missing on every row"),
        ({"metrics": {"ok": 1 / TABLE["steps"]}}, "is infinite.*cap it"),
        ({"metrics": {"ok": [1, 0]}}, r"metrics\['ok'\]"),
        ({"metrics": {"ok": {}}}, "some scores"),
        ({"metrics": {"ok": {"A": ew.Metric("a_ok")}}}, "models go inside"),
        ({"metrics": {"ok": np.mean}}, "is a function"),
        ({"metrics": TABLE["a_ok"].to_numpy()}, "gives each score a name"),
        ({"metrics": {}}, "pass the model's predictions, or a score"),
        ({"metrics": ["a_ok"], "y_true": "b_ok"}, "no predictions for y_true="),
        ({"metrics": {"accuracy": "c_ok"}, "y_pred": "a_ok", "y_true": "b_ok"}, "another name"),
        ({"y_pred": "a_mark"}, "pass it in metrics="),
        ({"y_pred": ["length", "latency"]}, "intervals.*metrics="),
        ({"y_pred": ["length", "latency"], "y_true": "steps"}, "intervals.*metrics="),
        ({"y_pred": "latency", "y_true": ["a_ok", "b_ok"]}, "several labels.*metrics="),
    ],
)
def test_bad_input_is_refused_with_the_fix(options, words):
    with pytest.raises((ValueError, TypeError, KeyError), match=words):
        ew.Audit(TABLE, **options)


def test_a_table_of_only_text_points_to_its_recipe():
    X = pd.DataFrame({"prompt": [f"What is {n} squared?" for n in range(50)]})
    with pytest.raises(ValueError, match=r"text\.str\.len.*Recipes"):
        ew.Audit(X, metrics={"ok": np.arange(50) % 2})


def test_marks_passed_as_predictions_get_a_note_unless_they_are_called_classes():
    marks = TABLE["a_mark"].fillna(5)
    assert "pass metrics=" in ew.Audit(FEATURES, marks).notes[0]
    assert ew.Audit(FEATURES, marks, task="multiclass").notes == []
    assert not any("metrics=" in note for note in ew.Audit(FEATURES, marks, y_true=marks).notes)


def test_what_needs_predictions_says_so():
    for attempt in (
        lambda: AUDIT.curves("length", "mean"),
        lambda: AUDIT.stress({ew.PREDICTION: 0.5}),
        lambda: AUDIT.figure("distribution"),
        lambda: AUDIT.figure("roc"),
        lambda: AUDIT.partial_dependence("length", len),
        lambda: ew.explore(AUDIT, predict=len),
        lambda: AUDIT.match(TABLE, y_pred="a_ok"),
    ):
        with pytest.raises(ValueError, match="predictions"):
            attempt()


def test_a_metric_may_have_the_name_of_an_indicator_that_does_not_apply():
    audit = ew.Audit(FEATURES, metrics={"accuracy": 100.0 * TABLE["a_ok"], "auc": TABLE["b_ok"]})
    assert audit.stress({}).value("accuracy") == pytest.approx(100 * TABLE["a_ok"].mean())
    assert "%" not in "".join(ew.plot_curves(audit.curves("length")).chart.panels[0].y.labels)
    assert "roc" not in [tab[0] for tab in ew.explore(audit)._catalog["tabs"]]


def test_metrics_stand_beside_predictions():
    X, score, truth = people()
    options = {"y_true": truth, "threshold": 0.4}
    audit = ew.Audit(X, {"new": score, "old": score / 2}, metrics={"pay": "income"}, **options)
    alone = ew.Audit(X.drop(columns="income"), {"new": score, "old": score / 2}, **options)
    scenario = audit.stress({"age": 0.3})
    table = scenario.indicators()
    assert table.iloc[0][["model", "indicator"]].tolist() == [None, "pay"]
    assert table["value"][0] == pytest.approx(mean(X["income"], scenario.weights))
    others = alone.stress({"age": 0.3}).indicators()["value"].tolist()
    assert table["value"][1:].tolist() == pytest.approx(others)
    with pytest.raises(ValueError, match="leave out model="):
        scenario.value("pay", model="new")


def test_a_search_goes_the_way_that_is_worse():
    slow = AUDIT.worst_shift("seconds", features=["length", "steps"])
    wrong = AUDIT.worst_shift("correct", model="A", features=["length", "steps"])
    assert slow.value("seconds") > TABLE["latency"].mean()
    assert wrong.value("correct", model="A") < TABLE["a_ok"].mean()
    weakest = AUDIT.segments("correct", model="A").iloc[0]
    assert weakest["confirmed"]
    assert weakest["value"] == pytest.approx(TABLE["a_ok"][weakest["segment"].mask(TABLE)].mean())


def test_repeated_samples_of_a_question_are_found_to_belong_together():
    table = TABLE[:400].assign(question_id=range(400)).loc[np.repeat(range(400), 5)]
    audit = ew.Audit(table.reset_index(drop=True), metrics=METRICS)
    once = ew.Audit(TABLE[:400], metrics=METRICS)
    assert audit.cluster == ["question_id"]
    ours, theirs = (one.stress({}).indicators(0.95, names="correct") for one in (audit, once))
    assert (ours["high"] - ours["low"]).tolist() == pytest.approx(
        (theirs["high"] - theirs["low"]).tolist(), rel=0.03
    )


def test_later_rows_are_matched_and_their_scores_are_observed():
    later = questions(4000, seed=1).query("length > 40 or steps > 3")
    later = later.assign(half=np.arange(len(later)) % 2)
    expected = AUDIT.match(later).indicators(0.95, names="correct").iloc[0]
    assert (
        expected["low"] - 0.02
        < later["a_ok"].mean()
        < expected["high"] + 0.02
        < expected["baseline"] + 0.02
    )
    table = AUDIT.monitor(later, by="half", indicators="judge").query("group.isna()")
    means = later.groupby("half")[["a_mark", "b_mark"]].mean().to_numpy().ravel()
    assert table["observed"].tolist() == pytest.approx(means.tolist())
    unscored = AUDIT.monitor(later[["length", "half"]], by="half")
    assert unscored["observed"].isna().all()
    assert unscored["value"].notna().all()
    change = AUDIT.explain_change(ew.Audit(later, metrics=METRICS), "judge", model="A")
    assert change.table["value"].sum() == pytest.approx(
        later["a_mark"].mean() - TABLE["a_mark"].mean()
    )
    assert change.table["column"][0] == "length"
    with pytest.raises(ValueError, match="needs the later audit's metrics"):
        AUDIT.explain_change(ew.Audit(later, metrics=["a_ok"]), "judge", model="A")


def test_notes_count_the_missing_scores_and_doubt_a_code_among_marks():
    a, b = TABLE[["a_mark", "b_mark"]].isna().sum()
    assert f"missing on {a} rows for 'A', {b} rows for 'B'" in AUDIT.notes[0]
    coded = ew.Audit(FEATURES, metrics={"mark": TABLE["a_mark"].fillna(-999)})
    assert "-999" in coded.notes[0].replace("−", "-")
