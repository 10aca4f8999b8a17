"""Pixel maps against a root finder per pixel, and the stresses on a pixel or a region."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import brentq
from scipy.special import softmax
from scipy.stats import rankdata
from sklearn.metrics import accuracy_score, roc_auc_score

import ethik_widget as ew
from ethik_widget.analysis.images import maps as pixel_maps

N = 400


@pytest.fixture(scope="module")
def scored():
    """Colour images with a constant pixel, one that is mostly blank and one with rare ink."""
    rng = np.random.default_rng(0)
    images = rng.integers(0, 256, (N, 4, 5, 3), dtype=np.uint8)
    images[:, 0, 0] = 7
    images[rng.random(N) < 0.7, 0, 1] = 0
    images[rng.random(N) < 0.98, 0, 2] = 0
    scores = softmax(images[:, 1, :3, 0] / 60 + images[:, 0, 1:2, 0] * [0.01, 0, 0], axis=1)
    return images, scores, (scores + rng.normal(0, 0.3, scores.shape)).argmax(axis=1)


def weights_at(values, tau, base=None):
    mean = np.average(values, weights=base)
    q = 0.95 if tau > 0 else 0.05
    if base is None:
        end, base = np.quantile(values, q), np.ones(len(values))
    else:
        end = np.quantile(values.repeat(base), q, method="inverted_cdf")
    counted = values[base > 0]
    if (end - mean) * tau <= 0 or np.ptp(counted) == 0:
        return base / base.mean()
    if abs(tau) == 1 and end in (counted.min(), counted.max()):
        return base * (values == end) / np.mean(base * (values == end))
    z = (values - mean - abs(tau) * (end - mean)) / np.ptp(values)
    logs = np.log(base, out=np.full(len(base), -np.inf), where=base > 0)
    xi = brentq(lambda xi: softmax(logs + xi * z) @ z, -1e4, 1e4, xtol=1e-13)
    return softmax(logs + xi * z) * len(z)


def oracle(cells, measure, taus=(-1, 1), base=None):
    def change(values):
        first, second = (np.atleast_1d(measure(weights_at(values, tau, base))) for tau in taus)
        return second - first

    changes = [change(values.astype(float)) for values in cells.reshape(len(cells), -1).T]
    return np.transpose(changes).reshape(-1, *cells.shape[1:])


def assert_maps(found, expected):
    assert found.shape == expected.shape
    assert np.abs(expected).max() > 0.01
    np.testing.assert_allclose(found, expected, atol=1e-8)


@pytest.mark.parametrize("tau", [None, -1, -0.4, 0.7])
@pytest.mark.parametrize("channel", [None, 1])
def test_maps_equal_a_root_finder_per_pixel(scored, channel, tau):
    images, scores, _ = scored
    audit = ew.ImageAudit(images, scores, channel=channel)
    audit.maps(tau=0.1)  # so that the map below comes from the kept summaries
    cells = images.mean(axis=3) if channel is None else images[..., channel]
    expected = oracle(cells, lambda w: w @ scores / N, (-1, 1) if tau is None else (0, tau))
    assert_maps(audit.maps(tau=tau), expected)
    assert (audit.maps(tau=tau)[:, 0, 0] == 0).all()


@pytest.mark.parametrize(
    "convert",
    [
        lambda images: images / 255,
        lambda images: (images / 255 - 0.13).astype(np.float32),
        lambda images: images.transpose(0, 3, 1, 2),
        lambda images: np.concatenate([images, images[::-1, ..., :1]], axis=3),
    ],
)
def test_scale_layout_and_transparency_change_no_map(scored, convert):
    images, scores, _ = scored
    assert_maps(ew.ImageAudit(convert(images), scores).maps(), ew.ImageAudit(images, scores).maps())


@pytest.mark.parametrize("as_floats", [False, True])
def test_patches_average_their_pixels_and_are_smaller_at_the_edges(scored, as_floats):
    images, scores, _ = scored
    images = np.sqrt(images, dtype=float) if as_floats else images
    cells = [[images[:, r : r + 3, c : c + 3].mean(axis=(1, 2, 3)) for c in (0, 3)] for r in (0, 3)]
    expected = oracle(np.moveaxis(cells, 2, 0), lambda w: w @ scores / N)
    assert_maps(ew.ImageAudit(images, scores, patch=3).maps(), expected)


@pytest.mark.parametrize("as_floats", [False, True])
def test_sample_weights_count_in_the_quantiles_and_the_means(scored, as_floats):
    images, scores, _ = scored
    grey = np.sqrt(images[..., 0], dtype=float) if as_floats else images[..., 0]
    base = np.random.default_rng(1).integers(0, 4, N)
    found = ew.ImageAudit(grey, scores, sample_weight=base).maps()
    assert_maps(found, oracle(grey, lambda w: w @ scores / N, base=base))


def test_ranks_replace_the_values_when_asked(scored):
    images, scores, _ = scored
    expected = oracle(rankdata(images[..., 0], axis=0), lambda w: w @ scores / N)
    assert_maps(ew.ImageAudit(images[..., 0], scores, scale="rank").maps(), expected)


def test_any_indicator_has_a_map(scored):
    images, scores, truth = scored
    grey = images[:, :2, :3, 0]
    audit = ew.ImageAudit(grey, scores, y_true=truth)
    accuracy = oracle(grey, lambda w: accuracy_score(truth, scores.argmax(axis=1), sample_weight=w))
    assert_maps(audit.maps("accuracy"), accuracy)
    assert_maps(audit.maps(accuracy_score), accuracy)
    auc = oracle(grey, lambda w: roc_auc_score(truth == 2, scores[:, 2], sample_weight=w))
    assert_maps(audit.maps("auc")[2:], auc)
    assert audit.labels("auc") == [0, 1, 2]
    assert audit.labels("accuracy") == [None]


@pytest.mark.parametrize("second", ["accuracy", "auc"])
def test_one_sweep_gives_the_maps_of_many_taus_and_indicators(scored, second):
    images, scores, truth = scored
    audit = ew.ImageAudit(images[:, :2, :3], scores, y_true=truth)
    keys, found = audit._images.changes(["mean", second], [-0.5, 1])
    assert [key.indicator for key in keys[2:4]] == ["mean", second]
    for tau, maps in zip([-0.5, 1], found.value, strict=True):
        assert_maps(maps, np.vstack([audit.maps(name, tau=tau) for name in ("mean", second)]))


@pytest.mark.parametrize("indicator", ["tpr", "auc"])
def test_a_cell_is_flagged_when_either_end_rests_on_few_images(scored, indicator):
    images, scores, truth = scored
    grey, positive = images[..., 0], truth == 2
    sides = [positive, ~positive] if indicator == "auc" else [positive]

    def is_thin(values):
        ends = [weights_at(values.astype(float), tau) for tau in (0, 0.8)]
        sizes = [w[side].sum() ** 2 / (w[side] ** 2).sum() for w in ends for side in sides]
        found = [np.average(scores.argmax(axis=1) == 2, weights=w * positive) for w in ends]
        events = np.multiply(sizes[:2], np.minimum(found, 1 - np.array(found)))
        return (min(sizes) < 30 or (indicator == "tpr" and min(events) < 10)) and not np.allclose(
            *ends
        )

    expected = [is_thin(values) for values in grey.reshape(N, -1).T]
    table = ew.ImageAudit(grey, scores, y_true=truth).figure(indicator=indicator, tau=0.8).data
    assert 0 < sum(expected) < len(expected)
    assert (table.query("label == 2")["status"] == "few rows").tolist() == expected


def test_the_widget_opens_on_the_strongest_cell_that_can_be_relied_on(scored):
    images, scores, truth = scored
    w = ew.explore(images[..., 0], scores, y_true=truth, indicator="precision")
    cells = w.figure().data.assign(size=lambda table: table["value"].abs())
    sound = cells[cells["status"] == "ok"]
    assert sound["size"].max() < cells["size"].max()
    row, col = sound.loc[sound["size"].idxmax(), ["row", "col"]]
    assert set(w.figure("pixel").data["feature"]) == {f"pixel ({row}, {col})"}


def test_each_model_and_group_has_its_maps(scored):
    images, scores, truth = scored
    grey, first = images[..., 0], truth == 0
    audit = ew.ImageAudit(grey, {"a": scores[:, 0], "b": scores[:, 1]}, group_by=first)
    expected = oracle(grey, lambda w: np.average(scores[first, 1], weights=w[first]))
    assert_maps(audit.maps(model="b", group=True), expected)
    with pytest.raises(ValueError, match="pass model="):
        audit.maps()


def test_pieces_threads_and_pickling_change_no_map(scored, monkeypatch):
    images, scores, _ = scored
    audit = ew.ImageAudit(images, scores, n_jobs=1)
    whole = audit.maps()
    monkeypatch.setattr(pixel_maps, "PIECE_CELLS", 3)
    monkeypatch.setattr(pixel_maps, "KEPT_SUMS", 0)
    assert_maps(ew.ImageAudit(images, scores, n_jobs=3).maps(), whole)
    assert_maps(pickle.loads(pickle.dumps(audit)).maps(), whole)


@pytest.mark.parametrize("band", [None, 0.95])
@pytest.mark.parametrize("pixel", [(0, 0), (0, 1), (0, 2), (1, 1)])
def test_a_pixels_curves_end_at_its_map_value(scored, pixel, band):
    audit = ew.ImageAudit(*scored[:2])
    ends = audit.curves(pixel, taus=2, band=band)["value"].to_numpy().reshape(2, 3)
    assert ends[1] - ends[0] == pytest.approx(audit.maps()[:, *pixel], abs=1e-8)


def test_a_region_is_stressed_like_a_column_of_its_mean_brightness(scored):
    images, scores, _ = scored
    audit = ew.ImageAudit(images / 255, scores, patch=2)
    table = pd.DataFrame({"brightness": images[:, :2, 2:].mean(axis=(1, 2, 3)) / 255})
    expected = ew.Audit(table, scores).stress({"brightness": 0.6})
    of_pixels = np.zeros((4, 5), bool)
    of_pixels[:2, 2:] = True
    for mask in (of_pixels, [[False, True, True], [False, False, False]]):
        found = audit.stress(mask, 0.6)
        np.testing.assert_allclose(found.weights, expected.weights, rtol=1e-7)
        assert repr(found) == repr(expected)


def test_mean_pictures_are_weighted_and_run_from_zero_to_one(scored):
    images, scores, truth = scored
    study = ew.ImageAudit(images, scores, y_true=truth)._images
    expected = [images[truth == digit].mean(axis=0) / 255 for digit in range(3)]
    np.testing.assert_allclose(study.class_means(), expected)
    np.testing.assert_allclose(study.mean_image(truth == 1), expected[1])
    np.testing.assert_allclose(study.thumbnails([5, 2]), images[[5, 2]] / 255)


def test_large_images_are_never_copied_as_floats():
    rng = np.random.default_rng(0)
    images = rng.integers(0, 256, (200, 224, 224, 3), dtype=np.uint8)
    tracemalloc.start()
    try:
        audit = ew.ImageAudit(images, rng.random(200), patch=32)
        assert audit.maps().shape == (1, 7, 7)
        audit.stress(np.ones((7, 7), bool), 0.5)
        audit._images.class_means()
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 2 * images.nbytes


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"patch": 0}, ValueError, "patch must be from 1 to 5"),
        ({"patch": 2.5}, TypeError, "patch must be a whole number"),
        ({"channel": 3}, ValueError, "channel must be from 0 to 2"),
        ({"scale": {"x": "rank"}}, ValueError, "'value' or 'rank'"),
    ],
)
def test_bad_options_are_named(scored, options, error, message):
    with pytest.raises(error, match=message):
        ew.ImageAudit(*scored[:2], **options)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda a: a.stress(np.ones((5, 4), bool), 0.5), ValueError, r"shape, \(4, 5\)"),
        (lambda a: a.stress(np.zeros((4, 5), bool), 0.5), ValueError, "selects no pixel"),
        (lambda a: a.stress(np.full((4, 5), 0.5), 0.5), TypeError, "must be boolean"),
        (lambda a: a.maps(tau=2), ValueError, "τ"),
        (lambda a: a.curves((4, 0)), ValueError, "row must be from 0 to 3"),
        (lambda a: a.curves(3), TypeError, r"\(row, col\)"),
    ],
)
def test_bad_requests_are_named(scored, call, error, message):
    with pytest.raises(error, match=message):
        call(ew.ImageAudit(*scored[:2]))
