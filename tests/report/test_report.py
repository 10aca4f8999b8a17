import base64
import re
import sys
from html.parser import HTMLParser
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pytest
from pypdf import PdfReader

import ethik_widget as ew
from tests.people import people

X, SCORE, TRUTH = people(2000)
AUDIT = ew.Audit(X, SCORE, y_true=TRUTH)
OLDER = {"older": {"age": ew.Plus(8)}}


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        if source := dict(attributes).get("src"):
            self.text += base64.b64decode(
                source.removeprefix("data:image/svg+xml;base64,")
            ).decode()

        if (link := dict(attributes).get("href", "")).startswith("data:application/json"):
            self.text += unquote(link)

    def handle_data(self, data):
        self.text += data


def pdf_text(path):
    reader = PdfReader(path)
    attached = [one.decode() for own in reader.attachments.values() for one in own]
    text = " ".join([*(page.extract_text() for page in reader.pages), *attached])
    return re.sub(r"\s+", " ", text.replace("\u200b", ""))


def test_the_table_holds_each_scenarios_own_numbers():
    table = AUDIT.report(ew.Suite(OLDER, indicators=["total"], limits={"auc": (0.5, None)})).table
    assert " ".join(table) == (
        "scenario model label group indicator value low high change change_low change_high "
        "limit_low limit_high verdict status ess kl rows_needed"
    )
    assert table["scenario"].tolist() == ["baseline"] * 2 + ["older"] * 2
    scenario, row = AUDIT.stress(OLDER["older"]), table.iloc[2]
    assert row["value"] == pytest.approx(scenario.weights @ SCORE)
    assert tuple(row[["change", "change_low", "change_high"]]) == scenario.difference("total")[:3]
    assert table["verdict"].isna().tolist() == [True, False] * 2


@pytest.mark.parametrize(
    ("shift", "side", "verdict"),
    [(-0.1, 0, "pass"), (0, 0, "unclear"), (0.1, 0, "fail"), (0.1, 1, "pass"), (-0.1, 1, "fail")],
)
def test_a_verdict_is_where_the_band_lies(shift, side, verdict):
    limit = [None, None]
    limit[side] = np.mean((SCORE >= 0.5) == TRUTH) + shift
    assert AUDIT.report(ew.Suite({}, limits={"accuracy": limit})).verdict == verdict


def test_what_cannot_be_trusted_or_run_is_unclear_and_the_rest_still_runs():
    scenarios = OLDER | {
        "edge": {"age": ew.Mean(79.9)},
        "beyond": {"age": ew.Mean(200)},
        "no column": {"salary": 0.5},
        "no level": {"town": ew.Shares({"south": 0.5})},
    }
    report = AUDIT.report(ew.Suite(scenarios, limits={"mean": (0, 1)}))
    assert report.table["verdict"].tolist() == ["pass"] * 2 + ["unclear"] * 4
    assert report.table["status"][2:].tolist() == [
        "few rows",
        "infeasible",
        *["not in the data"] * 2,
    ]
    assert (report.verdict, list(report.problems)) == ("unclear", list(scenarios)[2:])
    assert "salary" in report.problems["no column"]
    assert AUDIT.report(ew.Suite(OLDER)).verdict is None


def test_a_limit_in_percent_is_refused():
    with pytest.raises(ValueError, match=r"write 60% as 0\.6"):
        AUDIT.report(ew.Suite({}, limits={"gini": (60, None)}))


def test_every_model_is_judged_and_a_gap_for_each_group():
    audit = ew.Audit(X, {"good": SCORE, "bad": 1 - SCORE}, y_true=TRUTH, group_by="town")
    gap = ew.Gap("mean", reference="east")
    table = audit.report(ew.Suite({}, limits={"auc": (0.6, None), gap: (-0.1, 0.1)})).table
    judged = table.dropna(subset="verdict").fillna({"group": ""})
    assert judged[["model", "group", "verdict"]].to_numpy().tolist()[:3] == [
        ["good", "", "pass"],
        ["bad", "", "fail"],
        ["good", "north", "pass"],
    ]


