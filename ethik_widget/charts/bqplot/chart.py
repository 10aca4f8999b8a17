"""A chart as bqplot figures, whose widgets are kept and changed when the chart changes."""

from __future__ import annotations

import textwrap
import threading
from collections.abc import Callable, Iterator
from typing import Any

import bqplot
import ipywidgets
import numpy as np

from ethik_widget.charts.bqplot.marks import Native, label, native_marks
from ethik_widget.charts.description import Axis, Chart, ColorBar, LegendEntry, Panel
from ethik_widget.charts.palette import blend, to_hex

LINE = 15  # pixels for a line of small text
CHARACTER = 6.6
PICTURES = 560  # pixels for the heights of one row of heatmaps, added up
LETTERS = 84  # in a line of the caption
_BLANK = Panel("notes", Axis((0, 1)), Axis((0, 1)), ())
_SAMPLES = {
    **{"solid": "━━", "dashed": "╸╸╸", "dotted": "····", "band": "▒▒", "bar": "██"},
    **{"circle": "●", "square": "■", "diamond": "◆", "triangle": "▲", "cross": "✚"},
}
# bqplot 0.13 takes an axis's direction from its side; before, it had to be told.
_UPRIGHT = {"orientation": "vertical"} if "orientation" in bqplot.Axis.class_traits() else {}
_HOLLOW = {"●": "○", "■": "□", "◆": "◇", "▲": "△"}


class _Closable:
    """Closing lets go of whatever was being followed, and of every widget made on the way."""

    _stops: tuple[Callable[[], None], ...] = ()
    _open = False
    # Widgets are changed from the kernel's threads, and may be closed from another.
    _lock = threading.RLock()

    def on_close(self, stop: Callable[[], None]) -> None:
        self._stops = (*self._stops, stop)

    def show_chart(self, chart: Chart) -> None:
        with self._lock:
            if self._open:
                self._show(chart)

    def close(self) -> None:
        with self._lock:
            stops, self._stops = self._stops, ()
            parts, self._open = self._parts() if self._open else [], False
        for stop in stops:
            stop()
        super().close()  # type: ignore[misc]
        for part in parts:
            _release(part)

    def _show(self, chart: Chart) -> None:
        raise NotImplementedError

    def _parts(self) -> list[Any]:
        raise NotImplementedError


