import base64
import gc
import json

import numpy as np
import pandas as pd
import pytest

import ethik_widget as ew
from ethik_widget.charts.description import to_wire
from ethik_widget.widget.saved import page as writer
from ethik_widget.widget.saved import scope
from ethik_widget.widget.saved.parts import in_parts
from tests.widget.blobs import blobs, box
from tests.widget.saved_page import SavedPage, agrees, assembled

HOSTILE = "</script><b>$x_1$"
JOINT = {"age": 0.45, "town=north": -0.3}
REST, OPENING = -2, -1


def table(n=300):
    rng = np.random.default_rng(5)
    age = rng.uniform(20, 70, n)
    hours = np.where(rng.random(n) < 0.2, np.nan, age / 2 + rng.normal(20, 5, n))
    town = np.where(age + rng.normal(0, 15, n) > 45, "north", "south")
    score = 1 / (1 + np.exp((45 - age) / 10 + rng.normal(size=n)))
    return pd.DataFrame({"age": age, HOSTILE: hours, "town": town}), score, rng.random(n) < score


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    X, score, truth = table()
    w = ew.explore(X, score, y_true=truth, features=["age", "town=north"], stress=JOINT)
    return w, SavedPage(w, tmp_path_factory.mktemp("page") / "audit.html")


@pytest.fixture
def save(tmp_path):
    return lambda widget: SavedPage(widget, tmp_path / "audit.html")


def test_the_file_refers_to_nothing_else_and_no_name_becomes_markup(saved):
    _, page = saved
    assert [tag for tag, _ in page.tags].count("script") == 2
    assert not [tag for tag, given in page.tags if tag == "b" or {"src", "href"} & set(given)]
    assert HOSTILE in page.features


@pytest.mark.parametrize(
    "spec", [{"age": -0.7}, {HOSTILE: 0.4}, {"town=north": 1.0}, {}, JOINT], ids=str
)
def test_each_stop_holds_the_audits_numbers(saved, spec):
    w, page = saved
    stop = page.stop(*next(iter(spec.items()))) if len(spec) == 1 else OPENING if spec else REST
    scenario = w.audit.stress(spec)
    for indicator in scenario.indicators()["indicator"]:
        assert agrees(page.value(stop, indicator)["after"], scenario.value(indicator)), indicator
    for feature, mean in scenario.shifts().set_index("feature")["value"].items():
        assert agrees(page.mean(stop, feature), mean), feature
    assert page.answers["ess"][stop] == pytest.approx(scenario.ess, abs=0.06)
    bars = page.answers["distributions"][0][stop]["panels"][0]["marks"][0]
    counts, _ = np.histogram(table()[1], np.linspace(0, 1, 21), weights=scenario.weights)
    np.testing.assert_allclose(bars["y1"], counts / counts.sum(), atol=1e-5)


def test_what_else_moved_is_what_the_widget_lists(saved):
    w, page = saved
    live = ew.explore(w.audit, stress={"age": 0.6})._answer_summary({}, lambda: None)["shifts"]
    listed = page.answers["shifts"][page.stop("age", 0.6)]
    assert [page.features[at] for at, _ in listed] == [one["feature"] for one in live] != []
    assert [size for _, size in listed] == pytest.approx([s["shift"] for s in live], abs=1e-3)


def test_it_opens_on_the_joint_stress_with_curves_given_it(saved):
    w, page = saved
    assert dict(page.answers["opening"]["set"]) == JOINT
    chart = page.answers["figures"][page.variant("mean")["figures"]]["opening"]
    parts = [m["y"] for m in chart["panels"][0]["marks"] if m["id"].startswith(("curve", "doubt"))]
    line = np.fmax.reduce(np.array(parts, dtype=float))
    expected = w.audit.curves("age", given=JOINT)["value"]
    np.testing.assert_allclose(line[5:16], expected[5:16], atol=1e-5)


@pytest.mark.parametrize("indicator", ["mean", "tpr", "auc"])
def test_each_ranking_is_that_of_its_indicator_alone(saved, indicator):
    w, page = saved
    stored = page.answers["figures"][page.variant(indicator)["figures"]]["ranking"]
    alone = to_wire(w.audit.figure("ranking", indicator=indicator).chart)
    ours, theirs = ([m.get("hover") for m in one["panels"][0]["marks"]] for one in (stored, alone))
    assert ours == theirs


def test_charts_in_parts_read_back_whole_and_hold_a_shared_array_once(saved):
    charts = [saved[0].audit.figure(features="age", indicator=i).chart for i in ("mean", "tpr")]
    stored = json.loads(json.dumps(in_parts([*charts, None]), allow_nan=False))
    assert assembled(stored) == to_wire([*charts, None])
    (line,) = (mark for mark in charts[0].panels[0].marks if mark.id.startswith("curve"))
    assert stored.count(to_wire(line.x)) == 1


