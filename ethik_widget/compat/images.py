"""The explainer of images, for which each pixel of each channel is a feature."""

from numbers import Real
from typing import Any

import numpy as np

from ethik_widget.charts import palette
from ethik_widget.charts.axes import value_axis
from ethik_widget.charts.description import Axis, Chart, ColorBar, Panel, Raster
from ethik_widget.charts.views.maps import map_limit
from ethik_widget.charts.views.pictures import ASSOCIATION
from ethik_widget.compat import tables
from ethik_widget.compat.figure import ExplainerFigure
from ethik_widget.compat.metrics import Metric
from ethik_widget.compat.plotting import PlottingExplainer, Scoring
from ethik_widget.compat.reading import Scored, read_scored
from ethik_widget.compat.wording import Quantity
from ethik_widget.engine.arrays import Floats
from ethik_widget.inputs.images import read_images
from ethik_widget.inputs.names import is_count

# Room, in pixels, for a map's title, and for the colour bar and the caption.
_TITLE, _FOOT = 30, 130


class ImageClassificationExplainer(PlottingExplainer):
    """ethik's explainer of an image classifier. Each pixel is stressed at τ = −1, 0 and +1.

    A pixel is named `(row, col)`, or `(row, col, channel)` if the images have an axis of channels.

    >>> images = np.random.default_rng(0).random((100, 2, 3))
    >>> table = ew.ImageClassificationExplainer().explain_influence(images, images[:, 0, 1])
    >>> table["feature"].iloc[-1]
    (1, 2)
    """

    def __init__(
        self,
        alpha: float = 0.05,
        max_iterations: int = 10,
        tol: float = 1e-4,
        n_jobs: int = -1,
        memoize: bool = True,
        verbose: bool = True,
    ) -> None:
        super().__init__(
            alpha,
            3,
            max_iterations=max_iterations,
            tol=tol,
            n_jobs=n_jobs,
            memoize=memoize,
            verbose=verbose,
        )

    def plot_influence(  # type: ignore[override]
        self, X_test: Any, y_pred: Any, n_cols: int = 3, cell_width: float | None = None
    ) -> ExplainerFigure:
        """A map per label of the influence at τ = +1 less that at τ = −1, averaged over channels.

        >>> images = np.random.default_rng(0).random((100, 2, 3))
        >>> ew.ImageClassificationExplainer().plot_influence(images, images[:, 0, :2])
        <Figure: 2 panels, 36 rows of data>
        """
        if not is_count(n_cols, 1):
            raise ValueError(f"n_cols is a count of maps per row, such as 3, not {n_cols!r}")
        if cell_width is not None and not (isinstance(cell_width, Real) and cell_width > 0):
            raise ValueError(f"cell_width is one map's width in pixels, not {cell_width!r}")
        return self._maps(self._read(X_test, y_pred), None, int(n_cols), cell_width)

    def plot_performance(  # type: ignore[override]
        self, X_test: Any, y_test: Any, y_pred: Any, metric: Metric
    ) -> ExplainerFigure:
        """One such map, of the metric.

        >>> from sklearn.metrics import accuracy_score
        >>> images = np.random.default_rng(0).random((100, 2, 3))
        >>> data = images, images[:, 0, 0] > 0.5, images[:, 0, 0] > 0.7
        >>> ew.ImageClassificationExplainer().plot_performance(*data, accuracy_score)
        <Figure: 1 panel, 18 rows of data>
        """
        return self._maps(self._read(X_test, y_pred), (y_test, y_pred, metric), 1, None)

    def _read(self, X_test: Any, y_pred: Any) -> Scored:
        images = read_images(X_test)
        flat = images.pixels.reshape(len(images.pixels), -1)
        if (images.offset, images.step) != (0, 1):
            flat = images.offset + images.step * flat
        axes = np.ndim(next(iter(X_test)))
        names = list(np.ndindex(images.pixels.shape[1 : 1 + axes]))
        return read_scored(self, flat, y_pred, classifier=True, pixel_names=names)

    def _maps(
        self, scored: Scored, scoring: Scoring | None, n_cols: int, cell_width: float | None
    ) -> ExplainerFigure:
        solved, quantity = self._measure(scored, self._sliders(scored), scoring)
        last: Any = scored.variables[-1].name
        curves = solved.values[..., 0].reshape(last[0] + 1, last[1] + 1, -1, 3, len(scored.labels))
        maps = (curves[..., 2, :] - curves[..., 0, :]).mean(axis=2).transpose(2, 0, 1)
        chart = _maps_chart(maps[: len(quantity.panels)], quantity, n_cols)
        size = None
        if cell_width is not None:
            rows = -(-len(chart.panels) // chart.columns)
            height = rows * (cell_width * maps.shape[1] / maps.shape[2] + _TITLE) + _FOOT
            size = max(chart.columns * cell_width, 300), height
        return ExplainerFigure(chart, tables.explanation(scored, solved, quantity.column), size)


def _maps_chart(maps: Floats, quantity: Quantity, n_cols: int) -> Chart:
    limit, (height, width) = map_limit(maps), maps.shape[1:]
    x, y = Axis((0.0, width)), Axis((height, 0.0))
    panels = []
    for at, (changes, title) in enumerate(zip(maps, quantity.panels, strict=True)):
        # An undefined cell is left clear.
        rgba = np.dstack([palette.diverging(changes / limit), 255 * np.isfinite(changes)])
        cells = Raster("map", width, height, rgba.astype(np.uint8), (0, width, height, 0))
        panels.append(Panel(f"map:{at}", x, y, [cells], title, aspect=height / width))
    unit = "points" if quantity.unit == "share" else quantity.unit
    axis = value_axis([-limit, limit], unit, f"{quantity.title}: bright minus dark", margin=0)
    bar = ColorBar(palette.DIVERGING, axis)
    return Chart(panels, columns=min(n_cols, len(panels)), colorbar=bar, caption=[ASSOCIATION])
