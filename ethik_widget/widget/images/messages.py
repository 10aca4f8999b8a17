"""The image widget's messages for the page: the maps, a pixel's curves and a stressed region."""

from typing import Any

from ethik_widget.charts.description import to_wire
from ethik_widget.charts.views.images import pixel_figure
from ethik_widget.charts.views.maps import Maps
from ethik_widget.charts.views.pictures import Cell
from ethik_widget.charts.views.region import Region
from ethik_widget.progress import Checkpoint, no_op
from ethik_widget.widget.images.state import ImageSnapshot, ImageState

# Pictures are shown about 100 pixels wide, so more than this would only slow the message.
_LONGEST_SIDE = 256


def maps_words(maps: Maps, tau: float | None) -> dict[str, str]:
    return {"headline": maps.headline(tau), "strongest": maps.strongest_name}


def maps_answer(snapshot: ImageSnapshot) -> tuple[dict[str, Any], list[bytes | None]]:
    """The maps' message, and apart from it the mean images, which a move of τ need not resend."""
    buffers: list[bytes] = []
    wire = to_wire(snapshot.maps_chart(), buffers)
    marks = (mark for panel in wire["panels"] for mark in panel["marks"])
    still = {mark["rgba"]["buffer"] for mark in marks if mark["id"] == "mean"}
    moving, backdrops = (
        [data if (at in still) == kept else None for at, data in enumerate(buffers)]
        for kept in (False, True)
    )
    words = maps_words(snapshot.maps, snapshot.state.tau)
    return {"chart": wire, "buffers": moving, **words}, backdrops


def pixel_answer(
    state: ImageState, pixel: Cell, band: float | None, checkpoint: Checkpoint = no_op
) -> dict[str, Any]:
    figure = pixel_figure(state.images, pixel, state.indicator, band, checkpoint, **state.selectors)
    flat = bool(figure.data["target"].nunique() == 1)
    return {"pixel": list(pixel), "flat": flat, "chart": to_wire(figure.chart)}


def region_answer(region: Region, indicator: Any) -> dict[str, Any]:
    """The numbers, which are quick enough to follow a drag."""
    values = region.values(indicator, region.label)
    return {**region.numbers, "values": values, "shares": to_wire(region.shares())}


def pictures_answer(region: Region, checkpoint: Checkpoint) -> dict[str, Any]:
    """The pictures, which take a pass over all the images."""
    buffers: list[bytes] = []
    means = to_wire(region.means(_LONGEST_SIDE), buffers)
    checkpoint()
    heaviest = to_wire(region.heaviest(_LONGEST_SIDE, "\n"), buffers)
    return {"means": means, "heaviest": heaviest, "buffers": buffers}