def test_the_same_state_gives_the_same_bytes(tmp_path):
    X, score, _ = table(60)
    paths = [tmp_path / name for name in ("a.html", "b.html")]
    for path in paths:
        ew.explore(X[["age"]], score).save(path)
    assert paths[0].read_bytes() == paths[1].read_bytes()


def test_a_failed_save_leaves_the_old_file_whole(tmp_path, monkeypatch):
    path = tmp_path / "audit.html"
    path.write_text("the last audit")
    X, score, _ = table(60)
    with pytest.raises(ValueError, match="at least 5 rows"):
        ew.explore(X[["age"]][:4], score[:4]).save(path)
    monkeypatch.setattr(writer, "STATIC", tmp_path)
    with pytest.raises(RuntimeError, match="not built"):
        ew.explore(X, score).save(path)
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "the last audit")
    assert gc.isenabled()


def test_saving_leaves_a_collector_that_was_off_switched_off(tmp_path):
    widget = ew.explore(*table(60)[:2])
    gc.disable()
    try:
        widget.save(tmp_path / "audit.html")
        assert not gc.isenabled()
    finally:
        gc.enable()


def test_a_rare_level_a_lone_outlier_and_the_rows_view_reveal_no_row(save):
    X, score, _ = table()
    X["gain"] = np.r_[987654.0, np.zeros(len(X) - 1)] + np.arange(len(X)) % 7
    X.loc[0, "town"] = "Alice's island"
    X.index = [f"person-{i}" for i in X.index]
    w = ew.explore(X, score, features=["gain", "town=Alice's island"], stress={"gain": 1})
    w.view = "rows"
    page = save(w)
    assert not [word for word in ("Alice", "person-", "987654", "987,654") if word in page.text]
    assert (page.answers["opening"], page.answers["settings"]["view"]) == (None, "influence")
    stop = page.stop("gain", 1.0)
    assert (page.answers["ess"][stop], page.value(stop, "mean")) == (None, None)
    assert (page.mean(stop, "age"), page.answers["distributions"][0][stop]) == ("–", None)
    assert page.answers["ess"][page.stop("age", 1.0)] > 5


def test_a_stress_that_names_a_rare_level_is_withheld(save):
    X, score, _ = table(100)
    X.loc[:2, "town"] = "Alice's island"
    shares = ew.Shares({"north": 0.5, "south": 0.47, "Alice's island": 0.03})
    page = save(ew.explore(X, score, features=["age"], stress={"town": shares}))
    assert page.answers["opening"] is None
    assert any("names a level" in note for note in page.answers["catalog"]["notes"])
    assert "Alice" not in page.text


def test_a_group_of_one_is_not_named_and_is_not_the_total_less_the_others(save):
    X, score, _ = table()
    groups = np.where(np.arange(len(X)) < 40, "fewer", "many").astype(object)
    groups[0] = "Alice"
    w = ew.explore(X[["age"]], score, group_by=groups, stress={"age": 0.2})
    page = save(w)
    assert [line["of"] for line in page.variant("mean")["lines"]][:2] == ["all rows", "many"]
    assert "Alice" not in page.text
    assert "fewer" not in {line["of"] for line in page.variant("mean")["lines"]}
    w.group = "Alice"
    with pytest.raises(ValueError, match="choose another group"):
        save(w)


@pytest.mark.parametrize("hold", [False, True])
def test_the_opening_caption_withholds_what_the_panel_does(save, hold):
    X, score, _ = table()
    X["hours"] = X.pop(HOSTILE).fillna(40)
    groups = np.where(X["age"].rank() <= 12, "young", "rest")
    w = ew.explore(X, score, group_by=groups, features=["age"], stress={"age": 0.8})
    # With the others held, three of the young carry their group.
    w.hold_others = hold
    page = save(w)
    caption = " ".join(page.answers["figures"][0]["opening"]["caption"])
    for at, group in ((1, "rest"), (2, "young")):
        line = page.value(-1, "mean", line=at)
        assert (line["status"] == "withheld") == hold
        assert f"{group}: {line['before']} → {line['after']}" in caption
    assert ("a change of" in caption) != hold


