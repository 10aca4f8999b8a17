"""A chart as the bytes of an SVG, a PDF or a PNG: the same whatever the user's Matplotlib style."""

from __future__ import annotations

import io
import re
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from ethik_widget.charts.description import Chart
from ethik_widget.charts.matplotlib.page import Page

MOST_PIXELS = 100_000_000

# Matplotlib's fonts and settings are shared by all threads.
LOCK = threading.RLock()

_FOR_FILES = {
    "svg.fonttype": "none",
    "svg.hashsalt": "ethik-widget",
    "pdf.fonttype": 42,  # TrueType: text can be searched, and journals refuse Type 3
    "text.hinting": "no_hinting",  # or the width of text depends on the dpi
    "hatch.linewidth": 0.6,
    "image.composite_image": False,
}
_NOT_STYLE = ("backend", "interactive", "toolbar", "timezone", "webagg", "keymap", "animation")
_UNDATED: dict[str, dict[str, Any]] = {
    "svg": {"Date": None, "Creator": None, "Format": None, "Type": None},
    "pdf": {"CreationDate": None, "Creator": "ethik-widget", "Producer": None},
    "png": {"Software": "ethik-widget"},
}


def new_figure(chart: Chart, size: Sequence[float] | None) -> Figure:
    """The figure that a file would show."""
    with _own_settings():
        return Page(chart, size).draw()


def render(chart: Chart, kind: str, dpi: float, size: Sequence[float] | None) -> bytes:
    """The file's content."""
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


def _with_fallback_fonts(svg: bytes) -> bytes:
    """Without these, a viewer that lacks DejaVu Sans falls back on a serif."""
    fonts = rb"""(<text style="[^"]*'DejaVu Sans'[^";]*)"""
    return re.sub(fonts, rb"\1, Arial, Helvetica, sans-serif", svg)


@contextmanager
def _own_settings() -> Iterator[None]:
    """Matplotlib takes these from nowhere but its global settings, so they are lent and put back.

    Unlike `rc_context`, this touches only the settings that differ, and so cannot undo a change
    that another thread makes to the others meanwhile.
    """
    settings: Any = matplotlib.rcParams
    defaults: Any = matplotlib.rcParamsDefault
    with LOCK:
        wanted = {key: defaults[key] for key in defaults if not key.startswith(_NOT_STYLE)}
        wanted |= _FOR_FILES
        theirs = {key: settings[key] for key in wanted if settings[key] != wanted[key]}
        try:
            settings.update({key: wanted[key] for key in theirs})
            yield
        finally:
            settings.update(theirs)
