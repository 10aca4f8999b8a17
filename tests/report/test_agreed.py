"""A suite remembers where its scenarios came from, and holds limits as they were agreed."""

import numpy as np
import pytest
from pypdf import PdfReader

import ethik_widget as ew
from tests.people import people
from tests.report.test_report import Page, pdf_text

X, SCORE, TRUTH = people(3000)
AUDIT = ew.Audit(X, SCORE, y_true=TRUTH)
MODELS = ew.Audit(X, {"good": SCORE, "bad": 1 - SCORE}, y_true=TRUTH)
OLDER = {"older": {"age": ew.Plus(8)}}
BAND = ["value", "low", "high"]


def stored(suite, folder):
    return ew.Suite.load(suite.save(folder / "suite.json"))


def test_a_kept_match_keeps_the_later_tables_sampling_error(tmp_path):
    later = people(150, seed=5)[0]
    match = AUDIT.match(later)
    suite = stored(ew.Suite({"later": match}, indicators="mean"), tmp_path)
    report = AUDIT.report(suite)
    kept = report.table[BAND].to_numpy()[1]
    np.testing.assert_allclose(kept, match.indicators(0.95, names="mean")[BAND].to_numpy()[0])
    # The score is nearly a function of the features, so this is nearly the error of a plain mean.
    assert kept[2] - kept[1] == pytest.approx(2 * 1.96 * SCORE.std() / 150**0.5, rel=0.2)
    text = Page(report.save(tmp_path / "r.html")).text
    assert "matched to a later sample of 150 rows" in text
    assert "Its numbers are estimates" in text


def test_a_kept_search_says_what_was_sought_and_how_it_held(tmp_path):
    suite = stored(ew.Suite({"found": AUDIT.worst_shift("accuracy")}), tmp_path)
    text = Page(AUDIT.report(suite).save(tmp_path / "r.html")).text
    assert "a search for the lowest accuracy" in text
    assert "on rows the search had not seen" in text


@pytest.mark.parametrize(
    ("agreed", "cause"),
    [({"threshold": 0.3}, "cut-off of 0.3"), ({"positive": 0}, "positive class")],
)
def test_an_audit_that_reads_the_predictions_otherwise_cannot_pass(agreed, cause):
    suite = ew.Suite({}, limits={"accuracy": (0.1, None)}, **agreed)
    report = AUDIT.report(suite)
    assert report.verdict == "unclear"
    assert cause in report.problems[next(iter(agreed))]
    assert ew.Audit(X, SCORE, y_true=TRUTH, **agreed).report(suite).verdict == "pass"


def test_an_absent_class_cannot_pass():
    labels = np.where(TRUTH, "a", "b")
    suite = ew.Suite({}, limits={"accuracy": (0.5, None)}, classes=["a", "b", "c"])
    report = ew.Audit(X, labels, y_true=labels).report(suite)
    assert report.verdict == "unclear"
    assert "'c'" in report.problems["classes"]


@pytest.mark.parametrize(
    ("indicator", "cause"),
    [("accuracy", "needs the true outcomes"), (ew.Gap("mean"), "needs groups to compare")],
)
def test_a_limit_that_cannot_be_measured_is_unclear_and_the_rest_is_judged(indicator, cause):
    report = ew.Audit(X, SCORE).report(ew.Suite(OLDER, limits={"mean": (0, 1), indicator: (0, 1)}))
    assert report.verdict == "unclear"
    assert report.table.groupby("verdict").size().to_dict() == {"pass": 2, "unclear": 2}
    assert f"cannot be measured: it {cause}." in repr(report)


@pytest.mark.parametrize("on", ["change", "relative change"])
@pytest.mark.parametrize(("factor", "verdict"), [(2, "pass"), (1, "unclear"), (0.5, "fail")])
def test_a_limit_on_the_change_is_judged_by_its_band_and_spares_the_baseline(on, factor, verdict):
    change = np.average(SCORE, weights=AUDIT.stress(OLDER["older"]).weights) - SCORE.mean()
    change /= SCORE.mean() if on == "relative change" else 1
    table = AUDIT.report(
        ew.Suite(OLDER, limits={"mean": ew.Limit(None, factor * change, on=on)})
    ).table
    assert table["verdict"].fillna("").tolist() == ["", verdict]


def test_a_limit_holds_for_its_own_scenarios_and_models_and_the_worst_counts():
    limits = [ew.Limit(0.6, models="good"), ew.Limit(0.99, scenarios="older", models="good")]
    report = MODELS.report(ew.Suite(OLDER, limits={"auc": [*limits, (0.01, None)]}))
    assert report.table["verdict"].tolist() == ["pass", "pass", "fail", "pass"]
    assert report.verdicts == {"good": "fail", "bad": "pass"}


def test_a_limit_on_an_absent_scenario_or_model_checks_nothing_and_says_so():
    with pytest.raises((KeyError, ValueError), match="oldr"):
        ew.Suite(OLDER, limits={"auc": ew.Limit(0.5, scenarios="oldr")})
    suite = ew.Suite(OLDER, limits={"auc": [(0.01, None), ew.Limit(0.5, models="gone")]})
    assert MODELS.report(suite).verdict == "unclear"


def test_the_rows_needed_are_those_of_the_binomial_formula():
    accuracy = np.mean((SCORE >= 0.5) == TRUTH)
    table = AUDIT.report(ew.Suite({}, limits={"accuracy": (accuracy - 0.005, None)})).table
    needed = accuracy * (1 - accuracy) * (1.96 / 0.005) ** 2
    assert table["rows_needed"][0] == pytest.approx(needed, rel=0.1)


def test_the_first_page_is_ready_to_sign(tmp_path):
    suite = ew.Suite(OLDER, indicators="observed", limits={"auc": (0.6, None)})
    options = {"conclusion": "Keep the #first.", "signatures": ["Validator"], "reverse": False}
    path = MODELS.report(suite, **options).save(tmp_path / "r.pdf")
    first = PdfReader(path).pages[0].extract_text()
    for words in ("Model against model", "cut-off 0.5", "Keep the #first.", "Validator"):
        assert words in first.replace("ﬀ", "ff").replace("ﬁ", "fi")
    assert first.count("Observed mean") == 1
    assert "e−1" not in pdf_text(path)
