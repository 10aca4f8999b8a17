"""What surrounds the numbers is as true and as current as they are."""

import gc
import re
from itertools import pairwise, product

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

import ethik_widget as ew
from ethik_widget.charts.matplotlib.lettering import width
from ethik_widget.progress import giving_way
from tests.people import people
from tests.widget.blobs import blobs
from tests.widget.saved_page import SavedPage
from tests.widget.table_page import Page, explore

X, SCORE, TRUTH = people()
MODELS = {"a": SCORE, "b": SCORE**2}


def caption(figure):
    return " ".join(figure.chart.caption)


def legend(figure):
    return [entry.label for entry in figure.chart.legend]


def many_classes(count, n=3000):
    rng = np.random.default_rng(0)
    truth, x = rng.integers(count, size=n), rng.normal(size=n)
    logits = rng.normal(size=(n, count)) + 5 * np.eye(count)[truth]
    logits[:, 7] += 3 + x
    return pd.DataFrame({"x": x, "z": rng.normal(size=n)}), softmax(logits, axis=1), truth


def test_a_moved_cut_off_is_stated_everywhere_and_can_be_put_back(tmp_path):
    w = explore(indicator="accuracy", suite=ew.Suite({}, limits={"accuracy": (0.5, None)}))
    page = Page(w)
    assert "cut_off" not in w.figure().data
    page.move(cutoff="0.8")
    assert "Cut-off: 0.8." in caption(w.figure())
    assert set(w.figure().data["cut_off"]) == {0.8}
    assert "threshold=0.8" in page.result("code")
    report = w.audit.report(w.suite, reverse=False)
    assert "cut-off 0.8" in report.save(tmp_path / "r.html").read_text()
    assert set(pd.read_csv(report.save(tmp_path / "r.csv"))["cut_off"]) == {0.8}
    assert "cut-off 0.8" in SavedPage(w, tmp_path / "p.html").answers["catalog"]["summary"]
    (chip,) = w._glance["chips"]
    assert chip["text"] == "Cut-off moved: 0.5 → 0.8"
    page.move(drop={chip["id"]: True})
    assert (w.threshold, w._glance["chips"]) == (0.5, [])


def test_cut_offs_that_differ_are_each_stated():
    w = ew.explore(X, MODELS, y_true=TRUTH, threshold={"b": 0.3}, indicator="accuracy")
    assert w._scene["cutOff"] == {"along": None, "text": "0.5 for a, 0.3 for b"}
    assert dict(w.figure().data[["model", "cut_off"]].to_numpy()) == {"a": 0.5, "b": 0.3}
    w.model = "b"
    assert w._scene["cutOff"]["text"] == "0.3"


def test_the_parts_of_a_change_follow_the_sliders():
    page = Page(explore())
    page.move(stress={"age": 0.3, "hours": 0.3})
    assert {part["column"] for part in page.result("summary")["parts"]} == {"age", "hours"}
    page.move(view="ranking")
    page.move(stress={"hours": None})
    assert page.result("summary")["parts"] == []


def test_what_is_left_out_of_a_view_is_said():
    rng = np.random.default_rng(0)
    wide = pd.DataFrame(rng.normal(size=(600, 30))).add_prefix("c").assign(age=X["age"].to_numpy())
    w = ew.explore(wide, SCORE, view="ranking", hold_others=True)
    subtitle = Page(w).result("view")["chart"]["panels"][0]["subtitle"]
    assert "The first 15 of 31 columns" in subtitle
    assert "“Hold the others” does not apply" in subtitle
    assert "1 of 31 columns" in caption(w.audit.figure())
    assert len(ew.Audit(wide[["age", "c0"]], SCORE).figure().chart.panels) == 2
    models = {name: SCORE**power for power, name in enumerate("abcde", 1)}
    areas = legend(ew.Audit(X, models, y_true=TRUTH).figure("roc"))[:5]
    assert all(
        re.fullmatch(rf"{name}: 0\.\d+", text) for name, text in zip(models, areas, strict=True)
    )


