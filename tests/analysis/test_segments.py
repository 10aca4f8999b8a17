"""Segments: as rules, as features, and as a search finds and confirms them."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

import ethik_widget as ew
from ethik_widget.widget.code import python_for
from tests.report.test_leaks import picture_text
from tests.report.test_report import Page
from tests.widget.saved_page import SavedPage
from tests.widget.table_page import Page as Screen

BOX = ew.Segment({"years": (12, 21), "school": (11, 14)})


def survey(n=10_000, seed=0):
    rng = np.random.default_rng(seed)
    days = pd.to_timedelta(rng.integers(0, 730, n), "D")
    return pd.DataFrame(
        {
            "years": rng.integers(0, 40, n),
            "school": rng.integers(6, 19, n),
            "wage": np.where(rng.random(n) < 0.1, np.nan, rng.lognormal(6, 0.5, n)),
            "town": rng.choice(["Albi", "Caen", "Dax", "Metz", "Pau", "Rodez"], n),
            "hired": pd.Timestamp("2022-01-01", tz="Europe/Paris") + days,
            "union": rng.random(n) < 0.2,
        }
    )


X = survey()


def planted(inside, table=X, seed=1, **options):
    """An audit whose errors rise from 10% to 35% in some rows; and which rows are wrong."""
    rng = np.random.default_rng(seed)
    truth = rng.integers(0, 2, len(inside))
    wrong = rng.random(len(inside)) < np.where(inside, 0.35, 0.1)
    score = 0.2 + 0.6 * (truth ^ wrong) + rng.uniform(-0.1, 0.1, len(truth))
    return ew.Audit(table, score, y_true=truth, **options), wrong


INSIDE = (X["years"].between(13, 21) & X["school"].between(12, 14)).to_numpy()
AUDIT, WRONG = planted(INSIDE)


def overlap(a, b):
    return (a & b).sum() / (a | b).sum()


def test_a_segment_is_its_conditions_in_any_order_and_says_them_in_words():
    one = ew.Segment({"town": ["Caen", "Albi", None], "age": (30.0, np.inf)})
    assert str(one) == "age > 30 and town is Albi or Caen or missing"
    assert one == ew.Segment({"age": (30, None), "town": [np.nan, "Albi", "Caen"]})
    assert pickle.loads(pickle.dumps(one)).conditions == one.conditions
    assert ew.Segment({"a": ["x or y"]}) != ew.Segment({"a": ["x", "y"]})
    assert (BOX.mask(X) == INSIDE).all()
    assert (BOX.mask(X.astype({"years": str})) == INSIDE).all()


@pytest.mark.parametrize(
    ("conditions", "cause"),
    [
        ({}, "needs conditions"),
        ({"years": (5, 3)}, "holds no value"),
        ({"years": (1, 2, 3)}, "pair of ends"),
        ({"town": []}, "lists no level"),
        ({"town": (1, 2)}, "holds levels"),
        ({"town": ["Alby"]}, "Albi"),
        ({"yeas": (1, 2)}, "years"),
        ({"years": (90, None)}, "no row"),
        ({"years": ["old"]}, "holds numbers"),
    ],
)
def test_a_bad_segment_is_refused_with_its_cause(conditions, cause):
    with pytest.raises((TypeError, ValueError, KeyError), match=cause):
        AUDIT.stress({ew.Segment(conditions): 0.5})


def test_a_segment_is_stressed_as_a_column_of_its_rows_would_be():
    twin = planted(INSIDE, X.assign(box=INSIDE))[0]
    doubled = AUDIT.stress({BOX: ew.Times(2), "wage": 0.2})
    assert np.average(INSIDE, weights=doubled.weights) == pytest.approx(2 * INSIDE.mean())
    np.testing.assert_allclose(
        doubled.weights, twin.stress({"box": ew.Times(2), "wage": 0.2}).weights
    )
    ours, theirs = (a.curves(f, "accuracy", band=0.95) for a, f in ((AUDIT, BOX), (twin, "box")))
    np.testing.assert_allclose(*(one[["value", "low", "high"]] for one in (ours, theirs)))
    assert BOX in list(doubled.shifts()["feature"][:2])
    assert AUDIT.features == list(twin.features[:-1])


@pytest.mark.parametrize(
    "conditions",
    [
        BOX.conditions,
        {"town": ["Caen", "Pau"], "union": [True]},
        {"wage": [None]},
        {"hired": ("2023-07-01", None), "years": (None, 19)},
    ],
)
def test_a_planted_segment_is_found_and_confirmed(conditions):
    inside = ew.Segment(conditions).mask(X)
    audit, wrong = planted(inside)
    first = audit.segments("accuracy").iloc[0]
    found = first["segment"].mask(X)
    assert first["confirmed"]
    assert overlap(found, inside) > 0.75
    assert (first["rows"], first["share"]) == (found.sum(), pytest.approx(found.mean()))
    assert first["value"] == pytest.approx(1 - wrong[found].mean())
    assert first["rest"] == pytest.approx(1 - wrong[~found].mean())
    # The band is that of two proportions, on the two fifths of the rows that were not seen.
    error = np.hypot(*(stats.sem(wrong[side]) for side in (found, ~found))) / 0.4**0.5
    assert first["high"] - first["low"] == pytest.approx(2 * 1.96 * error, rel=0.15)


def test_every_built_in_indicator_can_be_searched():
    audit = planted(INSIDE[:3000], X[:3000], group_by="union")[0]
    for name in audit._study.offered:
        table = audit.segments(name, n=1, features=["years", "school"])
        assert " ".join(table) == "segment rows share value rest difference low high confirmed"
        if name in ("auc", "brier", "log_loss", "f1"):
            assert overlap(table["segment"][0].mask(X[:3000]), INSIDE[:3000]) > 0.5


def test_bias_finds_the_miscalibrated_rows_and_rmse_the_hard_ones():
    rng = np.random.default_rng(2)
    is_off, is_hard = (X["town"] == "Dax").to_numpy(), X["union"].to_numpy()
    truth = rng.normal(0.6 * is_off, 1 + 2 * is_hard)
    audit = ew.Audit(X, 0.01 * rng.normal(size=len(X)), y_true=truth)
    assert overlap(audit.segments("bias")["segment"][0].mask(X), is_off) > 0.75
    assert audit.segments("rmse")["segment"][0] == ew.Segment({"union": [True]})


def test_weights_and_exposure_weigh_the_values():
    weights, exposure = np.random.default_rng(3).uniform(0.2, 2, (2, len(X)))
    audit, wrong = planted(INSIDE, sample_weight=weights, exposure=exposure)
    first = audit.segments("accuracy").iloc[0]
    found = first["segment"].mask(X)
    assert first["value"] == pytest.approx(np.average(~wrong, weights=weights * exposure * found))
    assert first["share"] == pytest.approx(np.average(found, weights=weights))


def test_the_word_that_goes_with_errors_is_found_in_a_sparse_table():
    words = sparse.csc_array(np.random.default_rng(0).random((6000, 400)) < 0.03)
    audit = planted(words[:, [37]].toarray().ravel(), words.astype(float))[0]
    first = audit.segments("accuracy").iloc[0]
    assert (list(first["segment"].conditions), first["confirmed"]) == ([37], True)


@pytest.mark.parametrize("is_clustered", [False, True])
def test_noise_is_seldom_confirmed(is_clustered):
    confirmed = 0
    for seed in range(30):
        rng = np.random.default_rng(seed)
        units = np.arange(2000) // (20 if is_clustered else 1)
        table, errors = survey(2000, seed).iloc[units], rng.normal(size=2000)[units]
        audit = ew.Audit(
            table.reset_index(drop=True),
            errors + rng.normal(size=2000),
            y_true=rng.normal(size=2000),
            cluster=units if is_clustered else False,
        )
        confirmed += audit.segments("bias", n=1, max_conditions=2)["confirmed"].any()
    assert confirmed <= stats.binom.ppf(0.99, 30, 0.05)


def test_a_segment_is_kept_in_a_suite_and_the_report_lists_the_confirmed_ones(tmp_path):
    dated = ew.Segment({"hired": (pd.Timestamp("2023-01-01"), None), "town": ["Dax", "Pau"]})
    scenarios = {"doubled": {BOX: ew.Times(2)}, "dated": {dated: 0.3}}
    suite = ew.Suite(scenarios, limits={"accuracy": (0.7, None)})
    again = ew.Suite.load(suite.save(tmp_path / "suite.json"))
    assert again == suite
    report = planted(INSIDE)[0].report(again, reverse=False)
    assert report.verdict == "pass"
    text = Page(report.save(tmp_path / "r.html")).text
    assert str(AUDIT.segments("accuracy")["segment"][0]) in text.partition("model is weak")[2]
    assert f"Asked: {BOX}" in text


def test_no_shared_file_names_a_rare_level_of_a_segment(tmp_path):
    table = X.assign(town=X["town"].mask(np.arange(len(X)) < 2, "Qzx"))
    secret = ew.Segment({"town": ["Dax", "Qzx"]})
    w = ew.explore(planted(INSIDE, table)[0], features=[secret, BOX], stress={secret: 0.3})
    report = w.audit.report(ew.Suite({"one": {secret: 0.3}}, indicators="mean"))
    assert "Qzx" not in Page(report.save(tmp_path / "r.html")).text
    page = SavedPage(w, tmp_path / "page.html")
    assert "Qzx" not in page.text + picture_text(w)
    assert BOX in page.features


def test_a_function_is_refused():
    with pytest.raises(ValueError, match="built-in indicator"):
        AUDIT.segments(ew.Indicator(lambda y_true, y_pred, sample_weight: 0.0))


def test_a_click_gives_a_segment_a_card_whose_worst_rows_are_read_kept_and_copied(tmp_path):
    w = ew.explore(planted(INSIDE)[0], indicator="accuracy", features=["wage"], view="segments")
    screen, found = Screen(w), w.figure().data["segment"][0]
    (bars,) = (
        m for m in screen.result("view")["chart"]["panels"][0]["marks"] if m["id"] == "segments"
    )
    words = bars["keys"][0]
    assert type(words) is str
    screen.move(features=["wage", words])
    screen.move(stress={words: {"mean": "×2"}}, view="rows")
    assert [type(key) for key in w.stress] == [ew.Segment]
    assert w.stress == {found: ew.Times(2)}
    assert screen.result("view")["table"]["wrong"] == [True] * 10
    assert found.mask(X.loc[w.figure().data["row"]]).all()
    screen.move(edits={"1": {"op": "keep"}})
    assert ew.Suite.load(w.suite.save(tmp_path / "suite.json")) == w.suite
    w.threshold, w.hold_others = 0.45, True
    for view, *_ in w._catalog["tabs"]:
        w.view = view
        assert "error" not in screen.result("view")
        screen.result("summary")
        w.save(tmp_path / "figure.csv")
    assert f"ew.{found!r}" in python_for(w, w._snapshot.state, ["stress"])
