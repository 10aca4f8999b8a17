"""The regression behind a stress's bands, corrected for nuisance constraints and missing rows."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ethik_widget.solver.arrays import Floats
from ethik_widget.solver.joint.leverage import Fit
from ethik_widget.solver.joint.projector import Projector, Tilt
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
        level that is held) takes no part in the stress. Plain leverage would call each of four
        such rows an outlier, and a single one would erase the band.
        """
        leverages, shares = super().leverages, self._shares
        for constraint in self._nuisances:
            rows = np.flatnonzero(constraint.column())
            if total := shares[rows].sum():
                leverages[rows] = np.maximum(leverages[rows] - shares[rows] / total, shares[rows])
        return leverages

    def _is_blind(self) -> bool:
        return super()._is_blind() or (self._complete is not None and self._complete._is_blind())

    def _influences(self, column: Floats) -> Floats:
        """A share of missing rows is no fixed target: it varies from sample to sample.

        So the part of a column that those shares explain has the error of a mean under `complete`.
        """
        own, slopes = self._regress(column)
        if self._complete is None:
            return own
        slopes[self._estimated :] = 0
        return own + self._complete._influences(self._design.along(slopes, self._geometry[0]))
