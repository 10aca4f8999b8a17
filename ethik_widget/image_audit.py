"""The front door for images."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ethik_widget.analysis.images.study import ImageStudy
from ethik_widget.indicators.keys import models_with
from ethik_widget.inputs.groups import USUAL_MAX_LEVELS
from ethik_widget.inputs.images import read_image_sample

if TYPE_CHECKING:
    import pandas as pd

    from ethik_widget.analysis.scenario import Scenario
    from ethik_widget.charts.figure import Figure
    from ethik_widget.engine.arrays import Floats


class ImageAudit:
    """Which parts of the images a model's predictions go with.

    `images` has shape (n, h, w), (n, h, w, c) or (n, c, h, w), as bytes or as floats at any scale.
    The colours are averaged unless `channel` picks one, and `patch=k` stresses k × k blocks of
    pixels. The other arguments are those of `Audit`.

    >>> images, y_pred, y_true = ew.datasets.mnist()
    >>> ew.ImageAudit(images, y_pred, y_true=y_true, patch=2)
    ImageAudit(5,000 images of 28 × 28, multiclass, maps of 14 × 14)
    """

    def __init__(
        self,
        images: Any,
        y_pred: Any,
        *,
        y_true: Any = None,
        patch: int = 1,
        channel: int | None = None,
        task: str | None = None,
        positive: Any = None,
        classes: Any = None,
        threshold: Any = None,
        sample_weight: Any = None,
        exposure: Any = None,
        group_by: Any = None,
        cluster: Any = None,
        alpha: float = 0.05,
        scale: str = "value",
        max_levels: int | None = USUAL_MAX_LEVELS,
        n_jobs: int | None = None,
    ) -> None:
        outcomes = {"task": task, "positive": positive, "classes": classes, "threshold": threshold}
        rows = {"sample_weight": sample_weight, "group_by": group_by, "max_levels": max_levels}
        rows |= {"exposure": exposure, "cluster": cluster}
        read = read_image_sample(images, y_pred, y_true=y_true, patch=patch, **outcomes, **rows)
        self._images = ImageStudy(
            *read, patch=patch, channel=channel, alpha=alpha, scale=scale, n_jobs=n_jobs
        )

    @property
    def task(self) -> str:
        """`"regression"`, `"binary"` or `"multiclass"`.

        >>> ew.ImageAudit(*ew.datasets.mnist()[:2]).task
        'multiclass'
        """
        return self._images.study.task

    @property
    def indicators(self) -> list[str]:
        """The names of the indicators that can be mapped.

        >>> ew.ImageAudit(*ew.datasets.mnist()[:2]).indicators
        ['mean', 'variance', 'positive_rate', 'total', 'psi']
        """
        return list(self._images.study.offered)

    @property
    def cluster(self) -> list[str]:
        """The names by which images belong together; empty if they are taken as independent.

        >>> ew.ImageAudit(*ew.datasets.mnist()[:2], cluster=np.arange(5000) // 10).cluster
        ['cluster']
        """
        return [one.reading.name for one in self._images.study.sample.clusters]

    @property
    def notes(self) -> list[str]:
        """Whatever in the input was reinterpreted or left out.

        >>> ew.ImageAudit(*ew.datasets.mnist()[:2]).notes
        []
        """
        return list(map(str, self._images.study.notes))

    def labels(self, indicator: Any = "mean") -> list[Any]:
        """The class of each of an indicator's maps; None for a map of the model as a whole.

        >>> ew.ImageAudit(*ew.datasets.mnist()[:2]).labels()
        [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
        """
        first_model = next(iter(self._images.study.sample.outcomes.models))
        return self._images.labels(indicator, model=first_model)

    def maps(
        self,
        indicator: Any = "mean",
        *,
        tau: float | None = None,
        model: str | None = None,
        group: Any = None,
    ) -> Floats:
        """How an indicator moves with each pixel's brightness, shape (classes, h, w).

        A pixel's value is value(τ = +1) − value(τ = −1) or, with `tau`, value(τ) − value(0). It
        is 0 for a constant pixel. An indicator with no classes, such as `accuracy`, has one map.
        `figure("maps").data` has the same values, with a status for each.

        >>> maps = ew.ImageAudit(*ew.datasets.mnist()[:2]).maps()
        >>> maps.shape
        (10, 28, 28)
        >>> print(maps[0, 14, 14] < 0 < maps[1, 14, 14])  # ink at the centre: a 1, not a 0
        True
        """
        study = self._images.study
        models = models_with(study.sample, study.indicator(indicator))
        if model is None and len(models) > 1:
            raise ValueError(f"this audit has several models; pass model=, one of {models}")
        return self._images.maps(indicator, tau, model=model, group=group).value

    def curves(
        self,
        pixel: tuple[int, int],
        indicators: Any = "mean",
        *,
        taus: Any = 21,
        band: float | None = None,
    ) -> pd.DataFrame:
        """The curves behind one (row, col) of the maps, with the columns of `Audit.curves`.

        >>> table = ew.ImageAudit(*ew.datasets.mnist()[:2]).curves((14, 14), taus=3)
        >>> table.query("label == 1")["target"].round().tolist()
        [0.0, ..., 254.0]
        """
        try:
            row, col = pixel
        except (TypeError, ValueError):
            raise TypeError(f"pixel must be a pair (row, col), not {pixel!r}") from None
        return self._images.pixel_curves(row, col, indicators, taus, band)

    def stress(self, mask: Any, tau: Any) -> Scenario:
        """Stress the mean brightness under a boolean mask, of the images' or the maps' shape.

        The region is a feature like a table's, so `tau` may also be a `Mean`, in the images' unit.

        >>> mask = np.zeros((28, 28), dtype=bool)
        >>> mask[12:16, 12:16] = True
        >>> ew.ImageAudit(*ew.datasets.mnist()[:2]).stress(mask, 0.5)
        brightness τ=+0.5: ... → ...
        """
        return self._images.stress(mask, tau)

    def figure(self, view: str = "maps", **options: Any) -> Figure:
        """A `Figure` of the `"maps"`, of a `"pixel"`'s curves, or of a stressed `"region"`.

        >>> figure = ew.ImageAudit(*ew.datasets.mnist()[:2]).figure("maps", label=3)
        >>> figure.save("three.png").name
        'three.png'
        """
        from ethik_widget.charts.views.images import image_figure

        return image_figure(self._images, view, **options)

    def __repr__(self) -> str:
        (height, width), (rows, cols) = self._images.image_shape, self._images.shape
        images = f"{self._images.cells.n:,} images of {height} × {width}"
        return f"ImageAudit({images}, {self.task}, maps of {rows} × {cols})"
