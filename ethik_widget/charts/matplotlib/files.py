"""A chart as the bytes of an SVG, a PDF or a PNG: the same whatever the user's Matplotlib style."""

from __future__ import annotations

import io
import os
import pickle
import re
import subprocess
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from subprocess import PIPE
from typing import Any, NamedTuple

import matplotlib.style
from matplotlib.figure import Figure

from ethik_widget.charts.description import Chart
from ethik_widget.charts.matplotlib.page import Page
from ethik_widget.progress import progress

MOST_PIXELS = 100_000_000

# Matplotlib's caches are shared by all threads.
LOCK = threading.RLock()

_FOR_FILES = {
    "svg.fonttype": "none",
    "svg.hashsalt": "ethik-widget",
    "pdf.fonttype": 42,  # TrueType: text can be searched, and journals refuse Type 3
    "text.hinting": "no_hinting",  # or the width of text depends on the dpi
    "hatch.linewidth": 0.6,
    "image.composite_image": False,
}
_UNDATED: dict[str, dict[str, Any]] = {
    "svg": {"Date": None, "Creator": None, "Format": None, "Type": None},
    "pdf": {"CreationDate": None, "Creator": "ethik-widget", "Producer": None},
    "png": {"Software": "ethik-widget"},
}


class Drawing(NamedTuple):
    """What `render` takes."""

    chart: Chart
    kind: str
    dpi: float
    size: Sequence[float] | None


def new_figure(chart: Chart, size: Sequence[float] | None) -> Figure:
    """The figure that a file would show."""
    with _own_settings():
        return Page(chart, size).draw()


def render(chart: Chart, kind: str, dpi: float, size: Sequence[float] | None) -> bytes:
    """The file's content."""
    return render_all([Drawing(chart, kind, dpi, size)])[0]


def render_all(drawings: Sequence[Drawing]) -> list[bytes]:
    """Matplotlib takes a file's settings from nowhere but the `rcParams` of the whole process.

    The main thread borrows those while its caller waits. Any other may run beside a cell that is
    plotting, so it leaves them alone and draws in a process of its own.
    """
    if drawings and threading.current_thread() is not threading.main_thread():
        return _in_another_process(drawings)
    return [_rendered(*one) for one in progress(drawings, len(drawings), "Drawing")]


def _rendered(chart: Chart, kind: str, dpi: float, size: Sequence[float] | None) -> bytes:
    output = io.BytesIO()
    with _own_settings(), warnings.catch_warnings():
        # An SVG keeps the characters that no font here has, for its viewer to draw.
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        page = Page(chart, size, keep_text=kind == "svg")
        if (pixels := page.width * page.height * (dpi / 72) ** 2) > MOST_PIXELS:
            raise ValueError(
                f"this would take {pixels:,.0f} pixels, and the limit is {MOST_PIXELS:,}; "
                "lower dpi or size"
            )
        page.draw().savefig(output, format=kind, dpi=dpi, metadata=_UNDATED[kind])
    return _with_fallback_fonts(output.getvalue()) if kind == "svg" else output.getvalue()


def _in_another_process(drawings: Sequence[Drawing]) -> list[bytes]:
    command = [sys.executable, "-P", "-c", f"import {__name__} as files; files.serve()"]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    with subprocess.Popen(command, stdin=PIPE, stdout=PIPE, env=environment) as child:
        pipes: Any = child
        files = []
        try:
            for drawing in progress(drawings, len(drawings), "Drawing"):
                pickle.dump(drawing, pipes.stdin)
                pipes.stdin.flush()
                if isinstance(answer := pickle.load(pipes.stdout), Exception):
                    raise answer
                files.append(answer)
        finally:
            child.kill()
    return files


def serve() -> None:
    """In that process: each drawing that comes in goes out as a file, or as its error."""
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        try:
            answer: Any = _rendered(*pickle.load(sys.stdin.buffer))
        except ValueError as error:
            answer = error
        pickle.dump(answer, sys.stdout.buffer)
        sys.stdout.buffer.flush()


def _with_fallback_fonts(svg: bytes) -> bytes:
    """Without these, a viewer that lacks DejaVu Sans falls back on a serif."""
    fonts = rb"""(<text style="[^"]*'DejaVu Sans'[^";]*)"""
    return re.sub(fonts, rb"\1, Arial, Helvetica, sans-serif", svg)


@contextmanager
def _own_settings() -> Iterator[None]:
    with LOCK, matplotlib.style.context(["default", _FOR_FILES]):
        yield
