"""The regression behind a stress's bands, corrected for nuisance constraints and missing rows."""

from collections.abc import Sequence

import numpy as np

from ethik_widget.memo import cached_property
from ethik_widget.solver.arrays import Floats, Mask
from ethik_widget.solver.joint.leverage import Fit
from ethik_widget.solver.joint.projector import Projector, Tilt
from ethik_widget.solver.lazy.vectors import rowwise, total
from ethik_widget.solver.sums import products
from ethik_widget.stress.constraints import Constraint


class StressFit(Fit):
    """The first `estimated` constraints are shares of missing rows, read off the `complete` fit."""

    def __init__(
        self,
        projector: Projector,
        tilt: Tilt,
        nuisances: Sequence[Constraint],
        complete: "StressFit | None" = None,
        estimated: int = 0,
    ) -> None:
        super().__init__(projector, tilt)
        self._nuisances, self._complete, self._estimated = nuisances, complete, estimated

    @cached_property
    def leverages(self) -> Floats:
        """Without the leverage that the rows of nuisance constraints owe to being few.

        A set of rows whose total weight is only kept as it is (those that miss the feature, a rare
        level that is held) takes no part in the stress. So their leverage neither widens a band,
        nor makes a saved page withhold the stress.
        """
        if not self._nuisances:
            return self._hat_diagonal()
        marks = [constraint.column() for constraint in self._nuisances]
        totals = total(products, self.shares, marks)
        return rowwise(_less_levels, self._hat_diagonal(), self.shares, marks, totals)  # type: ignore[no-any-return]

    def effects(self, column: Floats) -> Floats:
        """A share of missing rows is no fixed target: it varies from sample to sample.

        So the part of a column that those shares explain has the error of a mean under `complete`.
        """
        own, slopes = self._regress(column)
        if self._complete is None:
            return own
        slopes = np.where(np.arange(len(slopes)) < self._estimated, slopes, 0.0)
        return own + self._complete.effects(self._design.along(slopes, self._centre))


def _less_levels(leverages: Floats, shares: Floats, marks: list[Mask], totals: Floats) -> Floats:
    leverages = leverages.copy()
    for own, whole in zip(marks, totals, strict=True):
        if whole:
            rows = np.flatnonzero(own)
            leverages[rows] = np.maximum(leverages[rows] - shares[rows] / whole, shares[rows])
    return leverages
