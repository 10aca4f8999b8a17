"""Marked values are planted in rare cells, and none is found in any file that is handed on."""

import json
import re

import numpy as np
import pandas as pd
import pytest

import ethik_widget as ew
from ethik_widget.charts.description import to_wire
from ethik_widget.widget.wire import plain
from tests.report.test_report import Page, pdf_text
from tests.widget.saved_page import SavedPage

ROWS = 700
MARK = "qzx"


def planted(seed):
    """A table whose rare cells and index hold the mark, and whose amounts are all unique."""
    rng = np.random.default_rng(seed)

    def among(common, *rare):
        cells = rng.choice(np.array(common, object), ROWS)
        for text in rare:
            cells[rng.choice(ROWS, rng.integers(1, 3), replace=False)] = text
        return cells

    def amounts():
        # They have nine digits and no 0 at the end, which no rounded number has.
        return 10 * rng.integers(10**7, 9 * 10**7, ROWS) + rng.integers(1, 10, ROWS)

    ages = list(range(20, 70))
    table = pd.DataFrame(
        {
            "age": rng.choice(ages, ROWS),
            "income": amounts() * 1.0,
            "illness": among(["flu", "cold", "gout"], f"{MARK}1", f"{MARK}2", f"{MARK.upper()}2"),
            "bmi": among(ages, f"ask {MARK}"),
            "born": among([f"{day}/01/1980" for day in range(1, 28)], f"{MARK} 1980"),
            "garbled": np.where(np.arange(ROWS) == 0, f"{MARK}Ã©", among(["a", "b"])),
            "code": among([f"{n}" for n in range(200)], "-99999"),
            "clinic": among(["north", "south", "west"], f"{MARK}3"),
            "paid": [f"${amount:,}" for amount in amounts()],
        },
        index=[f"{MARK} row {at}" for at in range(ROWS)],
    )
    predicted, truth = amounts() * 1.0, amounts() * 1.0
    paid = table["paid"].str.replace(r"\D", "", regex=True).astype(float)
    cells = np.r_[table["income"], paid, predicted, truth]
    return table, predicted, truth, {f"{cell:.0f}" for cell in cells}


def leaks(text, cells):
    numbers = re.findall(r"(?<![\d.,])\d[\d,]*(?:\.\d+)?", text)
    # A mean may come near to some cell by chance, but it is not as whole as that.
    exact = {re.sub(r"\.0+$", "", number.strip(",").replace(",", "")) for number in numbers}
    return sorted(exact & cells) + re.findall(f".{{0,40}}{MARK}.{{0,20}}", text, re.IGNORECASE)


def audit_of(seed):
    table, predicted, truth, cells = planted(seed)
    weights = np.random.default_rng(seed).uniform(0.5, 2, ROWS) if seed % 2 else None
    audit = ew.Audit(table, predicted, y_true=truth, group_by="clinic", sample_weight=weights)
    return audit, table, cells


@pytest.mark.parametrize("seed", range(3))
def test_a_report_holds_no_marked_value(seed, tmp_path):
    audit, table, cells = audit_of(seed)
    assert leaks(" ".join(audit.notes), cells)
    older = table[table["age"] > 30]
    scenarios = {
        "too low": {"income": ew.Times(0.01)},
        "together": {"income": ew.Times(1.2), "paid": ew.Times(9)},
        "misspelt": {"Illness": 0.2},
        "a column": {"illness": 0.2},
        "no level": {"illness": ew.Shares({f"{MARK}9": 0.1})},
        "gone": {f"illness={MARK}9": ew.Mean(0.001)},
        "left out": {"bmi": 0.5},
        "end": {"income": 1.0},
        "matched": audit.match(older),
        "rare": audit.match(table, features="illness"),
        "bins": audit.match(older, features="income"),
        "searched": audit.worst_shift("rmse"),
    }
    tails = [ew.VaR(0.9), ew.VaR(0.5, "outcome")]
    limits = {
        tails[0]: (None, 8.4e8),
        ew.Gap("mean"): (None, 2e8),
        ew.Gap("mae", min_rows=0): (0, 9),
    }
    suite = ew.Suite(scenarios, indicators=tails, limits=limits)
    suite = ew.Suite.load(suite.save(tmp_path / "suite.json"))
    report = audit.report(suite, later=older, reverse=seed == 0)
    assert leaks(" ".join(report.problems.values()), cells)
    assert leaks(report.table.to_csv(), cells)
    shared = [
        Page(report.save(tmp_path / "r.html")).text,
        report.save(tmp_path / "r.csv").read_text("utf-8"),
        pdf_text(report.save(tmp_path / "r.pdf")) if seed == 0 else "",
        repr(report),
        report._repr_html_(),
    ]
    assert leaks("\n".join(shared), cells) == []
    # What is safe is still said.
    for words in (
        "no column 'Illness'",
        "what it asks of income",
        "matched to a later sample",
        "other text",
    ):
        assert words in shared[0]


