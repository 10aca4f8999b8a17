"""What the image widget's page offers to choose from."""

from collections.abc import Sequence
from typing import Any

from ethik_widget.analysis.images.study import ImageStudy
from ethik_widget.charts.screen.state import State
from ethik_widget.widget.table.messages import catalog


def image_catalog(images: ImageStudy, custom: Sequence[Any]) -> dict[str, Any]:
    study = images.study
    common = catalog(State(study))
    height, width = images.image_shape
    summary = [common["summary"].replace("rows", f"images of {height} × {width}", 1)]
    summary += [f"blocks of {images.patch} × {images.patch}"] * (images.patch > 1)
    summary += [f"channel {images.channel}"] * (images.channel is not None)
    offered = {one.name: one for one in map(study.indicator, [*study.indicators, *custom])}
    return {
        **{name: common[name] for name in ("notes", "cautions", "classes", "models", "groups")},
        "statusWords": common["statusWords"],
        "statusLabels": common["statusLabels"],
        "summary": " · ".join(summary),
        "cell": images.cell_noun,
        "indicators": [
            {
                "name": one.name,
                "title": one.title,
                "description": one.description,
                "family": one.family,
                "perClass": one.per_class,
            }
            for one in offered.values()
        ],
    }