def test_after_a_match_every_card_can_move():
    w = explore(features=["age", "hours", "sex=F"], later=people(seed=1)[0].query("age > 25"))
    page = Page(w)
    page.move(found=page.result("match")["token"])
    for feature in w.features:
        assert page.result("view")["blocked"] == []
        page.move(stress={feature: 0.1})
        assert (w._glance["refusal"], w.stress[feature]) == (None, 0.1)


@pytest.mark.parametrize(
    ("feature", "text", "ask"),
    [
        ("age", "+5", ew.Plus(5)),
        ("age", "−5", ew.Plus(-5)),
        ("signed", "-5", ew.Mean(-5)),
        ("signed", "+5", ew.Plus(5)),
        ("sex=F", "+5", ew.Plus(0.05)),
        ("day", "+30D", ew.Plus("+30D")),
    ],
)
def test_a_typed_sign_is_a_change(feature, text, ask):
    more = {"signed": X["age"] - 50, "day": pd.date_range("2020", periods=len(X))}
    w = ew.explore(X.assign(**more), SCORE, features=[feature])
    Page(w).move(stress={feature: {"mean": text}})
    assert w.stress == {feature: ask}


def test_the_worst_shift_of_a_gap_to_a_reference_widens_it():
    audit = ew.Audit(X, SCORE, y_true=TRUTH, group_by="sex")
    for reference, group in ("MF", "FM"):
        gap = ew.Gap("positive_rate", reference=reference)
        before, after = (
            one.value(gap, group=group)
            for one in (audit.stress({}), audit.worst_shift(gap, features="age", group=group))
        )
        assert abs(after) > abs(before)
        w = ew.explore(audit, indicator=gap, features=["age"])
        assert w._scene["worse"] == ("max" if before > 0 else "min")


AUDITS = {
    "models": ew.Audit(X[["age", "town"]], MODELS, y_true=TRUTH, group_by="town"),
    "classes": ew.Audit(X[["age", "town"]][:240], blobs()[1], y_true=blobs()[2], group_by="town"),
    "regression": ew.Audit(X[["age", "town"]], 9 * SCORE, y_true=X["hours"], group_by="town"),
}
CHOICES = {"models": {"model": "b"}, "classes": {"label": "dog"}, "regression": {}}


@pytest.mark.parametrize(("kind", "group"), list(product(AUDITS, [None, "east", "west"])))
def test_no_view_or_search_ends_in_a_raw_error(kind, group):
    audit = AUDITS[kind]
    of, slow = ("rmse", ew.VaR(0.9)) if kind == "regression" else ("tpr", "auc")
    kinds = [of, slow, ew.Gap(of, ratio=True), ew.Gap(of, reference="east")]
    later, chosen = X[["age", "town"]][300:], CHOICES[kind] if group else {}
    w = ew.explore(audit, features=["age", "town=west"], group=group, later=later, **chosen)
    page, w.stress, w.bands = Page(w), {"age": 0.3, "town=west": 0.1}, False
    for indicator in kinds:
        w.indicator = indicator
        replies = [page.request("summary")]
        for view, *_ in w._catalog["tabs"]:
            assert page.move(view=view) is None
            replies.append(page.request("view"))
        replies.append(page.request("search", kind="worst", direction=w._scene["worse"], kl=0.02))
        for reply in replies:
            is_asked = re.search(r"[Cc]hoose .* menu", reply.get("error", ""))
            assert reply["status"] == "done" or is_asked, (indicator, reply["error"])


def test_flagged_rows_and_chance_sink_in_a_ranking_and_do_not_set_its_scale():
    rng = np.random.default_rng(0)
    x, words = rng.normal(size=2000), pd.DataFrame(np.eye(2000, 20, dtype=bool)).add_prefix("word ")
    scores = 0.2 * x + rng.normal(size=2000) + 300 * (np.arange(2000) < 20)
    audit = ew.Audit(words.assign(x=x + 3 * (np.arange(2000) < 20)), scores)
    table = audit.ranking()
    assert table["importance"].idxmax() > 0
    assert (table["feature"][0], table["status"][0]) == ("x", "ok")
    (panel,) = audit.figure("ranking").chart.panels
    bars = [mark for mark in panel.marks if mark.kind == "bar"]
    assert max(np.abs(bar.x1).max() for bar in bars) <= 1.26 * table["importance"][0]


