"""A picture of the widget, stored in the notebook for when there is no kernel to draw it.

It is an output of its own: a notebook that is reopened shows only "model not found" for the
widget's output, whatever else that holds. `js/src/picture.css` hides it under a live widget.
"""

import asyncio
import base64
import os
import struct
import sys
import time
import weakref
import zlib
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from IPython.core.getipython import get_ipython
from IPython.display import display

from ethik_widget.widget.wire import explain

# Seconds that the widget must rest before its picture is drawn, so as not to slow a drag.
REST = 2.0
# Written into the PNG where base64 spells it in a fixed way, which the style sheet looks for.
MARK = b"Source\0stand-in for a widget"
NOTICE = "A snapshot, which does not follow the sliders. Run the cell again to get them back."
WIDEST = 1000
_HEADER_END = 33

Output = tuple[dict[str, Any], dict[str, Any]]

# The event loop holds its tasks only weakly.
_painters: set[asyncio.Task[None]] = set()


def display_with_picture(widget: Any) -> None:
    """Show the widget, then its picture where the host both stores and can hide one."""
    bundle, kernel = widget._repr_mimebundle_(), getattr(get_ipython(), "kernel", None)
    if kernel is None or bundle is None or widget.comm is None or _host_takes_no_picture():
        _show(bundle)
        return
    data, metadata = bundle if isinstance(bundle, tuple) else (bundle, {})
    # An export would print the repr of the first state above the picture of the last.
    _show(({**data, "text/plain": ""}, metadata))
    if _is_attended(kernel):
        widget._picture_tab = ""
        widget.observe(LivePicture(widget).postpone)
    else:
        _show(_picture(lambda: _prepare(widget)()))


class LivePicture:
    """An output that is redrawn each time the widget comes to rest."""

    def __init__(self, widget: Any) -> None:
        self._widget = weakref.ref(widget)
        self._loop = asyncio.get_running_loop()
        self._handle = _show(_output(_blank_png()), display_id=True)
        self._rest = REST
        self._due: float | None = None
        self.postpone()

    def postpone(self, _change: object = None) -> None:
        """Called on every change, from any thread."""
        if not self._loop.is_closed():
            self._loop.call_soon_threadsafe(self._schedule)

    def _schedule(self) -> None:
        if self._due is None:
            task = self._loop.create_task(self._paint_at_rest())
            _painters.add(task)
            task.add_done_callback(_painters.discard)
        self._due = time.monotonic() + self._rest

    async def _paint_at_rest(self) -> None:
        while (due := self._due) is not None:
            await asyncio.sleep(due - time.monotonic())
            if due == self._due:
                await self._paint(due)
            if due == self._due:
                self._due = None

    async def _paint(self, due: float) -> None:
        widget = self._widget()
        if widget is None or widget.comm is None:
            return
        # The numbers may take long, so they go on a thread. The drawing stays here, between
        # cells, since Matplotlib's settings are shared with the user's own plots.
        start = time.monotonic()
        prepared = self._loop.run_in_executor(None, _prepare, widget)
        await asyncio.wait([prepared])
        self._rest = max(REST, 2 * (time.monotonic() - start))
        if prepared.exception() or due == self._due:
            data, metadata = _picture(lambda: prepared.result()())
            self._handle.update(data, metadata=metadata, raw=True)


def _prepare(widget: Any) -> Callable[[], bytes]:
    """Compute the picture's chart, and return the function that draws it."""
    chart = widget._picture_chart()

    def draw() -> bytes:
        from ethik_widget.charts.matplotlib.files import render

        return render(replace(chart, caption=[*chart.caption, NOTICE]), "png", 110, None)

    return draw


def _picture(draw: Callable[[], bytes]) -> Output:
    try:
        return _output(draw())
    except Exception as error:  # The widget itself may be fine, so the cell must not fail.
        return {"text/plain": f"No picture of this widget is stored: {explain(error)}"}, {}


def _output(png: bytes) -> Output:
    marked = png[:_HEADER_END] + _chunk(b"tEXt", MARK) + png[_HEADER_END:]
    width = min(WIDEST, int.from_bytes(png[16:20]))
    data = {"image/png": base64.b64encode(marked).decode(), "text/plain": "<picture of the widget>"}
    return data, {"image/png": {"width": width}}


def _blank_png() -> bytes:
    """One transparent pixel, which keeps the picture's place."""
    header = _chunk(b"IHDR", struct.pack(">IIBBBBB", 1, 1, 8, 6, 0, 0, 0))
    pixel = _chunk(b"IDAT", zlib.compress(bytes(5)))
    return b"\x89PNG\r\n\x1a\n" + header + pixel + _chunk(b"IEND", b"")


def _chunk(kind: bytes, content: bytes) -> bytes:
    return len(content).to_bytes(4) + kind + content + zlib.crc32(kind + content).to_bytes(4)


def _show(output: Any, **options: Any) -> Any:
    if output is None:  # A widget that is closed.
        return None
    data, metadata = output if isinstance(output, tuple) else (output, {})
    return display(data, metadata=metadata, raw=True, **options)


def _is_attended(kernel: Any) -> bool:
    """nbconvert and papermill take no typed input, and stop the kernel after the last cell."""
    try:
        asyncio.get_running_loop()
        return bool(kernel.get_parent()["content"].get("allow_stdin", True))
    except (RuntimeError, AttributeError, KeyError):
        return False


def _host_takes_no_picture() -> bool:
    """Voilà stores nothing; VS Code and Colab lay outputs out so that it might show twice."""
    return (
        os.environ.get("SERVER_SOFTWARE", "").startswith("voila")
        or "google.colab" in sys.modules
        or "__vsc_ipynb_file__" in getattr(get_ipython(), "user_ns", ())
    )
