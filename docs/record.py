"""Record the README's pictures, in real JupyterLab: `.venv/bin/python docs/record.py`.

It needs the environment that `python tests/run.py` makes. Each frame waits for the kernel's
answer, so the animation shows what a drag does, and not how fast it is.
"""

import io
import sys
import tempfile
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np
import pypdfium2
from PIL import Image, ImageOps
from playwright.sync_api import Locator, expect

import ethik_widget as ew

DOCS = Path(__file__).resolve().parent
sys.path[0] = str(DOCS.parent)

from tests.browser.chromium import chromium  # noqa: E402
from tests.browser.lab import jupyterlab  # noqa: E402

CELL = """
import ethik_widget as ew

X, y_pred, y_true = ew.datasets.adult()
features = ["age", "education-num", "hours-per-week", "sex=Female"]
features += ["marital-status=Married-civ-spouse", "occupation=Exec-managerial"]
ew.explore(X, y_pred, y_true=y_true, features=features)
"""
# Each drag: the slider, and the values of τ that it passes through.
DRAGS = [("education-num", (0, -0.5, 0.5)), ("sex=Female", (0, 0.6))]
WIDTH, TAU_PER_FRAME, FRAME_MS, PAUSE_MS = 1100, 0.07, 70, 1500
# A screenshot leaves out the mouse pointer, so the page draws one.
POINTER = """() => {
    const dot = document.body.appendChild(document.createElement("div"));
    dot.style.cssText = `position: fixed; z-index: 9999; width: 30px; height: 30px; left: -99px;
        margin: -15px; border-radius: 50%; background: #0003; pointer-events: none`;
    addEventListener("pointermove", ({ clientX, clientY }) => {
        Object.assign(dot.style, { left: `${clientX}px`, top: `${clientY}px` });
    }, true);
}"""


def photograph(widget: Locator) -> Image.Image:
    expect(widget).to_have_attribute("data-settled", "true")
    return Image.open(io.BytesIO(widget.screenshot(animations="disabled"))).convert("RGB")


def drag(widget: Locator, feature: str, stops: tuple[float, ...]) -> Iterator[Image.Image]:
    mouse = widget.page.mouse
    card = widget.get_by_role("group", name=feature).first
    rail, notch = (card.locator(part).bounding_box() for part in (".ew-rail", ".ew-zero"))
    assert rail is not None
    assert notch is not None
    pixels = rail["x"], notch["x"] + notch["width"] / 2, rail["x"] + rail["width"]

    def move_to(tau: float) -> None:
        mouse.move(float(np.interp(tau, (-1, 0, 1), pixels)), rail["y"] + rail["height"] / 2)

    move_to(stops[0])
    mouse.down()
    for start, end in pairwise(stops):
        for tau in np.linspace(start, end, 1 + round(abs(end - start) / TAU_PER_FRAME))[1:]:
            move_to(tau)
            yield photograph(widget)
    mouse.up()


def save_animation(shots: list[tuple[Image.Image, int]], path: Path) -> None:
    """With one size and one palette, each frame holds only what changed."""
    width, height = (max(frame.size[side] for frame, _ in shots) for side in (0, 1))
    strip = Image.new("RGB", (width, height * len(shots)), "white")
    for position, (frame, _) in enumerate(shots):
        strip.paste(frame, (0, height * position))
    strip = strip.quantize(255, Image.Quantize.MEDIANCUT, dither=Image.Dither.NONE)
    tops = range(0, strip.height, height)
    first, *rest = (strip.crop((0, top, width, top + height)) for top in tops)
    first.save(path, save_all=True, append_images=rest, duration=[ms for _, ms in shots], loop=0)


def save_first_page(path: Path) -> None:
    X, y_pred, y_true = ew.datasets.adult()
    suite = ew.Suite(
        {"older": {"age": ew.Plus(5)}, "shorter weeks": {"hours-per-week": ew.Times(0.9)}},
        limits={"gini": (0.84, None), "ae_ratio": (0.9, 1.1)},
    )
    report = ew.Audit(X, y_pred, y_true=y_true).report(suite, title="Income model")
    with tempfile.TemporaryDirectory() as folder:
        pdf = report.save(Path(folder, "report.pdf")).read_bytes()
    page = pypdfium2.PdfDocument(pdf)[0].render(scale=1.8).to_pil().convert("RGB")
    above_footer = page.crop((0, 0, page.width, page.height * 9 // 10))
    last_line = ImageOps.invert(above_footer).getbbox()[3]
    page.crop((0, 0, page.width, last_line + 60)).quantize(255).save(path, optimize=True)


def main() -> None:
    save_first_page(DOCS / "report.png")
    with chromium() as browser, jupyterlab(browser) as lab:
        notebook = lab.open(CELL)
        widget = notebook.page.locator(".ethik-widget[data-state=ready]")
        widget.wait_for()
        notebook.set_width(WIDTH)
        notebook.page.evaluate(POINTER)
        shots = [(photograph(widget), PAUSE_MS)]
        for feature, stops in DRAGS:
            shots += [(frame, FRAME_MS) for frame in drag(widget, feature, stops)]
            shots.append((photograph(widget), PAUSE_MS))
    save_animation(shots, DOCS / "drag.gif")


if __name__ == "__main__":
    main()
