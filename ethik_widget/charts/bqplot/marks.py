"""Each kind of mark as a native bqplot mark: its class, and the values of its traits."""

from __future__ import annotations

import io
from collections.abc import Iterator, Sequence
from typing import Any

import bqplot
import ipywidgets
import numpy as np
import traitlets
from PIL import Image

from ethik_widget.charts.description import Band, Bars, Line, Mark, Panel, Points, Rule, Text

Native = tuple[type, dict[str, Any]]


def _themed(variable: str, plain: str) -> str:
    """JupyterLab's colour of this name. ipywidgets 7 refuses variables, and gets `plain`."""
    try:
        return ipywidgets.Color().validate(None, f"var({variable}, {plain})")
    except traitlets.TraitError:
        return plain


_ROLES = {
    "ink": _themed("--jp-content-font-color1", "#6f7782"),  # A grey for light and dark alike.
    "muted": "#808791",
    "paper": _themed("--jp-layout-color0", "#ffffff"),
}


def css(color: str) -> str:
    """A colour that follows the notebook's theme."""
    return _ROLES.get(color, color)


def native_marks(panel: Panel) -> Iterator[tuple[str, Native]]:
    """The panel's marks by id, and over them an unseen one that carries the hover text."""
    for mark in panel.marks:
        yield mark.id, _native(mark, panel)
    spots = [spot for mark in panel.marks for spot in _hover_spots(mark)]
    if spots:
        x, y, texts = zip(*spots, strict=True)
        traits = {"x": np.array(x), "y": np.array(y), "names": np.array(texts, dtype=str)}
        unseen = {"display_names": False, "names_unique": False, "opacities": [0.0]}
        yield "hover", (bqplot.Scatter, {**traits, **unseen, "default_size": 300})


def label(x: Any, y: Any, texts: Sequence[str], colors: Sequence[str], **traits: Any) -> Native:
    """Small text, which may lie outside the plotting area."""
    return bqplot.Label, {
        "x": np.asarray(x, dtype=float),
        "y": np.asarray(y, dtype=float),
        "text": np.array(texts, dtype=str),
        "colors": [css(color) for color in colors],
        "default_size": 11,
        "font_weight": "normal",
        "apply_clip": False,
        **traits,
    }


def _native(mark: Mark, panel: Panel) -> Native:
    if isinstance(mark, Line):
        return _stroke(mark, mark.x, mark.y)
    if isinstance(mark, Rule):
        at = [mark.value] * 2
        return _stroke(mark, *((at, panel.y.domain) if mark.axis == "x" else (panel.x.domain, at)))
    if isinstance(mark, Band):
        return _band(mark)
    if isinstance(mark, Bars):
        return _bars(mark, alone=sum(isinstance(other, Bars) for other in panel.marks) == 1)
    if isinstance(mark, Points):
        shown = np.flatnonzero(np.isfinite(mark.x + mark.y)).tolist()
        shape = {"triangle": "triangle-up"}.get(mark.shape, mark.shape)
        return bqplot.Scatter, {
            "x": mark.x[shown],
            "y": mark.y[shown],
            "colors": [css(mark.colors[i]) for i in shown] or [css("ink")],
            "marker": shape,
            "default_size": round(0.7 * mark.size**2),
            "fill": mark.filled,
            "apply_clip": False,
        }
    if isinstance(mark, Text):
        offset = {"start": 4, "middle": 0, "end": -4}[mark.anchor]
        return label(mark.x, mark.y, mark.texts, [mark.color], align=mark.anchor, x_offset=offset)
    left, right, bottom, top = mark.extent
    # Browsers smooth a small picture as they stretch it, so it is enlarged here, cell by cell.
    zoom = max(400 // max(mark.width, mark.height), 1)
    png = io.BytesIO()
    Image.fromarray(mark.rgba.repeat(zoom, axis=0).repeat(zoom, axis=1)).save(png, "png")
    corners = {"x": np.array([left, right], float), "y": np.array([bottom, top], float)}
    return bqplot.Image, {"image": png.getvalue(), **corners}


def _stroke(mark: Line | Rule, x: Any, y: Any) -> Native:
    return bqplot.Lines, {
        "x": np.asarray(x, dtype=float),
        "y": np.asarray(y, dtype=float),
        "colors": [css(mark.color)],
        "stroke_width": mark.width,
        "line_style": mark.dash,
        "opacities": [mark.opacity],
    }


def _band(band: Band) -> Native:
    """One outline per unbroken stretch. bqplot has no hatching, so a dotted edge stands for it."""
    known = np.flatnonzero(np.isfinite(band.x + band.low + band.high))
    runs = np.split(known, np.flatnonzero(np.diff(known) > 1) + 1) if known.size else []
    # All outlines must have one length, so the shorter ones dwell on their last point.
    runs = [np.pad(run, (0, len(band.x) - len(run)), mode="edge") for run in runs]
    x = np.array([np.r_[band.x[run], band.x[run[::-1]]] for run in runs])
    y = np.array([np.r_[band.low[run], band.high[run[::-1]]] for run in runs])
    kind, traits = _polygons(x, y, [band.color] * len(runs), 0.05 if band.hatched else band.opacity)
    return kind, traits | ({"stroke_width": 1.0, "line_style": "dotted"} if band.hatched else {})


def _bars(bars: Bars, *, alone: bool) -> Native:
    rows, thickness = (bars.y0 + bars.y1) / 2, np.abs(bars.y1 - bars.y0)
    # bqplot's own bars share a base and fill evenly spaced rows; any others are polygons.
    evenly = len(rows) > 2 and np.allclose(np.diff(rows), 1)
    if alone and evenly and bars.filled and not bars.x0.any():
        return bqplot.Bars, {
            "x": rows,
            "y": np.nan_to_num(bars.x1),
            "orientation": "horizontal",
            "colors": [css(color) for color in bars.colors],
            "opacities": [bars.opacity] * len(rows),
            "padding": float(np.clip(1 - thickness[0], 0, 0.9)),
        }
    x = np.stack([bars.x0, bars.x1, bars.x1, bars.x0], axis=1)
    y = np.stack([bars.y0, bars.y0, bars.y1, bars.y1], axis=1)
    kind, traits = _polygons(x, y, bars.colors, bars.opacity if bars.filled else 0.0)
    return kind, traits | ({} if bars.filled else {"stroke_width": 1.5})


def _polygons(x: Any, y: Any, colors: Sequence[str], opacity: float) -> Native:
    fills = [css(color) for color in colors] or [css("ink")]
    return bqplot.Lines, {
        "x": x,
        "y": y,
        "close_path": True,
        "fill": "inside",
        "colors": fills,
        "fill_colors": fills,
        "fill_opacities": [opacity] * len(fills),
        "stroke_width": 0.0,
        "line_style": "solid",
    }


def _hover_spots(mark: Mark) -> list[tuple[float, float, str]]:
    if isinstance(mark, Line | Points):
        spots = zip(mark.x, mark.y, mark.hover, strict=False)
    elif isinstance(mark, Bars):
        spots = zip((mark.x0 + mark.x1) / 2, (mark.y0 + mark.y1) / 2, mark.hover, strict=False)
    else:
        return []
    return [(x, y, text.replace("\n", " · ")) for x, y, text in spots if np.isfinite(x + y)]