def test_rows_wrap_their_text_and_mark_the_models_mistakes():
    notes = [f"note {at}: " + "the customer wrote a long complaint " * 3 for at in range(len(X))]
    audit = ew.Audit(X.assign(note=notes), SCORE, y_true=TRUTH)
    scenario = audit.stress({"hours": -0.6})
    rows = scenario.rows()
    assert list(rows) == ["weight", *X, "note", "prediction", "truth"]
    np.testing.assert_array_equal(rows["truth"], TRUTH[rows.index - 100])
    mistakes = ((rows["prediction"] >= 0.5) != rows["truth"]).sum()

    figure = audit.figure("rows", stress=scenario)
    marks = figure.chart.panels[1].marks
    texts = [text for mark in marks for text in mark.texts]
    assert sum(text.startswith("✗") for text in texts) == mistakes > 0
    assert " ".join(texts).count("complaint") == 30
    ax = figure.to_matplotlib().axes[1]
    points = ax.get_window_extent().width * 72 / ax.figure.dpi / ax.get_xlim()[1]
    for left, right in pairwise(sorted({mark.x[0] for mark in marks})):
        own = [text for mark in marks if mark.x[0] == left for text in mark.texts]
        assert max(width(text, 8) for text in own) < (right - left) * points


def test_many_classes_open_on_accuracy_and_show_those_that_matter():
    table, scores, truth = many_classes(60)
    w = ew.explore(table, scores, y_true=truth)
    assert (w.indicator, w.label) == ("accuracy", None)
    assert set(w.audit.figure().data["indicator"]) == {"accuracy"}
    assert ew.explore(table, scores).label == 7
    drawn = legend(w.audit.figure(indicator="mean"))
    assert "class 7" in drawn
    assert "48 more that move less, not drawn" in drawn


def test_a_band_that_leaves_the_axis_says_so():
    x, noise = np.random.default_rng(0).normal(size=(2, 60))
    figure = ew.Audit({"x": x}, noise).figure(band=0.95)
    (panel,), data = figure.chart.panels, figure.data
    past = sum(len(mark.x) for mark in panel.marks if mark.id.startswith("past"))
    assert (
        past == (data["high"] > panel.y.domain[1]).sum() + (data["low"] < panel.y.domain[0]).sum()
    )
    assert "the band runs off the scale" in legend(figure)


def test_a_flag_names_what_is_few_and_in_which_group():
    n = 400
    truth, group = np.arange(n) % 2, np.repeat(["large", "small"], [360, 40])
    scores = np.where(np.arange(n) < 2, 0.9 - 0.8 * truth, 0.1 + 0.8 * truth)
    rest = ew.Audit({"x": np.arange(n) % 7}, scores, y_true=truth, group_by=group).stress({})
    assert rest.caveat("accuracy").startswith("Too few mistakes to measure this: about 2,")
    assert rest.caveat("tpr_gap").startswith(
        "Too few real positives in the group “small” to measure this: about 20,"
    )


class Stopped(BaseException):
    pass


@pytest.mark.parametrize("work", ["report", "page", "search"])
def test_long_work_says_how_far_it_is_and_can_be_stopped(work, tmp_path):
    w = explore(suite=ew.Suite({"older": {"age": 0.3}}, limits={"accuracy": (0.65, None)}))
    report = w.audit.report(w.suite)
    run = {
        "report": lambda: report.save(tmp_path / "report.html"),
        "page": lambda: w.save(tmp_path / "page.html"),
        "search": lambda: w.audit.worst_shift("accuracy"),
    }[work]
    seen = []

    def stop_halfway():
        assert gc.isenabled()
        if seen and seen[-1] > 0.5:
            raise Stopped

    with giving_way(stop_halfway, seen.append), pytest.raises(Stopped):
        run()
    assert len(set(seen)) > 4
    assert seen == sorted(seen)
    assert list(tmp_path.iterdir()) == []


def test_a_figure_names_its_channel():
    images, scores, _ = blobs(channels=3)
    assert "channel 2 alone" in caption(ew.explore(images, scores, channel=2).figure())