class PanelFigure(_Closable, bqplot.Figure):
    """One panel; or a whole chart of one panel, with its legend and caption underneath."""

    def __init__(self) -> None:
        self._scales = {name: bqplot.LinearScale(allow_padding=False) for name in "xy"}
        self._marks: dict[str, Any] = {}
        self._panel_id: str | None = None
        axes = [
            bqplot.Axis(scale=self._scales["x"], label_offset="34px"),
            bqplot.Axis(scale=self._scales["y"], side="left", **_UPRIGHT),
        ]
        style = {"font-size": "12px"}
        super().__init__(axes=axes, padding_y=0, max_aspect_ratio=1e4, title_style=style)
        self.layout.max_width = "760px"
        self._open = True

    def show_panel(self, panel: Panel, notes: Chart | None = None, *, columns: int = 1) -> None:
        """`notes` is the chart whose legend and caption go below."""
        self._panel_id = panel.id
        names = round(CHARACTER * max(map(len, panel.y.labels), default=0))
        for native, axis in zip(self.axes, (panel.x, panel.y), strict=False):
            _show_axis(native, axis)
        self.axes[1].label_offset = f"{names + 18}px"
        below = 48 if panel.x.ticks else 4
        plot = 2 if panel is _BLANK else 22 * max(panel.rows, 3) if panel.rows else 220
        plot = min(300, PICTURES // columns) if panel.aspect else plot
        letters = max(int(plot / panel.aspect / CHARACTER), 30) if panel.aspect else LETTERS
        footer = list(_footer(notes, below, -names if panel.rows else 0, letters)) if notes else []
        subtitle = label([0.5], [1], [panel.subtitle], ["muted"], align="middle", y_offset=-9)
        around = dict(footer) | ({"subtitle": subtitle} if panel.subtitle else {})
        self._show_marks(dict(native_marks(panel)), around)
        margin = {
            "top": 4 if panel is _BLANK else 68 if panel.subtitle else 34,
            "bottom": below + LINE * len(footer) + 4,
            "left": names + (36 if panel.y.title else 14),
            "right": 16,
        }
        height = margin["top"] + plot + margin["bottom"]
        if panel.aspect:
            # bqplot's ratio is that of the whole figure, margins included.
            ratio = (margin["left"] + plot / panel.aspect + margin["right"]) / height
            limits = {"min_aspect_ratio": ratio, "max_aspect_ratio": ratio}
            with self.hold_trait_notifications():
                _set(self, **limits)
        title = panel.title or (notes.title if notes and panel is not _BLANK else "")
        _set(self, title=title, fig_margin=margin)
        _set(self.layout, height=f"{height}px", min_width="0")

    def _show(self, chart: Chart) -> None:
        # One figure cannot become a box, so it stays with its panel while the chart has it.
        same = (panel for panel in chart.panels if panel.id == self._panel_id)
        self.show_panel(next(same, chart.panels[0] if chart.panels else _BLANK), chart)

    def _show_marks(self, plotted: dict[str, Native], notes: dict[str, Native]) -> None:
        old, new = dict(self._marks), {}
        for key, (kind, traits) in (plotted | notes).items():
            if type(old.get(key)) is kind:
                new[key] = old.pop(key)
                _update(new[key], traits)
                continue
            if kind is bqplot.Image:
                traits["image"] = ipywidgets.Image(value=traits["image"])
            if key == "hover":
                traits["tooltip"] = bqplot.Tooltip(fields=["name"], show_labels=False)
            scales = self._scales if key in plotted else {}
            if kind is bqplot.Bars:
                scales = {"x": self._scales["y"], "y": self._scales["x"]}
            new[key] = kind(scales=scales, **traits)
        self._marks = new
        _set(self, marks=list(new.values()))
        for mark in old.values():
            _release(mark)

    def _parts(self) -> list[Any]:
        own = (self.scale_x, self.scale_y, self.layout)
        return [*self._marks.values(), *self.axes, *self._scales.values(), *own]


class ChartBox(_Closable, ipywidgets.GridBox):
    """A figure for each panel, then a low one with the legend and the caption."""

    def __init__(self) -> None:
        self._figures: dict[str, PanelFigure] = {}
        self._notes = PanelFigure()
        self._notes.layout.grid_area = "auto / 1 / auto / -1"
        super().__init__()
        self._open = True

    def _show(self, chart: Chart) -> None:
        old, columns = dict(self._figures), max(min(chart.columns, len(chart.panels)), 1)
        self._figures = {
            panel.id: old.pop(panel.id) if panel.id in old else PanelFigure()
            for panel in chart.panels
        }
        for panel in chart.panels:
            self._figures[panel.id].show_panel(panel, columns=columns)
        self._notes.show_panel(_BLANK, chart)
        _set(self.layout, grid_template_columns=f"repeat({columns}, minmax(0, 1fr))")
        _set(self, children=(*self._figures.values(), self._notes))
        for figure in old.values():
            figure.close()

    def _parts(self) -> list[Any]:
        return [*self._figures.values(), self._notes, self.layout]


def draw_chart(chart: Chart) -> PanelFigure | ChartBox:
    """A figure for one panel, and a box for any other number."""
    plot = PanelFigure() if len(chart.panels) == 1 else ChartBox()
    plot.show_chart(chart)
    return plot


def _show_axis(native: Any, axis: Axis) -> None:
    labels = {
        _as_javascript(tick): text.replace("\n", " · ")
        for tick, text in zip(axis.ticks, axis.labels, strict=True)
    }
    relabelled = labels != native.tick_labels
    _set(
        native,
        visible=bool(axis.ticks),
        label=axis.title,
        tick_labels=labels,
        tick_style={"font-size": "11px"},
        grid_lines="solid" if axis.grid else "none",
    )
    first, last = axis.domain
    _set(native.scale, min=min(first, last), max=max(first, last), reverse=bool(first > last))
    if relabelled:
        # bqplot writes its ticks a frame after they are set, with the labels that it had then. So
        # they follow the labels, and are set again by a limit on their count that never binds.
        limit = len(labels) + 2
        limit += limit == native.num_ticks
        _set(native, tick_values=np.array(axis.ticks, dtype=float), num_ticks=limit)


def _as_javascript(number: float) -> str:
    """The text by which bqplot looks up a tick's label: 0.00001, where Python writes 1e-05."""
    if number == 0 or 1e-6 <= abs(number) < 1e21:
        return np.format_float_positional(number + 0.0, trim="-")
    return np.format_float_scientific(number, trim="-", exp_digits=1)


def _footer(chart: Chart, below: int, left: int, letters: int) -> Iterator[tuple[str, Native]]:
    """Lines of the legend, then of the caption, placed from the plot's lower left corner."""
    lines = list(_colorbar_lines(chart.colorbar)) if chart.colorbar else []
    entries = [
        (f"{_sample(e)} {e.label}", e.color if e.opacity > 0.5 else "muted") for e in chart.legend
    ]
    columns = max(min(letters // max((len(text) + 2 for text, _ in entries), default=1), 6), 1)
    for start in range(0, len(entries), columns):
        texts, colors = zip(*entries[start : start + columns], strict=True)
        lines.append((np.arange(len(texts)) / columns, texts, colors, "start"))
    for text in chart.caption:
        lines += [([0.0], [line], ["muted"], "start") for line in textwrap.wrap(text, letters)]
    for row, (x, texts, colors, align) in enumerate(lines):
        place = {"x_offset": left, "y_offset": below + LINE * row + 8, "align": align}
        yield f"note:{row}", label(x, np.zeros(len(x)), texts, colors, **place)


def _colorbar_lines(bar: ColorBar) -> Iterator[tuple[Any, Any, Any, str]]:
    """bqplot's colour axis chooses its own ticks, so the bar is a row of coloured blocks."""
    along, (start, end) = np.linspace(0, 1, 150), bar.axis.domain
    colors = [to_hex(color) for color in blend(bar.colors, along)]
    yield 0.2 + 0.6 * along, ["█"] * along.size, colors, "middle"
    ticks = (np.array(bar.axis.ticks) - start) / (end - start)
    yield 0.2 + 0.6 * ticks, bar.axis.labels, ["ink"], "middle"
    yield [0.5], [bar.axis.title], ["ink"], "middle"


def _sample(entry: LegendEntry) -> str:
    sample = _SAMPLES[{"line": entry.dash, "point": entry.shape}.get(entry.swatch, entry.swatch)]
    return "⬚" if entry.hatched else sample if entry.filled else _HOLLOW.get(sample, "▭")


def _update(mark: Any, traits: dict[str, Any]) -> None:
    if not isinstance(mark, bqplot.Image):
        return _set(mark, **traits)
    # bqplot redraws when it is given another picture, but not when the one that it has changes.
    old, png = mark.image, traits.pop("image")
    if bytes(old.value) != png:
        _set(mark, image=ipywidgets.Image(value=png), **traits)
        _release(old)


def _set(widget: Any, **traits: Any) -> None:
    """Send what has changed, in one message."""
    with widget.hold_sync():
        for name, value in traits.items():
            now = getattr(widget, name)
            if isinstance(value, np.ndarray):
                same = np.array_equal(now, value, equal_nan=value.dtype.kind == "f")
            else:
                same = now == value
            if not same:
                setattr(widget, name, value)


def _release(widget: Any) -> None:
    for name in ("image", "tooltip", "layout"):
        if isinstance(part := getattr(widget, name, None), ipywidgets.Widget):
            _release(part)
    widget.close()
