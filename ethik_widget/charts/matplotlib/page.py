"""A chart laid out on a Matplotlib figure of its own. Lengths are points."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ethik_widget.charts.description import Axis, Chart, Panel
from ethik_widget.charts.matplotlib.lettering import Lettering, width, wrap
from ethik_widget.charts.matplotlib.panel import Pen, draw_colorbar, draw_legend, draw_panel
from ethik_widget.charts.palette import ON_PAPER

MARGIN = 10.0
GUTTER = 14.0
SMALL, NORMAL, HEADING, TITLE = 8.0, 8.8, 9.0, 11.0
LEADING = 1.3
SWATCH = 4.2 * SMALL  # a legend entry's sample, and the space around it


class Page:
    """Measures a chart's text, gives the panels the room that is left, and draws them."""

    def __init__(
        self, chart: Chart, size: Sequence[float] | None, *, keep_text: bool = False
    ) -> None:
        self.chart = chart = replace(chart, panels=[_stacked(panel) for panel in chart.panels])
        self.pen = Pen(ON_PAPER, Lettering(chart, keep=keep_text), SMALL)
        self.columns = max(min(chart.columns, len(chart.panels)), 1)
        self.rows = math.ceil(len(chart.panels) / self.columns)
        self.width = 72 * (size[0] if size else _natural_width(chart, self.columns))
        room = self.width - 2 * MARGIN
        self.title = wrap(chart.title, TITLE, room, bold=True)
        self.caption = [
            line for text in self.pen.write.caption(chart) for line in wrap(text, SMALL, room)
        ]
        self.legend_columns = _legend_columns(chart, room)
        self._share_width(room)
        self._share_height(size)

    def draw(self) -> Figure:
        """A new figure, which pyplot knows nothing of."""
        chart = self.chart
        self.figure = Figure((self.width / 72, self.height / 72), facecolor="white")
        y = self._write(self.title, MARGIN, MARGIN, TITLE, weight="bold") + 6 * bool(self.title)
        for row, (head, foot) in enumerate(zip(self.heads, self.feet, strict=True)):
            self.plot_height = self.plot_heights[row]
            left = MARGIN
            for column, panel in enumerate(chart.panels[row * self.columns :][: self.columns]):
                left += self.lefts[column]
                self._draw_panel(panel, left, y + head, column)
                left += self.plot_width + self.gutter
            y += head + self.plot_height + foot
        if chart.colorbar:
            length = min(self.width - 6 * MARGIN, 260)
            ax = self._axes((self.width - length) / 2, y, length, 8)
            title = "\n".join(wrap(chart.colorbar.axis.title, NORMAL, self.width - 2 * MARGIN))
            axis = replace(chart.colorbar.axis, title=title)
            draw_colorbar(ax, replace(chart.colorbar, axis=axis), self.pen)
            y += self.colorbar_height
        if chart.legend:
            draw_legend(
                self.figure,
                chart.legend,
                self.pen,
                loc="upper left",
                bbox_to_anchor=(MARGIN / self.width, 1 - y / self.height),
                ncols=self.legend_columns,
                borderaxespad=0,
                borderpad=0,
                columnspacing=1.4,
                labelspacing=0.45,
            )
        bottom = self.height - MARGIN - _height(self.caption, SMALL)
        self._write(self.caption, MARGIN, bottom, SMALL, color="muted")
        return self.figure

    def _share_width(self, room: float) -> None:
        self.lefts = [
            max(map(_left_margin, self.chart.panels[column :: self.columns]), default=0.0)
            if column == 0 or not self.chart.shared_y
            else 0.0
            for column in range(self.columns)
        ]
        guess = (room - sum(self.lefts)) / self.columns - GUTTER
        overhangs = [_overhang(panel.x, guess) for panel in self.chart.panels]
        left, right = np.max([(0.0, 0.0), *overhangs], axis=0)
        self.gutter = max(GUTTER, left + right + 6)
        spare = room - sum(self.lefts) - self.gutter * (self.columns - 1) - max(right - 4, 0)
        self.plot_width = spare / self.columns
        if self.plot_width < 20:
            least = (self.width + (60 - self.plot_width) * self.columns) / 72
            raise ValueError(f"size is too narrow for this figure; give it {least:.1f} inches")

    def _share_height(self, size: Sequence[float] | None) -> None:
        chart = self.chart
        rows = [chart.panels[row * self.columns :][: self.columns] for row in range(self.rows)]
        self.heads = [5 + max(_head_height(*self._head(panel)) for panel in row) for row in rows]
        self.feet = [9 + max(map(self._foot, row)) for row in rows]
        self.colorbar_height = 0.0
        if chart.colorbar:
            title = wrap(chart.colorbar.axis.title, NORMAL, self.width - 2 * MARGIN)
            self.colorbar_height = 32 + _height(title, NORMAL)
        legend = math.ceil(len(chart.legend) / self.legend_columns) * SMALL * 1.5
        fixed = (
            2 * MARGIN
            + (_height(self.title, TITLE) + 6 if self.title else 0)
            + sum(self.heads + self.feet)
            + self.colorbar_height
            + (legend + 5 if legend else 0)
            + _height(self.caption, SMALL)
        )
        heights = np.array([max(map(self._natural_height, row)) for row in rows], float)
        # A list of names is as tall as it is long; other plots are all alike.
        is_list = np.array([all(panel.rows for panel in row) for row in rows], bool)
        self.plot_heights = np.where(is_list, heights, heights[~is_list].max(initial=0))
        if size:
            self.plot_heights *= (72 * size[1] - fixed) / (self.plot_heights.sum() or 1)
            if self.plot_heights.min(initial=14) < 14:
                least = (fixed + 50 * self.rows) / 72
                raise ValueError(f"size is too low for this figure; give it {least:.1f} inches")
        self.height = 72 * size[1] if size else math.ceil(fixed + self.plot_heights.sum())

    def _natural_height(self, panel: Panel) -> float:
        if panel.aspect:
            return min(panel.aspect * self.plot_width, 400)
        if panel.rows:
            return max(panel.rows * 15.0, min(panel.rows * 30.0, 130), 40)
        return min(max(0.58 * self.plot_width, 118), 210)

    def _head(self, panel: Panel) -> tuple[list[str], list[str]]:
        room = self.plot_width + GUTTER / 2
        return wrap(panel.title, HEADING, room, bold=True), wrap(panel.subtitle, SMALL, room)

    def _foot(self, panel: Panel) -> float:
        ticks = max((label.count("\n") + 1 for label in panel.x.labels), default=0)
        title = wrap(panel.x.title, NORMAL, self.plot_width)
        return (
            (ticks * SMALL * LEADING + 5 if ticks else 0) + _height(title, NORMAL) + 4 * bool(title)
        )

    def _draw_panel(self, panel: Panel, left: float, top: float, column: int) -> None:
        y_title = wrap(panel.y.title, NORMAL, self.plot_height + 36)
        if len(y_title) > 2:
            y_title = [y_title[0], y_title[1][:-1] + "…"]
        y = replace(panel.y, title="\n".join(y_title))
        if column and self.chart.shared_y:
            y = replace(y, title="", labels=[""] * len(y.ticks))
        x = replace(panel.x, title="\n".join(wrap(panel.x.title, NORMAL, self.plot_width)))
        plot_width, plot_height = self.plot_width, self.plot_height
        if panel.aspect:
            plot_width = min(plot_width, plot_height / panel.aspect)
            plot_height = plot_width * panel.aspect
        ax = self._axes(left, top, plot_width, plot_height)
        draw_panel(ax, replace(panel, x=x, y=y), self.pen)
        title, subtitle = self._head(panel)
        below = self._write(
            title, left, top - 5 - _head_height(title, subtitle), HEADING, weight="bold"
        )
        self._write(subtitle, left, below, SMALL, color="muted")

    def _axes(self, left: float, top: float, across: float, down: float) -> Axes:
        box = (left, self.height - top - down, across, down)
        scale = (self.width, self.height) * 2
        return self.figure.add_axes(tuple(np.divide(box, scale)), facecolor="none")

    def _write(
        self, lines: list[str], x: float, y: float, size: float, color: str = "ink", **style: Any
    ) -> float:
        """Write from the top down, and return where the text ends."""
        for row, line in enumerate(lines):
            baseline = y + size * (LEADING * row + 0.9)
            self.figure.text(
                x / self.width,
                1 - baseline / self.height,
                self.pen.write(line),
                fontsize=size,
                color=self.pen.color(color),
                **style,
                **self.pen.write.options,
            )
        return y + _height(lines, size)


