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
        level that is held) takes no part in the stress. So their leverage neither widens a band,
        nor makes a saved page withhold the stress.
        """
        leverages, shares = super().leverages, self.shares
        for constraint in self._nuisances:
            rows = np.flatnonzero(constraint.column())
            if total := shares[rows].sum():
                leverages[rows] = np.maximum(leverages[rows] - shares[rows] / total, shares[rows])
        return leverages

    def effects(self, column: Floats) -> Floats:
        """A share of missing rows is no fixed target: it varies from sample to sample.

        So the part of a column that those shares explain has the error of a mean under `complete`.
        """
        own, slopes = self._regress(column)
        if self._complete is None:
            return own
        slopes[self._estimated :] = 0
        return own + self._complete.effects(self._design.along(slopes, self._centre))