def picture_text(widget):
    return json.dumps(plain(to_wire(widget._picture_chart())), ensure_ascii=False)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("stress", ["none", "end", "bins", "match", "rare"])
def test_a_page_and_a_picture_hold_no_marked_value(seed, stress, tmp_path):
    audit, table, cells = audit_of(seed)
    older = table[table["age"] > 30]
    stresses = {
        "none": {},
        "end": {"income": 1.0},
        "bins": audit.match(older, features="income").spec,
        "match": audit.match(older),
        "rare": {f"illness={MARK}1": 0.5},
    }
    w = ew.explore(
        audit,
        features=["income", f"illness={MARK}1", "illness=flu"],
        indicator=ew.VaR(0.9),
        stress=stresses[stress],
        hold_others=stress == "bins" and seed == 1,
        let_move=["illness", "clinic", "garbled"],
        suite=ew.Suite({"s": {"income": 0.5}}, limits={ew.VaR(0.8): (None, 9e8)}),
        later=older,
    )
    assert leaks(SavedPage(w, tmp_path / "page.html").text, cells) == []
    for view, *_ in w._catalog["tabs"]:
        w.view = view
        assert leaks(picture_text(w), cells) == [], w.view


def test_the_rows_tab_shows_rows_and_its_picture_does_not():
    audit, _, cells = audit_of(0)
    w = ew.explore(audit, features=["age"], stress={"age": 0.5}, view="rows")
    assert leaks(w.figure().data.to_csv(), cells)
    assert leaks(picture_text(w) + json.dumps(w._sketch), cells) == []


def test_a_stray_label_is_not_named_as_a_class(tmp_path):
    rng = np.random.default_rng(0)
    said, truth = rng.choice(["cat", "dog", "fox"], (2, ROWS)).astype(object)
    truth[5] = MARK
    w = ew.explore(rng.normal(size=ROWS), said, y_true=truth, indicator="tpr", stress={"x0": 0.3})
    report = w.audit.report(
        ew.Suite({"s": {"x0": 0.3}}, limits={"tpr": (0.1, None)}), reverse=False
    )
    assert report.verdict == "unclear"
    shared = [SavedPage(w, tmp_path / "p.html").text, picture_text(w), repr(report)]
    shared += [
        Page(report.save(tmp_path / "r.html")).text,
        report.save(tmp_path / "r.csv").read_text(),
    ]
    assert leaks("\n".join(shared), set()) == []


@pytest.mark.parametrize("group", [None, "b"])
def test_the_picture_of_images_shows_no_class_of_one_image(group):
    rng = np.random.default_rng(0)
    images, truth = rng.random((300, 4, 4)), np.arange(300) % 2
    groups = np.where(np.arange(300) < 150, "a", "b")
    truth[-1] = 2
    truth[:40] = 0 if group is None else 2
    scores = rng.dirichlet(np.ones(3), 300)
    w = ew.explore(images, scores, y_true=truth, group_by=groups, group=group, placement="beside")

    def shades(chart):
        panel = next(one for one in chart.panels if one.id == "mean:2")
        return len(np.unique(panel.marks[0].rgba))

    assert shades(w.figure().chart) > 10
    assert shades(w._picture_chart()) <= 2
