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
    # An SVG keeps the characters that no font here has, for its viewer to draw. The filter is for
    # this module alone and stays, since `catch_warnings` would undo other threads' filters.
    missing = "Glyph .* missing from|Matplotlib currently does not"
    warnings.filterwarnings("ignore", missing, module=__name__)
    with _own_settings():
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


class _SettingsByThread(matplotlib.RcParams):
    """Gives the files' settings to the thread `drawer`, and the user's own to every other."""

    drawer: int | None = None

    def __getitem__(self, key: Any) -> Any:
        if threading.get_ident() != _SettingsByThread.drawer or key.startswith(_NOT_STYLE):
            return matplotlib.RcParams.__getitem__(self, key)
        return _FOR_FILES[key] if key in _FOR_FILES else matplotlib.rcParamsDefault[key]


@contextmanager
def _own_settings() -> Iterator[None]:
    """Have this thread alone read the files' settings, while no stored setting changes.

    Matplotlib takes them from nowhere but `rcParams`. `rc_context` would write to that, and so
    restyle whatever a cell plots while the widget's worker thread exports.
    """
    settings = matplotlib.rcParams
    with LOCK:
        usual = type(settings)
        _SettingsByThread.drawer = threading.get_ident()
        settings.__class__ = _SettingsByThread
        try:
            yield
        finally:
            settings.__class__ = usual