def _natural_width(chart: Chart, columns: int) -> float:
    """In inches: a page's text block, unless there is one panel, or a crowd of them."""
    if columns > 1:
        pictures = all(panel.aspect for panel in chart.panels)
        return max(7.2, columns * (0.95 if pictures else 2.2))
    if any(panel.rows and not panel.x.ticks for panel in chart.panels):
        return 7.6
    if not any(panel.x.ticks for panel in chart.panels):
        return 4.6
    names = max((_left_margin(panel) for panel in chart.panels), default=0) / 72
    return max(5.6, round(4.4 + names, 1))


def _stacked(panel: Panel) -> Panel:
    """With the bracket of each x label, as in "50.8 (+0.5)", on a second line."""
    labels = [label.replace(" (", "\n(") for label in panel.x.labels]
    return replace(panel, x=replace(panel.x, labels=labels))


def _overhang(axis: Axis, length: float) -> tuple[float, float]:
    """How far tick labels stick out to the left and to the right of an x axis."""
    start, end = axis.domain
    at = (np.array(axis.ticks) - start) / (end - start) * length
    halves = np.array([width(label, SMALL) / 2 for label in axis.labels])
    return (halves - at).max(initial=0.0), (at + halves - length).max(initial=0.0)


def _head_height(title: list[str], subtitle: list[str]) -> float:
    return _height(title, HEADING) + _height(subtitle, SMALL)


def _left_margin(panel: Panel) -> float:
    labels = max((width(label, SMALL) + 6 for label in panel.y.labels), default=0)
    lines = 1 + (width(panel.y.title, NORMAL) > 130) if panel.y.title else 0
    return labels + (lines * NORMAL * LEADING + 5 if lines else 0)


def _legend_columns(chart: Chart, room: float) -> int:
    widths = np.array([width(entry.label, SMALL) + SWATCH for entry in chart.legend])
    counts = range(len(widths), 1, -1)
    fitting = (n for n in counts if sum(map(max, np.array_split(widths, n))) <= room)
    most = next(fitting, 1)
    return math.ceil(len(widths) / math.ceil(len(widths) / most)) if len(widths) else 1


def _height(lines: Sequence[str], size: float) -> float:
    return len(lines) * size * LEADING