@pytest.mark.parametrize("seed", range(6))
def test_no_two_stored_means_differ_by_a_few_rows_and_no_total_less_its_parts(save, seed):
    rng, n = np.random.default_rng(seed), 150
    X = pd.DataFrame({"town": rng.choice(list("abcde"), n, p=[0.5, 0.3, 0.14, 0.04, 0.02])})
    X["most"], X["twin"] = np.arange(n) > 2, (X["town"] == "a") ^ (np.arange(n) < 2)
    X["gain"] = np.where(np.arange(n) < 3, 100.0, 0.0)
    groups = rng.choice(list("FMX"), n, p=[0.6, 0.37, 0.03])
    w = ew.explore(X, rng.random(n), group_by=groups, features=["town=a"], alpha=0.01)
    page = save(w)
    rows = {}
    for at, line in enumerate(page.variant("mean")["lines"]):
        members = np.ones(n, bool) if line["of"] == "all rows" else groups == line["of"]
        for feature in page.features if line["indicator"] == "mean" else ():
            for tau in (-1.0, 0.0, 1.0):
                stored = page.value(page.stop(feature, tau), "mean", line=at)
                if stored and stored["after"] != "–":
                    kept = w.audit.stress({feature: tau}).weights.to_numpy() > 0
                    rows[line["of"], feature, tau] = members & kept
    assert len(rows) > 12
    for (of, *_), own in rows.items():
        for (other, *_), theirs in rows.items():
            assert of != other or not 0 < (own ^ theirs).sum() < 5
    for of in {key[0] for key in rows}:
        whole = next(own for key, own in rows.items() if key[0] == of and key[2] == 0)
        parts = [own for (g, f, tau), own in rows.items() if (g, f[:5], tau) == (of, "town=", -1)]
        assert not 0 < whole.sum() - sum((whole & ~part).sum() for part in parts) < 5


def test_each_class_has_its_own_numbers_also_on_ranks_and_with_sample_weights(save):
    _, scores, _ = blobs()
    X = {"size": np.exp(5 * scores[:, 0]), "when": pd.date_range("2020", periods=len(scores))}
    weights = 1 + np.arange(len(scores)) % 3
    w = ew.explore(X, scores, scale="rank", sample_weight=weights)
    page, scenario = save(w), w.audit.stress({"size": 0.5})
    assert page.answers["catalog"]["classes"] == ["0", "1", "2"]
    for label in range(3):
        shown = page.value(page.stop("size", 0.5), "mean", str(label))["after"]
        assert agrees(shown, np.average(scores[:, label], weights=scenario.weights))


def test_a_wide_table_keeps_its_cards_and_strongest_features_and_says_so(save, monkeypatch):
    monkeypatch.setattr(scope, "MOST_FEATURES", 2)
    X = np.random.default_rng(0).normal(size=(200, 6))
    page = save(ew.explore(X, {"a": 3 * X[:, 4], "b": X[:, 4]}, features=["x1"]))
    assert page.features == ["x1", "x4"]
    assert any("2 of 6" in note for note in page.answers["catalog"]["notes"])


def test_an_image_page_holds_the_audits_maps_and_its_region(save):
    images, scores, truth = blobs()
    w = ew.explore(images, scores, y_true=truth)
    w.tau, w.region, w.stress = 0.37, box((0, 2), (0, 3)), 0.45
    answers = save(w).answers
    for name in ("mean", "error_rate"):
        mapped = answers["indicators"][name]
        for layer, tau in ((3, -0.7), (-2, 0.37), (-1, None)):
            shown = mapped["step"] * np.array(mapped["layers"][layer]["values"])
            exact = w.audit.maps(name, tau=tau).ravel()
            np.testing.assert_allclose(shown, exact, atol=0.51 * mapped["step"])
    assert answers["regions"][-1]["region"]["ess"] == pytest.approx(w.scenario.ess)
    assert "heavy:" not in str(answers["regions"])


def test_an_image_page_withholds_cells_of_a_few_images_and_hatches_weak_ones(save):
    images = np.random.default_rng(0).permuted(np.tile(np.arange(24.0), (4, 1)), axis=1)
    w = ew.explore(images.T.reshape(24, 2, 2), images[0] ** 2)
    layers = save(w).answers["indicators"]["mean"]["layers"]
    sizes = w.audit.curves((0, 0))["ess"]
    assert sizes.min() < 5
    # At τ = 0 nothing moves, and the change is exactly 0.
    for layer, size in zip(layers, sizes.mask(sizes.index == 10, np.inf), strict=False):
        assert (layer["values"][0] is None) == (size < 5)
        assert (layer["doubts"][0] is not None) == (5 <= size < 30)


def test_a_class_of_one_image_has_no_mean_image_and_no_map(save):
    images, scores, truth = blobs()
    truth = np.where(truth == "fox", "cat", truth)
    truth[2] = "fox"
    answers = save(ew.explore(images, scores, y_true=truth)).answers
    pictures = {
        panel["key"]: np.frombuffer(base64.b64decode(panel["marks"][0]["rgba"]["base64"]), np.uint8)
        for panel in answers["frames"][0]["beside"]["panels"]
        if panel["id"].startswith("mean:")
    }
    assert pictures["cat"][::4].any()
    assert not pictures["fox"][::4].any()
    maps = np.array(answers["indicators"]["observed"]["layers"][-1]["values"], float).reshape(3, -1)
    assert np.isnan(maps).all(axis=1).tolist() == [False, False, True]
