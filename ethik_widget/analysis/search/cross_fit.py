"""A search's change on rows that it has not seen, by cross-fitting.

The search, with its choice of features, is run again on four folds in five, at the cost that it
spent, and the tilt that it finds weighs the fold left out. Those weights are pooled, so every row
is judged by a search blind to it. Where rows belong together, folds hold whole clusters.
"""

import math

import numpy as np

from ethik_widget.analysis.differences import Difference
from ethik_widget.analysis.search.climbing import Climber
from ethik_widget.analysis.search.objective import Objective
from ethik_widget.analysis.search.selection import Selection
from ethik_widget.engine.arrays import Floats
from ethik_widget.indicators.measures import Measures, Tilted
from ethik_widget.indicators.status import STATUSES
from ethik_widget.inference.bootstrap import resamples
from ethik_widget.inference.clusters import ClusterWeights, folds
from ethik_widget.inference.intervals import margins
from ethik_widget.inference.noise import Effects, Noise, degrees_of_freedom
from ethik_widget.progress import Checkpoint, progress

LEVEL = 0.95
# Each fold helps to choose the others' tilts. With nothing to find, that doubles the variance.
_INFLATION = math.sqrt(2)
_RESAMPLES = 40


def held_out(
    selection: Selection,
    objective: Objective,
    sign: int,
    kl: float,
    *,
    scan: bool,
    checkpoint: Checkpoint,
) -> Difference:
    origin = selection.origin
    base = origin.shares
    splits = folds(objective.measures.sample.clusters, len(base))
    pooled = base.copy()
    for seen, out in progress(splits if kl > 0 else (), len(splits), "Checking", checkpoint):
        blind = objective.on(seen, origin, checkpoint)
        if math.isfinite(blind.baseline):
            climber = Climber(selection.family(blind), blind, sign)
            found = (climber.explore if scan else climber.climb)(climber.origin, kl)
            if (shares := found.shift.shares[out]).any():
                pooled[out] = shares * (base[out].sum() / shares.sum())
    return _change(objective.measures, base, pooled, checkpoint)


def _change(measures: Measures, base: Floats, pooled: Floats, checkpoint: Checkpoint) -> Difference:
    n, squares = len(base), pooled**2
    clusters = ClusterWeights.plain(measures.sample.clusters, pooled)
    effective = clusters.effective if clusters else math.inf
    after = measures.evaluate(pooled * n)
    value = float(after[0] - measures.baseline[0])
    if measures.indicators[0].needs_bootstrap:
        draws = []
        for counts in resamples(base, measures.sample.clusters, _RESAMPLES, checkpoint):
            sides = (measures.evaluate(w / w.mean())[0] for w in (counts * pooled, counts * base))
            draws.append(next(sides) - next(sides))
        noise = Noise(float(np.std(draws, ddof=1)), 0.0, 0.0, min(_RESAMPLES, effective) - 1)
    else:
        with np.errstate(all="ignore"):
            influence = measures.influence(0, pooled)
            effects = pooled * (influence - pooled @ influence)
            effects -= base * measures.unstressed_influence(0)
        noise = Effects(
            effects, 0.0, degrees_of_freedom(squares.sum(), squares @ squares), clusters
        ).noise
    below, above = margins(noise._replace(error=_INFLATION * noise.error), LEVEL)
    tilt = Tilted(1 / squares.sum(), 0.0, clusters=effective)
    sums = measures.means(pooled), measures.support_ess(pooled)
    status = STATUSES[measures.status_codes(after, *sums, tilt)[0]]
    return Difference(value, value - below, value + above, status)
