import base64
import csv
import io
import os
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import matplotlib
import matplotlib.figure
import matplotlib.style
import numpy as np
import pandas as pd
import pytest
from PIL import Image

import ethik_widget as ew
from tests.charts.samples import (
    HOSTILE,
    IMAGE_VIEWS,
    TABLE_VIEWS,
    image_view,
    mark,
    pdf_text,
    svg_texts,
    table_view,
)


@pytest.fixture(scope="module")
def figure(audit):
    return audit.figure(features="age", stress={"age": 0.5}, band=0.95, taus=5)


def check_files(figure):
    chart = figure.chart
    last = chart.panels[-1]
    words = [last.x.title, *chart.caption[-1:], *(entry.label for entry in chart.legend)]
    svg, pdf = " ".join(svg_texts(figure)), pdf_text(figure)
    for text in words:
        assert text in svg
        assert text.replace(" ", "") in pdf.replace(" ", "")
    read = pd.read_csv(io.BytesIO(figure.to_bytes("csv")))
    numbers = figure.data.select_dtypes("number")
    np.testing.assert_allclose(read[numbers.columns], numbers, rtol=1e-8, atol=1e-12)
    assert list(read.columns) == list(figure.data.columns)
    return svg


@pytest.mark.parametrize("view", TABLE_VIEWS)
def test_every_view_of_a_table_keeps_its_words_and_numbers_in_files(audit, view):
    svg = check_files(table_view(audit, view))
    assert "Association, not cause" in svg
    assert ("Stress: age τ=+0.5" in svg) == (view != "ranking")


@pytest.mark.parametrize("view", IMAGE_VIEWS[:4])
def test_every_view_of_images_keeps_its_words_and_numbers_in_files(images, view):
    assert "correlated pixels" in check_files(image_view(images, view))


@pytest.mark.parametrize("view", IMAGE_VIEWS[4:])
def test_the_other_views_of_a_region_state_its_stress(images, view):
    assert image_view(images, view).chart.caption[0].startswith("Stress: brightness τ=+0.5")


def test_a_png_has_the_size_asked_for_and_the_curves_colour(figure, tmp_path):
    picture = Image.open(figure.save(tmp_path / "a.PNG", dpi=100, size=(5, 4)))
    assert picture.size == (500, 400)
    color = list(bytes.fromhex(mark(figure, "curve").color[1:]))
    assert (np.asarray(picture)[..., :3] == color).all(axis=2).sum() > 200


def test_the_top_row_of_a_map_is_at_the_top_of_the_png(images):
    png = images.figure(label=0, placement="alone").to_bytes("png", dpi=50)
    pixels = np.asarray(Image.open(io.BytesIO(png)))[..., :3]
    row, col = np.median(np.argwhere((pixels == [178, 24, 43]).all(axis=2)), axis=0)
    assert row < pixels.shape[0] / 3
    assert col > 0.75 * pixels.shape[1]


@pytest.mark.parametrize("kind", ["svg", "png"])
def test_bytes_depend_on_neither_threads_nor_style_and_settings_stay(figure, kind):
    first = figure.to_bytes(kind, dpi=50)
    with matplotlib.style.context(["dark_background", {"savefig.bbox": "tight", "font.size": 20}]):
        before = dict(dict.items(matplotlib.rcParams))
        with ThreadPoolExecutor(2) as pool:
            again = list(pool.map(lambda _: figure.to_bytes(kind, dpi=50), range(2)))
        assert dict(dict.items(matplotlib.rcParams)) == before
    assert again == [first, first]


def test_an_export_on_a_worker_thread_changes_nothing_that_a_cell_could_see(figure):
    def state():
        return type(matplotlib.rcParams), dict(matplotlib.rcParams), list(warnings.filters)

    plain = figure.to_bytes("svg")
    with matplotlib.style.context(["dark_background"]), ThreadPoolExecutor(1) as pool:
        before, export = state(), pool.submit(figure.to_bytes, "svg")
        while not export.done():
            assert state() == before
        assert export.result() == plain
        with pytest.raises(ValueError, match="too low for this figure"):
            pool.submit(figure.to_bytes, "svg", size=(6, 0.5)).result()


