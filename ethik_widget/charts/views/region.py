"""The region view: what a stress on a region's mean brightness does to the model and the images."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ethik_widget.analysis.images.study import BRIGHTNESS, ImageStudy
from ethik_widget.analysis.readings import read_solution
from ethik_widget.analysis.scenario import Scenario, mean_of, row_weights
from ethik_widget.charts import palette
from ethik_widget.charts.axes import value_axis
from ethik_widget.charts.description import Chart, ColorBar, LegendEntry, Panel
from ethik_widget.charts.figure import Figure
from ethik_widget.charts.screen.state import BAND, position_of
from ethik_widget.charts.terms import capital, caption, precision
from ethik_widget.charts.views.distribution import distribution_chart, distribution_table
from ethik_widget.charts.views.maps import by_cell, map_limit
from ethik_widget.charts.views.pictures import ASSOCIATION, OUTLINE, picture_panel, reduced
from ethik_widget.charts.views.weights import rests_on
from ethik_widget.charts.wording import show_mean, show_value
from ethik_widget.engine.arrays import Floats, Ints, Mask
from ethik_widget.engine.sums import largest_rows
from ethik_widget.indicators.indicator import Indicator
from ethik_widget.indicators.status import STATUSES, status_label
from ethik_widget.inputs.names import counted, text_of
from ethik_widget.stress import formats

HEAVIEST_IMAGES = 8
_HEAVIEST = "The heaviest images go by their position (#) and their weight, whose mean is 1×."
# Listed after the chosen indicator, where the task has them as one number.
_ALSO_LISTED = ("accuracy", "mean", "rmse")


class Line(NamedTuple):
    """One value as it is shown, with its class and the size of its change."""

    label: Any
    size: float
    shown: dict[str, str]


class Region:
    """A solved stress on the pixels in `mask`, for the widget, files and the saved page alike.

    The stress acts on all the images. What follows from it is of one model and one group.
    """

    def __init__(
        self, images: ImageStudy, mask: Mask, scenario: Scenario, **selectors: Any
    ) -> None:
        self.images, self.mask, self.scenario = images, mask, scenario
        self.study = images.region(mask)
        first = images.keys("mean", **selectors)[0]
        self.model, self.group, self.label = (
            first.model,
            first.group,
            None if selectors.get("label") is None else first.label,
        )
        self.members = images.in_group(self.group)
        self.weights = row_weights(scenario) * self.members
        self._lines: dict[Indicator, list[Line]] = {}

    @cached_property
    def numbers(self) -> dict[str, Any]:
        """The region, its slider, and what the results rest on."""
        spec, slider = self.scenario.spec, self.study.sliders[BRIGHTNESS]
        asked, mean = position_of(spec, BRIGHTNESS), mean_of(self.scenario, BRIGHTNESS)
        drifted = slider.tau(mean) if spec and not slider.ranked else 0.0
        rows, ess = rests_on(self.study, self.scenario, self.group)
        return {
            "name": "the whole image" if self.mask.all() else counted(self.mask.sum(), "pixel"),
            "flat": slider.minimum == slider.maximum,
            "stressed": bool(spec),
            "tau": asked if isinstance(asked, float) else drifted,
            "set": asked is not None,
            "before": show_mean(slider, slider.mean),
            "after": show_mean(slider, mean),
            "group": self.group,
            "rows": rows,
            "ess": ess,
            "kl": self.scenario.kl,
        }

    def values(self, indicator: Any, label: Any) -> list[dict[str, str]]:
        """The indicator, for the class `label` or else the one that moves most, and a few more."""
        study = self.images.study
        others = (study.indicator(name) for name in _ALSO_LISTED if name in study.indicators)
        single = (one for one in others if not (one.per_class and study.task == "multiclass"))
        values = []
        for one in dict.fromkeys([study.indicator(indicator), *single]):
            if one not in self._lines:
                self._lines[one] = self._read(one)
            lines = [
                line for line in self._lines[one] if label is None or line.label in (None, label)
            ]
            shown = max(lines, key=lambda line: line.size).shown
            most = " (moves most)" * (len(lines) > 1 and bool(self.scenario.spec))
            values.append(shown | {"title": shown["title"] + most})
        return values

    def _read(self, indicator: Indicator) -> list[Line]:
        measures = self.study.measures(
            indicator, model=self.model, label=self.label, group=self.group
        )
        band = BAND if indicator.is_quick else None
        read = read_solution(measures, self.scenario._solution, band)
        # Rounded, so that with no stress the first class is the one shown.
        sizes = np.nan_to_num(np.abs(read.value - measures.baseline), nan=-1.0).round(9)
        lines = []
        for at, (key, size) in enumerate(zip(measures.keys, sizes.tolist(), strict=True)):
            ends = float(read.low[at]), float(read.high[at])
            shown = show_value(measures, at, float(read.value[at]), STATUSES[read.status[at]], ends)
            of = "" if key.label is None else f" · {formats.shorten(text_of(key.label))}"
            named = {"indicator": indicator.name, "title": capital(indicator.title) + of}
            lines.append(Line(key.label, size, named | shown))
        return lines

    def sentences(self, indicator: Any) -> list[str]:
        """`numbers` and `values`, for a caption."""
        numbers = self.numbers

        def moved(of: dict[str, Any]) -> str:
            return f"{of['before']} → {of['after']}" if numbers["stressed"] else of["after"]

        how = f" at τ = {formats.tau(round(numbers['tau'], 2))}" * numbers["stressed"]
        said = [f"Region of {numbers['name']}: mean brightness {moved(numbers)}{how}."]
        for value in self.values(indicator, self.label):
            details = (
                numbers["stressed"] and value["change"],
                "band" in value and f"{BAND:.0%} band {value['band']}",
                status_label(value["status"]),
            )
            aside = "; ".join(detail for detail in details if detail)
            said.append(f"{value['title']}: {moved(value)}{aside and f' ({aside})'}.")
        group = "" if self.group is None else f" of group {formats.shorten(self.group)}"
        model = "" if self.model is None else f" For model {formats.shorten(self.model)}."
        rests = capital(precision(numbers["rows"], numbers["ess"], f"images{group}"))
        return [*said, f"{rests} (KL {formats.number(numbers['kl'])}).{model}"]

    def shares_table(self) -> pd.DataFrame:
        return distribution_table(self.study, self.scenario, model=self.model, group=self.group)

    def shares(self) -> Chart:
        """The predictions. The caption keeps only what is said of this chart alone."""
        chart = distribution_chart(self.shares_table(), self.study, self.scenario)
        common = caption(self.scenario)
        own = [line for line in chart.caption if line not in common and not line.startswith("For ")]
        return replace(chart, caption=own)

    @cached_property
    def _means(self) -> Floats:
        """The mean image with no stress, and under it."""
        base = self.study.base_weights * self.members
        return self.images.cells.mean_images(np.array([base, self.weights]))

    def means(self, side: int | None = None) -> Chart:
        """The two mean images and their difference, at most `side` pixels across."""
        before, after, mask = (reduced(picture, side) for picture in (*self._means, self.mask))
        change = self.images.cells.brightness_in(after) - self.images.cells.brightness_in(before)
        if np.abs(after - before).max() < 1e-9:  # Rounding must not be blown up into a pattern.
            change[:] = 0.0
        limit = map_limit(change)
        pictures = {
            "No stress": before,
            "Stressed": after,
            "Change": palette.diverging(change / limit),
        }
        panels = [picture_panel(title, image, title, mask) for title, image in pictures.items()]
        axis = value_axis([-limit, limit], title="Change in brightness", margin=0)
        return Chart(panels, columns=3, colorbar=ColorBar(palette.DIVERGING, axis))

    @cached_property
    def _heaviest(self) -> Ints:
        return largest_rows(self.weights, min(HEAVIEST_IMAGES, int(np.count_nonzero(self.weights))))

    def heaviest_table(self) -> pd.DataFrame:
        """The heaviest images' position, weight, prediction and, if it is known, truth."""
        outcomes, rows = self.study.sample.outcomes, self._heaviest
        model = outcomes.models[self.model]
        answers = {"predicted": model.scores if model.predicted is None else model.predicted}
        answers |= {} if outcomes.truth is None else {"true": outcomes.truth}
        named = (lambda at: outcomes.classes[int(at)]) if outcomes.classes else float
        columns = {
            name: pd.Series([None if np.isnan(v) else named(v) for v in array[rows]], dtype=object)
            for name, array in answers.items()
        }
        return pd.DataFrame({"image": rows, "weight": self.weights[rows], **columns})

    def heaviest(self, side: int | None = None, separator: str = ", ") -> Chart:
        """Those images. The caption says so when others weigh as much as some of them."""
        table, mask = self.heaviest_table(), reduced(self.mask, side)
        panels: list[Panel] = []
        word = formats.number if self.study.task == "regression" else text_of
        pictures = self.images.thumbnails(self._heaviest)
        for row, picture in zip(table.to_dict("records"), pictures, strict=True):
            title = f"#{row.pop('image')} · {formats.number(row.pop('weight'))}×"
            said = [
                f"{name} {'unknown' if answer is None else formats.shorten(word(answer), 20)}"
                for name, answer in row.items()
            ]
            panel = picture_panel(f"heavy:{len(panels)}", reduced(picture, side), title, mask)
            summary = f"Image {title}, {', '.join(said)}."
            panels.append(replace(panel, subtitle=separator.join(said), summary=summary))
        return Chart(panels, columns=HEAVIEST_IMAGES, caption=self._ties())

    def _ties(self) -> list[str]:
        shown = self.weights[self._heaviest]
        for weight in shown:
            here, overall = (np.isclose(w, weight, 1e-9, 0).sum() for w in (shown, self.weights))
            if overall > here:
                tie = f"{overall:,} images tie at a weight of {formats.number(float(weight))}×"
                return [f"{tie}; only the first {'is' if here == 1 else f'{here} are'} shown."]
        return ["Images of equal weight are in the order of the data."] * (
            len({*shown}) < len(shown)
        )

    def figure(self, indicator: Any) -> Figure:
        """All that the widget shows of a region. Its data are the two mean images."""
        means, shares, heaviest = self.means(), self.shares(), self.heaviest()
        notes = [*shares.caption, _HEAVIEST, *heaviest.caption, ASSOCIATION]
        chart = replace(
            means,
            panels=[
                *means.panels,
                replace(shares.panels[0], title="Predictions"),
                *heaviest.panels,
            ],
            columns=4,
            legend=[LegendEntry("stressed region", OUTLINE, "bar", filled=False), *shares.legend],
            caption=[*self.sentences(indicator), *notes],
        )
        before, after = (self.images.cells.brightness_in(one)[None] for one in self._means)
        return Figure(chart, pd.DataFrame(by_cell(baseline=before, value=after)))

    def heaviest_figure(self, indicator: Any) -> Figure:
        chart = self.heaviest()
        notes = [*self.sentences(indicator), _HEAVIEST, *chart.caption, ASSOCIATION]
        return Figure(replace(chart, columns=4, caption=notes), self.heaviest_table())
