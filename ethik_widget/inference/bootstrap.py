"""The bootstrap, for an indicator that has no influence function: a user's own."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from ethik_widget.engine.arrays import Floats
from ethik_widget.inference.clusters import Clusters, resampled
from ethik_widget.inference.intervals import student_quantile

RESAMPLES = 100
# If fewer of the resamples succeed, those that do are a biased selection.
_FEWEST_KEPT = 0.9
_ROUNDING = 1e-12


def resamples(
    weights: Floats, clusters: Clusters, count: int, checkpoint: Callable[[], None]
) -> Iterator[Floats]:
    """How often each row is drawn, in seeded resamples of clusters or of the rows that count."""
    generator, counted = np.random.default_rng(0), np.flatnonzero(weights)
    for _ in range(count):
        checkpoint()
        if clusters:
            yield resampled(clusters, generator)
            continue
        picks = counted[generator.integers(len(counted), size=len(counted))]
        yield np.bincount(picks, minlength=len(weights)).astype(float)


def bootstrap_limits(
    value: float, draws: Floats, level: float, clusters: float = math.inf
) -> tuple[float, float]:
    """Student's interval on the draws' spread, for so many effective `clusters`."""
    is_sound, draws = np.isfinite(draws).mean() >= _FEWEST_KEPT, draws[np.isfinite(draws)]
    error = float(np.std(draws, ddof=1)) if is_sound else math.nan
    if not error > _ROUNDING * abs(value):
        return math.nan, math.nan
    reach = student_quantile(level, min(len(draws), clusters) - 1) * error
    reach /= math.sqrt(1 - 1 / max(clusters, 2))
    return value - reach, value + reach
