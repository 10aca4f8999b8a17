"""This project's figure, with the calls and options that ethik's users know from Plotly."""

import colorsys
import math
import os
import re
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ethik_widget.charts import palette
from ethik_widget.charts.axes import value_axis
from ethik_widget.charts.description import Axis, Chart
from ethik_widget.charts.figure import Figure
from ethik_widget.files import write_whole
from ethik_widget.inputs.names import unknown

# CSS pixels to the inch.
_DPI = 96
_CSS_FUNCTION = re.compile(r"(rgb|hsl)a?\(\s*([\d.]+)[,\s]+([\d.]+)%?[,\s]+([\d.]+)%?.*\)")
_RAMP = 65


class ExplainerFigure(Figure):
    """A `Figure` that has Plotly's `write_image`, and a size in pixels."""

    def __init__(self, chart: Chart, data: pd.DataFrame, size: Any = None) -> None:
        super().__init__(chart, data)
        self._inches = None if size is None else _inches(size)

    def to_bytes(
        self, format: str, *, dpi: float = 200, size: Sequence[float] | None = None
    ) -> bytes:
        """As for any `Figure`, but by default at the size that the plot was given.

        >>> ew.RegressionExplainer().plot_influence(range(50), range(50)).to_bytes("pdf")[:4]
        b'%PDF'
        """
        return super().to_bytes(format, dpi=dpi, size=self._inches if size is None else size)

    def write_image(
        self,
        file: Any,
        format: str | None = None,
        scale: float | None = None,
        width: float | None = None,
        height: float | None = None,
    ) -> None:
        """Write a PNG, SVG or PDF to a path or an open file; `scale` multiplies a PNG's pixels.

        >>> ew.RegressionExplainer().plot_influence(range(50), range(50)).write_image("curve.svg")
        """
        size = self._inches
        if width or height:
            own = np.multiply(size, _DPI) if size else (700, 500)
            size = _inches((width or own[0], height or own[1]))
        is_open = hasattr(file, "write")
        kind = format or ("png" if is_open else os.path.splitext(file)[1] or "png")
        content = self.to_bytes(kind, dpi=_DPI * (scale or 1), size=size)
        if is_open:
            file.write(content)
        else:
            write_whole(file, content)

    def show(self, *renderer: Any, **options: Any) -> None:
        """Show the figure. Plotly's renderers and options are accepted, and change nothing.

        >>> ew.RegressionExplainer().plot_influence(range(50), range(50)).show()
        <Figure: 1 panel, 41 rows of data>
        """
        super().show()


def ranged_axis(values: Any, unit: str, title: str, limits: Any, **options: Any) -> Axis:
    """An axis around the values, or over exactly the user's `limits`."""
    if limits is None:
        return value_axis(values, unit, title, **options)
    if not _is_pair(limits) or not limits[0] < limits[1]:
        raise ValueError(f"a range is [low, high], such as [0, 1], not {limits!r}")
    return value_axis(limits, unit, title, grid=options.get("grid", False), margin=0)


def chosen_colors(colors: Any, names: Sequence[Any], defaults: Sequence[str]) -> list[str]:
    """A colour per name, from one colour, a list in the same order, or a dict by name."""
    if isinstance(colors, Mapping):
        asked = [colors.get(name) for name in names]
    elif colors is None or isinstance(colors, str):
        asked = [colors] * len(names)
    else:
        asked = [*colors, *[None] * len(names)]
    return [own if c is None else _to_hex(c) for c, own in zip(asked, defaults, strict=False)]


def color_ramp(colorscale: Any) -> list[str]:
    """Evenly spaced colours, from a scale's name, its colours, or [position, colour] pairs."""
    from matplotlib import colormaps
    from matplotlib.colors import LinearSegmentedColormap, to_hex

    if colorscale is None or isinstance(colorscale, str):
        names = {name.lower(): name for name in colormaps}
        asked = (colorscale or "blues").lower()
        if asked not in names:
            raise unknown("colorscale", colorscale, colormaps)
        scale = colormaps[names[asked]]
    else:
        stops: Any = [
            _to_hex(stop) if isinstance(stop, str) else (stop[0], _to_hex(stop[1]))
            for stop in colorscale
        ]
        scale = LinearSegmentedColormap.from_list("given", stops)
    return [to_hex(color) for color in scale(np.linspace(0, 1, _RAMP))]


def grid_columns(panels: int) -> int:
    return panels if panels <= 3 else 2 if panels == 4 else 3


def _to_hex(color: Any) -> str:
    from matplotlib.colors import to_hex

    if isinstance(color, str) and (found := _CSS_FUNCTION.fullmatch(color.strip())):
        a, b, c = map(float, found.groups()[1:])
        hsl = np.multiply(colorsys.hls_to_rgb(a / 360, c / 100, b / 100), 255)
        return palette.to_hex(np.clip([a, b, c] if found[1] == "rgb" else hsl, 0, 255))
    try:
        return to_hex(color)
    except (TypeError, ValueError):
        raise ValueError(
            f'{color!r} is not a colour; pass a name, "#1f77b4", "rgb(…)" or "hsl(…)"'
        ) from None


def _is_pair(given: Any) -> bool:
    sides = list(given) if isinstance(given, Sequence | np.ndarray) else []
    return len(sides) == 2 and all(isinstance(s, Real) and math.isfinite(s) for s in sides)


def _inches(size: Any) -> tuple[float, float]:
    if not _is_pair(size) or not 100 <= min(size) <= max(size) <= 100 * _DPI:
        raise ValueError(
            f"size is (width, height) in pixels, from 100 to {100 * _DPI:,}, such as (700, 450), "
            f"not {size!r}"
        )
    return size[0] / _DPI, size[1] / _DPI
