"""The one value that a search pushes on, and its slopes."""

from copy import copy
from functools import cached_property
from typing import Any

import numpy as np

from ethik_widget.analysis.search.shift_family import Shift, ShiftFamily
from ethik_widget.analysis.study import Study
from ethik_widget.engine.arrays import Floats, Ints, Mask
from ethik_widget.indicators.layout import Layout
from ethik_widget.progress import Checkpoint, current_checkpoint, no_op

_DIFFERENCE = 1e-5


class Objective:
    """One indicator of one model, class and group, as a function of the rows' weights."""

    def __init__(
        self,
        study: Study,
        indicator: Any,
        *,
        model: Any,
        label: Any,
        group: Any,
        checkpoint: Checkpoint = no_op,
    ) -> None:
        self._checkpoint = checkpoint
        self.indicator = study.indicator(indicator)
        self.measures = study.single(self.indicator, model=model, label=label, group=group)
        self.key, self.baseline = self.measures.keys[0], float(self.measures.baseline[0])
        self.is_opaque = self.indicator.needs_bootstrap
        self._seen: Mask | None = None

    def on(self, seen: Mask, origin: Shift, checkpoint: Checkpoint) -> "Objective":
        """The same indicator, blind to all but the `seen` rows."""
        blind = copy(self)
        blind._seen, blind._checkpoint = seen, checkpoint
        blind.__dict__.pop("_confusion_cells", None)
        blind.baseline = blind.value(origin.shares)
        return blind

    def value(self, shares: Floats) -> float:
        # Every step of a search comes through here.
        self._checkpoint()
        (current_checkpoint() or no_op)()
        shares = self._on_seen(shares)
        return float(self.measures.evaluate(shares * len(shares))[0]) if shares.any() else np.nan

    def _on_seen(self, shares: Floats) -> Floats:
        if self._seen is None:
            return shares
        seen = shares * self._seen
        return seen / (seen.sum() or 1.0)

    def slopes(self, family: ShiftFamily, shift: Shift, means: Floats, axes: Floats) -> Floats:
        """The derivative of the value along each of the `axes` of ξ; 0 where it has none."""
        if self.is_opaque:
            slopes = self._differences(family, shift, means, axes)
        else:
            with np.errstate(all="ignore"):
                shares = self._on_seen(shift.shares)
                influence = self.measures.influence(0, shares)
                if self._seen is not None:
                    influence = (influence - shares @ influence) * self._seen
                slopes = family.covariances(shift, influence, means) @ axes
        return np.where(np.isfinite(slopes), slopes, 0.0)

    def _differences(
        self, family: ShiftFamily, shift: Shift, means: Floats, axes: Floats
    ) -> Floats:
        here = self.value(shift.shares)

        def slope(scores: Any) -> float:
            return (self.value(_nudged(shift, scores)) - here) / _DIFFERENCE

        # Most metrics see only a confusion matrix, and then a call for each of its cells will do.
        cells = self._confusion_cells
        if cells is not None and cells.max() + 2 < axes.shape[1]:
            sizes = np.bincount(cells, shift.shares)
            by_cell = [slope(cells == at) / size if size else 0.0 for at, size in enumerate(sizes)]
            slopes = family.covariances(shift, np.array(by_cell)[cells], means) @ axes
            probe = np.cos(np.arange(axes.shape[1])) / np.sqrt(axes.shape[1])
            error = abs(slope(family.scores(axes @ probe)) - slopes @ probe)
            if error < 1e-4 * np.linalg.norm(slopes):
                return slopes
            self._confusion_cells = None
        return np.array([slope(family.scores(axis)) for axis in axes.T])

    @cached_property
    def _confusion_cells(self) -> Ints | None:
        if self.indicator.side:
            return None
        sample = self.measures.sample
        predicted, truth = sample.outcomes.models[self.key.model].predicted, sample.outcomes.truth
        if predicted is None or truth is None:
            return None
        cells = np.full(len(truth), -1.0)
        kept = Layout(sample).kept_rows(self.key, self.indicator)
        cells[kept] = truth[kept] * len(sample.outcomes.classes) + predicted[kept]
        if self._seen is not None:
            cells[~self._seen] = -1
        return np.unique(cells, return_inverse=True)[1]


def _nudged(shift: Shift, scores: Floats) -> Floats:
    change = _DIFFERENCE * (scores - shift.shares @ scores)
    shares = shift.shares * np.exp(np.minimum(change, 1.0))
    return shares / shares.sum()
