"""All the answers of a page for images; js/src/page/images.ts hands them out."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from ethik_widget.analysis.grids import tau_grid
from ethik_widget.analysis.images.study import BRIGHTNESS
from ethik_widget.analysis.scenario import stress
from ethik_widget.charts.cut_offs import cut_off_words
from ethik_widget.charts.description import to_wire
from ethik_widget.charts.screen.privacy import (
    FEWEST_ROWS,
    WORDS,
    check_enough_rows,
    rare_classes,
    scenario_reveals_rows,
)
from ethik_widget.charts.views.maps import PLACEMENTS, map_colors
from ethik_widget.charts.views.region import Region
from ethik_widget.indicators.indicator import Indicator
from ethik_widget.widget.images.messages import region_answer
from ethik_widget.widget.images.state import (
    MOST_MAPS_TOGETHER,
    ImageSnapshot,
    ImageState,
)
from ethik_widget.widget.saved.image_layers import Layers
from ethik_widget.widget.saved.paths import TAUS, thin_values
from ethik_widget.widget.wire import plain

# Cells × maps × τ. Past it a page has fewer τ, and then only the chosen indicator.
MOST_VALUES = 2_000_000
# Of a region's pictures, of which there are some for each τ.
_LONGEST_SIDE = 56
# Evenly spaced values, and then a gap.
_RAMP = np.r_[np.linspace(-1, 1, 255), np.nan][None]


def image_answers(snapshot: ImageSnapshot, catalog: dict[str, Any]) -> dict[str, Any]:
    state, study = snapshot.state, snapshot.state.images.study
    check_enough_rows(study, state.group)
    every_class = len(study.sample.outcomes.classes) <= MOST_MAPS_TOGETHER
    whole = replace(state, label=None) if every_class else state
    indicators, count = _what_fits(whole, snapshot.maps.indicator)
    taus = tau_grid(count)

    notes = [note.shared for note in study.sample.notes]
    if rare := len(rare_classes(study, state.model, state.group)):
        notes.append(f"Classes of fewer than {FEWEST_ROWS} images are greyed out: {rare} of them.")
    names = [indicator.name for indicator in indicators]
    if absent := [one["name"] for one in catalog["indicators"] if one["name"] not in names]:
        notes.append(f"These indicators need the notebook: {', '.join(absent)}.")
    regions = _regions(whole, indicators) if state.has_region else None
    if regions and regions[-1] is None:
        notes.append("The stress rested on so few images that it is withheld.")

    layers = Layers(whole, taus)
    shown = [name for name in (state.model, state.group) if name is not None]
    shown += filter(None, [cut_off_words(study, state.model)])
    return {
        "catalog": catalog
        | {
            "summary": " · ".join([catalog["summary"], *shown]),
            "notes": notes,
            "cautions": [note.shared for note in study.sample.notes if note.kind == "caution"],
            "indicators": [one for one in catalog["indicators"] if one["name"] in names],
            "classes": catalog["classes"] if every_class else [],
            "models": [],
            "groups": [],
            "statusWords": catalog["statusWords"] | WORDS,
            "standalone": True,
            "step": 2 / (count - 1),
        },
        "settings": snapshot.settings(),
        "taus": taus.tolist(),
        "shape": list(state.images.shape),
        "indicators": layers.of(indicators),
        "frames": layers.frames,
        "palettes": {name: map_colors(_RAMP, name).ravel().tolist() for name in PLACEMENTS},
        "regionTaus": TAUS.tolist(),
        "regions": regions,
    }


def _what_fits(state: ImageState, chosen: Indicator) -> tuple[list[Indicator], int]:
    """The indicators, and how many τ."""
    study = state.images.study
    # One with no formula takes seconds for each τ, so it is only there if it is on screen.
    smooth = [one for one in map(study.indicator, study.indicators) if one.is_quick]
    everything = [*(one for one in smooth if one.name != chosen.name), chosen]
    cells = math.prod(state.images.shape)
    for indicators in (everything, [chosen]):
        maps = len(study.measures(indicators, **state.selectors).keys)
        for count in (21, 11, 5) if chosen.is_quick else (5,):
            if cells * maps * count <= MOST_VALUES:
                return indicators, count
    if cells * maps > MOST_VALUES:
        raise ValueError(
            f"{maps} maps of {cells:,} cells are too many for a page; pass a larger patch=, "
            "or save a figure instead"
        )
    return [chosen], 3


def _regions(state: ImageState, indicators: list[Indicator]) -> list[dict[str, Any] | None] | None:
    """The region at each τ, then with no stress, then as it is; None where it is withheld."""
    images = state.images
    study = images.region(state.mask)
    if thin_values(study.measures("mean", **state.selectors), study.base_weights).any():
        return None
    stops: list[dict[str, Any] | None] = []
    for spec in [*({BRIGHTNESS: tau} for tau in TAUS.tolist()), None, state.stress]:
        scenario = stress(study, spec)
        if scenario_reveals_rows(scenario):
            stops.append(None)
            continue
        region = Region(images, state.mask, scenario, **state.selectors)
        values = {
            one.name: [
                region.values(one, label)
                for label in dict.fromkeys([*images.labels(one, **state.selectors), state.label])
            ]
            for one in indicators
        }
        means = to_wire(region.means(_LONGEST_SIDE))
        answer = plain(region_answer(region, state.indicator))
        stops.append({"region": answer, "values": values, "means": means})
    return stops
