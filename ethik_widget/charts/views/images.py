"""The views of an image set. A new view is one more function here."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from ethik_widget.analysis.curves import curves
from ethik_widget.analysis.images.study import BRIGHTNESS, ImageStudy
from ethik_widget.analysis.scenario import stress
from ethik_widget.charts.figure import Figure
from ethik_widget.charts.views.influence import influence_chart
from ethik_widget.charts.views.maps import Maps
from ethik_widget.charts.views.pictures import ASSOCIATION, Cell
from ethik_widget.charts.views.region import Region
from ethik_widget.charts.views.registry import Views
from ethik_widget.charts.views.tables import table_figure
from ethik_widget.indicators.keys import ALL
from ethik_widget.progress import Checkpoint, no_op

IMAGE_VIEWS = Views("indicator", "tau", "label", "model", "group", "mask", "pixel")


def image_figure(images: ImageStudy, view: str = "maps", **options: Any) -> Figure:
    """The figure of one of `IMAGE_VIEWS`."""
    return with_channel(IMAGE_VIEWS.draw(images, view, options), images)


def with_channel(figure: Figure, images: ImageStudy) -> Figure:
    """If one channel is stressed, the caption names it."""
    if images.channel is None:
        return figure
    *lines, last = figure.chart.caption
    named = f"Brightness is that of channel {images.channel} alone."
    return Figure(replace(figure.chart, caption=[*lines, named, last]), figure.data)


@IMAGE_VIEWS.add("maps")
def _maps(
    images: ImageStudy,
    *,
    indicator: Any = "mean",
    tau: float | None = None,
    label: Any = None,
    model: Any = None,
    group: Any = None,
    placement: str = "over",
    mask: Any = None,
    pixel: Any = None,
) -> Figure:
    maps = Maps(images, indicator, model=model, label=label, group=group)
    mask = None if mask is None else images.cells.pixel_mask(mask)
    pixel = None if pixel is None else _cell(images, pixel)
    return Figure(maps.chart(tau, placement, mask, pixel), maps.table(tau))


@IMAGE_VIEWS.add("pixel")
def _pixel(
    images: ImageStudy,
    *,
    pixel: Any = None,
    indicator: Any = "mean",
    label: Any = None,
    model: Any = None,
    group: Any = ALL,
    band: float | None = None,
    taus: Any = 21,
) -> Figure:
    options = {"label": label, "model": model, "group": group, "taus": taus}
    return pixel_figure(images, _cell(images, pixel), indicator, band, **options)


def pixel_figure(
    images: ImageStudy,
    pixel: Cell,
    indicator: Any,
    band: float | None,
    checkpoint: Checkpoint = no_op,
    **options: Any,
) -> Figure:
    """One cell's curves."""
    study = images.pixel(*pixel, images.cell_noun)
    table = curves(study, None, indicator, band=band, checkpoint=checkpoint, **options)
    # As in `ImageAudit.curves`, the data name a cell after the argument `pixel`.
    data = table.assign(feature=table["feature"].str.replace(images.cell_noun, "pixel"))
    return _of_pixels(Figure(influence_chart(table, study, band=band), data))


@IMAGE_VIEWS.add("region")
def _region(
    images: ImageStudy,
    *,
    mask: Any = None,
    tau: float | None = None,
    indicator: Any = "mean",
    label: Any = None,
    model: Any = None,
    group: Any = None,
) -> Figure:
    return _stressed(images, mask, tau, label=label, model=model, group=group).figure(indicator)


@IMAGE_VIEWS.add("heaviest")
def _heaviest(
    images: ImageStudy,
    *,
    mask: Any = None,
    tau: float | None = None,
    indicator: Any = "mean",
    label: Any = None,
    model: Any = None,
    group: Any = None,
) -> Figure:
    region = _stressed(images, mask, tau, label=label, model=model, group=group)
    return region.heaviest_figure(indicator)


def _stressed(images: ImageStudy, mask: Any, tau: Any, **selectors: Any) -> Region:
    mask = images.cells.pixel_mask(_given(mask))
    scenario = stress(images.region(mask), {} if tau is None else {BRIGHTNESS: tau})
    return Region(images, mask, scenario, **selectors)


@IMAGE_VIEWS.add("influence")
def _influence(
    images: ImageStudy,
    *,
    mask: Any = None,
    tau: float | None = None,
    indicator: Any = "mean",
    label: Any = None,
    model: Any = None,
    group: Any = ALL,
    band: float | None = None,
    observed: bool = False,
    taus: Any = 21,
) -> Figure:
    options = {"indicator": indicator, "label": label, "model": model, "group": group}
    return _on_region(
        images, "influence", mask, tau, band=band, observed=observed, taus=taus, **options
    )


@IMAGE_VIEWS.add("distribution")
def _distribution(
    images: ImageStudy,
    *,
    mask: Any = None,
    tau: float | None = None,
    label: Any = None,
    model: Any = None,
    group: Any = None,
) -> Figure:
    return _on_region(images, "distribution", mask, tau, label=label, model=model, group=group)


@IMAGE_VIEWS.add("weights")
def _weights(
    images: ImageStudy, *, mask: Any = None, tau: float | None = None, group: Any = None
) -> Figure:
    return _on_region(images, "weights", mask, tau, group=group)


def _on_region(images: ImageStudy, view: str, mask: Any, tau: Any, **options: Any) -> Figure:
    spec = None if tau is None else {BRIGHTNESS: tau}
    study = images.region(_given(mask))
    return _of_pixels(table_figure(study, view, features=BRIGHTNESS, stress=spec, **options))


def _of_pixels(figure: Figure) -> Figure:
    chart = figure.chart
    return Figure(replace(chart, caption=[*chart.caption[:-1], ASSOCIATION]), figure.data)


def _given(mask: Any) -> Any:
    if mask is None:
        raise ValueError("this view is of a region; pass mask=, a boolean (height, width) array")
    return mask


def _cell(images: ImageStudy, pixel: Any) -> Cell:
    if np.shape(pixel) != (2,):
        raise ValueError(f"pass pixel=(row, col), a cell of the maps, not {pixel!r}")
    images.cells.cell_mask(*pixel)
    return int(pixel[0]), int(pixel[1])