def test_another_process_writes_the_same_bytes_with_no_pyplot(tmp_path):
    make = "figure = ew.Audit({'x': range(50)}, [i / 50 for i in range(50)]).figure(band=0.9)"
    script = f"""import sys, ethik_widget as ew
{make}
figure.save('a.csv')
assert 'matplotlib' not in sys.modules
figure.save('a.svg'), figure.save('a.pdf')
assert 'matplotlib.pyplot' not in sys.modules"""
    settings = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=settings, check=True)
    here = {"ew": ew}
    exec(make, here)
    for kind in ("csv", "svg", "pdf"):
        assert (tmp_path / f"a.{kind}").read_bytes() == here["figure"].to_bytes(kind)


def test_awkward_names_stay_text_in_images(hostile):
    ranking = hostile.figure("ranking")
    texts, pdf = svg_texts(ranking), pdf_text(ranking)
    for name in HOSTILE:
        # The first four also name the models, so they are in the legend too.
        assert texts.count(name) == (2 if name in HOSTILE[:4] else 1)
        assert name in pdf.replace("\u2126", "Ω")
    card = hostile.figure(features="$x_1$", stress={"$x_1$": 1}, taus=3)
    assert {"$x_1$", "Mean of $x_1$"} <= set(svg_texts(card))


def test_a_csv_holds_no_formula_but_keeps_negative_numbers_and_accents():
    names = ["=1+1", "+x", "-x", "@x", " =x", "-1", 'é,"\n']
    table = pd.DataFrame({"feature": names, "tau": -1.0, "target": 0.0, "value": -2.5, "=a": 1})
    content = ew.plot_curves(table).to_bytes("csv")
    header, *rows = csv.reader(io.StringIO(content.decode("utf-8-sig"), newline=""))
    assert [row[0] for row in rows] == [*(f"'{name}" for name in names[:5]), *names[5:]]
    assert (header[0], header[-1], rows[0][3]) == ("feature", "'=a", "-2.5")


def test_a_character_in_no_font_is_noted_once_on_the_figure_and_kept_in_the_svg():
    name = "x\U00030001"
    figure = ew.Audit({name: range(50)}, np.linspace(0, 1, 50)).figure(taus=3)
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        assert name in svg_texts(figure)
        assert pdf_text(figure).count("no installed font") == 1


def test_control_characters_leave_the_svg_well_formed():
    table = pd.DataFrame({"feature": "a\x00\x1b\nb", "tau": [0, 1], "target": [0, 1], "value": 1})
    assert "a   b" in svg_texts(ew.plot_curves(table))


def test_a_failed_save_leaves_the_old_file_and_nothing_else(figure, tmp_path, monkeypatch):
    path = tmp_path / "a.svg"
    path.write_text("old")

    def fill_the_disk(self, content):
        self.write_text("half")
        raise OSError("no space left")

    with pytest.raises(ValueError, match="too low"):
        figure.save(path, size=(6, 0.5))
    monkeypatch.setattr(type(path), "write_bytes", fill_the_disk)
    with pytest.raises(OSError, match="no space"):
        figure.save(path)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("a.svg", "old")]


def test_a_save_onto_a_locked_file_names_it_and_leaves_nothing(figure, tmp_path, monkeypatch):
    path = tmp_path / "a.csv"
    path.write_text("old")

    def refuse(draft, target):
        raise PermissionError(13, "Access is denied", str(draft))

    monkeypatch.setattr("os.replace", refuse)
    with pytest.raises(PermissionError, match=r"a\.csv: Access is denied; if another") as error:
        figure.save(path)
    assert ".part" not in str(error.value)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("a.csv", "old")]


@pytest.mark.parametrize(
    ("name", "options", "error", "message"),
    [
        ("a.jpg", {}, ValueError, r"\.svg, \.png, \.pdf, \.csv"),
        ("a.html", {}, ValueError, "widget's own save"),
        ("none/a.csv", {}, FileNotFoundError, "make the folder"),
        ("a.png", {"size": (800, 600)}, ValueError, "inches"),
        ("a.png", {"dpi": 0}, ValueError, "dpi"),
        ("a.png", {"dpi": 10_000}, ValueError, "lower dpi"),
    ],
)
def test_a_bad_save_says_what_to_do(figure, tmp_path, name, options, error, message):
    with pytest.raises(error, match=message):
        figure.save(tmp_path / name, **options)
    assert not list(tmp_path.iterdir())


def test_a_figure_shows_itself_as_a_sharp_png(figure):
    bundle, metadata = figure._repr_mimebundle_()
    picture = Image.open(io.BytesIO(base64.b64decode(bundle["image/png"])))
    assert metadata["image/png"]["width"] == picture.width // 2
