"""Suites and reports on scores for each row."""

import pytest

import ethik_widget as ew
from tests.people import people
from tests.questions import A_MINUS_B, METRICS, questions
from tests.report.test_report import pdf_text

TABLE = questions()
AUDIT = ew.Audit(TABLE, metrics=METRICS, group_by="language")
SUITE = ew.Suite(
    {"longer": {"length": ew.Mean(85)}},
    indicators=["judge", ew.Gap(A_MINUS_B)],
    limits={A_MINUS_B: (0, None), "correct": (0.3, None), "seconds": (None, 5)},
)


def test_a_suite_of_metrics_is_stored_whole(tmp_path):
    assert ew.Suite.load(SUITE.save(tmp_path / "suite.json")) == SUITE


def test_no_worse_than_the_champion_counts_against_the_challenger():
    report = AUDIT.report(SUITE)
    judged = report.table.dropna(subset="verdict")
    own = judged[judged["indicator"] == repr(A_MINUS_B)]
    assert own["verdict"].tolist() == ["pass", "fail"]
    assert report.verdicts == {"A": "fail", "B": "pass", "C": "pass"}


def test_the_report_says_what_is_missing_and_nothing_of_predictions(tmp_path):
    text = " ".join(pdf_text(AUDIT.report(SUITE).save(tmp_path / "report.pdf")).split())
    assert f"{TABLE['a_mark'].isna().mean():.1%} of the weight has no score of judge for A" in text
    assert "The smallest shift that would break each limit" in text
    assert "Model against model" in text
    assert not [
        word for word in ("predict", "cut-off", "class", "metrics[") if word in text.lower()
    ]


@pytest.mark.parametrize(
    ("limits", "words"),
    [
        ({"corect": (0.3, None)}, "did you mean 'correct'"),
        ({"accuracy": (0.3, None)}, "needs predictions"),
        ({ew.Versus("correct", "A", "D"): (0, None)}, "no model 'D'"),
        ({"seconds": ew.Limit(None, 5, models="A")}, "seconds has no value for it alone"),
        ({"judge": ew.Limit(1, models="C")}, "judge has no value for it alone"),
    ],
)
def test_a_limit_that_checks_nothing_cannot_pass(limits, words):
    report = AUDIT.report(ew.Suite({}, limits=limits))
    assert report.verdict == "unclear"
    assert words in " ".join(report.problems.values())
    assert "unclear" in report._repr_html_()


def test_a_regressions_report_has_its_lorenz_curve(tmp_path):
    X, score, _ = people()
    audit = ew.Audit(X, 40 * score, y_true=X["age"])
    report = audit.report(ew.Suite({}, limits={"gini": (0.1, None)}), reverse=False)
    assert "lowest prediction first" in pdf_text(report.save(tmp_path / "report.pdf"))
