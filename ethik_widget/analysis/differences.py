"""One value minus another on the same rows, with a paired band."""

import math
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from ethik_widget.analysis.readings import bootstrap, read_batch, read_solution, read_solutions
from ethik_widget.indicators.bands import Estimate, difference_limits
from ethik_widget.indicators.measures import Measures
from ethik_widget.indicators.status import STATUSES
from ethik_widget.inference.bootstrap import bootstrap_limits
from ethik_widget.progress import Checkpoint, no_op
from ethik_widget.stress import formats
from ethik_widget.stress.solution import Solution


class Difference(NamedTuple):
    """A change with its confidence band, and the worse of its two sides' statuses.

    >>> X, y_pred, y_true = ew.datasets.adult()
    >>> change = ew.Audit(X, y_pred, y_true=y_true).stress({"age": 0.5}).difference("accuracy")
    >>> change.low < change.value < change.high < 0
    True
    """

    value: float
    low: float
    high: float
    status: str

    @property
    def may_be_zero(self) -> bool:
        """Whether the band holds zero, or there is no band.

        >>> ew.Difference(0.01, -0.02, 0.04, "ok").may_be_zero
        True
        """
        return not (self.low > 0 or self.high < 0)


def change_words(change: Difference, unit: str) -> str:
    """As in "+4.73 pts (+4.10 to +5.36)"."""
    value = formats.difference(change.value, unit)
    return value + f" ({band})" if (band := band_words(change, unit)) else value


def band_words(change: Difference, unit: str) -> str:
    if np.isnan(change[1:3]).any():
        return ""
    return formats.band(change[1], change[2], formats.difference, unit).replace(" pts", "")


def changes(
    measures: Measures,
    stressed: Solution,
    unstressed: Solution,
    level: float | None,
    checkpoint: Checkpoint = no_op,
) -> list[Difference]:
    """For each key, its value under the stress minus that with none."""
    return [
        found
        for piece in measures.pieces()
        for found in differences(piece, (stressed, unstressed), level, checkpoint)
    ]


def differences(
    measures: Measures,
    solutions: tuple[Solution, Solution],
    level: float | None,
    checkpoint: Checkpoint = no_op,
) -> list[Difference]:
    """For each key, its value under one solution minus that under the other."""
    first, second = read_solutions(measures, solutions)
    sums = measures.each(
        lambda one: read_batch(measures, [one], True)[0], solutions if level else ()
    )
    clusters = min(one.regression.effective_clusters for one in solutions)
    draws = cache(partial(_resampled, measures, solutions, checkpoint))

    def of_key(k: int) -> Difference:
        checkpoint()
        value, limits = float(first.value[k] - second.value[k]), (math.nan, math.nan)
        if level is None or math.isnan(value):
            pass
        elif not solutions[0].constraints:
            limits = 0.0, 0.0
        elif measures.indicators[k].needs_bootstrap:
            limits = bootstrap_limits(value, draws()[:, 0, k] - draws()[:, 1, k], level, clusters)
        else:
            ours, theirs = measures.each(partial(Estimate.of, measures, k), sums)
            limits = difference_limits(measures, k, (ours, theirs), level)
        reach = measures.highest[k] - measures.lowest[k]
        low, high = np.clip(limits, -reach, reach).tolist()
        return Difference(value, low, high, STATUSES[min(first.status[k], second.status[k])])

    return measures.each(of_key, range(len(measures.keys)))


def of_versus(
    measures: Measures, solution: Solution, level: float | None, checkpoint: Checkpoint = no_op
) -> list[Difference]:
    """Each key of a `Versus`, under one stress."""
    read = read_solution(measures, solution, level, checkpoint)
    numbers = zip(read.value.tolist(), read.low.tolist(), read.high.tolist(), strict=True)
    return [Difference(*own, s) for own, s in zip(numbers, STATUSES[read.status], strict=True)]


def _resampled(
    measures: Measures, solutions: tuple[Solution, Solution], checkpoint: Checkpoint
) -> np.ndarray:
    """Both sides' values on each resample: (resamples, 2, keys)."""
    first, second = solutions
    draws = list(bootstrap(measures, first, checkpoint))
    if not second.constraints:
        return np.array([(values, measures.evaluate(w / w.mean())) for values, w in draws])
    pairs = zip(draws, bootstrap(measures, second, checkpoint), strict=True)
    return np.array([(ours, theirs) for (ours, _), (theirs, _) in pairs])
