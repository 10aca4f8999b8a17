"""Colours that can be told apart with colour blindness, on a light or a dark page."""

from __future__ import annotations

import colorsys
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ethik_widget.engine.arrays import Floats
from ethik_widget.inputs.table.table import Table

# Okabe and Ito's colours, less the black and yellow that vanish on one theme, then some of
# Paul Tol's, a brown and a violet.
CATEGORIES = (
    *("#1f7fc1", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"),
    *("#999933", "#44aa99", "#aa4499", "#a6761d", "#8a6fd1", "#cc6677"),
)
ACCENT = CATEGORIES[0]
WARNING = "#d9480f"
DOWN, UP = "#3b82c4", "#e07b2a"
# ColorBrewer's RdBu, from low to high.
DIVERGING = (
    *("#2166ac", "#4393c3", "#92c5de", "#d1e5f0", "#f7f7f7"),
    *("#fddbc7", "#f4a582", "#d6604d", "#b2182b"),
)
# For large cells, where zero must differ from the blank page: on a light one, and on a dark one.
DIVERGING_ON_LIGHT = (*DIVERGING[:3], "#c8dcea", "#ececec", "#f8d0ba", *DIVERGING[-3:])
DIVERGING_ON_DARK = (
    *("#8ec7f7", "#559fdc", "#3a74a8", "#365170", "#363a43"),
    *("#6e443f", "#aa523f", "#dd7552", "#f9a97f"),
)
_SEGMENT = "#8a63d2"
# What the roles are in files, which are drawn for white paper.
ON_PAPER = {"ink": "#22262b", "muted": "#6b727c", "paper": "#ffffff"}


def feature_colors(table: Table) -> dict[str, str]:
    """Each feature has its column's colour. Numbers choose first, so they seldom share one."""
    features = sorted(table.features.values(), key=lambda feature: feature.kind != "number")
    columns = dict.fromkeys(feature.column for feature in features)
    # Each round of the palette starts one further on, to spare the first columns a twin.
    turns = (i + i // len(CATEGORIES) for i in range(len(columns)))
    colors = {c: CATEGORIES[turn % len(CATEGORIES)] for c, turn in zip(columns, turns, strict=True)}
    return defaultdict(lambda: _SEGMENT, {one.name: colors[one.column] for one in features})


def series_color(position: int) -> str:
    """The colour of the nth model, class or group; past the palette, hues a golden angle apart."""
    if position < len(CATEGORIES):
        return CATEGORIES[position]
    rgb = colorsys.hls_to_rgb(position * 0.381966 % 1, 0.42 + 0.08 * (position % 3), 0.55)
    return to_hex(np.array(rgb) * 255)


def to_hex(rgb: NDArray[np.generic]) -> str:
    """Three channels in 0…255 as "#rrggbb"."""
    return "#" + "".join(f"{round(float(channel)):02x}" for channel in rgb)


def diverging(scaled: Floats) -> NDArray[np.uint8]:
    """The colours (..., 3) of values in −1…1; NaN takes the colour of zero."""
    return blend(DIVERGING, (np.nan_to_num(scaled) + 1) / 2)


def blend(colors: Sequence[str], along: Floats) -> NDArray[np.uint8]:
    """The colours (..., 3) at fractions of the way through evenly spaced `colors`."""
    stops = np.array([list(bytes.fromhex(color[1:])) for color in colors])
    at = np.linspace(0, 1, len(stops))
    channels = [np.interp(along, at, stops[:, c]) for c in range(3)]
    return np.stack(channels, axis=-1).round().astype(np.uint8)
