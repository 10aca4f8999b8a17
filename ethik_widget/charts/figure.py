"""A chart with its table: what users show, save, or hand to Matplotlib and bqplot."""

from __future__ import annotations

import base64
import copy
import math
import os
import struct
from collections.abc import Callable, Sequence
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import Any

import pandas as pd

from ethik_widget.charts.description import Chart
from ethik_widget.charts.files import to_csv
from ethik_widget.files import write_whole

FORMATS = ("svg", "png", "pdf", "csv")
LONGEST_TITLE = 200

# Takes a function to call with each newer figure, and returns the function that stops the calls.
Follow = Callable[[Callable[["Figure"], None]], Callable[[], None]]


class Figure:
    """A view of an audit. It shows itself in a cell, and needs no browser to be saved.

    Get one from `Audit.figure`, `ImageAudit.figure`, a widget's `figure` or `plot_curves`.

    >>> audit = ew.Audit({"age": range(20, 80)}, np.linspace(0, 1, 60))
    >>> audit.figure("influence", stress={"age": 0.5})
    <Figure: 1 panel, 21 rows of data>
    """

    def __init__(self, chart: Chart, data: pd.DataFrame, *, follow: Follow | None = None) -> None:
        self.chart = chart
        self._data = data
        self._follow = follow

    @property
    def data(self) -> pd.DataFrame:
        """A copy of the numbers that are drawn.

        >>> audit = ew.Audit({"age": range(20, 80)}, np.linspace(0, 1, 60))
        >>> audit.figure(taus=3).data["tau"].tolist()
        [-1.0, 0.0, 1.0]
        """
        return self._data.copy()

    def with_title(self, title: str | None) -> Figure:
        """This figure under a title of yours, wherever it is drawn. None changes nothing.

        >>> figure = ew.Audit({"age": range(20, 80)}, np.linspace(0, 1, 60)).figure()
        >>> b"Older applicants" in figure.with_title("Older applicants").to_bytes("svg")
        True
        """
        if title is None:
            return self
        titled, follow = copy.copy(self), self._follow
        titled.chart = replace(self.chart, title=checked_title(title))
        if follow is not None:
            titled._follow = lambda show: follow(lambda newer: show(newer.with_title(title)))
        return titled

    def save(
        self,
        path: str | os.PathLike[str],
        *,
        dpi: float = 200,
        size: Sequence[float] | None = None,
        title: str | None = None,
    ) -> Path:
        """Write a .svg, .png, .pdf or .csv file, and return its path.

        `size` is (width, height) in inches, and `title` heads the figure; a CSV has neither.
        If saving fails, a file already there stays whole.

        >>> import tempfile
        >>> figure = ew.Audit({"age": range(20, 80)}, np.linspace(0, 1, 60)).figure()
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     figure.save(f"{folder}/age.png", dpi=100, size=(5, 4)).name
        'age.png'
        """
        suffix = Path(path).suffix
        if suffix[1:].lower() not in FORMATS:
            hint = "; a page comes from the widget's own save" if suffix == ".html" else ""
            valid = ", ".join(f".{kind}" for kind in FORMATS)
            raise ValueError(f"cannot save {os.fspath(path)!r}: end it in one of {valid}{hint}")
        return write_whole(path, self.with_title(title).to_bytes(suffix[1:], dpi=dpi, size=size))

    def to_bytes(
        self, format: str, *, dpi: float = 200, size: Sequence[float] | None = None
    ) -> bytes:
        """What `save` would write, for the format "svg", "png", "pdf" or "csv".

        >>> figure = ew.Audit({"age": range(20, 80)}, np.linspace(0, 1, 60)).figure()
        >>> figure.to_bytes("csv")[:18]
        b'feature,tau,target'
        """
        kind = str(format).lower().removeprefix(".")
        if kind not in FORMATS:
            raise ValueError(f"no format {format!r}; choose from {', '.join(FORMATS)}")
        if kind == "csv":
            return to_csv(self._data)
        if not _is_positive(dpi) or dpi < 10:
            raise ValueError(f"dpi must be 10 or more, such as 300, not {dpi!r}")
        from ethik_widget.charts.matplotlib.files import render

        return render(self.chart, kind, dpi, _checked_size(size))

    def to_matplotlib(self, ax: Any = None, *, caption: bool = True) -> Any:
        """Draw into `ax` and return it; a figure of several panels takes as many axes.

        With no `ax`, return a new Matplotlib figure, laid out like the saved files.
        `caption=False` leaves out the lines under the plot, for you to put in your own text.

        >>> figure = ew.Audit({"age": range(20, 80)}, np.linspace(0, 1, 60)).figure()
        >>> figure.to_matplotlib().axes[0].get_xlabel()
        'Mean of age'
        """
        from ethik_widget.charts.matplotlib import axes as mpl_axes
        from ethik_widget.charts.matplotlib import files as mpl_files

        if ax is None:
            chart = self.chart if caption else replace(self.chart, caption=())
            return mpl_files.new_figure(chart, None)
        with mpl_files.LOCK:
            mpl_axes.draw_into(self.chart, ax, caption=caption)
        return ax

    def to_bqplot(self) -> Any:
        """A `bqplot.Figure`, or a box of them for several panels.

        If this figure came from a widget, the marks follow that widget until `close()` is called.

        >>> figure = ew.Audit({"age": range(20, 80)}, np.linspace(0, 1, 60)).figure()
        >>> plot = figure.to_bqplot()
        >>> plot.axes[0].label
        'Mean of age'
        >>> plot.close()
        """
        from ethik_widget.charts.bqplot.chart import draw_chart

        plot = draw_chart(self.chart)
        if self._follow is not None:
            plot.on_close(self._follow(lambda newer: plot.show_chart(newer.chart)))
        return plot

    def show(self) -> None:
        """Show the figure from the middle of a cell, or from a loop.

        >>> ew.Audit({"age": range(20, 80)}, np.linspace(0, 1, 60)).figure().show()
        <Figure: 1 panel, 21 rows of data>
        """
        from IPython.display import display

        display(self)

    def __repr__(self) -> str:
        count = len(self.chart.panels)
        return f"<Figure: {count} panel{'s' * (count != 1)}, {len(self._data):,} rows of data>"

    def _repr_mimebundle_(self, **_: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        # A PNG shows in every host, untrusted notebooks included; twice as dense, it stays sharp.
        png = self.to_bytes("png", dpi=192)
        width, height = struct.unpack(">II", png[16:24])
        bundle = {"image/png": base64.b64encode(png).decode("ascii"), "text/plain": repr(self)}
        return bundle, {"image/png": {"width": width // 2, "height": height // 2}}


def checked_title(title: Any) -> str:
    """On one line; empty for None."""
    if not isinstance(title, str | None):
        raise TypeError(f"title is some text, not {type(title).__name__}")
    if title and len(title) > LONGEST_TITLE:
        raise ValueError(
            f"a title has at most {LONGEST_TITLE} characters, not {len(title):,}; shorten it"
        )
    return " ".join((title or "").split())


def _is_positive(value: Any) -> bool:
    return isinstance(value, Real) and 0 < float(value) < math.inf


def _checked_size(size: Any) -> tuple[float, float] | None:
    if size is None:
        return None
    sides = tuple(size) if hasattr(size, "__iter__") else ()
    if len(sides) != 2 or not all(_is_positive(side) and side <= 100 for side in sides):
        raise ValueError(
            f"size is (width, height) in inches, up to 100 each, such as (7, 4), not {size!r}; "
            "a PNG's pixels are size × dpi"
        )
    return float(sides[0]), float(sides[1])
