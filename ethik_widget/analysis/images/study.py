"""Scored images: a map of each cell's influence, and stresses on a pixel or a region."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ethik_widget.analysis.curves import curves
from ethik_widget.analysis.grids import tau_grid
from ethik_widget.analysis.images.cells import Cells
from ethik_widget.analysis.images.maps import Changes, PixelMaps
from ethik_widget.analysis.scenario import Scenario, stress
from ethik_widget.analysis.study import Study
from ethik_widget.engine import fast
from ethik_widget.engine.arrays import Floats, Ints, Mask
from ethik_widget.indicators.keys import Key
from ethik_widget.indicators.measures import Measures
from ethik_widget.inputs.images import Images
from ethik_widget.inputs.limits import check_pixels
from ethik_widget.inputs.sample import Sample
from ethik_widget.inputs.table.columns import NumericColumn
from ethik_widget.inputs.table.source import Source
from ethik_widget.inputs.table.table import Table
from ethik_widget.progress import Checkpoint
from ethik_widget.stress.specs import check_tau

BRIGHTNESS = "brightness"


class ImageStudy:
    """Never changes but for its caches, so threads may share it.

    Maps come one per key: `model`, `label` and `group` choose among them as they do for curves,
    and by default keep every model and class, for the sample as a whole.
    """

    def __init__(
        self,
        images: Images,
        sample: Sample,
        *,
        patch: int = 1,
        channel: int | None = None,
        alpha: float = 0.05,
        scale: str = "value",
        n_jobs: int | None = None,
    ) -> None:
        if not isinstance(scale, str):
            raise ValueError(f"for images, scale must be 'value' or 'rank', not {scale!r}")
        self.cells = Cells(images, patch, channel)
        self.patch, self.channel = self.cells.patch, self.cells.channel
        self.shape, self.image_shape = self.cells.shape, self.cells.image_shape
        #: What a cell of the maps is called.
        self.cell_noun = "pixel" if self.patch == 1 else "block"
        check_pixels(self.shape[0] * self.shape[1])
        sample = replace(sample, notes=[*sample.notes, *self.cells.notes])
        self.study = Study(sample, alpha=alpha, scale=scale, n_jobs=n_jobs)
        fast.load_for(self.cells.n, math.prod(self.cells.shape))
        self._maps = PixelMaps(self.cells, self.study)
        self._region: tuple[Mask, Study] | None = None

    def keys(
        self, indicator: Any, *, model: Any = None, label: Any = None, group: Any = None
    ) -> list[Key]:
        """What each map is of."""
        found = self.study.indicator(indicator)
        return self.study.measures(found, model=model, label=label, group=group).keys

    def labels(self, indicator: Any = "mean", **chosen: Any) -> list[Any]:
        """Each map's class (of two, the positive one); None for the model as a whole."""
        outcomes = self.study.sample.outcomes
        of_positive = outcomes.task == "binary" and self.study.indicator(indicator).per_class
        keys = self.keys(indicator, **chosen)
        return [outcomes.classes[1] if of_positive else key.label for key in keys]

    def maps(
        self,
        indicator: Any = "mean",
        tau: float | None = None,
        *,
        model: Any = None,
        label: Any = None,
        group: Any = None,
        checkpoint: Checkpoint | None = None,
    ) -> Changes:
        """value(+1) − value(−1) for each cell, or value(τ) − value(0); shape (keys, h, w)."""
        taus = [-1.0, 1.0] if tau is None else [0.0, check_tau(tau, "the pixels")]
        found = self.study.indicator(indicator)
        measures = self.study.measures(found, model=model, label=label, group=group)
        return Changes(*(array[0] for array in self._changes(measures, taus, checkpoint)))

    def changes(
        self,
        indicators: Any,
        taus: Any,
        *,
        model: Any = None,
        label: Any = None,
        group: Any = None,
        checkpoint: Checkpoint | None = None,
    ) -> tuple[list[Key], Changes]:
        """Many maps in one sweep: their keys, and value(τ) − value(0), shape (τ, keys, h, w)."""
        measures = self.study.measures(indicators, model=model, label=label, group=group)
        return measures.keys, self._changes(measures, [0.0, *tau_grid(taus)], checkpoint)

    def _changes(
        self, measures: Measures, taus: list[float], checkpoint: Checkpoint | None
    ) -> Changes:
        check_pixels(self.shape[0] * self.shape[1], len(measures.keys) * (len(taus) - 1))
        changes = self._maps.changes(measures, np.array(taus), checkpoint)
        shape = (*changes.value.shape[1:], *self.shape)
        return Changes(*(np.moveaxis(array, 0, -1).copy().reshape(shape) for array in changes))

    def class_means(self, labels: Sequence[Any] | None = None, group: Any = None) -> Floats:
        """The mean picture of each class in `labels`, by truth or else by prediction.

        A label of None stands for all the images. By default, one picture per map of `mean`.
        """
        weights = self.study.base_weights * self.in_group(group)
        members = self._members(self.labels() if labels is None else labels)
        return self.cells.mean_images(np.array([weights * member for member in members]))

    def in_group(self, group: Any) -> Mask:
        """Which images are in a group; all of them, for None."""
        name, groups = self.keys("mean", group=group)[0].group, self.study.sample.groups
        if name is None or groups is None:
            return np.ones(self.cells.n, bool)
        return np.asarray(groups.codes == groups.levels.index(name))

    def _members(self, labels: Sequence[Any]) -> Iterator[Mask | bool]:
        outcomes = self.study.sample.outcomes
        predicted = next(iter(outcomes.models.values())).predicted
        classes = predicted if outcomes.truth is None else outcomes.truth
        for label in labels:
            # A ranking score with no threshold and no truth puts no image in a class.
            yield label is None or classes is None or classes == outcomes.class_position(label)

    def mean_image(self, weights: Any) -> Floats:
        """The weighted mean of the images, as a picture in 0…1."""
        return np.asarray(self.cells.mean_images(np.asarray(weights, dtype=float)[None])[0])

    def thumbnails(self, rows: Ints | Sequence[int]) -> Floats:
        """Some of the images, as pictures in 0…1."""
        return self.cells.thumbnails(np.asarray(rows, dtype=np.intp))

    def pixel(self, row: int, col: int, noun: str = "pixel") -> Study:
        """A study whose one feature is a cell's brightness, with the maps' own rule for τ."""
        mask = self.cells.pixel_mask(self.cells.cell_mask(row, col))
        return self._study_of(f"{noun} ({row}, {col})", mask, tail_rule=False)

    def pixel_curves(
        self,
        row: int,
        col: int,
        indicator: Any = "mean",
        taus: Any = 21,
        band: float | None = None,
        **chosen: Any,
    ) -> pd.DataFrame:
        """The curves of one cell, whose ends differ by its value on the map."""
        return curves(self.pixel(row, col), None, indicator, taus=taus, band=band, **chosen)

    def region(self, mask: Any) -> Study:
        """A study whose one feature, "brightness", is the mean under the mask."""
        pixels, kept = self.cells.pixel_mask(mask), self._region
        if kept is None or not np.array_equal(kept[0], pixels):
            kept = self._region = pixels.copy(), self._study_of(BRIGHTNESS, pixels, tail_rule=True)
        return kept[1]

    def stress(self, mask: Any, tau: Any, *, start: Scenario | None = None) -> Scenario:
        return stress(self.region(mask), {BRIGHTNESS: tau}, start=start)

    def _study_of(self, name: str, mask: Mask, *, tail_rule: bool) -> Study:
        # Built directly: a constant pixel is a flat curve here, not a column to leave out.
        values, study = self.cells.brightness(mask), self.study
        column = NumericColumn(name, "number", values, float(values.min()), float(values.max()))
        source = Source([name], pd.Index([name]), [values], study.table.index, Source.to_frame)
        sample = replace(study.sample, table=Table(source, {name: column}, {}, []))
        options = {"alpha": study.alpha, "scale": study.scale, "n_jobs": study.n_jobs}
        return Study(sample, **options, tail_rule=tail_rule)
