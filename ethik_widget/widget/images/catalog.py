"""What the image widget's page offers to choose from, and the Python that rebuilds its state."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

import numpy as np

from ethik_widget.analysis.images.study import ImageStudy
from ethik_widget.charts.screen.state import State
from ethik_widget.solver.arrays import Mask
from ethik_widget.widget.images.state import ImageState, differs, first_state
from ethik_widget.widget.table.catalog import catalog
from ethik_widget.widget.table.code import source


def image_catalog(images: ImageStudy, custom: Sequence[Any]) -> dict[str, Any]:
    study = images.study
    common = catalog(State(study))
    height, width = images.image_shape
    summary = [common["summary"].replace("rows", f"images of {height} × {width}", 1)]
    summary += [f"blocks of {images.patch} × {images.patch}"] * (images.patch > 1)
    summary += [f"channel {images.channel}"] * (images.channel is not None)
    offered = {one.name: one for one in map(study.indicator, [*study.indicators, *custom])}
    return {
        **{name: common[name] for name in ("notes", "classes", "models", "groups", "statusWords")},
        "summary": " · ".join(summary),
        "cell": "block" if images.patch > 1 else "pixel",
        "indicators": [
            {"name": one.name, "title": one.title, "description": one.description}
            for one in offered.values()
        ],
    }


def image_code(state: ImageState) -> str:
    """Code to run where `w` is the widget."""
    lines = [f"w = ew.explore(w.audit, indicator={source(state.indicator)})"]
    usual = first_state(state.images, {})
    for name in ("label", "model", "group", "placement", "tau", "pixel"):
        if differs(getattr(state, name), getattr(usual, name)):
            lines.append(f"w.{name} = {source(getattr(state, name))}")
    if state.region is not None:
        lines = ["import numpy as np", "", *lines]
        lines.append(f"mask = np.zeros({state.region.shape}, dtype=bool)")
        lines += [f"mask[{box}] = True" for box in _boxes(state.region)]
        lines.append("w.region = mask")
    if state.stress:
        lines.append(f"w.stress = {source(state.stress)}")
    return "\n".join([*lines, "w"])


def _boxes(mask: Mask) -> Iterator[str]:
    """Slices that cover the mask: its runs along a row, over each stretch of equal rows."""
    top = 0
    for _, rows in groupby(mask, key=np.ndarray.tobytes):
        bottom = top + len(list(rows))
        edges = np.flatnonzero(np.diff(mask[top], prepend=False, append=False))
        yield from (f"{top}:{bottom}, {left}:{right}" for left, right in edges.reshape(-1, 2))
        top = bottom
