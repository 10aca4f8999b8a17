"""Means and indicators as the page shows them."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ethik_widget.analysis.differences import Difference, band_words
from ethik_widget.engine.arrays import Floats
from ethik_widget.indicators.measures import Measures
from ethik_widget.stress import formats
from ethik_widget.stress.sliders import Slider

CANNOT_BE_TOLD = "cannot be told from zero"


def show_mean(slider: Slider, mean: float) -> str:
    unit, mean = slider.feature.unit, slider.shown(mean)
    if unit == "share":
        return formats.percent(round(mean, 8))
    if unit == "date":
        # A mean that misses midnight by rounding would read as the day before.
        return formats.date(mean + 1e-8 * slider.sd, 4 * slider.sd)
    if unit == "number" and abs(mean) < slider.sd / 10 and 1e-3 < slider.sd < 1e9:
        # Near zero, three digits of a mean would be far finer than the feature's spread.
        decimals = max(3 - round(math.log10(slider.sd)), 0)
        return f"{round(mean, decimals) + 0.0:,.{decimals}f}".replace("-", "−")
    return formats.quantity(0.0 if abs(mean) < 1e-8 * slider.sd else mean, unit, 4 * slider.sd)


def show_means(sliders: Sequence[Slider], means: Floats) -> NDArray[np.object_]:
    """`show_mean` of a row of means for each slider."""
    words = np.empty(means.shape, object)
    # Shares read alike whichever feature they are of.
    shares = [at for at, slider in enumerate(sliders) if slider.feature.unit == "share"]
    for rows in filter(None, [shares, *([at] for at in range(len(sliders)) if at not in shares)]):
        words[rows] = formats.each(partial(show_mean, sliders[rows[0]]), means[rows])
    return words


def show_value(measures: Measures, at: int, *reading: Any) -> dict[str, str]:
    """One line of the side panel."""
    return line_writer(measures, at)(*reading)


def line_writer(measures: Measures, at: int) -> Callable[..., dict[str, str]]:
    """What words a key's line of the side panel, under any stress."""
    unit, before = measures.indicators[at].unit, float(measures.baseline[at])
    unstressed = formats.quantity(before, unit)

    def line(
        value: float, status: str, band: Sequence[float] = (), change: Difference | None = None
    ) -> dict[str, str]:
        moved = 0.0 if math.isclose(value, before, rel_tol=1e-8) else value - before
        shown = {
            "before": unstressed,
            "after": formats.quantity(value, unit),
            "change": "undefined" if math.isnan(moved) else formats.difference(moved, unit),
            "status": status,
        }
        if band and math.isfinite(band[0]) and math.isfinite(band[1]):
            shown["band"] = formats.band(band[0], band[1], formats.quantity, unit)
            half = (band[1] - band[0]) / 2
            shown["margin"] = f"±{formats.number(100 * half if unit == 'share' else half, 2)}"
        return shown | show_change(change, unit) if change else shown

    return line


def show_change(change: Difference, unit: str) -> dict[str, str]:
    if not (ends := band_words(change, unit)):
        return {}
    return {"changeBand": ends} | ({"doubt": CANNOT_BE_TOLD} if change.may_be_zero else {})


def show_between(measures: Measures, at: int, code: int) -> dict[str, str]:
    """The groups that decide a gap among all of them."""
    names = measures.between(at, int(code)) if measures.indicators[at].across_groups else None
    return {"between": names} if names else {}
