import json
import os
import pickle
from pathlib import Path

import pytest

import ethik_widget as ew
from ethik_widget.analysis.origins import origin_of
from ethik_widget.indicators.catalog import CATALOG
from tests.report.suites import EVERYTHING, REMEMBERING

FORMAT_1 = Path(__file__).with_name("format-1.json")


def test_a_file_of_format_1_opens_whole():
    assert ew.Suite.load(FORMAT_1) == EVERYTHING


def test_a_file_of_format_2_opens_whole():
    suite = ew.Suite.load(FORMAT_1.with_name("format-2.json"))
    assert suite == REMEMBERING
    assert [origin_of(spec) for spec in suite.scenarios.values()] == [
        origin_of(spec) for spec in REMEMBERING.scenarios.values()
    ]


@pytest.mark.parametrize(
    "suite", [EVERYTHING, REMEMBERING, ew.Suite({}), ew.Suite({}, indicators=list(CATALOG))]
)
def test_a_suite_comes_back_from_its_file_and_from_a_pickle(suite, tmp_path):
    path = suite.save(tmp_path / "suite.json")
    assert json.loads(path.read_text("utf-8"))["format"] == 2
    again = ew.Suite.load(path)
    assert again == suite == pickle.loads(pickle.dumps(suite))
    assert again.save(tmp_path / "again.json").read_bytes() == path.read_bytes()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_that_an_editor_saved_again_is_the_same_suite(encoding, tmp_path):
    path = tmp_path / "suite.json"
    path.write_text(FORMAT_1.read_text("utf-8"), encoding, newline="\r\n")
    assert ew.Suite.load(path) == EVERYTHING


def test_suites_compare_by_value_and_list_the_limited_indicators_last():
    suite = ew.Suite(
        {"a": {"x": 1}}, indicators=["total", "gini"], limits={"ks": [0.3, None], "gini": (0, 1)}
    )
    assert suite.indicators == ["total", "gini", "ks"]
    assert suite == ew.Suite({"a": {"x": 1.0}}, indicators=suite.indicators, limits=suite.limits)
    assert suite != ew.Suite({"a": {"x": 0.9}}, indicators=suite.indicators, limits=suite.limits)
    with pytest.raises(TypeError, match="make a new one"):
        suite.limits["auc"] = (0.7, None)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format": 1', '"format": 3', "format 3.*upgrade"),
        ('"format": 1,', "", '"format": 2'),
        ('"format": 1,', '"format": 1', "line 3, column 3"),
        ('"limits"', '"limit"', "no key 'limit'"),
        ('"low": 0.6', '"lo": 0.6', "in limit 1: it has no key 'lo'"),
        ('"low": 0.6', '"low": "0.6"', "in limit 1.*no number"),
        ('"low": 0.6', '"low": NaN', "in limit 1.*no number"),
        ('"low": 0.9', '"low": 1.9', "in limit 2.*above"),
        ('"times": 0.9', '"time": 0.9', "scenario 'relative': entry 1"),
        ('"tau": 0.5', '"tau": 5', "scenario 'slider': entry 1"),
        ('"moments"', '"slider"', "'slider' stands twice"),
        ('"nothing"', '"Baseline"', "always run"),
        ('"mean",', '"meen",', "in indicator 1: no indicator 'meen'"),
        ('"q": 0.99', '"q": 99', "in indicator 2.*write 99% as 0.99"),
    ],
)
def test_a_wrong_edit_is_refused_with_where_and_why(old, new, message, tmp_path):
    path = tmp_path / "edited.json"
    path.write_text(FORMAT_1.read_text("utf-8").replace(old, new, 1), "utf-8")
    with pytest.raises(ValueError, match=f"edited.json.*{message}"):
        ew.Suite.load(path)


def test_a_save_that_fails_leaves_the_old_file(tmp_path, monkeypatch):
    def lift(y_true, y_pred, sample_weight):
        return 1.0

    path = EVERYTHING.save(tmp_path / "suite.json")
    for indicator in (lift, ew.Indicator(lift), ew.Gap(lift)):
        with pytest.raises(ValueError, match="'lift' is a function of yours"):
            ew.Suite({}, indicators=[indicator]).save(path)
    monkeypatch.setattr(os, "replace", lambda *_: (_ for _ in ()).throw(OSError("disk full")))
    with pytest.raises(OSError, match="disk full"):
        ew.Suite({}).save(path)
    assert (ew.Suite.load(path), list(tmp_path.iterdir())) == (EVERYTHING, [path])
