"""Small inputs, and ways to read a figure back."""

import io
from xml.etree import ElementTree

import numpy as np
from pypdf import PdfReader

HOSTILE = ["</script><b>", "$x_1$", "_hidden", "=1+1", "âge Ω", "forty_characters_" + "x" * 23]
TABLE_VIEWS = ["influence", "ranking", "distribution", "shifts", "surface", "weights"]
TABLE_VIEWS += ["calibration", "roc", "threshold"]
IMAGE_VIEWS = ["maps", "pixel", "region", "heaviest", "influence", "distribution", "weights"]
CORNER = np.zeros((4, 6), bool)
CORNER[:2, 4:] = True


def bright_corner(n=300):
    """4 × 6 images, whose class is told by the pixel in the top right corner."""
    pixels = np.random.default_rng(0).integers(0, 256, (n, 4, 6), dtype=np.uint8)
    bright = pixels[:, 0, 5] / 255
    probabilities = np.c_[0.9 * bright, 0.9 * (1 - bright), np.full(n, 0.1)]
    return pixels, probabilities, np.where(np.arange(n) % 10 == 0, 2, bright < 0.5)


def table_view(audit, view):
    options = {"taus": 5} if view in ("influence", "surface") else {}
    return audit.figure(view, features=["age", "hours"], stress={"age": 0.5}, **options)


def image_view(images, view):
    return images.figure(view, mask=CORNER, tau=0.5, pixel=(0, 5))


def marks(figure, panel=0):
    return {mark.id: mark for mark in figure.chart.panels[panel].marks}


def mark(figure, start, panel=0):
    """The one mark whose id starts so."""
    (found,) = (one for id, one in marks(figure, panel).items() if id.startswith(start))
    return found


def legend(figure):
    return [entry.label for entry in figure.chart.legend]


def svg_texts(figure):
    root = ElementTree.fromstring(figure.to_bytes("svg"))
    return ["".join(node.itertext()) for node in root.iter("{http://www.w3.org/2000/svg}text")]


def pdf_text(figure):
    (page,) = PdfReader(io.BytesIO(figure.to_bytes("pdf"))).pages
    return " ".join(page.extract_text().split())
