"""The image widget's state: one frozen value, which slow work can read while the next is made."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from ethik_widget.analysis.images.study import BRIGHTNESS, ImageStudy
from ethik_widget.analysis.scenario import stress
from ethik_widget.charts.description import Chart
from ethik_widget.charts.screen.state import BAND, State, changed
from ethik_widget.charts.views.maps import PLACEMENTS, Maps
from ethik_widget.charts.views.pictures import Cell
from ethik_widget.charts.views.region import Region
from ethik_widget.engine.arrays import Mask
from ethik_widget.inputs.names import text_of, unknown
from ethik_widget.stress.specs import Spec, check_tau

# With more classes than this, the widget opens on one of them.
MOST_MAPS_TOGETHER = 40
# Where a new region's slider starts, so that a brush shows something at once.
FIRST_TAU = 0.5


@dataclass(frozen=True, eq=False)
class ImageState:
    """Every field has been checked, by `image_changed`."""

    images: ImageStudy
    indicator: Any = "mean"
    label: Any = None
    model: str | None = None
    group: str | None = None
    placement: str = "over"
    tau: float | None = None
    pixel: Cell | None = None
    region: Mask | None = None
    stress: Spec = field(default_factory=Spec)

    @property
    def selectors(self) -> dict[str, Any]:
        return {"model": self.model, "label": self.label, "group": self.group}

    @property
    def mask(self) -> Mask:
        """What the stress acts on: the region, or else the whole image."""
        return np.ones(self.images.image_shape, bool) if self.region is None else self.region

    @property
    def has_region(self) -> bool:
        return self.region is not None or bool(self.stress)


@dataclass(frozen=True)
class ImageSnapshot:
    """A state with its results. `version` tells it from those before it."""

    state: ImageState
    maps: Maps
    version: int

    @cached_property
    def region(self) -> Region:
        state = self.state
        scenario = stress(state.images.region(state.mask), state.stress)
        return Region(state.images, state.mask, scenario, **state.selectors)

    @property
    def pixel(self) -> Cell:
        return self.state.pixel or self.maps.strongest

    @property
    def band(self) -> float | None:
        """The level of the pixel's bands, which only a chosen pixel has, if they are quick."""
        return BAND if self.state.pixel and self.maps.indicator.is_quick else None

    def maps_chart(self) -> Chart:
        state = self.state
        return self.maps.chart(state.tau, state.placement, state.region, state.pixel)

    def with_region(self, maps: Maps, said: list[str] | None = None) -> Chart:
        """The maps, with the region's numbers in their caption, or what is `said` instead."""
        state = self.state
        chart = maps.chart(state.tau, state.placement, state.region, state.pixel)
        said = (said or self.region.sentences(state.indicator)) if state.has_region else []
        return replace(chart, caption=[chart.caption[0], *said, *chart.caption[1:]])

    def settings(self) -> dict[str, Any]:
        state = self.state
        return {
            **{name: getattr(state, name) for name in ("model", "group", "placement", "tau")},
            "indicator": self.maps.indicator.name,
            "label": None if state.label is None else text_of(state.label),
            "pixel": state.pixel and list(state.pixel),
        }


def first_state(images: ImageStudy, settings: dict[str, Any]) -> ImageState:
    outcomes = images.study.sample.outcomes
    label = outcomes.classes[0] if len(outcomes.classes) > MOST_MAPS_TOGETHER else None
    return image_changed(ImageState(images), **{"label": label, "model": None, **settings})


def image_changed(state: ImageState, **settings: Any) -> ImageState:
    """`state` with these settings, each checked. Whether the stress can be met is not."""
    # The stress comes last, since it is checked against the new region.
    for name in sorted(settings, key=lambda name: name == "stress"):
        state = replace(state, **{name: _checked(state, name, settings[name])})
    return state


def differs(before: Any, after: Any) -> bool:
    """An unchanged region is the very same array."""
    masks = isinstance(before, np.ndarray) or isinstance(after, np.ndarray)
    return before is not after if masks else bool(before != after)


def brushed(state: ImageState, brush: Any) -> dict[str, Any]:
    """The settings after the page's `boxes` of cells, each (row, col, row, col), are brushed."""
    if not isinstance(brush, dict) or not isinstance(brush.get("boxes"), list):
        raise TypeError("the page sent a region that the widget does not understand")
    images = state.images
    cells = np.zeros(images.shape, bool)
    for box in brush["boxes"]:
        rows, cols = zip(_pixel(images, box[:2]), _pixel(images, box[2:]), strict=True)
        cells[min(rows) : max(rows) + 1, min(cols) : max(cols) + 1] = True
    if not cells.any():
        return {"region": None, "stress": None}
    mask = images.cells.pixel_mask(cells)
    if brush.get("add") and state.region is not None:
        mask = mask | state.region
    # A mean that was asked of the last region may be out of this one's reach; a τ never is.
    tau = state.stress.get(BRIGHTNESS)
    return {"region": mask, "stress": tau if isinstance(tau, float) else FIRST_TAU}


def _checked(state: ImageState, name: str, value: Any) -> Any:
    images = state.images
    match name:
        case "indicator" | "label" | "group":
            return getattr(changed(State(images.study), **{name: value}), name)
        case "model":
            chosen = changed(State(images.study), model=value).model
            return next(iter(images.study.sample.outcomes.models)) if chosen is None else chosen
        case "placement":
            if value not in PLACEMENTS:
                raise unknown("placement", value, PLACEMENTS)
            return value
        case "tau":
            return None if value is None else check_tau(value, "the pixels")
        case "pixel":
            return None if value is None else _pixel(images, value)
        case "region":
            return None if value is None else _region(state, value)
        case "stress":
            if value is None or (isinstance(value, dict) and not value):
                return Spec()
            spec = value if isinstance(value, dict) else {BRIGHTNESS: value}
            if others := [key for key in spec if key != BRIGHTNESS]:
                raise unknown("feature", others[0], [BRIGHTNESS])
            return images.region(state.mask).checked(spec)
    raise TypeError(f"the widget has no setting {name!r}")


def _pixel(images: ImageStudy, value: Any) -> Cell:
    pair = tuple(value) if isinstance(value, list | tuple | np.ndarray) else ()
    if len(pair) != 2 or not all(isinstance(part, Integral) for part in pair):
        raise TypeError(f"a pixel is a pair of whole numbers (row, col), not {value!r}")
    images.cells.cell_mask(*pair)
    return int(pair[0]), int(pair[1])


def _region(state: ImageState, value: Any) -> Mask:
    mask = state.images.cells.pixel_mask(value).copy()
    if state.region is not None and np.array_equal(mask, state.region):
        return state.region
    mask.flags.writeable = False  # No widget could notice a change in place.
    return mask
