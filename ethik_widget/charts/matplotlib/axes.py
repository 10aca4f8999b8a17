"""A chart drawn into the user's own Matplotlib axes."""

from __future__ import annotations

from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes

from ethik_widget.charts.description import Chart
from ethik_widget.charts.matplotlib.lettering import Lettering, wrap
from ethik_widget.charts.matplotlib.panel import Pen, draw_colorbar, draw_legend, draw_panel


def draw_into(chart: Chart, given: Any, *, caption: bool) -> None:
    """Draw each panel in one of the user's axes, in the colours and sizes of their style."""
    axes = list(np.ravel(np.asarray(given, dtype=object)))
    if not all(isinstance(ax, Axes) for ax in axes):
        raise TypeError(f"ax must be a Matplotlib axes or several, not {type(given).__name__}")
    count = len(chart.panels)
    if len(axes) < count:
        raise ValueError(
            f"this figure has {count} panels, but got {len(axes)} axes; pass one for each, as from "
            f"plt.subplots(1, {count}), or ask for a single panel (one feature or class, or "
            "overlay=True), or pass none to get a new figure"
        )
    settings = matplotlib.rcParams
    paper = axes[0].get_facecolor()
    roles = {"ink": settings["text.color"], "muted": "#808791", "paper": paper if paper[3] else "w"}
    pen = Pen(roles, Lettering(chart), 0.85 * settings["font.size"])
    for ax, panel in zip(axes, chart.panels, strict=False):
        draw_panel(ax, panel, pen)
        title = "\n".join(filter(None, (panel.title or chart.title, panel.subtitle)))
        ax.set_title(pen.write(title), fontsize=1.15 * pen.size, **pen.write.options)
    last = axes[count - 1]
    if chart.legend:
        # A heatmap has no empty corner.
        above = {"loc": "lower right", "bbox_to_anchor": (1, 1), "borderaxespad": 0}
        draw_legend(last, chart.legend, pen, **(above if chart.colorbar else {"loc": "best"}))
    under = last
    if chart.colorbar:
        under = last.inset_axes((0, -0.3 if chart.panels[-1].x.ticks else -0.1, 1, 0.04))
        draw_colorbar(under, chart.colorbar, pen)
    if caption and (texts := pen.write.caption(chart)):
        room = max(last.get_window_extent().width * 72 / last.figure.dpi, 120)
        lines = [line for text in texts for line in wrap(text, 0.85 * pen.size, room)]
        last.annotate(
            pen.write("\n".join(lines)),
            (0, 0),
            (0, -6),
            xycoords=(last, under.xaxis.label),
            textcoords="offset points",
            va="top",
            fontsize=0.85 * pen.size,
            color=roles["muted"],
            **pen.write.options,
        )