@pytest.mark.parametrize("suffix", ["html", "pdf"])
def test_a_document_has_every_section_keeps_text_as_text_and_repeats_to_the_byte(suffix, tmp_path):
    name = '<script>#panic("x")</script> *$a$*'

    def saved(stem):
        table = X.assign(constant=1).rename(columns={"age": "<b>age</b>"})
        audit = ew.Audit(table, {"a": SCORE, "b": SCORE**2}, y_true=TRUTH, group_by="sex")
        suite = ew.Suite({name: {"<b>age</b>": 0.3}}, limits={"mean": (None, 0.56)})
        return audit.report(suite, title="R&D <i>", later=table[:900]).save(
            tmp_path / f"{stem}.{suffix}"
        )

    path = saved("first")
    text = Page(path).text if suffix == "html" else pdf_text(path)
    for words in (
        *("R&D <i>", "Overall verdict: fail", "is outside the limit", name, "Reached: <b>age</b>"),
        *(
            "What else moved",
            "would break each limit",
            "towards the limit",
            "later sample",
            "The ranking",
        ),
        *("By group", "Model against model", "constant", "The method", "SHA-256", '"format": 2'),
    ):
        assert "".join(words.split()) in "".join(text.split())
    assert suffix == "pdf" or Page(path).tags.isdisjoint({"script", "i", "link"})
    assert saved("second").read_bytes() == path.read_bytes()


def test_no_file_gives_a_row_away(tmp_path):
    table, score = X.copy(), SCORE.copy()
    table.loc[100, "town"], score[0] = "Alice's island", 0.987654
    groups = np.where(np.arange(2000) == 0, "Alice", np.where(np.arange(2000) < 900, "few", "many"))
    suite = ew.Suite(
        OLDER | {"oldest": {"age": ew.Mean(X["age"].max())}}, limits={"mean": (None, 0.6)}
    )
    report = ew.Audit(table, score, group_by=groups).report(suite)
    text = Page(report.save(tmp_path / "r.html")).text + report.save(tmp_path / "r.csv").read_text()
    oldest = f"{SCORE[X['age'].argmax()]:.1%}"
    assert not [word for word in ("Alice", "98.8%", "0.98765", oldest) if word in text]
    assert set(pd.read_csv(tmp_path / "r.csv")["group"].dropna()) == {"many"}


def test_the_csv_is_the_table_with_formulas_made_harmless(tmp_path):
    report = AUDIT.report(ew.Suite({"=1+1": {"age": 0.2}}, indicators="auc"))
    read = pd.read_csv(report.save(tmp_path / "r.csv"))
    assert read["scenario"].tolist() == ["baseline", "'=1+1"]
    np.testing.assert_allclose(read["high"], report.table["high"])


def test_the_fingerprint_follows_the_data_and_reverse_tests_can_be_left_out(tmp_path):
    def page(table):
        report = ew.Audit(table, SCORE).report(
            ew.Suite({}, limits={"mean": (0, 0.6)}), reverse=False
        )
        return Page(report.save(tmp_path / "r.html")).text

    texts = [page(one) for one in (X, X.to_dict("list"), X.assign(age=X["age"] + 1e-9))]
    first, same, other = (re.search(r"SHA-256\): (\w{64})", text)[1] for text in texts)
    assert first == same != other
    assert "would break" not in texts[0]


def test_without_the_extra_a_pdf_gives_the_command(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "typst", None)
    with pytest.raises(ImportError, match="pip install typst"):
        AUDIT.report(ew.Suite({})).save(tmp_path / "r.pdf")


def test_models_are_compared_under_every_scenario_however_many(tmp_path):
    audit = ew.Audit(X, {"a": SCORE, "b": SCORE**2}, y_true=TRUTH)
    suite = ew.Suite({f"plus {n}": {"age": ew.Plus(n)} for n in range(1, 10)}, indicators="mean")
    text = Page(audit.report(suite).save(tmp_path / "report.html")).text
    section = text.partition("Model against model")[2].partition("Results")[0]
    assert re.findall(r"plus \d", section) == list(suite.scenarios)
